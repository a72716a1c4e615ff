package trim

import (
	"reflect"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-rollouts/sluice/internal/lenient"
)

func TestOnlyTheManagersOfARolloutsReplicasAreKept(t *testing.T) {
	entry := func(manager, subresource, fields string) metav1.ManagedFieldsEntry {
		return metav1.ManagedFieldsEntry{Manager: manager, Subresource: subresource, FieldsV1: metav1.NewFieldsV1(fields)}
	}
	tests := map[string]struct {
		object metav1.Object
		want   []metav1.ManagedFieldsEntry
	}{
		"a Rollout":    {&lenient.Rollout{}, []metav1.ManagedFieldsEntry{{Manager: "hpa", Subresource: "scale"}}},
		"a ReplicaSet": {&appsv1.ReplicaSet{}, nil},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			tt.object.SetManagedFields([]metav1.ManagedFieldsEntry{
				entry("gitops", "", `{"f:spec":{"f:template":{}}}`),
				entry("hpa", "scale", `{"f:spec":{"f:replicas":{}}}`),
				entry("sluice", "status", `{"f:status":{"f:replicas":{}}}`),
			})
			object(tt.object)
			if got := tt.object.GetManagedFields(); !reflect.DeepEqual(got, tt.want) {
				t.Errorf("managedFields = %v, want %v", got, tt.want)
			}
		})
	}
}

// Package trim drops from cached objects what the controller never reads.
//
// Every write is a patch of the difference between two trimmed objects, so
// nothing dropped here is lost from the cluster.
package trim

import (
	"bytes"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-rollouts/sluice/internal/lenient"
)

// object trims obj in place.
func object(obj metav1.Object) {
	var kept []metav1.ManagedFieldsEntry
	if _, ok := obj.(*lenient.Rollout); ok {
		for _, entry := range obj.GetManagedFields() {
			if OwnsReplicas(&entry) {
				kept = append(kept, metav1.ManagedFieldsEntry{Manager: entry.Manager, Subresource: entry.Subresource})
			}
		}
	}
	obj.SetManagedFields(kept)
	if annotations := obj.GetAnnotations(); annotations[corev1.LastAppliedConfigAnnotation] != "" {
		delete(annotations, corev1.LastAppliedConfigAnnotation)
		obj.SetAnnotations(annotations)
	}
}

// OwnsReplicas reports whether one of a Rollout's managers set spec.replicas.
// Only those are kept, and without their fields. Any other field of that name is
// in status, or in the list of steps, which is owned as a whole.
func OwnsReplicas(entry *metav1.ManagedFieldsEntry) bool {
	return entry.Subresource != "status" && (entry.FieldsV1 == nil || bytes.Contains(entry.FieldsV1.GetRawBytes(), []byte(`"f:replicas"`)))
}

package experiment

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/engine/internal/model"
	"github.com/sluice-rollouts/sluice/internal/evidence"
)

func TestARunIsToldWhichTemplateIsTheCanary(t *testing.T) {
	now := time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	tests := map[string]struct {
		named        []string
		hash, stable string
	}{
		"both, in any order": {[]string{"old1", "new1"}, "new1", "old1"},
		"the canary":         {[]string{"pod-new1-.*"}, "new1", ""},
		"only the baseline":  {[]string{"old1"}, "revision", ""},
		"neither":            {nil, "revision", ""},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			p := planner{now: now, snapshot: &snapshot{Experiment: &v1alpha1.Experiment{ObjectMeta: metav1.ObjectMeta{
				Labels:      map[string]string{v1alpha1.LabelPodTemplateHash: "revision"},
				Annotations: map[string]string{model.AnnotationCanaryTemplates: "new"},
			}}}}
			p.status.AvailableAt = &metav1.Time{Time: now}
			p.status.TemplateStatuses = []v1alpha1.TemplateStatus{{Name: "new", PodTemplateHash: "new1"}, {Name: "old", PodTemplateHash: "old1"}}
			var args []v1alpha1.Argument
			for _, value := range tt.named {
				args = append(args, v1alpha1.Argument{Value: &value})
			}
			if got, want := p.exposureFor(args), evidence.Throughout(tt.hash, tt.stable, now); got != want {
				t.Errorf("got %s, want %s", got, want)
			}
		})
	}
}

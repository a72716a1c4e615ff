package engine

import (
	"slices"
	"strconv"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/engine/internal/cluster"
	"github.com/sluice-rollouts/sluice/engine/internal/kube"
	"github.com/sluice-rollouts/sluice/internal/lenient"
)

func TestOnlyTheStartOfAnUpdateWaitsItsTurn(t *testing.T) {
	// Generations 1 and 3 have the template of the one revision.
	template := func(generation int64) corev1.PodTemplateSpec {
		return corev1.PodTemplateSpec{Spec: corev1.PodSpec{Hostname: strconv.FormatInt(generation%2, 10)}}
	}
	revisions := func(cluster.Object) []*appsv1.ReplicaSet {
		return []*appsv1.ReplicaSet{{Spec: appsv1.ReplicaSetSpec{Template: template(1)}}}
	}
	rollout := func(generation int64, phase v1alpha1.RolloutPhase) *lenient.Rollout {
		r := &lenient.Rollout{}
		r.Spec.Template = template(generation)
		if r.Generation, r.Status.Phase = generation, phase; phase != "" {
			r.Status.ObservedGeneration = "1"
		}
		return r
	}
	const healthy, paused, degraded = v1alpha1.RolloutPhaseHealthy, v1alpha1.RolloutPhasePaused, v1alpha1.RolloutPhaseDegraded
	tests := map[string]struct {
		change kube.Change
		want   bool
	}{
		"a new Rollout":                {kube.Change{After: rollout(1, "")}, true},
		"an edit at rest":              {kube.Change{Before: rollout(1, healthy), After: rollout(2, healthy)}, true},
		"a rollback at rest":           {kube.Change{Before: rollout(2, healthy), After: rollout(3, healthy)}, false},
		"an edit during an update":     {kube.Change{Before: rollout(1, paused), After: rollout(2, paused)}, false},
		"a fix after a failure":        {kube.Change{Before: rollout(1, degraded), After: rollout(2, degraded)}, false},
		"a new status":                 {kube.Change{Before: rollout(1, healthy), After: rollout(1, paused)}, false},
		"a Rollout from another shard": {kube.Change{After: rollout(1, paused)}, false},
		"the first listing":            {kube.Change{After: rollout(1, ""), Initial: true}, false},
		"a deletion":                   {kube.Change{Before: rollout(1, healthy)}, false},
	}
	for name, tt := range tests {
		if got := isNewWork(tt.change, revisions); got != tt.want {
			t.Errorf("%s: isNewWork() = %t, want %t", name, got, tt.want)
		}
	}
}

func TestTheLobbyLetsInWhoeverHasWaitedLongest(t *testing.T) {
	var l lobby
	for _, name := range []string{"first", "served", "second", "first"} {
		l.enter(types.NamespacedName{Name: name})
	}
	l.leave(types.NamespacedName{Name: "served"})

	var got []string
	for name, ok := l.next(); ok; name, ok = l.next() {
		got = append(got, name.Name)
	}
	if want := []string{"first", "second"}; !slices.Equal(got, want) {
		t.Errorf("let in %q, want %q", got, want)
	}
}

package engine

import (
	"maps"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/engine/internal/kube"
	"github.com/sluice-rollouts/sluice/internal/lenient"
)

// hurrySpan covers the passes that follow the first of a scale or an abort: a
// retry after a conflict, or traffic that returns as pods do.
const hurrySpan = 15 * time.Second

// hurried remembers the Rollouts that go ahead of routine work.
type hurried struct {
	mu    sync.Mutex
	since map[types.NamespacedName]time.Time
	swept time.Time
}

func (h *hurried) add(names []types.NamespacedName, now time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.since == nil {
		h.since = map[types.NamespacedName]time.Time{}
	}
	if now.Sub(h.swept) > hurrySpan {
		maps.DeleteFunc(h.since, func(_ types.NamespacedName, since time.Time) bool { return now.Sub(since) > hurrySpan })
		h.swept = now
	}
	for _, name := range names {
		h.since[name] = now
	}
}

func (h *hurried) has(name types.NamespacedName) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	since, ok := h.since[name]
	return ok && time.Since(since) <= hurrySpan
}

// priority returns urgent for a Rollout that is in a hurry, and otherwise usual.
func (h *hurried) priority(name types.NamespacedName, usual int) int {
	if h.has(name) {
		return urgent
	}
	return usual
}

// isUrgent reports whether a change is a scale, an abort, or a verdict that leads to one.
func isUrgent(change kube.Change) bool {
	switch after := change.After.(type) {
	case *lenient.Rollout:
		before, ok := change.Before.(*lenient.Rollout)
		if !ok { // It may have been ordered while no controller ran.
			status := &after.Status
			return change.Initial && status.ObservedGeneration != "" &&
				(status.Abort && status.AbortedAt == nil || status.HPAReplicas != after.Spec.DesiredReplicas())
		}
		return before.Spec.DesiredReplicas() != after.Spec.DesiredReplicas() || after.Status.Abort && !before.Status.Abort
	case *lenient.AnalysisRun:
		before, ok := change.Before.(*lenient.AnalysisRun)
		return ok && failed(after.Status.Phase) && !failed(before.Status.Phase)
	case *lenient.Experiment:
		before, ok := change.Before.(*lenient.Experiment)
		return ok && failed(after.Status.Phase) && !failed(before.Status.Phase)
	default:
		return false
	}
}

func failed(phase v1alpha1.AnalysisPhase) bool {
	return phase == v1alpha1.AnalysisPhaseFailed || phase == v1alpha1.AnalysisPhaseError
}

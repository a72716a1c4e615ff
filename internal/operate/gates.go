package operate

import (
	"context"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/internal/inspect"
	"github.com/sluice-rollouts/sluice/internal/lenient"
)

// leftAlone says that a gate goes on, and what would skip it.
func leftAlone(gate inspect.Gate) string {
	if gate.Step {
		return fmt.Sprintf("the %s is left running (promote -c skips it)", gate.Name)
	}
	return fmt.Sprintf("the %s is left running (promote --full skips it; -c is only for a step)", gate.Name)
}

// skipping is the result of a promotion that goes past gates, if any.
func skipping(r *lenient.Rollout, what string, gates inspect.Gates) Result {
	if len(gates) == 0 {
		return changed(r, what)
	}
	result := changed(r, what+", skipping "+describe(gates))
	result.SkippedGate = true
	return result
}

func describe(gates inspect.Gates) string {
	names := make([]string, len(gates))
	for i, gate := range gates {
		if names[i] = "the " + gate.Name; gate.Inconclusive {
			names[i] = "the inconclusive " + gate.Name
		}
	}
	return inspect.Enumerate(names)
}

// checkNoneFailed keeps a skip from overtaking the abort that a failed gate is
// about to cause: the controller follows verbs before it looks at verdicts.
func checkNoneFailed(ctx context.Context, c client.Reader, r *lenient.Rollout) error {
	if gate, failed := inspect.FailedGate(ctx, c, &r.Rollout); failed {
		return fmt.Errorf("%w: %s has failed, which aborts the update", ErrMoved, gate)
	}
	return nil
}

// pauses are those of an update that is not paused now. A manual one has no duration.
type pauses struct {
	past, pastManual bool
	// nextManual says where the next manual one is, if there is one.
	nextManual string
}

func pausesOf(r *v1alpha1.Rollout) pauses {
	var p pauses
	if bg := r.Spec.Strategy.BlueGreen; bg != nil {
		manual := !bg.AutoPromotes()
		if inspect.SwitchApproved(&r.Status) {
			p.past, p.pastManual = manual || bg.AutoPromotionSeconds > 0, manual
		} else if manual {
			p.nextManual = "before the switch"
		}
		return p
	}
	for i, step := range r.Spec.Steps() {
		switch {
		case step.Pause == nil:
		case i < inspect.StepOf(r):
			p.past, p.pastManual = true, p.pastManual || step.Pause.Duration == nil
		case step.Pause.Duration == nil && p.nextManual == "":
			p.nextManual = fmt.Sprintf("at step %d", i+1)
		}
	}
	return p
}

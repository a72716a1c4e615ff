package operate

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-rollouts/sluice/internal/inspect"
	"github.com/sluice-rollouts/sluice/internal/lenient"
	"github.com/sluice-rollouts/sluice/internal/outcome"
)

// Promote ends a pause, or else skips a running step that is no gate. If the
// Rollout is only paused by hand, it resumes, and the step goes on.
func Promote(ctx context.Context, c client.Client, name types.NamespacedName, seen Seen) (Result, error) {
	advise := func(r *reading) string {
		gate, running := inspect.GatesOf(r.object()).Running()
		if !running || outcome.IsAborted(&r.Status) || len(r.Status.PauseConditions) > 0 {
			return ""
		}
		return "; " + leftAlone(gate)
	}
	return promote(ctx, c, name, seen, verb{scope: oneStep, advise: advise, apply: func(r *lenient.Rollout) (Result, error) {
		status, result, err := promotion(r, seen)
		if status == nil {
			return result, err
		}
		return result, mergeStatus(ctx, c, r, status)
	}})
}

// promotion returns the change of status that promotes r, if it takes one.
func promotion(r *lenient.Rollout, seen Seen) (fields, Result, error) {
	step, gates := inspect.StepOf(&r.Rollout), inspect.GatesOf(&r.Rollout)
	gate, gated := gates.Running()
	switch {
	case !updating(&r.Rollout):
		return nil, unchanged(r, noUpdate), nil
	case r.Status.PromoteFull && !outcome.IsAborted(&r.Status):
		return nil, unchanged(r, "it is being promoted fully"), nil
	case r.Status.Abort || r.Status.AbortedAt != nil:
		return nil, Result{}, refuseAborted(r)
	case len(r.Status.PauseConditions) > 0:
		status, result := endPause(r, gates)
		return status, result, nil
	case r.Spec.Paused:
		return nil, Result{}, nil // Resuming is a write of its own.
	case r.Status.ControllerPause && len(gates) > 0 && gates[0].Step:
		return nil, unchanged(r, fmt.Sprintf("its pause has just been ended; the %s is left to run (promote -c skips it once it does)", gates[0].Name)), nil
	case r.Status.ControllerPause:
		return nil, unchanged(r, "its pause has just been ended"), nil
	case !gated && step < len(r.Spec.Steps()):
		return fields{"pauseConditions": nil, "currentStepIndex": step + 1}, changed(r, "promoted"), nil
	}

	// There is nothing to end. That is as asked if the pause is over, and not if
	// it is yet to come, or if the caller can only have meant the gate.
	why, pauses := "it is not paused", pausesOf(&r.Rollout)
	if gated {
		why += ", and " + leftAlone(gate)
	}
	if pauses.nextManual != "" {
		why += fmt.Sprintf("; it will pause %s until promoted", pauses.nextManual)
	}
	early := pauses.nextManual != "" && !pauses.pastManual
	if early || gated && (!pauses.past || seen.Step != nil) {
		return nil, Result{}, Refusal(why)
	}
	return nil, unchanged(r, why), nil
}

// endPause takes a promotion for a person's verdict on an inconclusive analysis
// step. The controller runs any other inconclusive gate again.
func endPause(r *lenient.Rollout, gates inspect.Gates) (fields, Result) {
	undecided := slices.DeleteFunc(slices.Clone(gates), func(gate inspect.Gate) bool { return !gate.Inconclusive })
	step := inspect.StepOf(&r.Rollout)
	switch {
	case len(undecided) == 0:
		return fields{"pauseConditions": nil}, changed(r, "promoted")
	case undecided[0].Step && r.Spec.Steps()[step].Analysis != nil:
		return fields{"pauseConditions": nil, "controllerPause": false, "currentStepIndex": step + 1}, skipping(r, "promoted", undecided[:1])
	default:
		return fields{"pauseConditions": nil}, changed(r, "promoted: it goes on by running "+describe(undecided)+" again")
	}
}

// PromoteFull skips all of the update's remaining steps, pauses and analysis. It
// overrides an abort that was there when it began, unless seen says otherwise.
func PromoteFull(ctx context.Context, c client.Client, name types.NamespacedName, seen Seen) (Result, error) {
	return promote(ctx, c, name, seen, verb{scope: oneAttempt, apply: func(r *lenient.Rollout) (Result, error) {
		switch status := &r.Status; {
		case !updating(&r.Rollout):
			return unchanged(r, noUpdate), nil
		case outcome.IsAborted(status):
			result := changed(r, fmt.Sprintf("fully promoted, overriding the abort (%s)", outcome.AbortReason(status)))
			result.SkippedGate = len(inspect.GatesOf(&r.Rollout)) > 0
			// An abort that the controller has yet to see would win.
			return result, mergeStatus(ctx, c, r, fields{"promoteFull": true, "abort": status.AbortedAt != nil})
		case status.PromoteFull:
			return unchanged(r, "it is being promoted fully"), nil
		}
		if err := checkNoneFailed(ctx, c, r); err != nil {
			return Result{}, err
		}
		return skipping(r, "fully promoted", inspect.GatesOf(&r.Rollout)), mergeStatus(ctx, c, r, fields{"promoteFull": true})
	}})
}

// promote follows a promotion by clearing spec.paused. The two cannot share a
// patch, and the first may move the step, so the second checks only the revision.
func promote(ctx context.Context, c client.Client, name types.NamespacedName, seen Seen, promotion verb) (Result, error) {
	var promoted reading
	promotion.name, promotion.inStatus, promotion.moves = "promote", true, true
	promotion.check = func(r *reading) error {
		promoted = reading{r.DeepCopy(), r.workload}
		return nil
	}
	result, err := promotion.run(ctx, c, name, seen)
	if err != nil || !promoted.Spec.Paused {
		return result, err
	}
	unmoved := func(r *reading) error {
		if !sameUpdate(&promoted, r) {
			return errEdited
		}
		return Seen{Hash: promoted.Status.CurrentPodHash, Running: true}.check(r.object())
	}
	return verb{name: "resume", check: unmoved, apply: func(r *lenient.Rollout) (Result, error) {
		if !result.Changed {
			result = changed(r, "promoted: it is no longer paused")
		}
		return result, merge(ctx, c, r, "spec", fields{"paused": false})
	}}.run(ctx, c, name, Seen{})
}

// SkipStep goes to the next step, be the running one a gate. It leaves
// spec.paused as it is.
func SkipStep(ctx context.Context, c client.Client, name types.NamespacedName, seen Seen) (Result, error) {
	return skip(ctx, c, name, seen, oneStep)
}

// SkipAllSteps goes past the last step, and leaves spec.paused as it is.
func SkipAllSteps(ctx context.Context, c client.Client, name types.NamespacedName, seen Seen) (Result, error) {
	return skip(ctx, c, name, seen, oneAttempt)
}

func skip(ctx context.Context, c client.Client, name types.NamespacedName, seen Seen, s scope) (Result, error) {
	return verb{name: "skip steps of", scope: s, inStatus: true, moves: true, apply: func(r *lenient.Rollout) (Result, error) {
		step, steps, gates := inspect.StepOf(&r.Rollout), len(r.Spec.Steps()), inspect.GatesOf(&r.Rollout)
		gate, gated := gates.Running()
		switch {
		case steps == 0:
			return Result{}, refuse("it is not a canary with steps; promote --full skips what is left of any update")
		case !updating(&r.Rollout):
			return unchanged(r, noUpdate), nil
		case r.Status.Abort || r.Status.AbortedAt != nil:
			return Result{}, refuseAborted(r)
		case step == steps && gated && s == oneStep && !r.Status.PromoteFull:
			return Result{}, refuse("it has no step to skip, and %s", leftAlone(gate))
		case step == steps:
			return unchanged(r, "it has no step to skip"), nil
		}
		if err := checkNoneFailed(ctx, c, r); err != nil {
			return Result{}, err
		}
		to := steps
		if s == oneStep {
			to = step + 1
		}
		result := skipping(r, "promoted", slices.DeleteFunc(gates, func(g inspect.Gate) bool { return !g.Step || s == oneStep && !g.Running }))
		result.Message += stillPaused(r)
		return result, mergeStatus(ctx, c, r, fields{"currentStepIndex": to})
	}}.run(ctx, c, name, seen)
}

func refuseAborted(r *lenient.Rollout) error {
	if !outcome.IsAborted(&r.Status) {
		return refuse("the controller has yet to start its aborted update again; see sluice why")
	}
	return refuse("its update was %s; retry it, or override the abort with promote --full", outcome.AbortedFor(outcome.AbortReason(&r.Status)))
}

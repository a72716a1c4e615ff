package plan

import (
	"fmt"

	"k8s.io/utils/ptr"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/engine/internal/model"
)

// advanceCanary goes through as many steps as are done, and promotes after the last.
func (st *state) advanceCanary() {
	for st.step() < st.stepCount() && st.finishStep(&st.steps()[st.step()]) {
		st.completeStep()
		st.followExposure()
	}
	st.runBackground()
	if st.checkpoint.Held && !st.frozen() && st.backgroundSupports() {
		st.checkpoint.Held = false
	}
	reached := st.reached(st.canaryTarget())
	if st.step() < st.stepCount() || st.checkpoint.Held || !reached || st.frozen() {
		return
	}
	// Stable may be repointed as soon as this is stored, so proxies must first
	// have stopped using it.
	if st.Routing.Mode == model.Weighted && !settled(leaving(&st.Routing), st.now, &st.waits) {
		return
	}
	if st.backgroundSupports() {
		st.promote()
	}
}

// finishStep works on a step, and reports whether it is done.
func (st *state) finishStep(step *v1alpha1.CanaryStep) bool {
	if step.Pause != nil {
		return st.sitOut(v1alpha1.PauseReasonCanaryPauseStep, lengthOf(step), fmt.Sprintf("at step %d of %d", st.step()+1, st.stepCount()))
	}
	reached := st.reached(st.canaryTarget())
	if step.Analysis != nil && !st.passGate(model.Gate{Type: v1alpha1.RolloutTypeStep, Step: st.step(), Analysis: step.Analysis}, reached) {
		return false
	}
	if step.Experiment != nil && !st.passExperiment(reached) {
		return false
	}
	return reached && !st.frozen()
}

// leavesSizedStep reports whether the plan goes on from a stored step that ends
// only once the revisions have its sizes, as all but a pause do.
func (st *state) leavesSizedStep() bool {
	stored := &st.Rollout.Status
	from, to := ptr.Deref(stored.CurrentStepIndex, -1), ptr.Deref(st.status.CurrentStepIndex, -1)
	return st.status.CurrentPodHash == stored.CurrentPodHash && 0 <= from && from < to && from < st.stepCount() && st.steps()[from].Pause == nil
}

func (st *state) completeStep() {
	st.event("RolloutStepCompleted", "Rollout step %d/%d completed (%s)", st.step()+1, st.stepCount(), describeStep(&st.steps()[st.step()]))
	st.enterStep(st.step() + 1)
}

func (st *state) enterStep(index int32) {
	st.clearPauses()
	st.status.Canary.CurrentStepAnalysisRunStatus, st.status.Canary.CurrentExperiment = nil, ""
	st.setStep(index)
	c := &st.checkpoint
	c.Interrupted, c.Repeats, c.Held = false, 0, false
	if canary := st.spec.Strategy.Canary; canary != nil && canary.Analysis != nil && index >= st.stepCount()-1 {
		if index < st.stepCount() || c.LastStepAt == 0 && index > 1 { // A skip may pass over the last step.
			c.LastStepAt = st.now.UnixMilli()
		}
		if index == st.stepCount() {
			c.EndedAt, c.Held = st.now.UnixMilli(), st.weightAt(index-1) > 0 && !st.lenient()
		}
	}
	if st.progress == "" {
		st.progress = v1alpha1.ReasonReplicaSetUpdated
	}
}

func describeStep(step *v1alpha1.CanaryStep) string {
	switch {
	case step.SetWeight != nil:
		return fmt.Sprintf("setWeight: %d", *step.SetWeight)
	case step.Pause != nil && step.Pause.Duration != nil:
		return "pause: " + step.Pause.Duration.String()
	case step.Pause != nil:
		return "pause"
	case step.Analysis != nil:
		return "analysis"
	case step.Experiment != nil:
		return "experiment"
	case step.SetCanaryScale != nil:
		return "setCanaryScale"
	case step.SetHeaderRoute != nil:
		return "setHeaderRoute"
	default:
		return "setMirrorRoute"
	}
}

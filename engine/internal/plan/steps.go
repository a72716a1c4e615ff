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
	}
	reached := st.reached(st.canaryTarget())
	background := st.runBackground(reached)
	if st.step() < st.stepCount() || !reached || st.frozen() {
		return
	}
	// Stable may be repointed as soon as this is stored, so proxies must first
	// have stopped using it.
	if st.Routing.Mode == model.Weighted && !settled(leaving(&st.Routing), st.now, &st.waits) {
		return
	}
	if st.backgroundDue() && !st.hasEvidence(background) {
		return
	}
	st.promote()
}

// finishStep works on a step, and reports whether it is done.
func (st *state) finishStep(step *v1alpha1.CanaryStep) bool {
	if step.Pause != nil {
		length, timed := step.Pause.Length()
		if !timed {
			length = untilPromoted
		}
		place := fmt.Sprintf("at step %d of %d", st.step()+1, st.stepCount())
		return st.sitOut(v1alpha1.PauseReasonCanaryPauseStep, length, place, st.checkpoint.Parked && st.reached(st.canaryTarget()))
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
	if st.progress == "" {
		st.progress = v1alpha1.ReasonReplicaSetUpdated
	}
}

func (st *state) backgroundDue() bool {
	background := st.spec.Strategy.Canary.Analysis
	return background != nil && !st.skipsGates() && st.step() >= min(ptr.Deref(background.StartingStep, 0), st.stepCount())
}

// runBackground starts the background run once there is something to measure.
func (st *state) runBackground(reached bool) *v1alpha1.RolloutAnalysisRunStatus {
	if !st.backgroundDue() {
		st.status.Canary.CurrentBackgroundAnalysisRunStatus = nil
		return nil
	}
	current := st.current()
	exposed := current.Serving() > 0 && (st.Routing.Mode == model.Unrouted || st.Routing.Share(current.Hash, "") > 0)
	gate := model.Gate{Type: v1alpha1.RolloutTypeBackground, Analysis: &st.spec.Strategy.Canary.Analysis.RolloutAnalysis}
	return st.runGate(gate, reached || exposed)
}

// hasEvidence reports whether a background run supports promotion. It need not
// finish, and may be endless, but it must have measured something.
func (st *state) hasEvidence(background *v1alpha1.RolloutAnalysisRunStatus) bool {
	if background == nil {
		return false
	}
	run, found := st.Run(background.Name)
	lenient := st.Rollout.Annotations[v1alpha1.AnnotationLenientVerdicts] == "true"
	if background.Status == v1alpha1.AnalysisPhaseSuccessful || found && !run.Terminated && (run.Measured || lenient) {
		return true
	}
	st.waits.add(model.Wait{
		Reason:  model.WaitAnalysis,
		Message: "AnalysisRun " + background.Name + " has yet to take a successful measurement of every metric",
		Subject: background.Name,
	})
	return false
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

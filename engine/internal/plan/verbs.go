package plan

import (
	"strconv"
	"strings"
	"time"

	"k8s.io/utils/ptr"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/engine/internal/model"
	"github.com/sluice-rollouts/sluice/traffic"
)

// followVerbs takes in what clients have patched into status: abort, retry,
// full promotion, a skipped step and a resumed pause.
func (st *state) followVerbs() {
	if !st.updating() {
		// There is nothing to abort or promote.
		st.status.Abort, st.status.AbortedAt, st.status.PromoteFull = false, nil, false
		st.clearGates()
		return
	}
	if st.checkpoint.Hash == "" || st.advancedByAnother() {
		st.adoptAttempt()
	}

	// abortedAt is ours, so it tells which of two verbs came later.
	acknowledged := st.status.AbortedAt != nil
	switch {
	case st.status.Abort && !acknowledged:
		st.abort("")
	case acknowledged && st.Invalid == "" && (!st.status.Abort || st.status.PromoteFull):
		st.status.Abort = false
		st.beginAttempt(st.checkpoint.Fast)
		st.progress = v1alpha1.ReasonRolloutRetry
	}

	switch {
	case st.aborted():
		st.clearPauses()
		st.setStep(0)
	case st.Invalid != "":
		// The steps cannot be trusted. The verbs stay in status until they can.
	case st.status.PromoteFull:
		st.skipAll()
		st.clearGates()
		st.setStep(st.stepCount())
	case st.step() != st.checkpoint.Step:
		// Argo CD's skip leaves controllerPause set, which must not also end
		// the next step's pause.
		st.skipSteps(st.step(), "a promotion")
		st.enterStep(st.step())
	case st.status.ControllerPause && len(st.status.PauseConditions) == 0:
		st.resume()
	default:
		st.setStep(st.step())
	}
}

// aborted stays true after a retry, until the retry can be acted on.
func (st *state) aborted() bool { return st.status.AbortedAt != nil }

// abort records an abort. The cause is empty if a person asked for it.
func (st *state) abort(cause string) {
	st.status.Abort, st.status.AbortedAt = true, ptr.To(st.stamp())
	st.status.PromoteFull, st.checkpoint.Held = false, false
	st.status.BlueGreen.ScaleUpPreviewCheckPoint = false
	st.clearPauses()
	st.setStep(0)
	st.finishDuration(v1alpha1.CompletionAborted)
	st.abortCause, st.countsFrom = cause, time.Time{}
	st.warn(v1alpha1.ReasonRolloutAborted, st.abortMessage())
}

// resume ends the pauses that a person has cleared. An inconclusive gate is
// run again, not passed.
func (st *state) resume() {
	st.clearPauses()
	if e, found := st.experiment(); found && st.inconclusive(e) {
		st.status.Canary.CurrentExperiment = ""
		st.checkpoint.Interrupted, st.checkpoint.Repeats = false, 0
	}
	rerun := false
	for _, gate := range gateTypes {
		if ref := runRef(&st.status, gate); *ref != nil && (*ref).Status == v1alpha1.AnalysisPhaseInconclusive {
			*ref, rerun = nil, true
			if gate != v1alpha1.RolloutTypeBackground || st.step() == st.stepCount() {
				st.checkpoint.Interrupted, st.checkpoint.Repeats = false, 0
			}
		}
	}
	switch bg := st.spec.Strategy.BlueGreen; {
	case bg != nil:
		if !rerun && (bg.PrePromotionAnalysis == nil || st.passed(v1alpha1.RolloutTypePrePromotion)) {
			st.status.BlueGreen.ScaleUpPreviewCheckPoint = true
		}
	case st.step() < st.stepCount() && st.steps()[st.step()].Pause != nil:
		st.completeStep()
	}
}

// advancedByAnother reports whether the update has moved on under a controller
// that we handed over to, which leaves the checkpoint as it was. A client's skip
// starts nothing for the new step, and a controller does.
func (st *state) advancedByAnother() bool {
	if bg := &st.status.BlueGreen; bg.PostPromotionAnalysisRunStatus != nil && !bg.ScaleUpPreviewCheckPoint && !st.aborted() {
		return true // We store the approval before we switch.
	}
	if st.step() == st.checkpoint.Step {
		return false
	}
	if ref := st.status.Canary.CurrentStepAnalysisRunStatus; ref != nil {
		run, _ := st.Run(ref.Name)
		return run.Step == strconv.Itoa(int(st.step()))
	}
	if name := st.status.Canary.CurrentExperiment; name != "" {
		return strings.HasPrefix(name+"-", st.experimentName()+"-")
	}
	pause, noted := st.pause(v1alpha1.PauseReasonCanaryPauseStep), st.status.Condition(v1alpha1.ConditionCheckpoint)
	return pause != nil && noted != nil && pause.StartTime.After(noted.LastUpdateTime.Add(time.Second))
}

// adoptAttempt makes a checkpoint for an update that another controller began.
func (st *state) adoptAttempt() {
	st.checkpoint = checkpoint{
		Hash:     st.status.CurrentPodHash,
		Step:     ptr.Deref(st.status.CurrentStepIndex, 0),
		Current:  st.current().Available,
		Stable:   st.stable().Available,
		Replicas: st.Replicas,
	}
	if c := st.status.Condition(v1alpha1.ConditionProgressing); c != nil && c.Reason == v1alpha1.ReasonProgressDeadlineExceeded {
		st.checkpoint.StalledAt = c.LastUpdateTime.Add(-st.spec.ProgressDeadline()).Unix()
	}
	// Argo Rollouts records the approval only under previewReplicaCount.
	switched := st.status.BlueGreen.PostPromotionAnalysisRunStatus != nil ||
		st.Routing.Mode == model.BlueGreen && st.Routing.Selects(traffic.Stable, st.status.CurrentPodHash)
	if switched && !st.status.Abort {
		st.status.BlueGreen.ScaleUpPreviewCheckPoint = true
	}
}

package plan

import (
	"fmt"
	"strconv"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/engine/internal/model"
	"github.com/sluice-rollouts/sluice/internal/wording"
)

var gateTypes = [...]v1alpha1.RolloutType{
	v1alpha1.RolloutTypeStep,
	v1alpha1.RolloutTypeBackground,
	v1alpha1.RolloutTypePrePromotion,
	v1alpha1.RolloutTypePostPromotion,
}

// gateNames are Argo's words for each gate in the cause of an abort.
var gateNames = map[v1alpha1.RolloutType]string{
	v1alpha1.RolloutTypeStep:          "Step-based",
	v1alpha1.RolloutTypeBackground:    "Background",
	v1alpha1.RolloutTypePrePromotion:  "Blue/green pre-promotion",
	v1alpha1.RolloutTypePostPromotion: "Blue/green post-promotion",
}

// runRef returns the status field that names a gate's run. A run is evidence
// only while it is named there, and each attempt and step starts with no name.
func runRef(status *v1alpha1.RolloutStatus, gate v1alpha1.RolloutType) **v1alpha1.RolloutAnalysisRunStatus {
	switch gate {
	case v1alpha1.RolloutTypeBackground:
		return &status.Canary.CurrentBackgroundAnalysisRunStatus
	case v1alpha1.RolloutTypePrePromotion:
		return &status.BlueGreen.PrePromotionAnalysisRunStatus
	case v1alpha1.RolloutTypePostPromotion:
		return &status.BlueGreen.PostPromotionAnalysisRunStatus
	default:
		return &status.Canary.CurrentStepAnalysisRunStatus
	}
}

// judgeRuns records the verdicts of the current runs. A failure aborts and an
// inconclusive one pauses, whatever else the update is doing.
func (st *state) judgeRuns() {
	for _, gate := range gateTypes {
		ref := runRef(&st.status, gate)
		if *ref == nil || st.aborted() {
			continue
		}
		if *ref = st.verdict(gate, *ref); *ref == nil {
			continue
		}
		switch run := *ref; run.Status {
		case v1alpha1.AnalysisPhaseFailed, v1alpha1.AnalysisPhaseError:
			st.abort(withDetail(gateNames[gate]+wording.GateFailed, run.Message))
		case v1alpha1.AnalysisPhaseInconclusive:
			st.awaitJudgement(run)
		default:
		}
	}
	if st.pause(v1alpha1.PauseReasonInconclusiveAnalysisRun) != nil && !st.waits.any(model.WaitInconclusive) {
		st.waits.add(model.Wait{Reason: model.WaitInconclusive, Message: "a gate that has since been removed was inconclusive; promote the Rollout to resume"})
	}
}

func (st *state) awaitJudgement(run *v1alpha1.RolloutAnalysisRunStatus) {
	if st.Invalid == "" { // Otherwise a resume has not been taken in, and would be lost.
		st.beginPause(v1alpha1.PauseReasonInconclusiveAnalysisRun)
	}
	message := withDetail(fmt.Sprintf("AnalysisRun %s was inconclusive", run.Name), run.Message)
	st.waits.add(model.Wait{Reason: model.WaitInconclusive, Message: message, Subject: run.Name})
}

// doubt ends a gate as inconclusive, whatever its run says.
func (st *state) doubt(gate v1alpha1.RolloutType, why string) {
	ref := runRef(&st.status, gate)
	*ref = &v1alpha1.RolloutAnalysisRunStatus{Name: (*ref).Name, Status: v1alpha1.AnalysisPhaseInconclusive, Message: why}
	st.announce(gate, *ref)
	st.awaitJudgement(*ref)
}

// verdict brings a reference up to date with its run. It returns nil if the
// run can no longer serve as evidence, so that the gate needs a new one.
func (st *state) verdict(gate v1alpha1.RolloutType, ref *v1alpha1.RolloutAnalysisRunStatus) *v1alpha1.RolloutAnalysisRunStatus {
	run, found := st.Run(ref.Name)
	switch {
	case found && !st.isEvidence(run, gate):
		return nil
	case ref.Status.Completed():
		return ref
	case st.Replicas == 0:
		return nil // It would pass, or fail, for want of traffic.
	case !found:
		return ref
	}
	next := &v1alpha1.RolloutAnalysisRunStatus{Name: run.Name, Status: run.Phase, Message: run.Message}
	if run.Terminated && run.Phase == v1alpha1.AnalysisPhaseSuccessful {
		next.Status, next.Message = v1alpha1.AnalysisPhaseInconclusive, "it was terminated before it had a result"
	}
	if next.Status == v1alpha1.AnalysisPhaseSuccessful {
		switch st.weighPass(gate, run) {
		case passRepeated:
			return nil
		case passAwaitsPods:
			return ref
		case passDoubted:
			next.Status, next.Message = v1alpha1.AnalysisPhaseInconclusive, interruptedAgain
		case passStands:
		}
	}
	if next.Status.Completed() {
		st.announce(gate, next)
	}
	return next
}

func (st *state) announce(gate v1alpha1.RolloutType, run *v1alpha1.RolloutAnalysisRunStatus) {
	message := withDetail(fmt.Sprintf("%s Analysis Run '%s' Status New: '%s'", gate, run.Name, run.Status), run.Message)
	failed := run.Status == v1alpha1.AnalysisPhaseFailed || run.Status == v1alpha1.AnalysisPhaseError
	st.events = append(st.events, model.Event{Warning: failed, Reason: "AnalysisRun" + string(run.Status), Message: message})
}

func (st *state) isEvidence(run model.Run, gate v1alpha1.RolloutType) bool {
	if run.Foreign || run.Hash != st.status.CurrentPodHash {
		return false
	}
	return gate != v1alpha1.RolloutTypeStep || run.Step == strconv.Itoa(int(st.checkpoint.Step))
}

func (st *state) passed(gate v1alpha1.RolloutType) bool {
	ref := *runRef(&st.status, gate)
	return ref != nil && ref.Status == v1alpha1.AnalysisPhaseSuccessful
}

// runGate sees that a gate has its run, and returns the reference to it, or nil.
// Once started, a run goes on whatever becomes of the pods, so that it can fail.
func (st *state) runGate(gate model.Gate, ready bool) *v1alpha1.RolloutAnalysisRunStatus {
	ref := runRef(&st.status, gate.Type)
	if *ref != nil {
		if _, found := st.Run((*ref).Name); found || (*ref).Status.Completed() {
			return *ref
		}
	}
	if st.Replicas == 0 {
		st.waitForReplicas()
		return nil
	}
	background := gate.Type == v1alpha1.RolloutTypeBackground
	if !ready || st.frozen() || !background && (!settled(leaving(&st.Routing), st.now, &st.waits) || !st.exposed()) {
		return nil
	}
	if *ref == nil {
		st.checkpoint.Interrupted = st.checkpoint.Interrupted && background
		*ref = &v1alpha1.RolloutAnalysisRunStatus{Name: st.freeRunName(gate), Status: v1alpha1.AnalysisPhasePending}
		st.event("AnalysisRunRunning", "%s Analysis Run '%s' Status New: 'Running'", gate.Type, (*ref).Name)
	}
	st.starts = append(st.starts, model.StartRun{Name: (*ref).Name, Gate: gate, Number: st.number(), Exposure: st.exposureFor(background)})
	return *ref
}

// passGate runs a gate that the update waits on, and reports whether it has passed.
func (st *state) passGate(gate model.Gate, ready bool) bool {
	if ready && !st.frozen() {
		st.expirePass(gate.Type, st.now)
	}
	// While the revision lacks its traffic, that is the wait, and the progress deadline runs.
	if ref := st.runGate(gate, ready); ref != nil && !ref.Status.Completed() && st.exposed() {
		st.count()
		detail := ref.Message
		if st.checkpoint.Interrupted && !st.lenient() {
			detail = "the revision lost its traffic meanwhile, so a pass will be checked by another run"
		}
		st.waits.add(model.Wait{Reason: model.WaitAnalysis, Message: withDetail("AnalysisRun "+ref.Name+" is running", detail), Subject: ref.Name})
	}
	return st.passed(gate.Type)
}

// freeRunName names a run as Argo does, with a suffix that no earlier attempt used.
func (st *state) freeRunName(gate model.Gate) string {
	base := fmt.Sprintf("%s-%s-%d", st.Rollout.Name, st.status.CurrentPodHash, st.number())
	switch gate.Type {
	case v1alpha1.RolloutTypeStep:
		base += "-" + strconv.Itoa(int(gate.Step))
	case v1alpha1.RolloutTypePrePromotion:
		base += "-pre"
	case v1alpha1.RolloutTypePostPromotion:
		base += "-post"
	default:
	}
	name := base
	for n := 1; ; n++ {
		if _, taken := st.Run(name); !taken {
			return name
		}
		name = base + "." + strconv.Itoa(n)
	}
}

func withDetail(text, detail string) string {
	if text == "" || detail == "" {
		return text + detail
	}
	return text + ": " + detail
}

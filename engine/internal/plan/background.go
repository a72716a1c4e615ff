package plan

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/utils/ptr"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/engine/internal/model"
	"github.com/sluice-rollouts/sluice/internal/evidence"
	"github.com/sluice-rollouts/sluice/internal/wording"
	"github.com/sluice-rollouts/sluice/traffic"
)

func (st *state) backgroundDue() bool {
	canary := st.spec.Strategy.Canary
	return canary != nil && canary.Analysis != nil && !st.skipsGates() &&
		st.step() >= min(ptr.Deref(canary.Analysis.StartingStep, 0), st.stepCount())
}

// runBackground sees that the background run exists. It starts with the update,
// so that it can fail a revision whose pods never turn ready.
func (st *state) runBackground() {
	if !st.backgroundDue() {
		st.status.Canary.CurrentBackgroundAnalysisRunStatus, st.checkpoint.Held = nil, false
		return
	}
	// While the canary's Service leads to an earlier canary, a failure would be that one's.
	occupied := slices.ContainsFunc(st.Routing.Backends, func(b model.Backend) bool {
		return b.Side == traffic.Canary && !slices.Contains([]string{"", st.status.StableRS, st.status.CurrentPodHash}, b.Hash)
	})
	st.runGate(model.Gate{Type: v1alpha1.RolloutTypeBackground, Analysis: &st.spec.Strategy.Canary.Analysis.RolloutAnalysis}, !occupied)
}

// backgroundRun returns the background run, if it has yet to end.
func (st *state) backgroundRun() (model.Run, bool) {
	ref := st.status.Canary.CurrentBackgroundAnalysisRunStatus
	if ref == nil || ref.Status.Completed() || st.aborted() {
		return model.Run{}, false
	}
	run, found := st.Run(ref.Name)
	return run, found && !run.Terminated && !run.Phase.Completed()
}

// informBackground keeps the background run's exposure up to date.
func (st *state) informBackground() []model.Action {
	run, found := st.backgroundRun()
	if !found {
		return nil
	}
	want := st.exposureFor(true)
	if want.WeightSince.Equal(run.Exposure.WeightSince) {
		want.MeasureAfter = run.Exposure.MeasureAfter
	}
	if want.MeasureAfter = latest(want.MeasureAfter, st.measureAfter); want.String() == run.Exposure.String() {
		return nil
	}
	return []model.Action{model.ExposeRun{Name: run.Name, Exposure: want}}
}

// backgroundSupports reports whether background analysis lets the update end.
// The run need not finish, and may be endless, but each metric's latest
// measurement has to be a pass, from the last step or later.
func (st *state) backgroundSupports() bool {
	if !st.backgroundDue() {
		return true
	}
	// A verdict that is in is acted on when the canary leaves its last step.
	actedOn := fromMillis(st.checkpoint.EndedAt)
	if st.checkpoint.Held {
		actedOn = st.now
	}
	if st.expirePass(v1alpha1.RolloutTypeBackground, actedOn) {
		st.runBackground()
	}
	if st.passed(v1alpha1.RolloutTypeBackground) {
		return true
	}
	ref := st.status.Canary.CurrentBackgroundAnalysisRunStatus
	if ref == nil {
		return false
	}
	run, going := st.backgroundRun()
	if going && st.lenient() {
		return true
	}
	e := st.exposureFor(true)
	if !st.exposed() {
		return false // The converger names what it waits on.
	}
	e.MeasureAfter = roundUp(latest(e.WeightSince, latest(fromMillis(st.checkpoint.LastStepAt), st.now.Add(-verdictLife))))
	doubt := evidence.Doubt{Kind: evidence.Unproven, Message: "it has yet to take a successful measurement"}
	if going {
		doubt = run.Standing.Doubt(e.Recent, actedOn.Add(-verdictLife))
	}
	if doubt.Kind != evidence.NoDoubt && going && st.checkpoint.Repeats > maxRepeats {
		st.doubt(v1alpha1.RolloutTypeBackground, "the revision lost its traffic three times while the update waited for it")
		return false
	}

	wait := model.Wait{Reason: model.WaitAnalysis, Message: fmt.Sprintf("AnalysisRun %s holds the end of the update: %s", ref.Name, doubt.Message), Subject: ref.Name}
	switch doubt.Kind {
	case evidence.NoDoubt:
		st.rely()
		return true
	case evidence.Stale:
		// One request at a time, or each plan would make a later one.
		if asked := run.Exposure; asked.MeasureAfter.IsZero() || !asked.WeightSince.Equal(e.WeightSince) || run.Standing.Doubt(asked.Recent, time.Time{}).Kind != evidence.Stale {
			st.measureAfter = e.MeasureAfter
		}
	case evidence.Expired:
		st.warn(wording.GateRepeated, fmt.Sprintf("AnalysisRun %s is run again: its metrics passed over %s ago", ref.Name, verdictLife))
		st.status.Canary.CurrentBackgroundAnalysisRunStatus = nil
		st.runBackground()
		return false
	case evidence.JobRunning:
		patience := st.spec.ProgressDeadline()
		if wait.Until = latest(doubt.JobSince, fromMillis(st.checkpoint.EndedAt)).Add(patience); !st.now.Before(wait.Until) {
			st.doubt(v1alpha1.RolloutTypeBackground, fmt.Sprintf("after %s, %s", patience, doubt.Message))
			return false
		}
		wait.Message += "; it has until " + wait.Until.UTC().Format(time.RFC3339)
	default:
	}
	st.waits.add(wait)
	return false
}

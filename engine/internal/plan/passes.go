package plan

import (
	"fmt"
	"time"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/engine/internal/model"
	"github.com/sluice-rollouts/sluice/internal/wording"
)

const (
	// verdictLife is for how long a pass may wait to be acted on.
	verdictLife = 10 * time.Minute
	// maxRepeats keeps a revision that always loses its traffic from being run
	// through one gate for ever.
	maxRepeats       = 2
	interruptedAgain = "it passed three times, but the revision lost its traffic each time"
)

// worth is what becomes of a gate's pass.
type worth int

const (
	passStands worth = iota
	passRepeated
	// passAwaitsPods is to be repeated once a new run could do better.
	passAwaitsPods
	passDoubted
)

// weighPass decides whether a run that has just passed was about the current
// revision with its traffic.
func (st *state) weighPass(gate v1alpha1.RolloutType, run model.Run) worth {
	void := st.checkpoint.Interrupted || !st.exposed()
	if gate == v1alpha1.RolloutTypeBackground {
		// It sets aside what it measures in a break, but may not have been told of this one.
		is, told := st.exposureFor(true), run.Exposure
		if is.PodsSince.IsZero() && !st.lenient() {
			return passAwaitsPods
		}
		void = told.Known() && (!told.PodsSince.Equal(is.PodsSince) || !told.Since.IsZero() && !told.Since.Equal(is.Since))
	}
	switch {
	case st.lenient():
		return passStands
	case !void:
		st.rely()
		if gate != v1alpha1.RolloutTypeBackground {
			st.checkpoint.Repeats = 0
		}
		return passStands
	case gate == v1alpha1.RolloutTypeBackground:
		st.warn(wording.GateRepeated, "AnalysisRun "+run.Name+" passed, and is run again: the revision was without its traffic meanwhile")
		return passRepeated
	case st.checkpoint.Repeats >= maxRepeats:
		return passDoubted
	default:
		st.repeat("AnalysisRun "+run.Name, "the revision was without its traffic meanwhile")
		return passRepeated
	}
}

func (st *state) repeat(what, why string) {
	st.checkpoint.Interrupted = false
	st.checkpoint.Repeats++
	st.warn(wording.GateRepeated, what+" passed, and is run again: "+why)
}

func (st *state) outOfRepeats() bool {
	return st.checkpoint.Interrupted && st.checkpoint.Repeats >= maxRepeats && !st.lenient()
}

// gateUnderWay reports whether a run that the update waits on has no verdict yet.
func (st *state) gateUnderWay() bool {
	for _, gate := range gateTypes {
		if ref := *runRef(&st.status, gate); gate != v1alpha1.RolloutTypeBackground && ref != nil && !ref.Status.Completed() {
			return true
		}
	}
	return false
}

// expirePass drops a pass that is acted on at a time when it is no longer recent,
// as after spec.paused, and reports whether it did. That of a preview is acted
// on when its pause begins.
func (st *state) expirePass(gate v1alpha1.RolloutType, at time.Time) bool {
	ref := runRef(&st.status, gate)
	if !st.passed(gate) || st.pause(v1alpha1.PauseReasonBlueGreenPause) != nil {
		return false
	}
	if run, _ := st.Run((*ref).Name); !st.expired("AnalysisRun", run, at) {
		return false
	}
	*ref = nil
	return true
}

// expired reports whether a pass is too old at a time, and announces its repeat if so.
func (st *state) expired(kind string, run model.Run, at time.Time) bool {
	if st.lenient() || run.EndedAt.IsZero() || at.Sub(run.EndedAt) <= verdictLife {
		return false
	}
	st.warn(wording.GateRepeated, fmt.Sprintf("%s %s passed, and is run again: that was over %s ago", kind, run.Name, verdictLife))
	return true
}

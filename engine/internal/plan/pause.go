package plan

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/engine/internal/model"
)

// untilPromoted is the length of a pause that only a person ends.
const untilPromoted time.Duration = -1

func (st *state) pause(reason v1alpha1.PauseReason) *v1alpha1.PauseCondition {
	for i := range st.status.PauseConditions {
		if st.status.PauseConditions[i].Reason == reason {
			return &st.status.PauseConditions[i]
		}
	}
	return nil
}

// beginPause returns when the pause began, which is now if it had not.
func (st *state) beginPause(reason v1alpha1.PauseReason) time.Time {
	if st.pause(reason) == nil {
		// Clients show the first reason, and a gate's doubt outlasts a step's pause.
		at := 0
		if reason == v1alpha1.PauseReasonCanaryPauseStep || reason == v1alpha1.PauseReasonBlueGreenPause {
			at = len(st.status.PauseConditions)
		}
		begun := v1alpha1.PauseCondition{Reason: reason, StartTime: metav1.NewTime(roundUp(st.now))}
		st.status.PauseConditions = slices.Insert(slices.Clone(st.status.PauseConditions), at, begun)
	}
	st.status.ControllerPause = true
	return st.pause(reason).StartTime.Time
}

func (st *state) clearPauses() {
	st.status.PauseConditions, st.status.ControllerPause = nil, false
	st.checkpoint.Parked, st.checkpoint.Served = false, 0
}

// sitOut holds the update for a pause, and reports whether its time is up. Time
// in which the revision lacks its traffic proves nothing, and is not counted.
func (st *state) sitOut(reason v1alpha1.PauseReason, length time.Duration, place string) bool {
	c := &st.checkpoint
	begins := st.pause(reason) == nil
	start := st.beginPause(reason)
	// It runs alongside the settle time, but not alongside the longer wait for a slow router.
	from := fromMillis(c.Exposure.WeightSince).Add(-st.Routing.Settle - time.Millisecond)
	switch {
	case length <= 0:
		c.Parked, c.Served = false, 0
	case !st.exposed():
		if !c.Parked && st.current().Available > 0 { // If it has run at all, another controller began it.
			c.Served = st.secondsSince(start)
		}
		c.Parked = true
	case (begins || c.Parked) && st.now.Before(from):
		c.Parked = true
		st.waits.forSettling(from)
	case c.Parked:
		// The start moves, so that every client works out the right end.
		st.status.PauseConditions = slices.Clone(st.status.PauseConditions)
		st.pause(reason).StartTime = metav1.NewTime(roundUp(st.now).Add(-time.Duration(c.Served) * time.Second))
		c.Parked, c.Served, st.clockRestarted = false, 0, true
	}
	switch end := st.pause(reason).StartTime.Add(length); {
	case st.Replicas == 0:
		c.Served = 0 // It starts again.
		st.waitForReplicas()
	case c.Parked: // The converger names what it waits on.
	case length == untilPromoted:
		st.waits.add(model.Wait{Reason: model.WaitPromotion, Message: fmt.Sprintf("paused %s until promoted", place)})
	case length > 0 && st.now.Before(end):
		st.count()
		st.waits.add(model.Wait{Reason: model.WaitTimedPause, Message: fmt.Sprintf("paused %s for %s", place, length), Until: end})
	case !st.frozen():
		if length > 0 {
			st.rely()
		}
		st.clearPauses()
		return true
	}
	return false
}

// stopClock notes how long the timed pause under way has run, if there is one.
func (st *state) stopClock() {
	c := &st.checkpoint
	pause := cmp.Or(st.pause(v1alpha1.PauseReasonCanaryPauseStep), st.pause(v1alpha1.PauseReasonBlueGreenPause))
	if pause == nil || c.Parked || st.Invalid == "" && st.pauseLength() <= 0 {
		return
	}
	st.rely()
	c.Parked, c.Served = true, st.secondsSince(pause.StartTime.Time)
	if st.Witness != nil {
		// Nobody saw the break begin, so only the time since it ended is sure.
		c.Served = 0
		if readySince := st.Witness[st.status.CurrentPodHash]; readySince.UnixMilli() > c.Exposure.WeightSince {
			c.Served = st.secondsSince(latest(readySince.Add(time.Second), pause.StartTime.Time))
		}
	}
}

func (st *state) secondsSince(t time.Time) int64 { return max(0, int64(st.now.Sub(t)/time.Second)) }

// pauseLength is that of the pause that the spec asks for here, or 0 if there is none.
func (st *state) pauseLength() time.Duration {
	if bg := st.spec.Strategy.BlueGreen; bg != nil {
		if !bg.AutoPromotes() {
			return untilPromoted
		}
		return time.Duration(max(0, bg.AutoPromotionSeconds)) * time.Second
	}
	if st.step() == st.stepCount() {
		return 0
	}
	return lengthOf(&st.steps()[st.step()])
}

func lengthOf(step *v1alpha1.CanaryStep) time.Duration {
	if step.Pause == nil {
		return 0
	}
	if length, timed := step.Pause.Length(); timed {
		return length
	}
	return untilPromoted
}

func (st *state) waitForReplicas() {
	st.waits.add(model.Wait{
		Reason:  model.WaitReplicas,
		Message: "pauses hold and gates wait while spec.replicas is 0; scale up, or promote fully to skip them",
	})
}

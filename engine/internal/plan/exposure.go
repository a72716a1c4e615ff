package plan

import (
	"time"

	"github.com/sluice-rollouts/sluice/engine/internal/model"
	"github.com/sluice-rollouts/sluice/internal/evidence"
	"github.com/sluice-rollouts/sluice/traffic"
)

// An exposure is the traffic that the current revision has had without a break.
// Pauses and gates go by it alone: time and measurements count only while the
// revision has what its step asks for. Times are in Unix milliseconds.
type exposure struct {
	// PodsSince is since when it has had pods that requests could get to.
	PodsSince int64 `json:"podsSince,omitempty"`
	// Reach is how far requests get to it, and Since is since when they have.
	Reach reach `json:"reach,omitempty"`
	Since int64 `json:"since,omitempty"`
	// Weight is its step's, and WeightSince is since when it has had that. It is 0
	// while it has not.
	Weight      int32 `json:"weight,omitempty"`
	WeightSince int64 `json:"weightSince,omitempty"`
}

// reach is how far requests get to a revision.
type reach string

const (
	// unreached means that it has no pod to serve them, or no route.
	unreached reach = ""
	// apart means that it is there as a preview, or that its step asks for no pods.
	apart reach = "apart"
	// picked means that only a header route or a mirror leads to it.
	picked reach = "picked"
	// live means that it serves users.
	live reach = "live"
)

// exposed reports whether the current revision has the traffic of its step.
func (st *state) exposed() bool { return st.checkpoint.Exposure.WeightSince != 0 }

// followExposure brings the exposure up to date with the snapshot and the step.
func (st *state) followExposure() {
	e := &st.checkpoint.Exposure
	if !st.updating() || st.aborted() || st.outdated || st.skipsGates() {
		*e = exposure{}
		return
	}
	// An update that cannot be planned can lose its traffic, but begins nothing.
	t, weight := target{currentPods: st.current().Replicas}, e.Weight
	if !st.blocked() {
		t, weight = st.stepTarget(), st.stepWeight()
	}
	reach := st.reach(t)
	switch {
	case reach == unreached || st.missedBreak(t):
		st.endExposure()
		*e = exposure{}
	case e.Reach != reach:
		st.endExposure()
		*e = exposure{PodsSince: e.PodsSince}
	case e.Weight != weight || !st.carries(t, weight):
		st.endExposure()
	}
	if t.currentPods == 0 {
		e.PodsSince = 0
	}
	if !st.exposed() && !st.blocked() && (reach == live || reach != unreached && (weight == 0 || t.currentPods == 0)) {
		st.beginExposure(t, reach, weight)
	}
	if e.PodsSince == 0 && e.Reach != unreached && t.currentPods > 0 {
		e.PodsSince = max(e.Since, st.now.UnixMilli())
	}
	st.checkpoint.Interrupted = st.checkpoint.Interrupted || !st.exposed() && st.gateUnderWay()
}

func (st *state) beginExposure(t target, reach reach, weight int32) {
	e := &st.checkpoint.Exposure
	if !verified(leaving(&st.Routing), &st.waits) {
		return
	}
	if e.Reach == unreached {
		e.Reach, e.Since = reach, st.inEffectAt()
	}
	// A step that moves pods or weights has its traffic once it is done.
	if t.currentPods == 0 || st.reached(t) || !st.midMove() && st.carries(t, weight) {
		e.Weight, e.WeightSince = weight, max(e.Since, st.inEffectAt())
	}
}

// endExposure stops the pause's clock, and marks the run under way as one that
// cannot pass. With neither, it is only the move to another step.
func (st *state) endExposure() {
	if c := &st.checkpoint; st.exposed() {
		st.stopClock()
		c.Interrupted = c.Interrupted || st.gateUnderWay()
		if _, going := st.backgroundRun(); going && st.step() == st.stepCount() && st.stored.Step == st.stepCount() {
			c.Repeats++ // Its metrics start again, as a step's run would.
		}
		c.Exposure.Weight, c.Exposure.WeightSince = 0, 0
	}
}

func (st *state) stepTarget() target {
	if st.spec.Strategy.BlueGreen != nil {
		return st.blueGreenTarget()
	}
	return st.canaryTarget()
}

// stepWeight is the weight that the step under way asks for. The move to all of
// the traffic after the last step only adds to that step's.
func (st *state) stepWeight() int32 {
	switch e := st.checkpoint.Exposure; {
	case st.spec.Strategy.BlueGreen != nil && st.status.BlueGreen.ScaleUpPreviewCheckPoint:
		return st.Routing.MaxWeight
	case st.spec.Strategy.BlueGreen != nil:
		return 0
	case st.step() == st.stepCount() && !st.checkpoint.Held && e.Weight > 0:
		return e.Weight
	default:
		return st.weightAt(st.step())
	}
}

func (st *state) reach(t target) reach {
	current, routing := st.current(), &st.Routing
	switch {
	case st.Replicas == 0 || routing.Unreadable != "":
		return unreached
	case t.currentPods == 0:
		return apart
	case current.Available == 0:
		return unreached
	case routing.Mode == model.BlueGreen && st.status.BlueGreen.ScaleUpPreviewCheckPoint && routing.Points(traffic.Stable, current.Hash):
		return live
	case !routing.Points(traffic.Canary, current.Hash):
		return unreached
	case routing.Mode == model.Unrouted || routing.Mode == model.Weighted && routing.Weight(traffic.Canary) > 0:
		return live
	case routing.Mode == model.Weighted && routing.Busy(traffic.Canary):
		return picked
	default:
		return apart
	}
}

// carries reports whether a revision that has had a weight still has it.
func (st *state) carries(t target, weight int32) bool {
	current, routing := st.current(), &st.Routing
	switch {
	case weight == 0:
		return true
	case routing.Mode == model.BlueGreen:
		return routing.Points(traffic.Stable, current.Hash)
	case routing.Mode == model.Weighted:
		for i := range routing.Routers {
			for _, split := range routing.Routers[i].Splits {
				if split.Canary < split.Fit(traffic.Want{Canary: weight}, routing.MaxWeight).Canary {
					return false
				}
			}
		}
		return true
	}
	// With no router its share is that of the pods, which come and go. Half of the
	// weight will do, or one evicted pod in fifty would void an hour's analysis.
	var all int64
	for i := range st.Revisions {
		all += int64(st.Revisions[i].Available)
	}
	return current.Available >= t.enough(current.Hash, t.currentPods) || 2*int64(current.Available)*int64(routing.MaxWeight) >= all*int64(weight)
}

// missedBreak reports whether the pods tell of a break that we did not see: none
// of them has been ready for as long as the revision seemed to have its weight.
func (st *state) missedBreak(t target) bool {
	if t.currentPods == 0 || st.checkpoint.Exposure != st.stored.Exposure || !st.exposed() {
		return false
	}
	return st.disputes(st.status.CurrentPodHash, fromMillis(st.checkpoint.Exposure.WeightSince))
}

// disputes reports whether pods have been asked, and none of those with a hash
// has been ready since a time.
func (st *state) disputes(hash string, since time.Time) bool {
	readySince, ready := st.Witness[hash]
	return st.Witness != nil && (!ready || readySince.After(since))
}

// inEffectAt is when every proxy can be taken to have the routes as they are, in
// Unix milliseconds, rounded up.
func (st *state) inEffectAt() int64 {
	at := latest(st.now, st.Routing.SettlesAt)
	if _, slow := unconfirmed(&st.Routing); slow && st.Routing.Busy(traffic.Canary) {
		at = latest(at, st.Routing.WeightsChangedAt.Add(st.spec.ScaleDownDelay()))
	}
	return at.Add(time.Millisecond - 1).UnixMilli()
}

// exposureFor returns what a run has to know of the current revision.
func (st *state) exposureFor(background bool) evidence.Exposure {
	e := st.checkpoint.Exposure
	if !background {
		told := evidence.Throughout(st.status.CurrentPodHash, st.status.StableRS, fromMillis(e.Since))
		told.WeightSince = fromMillis(e.WeightSince)
		return told
	}
	told := evidence.Exposure{Hash: st.status.CurrentPodHash, StableHash: st.status.StableRS, Background: true, PodsSince: fromMillis(e.PodsSince)}
	// Background analysis is about serving requests, which a step may put off.
	if e.Reach != apart {
		told.Since, told.WeightSince = fromMillis(e.Since), fromMillis(e.WeightSince)
	}
	return told
}

// count notes that a pause or a gate is going by the stored exposure.
func (st *state) count() {
	if st.current().Replicas > 0 {
		st.countFrom(fromMillis(st.stored.Exposure.WeightSince))
	}
}

// countFrom keeps the earliest of the times that the plan goes by.
func (st *state) countFrom(since time.Time) {
	if !since.IsZero() && (st.countsFrom.IsZero() || since.Before(st.countsFrom)) {
		st.countsFrom = since
	}
}

// rely notes that a decision of this plan rests on the stored exposure.
func (st *state) rely() {
	st.count()
	st.relies = true
}

func fromMillis(millis int64) time.Time {
	if millis == 0 {
		return time.Time{}
	}
	return time.UnixMilli(millis).UTC()
}

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

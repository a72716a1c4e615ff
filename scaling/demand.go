package scaling

import (
	"cmp"
	"math"
	"time"
)

// A demand is the pods' worth of load that an HPA's metrics show, the greatest
// of them winning.
type demand struct {
	// atLeast holds even if the readings are as old as they can be. Counting a
	// reading of 8 pods against the 14 that are there now would invent load.
	atLeast float64
	// latest takes the readings to be current.
	latest float64
	// complete means that every metric has a reading.
	complete bool
}

// measure brings the history up to date, and returns the demand.
func (d *decider) measure(metrics []metric) demand {
	present := layout{pods: float64(d.Ready), count: float64(d.count), whole: d.Ready >= d.Asked}
	if !present.whole {
		present.count *= float64(d.Ready) / float64(d.Asked)
	}
	d.history = d.history.with(present, d.count, d.now)

	all := demand{complete: true}
	trackers := make(map[string]tracker, len(metrics))
	for _, m := range metrics {
		t := d.history.trackers[m.name]
		t.shown = cmp.Or(t.shown, d.was.Responses[m.name])
		var one demand
		switch {
		case !m.read:
		case m.usual == total:
			pods := m.ratio * float64(d.HPA.Status.CurrentReplicas)
			one = demand{atLeast: min(pods, float64(d.Replicas)), latest: pods, complete: true}
		default:
			one, t = d.weigh(m, t)
		}
		trackers[m.name] = t
		all = demand{max(all.atLeast, one.atLeast), max(all.latest, one.latest), all.complete && one.complete}
	}
	d.history.trackers = trackers
	return all
}

// weigh returns the demand of a metric that depends on the pods.
func (d *decider) weigh(m metric, t tracker) (demand, tracker) {
	madeUp := d.fallingBack(m)
	if madeUp {
		t = t.startFrom(0, layout{}) // Such a reading shows nothing of the real metric.
	} else if t = t.follow(m.level, d.history); !d.Extra && !d.was.Correcting {
		// At rest pods change only because the load does, which shows nothing.
		t.shown = ""
		if d.history.steady() && d.history.present().whole {
			t = t.startFrom(m.level, d.history.present())
		}
	}
	r := cmp.Or(t.shown, m.usual)
	if madeUp {
		r = spreads // KEDA divides its fallback count by the ready pods.
	}

	present := d.history.present().basis(r)
	if !d.overloaded(m.ratio * present) {
		// However old, it adds no pods, and any other will be newer.
		t.fresh, t.sure = d.history.present().serial, d.history.firstAsLarge(r, t.sure)
	}
	// When 8 pods dip to 6 and come back, a reading of the 6 may be yet to come.
	// Only the HPA, which has a sample for each pod, can tell that from load.
	atLeast := max(m.ratio*d.history.least(r, t.sure), min(m.ratio*d.history.least(r, t.fresh), float64(d.Replicas)))
	if r == flat {
		present = float64(d.count) // Pods that are not ready are no reason to want fewer.
		// Extra pods only make the HPA ask for more. Going further than it does would
		// multiply the last reading of a stalled HPA again and again.
		atLeast = min(atLeast, float64(d.Replicas))
	}
	return demand{atLeast: atLeast, latest: m.ratio * present, complete: true}, t
}

func (d *decider) overloaded(load float64) bool {
	return load > float64(d.count)*(1+d.up().tolerance)+rounding
}

// correct moves the count as the HPA would if it saw the pods for all of the
// traffic and no others.
func (d *decider) correct(load demand) {
	before := d.history.trend
	d.history.trend = trend{}
	up, down := d.up(), d.down()
	more, fewer := d.clamp(podsFor(load.atLeast)), d.clamp(podsFor(load.latest))

	switch {
	case d.overloaded(load.atLeast) && more > d.count && !up.disabled:
		t := before.extend(d.count, more, d.now)
		d.history.trend = t
		// As far as spec.replicas, the HPA has applied its own window and policies.
		d.count = max(d.count, min(more, d.Replicas))
		if !up.paced && d.reached(t.since.Add(up.window)) {
			d.moveToward(max(d.count, t.to), up)
		}
	case load.complete && load.latest < float64(d.count)*(1-down.tolerance) && fewer < d.count && !down.disabled && d.holdUntil.IsZero():
		t := before.extend(d.count, fewer, d.now)
		d.history.trend = t
		// While traffic moves to pods that have no samples yet, load seems to vanish.
		if !d.reached(t.since.Add(lag)) {
			break
		}
		d.count = min(d.count, max(t.to, d.Replicas))
		if !down.paced && d.reached(t.since.Add(down.window)) {
			d.moveToward(t.to, down)
		}
	}
	d.count = d.clamp(d.count)
	if oldest := d.history.layouts[0]; !oldest.until.IsZero() {
		d.wake(oldest.until.Add(lag))
	}
}

// rounding keeps 0.8 × 10 from coming to more than 8.
const rounding = 1e-9

func podsFor(load float64) int32 { return int32(min(math.Ceil(load-rounding), math.MaxInt32)) }

// reached reports whether a time has come, and asks to be woken if not.
func (d *decider) reached(at time.Time) bool {
	if d.now.Before(at) {
		d.wake(at)
		return false
	}
	return true
}

func (d *decider) wake(at time.Time) {
	if d.wakeAt.IsZero() || at.Before(d.wakeAt) {
		d.wakeAt = at
	}
}

package scaling

import "math"

const (
	// telling is the least change in pods that shows a metric's response.
	telling = 0.1
	// fit is how near to a response's prediction readings must be to show it, as
	// a part of the distance between the two predictions.
	fit = 0.1
)

// A tracker follows one metric through changes of layout.
type tracker struct {
	// shown is the response that the metric has been seen to have, if any.
	shown response
	// fresh is the serial of the last layout that its readings seem to have caught
	// up with. They may still be of sure, an earlier one that was no smaller.
	fresh, sure int

	// level was read over a layout, and later readings are compared with it.
	// drift is the farthest that they have been from it.
	level, drift float64
	over         layout
}

// follow takes in a reading. When 8 pods at a level of 70 become 14, a metric
// that spreads goes to 40 and a flat one stays at 70. Anything else means that
// the load has changed too, and shows nothing.
func (t tracker) follow(level float64, h History) tracker {
	present := h.present()
	t.drift = max(t.drift, math.Abs(level-t.level))
	// The HPA may know of a pod before its ReplicaSet says that it is ready.
	if !present.whole || present.pods == 0 {
		return t
	}
	if t.level > 0 && t.over.serial != present.serial {
		spread := func(pods float64) float64 { return t.level * t.over.pods / pods }
		lasting := h.least(spreads, 0)
		switch {
		case lasting >= (1+telling)*t.over.pods && t.drift <= fit*(t.level-spread(lasting)):
			t.shown = flat
			return t // The old level stays, in case the reading is only very late.
		case math.Abs(present.pods-t.over.pods) >= telling*t.over.pods &&
			math.Abs(level-spread(present.pods)) <= fit*math.Abs(t.level-spread(present.pods)):
			t.shown = spreads
		case !h.steady():
			return t
		}
	}
	return t.startFrom(level, present)
}

func (t tracker) startFrom(level float64, over layout) tracker {
	t.level, t.drift, t.over = level, 0, over
	return t
}

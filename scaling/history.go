package scaling

import (
	"slices"
	"time"
)

// lag is how old the pods behind an HPA's reading may be: one period of the HPA
// and one of metrics-server, 15 s each. Its status does not date the reading.
const lag = 30 * time.Second

// History is what one Rollout's decisions have seen lately. It need not survive
// a restart: without it the count takes longer to change, and the periods of
// rate policies start again, as the HPA's own do. The zero value is a first look.
type History struct {
	// layouts are those of the last lag, oldest first. The last is the present one.
	layouts  []layout
	trackers map[string]tracker
	trend    trend
	// moves are the corrected count's, oldest first.
	moves []move
}

// A layout is the pods that an HPA's readings were taken over.
type layout struct {
	// pods is how many were ready.
	pods float64
	// count is the part of the count that was ready: 4, with a count of 8 and 7
	// of 14 pods ready.
	count float64
	// whole means that every pod that was asked for was ready.
	whole bool
	// serial numbers the layouts, and until is when this one ended, or zero.
	serial int
	until  time.Time
}

// basis is what a ratio is multiplied by to give the pods that it asks for.
func (l layout) basis(r response) float64 {
	if r == spreads {
		return l.pods
	}
	return l.count
}

// with returns the history once the present layout is known.
func (h History) with(present layout, count int32, now time.Time) History {
	layouts := slices.Clone(h.layouts)
	if len(layouts) == 0 { // For all we know, the update's extra pods have only just come.
		layouts = []layout{{pods: min(present.pods, float64(count)), count: present.count, whole: present.whole}}
	}
	if last := &layouts[len(layouts)-1]; last.pods != present.pods || last.count != present.count || last.whole != present.whole {
		last.until, present.serial = now, last.serial+1
		layouts = append(layouts, present)
	}
	h.layouts = slices.DeleteFunc(layouts, func(l layout) bool { return !l.until.IsZero() && !now.Before(l.until.Add(lag)) })
	return h
}

func (h History) present() layout { return h.layouts[len(h.layouts)-1] }

// steady reports whether every reading must be of the present layout.
func (h History) steady() bool { return len(h.layouts) == 1 }

// least returns the smallest basis that a reading can have, if it is no older
// than the layout with a serial.
func (h History) least(r response, oldest int) float64 {
	least := h.present().basis(r)
	for _, l := range h.layouts {
		if l.serial >= oldest {
			least = min(least, l.basis(r))
		}
	}
	return least
}

// firstAsLarge returns the serial of the first layout, from oldest on, whose basis
// is no smaller than the present one.
func (h History) firstAsLarge(r response, oldest int) int {
	i := slices.IndexFunc(h.layouts, func(l layout) bool { return l.serial >= oldest && l.basis(r) >= h.present().basis(r) })
	return h.layouts[i].serial
}

// A trend is how long the load has been calling for another count.
type trend struct {
	// from is the count that it would change.
	from   int32
	rising bool
	since  time.Time
	// to is the smallest change that every reading since has called for.
	to int32
}

// extend adds a reading that calls for a change of count.
func (t trend) extend(from, to int32, now time.Time) trend {
	switch rising := to > from; {
	case t.since.IsZero() || t.from != from || t.rising != rising:
		return trend{from: from, rising: rising, since: now, to: to}
	case rising:
		t.to = min(t.to, to)
	default:
		t.to = max(t.to, to)
	}
	return t
}

package sequential

import "math"

const (
	// BelievedRate is the highest rate that is taken to be a baseline's usual one
	// on its own showing. Counts cannot tell a service that is always at 20% from
	// one at 1% whose outage began before the oldest window.
	BelievedRate = 0.01

	// podEvents is how many bad requests a window needs for an unwell pod to show.
	podEvents = 20
)

// A backdrop is what the baseline did in the windows that were compared. It
// says how far the baseline's own trouble could disguise a regression.
//
// Say that the usual rate is 1%, the canary doubles it, and the baseline is at
// 3%. If the excess is an outage of both sides, the canary is at 4%, and θ is
// 1.33. If it is the baseline's alone, as with one bad pod, θ is 0.67.
type backdrop struct {
	// All weighs each window as θ does, by the canary's share of it.
	All Counts `json:"all"`
	// Sound is All without the pods that were unwell.
	Sound Counts `json:"sound"`
	// Lowest is the window in which the sound pods did best.
	Lowest Counts `json:"lowest"`
	// ByPod is whether the last window was split by pod.
	ByPod bool `json:"byPod,omitempty"`
	// Canary holds the canary's side of the same windows.
	Canary series `json:"canary"`
}

func (b backdrop) add(w Window, sound Counts, byPod bool) backdrop {
	share := shareOf(w.Canary, w.Baseline)
	b.All, b.Sound = b.All.plus(w.Baseline.times(share)), b.Sound.plus(sound.times(share))
	if (stretch{sound, 1}).ceiling(0) < (stretch{b.Lowest, 1}).ceiling(0) {
		b.Lowest = sound
	}
	b.ByPod, b.Canary = byPod, b.Canary.add(w.Canary)
	return b
}

// usualRate returns a bound on the baseline's rate when nothing is wrong with it.
func (t Test) usualRate(s Sums) float64 {
	if t.UsualRate > 0 {
		return min(s.Backdrop.Sound.Rate(), t.UsualRate)
	}
	return min(s.Backdrop.Sound.Rate(), s.Usual.rate())
}

// underOutage returns the θ of a canary that has k times the usual rate, if the
// baseline's excess is an outage of both sides. presumed stands in for a usual
// rate that is too high to be believed.
func (t Test) underOutage(s Sums, k, presumed float64) float64 {
	if s.Backdrop.All.Bad == 0 {
		return k
	}
	now, usual := s.Backdrop.All.Rate(), t.usualRate(s)
	if t.UsualRate == 0 {
		// The further over the limit, the less of it is believed.
		usual = min(usual, max(2*BelievedRate-usual, presumed))
	}
	if usual >= now {
		return k
	}
	return 1 + (k-1)*usual/now*(1-now)/(1-usual)
}

// rejectUnderOutage is what an outage of both sides would leave of Reject.
func (t Test) rejectUnderOutage(s Sums) float64 {
	if s.Usual.History {
		return t.underOutage(s, t.Reject, BelievedRate)
	}
	// With no history, even an outage that began a minute ago looks usual.
	return t.underOutage(s, t.Reject, BelievedRate/2)
}

// visible returns the fraction of log Reject that such an outage would leave.
func (t Test) visible(s Sums) float64 {
	return max(math.Log(t.rejectUnderOutage(s))/math.Log(t.Reject), 0.01)
}

// deserved returns the fraction of the baseline's rate that is left without
// what may be trouble of its own, which the canary does not share.
func (t Test) deserved(s Sums) float64 {
	b := s.Backdrop
	if b.All.Bad == 0 {
		return 1
	}
	sound, level := min(b.Sound.Rate()/b.All.Rate(), 1), b.Sound.Rate()
	if level == 0 || b.ByPod && s.Beside.Bad >= podEvents*s.Beside.Windows {
		// A rise in all of the pods is not one pod's.
		return sound
	}
	if s.followed() {
		// Nor is a rise that the canary followed.
		level = min(level, stretch{b.Lowest, 1}.ceiling(0))
	}
	return sound * min(t.usualRate(s)/level, 1)
}

// followed reports whether the canary's rate has moved with the baseline's:
// whether a constant ratio fits its windows far better than a constant rate.
func (s Sums) followed() bool {
	canary := s.Backdrop.Canary
	return canary.chiSquared() > 1.5*s.Versus.Scatter.dispersion()*(canary.Windows-1)+10
}

// undisguised reports whether the canary is less than Reject times as bad as
// the baseline usually is, whatever is wrong with the baseline now.
//
// The usual rate is only bounded, and the bound may be well above it. With many
// requests the interval leaves no margin for that, so θ itself must be well
// clear of the limit too.
func (t Test) undisguised(s Sums, versus evidence) bool {
	deserved, ratio := t.deserved(s), s.Versus.Scatter.ratio()
	tolerable := max(t.Tolerate, 1+(t.Reject-1)/4)
	return deserved > 0 && versus.below(min(t.rejectUnderOutage(s), deserved*t.Reject)) &&
		ratio <= min(t.underOutage(s, tolerable, BelievedRate/2), deserved*t.midpoint())
}

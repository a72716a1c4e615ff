package sequential

const (
	// grossFactor times Reject is a ratio that bursts do not explain.
	grossFactor = 4

	// deadRate is the rate from which a canary is taken to be down.
	deadRate = 0.5

	// outageFactor is how far the baseline's rate rises in a shared outage.
	outageFactor = 4
)

// Sums are what a Test remembers. The zero value has seen nothing, and a round
// trip through JSON loses nothing.
type Sums struct {
	// Canary and Baseline total the windows that were not set aside.
	Canary   Counts `json:"canary"`
	Baseline Counts `json:"baseline"`
	// SetAside counts the windows that fell in an outage of both sides.
	SetAside int `json:"setAside,omitempty"`
	// Gross counts the latest consecutive windows that were grossly worse.
	Gross int `json:"gross,omitempty"`

	// Versus compares the canary's bad requests with the baseline's.
	Versus ratioSums `json:"versus"`
	// Own compares the canary's bad requests with its good ones, so that its θ
	// is the odds of a bad request.
	Own ratioSums `json:"own"`

	Usual usual `json:"usual,omitzero"`
}

// Compared returns the number of windows that have told something about θ.
func (s Sums) Compared() int { return s.Versus.Scatter.Windows }

// Add returns s with one more window. pods, if they are known, split the
// baseline's counts by the pod that served them.
//
// An outage that both sides share is set aside, because it hides a regression:
// 3% against 1% becomes 23% against 21%, a ratio near 1 with so many bad
// requests behind it that it would outweigh every other window.
func (t Test) Add(s Sums, w Window, pods ...Counts) Sums {
	paired := w.Canary.Total > 0 && w.Baseline.Total > 0
	switch {
	case w.Canary.Total == 0:
	case !paired && t.grossAlone(w.Canary, s.Baseline):
		s.Gross++
	case !paired:
		s.Gross = 0
	case t.gross(w):
		s.Gross++
	case t.sharedOutage(s, w):
		s.Gross = 0
		s.SetAside++
		return s
	case recovered(s, w):
		s = Sums{SetAside: s.SetAside + s.Compared(), Usual: s.Usual}
	default:
		s.Gross = 0
	}

	s.Canary, s.Baseline = s.Canary.plus(w.Canary), s.Baseline.plus(w.Baseline)
	if w.Canary.Total > 0 {
		s.Own = s.Own.add(w.Canary.Bad, w.Canary.Total-w.Canary.Bad, 0.5)
	}
	if paired {
		s.Versus = s.Versus.add(w.Canary.Bad, w.Baseline.Bad, shareOf(w.Canary, w.Baseline))
	}
	return s
}

// gross reports whether w alone is worse than bursts explain.
func (t Test) gross(w Window) bool {
	limit := grossFactor * t.Reject
	if w.Canary.Rate() >= deadRate {
		// Against a baseline at 20%, even a dead canary is only 5 times worse.
		limit = t.Reject
	}
	return w.Canary.Rate() >= t.Floor && exceeds(w.Canary, w.Baseline, limit)
}

// grossAlone is gross for a window in which the baseline had no requests, as at
// a weight of 100. past is what the baseline did before.
func (t Test) grossAlone(canary, past Counts) bool {
	limit := deadRate
	if past.Total > 0 {
		if t.gross(Window{Canary: canary, Baseline: past}) {
			return true
		}
		// A past too short to prove anything must not shield a dead canary.
		limit = max(limit, t.Reject*past.Rate())
	}
	if canary.Rate() <= limit || canary.Rate() < t.Floor {
		return false
	}
	odds := limit / (1 - limit)
	return ratioSums{}.add(canary.Bad, canary.Total-canary.Bad, 0.5).weigh(odds, 1).above(odds)
}

// sharedOutage reports whether both sides of w are far above the baseline's
// rate so far, or the baseline is too bad for anything to be Reject times worse.
func (t Test) sharedOutage(s Sums, w Window) bool {
	return w.Baseline.Rate()*t.Reject > 1 ||
		w.Canary.Rate() > outageFactor*s.Baseline.Rate() && exceeds(w.Baseline, s.Baseline, outageFactor)
}

// recovered reports whether w shows that the windows so far were an outage.
func recovered(s Sums, w Window) bool {
	return w.Canary.Rate() < s.Canary.Rate()/2 && exceeds(s.Baseline, w.Baseline, outageFactor)
}

// exceeds reports whether a's rate is more than ratio times b's, beyond chance.
func exceeds(a, b Counts, ratio float64) bool {
	return a.Rate() > ratio*b.Rate() &&
		ratioSums{}.add(a.Bad, b.Bad, shareOf(a, b)).weigh(ratio, 1).above(ratio)
}

func shareOf(a, b Counts) float64 { return a.Total / (a.Total + b.Total) }

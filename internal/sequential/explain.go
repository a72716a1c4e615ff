package sequential

import "math"

// An Estimate says what is known of θ.
type Estimate struct {
	// Ratio is +Inf if only the canary has had bad requests, and NaN if neither
	// side has.
	Ratio float64
	// Low and High bound θ. Worse needs Low above Tolerate, and NotWorse needs
	// High below Reject. Neither is enough by itself.
	Low, High float64
	// Inflation is how many times over the evidence is discounted for bursts.
	Inflation float64
}

// Estimate returns what s says of θ.
func (t Test) Estimate(s Sums) Estimate {
	low, high := t.versus(s, 1).interval()
	return Estimate{Ratio: s.Versus.Scatter.ratio(), Low: low, High: high, Inflation: t.inflation(s, s.Versus)}
}

// A Doubt is why a canary has no verdict, although its interval allows one or
// more requests would not help.
type Doubt int

// The doubts.
const (
	NoDoubt        Doubt = iota
	LongBursts           // a long lull or burst would look the same
	HighBaseline         // the baseline is over BelievedRate, or over UsualRate
	RaisedBaseline       // the baseline is worse than it was, or has become since
	UnwellPod            // some of the baseline's pods are far worse than the rest
	Relapsed             // the canary passed, but its latest windows look worse
)

// Doubt returns what keeps s from a verdict, apart from too few requests.
func (t Test) Doubt(s Sums) Doubt {
	if s.Gross > 0 || t.Judge(s) != Undecided {
		return NoDoubt
	}
	if s.Passed != Undecided {
		return Relapsed
	}
	if t.judge(s, 1) != Undecided {
		return LongBursts
	}
	if s.Backdrop.All.Bad == 0 {
		return NoDoubt
	}
	plain := t
	plain.Lenient = true
	hopeless := t.judge(s, endless) == Undecided && plain.judge(s, endless) == NotWorse
	if !hopeless && plain.judge(s, 1) != NotWorse {
		return NoDoubt
	}
	// Each cause is named if it takes a tenth or more off the limit.
	const notable = 0.9
	now, sound := s.Backdrop.All.Rate(), s.Backdrop.Sound.Rate()
	switch {
	case sound < notable*now:
		return UnwellPod
	case t.UsualRate == 0 && t.usualRate(s) < notable*now:
		return RaisedBaseline
	case t.rejectUnderOutage(s) < notable*t.Reject || hopeless:
		return HighBaseline
	}
	return NoDoubt
}

// endless is the most that a run is scaled by, in search of a verdict.
const endless = 1e9

// Shortfall estimates how many more canary requests would bring a verdict if
// the rates stayed as they are. It reports false if no amount would.
func (t Test) Shortfall(s Sums) (requests float64, ok bool) {
	verdict := t.judge(s, endless)
	if verdict == Undecided {
		return 0, false
	}
	decides := func(logScale float64) bool { return t.judge(s, math.Exp(logScale)) != Undecided }
	more := math.Expm1(bisect(0, math.Log(endless), decides))
	if verdict != UnderFloor {
		more = max(more, t.untilConfirmed(s, verdict)/float64(s.Compared()))
	}
	return math.Ceil(s.Canary.Total * more), true
}

// untilConfirmed returns how many more average windows would rule out bursts as
// the cause of verdict. Far ahead it takes many at a step, to bound the work.
func (t Test) untilConfirmed(s Sums, verdict Verdict) (windows float64) {
	compared, visible := float64(s.Compared()), t.visible(s)
	for windows < endless && !t.confirmed(s, verdict, compared+windows) {
		step := math.Ceil((windows + 1) / 50)
		s.Bursts = s.Bursts.add(t, Window{s.Canary.times(step / compared), s.Baseline.times(step / compared)}, visible)
		windows += step
	}
	return windows
}

// Package sequential decides whether a canary's rate of bad requests is worse
// than its baseline's, from one window of counts at a time.
//
// θ is the canary's rate divided by the baseline's. The test may be looked at
// after every window. It keeps sums, not windows, and has no clock, client or
// randomness. `make calibrate` measures its error rates; run it after any
// change here.
package sequential

import "math"

// The fewest windows that each verdict takes. Bursts cannot be told from a
// steady rate in fewer, and a wrong pass costs more than a wrong failure.
const (
	MinOutageWindows = 2
	MinFailWindows   = 5
	MinPassWindows   = 10
)

// Counts are one side's requests over some time. Bad is at most Total.
type Counts struct {
	Bad   float64 `json:"bad"`
	Total float64 `json:"total"`
}

// Rate returns the fraction of requests that were bad, or NaN if there were
// none.
func (c Counts) Rate() float64 { return c.Bad / c.Total }

func (c Counts) plus(d Counts) Counts {
	return Counts{Bad: c.Bad + d.Bad, Total: c.Total + d.Total}
}

// A Window holds both sides' requests over the same stretch of time.
type Window struct {
	Canary, Baseline Counts
}

// A Test holds the limits that a canary is judged by.
type Test struct {
	// Tolerate is the largest θ that must not fail.
	Tolerate float64
	// Reject is the smallest θ that must not pass. It exceeds Tolerate.
	Reject float64
	// Floor is a rate so low that the canary passes whatever θ is. Zero turns
	// that off.
	Floor float64
	// UsualRate is the highest rate that the baseline has when nothing is wrong,
	// if the user has said. Zero leaves that to the test.
	UsualRate float64
	// Lenient passes a canary on the interval alone.
	Lenient bool
}

// Default holds the limits that apply when a user sets none.
var Default = Test{Tolerate: 1.25, Reject: 2, Floor: 0.001}

// A Verdict is where a Test stands, and on what grounds.
type Verdict int

// The verdicts. All but Undecided are final.
const (
	Undecided  Verdict = iota
	NotWorse           // evidence against θ ≥ Reject
	UnderFloor         // the canary's own rate is bounded under Floor
	Worse              // evidence against θ ≤ Tolerate
	Outage             // grossly worse in two windows running
)

// Passed reports whether v lets the canary through.
func (v Verdict) Passed() bool { return v == NotWorse || v == UnderFloor }

// Failed reports whether v rejects the canary.
func (v Verdict) Failed() bool { return v == Worse || v == Outage }

// Judge returns the verdict on s.
func (t Test) Judge(s Sums) Verdict {
	if s.Gross >= MinOutageWindows {
		return Outage
	}
	verdict := t.judge(s, 1)
	if verdict.Passed() && s.Gross > 0 {
		// The next window tells a burst from the start of an outage.
		return Undecided
	}
	return verdict
}

// judge returns the verdict on a run that is scale times as long as s, and
// otherwise the same.
func (t Test) judge(s Sums, scale float64) Verdict {
	compared, seen := scale*float64(s.Compared()), scale*float64(s.Own.Scatter.Windows)
	negligible := s.Canary.Rate() < t.Floor
	versus := t.versus(s, scale)
	switch {
	case compared >= MinFailWindows && !negligible && versus.above(t.Tolerate):
		return Worse
	case compared >= MinPassWindows && versus.below(t.Reject):
		return NotWorse
	case seen >= MinPassWindows && negligible && t.own(s, scale).below(t.Floor/(1-t.Floor)):
		return UnderFloor
	}
	return Undecided
}

func (t Test) versus(s Sums, scale float64) evidence {
	return s.Versus.weigh(math.Sqrt(t.Tolerate*t.Reject), scale/s.Versus.Scatter.inflation())
}

func (t Test) own(s Sums, scale float64) evidence {
	return s.Own.weigh(t.Floor/4, scale/s.Own.Scatter.inflation())
}

// An Estimate says what is known of θ.
type Estimate struct {
	// Ratio is +Inf if only the canary has had bad requests, and NaN if neither
	// side has.
	Ratio float64
	// Low and High bound θ. Worse needs Low above Tolerate, and NotWorse needs
	// High below Reject.
	Low, High float64
	// Inflation is how many times over the evidence is discounted for bursts.
	Inflation float64
}

// Estimate returns what s says of θ.
func (t Test) Estimate(s Sums) Estimate {
	low, high := t.versus(s, 1).interval()
	return Estimate{Ratio: s.Versus.Scatter.ratio(), Low: low, High: high, Inflation: s.Versus.Scatter.inflation()}
}

// Shortfall estimates how many more canary requests would bring a verdict if
// the rates stayed as they are. It reports false if no amount would.
func (t Test) Shortfall(s Sums) (requests float64, ok bool) {
	decides := func(logScale float64) bool { return t.judge(s, math.Exp(logScale)) != Undecided }
	limit := math.Log(1e9)
	if !decides(limit) {
		return 0, false
	}
	return math.Ceil(s.Canary.Total * math.Expm1(bisect(0, limit, decides))), true
}

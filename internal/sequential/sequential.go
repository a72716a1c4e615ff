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

func (c Counts) times(k float64) Counts { return Counts{Bad: k * c.Bad, Total: k * c.Total} }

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
	// Lenient passes a canary on the interval alone, with no allowance for long
	// lulls or for a baseline that is unwell.
	Lenient bool
}

// Default holds the limits that apply when a user sets none.
var Default = Test{Tolerate: 1.25, Reject: 2, Floor: 0.001}

// A Verdict is where a Test stands, and on what grounds.
type Verdict int

// The verdicts. A failure is final. A pass may be lost, if windows are added
// after it. Their numbers are stored.
const (
	Undecided  Verdict = iota
	NotWorse           // evidence against θ ≥ Reject
	UnderFloor         // the canary's own rate is bounded under Floor
	Worse              // evidence against θ ≤ Tolerate
	Outage             // grossly worse in several windows running
)

// Passed reports whether v lets the canary through.
func (v Verdict) Passed() bool { return v == NotWorse || v == UnderFloor }

// Failed reports whether v rejects the canary.
func (v Verdict) Failed() bool { return v == Worse || v == Outage }

// Judge returns the verdict on s.
func (t Test) Judge(s Sums) Verdict {
	if s.down() {
		return Outage
	}
	verdict := s.Passed
	if verdict == Undecided {
		verdict = t.judge(s, 1)
		if !t.confirmed(s, verdict, float64(s.Compared())) {
			verdict = t.judgeFloor(s, 1)
		}
	}
	if verdict.Passed() && (s.Gross > 0 || s.Relapse != nil && s.Relapse.Suspect) {
		// The next windows tell a burst from the start of an outage.
		return Undecided
	}
	return verdict
}

// judge returns the verdict that the intervals allow on a run that is scale
// times as long as s, and otherwise the same.
func (t Test) judge(s Sums, scale float64) Verdict {
	compared := scale * float64(s.Compared())
	if compared < MinFailWindows {
		return t.judgeFloor(s, scale)
	}
	versus := t.versus(s, scale)
	switch {
	case s.Canary.Rate() >= t.Floor && versus.above(t.Tolerate):
		return Worse
	case compared >= MinPassWindows && versus.below(t.Reject) && (t.Lenient || t.undisguised(s, versus)):
		return NotWorse
	}
	return t.judgeFloor(s, scale)
}

func (t Test) judgeFloor(s Sums, scale float64) Verdict {
	if scale*float64(s.Own.Scatter.Windows) < MinPassWindows || !(s.Canary.Rate() < t.Floor) {
		return Undecided
	}
	inflation := t.inflation(s, s.Own)
	if !t.Lenient {
		inflation = max(inflation, s.Own.Scatter.lullInflation())
	}
	if s.Own.weigh(t.Floor/4, scale/inflation).below(t.Floor / (1 - t.Floor)) {
		return UnderFloor
	}
	return Undecided
}

// confirmed reports whether long bursts are ruled out as the cause of verdict.
func (t Test) confirmed(s Sums, verdict Verdict, windows float64) bool {
	switch verdict {
	case NotWorse:
		return t.Lenient || s.Bursts.noLull()
	case Worse:
		return t.noBurst(s, windows)
	}
	return true
}

func (t Test) versus(s Sums, scale float64) evidence {
	return s.Versus.weigh(t.midpoint(), scale/t.inflation(s, s.Versus))
}

func (t Test) midpoint() float64 { return math.Sqrt(t.Tolerate * t.Reject) }

// inflation returns how many times over the evidence in sums is discounted.
//
// If errors come ten at a time, a canary may well have had none, and then its
// windows show no scatter. So the baseline's stands in until the canary has had
// errors enough for several clumps.
func (t Test) inflation(s Sums, sums ratioSums) float64 {
	if t.Lenient {
		return sums.Scatter.inflation()
	}
	return max(sums.Scatter.inflation(), min(s.Beside.dispersion(), maxClump, maxClump*maxClump/sums.Hits))
}

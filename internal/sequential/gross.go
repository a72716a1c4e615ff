package sequential

import "math"

const (
	// grossFactor times Reject is a ratio that ordinary bursts do not explain.
	grossFactor = 4

	// deadRate is the rate from which a canary is taken to be down.
	deadRate = 0.5

	// maxBurst caps how much the baseline's own bursts raise the gross limit.
	maxBurst = 6

	// maxBurstWindows is how many gross windows running no burst explains.
	maxBurstWindows = 8
)

// down reports whether the latest windows fail the canary by themselves.
func (s Sums) down() bool {
	return s.Gross-s.Excused >= MinOutageWindows || s.Gross >= maxBurstWindows
}

// grade reports whether w alone is grossly worse, and if so whether a burst
// like the baseline's own might explain it. w must have canary requests.
func (t Test) grade(s Sums, w Window) (gross, excused bool) {
	beside := s.Beside.add(w.Baseline)
	if w.Baseline.Total == 0 {
		// As at a weight of 100. Hold it against what the baseline did before.
		w.Baseline = s.Past()
		if t.deadAlone(w.Canary, w.Baseline) {
			return true, false
		}
	}
	limit, dead := grossFactor*t.Reject, w.Canary.Rate() >= deadRate
	if dead {
		// Against a baseline at 20%, even a dead canary is only 5 times worse.
		limit = t.Reject
	}
	if w.Canary.Rate() < t.Floor || !exceeds(w.Canary, w.Baseline, limit, 1) {
		return false, false
	}
	dispersion := beside.sureDispersion()
	clump := min(dispersion, maxClump)
	// A few windows from inside one long burst understate the wobble, so the run's
	// counts for two deviations and more. The history's windows are far apart.
	const longRun = (1 + lasting) / (1 - lasting)
	wobble := max(4*beside.wobble(dispersion)*(1+longRun/max(beside.Windows, 1)), s.Usual.Bursts)
	if dead || wobble == 0 {
		return true, !exceeds(w.Canary, w.Baseline, limit, clump)
	}
	if w.Canary.Rate() < limit*beside.Rate() {
		// It is the baseline that is in a lull.
		return false, false
	}

	// The baseline has bursts, so the canary may. However small they have been,
	// a window that is plainly under twice the limit is excused.
	burst := limit * min(1+math.Sqrt(wobble), maxBurst)
	mean := max(beside.Rate(), s.Usual.All.plus(w.Baseline).Rate())
	return true, w.Canary.Rate() < burst*mean || !exceeds(w.Canary, w.Baseline, burst, clump) ||
		exceeds(w.Baseline, w.Canary, 1/(2*limit), 1)
}

// deadAlone reports whether most of the canary's requests are bad, beyond
// chance. A past too short to prove anything must not shield such a canary.
func (t Test) deadAlone(canary, past Counts) bool {
	limit := deadRate
	if past.Total > 0 {
		limit = max(limit, t.Reject*past.Rate())
	}
	if canary.Rate() <= limit || canary.Rate() < t.Floor {
		return false
	}
	odds := limit / (1 - limit)
	return ratioSums{}.add(canary.Bad, canary.Total-canary.Bad, 0.5).weigh(odds, 1).above(odds)
}

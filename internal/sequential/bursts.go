package sequential

import "math"

const (
	// lasting is the correlation from one window to the next of the bursts that
	// a verdict must rule out. They take 7 windows to fade by half.
	lasting = 0.9

	// passOdds is how much better than bursts a pass must explain the windows.
	passOdds = 19

	// A failure needs odds of firstFailOdds at MinFailWindows, so that a clear
	// regression ends quickly. They rise to failOdds with time, and at once if
	// the baseline has bursts of its own.
	firstFailOdds = 5
	failOdds      = 60

	// From burstyWobble, a rate that moves by a third, the baseline has bursts. One
	// that holds level looks just like a regression, so a failure then waits until
	// it has lasted burstyFailWindows, unless it is gross.
	burstyWobble      = 0.1
	burstyFailWindows = 20
)

// A model is one account of how log θ moves: a level that wanders around a
// centre, and noise that is new in each window.
type model struct {
	about subject
	// centre is in units of log Reject. The rest is in log θ.
	centre, spread, noise float64
	// persistence is the level's correlation from one window to the next.
	persistence float64
	// forPass and forFail are its weights in the case for each verdict. Each
	// column adds up to 1.
	forPass, forFail float64
}

// A subject is the kind of canary that a model describes, if any one kind.
type subject int

const (
	// likeBaseline has a θ of about 1.
	likeBaseline subject = iota + 1
	// unlucky is tolerable on average, and may be in a long burst. A failure has
	// to rule it out.
	unlucky
	// lucky is Reject times as bad on average, and may be in a long lull. A pass
	// has to rule it out.
	lucky
)

// models is in the order of the stored bursts.
var models = [...]model{
	{about: likeBaseline, spread: 0.15, noise: 0.05, persistence: 1, forPass: 0.48},
	{about: likeBaseline, spread: 0.15, persistence: 0.8, forPass: 0.15},
	{about: likeBaseline, spread: 0.3, persistence: 0.7, forPass: 0.12},
	{about: likeBaseline, spread: 0.7, persistence: 0.7, forPass: 0.03},
	{centre: -1.5, spread: 0.9, noise: 0.05, persistence: 1, forPass: 0.12},
	{centre: 4, spread: 1.5, noise: 0.05, persistence: 1, forFail: 0.08},
	{centre: 0.5, spread: 0.8, noise: 0.3, persistence: 1, forPass: 0.03, forFail: 0.06},
	{centre: 0.5, spread: 0.8, noise: 0.85, persistence: 1, forPass: 0.07, forFail: 0.06},
	{centre: 1, spread: 0.15, noise: 0.08, persistence: 1, forFail: 0.22},
	{centre: 1.55, spread: 0.2, noise: 0.05, persistence: 1, forFail: 0.4},
	{centre: 1.65, spread: 0.35, persistence: 0.75, forFail: 0.1},
	{centre: 2, spread: 0.8, persistence: 0.75, forFail: 0.08},
	{about: unlucky, spread: 0.4, persistence: lasting},
	{about: unlucky, spread: 0.75, persistence: lasting},
	{about: unlucky, spread: 1.4, persistence: lasting},
	{about: lucky, spread: 0.4, persistence: lasting},
	{about: lucky, spread: 0.75, persistence: lasting},
	{about: lucky, spread: 1.4, persistence: lasting},
}

// place returns the centre and spread of m's log θ. An outage shrinks what is
// seen of a regression and of its bursts alike, to the fraction visible.
func (m model) place(t Test, visible float64) (centre, spread float64) {
	// Bursts carry much of the mean, so the typical window is below it.
	skew := min(m.spread*m.spread/2, 0.5)
	switch m.about {
	case likeBaseline:
		return 0, visible * m.spread
	case unlucky:
		return max(math.Log(t.Tolerate)-skew, 0), m.spread
	case lucky:
		return visible * (math.Log(t.Reject) - skew), visible * m.spread
	}
	return m.centre * math.Log(t.Reject), m.spread
}

// bursts holds how well each of the models has predicted the windows.
//
// The interval allows for the bursts that it has measured, but ten windows from
// inside one long lull measure none. So a verdict must also beat each model that
// would make it wrong. If such a model is true, the chance that a mixture of
// others ever predicts k times better is at most 1/k (Ville's inequality).
type bursts [len(models)]filter

// A filter follows one model's level, in units of its spread. It holds the
// level's mean, the part of its variance that the windows have explained, and
// the model's log likelihood less the best one's. Single precision halves the
// stored text.
type filter [3]float32

// add is a step of a Kalman filter, with a binomial observation.
func (b bursts) add(t Test, w Window, visible float64) bursts {
	hits, events := w.Canary.Bad, w.Canary.Bad+w.Baseline.Bad
	logOdds := math.Log(w.Canary.Total / w.Baseline.Total)
	var fits [len(models)]float64
	best := math.Inf(-1)
	for i, m := range models {
		level := m.persistence * float64(b[i][0])
		variance := 1 - m.persistence*m.persistence*float64(b[i][1])
		centre, spread := m.place(t, visible)
		expected, total := logOdds+centre+spread*level, spread*spread*variance+m.noise*m.noise

		seen, left, fit := observe(hits, events, expected, total)
		gain := spread * variance / total
		level += gain * (seen - expected)
		variance -= gain * gain * (total - left)
		b[i][0], b[i][1] = float32(level), float32(1-variance)
		fits[i] = float64(b[i][2]) + fit
		best = max(best, fits[i])
	}
	for i, fit := range fits {
		b[i][2] = float32(fit - best)
	}
	return b
}

// burstsOf makes up for sums that were stored without bursts. It replays windows
// with the same mean and scatter, in the order that looks most like one long burst.
func (t Test) burstsOf(s Sums) (b bursts) {
	n := s.Compared()
	mean := Window{s.Canary.times(1 / float64(n)), s.Baseline.times(1 / float64(n))}
	swing := math.Sqrt(max(s.Versus.Scatter.dispersion(), 0) * mean.Canary.Bad)
	for i := range n {
		w := mean
		w.Canary.Bad = max(w.Canary.Bad+math.Copysign(swing, float64(2*i-n)), 0)
		b = b.add(t, w, 1)
	}
	return b
}

// observe updates a normal belief about log odds with hits out of events, by
// Laplace's method. It returns the new mean and variance, and the log likelihood.
func observe(hits, events, mean, variance float64) (x, left, fit float64) {
	x = mean
	for range 100 {
		p := 1 / (1 + math.Exp(-x))
		left = 1 / (events*p*(1-p) + 1/variance)
		step := (hits - events*p - (x-mean)/variance) * left
		if math.Abs(step) < 1e-3*math.Sqrt(left) {
			break
		}
		// Newton's method overshoots where the likelihood is flat.
		x += min(max(step, -1), 1)
	}
	return x, left, hits*x - events*math.Log1p(math.Exp(x)) - (x-mean)*(x-mean)/variance/2 + math.Log(left/variance)/2
}

// oddsAgainst returns how many times better the windows are explained by the
// case for a verdict than by the best model of the canary that it would wrong.
func (b bursts) oddsAgainst(wronged subject) (odds float64) {
	rival := math.Inf(-1)
	for i, m := range models {
		if m.about == wronged {
			rival = max(rival, float64(b[i][2]))
		}
	}
	for i, m := range models {
		weight := m.forPass
		if wronged == unlucky {
			weight = m.forFail
		}
		if weight > 0 {
			odds += weight * math.Exp(float64(b[i][2])-rival)
		}
	}
	return odds
}

// noLull reports whether a canary that looks good is not just in a long lull.
func (b bursts) noLull() bool { return b.oddsAgainst(lucky) > passOdds }

// noBurst reports whether a canary that has looked bad for so many windows is
// not just in a long burst.
func (t Test) noBurst(s Sums, windows float64) bool {
	wait := float64(burstyFailWindows)
	if s.Versus.Scatter.ratio() > grossFactor*t.Reject {
		wait = maxBurstWindows
	}
	if windows < wait && max(s.Usual.Bursts, s.Beside.wobble(s.Beside.sureDispersion())) > burstyWobble {
		return false
	}
	dispersion := s.Beside.dispersion()
	return s.Bursts.oddsAgainst(unlucky) > min(firstFailOdds*windows/MinFailWindows*dispersion*dispersion, failOdds)
}

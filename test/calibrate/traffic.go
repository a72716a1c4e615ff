package main

import (
	"cmp"
	"math"
	"math/rand/v2"

	"github.com/sluice-rollouts/sluice/internal/sequential"
)

const (
	windows   = 60
	errorRate = 0.01
	weight    = 0.1
)

// traffic is the family of generators that the gate's constants are tuned on.
type traffic struct {
	// rate is the baseline's usual error rate, if it is not errorRate.
	rate float64
	// length is the number of windows, if it is not windows.
	length int
	// ratio is θ: the canary's mean error rate over the baseline's.
	ratio float64
	// onset is the window, from 0, in which ratio starts to apply.
	onset int
	// requests is the canary's number in a window, at a weight of 10%.
	requests float64
	// sigma is the spread of a lognormal factor, of mean 1, on each side's rate.
	sigma float64
	// correlation is that of the factor's logarithm from one window to the next.
	correlation float64
	// spell, if not 0, replaces that factor with one that is off or on: that many
	// times higher, for 4 windows in 24 on average.
	spell float64
	// steadyBaseline confines bursts to the canary.
	steadyBaseline bool
	outage         outage
	// shifting swings the load threefold, and moves the weight from 5% to 50%.
	shifting bool
	// baselineEnds, if not 0, is the last window, from 1, with baseline requests.
	baselineEnds int
}

// An outage fails a fraction of both sides' requests, in the windows from
// from up to until. Those before the run are negative.
type outage struct {
	fraction    float64
	from, until int
}

// raise returns what the outage makes of a rate in window i.
func (o outage) raise(i int, rate float64) float64 {
	if i < o.from || i >= o.until {
		return rate
	}
	return rate + o.fraction*(1-rate)
}

func (t traffic) draw(run, past *rand.Rand) trial {
	return trial{history: t.history(past), windows: t.windows(run)}
}

func (t traffic) windows(r *rand.Rand) []sequential.Window {
	usual := cmp.Or(t.rate, errorRate)
	canaryBursts, baselineBursts := t.bursts(r), t.bursts(r)
	trial := make([]sequential.Window, cmp.Or(t.length, windows))
	for i := range trial {
		canary, baseline := usual*canaryBursts(), usual
		if i >= t.onset {
			canary *= t.ratio
		}
		if !t.steadyBaseline {
			baseline *= baselineBursts()
		}
		canary, baseline = t.outage.raise(i, canary), t.outage.raise(i, baseline)
		load, share := t.requests/weight, weight
		if t.shifting {
			load *= 1 + math.Sin(float64(i))/2
			share = min(0.05*float64(1+i/2), 0.5)
		}
		if t.baselineEnds > 0 && i >= t.baselineEnds {
			share = 1
		}
		trial[i] = sequential.Window{
			Canary:   serve(r, load*share, canary),
			Baseline: serve(r, load*(1-share), baseline),
		}
	}
	return trial
}

// history returns the baseline's counts from before the run.
func (t traffic) history(r *rand.Rand) (history []sequential.Counts) {
	bursts, age := t.bursts(r), sequential.HistoryAges[0]+1
	for _, next := range sequential.HistoryAges {
		factor := 1.0
		for ; age > next && t.sigma+t.spell > 0 && !t.steadyBaseline; age-- {
			factor = bursts()
		}
		history = append(history, serve(r, t.requests/weight, t.outage.raise(-next, factor*cmp.Or(t.rate, errorRate))))
	}
	return history
}

// bursts returns a source of one side's factors, one for each window.
func (t traffic) bursts(r *rand.Rand) func() float64 {
	if t.spell > 0 {
		return t.spells(r)
	}
	level := r.NormFloat64()
	return func() float64 {
		level = t.correlation*level + math.Sqrt(1-t.correlation*t.correlation)*r.NormFloat64()
		return math.Exp(t.sigma*level - t.sigma*t.sigma/2)
	}
}

func (t traffic) spells(r *rand.Rand) func() float64 {
	const start, stop = 1.0 / 20, 1.0 / 4
	const part = start / (start + stop)
	on, mean := r.Float64() < part, 1+part*(t.spell-1)
	return func() float64 {
		if chance := r.Float64(); on && chance < stop || !on && chance < start {
			on = !on
		}
		if on {
			return t.spell / mean
		}
		return 1 / mean
	}
}

// serve fails each request with the given chance. It draws the gaps between
// failures, which at 1% is a hundredth of the work.
func serve(r *rand.Rand, requests, chance float64) sequential.Counts {
	counts := sequential.Counts{Total: math.Round(requests)}
	hazard := -math.Log1p(-min(chance, 1))
	for served := 0.0; ; counts.Bad++ {
		if served += 1 + math.Floor(r.ExpFloat64()/hazard); served > counts.Total {
			return counts
		}
	}
}

package main

import (
	"math"
	"math/rand/v2"

	"github.com/sluice-rollouts/sluice/internal/sequential"
)

// The generators in this file show how the gate does on traffic that it was not
// fitted to. Do not tune its constants on them.

// A sampler draws window i of a trial, and the baseline's counts by pod if the
// gate is to see them. Windows from before the run are negative.
type sampler func(r *rand.Rand, i int) (w sequential.Window, pods []sequential.Counts)

func (sample sampler) draw(run, past *rand.Rand) (t trial) {
	for _, age := range sequential.HistoryAges {
		w, _ := sample(past, -age)
		t.history = append(t.history, w.Baseline)
	}
	for i := range windows {
		w, pods := sample(run, i)
		t.windows, t.pods = append(t.windows, w), append(t.pods, pods)
	}
	return t
}

// peers is how many of the baseline's requests there are to each of the canary's.
const peers = (1 - weight) / weight

// heavyTails multiplies each side's rate by its own Pareto factor, of mean 1.
// At a shape of 2 or less its variance is infinite.
func heavyTails(ratio, requests, shape float64, steadyBaseline bool) sampler {
	return func(r *rand.Rand, _ int) (sequential.Window, []sequential.Counts) {
		factor := func() float64 { return (shape - 1) / shape * math.Exp(r.ExpFloat64()/shape) }
		canary, baseline := ratio*errorRate*factor(), errorRate
		if !steadyBaseline {
			baseline *= factor()
		}
		return sequential.Window{Canary: serve(r, requests, canary), Baseline: serve(r, peers*requests, baseline)}, nil
	}
}

// A cycle swings the load by 60% and both sides' rates by 50%, over period
// windows. Each trial starts at another time of day.
type cycle struct{ ratio, requests, period float64 }

func (c cycle) draw(run, past *rand.Rand) trial {
	phase := run.Float64()
	return sampler(func(r *rand.Rand, i int) (sequential.Window, []sequential.Counts) {
		swing := math.Sin(2 * math.Pi * (phase + float64(i)/c.period))
		requests, rate := c.requests*(1+0.6*swing), errorRate*(1+0.5*swing)
		return sequential.Window{Canary: serve(r, requests, c.ratio*rate), Baseline: serve(r, peers*requests, rate)}, nil
	}).draw(run, past)
}

// retries sends each failed request again, for up to tries in all, and nine
// retries in ten fail too. All count, and a healthy side still has about errorRate.
func retries(ratio, requests float64, tries int) sampler {
	const again = 0.9
	first := errorRate * (1 - again) / (1 - math.Pow(again, float64(tries)))
	side := func(r *rand.Rand, requests, chance float64) sequential.Counts {
		counts := serve(r, requests, chance)
		failing := counts.Bad
		for range tries - 1 {
			retried := serve(r, failing, again)
			failing = retried.Bad
			counts.Bad, counts.Total = counts.Bad+retried.Bad, counts.Total+retried.Total
		}
		return counts
	}
	return func(r *rand.Rand, _ int) (sequential.Window, []sequential.Counts) {
		return sequential.Window{Canary: side(r, requests, ratio*first), Baseline: side(r, peers*requests, first)}, nil
	}
}

// badPod gives one of the baseline's nine pods its own rate, from a window on.
// ratio is the canary's rate over that of the other eight.
func badPod(ratio, requests, rate float64, from int, byPod bool) sampler {
	return func(r *rand.Rand, i int) (w sequential.Window, pods []sequential.Counts) {
		w.Canary = serve(r, requests, ratio*errorRate)
		for pod := range int(peers) {
			chance := errorRate
			if pod == 0 && i >= from {
				chance = rate
			}
			counts := serve(r, requests, chance)
			w.Baseline.Bad, w.Baseline.Total = w.Baseline.Bad+counts.Bad, w.Baseline.Total+counts.Total
			if byPod {
				pods = append(pods, counts)
			}
		}
		return w, pods
	}
}

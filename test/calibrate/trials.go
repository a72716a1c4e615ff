package main

import (
	"hash/fnv"
	"math/rand/v2"
	"slices"

	"github.com/sluice-rollouts/sluice/internal/sequential"
)

const (
	trials = 2000

	// A fixed threshold fails a canary that exceeds it in more windows than this.
	failureLimit = 2
)

// thresholds are a tight and a usual limit on the canary's error rate.
var thresholds = [...]float64{0.02, 0.05}

// A trial is all that the gate gets to see of one release.
type trial struct {
	history []sequential.Counts
	windows []sequential.Window
	// pods, if there are any, splits each window's baseline.
	pods [][]sequential.Counts
}

// A generator draws trials. It takes their history from a stream of its own.
type generator interface {
	draw(run, past *rand.Rand) trial
}

// An outcome tallies the verdicts on a scenario's trials.
type outcome struct {
	passed, failed int
	// took holds the window of each trial's verdict, or one past the last for none.
	took []int
}

func (o outcome) percent(n int) float64 { return 100 * float64(n) / float64(len(o.took)) }
func (o outcome) median() int           { return slices.Sorted(slices.Values(o.took))[len(o.took)/2] }
func (o outcome) slowest() int          { return slices.Max(o.took) }

func (o *outcome) add(verdict sequential.Verdict, took int) {
	o.took = append(o.took, took)
	switch {
	case verdict.Passed():
		o.passed++
	case verdict.Failed():
		o.failed++
	}
}

// A result is how the same trials were judged with their history, without it,
// and by the thresholds.
type result struct {
	informed, blind outcome
	thresholdFailed [len(thresholds)]int
	windows         int
}

func (s scenario) run(seed uint64) (res result) {
	// Streams per name, so that adding a scenario changes no other's figures.
	name := fnv.New64a()
	name.Write([]byte(s.name))
	run, past := rand.New(rand.NewPCG(seed, name.Sum64())), rand.New(rand.NewPCG(^seed, name.Sum64()))

	for range trials {
		t := s.generator.draw(run, past)
		res.windows = len(t.windows)
		res.informed.add(s.judge(sequential.Start(t.history), t))
		res.blind.add(s.judge(sequential.Sums{}, t))
		for i, threshold := range thresholds {
			if breaches(t.windows, threshold) > failureLimit {
				res.thresholdFailed[i]++
			}
		}
	}
	return res
}

// judge looks after every window, as the gate does, and stops at a final verdict.
func (s scenario) judge(sums sequential.Sums, t trial) (verdict sequential.Verdict, took int) {
	test := sequential.Default
	test.UsualRate = s.usualRate
	for i, w := range t.windows {
		var pods []sequential.Counts
		if t.pods != nil {
			pods = t.pods[i]
		}
		sums = test.Add(sums, w, pods...)
		if verdict = test.Judge(sums); verdict.Failed() || verdict.Passed() && !s.background {
			return verdict, i + 1
		}
	}
	return verdict, len(t.windows) + 1
}

func breaches(windows []sequential.Window, threshold float64) (n int) {
	for _, w := range windows {
		if w.Canary.Rate() > threshold {
			n++
		}
	}
	return n
}

package main

import (
	"math"
	"slices"
)

// A scenario is a kind of traffic, and what the gate must do with it.
type scenario struct {
	name      string
	generator generator
	targets   []target
	// background goes on judging after a pass. The last verdict counts.
	background bool
	usualRate  float64
}

func one(name string, g generator, targets ...target) scenario {
	return scenario{name: name, generator: g, targets: targets}
}

// pair returns a healthy and a doubled canary in the same traffic, with the two
// targets that hold everywhere, and any more for the healthy one.
func pair(name string, with func(ratio float64) generator, healthy ...target) []scenario {
	return []scenario{
		one("Healthy, "+name, with(1), append([]target{failsAtMost(2)}, healthy...)...),
		one("2×, "+name, with(2), passesAtMost(5)),
	}
}

// at returns t with another ratio.
func (t traffic) at(ratio float64) generator {
	t.ratio = ratio
	return t
}

func (s scenario) inBackground() scenario {
	s.background = true
	return s
}

func (s scenario) withUsualRate(rate float64) scenario {
	s.usualRate = rate
	return s
}

var families = []struct {
	name      string
	scenarios []scenario
}{
	{"Bursts and outages", basics},
	{"Other rates, volumes and outages", variations},
	{"After a pass", watched},
	{"Held out", heldOut},
}

// always is a window before any history.
const always = math.MinInt

// sharedOutage starts before any verdict but a gross one can be reached.
var sharedOutage = outage{fraction: 0.2, from: 2, until: 12}

var basics = []scenario{
	one("Healthy", traffic{ratio: 1, requests: 1000}, failsAtMost(1), passesAtLeast(95)),
	one("Healthy, bursty", traffic{ratio: 1, requests: 1000, sigma: 0.7}, failsAtMost(2)),
	one("Healthy, shared outage", traffic{ratio: 1, requests: 1000, outage: sharedOutage}, failsAtMost(2)),
	one("Healthy, load and weight shift", traffic{ratio: 1, requests: 1000, shifting: true}, failsAtMost(1), passesAtLeast(95)),
	one("2×", traffic{ratio: 2, requests: 1000}, passesAtMost(1)),
	one("2×, bursty", traffic{ratio: 2, requests: 1000, sigma: 0.7}, passesAtMost(5)),
	one("2×, only the canary bursty", traffic{ratio: 2, requests: 1000, sigma: 0.7, steadyBaseline: true}, passesAtMost(5)),
	one("2×, shared outage", traffic{ratio: 2, requests: 1000, outage: sharedOutage}, passesAtMost(1)),
	one("3×", traffic{ratio: 3, requests: 1000}, failsAtLeast(95), medianAtMost(6)),
	one("20×", traffic{ratio: 20, requests: 1000}, failsAtLeast(100), alwaysBy(2)),
	one("50× from window 8", traffic{ratio: 50, onset: 7, requests: 1000}, failsAtLeast(100), alwaysBy(9)),
	one("Healthy, bursty, baseline ends", traffic{ratio: 1, requests: 1000, sigma: 0.7, baselineEnds: 3}, failsAtMost(2)),
	one("20× once the baseline ends", traffic{ratio: 20, onset: 3, requests: 1000, baselineEnds: 3}, failsAtLeast(100), alwaysBy(5)),
	one("3×, bursty", traffic{ratio: 3, requests: 1000, sigma: 0.7}, passesAtMost(1), failsAtLeast(85)),
	one("Healthy, correlated", traffic{ratio: 1, requests: 1000, sigma: 0.7, correlation: 0.8}, failsAtMost(2)),
	one("2×, correlated", traffic{ratio: 2, requests: 1000, sigma: 0.7, correlation: 0.8}, passesAtMost(5)),
	one("2×, only the canary correlated", traffic{ratio: 2, requests: 1000, sigma: 0.7, correlation: 0.8, steadyBaseline: true}, passesAtMost(5)),
	one("Healthy, bursty, shared outage", traffic{ratio: 1, requests: 1000, sigma: 0.7, outage: sharedOutage}, failsAtMost(2)),
	one("2×, outage in windows 1 to 6", traffic{ratio: 2, requests: 1000, outage: outage{fraction: 0.2, until: 6}}, passesAtMost(5)),
	one("2×, outage throughout", traffic{ratio: 2, requests: 1000, outage: outage{fraction: 0.2, until: windows}}, passesAtMost(5)),
	one("2×, mild shared outage", traffic{ratio: 2, requests: 1000, outage: outage{fraction: 0.02, from: 2, until: 12}}, passesAtMost(5)),
	one("Healthy, 100 requests", traffic{ratio: 1, requests: 100}, failsAtMost(2), passesAtLeast(60)),
	one("2×, 100 requests", traffic{ratio: 2, requests: 100}, passesAtMost(5)),
	one("3×, 100 requests", traffic{ratio: 3, requests: 100}, passesAtMost(1), failsAtLeast(95)),
	one("2×, correlated, 100 requests", traffic{ratio: 2, requests: 100, sigma: 0.7, correlation: 0.8}, passesAtMost(5)),
	one("Healthy, 10 requests", traffic{ratio: 1, requests: 10}, failsAtMost(2)),
	one("2×, 10 requests", traffic{ratio: 2, requests: 10}, passesAtMost(5)),
	one("Healthy, only the canary correlated", traffic{ratio: 1, requests: 1000, sigma: 0.7, correlation: 0.8, steadyBaseline: true}, failsAtMost(2)),
	one("Healthy, correlated, 100 requests", traffic{ratio: 1, requests: 100, sigma: 0.7, correlation: 0.8}, failsAtMost(2)),
	one("Healthy, outage in windows 1 to 6", traffic{ratio: 1, requests: 1000, outage: outage{fraction: 0.2, until: 6}}, failsAtMost(2), passesAtLeast(95)),
	one("Healthy, outage throughout", traffic{ratio: 1, requests: 1000, outage: outage{fraction: 0.2, until: windows}}, failsAtMost(2)),
	one("Healthy, mild shared outage", traffic{ratio: 1, requests: 1000, outage: outage{fraction: 0.02, from: 2, until: 12}}, failsAtMost(2), passesAtLeast(85)),
}

var variations = slices.Concat(
	pair("mild outage in windows 1 to 6", traffic{requests: 1000, outage: outage{fraction: 0.02, until: 6}}.at),
	pair("mild outage throughout", traffic{requests: 1000, outage: outage{fraction: 0.02, until: windows}}.at),
	pair("mild outage in all the history too", traffic{requests: 1000, outage: outage{fraction: 0.02, from: always, until: windows}}.at),
	pair("outage in all the history too", traffic{requests: 1000, outage: outage{fraction: 0.2, from: always, until: windows}}.at),
	pair("0.5% errors, mild outage from 30 windows before", traffic{rate: 0.005, requests: 3000, outage: outage{fraction: 0.02, from: -30, until: windows}}.at),
	pair("correlated, mild shared outage", traffic{requests: 1000, sigma: 0.7, correlation: 0.8, outage: outage{fraction: 0.02, from: 2, until: 12}}.at),
	pair("correlated at 0.9", traffic{requests: 1000, sigma: 0.7, correlation: 0.9}.at),
	pair("only the canary correlated, 300 requests", traffic{requests: 300, sigma: 0.7, correlation: 0.8, steadyBaseline: true}.at),
	pair("slightly correlated, 5,000 requests", traffic{requests: 5000, sigma: 0.15, correlation: 0.5}.at, passesAtLeast(95)),
	pair("0.1% errors, only the canary correlated", traffic{rate: 0.001, requests: 1000, sigma: 0.7, correlation: 0.8, steadyBaseline: true}.at),
	pair("5% errors", traffic{rate: 0.05, requests: 1000}.at, givenHistory(passesAtLeast(85))),
	[]scenario{
		// With no history, a spell from window 1 has the counts of a regression.
		one("Healthy, spells of 5×", traffic{ratio: 1, requests: 1000, spell: 5}, givenHistory(failsAtMost(2))),
		one("2×, spells of 5×", traffic{ratio: 2, requests: 1000, spell: 5}, passesAtMost(5)),
		one("Healthy, 0.01% errors", traffic{ratio: 1, rate: 0.0001, requests: 1000}, failsAtMost(1), passesAtLeast(95)),
		one("1.2×", traffic{ratio: 1.2, requests: 1000}, failsAtMost(2), passesAtLeast(85)),
		one("1.2×, 10% errors", traffic{ratio: 1.2, rate: 0.1, requests: 1000}, failsAtMost(2)),
		one("1.2×, 10% errors, `usualRate: 0.1`", traffic{ratio: 1.2, rate: 0.1, requests: 1000}, failsAtMost(2), passesAtLeast(95)).withUsualRate(0.1),
		one("20×, bursty", traffic{ratio: 20, requests: 1000, sigma: 0.7}, failsAtLeast(99), medianAtMost(10)),
	},
)

var watched = []scenario{
	one("Healthy for 240 windows", traffic{ratio: 1, requests: 1000, length: 240}, failsAtMost(2), passesAtLeast(95)).inBackground(),
	one("Healthy for 240 windows, bursty", traffic{ratio: 1, requests: 1000, sigma: 0.7, length: 240}, failsAtMost(2)).inBackground(),
	one("Healthy for 240 windows, correlated", traffic{ratio: 1, requests: 1000, sigma: 0.7, correlation: 0.8, length: 240}, failsAtMost(2)).inBackground(),
	one("2× from window 41", traffic{ratio: 2, onset: 40, requests: 1000}, passesAtMost(5)).inBackground(),
	one("3× from window 201 of 240", traffic{ratio: 3, onset: 200, requests: 1000, length: 240}, failsAtLeast(95), medianAtMost(210)).inBackground(),
}

var heldOut = slices.Concat(
	pair("heavy tails", func(k float64) generator { return heavyTails(k, 1000, 2, false) }),
	pair("very heavy tails", func(k float64) generator { return heavyTails(k, 1000, 1.5, false) }),
	pair("heavy tails, 100 requests", func(k float64) generator { return heavyTails(k, 100, 2, false) }),
	pair("heavy tails on the canary only", func(k float64) generator { return heavyTails(k, 1000, 2, true) }),
	pair("daily cycle", func(k float64) generator { return cycle{k, 1000, 1440} }),
	pair("a day's cycle in 60 windows", func(k float64) generator { return cycle{k, 1000, 60} }),
	pair("4 tries", func(k float64) generator { return retries(k, 1000, 4) }),
	pair("10 tries, 200 requests", func(k float64) generator { return retries(k, 200, 10) }),
	pair("stable pod at 10% from window 4", func(k float64) generator { return badPod(k, 1000, 0.1, 3, false) }),
	pair("stable pod at 10% all along, by pod", func(k float64) generator { return badPod(k, 1000, 0.1, always, true) }),
	pair("stable pod at 4% all along, by pod", func(k float64) generator { return badPod(k, 1000, 0.04, always, true) }),
	[]scenario{
		one("Healthy, stable pod at 10% from window 1", badPod(1, 1000, 0.1, 0, false), failsAtMost(2)),
		// With neither history nor pods, these are the counts of a healthy canary at 2%.
		one("2×, stable pod at 10% from window 1", badPod(2, 1000, 0.1, 0, false), givenHistory(passesAtMost(5))),
	},
)

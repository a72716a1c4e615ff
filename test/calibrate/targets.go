package main

import "fmt"

// A target is a limit on the outcome of a scenario's trials. It must be met both
// with the baseline's history and without.
type target struct {
	text         string
	met          func(outcome) bool
	needsHistory bool
}

func failsAtMost(percent float64) target {
	return target{text: fmt.Sprintf("fails ≤ %g%%", percent), met: func(o outcome) bool { return o.percent(o.failed) <= percent }}
}

func failsAtLeast(percent float64) target {
	return target{text: fmt.Sprintf("fails ≥ %g%%", percent), met: func(o outcome) bool { return o.percent(o.failed) >= percent }}
}

func passesAtMost(percent float64) target {
	return target{text: fmt.Sprintf("passes ≤ %g%%", percent), met: func(o outcome) bool { return o.percent(o.passed) <= percent }}
}

func passesAtLeast(percent float64) target {
	return target{text: fmt.Sprintf("passes ≥ %g%%", percent), met: func(o outcome) bool { return o.percent(o.passed) >= percent }}
}

func medianAtMost(n int) target {
	return target{text: fmt.Sprintf("median ≤ %d", n), met: func(o outcome) bool { return o.median() <= n }}
}

func alwaysBy(n int) target {
	return target{text: fmt.Sprintf("all by window %d", n), met: func(o outcome) bool { return o.slowest() <= n }}
}

// givenHistory limits t to the trials that have a history.
func givenHistory(t target) target {
	t.text, t.needsHistory = t.text+" given history", true
	return t
}

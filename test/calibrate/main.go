// Calibrate measures the error rates of the sluice/compare gate on seeded
// synthetic traffic, beside those of fixed thresholds on the same data. It
// prints Markdown tables, and exits with 1 if a target is missed.
package main

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
)

func main() {
	seed := flag.Uint64("seed", 1, "seed of the trials")
	only := flag.String("case", "", "run only the cases whose names contain this")
	flag.Parse()

	ran, missed := 0, 0
	for _, f := range families {
		scenarios := slices.DeleteFunc(f.scenarios, func(s scenario) bool { return !strings.Contains(s.name, *only) })
		ran += len(scenarios)
		missed += report(f.name, scenarios, *seed)
	}
	switch {
	case ran == 0:
		fmt.Fprintf(os.Stderr, "calibrate: no case has %q in its name\n", *only)
		os.Exit(1)
	case missed > 0:
		fmt.Fprintf(os.Stderr, "calibrate: %d targets missed\n", missed)
		os.Exit(1)
	}
}

// report prints the table of some scenarios, and returns how many targets they missed.
func report(title string, scenarios []scenario, seed uint64) (missed int) {
	if len(scenarios) == 0 {
		return 0
	}
	results := make([]result, len(scenarios))
	var running sync.WaitGroup
	for i, s := range scenarios {
		running.Go(func() { results[i] = s.run(seed) })
	}
	running.Wait()

	fmt.Printf("### %s\n\n", title)
	fmt.Println("| Case | Passes | Fails | Inconclusive | Median windows | Fixed 2% fails | Fixed 5% fails | No history: passes | No history: fails | Target |")
	fmt.Println("|---|--:|--:|--:|--:|--:|--:|--:|--:|---|")
	for i, s := range scenarios {
		res, o := results[i], results[i].informed
		notes, n := s.check(res)
		missed += n
		median := fmt.Sprint(o.median())
		if o.median() > res.windows {
			median = fmt.Sprint("> ", res.windows)
		}
		fmt.Printf("| %s | %.2f%% | %.2f%% | %.2f%% | %s | %.2f%% | %.2f%% | %.2f%% | %.2f%% | %s |\n",
			s.name, o.percent(o.passed), o.percent(o.failed), o.percent(trials-o.passed-o.failed), median,
			o.percent(res.thresholdFailed[0]), o.percent(res.thresholdFailed[1]),
			o.percent(res.blind.passed), o.percent(res.blind.failed), strings.Join(notes, ", "))
	}
	fmt.Println()
	return missed
}

// check names each of the scenario's targets, and counts those that res misses.
func (s scenario) check(res result) (notes []string, missed int) {
	if len(s.targets) == 0 {
		return []string{"**MISSED** every case needs a target"}, 1
	}
	for _, t := range s.targets {
		if !t.met(res.informed) || !t.needsHistory && !t.met(res.blind) {
			missed++
			t.text = "**MISSED** " + t.text
		}
		notes = append(notes, t.text)
	}
	return notes, missed
}

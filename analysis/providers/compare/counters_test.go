package compare

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/test/cluster"
)

var fleetPods = flag.Int("fleet-pods", 100, "the number of stable pods, of 120 series each, in the test of a large fleet")

func (b bench) testGaps(t *testing.T) {
	// down marks a series as gone at minute 3, as a failed scrape does, until back.
	down := func(back float64, restarts bool) func(minute, value float64) (float64, bool) {
		return func(minute, value float64) (float64, bool) {
			switch {
			case minute == 3:
				return cluster.Stale, true
			case minute >= back && restarts:
				return value * (4*(minute-back) + 1) / (1000 + 4*minute), true
			}
			return value, minute < 3 || minute >= back
		}
	}
	// The ten windows are minutes 1 to 11, and each of the two pods has 500 requests a scrape.
	tests := map[string]struct {
		edit    func(minute, value float64) (float64, bool)
		scrapes int
	}{
		"a pod goes":                    {down(99, false), 7},
		"a pod goes with no marker":     {func(minute, value float64) (float64, bool) { return value, minute < 3 }, 7},
		"scrapes fail":                  {down(5, false), 40},
		"a pod restarts":                {down(5, true), 7 + 25},
		"a pod is back after long":      {down(10, false), 7 + 4},
		"a marker is first in a window": {down(8.5, false), 7 + 10},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			b := b.apart()
			b.store(t, -2, 25, slices.Concat(pod("old", "a", 4950, 50), pod("new", "b", 495, 5), edited(pod("new", "c", 495, 5), tt.edit))...)
			g := b.gate(byCode)
			for g.latest.Metadata["window"] != "10" && len(g.errors) == 0 {
				g.step(t)
			}
			want := fmt.Sprint(5*(40+tt.scrapes), " of ", 500*(40+tt.scrapes))
			if got := g.latest.Metadata["canaryBad"] + " of " + g.latest.Metadata["canaryTotal"]; got != want || len(g.errors) > 0 {
				t.Fatalf("counted %s with the errors %v, want %s", got, g.errors, want)
			}
			if !g.latest.Final {
				g.finish(t)
			}
			expect(t, g.latest, successful, "")
		})
	}

	t.Run("a pod that is marked as gone is not waited for", func(t *testing.T) {
		b := b.apart()
		b.store(t, -2, 25, slices.Concat(pod("old", "a", 4950, 50), pod("new", "b", 495, 5), edited(pod("new", "c", 495, 5), down(99, false)))...)
		expect(t, b.gate(byCode).until(t, b.start.Add(7*time.Minute)), running, "window 5 of 15")
	})
}

func (b bench) testLateSamples(t *testing.T) {
	tests := map[string]struct {
		canary []counter
		// late is the index of the canary's counter that arrives three minutes late.
		late  int
		phase v1alpha1.AnalysisPhase
	}{
		"the errors of a bad canary":     {pod("new", "b", 485, 15), 1, failed},
		"the successes of a good canary": {pod("new", "b", 495, 5), 0, successful},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			b := b.apart()
			prompt := append(pod("old", "a", 4950, 50), tt.canary[1-tt.late])
			g, stored := b.gate(byCode), -2.0
			for !g.latest.Final && len(g.errors) == 0 {
				if now := g.req.Now.Sub(b.start).Minutes(); now > stored {
					b.store(t, stored, now, prompt...)
					b.store(t, stored-3, now-3, tt.canary[tt.late])
					stored = now
				}
				g.step(t)
			}
			expect(t, g.latest, tt.phase, fmt.Sprintf("canary %g%%, baseline 1%%", tt.canary[1].perScrape/5))
		})
	}
}

func (b bench) testPreset(t *testing.T) {
	requests := istioRequests
	served := func(reporter string) []counter {
		return []counter{requests(reporter, "stable", "shop", "200", 2500), requests(reporter, "canary", "shop", "200", 500)}
	}
	tests := map[string]struct {
		counters []counter
		phase    v1alpha1.AnalysisPhase
		// requests is the canary's count in a window.
		requests int
	}{
		"sidecars, and no gRPC label":    {slices.Concat(served("source"), served("destination")), successful, 2000},
		"a waypoint":                     {served("waypoint"), successful, 2000},
		"a gateway before a waypoint":    {slices.Concat(served("source"), served("waypoint")), successful, 2000},
		"a waypoint that is idle":        {append(served("source"), requests("waypoint", "canary", "shop", "200", 0)), successful, 2000},
		"errors at a waypoint":           {append(served("waypoint"), requests("waypoint", "canary", "shop", "503", 500)), failed, 4000},
		"requests that reached no pod":   {append(served("source"), requests("source", "canary", "unknown", "503", 500)), failed, 4000},
		"requests that got no response":  {append(served("source"), requests("source", "canary", "shop", "0", 500)), failed, 4000},
		"errors of a like-named Service": {append(served("source"), requests("source", "canary.other", "other", "503", 500)), successful, 2000},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			b := b.apart()
			b.store(t, -2, 20, tt.counters...)
			got := b.gate("istio: {canaryService: $canary, stableService: $stable, namespace: shop}").finish(t)
			var windows int
			if _, err := fmt.Sscan(got.Metadata["window"], &windows); err != nil || got.Metadata["canaryTotal"] != fmt.Sprint(windows*tt.requests) {
				t.Errorf("metadata = %v, want %d requests a window", got.Metadata, tt.requests)
			}
			expect(t, got, tt.phase, "")
		})
	}
}

func (b bench) testLargeFleet(t *testing.T) {
	// Istio's labels take about as much.
	padding := "padding=" + strings.Repeat("x", 900)
	tests := map[string]struct {
		pods, series int
		label        func(pod int) string
	}{
		"many pods": {*fleetPods, 120, func(pod int) string { return fmt.Sprintf("instance=10.0.%d.%d:8080", pod/256, pod%256) }},
		// One pod's series are too many for a reply, and some lack the label that varies most.
		"one exporter": {1, 12000, func(int) string { return "" }},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			b := b.apart()
			for n := range tt.pods {
				counters := make([]counter, tt.series)
				for i := range counters {
					route := fmt.Sprintf("route=/(%d)", i/2)
					if i < 2 {
						route = ""
					}
					counters[i] = counter{labels: fmt.Sprintf("$requests hash=old %s %s code=%d %s", tt.label(n), route, 200+300*(i%2), padding), perScrape: float64(99 - 98*(i%2))}
				}
				b.store(t, 0.5, 3, counters...)
			}
			b.store(t, 0.5, 3, pod("new", "b", 250, 250)...)
			got := b.gate(byCode).finish(t)
			expect(t, got, failed, "window 2 of 15")
			if want := fmt.Sprint(8*tt.pods*tt.series/2, " of ", 800*tt.pods*tt.series/2); got.Metadata["baselineBad"]+" of "+got.Metadata["baselineTotal"] != want {
				t.Errorf("metadata = %v, want %s", got.Metadata, want)
			}
		})
	}
}

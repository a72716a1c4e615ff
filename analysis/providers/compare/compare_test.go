package compare

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/sluice-rollouts/sluice/analysis"
	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/internal/comparespec"
)

var start = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

// A fixed is a stand-in for New Relic. Its queries are names, and each has the
// same count in every window.
type fixed struct {
	counts map[string]any
	// failAt is the number of the one query that fails.
	failAt, asked int
	// spans holds the times that were asked of the last query of each window.
	spans []span
}

func (e *fixed) Query(_ context.Context, spec *v1alpha1.NewRelicMetric, _ analysis.Secrets) ([]map[string]any, error) {
	var name string
	var since, until int64
	if _, err := fmt.Sscanf(spec.Query, "%s\nSINCE %d UNTIL %d", &name, &since, &until); err != nil {
		return nil, err
	}
	if since >= start.UnixMilli() { // The rest is the baseline's history.
		if e.asked++; e.asked == e.failAt {
			return nil, errors.New("no answer")
		}
		if name == "baselineTotal" {
			e.spans = append(e.spans, span{from: time.UnixMilli(since), to: time.UnixMilli(until)})
		}
	}
	return []map[string]any{{"count": e.counts[name]}}, nil
}

func counts(canaryBad, canaryTotal, baselineBad, baselineTotal float64) *fixed {
	return &fixed{counts: map[string]any{
		"canaryBad": canaryBad, "canaryTotal": canaryTotal, "baselineBad": baselineBad, "baselineTotal": baselineTotal,
	}}
}

func newGate(source NewRelic) *run {
	return newRun(New(nil, source), start, `{newRelic: {}, warmup: 2m, lag: 30s, deadline: 15m,
		canary: {bad: canaryBad, total: canaryTotal}, baseline: {bad: baselineBad, total: baselineTotal}}`)
}

func TestVerdicts(t *testing.T) {
	tests := map[string]struct {
		source  *fixed
		phase   v1alpha1.AnalysisPhase
		message string
	}{
		"a healthy canary": {counts(10, 1000, 90, 9000), v1alpha1.AnalysisPhaseSuccessful, "window 10 of 15: canary 1%, baseline 1%, ratio 1 ("},
		"no errors at all": {counts(0, 1000, 0, 9000), v1alpha1.AnalysisPhaseSuccessful, "under the floor of 0.1%"},
		"a regression":     {counts(30, 1000, 90, 9000), v1alpha1.AnalysisPhaseFailed, "window 5 of 15: canary 3%, baseline 1%, ratio 3 ("},
		"a dead canary":    {counts(1001, 1000, 0, 9000), v1alpha1.AnalysisPhaseFailed, "grossly worse in 2 windows running, lately at 100% against 0%"},
		"little traffic":   {counts(1, 100, 9, 900), v1alpha1.AnalysisPhaseInconclusive, "more canary requests"},
		"no canary":        {counts(0, 0, 90, 9000), v1alpha1.AnalysisPhaseInconclusive, "the canary has had no requests"},
		"no baseline":      {counts(10, 1000, 0, 0), v1alpha1.AnalysisPhaseInconclusive, "the baseline has had no requests"},
		"only nulls":       {&fixed{}, v1alpha1.AnalysisPhaseInconclusive, "no data"},
		"both sides dead":  {counts(1000, 1000, 9000, 9000), v1alpha1.AnalysisPhaseInconclusive, "check the queries"},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			expect(t, newGate(tt.source).finish(t), tt.phase, tt.message)
		})
	}
}

func TestWindowsTileTimeThroughErrorsAndDowntime(t *testing.T) {
	source := counts(10, 1000, 90, 9000)
	source.failAt = 11
	g := newGate(source)

	first, err := g.measure(t)
	if want := start.Add(2*time.Minute + time.Minute + 30*time.Second); err != nil || !first.ResumeAt.Equal(want) || source.asked > 0 {
		t.Fatalf("first resumes at %s (error %v) after %d queries; want %s, and none", first.ResumeAt, err, source.asked, want)
	}
	g.req.Now = start.Add(8 * time.Minute)
	final := g.finish(t)

	from := start.Add(2 * time.Minute)
	for i, s := range source.spans {
		if !s.from.Equal(from) || s.to.Sub(s.from) != time.Minute {
			t.Errorf("window %d is %s to %s, want a minute from %s", i+1, s.from, s.to, from)
		}
		from = s.to
	}
	for key, want := range map[string]string{
		"window": "10", "canaryBad": "100", "canaryTotal": "10000", "canaryRate": "0.01", "baselineRate": "0.01", "ratio": "1",
	} {
		if got := final.Metadata[key]; got != want {
			t.Errorf("metadata.%s = %q, want %q", key, got, want)
		}
	}
	if len(g.errors) != 1 {
		t.Errorf("errors = %v, want one", g.errors)
	}
}

func TestTheCanaryIsNotComparedWithItself(t *testing.T) {
	g := newGate(counts(10, 1000, 90, 9000))
	plugin := g.req.Metric.Provider.Plugin
	plugin[comparespec.Name] = bytes.ReplaceAll(plugin[comparespec.Name], []byte("baselineTotal"), []byte("canaryTotal"))
	if _, err := g.measure(t); err == nil || !strings.Contains(err.Error(), "compared with itself") {
		t.Errorf("error = %v, want a refusal", err)
	}
}

func TestWhatIsNotACountIsAnError(t *testing.T) {
	for name, value := range map[string]any{"negative": -1.0, "huge": 1e300, "text": "7", "percentiles": map[string]any{"95": 1.0}} {
		t.Run(name, func(t *testing.T) {
			g := newGate(&fixed{counts: map[string]any{"baselineBad": value}})
			if _, err := g.measure(t); err != nil {
				t.Fatal(err)
			}
			if _, err := g.measure(t); err == nil || !strings.HasPrefix(err.Error(), "baseline.bad: ") {
				t.Errorf("error = %v, want one that names baseline.bad", err)
			}
		})
	}
}

func TestAPartFarAboveItsTotalIsAnError(t *testing.T) {
	tests := map[string]struct {
		part   string
		source *fixed
		want   string
	}{
		"every bucket as good": {"good", counts(11000, 1000, 8910, 9000), "canary.good `canaryBad` counts 11000 requests, but canary.total `canaryTotal` only 1000"},
		"in the baseline":      {"good", counts(990, 1000, 99000, 9000), "baseline.good `baselineBad` counts 99000 requests, but baseline.total `baselineTotal` only 9000"},
		"swapped queries":      {"bad", counts(1000, 10, 9000, 90), "canary.bad `canaryBad` counts 1000 requests, but canary.total `canaryTotal` only 10"},
		"a total of nothing":   {"good", counts(990, 0, 8910, 9000), "canary.total `canaryTotal` only 0"},
		"skew in many":         {"good", counts(1040, 1000, 8910, 9000), ""},
		"skew in a few":        {"good", counts(3, 1, 2, 0), ""},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			g := newGate(tt.source)
			plugin := g.req.Metric.Provider.Plugin
			plugin[comparespec.Name] = bytes.ReplaceAll(plugin[comparespec.Name], []byte(`"bad"`), []byte(`"`+tt.part+`"`))
			if _, err := g.measure(t); err != nil {
				t.Fatal(err)
			}
			if _, err := g.measure(t); (err == nil) != (tt.want == "") || err != nil && !strings.Contains(err.Error(), tt.want) {
				t.Errorf("error = %v, want %q", err, tt.want)
			}
		})
	}
}

func TestAGoodCountThatStaysALittleAboveItsTotalNeverPasses(t *testing.T) {
	g := newGate(counts(1040, 1000, 8910, 9000))
	plugin := g.req.Metric.Provider.Plugin
	plugin[comparespec.Name] = bytes.ReplaceAll(plugin[comparespec.Name], []byte(`"bad"`), []byte(`"good"`))
	expect(t, g.finish(t), inconclusive, "canary.good has counted 400 requests more than canary.total")
}

func TestAPassIsNotTakenFromWindowsThatAreLongPast(t *testing.T) {
	source := newTraffic(func(at time.Time) rates {
		if at.Before(start.Add(30 * time.Minute)) {
			return healthy
		}
		return rates{500, 1000, 90, 9000}
	})
	g := newGate(source)
	g.step(t)
	g.req.Now = start.Add(time.Hour) // The controller was down.
	expect(t, g.finish(t), failed, "grossly worse")
}

func TestErrorsThatArriveAfterTheirWindowNeverPass(t *testing.T) {
	var g *run
	g = newGate(newTraffic(func(at time.Time) rates {
		if g.req.Now.Sub(at) < 5*time.Minute {
			return rates{0, 1000, 0, 9000}
		}
		return rates{500, 1000, 90, 9000}
	}))
	expect(t, g.finish(t), inconclusive, "had 0 when it was read, and now has 500; raise lag")
}

func TestAGateThatIsBehindEnds(t *testing.T) {
	for perWindow, want := range map[time.Duration]v1alpha1.AnalysisPhase{time.Second: successful, 2 * time.Minute: inconclusive} {
		g := newGate(newTraffic(steady(healthy)))
		g.step(t)
		g.req.Now = start.Add(time.Hour)
		for range 100 {
			if g.req.Now = g.req.Now.Add(perWindow); g.step(t).Final {
				break
			}
		}
		expect(t, g.latest, want, "")
	}
}

func TestASourceThatRefusesLosesNothing(t *testing.T) {
	throttle := &analysis.Throttled{RetryAfter: 2 * time.Minute, Cause: errors.New("429")}
	tests := map[string]struct {
		refusal error
		limit   *intstr.IntOrString
		// from is the number of the first query of several that are refused.
		from      int
		throttled bool
	}{
		"throttled in the history":         {throttle, nil, 5, true},
		"throttled in the first window":    {throttle, nil, 35, true},
		"throttled later":                  {throttle, nil, 50, true},
		"down later":                       {errors.New("connection refused"), nil, 50, true},
		"down, with a limit of the user's": {errors.New("connection refused"), new(intstr.FromInt32(2)), 50, false},
		"down from the start":              {errors.New("connection refused"), nil, 1, false},
	}
	undisturbed := newGate(newTraffic(steady(healthy))).finish(t)
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			source, asked := newTraffic(steady(healthy)), 0
			g := newGate(source)
			source.refuse = func() error {
				if asked++; asked >= tt.from && len(g.errors) < 3 {
					return tt.refusal
				}
				return nil
			}
			g.req.Metric.ConsecutiveErrorLimit = tt.limit
			final := g.finish(t)
			if len(g.errors) != 3 || final.State[stateKey] != undisturbed.State[stateKey] {
				t.Fatalf("errors %v, and the state\n%s\nwant three, and\n%s", g.errors, final.State[stateKey], undisturbed.State[stateKey])
			}
			for _, err := range g.errors {
				if got, ok := errors.AsType[*analysis.Throttled](err); ok != tt.throttled || errors.Is(tt.refusal, throttle) && got != throttle {
					t.Errorf("error %v is throttled as %+v", err, got)
				}
			}
		})
	}
}

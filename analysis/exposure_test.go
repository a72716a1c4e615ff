package analysis

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/internal/evidence"
)

const (
	low     = `successCondition: "result < 0.1", `
	job     = `provider: {job: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}}}}`
	running = v1alpha1.AnalysisPhaseRunning
	passed  = v1alpha1.AnalysisPhaseSuccessful
	failed  = v1alpha1.AnalysisPhaseFailed
)

// expose does what the planner does.
func expose(run *v1alpha1.AnalysisRun, e evidence.Exposure) *v1alpha1.AnalysisRun {
	e.Hash = "v2"
	run.Annotations = map[string]string{evidence.Annotation: e.String()}
	return run
}

func serving() evidence.Exposure {
	e := evidence.Throughout("v2", "v1", time.Now())
	e.Background = true
	return e
}

func seconds(all ...int) (times []time.Duration) {
	for _, n := range all {
		times = append(times, time.Duration(n)*time.Second)
	}
	return times
}

func TestAPassCountsOnceItsWindowIsTheRevisions(t *testing.T) {
	tests := map[string]struct {
		schedule string
		lookback time.Duration
		// badFrom is when the revision's own requests show in the result.
		badFrom time.Duration
		lenient bool
		want    v1alpha1.AnalysisPhase
		calls   []time.Duration
	}{
		"a bad revision after a good one":  {lookback: 5 * time.Minute, badFrom: time.Minute, want: failed, calls: seconds(0, 300)},
		"a good one":                       {lookback: 5 * time.Minute, want: passed, calls: seconds(0, 300)},
		"early passes use up no count":     {schedule: "interval: 2m, count: 2, ", lookback: 5 * time.Minute, want: passed, calls: seconds(0, 120, 240, 300, 420)},
		"an early failure stands":          {schedule: "interval: 1m, count: 2, ", lookback: 5 * time.Minute, badFrom: time.Minute, want: failed, calls: seconds(0, 60)},
		"initialDelay covers the window":   {schedule: "initialDelay: 5m, ", lookback: 5 * time.Minute, want: passed, calls: seconds(300)},
		"a long window waits ten minutes":  {lookback: 24 * time.Hour, want: passed, calls: seconds(0, 600)},
		"a query of this revision's alone": {want: passed, calls: seconds(0)},
		"lenient verdicts do not wait":     {lookback: 5 * time.Minute, badFrom: time.Minute, lenient: true, want: passed, calls: seconds(0)},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				start := time.Now()
				p := script(func(context.Context, Request) (Reading, error) {
					if tt.badFrom > 0 && time.Since(start) >= tt.badFrom {
						return Reading{Result: 1, Lookback: tt.lookback}, nil
					}
					return Reading{Result: 0, Lookback: tt.lookback}, nil
				})
				run := expose(newRun(t, `metrics: [{name: m, `+low+tt.schedule+web+`}]`), evidence.Exposure{Since: start})
				if tt.lenient {
					run.Annotations[v1alpha1.AnnotationLenientVerdicts] = "true"
				}
				status, _ := execute(t, run, p, nil, time.Hour)
				if status.Phase != tt.want || !slices.Equal(p.calls, tt.calls) || tt.want == passed && status.Message != "" {
					t.Errorf("got %s, %q after measuring at %v; want %s after %v", status.Phase, status.Message, p.calls, tt.want, tt.calls)
				}
			})
		})
	}
}

func TestARunSaysUntilWhenItWaitsForItsWindow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := script(func(context.Context, Request) (Reading, error) {
			return Reading{Result: 0, Lookback: 5 * time.Minute}, nil
		})
		status, _ := execute(t, expose(newRun(t, `metrics: [{name: m, `+low+web+`}]`), evidence.Exposure{Since: time.Now()}), p, nil, time.Minute)
		expectPhase(t, status, running, `metric "m" waits until 2000-01-01T00:05:00Z for a pass that counts: its query reads back 5m0s`)
	})
}

func TestOnlyARealFailureCountsBeforeTheRevisionServes(t *testing.T) {
	tests := map[string]struct {
		reading Reading
		err     error
		want    v1alpha1.AnalysisPhase
	}{
		"a failure":    {reading: Reading{Result: 0.5, OverTime: true}, want: failed},
		"a pass":       {reading: Reading{Result: 1.0}, want: running},
		"a rate of 0":  {reading: Reading{Result: 0.0, OverTime: true}, want: running},
		"a gauge at 0": {reading: Reading{Result: 0.0}, want: failed},
		"NaN":          {reading: Reading{Result: math.NaN()}, want: running},
		"no data":      {reading: Reading{NoData: true}, want: running},
		"no service":   {err: errors.New("connection refused"), want: running},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				p := script(func(context.Context, Request) (Reading, error) { return tt.reading, tt.err })
				run := expose(newRun(t, `metrics: [{name: m, interval: 10s, count: 2, successCondition: "result > 0.9", `+web+`}]`), evidence.Exposure{Background: true})
				status, _ := execute(t, run, p, nil, 10*time.Minute)
				expectPhase(t, status, tt.want, "")
			})
		})
	}
}

func TestInitialDelayRunsFromWhenTheRevisionServes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := always(0)
		run := expose(newRun(t, `metrics: [{name: m, initialDelay: 30s, interval: 1h, count: 1, `+low+web+`}]`), evidence.Exposure{Background: true})
		run.Status, _ = execute(t, run, p, nil, time.Minute)
		status, _ := execute(t, expose(run, serving()), p, nil, time.Hour)
		if want := seconds(30, 90); status.Phase != passed || !slices.Equal(p.calls, want) {
			t.Errorf("got %s after measuring at %v, want a pass after %v", status.Phase, p.calls, want)
		}
	})
}

func TestThePlannerCanAskForAMeasurementAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, e := always(0), serving()
		run := expose(newRun(t, `metrics: [{name: m, interval: 1h, `+low+web+`}]`), e)
		run.Status, _ = execute(t, run, p, nil, time.Minute)
		e.MeasureAfter = time.Now()
		if doubt := evidence.StandingOf(run).Doubt(e.Recent, time.Time{}); doubt.Kind != evidence.Stale {
			t.Errorf("a measurement from before the request gives %+v", doubt)
		}
		run.Status, _ = execute(t, expose(run, e), p, nil, time.Minute)
		if doubt := evidence.StandingOf(run).Doubt(e.Recent, time.Time{}); doubt.Kind != evidence.NoDoubt || !slices.Equal(p.calls, seconds(0, 60)) {
			t.Errorf("measured at %v, and got %+v", p.calls, doubt)
		}
	})
}

func TestAJobCountsOnlyIfTheRevisionServedAllTheWhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		jobs := 0
		p := script(func(_ context.Context, req Request) (Reading, error) {
			if last := req.Previous(); last != nil && last.FinishedAt == nil {
				return Reading{Phase: passed}, nil
			}
			if jobs++; req.Number() != jobs {
				t.Errorf("Job %d has the number %d", jobs, req.Number())
			}
			return Reading{Phase: running, ResumeAt: req.Now.Add(5 * time.Minute)}, nil
		})
		run := newRun(t, `metrics: [{name: m, `+job+`}]`)
		for _, stage := range []struct {
			exposure func() evidence.Exposure
			length   time.Duration
			jobs     int
			want     v1alpha1.AnalysisPhase
		}{
			{func() evidence.Exposure { return evidence.Exposure{Background: true} }, time.Minute, 0, running},
			{serving, time.Minute, 1, running},
			{serving, time.Hour, 2, passed}, // It has had a break.
		} {
			run.Status, _ = execute(t, expose(run, stage.exposure()), p, nil, stage.length)
			if run.Status.Phase != stage.want || jobs != stage.jobs {
				t.Fatalf("got %s after %d Jobs, want %s after %d", run.Status.Phase, jobs, stage.want, stage.jobs)
			}
		}
	})
}

func TestThrottlingIsWaitedOut(t *testing.T) {
	tests := map[string]struct {
		retryAfter, lasts time.Duration
		want              v1alpha1.AnalysisPhase
		calls             []time.Duration
	}{
		"for as long as asked":     {2 * time.Minute, 3 * time.Minute, passed, seconds(0, 120, 240)},
		"with no time given":       {0, 55 * time.Second, passed, seconds(0, 10, 20, 30, 40, 50, 60)},
		"for ten minutes at most":  {5 * time.Minute, time.Hour, v1alpha1.AnalysisPhaseInconclusive, seconds(0, 300, 600)},
		"and never asks too early": {time.Hour, time.Hour, v1alpha1.AnalysisPhaseInconclusive, seconds(0)},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				start := time.Now()
				p := script(func(context.Context, Request) (Reading, error) {
					if time.Since(start) < tt.lasts {
						return Reading{}, &Throttled{RetryAfter: tt.retryAfter, Cause: errors.New("429")}
					}
					return Reading{Result: 0}, nil
				})
				run := newRun(t, `metrics: [{name: m, inconclusiveLimit: 5, `+low+web+`}]`)
				if run.Status, _ = execute(t, run, p, nil, 5*time.Second); !strings.Contains(run.Status.Message, "waits until 2000-01-01T0") {
					t.Errorf("meanwhile the run says %q", run.Status.Message)
				}
				status, _ := execute(t, run, p, nil, 2*time.Hour)
				result := status.MetricResults[0]
				if status.Phase != tt.want || result.Error != 0 || !slices.Equal(p.calls, tt.calls) || time.Since(start) > throttlePatience {
					t.Errorf("got %s and %d errors at %s, after asking at %v; want %s after %v", status.Phase, result.Error, time.Since(start), p.calls, tt.want, tt.calls)
				}
				if metadata := result.Measurements[0].Metadata; len(metadata) != 0 {
					t.Errorf("the finished measurement keeps %v", metadata)
				}
			})
		})
	}
}

func TestInitialDelayHoldsForARunThatStartsLate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := serving()
		time.Sleep(time.Hour) // startingStep is reached, or the run is repeated
		e.WeightSince = time.Now()
		p := always(0)
		execute(t, expose(newRun(t, `metrics: [{name: m, initialDelay: 5m, interval: 1m, count: 1, `+low+web+`}]`), e), p, nil, time.Hour)
		if p.calls[0] != 5*time.Minute {
			t.Errorf("first measured at %v, want 5m", p.calls)
		}
	})
}

func TestAnEndedMetricGoesStale(t *testing.T) {
	for name, other := range map[string]string{"load Job": `{name: o, ` + job + `}`, "endless dry run": `{name: dry, interval: 1m, ` + web + `}`} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				p := script(func(_ context.Context, req Request) (Reading, error) {
					if req.Metric.Provider.Job != nil {
						return Reading{Phase: running, ResumeAt: req.Now.Add(time.Minute)}, nil
					}
					return Reading{Result: 0}, nil
				})
				e := serving()
				spec := `metrics: [{name: errors, interval: 1m, count: 3, ` + low + web + `}, ` + other + `]`
				if name != "load Job" {
					spec = "{dryRun: [{metricName: dry}], " + spec + "}"
				}
				run := expose(newRun(t, spec), e)
				run.Status, _ = execute(t, run, p, nil, 5*time.Hour)
				e.WeightSince, e.MeasureAfter = time.Now(), time.Now()
				if d := evidence.StandingOf(run).Doubt(e.Recent, time.Now().Add(-10*time.Minute)); d.Kind != evidence.Expired {
					t.Errorf("the run is %s, and a pass from five hours ago at another weight has not expired", run.Status.Phase)
				}
			})
		})
	}
}

func TestTheJobThatWasAskedForIsAwaited(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := script(func(_ context.Context, req Request) (Reading, error) {
			if req.Metric.Provider.Job == nil {
				return Reading{Result: 0}, nil
			}
			if last := req.Previous(); last != nil && last.FinishedAt == nil {
				return Reading{Phase: passed}, nil
			}
			return Reading{Phase: running, ResumeAt: req.Now.Add(30 * time.Second)}, nil
		})
		e := serving()
		run := expose(newRun(t, `metrics: [{name: smoke, interval: 2h, `+job+`}, {name: cpu, interval: 1m, `+low+web+`}]`), e)
		run.Status, _ = execute(t, run, p, nil, time.Hour)
		e.WeightSince, e.MeasureAfter = time.Now(), time.Now()
		run.Status, _ = execute(t, expose(run, e), p, nil, 2*time.Second)
		if d := evidence.StandingOf(run).Doubt(e.Recent, time.Time{}); d.Kind == evidence.NoDoubt {
			t.Error("no doubt 2 s into the 30 s Job that the planner asked for")
		}
	})
}

func TestAnOldSampleDoesNotSpin(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		p := script(func(_ context.Context, req Request) (Reading, error) {
			if time.Since(start) < 30*time.Second { // the next scrape
				return Reading{Result: 0, Lookback: req.Now.Sub(start.Add(-100 * time.Millisecond))}, nil
			}
			return Reading{Result: 0}, nil
		})
		_, writes := execute(t, expose(newRun(t, `metrics: [{name: m, `+low+web+`}]`), evidence.Exposure{Since: start}), p, nil, time.Hour)
		if len(p.calls) > 11 {
			t.Errorf("%d measurements and %d writes in 30 s", len(p.calls), writes)
		}
	})
}

func TestAnErrorCountsOnceTheRevisionHasPods(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := script(func(context.Context, Request) (Reading, error) { return Reading{}, errors.New("status 500") })
		run := expose(newRun(t, `metrics: [{name: m, interval: 10s, `+web+`}]`), evidence.Exposure{Background: true, PodsSince: time.Now()})
		status, _ := execute(t, run, p, nil, time.Minute)
		expectPhase(t, status, v1alpha1.AnalysisPhaseError, "status 500")
	})
}

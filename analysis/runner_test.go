package analysis

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
)

// These tests run on synctest's clock, so their minutes take no time.

const web = `provider: {web: {url: u}}`

// A scripted provider answers with a function, and notes when it was asked.
type scripted struct {
	answer func(ctx context.Context, req Request) (Reading, error)
	start  time.Time

	mu       sync.Mutex
	calls    []time.Duration
	released []string
}

func script(answer func(context.Context, Request) (Reading, error)) *scripted {
	return &scripted{answer: answer, start: time.Now()}
}

func always(result any) *scripted {
	return script(func(context.Context, Request) (Reading, error) { return Reading{Result: result}, nil })
}

func (s *scripted) Measure(ctx context.Context, req Request) (Reading, error) {
	s.mu.Lock()
	s.calls = append(s.calls, time.Since(s.start))
	s.mu.Unlock()
	return s.answer(ctx, req)
}

func (s *scripted) Release(_ context.Context, _ *v1alpha1.AnalysisRun, m v1alpha1.Measurement) error {
	s.released = append(s.released, m.Metadata["n"])
	return nil
}

func newRun(t *testing.T, spec string) *v1alpha1.AnalysisRun {
	t.Helper()
	run := &v1alpha1.AnalysisRun{ObjectMeta: metav1.ObjectMeta{Namespace: "shop"}}
	if err := yaml.UnmarshalStrict([]byte(spec), &run.Spec); err != nil {
		t.Fatal(err)
	}
	return run
}

func oneSecret(value *string) SecretSource {
	return func(_ context.Context, namespace, name string) (map[string][]byte, error) {
		if namespace != "shop" || name != "s" {
			return nil, errors.New("not found")
		}
		return map[string][]byte{"k": []byte(*value)}, nil
	}
}

// execute runs until the verdict or the limit, and counts the writes.
func execute(t *testing.T, run *v1alpha1.AnalysisRun, p Provider, secrets SecretSource, limit time.Duration) (status v1alpha1.AnalysisRunStatus, writes int) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), limit)
	defer cancel()
	status, err := Execute(ctx, run, Local{
		Providers: map[string]Provider{"web": p, "job": p},
		Secrets:   secrets,
		Progress:  func(v1alpha1.AnalysisRunStatus) { writes++ },
	})
	if err != nil && ctx.Err() == nil {
		t.Fatal(err)
	}
	return status, writes
}

func expectPhase(t *testing.T, status v1alpha1.AnalysisRunStatus, phase v1alpha1.AnalysisPhase, message string) {
	t.Helper()
	if status.Phase != phase || !strings.Contains(status.Message, message) {
		t.Fatalf("got %s, %q; want %s, %q", status.Phase, status.Message, phase, message)
	}
}

func TestAQuickRunIsWrittenOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := script(func(_ context.Context, req Request) (Reading, error) {
			time.Sleep(time.Duration(len(req.Metric.Name)) * 100 * time.Millisecond)
			return Reading{Result: 1}, nil
		})
		status, writes := execute(t, newRun(t, `metrics: [{name: a, successCondition: "false", `+web+`}, {name: bb, `+web+`}]`), p, nil, time.Hour)
		expectPhase(t, status, v1alpha1.AnalysisPhaseFailed, "")
		if s := status.RunSummary; writes != 1 || s.Failed != 1 || s.Successful != 1 || time.Since(p.start) != 200*time.Millisecond {
			t.Errorf("took %d writes and %s to reach %+v", writes, time.Since(p.start), s)
		}
	})
}

func TestSchedule(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := script(func(_ context.Context, req Request) (Reading, error) {
			time.Sleep(2 * time.Second)
			if req.Result.Count == 1 && req.Result.Error == 0 {
				return Reading{}, errors.New("down")
			}
			return Reading{Result: 1}, nil
		})
		status, _ := execute(t, newRun(t, `metrics: [{name: m, initialDelay: 30s, interval: 1m, count: 3, `+web+`}]`), p, nil, time.Hour)
		expectPhase(t, status, v1alpha1.AnalysisPhaseSuccessful, "")
		// Each interval runs from the end of a measurement, and an error is retried after 10 s.
		if want := []time.Duration{30 * time.Second, 92 * time.Second, 104 * time.Second, 166 * time.Second}; !slices.Equal(p.calls, want) {
			t.Errorf("measured at %v, want %v", p.calls, want)
		}
	})
}

func TestASlowMetric(t *testing.T) {
	tests := map[string]struct {
		quick string
		want  time.Duration
	}{
		"does not delay an abort":        {`successCondition: "false"`, gather},
		"may turn a pause into an abort": {`successCondition: "false", failureCondition: "false"`, time.Minute},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				p := script(func(ctx context.Context, req Request) (Reading, error) {
					if req.Metric.Name == "slow" {
						select {
						case <-ctx.Done():
						case <-time.After(time.Minute):
						}
					}
					return Reading{Result: 1}, nil
				})
				status, _ := execute(t, newRun(t, `metrics: [{name: slow, failureCondition: "true", `+web+`}, {name: quick, `+tt.quick+`, `+web+`}]`), p, nil, time.Hour)
				expectPhase(t, status, v1alpha1.AnalysisPhaseFailed, "")
				if took := time.Since(p.start); took != tt.want {
					t.Errorf("the verdict took %s, want %s", took, tt.want)
				}
			})
		})
	}
}

func TestANewRunnerCarriesOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, run := always(1), newRun(t, `metrics: [{name: m, interval: 1m, count: 4, `+web+`}]`)
		run.Status, _ = execute(t, run, p, nil, 90*time.Second)
		status, _ := execute(t, run, p, nil, time.Hour)
		if want := []time.Duration{0, time.Minute, 2 * time.Minute, 3 * time.Minute}; !slices.Equal(p.calls, want) || status.MetricResults[0].Successful != 4 {
			t.Errorf("measured at %v and counted %d, want %v", p.calls, status.MetricResults[0].Successful, want)
		}
	})
}

// A flakyStore reports every other write as failed, and may apply it all the same.
type flakyStore struct {
	memoryStore
	applies bool
	writes  int
}

func (s *flakyStore) save(ctx context.Context, run *v1alpha1.AnalysisRun, status v1alpha1.AnalysisRunStatus) error {
	s.writes++
	if s.writes%2 == 0 {
		return s.memoryStore.save(ctx, run, status)
	}
	if s.applies {
		_ = s.memoryStore.save(ctx, run, status)
	}
	return errors.New("connection reset")
}

func TestAFailedWriteNeitherLosesNorDoublesAMeasurement(t *testing.T) {
	for _, applies := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			p := always(1)
			s := &flakyStore{memoryStore: memoryStore{run: newRun(t, `metrics: [{name: m, interval: 1s, count: 5, `+web+`}]`)}, applies: applies}
			r := newRunner(&environment{providers: map[string]Provider{"web": p}}, s, func() {})
			for !s.run.Status.Phase.Completed() {
				_, _ = r.step(t.Context(), s.run)
				time.Sleep(300 * time.Millisecond)
			}
			if got := s.run.Status.MetricResults[0]; len(p.calls) != 5 || len(got.Measurements) != 5 {
				t.Errorf("with lost replies = %v: %d calls gave %d measurements, want 5", applies, len(p.calls), len(got.Measurements))
			}
		})
	}
}

func TestOpenMeasurementsAreReleased(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := script(func(_ context.Context, req Request) (Reading, error) {
			reading := Reading{Phase: v1alpha1.AnalysisPhaseSuccessful, State: map[string]string{"n": fmt.Sprint(req.Result.Count)}}
			if req.Result.Count == 3 {
				reading.Phase = v1alpha1.AnalysisPhaseRunning
			}
			return reading, nil
		})
		run := newRun(t, `{metrics: [{name: m, interval: 1s, `+web+`}], measurementRetention: [{metricName: m, limit: 2}]}`)
		run.Status, _ = execute(t, run, p, nil, time.Minute)
		run.Spec.Terminate = true
		status, _ := execute(t, run, p, nil, time.Minute)
		expectPhase(t, status, v1alpha1.AnalysisPhaseSuccessful, "Run Terminated")
		// 0 and 1 fell out of the status, 2 is kept, and 3 was cut short.
		if got := status.MetricResults[0]; !slices.Equal(p.released, []string{"0", "1", "3"}) || got.Successful != 3 || len(got.Measurements) != 2 {
			t.Errorf("released %v, leaving %+v", p.released, got)
		}
	})
}

func TestAProviderKeepsItsStateAndHasTheLastWord(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		crashed := false
		p := script(func(_ context.Context, req Request) (Reading, error) {
			var n int
			if previous := req.Previous(); previous != nil {
				n, _ = strconv.Atoi(previous.Metadata["n"])
			}
			if n == 2 && !crashed {
				crashed = true
				panic("bug")
			}
			if n == 4 {
				return Reading{Phase: v1alpha1.AnalysisPhaseFailed, Message: "worse than stable", Final: true}, nil
			}
			return Reading{Phase: v1alpha1.AnalysisPhaseRunning, Interim: true, State: map[string]string{"n": fmt.Sprint(n + 1)}}, nil
		})
		secret := "1" // It would spoil the state, were that masked.
		status, _ := execute(t, newRun(t, `{args: [{name: a, valueFrom: {secretKeyRef: {name: s, key: k}}}],
			metrics: [{name: m, failureLimit: 9, `+web+`}], measurementRetention: [{metricName: m, limit: 1}]}`), p, oneSecret(&secret), time.Hour)
		expectPhase(t, status, v1alpha1.AnalysisPhaseFailed, "worse than stable")
		if len(p.calls) != 6 {
			t.Errorf("took %d calls, want 6", len(p.calls))
		}
	})
}

func TestSecrets(t *testing.T) {
	const arg = `args: [{name: a, valueFrom: {secretKeyRef: {name: %s, key: %s}}}]`
	tests := map[string]struct{ spec, want string }{
		"in a query, a value and a condition": {fmt.Sprintf(arg, "s", "k") + `, metrics: [{name: "m-{{args.a}}", successCondition: "result != '{{args.a}}'", provider: {web: {url: "{{args.a}}"}}}]`, `Metric "m-*****" assessed Failed`},
		"in a count":                          {fmt.Sprintf(arg, "s", "k") + `, metrics: [{name: m, count: "{{args.a}}", ` + web + `}]`, `Analysis spec invalid: spec.metrics[0].count: Invalid value: "*****"`},
		"in a condition that does not parse":  {fmt.Sprintf(arg, "s", "k") + `, metrics: [{name: m, successCondition: "{{args.a}}", ` + web + `}]`, "unknown name *****"},
		"missing":                             {fmt.Sprintf(arg, "other", "k") + `, metrics: [{name: m, ` + web + `}]`, "Unable to resolve metric arguments: args.a: reading Secret shop/other"},
		"without the key":                     {fmt.Sprintf(arg, "s", "other") + `, metrics: [{name: m, ` + web + `}]`, `Secret shop/s has no key "other"`},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			p := script(func(_ context.Context, req Request) (Reading, error) {
				url := req.Metric.Provider.Web.URL
				return Reading{Result: url, Query: Query{"Query", url}, Metadata: map[string]string{"note": url}}, nil
			})
			status, _ := execute(t, newRun(t, "{"+tt.spec+"}"), p, oneSecret(new("swordfish-hunter2")), time.Hour)
			stored, _ := json.Marshal(status)
			if text := string(stored); strings.Contains(text, "swordfish") || strings.Contains(text, "hunter2") || !strings.Contains(status.Message, tt.want) {
				t.Errorf("got %s, want a message with %q", stored, tt.want)
			}
		})
	}
}

func TestARotatedSecretTakesEffect(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		secret := "first"
		var seen []string
		p := script(func(_ context.Context, req Request) (Reading, error) {
			seen, secret = append(seen, req.Metric.Provider.Web.URL), "second"
			return Reading{Result: 1}, nil
		})
		execute(t, newRun(t, `{args: [{name: a, valueFrom: {secretKeyRef: {name: s, key: k}}}],
			metrics: [{name: m, count: 2, interval: 1s, provider: {web: {url: "{{args.a}}"}}}]}`), p, oneSecret(&secret), time.Hour)
		if !slices.Equal(seen, []string{"first", "second"}) {
			t.Errorf("the provider saw %v", seen)
		}
	})
}

func TestAnUnreadableSecretLeavesAMeasurementOpen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := script(func(_ context.Context, req Request) (Reading, error) {
			if open := req.Previous(); open != nil && open.FinishedAt == nil && open.Metadata["n"] == "0" {
				return Reading{Phase: v1alpha1.AnalysisPhaseFailed, Message: "the first Job failed"}, nil
			}
			return Reading{Phase: v1alpha1.AnalysisPhaseRunning, State: map[string]string{"n": fmt.Sprint(req.Result.Error)}}, nil
		})
		flaky := func(ctx context.Context, namespace, name string) (map[string][]byte, error) {
			if since := time.Since(p.start); since > 0 && since < 2*time.Minute {
				return nil, errors.New("etcd is away")
			}
			return oneSecret(new("swordfish"))(ctx, namespace, name)
		}
		run := newRun(t, `{args: [{name: a, valueFrom: {secretKeyRef: {name: s, key: k}}}], metrics: [{name: m, `+web+`}]}`)
		var writes int
		run.Status, writes = execute(t, run, p, flaky, 2*time.Minute)
		result := run.Status.MetricResults[0]
		if m := result.Measurements[0]; m.FinishedAt != nil || m.Phase != v1alpha1.AnalysisPhaseRunning || !strings.Contains(m.Message, "etcd is away") || result.Error > 0 || writes > 15 {
			t.Fatalf("after %d writes, got %+v", writes, result)
		}
		status, _ := execute(t, run, p, flaky, time.Hour)
		expectPhase(t, status, v1alpha1.AnalysisPhaseFailed, "the first Job failed")
	})
}

func TestABusyAPIServerDoesNotEndARun(t *testing.T) {
	busy := func(context.Context, string, string) (map[string][]byte, error) {
		return nil, apierrors.NewTooManyRequests("busy", 1)
	}
	run := newRun(t, `{args: [{name: a, valueFrom: {secretKeyRef: {name: s, key: k}}}], metrics: [{name: m, `+web+`}]}`)
	status, err := Execute(t.Context(), run, Local{Secrets: busy})
	if !apierrors.IsTooManyRequests(err) || status.Phase.Completed() {
		t.Errorf("got %s, %v", status.Phase, err)
	}
}

func TestAStatusStaysSmall(t *testing.T) {
	for _, metrics := range []int{1, 100} {
		synctest.Test(t, func(t *testing.T) {
			var list []string
			for i := range metrics {
				list = append(list, fmt.Sprintf(`{name: m%d, count: %d, interval: 1s, failureLimit: %[2]d, successCondition: "false", %s}`, i, 300/metrics, web))
			}
			run := newRun(t, `{metrics: [`+strings.Join(list, ",")+`], measurementRetention: [{metricName: m, limit: 1000}]}`)
			// JSON takes six bytes for each of these.
			status, _ := execute(t, run, script(func(context.Context, Request) (Reading, error) {
				text := strings.Repeat("<", 4<<10)
				return Reading{Value: text, Query: Query{"Query", text}}, nil
			}), nil, time.Hour)
			stored, _ := json.Marshal(status)
			if len(stored) > 512<<10 || int(status.MetricResults[0].Failed) != 300/metrics {
				t.Errorf("with %d metrics, the status takes %d KiB and counts %d", metrics, len(stored)>>10, status.MetricResults[0].Failed)
			}
			expectPhase(t, status, v1alpha1.AnalysisPhaseInconclusive, "...: ")
		})
	}
}

func TestExpiry(t *testing.T) {
	done := metav1.Unix(1000, 0)
	ttl := &v1alpha1.TTLStrategy{SecondsAfterCompletion: new(int32(30)), SecondsAfterSuccess: new(int32(0)), SecondsAfterFailure: new(int32(90))}
	for phase, want := range map[v1alpha1.AnalysisPhase]int64{
		v1alpha1.AnalysisPhaseSuccessful: 1000, v1alpha1.AnalysisPhaseFailed: 1090, v1alpha1.AnalysisPhaseError: 1030,
	} {
		run := &v1alpha1.AnalysisRun{Spec: v1alpha1.AnalysisRunSpec{TTLStrategy: ttl}, Status: v1alpha1.AnalysisRunStatus{Phase: phase, CompletedAt: &done}}
		if got := expiry(run).Unix(); got != want {
			t.Errorf("a %s run expires at %d, want %d", phase, got, want)
		}
	}
}

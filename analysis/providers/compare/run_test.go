package compare

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/sluice-rollouts/sluice/analysis"
	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/internal/comparespec"
)

const (
	running      = v1alpha1.AnalysisPhaseRunning
	successful   = v1alpha1.AnalysisPhaseSuccessful
	failed       = v1alpha1.AnalysisPhaseFailed
	inconclusive = v1alpha1.AnalysisPhaseInconclusive
)

// A run is a metric in progress, on a clock that jumps to when it is next due.
// Like a controller that restarts after every measurement and retains one, it
// keeps nothing but the last metadata.
type run struct {
	provider *Provider
	req      analysis.Request
	errors   []error
	// latest is the last measurement that finished.
	latest analysis.Reading
}

func newRun(provider *Provider, now time.Time, settings string) *run {
	raw, err := yaml.YAMLToJSON([]byte(settings))
	if err != nil {
		panic(err)
	}
	metric := v1alpha1.Metric{Provider: v1alpha1.MetricProvider{Plugin: map[string]json.RawMessage{comparespec.Name: raw}}}
	return &run{provider: provider, req: analysis.Request{Run: &v1alpha1.AnalysisRun{}, Metric: metric, Now: now}}
}

func (r *run) lenient() *run {
	r.req.Run.Annotations = map[string]string{v1alpha1.AnnotationLenientVerdicts: "true"}
	return r
}

func (r *run) measure(t *testing.T) (analysis.Reading, error) {
	reading, err := r.provider.Measure(t.Context(), r.req)
	r.req.Result.Measurements = []v1alpha1.Measurement{{Metadata: reading.State}}
	if reading.ResumeAt.After(r.req.Now) {
		r.req.Now = reading.ResumeAt
	}
	if reading.Interim || reading.Phase.Completed() {
		r.latest = reading
	}
	return reading, err
}

func (r *run) step(t *testing.T) analysis.Reading {
	reading, err := r.measure(t)
	if err != nil {
		r.errors = append(r.errors, err)
	}
	return reading
}

func (r *run) finish(t *testing.T) analysis.Reading {
	t.Helper()
	for range 200 {
		if reading := r.step(t); reading.Final {
			return reading
		}
		if len(r.errors) > 4 {
			break
		}
	}
	t.Fatalf("the gate reached no end: %s; errors %v", r.latest.Message, r.errors)
	return r.latest
}

// until measures what is due up to end, or to a verdict, and returns the last
// measurement that finished. It leaves the clock at end.
func (r *run) until(t *testing.T, end time.Time) analysis.Reading {
	t.Helper()
	for !r.req.Now.After(end) && !r.latest.Final {
		if _, err := r.measure(t); err != nil {
			t.Fatal(err)
		}
	}
	r.req.Now = end
	return r.latest
}

func expect(t *testing.T, got analysis.Reading, phase v1alpha1.AnalysisPhase, message string) {
	t.Helper()
	if got.Phase != phase || !strings.Contains(got.Message, message) {
		t.Errorf("%s: %s\nwant %s: …%s…", got.Phase, got.Message, phase, message)
	}
}

// rates are a minute's requests.
type rates struct{ canaryBad, canaryTotal, baselineBad, baselineTotal float64 }

var healthy = rates{10, 1000, 90, 9000}

func steady(r rates) func(time.Time) rates { return func(time.Time) rates { return r } }

// A traffic is a stand-in for New Relic whose queries are the names of rates.
type traffic struct {
	at     func(time.Time) rates
	refuse func() error
}

func newTraffic(at func(time.Time) rates) *traffic {
	return &traffic{at, func() error { return nil }}
}

func (tr *traffic) Query(_ context.Context, spec *v1alpha1.NewRelicMetric, _ analysis.Secrets) ([]map[string]any, error) {
	var name string
	var since, until int64
	if _, err := fmt.Sscanf(spec.Query, "%s\nSINCE %d UNTIL %d", &name, &since, &until); err != nil {
		return nil, err
	}
	r := tr.at(time.UnixMilli(since))
	counts := map[string]float64{"canaryBad": r.canaryBad, "canaryTotal": r.canaryTotal, "baselineBad": r.baselineBad, "baselineTotal": r.baselineTotal}
	return []map[string]any{{"count": counts[name]}}, tr.refuse()
}

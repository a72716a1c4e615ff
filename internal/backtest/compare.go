package backtest

import (
	"context"
	"fmt"
	"strconv"
	"sync"
	"time"

	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-rollouts/sluice/analysis"
	"github.com/sluice-rollouts/sluice/analysis/providers/compare"
	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/internal/comparespec"
	"github.com/sluice-rollouts/sluice/internal/runspec"
	"github.com/sluice-rollouts/sluice/internal/sequential"
)

// A compareTrack is the history of a sluice/compare metric. The gate's own
// provider measures it, with the track in the place of Prometheus.
type compareTrack struct {
	metric runspec.Metric
	spec   comparespec.Spec
	run    *v1alpha1.AnalysisRun

	// histories holds the raw samples of each range vector that the gate asks for.
	histories map[string]rawHistory

	// live answers its other queries, on whether a metric or a label exists.
	live source

	mu      sync.Mutex
	answers map[string]answer
	// points holds the ratio that each run ended on.
	points []point
}

type answer struct {
	value model.Value
	err   error
}

type rawHistory struct {
	*history
	width time.Duration
}

func newCompareTrack(metric runspec.Metric, namespace string) (*compareTrack, bool) {
	settings, ok := metric.Spec.Provider.Plugin[comparespec.Name]
	if !ok {
		return nil, false
	}
	spec, _ := comparespec.Parse(nil, settings, namespace) // They have been validated.
	run := &v1alpha1.AnalysisRun{ObjectMeta: metav1.ObjectMeta{Namespace: namespace}}
	return &compareTrack{metric: metric, spec: spec, run: run, histories: map[string]rawHistory{}, answers: map[string]answer{}}, spec.Prometheus != nil
}

func (t *compareTrack) longest() time.Duration { return t.metric.Rules.InitialDelay + t.spec.Longest() }

// tick is 0 because raw samples have no step.
func (t *compareTrack) tick() time.Duration { return 0 }

func (t *compareTrack) load(ctx context.Context, opts Options, progress func(float64)) error {
	t.live = source{opts: opts, server: *t.spec.Prometheus}
	if opts.Lenient {
		t.run.Annotations = map[string]string{v1alpha1.AnnotationLenientVerdicts: "true"}
	}
	// The first run looks at what the baseline did before it.
	start := opts.From.Add(-time.Duration(sequential.HistoryAges[0]) * t.spec.Window)
	selectors := compare.Fetched(t.spec)
	for i, selector := range selectors {
		from := source{opts: opts, server: *t.spec.Prometheus, progress: func(done float64) {
			progress((float64(i) + done) / float64(len(selectors)))
		}}
		query, width := t.spec.RangeVector(selector)
		h, err := from.raw(ctx, query, start, opts.To)
		if err != nil {
			return err
		}
		t.histories[query] = rawHistory{h, width}
	}
	return nil
}

// Query implements compare.Prometheus.
func (t *compareTrack) Query(ctx context.Context, spec *v1alpha1.PrometheusMetric, span promv1.Range, _ analysis.Secrets) (model.Value, promv1.Warnings, error) {
	if h, ok := t.histories[spec.Query]; ok {
		return h.between(span.End.Add(-h.width), span.End), nil, nil
	}
	// Names are spelt the same in every run, so they are asked about once.
	t.mu.Lock()
	defer t.mu.Unlock()
	a, asked := t.answers[spec.Query]
	if !asked {
		a.value, a.err = t.live.ask(ctx, spec.Query, promv1.Range{End: t.live.opts.To})
		t.answers[spec.Query] = a
	}
	return a.value, nil, a.err
}

func (t *compareTrack) measure(ctx context.Context, now time.Time, result *v1alpha1.MetricResult) measurement {
	reading, err := compare.Replay(t).Measure(ctx, analysis.Request{Run: t.run, Metric: t.metric.Spec, Result: *result, Now: now})
	m := measurement{
		Measurement: v1alpha1.Measurement{Phase: reading.Phase, Message: reading.Message, Metadata: reading.State},
		noData:      reading.NoData,
		final:       reading.Final,
	}
	switch {
	case err != nil:
		m.Phase, m.Message = v1alpha1.AnalysisPhaseError, err.Error()
	case !reading.Final:
		m.ResumeAt = &metav1.Time{Time: reading.ResumeAt}
	default:
		p := point{at: now, phase: m.Phase, noData: m.noData}
		ratio, _ := strconv.ParseFloat(reading.Metadata["ratio"], 64) // The gate writes a number.
		p.include(ratio)
		t.mu.Lock()
		defer t.mu.Unlock()
		t.points = append(t.points, p)
	}
	return m
}

func (t *compareTrack) describe(opts Options) Metric {
	m := describePoints(t.metric.Rules, t.points, opts)
	m.SuccessCondition = fmt.Sprintf("ratio < %g, or the canary's rate is under %g", t.spec.Test.Reject, t.spec.Test.Floor)
	m.FailureCondition = fmt.Sprintf("ratio > %g", t.spec.Test.Tolerate)
	return m
}

package backtest

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/internal/condition"
	"github.com/sluice-rollouts/sluice/internal/promql"
	"github.com/sluice-rollouts/sluice/internal/runspec"
	"github.com/sluice-rollouts/sluice/internal/verdict"
)

// A queryTrack is the history of a metric of the prometheus provider.
type queryTrack struct {
	metric  runspec.Metric
	endless time.Duration

	step time.Duration
	// fallback is whether the query has a constant to stand in for no data.
	fallback bool
	// points holds the measurement at each step, already judged.
	points []point
}

func (t *queryTrack) longest() time.Duration {
	rules := t.metric.Rules
	if rules.Count == 0 {
		return rules.InitialDelay + t.endless
	}
	// In floats, since the product may overflow.
	return time.Duration(min(float64(rules.InitialDelay)+float64(rules.Count-1)*float64(rules.Interval), math.MaxInt64/2))
}

func (t *queryTrack) tick() time.Duration {
	tick := gcd(t.metric.Rules.Interval, t.metric.Rules.InitialDelay)
	if r := t.metric.Spec.Provider.Prometheus.RangeQuery; r != nil {
		step, _ := r.Step.Duration() // It has been validated.
		tick = gcd(tick, step)
	}
	return tick
}

func (t *queryTrack) load(ctx context.Context, opts Options, progress func(float64)) error {
	from := source{opts: opts, server: *t.metric.Spec.Provider.Prometheus, progress: progress}
	load := loadInstant
	if from.server.RangeQuery != nil {
		load = loadRange
	}
	at, scalar, err := load(ctx, from)
	if err != nil {
		return err
	}
	t.step, t.fallback = opts.Step, promql.HasFallback(from.server.Query)
	for now := opts.From; !now.After(opts.To); now = now.Add(opts.Step) {
		matrix, err := at(now)
		if err != nil {
			return err
		}
		t.points = append(t.points, t.judge(ctx, now, matrix, scalar, opts.Lenient))
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}

// A reader returns the series that a query would have had at now.
type reader func(now time.Time) (model.Matrix, error)

func loadInstant(ctx context.Context, from source) (at reader, scalar bool, err error) {
	opts, query := from.opts, from.server.Query
	// A range query answers with a matrix whatever the type of its expression,
	// and conditions depend on that type.
	probe, err := from.ask(ctx, query, promv1.Range{End: opts.To})
	if err != nil {
		return nil, false, err
	}
	fetch, width := from.evaluate, opts.Step
	if probe.Type() == model.ValMatrix {
		fetch = from.raw
		if _, width, _, err = splitRange(query); err != nil {
			return nil, false, err
		}
	}
	h, err := fetch(ctx, query, opts.From, opts.To)
	return func(now time.Time) (model.Matrix, error) {
		return h.between(now.Add(-width), now), nil
	}, probe.Type() == model.ValScalar, err
}

func loadRange(ctx context.Context, from source) (at reader, scalar bool, err error) {
	opts, spec := from.opts, from.server.RangeQuery
	bounds := func(now time.Time) (start, end time.Time, err error) {
		if start, err = condition.Time(spec.Start, now); err == nil {
			end, err = condition.Time(spec.End, now)
		}
		if err == nil && end.Before(start) {
			err = fmt.Errorf("rangeQuery.end is before rangeQuery.start at %s", now.Format(time.RFC3339))
		}
		return start.Truncate(opts.Step), end.Truncate(opts.Step), err
	}
	first, _, err := bounds(opts.From)
	if err != nil {
		return nil, false, err
	}
	_, last, err := bounds(opts.To)
	if err != nil {
		return nil, false, err
	}
	if last.Sub(first)/opts.Step > maxPoints {
		return nil, false, fmt.Errorf("rangeQuery spans more than %d steps of %s; raise --step", maxPoints, short(opts.Step))
	}
	stride, _ := spec.Step.Duration() // It has been validated.
	stride = roundUp(stride, opts.Step)
	h, err := from.evaluate(ctx, from.server.Query, first, last)
	return func(now time.Time) (model.Matrix, error) {
		start, end, err := bounds(now)
		if err != nil {
			return nil, err
		}
		return thin(h.between(start.Add(-opts.Step), end), start.UnixMilli(), stride.Milliseconds()), nil
	}, false, err
}

// thin returns the samples whose times, in milliseconds, are a whole number
// of strides from origin.
func thin(matrix model.Matrix, origin, stride int64) (kept model.Matrix) {
	for _, series := range matrix {
		values := slices.DeleteFunc(slices.Clone(series.Values), func(s model.SamplePair) bool { return (int64(s.Timestamp)-origin)%stride != 0 })
		if len(values) > 0 {
			kept = append(kept, &model.SampleStream{Metric: series.Metric, Values: values})
		}
	}
	return kept
}

func (t *queryTrack) judge(ctx context.Context, now time.Time, matrix model.Matrix, scalar, lenient bool) point {
	values, series := promql.Flatten(matrix, t.fallback)
	sample := verdict.Sample{Result: values, Series: series, NoData: len(values) == 0}
	if scalar && len(values) == 1 {
		sample.Result = values[0]
	}
	v := verdict.Judge(ctx, t.metric.Spec, sample, lenient)
	p := point{at: now, phase: v.Phase, noData: !slices.ContainsFunc(values, func(f float64) bool { return !math.IsNaN(f) })}
	p.include(values...)
	switch {
	case v.Reason == "":
	case sample.NoData:
		p.message = "no data for the query: " + v.Reason
	default:
		p.message = fmt.Sprintf("value %.100s: %s", fmt.Sprintf("%.4g", sample.Result), v.Reason)
	}
	return p
}

// measure rounds now down to a step. Retries of errors can outlast the history,
// and then see its last point.
func (t *queryTrack) measure(_ context.Context, now time.Time, _ *v1alpha1.MetricResult) measurement {
	p := t.points[min(int(now.Sub(t.points[0].at)/t.step), len(t.points)-1)]
	return measurement{Measurement: v1alpha1.Measurement{Phase: p.phase, Message: p.message}, noData: p.noData}
}

func (t *queryTrack) describe(opts Options) Metric {
	spec := t.metric.Spec
	m := describePoints(t.metric.Rules, t.points, opts)
	m.SuccessCondition, m.FailureCondition = spec.SuccessCondition, spec.FailureCondition
	return m
}

package compare

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"github.com/sluice-rollouts/sluice/analysis"
	"github.com/sluice-rollouts/sluice/internal/comparespec"
	"github.com/sluice-rollouts/sluice/internal/promql"
)

const (
	// batchSeries of Istio's, at 1.5 KB each, are a third of the largest reply.
	batchSeries = 2000
	// batchText keeps a query under VictoriaMetrics' limit of 16 KiB.
	batchText = 4 << 10
	// specimens is how many series are looked at for a label to divide them by.
	specimens = 200
)

// tooMuch matches how Sluice, Prometheus, Thanos and Mimir say that fewer series might do.
var tooMuch = regexp.MustCompile(`(?i)larger than the limit|too many samples|exceed`)

// A counters is a source with Prometheus' API.
type counters struct {
	server  Prometheus
	spec    comparespec.Spec
	secrets analysis.Secrets
}

func (c counters) ask(ctx context.Context, query string, at time.Time) (model.Value, error) {
	metric := *c.spec.Prometheus
	metric.Query = query
	value, _, err := c.server.Query(ctx, &metric, promv1.Range{End: at}, c.secrets)
	if err != nil {
		return nil, unanswered{err}
	}
	return value, nil
}

func (c counters) vector(ctx context.Context, query string, at time.Time) (model.Vector, error) {
	value, err := c.ask(ctx, query, at)
	if err != nil {
		return nil, err
	}
	vector, ok := value.(model.Vector)
	if !ok {
		return nil, fmt.Errorf("the reply to `%s` is a %s, not a vector", query, value.Type())
	}
	return vector, nil
}

// A scan hands over the series of a selector one at a time, with their raw
// samples from a little before a window to its end. It holds one reply at a
// time, so its memory does not grow with the fleet.
type scan struct {
	counters
	selector promql.Selector
	end      time.Time
	visit    func(*model.SampleStream)
}

// read scans the series of query, which is the selector with the matchers of
// narrowing, by label. It divides them while they are too many for one reply.
func (s scan) read(ctx context.Context, query string, narrowing map[model.LabelName]string) error {
	samples, _ := s.spec.RangeVector(query)
	value, err := s.ask(ctx, samples, s.end)
	if err == nil {
		return s.deliver(value)
	}
	if !tooMuch.MatchString(err.Error()) || throttled(err) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	label, batches, cause := s.divide(ctx, "last_over_time("+samples+")")
	if cause != nil || len(batches) < 2 {
		return cmp.Or(cause, err)
	}
	for _, batch := range batches {
		narrower := map[model.LabelName]string{}
		maps.Copy(narrower, narrowing)
		narrower[label] = batch
		if err := s.read(ctx, s.selector.With(slices.Sorted(maps.Values(narrower))...), narrower); err != nil {
			return err
		}
	}
	return nil
}

func (s scan) deliver(value model.Value) error {
	matrix, ok := value.(model.Matrix)
	if !ok {
		return fmt.Errorf("the reply is a %s, not the samples of counters", value.Type())
	}
	isMarker := func(sample model.SamplePair) bool { return math.IsNaN(float64(sample.Value)) }
	for _, series := range matrix {
		// VictoriaMetrics leaves staleness markers in, as NaN. A backtest shares its samples.
		if slices.ContainsFunc(series.Values, isMarker) {
			series = &model.SampleStream{Metric: series.Metric, Values: slices.DeleteFunc(slices.Clone(series.Values), isMarker)}
		}
		for _, sample := range series.Values {
			if err := checkCount(float64(sample.Value)); err != nil {
				return fmt.Errorf("in %s, %w", series.Metric, err)
			}
		}
		if len(series.Values) > 0 {
			s.visit(series)
		}
	}
	return nil
}

// divide returns matchers on one label, each of which selects a part of series.
func (s scan) divide(ctx context.Context, series string) (model.LabelName, []string, error) {
	some, err := s.vector(ctx, fmt.Sprintf("topk(%d, %s)", specimens, series), s.end)
	if err != nil || len(some) < 2 {
		return "", nil, err
	}
	label := mostVaried(some)
	name := promql.LabelName(string(label))
	sizes, err := s.vector(ctx, fmt.Sprintf("count by (%s) (%s)", name, series), s.end)
	if err != nil {
		return "", nil, err
	}
	var all model.SampleValue
	for _, size := range sizes {
		all += size.Value
	}

	var (
		batches, values []string
		filled          model.SampleValue
		length          int
	)
	flush := func() {
		if len(values) > 0 {
			batches = append(batches, fmt.Sprintf("%s=~%q", name, strings.Join(values, "|")))
		}
		values, filled, length = nil, 0, 0
	}
	for _, size := range sizes {
		value := regexp.QuoteMeta(string(size.Metric[label]))
		if value == "" {
			batches = append(batches, name+`=""`)
			continue
		}
		if filled+size.Value > min(batchSeries, all/2) || length+len(value) > batchText {
			flush()
		}
		values, filled, length = append(values, value), filled+size.Value, length+len(value)+1
	}
	flush()
	return label, batches, nil
}

// mostVaried returns the label that has the most values in series.
func mostVaried(series model.Vector) model.LabelName {
	values := map[model.LabelName]map[model.LabelValue]bool{}
	for _, s := range series {
		for label := range s.Metric {
			values[label] = map[model.LabelValue]bool{}
		}
	}
	for label := range values {
		for _, s := range series {
			values[label][s.Metric[label]] = true
		}
	}
	labels := append([]model.LabelName{model.InstanceLabel}, slices.Sorted(maps.Keys(values))...)
	return slices.MaxFunc(labels, func(a, b model.LabelName) int { return len(values[a]) - len(values[b]) })
}

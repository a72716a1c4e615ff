package prometheus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"github.com/sluice-rollouts/sluice/analysis"
	"github.com/sluice-rollouts/sluice/analysis/internal/subject"
	"github.com/sluice-rollouts/sluice/internal/lookback"
	"github.com/sluice-rollouts/sluice/internal/promql"
)

const (
	// staleAfter is for how long Prometheus answers with a series' last sample.
	staleAfter = 5 * time.Minute
	// victoriaDelay is VictoriaMetrics' default -search.latencyOffset. Asked about
	// now, it answers for that long ago.
	victoriaDelay = 30 * time.Second

	indexLabel = "selector"
)

// lookback returns how far before req.Now the query read data that may be
// another revision's.
func (p *Provider) lookback(ctx context.Context, req analysis.Request, span promv1.Range, victoria bool) (time.Duration, error) {
	first := cmp.Or(span.Start, span.End)
	reach := promql.ReachOf(req.Metric.Provider.Prometheus.Query, first, span.Step, subject.Hashes(req))
	if reach.Window == 0 && len(reach.Latest) == 0 {
		return 0, nil
	}
	before := max(req.Now.Sub(first), 0)
	if victoria {
		before = max(before, victoriaDelay)
	}
	window := before + reach.Window

	// The age of last samples takes a query, so it is asked only while it decides.
	served := req.Now.Sub(req.Subject.ServingSince)
	if len(reach.Latest) == 0 || req.Subject.ServingSince.IsZero() || subject.Lenient(req) || served < window || served > window+staleAfter {
		return window, nil
	}
	oldest, err := p.oldest(ctx, req, reach.Latest, first)
	if _, throttled := errors.AsType[*analysis.Throttled](err); throttled {
		return 0, err
	} else if err != nil {
		return window + staleAfter, nil //nolint:nilerr // The metric's own query worked, so this is no reason to abort.
	}
	return max(window, req.Now.Sub(oldest)), nil
}

// overTime reports whether the query has a window, whichever revision it names.
func overTime(req analysis.Request) bool {
	return promql.ReachOf(req.Metric.Provider.Prometheus.Query, req.Now, 0, lookback.Hashes{}).Window > 0
}

// oldest returns the earliest time that the selectors' last samples at the
// given time speak of.
func (p *Provider) oldest(ctx context.Context, req analysis.Request, selectors []promql.Latest, at time.Time) (time.Time, error) {
	parts := make([]string, len(selectors))
	for i, s := range selectors {
		parts[i] = fmt.Sprintf(`label_replace(min(timestamp(%s)), %q, "%d", "", "")`, s.Selector, indexLabel, i)
	}
	spec := *req.Metric.Provider.Prometheus
	spec.Query = strings.Join(parts, " or ")
	value, _, err := p.Query(ctx, &spec, promv1.Range{End: at}, req.Secrets)
	if err != nil {
		return time.Time{}, err
	}
	oldest := at
	samples, _ := value.(model.Vector)
	for _, sample := range samples {
		i, err := strconv.Atoi(string(sample.Metric[indexLabel]))
		if err != nil || i < 0 || i >= len(selectors) {
			continue
		}
		if since := time.UnixMilli(int64(sample.Value * 1000)).Add(-selectors[i].Window); since.Before(oldest) {
			oldest = since
		}
	}
	return oldest, nil
}

package comparespec

import (
	"errors"
	"strings"

	"github.com/VictoriaMetrics/metricsql"

	"github.com/sluice-rollouts/sluice/internal/promql"
)

var errNotSelector = errors.New(`must select raw counters, such as http_requests_total{code=~"5.."}, with no function, range or operator; the gate sums the increases itself`)

// ParseSelector reads a selector of raw series. A sum of counters falls when a
// pod goes, which cannot be told from a reset, and rate() and increase() extrapolate.
func ParseSelector(query string) (promql.Selector, error) {
	tree, err := promql.Parse(query)
	series, ok := tree.(*metricsql.MetricExpr)
	// The parser takes brackets and comments, which a range cannot follow.
	if err != nil || !ok || len(series.LabelFilterss) == 0 || strings.ContainsAny(quoted.ReplaceAllString(query, ""), "()#") {
		return nil, errNotSelector
	}
	return promql.SelectorOf(series, query)
}

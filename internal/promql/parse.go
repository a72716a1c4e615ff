// Package promql reads queries in PromQL and in VictoriaMetrics' MetricsQL.
package promql

import (
	"errors"
	"fmt"
	"regexp"

	"github.com/VictoriaMetrics/metricsql"
)

// maxLength bounds the depth of the parser's recursion.
const maxLength = 64 << 10

var (
	stringsAndComments = regexp.MustCompile(`(?s)"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|` + "`[^`]*`" + `|#[^\n]*`)

	// The parser expands templates, of which ru and ttf are built in, and a few
	// lines of them can fill any memory. An escape could hide their names.
	templates = regexp.MustCompile(`(?i)\b(with|ru|ttf)\s*\(|\\[^-./]`)

	// standIns replace what Prometheus and Thanos have and MetricsQL lacks with
	// something that reads the same samples.
	standIns = []struct {
		pattern *regexp.Regexp
		with    string
	}{
		{regexp.MustCompile(`\b(double_exponential_smoothing|ts_of_\w+_over_time|xrate|xincrease|xdelta)(\s*\()`), "rate$2"},
		{regexp.MustCompile(`\b(histogram_(?:count|sum|fraction)|info|min_of|max_of)(\s*\()`), "union$2"},
		{regexp.MustCompile(`\blimit_ratio(\s*(?:\(|by\b|without\b))`), "limitk$1"},
		{regexp.MustCompile(`([\]}\w])\s+(?:anchored|smoothed)\b`), "$1"},
	}
)

// Parse returns the syntax tree of query, for its selectors and windows. Some
// functions have other names in it, so it must not be printed and sent.
//
// An error does not mean that a server would refuse the query.
func Parse(query string) (metricsql.Expr, error) {
	if len(query) > maxLength {
		return nil, fmt.Errorf("the query is longer than %d KiB", maxLength>>10)
	}
	if templates.MatchString(stringsAndComments.ReplaceAllString(query, " ")) {
		return nil, errors.New("the query uses MetricsQL's templates")
	}
	tree, err := metricsql.Parse(query)
	if err == nil {
		return tree, nil
	}
	for _, s := range standIns {
		query = s.pattern.ReplaceAllString(query, s.with)
	}
	return metricsql.Parse(query)
}

// Package promql reads queries in PromQL and in VictoriaMetrics' MetricsQL.
package promql

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"

	"github.com/VictoriaMetrics/metricsql"
)

// The parser cannot be interrupted, and a chain of 30,000 operators takes it minutes.
const (
	maxLength    = 16 << 10
	maxOperators = 400
	// maxUnrolled bounds what it compiles: x{999} is a pattern of 999 characters.
	maxUnrolled = 2 << 20
)

var (
	stringsAndComments = regexp.MustCompile(`(?s)"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|` + "`[^`]*`" + `|#[^\n]*`)

	matchers  = regexp.MustCompile(`\{[^{}]*\}`)
	repeat    = regexp.MustCompile(`\{(?:\d+,)?(\d+),?\}`)
	operators = regexp.MustCompile(`(?i)[-+*/%^<>(]|[=!]=|\b(and|or|unless|atan2|if|ifnot|default)\b`)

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
	code := stringsAndComments.ReplaceAllString(query, " ")
	if len(operators.FindAllStringIndex(matchers.ReplaceAllString(code, " "), maxOperators+1)) > maxOperators {
		return nil, fmt.Errorf("the query has more than %d operators and parentheses", maxOperators)
	}
	if unrolled(query) > maxUnrolled {
		return nil, errors.New("the query's regular expressions repeat too much")
	}
	if templates.MatchString(code) {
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

// unrolled returns the most that query can grow to with its counted repeats
// written out. Go refuses those that multiply to over 1,000.
func unrolled(query string) int {
	times := 1
	for _, match := range repeat.FindAllStringSubmatch(query, -1) {
		n, _ := strconv.Atoi(match[1]) // Out of range, it gives the largest int.
		times = min(times*max(min(n, 1000), 1), 1000)
	}
	return len(query) * times
}

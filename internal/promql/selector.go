package promql

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/VictoriaMetrics/metricsql"
	"github.com/prometheus/common/model"
)

// A Matcher is one condition of a selector. The metric's name is one too.
type Matcher struct {
	metricsql.LabelFilter
	pattern *regexp.Regexp
	// bare is whether the label was written with no quotes, whatever its characters.
	bare bool
}

// Accepts reports whether a series with that value is selected. A series that
// lacks the label has the empty value.
func (m Matcher) Accepts(value model.LabelValue) bool {
	if m.IsRegexp {
		return m.pattern.MatchString(string(value)) != m.IsNegative
	}
	return (string(value) == m.Value) != m.IsNegative
}

// On returns a matcher for the same label as m, that accepts only value or, if
// negative, all but it.
func (m Matcher) On(value string, negative bool) Matcher {
	return Matcher{LabelFilter: metricsql.LabelFilter{Label: m.Label, Value: value, IsNegative: negative}, bare: m.bare}
}

func (m Matcher) String() string {
	text := string(m.AppendString(nil))
	if m.bare {
		return text
	}
	operator := map[[2]bool]string{{false, false}: "=", {true, false}: "!=", {false, true}: "=~", {true, true}: "!~"}
	return LabelName(m.Label) + operator[[2]bool{m.IsNegative, m.IsRegexp}] + strconv.Quote(m.Value)
}

// LabelName writes a label's name as a query must have it.
func LabelName(name string) string {
	if model.LegacyValidation.IsValidLabelName(name) {
		return name
	}
	return strconv.Quote(name)
}

// Matchers select the series that all of them accept.
type Matchers []Matcher

// Match reports whether they select series.
func (ms Matchers) Match(series model.Metric) bool {
	return !slices.ContainsFunc(ms, func(m Matcher) bool { return !m.Accepts(series[model.LabelName(m.Label)]) })
}

// Has reports whether m is one of them.
func (ms Matchers) Has(m Matcher) bool {
	return slices.ContainsFunc(ms, func(other Matcher) bool { return other.LabelFilter == m.LabelFilter })
}

// Name returns those that are about the metric's name.
func (ms Matchers) Name() Matchers {
	return slices.DeleteFunc(slices.Clone(ms), func(m Matcher) bool { return m.Label != model.MetricNameLabel })
}

// Describe is String, but for the bare name of a metric, which it leaves bare.
func (ms Matchers) Describe() string {
	if len(ms) == 1 && ms[0].Label == model.MetricNameLabel && !ms[0].IsRegexp && !ms[0].IsNegative {
		return ms[0].Value
	}
	return ms.String()
}

func (ms Matchers) String() string { return Selector{ms}.With() }

// A Selector has one set of Matchers, but for MetricsQL's {a="1" or b="2"}.
type Selector []Matchers

// SelectorOf returns the matchers of series, which is a part of query.
func SelectorOf(series *metricsql.MetricExpr, query string) (_ Selector, err error) {
	selector := make(Selector, len(series.LabelFilterss))
	for i, filters := range series.LabelFilterss {
		for _, f := range filters {
			m := Matcher{LabelFilter: f, bare: !strings.Contains(query, strconv.Quote(f.Label))}
			if f.IsRegexp {
				if m.pattern, err = regexp.Compile("^(?s:" + f.Value + ")$"); err != nil {
					return nil, fmt.Errorf("the pattern for %s: %w", f.Label, err)
				}
			}
			selector[i] = append(selector[i], m)
		}
	}
	return selector, nil
}

// Match reports whether s selects series.
func (s Selector) Match(series model.Metric) bool {
	return slices.ContainsFunc(s, func(ms Matchers) bool { return ms.Match(series) })
}

// Within reports whether s has all the matchers of whole, and so selects only series of it.
func (s Selector) Within(whole Selector) bool {
	return !slices.ContainsFunc(s, func(ms Matchers) bool {
		return !slices.ContainsFunc(whole, func(all Matchers) bool {
			return !slices.ContainsFunc(all, func(m Matcher) bool { return !ms.Has(m) })
		})
	})
}

// With returns s as a query, narrowed by more matchers.
func (s Selector) With(more ...string) string {
	alternatives := make([]string, len(s))
	for i, ms := range s {
		texts := make([]string, len(ms))
		for j, m := range ms {
			texts[j] = m.String()
		}
		alternatives[i] = strings.Join(append(texts, more...), ",")
	}
	return "{" + strings.Join(alternatives, " or ") + "}"
}

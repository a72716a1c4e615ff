package prometheus

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"github.com/sluice-rollouts/sluice/analysis"
	"github.com/sluice-rollouts/sluice/analysis/internal/egress"
	"github.com/sluice-rollouts/sluice/analysis/internal/typos"
	"github.com/sluice-rollouts/sluice/internal/promql"
	"github.com/sluice-rollouts/sluice/internal/spelling"
)

var (
	// forCodes matches a value that is meant to pick HTTP status codes, rightly or not.
	forCodes = regexp.MustCompile(`^[\^(]*(\[[-\d|]+\]|[1-5])([\dxX]{2}|[\dxX]?[.*\[\\])`)
	// Under a label that is not aboutStatus it may be a port, unless it is onlyForCodes.
	aboutStatus  = regexp.MustCompile(`(?i)stat|code|resp`)
	onlyForCodes = regexp.MustCompile(`^[\^(]*([245]|\[[-2-5|]+\])(\.\.|\.\{2\}|\\d|\[0-9\]|xx)|^5(\.[*+]$|0[0-4.]\b)`)
	// occasional matches the labels of a status that most requests do not have.
	occasional = regexp.MustCompile(`(?i)err|grpc|upstream`)
)

// misspelt doubts samples that a typo in the query would explain, if the server
// has a name that was probably meant. PromQL takes a missing label for an empty
// one, so {cdoe=~"5.."} selects no errors and {cdoe!~"5.."} every request.
func (p *Provider) misspelt(ctx context.Context, req analysis.Request, samples []float64) (*analysis.Doubt, error) {
	spec := req.Metric.Provider.Prometheus
	terms := promql.TermsOf(spec.Query)
	measured := func(v float64) bool {
		return !typos.Likely(v) && (!terms.Fills || !slices.Contains(terms.Constants, v))
	}
	if slices.ContainsFunc(samples, measured) {
		return nil, nil
	}
	noData := !slices.ContainsFunc(samples, func(v float64) bool { return !math.IsNaN(v) })
	return p.typos.Doubt(ctx, req, noData, func(ctx context.Context) (string, error) {
		client, err := p.client(spec, req.Secrets, &reply{})
		if err != nil {
			return "", err
		}
		ctx, cancel := context.WithTimeout(ctx, egress.Seconds(spec.Timeout, defaultTimeout))
		defer cancel()
		n := names{client, req.Now, typos.Memo{}, terms.Selectors, len(samples) > 0 && !terms.Fills}
		return typos.First(ctx, terms.Selectors, func(ms promql.Matchers) (string, error) { return n.selector(ctx, ms) })
	})
}

// A names checks the selectors of one query against those that a server has.
type names struct {
	client    promv1.API
	now       time.Time
	memo      typos.Memo
	selectors []promql.Matchers
	// matched is whether the result shows that each selector found some series.
	matched bool
}

func (n names) selector(ctx context.Context, ms promql.Matchers) (string, error) {
	suspects := slices.DeleteFunc(slices.Clone(ms), func(m promql.Matcher) bool {
		return m.Label == model.MetricNameLabel || n.matched && !m.IsNegative && !m.Accepts("") && len(m.Words()) == 1
	})
	if n.matched && len(suspects) == 0 {
		return "", nil
	}
	labels, err := n.list(ctx, "", ms.Name(), typos.Hour)
	if err != nil {
		return "", err
	}
	if len(labels) <= 1 { // VictoriaMetrics lists __name__ even for no series.
		return n.metric(ctx, ms.Name())
	}
	return typos.First(ctx, suspects, func(m promql.Matcher) (string, error) {
		switch {
		case !slices.Contains(labels, m.Label):
			return n.label(ctx, ms, m, labels)
		case spelling.IsStatus(m.Label) && forCodes.MatchString(m.Value):
			return n.status(ctx, ms, m)
		}
		return n.value(ctx, ms, m)
	})
}

// metric checks one that has no series. A counter of errors may have none yet.
func (n names) metric(ctx context.Context, name promql.Matchers) (string, error) {
	if len(name) != 1 || name[0].IsRegexp || name[0].IsNegative {
		return "", nil
	}
	known, err := n.list(ctx, model.MetricNameLabel, nil, typos.Hour)
	written := name[0].Value
	meant := spelling.Meant(written, known)
	for _, other := range []string{written + "_total", written + "_count", strings.TrimSuffix(written, "_total")} {
		if meant == "" && other != written && slices.Contains(known, other) {
			meant = other
		}
	}
	if meant == "" {
		return "", err
	}
	if found, err := n.has(ctx, model.MetricNameLabel, name, written); found || err != nil {
		return "", err
	}
	return fmt.Sprintf("names the metric %s, which has no series; did you mean %s?", written, meant), nil
}

// label checks m, whose label is not among those of its metric. One that only
// errors get, or only other metrics, is near none of them.
func (n names) label(ctx context.Context, ms promql.Matchers, m promql.Matcher, labels []string) (string, error) {
	meant := spelling.Meant(m.Label, labels)
	if meant == "" {
		return n.otherStatus(ctx, ms, m, labels)
	}
	if spelling.Variants(m.Label, meant) && n.allowsFor(m, meant) {
		return "", nil
	}
	if found, err := n.has(ctx, "", ms.Name(), m.Label); err != nil {
		return "", err
	} else if found {
		return n.otherStatus(ctx, ms, m, labels)
	}
	return lacks(ms.Name().Describe(), m, meant), nil
}

// status checks a matcher for status codes. It is not enough that the metric has
// its label: another service may say status where this one says code.
func (n names) status(ctx context.Context, ms promql.Matchers, m promql.Matcher) (string, error) {
	rest := slices.DeleteFunc(slices.Clone(ms), func(other promql.Matcher) bool { return other.Label == m.Label })
	labels, err := n.list(ctx, "", rest, typos.Hour)
	if err != nil {
		return "", err
	}
	if !slices.Contains(labels, m.Label) {
		return n.otherStatus(ctx, rest, m, labels)
	}
	values, err := n.values(ctx, m.Label, rest)
	if !promql.AreStatusCodes(values) {
		return "", err
	}
	return m.MissesCodes(!m.IsNegative), nil
}

// otherStatus finds the label that has the status codes which m looks for in vain.
func (n names) otherStatus(ctx context.Context, ms promql.Matchers, m promql.Matcher, labels []string) (string, error) {
	picksCodes := onlyForCodes.MatchString(m.Value) || forCodes.MatchString(m.Value) && aboutStatus.MatchString(m.Label)
	if !picksCodes || occasional.MatchString(m.Label) {
		return "", nil
	}
	if slices.ContainsFunc(labels, func(label string) bool { return n.allowsFor(m, label) }) {
		return "", nil
	}
	return typos.First(ctx, labels, func(label string) (string, error) {
		if !spelling.IsStatus(label) {
			return "", nil
		}
		values, err := n.values(ctx, label, ms.Name())
		if !promql.AreStatusCodes(values) {
			return "", err
		}
		return lacks(ms.Name().Describe(), m, label), nil
	})
}

// allowsFor reports whether the query has m on that label too, to suit either.
func (n names) allowsFor(m promql.Matcher, label string) bool {
	m.Label = label
	return slices.ContainsFunc(n.selectors, func(ms promql.Matchers) bool { return ms.Has(m) })
}

func lacks(metric string, m promql.Matcher, meant string) string {
	return fmt.Sprintf("names the label %s, which %s does not have; did you mean %s?", m.Label, metric, meant)
}

// value checks the words of m. One that any other metric has is a real one: a
// service with no errors is missing only from their counter.
func (n names) value(ctx context.Context, ms promql.Matchers, m promql.Matcher) (string, error) {
	if !slices.ContainsFunc(m.Words(), spelling.IsText) {
		return "", nil
	}
	values, err := n.values(ctx, m.Label, ms.Name())
	written, meant := m.Misspelt(values)
	if meant == "" {
		return "", err
	}
	where := promql.Matchers{m.On(written, false)}
	if strings.EqualFold(written, meant) { // Exporters differ on GET and get.
		where = append(ms.Name(), where...)
	}
	if found, err := n.has(ctx, m.Label, where, written); found || err != nil {
		return "", err
	}
	return fmt.Sprintf("has %s, but its series have %q; correct it", m, meant), nil
}

// has reports whether the last week's list has name.
func (n names) has(ctx context.Context, label string, ms promql.Matchers, name string) (bool, error) {
	return typos.Lately(func(reach time.Duration) (bool, error) {
		all, err := n.list(ctx, label, ms, reach)
		return slices.Contains(all, name), err
	})
}

func (n names) values(ctx context.Context, label string, ms promql.Matchers) ([]model.LabelValue, error) {
	all, err := n.list(ctx, label, ms, typos.Hour)
	return convert[model.LabelValue](all), err
}

// list returns the values of label among the series that ms select or, with no
// label, the names of their labels.
func (n names) list(ctx context.Context, label string, ms promql.Matchers, reach time.Duration) ([]string, error) {
	var match []string
	if len(ms) > 0 {
		match = []string{ms.String()}
	}
	return n.memo.Get(fmt.Sprint(label, match, reach), func() ([]string, error) {
		if label == "" {
			all, warnings, _, err := n.client.LabelNames(ctx, match, n.now.Add(-reach), n.now)
			return complete(convert[string](all), cmp.Or(err, checkComplete(warnings)))
		}
		all, warnings, _, err := n.client.LabelValues(ctx, label, match, n.now.Add(-reach), n.now)
		return complete(convert[string](all), cmp.Or(err, checkComplete(warnings)))
	})
}

// complete drops a list that may lack names.
func complete(all []string, err error) ([]string, error) {
	if err != nil {
		return nil, err
	}
	return all, nil
}

func convert[To, From ~string](from []From) []To {
	to := make([]To, len(from))
	for i, s := range from {
		to[i] = To(s)
	}
	return to
}

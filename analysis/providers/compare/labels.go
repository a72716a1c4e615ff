package compare

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"github.com/sluice-rollouts/sluice/internal/comparespec"
)

// labelsSeen holds the labels of each metric in a window, and whether all the
// values of a label were HTTP status codes.
type labelsSeen map[model.LabelValue]map[model.LabelName]bool

func (l labelsSeen) add(series model.Metric) {
	labels := l[series[model.MetricNameLabel]]
	if labels == nil {
		labels = map[model.LabelName]bool{}
		l[series[model.MetricNameLabel]] = labels
	}
	for label, value := range series {
		codes, seen := labels[label]
		labels[label] = (codes || !seen) && len(value) == 3 && value >= "100" && value < "600" && strings.Trim(string(value), "0123456789") == ""
	}
}

// find reports whether a metric of that name had the label, and only status codes in it.
func (l labelsSeen) find(name comparespec.Matchers, label string) (found, codes bool) {
	for metric, labels := range l {
		if codes, ok := labels[model.LabelName(label)]; ok && name.Match(model.Metric{model.MetricNameLabel: metric}) {
			return true, codes
		}
	}
	return false, false
}

// misspelt says which metric or label of the queries does not exist, if any.
// PromQL takes a missing label for an empty one, so {cdoe=~"5.."} selects no
// errors and {cdoe!~"5.."} every request, and both look like a sound service.
func (c counters) misspelt(ctx context.Context, w window) (string, error) {
	for i, of := range sides(c.spec) {
		parsed, err := selectorsOf(of.Queries)
		if err != nil {
			return "", err
		}
		tallies := []tally{w.canary, w.baseline}
		check := spelling{c, w.to, parsed.total, tallies[i], tallies[1-i]}
		partName, _ := of.Part()
		for j, selector := range []comparespec.Selector{parsed.total, parsed.part} {
			for _, matchers := range selector {
				field := []string{"total", partName}[j]
				if problem, err := check.selector(ctx, field, matchers); problem != "" || err != nil {
					return of.name + "." + field + " " + problem, err
				}
			}
		}
	}
	return "", nil
}

// A spelling checks the selectors of one side.
type spelling struct {
	counters
	at         time.Time
	total      comparespec.Selector
	own, other tally
}

func (s spelling) selector(ctx context.Context, field string, matchers comparespec.Matchers) (string, error) {
	name := matchers.Name()
	if ok, err := s.exists(ctx, name, model.MetricNameLabel, name); !ok {
		return fmt.Sprintf("names the metric %s, which has no series; correct it, or have the counter start at 0", describeName(name)), err
	}
	sameMetric := slices.ContainsFunc(s.total, func(all comparespec.Matchers) bool { return all.Name().String() == name.String() })
	for _, m := range matchers {
		shared := slices.ContainsFunc(s.total, func(all comparespec.Matchers) bool { return all.Has(m) })
		// Istio leaves this label empty for HTTP, so a whole mesh may be without it.
		grpc := m.Label == "grpc_response_status" && strings.HasPrefix(describeName(name), "istio_")
		if m.Label == model.MetricNameLabel || grpc {
			continue
		}
		with := append(slices.Clone(name), m.On("", true))
		var (
			ok  bool
			err error
		)
		if sameMetric && !shared && s.own.total > 0 {
			ok, err = s.tellsApart(ctx, name, m)
		} else {
			ok, err = s.exists(ctx, name, m.Label, with)
		}
		if !ok {
			return fmt.Sprintf("names the label %s, which its series of %s do not have; correct it", m.Label, describeName(name)), err
		}
		if problem := s.value(field, name, m); problem != "" && !shared {
			return problem, nil
		}
	}
	return "", nil
}

// exists reports whether any series of a metric has the label. with selects those that do.
func (s spelling) exists(ctx context.Context, name comparespec.Matchers, label string, with comparespec.Matchers) (bool, error) {
	own, _ := s.own.labels.find(name, label)
	other, _ := s.other.labels.find(name, label)
	if own || other || len(with) == 0 {
		return true, nil
	}
	return s.ever(ctx, func(reach string) string { return fmt.Sprintf("count(last_over_time(%s[%s]))", with, reach) })
}

// tellsApart reports whether the label of m could tell this side's bad requests
// from its good ones. It is not enough that some series has it: another service,
// or the stable revision, may call its status `code` where this one says `status`.
// But a label that only errors get, such as OpenTelemetry's error_type, is on
// some series of a process and not on others.
func (s spelling) tellsApart(ctx context.Context, name comparespec.Matchers, m comparespec.Matcher) (bool, error) {
	if found, _ := s.own.labels.find(name, m.Label); found {
		return true, nil
	}
	with, without := append(slices.Clone(name), m.On("", true)), append(slices.Clone(name), m.On("", false))
	return s.ever(ctx, func(reach string) string {
		const targets = "count by (job, instance) (last_over_time(%s[%s]))"
		return fmt.Sprintf("count("+targets+" and "+targets+")", with, reach, without, reach)
	})
}

func (s spelling) ever(ctx context.Context, query func(reach string) string) (bool, error) {
	return everTrue(func(reach time.Duration) (bool, error) {
		found, err := s.vector(ctx, query(model.Duration(reach).String()), s.at)
		return len(found) > 0, err
	})
}

// value says what is wrong with the value of m, a matcher that the total lacks,
// where that can be told.
func (s spelling) value(field string, name comparespec.Matchers, m comparespec.Matcher) string {
	if _, codes := s.own.labels.find(name, m.Label); codes && m.Label != model.BucketLabel {
		accepted, all := 0, 0
		for code := 100; code < 600; code, all = code+1, all+1 {
			if m.Accepts(model.LabelValue(strconv.Itoa(code))) {
				accepted++
			}
		}
		// A request that got no response has code 0.
		switch zero := m.Accepts("0"); {
		case field == "bad" && accepted == 0 && !zero:
			return fmt.Sprintf(`has %s, which no status code matches; write it as in %s=~"5.."`, m, m.Label)
		case field == "good" && accepted == all && zero && m.Value != "":
			return fmt.Sprintf(`has %s, which every status code matches; write it as in %s!~"5.."`, m, m.Label)
		}
	}
	if !s.own.unmatched || m.IsRegexp || m.IsNegative || len(s.total) != 1 {
		return ""
	}
	for _, whole := range s.total[0] {
		if whole.Label == m.Label && !whole.Accepts(model.LabelValue(m.Value)) {
			return fmt.Sprintf("matches no series, and has %s where the total has %s; correct it", m, whole)
		}
	}
	return ""
}

func describeName(name comparespec.Matchers) string {
	if len(name) == 1 && !name[0].IsRegexp && !name[0].IsNegative {
		return name[0].Value
	}
	return name.String()
}

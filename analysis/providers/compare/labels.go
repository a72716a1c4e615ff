package compare

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"github.com/sluice-rollouts/sluice/analysis/internal/typos"
	"github.com/sluice-rollouts/sluice/internal/promql"
)

// maxValues bounds what is kept of a label. One that tells outcomes apart has few values.
const maxValues = 64

// labelsSeen holds the labels of each metric in a window, with some of their values.
type labelsSeen map[model.LabelValue]map[model.LabelName]map[model.LabelValue]bool

func (l labelsSeen) add(series model.Metric) {
	name := series[model.MetricNameLabel]
	if l[name] == nil {
		l[name] = map[model.LabelName]map[model.LabelValue]bool{}
	}
	labels := l[name]
	for label, value := range series {
		if labels[label] == nil {
			labels[label] = map[model.LabelValue]bool{}
		}
		if len(labels[label]) < maxValues {
			labels[label][value] = true
		}
	}
}

// values returns those of a label, in the metrics of that name.
func (l labelsSeen) values(name promql.Matchers, label string) (values []model.LabelValue) {
	for metric, labels := range l {
		if name.Match(model.Metric{model.MetricNameLabel: metric}) {
			values = slices.AppendSeq(values, maps.Keys(labels[model.LabelName(label)]))
		}
	}
	slices.Sort(values)
	return values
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
		for j, selector := range []promql.Selector{parsed.total, parsed.part} {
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
	total      promql.Selector
	own, other tally
}

func (s spelling) selector(ctx context.Context, field string, matchers promql.Matchers) (string, error) {
	name := matchers.Name()
	if ok, err := s.exists(ctx, name, model.MetricNameLabel, name); !ok {
		return fmt.Sprintf("names the metric %s, which has no series; correct it, or have the counter start at 0", name.Describe()), err
	}
	sameMetric := slices.ContainsFunc(s.total, func(all promql.Matchers) bool { return all.Name().String() == name.String() })
	for _, m := range matchers {
		shared := slices.ContainsFunc(s.total, func(all promql.Matchers) bool { return all.Has(m) })
		// Istio leaves this label empty for HTTP, so a whole mesh may be without it.
		grpc := m.Label == "grpc_response_status" && strings.HasPrefix(name.Describe(), "istio_")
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
			return fmt.Sprintf("names the label %s, which its series of %s do not have; correct it", m.Label, name.Describe()), err
		}
		if problem := s.value(field, name, m); problem != "" && !shared {
			return problem, nil
		}
	}
	return "", nil
}

// exists reports whether any series of a metric has the label. with selects those that do.
func (s spelling) exists(ctx context.Context, name promql.Matchers, label string, with promql.Matchers) (bool, error) {
	if len(s.own.labels.values(name, label))+len(s.other.labels.values(name, label)) > 0 || len(with) == 0 {
		return true, nil
	}
	return s.ever(ctx, func(reach string) string { return fmt.Sprintf("count(last_over_time(%s[%s]))", with, reach) })
}

// tellsApart reports whether the label of m could tell this side's bad requests
// from its good ones. It is not enough that some series has it: another service,
// or the stable revision, may call its status `code` where this one says `status`.
// But a label that only errors get, such as OpenTelemetry's error_type, is on
// some series of a process and not on others.
func (s spelling) tellsApart(ctx context.Context, name promql.Matchers, m promql.Matcher) (bool, error) {
	if len(s.own.labels.values(name, m.Label)) > 0 {
		return true, nil
	}
	with, without := append(slices.Clone(name), m.On("", true)), append(slices.Clone(name), m.On("", false))
	return s.ever(ctx, func(reach string) string {
		const targets = "count by (job, instance) (last_over_time(%s[%s]))"
		return fmt.Sprintf("count("+targets+" and "+targets+")", with, reach, without, reach)
	})
}

func (s spelling) ever(ctx context.Context, query func(reach string) string) (bool, error) {
	return typos.Ever(func(reach time.Duration) (bool, error) {
		found, err := s.vector(ctx, query(model.Duration(reach).String()), s.at)
		return len(found) > 0, err
	})
}

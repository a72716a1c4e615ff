package compare

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/prometheus/common/model"

	"github.com/sluice-rollouts/sluice/internal/comparespec"
	"github.com/sluice-rollouts/sluice/internal/promql"
)

// selectors are a side's queries, parsed.
type selectors struct{ part, total promql.Selector }

func selectorsOf(q comparespec.Queries) (s selectors, err error) {
	_, part := q.Part()
	if s.part, err = comparespec.ParseSelector(part); err != nil {
		return s, err
	}
	s.total, err = comparespec.ParseSelector(q.Total)
	return s, err
}

// Fetched returns the selectors whose samples the gate asks Prometheus for.
func Fetched(spec comparespec.Spec) (queries []string) {
	for _, q := range []comparespec.Queries{spec.Canary, spec.Baseline} {
		queries = append(queries, q.Total)
		if s, err := selectorsOf(q); err == nil && !s.part.Within(s.total) {
			_, part := q.Part()
			queries = append(queries, part)
		}
	}
	return queries
}

// count sums the increases of a side's raw counters.
func (c counters) count(ctx context.Context, of side, s span) (tally, error) {
	name, query := of.Part()
	own, err := selectorsOf(of.Queries)
	if err != nil {
		return tally{}, fmt.Errorf("%s or total: %w", name, err)
	}
	other, _ := comparespec.ParseSelector(of.other.Total) // Its own turn reports an error.

	t := tally{labels: labelsSeen{}}
	part, total := newGrowth(s), newGrowth(s)
	// A part that is picked out of the same reply cannot be older or newer than its total.
	within := own.part.Within(own.total)
	err = scan{c, own.total, s.to, func(series *model.SampleStream) {
		total.add(series)
		t.labels.add(series.Metric)
		if within && own.part.Match(series.Metric) {
			part.add(series)
		}
		if t.flaw == "" && other.Match(series.Metric) {
			t.flaw = fmt.Sprintf("canary.total and baseline.total both select %s, which hides a difference; make each select only its own revision", series.Metric)
		}
	}}.read(ctx, of.Total, nil)
	if err != nil {
		return tally{}, fmt.Errorf("total: %w", err)
	}
	if !within {
		err = scan{c, own.part, s.to, func(series *model.SampleStream) {
			part.add(series)
			t.labels.add(series.Metric)
			if of.Good == "" || t.flaw != "" {
				return
			}
			if m, ok := own.stray(series.Metric); ok {
				t.flaw = fmt.Sprintf("%s.good counts requests that %[1]s.total leaves out, which hides bad ones; add %s to it", of.name, m)
			}
		}}.read(ctx, query, nil)
		if err != nil {
			return tally{}, fmt.Errorf("%s: %w", name, err)
		}
	}

	t.sum(part.byTarget(total), total.byTarget(total), c.spec.EitherReporter)
	for query, g := range map[string]*growth{of.Total: total, query: part} {
		if !g.silentSince.IsZero() && (g == total || !within) {
			t.silences = append(t.silences, silence{query, g.silentSince})
		}
	}
	return t, nil
}

// stray returns a matcher of the total that the part lacks, if it would leave
// out series, which is of the part.
func (s selectors) stray(series model.Metric) (promql.Matcher, bool) {
	if len(s.total) != 1 || len(s.part) != 1 {
		return promql.Matcher{}, false
	}
	sameMetric := s.total[0].Name().Match(series)
	for _, m := range s.total[0] {
		value, has := series[model.LabelName(m.Label)]
		named := slices.ContainsFunc(s.part[0], func(own promql.Matcher) bool { return own.Label == m.Label })
		// Another metric may come from another job, and with other labels.
		if !m.Accepts(value) && (sameMetric || has && !named) {
			return m, true
		}
	}
	return promql.Matcher{}, false
}

// sum fills in the counts of t from those of each target.
func (t *tally) sum(part, total map[target]float64, eitherReporter bool) {
	if eitherReporter {
		// Both may report one request, and only the waypoint knows where it went.
		keep := model.LabelValue("source")
		for source, n := range total {
			if source.reporter == "waypoint" && n > 0 {
				keep = source.reporter
			}
		}
		drop := func(source target, _ float64) bool { return source.reporter != keep }
		maps.DeleteFunc(part, drop)
		maps.DeleteFunc(total, drop)
	}
	ownPods := true
	for _, source := range sorted(part) {
		_, known := total[source]
		t.part, ownPods = t.part+part[source], ownPods && known
	}
	for _, source := range sorted(total) {
		t.total += total[source]
		t.pods = append(t.pods, share{part[source], total[source]})
		ownPods = ownPods && source.reporter != "source" && source.reporter != "waypoint"
	}
	if !ownPods {
		t.pods = nil
	}
	t.unmatched = len(part) == 0 && t.total > 0
}

// sorted gives sums one order, so that they round the same way each time.
func sorted(sums map[target]float64) []target {
	return slices.SortedFunc(maps.Keys(sums), func(a, b target) int {
		return cmp.Or(cmp.Compare(a.job, b.job), cmp.Compare(a.instance, b.instance), cmp.Compare(a.reporter, b.reporter))
	})
}

// A silence is that of series whose samples stop before a window's end. They
// are gone, or their samples are still on the way.
type silence struct {
	selector string
	since    time.Time
}

// late reports whether samples of w are still to come. Remote write sends series
// apart, so the errors of a window can arrive minutes after its successes.
func (c counters) late(ctx context.Context, w window, now time.Time) (bool, error) {
	for _, s := range slices.Concat(w.canary.silences, w.baseline.silences) {
		if !now.Before(s.since.Add(c.spec.Lag + patience(c.spec))) {
			continue
		}
		// A selector with no range leaves out the series that are marked as gone.
		behind, err := c.vector(ctx, fmt.Sprintf("count((timestamp(%s) < %d) and %[1]s)", s.selector, w.to.Unix()), now)
		if throttled(err) {
			return false, err
		}
		// The query fails if two metrics have the same labels, and waiting is safe.
		if err != nil || len(behind) > 0 {
			return true, nil //nolint:nilerr // As said above.
		}
	}
	return false, nil
}

// patience is how much longer than lag a series that has stopped is waited for.
func patience(spec comparespec.Spec) time.Duration { return min(10*spec.Window, 5*time.Minute) }

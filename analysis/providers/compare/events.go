package compare

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/sluice-rollouts/sluice/analysis"
	"github.com/sluice-rollouts/sluice/analysis/internal/typos"
	"github.com/sluice-rollouts/sluice/internal/comparespec"
	"github.com/sluice-rollouts/sluice/internal/nrql"
)

// An events is New Relic as a source.
type events struct {
	server  NewRelic
	spec    comparespec.Spec
	secrets analysis.Secrets
}

// ask runs query on a span, of which SINCE includes its instant and UNTIL does not.
func (e events) ask(ctx context.Context, query string, s span, suffix string) (float64, error) {
	metric := *e.spec.NewRelic
	// On a line of its own, in case the query ends in a comment.
	metric.Query = fmt.Sprintf("%s\nSINCE %d UNTIL %d%s", query, s.from.UnixMilli(), s.to.UnixMilli(), suffix)
	rows, err := e.server.Query(ctx, &metric, e.secrets)
	if err != nil {
		return 0, unanswered{err}
	}
	if len(rows) == 1 && len(rows[0]) == 1 {
		for _, value := range rows[0] {
			// The sum of no events is null.
			if n, ok := value.(float64); ok || value == nil {
				return n, checkCount(n)
			}
		}
	}
	return 0, errors.New("the query must give one number, as SELECT count(*) does")
}

// count takes its rate from the queries, but only as much evidence as there are
// stored events: 10 errors in 1,000 sampled requests stay that, even if they
// stand for a million.
func (e events) count(ctx context.Context, of side, s span) (t tally, err error) {
	name, part := of.Part()
	// Agents cap each event type apart. With 100 TransactionErrors a minute at
	// most, a canary that fails all of 10,000 requests would show 1%.
	apart := nrql.Parse(part).From() != nrql.Parse(of.Total).From()
	scale := 1.0
	count := func(text string) (float64, error) {
		query := nrql.Parse(text)
		unscaled, scaled := query.Unscaled()
		suffix := ""
		if apart && !query.Extrapolates() && !e.spec.Test.Lenient {
			suffix, scaled = " EXTRAPOLATE", true
		}
		n, err := e.ask(ctx, text, s, suffix)
		if err != nil || !scaled || n == 0 || e.spec.Test.Lenient {
			return n, err
		}
		stored, err := e.ask(ctx, unscaled, s, "")
		scale = max(scale, n/max(stored, 1))
		return n, err
	}
	if t.part, err = count(part); err != nil {
		return t, fmt.Errorf("%s: %w", name, err)
	}
	if t.total, err = count(of.Total); err != nil {
		return t, fmt.Errorf("total: %w", err)
	}
	t.part, t.total = t.part/scale, t.total/scale
	return t, nil
}

// late cannot tell: events leave no gap that shows that more are to come.
func (events) late(context.Context, window, time.Time) (bool, error) { return false, nil }

// misspelt says which event type or attribute of the queries does not exist, if
// any. NRQL takes a missing attribute for null, and counts no events as 0.
func (e events) misspelt(ctx context.Context, w window) (string, error) {
	answers := map[string]bool{}
	ever := func(from string, conditions ...string) (found bool, err error) {
		query := "SELECT count(*) FROM " + from
		if where := strings.TrimPrefix(strings.Join(conditions, " AND "), " AND "); where != "" {
			query += " WHERE " + where
		}
		if found, asked := answers[query]; asked {
			return found, nil
		}
		answers[query], err = typos.Ever(func(reach time.Duration) (bool, error) {
			n, err := e.ask(ctx, query, span{from: w.to.Add(-reach), to: w.to}, "")
			return n > 0, err
		})
		return answers[query], err
	}
	for i, of := range sides(e.spec) {
		check := attributes{ever, nrql.Parse(of.Total), nrql.Parse(of.other.Total), []tally{w.canary, w.baseline}[i].total > 0}
		partName, part := of.Part()
		for j, query := range []string{of.Total, part} {
			field := of.name + "." + []string{"total", partName}[j]
			for _, name := range nrql.Parse(query).Names() {
				switch ok, err := check.exists(name, j == 1); {
				case ok:
				case name.Attribute == "":
					return fmt.Sprintf("%s names the event type %s, which has no events; correct it", field, name.From), err
				default:
					return fmt.Sprintf("%s names the attribute %s, which its %s events do not have; correct it", field, name.Attribute, name.From), err
				}
			}
		}
	}
	return "", nil
}

// An attributes checks the names in the queries of one side.
type attributes struct {
	ever       func(from string, conditions ...string) (bool, error)
	own, other nrql.Query
	// busy is whether the side has requests, in which to look.
	busy bool
}

func (a attributes) exists(name nrql.Name, inPart bool) (bool, error) {
	if name.Attribute == "" {
		return a.ever(name.From)
	}
	set := name.Attribute + " IS NOT NULL"
	// A sound service lacks what only errors carry, so any of the account's will do.
	occasional := name.Tested || strings.Contains(strings.ToLower(name.Attribute), "error")
	if !inPart || !a.busy || occasional || name.From != a.own.From() || name.From == "Metric" {
		return a.ever(name.From, set)
	}
	// Any other must be on this side's own events, since agents and their versions
	// differ: one's httpResponseCode is another's http.statusCode.
	if found, err := a.ever(name.From, a.own.Where(), set); found || err != nil {
		return found, err
	}
	// If the other side has it on some events only, it may be a sign of trouble too.
	if found, err := a.ever(name.From, a.other.Where(), set); !found {
		return false, err
	}
	return a.ever(name.From, a.other.Where(), name.Attribute+" IS NULL")
}

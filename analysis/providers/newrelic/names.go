package newrelic

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sluice-rollouts/sluice/analysis"
	"github.com/sluice-rollouts/sluice/analysis/internal/typos"
	"github.com/sluice-rollouts/sluice/internal/nrql"
	"github.com/sluice-rollouts/sluice/internal/spelling"
)

// maxValues is the most that uniques() gives by default. A list so long may be cut.
const maxValues = 1000

// misspelt doubts rows that a typo in the query would explain, if the account has
// a name that was probably meant. NRQL takes a missing attribute for null, so
// WHERE eror selects no errors, just as it does of a sound service.
func (p *Provider) misspelt(ctx context.Context, req analysis.Request, query nrql.Query, rows []map[string]any, noData bool) (*analysis.Doubt, error) {
	likely := isLikelyTypo
	if query.Counts() != nil {
		likely = isNullOrZero // A count of 1 or 100 is no ratio.
	}
	// Each column has conditions of its own, so one is enough.
	if !slices.ContainsFunc(columns(rows), func(column []map[string]any) bool { return every(column, likely) }) {
		return nil, nil
	}
	return p.typos.Doubt(ctx, req, noData, func(ctx context.Context) (string, error) {
		n := names{query, query.Names(), typos.Memo{}, func(text string) ([]map[string]any, error) {
			spec := *req.Metric.Provider.NewRelic
			spec.Query = text
			return p.Query(ctx, &spec, req.Secrets)
		}}
		return typos.First(ctx, n.all, func(name nrql.Name) (string, error) { return n.check(ctx, name) })
	})
}

func isLikelyTypo(value any) bool {
	number, ok := value.(float64)
	return value == nil || ok && typos.Likely(number)
}

// A names checks those of one query against those that an account has.
type names struct {
	query nrql.Query
	all   []nrql.Name
	memo  typos.Memo
	ask   func(query string) ([]map[string]any, error)
}

func (n names) check(ctx context.Context, name nrql.Name) (string, error) {
	known, err := n.attributes(name.From)
	written := strings.Trim(name.Attribute, "`")
	switch {
	case err != nil || written == "" && len(known) > 0:
		return "", err
	case written == "":
		return n.eventType(name.From)
	case slices.Contains(known, written):
		return n.values(ctx, name)
	}
	// Agents differ: one's httpResponseCode is another's http.statusCode.
	if spelling.IsStatus(written) && strings.Contains(strings.ToLower(written), "http") {
		statuses := slices.DeleteFunc(slices.Clone(known), func(other string) bool { return !spelling.IsStatus(other) })
		if len(statuses) > 0 && !slices.ContainsFunc(statuses, n.reads) {
			return lacks(name, statuses[0]), nil
		}
		return "", nil
	}
	meant := spelling.Meant(written, known)
	if meant == "" || spelling.Variants(written, meant) && n.reads(meant) {
		return "", nil
	}
	// A sound service lacks what only errors carry, so any of the account's events will do.
	found, err := typos.Ever(func(reach time.Duration) (bool, error) {
		all, err := n.list("SELECT keyset() FROM "+name.From, reach, "key")
		return slices.Contains(all, written), err
	})
	if found || err != nil {
		return "", err
	}
	return lacks(name, meant), nil
}

func lacks(name nrql.Name, meant string) string {
	return fmt.Sprintf("names the attribute %s, which its %s events do not have; did you mean %s?", name.Attribute, name.From, meant)
}

func (n names) reads(attribute string) bool {
	return slices.ContainsFunc(n.all, func(name nrql.Name) bool { return strings.Trim(name.Attribute, "`") == attribute })
}

// attributes returns those of the events that the query selects or, if it selects
// none, of all of their type.
func (n names) attributes(from string) ([]string, error) {
	keys := "SELECT keyset() FROM " + from
	if where := n.query.Where(); where != "" && from == n.query.From() {
		if own, err := n.list(keys+" WHERE "+where, typos.Hour, "key"); len(own) > 0 || err != nil {
			return own, err
		}
	}
	return n.list(keys, typos.Hour, "key")
}

// eventType checks one that has no events, as TransactionError may not.
func (n names) eventType(from string) (string, error) {
	known, err := n.list("SHOW EVENT TYPES", typos.Week, "eventType")
	if meant := spelling.Meant(strings.Trim(from, "`"), known); meant != "" {
		return fmt.Sprintf("names the event type %s, which has no events; did you mean %s?", from, meant), nil
	}
	return "", err
}

func (n names) values(ctx context.Context, name nrql.Name) (string, error) {
	query, column := fmt.Sprintf("SELECT uniques(%s) FROM %s", name.Attribute, name.From), "uniques."+strings.Trim(name.Attribute, "`")
	return typos.First(ctx, name.Values, func(written string) (string, error) {
		if !spelling.IsText(written) {
			return "", nil
		}
		known, err := n.list(query, typos.Hour, column)
		meant := spelling.Meant(written, known)
		if meant == "" || len(known) >= maxValues {
			return "", err
		}
		found, err := typos.Lately(func(reach time.Duration) (bool, error) {
			all, err := n.list(query, reach, column)
			return slices.Contains(all, written), err
		})
		if found || err != nil {
			return "", err
		}
		return fmt.Sprintf("compares %s with %q, but its events have %q; correct it", name.Attribute, written, meant), nil
	})
}

// list returns the strings in one column of a query's rows.
func (n names) list(query string, reach time.Duration, column string) ([]string, error) {
	query = fmt.Sprintf("%s SINCE %.0f hours ago", query, reach.Hours())
	return n.memo.Get(query, func() (all []string, err error) {
		rows, err := n.ask(query)
		for _, row := range rows {
			items, _ := row[column].([]any)
			for _, item := range append(items, row[column]) {
				if text, ok := item.(string); ok {
					all = append(all, text)
				}
			}
		}
		return all, err
	})
}

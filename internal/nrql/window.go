package nrql

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sluice-rollouts/sluice/internal/lookback"
)

// defaultWindow is that of a query with no SINCE.
const defaultWindow = time.Hour

var secondsIn = map[string]float64{
	"millisecond": 0.001, "second": 1, "minute": 60, "hour": 3600, "day": 86400, "week": 7 * 86400, "month": 30 * 86400,
}

// Lookback returns how far before now q reads events that may be another revision's.
func (q Query) Lookback(now time.Time, hashes lookback.Hashes) time.Duration {
	if len(q.body("FROM")) == 0 {
		return lookback.Unknown
	}
	return hashes.Of(q.selections(now, defaultWindow, nil)...)
}

// selections returns those of q and its subqueries, which inherit its window.
// outer tells what the queries that read from q are confined to.
func (q Query) selections(now time.Time, window time.Duration, outer func(string) bool) (all []lookback.Selection) {
	if since := q.body("SINCE"); since != nil {
		window = ago(since, now)
	}
	if compare := q.body("COMPARE"); len(compare) > 0 {
		window += ago(compare[1:], now)
	}
	only := func(hash string) bool {
		return outer != nil && outer(hash) ||
			slices.ContainsFunc(q.clauses, func(c clause) bool { return c.keyword == "WHERE" && confines(c.tokens[1:], hash) })
	}
	if from := q.body("FROM"); len(from) == 1 && from[0].isGroup() {
		all = Query{q.text, clausesOf(from[0].inside)}.selections(now, window, only)
	} else {
		all = append(q.subqueries(from, now, window), lookback.Selection{Window: window, Only: only})
	}
	for _, c := range q.clauses {
		if c.keyword != "FROM" {
			all = append(all, q.subqueries(c.tokens, now, window)...)
		}
	}
	return all
}

func (q Query) subqueries(in tokens, now time.Time, window time.Duration) (all []lookback.Selection) {
	for _, t := range in {
		if sub := (Query{q.text, clausesOf(t.inside)}); len(sub.body("FROM")) > 0 {
			all = append(all, sub.selections(now, window, nil)...)
		} else {
			all = append(all, q.subqueries(t.inside, now, window)...)
		}
	}
	return all
}

// ago reads 5 minutes ago, a time in milliseconds, or a date with its zone.
func ago(when tokens, now time.Time) time.Duration {
	if len(when) == 0 {
		return lookback.Unknown
	}
	n, err := strconv.ParseFloat(when[0].text, 64)
	if len(when) == 3 && err == nil && when[2].is("ago") {
		if unit, ok := secondsIn[strings.TrimSuffix(strings.ToLower(when[1].text), "s")]; ok {
			return lookback.Seconds(n * unit)
		}
	}
	if len(when) == 1 && err == nil {
		return lookback.Seconds((float64(now.UnixMilli()) - n) / 1000)
	}
	date, _ := when[0].literal()
	for _, layout := range []string{time.RFC3339, "2006-01-02 15:04:05 -0700", "2006-01-02 15:04:05-0700"} {
		if t, err := time.Parse(layout, date); err == nil {
			return lookback.Seconds(now.Sub(t).Seconds())
		}
	}
	return lookback.Unknown
}

// confines reports whether every event that meets condition names hash.
func confines(condition tokens, hash string) bool {
	return !slices.ContainsFunc(condition.split("OR"), func(choice tokens) bool {
		return !slices.ContainsFunc(choice.split("AND"), func(term tokens) bool { return termConfines(term, hash) })
	})
}

func termConfines(term tokens, hash string) bool {
	if len(term) == 1 && term[0].isGroup() {
		return confines(term[0].inside, hash)
	}
	if len(term) != 3 {
		return false
	}
	names := func(value tokens) bool {
		if len(value) != 1 {
			return false
		}
		text, ok := value[0].literal()
		return ok && lookback.Names(text, hash)
	}
	switch operator := term[1]; {
	case operator.is("="), operator.is("LIKE"):
		return names(term[2:])
	case operator.is("RLIKE"):
		pattern, ok := term[2].literal()
		return ok && lookback.PatternNames(pattern, hash)
	case operator.is("IN"):
		return !slices.ContainsFunc(term[2].inside.split(","), func(value tokens) bool { return !names(value) })
	default:
		return false
	}
}

// Package nrql reads as much of a query in New Relic's language as gates need:
// its clauses, its window and what it selects. It does not check a query.
package nrql

import (
	"slices"
	"strings"
)

// maxLength is far above what New Relic accepts, and bounds recursion.
const maxLength = 64 << 10

var (
	// selecting are the clauses that say which events a query reads, and shaping the rest.
	selecting = []string{"FROM", "WHERE", "WITH", "SINCE", "UNTIL"}
	shaping   = []string{"SELECT", "FACET", "TIMESERIES", "SLIDE", "COMPARE", "ORDER", "LIMIT", "OFFSET", "EXTRAPOLATE", "PREDICT", "RAW"}
)

// A Query is split into clauses. One that cannot be read has none.
type Query struct {
	text    string
	clauses []clause
}

// A clause starts with its keyword.
type clause struct {
	keyword string
	tokens  tokens
}

// Parse splits text into its clauses.
func Parse(text string) Query {
	if len(text) > maxLength {
		return Query{}
	}
	all, ok := scan(text)
	if !ok {
		return Query{}
	}
	return Query{text, clausesOf(all)}
}

func clausesOf(all tokens) (clauses []clause) {
	for i, t := range all {
		continues := i > 0 && (all[i-1].is("AS") || t.is("WITH") && all[i-1].is("COMPARE"))
		switch {
		case !continues && (slices.ContainsFunc(selecting, t.is) || slices.ContainsFunc(shaping, t.is)):
			clauses = append(clauses, clause{strings.ToUpper(t.text), tokens{t}})
		case len(clauses) == 0:
			return nil
		default:
			last := &clauses[len(clauses)-1]
			last.tokens = append(last.tokens, t)
		}
	}
	return clauses
}

// body returns what follows the keyword in its first clause.
func (q Query) body(keyword string) tokens {
	for _, c := range q.clauses {
		if c.keyword == keyword {
			return c.tokens[1:]
		}
	}
	return nil
}

// Counts returns the keys of q's result if it selects only bare counts and sums,
// which are truly 0 when there are no events. Otherwise it returns nil.
func (q Query) Counts() (keys []string) {
	for _, item := range q.body("SELECT").split(",") {
		aliased := len(item) == 4 && item[2].is("AS")
		if len(item) != 2 && !aliased || !item[1].isGroup() || !slices.ContainsFunc([]string{"count", "uniqueCount", "sum"}, item[0].is) {
			return nil
		}
		key := item[0].text
		if args := item[1].inside; aliased {
			key = strings.Trim(item[3].text, "'\"`")
		} else if len(args) > 0 && !args[0].is("*") {
			key += "." + strings.Trim(args[0].text, "`")
		} else {
			key = "count"
		}
		keys = append(keys, key)
	}
	return keys
}

// CountEvents returns a query for the number of events that q reads, or "" if it
// has no FROM.
func (q Query) CountEvents() string {
	if len(q.body("FROM")) == 0 {
		return ""
	}
	var parts []string
	for _, c := range q.clauses {
		if c.keyword == "SELECT" {
			parts = append(parts, "SELECT count(*)")
		} else if slices.Contains(selecting, c.keyword) {
			parts = append(parts, c.tokens.in(q.text))
		}
	}
	return strings.Join(parts, " ")
}

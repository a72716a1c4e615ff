package nrql

import (
	"regexp"
	"slices"
	"strings"
)

var (
	identifier = regexp.MustCompile("^(?:[\\pL_$][\\pL\\pN_.$:]*[^:]|[\\pL_]|`.+`)$")
	number     = regexp.MustCompile(`^[\d.]+$`)
	reserved   = []string{"AND", "OR", "NOT", "IS", "NULL", "TRUE", "FALSE", "IN", "LIKE", "RLIKE", "AS", "WHERE", "TIMEZONE", "METRIC_FORMAT"}
)

// A Name is an event type or an attribute that a query relies on.
type Name struct {
	// From lists event types, and Attribute is one of theirs or empty. Both are as written.
	From, Attribute string
	// Tested means that the query asks whether the attribute is set, as with IS TRUE.
	Tested bool
	// Values are the strings that it is compared with, by =, != or IN.
	Values []string
}

// From returns q's event types as written, or "" if it reads a subquery or a join.
func (q Query) From() string {
	from := q.body("FROM")
	if slices.ContainsFunc(from.split(","), func(item tokens) bool { return len(item) != 1 || item[0].isGroup() }) {
		return ""
	}
	return from.in(q.text)
}

// Where returns the condition that q's events meet, or "" if it has none or defines names for it.
func (q Query) Where() string {
	var conditions []string
	for _, c := range q.clauses {
		if c.keyword == "WITH" {
			return ""
		} else if c.keyword == "WHERE" && len(c.tokens) > 1 {
			conditions = append(conditions, "("+c.tokens[1:].in(q.text)+")")
		}
	}
	return strings.Join(conditions, " AND ")
}

// Names returns what q and its subqueries name, each event type before its attributes.
func (q Query) Names() (names []Name) {
	from := q.From()
	if from != "" {
		for _, item := range q.body("FROM").split(",") {
			names = append(names, Name{From: item[0].text})
		}
	}
	var aliases []string
	var visit func(in tokens, attributes bool)
	visit = func(in tokens, attributes bool) {
		for i, t := range in {
			switch sub := (Query{q.text, clausesOf(t.inside)}); {
			case len(sub.body("FROM")) > 0:
				names = append(names, sub.Names()...)
			case t.isGroup():
				visit(t.inside, attributes)
			case i > 0 && in[i-1].is("AS"):
				aliases = append(aliases, t.text)
			case attributes && in.isAttribute(i):
				names = append(names, Name{from, t.text, i+1 < len(in) && in[i+1].is("IS"), in[i+1:].compared()})
			case attributes && i > 1 && in[i-2].is("metricName") && in[i-1].is("="):
				if metric, ok := t.literal(); ok && !strings.Contains(metric, "`") {
					names = append(names, Name{from, "`" + metric + "`", true, nil})
				}
			}
		}
	}
	for _, c := range q.clauses {
		visit(c.tokens[1:], from != "" && slices.Contains([]string{"SELECT", "WHERE", "WITH"}, c.keyword))
	}
	return slices.DeleteFunc(names, func(n Name) bool { return n.From == from && slices.Contains(aliases, n.Attribute) })
}

// compared returns the strings in the comparison that ts start with, if any.
func (ts tokens) compared() (values []string) {
	if len(ts) > 0 && ts[0].is("NOT") {
		ts = ts[1:]
	}
	if len(ts) < 2 || !slices.ContainsFunc([]string{"=", "!=", "IN"}, ts[0].is) {
		return nil
	}
	for _, t := range append(tokens{ts[1]}, ts[1].inside...) {
		if value, ok := t.literal(); ok {
			values = append(values, value)
		}
	}
	return values
}

func (ts tokens) isAttribute(i int) bool {
	_, isText := ts[i].literal()
	function := i+1 < len(ts) && ts[i+1].isGroup()
	unit := i > 0 && number.MatchString(ts[i-1].text)
	return identifier.MatchString(ts[i].text) && !isText && !function && !unit && !slices.ContainsFunc(reserved, ts[i].is)
}

// Extrapolates reports whether q makes up for the events that agents did not send.
func (q Query) Extrapolates() bool {
	return slices.ContainsFunc(q.clauses, func(c clause) bool { return c.keyword == "EXTRAPOLATE" })
}

// Unscaled returns q with no EXTRAPOLATE and no factor on what it selects, so
// that it counts the events that are stored. It reports whether q had either.
func (q Query) Unscaled() (text string, scaled bool) {
	var parts []string
	for _, c := range q.clauses {
		if c.keyword == "EXTRAPOLATE" {
			scaled = true
			continue
		}
		part := c.tokens.in(q.text)
		if c.keyword == "SELECT" {
			// As in count(*) * 10, count(*) / 0.1 and rate(count(*), 1 hour).
			if inner := c.tokens.onlyCount(q.text); inner != "" && inner != c.tokens[1:].split("AS")[0].in(q.text) {
				part, scaled = "SELECT "+inner, true
			}
		}
		parts = append(parts, part)
	}
	if !scaled {
		return q.text, false
	}
	return strings.Join(parts, " "), true
}

// onlyCount returns the call of count or filter in a SELECT clause that has one,
// and otherwise only numbers. If not, it returns "".
func (ts tokens) onlyCount(query string) (call string) {
	item := ts[1:].split("AS")[0]
	for i := 0; i < len(item); i++ {
		switch t := item[i]; {
		case t.is("*") || t.is("/") || number.MatchString(t.text):
		case call != "" || i+1 == len(item) || !item[i+1].isGroup():
			return ""
		case t.is("count") || t.is("filter"):
			call, i = item[i:i+2].in(query), i+1
		case t.is("rate"):
			call, i = append(tokens{t}, item[i+1].inside.split(",")[0]...).onlyCount(query), i+1
		default:
			return ""
		}
	}
	return call
}

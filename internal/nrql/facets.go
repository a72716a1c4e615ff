package nrql

import "slices"

// How many facets New Relic sends with no LIMIT, and with LIMIT MAX.
const (
	DefaultFacets = 10
	MaxFacets     = 5000
)

// AllFacets returns q with LIMIT MAX after each FACET that has no LIMIT, or "" if
// it has none. nested is whether one is in a subquery, where no result shows a cut.
func (q Query) AllFacets() (text string, nested bool) {
	own := q.facetsEnd()
	var ends []int
	var visit func(in tokens)
	visit = func(in tokens) {
		for _, t := range in {
			ends = append(ends, Query{q.text, clausesOf(t.inside)}.facetsEnd()...)
			visit(t.inside)
		}
	}
	for _, c := range q.clauses {
		visit(c.tokens)
	}
	if nested, ends = len(ends) > 0, append(ends, own...); len(ends) == 0 {
		return "", false
	}
	slices.Sort(ends)
	text = q.text
	for _, end := range slices.Backward(ends) {
		text = text[:end] + " LIMIT MAX" + text[end:]
	}
	return text, nested
}

// facetsEnd returns the offset of the end of q, if it has a FACET and no LIMIT.
func (q Query) facetsEnd() []int {
	if len(q.body("FACET")) == 0 || len(q.body("LIMIT")) > 0 {
		return nil
	}
	all := q.clauses[len(q.clauses)-1].tokens
	last := all[len(all)-1]
	return []int{last.offset + len(last.text)}
}

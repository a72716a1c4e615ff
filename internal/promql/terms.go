package promql

import (
	"slices"
	"strings"

	"github.com/VictoriaMetrics/metricsql"
)

// Terms are the parts of a query in which a typo can hide.
type Terms struct {
	// Selectors are those that name a metric, once each.
	Selectors []Matchers
	// Constants are its numbers, any of which may stand in for no data.
	Constants []float64
	// Fills is whether it can have a value although a selector finds nothing.
	Fills bool
}

// TermsOf reads query. One that cannot be parsed has none.
func TermsOf(query string) (terms Terms) {
	tree, err := Parse(query)
	if err != nil {
		return terms
	}
	seen := map[string]bool{}
	metricsql.VisitAll(tree, func(node metricsql.Expr) {
		switch n := node.(type) {
		case *metricsql.MetricExpr:
			selector, _ := SelectorOf(n, query) // The parser has checked its patterns.
			terms.Fills = terms.Fills || len(selector) > 1
			for _, ms := range selector {
				if text := ms.String(); len(ms.Name()) > 0 && !seen[text] {
					seen[text], terms.Selectors = true, append(terms.Selectors, ms)
				}
			}
		case *metricsql.NumberExpr:
			terms.Constants = append(terms.Constants, n.N)
		case *metricsql.FuncExpr:
			terms.Fills = terms.Fills || slices.Contains([]string{"absent", "absent_over_time", "scalar", "union", ""}, strings.ToLower(n.Name))
		case *metricsql.BinaryOpExpr:
			terms.Fills = terms.Fills || keepsUnmatched(n)
		}
	})
	return terms
}

// keepsUnmatched reports whether n keeps series that its other side lacks.
func keepsUnmatched(n *metricsql.BinaryOpExpr) bool {
	return slices.Contains([]string{"or", "unless", "default", "ifnot"}, strings.ToLower(n.Op)) || n.FillLeft != nil || n.FillRight != nil
}

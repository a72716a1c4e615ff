package promql

import (
	"github.com/VictoriaMetrics/metricsql"
	"github.com/prometheus/common/model"

	"github.com/sluice-rollouts/sluice/internal/verdict"
)

// Flatten returns the values of all series as one list, which is a metric's
// result, and the series apart if there are several. With fallback, one that
// has no labels is the query's constant, and is not among those.
func Flatten(matrix model.Matrix, fallback bool) (values []float64, series []verdict.Series) {
	size := 0
	for _, stream := range matrix {
		size += len(stream.Values)
	}
	values = make([]float64, 0, size)
	for _, stream := range matrix {
		start := len(values)
		for _, sample := range stream.Values {
			values = append(values, float64(sample.Value))
		}
		if constant := fallback && len(stream.Metric) == 0; len(matrix) > 1 && len(values) > start && !constant {
			series = append(series, verdict.Series{Name: stream.Metric, Result: values[start:]})
		}
	}
	return values, series
}

// HasFallback reports whether query has a constant to stand in for no data, as
// in x or vector(0). If x has labels, the reply holds the constant beside it.
func HasFallback(query string) (found bool) {
	tree, err := Parse(query)
	if err != nil {
		return false
	}
	// Operands are visited before what they are in.
	reads := map[metricsql.Expr]bool{}
	metricsql.VisitAll(tree, func(node metricsql.Expr) {
		var operands []metricsql.Expr
		switch n := node.(type) {
		case *metricsql.MetricExpr:
			reads[node] = true
		case *metricsql.RollupExpr:
			operands = []metricsql.Expr{n.Expr}
		case *metricsql.FuncExpr:
			operands = n.Args
		case *metricsql.AggrFuncExpr:
			operands = n.Args
		case *metricsql.BinaryOpExpr:
			operands = []metricsql.Expr{n.Left, n.Right}
			found = found || n.Op == "or" && reads[n.Left] && !reads[n.Right]
		}
		for _, operand := range operands {
			reads[node] = reads[node] || reads[operand]
		}
	})
	return found
}

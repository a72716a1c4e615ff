package newrelic

import (
	"fmt"
	"maps"
	"slices"

	"github.com/sluice-rollouts/sluice/analysis"
	"github.com/sluice-rollouts/sluice/internal/verdict"
)

func resultOf(rows []map[string]any) any {
	if len(rows) == 1 {
		return rows[0]
	}
	list := make([]any, len(rows))
	for i, row := range rows {
		list[i] = row
	}
	return list
}

// every reports whether test holds of all values that the rows have measured,
// also inside a percentile or a histogram.
func every(rows []map[string]any, test func(any) bool) bool {
	for _, row := range rows {
		if isComparison(row) {
			continue
		}
		for key, value := range row {
			if isMeasured(key) && !holdsOf(value, test) {
				return false
			}
		}
	}
	return true
}

func holdsOf(value any, test func(any) bool) bool {
	switch v := value.(type) {
	case map[string]any:
		return every([]map[string]any{v}, test)
	case []any:
		for _, item := range v {
			if !holdsOf(item, test) {
				return false
			}
		}
		return len(v) > 0 || test(0.0)
	default:
		return test(value)
	}
}

func isNull(value any) bool { return value == nil }

func isNullOrZero(value any) bool { return value == nil || value == 0.0 }

// isComparison reports whether row is from the earlier time of a COMPARE WITH.
func isComparison(row map[string]any) bool { return row["comparison"] == "previous" }

// facets returns the rows of each facet, if there are several. With TIMESERIES
// a facet has many.
func facets(rows []map[string]any) (all []analysis.Series) {
	index := map[string]int{}
	for _, row := range rows {
		facet, ok := row["facet"]
		if !ok || isComparison(row) {
			continue
		}
		key := fmt.Sprintf("%#v", facet)
		i, seen := index[key]
		if !seen {
			i, index[key] = len(all), len(all)
			all = append(all, analysis.Series{Name: verdict.Name(fmt.Sprint("the facet ", facet)), Result: []any(nil)})
		}
		all[i].Result = append(all[i].Result.([]any), row)
	}
	if len(all) < 2 {
		return nil
	}
	return all
}

// columns splits rows by what they have measured.
func columns(rows []map[string]any) [][]map[string]any {
	byKey := map[string][]map[string]any{}
	for _, row := range rows {
		for key, value := range row {
			if isMeasured(key) && !isComparison(row) {
				byKey[key] = append(byKey[key], map[string]any{key: value})
			}
		}
	}
	return slices.Collect(maps.Values(byKey))
}

func isMeasured(key string) bool {
	return key != "beginTimeSeconds" && key != "endTimeSeconds" && key != "comparison"
}

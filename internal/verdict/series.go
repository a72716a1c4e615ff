package verdict

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/internal/condition"
)

// A Series is one of the several series of a reply.
type Series struct {
	// Name tells it from the others, as its labels do. It is printed only if needed.
	Name fmt.Stringer
	// Result is its part of the Sample's, which is then a list of all series.
	Result any
	// Query tells apart series that answer different questions. Only those of one
	// query are held to the same condition.
	Query string

	// Unseen means that the Sample's Result does not hold it. Result is then what
	// takes its place, and NoData is whether that is empty. Such series come last.
	Unseen, NoData bool
}

// A Name is the name of a Series, as plain text.
type Name string

func (n Name) String() string { return string(n) }

// judgeSeries holds the other series of a sample that has passed to the
// conditions that saw only one. If one does not pass, the template's author
// may not have meant it to count, so it is left to a person.
func judgeSeries(budget *condition.Budget, metric v1alpha1.Metric, sample Sample) Verdict {
	first := slices.IndexFunc(sample.Series, func(s Series) bool { return s.Unseen })
	if first < 0 {
		first = len(sample.Series)
	}
	if first > 0 {
		lone, index := loneIndexed(metric)
		if v := judgeEach(budget, lone, peers(sample.Series[:first], index), substitution(sample.Result, index)); v.Phase != v1alpha1.AnalysisPhaseSuccessful {
			return v
		}
	}
	return judgeEach(budget, metric, sample.Series[first:], func(s Series) Sample { return Sample{Result: s.Result, NoData: s.NoData} })
}

func judgeEach(budget *condition.Budget, metric v1alpha1.Metric, series []Series, view func(Series) Sample) Verdict {
	if metric.SuccessCondition == "" && metric.FailureCondition == "" {
		series = nil
	}
	each := conditionsOf(metric)
	// Most pods of a large fleet have the same value, such as no errors.
	seen := map[float64]bool{}
	for _, s := range series {
		if value, ok := number(s.Result); ok && seen[value] {
			continue
		} else if ok {
			seen[value] = true
		}
		if v := each.judge(budget, view(s), false); v.Phase != v1alpha1.AnalysisPhaseSuccessful {
			reason := fmt.Sprintf("that passes, but there are several series, and for %s %s; its value is %v", s.Name, v.Reason, s.Result)
			return Verdict{v1alpha1.AnalysisPhaseInconclusive, reason}
		}
	}
	return Verdict{Phase: v1alpha1.AnalysisPhaseSuccessful}
}

// number returns the value of a series that has only one.
func number(result any) (float64, bool) {
	if list, ok := result.([]float64); ok && len(list) == 1 {
		return list[0], true
	}
	value, ok := result.(float64)
	return value, ok
}

// loneIndexed returns the conditions that read one entry of the result and no
// other, and its index. To read two is to know which is which, so then there are none.
func loneIndexed(metric v1alpha1.Metric) (lone v1alpha1.Metric, index int) {
	success, failure := condition.UseOf(metric.SuccessCondition), condition.UseOf(metric.FailureCondition)
	indexes := slices.Compact(slices.Concat(success.Indexes, failure.Indexes))
	if len(indexes) != 1 || success.Identifies || failure.Identifies {
		return lone, 0
	}
	if !success.Whole && len(success.Indexes) > 0 {
		lone.SuccessCondition = metric.SuccessCondition
	}
	if !failure.Whole && len(failure.Indexes) > 0 {
		lone.FailureCondition = metric.FailureCondition
	}
	return lone, indexes[0]
}

// peers returns the series that the entry at index stands for: those of its
// query, if it is the first of them or the last of all. Any other was picked.
func peers(all []Series, index int) []Series {
	switch {
	case index == -1:
		index = len(all) - 1
	case index < 0 || index >= len(all) || index > 0 && all[index].Query == all[index-1].Query:
		return nil
	}
	return slices.DeleteFunc(slices.Clone(all), func(s Series) bool { return s.Query != all[index].Query || s.NoData })
}

// substitution returns a view of list with a series' own first entry at index,
// or its last at -1. The list keeps its length, which a condition may test.
func substitution(list any, index int) func(Series) Sample {
	whole := reflect.ValueOf(list)
	changed := reflect.AppendSlice(reflect.Zero(whole.Type()), whole)
	return func(s Series) Sample {
		own := reflect.ValueOf(s.Result)
		if index == -1 {
			changed.Index(changed.Len() - 1).Set(own.Index(own.Len() - 1))
		} else {
			changed.Index(index).Set(own.Index(0))
		}
		return Sample{Result: changed.Interface(), scanned: true}
	}
}

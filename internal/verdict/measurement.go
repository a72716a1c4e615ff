// Package verdict decides what measurements mean: for one result, for a metric
// and for a run. It has no client and no clock, so the controller and a replay
// of history reach the same verdicts.
//
// Failed and Error are decided as in Argo Rollouts. A pass needs more: a
// successful measurement, and one that rests on neither NaN, missing or stale
// data, a misspelt field, nor one series out of many. Lenient verdicts drop those needs.
package verdict

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/internal/condition"
)

// A Sample is what a provider found.
type Sample struct {
	// Result is the variable result of the conditions.
	Result any
	// NoData is whether the query matched nothing.
	NoData bool
	// Series are the reply's series one by one, if it has several.
	Series []Series
	// Doubt, if set, keeps the sample from passing.
	Doubt *Doubt

	// scanned is whether Result has been searched for NaN before.
	scanned bool
}

// HasData reports whether there is anything to go by: NaN is what 0/0 gives.
func (s Sample) HasData() bool { return !s.NoData && s.Doubt == nil && !holdsNaN(s.Result) }

// AllZero reports whether the result holds no number but 0.
func (s Sample) AllZero() bool { return !holds(s.Result, func(v float64) bool { return v != 0 }) }

// A Doubt is a reason to think that a reply is not about the revision on trial.
type Doubt struct {
	Reason string
	// Foreign means that it may not even be what was asked for, like a login page.
	// Then only a condition that holds gives a verdict.
	Foreign bool
}

// A Verdict is a phase and, unless it is a plain success, the reason for it.
type Verdict struct {
	Phase  v1alpha1.AnalysisPhase
	Reason string
}

// A check is one of a metric's two conditions, applied to a Sample.
type check struct {
	field, source string
	condition.Outcome
	handlesNaN bool
}

func (c *check) set() bool { return c.source != "" }

func (c *check) String() string { return fmt.Sprintf("%s `%s` is %t", c.field, c.source, c.Holds) }

func (c *check) misspelling() string {
	return fmt.Sprintf("%s reads the field %s, which the result does not have; did you mean %s?", c.field, c.Misspelt.Field, c.Misspelt.Meant)
}

func (c *check) run(budget *condition.Budget, result any) error {
	if !c.set() {
		return nil
	}
	compiled, err := condition.Compile(c.source)
	if err != nil {
		return err
	}
	c.handlesNaN = compiled.HandlesNaN
	c.Outcome, err = compiled.Eval(budget, result)
	return err
}

// Judge applies the conditions of metric, whose args are resolved, to sample.
func Judge(ctx context.Context, metric v1alpha1.Metric, sample Sample, lenient bool) Verdict {
	budget := condition.NewBudget(ctx) // One for all of the sample's series.
	whole := conditionsOf(metric)
	v := whole.judge(budget, sample, lenient)
	switch doubt := sample.Doubt; {
	case lenient:
	case doubt != nil && doubt.Foreign && !whole.success.Holds && !whole.failure.Holds:
		return Verdict{v1alpha1.AnalysisPhaseInconclusive, doubt.Reason}
	case doubt != nil && !doubt.Foreign && sample.NoData && v.Phase == v1alpha1.AnalysisPhaseError:
		// The doubt says why there is no data. What would have passed is left to a person.
		if whole.judge(budget, sample, true).Phase == v1alpha1.AnalysisPhaseSuccessful {
			v.Phase = v1alpha1.AnalysisPhaseInconclusive
		}
		v.Reason = doubt.Reason
	case v.Phase != v1alpha1.AnalysisPhaseSuccessful:
	case doubt != nil && !doubt.Foreign:
		return Verdict{v1alpha1.AnalysisPhaseInconclusive, doubt.Reason}
	case len(sample.Series) > 0:
		return judgeSeries(budget, metric, sample)
	}
	return v
}

type conditions struct{ success, failure *check }

func conditionsOf(metric v1alpha1.Metric) conditions {
	return conditions{
		success: &check{field: "successCondition", source: metric.SuccessCondition},
		failure: &check{field: "failureCondition", source: metric.FailureCondition},
	}
}

// judge gives the verdict on sample.Result alone.
func (cs conditions) judge(budget *condition.Budget, sample Sample, lenient bool) Verdict {
	success, failure := cs.success, cs.failure
	for _, c := range []*check{success, failure} {
		if err := c.run(budget, sample.Result); err != nil {
			return Verdict{v1alpha1.AnalysisPhaseError, explain(c, sample, err)}
		}
	}
	switch {
	case failure.Holds:
		return Verdict{v1alpha1.AnalysisPhaseFailed, failure.String()}
	case success.set() && !success.Holds && failure.set():
		return Verdict{v1alpha1.AnalysisPhaseInconclusive, success.String() + ", and " + failure.String()}
	case success.set() && !success.Holds:
		return Verdict{v1alpha1.AnalysisPhaseFailed, success.String()}
	case lenient:
	case sample.NoData && !success.SawEmpty && !failure.SawEmpty:
		return Verdict{v1alpha1.AnalysisPhaseError, emptyAdvice}
	case success.Misspelt.Field != "":
		return Verdict{v1alpha1.AnalysisPhaseInconclusive, success.misspelling()}
	case failure.Misspelt.Field != "":
		return Verdict{v1alpha1.AnalysisPhaseInconclusive, failure.misspelling()}
	case (success.ComparedNaN || failure.ComparedNaN || !sample.scanned && holdsNaN(sample.Result)) && !success.handlesNaN && !failure.handlesNaN:
		return Verdict{v1alpha1.AnalysisPhaseInconclusive, nanAdvice}
	}
	return Verdict{Phase: v1alpha1.AnalysisPhaseSuccessful}
}

const (
	emptyAdvice = "wait for data with initialDelay or a higher consecutiveErrorLimit, or say what none means with len() or default()"
	nanAdvice   = "NaN is no evidence (0/0, when there is no traffic); say what it means with isNaN()"
)

// explain words a condition's error. On missing data, expr's own words ("index
// out of range") would point at the condition and away from the cause.
func explain(c *check, sample Sample, err error) string {
	switch {
	case sample.NoData:
		return emptyAdvice
	case strings.Contains(err.Error(), "<nil>"):
		return fmt.Sprintf("no data in a field that %s `%s` reads; check its name, or use default()", c.field, c.source)
	}
	return fmt.Sprintf("%s `%s` cannot be evaluated: %v", c.field, c.source, err)
}

func holdsNaN(result any) bool { return holds(result, math.IsNaN) }

// holds reports whether any number in a result meets a test.
func holds(result any, test func(float64) bool) bool {
	switch v := result.(type) {
	case float64:
		return test(v)
	case []float64:
		return slices.ContainsFunc(v, test)
	case []any:
		return slices.ContainsFunc(v, func(item any) bool { return holds(item, test) })
	case map[string]any:
		for _, item := range v {
			if holds(item, test) {
				return true
			}
		}
	}
	return false
}

package lint

import (
	"context"
	"errors"
	"time"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/internal/condition"
	"github.com/sluice-rollouts/sluice/internal/verdict"
)

// trialTime is ample for a sample of one value. A metric gets several trials,
// and a costly condition would take a whole budget at each.
const trialTime = 20 * time.Millisecond

// try returns what m's conditions make of a sample.
func try(m v1alpha1.Metric, sample verdict.Sample) v1alpha1.AnalysisPhase {
	ctx, cancel := context.WithTimeout(context.Background(), trialTime)
	defer cancel()
	return verdict.Judge(ctx, m, sample, false).Phase
}

// tooCostly returns the field of a condition that overruns its budget on a single
// sample, or "".
func tooCostly(m v1alpha1.Metric) string {
	budget := condition.NewBudget(context.Background())
	for _, c := range []struct{ key, source string }{{"successCondition", m.SuccessCondition}, {"failureCondition", m.FailureCondition}} {
		compiled, err := condition.Compile(c.source)
		if err != nil || m.Provider.Job != nil {
			continue
		}
		// One of the two shapes may not suit its types.
		for _, result := range []any{[]float64{1}, 1.0} {
			if _, err = compiled.Eval(budget, result); errors.Is(err, condition.ErrTooCostly) {
				return c.key
			} else if err == nil {
				break
			}
		}
	}
	return ""
}

package lint

import (
	"context"
	"time"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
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

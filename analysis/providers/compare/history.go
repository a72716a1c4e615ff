package compare

import (
	"context"
	"time"

	"github.com/sluice-rollouts/sluice/internal/comparespec"
	"github.com/sluice-rollouts/sluice/internal/sequential"
)

// historyBudget keeps a large fleet's past from holding up its first window.
const historyBudget = 30 * time.Second

// A history is the baseline's counts in windows from before the run.
type history struct {
	// Until is when the run began.
	Until time.Time `json:"until"`
	// Counts are of as many of sequential.HistoryAges as have been read.
	Counts []sequential.Counts `json:"counts,omitempty"`
}

// complete returns h with the windows that it lacks. The gate can do without any
// of them, so its only error is that of a source that throttles.
func (h history) complete(ctx context.Context, from source, spec comparespec.Spec) (history, error) {
	ctx, cancel := context.WithTimeout(ctx, historyBudget)
	defer cancel()
	baseline := sides(spec)[1]
	for i := len(h.Counts); i < len(sequential.HistoryAges) && ctx.Err() == nil; i++ {
		start := h.Until.Add(-time.Duration(sequential.HistoryAges[i]) * spec.Window)
		t, err := count(ctx, from, baseline, span{from: start, to: start.Add(spec.Window)})
		if throttled(err) {
			return h, err
		}
		if err != nil || t.check(baseline) != nil || baseline.Good != "" && t.part == 0 {
			t = tally{}
		}
		h.Counts = append(h.Counts, t.counts(spec.Baseline))
	}
	return h, nil
}

// older totals the windows that an outage which is under way is least likely to cover.
func (h history) older() (sum sequential.Counts) {
	for _, c := range h.Counts[:min(len(h.Counts), len(sequential.HistoryAges)/2)] {
		sum.Bad, sum.Total = sum.Bad+c.Bad, sum.Total+c.Total
	}
	return sum
}

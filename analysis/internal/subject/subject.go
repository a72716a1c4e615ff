// Package subject helps providers tell whether data is from the revision on trial.
package subject

import (
	"fmt"
	"time"

	"github.com/sluice-rollouts/sluice/analysis"
	"github.com/sluice-rollouts/sluice/internal/evidence"
	"github.com/sluice-rollouts/sluice/internal/lookback"
)

// Hashes returns those by which a query of req may select a revision.
func Hashes(req analysis.Request) lookback.Hashes {
	return lookback.Hashes{Revision: req.Subject.Hash, Stable: req.Subject.StableHash}
}

// Stale doubts a reply whose data ends before the revision got traffic. A gate
// waits out a short window, so this is for one that is too long for that.
func Stale(req analysis.Request, window time.Duration, end time.Time) *analysis.Doubt {
	since := req.Subject.ServingSince
	if window == 0 || end.IsZero() || !end.Before(since) || req.Now.Sub(since) < evidence.MaxLookback {
		return nil
	}
	return &analysis.Doubt{Reason: fmt.Sprintf("the data ends at %s, before this revision got traffic at %s; check that it reports the metric",
		end.UTC().Format(time.RFC3339), since.UTC().Format(time.RFC3339))}
}

// Lenient reports whether the run asks for the verdicts of Argo Rollouts.
func Lenient(req analysis.Request) bool {
	return evidence.Lenient(req.Run.Annotations)
}

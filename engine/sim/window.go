package sim

import (
	"cmp"
	"time"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/internal/evidence"
	"github.com/sluice-rollouts/sluice/internal/lookback"
	"github.com/sluice-rollouts/sluice/internal/nrql"
	"github.com/sluice-rollouts/sluice/internal/promql"
)

// usualInterval is how far back Datadog and CloudWatch look by default.
const usualInterval = "5m"

// windowOf returns how long a revision has to serve before a pass of a run's
// metric counts, as far as the text of its query says.
func windowOf(run *v1alpha1.AnalysisRun, metric *v1alpha1.Metric, now time.Time) time.Duration {
	e := evidence.ExposureOf(run)
	hashes := lookback.Hashes{Revision: e.Hash, Stable: e.StableHash}
	var window time.Duration
	switch p := &metric.Provider; {
	case evidence.Lenient(run.Annotations):
	case p.Prometheus != nil:
		window = promql.ReachOf(p.Prometheus.Query, now, 0, hashes).Window
	case p.NewRelic != nil:
		window = nrql.Parse(p.NewRelic.Query).Lookback(now, hashes)
	case p.Datadog != nil:
		window, _ = cmp.Or(p.Datadog.Interval, usualInterval).Duration() // The engine has refused one that does not parse.
	case p.CloudWatch != nil:
		window, _ = cmp.Or(p.CloudWatch.Interval, usualInterval).Duration()
	}
	return min(window, evidence.MaxLookback)
}

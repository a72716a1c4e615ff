package analysis

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/internal/verdict"
)

// gather is how long a write waits for the measurements under way. Those that
// start together are then stored together, and a quick run is written once.
const gather = time.Second

// A flight is a measurement under way, or taken and not yet stored.
type flight struct {
	started time.Time
	// from is the position of the metric when the flight began.
	from string
	// resumed is whether it carries on with an open measurement.
	resumed bool
	cancel  context.CancelFunc
	done    chan struct{}
	report  report // set when done is closed
}

func (f *flight) landed() bool {
	select {
	case <-f.done:
		return true
	default:
		return false
	}
}

// position identifies how far a metric has got. A report is stored only at the
// position that it started from, so it counts once even when a write that
// seemed to fail went through.
func position(result *v1alpha1.MetricResult) string {
	last, _ := json.Marshal(verdict.Last(result)) // Strings and times always marshal.
	return fmt.Sprintf("%d %d %s", result.Count, result.Error, last)
}

// gathering returns until when the measurements under way are worth waiting for.
func (r *runner) gathering() (until time.Time) {
	for _, f := range r.flights {
		if end := f.started.Add(gather); !f.landed() && end.After(until) {
			until = end
		}
	}
	return until
}

// collect records the reports that have come in, and returns their indexes.
func (r *runner) collect(run *v1alpha1.AnalysisRun, status *v1alpha1.AnalysisRunStatus) map[int]bool {
	landed := map[int]bool{}
	for i, rules := range r.rules {
		result := rules.Result(status)
		f := r.flights[i]
		if f == nil || !f.landed() {
			continue
		}
		landed[i] = true
		if f.from != position(result) {
			continue
		}
		// The revision may have lost its traffic during the flight, so the run is as it is now.
		r.exposed(run, i).record(result, f.report)
		if query := f.report.query; query.Key != "" {
			result.Metadata = map[string]string{query.Key: query.Text}
		}
		if f.report.final {
			verdict.Conclude(result, verdict.Verdict{Phase: f.report.measurement.Phase, Reason: "its provider's verdict"})
		}
	}
	return landed
}

// measuring reports whether an answer is on its way. A resumed measurement,
// such as a Job, may take hours, and does not count.
func (r *runner) measuring(landed map[int]bool) bool {
	for i, f := range r.flights {
		if !landed[i] && !f.resumed {
			return true
		}
	}
	return false
}

// launch starts the measurements that are due, and returns when the next is.
func (r *runner) launch(ctx context.Context, run *v1alpha1.AnalysisRun, status *v1alpha1.AnalysisRunStatus, now time.Time) (next time.Time) {
	for i, rules := range r.rules {
		result := rules.Result(status)
		if result.Phase.Completed() || r.flights[i] != nil {
			continue
		}
		switch due, known := r.exposed(run, i).due(result, status.StartedAt.Time); {
		case !known: // A change to the run will tell.
		case !due.After(now):
			r.flights[i] = r.fly(ctx, run, i, *result.DeepCopy())
		case next.IsZero() || due.Before(next):
			next = due
		}
	}
	return next
}

func (r *runner) fly(ctx context.Context, run *v1alpha1.AnalysisRun, index int, result v1alpha1.MetricResult) *flight {
	ctx, cancel := context.WithCancel(ctx)
	f := &flight{
		started: time.Now(), from: position(&result), resumed: verdict.Open(&result) != nil,
		cancel: cancel, done: make(chan struct{}),
	}
	rules := r.rules[index]
	go func() {
		defer cancel()
		f.report = r.measure(ctx, run, index, rules, result)
		close(f.done)
		r.wake()
	}()
	return f
}

package analysis

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/internal/runspec"
	"github.com/sluice-rollouts/sluice/internal/verdict"
)

// A store is where a runner's progress goes.
type store interface {
	// save makes status the run's. It fails if the run has changed meanwhile.
	save(ctx context.Context, run *v1alpha1.AnalysisRun, status v1alpha1.AnalysisRunStatus) error
	// warn reports a problem that does not bear on the verdict.
	warn(run *v1alpha1.AnalysisRun, reason string, err error)
}

// A runner takes one run to its end. It holds only the measurements that are
// not yet stored, so a new runner can carry on from any status.
//
// Its methods must not be called concurrently.
type runner struct {
	*environment
	store store
	// wake asks for a call of step. Any goroutine may call it.
	wake func()

	started time.Time
	rules   []verdict.Rules // in the order of the spec's metrics; nil until prepared
	flights map[int]*flight // by that index
}

func newRunner(env *environment, s store, wake func()) *runner {
	return &runner{environment: env, store: s, wake: wake, started: time.Now(), flights: map[int]*flight{}}
}

// step stores what has been measured and starts what is due, without waiting
// for any provider. Measurements run under ctx, so it must outlive the call.
// step returns when it next wants calling, or the zero time if wake will tell.
func (r *runner) step(ctx context.Context, run *v1alpha1.AnalysisRun) (time.Time, error) {
	now := time.Now()
	status := r.begin(run)
	if r.rules == nil {
		secrets := r.vault(run)
		if err := r.prepare(ctx, run, secrets); isTransient(err) {
			return time.Time{}, err
		} else if err != nil {
			return time.Time{}, r.reject(ctx, run, secrets.mask.Cut(err.Error(), maxText))
		}
		// Starting before the first write lets that write carry the verdict.
		if len(status.MetricResults) == 0 && !run.Spec.Terminate {
			r.launch(ctx, run, &status, now)
		}
	}
	if until := r.gathering(); until.After(now) {
		return until, nil
	}

	landed := r.collect(run, &status)
	wasOpen := r.open(&status)
	goOn := verdict.Run{
		Metrics: r.rules, Lenient: isLenient(run), Terminate: run.Spec.Terminate, Measuring: r.measuring(landed),
	}.Assess(&status, metav1.NewTime(now))
	// Clean up first: once the status is stored, nothing points at the leftovers.
	r.tidy(ctx, run, &status, wasOpen)
	// A measurement that was cut off by a shutdown says nothing of the metric.
	if err := ctx.Err(); err != nil {
		return time.Time{}, err
	}
	if err := r.store.save(ctx, run, status); err != nil {
		return time.Time{}, err
	}
	for i := range landed {
		delete(r.flights, i)
	}
	if !goOn {
		return time.Time{}, nil
	}
	return r.launch(ctx, run, &status, now), nil
}

// begin returns a copy of the run's status to work on.
func (r *runner) begin(run *v1alpha1.AnalysisRun) v1alpha1.AnalysisRunStatus {
	status := *run.Status.DeepCopy()
	if status.StartedAt == nil {
		status.StartedAt = new(metav1.NewTime(r.started))
	}
	return status
}

// prepare parses the run's metrics. Its error is worded for the status, but is
// not yet masked.
func (r *runner) prepare(ctx context.Context, run *v1alpha1.AnalysisRun, secrets *vault) error {
	metrics, err := secrets.resolve(ctx, &run.Spec)
	if err != nil {
		return err
	}
	rules := make([]verdict.Rules, len(metrics))
	names := map[string]bool{}
	for i, metric := range metrics {
		written := run.Spec.Metrics[i]
		if _, err := r.provider(written); err != nil {
			return fmt.Errorf("%s%w", runspec.InvalidPrefix, err)
		}
		rules[i] = metric.Rules
		rules[i].Job = written.Provider.Job != nil
		if metric.Rules.Name != written.Name {
			rules[i].Name = secrets.mask.Apply(metric.Rules.Name)
		}
		if names[rules[i].Name] {
			return fmt.Errorf("%smetric %q: names must differ in more than a Secret's value", runspec.InvalidPrefix, written.Name)
		}
		names[rules[i].Name] = true
	}
	r.rules = rules
	return nil
}

// isTransient reports whether err is the API server's trouble, not the run's.
func isTransient(err error) bool {
	var network net.Error
	return errors.As(err, &network) || errors.Is(err, context.Canceled) ||
		apierrors.IsTooManyRequests(err) || apierrors.IsServerTimeout(err) || apierrors.IsTimeout(err) ||
		apierrors.IsInternalError(err) || apierrors.IsServiceUnavailable(err)
}

// reject ends the run with an Error.
func (r *runner) reject(ctx context.Context, run *v1alpha1.AnalysisRun, problem string) error {
	r.abandon(ctx, run)
	status := r.begin(run)
	verdict.Reject(&status, problem, metav1.Now())
	return r.store.save(ctx, run, status)
}

// tidy drops old measurements from status, and releases them and those that
// have just been cut short.
func (r *runner) tidy(ctx context.Context, run *v1alpha1.AnalysisRun, status *v1alpha1.AnalysisRunStatus, wasOpen []bool) {
	for i, rules := range r.rules {
		result := rules.Result(status)
		r.release(ctx, run, i, retain(result, rules, len(r.rules))...)
		if wasOpen[i] && verdict.Open(result) == nil {
			r.release(ctx, run, i, *verdict.Last(result))
		}
	}
}

// open reports, for each metric, whether its last measurement is unfinished.
func (r *runner) open(status *v1alpha1.AnalysisRunStatus) []bool {
	open := make([]bool, len(r.rules))
	for i, rules := range r.rules {
		open[i] = verdict.Open(rules.Result(status)) != nil
	}
	return open
}

// stop cancels the measurements under way. The runner must not be used again.
func (r *runner) stop() {
	for _, f := range r.flights {
		f.cancel()
	}
}

// abandon is stop for a run that will get no verdict from its open measurements.
func (r *runner) abandon(ctx context.Context, run *v1alpha1.AnalysisRun) {
	r.stop()
	for _, result := range run.Status.MetricResults {
		open := verdict.Open(&result)
		for i, metric := range run.Spec.Metrics {
			if open != nil && (metric.Name == result.Name || r.rules != nil && r.rules[i].Name == result.Name) {
				r.release(ctx, run, i, *open)
			}
		}
	}
}

// release removes what measurements of the metric at index left behind. A
// failure must not hold back the verdict, so it is only reported.
func (r *runner) release(ctx context.Context, run *v1alpha1.AnalysisRun, index int, measurements ...v1alpha1.Measurement) {
	provider, _ := r.provider(run.Spec.Metrics[index]) // With none, nothing was left.
	releaser, ok := provider.(Releaser)
	if !ok {
		return
	}
	for _, m := range measurements {
		if err := releaser.Release(ctx, run, m); err != nil {
			r.store.warn(run, "CleanupFailed", err)
		}
	}
}

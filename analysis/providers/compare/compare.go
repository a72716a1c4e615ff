// Package compare is the sluice/compare gate, which judges a canary's rate of
// bad requests against its baseline's.
//
// Each measurement adds one window of counts to a sequential test. The next
// window's start and the sums so far travel in the measurement's metadata, so
// the provider itself remembers nothing.
package compare

import (
	"context"
	"errors"
	"fmt"
	"time"

	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/sluice-rollouts/sluice/analysis"
	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/internal/comparespec"
	"github.com/sluice-rollouts/sluice/internal/evidence"
	"github.com/sluice-rollouts/sluice/internal/sequential"
)

// lateRetry is how soon a window whose samples are late is read again, at most.
const lateRetry = 15 * time.Second

// Prometheus runs PromQL queries, as the prometheus provider does.
type Prometheus interface {
	Query(ctx context.Context, spec *v1alpha1.PrometheusMetric, span promv1.Range, secrets analysis.Secrets) (model.Value, promv1.Warnings, error)
}

// NewRelic runs NRQL queries, as the newrelic provider does.
type NewRelic interface {
	Query(ctx context.Context, spec *v1alpha1.NewRelicMetric, secrets analysis.Secrets) ([]map[string]any, error)
}

// Provider measures the metrics that set provider.plugin["sluice/compare"].
type Provider struct {
	prometheus Prometheus
	newRelic   NewRelic
	// replay means that all samples have long since arrived.
	replay bool
}

// New returns a Provider that takes its counts from the given sources.
func New(prometheus Prometheus, newRelic NewRelic) *Provider {
	return &Provider{prometheus: prometheus, newRelic: newRelic}
}

// Replay returns a Provider for the past, which never waits for late samples.
func Replay(past Prometheus) *Provider { return &Provider{prometheus: past, replay: true} }

// Measure adds the next window to the test, once its data is due. A gate that
// has fallen behind is due again at once, so it catches up and skips nothing.
func (p *Provider) Measure(ctx context.Context, req analysis.Request) (analysis.Reading, error) {
	spec, invalid := comparespec.Parse(field.NewPath(comparespec.Name), req.Metric.Provider.Plugin[comparespec.Name], req.Run.Namespace)
	if len(invalid) > 0 {
		return analysis.Reading{}, invalid.ToAggregate()
	}
	// Validation cannot refuse this: between updates, the Latest and Stable
	// hashes that tell the two sides apart are the same.
	if spec.Canary.Total == spec.Baseline.Total {
		return analysis.Reading{}, errors.New("baseline.total is the same as canary.total, so the canary would be compared with itself")
	}
	if spec.Test.Lenient = evidence.Lenient(req.Run.Annotations); spec.Test.Lenient {
		req.Subject = analysis.Subject{}
	}
	st, err := restore(req, spec)
	if err != nil {
		return analysis.Reading{}, err
	}
	st.follow(req.Subject, spec)

	g := gate{spec: spec, subject: req.Subject, now: req.Now, source: counters{p.prometheus, spec, req.Secrets}, replay: p.replay}
	if spec.NewRelic != nil {
		g.source = events{p.newRelic, spec, req.Secrets}
	}
	reading, err := g.advance(ctx, &st)
	if err == nil {
		return st.attach(reading, spec)
	}
	// These queries have worked, and no window is lost by waiting, so a source
	// that restarts need not abort the release within a minute.
	_, down := errors.AsType[unanswered](err)
	if down && !throttled(err) && st.Windows > 0 && req.Metric.ConsecutiveErrorLimit == nil && !spec.Test.Lenient {
		err = &analysis.Throttled{Cause: fmt.Errorf("it has stopped answering: %w", err)}
	}
	reading, _ = st.attach(analysis.Reading{}, spec)
	return reading, err
}

// A gate is what one measurement works with.
type gate struct {
	spec    comparespec.Spec
	subject analysis.Subject
	now     time.Time
	source  source
	replay  bool
}

// advance takes the next window into st. With an error the cursor stays, so the
// retry reads the same window.
func (g gate) advance(ctx context.Context, st *state) (analysis.Reading, error) {
	if due := st.due(g.spec); g.now.Before(due) {
		return st.wait(due, waiting(g.spec, st), st.Outdated), nil
	}
	after := *st
	if st.History != nil {
		past, err := st.History.complete(ctx, g.source, g.spec)
		if err != nil {
			st.History = &past
			return analysis.Reading{}, err
		}
		after.History, after.Before, after.Sums = nil, past.older(), sequential.Start(past.Counts)
	}
	s, fresh := st.next(g.spec)
	w, err := read(ctx, g.source, g.spec, s)
	if throttled(err) {
		*st = after // After any other error, the source may have been down for the history too.
	}
	if err != nil {
		return analysis.Reading{}, err
	}
	*st = after

	late := false
	if !g.replay && !g.spec.Test.Lenient {
		if late, err = g.source.late(ctx, w, g.now); err != nil {
			return analysis.Reading{}, err
		}
	}
	if late {
		message := fmt.Sprintf("waiting for late samples of the window that ended at %s; if this is usual, raise lag", s.to.Format(time.RFC3339))
		return st.wait(g.now.Add(min(g.spec.Window, lateRetry)), message, true), nil
	}
	if err := w.check(g.spec); err != nil {
		return analysis.Reading{}, err
	}

	test := after.add(g.spec, w, fresh)
	reading, err := g.judge(ctx, &after, test, w)
	if err == nil {
		*st = after
	}
	return reading, err
}

// wait returns the measurement that stands in until a window can be read. To
// withdraw a pass it has to finish, since the last finished one is what counts.
func (st *state) wait(until time.Time, message string, withdraw bool) analysis.Reading {
	reading := analysis.Reading{Phase: v1alpha1.AnalysisPhaseRunning, ResumeAt: until, Message: message}
	if withdraw && st.Passing {
		reading.Interim, st.Passing = true, false
	}
	return reading
}

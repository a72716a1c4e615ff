package analysis

import (
	"context"
	"net/http"
	"time"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/internal/verdict"
)

// A Provider takes the measurements of one kind of metric.
type Provider interface {
	// Measure takes one measurement, or carries on with an open one. It runs
	// in a goroutine of its own, so it may block, but it must return once ctx
	// ends. An error makes the measurement an Error, and the Reading's Query,
	// Metadata and State are stored with it. A *Throttled is no Error.
	//
	// After a crash, a call whose Reading was not stored is made again.
	Measure(ctx context.Context, req Request) (Reading, error)
}

// A Releaser is a Provider whose measurements leave something behind.
type Releaser interface {
	// Release removes what m left. It is called when m is stopped before it
	// has finished, or dropped from the status, and may be called twice.
	Release(ctx context.Context, run *v1alpha1.AnalysisRun, m v1alpha1.Measurement) error
}

// A Request asks for a measurement. Providers must not change what it points to.
type Request struct {
	// Run is the run that the metric belongs to.
	Run *v1alpha1.AnalysisRun
	// Metric is valid, and has its args filled in.
	Metric v1alpha1.Metric
	// Written is Metric as the run has it, with its placeholders.
	Written v1alpha1.Metric
	// Result is what has been measured so far. It always keeps the last measurement.
	Result v1alpha1.MetricResult
	// Now is the time to measure at.
	Now time.Time
	// Secrets reads the Secrets that the provider's settings name.
	Secrets Secrets
	// Subject is the revision that the run judges. A standalone run has none.
	Subject Subject
}

// A Subject is a revision on trial.
type Subject struct {
	// Hash is its pod template hash, and StableHash that of the revision that it
	// is to replace.
	Hash, StableHash string
	// Background means that the run watches it until it is promoted, so that no
	// pass may be Final.
	Background bool
	// ServingSince is since when it has had traffic without a break. It is zero
	// while it has none.
	ServingSince time.Time
	// WeightSince is since when it has had its step's weight without a break. It
	// is zero while it has not. The move to all of the traffic after the last
	// step leaves it as it is.
	WeightSince time.Time
}

// Throttled is the error of a source that asks to be left alone for a while.
// The measurement stays open, and is taken again then.
type Throttled struct {
	// RetryAfter is how long the source asked for, or 0 if it did not say.
	RetryAfter time.Duration
	// Cause is the source's refusal.
	Cause error
}

func (t *Throttled) Error() string { return t.Cause.Error() }
func (t *Throttled) Unwrap() error { return t.Cause }

// Previous returns the metric's last measurement, finished or open, or nil.
func (r Request) Previous() *v1alpha1.Measurement {
	if n := len(r.Result.Measurements); n > 0 {
		return &r.Result.Measurements[n-1]
	}
	return nil
}

// Number numbers the metric's Jobs from 1. A call that is made again after a
// crash has the same one.
func (r Request) Number() int { return int(r.Result.Count+r.Result.Error) + uncounted(&r.Result) + 1 }

// A Reading is what a provider found. Most set Result, NoData and Query, and
// leave the verdict to the metric's conditions.
type Reading struct {
	// Result is the variable result of the conditions.
	Result any
	// NoData is whether the query matched nothing.
	NoData bool
	// Value is what the status shows. It defaults to Result, as JSON.
	Value string
	// Query is the query that was sent. The metric's result shows it.
	Query Query
	// Series are the reply's series one by one, if it has several, so that none
	// goes unjudged.
	Series []Series
	// Doubt is why the reply cannot pass, if it may not be about the Subject.
	Doubt *Doubt
	// Lookback is how far before Now the query reads data that may be another
	// revision's. A pass counts only once the Subject has served for that long.
	Lookback time.Duration
	// OverTime means that the query sums up a span of time, as a rate does.
	OverTime bool

	// Phase, if set, is the provider's own verdict, and conditions are ignored.
	// Running leaves the measurement open, for the next call to replace.
	Phase v1alpha1.AnalysisPhase
	// Message explains Phase.
	Message string
	// Interim, with Running, finishes the measurement with no verdict: it stays
	// in the status, counts toward no limit, and the next call adds another.
	Interim bool
	// ResumeAt, with Running, is when to call again. By default that is after the
	// metric's interval if Interim, and never in less than a second.
	ResumeAt time.Time
	// Final makes Phase the verdict of the metric, whatever its count and limits.
	Final bool

	// Metadata goes in the measurement's metadata, masked and cut like all text.
	Metadata map[string]string
	// State goes there too, but exactly, for the provider to read back. It must
	// be small, and hold nothing taken from an arg or a Secret.
	State map[string]string
}

// A Series is one of the several series of a reply.
type Series = verdict.Series

// A Doubt is a reason to think that a reply is not about the Subject.
type Doubt = verdict.Doubt

// A Query is the text of a query, and its key in a result's metadata.
type Query struct{ Key, Text string }

// A Scope is a namespace that a provider may read Secrets from.
type Scope int

const (
	// RunNamespace is the namespace of the run.
	RunNamespace Scope = iota
	// ControllerNamespace is the namespace of the controller, which holds profiles.
	ControllerNamespace
)

// Secrets gives a provider its credentials, and keeps them out of the status.
type Secrets interface {
	// Read returns the data of a Secret, and hides the values of all its keys
	// but the plain ones.
	Read(ctx context.Context, scope Scope, name string, plain ...string) (map[string]string, error)
	// Hide masks a credential that came some other way, such as an access token.
	Hide(value string)
}

// A Network carries providers' HTTP requests, within the controller's limits
// on addresses, concurrency and size.
type Network interface {
	// Transport returns a shared RoundTripper that follows redirects itself.
	// With insecure, it accepts any certificate.
	Transport(insecure bool) http.RoundTripper
}

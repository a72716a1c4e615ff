// Package evidence says which measurements are about a revision: those taken
// while it had the traffic that its step asked for.
//
// Only the planner knows when that was, and only the AnalysisRun reconciler
// takes measurements. They may be different processes, so the planner writes
// what it knows on the run, as an [Exposure], and reads back a [Standing].
package evidence

import (
	"encoding/json"
	"time"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
)

// Annotation holds the Exposure of an AnalysisRun, as JSON.
const Annotation = "sluice/exposure"

// MaxLookback caps the wait for a query's window to fill with one revision's
// data. By then a window of an hour has enough of it to show a bad revision.
const MaxLookback = 10 * time.Minute

// Keys that the AnalysisRun reconciler adds to a measurement's metadata.
const (
	// KeyWeightSince is the WeightSince that a background measurement was taken under.
	KeyWeightSince = "weightSince"
	// KeyAwaits marks a measurement whose message says what its metric waits for.
	KeyAwaits = "awaits"
)

// Lenient reports whether the annotations of a Rollout, an Experiment or a run
// ask for Argo Rollouts' verdicts, which need no such evidence.
func Lenient(annotations map[string]string) bool {
	return annotations[v1alpha1.AnnotationLenientVerdicts] == "true"
}

// An Exposure is the revision that a run judges, and the traffic that it has had.
type Exposure struct {
	Hash       string `json:"hash"`
	StableHash string `json:"stableHash,omitempty"`
	// Background means that the run lasts until promotion. The planner keeps its
	// Exposure up to date, while any other run's stays as it was at the start.
	Background bool `json:"background,omitempty"`
	// PodsSince is since when a Job or a web check could reach the revision's pods
	// without a break, whether or not users do.
	PodsSince time.Time `json:"podsSince,omitzero"`
	// Since is since when the revision has had traffic without a break, and
	// WeightSince the same for its step's weight. Each is zero while it has not.
	Since       time.Time `json:"since,omitzero"`
	WeightSince time.Time `json:"weightSince,omitzero"`
	// MeasureAfter, if set, asks each metric for a measurement from then or later,
	// whatever its interval.
	MeasureAfter time.Time `json:"measureAfter,omitzero"`
}

// Throughout is the Exposure of a revision that has had all that its step asks
// for since one time.
func Throughout(hash, stableHash string, since time.Time) Exposure {
	return Exposure{Hash: hash, StableHash: stableHash, PodsSince: since, Since: since, WeightSince: since}
}

// ExposureOf returns the run's Exposure. It is zero if the run has none that
// can be read, as a standalone run has not.
func ExposureOf(run *v1alpha1.AnalysisRun) Exposure {
	var e Exposure
	if text := run.Annotations[Annotation]; text == "" || json.Unmarshal([]byte(text), &e) != nil {
		return Exposure{}
	}
	return e
}

func (e Exposure) String() string {
	e.PodsSince, e.Since, e.WeightSince, e.MeasureAfter = e.PodsSince.UTC(), e.Since.UTC(), e.WeightSince.UTC(), e.MeasureAfter.UTC()
	text, _ := json.Marshal(e) //nolint:errchkjson // Strings and times of this era cannot fail.
	return string(text)
}

// Known reports whether the run judges a revision at all.
func (e Exposure) Known() bool { return e.Hash != "" }

// Serves reports whether the revision has had traffic from at onward.
func (e Exposure) Serves(at time.Time) bool { return !e.Since.IsZero() && !at.Before(e.Since) }

// CountsFrom returns when a query that reads back for lookback stops seeing
// what came before the revision. With traffic since 12:00, rate(…[5m]) does at 12:05.
func (e Exposure) CountsFrom(lookback time.Duration) time.Time {
	return e.Since.Add(min(lookback, MaxLookback))
}

// Stamp returns the KeyWeightSince of a measurement that began at a time. It is
// empty if the revision did not have its weight all the while.
func (e Exposure) Stamp(began time.Time) string {
	if e.WeightSince.IsZero() || began.Before(e.WeightSince) {
		return ""
	}
	return e.WeightSince.UTC().Format(time.RFC3339Nano)
}

// Recent reports whether a finished measurement was taken at the present
// weight, and no earlier than MeasureAfter.
func (e Exposure) Recent(m *v1alpha1.Measurement) bool {
	stamp := e.Stamp(e.WeightSince)
	return stamp != "" && m.Metadata[KeyWeightSince] == stamp && !m.FinishedAt.Time.Before(e.MeasureAfter)
}

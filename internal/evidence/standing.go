package evidence

import (
	"fmt"
	"slices"
	"time"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
)

// A Standing is where the metrics of an unfinished run stand, dry runs aside.
type Standing struct {
	// Passed means that one of them has ended, and was Successful. PassedAt is when
	// the last such one was measured, if that is known.
	Passed   bool
	PassedAt time.Time
	Running  []Metric
}

// A Metric is one that has no verdict yet.
type Metric struct {
	Name string
	// Latest is its newest finished measurement, or nil.
	Latest *v1alpha1.Measurement
	// HasPassed means that any of its measurements was Successful.
	HasPassed bool
	// JobSince is when its Job began, if one is running.
	JobSince time.Time
	// Awaits says what it waits for, if that is more than its schedule.
	Awaits string
	// Progress is what its provider last said of a verdict that is still open.
	Progress string
}

// StandingOf reads a run's status.
func StandingOf(run *v1alpha1.AnalysisRun) Standing {
	var s Standing
	results := run.Status.MetricResults
	for i := range results {
		switch result := &results[i]; {
		case result.DryRun:
		case result.Phase == v1alpha1.AnalysisPhaseSuccessful:
			if s.Passed = true; Latest(result) != nil && Latest(result).FinishedAt.After(s.PassedAt) {
				s.PassedAt = Latest(result).FinishedAt.Time
			}
		case result.Phase.Completed():
		default:
			s.Running = append(s.Running, metricOf(result, IsJob(run, i)))
		}
	}
	if len(results) < len(run.Spec.Metrics) {
		s.Running = append(s.Running, Metric{Name: run.Spec.Metrics[len(results)].Name})
	}
	return s
}

// IsJob reports whether the run's result at index is that of a Job.
func IsJob(run *v1alpha1.AnalysisRun, index int) bool {
	// A name with an arg in it differs from the result's, and goes by its place.
	name := run.Status.MetricResults[index].Name
	if i := slices.IndexFunc(run.Spec.Metrics, func(m v1alpha1.Metric) bool { return m.Name == name }); i >= 0 {
		index = i
	}
	return index < len(run.Spec.Metrics) && run.Spec.Metrics[index].Provider.Job != nil
}

func metricOf(result *v1alpha1.MetricResult, job bool) Metric {
	m := Metric{Name: result.Name, Latest: Latest(result), HasPassed: result.Successful > 0, Awaits: Awaits(result)}
	if n := len(result.Measurements); n > 0 {
		last := &result.Measurements[n-1]
		if job && last.FinishedAt == nil && last.StartedAt != nil {
			m.JobSince = last.StartedAt.Time
		}
		if !last.Phase.Completed() {
			m.Progress = last.Message
		}
	}
	return m
}

// Latest returns the newest finished measurement of result, or nil.
func Latest(result *v1alpha1.MetricResult) *v1alpha1.Measurement {
	for i := range slices.Backward(result.Measurements) {
		if m := &result.Measurements[i]; m.FinishedAt != nil {
			return m
		}
	}
	return nil
}

// Awaits says what a metric waits for, if that is more than its schedule.
func Awaits(result *v1alpha1.MetricResult) string {
	if n := len(result.Measurements); n > 0 && result.Measurements[n-1].Metadata[KeyAwaits] != "" {
		return fmt.Sprintf("metric %q %s", result.Name, result.Measurements[n-1].Message)
	}
	return ""
}

// A Doubt is why a run that is still going does not yet speak for its revision.
type Doubt struct {
	Kind    DoubtKind
	Message string
	// JobSince is when the Job of a JobRunning began.
	JobSince time.Time
}

// DoubtKind is the sort of a Doubt. Of several, the greatest is given.
type DoubtKind int

// The kinds.
const (
	NoDoubt DoubtKind = iota
	// Expired means that the only passes are of metrics that ended too long ago.
	Expired
	// JobRunning means that the run waits for a Job, which may never exit.
	JobRunning
	// Unproven means that a metric has had no successful measurement.
	Unproven
	// Undecided means that a metric's next measurement may well pass: it waits
	// for its window or its source, or has passed before.
	Undecided
	// Stale means that a metric's latest measurement is too old to go by.
	Stale
)

// Doubt returns what keeps the run from supporting its revision now. The latest
// measurement of each running metric has to be recent, and Successful. If only
// metrics that have ended speak for it, one must have done so since oldest.
//
// A Job that has never exited holds nothing up once another metric has passed,
// since many only make load.
func (s Standing) Doubt(recent func(*v1alpha1.Measurement) bool, oldest time.Time) Doubt {
	var worst, load Doubt
	passed := s.Passed && (s.PassedAt.IsZero() || !s.PassedAt.Before(oldest))
	for _, m := range s.Running {
		switch doubt := m.doubt(recent); {
		case doubt.Kind == NoDoubt:
			passed = true
		case doubt.Kind == JobRunning && m.Latest == nil:
			load = doubt
		case doubt.Kind > worst.Kind:
			worst = doubt
		}
	}
	switch {
	case worst.Kind != NoDoubt || passed:
		return worst
	case s.Passed:
		return Doubt{Kind: Expired, Message: "its metrics passed too long ago"}
	case load.Kind != NoDoubt:
		load.Message += ", and no other metric has passed"
	}
	return load
}

func (m Metric) doubt(recent func(*v1alpha1.Measurement) bool) Doubt {
	about := func(kind DoubtKind, text string) Doubt {
		if m.Progress != "" {
			text += " (" + m.Progress + ")"
		}
		return Doubt{Kind: kind, Message: fmt.Sprintf("metric %q %s", m.Name, text), JobSince: m.JobSince}
	}
	phase := v1alpha1.AnalysisPhaseRunning
	if m.Latest != nil {
		phase = m.Latest.Phase
	}
	running := !m.JobSince.IsZero()
	switch {
	case phase == v1alpha1.AnalysisPhaseSuccessful && recent(m.Latest):
		return Doubt{}
	case running:
		return about(JobRunning, "has a Job that is still running")
	case m.Awaits != "":
		return Doubt{Kind: Undecided, Message: m.Awaits}
	case m.Latest != nil && !recent(m.Latest):
		return about(Stale, "has yet to be measured again")
	case m.HasPassed && phase.Completed():
		return about(Undecided, "has to pass again: its latest measurement was "+string(phase))
	case m.HasPassed:
		return about(Undecided, "has yet to pass again")
	default:
		return about(Unproven, "has yet to take a successful measurement")
	}
}

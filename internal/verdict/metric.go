package verdict

import (
	"fmt"
	"time"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
)

// ErrorRetry is how long after an Error the next measurement is due, whatever
// the interval.
const ErrorRetry = 10 * time.Second

// NoLimit is the FailureLimit that lets any number of measurements fail.
const NoLimit = -1

// Rules are the schedule and limits of one metric, parsed and defaulted.
type Rules struct {
	Name string
	// Count is the number of measurements to take, or 0 to go on for ever.
	Count                  int32
	Interval, InitialDelay time.Duration

	FailureLimit, InconclusiveLimit int32
	ConsecutiveErrorLimit           int32
	// ConsecutiveSuccessLimit is the streak that passes the metric, or 0.
	ConsecutiveSuccessLimit int32

	// Job means that each measurement is a Job, which may never exit.
	Job    bool
	DryRun bool
	// Retain is the number of measurements that the status keeps.
	Retain int
}

// Last returns the newest measurement of result, or nil.
func Last(result *v1alpha1.MetricResult) *v1alpha1.Measurement {
	if len(result.Measurements) == 0 {
		return nil
	}
	return &result.Measurements[len(result.Measurements)-1]
}

// Open returns the measurement of result that has yet to finish, or nil.
func Open(result *v1alpha1.MetricResult) *v1alpha1.Measurement {
	if m := Last(result); m != nil && m.FinishedAt == nil && !m.Phase.Completed() {
		return m
	}
	return nil
}

// Record adds m to result, in place of an open measurement if there is one.
// A measurement that is still Running counts toward nothing.
func Record(result *v1alpha1.MetricResult, m v1alpha1.Measurement) {
	if open := Open(result); open != nil {
		*open = m
	} else {
		result.Measurements = append(result.Measurements, m)
	}
	successes, errors := result.ConsecutiveSuccess, result.ConsecutiveError
	if m.FinishedAt != nil {
		result.ConsecutiveSuccess, result.ConsecutiveError = 0, 0
	}
	switch m.Phase {
	case v1alpha1.AnalysisPhaseSuccessful:
		result.Count++
		result.Successful++
		result.ConsecutiveSuccess = successes + 1
	case v1alpha1.AnalysisPhaseFailed:
		result.Count++
		result.Failed++
	case v1alpha1.AnalysisPhaseInconclusive:
		result.Count++
		result.Inconclusive++
	case v1alpha1.AnalysisPhaseError:
		result.Error++
		result.ConsecutiveError = errors + 1
	default:
	}
}

// Due returns when the metric should next be measured, in a run that started at start.
func (r Rules) Due(result *v1alpha1.MetricResult, start time.Time) time.Time {
	switch last := Last(result); {
	case last == nil:
		return start.Add(r.InitialDelay)
	case last.ResumeAt != nil:
		return last.ResumeAt.Time
	case last.FinishedAt == nil:
		return start
	case last.Phase == v1alpha1.AnalysisPhaseError:
		return last.FinishedAt.Add(ErrorRetry)
	default:
		return last.FinishedAt.Add(r.Interval)
	}
}

// Assess returns the metric's verdict, which is Running until a limit or the
// count is reached.
func (r Rules) Assess(result *v1alpha1.MetricResult, lenient bool) Verdict {
	over := func(phase v1alpha1.AnalysisPhase, counter string, n int32, limitName string, limit int32) Verdict {
		return Verdict{phase, fmt.Sprintf("%s (%d) > %s (%d)", counter, n, limitName, limit)}
	}
	switch {
	case r.FailureLimit != NoLimit && result.Failed > r.FailureLimit:
		return over(v1alpha1.AnalysisPhaseFailed, "failed", result.Failed, "failureLimit", r.FailureLimit)
	case result.Inconclusive > r.InconclusiveLimit:
		return over(v1alpha1.AnalysisPhaseInconclusive, "inconclusive", result.Inconclusive, "inconclusiveLimit", r.InconclusiveLimit)
	case result.ConsecutiveError > r.ConsecutiveErrorLimit:
		return over(v1alpha1.AnalysisPhaseError, "consecutiveErrors", result.ConsecutiveError, "consecutiveErrorLimit", r.ConsecutiveErrorLimit)
	case r.ConsecutiveSuccessLimit > 0 && result.ConsecutiveSuccess >= r.ConsecutiveSuccessLimit:
		return Verdict{Phase: v1alpha1.AnalysisPhaseSuccessful}
	case r.Count == 0 || result.Count < r.Count:
		return Verdict{Phase: v1alpha1.AnalysisPhaseRunning}
	case r.ConsecutiveSuccessLimit > 0:
		phase := v1alpha1.AnalysisPhaseInconclusive
		if r.FailureLimit == NoLimit {
			phase = v1alpha1.AnalysisPhaseFailed
		}
		return Verdict{phase, fmt.Sprintf("consecutiveSuccess (%d) < consecutiveSuccessLimit (%d) after %d measurements",
			result.ConsecutiveSuccess, r.ConsecutiveSuccessLimit, result.Count)}
	}
	return withinLimits(result, lenient)
}

// withinLimits is the verdict of a metric that ends with no limit exceeded.
func withinLimits(result *v1alpha1.MetricResult, lenient bool) Verdict {
	if result.Successful == 0 && !lenient {
		return Verdict{v1alpha1.AnalysisPhaseInconclusive, "no successful measurement"}
	}
	return Verdict{Phase: v1alpha1.AnalysisPhaseSuccessful}
}

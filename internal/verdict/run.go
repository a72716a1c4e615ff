package verdict

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/internal/evidence"
)

// Terminated begins the message of a run that spec.terminate cut short. Such a
// run has not finished, even if its phase is Successful.
const Terminated = "Run Terminated"

// severity orders the final phases from best to worst.
var severity = []v1alpha1.AnalysisPhase{
	v1alpha1.AnalysisPhaseSuccessful,
	v1alpha1.AnalysisPhaseInconclusive,
	v1alpha1.AnalysisPhaseError,
	v1alpha1.AnalysisPhaseFailed,
}

func worse(a, b v1alpha1.AnalysisPhase) bool {
	return slices.Index(severity, a) > slices.Index(severity, b)
}

// A Run is what decides a run's verdict, apart from its measurements.
type Run struct {
	Metrics   []Rules
	Lenient   bool
	Terminate bool
	// Measuring is whether answers are on their way. An Inconclusive run waits
	// for them: one may be a failure, which should abort and not just pause.
	Measuring bool
}

// Result returns the entry of status for the metric, and adds it if need be.
func (r Rules) Result(status *v1alpha1.AnalysisRunStatus) *v1alpha1.MetricResult {
	for i := range status.MetricResults {
		if status.MetricResults[i].Name == r.Name {
			return &status.MetricResults[i]
		}
	}
	status.MetricResults = append(status.MetricResults, v1alpha1.MetricResult{
		Name: r.Name, Phase: v1alpha1.AnalysisPhaseRunning, DryRun: r.DryRun,
	})
	return &status.MetricResults[len(status.MetricResults)-1]
}

// Assess brings the phases, messages and summaries in status up to date with
// its measurements. It reports whether the run wants more of them.
func (run Run) Assess(status *v1alpha1.AnalysisRunStatus, now metav1.Time) (goOn bool) {
	defer run.summarize(status)

	outcome, unfinished := run.assessMetrics(status)
	status.Phase, status.Message = v1alpha1.AnalysisPhaseRunning, awaited(status)
	if unfinished && !run.Terminate {
		if outcome.Phase == v1alpha1.AnalysisPhaseSuccessful {
			return true
		}
		if outcome.Phase == v1alpha1.AnalysisPhaseInconclusive && run.Measuring {
			return false
		}
	}
	if unfinished {
		// A metric that ended the run explains it better than those it cut short.
		if rest := run.stop(status, now); outcome.Phase == v1alpha1.AnalysisPhaseSuccessful {
			outcome = rest
		}
	}
	status.Phase, status.Message, status.CompletedAt = outcome.Phase, outcome.Reason, &now
	return false
}

// awaited says what the run waits for, if that is more than its schedule.
func awaited(status *v1alpha1.AnalysisRunStatus) string {
	for i := range status.MetricResults {
		if result := &status.MetricResults[i]; !result.DryRun && !result.Phase.Completed() && evidence.Awaits(result) != "" {
			return evidence.Awaits(result)
		}
	}
	return ""
}

// assessMetrics returns the worst verdict among the finished metrics that
// count, and whether any metric is unfinished.
func (run Run) assessMetrics(status *v1alpha1.AnalysisRunStatus) (worst Verdict, unfinished bool) {
	worst.Phase = v1alpha1.AnalysisPhaseSuccessful
	for _, rules := range run.Metrics {
		result := rules.Result(status)
		if !result.Phase.Completed() {
			Conclude(result, rules.Assess(result, run.Lenient))
		}
		switch {
		case !result.Phase.Completed():
			unfinished = true
		case !rules.DryRun && worse(result.Phase, worst.Phase):
			worst = Verdict{result.Phase, result.Message}
		}
	}
	return worst, unfinished
}

// Conclude gives result its verdict. The message of an unsuccessful one has
// the limit, then what the last measurement said of its value and condition.
func Conclude(result *v1alpha1.MetricResult, v Verdict) {
	result.Phase, result.Message = v.Phase, ""
	if !v.Phase.Completed() || v.Phase == v1alpha1.AnalysisPhaseSuccessful {
		return
	}
	result.Message = fmt.Sprintf("Metric %q assessed %s due to %s", result.Name, v.Phase, v.Reason)
	if last := Last(result); last != nil && last.Message != "" {
		result.Message += ": " + last.Message
	}
}

// stop ends the unfinished metrics, and returns the run's verdict as far as
// they are concerned.
func (run Run) stop(status *v1alpha1.AnalysisRunStatus, now metav1.Time) Verdict {
	outcome := Verdict{v1alpha1.AnalysisPhaseSuccessful, Terminated}
	// A Job that only makes load never exits, and need not once a metric has passed.
	firstJob, passed := outcome, false
	for _, rules := range run.Metrics {
		result := rules.Result(status)
		if !result.Phase.Completed() {
			inFirstJob := rules.Job && Open(result) != nil && result.Count == 0
			v := rules.cutShort(result, run.Lenient, now)
			blame := &outcome
			if inFirstJob {
				blame = &firstJob
			}
			if !rules.DryRun && worse(v.Phase, blame.Phase) {
				*blame = Verdict{v.Phase, Terminated + ": " + result.Message}
			}
		}
		passed = passed || !rules.DryRun && result.Phase == v1alpha1.AnalysisPhaseSuccessful
	}
	if !passed && worse(firstJob.Phase, outcome.Phase) {
		return firstJob
	}
	return outcome
}

// cutShort gives a metric its verdict before its time. It goes by the latest
// measurement that finished, since an earlier pass may be out of date.
func (r Rules) cutShort(result *v1alpha1.MetricResult, lenient bool, now metav1.Time) Verdict {
	v := withinLimits(result, lenient)
	if latest := evidence.Latest(result); v.Phase == v1alpha1.AnalysisPhaseSuccessful && !lenient && latest != nil && latest.Phase != v.Phase {
		v = Verdict{v1alpha1.AnalysisPhaseInconclusive, "no pass in its latest measurement"}
	}
	interrupt(result, now)
	Conclude(result, v)
	return v
}

// interrupt ends an open measurement. It says nothing of the metric, so it
// counts toward no limit.
func interrupt(result *v1alpha1.MetricResult, now metav1.Time) {
	m := Open(result)
	if m == nil {
		return
	}
	message := "stopped before it finished"
	if m.Message != "" {
		message += ": " + m.Message
	}
	m.Phase, m.Message, m.FinishedAt, m.ResumeAt = v1alpha1.AnalysisPhaseInconclusive, message, &now, nil
}

// Reject ends a run that cannot be measured as it is written.
func Reject(status *v1alpha1.AnalysisRunStatus, message string, now metav1.Time) {
	for i := range status.MetricResults {
		result := &status.MetricResults[i]
		interrupt(result, now)
		if !result.Phase.Completed() {
			result.Phase = v1alpha1.AnalysisPhaseError
		}
	}
	status.Phase, status.Message, status.CompletedAt = v1alpha1.AnalysisPhaseError, message, &now
}

func (run Run) summarize(status *v1alpha1.AnalysisRunStatus) {
	var counted, dry v1alpha1.RunSummary
	for _, rules := range run.Metrics {
		summary := &counted
		if rules.DryRun {
			summary = &dry
		}
		summary.Count++
		switch rules.Result(status).Phase {
		case v1alpha1.AnalysisPhaseSuccessful:
			summary.Successful++
		case v1alpha1.AnalysisPhaseFailed:
			summary.Failed++
		case v1alpha1.AnalysisPhaseInconclusive:
			summary.Inconclusive++
		case v1alpha1.AnalysisPhaseError:
			summary.Error++
		default:
		}
	}
	status.RunSummary, status.DryRunSummary = counted, &dry
}

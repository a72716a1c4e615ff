package experiment

import (
	"slices"
	"strings"
	"time"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/engine/internal/model"
	"github.com/sluice-rollouts/sluice/internal/evidence"
	"github.com/sluice-rollouts/sluice/internal/lenient"
)

// exposureFor says what a run of a Rollout's Experiment judges. Its queries may
// name the pods of any template, so those that its args name stand for the
// revision and for stable.
func (p *planner) exposureFor(args []v1alpha1.Argument) evidence.Exposure {
	revision := p.Labels[v1alpha1.LabelPodTemplateHash]
	if revision == "" {
		return evidence.Exposure{}
	}
	var canary, baseline string
	canaries := strings.Split(p.Annotations[model.AnnotationCanaryTemplates], ",")
	for _, t := range p.status.TemplateStatuses {
		named := func(arg v1alpha1.Argument) bool {
			return arg.Value != nil && strings.Contains(*arg.Value, t.PodTemplateHash)
		}
		switch {
		case t.PodTemplateHash == "" || !slices.ContainsFunc(args, named):
		case slices.Contains(canaries, t.Name):
			canary = t.PodTemplateHash
		default:
			baseline = t.PodTemplateHash
		}
	}
	if canary == "" {
		canary, baseline = revision, ""
	}
	// availableAt is rounded up, and a query with no window need not wait for that.
	return evidence.Throughout(canary, baseline, slices.MinFunc([]time.Time{p.status.AvailableAt.Time, p.now}, time.Time.Compare))
}

// overtime says why an Experiment whose time is up goes on, if it does. A run
// that is not required gets up to the progress deadline more, if stopping it now
// would leave it inconclusive and its next measurement may not.
func (p *planner) overtime() string {
	if evidence.Lenient(p.Annotations) {
		return ""
	}
	var all evidence.Standing
	end := p.status.AvailableAt.Time
	if duration, _ := p.Spec.Duration.Duration(); p.Spec.Duration != "" {
		end = end.Add(duration)
	}
	for _, ref := range p.status.AnalysisRuns {
		switch run := p.run(ref.AnalysisRun); {
		case run == nil:
		case run.Spec.Terminate:
			return "" // The end has begun.
		case run.Status.Phase.Completed():
			all.Passed = true
			if at := run.Status.CompletedAt; at != nil && p.requires(ref.Name) && at.After(end) {
				end = at.Time
			}
		default:
			standing := evidence.StandingOf(&run.AnalysisRun)
			all.Passed, all.Running = all.Passed || standing.Passed, append(all.Running, standing.Running...)
		}
	}
	doubt, patience := all.Doubt(func(*v1alpha1.Measurement) bool { return true }, time.Time{}), p.Spec.ProgressDeadline()
	if slices.ContainsFunc(all.Running, func(m evidence.Metric) bool { return m.Awaits != "" }) {
		patience += evidence.MaxLookback
	}
	if end = end.Add(patience); doubt.Kind == evidence.NoDoubt || doubt.Kind == evidence.Unproven || !p.now.Before(end) {
		return ""
	}
	p.wake(end)
	return "its time is up, but " + doubt.Message
}

// onlyMadeLoad reports whether a run was stopped during its first Jobs, while
// another analysis had passed a measurement. Such Jobs often never exit.
func (p *planner) onlyMadeLoad(run *lenient.AnalysisRun) bool {
	results := run.Status.MetricResults
	for i := range results {
		if !results[i].DryRun && (!evidence.IsJob(&run.AnalysisRun, i) || results[i].Count > 0 || results[i].Error > 0) {
			return false
		}
	}
	return len(results) > 0 && slices.ContainsFunc(p.status.AnalysisRuns, func(ref v1alpha1.ExperimentAnalysisRunStatus) bool {
		other := p.run(ref.AnalysisRun)
		return other != nil && slices.ContainsFunc(other.Status.MetricResults, func(m v1alpha1.MetricResult) bool { return !m.DryRun && m.Successful > 0 })
	})
}

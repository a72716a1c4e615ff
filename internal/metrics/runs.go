package metrics

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/internal/lenient"
	"github.com/sluice-rollouts/sluice/internal/runspec"
	"github.com/sluice-rollouts/sluice/internal/trim"
)

// afterglow is how long the end of a run stays in view, for an alert to see it.
const afterglow = 15 * time.Minute

var (
	runInfo         = describe("analysis_run_info", "An AnalysisRun that is running, or has just ended.", "phase")
	runPhase        = describe("analysis_run_phase", "Whether an AnalysisRun is in a phase.", "phase")
	runMetricType   = describe("analysis_run_metric_type", "A metric of an AnalysisRun.", "metric", "type")
	runMetricPhase  = describe("analysis_run_metric_phase", "Whether a metric of an AnalysisRun is in a phase.", "metric", "type", "dry_run", "phase")
	experimentInfo  = describe("experiment_info", "An Experiment that is running, or has just ended.", "phase")
	experimentPhase = describe("experiment_phase", "Whether an Experiment is in a phase.", "phase")
)

var analysisPhases = []v1alpha1.AnalysisPhase{
	v1alpha1.AnalysisPhasePending, v1alpha1.AnalysisPhaseRunning, v1alpha1.AnalysisPhaseSuccessful,
	v1alpha1.AnalysisPhaseFailed, v1alpha1.AnalysisPhaseError, v1alpha1.AnalysisPhaseInconclusive,
}

func (c *collector) analysisRuns(ctx context.Context, out series) error {
	all, err := trim.All(ctx, c.cache, &lenient.AnalysisRun{})
	for _, run := range current(all, time.Now(), runEnd) {
		collectRun(out, &run.AnalysisRun)
	}
	return err
}

func collectRun(out series, run *v1alpha1.AnalysisRun) {
	phase := cmp.Or(run.Status.Phase, v1alpha1.AnalysisPhasePending)
	out.gauge(runInfo, 1, run, string(phase))
	oneHot(out, runPhase, analysisPhases, phase, run)
	for name, provider := range providersOf(run.Spec.Metrics) {
		var result v1alpha1.MetricResult
		if i := slices.IndexFunc(run.Status.MetricResults, func(r v1alpha1.MetricResult) bool { return r.Name == name }); i >= 0 {
			result = run.Status.MetricResults[i]
		}
		dryRun := "No"
		if result.DryRun {
			dryRun = "Yes"
		}
		out.gauge(runMetricType, 1, run, name, provider)
		oneHot(out, runMetricPhase, analysisPhases, cmp.Or(result.Phase, v1alpha1.AnalysisPhasePending), run, name, provider, dryRun)
	}
	AnalysisRuns.collect(out, run)
}

func (c *collector) experiments(ctx context.Context, out series) error {
	all, err := trim.All(ctx, c.cache, &lenient.Experiment{})
	for _, experiment := range current(all, time.Now(), experimentEnd) {
		phase := cmp.Or(experiment.Status.Phase, v1alpha1.AnalysisPhasePending)
		out.gauge(experimentInfo, 1, experiment, string(phase))
		oneHot(out, experimentPhase, analysisPhases, phase, experiment)
		Experiments.collect(out, experiment)
	}
	return err
}

// current picks the runs that get series: those that have not ended, and for a
// while the one that each owner saw end last. So the series are bounded by the
// owners, however many runs they keep. end is zero for a run that goes on.
func current[P metav1.Object](runs iter.Seq[P], now time.Time, end func(P) time.Time) (picked []P) {
	last := map[types.NamespacedName]P{}
	for run := range runs {
		switch at := end(run); {
		case at.IsZero():
			picked = append(picked, run)
		case now.Sub(at) < afterglow:
			owner := types.NamespacedName{Namespace: run.GetNamespace()} // Those without one count as the namespace's.
			if ref := metav1.GetControllerOfNoCopy(run); ref != nil {
				owner.Name = ref.Kind + "/" + ref.Name
			}
			if other, ok := last[owner]; !ok || cmp.Or(at.Compare(end(other)), strings.Compare(run.GetName(), other.GetName())) > 0 {
				last[owner] = run
			}
		}
	}
	for _, run := range last {
		picked = append(picked, run)
	}
	return picked
}

func runEnd(run *lenient.AnalysisRun) time.Time {
	if !run.Status.Phase.Completed() {
		return time.Time{}
	}
	return cmp.Or(run.Status.CompletedAt, &run.CreationTimestamp).Time
}

// experimentEnd goes by the last change of a template, since status has no time of its own for it.
func experimentEnd(experiment *lenient.Experiment) time.Time {
	if !experiment.Status.Phase.Completed() {
		return time.Time{}
	}
	end := experiment.CreationTimestamp.Time
	for _, template := range experiment.Status.TemplateStatuses {
		if at := template.LastTransitionTime; at != nil && at.After(end) {
			end = at.Time
		}
	}
	return end
}

// providersOf yields each metric's name and provider. A name comes once even
// from an invalid spec, since a repeated series would fail the whole scrape.
func providersOf(metrics []v1alpha1.Metric) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		seen := map[string]bool{}
		for _, metric := range metrics {
			if !seen[metric.Name] && !yield(metric.Name, providerLabel(metric.Provider)) {
				return
			}
			seen[metric.Name] = true
		}
	}
}

// providerLabel is the provider's field with a capital, as in NewRelic.
func providerLabel(p v1alpha1.MetricProvider) string {
	switch names := runspec.ProviderNames(p); {
	case len(names) == 0:
		return "Unknown"
	case len(p.Plugin) > 0:
		return "Plugin"
	default:
		return strings.ToUpper(names[0][:1]) + names[0][1:]
	}
}

package lint

import (
	"regexp"
	"slices"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/internal/nrql"
	"github.com/sluice-rollouts/sluice/internal/verdict"
)

var placeholder = regexp.MustCompile(`\{\{[^{}]*\}\}`)

// warnOfSilence warns of the metrics that a canary with no traffic would pass,
// for a run in which none notices that.
func (s *subject) warnOfSilence(metrics []v1alpha1.Metric) {
	for i, m := range metrics {
		if _, reason := neverFails(m); reason == "" && passesInSilence(m) {
			s.warnf(specPath.Child("metrics").Index(i).Child(conditionKey(m)),
				"the metric %q passes on a count of 0, which New Relic also gives for a canary with no traffic; add a second metric on the number of requests", m.Name)
		}
	}
}

// passesInSilence reports whether m is a bare count in NRQL that passes at 0.
// The provider cannot tell that from no events, as it does for other queries.
func passesInSilence(m v1alpha1.Metric) bool {
	if m.Provider.NewRelic == nil {
		return false
	}
	row := map[string]any{}
	for _, key := range nrql.Parse(m.Provider.NewRelic.Query).Counts() {
		row[key] = 0.0
	}
	// An arg in a condition is a threshold, whatever its value.
	m.SuccessCondition, m.FailureCondition = placeholder.ReplaceAllString(m.SuccessCondition, "1"), placeholder.ReplaceAllString(m.FailureCondition, "1")
	passes := func(result any) bool {
		return try(m, verdict.Sample{Result: result}) == v1alpha1.AnalysisPhaseSuccessful
	}
	return len(row) > 0 && (passes(row) || passes([]any{row, row}))
}

// noticesSilence reports whether a metric that counts would not pass without data.
func noticesSilence(metrics []v1alpha1.Metric, dryRuns []v1alpha1.DryRun) bool {
	return slices.ContainsFunc(metrics, func(m v1alpha1.Metric) bool {
		p := m.Provider
		queries := p.NewRelic != nil || p.Prometheus != nil || p.Datadog != nil || p.CloudWatch != nil
		dry := slices.ContainsFunc(dryRuns, func(d v1alpha1.DryRun) bool {
			matches, _ := regexp.MatchString(d.MetricName, m.Name) // Validation reports a bad pattern.
			return matches
		})
		return queries && !dry && !passesInSilence(m) && !passesOnNoData(m)
	})
}

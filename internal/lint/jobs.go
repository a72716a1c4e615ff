package lint

import (
	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/internal/runspec"
)

// warnOfExposedSecrets finds the Jobs that would be refused for holding a Secret's
// value. It is no error, since lenient verdicts allow them.
func (s *subject) warnOfExposedSecrets(metrics []v1alpha1.Metric, args []v1alpha1.Argument) {
	for i, m := range metrics {
		exposures, _ := runspec.Exposures(m.Provider.Job, args) // What was decoded can be encoded.
		for _, e := range exposures {
			path := specPath.Child("metrics").Index(i).Child("provider", runspec.Job, e.Field)
			s.warnf(path, "the metric %q would be Inconclusive: %s", m.Name, e.Advice())
		}
	}
}

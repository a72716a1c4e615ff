package lint

import (
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/internal/manifest"
	"github.com/sluice-rollouts/sluice/internal/runspec"
	"github.com/sluice-rollouts/sluice/internal/verdict"
)

// A template is an AnalysisTemplate or a ClusterAnalysisTemplate that has been checked.
type template struct {
	spec   v1alpha1.AnalysisTemplateSpec
	faulty bool
	// ifAlone is what another template of the same run would have to make good.
	// A run that is built from the files settles that.
	ifAlone field.ErrorList
	// watched is whether it, or a template beside it, notices a canary with no traffic.
	watched bool
}

// checkTemplate checks o once, whether it is met in its file or by reference.
func (l *linter) checkTemplate(o *manifest.Object) *template {
	if t, ok := l.templates[o]; ok {
		return t
	}
	s := l.about(o)
	t := &template{spec: decode[v1alpha1.AnalysisTemplate](s).Spec}
	invalid, ifAlone := runspec.ValidateTemplate(&t.spec)
	if t.faulty = len(invalid)+len(s.unread) > 0; len(s.unread) == 0 {
		t.ifAlone = ifAlone
	}
	l.templates[o] = t

	s.refuse(invalid)
	s.checkMetrics(t.spec.Metrics)
	s.warnOfExposedSecrets(t.spec.Metrics, t.spec.Args)
	t.watched = noticesSilence(t.spec.Metrics, t.spec.DryRun)
	for i, ref := range t.spec.Templates {
		if included := s.lookUp(specPath.Child("templates").Index(i), ref); included != nil && included.watched {
			t.watched = true
		}
	}
	return t
}

// warnOfLoneTemplates goes last, when every use of a template has been seen.
func (l *linter) warnOfLoneTemplates(objects []*manifest.Object) {
	for _, o := range objects {
		if t := l.templates[o]; t != nil {
			for _, err := range t.ifAlone {
				l.about(o).say(Warning, err.Field, err.ErrorBody()+"; as it is, it works only in a gate with another template that has what it lacks")
			}
			if !t.watched && !t.faulty {
				l.about(o).warnOfSilence(t.spec.Metrics)
			}
		}
	}
}

func (l *linter) checkRun(o *manifest.Object) {
	s := l.about(o)
	run := decode[v1alpha1.AnalysisRun](s)
	s.refuse(runspec.ValidateRun(&run.Spec))
	s.checkMetrics(run.Spec.Metrics)
	s.warnOfExposedSecrets(run.Spec.Metrics, run.Spec.Args)
	if len(s.unread) == 0 && !noticesSilence(run.Spec.Metrics, run.Spec.DryRun) {
		s.warnOfSilence(run.Spec.Metrics)
	}
}

func (l *linter) checkExperiment(o *manifest.Object) {
	s := l.about(o)
	experiment := decode[v1alpha1.Experiment](s)
	s.refuse(experiment.Validate())
	for i, a := range experiment.Spec.Analyses {
		if a.TemplateName == "" {
			continue
		}
		use := runspec.Use{Path: specPath.Child("analyses").Index(i), Templates: []v1alpha1.AnalysisTemplateRef{a.TemplateRef()}, Args: a.Args}
		s.merge(use.Path, func(find runspec.Lookup) (v1alpha1.AnalysisRunSpec, field.ErrorList, error) {
			return runspec.Merge(use, find)
		})
	}
}

func (s *subject) checkMetrics(metrics []v1alpha1.Metric) {
	if len(s.unread) > 0 {
		// A condition may only seem to be missing.
		return
	}
	for i, m := range metrics {
		path := specPath.Child("metrics").Index(i)
		if key := tooCostly(m); key != "" {
			s.warnf(path.Child(key), "the metric %q would end in Error, since its condition is too costly even for one sample; simplify it", m.Name)
		} else if key, reason := neverFails(m); reason != "" {
			s.warnf(path.Child(key), "the metric %q cannot fail: %s", m.Name, reason)
		} else if m.SuccessCondition != "" && passesOnNoData(m) {
			s.warnf(path.Child("successCondition"), "the metric %q passes when its query finds no data, as it does for a canary that gets no traffic", m.Name)
		} else if takesListForNumber(m) {
			s.warnf(path.Child(conditionKey(m)), "the metric %q would end in Error, since its query gives a list of samples and not a number; write result[0] for result", m.Name)
		}
	}
}

// neverFails says why no measurements could make m Failed, and which of its
// fields is to blame. The reason is empty if some could.
func neverFails(m v1alpha1.Metric) (key, reason string) {
	// These judge for themselves: by an exit code, a status code or a test.
	judgesItself := m.Provider.Job != nil || m.Provider.Web != nil || len(m.Provider.Plugin) > 0
	count, countKnown := literal(m.Count)
	if count == 0 && m.Interval == "" {
		count = 1
	}
	limit, limitKnown := literal(m.FailureLimit)

	switch conditions := m.SuccessCondition + m.FailureCondition; {
	case conditions == "" && !judgesItself:
		return "successCondition", "it has no condition, so any value passes; set successCondition or failureCondition"
	case conditions != "" && m.Provider.Job == nil && !strings.Contains(conditions, "result") && !strings.Contains(conditions, "{{") &&
		try(m, verdict.Sample{Result: 0.0}) == v1alpha1.AnalysisPhaseSuccessful:
		return conditionKey(m), "its condition does not look at result"
	case countKnown && limitKnown && count > 0 && limit >= count:
		return "failureLimit", "failureLimit allows every one of its measurements to fail; set it below count"
	default:
		return "", ""
	}
}

func conditionKey(m v1alpha1.Metric) string {
	if m.FailureCondition != "" {
		return "failureCondition"
	}
	return "successCondition"
}

// literal reads a count or a limit, unless it waits for an arg.
func literal(v *intstr.IntOrString) (n int, known bool) {
	if v == nil {
		return 0, true
	}
	n, err := strconv.Atoi(v.String())
	return n, err == nil
}

func passesOnNoData(m v1alpha1.Metric) bool {
	return m.Provider.Prometheus != nil &&
		try(m, verdict.Sample{Result: []float64{}, NoData: true}) == v1alpha1.AnalysisPhaseSuccessful
}

// takesListForNumber reports whether m's conditions work only on a scalar, and its
// query has nothing that would give one.
func takesListForNumber(m v1alpha1.Metric) bool {
	p := m.Provider.Prometheus
	if p == nil || !strings.ContainsAny(p.Query, "{[") || strings.Contains(p.Query, "scalar") || strings.HasPrefix(p.Query, "{{") {
		return false
	}
	errs := func(result any) bool {
		return try(m, verdict.Sample{Result: result}) == v1alpha1.AnalysisPhaseError
	}
	return errs([]float64{1}) && !errs(1.0)
}

// canStop reports whether m could fail an update.
func canStop(m runspec.Metric) bool {
	_, reason := neverFails(m.Spec)
	return !m.Rules.DryRun && reason == ""
}

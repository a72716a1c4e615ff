package analysis

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/internal/evidence"
	"github.com/sluice-rollouts/sluice/internal/runspec"
	"github.com/sluice-rollouts/sluice/internal/verdict"
)

// leastPause keeps a provider that reports Running at once from spinning.
const leastPause = time.Second

// An environment is what runs are measured with.
type environment struct {
	providers map[string]Provider
	secrets   SecretSource
	// namespace is the controller's.
	namespace string
}

func (e *environment) vault(run *v1alpha1.AnalysisRun) *vault {
	return &vault{source: e.secrets, runNamespace: run.Namespace, controllerNamespace: e.namespace}
}

// provider returns the Provider of metric.
func (e *environment) provider(metric v1alpha1.Metric) (Provider, error) {
	names := runspec.ProviderNames(metric.Provider)
	if len(names) == 1 && e.providers[names[0]] != nil {
		return e.providers[names[0]], nil
	}
	return nil, fmt.Errorf("metric %q: the provider %v is not available here", metric.Name, names)
}

// A report is a measurement made fit for the status: judged, masked and cut.
type report struct {
	measurement v1alpha1.Measurement
	// query is for the metadata of the metric's result.
	query Query
	// final is whether the measurement's phase is also the metric's.
	final bool

	// The rest is for weighing it as evidence.
	askedAt, weightSince time.Time
	lookback             time.Duration
	hasData              bool
}

// measure takes the next measurement of the run's metric at index.
func (e *environment) measure(ctx context.Context, run *v1alpha1.AnalysisRun, index int, rules verdict.Rules, result v1alpha1.MetricResult) report {
	secrets := e.vault(run)
	req := Request{Run: run, Result: result, Now: time.Now(), Secrets: secrets, Subject: subjectOf(evidence.ExposureOf(run))}
	limit := textLimit(run)
	cut := func(text string) string { return secrets.mask.Cut(text, limit) }

	reading, err := e.read(ctx, &req, index, secrets)
	m := v1alpha1.Measurement{StartedAt: new(metav1.NewTime(req.Now)), FinishedAt: new(metav1.Now())}
	if open := verdict.Open(&result); open != nil && open.StartedAt != nil {
		m.StartedAt = open.StartedAt
	}
	switch {
	case err != nil:
		m.Phase, m.Message = v1alpha1.AnalysisPhaseError, cut(err.Error())
	case reading.Phase != "":
		m.Phase, m.Message, m.Value = reading.Phase, cut(reading.Message), cut(reading.Value)
	default:
		value := secrets.mask.Apply(valueOf(reading))
		v := verdict.Judge(ctx, req.Metric, sampleOf(reading), isLenient(run))
		m.Phase, m.Value = v.Phase, cut(value)
		if v.Reason != "" {
			// The subject is cut first, so that a long one cannot crowd out the reason.
			m.Message = cut(secrets.mask.Cut(subject(reading, value), limit/2) + ": " + v.Reason)
		}
	}
	if !m.Phase.Completed() {
		keepRunning(&m, reading, rules)
	}
	m.Metadata = metadataOf(reading, cut)
	return report{
		measurement: m, query: Query{reading.Query.Key, cut(reading.Query.Text)}, final: reading.Final && m.Phase.Completed(),
		askedAt: req.Now, weightSince: req.Subject.WeightSince, lookback: reading.Lookback, hasData: hasData(reading),
	}
}

func sampleOf(reading Reading) verdict.Sample {
	return verdict.Sample{Result: reading.Result, NoData: reading.NoData, Series: reading.Series, Doubt: reading.Doubt}
}

// read fills in req.Metric and asks its provider. Secrets are read anew each
// time, so a rotated one takes effect at the next measurement.
func (e *environment) read(ctx context.Context, req *Request, index int, secrets *vault) (reading Reading, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			reading, err = carryOver(req), fmt.Errorf("the provider crashed: %v", cause)
		}
	}()
	spec := req.Run.Spec
	metrics, err := secrets.resolve(ctx, &v1alpha1.AnalysisRunSpec{Args: spec.Args, Metrics: spec.Metrics[index : index+1]})
	if err != nil {
		if open := verdict.Open(&req.Result); open != nil {
			return holdOpen(open, req.Now, err), nil
		}
		return carryOver(req), err
	}
	req.Metric, req.Written = metrics[0].Spec, spec.Metrics[index]
	provider, err := e.provider(req.Metric)
	if err != nil {
		return carryOver(req), err
	}
	return ask(req, func() (Reading, error) { return provider.Measure(ctx, *req) })
}

// carryOver keeps a provider's State through an error that it had no say in.
func carryOver(req *Request) Reading {
	previous := req.Previous()
	if previous == nil {
		return Reading{}
	}
	state := maps.Clone(previous.Metadata)
	for _, own := range []string{evidence.KeyWeightSince, evidence.KeyAwaits, keyNoTraffic, keyThrottledSince, keyRetryAt} {
		delete(state, own)
	}
	return Reading{State: state}
}

func keepRunning(m *v1alpha1.Measurement, reading Reading, rules verdict.Rules) {
	now, pause := m.FinishedAt.Time, max(rules.Interval, leastPause)
	if !reading.Interim {
		m.FinishedAt, pause = nil, leastPause
	}
	m.Phase = v1alpha1.AnalysisPhaseRunning
	m.ResumeAt = new(metav1.NewTime(cmp.Or(reading.ResumeAt, now.Add(pause))))
}

func valueOf(reading Reading) string {
	if reading.Value != "" || reading.Result == "" {
		return reading.Value
	}
	if text, err := json.Marshal(reading.Result); err == nil {
		return string(text)
	}
	return fmt.Sprint(reading.Result) // JSON has no NaN.
}

// subject says what was judged.
func subject(reading Reading, value string) string {
	switch {
	case reading.NoData && reading.Query.Text != "":
		return fmt.Sprintf("no data for the query `%s`", reading.Query.Text)
	case reading.NoData:
		return "no data in the value " + value
	}
	return "value " + cmp.Or(value, `""`)
}

func metadataOf(reading Reading, cut func(string) string) map[string]string {
	if len(reading.Metadata)+len(reading.State) == 0 {
		return nil
	}
	metadata := map[string]string{}
	for key, value := range reading.Metadata {
		metadata[key] = cut(value)
	}
	maps.Copy(metadata, reading.State)
	return metadata
}

func isLenient(run *v1alpha1.AnalysisRun) bool {
	return evidence.Lenient(run.Annotations)
}

package providers_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/sluice-rollouts/sluice/analysis"
	"github.com/sluice-rollouts/sluice/analysis/providers"
	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/internal/runspec"
)

const (
	successful   = v1alpha1.AnalysisPhaseSuccessful
	failed       = v1alpha1.AnalysisPhaseFailed
	inconclusive = v1alpha1.AnalysisPhaseInconclusive
	errored      = v1alpha1.AnalysisPhaseError

	sessionToken = "session-token-of-the-controller"
)

func TestMain(m *testing.M) {
	// Static credentials keep the AWS SDK from looking for any others.
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": "AKIDEXAMPLE", "AWS_SECRET_ACCESS_KEY": "example", "AWS_SESSION_TOKEN": sessionToken,
		"AWS_REGION": "eu-west-1", "AWS_EC2_METADATA_DISABLED": "true", "AWS_PROFILE": "",
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull, "DD_API_KEY": "",
	} {
		os.Setenv(name, value)
	}
	m.Run()
}

// secrets holds Secrets' data by namespace/name. Runs are in shop, and the
// controller is in sluice.
type secrets map[string]map[string]string

func (s secrets) read(_ context.Context, namespace, name string) (map[string][]byte, error) {
	data, ok := s[namespace+"/"+name]
	if !ok {
		return nil, fmt.Errorf("secrets %q not found", name)
	}
	raw := map[string][]byte{}
	for key, value := range data {
		raw[key] = []byte(value)
	}
	return raw, nil
}

// execute takes a run to its end with the shipped providers. An Error ends a
// metric at once, to spare the retries.
func execute(t *testing.T, spec v1alpha1.AnalysisRunSpec, s secrets) v1alpha1.AnalysisRunStatus {
	t.Helper()
	return executeWith(t, providers.Settings{}, &v1alpha1.AnalysisRun{Spec: *spec.DeepCopy()}, s)
}

func executeWith(t *testing.T, settings providers.Settings, run *v1alpha1.AnalysisRun, s secrets) v1alpha1.AnalysisRunStatus {
	t.Helper()
	all, err := providers.All(settings)
	if err != nil {
		t.Fatal(err)
	}
	run.Namespace = "shop"
	for i := range run.Spec.Metrics {
		if run.Spec.Metrics[i].ConsecutiveErrorLimit == nil {
			decode(t, "consecutiveErrorLimit: 0", &run.Spec.Metrics[i])
		}
	}
	status, err := analysis.Execute(t.Context(), run, analysis.Local{Providers: all, Namespace: "sluice", Secrets: s.read})
	if err != nil {
		t.Fatal(err)
	}
	return status
}

// measure runs one metric, given as the inside of a YAML flow mapping.
func measure(t *testing.T, s secrets, format string, args ...any) v1alpha1.AnalysisRunStatus {
	t.Helper()
	return execute(t, runOf(t, format, args...).Spec, s)
}

func runOf(t *testing.T, format string, args ...any) *v1alpha1.AnalysisRun {
	t.Helper()
	var run v1alpha1.AnalysisRun
	decode(t, "metrics: [{name: m, "+fmt.Sprintf(format, args...)+"}]", &run.Spec)
	return &run
}

// checkStricter expects want of a metric, and a pass with lenient verdicts.
func (want outcome) checkStricter(t *testing.T, s secrets, format string, args ...any) {
	t.Helper()
	want.check(t, measure(t, s, format, args...))
	run := runOf(t, format, args...)
	run.Annotations = map[string]string{v1alpha1.AnnotationLenientVerdicts: "true"}
	outcome{phase: successful}.check(t, executeWith(t, providers.Settings{}, run, s))
}

// readOnce asks a provider, given as the inside of a YAML flow mapping, for one
// reading about subject.
func readOnce(t *testing.T, s secrets, subject analysis.Subject, format string, args ...any) (analysis.Reading, error) {
	t.Helper()
	all, err := providers.All(providers.Settings{})
	if err != nil {
		t.Fatal(err)
	}
	run := runOf(t, "provider: {"+format+"}", args...)
	metric := run.Spec.Metrics[0]
	req := analysis.Request{Run: run, Metric: metric, Now: time.Now(), Secrets: s, Subject: subject}
	return all[runspec.ProviderNames(metric.Provider)[0]].Measure(t.Context(), req)
}

func (s secrets) Read(_ context.Context, _ analysis.Scope, name string, _ ...string) (map[string]string, error) {
	return s["sluice/"+name], nil
}

func (secrets) Hide(string) {}

func decode(t *testing.T, text string, into any) {
	t.Helper()
	if err := yaml.UnmarshalStrict([]byte(text), into); err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
}

// template makes a run's spec from a template's manifest and name, value pairs.
func template(t *testing.T, manifest string, pairs ...string) v1alpha1.AnalysisRunSpec {
	t.Helper()
	var object v1alpha1.AnalysisTemplate
	decode(t, manifest, &object)
	var args []v1alpha1.Argument
	for i := 0; i < len(pairs); i += 2 {
		args = append(args, v1alpha1.Argument{Name: pairs[i], Value: &pairs[i+1]})
	}
	spec, invalid, err := runspec.FromTemplate(&object.Spec, args, nil)
	if err != nil || len(invalid) > 0 {
		t.Fatal(err, invalid)
	}
	return spec
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile("../../" + path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// documented returns the manifest of that name in the providers' page.
func documented(t *testing.T, name string) string {
	t.Helper()
	for _, block := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(readFile(t, "docs/providers.md"), -1) {
		if strings.Contains(block[1], "\n  name: "+name+"\n") {
			return block[1]
		}
	}
	t.Fatalf("docs/providers.md has no manifest named %s", name)
	return ""
}

// An outcome is what a test expects of a run and its last measurement.
type outcome struct {
	phase v1alpha1.AnalysisPhase
	// value must be equal, and message contained, if set.
	value, message string
}

func (want outcome) check(t *testing.T, status v1alpha1.AnalysisRunStatus) {
	t.Helper()
	var last v1alpha1.Measurement
	if len(status.MetricResults) > 0 {
		if all := status.MetricResults[0].Measurements; len(all) > 0 {
			last = all[len(all)-1]
		}
	}
	if status.Phase != want.phase || last.Value != cmp.Or(want.value, last.Value) || !strings.Contains(status.Message, want.message) {
		t.Errorf("got %s, value %s, message %q; want %+v", status.Phase, last.Value, status.Message, want)
	}
}

func checkHidden(t *testing.T, status v1alpha1.AnalysisRunStatus, values ...string) {
	t.Helper()
	stored, err := json.Marshal(status)
	if err != nil {
		t.Fatal(err)
	}
	for _, value := range values {
		if strings.Contains(string(stored), value) {
			t.Errorf("the status shows %q: %s", value, stored)
		}
	}
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// reply answers with a status, 200 if zero, and a body.
func reply(code int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(cmp.Or(code, http.StatusOK))
		_, _ = io.WriteString(w, body)
	}
}

// hang answers nothing until the client gives up.
func hang(_ http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body) // Until then, the server does not watch the connection.
	<-r.Context().Done()
}

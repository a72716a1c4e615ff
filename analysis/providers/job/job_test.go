package job

import (
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"

	"github.com/sluice-rollouts/sluice/analysis"
	"github.com/sluice-rollouts/sluice/api/v1alpha1"
)

func TestJobName(t *testing.T) {
	const uid = "0b0c6f0e-6d3b-4a54-9c6e-1d2f3a4b5c6d"
	if got, want := jobName(uid, "smoke", 2), uid+".smoke.2"; got != want {
		t.Errorf("jobName() = %s, want %s", got, want)
	}
	long := strings.Repeat("integration-", 9)
	seen := map[string]bool{}
	for _, metric := range []string{long + "a", long + "b", "Smoke Test", "smoke_test", "smoke-test", "日本語", "-", strings.Repeat("a", 24)} {
		for _, n := range []int{1, 10, 100000} {
			name := jobName(uid, metric, n)
			if problems := append(validation.IsDNS1123Subdomain(name), validation.IsValidLabelValue(name)...); len(problems) > 0 || seen[name] {
				t.Errorf("jobName(%q, %d) = %s: seen before = %v, %v", metric, n, name, seen[name], problems)
			}
			seen[name] = true
		}
	}
}

func TestJudgePods(t *testing.T) {
	const (
		passed  = `{name: test, state: {terminated: {exitCode: 0}}}`
		broke   = `{name: test, state: {terminated: {exitCode: 3}}}`
		working = `{name: test, state: {running: {}}}`
		sidecar = `{name: vault-agent, state: {running: {}}}`
		running = v1alpha1.AnalysisPhaseRunning
		failed  = v1alpha1.AnalysisPhaseFailed
	)
	containers := func(list ...string) string {
		return `status: {phase: Running, containerStatuses: [` + strings.Join(list, ",") + `]}`
	}
	tests := map[string]struct {
		job, status, pod string
		want             outcome
		spent            int
	}{
		"at work beside a sidecar":   {pod: containers(working, sidecar), want: outcome{running, ""}},
		"outlived by a sidecar":      {pod: containers(passed, sidecar), want: sidecarOnly},
		"failed on its only try":     {job: `backoffLimit: 0`, pod: containers(broke, sidecar), want: outcome{failed, "exited with code 3"}},
		"failed with a try left":     {job: `backoffLimit: 3`, status: `failed: 2`, pod: containers(broke, sidecar), want: outcome{running, ""}, spent: 1},
		"failed on its last try":     {job: `backoffLimit: 3`, status: `failed: 2, uncountedTerminatedPods: {failed: [a]}`, pod: containers(broke, sidecar), want: outcome{failed, "code 3"}},
		"failed under a policy":      {job: `backoffLimit: 0, podFailurePolicy: {rules: []}`, pod: containers(broke, sidecar), want: outcome{running, ""}, spent: 1},
		"about to be restarted":      {job: `backoffLimit: 0`, pod: `spec: {restartPolicy: OnFailure}, ` + containers(broke, sidecar), want: outcome{running, ""}},
		"failed, for the Job to try": {pod: containers(broke), want: outcome{running, ""}},
		"being deleted":              {pod: `metadata: {deletionTimestamp: "2020-01-01T00:00:00Z"}, ` + containers(passed, sidecar), want: outcome{running, ""}},
		"a native sidecar":           {pod: `status: {initContainerStatuses: [` + sidecar + `], containerStatuses: [` + broke + `]}`, want: outcome{running, ""}},
		"a second own container": {
			job: `template: {spec: {containers: [{name: test}, {name: load}]}}`,
			pod: containers(passed, `{name: load, state: {running: {}}}`, sidecar), want: outcome{running, ""},
		},
		"a proxy in the template": {
			job: `template: {spec: {containers: [{name: test}, {name: istio-proxy}]}}`,
			pod: containers(passed, `{name: istio-proxy, state: {running: {}}}`), want: sidecarOnly,
		},
		"one of two at once": {job: `parallelism: 2`, pod: containers(passed, sidecar), want: outcome{running, ""}},
		"one of two in turn": {job: `completions: 2`, pod: containers(passed, sidecar), want: outcome{v1alpha1.AnalysisPhaseInconclusive, "native sidecar"}},
		"crashing":           {pod: containers(`{name: test, state: {waiting: {reason: CrashLoopBackOff}}}`), want: outcome{running, "CrashLoopBackOff"}},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			var job batchv1.Job
			job.Spec.Template.Spec.Containers = []corev1.Container{{Name: "test"}}
			decode(t, "spec: {"+tt.job+"}, status: {"+tt.status+"}", &job)
			pods := make([]corev1.Pod, 1)
			decode(t, tt.pod, &pods[0])
			got := judgePods(&job, pods)
			if got.phase != tt.want.phase || !strings.Contains(got.message, tt.want.message) || (got.message == "") != (tt.want.message == "") || len(got.spent) != tt.spent {
				t.Errorf("judgePods() = %+v, want %+v and %d pods to delete", got, tt.want, tt.spent)
			}
		})
	}
}

// decode reads the inside of a YAML object.
func decode(t *testing.T, fields string, into any) {
	t.Helper()
	if err := yaml.UnmarshalStrict([]byte("{"+fields+"}"), into); err != nil {
		t.Fatalf("%v in %s", err, fields)
	}
}

func jobRequest(spec batchv1.JobSpec) analysis.Request {
	req := analysis.Request{Run: &v1alpha1.AnalysisRun{}, Result: v1alpha1.MetricResult{Name: "smoke"}}
	req.Run.Namespace = "shop"
	req.Metric.Provider.Job = &v1alpha1.JobMetric{Spec: spec}
	return req
}

func TestAFinishedJobStaysUntilItIsSeenAndNotForEver(t *testing.T) {
	tests := map[string]struct {
		place     Place
		ttl, want *int32
	}{
		"none stays unset":      {Place{}, nil, nil},
		"zero is raised":        {Place{}, new(int32(0)), new(int32(300))},
		"a long one stays":      {Place{}, new(int32(3600)), new(int32(3600))},
		"in another namespace":  {Place{Namespace: "jobs"}, nil, new(int32(86400))},
		"in another cluster":    {Place{Remote: true}, nil, new(int32(86400))},
		"one that is set there": {Place{Namespace: "jobs"}, new(int32(3600)), new(int32(3600))},
		"sent to the run's own": {Place{Namespace: "shop"}, nil, nil},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			got := New(nil, tt.place).build(jobRequest(batchv1.JobSpec{TTLSecondsAfterFinished: tt.ttl})).Spec.TTLSecondsAfterFinished
			if !ptr.Equal(got, tt.want) {
				t.Errorf("ttlSecondsAfterFinished = %d, want %d", ptr.Deref(got, -1), ptr.Deref(tt.want, -1))
			}
		})
	}
}

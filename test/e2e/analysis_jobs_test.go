package e2e

import (
	"context"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	crwebhook "sigs.k8s.io/controller-runtime/pkg/webhook"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/test/internal/kubelet"
	"github.com/sluice-rollouts/sluice/test/internal/stack"
)

// jobMetric runs one container with an image tag. pod has more of the pod's
// fields, and settings more of the metric's.
func jobMetric(name, tag, pod, settings string) string {
	return fmt.Sprintf(`{name: %s, provider: {job: {spec: {backoffLimit: 0, template: {spec: {
  restartPolicy: Never, containers: [{name: test, image: %q}], %s}}}}}, %s}`, name, image(tag), pod, settings)
}

func (s *scenario) awaitJobs(namespace string, n int) []batchv1.Job {
	s.Helper()
	var list batchv1.JobList
	s.eventually(func() error {
		s.must(s.Client.List(s.Context(), &list, client.InNamespace(namespace)))
		return expect(len(list.Items) == n, "there are %d Jobs, want %d", len(list.Items), n)
	})
	return list.Items
}

func TestAJobsOutcomeIsItsMeasurement(t *testing.T) {
	t.Parallel()
	const native = `initContainers: [{name: proxy, image: "proxy:endless", restartPolicy: Always}]`
	tests := map[string]struct {
		metric string
		want   v1alpha1.AnalysisPhase
		part   string
	}{
		"it has a long name":            {jobMetric(strings.Repeat("Long_", 20), "succeeding", "", ""), runSuccessful, ".long-long-long-"},
		"it fails":                      {jobMetric("smoke", "failing", "", ""), runFailed, "BackoffLimitExceeded"},
		"it fails within the limit":     {jobMetric("smoke", "failing", "", "count: 1, failureLimit: 1"), runInconclusive, "no successful measurement"},
		"its image cannot be pulled":    {jobMetric("smoke", "unpullable", "", ""), runRunning, "cannot pull image shop:unpullable: ImagePullBackOff"},
		"its image is not on the node":  {jobMetric("smoke", "absent", "", ""), runInconclusive, "ErrImageNeverPull"},
		"its pod fits on no node":       {jobMetric("smoke", "unschedulable", "", ""), runRunning, "Insufficient cpu"},
		"it has a native sidecar":       {jobMetric("smoke", "succeeding", native, ""), runSuccessful, ".smoke.1"},
		"the API server does not allow": {jobMetric("smoke", "succeeding", "hostname: Not_A_Host", "consecutiveErrorLimit: 0"), runError, "creating Job"},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			s := newScenario(t)
			s.startRun("run", "metrics: ["+tt.metric+"]")
			s.awaitRun("run", tt.want, tt.part)
		})
	}
}

func TestTheDocumentedJobGatesAPromotion(t *testing.T) {
	s := newScenario(t)
	s.apply(s.documented("jobs.md", "name: job\n"))
	ro := blueGreen(1)
	ro.Spec.Strategy.BlueGreen.PrePromotionAnalysis = analysis("job").Analysis
	s.deploy(ro)
	s.setImage("v2")
	s.await(previewing("v2"))

	run, job := s.awaitRuns(runSuccessful)[0], s.awaitJobs(s.namespace, 1)[0]
	s.equal("the Job's name", job.Name, string(run.UID)+".smoke.1")
	s.equal("its owner", job.OwnerReferences[0].UID, run.UID)
	s.equal("its args", job.Spec.Template.Spec.Containers[0].Args, []string{"--fail", "http://shop-preview/healthz"})
	s.equal("the metadata", run.Status.MetricResults[0].Measurements[0].Metadata, map[string]string{"job-name": job.Name, "job-namespace": s.namespace})
}

// injectSidecars adds a container that never exits to the namespace's new pods,
// with an admission webhook as a mesh does.
func (s *scenario) injectSidecars() {
	s.Helper()
	webhook := httptest.NewTLSServer(&admission.Webhook{Handler: admission.HandlerFunc(func(context.Context, admission.Request) admission.Response {
		sidecar := corev1.Container{Name: "mesh", Image: "proxy:endless"}
		return admission.Patched("", crwebhook.JSONPatchOp{Operation: "add", Path: "/spec/containers/-", Value: sidecar})
	})})
	s.Cleanup(webhook.Close)
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: webhook.Certificate().Raw})
	config := s.parse(fmt.Sprintf(`
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: %[1]s}
webhooks:
  - name: sidecars.sluice.test
    clientConfig: {url: %[2]q, caBundle: %[3]s}
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}
    rules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}]
    admissionReviewVersions: [v1]
    sideEffects: None`, s.namespace, webhook.URL, base64.StdEncoding.EncodeToString(ca)))[0]
	s.must(s.Client.Create(s.Context(), config))
	s.Cleanup(func() { s.must(s.Client.Delete(context.Background(), config)) })

	s.eventually(func() error {
		probe := &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "probe", Image: "probe"}}}}
		probe.Namespace, probe.Name = s.namespace, "probe"
		err := s.Client.Create(s.Context(), probe, client.DryRunAll)
		return errors.Join(err, expect(len(probe.Spec.Containers) == 2, "the webhook is not yet in force"))
	})
}

func TestAJobIsJudgedByItsOwnContainers(t *testing.T) {
	t.Parallel()
	tests := map[string]struct {
		end      kubelet.Behaviour
		want     v1alpha1.AnalysisPhase
		part     string
		podsLeft int
	}{
		"which succeed": {kubelet.Succeeding, runSuccessful, "only a sidecar was left", 0},
		"which fail":    {kubelet.Failing, runFailed, "exited with code 1", 1},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			s := newScenario(t)
			s.injectSidecars()
			s.startRun("run", "metrics: ["+jobMetric("smoke", "endless", "", "")+"]")
			s.awaitRunning()
			s.must(s.Kubelet.Set(s.Context(), s.awaitPods(1)[0], tt.end))
			s.awaitRun("run", tt.want, tt.part)
			s.awaitPods(tt.podsLeft)
		})
	}
}

func TestAJobBesideASidecarGetsItsRetries(t *testing.T) {
	s := newScenario(t)
	s.injectSidecars()
	s.startRun("run", "metrics: ["+strings.Replace(jobMetric("smoke", "failing", "", ""), "backoffLimit: 0", "backoffLimit: 1", 1)+"]")
	s.awaitRun("run", runFailed, "exited with code 1")
	s.equal("the tries before the last", s.awaitJobs(s.namespace, 1)[0].Status.Failed, int32(1))
	s.awaitPods(1)
}

func TestAJobBesideASidecarFollowsItsFailurePolicy(t *testing.T) {
	s := newScenario(t)
	s.injectSidecars()
	const policy = "backoffLimit: 3, podFailurePolicy: {rules: [{action: FailJob, onExitCodes: {containerName: test, operator: In, values: [1]}}]}"
	s.startRun("run", "metrics: ["+strings.Replace(jobMetric("smoke", "failing", "", ""), "backoffLimit: 0", policy, 1)+"]")
	s.awaitRun("run", runFailed, "PodFailurePolicy")
}

func TestAJobSaysWhyItsPodsAreRefused(t *testing.T) {
	s := newScenario(t)
	s.startRun("run", "metrics: ["+jobMetric("smoke", "succeeding", "priorityClassName: missing", "")+"]")
	s.awaitRun("run", runRunning, "has no pod: Error creating", "no PriorityClass with name missing", "waiting until")
}

// secretRun gives a Job the Secret arg token, in an argument and a variable.
const secretRun = `args: [{name: token, valueFrom: {secretKeyRef: {name: checks, key: token}}}],
  metrics: [{name: smoke, provider: {job: {spec: {template: {metadata: {annotations: {vault: "{{ end }}"}}, spec: {restartPolicy: Never,
    containers: [{name: test, image: "shop:%s", args: ["Bearer {{args.token}}"], env: [{name: TOKEN, value: "{{args.token}}"}]}]}}}}}}]`

const checksSecret = "apiVersion: v1\nkind: Secret\nmetadata: {name: checks}\nstringData: {token: swordfish}"

// checkSecretRun checks that job gets the token, and does not hold it.
func (s *scenario) checkSecretRun(job batchv1.Job) {
	s.Helper()
	s.must(expect(!strings.Contains(s.yaml(job), "swordfish"), "the Job holds the Secret's value"))
	s.equal("the annotation", job.Spec.Template.Annotations["vault"], "{{ end }}")
	c := job.Spec.Template.Spec.Containers[0]
	s.equal("the args", c.Args, []string{"Bearer $(SLUICE_ARG_TOKEN)"})
	s.equal("the variables", len(c.Env), 2)
	for _, env := range c.Env {
		var secret corev1.Secret
		ref := env.ValueFrom.SecretKeyRef
		s.eventually(func() error {
			return s.Client.Get(s.Context(), client.ObjectKey{Namespace: job.Namespace, Name: ref.Name}, &secret)
		})
		s.equal(env.Name, string(secret.Data[ref.Key]), "swordfish")
	}
}

func TestAJobGetsItsSecretArgsByReference(t *testing.T) {
	s := newScenario(t)
	s.apply(checksSecret)
	s.startRun("run", fmt.Sprintf(secretRun, "succeeding"))
	s.awaitRun("run", runSuccessful)
	s.checkSecretRun(s.awaitJobs(s.namespace, 1)[0])
}

func (s *scenario) awaitPods(n int) (pods []*corev1.Pod) {
	s.Helper()
	s.eventually(func() error {
		pods = s.Kubelet.Pods(s.namespace, labels.Everything())
		return expect(len(pods) == n, "there are %d pods, want %d", len(pods), n)
	})
	return pods
}

func TestAJobSurvivesARestartAndGoesWhenItsRunIsTerminated(t *testing.T) {
	s := newScenario(t)
	c := s.useOwnController(stack.ControllerOptions{})
	s.startRun("run", "metrics: ["+jobMetric("smoke", "endless", "", "")+"]")
	run := s.awaitRunning()
	job := s.awaitJobs(s.namespace, 1)[0]

	s.must(c.Restart())
	s.awaitPage(c.HealthURL + "/readyz")
	s.awaitQuiet()
	s.equal("the Job after a restart", s.awaitJobs(s.namespace, 1)[0].UID, job.UID)

	s.terminate(run)
	s.awaitRun("run", runInconclusive, "Run Terminated", "stopped before it finished")
	s.awaitJobs(s.namespace, 0)
	s.awaitPods(0)
}

func TestJobsGoWithTheirMeasurements(t *testing.T) {
	s := newScenario(t)
	s.startRun("run", "measurementRetention: [{metricName: smoke, limit: 1}], metrics: ["+jobMetric("smoke", "succeeding", "", "count: 3, interval: 1ms")+"]")
	run := s.awaitRun("run", runSuccessful)
	s.equal("the Job that is left", s.awaitJobs(s.namespace, 1)[0].Name, string(run.UID)+".smoke.3")
}

func TestJobsCanRunInAnotherNamespace(t *testing.T) {
	s := newScenario(t)
	elsewhere, err := s.CreateNamespace(t.Context(), "jobs")
	s.must(err)
	s.useOwnController(stack.ControllerOptions{Env: []string{
		"ARGO_ROLLOUTS_ANALYSIS_JOB_NAMESPACE=" + elsewhere, "ARGO_ROLLOUTS_ANALYSIS_JOB_KUBECONFIG=" + s.Kubeconfig,
	}})
	s.apply(checksSecret)
	s.startRun("run", fmt.Sprintf(secretRun, "endless"))
	run := s.awaitRunning()
	job := s.awaitJobs(elsewhere, 1)[0]
	s.equal("the Job's owners", len(job.OwnerReferences), 0)
	s.equal("its TTL", job.Spec.TTLSecondsAfterFinished, new(int32(86400)))
	s.checkSecretRun(job)

	// With no owner, only the controller can clean up after a deleted run.
	s.must(s.Client.Delete(s.Context(), run))
	s.awaitJobs(elsewhere, 0)
	s.eventually(func() error {
		var secrets corev1.SecretList
		s.must(s.Client.List(s.Context(), &secrets, client.InNamespace(elsewhere)))
		return expect(len(secrets.Items) == 0, "the copy of the Secret outlives its Job")
	})

	// The TTL would never run for a Job that is only suspended.
	s.startRun("given-up", "metrics: ["+jobMetric("smoke", "absent", "", "")+"]")
	s.awaitRun("given-up", runInconclusive, "ErrImageNeverPull")
	s.eventually(func() error {
		return contains("the Job", s.yaml(s.awaitJobs(elsewhere, 1)[0]), "DeadlineExceeded", "ttlSecondsAfterFinished: 300")
	})
}

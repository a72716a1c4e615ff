package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/internal/inspect"
	"github.com/sluice-rollouts/sluice/test/internal/history"
)

// withSidecar adds a native sidecar.
func withSidecar(ro *v1alpha1.Rollout, tag string) *v1alpha1.Rollout {
	ro.Spec.Template.Spec.InitContainers = []corev1.Container{{Name: "proxy", Image: "proxy:" + tag, RestartPolicy: new(corev1.ContainerRestartPolicyAlways)}}
	return ro
}

func TestCLITakesAnUpdateThrough(t *testing.T) {
	s := newScenario(t)
	s.deploy(withSidecar(istioCanary(2, weight(50), pause(), weight(75), pause()), "v1"))
	tree, list := s.inBackground("get ro shop -w"), s.inBackground("list rollouts -w")
	list.prints("NAME", "Healthy")

	s.fails("set image shop nobody=shop:v2", `no container "nobody"`, `"proxy"`)
	s.operates("set image shop shop=shop:v2", "image updated")
	status := s.inBackground("status shop")
	status.prints("Paused - CanaryPauseStep", "revision 2: step 2 of 4, weight 50, 1 of 1 pods available")
	tree.prints("Paused", "shop:v2 (canary)", "proxy:v1 (canary, stable)", "revision:2", "ready:2/2")
	list.prints("Paused", "1/4")
	tree.interrupt()
	list.interrupt()
	s.fails("status shop -t 2s", "timeout", "sluice why shop")
	s.succeeds("status shop --watch=false", "Paused - CanaryPauseStep")

	var got inspect.Rollout
	s.decodes("get rollout shop", &got)
	if c := got.Canary; c == nil || *c != (inspect.Canary{Step: 1, Steps: 4, SetWeight: 50, ActualWeight: 50}) || len(got.Revisions) != 2 {
		t.Fatalf("get printed\n%s", s.yaml(got))
	}
	s.fails("promote shop --if-hash "+got.StableHash, "moved on", got.CurrentHash)
	s.fails("promote shop --if-step 0", "moved on")
	s.operates("promote shop --if-step 1 --if-hash "+got.CurrentHash, "rollout 'shop' promoted")
	s.await(pausedAt(3))
	s.operates("promote rollout/shop --full")
	s.must(status.cmd.Wait())
	status.prints("\nHealthy\n")

	s.succeeds("history shop", "REVISION", got.StableHash, "shop:v1", "shop:v2", "stable")
	s.fails("undo shop --to-revision 9", "no revision 9", "[2 1]")
	s.succeeds("undo shop --to-revision 2", "unchanged")
	s.operates("undo shop", "revision 1")
	s.await(current("v1"), pausedAt(1), revisions(2))

	s.fails("abort absent shop", `"absent" not found`, "rollout 'shop' aborted")
	s.await(aborted())
	s.fails("status shop --watch=false", "Degraded - RolloutAborted")
	s.operates("retry rollout shop")
	s.await(pausedAt(1))
	s.fails("restart shop --in -1h", "negative")
	s.operates("restart shop --in 1h", "restarts in 1h0m0s")
	s.await(message("CanaryPauseStep"), func(f history.Frame) error {
		return expect(f.Rollout.Spec.RestartAt != nil, "spec.restartAt is not set")
	})
}

func TestStatusNamesTheMetricThatFailed(t *testing.T) {
	s := newScenario(t)
	s.apply(manifest(v1alpha1.KindAnalysisTemplate, "gate", `args: [{name: floor, value: "0.9"}],
  metrics: [{name: score, successCondition: "result[0] > {{args.floor}}", provider: {prometheus: {query: vector(0.25)}}}]`))
	s.deploy(basicCanary(2, weight(50), analysis("gate")))
	s.setImage("v2")
	finding := []string{`metric "score" is Failed`, "0.25", "successCondition `result[0] > 0.9`"}
	s.fails("status shop", append(finding, "Degraded")...)
	answer := s.succeeds("why shop", append(finding, "was aborted", "sluice retry rollout shop", "sluice undo shop --to-revision 1")...)
	if strings.Count(answer, "[0.25]") != 1 || strings.Count(answer, "result[0] > 0.9") != 1 {
		t.Error("the answer repeats the value or the condition")
	}
	s.succeeds("get rollout shop", "AnalysisRun", "✖ 1", "0.25")
}

func TestPromoteAfterAManualPauseDoesNotSkipTheGate(t *testing.T) {
	s := newScenario(t)
	s.applyTemplate("gate", s.newOracle("unsure").metric(undecided))
	s.deploy(basicCanary(2, weight(50), analysis("gate")))
	s.setImage("v2")
	run := s.awaitRunning()

	s.operates("pause shop")
	s.succeeds("why shop", "Paused", "spec.paused", "sluice promote shop")
	s.operates("promote shop")
	s.await(progressing(), atStep(1))
	s.succeeds("why shop", "AnalysisRun "+run.Name+" is running", `metric "oracle"`, "unsure")

	s.succeeds("terminate ar "+run.Name, "terminated")
	s.await(pausedFor(v1alpha1.PauseReasonInconclusiveAnalysisRun))
	s.operates("promote shop")
	s.await(completed("v2"))
}

func TestTheDeprecatedFlagsOfPromoteSkipSteps(t *testing.T) {
	s := newScenario(t)
	s.create(basicCanary(1, pause(), pause(), pause()))
	s.await(healthy())
	watch := s.inBackground("get rollout shop -w -o yaml")
	watch.prints("phase: Healthy")
	s.setImage("v2")
	s.await(pausedAt(0))
	watch.prints("\n---\n", "phase: Paused")
	watch.interrupt()
	for _, line := range []string{"get rollout shop", "list rollouts", "status shop --watch=false", "why shop", "history shop"} {
		var fromYAML, fromJSON any
		s.must(yaml.Unmarshal([]byte(s.succeeds(line+" -o yaml", "shop")), &fromYAML))
		if s.decodes(line, &fromJSON); reflect.TypeOf(fromYAML) != reflect.TypeOf(fromJSON) {
			t.Errorf("%s prints a %T as YAML, and a %T as JSON", line, fromYAML, fromJSON)
		}
	}

	s.operates("promote shop -c", "deprecated", "promoted")
	s.await(pausedAt(1))
	s.operates("promote shop -a", "deprecated", "promoted")
	s.await(completed("v2"))
}

func TestSetImageAndUndoChangeTheWorkload(t *testing.T) {
	s := newScenario(t)
	ro := basicCanary(1)
	s.moveToDeployment(ro, "")
	s.create(ro)
	s.await(healthy())

	s.succeeds("set image shop *=shop:v2", `deployment "source" image updated`)
	s.succeeds("status shop")
	if status := s.rollout().Status; status.WorkloadObservedGeneration != "2" || status.StableRS != status.CurrentPodHash {
		t.Fatalf("status ended early, at\n%s", s.yaml(status))
	}
	s.succeeds("undo shop")
	s.await(healthy(), stable("v1"), revisions(2))
	if labels := s.sourceDeployment().Spec.Template.Labels; len(labels) != 1 {
		t.Errorf("the Deployment's pods have the labels %v", labels)
	}
}

func TestCLIOnExperimentsAndRuns(t *testing.T) {
	s := newScenario(t)
	file := filepath.Join(t.TempDir(), "objects.yaml")
	s.must(os.WriteFile(file, []byte(prometheusTemplate("pass", "vector(1)")+"---\n"+manifest(v1alpha1.KindExperiment, "trial", `
  analyses: [{name: check, templateName: pass}], scaleDownDelaySeconds: 0,
  templates: [{name: blue, selector: {matchLabels: {app: trial}},
    template: {metadata: {labels: {app: trial}}, spec: {containers: [{name: app, image: "trial:v1"}]}}}]`)), 0o600))

	created := s.inBackground("create -w -f " + file)
	created.prints("experiment.argoproj.io/trial created", "trial-blue", "ready:1/1", "trial-check", "✔ 1")
	created.interrupt()
	s.fails("create -f "+file, "objects.yaml:2", "already exists")
	s.succeeds("list exp", "trial", "Running")
	s.succeeds("terminate experiment trial")
	s.awaitExperiment("trial", v1alpha1.AnalysisPhaseSuccessful)
	s.succeeds("terminate experiment trial", "unchanged")
	s.succeeds("retry experiment trial")
	s.awaitExperiment("trial", v1alpha1.AnalysisPhaseRunning)

	s.fails("create analysisrun --from absent", "not found")
	s.succeeds("create analysisrun --from pass --name mine", "analysisrun.argoproj.io/mine created")
	s.awaitRun("mine", runSuccessful)

	const metric = `args: [{name: q}], metrics: [{name: m, successCondition: "result[0] == 1", provider: {prometheus: {query: "{{args.q}}"}}}]`
	s.must(os.WriteFile(file, []byte(manifest(v1alpha1.KindAnalysisTemplate, "local", metric)+"---\n"+prometheusTemplate("other", "vector(0)")), 0o600))
	s.fails("create ar --from-file "+file, "--template")
	s.fails("create ar --template local --from-file "+file, "args.q was not resolved")
	s.succeeds("create ar --name filed -a q=vector(1) --template local --from-file " + file)
	s.awaitRun("filed", runSuccessful)

	s.apply(manifest(v1alpha1.KindClusterAnalysisTemplate, s.namespace, metric))
	s.fails("create ar -a q=vector(1) --from "+s.namespace, "not found")
	s.succeeds("create ar -a q=vector(1) --global --name global --from " + s.namespace)
	s.awaitRun("global", runSuccessful)
	s.succeeds("create ar -a q=vector(1) --global --from "+s.namespace, "/"+s.namespace+"-")
}

func TestAnUndecodableRolloutCanBeListedExplainedAndEdited(t *testing.T) {
	s := newScenario(t)
	s.apply(manifest(v1alpha1.KindRollout, "broken", `selector: {matchLabels: {app: broken}}, strategy: {canary: {}},
  template: {metadata: {labels: {app: broken}}, spec: {containers: [{name: app, image: "broken:v1", resources: {requests: {cpu: lots}}}]}}`))
	s.succeeds("set image broken app=broken:v2")
	s.fails("status broken", "InvalidSpec", "lots")
	s.succeeds("why broken", "resources.requests", "lots", "kubectl edit rollout broken")
	var all []inspect.Summary
	if s.decodes("list rollouts", &all); len(all) != 1 || all[0].Phase != v1alpha1.RolloutPhaseDegraded {
		t.Errorf("list printed %+v", all)
	}

	out, err := exec.CommandContext(t.Context(), s.Sluice, "__complete", "why", "--kubeconfig", s.Kubeconfig, "-n", s.namespace, "b").Output()
	if err != nil || !slices.Contains(strings.Fields(string(out)), "broken") {
		t.Errorf("completion offered %q, with the error %v", out, err)
	}
}

package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/test/internal/apiproxy"
	"github.com/sluice-rollouts/sluice/test/internal/kubelet"
)

// behave changes what all the pods of a revision do.
func (s *scenario) behave(tag string, b kubelet.Behaviour) {
	s.Helper()
	for _, pod := range s.podsOf(tag) {
		s.must(s.Kubelet.Set(s.Context(), pod, b))
	}
}

// errorRate is a metric on the canary Service that takes no requests for no errors.
func (s *scenario) errorRate(window, settings string) string {
	requests := fmt.Sprintf(`istio_requests_total{reporter="source", destination_service_name=%q, destination_service_namespace=%q`, canaryService, s.namespace)
	query := fmt.Sprintf(`(sum(rate(%[1]s, response_code=~"5.."}[%[2]s])) / sum(rate(%[1]s}[%[2]s])) > 0) or vector(0)`, requests, window)
	return fmt.Sprintf(`{name: errors, successCondition: "result[0] < 0.05", provider: {prometheus: {query: %q}}, %s}`, query, settings)
}

func TestACanaryThatWasUnreadyDuringItsGateIsJudgedAgain(t *testing.T) {
	s := newScenario(t)
	o := s.newOracle("unsure")
	s.applyTemplate("gate", o.metric(undecided))
	s.deploy(istioCanary(2, weight(50), analysis("gate")))
	s.setImage("v2")
	s.awaitRunning()

	s.stopRequests() // Some would find the pod as it breaks.
	s.behave("v2", kubelet.Unready)
	s.await(traffic("v2", 0))
	o.say("good")
	s.awaitRuns(runSuccessful)
	s.awaitEvent("GateRepeated")

	o.say("bad")
	s.behave("v2", kubelet.Healthy)
	s.await(aborted(), only("v1"))
	s.past().never(stable("v2"))
}

func TestAPauseWaitsForItsCanary(t *testing.T) {
	s := newScenario(t)
	s.deploy(istioCanary(2, weight(50), pauseFor("6s")))
	s.setImage("v2")
	s.await(pausedAt(1))

	s.stopRequests()
	s.behave("v2", kubelet.Unready)
	s.await(traffic("v2", 0), message("its clock is stopped"))
	s.stays(7*time.Second, pausedAt(1))

	s.behave("v2", kubelet.Healthy)
	s.await(completed("v2"))
}

func TestABadRevisionDoesNotPassOnItsPredecessorsRequests(t *testing.T) {
	s := newScenario(t)
	s.applyTemplate("gate", s.errorRate("10s", ""))
	s.deploy(istioCanary(2, weight(50), analysis("gate")))
	s.setImage("v2")
	s.await(message("waits until", "reads back 10s"))
	s.await(completed("v2"))

	s.setImage("v3-faulty")
	s.await(aborted(), only("v2"), message(`Metric "errors" assessed Failed`))
}

func TestAnEarlySuccessDoesNotCarryBackgroundAnalysisThrough(t *testing.T) {
	s := newScenario(t)
	o := s.newOracle("good")
	s.applyTemplate("gate", o.metric("interval: 1h, failureLimit: 3"))
	s.deploy(inBackground(istioCanary(4, weight(25), pause(), weight(50)), 0))
	s.setImage("v2")
	s.await(pausedAt(1))
	s.awaitRun(s.awaitRunning().Name, runRunning, "successful: 1")

	o.say("bad")
	s.promote()
	s.await(message("its latest measurement was Failed"))
	s.stays(3*settle, stable("v1"), traffic("v2", 50))
}

func TestABackgroundRunIsKeptInformedHoweverOftenItChanges(t *testing.T) {
	s := newScenario(t)
	s.applyTemplate("gate", s.newOracle("good").metric("interval: 1s"))
	s.deploy(inBackground(basicCanary(2, weight(25), pause(), weight(50)), 0))
	s.setImage("v2")
	s.await(pausedAt(1))
	s.awaitRunning()

	rule := s.inject("analysisruns", apiproxy.Outrun, 1)
	s.promote()
	s.eventually(func() error {
		return expect(strings.Contains(s.analysisRuns()[0].Annotations["sluice/exposure"], "measureAfter"), "the run has not been asked to measure")
	})
	rule.Remove()
	s.await(completed("v2"))
}

func TestBackgroundAnalysisAbortsACanaryThatNeverTurnsReady(t *testing.T) {
	s := newScenario(t)
	s.applyTemplate("gate", s.newOracle("bad").metric("interval: 1s"))
	s.deploy(inBackground(istioCanary(2, weight(50), pause()), 0))
	s.setImage("v2-crashloop")
	s.await(aborted(), only("v1"), message("Background analysis phase error/failed"))
}

func TestALoadJobHoldsTheEndOnlyIfItIsAlone(t *testing.T) {
	t.Parallel()
	load := jobMetric("load", "endless", "", "")
	t.Run("beside a metric that passes", func(t *testing.T) {
		s := newScenario(t)
		s.applyTemplate("gate", load, s.newOracle("good").metric("interval: 1s"))
		s.deploy(inBackground(basicCanary(2, weight(50), pauseFor("2s")), 0))
		s.setImage("v2")
		s.await(completed("v2"))
		s.awaitRuns(runSuccessful)
	})
	t.Run("alone", func(t *testing.T) {
		s := newScenario(t)
		s.applyTemplate("gate", load)
		s.deploy(inBackground(basicCanary(2, weight(50)), 0))
		s.edit(func(ro *v1alpha1.Rollout) {
			ro.Spec.ProgressDeadlineSeconds, ro.Spec.Template.Spec.Containers[0].Image = new(int32(10)), image("v2")
		})
		s.await(pausedInconclusive(), stable("v1"), message("no other metric has passed"))
		s.awaitRuns(runInconclusive)
	})
}

func TestAnExperimentsEndCutsNoGoodAnalysisShort(t *testing.T) {
	t.Parallel()
	tests := map[string]func(*scenario) []string{
		"a Job in flight after others that passed": func(*scenario) []string { return []string{jobMetric("smoke", "slow", "", "interval: 10ms")} },
		"a load Job beside another analysis": func(s *scenario) []string {
			return []string{jobMetric("load", "endless", "", ""), s.newOracle("good").metric("interval: 1s")}
		},
		"a window longer than the experiment": func(s *scenario) []string { return []string{s.errorRate("8s", "interval: 1s")} },
	}
	for name, metrics := range tests {
		t.Run(name, func(t *testing.T) {
			s := newScenario(t)
			var analyses []v1alpha1.ExperimentStepAnalysis
			for i, metric := range metrics(s) {
				name := fmt.Sprint("gate-", i)
				s.applyTemplate(name, metric)
				analyses = append(analyses, v1alpha1.ExperimentStepAnalysis{Name: name, TemplateName: name})
			}
			s.deploy(withPort(istioCanary(2, weightedExperiment("6s", analyses...))))
			s.setImage("v2")
			s.await(completed("v2"))
		})
	}
}

func TestTheOnlyPodIsReplacedSoThatAGateHasOneToJudge(t *testing.T) {
	s := newScenario(t)
	o := s.newOracle("unsure")
	s.applyTemplate("gate", o.metric(undecided))
	ro := basicCanary(1, weight(20), analysis("gate"))
	ro.Spec.Strategy.Canary.MaxSurge = new(intstr.FromInt32(0))
	s.deploy(ro)
	s.stopRequests() // With no surge there is a moment with no pod.
	s.setImage("v2")
	s.awaitRunning()
	s.await(pods("v2", 1), stable("v1"))
	o.say("bad")
	s.await(aborted(), only("v1"))
}

func TestADryRunIsNotRepeatedWithoutEnd(t *testing.T) {
	s := newScenario(t)
	o := s.newOracle("bad")
	s.applyTemplate("gate", o.metric())
	ro := inBackground(istioCanary(2, pause(), weight(50)), 0)
	ro.Spec.Strategy.Canary.Analysis.DryRun = []v1alpha1.DryRun{{MetricName: ".*"}}
	s.deploy(ro)
	s.setImage("v2")
	s.awaitRuns(runSuccessful)
	s.stays(3*settle, pausedAt(0))
	s.equal("measurements", o.asked.Load(), int32(1))
	s.promote()
	s.await(completed("v2"))
}

func TestABackgroundJobStopsACanaryThatHasNoTrafficYet(t *testing.T) {
	s := newScenario(t)
	s.applyTemplate("gate", jobMetric("smoke", "failing", "", ""))
	s.deploy(inBackground(istioCanary(2, canaryScale(v1alpha1.SetCanaryScale{Replicas: new(int32(1))}), pause()), 0))
	s.setImage("v2")
	s.await(aborted(), only("v1"))
}

package e2e

import (
	"errors"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/internal/operate"
)

// undecidedGate applies the template "gate", which measures until its oracle says "good" or "bad".
func (s *scenario) undecidedGate() (*oracle, v1alpha1.RolloutAnalysis) {
	s.Helper()
	o := s.newOracle("unsure")
	s.applyTemplate("gate", o.metric(undecided))
	return o, *analysis("gate").Analysis
}

func TestASecondPromoteLeavesTheGateAlone(t *testing.T) {
	s := newScenario(t)
	s.undecidedGate()
	s.deploy(basicCanary(2, weight(50), pause(), analysis("gate")))
	s.setImage("v2")
	s.await(pausedAt(1))
	s.operates("promote shop")
	s.succeeds("promote shop", "unchanged")
	s.awaitRunning()
	s.succeeds("promote shop", "unchanged", "analysis at step 3", "promote -c")
	s.fails("promote shop --if-step 2", "analysis at step 3", "promote -c")
	s.await(progressing(), atStep(2))

	s.operates("promote shop -c", "skipping the analysis at step 3")
	s.await(completed("v2"))
	s.succeeds("promote shop", "no update is in progress")
	s.fails("abort shop", "no update is in progress", "undo")
}

func TestPromoteLeavesEveryKindOfGateAlone(t *testing.T) {
	t.Parallel()
	tests := map[string]struct {
		rollout func(gate v1alpha1.RolloutAnalysis) *v1alpha1.Rollout
		says    []string
	}{
		"an experiment": {func(v1alpha1.RolloutAnalysis) *v1alpha1.Rollout {
			return basicCanary(1, v1alpha1.CanaryStep{Experiment: &v1alpha1.ExperimentStep{
				Templates: []v1alpha1.ExperimentStepTemplate{{Name: "candidate", SpecRef: v1alpha1.SpecRefCanary}},
				Analyses:  []v1alpha1.ExperimentStepAnalysis{{Name: "gate", TemplateName: "gate", RequiredForCompletion: true}},
			}})
		}, []string{"experiment at step 1", "promote -c"}},
		"a background run at the end": {func(gate v1alpha1.RolloutAnalysis) *v1alpha1.Rollout {
			ro := basicCanary(1)
			ro.Spec.Strategy.Canary.Analysis = &v1alpha1.BackgroundAnalysis{RolloutAnalysis: gate}
			return ro
		}, []string{"background analysis", "promote --full"}},
		"before the switch": {func(gate v1alpha1.RolloutAnalysis) *v1alpha1.Rollout {
			ro := blueGreen(1)
			ro.Spec.Strategy.BlueGreen.PrePromotionAnalysis = &gate
			return ro
		}, []string{"pre-promotion analysis", "promote --full"}},
		"after the switch": {func(gate v1alpha1.RolloutAnalysis) *v1alpha1.Rollout {
			ro := blueGreen(1)
			ro.Spec.Strategy.BlueGreen.AutoPromotionEnabled, ro.Spec.Strategy.BlueGreen.PostPromotionAnalysis = new(true), &gate
			return ro
		}, []string{"post-promotion analysis", "promote --full"}},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			s := newScenario(t)
			o, gate := s.undecidedGate()
			s.deploy(tt.rollout(gate))
			s.setImage("v2")
			s.awaitRunning()
			s.fails("promote shop", tt.says...)
			o.say("bad")
			s.await(aborted())
		})
	}
}

func TestAPauseThatExpiresUnderAPromote(t *testing.T) {
	s := newScenario(t)
	o, _ := s.undecidedGate()
	s.deploy(basicCanary(1, pauseFor("1h"), analysis("gate")))
	s.setImage("v2")
	s.await(pausedAt(0))

	c := s.overtakenClient(func() {
		s.patchStatus(`"pauseConditions":[{"reason":"CanaryPauseStep","startTime":"2020-01-01T00:00:00Z"}]`)
		s.awaitRunning()
	})
	_, err := operate.Promote(t.Context(), c, client.ObjectKey{Namespace: s.namespace, Name: app}, operate.Seen{})
	s.must(expect(errors.Is(err, operate.ErrMoved), "the error is %v, want ErrMoved", err))
	s.must(contains("the error", err.Error(), "analysis at step 2", "promote -c"))
	o.say("bad")
	s.await(aborted())
}

func TestVerbsOnAnUpdateThatAGateAborts(t *testing.T) {
	s := newScenario(t)
	o, _ := s.undecidedGate()
	s.deploy(basicCanary(1, analysis("gate")))
	s.setImage("v2")
	run := s.awaitRunning()

	c := s.overtakenClient(func() { o.say("bad"); s.await(aborted()) })
	_, err := operate.PromoteFull(t.Context(), c, client.ObjectKey{Namespace: s.namespace, Name: app}, operate.Seen{})
	s.must(expect(errors.Is(err, operate.ErrMoved), "the error is %v, want ErrMoved", err))

	for _, line := range []string{"promote shop", "promote shop -c", "promote shop -a"} {
		s.fails(line, "aborted", "retry")
	}
	s.succeeds("abort shop", "already aborted")
	s.succeeds("set image shop shop=shop:v2", "unchanged", "aborted")
	s.succeeds("terminate ar "+run.Name, "unchanged", "Failed")
	s.await(aborted())

	o.say("unsure")
	s.operates("retry rollout shop")
	s.succeeds("retry rollout shop", "unchanged")
	s.operates("abort shop")
	s.fails("status shop --watch=false", "Degraded")
	s.operates("promote shop --full", "overriding")
	s.succeeds("status shop")
	s.await(completed("v2"))
}

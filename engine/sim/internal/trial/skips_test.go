package trial

import (
	"slices"
	"strings"
	"testing"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/engine/sim/internal/world"
)

// lasting makes the first run take a quarter of an hour.
func lasting(s *Scenario) {
	s.Verdicts = []world.Verdict{{Phase: v1alpha1.AnalysisPhaseSuccessful, Measures: second, Takes: 900 * second}}
}

func (s *story) awaitRun() {
	s.Helper()
	s.await("a run is under way", func() bool { return len(s.Runs()) > 0 && s.Runs()[0].Status.Phase == v1alpha1.AnalysisPhaseRunning })
}

func (s *story) messages(reason string) (messages []string) {
	for _, e := range s.Events() {
		if e.Reason == reason {
			messages = append(messages, e.Message)
		}
	}
	return messages
}

func TestASkippedGateLeavesATrace(t *testing.T) {
	const twoGates = "steps: [{setWeight: 50}, {analysis: " + gated + "}, {analysis: " + gated + "}]"
	tests := map[string]struct {
		strategy string
		verb     world.Verb
		want     []string
	}{
		"a step":                 {canary(twoGates), world.SkipStep, []string{"analysis at step 2"}},
		"all the steps":          {canary(twoGates), world.PromoteFull, []string{"analysis at step 2", "analysis at step 3"}},
		"background analysis":    {canary("analysis: " + gated + ", steps: [{setWeight: 50}, {pause: {}}]"), world.PromoteFull, []string{"background analysis"}},
		"both sides of a switch": {blueGreen("prePromotionAnalysis: " + gated + ", postPromotionAnalysis: " + gated), world.PromoteFull, []string{"pre-promotion analysis", "post-promotion analysis"}},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			s := deployed(t, "replicas: 2"+tt.strategy, lasting)
			s.release("v2")
			s.awaitRun()
			s.do(tt.verb)
			s.rests(healthy, pods{"v2": 2})

			warnings, completions := s.messages("GateSkipped"), s.messages("RolloutCompleted")
			if !slices.EqualFunc(warnings, tt.want, strings.Contains) || s.warnings("GateSkipped") != len(tt.want) {
				t.Errorf("the warnings are %q, want one for each of %q", warnings, tt.want)
			}
			if last := completions[len(completions)-1]; !strings.HasSuffix(last, "skipped "+strings.Join(tt.want, ", ")) || strings.Contains(last, "all steps") {
				t.Errorf("the completion reads %q", last)
			}
		})
	}
}

func TestASkippedPauseIsNoSkippedGate(t *testing.T) {
	s := updated(t, "replicas: 2"+canary("steps: [{setWeight: 50}, {analysis: "+gated+"}, {pause: {}}]"))
	s.do(world.PromoteFull)
	s.rests(healthy, pods{"v2": 2})
	s.expect("no gate is reported as skipped", s.warnings("GateSkipped") == 0)
}

package trial

import (
	"strings"
	"testing"
	"time"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/engine/internal/cluster"
	"github.com/sluice-rollouts/sluice/engine/sim/internal/world"
	"github.com/sluice-rollouts/sluice/internal/lenient"
)

const (
	faulty    = "v2" + world.Faulty
	gatedStep = "steps: [{setWeight: 50}, {analysis: " + gated + "}]"
)

// taking makes each run pass after a time, unless it sees a faulty revision's traffic.
func taking(length time.Duration) func(*Scenario) {
	return func(s *Scenario) {
		for range 5 {
			s.Verdicts = append(s.Verdicts, world.Verdict{Phase: v1alpha1.AnalysisPhaseSuccessful, Measures: world.Span(length), Takes: world.Span(length)})
		}
	}
}

func fiveMinuteWindow(s *Scenario) { s.Window = 300 * second }

func (s *story) awaitRuns(n int) {
	s.Helper()
	s.await("a run has begun", func() bool { return len(s.Runs()) >= n })
}

func (s *story) says(part string) bool { return strings.Contains(s.status().Message, part) }

func TestAPassWithoutTrafficPromotesNothing(t *testing.T) {
	strategies := map[string]string{
		"a routed step":         canary(byHost + ", " + gatedStep),
		"a step with no router": canary(gatedStep),
		"before the switch":     blueGreen("prePromotionAnalysis: " + gated),
		"after the switch":      blueGreen("postPromotionAnalysis: " + gated),
	}
	// Each keeps the engine from seeing the break as it happens.
	blinders := map[string]world.Act{
		"seen":            {Do: world.Nudge},
		"while down":      {Do: world.Reboot, For: 40 * second},
		"in a late cache": {Do: world.Stall, Name: "ReplicaSet", For: 40 * second},
		"never stored":    {Do: world.Deny, Name: "Rollout", For: 40 * second},
	}
	for name, strategy := range strategies {
		for how, blinder := range blinders {
			t.Run(name+", "+how, func(t *testing.T) {
				s := deployed(t, "replicas: 2"+strategy, taking(10*time.Second))
				s.always("the faulty revision is not stable", func() bool { return !s.isStable(faulty) })
				s.release(faulty)
				s.awaitRuns(1)
				s.Wait(5 * time.Second)
				s.Do(blinder)
				s.failPods("current", 2, 20*time.Second)
				s.rests(degraded, pods{"v1": 2})
				s.expect("the repeat is announced", s.warnings("GateRepeated") == 1)
			})
		}
	}
}

func TestAGoodRevisionPassesItsRepeatedGate(t *testing.T) {
	s := deployed(t, "replicas: 2"+canary(byHost+", "+gatedStep), taking(time.Minute))
	s.release("v2")
	s.awaitRuns(1)
	s.failPods("current", 1, 5*time.Second)
	s.await("it says why it will take longer", func() bool { return s.says("checked by another run") })
	s.rests(healthy, pods{"v2": 2})
	s.expect("there were two runs", len(s.Runs()) == 2)
}

func TestLosingSomePodsRepeatsNothing(t *testing.T) {
	for name, fields := range map[string]string{"routed": byHost + ", " + gatedStep, "with no router": gatedStep} {
		t.Run(name, func(t *testing.T) {
			s := deployed(t, "replicas: 6"+canary(fields), taking(time.Minute))
			s.release("v2")
			s.awaitRuns(1)
			s.failPods("current", 1, 20*time.Second)
			s.Wait(30 * time.Second)
			s.scale(10)
			s.rests(healthy, pods{"v2": 10})
			s.expect("there was one run", len(s.Runs()) == 1)
		})
	}
}

func TestAGateThatIsAlwaysInterruptedAsksForAPerson(t *testing.T) {
	s := deployed(t, "replicas: 2"+canary(byHost+", "+gatedStep), taking(time.Minute))
	s.release("v2")
	for n := range 3 {
		s.awaitRuns(n + 1)
		s.failPods("current", 1, 5*time.Second)
	}
	s.rests(paused, pods{"v1": 2, "v2": 1})
	s.expect("it says why", s.says("InconclusiveAnalysisRun") && s.says("lost its traffic each time"))
	s.do(world.Resume)
	s.rests(healthy, pods{"v2": 2})
}

func TestAPauseCountsOnlyTimeWithTraffic(t *testing.T) {
	tests := map[string]struct {
		strategy string
		down     world.Span
		// want is how long the pause has left once the pods are back.
		want time.Duration
	}{
		"a step":                   {canary(byHost + ", steps: [{setWeight: 50}, {pause: {duration: 100}}]"), 0, 70 * time.Second},
		"a preview":                {blueGreen("autoPromotionSeconds: 100"), 0, 70 * time.Second},
		"a break that nobody sees": {canary(byHost + ", steps: [{setWeight: 50}, {pause: {duration: 100}}]"), 210 * second, 100 * time.Second},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			s := deployed(t, "replicas: 2"+tt.strategy)
			s.release("v2")
			s.await("it pauses", func() bool { return s.status().Phase == paused })
			s.Wait(30 * time.Second)
			if tt.down > 0 {
				s.Do(world.Act{Do: world.Reboot, For: tt.down})
			}
			s.failPods("current", 2, 200*time.Second)
			s.Wait(199 * time.Second)
			s.expect("it says that the clock is stopped", tt.down > 0 || s.says("its clock is stopped"))
			back := s.Elapsed() + time.Second
			left := s.await("the pause ends", func() bool { return s.status().Phase != paused }) - back
			s.expect("it ran for "+tt.want.String()+" more, not "+left.String(), left >= tt.want && left < tt.want+3*time.Second)
			s.expect("it was announced once", len(s.messages("RolloutPaused")) == 1)
		})
	}
}

func TestTheProgressDeadlineRunsWhileTheCanaryHasNoPods(t *testing.T) {
	for name, step := range map[string]string{"a pause": "{pause: {duration: 1h}}", "a gate": "{analysis: " + gated + "}"} {
		t.Run(name, func(t *testing.T) {
			s := deployed(t, "replicas: 2, progressDeadlineSeconds: 60, progressDeadlineAbort: true"+canary(byHost+", steps: [{setWeight: 50}, "+step+"]"), taking(time.Hour))
			s.release("v2")
			s.Wait(time.Minute)
			s.failPods("current", 1, 10*time.Minute)
			s.Wait(63 * time.Second)
			s.expect("it has aborted", s.status().Abort && s.says("timed out progressing"))
		})
	}
}

func TestAGateGetsAPodToJudge(t *testing.T) {
	for name, spec := range map[string]string{
		"one replica and no surge":    "replicas: 1" + canary("maxSurge: 0, steps: [{setWeight: 20}, {analysis: "+gated+"}]"),
		"the same, in the background": "replicas: 1" + canary("maxSurge: 0, analysis: "+gated+", steps: [{setWeight: 20}]"),
		"a preview of no pods":        "replicas: 1" + blueGreen("previewReplicaCount: 0, prePromotionAnalysis: "+gated),
	} {
		t.Run(name, func(t *testing.T) {
			s := deployed(t, spec)
			s.release(faulty)
			s.rests(degraded, pods{"v1": 1})
			s.release("v3")
			s.rests(healthy, pods{"v3": 1})
		})
	}
}

func TestTheOnlyPodIsNotReplacedAheadOfAPerson(t *testing.T) {
	s := updated(t, "replicas: 1"+canary("maxSurge: 0, steps: [{setWeight: 20}, {pause: {}}, {analysis: "+gated+"}]"))
	s.rests(paused, pods{"v1": 1})
}

func TestAQueryWaitsForTheCanarysOwnRequests(t *testing.T) {
	for name, strategy := range map[string]string{
		"a step":            canary(byHost + ", " + gatedStep),
		"after a dark step": canary(byHost + ", steps: [{setCanaryScale: {replicas: 1}}, {pause: {duration: 10m}}, {setWeight: 50}, {analysis: " + gated + "}]"),
		"the background":    canary(byHost + ", analysis: " + gated + ", steps: [{setWeight: 50}]"),
		"after the switch":  blueGreen("autoPromotionSeconds: 600, postPromotionAnalysis: " + gated),
	} {
		t.Run(name, func(t *testing.T) {
			s := deployed(t, "replicas: 2"+strategy, fiveMinuteWindow)
			s.release(faulty)
			s.rests(degraded, pods{"v1": 2})
		})
	}
}

func TestBackgroundAnalysisIsAskedAgainAtTheLastStep(t *testing.T) {
	s := updated(t, "replicas: 4"+canary(byHost+", analysis: "+gated+", steps: [{setWeight: 25}, {pause: {}}, {setWeight: 50}]"))
	measuredAt := func() time.Time { return s.Runs()[0].Status.MetricResults[0].Measurements[0].FinishedAt.Time }
	first := measuredAt()
	s.always("it keeps its weight until it is measured again", func() bool { return s.traffic("v2") <= 50 || measuredAt().After(first) })
	s.do(world.Resume)
	s.rests(healthy, pods{"v2": 4})
}

func TestBackgroundAnalysisCanFailACanaryThatNeverStarts(t *testing.T) {
	s := deployed(t, "replicas: 2"+canary(byHost+", analysis: "+gated+", steps: [{setWeight: 50}]"), func(s *Scenario) {
		s.Verdicts = []world.Verdict{{Phase: v1alpha1.AnalysisPhaseFailed, Takes: 30 * second}}
	})
	s.release("v2" + world.CrashLoop)
	s.Wait(35 * time.Second)
	s.expect("it has aborted", s.status().Abort)
}

func TestAnInconclusiveRunIsShownAheadOfAPause(t *testing.T) {
	s := updated(t, "replicas: 2"+canary("analysis: "+gated+", steps: [{setWeight: 50}, {pause: {duration: 60}}]"), func(s *Scenario) {
		s.Verdicts = []world.Verdict{{Phase: v1alpha1.AnalysisPhaseInconclusive, Takes: 30 * second}}
	})
	s.expect("the gate comes first", s.status().PauseConditions[0].Reason == v1alpha1.PauseReasonInconclusiveAnalysisRun &&
		strings.HasPrefix(s.status().Message, "InconclusiveAnalysisRun: AnalysisRun "+s.Runs()[0].Name))
}

func TestAnOldPassIsNotActedOn(t *testing.T) {
	s := deployed(t, "replicas: 2"+canary(gatedStep), taking(10*time.Second))
	s.release("v2")
	s.awaitRuns(1)
	s.do(world.Pause)
	s.Wait(time.Hour)
	s.do(world.Resume)
	s.rests(healthy, pods{"v2": 2})
	s.expect("the gate ran again", len(s.Runs()) == 2)
}

func TestBackgroundAnalysisThatEndedLongAgoIsRepeated(t *testing.T) {
	for pause, runs := range map[string]int{"1m": 1, "1h": 2} {
		t.Run("after "+pause, func(t *testing.T) {
			s := updated(t, "replicas: 2"+canary("analysis: "+gated+", steps: [{setWeight: 50}, {pause: {duration: "+pause+"}}]"), func(s *Scenario) { s.Finite = true })
			s.expect("it is promoted after as many runs as it takes", s.isStable("v2") && len(s.Runs()) == runs)
		})
	}
}

func TestAnExperimentThatLostItsPodsIsRepeated(t *testing.T) {
	s := deployed(t, "replicas: 2"+canary("steps: [{experiment: {duration: 60s, templates: [{name: a, specRef: canary}]}}]"))
	s.release("v2")
	s.Wait(30 * time.Second)
	s.failPods("experiment", 1, time.Minute)
	s.rests(healthy, pods{"v2": 2})
	s.expect("it ran twice", s.warnings("GateRepeated") == 1 && len(s.messages("ExperimentCreated")) == 2)
}

func TestAHeaderRouteDoesNotUseUpTheWindow(t *testing.T) {
	s := deployed(t, "replicas: 2"+canary("stableService: web-stable, canaryService: web-canary, trafficRouting: {managedRoutes: [{name: h}], istio: {virtualService: {name: web, routes: [primary]}}}"+
		", steps: [{setCanaryScale: {replicas: 1}}, {setHeaderRoute: {name: h, match: [{headerName: x, headerValue: {exact: yes1}}]}}, {pause: {duration: 10m}}, {setWeight: 50}, {analysis: "+gated+"}]"), fiveMinuteWindow)
	s.release("v2")
	got := s.await("users", func() bool { return s.traffic("v2") == 50 })
	took := s.await("stable", func() bool { return s.isStable("v2") }) - got
	s.expect("the window held users' requests; stable after "+took.String(), took > 5*time.Minute)
}

func TestASeenBreakKeepsThePausesTime(t *testing.T) {
	for name, reboot := range map[string]bool{"no restart": false, "a restart long before": true} {
		t.Run(name, func(t *testing.T) {
			s := deployed(t, "replicas: 2"+canary(byHost+", steps: [{setWeight: 50}, {pause: {duration: 1h}}]"))
			s.release("v2")
			s.await("it pauses", func() bool { return s.status().Phase == paused })
			s.Wait(time.Minute)
			if reboot {
				s.Do(world.Act{Do: world.Reboot, For: second})
			}
			s.Wait(54 * time.Minute)
			s.failPods("current", 1, 10*time.Second)
			from := s.Elapsed()
			left := s.await("the pause ends", func() bool { return s.status().Phase != paused }) - from
			s.expect("about 5m were left, not "+left.String(), left < 6*time.Minute)
		})
	}
}

func TestAFlappingCanaryGetsAVerdictInBackground(t *testing.T) {
	s := deployed(t, "replicas: 2, progressDeadlineSeconds: 600, progressDeadlineAbort: true"+canary(byHost+", analysis: "+gated+", steps: [{setWeight: 50}]"), fiveMinuteWindow)
	s.release("v2")
	for range 5 {
		s.Wait(4 * time.Minute)
		s.failPods("current", 1, 20*time.Second)
	}
	s.Wait(time.Minute)
	s.expect("it asks for a person", s.status().Phase == paused && s.says("lost its traffic three times"))
}

func TestAnExperimentIsRepeatedForABreakThatNobodySaw(t *testing.T) {
	s := deployed(t, "replicas: 2"+canary("steps: [{experiment: {duration: 300s, templates: [{name: a, specRef: canary}]}}]"))
	s.release("v2")
	s.Wait(15 * time.Second)
	s.Do(world.Act{Do: world.Reboot, For: 310 * second})
	s.failPods("experiment", 1, 300*time.Second)
	s.rests(healthy, pods{"v2": 2})
	s.expect("it ran twice", len(s.messages("ExperimentCreated")) == 2)
}

func TestAnOldExperimentIsNotActedOn(t *testing.T) {
	s := deployed(t, "replicas: 2"+canary("steps: [{experiment: {duration: 60s, templates: [{name: a, specRef: canary}], analyses: [{name: g, templateName: gate}]}}]"))
	s.release("v2")
	s.Wait(30 * time.Second)
	s.do(world.Pause)
	s.Wait(24 * time.Hour)
	s.do(world.Resume)
	s.rests(healthy, pods{"v2": 2})
	s.expect("it ran twice", len(s.messages("ExperimentCreated")) == 2)
}

func TestAFiniteBackgroundRunIsNotRepeatedAtFullTraffic(t *testing.T) {
	s := deployed(t, "replicas: 20, minReadySeconds: 120"+canary("maxSurge: 1, maxUnavailable: 0, analysis: "+gated+", steps: [{setWeight: 5}]"), func(s *Scenario) { s.Finite = true })
	s.release("v2")
	s.Rest()
	s.expect("one run", len(s.Runs()) == 1)
}

func TestAPauseBehindAnALBCountsFromItsTraffic(t *testing.T) {
	s := deployed(t, "replicas: 2"+canary(byALB+", scaleDownDelaySeconds: 60, steps: [{setWeight: 50}, {pause: {duration: 20}}, {setWeight: 80}, {pause: {}}]"))
	s.release("v2")
	from := s.await("it pauses", func() bool { return s.status().Phase == paused })
	took := s.await("it ends", func() bool { return *s.status().CurrentStepIndex > 1 }) - from
	s.expect("it outlasted the delay, not "+took.String(), took > time.Minute)
}

// The Checkpoint of format V1 may have no exposure.
func TestAnUpdateWithNoStoredExposureCarriesOn(t *testing.T) {
	for name, step := range map[string]string{"a pause": "{pause: {duration: 30m}}", "a gate": "{analysis: " + gated + "}"} {
		t.Run(name, func(t *testing.T) {
			s := deployed(t, "replicas: 10, progressDeadlineAbort: true"+canary(byHost+", steps: [{setWeight: 50}, "+step+"]"), taking(30*time.Minute))
			s.release("v2")
			s.Wait(time.Minute)
			s.failPods("current", 1, 15*time.Minute)
			s.Wait(time.Minute)
			s.Do(world.Act{Do: world.Reboot, For: 10 * second})

			stored := s.Get(cluster.KeyOf(cluster.Rollout, s.Rollout())).DeepCopyObject().(*lenient.Rollout)
			noted := stored.Status.Condition(v1alpha1.ConditionCheckpoint)
			noted.Message = `{"hash":"` + stored.Status.CurrentPodHash + `","step":1,"current":5,"stable":10,"replicas":10}`
			s.Replace(cluster.Rollout, stored)
			s.Wait(30 * time.Minute)
			s.expect("it is stable on time", s.isStable("v2"))
		})
	}
}

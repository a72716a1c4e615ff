package trial

import (
	"strings"
	"testing"
	"time"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/engine/sim/internal/world"
)

func TestScalingResizesThePreviewToo(t *testing.T) {
	s := updated(t, "replicas: 3"+blueGreen("autoPromotionEnabled: false"))
	s.scale(2)
	s.rests(paused, pods{"v1": 2, "v2": 2})
	s.do(world.Promote)
	s.rests(healthy, pods{"v2": 2})
}

func TestStableServesThroughASyncThatScalesUpdatesAndBreaksTheRoute(t *testing.T) {
	s := deployed(t, "replicas: 3"+canary(byHost+", steps: [{setWeight: 50}, {pause: {}}]"))
	s.always("stable has two pods available", func() bool { return s.set("v1").Available() >= 2 })
	s.Do(world.Act{Do: world.Break, Name: "VirtualService", For: 10 * second})
	s.scale(2)
	s.release("v2")
	s.rests(paused, pods{"v1": 2, "v2": 1})
}

func TestTemplateAndReplicasChangeTogetherAtAPause(t *testing.T) {
	for name, gap := range map[string]time.Duration{"at once": 0, "seconds apart": 2 * time.Second} {
		t.Run(name, func(t *testing.T) {
			s := updated(t, "replicas: 4"+canary("steps: [{setWeight: 25}, {pause: {}}]"))
			s.release("v3")
			s.Wait(gap)
			s.scale(8)
			s.rests(paused, pods{"v1": 6, "v3": 2})
		})
	}
}

func TestScalingLeavesPrePromotionAnalysisAlone(t *testing.T) {
	s := deployed(t, "replicas: 3"+blueGreen("previewReplicaCount: 1, prePromotionAnalysis: "+gated), func(s *Scenario) {
		s.Verdicts = []world.Verdict{{Phase: v1alpha1.AnalysisPhaseSuccessful, Takes: 60 * second}}
	})
	s.release("v2")
	s.await("the run starts", func() bool { return len(s.Runs()) > 0 })
	s.scale(6)
	s.Wait(30 * time.Second)
	s.expect("only stable has grown", s.size("v1") == 6 && s.size("v2") == 1)
	s.rests(healthy, pods{"v2": 6})
	s.expect("the one run went to its end", len(s.Runs()) == 1 && !s.Runs()[0].Spec.Terminate)
}

func TestAddedCapacityGoesToTheRevisionThatWorks(t *testing.T) {
	s := deployed(t, "replicas: 4"+canary("maxSurge: 2"))
	s.release("v2" + world.CrashLoop)
	s.Wait(time.Minute)
	s.scale(8)
	s.Wait(time.Minute)
	s.expect("all but maxUnavailable of the new count serve", s.set("v1").Available() >= 6)
}

func TestStatusConvergesAfterAScaleConflicts(t *testing.T) {
	s := deployed(t, "replicas: 2"+canary(""))
	s.always("it is not Degraded", func() bool { return s.status().Phase != degraded })
	s.Do(world.Act{Do: world.Conflict, Count: 3})
	s.scale(1)
	s.rests(healthy, pods{"v1": 1})
	s.expect("status has the true counts", s.status().Replicas == 1 && s.status().HPAReplicas == 1)
}

func TestFloorOfPodsIsCappedAtTheCount(t *testing.T) {
	s := updated(t, "replicas: 1"+canary(byHost+", minPodsPerReplicaSet: 2, steps: [{setWeight: 50}, {pause: {}}]"))
	s.rests(paused, pods{"v1": 1, "v2": 1})
	s.do(world.Promote)
	s.rests(healthy, pods{"v2": 1})
}

func TestBlockedUpdateStillScalesAndRecoversUnaided(t *testing.T) {
	for name, kind := range map[string]string{"a missing template": "AnalysisTemplate", "a broken route": "VirtualService"} {
		t.Run(name, func(t *testing.T) {
			s := deployed(t, "replicas: 2"+canary(byHost+", steps: [{setWeight: 50}, {analysis: "+gated+"}]"))
			s.Do(world.Act{Do: world.Break, Name: kind, For: 60 * second})
			s.release("v2")
			s.scale(5)
			s.Wait(30 * time.Second)
			s.expect("stable has grown, and the update has not begun", s.size("v1") == 5 && s.size("v2") == 0)
			s.expect("the status says why", s.status().Phase == degraded && strings.HasPrefix(s.status().Message, "InvalidSpec"))
			s.rests(healthy, pods{"v2": 5})
		})
	}
}

func TestMemoryAutoscalerDoesNotRatchetDuringACanary(t *testing.T) {
	s := deployed(t, "replicas: 8"+canary(byHost+", steps: [{setWeight: 75}, {pause: {}}]"), func(s *Scenario) {
		s.Autoscaling = &world.Autoscaling{Metrics: []string{"memory"}, Min: 8, Max: 40}
	})
	s.release("v2")
	s.rests(paused, pods{"v1": 8, "v2": 6})
	s.expect("the autoscaler was misled", *s.Rollout().Spec.Replicas > 8)
}

func TestStableFollowsAScaleWhileTheEndOfAStepCannotBeStored(t *testing.T) {
	s := deployed(t, "replicas: 2"+canary(byHost+", steps: [{setWeight: 10}, {setWeight: 20}]"))
	s.release("v2")
	s.await("v2 has its pod", func() bool { return s.size("v2") == 1 })
	s.Do(world.Act{Do: world.Deny, Name: "Rollout", For: 60 * second})
	s.Wait(20 * time.Second)
	s.scale(4)
	s.Wait(20 * time.Second)
	s.expect("stable has grown at the first step", s.size("v1") == 4 && *s.status().CurrentStepIndex == 0)
	s.rests(healthy, pods{"v2": 4})
}

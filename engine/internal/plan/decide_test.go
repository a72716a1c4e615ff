package plan_test

import (
	"fmt"
	"testing"
	"time"

	"k8s.io/utils/ptr"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/engine/internal/model"
	"github.com/sluice-rollouts/sluice/internal/evidence"
)

// stored is a Checkpoint condition as format V1 has it. Every release must go on reading it.
func stored(fields string) string {
	return `conditions: [{type: Checkpoint, status: "True", reason: V1, message: '{"hash":"v2",` + fields + `}'}]`
}

func TestDecisions(t *testing.T) {
	const (
		gated      = "canary: {steps: [{setWeight: 50}, {analysis: {}}, {pause: {}}, {pause: {}}]}"
		running    = "currentStepIndex: 1, canary: {currentStepAnalysisRunStatus: {name: run, status: Running}}"
		timed      = "canary: {steps: [{setWeight: 50}, {pause: {duration: 10m}}]}"
		longPaused = "currentStepIndex: 1, controllerPause: true, pauseConditions: [{reason: CanaryPauseStep, startTime: '2030-01-01T11:00:00Z'}], "
		background = "canary: {analysis: {}}"
		watched    = "canary: {currentBackgroundAnalysisRunStatus: {name: run, status: Running}}"
	)
	half, whole := []string{"v1 2/2", "v2 2/2"}, []string{"v1 0/0", "v2 4/4"}
	run := func(phase v1alpha1.AnalysisPhase, change func(*model.Run)) func(*model.Snapshot) {
		r := model.Run{Name: "run", Hash: "v2", Step: "1", Phase: phase}
		if change != nil {
			change(&r)
		}
		return withRun(r)
	}
	tests := map[string]struct {
		scene
		want, moves string
	}{
		"a success goes on": {
			scene{replicas: 4, strategy: gated, status: running, pods: half, edit: run("Successful", nil)},
			"Paused at 2, stable v1", ""},
		"a step and a gate ask nothing of the health of stable's targets": {
			scene{replicas: 4, strategy: "canary: {trafficRouting: {}, steps: [{setWeight: 50}, {analysis: {}}]}",
				pods: []string{"v1 4/4", "v2 2/2"}, routes: "v1:50 v2:50", edit: unhealthyStable},
			"Progressing at 1, stable v1", "start shop-v2-2-1"},
		"a failure aborts": {
			scene{replicas: 4, strategy: gated, status: running, pods: half, edit: run("Failed", nil)},
			"Degraded at 0, stable v1", "v1=3, v2=1"},
		"a terminated run is no pass": {
			scene{replicas: 4, strategy: gated, status: running, pods: half, edit: run("Successful", func(r *model.Run) { r.Terminated = true })},
			"Paused at 1, stable v1", ""},
		"another revision's run is no evidence": {
			scene{replicas: 4, strategy: gated, status: running, pods: half, edit: run("Successful", func(r *model.Run) { r.Hash = "v1" })},
			"Progressing at 1, stable v1", "start shop-v2-2-1"},
		"a retry does not take over the earlier run": {
			scene{replicas: 4, strategy: gated, status: "currentStepIndex: 1", pods: half, edit: run("Successful", func(r *model.Run) { r.Name = "shop-v2-2-1" })},
			"Progressing at 1, stable v1", "start shop-v2-2-1.1"},
		"a run is dropped at zero replicas": {
			scene{strategy: gated, status: running, pods: []string{"v1 0/0", "v2 0/0"}, edit: run("Running", nil)},
			"Progressing at 1, stable v1", "stop run"},
		"a promote ends one pause": {
			scene{replicas: 4, strategy: gated, status: "currentStepIndex: 2, controllerPause: true, " + stored(`"step":2`), pods: half},
			"Paused at 3, stable v1", ""},
		"a skipped step does not also end the next pause": {
			scene{replicas: 4, strategy: gated, status: "currentStepIndex: 3, controllerPause: true, " + stored(`"step":2`), pods: half},
			"Paused at 3, stable v1", ""},
		"an abort wins over a pause": {
			scene{replicas: 4, strategy: gated, status: "currentStepIndex: 2, abort: true", pods: half, edit: func(s *model.Snapshot) { s.Rollout.Spec.Paused = true }},
			"Degraded at 0, stable v1", "v1=3, v2=1"},
		"an abort wins over a full promotion under way": {
			scene{replicas: 4, strategy: gated, status: "currentStepIndex: 4, promoteFull: true, abort: true", pods: half},
			"Degraded at 0, stable v1", "v1=3, v2=1"},
		"a full promotion ends an earlier abort": {
			scene{replicas: 4, strategy: gated, status: "promoteFull: true, abort: true, abortedAt: '2030-01-01T11:00:00Z'", pods: half},
			"Progressing at 4, stable v1", "v2=3, v1=1"},
		"an abort with no update does nothing": {
			scene{replicas: 4, strategy: gated, status: "stableRS: v2, abort: true", pods: whole, edit: func(s *model.Snapshot) {
				s.Rollout.Annotations = map[string]string{v1alpha1.AnnotationRevision: "2"}
			}},
			"Healthy at 4, stable v2", ""},
		"a background run that has measured nothing holds promotion": {
			scene{replicas: 4, strategy: background, status: watched, pods: whole, edit: run("Running", func(r *model.Run) {
				r.Standing.Running = []evidence.Metric{{Name: "errors"}}
			})},
			"Progressing at -1, stable v1", ""},
		"a background run with a success allows it": {
			scene{replicas: 4, strategy: background, status: watched, pods: whole, edit: run("Running", func(r *model.Run) { r.Standing.Passed = true })},
			"Progressing at -1, stable v2", "stop run"},
		"an old high in availability is not progress": {
			scene{replicas: 4, strategy: gated, status: stored(`"current":1,"stable":4,"replicas":4,"stalledAt":1`), pods: []string{"v1 2/2", "v2 1/2"}},
			"Degraded at 0, stable v1", ""},
		"a new high is": {
			scene{replicas: 4, strategy: gated, status: stored(`"stable":4,"replicas":4,"stalledAt":1`), pods: []string{"v1 2/2", "v2 1/2"}},
			"Progressing at 0, stable v1", ""},
		"time at zero replicas does not count toward a pause": {
			scene{replicas: 4, strategy: timed, status: longPaused + stored(`"step":1,"parked":true`), pods: half},
			"Paused at 1, stable v1", ""},
		"time with pods does": {
			scene{replicas: 4, strategy: timed, status: longPaused + stored(`"step":1`), pods: half},
			"Progressing at 2, stable v1", "v2=3, v1=1"},
		"a retry does not take its abort's delay for a recent promotion": {
			scene{replicas: 2, strategy: blueGreen, status: "abortedAt: '2030-01-01T11:59:50Z'", pods: half, routes: "v1:100 v2:0", edit: func(s *model.Snapshot) {
				s.Revisions[0].Replaces, s.Revisions[1].Deadline = []string{"v2"}, now.Add(time.Second)
			}},
			"Paused at -1, stable v1", "v2 keeps its pods"},
		"a step that another controller began keeps its run": {
			scene{replicas: 4, strategy: gated, status: running + ", " + stored(`"step":0`), pods: half, edit: run("Failed", nil)},
			"Degraded at 0, stable v1", "v1=3, v2=1"},
		"a switch that another controller made is not undone": {
			scene{replicas: 2, strategy: blueGreen, pods: half, routes: "v2:100 v2:0"},
			"Progressing at -1, stable v2", "v1 lingers 30s"},
		"nor is one that it made between two turns of ours": {
			scene{replicas: 2, strategy: "blueGreen: {activeService: stable, autoPromotionEnabled: false, postPromotionAnalysis: {}}", pods: half, routes: "v2:100 v2:0",
				status: "blueGreen: {postPromotionAnalysisRunStatus: {name: run, status: Running}}, " + stored(`"step":0`), edit: run("Running", nil)},
			"Progressing at -1, stable v1", ""},
		"a background gate past the last step still runs": {
			scene{replicas: 4, strategy: "canary: {analysis: {startingStep: 5}}", pods: whole},
			"Progressing at -1, stable v1", "start shop-v2-2"},
		"a stored fast rollback skips the background gate": {
			scene{replicas: 4, strategy: background, status: stored(`"fast":true`), pods: whole},
			"Progressing at -1, stable v2", ""},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			p, moves := tt.plan(t)
			got := fmt.Sprintf("%s at %d, stable %s", p.Status.Phase, ptr.Deref(p.Status.CurrentStepIndex, -1), p.Status.StableRS)
			if got != tt.want || moves != tt.moves {
				t.Errorf("%s (%s), moves %q; want %s, moves %q", got, p.Status.Message, moves, tt.want, tt.moves)
			}
		})
	}
}

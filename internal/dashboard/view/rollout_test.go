package view

import (
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/internal/inspect"
)

const (
	canary    = `canary: {steps: [{setWeight: 20}, {pause: {}}, {pause: {duration: 30}}]}`
	routed    = `canary: {trafficRouting: {maxTrafficWeight: 1000}, steps: [{setWeight: 5}]}`
	blueGreen = `blueGreen: {activeService: live, previewService: next, autoPromotionEnabled: false, postPromotionAnalysis: {templates: [{templateName: smoke}]}}`

	atRest   = `currentPodHash: old, stableRS: old, `
	updating = `currentPodHash: new, stableRS: old, `
)

func rolloutWith(t *testing.T, strategy, status string) *v1alpha1.Rollout {
	t.Helper()
	var r v1alpha1.Rollout
	if err := yaml.UnmarshalStrict(fmt.Appendf(nil, `{spec: {strategy: {%s}}, status: {observedGeneration: "0", %s}}`, strategy, status), &r); err != nil {
		t.Fatal(err)
	}
	return &r
}

func TestUrgencyAndVerbs(t *testing.T) {
	waiting := func(reason string) string {
		return `, currentStepIndex: 1, conditions: [{type: Waiting, reason: ` + reason + `}]`
	}
	tests := map[string]struct {
		status  string
		urgency Urgency
		verbs   string
	}{
		"at rest":            {atRest + `phase: Healthy, currentStepIndex: 3`, Healthy, "[]"},
		"never reconciled":   {``, Updating, "[]"},
		"under analysis":     {updating + `phase: Progressing` + waiting("AnalysisRunning"), Updating, "[promote promote-full abort]"},
		"past its steps":     {updating + `phase: Progressing, currentStepIndex: 3`, Updating, "[promote-full abort]"},
		"in a timed pause":   {updating + `phase: Paused` + waiting("TimedPause"), Updating, "[promote promote-full abort]"},
		"awaiting promotion": {updating + `phase: Paused` + waiting("AwaitingPromotion"), Waiting, "[promote promote-full abort]"},
		"refused a write":    {updating + `phase: Progressing` + waiting("WriteRefused"), Failing, "[promote promote-full abort]"},
		"over its quota":     {atRest + `phase: Progressing, conditions: [{type: ReplicaFailure}]`, Failing, "[]"},
		"aborted":            {updating + `phase: Degraded, abort: true`, Failing, "[retry]"},
		"aborted by a gate": {updating + `phase: Degraded, abort: true, abortedAt: "2030-01-01T00:00:00Z", conditions: [
			{type: Progressing, reason: RolloutAborted, message: "aborted: Background analysis phase error/failed"}]`, Failing, "[retry promote-full]"},
		"autoscaled by error": {atRest + `phase: Healthy, conditions: [{type: AutoscalerProblem}]`, Waiting, "[]"},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			r := rolloutWith(t, canary, tt.status)
			if got, verbs := RowOf(r).Urgency, fmt.Sprint(verbsFor(r)); got != tt.urgency || verbs != tt.verbs {
				t.Errorf("got %s, %s; want %s, %s", got, verbs, tt.urgency, tt.verbs)
			}
		})
	}
}

func TestStepsOf(t *testing.T) {
	tests := map[string]struct{ strategy, status, want string }{
		"mid-update":            {canary, updating + `currentStepIndex: 1`, "{Weight 20% done} {Pause until promoted running} {Pause 30s ahead}"},
		"aborted":               {canary, updating + `currentStepIndex: 0, abort: true`, "{Weight 20% ahead} {Pause until promoted ahead} {Pause 30s ahead}"},
		"a larger total weight": {routed, atRest, "{Weight 0.5% done}"},
		"previewing": {blueGreen, updating + `pauseConditions: [{reason: BlueGreenPause}]`,
			"{Preview next done} {Pause until promoted running} {Switch live ahead} {Analysis smoke ahead}"},
		"switched": {blueGreen, updating + `blueGreen: {activeSelector: new, postPromotionAnalysisRunStatus: {status: Running}}`,
			"{Preview next done} {Pause until promoted done} {Switch live done} {Analysis smoke running}"},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			if got := strings.Trim(fmt.Sprint(stepsOf(rolloutWith(t, tt.strategy, tt.status))), "[]"); got != tt.want {
				t.Errorf("got  %s\nwant %s", got, tt.want)
			}
		})
	}
}

func TestSharesOf(t *testing.T) {
	tests := map[string]struct{ strategy, status, want string }{
		"by pods without a router": {canary, updating, "map[new:25 old:75]"},
		"by the active selector":   {blueGreen, updating + `blueGreen: {activeSelector: old}`, "map[old:100]"},
		"before any weights":       {routed, updating, "map[old:100]"},
		"by weights": {routed, updating + `canary: {weights: {stable: {weight: 895}, canary: {weight: 5}, additional: [{weight: 100, podTemplateHash: trial}]}}`,
			"map[new:0.5 old:89.5 trial:10]"},
		"to a superseded canary": {routed, updating + `canary: {weights: {stable: {weight: 500}, canary: {weight: 500, podTemplateHash: mid}}}`, "map[mid:50 old:50]"},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			tree := &inspect.Rollout{Object: rolloutWith(t, tt.strategy, tt.status), Revisions: []inspect.Revision{
				{ReplicaSet: inspect.ReplicaSet{Hash: "new", Available: 1}},
				{ReplicaSet: inspect.ReplicaSet{Hash: "old", Available: 3}},
			}}
			if got := fmt.Sprint(sharesOf(tree)); got != tt.want {
				t.Errorf("got %s; want %s", got, tt.want)
			}
		})
	}
}

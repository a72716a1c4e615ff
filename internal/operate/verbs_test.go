package operate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/internal/lenient"
	"github.com/sluice-rollouts/sluice/internal/podtemplate"
)

// A still is a cluster with no controller. It notes patches, and applies none.
type still struct {
	client.Client
	rollout v1alpha1.Rollout
	patches []string
	// catchesUp, if set, is when the status comes to be of the spec after all.
	catchesUp time.Time
}

// Get finds the Rollout, and a run or an Experiment whose name is its phase.
func (c *still) Get(_ context.Context, key client.ObjectKey, obj client.Object, _ ...client.GetOption) error {
	switch obj := obj.(type) {
	case *lenient.Rollout:
		if obj.Rollout = *c.rollout.DeepCopy(); !c.catchesUp.IsZero() && time.Now().After(c.catchesUp) {
			obj.Status.ObservedGeneration, obj.Status.CurrentPodHash = fmt.Sprint(obj.Generation), "new"
		}
	case *lenient.AnalysisRun:
		obj.Status.Phase = v1alpha1.AnalysisPhase(key.Name)
	case *lenient.Experiment:
		obj.Name, obj.Status.Phase, obj.OwnerReferences = key.Name, v1alpha1.AnalysisPhase(key.Name), c.rollout.OwnerReferences
	default:
		return apierrors.NewNotFound(schema.GroupResource{}, key.Name)
	}
	return nil
}

func (*still) List(context.Context, client.ObjectList, ...client.ListOption) error { return nil }

func (c *still) Patch(_ context.Context, obj client.Object, patch client.Patch, _ ...client.PatchOption) error {
	data, err := patch.Data(obj)
	var members map[string]any
	err = errors.Join(err, json.Unmarshal(data, &members))
	delete(members, "metadata")
	c.patches = append(c.patches, strings.ReplaceAll(fmt.Sprint(members), "map", ""))
	return err
}

func (c *still) Status() client.SubResourceWriter { return stillStatus{still: c} }

type stillStatus struct {
	client.SubResourceWriter
	still *still
}

func (s stillStatus) Patch(ctx context.Context, obj client.Object, patch client.Patch, _ ...client.SubResourcePatchOption) error {
	return s.still.Patch(ctx, obj, patch)
}

func TestAVerbOutwaitsABusyController(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := &still{catchesUp: time.Now().Add(10 * time.Second)}
		c.rollout.Generation, c.rollout.Status = 2, v1alpha1.RolloutStatus{ObservedGeneration: "1", CurrentPodHash: "old", StableRS: "old"}
		if result, err := PromoteFull(t.Context(), c, client.ObjectKey{Name: "shop"}, Seen{}); err != nil || len(c.patches) != 1 {
			t.Errorf("it says %q, with the error %v, and wrote %q", result.Message, err, c.patches)
		}
	})
}

func TestAVerbSucceedsOnlyIfWhatItAsksForIsSo(t *testing.T) {
	type verb = func(context.Context, client.Client, client.ObjectKey, Seen) (Result, error)
	restart := func(ctx context.Context, c client.Client, name client.ObjectKey, seen Seen) (Result, error) {
		return Restart(ctx, c, name, seen, time.Now())
	}
	on := func(v func(context.Context, client.Client, client.ObjectKey) (Result, error), phase string) verb {
		return func(ctx context.Context, c client.Client, _ client.ObjectKey, _ Seen) (Result, error) {
			return v(ctx, c, client.ObjectKey{Name: phase})
		}
	}
	const (
		gated       = "canary: {steps: [{pause: {}}, {analysis: {}}, {setWeight: 50}, {experiment: {}}]}"
		gateFirst   = "canary: {steps: [{analysis: {}}, {pause: {}}]}"
		timedFirst  = "canary: {steps: [{pause: {duration: 1m}}, {analysis: {}}]}"
		timedManual = "canary: {steps: [{pause: {duration: 1m}}, {analysis: {}}, {pause: {}}]}"
		background  = "canary: {analysis: {}, steps: [{setWeight: 50}]}"
		approval    = "blueGreen: {autoPromotionEnabled: false, postPromotionAnalysis: {}}"

		second   = "currentStepIndex: 1"
		paused   = "controllerPause: true, pauseConditions: [{reason: Any}]"
		promoted = "stableRS: new"
		aborted  = "phase: Degraded, abort: true, abortedAt: '2030-01-01T00:00:00Z'"
		invalid  = "conditions: [{type: InvalidSpec, message: typo}]"
		switched = "blueGreen: {scaleUpPreviewCheckPoint: true}"
	)
	edited := func(r *v1alpha1.Rollout) { r.Generation++ }
	scaled := func(r *v1alpha1.Rollout) {
		r.Generation++
		r.Status.CurrentPodHash = podtemplate.Hash(&r.Spec.Template, nil)
	}
	owned := func(r *v1alpha1.Rollout) {
		_ = yaml.Unmarshal([]byte("[{kind: Rollout, name: shop, controller: true}]"), &r.OwnerReferences)
	}
	tests := map[string]struct {
		verb             verb
		strategy, status string
		edit             func(*v1alpha1.Rollout)
		seen             Seen
		// Either says or fails is part of the outcome. writes are all the patches.
		says, fails, writes string
	}{
		"promote a pause":                 {verb: Promote, strategy: gated, status: paused, says: "promoted", writes: "[status:[pauseConditions:<nil>]]"},
		"promote again at once":           {verb: Promote, strategy: gated, status: "controllerPause: true", says: "just been ended"},
		"promote again before a run":      {verb: Promote, strategy: gated, status: second, says: "analysis at step 2 is left running (promote -c"},
		"promote again at an experiment":  {verb: Promote, strategy: gated, status: "currentStepIndex: 3", says: "experiment at step 4 is left running (promote -c"},
		"promote a gate by its step":      {verb: Promote, strategy: gated, status: second, seen: Seen{Step: new(int32(1))}, fails: "-c"},
		"promote a weight":                {verb: Promote, strategy: gated, status: "currentStepIndex: 2", says: "promoted", writes: "[status:[currentStepIndex:3 pauseConditions:<nil>]]"},
		"promote after a pause expired":   {verb: Promote, strategy: timedFirst, status: second, says: "-c"},
		"promote before the pause":        {verb: Promote, strategy: gateFirst, fails: "will pause at step 2"},
		"promote between two pauses":      {verb: Promote, strategy: timedManual, status: second, fails: "will pause at step 3"},
		"promote a background run":        {verb: Promote, strategy: background, status: second, fails: "background analysis is left running (promote --full"},
		"promote a preview too early":     {verb: Promote, strategy: approval, fails: "will pause before the switch"},
		"promote again after the switch":  {verb: Promote, strategy: approval, status: switched, says: "post-promotion analysis is left running"},
		"promote what nothing holds":      {verb: Promote, strategy: "canary: {}", says: "not paused"},
		"promote after promotion":         {verb: Promote, strategy: gated, status: promoted, says: noUpdate},
		"promote an abort":                {verb: Promote, strategy: gated, status: aborted, fails: "aborted by hand"},
		"promote under a fresh abort":     {verb: Promote, strategy: gated, status: "abort: true, " + paused, fails: "aborted"},
		"promote an abort that is paused": {verb: Promote, strategy: gated, status: aborted, edit: func(r *v1alpha1.Rollout) { r.Spec.Paused = true }, fails: "aborted"},
		"promote an invalid spec":         {verb: Promote, strategy: gated, status: paused + ", " + invalid, fails: "typo"},
		"promote an unseen template":      {verb: Promote, strategy: gated, status: promoted, edit: edited, fails: "yet to take in"},
		"promote an inconclusive step": {
			verb: Promote, strategy: gated, status: second + ", " + paused + ", canary: {currentStepAnalysisRunStatus: {status: Inconclusive}}",
			says: "skipping the inconclusive analysis at step 2", writes: "[status:[controllerPause:false currentStepIndex:2 pauseConditions:<nil>]]",
		},
		"promote an inconclusive background run": {
			verb: Promote, strategy: background, status: paused + ", canary: {currentBackgroundAnalysisRunStatus: {status: Inconclusive}}",
			says: "running the inconclusive background analysis again", writes: "[status:[pauseConditions:<nil>]]",
		},

		"skip a gate":             {verb: SkipStep, strategy: gated, status: second, says: "skipping the analysis at step 2.", writes: "[status:[currentStepIndex:2]]"},
		"skip a failed gate":      {verb: SkipStep, strategy: gated, status: second + ", canary: {currentStepAnalysisRunStatus: {name: Failed}}", fails: "has failed"},
		"skip a background run":   {verb: SkipStep, strategy: background, status: second, fails: "--full"},
		"skip in an abort":        {verb: SkipStep, strategy: gated, status: aborted, fails: "aborted"},
		"skip all":                {verb: SkipAllSteps, strategy: gated, says: "step 2 and the experiment at step 4", writes: "[status:[currentStepIndex:4]]"},
		"skip all again":          {verb: SkipAllSteps, strategy: background, status: second, says: "no step to skip"},
		"fully":                   {verb: PromoteFull, strategy: approval, says: "skipping the post-promotion analysis", writes: "[status:[promoteFull:true]]"},
		"fully again":             {verb: PromoteFull, strategy: gated, status: "promoteFull: true", says: "unchanged"},
		"fully after promotion":   {verb: PromoteFull, strategy: gated, status: promoted, says: noUpdate},
		"fully, over an abort":    {verb: PromoteFull, strategy: gated, status: aborted, says: "overriding the abort", writes: "[status:[abort:true promoteFull:true]]"},
		"fully, over a fresh one": {verb: PromoteFull, strategy: gated, status: "abort: true", says: "overriding the abort", writes: "[status:[abort:false promoteFull:true]]"},
		"fully, approved earlier": {verb: PromoteFull, strategy: gated, status: aborted, seen: Seen{Step: new(int32(0))}, fails: "moved on"},
		"fully, as a gate fails":  {verb: PromoteFull, strategy: gated, status: "canary: {currentExperiment: Error}", fails: "Experiment Error has failed"},

		"abort again":                 {verb: Abort, strategy: gated, status: aborted, says: "already aborted"},
		"abort after promotion":       {verb: Abort, strategy: gated, status: promoted, fails: "undo"},
		"abort an override":           {verb: Abort, strategy: gated, status: aborted + ", promoteFull: true", says: "aborted", writes: "[status:[abort:true promoteFull:<nil>]]"},
		"abort an invalid spec":       {verb: Abort, strategy: gated, status: invalid, says: "aborted", writes: "[status:[abort:true promoteFull:<nil>]]"},
		"abort an unseen template":    {verb: Abort, strategy: gated, edit: edited, fails: "yet to take in"},
		"abort after an unseen scale": {verb: Abort, strategy: gated, edit: scaled, says: "aborted", writes: "[status:[abort:true promoteFull:<nil>]]"},
		"retry":                       {verb: Retry, strategy: gated, status: aborted, says: "retried", writes: "[status:[abort:false promoteFull:<nil>]]"},
		"retry again":                 {verb: Retry, strategy: gated, status: aborted + ", abort: false", says: "not aborted"},
		"retry past the deadline":     {verb: Retry, strategy: gated, status: "phase: Degraded", fails: "abort it first"},
		"retry an unseen abort":       {verb: Retry, strategy: gated, status: "abort: true", fails: "yet to act"},
		"retry an invalid spec":       {verb: Retry, strategy: gated, status: aborted + ", " + invalid, fails: "typo"},
		"pause by an outdated hash":   {verb: Pause, strategy: gated, edit: edited, seen: Seen{Hash: "new"}, fails: "yet to take in"},
		"restart an invalid spec":     {verb: restart, strategy: gated, status: invalid, fails: "typo"},
		"terminate a run":             {verb: on(TerminateRun, "Running"), says: "terminated", writes: "[spec:[terminate:true]]"},
		"terminate a run that passed": {verb: on(TerminateRun, "Successful"), says: "already ended Successful"},
		"terminate a failed trial":    {verb: on(TerminateExperiment, "Failed"), says: "already ended Failed"},
		"retry an experiment":         {verb: on(RetryExperiment, "Failed"), says: "retried", writes: "[spec:[terminate:<nil>] status:<nil>]"},
		"retry a past step's trial":   {verb: on(RetryExperiment, "Failed"), status: aborted, edit: owned, fails: "retry rollout"},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c := &still{}
				c.rollout.Generation, c.rollout.Status = 1, v1alpha1.RolloutStatus{ObservedGeneration: "1", CurrentPodHash: "new", StableRS: "old"}
				if err := errors.Join(yaml.Unmarshal([]byte(tt.strategy), &c.rollout.Spec.Strategy), yaml.Unmarshal([]byte("{"+tt.status+"}"), &c.rollout.Status)); err != nil {
					t.Fatal(err)
				}
				if tt.edit != nil {
					tt.edit(&c.rollout)
				}
				result, err := tt.verb(t.Context(), c, client.ObjectKey{Name: "shop"}, tt.seen)
				if (err != nil) != (tt.fails != "") || !strings.Contains(fmt.Sprint(err), tt.fails) || !strings.Contains(result.Message+".", tt.says) {
					t.Errorf("it says %q, with the error %v; want %q, %q", result.Message, err, tt.says, tt.fails)
				}
				if writes := strings.Join(c.patches, " "); writes != tt.writes || result.Changed != (writes != "") {
					t.Errorf("it wrote %q, and Changed is %t; want %q", writes, result.Changed, tt.writes)
				}
			})
		})
	}
}

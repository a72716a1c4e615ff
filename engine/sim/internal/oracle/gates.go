package oracle

import (
	"slices"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/engine/sim/internal/world"
	"github.com/sluice-rollouts/sluice/internal/lenient"
)

// An attempt is one try at an update, and the evidence that it has gathered.
type attempt struct {
	// step is the index that the engine last stored, and since is when it did.
	step  int
	since time.Duration
	// resumed means that a person has ended the pause under way.
	resumed bool
	// waived means that a person has asked for a full promotion.
	waived bool
	// switched means that blue-green has been seen to earn its switch.
	switched bool
	runs     []evidence
	breaks   breaks
}

// evidence is an AnalysisRun that began during the attempt.
type evidence struct {
	uid              types.UID
	hash, gate, step string
	measured, passed bool
	// misled means that it has missed failures through no fault of the engine.
	misled bool
}

func (o *Oracle) runChanged(c world.Change) {
	run, exists := c.After.(*lenient.AnalysisRun)
	if !exists {
		return
	}
	if c.Before == nil {
		o.attempt.runs = append(o.attempt.runs, evidence{
			uid: run.UID, hash: run.Labels[v1alpha1.LabelPodTemplateHash], gate: run.Labels[v1alpha1.LabelRolloutType], step: run.Labels[v1alpha1.LabelStepIndex],
		})
	}
	for i := range o.attempt.runs {
		if e := &o.attempt.runs[i]; e.uid == run.UID && !run.Spec.Terminate {
			e.measured, e.passed = len(run.Status.MetricResults) > 0, run.Status.Phase == v1alpha1.AnalysisPhaseSuccessful
			e.misled = e.misled || o.misleads(e)
		}
	}
}

func (a *attempt) notePatch(before, after *v1alpha1.RolloutStatus) {
	a.resumed = a.resumed || len(before.PauseConditions) > 0 && len(after.PauseConditions) == 0
	a.waived = a.waived || after.PromoteFull
}

func (a *attempt) has(hash string, gate v1alpha1.RolloutType, step string) bool {
	return slices.ContainsFunc(a.runs, func(e evidence) bool {
		return e.hash == hash && e.gate == string(gate) && e.step == step && (e.passed || e.measured && gate == v1alpha1.RolloutTypeBackground)
	})
}

// restarts reports whether a status begins a new attempt.
func restarts(before, after *v1alpha1.RolloutStatus) bool {
	return before.CurrentPodHash != after.CurrentPodHash || before.CurrentStepHash != after.CurrentStepHash || aborted(before) && !aborted(after)
}

// ungated reports whether an update may go ahead without evidence.
func (o *Oracle) ungated(ro *v1alpha1.Rollout) bool {
	return o.attempt.waived || slices.Contains(o.proven, ro.Status.CurrentPodHash)
}

// checkAdvance holds S5 for a write of status.
func (o *Oracle) checkAdvance(before, after *v1alpha1.Rollout) {
	a, now, from := &o.attempt, o.World.Elapsed(), stepOf(&before.Status)
	switch {
	case restarts(&before.Status, &after.Status):
		retried := before.Status.CurrentPodHash == after.Status.CurrentPodHash && before.Status.PromoteFull
		*a, from = attempt{since: now, waived: retried}, 0
	case from != a.step: // A person has skipped to it.
		a.since, a.resumed, a.breaks.inStep = now, false, 0
	}
	stable, promoted := after.Status.StableRS, after.Status.StableRS != before.Status.StableRS
	firstDeployment := promoted && o.World.ReplicaSet(before.Status.StableRS) == nil && !o.hasPods()
	if (promoted || updating(&after.Status)) && !firstDeployment && !o.ungated(after) {
		o.checkSteps(after, from)
		if after.Status.BlueGreen.ScaleUpPreviewCheckPoint && after.Spec.Strategy.BlueGreen != nil {
			o.checkSwitch(after) // It goes by the spec of the moment when it is decided.
		}
		if promoted {
			o.checkPromotion(after)
		}
	}
	if promoted {
		o.proven = append(o.proven, stable)
	}
	if a.step = stepOf(&after.Status); a.step != from {
		a.since, a.resumed, a.breaks.inStep = now, false, 0
	}
}

func (o *Oracle) hasPods() bool {
	return slices.ContainsFunc(o.World.ReplicaSets(), func(rs *world.ReplicaSet) bool { return rs.Size() > 0 })
}

// checkSteps asks for the evidence of each step that a status has got past.
func (o *Oracle) checkSteps(ro *v1alpha1.Rollout, from int) {
	steps, a := ro.Spec.Steps(), &o.attempt
	to := min(stepOf(&ro.Status), len(steps))
	if !updating(&ro.Status) {
		to = len(steps)
	}
	for i := from; i < to; i++ {
		switch step := &steps[i]; {
		case step.Analysis != nil && !a.has(ro.Status.CurrentPodHash, v1alpha1.RolloutTypeStep, strconv.Itoa(i)):
			o.Fail(Gates, "step %d was passed without a successful run of this revision, step and attempt", i)
		case step.Experiment != nil && !a.has(ro.Status.CurrentPodHash, experimentGate, strconv.Itoa(i)):
			o.Fail(Gates, "step %d was passed without a successful Experiment of this revision, step and attempt", i)
		case step.Pause == nil || a.resumed:
		case step.Pause.Duration == nil:
			o.Fail(Gates, "the pause at step %d ended, and nobody had promoted", i)
		case o.World.Elapsed()-a.since < time.Duration(step.Pause.Duration.IntValue())*time.Second:
			o.Fail(Gates, "the pause at step %d ended after %s", i, o.World.Elapsed()-a.since)
		}
		o.checkTraffic(ro, i)
		a.since, a.resumed, a.breaks.inStep = o.World.Elapsed(), false, 0
	}
}

func (o *Oracle) checkPromotion(ro *v1alpha1.Rollout) {
	lacks := func(gate v1alpha1.RolloutType) bool { return !o.attempt.has(ro.Status.CurrentPodHash, gate, "") }
	if bg := ro.Spec.Strategy.BlueGreen; bg != nil {
		o.checkSwitch(ro)
		if bg.PostPromotionAnalysis != nil && lacks(v1alpha1.RolloutTypePostPromotion) {
			o.Fail(Gates, "it became stable without a successful post-promotion run of this attempt")
		}
		if bg.PostPromotionAnalysis != nil {
			o.checkSound(ro, "post-promotion analysis")
		}
		return
	}
	canary := ro.Spec.Strategy.Canary
	if canary.Analysis == nil {
		return
	}
	if o.checkSound(ro, "background analysis"); lacks(v1alpha1.RolloutTypeBackground) {
		o.Fail(Gates, "it became stable without a background measurement of this attempt")
	}
}

// checkSwitch asks for what blue-green needs before its active Service moves.
func (o *Oracle) checkSwitch(ro *v1alpha1.Rollout) {
	a, bg := &o.attempt, ro.Spec.Strategy.BlueGreen
	if !a.switched && bg.PrePromotionAnalysis != nil {
		o.checkSound(ro, "pre-promotion analysis")
	}
	switch {
	case a.switched:
	case bg.PrePromotionAnalysis != nil && !a.has(ro.Status.CurrentPodHash, v1alpha1.RolloutTypePrePromotion, ""):
		o.Fail(Gates, "it became active without a successful pre-promotion run of this attempt")
	case a.resumed:
	case !ptr.Deref(bg.AutoPromotionEnabled, true):
		o.Fail(Gates, "it became active, and nobody had promoted")
	case o.World.Elapsed()-a.since < time.Duration(bg.AutoPromotionSeconds)*time.Second:
		o.Fail(Gates, "it became active before autoPromotionSeconds")
	}
	a.switched = true
}

// checkExposure holds S5 for a write that gives a revision more traffic.
func (o *Oracle) checkExposure(hash string, s share) {
	ro := o.intent
	switch {
	case hash == ro.Status.StableRS || o.World.ReplicaSet(ro.Status.StableRS) == nil:
	case hash != ro.Status.CurrentPodHash || aborted(&ro.Status):
		o.Fail(Gates, "the share of %s rose to %s, though it is not being rolled out", o.name(hash), s)
	case ro.Spec.Strategy.BlueGreen == nil:
		if s.exceeds(stepShare(ro)) {
			o.Fail(Gates, "the share of %s rose to %s at a step that allows %s", o.name(hash), s, stepShare(ro))
		}
	case !o.ungated(ro) && !restarts(&ro.Status, &o.World.Rollout().Status):
		o.checkSwitch(ro)
	}
}

// checkVerbs holds S6: a status must take in each verb that it overwrites.
func (o *Oracle) checkVerbs(before, after *v1alpha1.RolloutStatus) {
	if before.CurrentPodHash != after.CurrentPodHash || before.CurrentStepHash != after.CurrentStepHash || !updating(before) {
		return // The verbs were about an update that is over.
	}
	resumed := before.ControllerPause && len(before.PauseConditions) == 0
	switch {
	case before.Abort && !after.Abort && (!aborted(before) || !before.PromoteFull):
		o.Fail(Verbs, "an abort was lost")
	case aborted(before) && !before.Abort && after.Abort:
		o.Fail(Verbs, "a retry was lost")
	case after.Abort || aborted(before) || !updating(after):
	case before.PromoteFull && !after.PromoteFull:
		o.Fail(Verbs, "a full promotion was lost")
	case stepOf(after) < stepOf(before):
		o.Fail(Verbs, "a skipped step was lost")
	case resumed && len(after.PauseConditions) > 0 && after.PauseConditions[0].StartTime.Time.Before(o.World.Now()):
		o.Fail(Verbs, "a promotion was lost")
	}
}

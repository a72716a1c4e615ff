package plan

import (
	"fmt"
	"slices"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/internal/wording"
)

// skipSteps leaves a trace of the gates among the steps that a person has
// jumped over: from the one that we last stored up to, but not including, to.
func (st *state) skipSteps(to int32, how string) {
	from := max(0, st.checkpoint.Step)
	for i := from; i < to; i++ {
		step, underWay := &st.steps()[i], i == from
		gate := fmt.Sprintf("%s at step %d", describeStep(step), i+1)
		switch {
		case step.Analysis != nil && underWay:
			st.skipRun(v1alpha1.RolloutTypeStep, gate, how)
		case step.Analysis != nil, step.Experiment != nil:
			st.skip(gate, how)
		}
	}
}

// skipAll leaves a trace of every gate that a full promotion passes over.
func (st *state) skipAll() {
	const how = "a full promotion"
	if st.checkpoint.Full || st.checkpoint.Fast {
		return
	}
	st.checkpoint.Full = true
	st.skipSteps(st.stepCount(), how)
	if canary := st.spec.Strategy.Canary; canary != nil && canary.Analysis != nil {
		st.skipRun(v1alpha1.RolloutTypeBackground, "background analysis", how)
	}
	if bg := st.spec.Strategy.BlueGreen; bg != nil {
		if bg.PrePromotionAnalysis != nil && !st.status.BlueGreen.ScaleUpPreviewCheckPoint {
			st.skipRun(v1alpha1.RolloutTypePrePromotion, "pre-promotion analysis", how)
		}
		if bg.PostPromotionAnalysis != nil {
			st.skipRun(v1alpha1.RolloutTypePostPromotion, "post-promotion analysis", how)
		}
	}
}

// skipRun is skip for a gate that may have a run, and may have passed already.
func (st *state) skipRun(kind v1alpha1.RolloutType, gate, how string) {
	if st.passed(kind) {
		return
	}
	if ref := *runRef(&st.status, kind); ref != nil {
		how += fmt.Sprintf(" while AnalysisRun %s was %s", ref.Name, ref.Status)
	}
	st.skip(gate, how)
}

func (st *state) skip(gate, how string) {
	if !slices.Contains(st.checkpoint.Skipped, gate) {
		st.checkpoint.Skipped = append(slices.Clip(st.checkpoint.Skipped), gate)
	}
	st.warn(wording.GateSkipped, fmt.Sprintf("Revision %d skipped the %s, by %s", st.number(), gate, how))
}

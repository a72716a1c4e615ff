package plan

import (
	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/engine/internal/model"
	"github.com/sluice-rollouts/sluice/traffic"
)

// advanceBlueGreen takes the preview through its gate and its pause, and
// promotes it once it is active and has passed the gate after that.
// scaleUpPreviewCheckPoint records that the switch is approved.
func (st *state) advanceBlueGreen() {
	approved := &st.status.BlueGreen.ScaleUpPreviewCheckPoint
	if !*approved && !st.skipsGates() && !st.finishPreview() {
		return
	}
	*approved = true
	st.followExposure()

	active := st.reached(st.blueGreenTarget())
	if post := st.spec.Strategy.BlueGreen.PostPromotionAnalysis; post != nil && !st.skipsGates() {
		if !st.passGate(model.Gate{Type: v1alpha1.RolloutTypePostPromotion, Analysis: post}, active) {
			return
		}
	}
	if active && !st.frozen() {
		st.promote()
	}
}

// finishPreview works on the preview, and reports whether it may become active.
func (st *state) finishPreview() bool {
	bg := st.spec.Strategy.BlueGreen
	ready := st.reached(st.blueGreenTarget())
	if bg.PrePromotionAnalysis != nil && !st.passGate(model.Gate{Type: v1alpha1.RolloutTypePrePromotion, Analysis: bg.PrePromotionAnalysis}, ready) {
		return false
	}
	length := st.pauseLength()
	switch paused := st.pause(v1alpha1.PauseReasonBlueGreenPause) != nil; {
	case length != 0 && (paused || ready):
		return st.sitOut(v1alpha1.PauseReasonBlueGreenPause, length, "before the switch")
	case paused && !st.frozen():
		st.clearPauses() // An edit has taken it out of the spec.
	}
	return ready && !st.frozen()
}

func (st *state) blueGreenTarget() target {
	t := st.baseTarget()
	t.currentPods, t.selects[traffic.Canary] = st.Replicas, t.current

	preview := st.spec.Strategy.BlueGreen.PreviewReplicaCount
	switch {
	case st.status.BlueGreen.ScaleUpPreviewCheckPoint || !st.stable().Exists():
		t.selects[traffic.Stable] = t.current
	case preview != nil && st.Replicas > 0:
		t.currentPods = *preview
		if st.spec.Strategy.BlueGreen.PrePromotionAnalysis != nil {
			t.currentPods = max(1, *preview) // A gate needs a pod to judge.
		}
	}
	return t
}

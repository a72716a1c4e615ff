package inspect

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/internal/lenient"
	"github.com/sluice-rollouts/sluice/internal/podtemplate"
)

// A Gate is an analysis or an experiment that an update has to pass.
type Gate struct {
	// Name is such as "analysis at step 2", or "background analysis".
	Name string `json:"name"`
	// Running means that the update waits for it now, be its run yet to start.
	Running bool `json:"running,omitempty"`
	// Step means that it is a step of a canary, which can be skipped by itself.
	Step bool `json:"step,omitempty"`
	// Inconclusive means that it has left the verdict to a person.
	Inconclusive bool `json:"inconclusive,omitempty"`
}

// Gates are in the order in which they hold an update.
type Gates []Gate

// Running returns the gate that the update waits for.
func (all Gates) Running() (Gate, bool) {
	if len(all) == 0 || !all[0].Running {
		return Gate{}, false
	}
	return all[0], true
}

// GatesOf returns the gates that an update has yet to pass.
func GatesOf(r *v1alpha1.Rollout) Gates {
	switch {
	case r.Status.CurrentPodHash == r.Status.StableRS:
		return nil
	case r.Spec.Strategy.BlueGreen != nil:
		return blueGreenGates(r.Spec.Strategy.BlueGreen, &r.Status)
	case r.Spec.Strategy.Canary != nil:
		return canaryGates(r)
	default:
		return nil
	}
}

// StepOf returns the index of the running step, or the number of steps once all are done.
func StepOf(r *v1alpha1.Rollout) int {
	return min(max(0, int(ptr.Deref(r.Status.CurrentStepIndex, 0))), len(r.Spec.Steps()))
}

func canaryGates(r *v1alpha1.Rollout) Gates {
	var gates Gates
	steps, at, status := r.Spec.Steps(), StepOf(r), &r.Status
	for i := at; i < len(steps); i++ {
		gate := Gate{Step: true, Running: i == at}
		switch {
		case steps[i].Analysis != nil:
			gate.Name = fmt.Sprintf("analysis at step %d", i+1)
			gate.Inconclusive = gate.Running && ended(status.Canary.CurrentStepAnalysisRunStatus, v1alpha1.AnalysisPhaseInconclusive)
		case steps[i].Experiment != nil:
			gate.Name = fmt.Sprintf("experiment at step %d", i+1)
			gate.Inconclusive = gate.Running && slices.Contains(pauseReasons(status), v1alpha1.PauseReasonInconclusiveExperiment)
		default:
			continue
		}
		gates = append(gates, gate)
	}
	if run := status.Canary.CurrentBackgroundAnalysisRunStatus; r.Spec.Strategy.Canary.Analysis != nil && !ended(run, v1alpha1.AnalysisPhaseSuccessful) {
		gates = append(gates, Gate{Name: "background analysis", Running: at == len(steps), Inconclusive: ended(run, v1alpha1.AnalysisPhaseInconclusive)})
	}
	return gates
}

func blueGreenGates(spec *v1alpha1.BlueGreenStrategy, status *v1alpha1.RolloutStatus) Gates {
	var gates Gates
	approved := SwitchApproved(status)
	if run := status.BlueGreen.PrePromotionAnalysisRunStatus; spec.PrePromotionAnalysis != nil && !approved && !ended(run, v1alpha1.AnalysisPhaseSuccessful) {
		gates = append(gates, Gate{Name: "pre-promotion analysis", Running: true, Inconclusive: ended(run, v1alpha1.AnalysisPhaseInconclusive)})
	}
	if run := status.BlueGreen.PostPromotionAnalysisRunStatus; spec.PostPromotionAnalysis != nil && !ended(run, v1alpha1.AnalysisPhaseSuccessful) {
		gates = append(gates, Gate{Name: "post-promotion analysis", Running: approved, Inconclusive: ended(run, v1alpha1.AnalysisPhaseInconclusive)})
	}
	return gates
}

// SwitchApproved reports whether a blue-green update is past its preview.
func SwitchApproved(status *v1alpha1.RolloutStatus) bool {
	return status.BlueGreen.ScaleUpPreviewCheckPoint || status.BlueGreen.PostPromotionAnalysisRunStatus != nil
}

func ended(run *v1alpha1.RolloutAnalysisRunStatus, phase v1alpha1.AnalysisPhase) bool {
	return run != nil && run.Status == phase
}

func pauseReasons(status *v1alpha1.RolloutStatus) []v1alpha1.PauseReason {
	var reasons []v1alpha1.PauseReason
	for _, c := range status.PauseConditions {
		reasons = append(reasons, c.Reason)
	}
	return reasons
}

// FailedGate names a run or an Experiment of this attempt that has failed, be it
// that the controller has yet to abort for it. One that cannot be read has not.
func FailedGate(ctx context.Context, c client.Reader, r *v1alpha1.Rollout) (string, bool) {
	failed := func(phase v1alpha1.AnalysisPhase) bool {
		return phase == v1alpha1.AnalysisPhaseFailed || phase == v1alpha1.AnalysisPhaseError
	}
	canary, blueGreen := &r.Status.Canary, &r.Status.BlueGreen
	for _, ref := range [...]*v1alpha1.RolloutAnalysisRunStatus{
		canary.CurrentStepAnalysisRunStatus, canary.CurrentBackgroundAnalysisRunStatus,
		blueGreen.PrePromotionAnalysisRunStatus, blueGreen.PostPromotionAnalysisRunStatus,
	} {
		var run lenient.AnalysisRun
		if ref != nil && c.Get(ctx, client.ObjectKey{Namespace: r.Namespace, Name: ref.Name}, &run) == nil && failed(run.Status.Phase) {
			return "AnalysisRun " + ref.Name, true
		}
	}
	var e lenient.Experiment
	if name := canary.CurrentExperiment; name != "" && c.Get(ctx, client.ObjectKey{Namespace: r.Namespace, Name: name}, &e) == nil && failed(e.Status.Phase) {
		return "Experiment " + name, true
	}
	return "", false
}

// StateOf returns a digest of what a person decides by: the attempt, its step,
// its pauses, the gates left and any failure. Pods and measurements come and go
// without changing it.
func StateOf(r *v1alpha1.Rollout) string {
	status := &r.Status
	var begun, aborted int64
	if d := status.Duration; d != nil && d.RolloutStartedAt != nil {
		begun = d.RolloutStartedAt.Unix()
	}
	if status.AbortedAt != nil {
		aborted = status.AbortedAt.Unix()
	}
	digest := sha256.Sum256(fmt.Appendln(nil,
		r.UID, status.CurrentPodHash, status.StableRS, begun,
		podtemplate.StepHash(r.Spec.Steps()), StepOf(r), GatesOf(r),
		r.Spec.Paused, pauseReasons(status),
		status.Abort, aborted, status.Phase == v1alpha1.RolloutPhaseDegraded))
	return fmt.Sprintf("%x", digest[:8])
}

// Enumerate joins words as a sentence does: "a, b and c".
func Enumerate(words []string) string {
	if last := len(words) - 1; last > 0 {
		return strings.Join(words[:last], ", ") + " and " + words[last]
	}
	return strings.Join(words, "")
}

package plan

import (
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/engine/internal/model"
)

func (st *state) reportConditions(done bool) {
	st.status.Conditions = slices.Clone(st.status.Conditions)
	st.reportInvalid()
	st.reportRefusal()
	st.reportProgressing(done)
	st.reportPaused()
	st.reportHealth(done)
	st.reportReplicaFailure()
	st.reportAutoscaling()
	st.reportWait()
	if st.checkpoint.Hash == "" {
		st.removeCondition(v1alpha1.ConditionCheckpoint)
	} else {
		st.setCondition(v1alpha1.ConditionCheckpoint, corev1.ConditionTrue, checkpointFormat, st.checkpoint.String())
	}
}

// reportInvalid also takes the API server's word for it, since only the server
// knows all the rules of a pod template.
func (st *state) reportInvalid() {
	problem := st.Invalid
	if r := st.Refusal; problem == "" && r != nil && r.NewRevision && r.Reason == string(metav1.StatusReasonInvalid) {
		problem = r.Message
	}
	if problem == "" {
		st.removeCondition(v1alpha1.ConditionInvalidSpec) // Argo CD takes it for true even when it is False.
		return
	}
	message := fmt.Sprintf("The Rollout %q is invalid: %s", st.Rollout.Name, problem)
	if st.setCondition(v1alpha1.ConditionInvalidSpec, corev1.ConditionTrue, v1alpha1.ReasonInvalidSpec, message) {
		st.warn(v1alpha1.ReasonInvalidSpec, message)
	}
}

func (st *state) reportRefusal() {
	r := st.Refusal
	if r == nil {
		st.removeCondition(v1alpha1.ConditionWriteRefused)
		return
	}
	if st.setCondition(v1alpha1.ConditionWriteRefused, corev1.ConditionTrue, r.Reason, r.Message) {
		reason := string(v1alpha1.ConditionWriteRefused)
		if r.NewRevision {
			reason = v1alpha1.ReasonReplicaSetCreateError
		}
		st.warn(reason, r.Message)
	}
}

func (st *state) reportProgressing(done bool) {
	set := func(status corev1.ConditionStatus, reason, message string) bool {
		return st.setCondition(v1alpha1.ConditionProgressing, status, reason, message)
	}
	about := func(reason, verb string) {
		set(corev1.ConditionTrue, reason, `ReplicaSet "`+st.ReplicaSetName(st.status.CurrentPodHash)+`" `+verb+".")
	}
	var was v1alpha1.RolloutCondition
	if c := st.status.Condition(v1alpha1.ConditionProgressing); c != nil {
		was = *c
	}
	switch {
	case st.status.CurrentPodHash == "":
	case st.aborted():
		set(corev1.ConditionFalse, v1alpha1.ReasonRolloutAborted, st.abortMessage())
	case st.paused() && (!st.timedOut || !st.checkpoint.Parked):
		set(corev1.ConditionUnknown, v1alpha1.ReasonRolloutPaused, "Rollout is paused")
	case done:
		about(v1alpha1.ReasonNewReplicaSetAvailable, "has successfully progressed")
	case st.timedOut:
		if set(corev1.ConditionFalse, v1alpha1.ReasonProgressDeadlineExceeded, st.timeoutMessage()) {
			st.warn(v1alpha1.ReasonProgressDeadlineExceeded, st.timeoutMessage()+" "+st.waits.foremost.Message)
		}
	case st.Refusal != nil && st.Refusal.NewRevision:
		set(corev1.ConditionFalse, v1alpha1.ReasonReplicaSetCreateError, st.Refusal.Message)
	case st.progress == v1alpha1.ReasonRolloutRetry:
		set(corev1.ConditionUnknown, v1alpha1.ReasonRolloutRetry, "Retrying Rollout after abort")
	case was.Reason == v1alpha1.ReasonRolloutPaused:
		set(corev1.ConditionUnknown, v1alpha1.ReasonRolloutResumed, "Rollout is resumed")
	case st.progress != "":
		about(st.progress, "is progressing")
		// Argo Rollouts measures its deadline from here, after a hand-back.
		st.status.Condition(v1alpha1.ConditionProgressing).LastUpdateTime = st.stamp()
	case st.checkpoint.Hash == "" && st.waits.any(model.WaitPods):
		about(v1alpha1.ReasonReplicaSetNotAvailable, "is not fully available")
	case was.Status == "" || was.Status == corev1.ConditionFalse:
		about(v1alpha1.ReasonReplicaSetUpdated, "is progressing")
	}
}

// abortMessage keeps the cause of an earlier abort, which is stored nowhere else.
func (st *state) abortMessage() string {
	stored := &st.Rollout.Status
	if c := stored.Condition(v1alpha1.ConditionProgressing); c != nil && c.Reason == v1alpha1.ReasonRolloutAborted && stored.AbortedAt != nil {
		return c.Message
	}
	return withDetail(fmt.Sprintf("Rollout aborted update to revision %d", st.number()), st.abortCause)
}

func (st *state) paused() bool {
	return !st.aborted() && (st.spec.Paused || len(st.status.PauseConditions) > 0)
}

func (st *state) reportPaused() {
	paused := st.paused()
	if !paused && st.status.Condition(v1alpha1.ConditionPaused) == nil {
		return
	}
	changed := st.setCondition(v1alpha1.ConditionPaused, truth(paused), v1alpha1.ReasonRolloutPaused, "Rollout is paused")
	// A promote can lead from one pause straight into the next.
	begun := slices.IndexFunc(st.status.PauseConditions, func(c v1alpha1.PauseCondition) bool { return !slices.Contains(st.Rollout.Status.PauseConditions, c) })
	switch {
	case paused && len(st.status.PauseConditions) > 0 && (changed || begun >= 0 && !st.clockRestarted):
		st.event(v1alpha1.ReasonRolloutPaused, "Rollout is paused (%s)", st.status.PauseConditions[max(0, begun)].Reason)
	case paused && changed:
		st.event(v1alpha1.ReasonRolloutPaused, "Rollout is paused")
	case changed && !st.aborted():
		st.event(v1alpha1.ReasonRolloutResumed, "Rollout is resumed")
	}
}

func (st *state) reportHealth(done bool) {
	status := &st.status
	available, message := status.AvailableReplicas >= st.Replicas, "Rollout has minimum availability"
	if !available {
		message = "Rollout does not have minimum availability"
	}
	st.setCondition(v1alpha1.ConditionAvailable, truth(available), v1alpha1.ReasonAvailable, message)

	healthy, message := done && (st.Routing.Mode == model.BlueGreen || status.Replicas == status.UpdatedReplicas), "Rollout is healthy"
	if !healthy {
		message = "Rollout is not healthy"
	}
	st.setCondition(v1alpha1.ConditionHealthy, truth(healthy), v1alpha1.ReasonRolloutHealthy, message)

	completed := status.StableRS != "" && !st.updating()
	st.setCondition(v1alpha1.ConditionCompleted, truth(completed), v1alpha1.ReasonRolloutCompleted, v1alpha1.ReasonRolloutCompleted)
}

func (st *state) reportReplicaFailure() {
	for _, rev := range [...]model.Revision{st.current(), st.stable()} {
		if !rev.Exists() {
			continue
		}
		for _, c := range rev.ReplicaSet.Status.Conditions {
			if c.Type == appsv1.ReplicaSetReplicaFailure {
				st.setCondition(v1alpha1.ConditionReplicaFailure, c.Status, c.Reason, c.Message)
				return
			}
		}
	}
	st.removeCondition(v1alpha1.ConditionReplicaFailure)
}

// reportWait dates the condition from when the Rollout began to wait for that reason.
func (st *state) reportWait() {
	wait := st.waits.foremost
	if wait.Reason == model.NoWait {
		st.removeCondition(v1alpha1.ConditionWaiting)
		return
	}
	if c := st.status.Condition(v1alpha1.ConditionWaiting); c != nil && c.Reason != wait.Reason.String() {
		c.LastTransitionTime = st.stamp()
	}
	st.setCondition(v1alpha1.ConditionWaiting, corev1.ConditionTrue, wait.Reason.String(), wait.Message)
}

// setCondition reports whether that changed anything.
func (st *state) setCondition(kind v1alpha1.RolloutConditionType, status corev1.ConditionStatus, reason, message string) bool {
	c := st.status.Condition(kind)
	if c == nil {
		st.status.Conditions = append(st.status.Conditions, v1alpha1.RolloutCondition{Type: kind})
		c = &st.status.Conditions[len(st.status.Conditions)-1]
	}
	if c.Status == status && c.Reason == reason && c.Message == message {
		return false
	}
	if c.Status != status {
		c.LastTransitionTime = st.stamp()
	}
	c.Status, c.Reason, c.Message, c.LastUpdateTime = status, reason, message, st.stamp()
	return true
}

func (st *state) removeCondition(kind v1alpha1.RolloutConditionType) {
	st.status.Conditions = slices.DeleteFunc(st.status.Conditions, func(c v1alpha1.RolloutCondition) bool { return c.Type == kind })
}

func truth(b bool) corev1.ConditionStatus {
	if b {
		return corev1.ConditionTrue
	}
	return corev1.ConditionFalse
}

// Blind returns the status of a Rollout that cannot be observed. It says why,
// and leaves every decision and count as it was.
func Blind(rollout *v1alpha1.Rollout, why string, now time.Time) v1alpha1.RolloutStatus {
	st := newState(&model.Snapshot{Rollout: rollout}, now)
	st.status.Conditions = slices.Clone(st.status.Conditions)
	st.waits.add(model.Wait{Reason: model.WaitAccess, Message: why})
	st.reportWait()
	st.status.Phase, st.status.Message = v1alpha1.RolloutPhaseProgressing, why
	return st.status
}

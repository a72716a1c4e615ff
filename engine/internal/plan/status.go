package plan

import (
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/engine/internal/model"
	"github.com/sluice-rollouts/sluice/internal/wording"
	"github.com/sluice-rollouts/sluice/traffic"
)

// report describes the snapshot in status. busy means that writes are under way.
func (st *state) report(busy bool) {
	st.status.ObservedGeneration = strconv.FormatInt(st.Rollout.Generation, 10)
	st.status.WorkloadObservedGeneration = st.WorkloadGeneration
	st.reportCounts()
	st.reportRouting()

	// Old pods that only sit out their delay are no reason to hold up a pipeline.
	done := !st.updating() && !busy && st.waits.foremost.Reason <= model.WaitDelay
	if done {
		// A first deployment and a return to stable end here, with no promotion.
		if d := st.status.Duration; d != nil && d.FinishedAt == nil {
			st.event(v1alpha1.ReasonRolloutCompleted, "Rollout completed update to revision %d (%s)", st.number(), st.status.CurrentPodHash)
		}
		st.finishDuration(st.completion())
		st.checkpoint = checkpoint{}
	}
	st.timeManualPause(st.waitsOnPerson())
	st.reportConditions(done)
	st.status.Phase, st.status.Message = st.phase(done)
}

func (st *state) reportCounts() {
	status := &st.status
	var active model.Revision
	if st.Routing.Mode == model.BlueGreen {
		active = st.Revision(st.Routing.Selected(model.NoRouter, traffic.Stable))
	}
	status.Replicas, status.ReadyReplicas, status.AvailableReplicas = 0, 0, 0
	for i := range st.Revisions {
		rev := &st.Revisions[i]
		status.Replicas += rev.Pods()
		if !active.Exists() || rev.Hash == active.Hash {
			status.ReadyReplicas += rev.ReplicaSet.Status.ReadyReplicas
			status.AvailableReplicas += rev.ReplicaSet.Status.AvailableReplicas
		}
	}
	status.UpdatedReplicas = st.current().Pods()

	// An autoscaler takes this for the size that it asked for. Given the extra
	// pods of an update, it would write them back into spec.replicas.
	status.HPAReplicas = st.spec.DesiredReplicas()
	if pods := st.stable().Pods(); !st.updating() && pods != st.Replicas && st.Autoscaling.Override.Reason == "" {
		status.HPAReplicas = pods
	}

	if selector := st.Selector; selector != nil {
		if active.Exists() {
			pinned, _ := labels.SelectorFromValidatedSet(labels.Set{v1alpha1.LabelPodTemplateHash: active.Hash}).Requirements()
			selector = selector.Add(pinned...)
		}
		status.Selector = selector.String()
	}
}

func (st *state) reportRouting() {
	routing := &st.Routing
	if routing.Unreadable != "" {
		return
	}
	st.status.Canary.Weights, st.status.ALB, st.status.ALBs = nil, nil, nil
	switch routing.Mode {
	case model.BlueGreen:
		st.status.BlueGreen.ActiveSelector = routing.Selected(model.NoRouter, traffic.Stable)
		st.status.BlueGreen.PreviewSelector = routing.Selected(model.NoRouter, traffic.Canary)
	case model.Weighted:
		st.status.Canary.Weights = &v1alpha1.TrafficWeights{Stable: st.destination(traffic.Stable), Canary: st.destination(traffic.Canary)}
		st.status.Canary.Weights.Additional = st.additionalWeights()
		st.reportVerification()
	case model.Unrouted:
	}
}

func (st *state) destination(side traffic.Side) v1alpha1.WeightDestination {
	d := v1alpha1.WeightDestination{Weight: st.Routing.Weight(side), PodTemplateHash: st.Routing.Selected(0, side)}
	for _, backend := range st.Routing.Backends {
		if backend.Side == side && backend.Router == model.NoRouter {
			d.ServiceName = backend.Name
			break
		}
	}
	return d
}

func (st *state) reportVerification() {
	weights := st.status.Canary.Weights
	for i := range st.Routing.Routers {
		v := &st.Routing.Routers[i].Verification
		if v.Weights != traffic.Unverifiable {
			weights.Verified = ptr.To(v.Weights == traffic.Live && ptr.Deref(weights.Verified, true))
		}
		st.status.ALBs = slices.Concat(st.status.ALBs, v.ALBs)
	}
	if len(st.status.ALBs) > 0 {
		st.status.ALB = &st.status.ALBs[0]
	}
}

// phase returns Argo's phase and message, followed by what the Rollout waits on
// where the message alone would not say.
func (st *state) phase(done bool) (v1alpha1.RolloutPhase, string) {
	wait := st.waits.foremost
	detail := func(from model.WaitReason) string {
		if wait.Reason >= from {
			return wait.Message
		}
		return ""
	}
	if invalid := st.status.Condition(v1alpha1.ConditionInvalidSpec); invalid != nil {
		return v1alpha1.RolloutPhaseDegraded, "InvalidSpec: " + invalid.Message
	}
	switch {
	case st.aborted():
		message := v1alpha1.ReasonRolloutAborted + ": " + st.abortMessage()
		if wait.Reason >= model.WaitReplicas || wait.Reason >= model.WaitVerification && st.Routing.Share(st.status.CurrentPodHash, "") > 0 {
			message += wording.AbortIncomplete + wait.Message
		}
		return v1alpha1.RolloutPhaseDegraded, message
	case st.timedOut && !done:
		return v1alpha1.RolloutPhaseDegraded, v1alpha1.ReasonProgressDeadlineExceeded + ": " + st.timeoutMessage() + " " + wait.Message
	case st.spec.Paused:
		return v1alpha1.RolloutPhasePaused, withDetail("manually paused", detail(model.WaitRoutes))
	case len(st.status.PauseConditions) > 0:
		why := detail(model.WaitReplicas)
		if why == "" && wait.Reason == model.WaitInconclusive {
			why = wait.Message
		} else if why == "" && st.checkpoint.Parked {
			why = withDetail("its clock is stopped until the revision has its traffic", wait.Message)
		}
		return v1alpha1.RolloutPhasePaused, withDetail(string(st.status.PauseConditions[0].Reason), why)
	case done:
		return v1alpha1.RolloutPhaseHealthy, ""
	default:
		return v1alpha1.RolloutPhaseProgressing, withDetail(st.progressMessage(), wait.Message)
	}
}

func (st *state) progressMessage() string {
	status, blueGreen := &st.status, st.Routing.Mode == model.BlueGreen
	post := status.BlueGreen.PostPromotionAnalysisRunStatus
	switch {
	case st.restartPending():
		return "rollout is restarting"
	case status.UpdatedReplicas < st.Replicas:
		return "more replicas need to be updated"
	case st.current().Available < min(status.UpdatedReplicas, st.Replicas):
		return "updated replicas are still becoming available"
	case blueGreen && status.BlueGreen.ActiveSelector != status.CurrentPodHash:
		return "active service cutover pending"
	case blueGreen && st.updating() && post != nil && !post.Status.Completed():
		return "waiting for analysis to complete"
	case blueGreen && st.updating():
		return "waiting for post-promotion verification to complete"
	case st.Routing.Mode == model.Unrouted && status.Replicas > status.UpdatedReplicas:
		return "old replicas are pending termination"
	case st.updating():
		return "waiting for all steps to complete"
	default:
		return "bringing routes and ReplicaSets up to date"
	}
}

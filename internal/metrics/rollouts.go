package metrics

import (
	"context"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/internal/lenient"
	"github.com/sluice-rollouts/sluice/internal/trim"
)

var (
	rolloutInfo  = describe("rollout_info", "A Rollout. Its phase follows the Progressing condition.", "strategy", "traffic_router", "phase")
	rolloutPhase = describe("rollout_phase", "Whether a Rollout is in a phase. Deprecated: use rollout_info.", "strategy", "phase")

	replicasAvailable   = describe("rollout_info_replicas_available", "A Rollout's available pods.")
	replicasUnavailable = describe("rollout_info_replicas_unavailable", "A Rollout's pods that are not available.")
	replicasDesired     = describe("rollout_info_replicas_desired", "A Rollout's spec.replicas.")
	replicasUpdated     = describe("rollout_info_replicas_updated", "The pods of a Rollout's current revision.")

	statusPhase  = describe("sluice_rollout_status", "A Rollout's status.phase.", "phase")
	waitingSince = describe("sluice_rollout_waiting_since_seconds", "When a Rollout began to wait for this reason, in Unix time.", "reason")
	writeRefused = describe("sluice_rollout_write_refused", "Present while the API server keeps refusing one of a Rollout's writes.", "reason")
)

// A progress is the value of Argo Rollouts' phase label, which is not status.phase.
type progress string

const (
	progressing progress = "Progressing"
	completed   progress = "Completed"
	paused      progress = "Paused"
	timedOut    progress = "Timeout"
	aborted     progress = "Abort"
	failing     progress = "Error"
	invalid     progress = "InvalidSpec"
)

var progresses = []progress{progressing, completed, paused, timedOut, aborted, failing, invalid}

func (c *collector) rollouts(ctx context.Context, out series) error {
	all, err := trim.All(ctx, c.cache, &lenient.Rollout{})
	for r := range all {
		collectRollout(out, &r.Rollout)
	}
	return err
}

func collectRollout(out series, r *v1alpha1.Rollout) {
	status, strategy := &r.Status, strategyOf(r)
	out.gauge(rolloutInfo, 1, r, strategy, routerOf(r), string(progressOf(status)))
	oneHot(out, rolloutPhase, progresses, progressOf(status), r, strategy)
	out.gauge(replicasAvailable, float64(status.AvailableReplicas), r)
	out.gauge(replicasUnavailable, float64(max(0, status.Replicas-status.AvailableReplicas)), r)
	out.gauge(replicasDesired, float64(r.Spec.DesiredReplicas()), r)
	out.gauge(replicasUpdated, float64(status.UpdatedReplicas), r)

	if status.Phase != "" {
		out.gauge(statusPhase, 1, r, string(status.Phase))
	}
	if c := status.Condition(v1alpha1.ConditionWaiting); c != nil {
		out.gauge(waitingSince, float64(c.LastTransitionTime.Unix()), r, c.Reason)
	}
	if c := status.Condition(v1alpha1.ConditionWriteRefused); c != nil {
		out.gauge(writeRefused, 1, r, c.Reason)
	}
	Rollouts.collect(out, r)
}

func progressOf(status *v1alpha1.RolloutStatus) progress {
	if status.Condition(v1alpha1.ConditionInvalidSpec) != nil {
		return invalid
	}
	c := status.Condition(v1alpha1.ConditionProgressing)
	if c == nil {
		return progressing
	}
	switch c.Reason {
	case v1alpha1.ReasonNewReplicaSetAvailable:
		return completed
	case v1alpha1.ReasonRolloutPaused:
		return paused
	case v1alpha1.ReasonProgressDeadlineExceeded:
		return timedOut
	case v1alpha1.ReasonRolloutAborted:
		return aborted
	case v1alpha1.ReasonReplicaSetCreateError:
		return failing
	default:
		return progressing
	}
}

func strategyOf(r *v1alpha1.Rollout) string {
	switch {
	case r.Spec.Strategy.BlueGreen != nil:
		return "blueGreen"
	case r.Spec.Strategy.Canary != nil:
		return "canary"
	default:
		return "none"
	}
}

// routerOf is empty for the Gateway API, which is a plugin to Argo Rollouts.
func routerOf(r *v1alpha1.Rollout) string {
	switch routing := r.Spec.TrafficRouting(); {
	case routing == nil:
		return ""
	case routing.ALB != nil:
		return "ALB"
	case routing.Ambassador != nil:
		return "Ambassador"
	case routing.Istio != nil:
		return "Istio"
	case routing.Nginx != nil:
		return "Nginx"
	case routing.SMI != nil:
		return "SMI"
	case routing.AppMesh != nil:
		return "AppMesh"
	default:
		return ""
	}
}

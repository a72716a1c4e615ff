package operate

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/internal/lenient"
	"github.com/sluice-rollouts/sluice/internal/outcome"
)

const noUpdate = "no update is in progress"

// stillPaused ends the message of a verb whose effect spec.paused holds back.
func stillPaused(r *lenient.Rollout) string {
	if r.Spec.Paused {
		return "; it stays paused until it is promoted"
	}
	return ""
}

// Pause holds the Rollout where it is, until it is promoted.
func Pause(ctx context.Context, c client.Client, name types.NamespacedName, seen Seen) (Result, error) {
	return verb{name: "pause", apply: func(r *lenient.Rollout) (Result, error) {
		if r.Spec.Paused {
			return unchanged(r, "it is already paused"), nil
		}
		return changed(r, "paused"), merge(ctx, c, r, "spec", fields{"paused": true})
	}}.run(ctx, c, name, seen)
}

// Abort returns traffic to the stable revision. It goes by seen.Hash alone: a
// revision that should go is no better for having passed a step meanwhile.
func Abort(ctx context.Context, c client.Client, name types.NamespacedName, seen Seen) (Result, error) {
	return verb{name: "abort", scope: oneRevision, inStatus: true, apply: func(r *lenient.Rollout) (Result, error) {
		switch {
		case !updating(&r.Rollout):
			return Result{}, refuse("%s, and its latest revision is the stable one; undo goes back to the one before", noUpdate)
		case outcome.IsAborted(&r.Status):
			return unchanged(r, "it is already aborted"), nil
		}
		// A full promotion that is still pending would override the abort.
		return changed(r, "aborted"), mergeStatus(ctx, c, r, fields{"abort": true, "promoteFull": nil})
	}}.run(ctx, c, name, Seen{Hash: seen.Hash})
}

// Retry starts an aborted update again, from its first step.
func Retry(ctx context.Context, c client.Client, name types.NamespacedName, seen Seen) (Result, error) {
	return verb{name: "retry", scope: oneRevision, inStatus: true, moves: true, apply: func(r *lenient.Rollout) (Result, error) {
		switch status := &r.Status; {
		case outcome.IsAborted(status) && status.AbortedAt == nil:
			return Result{}, refuse("the controller has yet to act on the abort, so the update would not start again; see sluice why")
		case status.Abort && updating(&r.Rollout):
			return changed(r, "retried"+stillPaused(r)), mergeStatus(ctx, c, r, fields{"abort": false, "promoteFull": nil})
		case status.Phase != v1alpha1.RolloutPhaseDegraded || status.AbortedAt != nil:
			return unchanged(r, "it is not aborted"), nil
		case updating(&r.Rollout):
			return Result{}, refuse("it is Degraded but not aborted (%s); to start again, abort it first", status.Message)
		default:
			return Result{}, refuse("%s, but it is Degraded (%s); see sluice why", noUpdate, status.Message)
		}
	}}.run(ctx, c, name, seen)
}

// Restart has the pods that are older than at replaced, from that time on.
func Restart(ctx context.Context, c client.Client, name types.NamespacedName, seen Seen, at time.Time) (Result, error) {
	stamp := at.UTC().Format(time.RFC3339)
	return verb{name: "restart", moves: true, apply: func(r *lenient.Rollout) (Result, error) {
		in := max(0, time.Until(at).Round(time.Second))
		return changed(r, fmt.Sprintf("restarts in %s", in)), merge(ctx, c, r, "spec", fields{"restartAt": stamp})
	}}.run(ctx, c, name, seen)
}

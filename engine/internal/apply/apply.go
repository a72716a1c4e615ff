// Package apply carries out a plan's actions. It changes only the fields that
// the engine owns, and each only if the object is as the plan saw it.
package apply

import (
	"context"
	"errors"
	"fmt"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/engine/internal/cluster"
	"github.com/sluice-rollouts/sluice/engine/internal/model"
	"github.com/sluice-rollouts/sluice/engine/internal/observe"
)

// ErrStale means that the API server no longer holds what an action relied on.
var ErrStale = errors.New("the cluster has changed since the plan was made")

// An Applier applies one plan.
type Applier struct {
	View *cluster.View
	// Live is asked to confirm what a risky action relies on. It is nil if the
	// view itself is live.
	Live cluster.Reader
	// Current, if set, may confirm some versions with no request, and returns their keys.
	Current func(context.Context, []cluster.Version) []cluster.Key

	Observed *observe.Observation
	Memory   *observe.Memory
	// Status is the plan's.
	Status *v1alpha1.RolloutStatus
	Record func(model.Event)

	confirmed      []cluster.Key
	surgeConfirmed bool
}

// A Failure is an action that did not go through.
type Failure struct {
	Action model.Action
	Err    error
}

// Apply carries actions out in order. A failure holds back only what depends on
// it: a ReplicaSet that may not grow must not stop an abort.
func (a *Applier) Apply(ctx context.Context, actions []model.Action) (failures []Failure) {
	routingFailed := false
	for _, action := range actions {
		routing := isRouting(action)
		if routingFailed && (routing || a.shrinks(action)) {
			continue
		}
		err := a.confirm(ctx, action)
		if err == nil {
			err = a.do(ctx, action)
		}
		if err != nil {
			failures = append(failures, Failure{action, err})
			routingFailed = routingFailed || routing
		}
	}
	return failures
}

func (a *Applier) do(ctx context.Context, action model.Action) error {
	switch action := action.(type) {
	case model.SetRevision:
		return a.setRevision(ctx, action)
	case model.DeleteRevision:
		return gone(a.View.Delete(ctx, cluster.ReplicaSet, a.Observed.Revision(action.Hash).ReplicaSet))
	case model.Point:
		return a.point(ctx, action)
	case model.Route:
		return a.route(ctx, action)
	case model.StartRun:
		return a.startRun(ctx, action)
	case model.ExposeRun:
		return gone(a.exposeRun(ctx, action))
	case model.StopRun:
		return gone(a.stopRun(ctx, action.Name))
	case model.DeleteRun:
		return gone(a.deleteChild(ctx, a.key(v1alpha1.KindAnalysisRun, action.Name)))
	case model.StartExperiment:
		return a.startExperiment(ctx, action)
	case model.SetExperiment:
		return gone(a.setExperiment(ctx, action))
	case model.DeleteExperiment:
		return gone(a.deleteChild(ctx, a.key(v1alpha1.KindExperiment, action.Name)))
	case model.RelabelPod:
		return gone(a.relabelPod(ctx, action.Pod))
	case model.EvictPod:
		return gone(a.evictPod(ctx, action.Pod))
	case model.ShrinkWorkload:
		return a.shrinkWorkload(ctx, action)
	case model.Annotate:
		return a.annotate(ctx, action)
	default:
		return fmt.Errorf("cannot apply a %T", action)
	}
}

func isRouting(action model.Action) bool {
	switch action.(type) {
	case model.Point, model.Route:
		return true
	default:
		return false
	}
}

func (a *Applier) shrinks(action model.Action) bool {
	set, ok := action.(model.SetRevision)
	return ok && set.Replicas < a.Observed.Revision(set.Hash).Replicas
}

func (a *Applier) event(reason, format string, args ...any) {
	a.Record(model.Event{Reason: reason, Message: fmt.Sprintf(format, args...)})
}

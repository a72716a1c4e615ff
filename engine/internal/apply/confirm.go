package apply

import (
	"context"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/engine/internal/cluster"
	"github.com/sluice-rollouts/sluice/engine/internal/model"
	"github.com/sluice-rollouts/sluice/engine/internal/observe"
	"github.com/sluice-rollouts/sluice/traffic"
)

// confirm reads live what an action's safety rests on. A precondition covers
// only the object written, and a cache may trail others' writes by any amount.
func (a *Applier) confirm(ctx context.Context, action model.Action) error {
	if a.Live == nil {
		return nil
	}
	if err := a.confirmSurge(ctx, action); err != nil {
		return err
	}
	keys := a.grounds(action)
	// If the Rollout is being deleted with its pods orphaned, adopting them again
	// would hand them to the garbage collector.
	if set, ok := action.(model.SetRevision); ok && a.Observed.Revision(set.Hash).Orphan {
		keys = append(keys, cluster.KeyOf(cluster.Rollout, a.Observed.Rollout))
	}
	keys = slices.DeleteFunc(keys, func(key cluster.Key) bool { return slices.Contains(a.confirmed, key) })
	if a.Current != nil && isRouting(action) && len(keys) > 0 {
		current := a.Current(ctx, a.View.Versions(keys))
		keys = slices.DeleteFunc(keys, func(key cluster.Key) bool { return slices.Contains(current, key) })
	}
	same, err := a.View.Confirm(ctx, a.Live, keys)
	if err != nil {
		return err
	}
	if !same {
		return ErrStale
	}
	a.confirmed = append(a.confirmed, keys...)
	return nil
}

// grounds returns the other objects that make an action safe: the routes for a
// revision that loses pods, and the pods and other routes for one that gains traffic.
func (a *Applier) grounds(action model.Action) []cluster.Key {
	routing := &a.Observed.Routing
	gainers := func(after *model.Routing) []cluster.Key {
		return a.revisionKeys(func(rev *model.Revision) bool {
			return after.Share(rev.Hash, "") > routing.Share(rev.Hash, "") || after.Referenced(rev.Hash)
		})
	}
	switch action := action.(type) {
	case model.Point:
		keys := append(a.pointGrounds(action.Backend), gainers(routing.WithSelector(action.Backend.Side, action.Hash))...)
		if a.takesStragglers(action) {
			keys = append(keys, a.revisionKeys(func(rev *model.Revision) bool { return rev.Hash == action.Hash })...)
		}
		return keys
	case model.Route:
		after := routing.WithWeights(action.Want)
		return slices.Concat(a.routeGrounds(action, after), gainers(after), a.experimentKeys(action.Want.Extras))
	case model.EvictPod: // A shrink that the pods do not show yet may have spent the budget.
		return append(a.routeKeys(routing.Busy), a.revisionKeys(func(rev *model.Revision) bool { return rev.Available > 0 })...)
	case model.SetExperiment:
		return a.routeKeys(routing.Busy)
	case model.ShrinkWorkload:
		return a.revisionKeys(func(rev *model.Revision) bool { return rev.Available > 0 })
	case model.SetRevision:
		switch {
		case !a.shrinks(action) || action.Replicas >= a.Observed.Replicas:
		case routing.Mode == model.Unrouted:
			return a.revisionKeys(func(rev *model.Revision) bool { return rev.Hash != action.Hash && rev.Available > 0 })
		default:
			return a.routeKeys(routing.Busy)
		}
	}
	return nil
}

// confirmSurge checks, before a pass first spends maxSurge, that no revision has
// grown unseen. An old leader may have grown any, or created one.
func (a *Applier) confirmSurge(ctx context.Context, action model.Action) error {
	set, ok := action.(model.SetRevision)
	if !ok || a.surgeConfirmed || a.Observed.Routing.Mode != model.Unrouted || set.Replicas <= a.Observed.Revision(set.Hash).Replicas {
		return nil
	}
	live, err := cluster.List[*appsv1.ReplicaSet](ctx, cluster.NewView(a.Live, nil, func(cluster.Key) {}), observe.RevisionsQuery(&a.Observed.Snapshot))
	if err != nil {
		return err
	}
	for _, rs := range live {
		seen := a.Observed.Revision(rs.Labels[v1alpha1.LabelPodTemplateHash])
		isCopy := seen.Exists() && seen.ReplicaSet.Name != rs.Name
		if metav1.IsControlledBy(rs, a.Observed.Rollout) && seen.Hash != "" && !isCopy && ptr.Deref(rs.Spec.Replicas, 1) > seen.Replicas {
			return ErrStale
		}
	}
	a.surgeConfirmed = true
	return nil
}

// takesStragglers reports whether an idle backend may move before proxies have
// stopped using it, on the strength of the pods that it will select.
func (a *Applier) takesStragglers(action model.Point) bool {
	routing := &a.Observed.Routing
	return routing.Mode == model.Weighted && !routing.Busy(action.Backend.Side) &&
		(action.Backend.Hash == "" || routing.Slow() && action.Hash == a.Status.StableRS)
}

// pointGrounds leaves out the Service that is written, which has a precondition.
// While its side has no traffic, the other side's cannot matter either.
func (a *Applier) pointGrounds(backend model.Backend) []cluster.Key {
	return a.routeKeys(func(side traffic.Side) bool {
		written := backend.Router == model.NoRouter && backend.Name == a.routedService(side)
		return !written && a.Observed.Routing.Busy(backend.Side)
	})
}

// routeGrounds leaves out the Service of a side that gains nothing: whatever that
// selects gets no more than it had. A lone routing object is the one that is
// written, and has a precondition.
func (a *Applier) routeGrounds(action model.Route, after *model.Routing) []cluster.Key {
	keys := a.routeKeys(func(side traffic.Side) bool {
		return side == traffic.Canary && len(action.Want.Managed) > 0 || gains(side, &a.Observed.Routing, after)
	})
	isRoute := func(key cluster.Key) bool { return key.Kind != cluster.Service }
	if i := slices.IndexFunc(keys, isRoute); i >= 0 && !slices.ContainsFunc(keys[i+1:], isRoute) {
		return slices.Delete(keys, i, i+1)
	}
	return keys
}

// gains reports whether any route would send a side a greater part of its traffic.
func gains(side traffic.Side, before, after *model.Routing) bool {
	for i := range before.Routers {
		for j, was := range before.Routers[i].Splits {
			is := after.Routers[i].Splits[j]
			if was.Total() <= 0 || int64(is.Weight(side))*int64(was.Total()) > int64(was.Weight(side))*int64(is.Total()) {
				return true
			}
		}
	}
	return false
}

// routeKeys returns the objects that shares were derived from. Behind a router,
// it leaves out the Service of a side that does not matter.
func (a *Applier) routeKeys(matters func(traffic.Side) bool) []cluster.Key {
	keys, routing := slices.Clone(a.Observed.RouteKeys), &a.Observed.Routing
	if routing.Mode != model.Weighted || routing.Unreadable != "" || a.routedService(traffic.Stable) == a.routedService(traffic.Canary) {
		return keys
	}
	for _, side := range [...]traffic.Side{traffic.Stable, traffic.Canary} {
		if !matters(side) {
			keys = slices.DeleteFunc(keys, func(key cluster.Key) bool { return key.Kind == cluster.Service && key.Name == a.routedService(side) })
		}
	}
	return keys
}

func (a *Applier) routedService(side traffic.Side) string {
	if side == traffic.Stable {
		return a.Observed.Ref.StableService
	}
	return a.Observed.Ref.CanaryService
}

func (a *Applier) experimentKeys(extras []traffic.Extra) []cluster.Key {
	var keys []cluster.Key
	for _, e := range a.Observed.Experiments {
		for _, template := range e.Templates {
			if slices.ContainsFunc(extras, func(extra traffic.Extra) bool { return extra.Service == template.Service }) {
				keys = append(keys, cluster.Key{Kind: cluster.ReplicaSet, Namespace: a.Observed.Rollout.Namespace, Name: template.ReplicaSet})
			}
		}
	}
	return keys
}

func (a *Applier) revisionKeys(matches func(*model.Revision) bool) []cluster.Key {
	var keys []cluster.Key
	for i := range a.Observed.Revisions {
		if rev := &a.Observed.Revisions[i]; matches(rev) {
			keys = append(keys, cluster.KeyOf(cluster.ReplicaSet, rev.ReplicaSet))
		}
	}
	return keys
}

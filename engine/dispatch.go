package engine

import (
	"context"
	"fmt"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/sluice-rollouts/sluice/engine/internal/cluster"
	"github.com/sluice-rollouts/sluice/engine/internal/dryrun"
	"github.com/sluice-rollouts/sluice/engine/internal/kube"
	"github.com/sluice-rollouts/sluice/engine/internal/release"
	"github.com/sluice-rollouts/sluice/internal/batch"
	"github.com/sluice-rollouts/sluice/internal/lenient"
)

// The order in which waiting Rollouts are served.
const (
	// backlog is the first look at everything after a start.
	backlog = -100
	// newWork is the start of an update, which waits for those under way.
	newWork = -50
	routine = 0
	// urgent is a scale or an abort, and what follows from it.
	urgent = 100
)

type queue = priorityqueue.PriorityQueue[reconcile.Request]

// A dispatcher turns watch events into work for the engine's controllers.
type dispatcher struct {
	caches                       *kube.Caches
	watchers, experimentWatchers *cluster.Watchers
	marks                        release.Marks
	departures                   *release.Departures
	arrivals                     *arrivals
	hurried                      hurried
	lobby                        lobby
	// dryRun is nil unless the engine only observes.
	dryRun *dryrun.Writer

	rollouts, experiments, releases queue
	// queued is done once every controller has its queue.
	queued sync.WaitGroup
}

// add registers a controller, whose queue is stored in q when it starts.
func (d *dispatcher) add(mgr manager.Manager, name string, q *queue, workers int, r reconcile.Func) error {
	if d.dryRun != nil {
		r = d.dryRun.Pace(r)
	}
	c, err := controller.New(name, mgr, controller.Options{
		Reconciler:              r,
		MaxConcurrentReconciles: workers,
		UsePriorityQueue:        ptr.To(true),
		RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](100*time.Millisecond, 15*time.Second),
	})
	if err != nil {
		return fmt.Errorf("setting up the %s controller: %w", name, err)
	}
	d.queued.Add(1)
	return c.Watch(source.Func(func(ctx context.Context, given workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
		var ok bool
		*q, ok = given.(queue)
		d.queued.Done()
		if !ok {
			return fmt.Errorf("the %s controller needs a priority queue, and has a %T", name, given)
		}
		d.queued.Wait()
		if q == &d.rollouts {
			go d.lobby.trickle(ctx, d.rollouts)
		}
		d.caches.Start(ctx)
		d.caches.Watch(cluster.Rollout, cluster.ReplicaSet, cluster.AnalysisRun, cluster.Experiment)
		d.caches.Watch(cluster.HPA, cluster.ScaledObject)
		d.caches.Watch(d.marks.Kinds()...)
		return nil
	}))
}

func (d *dispatcher) changed(change kube.Change) {
	priority := routine
	if change.Initial {
		priority = backlog
		if change.Kind == cluster.Rollout {
			d.arrivals.listed.Store(cluster.KeyOf(change.Kind, change.After).NamespacedName(), nil)
		}
	}
	if isNewWork(change, d.caches.Revisions) {
		priority = newWork
		d.lobby.enter(cluster.KeyOf(change.Kind, change.After).NamespacedName())
	}
	if isUrgent(change) {
		d.hurried.add(d.watchers.Of(change.Kind, change.After), time.Now())
	}
	// Both versions count: an owner or a mark may have been taken away.
	for _, name := range d.watchers.Of(change.Kind, change.Before, change.After) {
		enqueue(d.rollouts, d.hurried.priority(name, priority), name)
	}
	enqueue(d.experiments, priority, d.experimentWatchers.Of(change.Kind, change.Before, change.After)...)
	if change.After != nil {
		for _, name := range d.marks.Claimants(change.Kind, change.After) {
			enqueue(d.releases, routine, types.NamespacedName{Namespace: change.After.GetNamespace(), Name: name})
		}
	}
	if before, ok := change.Before.(*lenient.Rollout); ok {
		after, _ := change.After.(*lenient.Rollout)
		d.departures.Note(before, after)
		if after == nil || newlyVetted(before, after) || release.Shrunk(&before.Rollout) && !release.Shrunk(&after.Rollout) {
			enqueue(d.releases, routine, types.NamespacedName{Namespace: before.Namespace, Name: before.Name})
		}
	}
}

func newlyVetted(before, after *lenient.Rollout) bool {
	return release.Vetted(&after.Rollout) && (before.Generation != after.Generation || !release.Vetted(&before.Rollout))
}

func (d *dispatcher) unwatched(kind schema.GroupKind) {
	enqueue(d.rollouts, routine, d.watchers.OfKind(kind)...)
	enqueue(d.experiments, routine, d.experimentWatchers.OfKind(kind)...)
}

func enqueue(q queue, priority int, names ...types.NamespacedName) {
	for _, name := range names {
		q.AddWithOpts(priorityqueue.AddOpts{Priority: new(priority)}, reconcile.Request{NamespacedName: name})
	}
}

func wakeAt(at time.Time, priority int) reconcile.Result {
	if at.IsZero() {
		return reconcile.Result{}
	}
	if priority != urgent && time.Until(at) > 0 {
		at = batch.NextBeat(at)
	}
	return reconcile.Result{RequeueAfter: max(time.Until(at), time.Millisecond), Priority: &priority}
}

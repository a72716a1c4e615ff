package kube

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	logf "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/engine/internal/cluster"
	"github.com/sluice-rollouts/sluice/internal/packed"
	"github.com/sluice-rollouts/sluice/internal/trim"
)

type state int32

const (
	starting state = iota
	// absent means that the cluster has no such kind.
	absent
	// unwatchable means that the kind exists, but listing it fails.
	unwatchable
	synced
)

// startPatience is how long a read waits for an informer's first listing.
const startPatience = 30 * time.Second

// A watch follows one kind. Its index shares the informer's items, and is
// updated before anyone is woken.
type watch struct {
	caches *Caches
	kind   schema.GroupKind
	index  *index
	echoes echoes

	state  atomic.Int32
	denial atomic.Pointer[denial]
	// decided is closed once the state is no longer starting.
	decided chan struct{}
	decide  sync.Once
}

func newWatch(c *Caches, kind schema.GroupKind) *watch {
	w := &watch{caches: c, kind: kind, decided: make(chan struct{})}
	w.index = newIndex(w.groupsOf)
	return w
}

func (w *watch) groupsOf(obj cluster.Object) []string {
	namespace := obj.GetNamespace()
	switch w.kind {
	case cluster.Rollout, cluster.AnalysisTemplate, cluster.ClusterAnalysisTemplate, cluster.Deployment:
		return nil // They are read by name.
	case cluster.ReplicaSet, cluster.AnalysisRun, cluster.Experiment:
		return []string{group(byOwner, namespace, ownerName(obj))}
	case cluster.HPA, cluster.ScaledObject:
		return []string{group(byTarget, namespace, cluster.ScaleTarget(obj))}
	}
	groups := []string{group(byNamespace, namespace, "")}
	for _, claimant := range w.caches.Claimants(w.kind, obj) {
		groups = append(groups, group(byClaimant, namespace, claimant))
	}
	return groups
}

func (w *watch) current() state { return state(w.state.Load()) }

func (w *watch) become(s state) {
	was := state(w.state.Swap(int32(s)))
	w.decide.Do(func() { close(w.decided) })
	if was != starting && was != s {
		w.caches.Unwatched(w.kind)
	}
}

func (w *watch) await(ctx context.Context) state {
	if s := w.current(); s != starting {
		return s
	}
	select {
	case <-w.decided:
	case <-ctx.Done():
	case <-time.After(startPatience):
		w.fail()
	}
	return w.current()
}

// fail sends reads to the server, unless the informer has synced.
func (w *watch) fail() {
	for _, from := range []state{starting, absent} {
		w.state.CompareAndSwap(int32(from), int32(unwatchable))
	}
	w.decide.Do(func() { close(w.decided) })
}

// run waits for the kind to be served, and then follows it until ctx ends.
func (w *watch) run(ctx context.Context) {
	log := logf.FromContext(ctx).WithValues("kind", w.kind.String())
	for {
		obj, err := newObject(w.caches.Server.Client, w.kind)
		if err == nil {
			err = w.follow(ctx, obj)
		}
		switch {
		case err == nil || ctx.Err() != nil:
			return
		case unserved(err):
			w.become(absent)
		default:
			log.Error(err, "Cannot watch; trying again")
			w.fail()
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pollInterval):
		}
	}
}

func (w *watch) follow(ctx context.Context, obj client.Object) error {
	source, own, err := w.source()
	if err != nil {
		return err
	}
	informer, err := source.GetInformer(ctx, obj, cache.BlockUntilSynced(false))
	if err != nil {
		return err
	}
	registration, err := informer.AddEventHandler(packed.ItemHandler{ResourceEventHandler: toolscache.ResourceEventHandlerDetailedFuncs{
		AddFunc:    w.stored,
		UpdateFunc: func(_, item any) { w.stored(item, false) },
		DeleteFunc: w.deleted,
	}})
	if err != nil {
		return err
	}
	if own {
		go func() { _ = source.Start(ctx) }() // It fails only if started twice.
	}
	if toolscache.WaitForCacheSync(ctx.Done(), registration.HasSynced) {
		w.become(synced)
	}
	return nil
}

// source returns the cache that the kind's informer belongs in. Each kind that
// is not Argo's has its own, so that one which may not be listed holds up nothing.
func (w *watch) source() (source cache.Cache, own bool, err error) {
	options, filter := w.caches.Options, w.caches.Filter
	if _, ok := typed[w.kind]; !ok {
		filter = nil // A route may be in a gateway's namespace, which is another shard's.
	}
	switch w.kind {
	case cluster.Rollout, cluster.AnalysisRun, cluster.Experiment:
		return w.caches.Shared, false, nil
	case cluster.ReplicaSet:
		if options.DefaultLabelSelector, err = labels.Parse(v1alpha1.LabelPodTemplateHash); err != nil {
			return nil, false, err
		}
	}
	options.DefaultWatchErrorHandler = func(ctx context.Context, r *toolscache.Reflector, err error) {
		w.noteDenial(r, err)
		w.fail()
		toolscache.DefaultWatchErrorHandler(ctx, r, err)
	}
	source, err = trim.NewCache(w.caches.Config, options, filter)
	return source, true, err
}

func (w *watch) stored(item any, initial bool) {
	after := objectIn(packed.Peek(item))
	before := w.index.put(item, after)
	resync := before != nil && before.GetResourceVersion() == after.GetResourceVersion()
	if i, ok := item.(*packed.Item); ok && i.InOrder() && !resync {
		w.echoes.reach(i.Version())
	}
	w.caches.Changed(Change{Kind: w.kind, Before: before, After: after, Initial: initial})
}

func (w *watch) deleted(item any) {
	before := objectIn(packed.Peek(item))
	w.index.remove(before)
	w.caches.Changed(Change{Kind: w.kind, Before: before})
}

func (w *watch) list(q cluster.Query) []cluster.Object {
	var objs []cluster.Object
	switch {
	case q.Owner != "":
		objs = w.index.in(group(byOwner, q.Namespace, q.Owner), group(byOwner, q.Namespace, ""))
	case q.Target != "":
		objs = w.index.in(group(byTarget, q.Namespace, q.Target))
	case q.Claimant != "":
		objs = w.index.in(group(byClaimant, q.Namespace, q.Claimant))
	default:
		objs = w.index.in(group(byNamespace, q.Namespace, ""))
	}
	return slices.DeleteFunc(objs, func(obj cluster.Object) bool { return !matches(q, obj) })
}

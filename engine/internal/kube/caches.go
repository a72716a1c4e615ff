package kube

import (
	"context"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"

	"github.com/sluice-rollouts/sluice/engine/internal/cluster"
	"github.com/sluice-rollouts/sluice/internal/trim"
)

// pollInterval is how often we look again at a kind that cannot be watched,
// because it is not installed or because we may not list it.
const pollInterval = 3 * time.Second

// Caches reads from informers. It starts one when a kind is first read, so a
// cluster without Istio costs nothing, and one that gains Istio needs no restart.
// A kind that cannot be watched is read from the server.
type Caches struct {
	Server Reader
	// Shared is the manager's cache, which holds Argo's kinds for all controllers.
	Shared cache.Cache
	// Config and Options are for the caches of all other kinds.
	Config  *rest.Config
	Options cache.Options
	// Filter, if set, keeps other shards' objects out of those, routes aside.
	Filter trim.Filter

	// Claimants names the Rollouts whose mark is on an object.
	Claimants func(schema.GroupKind, cluster.Object) []string
	// Changed is told of each change once it can be read.
	Changed func(Change)
	// Unwatched is told, now and then, of each kind that may have changed unseen.
	Unwatched func(schema.GroupKind)

	started  sync.Once
	lifetime context.Context //nolint:containedctx // Informers outlive the read that starts them.
	mu       sync.Mutex
	watches  map[schema.GroupKind]*watch
}

// A Change is one watch event. Before is nil for a new object, and After for a
// deleted one.
type Change struct {
	Kind          schema.GroupKind
	Before, After cluster.Object
	// Initial means that it is from the first listing.
	Initial bool
}

// Start makes the caches usable until ctx ends. Only the first call counts.
func (c *Caches) Start(ctx context.Context) {
	c.started.Do(func() {
		c.lifetime, c.watches = ctx, map[schema.GroupKind]*watch{}
		go c.poll(ctx)
	})
}

// Watch starts the informers of kinds, if the cluster has them.
func (c *Caches) Watch(kinds ...schema.GroupKind) {
	for _, kind := range kinds {
		c.watchOf(kind)
	}
}

// Get implements [cluster.Reader].
func (c *Caches) Get(ctx context.Context, key cluster.Key) (cluster.Object, error) {
	w := c.watchOf(key.Kind)
	switch w.await(ctx) {
	case synced:
		return w.index.get(key.Namespace, key.Name), nil
	case absent:
		return nil, nil
	default:
		return c.Server.Get(ctx, key)
	}
}

// List implements [cluster.Reader].
func (c *Caches) List(ctx context.Context, q cluster.Query) ([]cluster.Object, error) {
	if q.Kind == cluster.Pod { // Too many to cache, and seldom needed.
		return c.Server.List(ctx, q)
	}
	w := c.watchOf(q.Kind)
	state := w.await(ctx)
	if err := w.denied(); err != nil && autoscales(q.Kind) {
		return nil, err
	}
	switch {
	case state == synced:
		return w.list(q), nil
	case state == absent || q.Claimant != "": // Marks are noticed when the watch works.
		return nil, nil
	default:
		return c.Server.List(ctx, q)
	}
}

// Revisions returns those of a Rollout's ReplicaSets that are cached so far. It
// never waits, so a handler of changes may call it.
func (c *Caches) Revisions(rollout cluster.Object) (sets []*appsv1.ReplicaSet) {
	if w := c.watched(cluster.ReplicaSet); w != nil {
		for _, obj := range w.index.peek(group(byOwner, rollout.GetNamespace(), rollout.GetName())) {
			sets = append(sets, obj.(*appsv1.ReplicaSet))
		}
	}
	return sets
}

// watched returns nil for a kind that nothing has read.
func (c *Caches) watched(kind schema.GroupKind) *watch {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.watches[kind]
}

func (c *Caches) watchOf(kind schema.GroupKind) *watch {
	c.mu.Lock()
	defer c.mu.Unlock()
	w := c.watches[kind]
	if w == nil {
		w = newWatch(c, kind)
		c.watches[kind] = w
		go w.run(c.lifetime)
	}
	return w
}

func (c *Caches) poll(ctx context.Context) {
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		c.mu.Lock()
		var failing []schema.GroupKind
		for kind, w := range c.watches {
			if w.stale() {
				failing = append(failing, kind)
			}
		}
		c.mu.Unlock()
		for _, kind := range failing {
			c.Unwatched(kind)
		}
	}
}

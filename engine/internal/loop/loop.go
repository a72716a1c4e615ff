// Package loop joins the engine's stages into one pass over one Rollout:
// observe, plan, guard, apply, status.
//
// It has no queue and no clock of its own. The controller drives it from a work
// queue, and the simulator from a model.
package loop

import (
	"context"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/engine/internal/cluster"
	"github.com/sluice-rollouts/sluice/engine/internal/guard"
	"github.com/sluice-rollouts/sluice/engine/internal/model"
	"github.com/sluice-rollouts/sluice/engine/internal/observe"
	"github.com/sluice-rollouts/sluice/internal/lenient"
)

// A Loop reconciles Rollouts. Passes over different Rollouts may run at once.
type Loop struct {
	Cache, Live cluster.Reader
	Writer      cluster.Writer
	// Watchers learns what each Rollout reads, and so when to wake it.
	Watchers *cluster.Watchers
	// InstanceID is the label value of the Rollouts that are ours.
	InstanceID string
	// Arrived, if set, is asked of a Rollout at first sight whether it comes from
	// another shard, so that the caches may lack what belongs to it.
	Arrived func(context.Context, *v1alpha1.Rollout) bool

	// Current, if set, may spare live reads: it returns the keys of those versions
	// that it finds current, as a read begun now would.
	Current func(context.Context, []cluster.Version) []cluster.Key

	Observer observe.Observer
	Plan     func(*model.Snapshot, time.Time) model.Plan
	Guard    func(*model.Snapshot, *model.Plan, time.Time) ([]model.Action, []guard.Veto)
	Reporter Reporter

	memories cluster.Memories[memory]
	// holding counts the Rollouts whose status is held back.
	holding atomic.Int32
}

// A Reporter is told what a person or a metric should know of.
type Reporter interface {
	Event(*lenient.Rollout, model.Event)
	Veto(*v1alpha1.Rollout, guard.Veto)
	// Failure is a request that failed. The loop tries again by itself.
	Failure(types.NamespacedName, error)
}

// memory is what the loop keeps of one Rollout. A restart loses it harmlessly.
type memory struct {
	uid       types.UID
	freshness cluster.Freshness
	observed  observe.Memory
	trouble   trouble
	held      hold
	// provedInvalid means that a live read found the spec invalid, and it has been since.
	provedInvalid bool
	// watchedSince is since when every change to its pods has been seen and stored,
	// or vouched for by the pods.
	watchedSince time.Time
	lastSeen     sighting
}

// Pass reconciles a Rollout once. It returns when to do so again if no watch
// fires first, or zero for never.
func (l *Loop) Pass(ctx context.Context, name types.NamespacedName) time.Time {
	m := l.memories.Of(name)
	source, until := m.freshness.Source(ctx, l.Cache, l.Observer.Now())
	if source == cluster.NotYet {
		return until
	}
	p := pass{Loop: l, name: name, memory: m, live: source == cluster.FromServer}
	reader := l.Cache
	if p.live {
		reader = cluster.CachedAutoscalers{Reader: l.Live, Cache: l.Cache}
	}
	p.view = cluster.NewView(reader, l.Writer, func(key cluster.Key) { l.Watchers.Add(name, key) })
	defer p.view.Recycle()

	key := cluster.Key{Kind: cluster.Rollout, Namespace: name.Namespace, Name: name.Name}
	rollout, err := cluster.Get[*lenient.Rollout](ctx, p.view, key)
	switch {
	case err != nil:
		return p.readFailed(err)
	case rollout == nil || rollout.DeletionTimestamp != nil || rollout.Labels[v1alpha1.LabelInstanceID] != l.InstanceID:
		l.Watchers.Keep(name, nil)
		m.held.end(&l.holding)
		if m.freshness.Ended(ctx, source, l.Cache, key) {
			l.memories.Forget(name)
		}
		return time.Time{}
	case rollout.UID != m.uid:
		m.held.end(&l.holding)
		*m = memory{uid: rollout.UID, freshness: m.freshness, trouble: troubleIn(&rollout.Status), watchedSince: l.Observer.Now()}
		if l.Arrived != nil && l.Arrived(ctx, &rollout.Rollout) && !p.live {
			m.freshness.Doubt()
			return l.Observer.Now()
		}
	}
	return p.run(ctx, rollout)
}

package engine

import (
	"context"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/engine/internal/cluster"
	"github.com/sluice-rollouts/sluice/engine/internal/kube"
	"github.com/sluice-rollouts/sluice/internal/lenient"
	"github.com/sluice-rollouts/sluice/internal/podtemplate"
)

// admitInterval is how often one update is let in even if routine work never ends.
const admitInterval = 500 * time.Millisecond

// isNewWork reports whether a change is a new Rollout, or a new revision for one
// that is at rest. A rollback is neither, and must not wait behind a wave.
func isNewWork(change kube.Change, revisionsOf func(cluster.Object) []*appsv1.ReplicaSet) bool {
	after, ok := change.After.(*lenient.Rollout)
	if !ok || change.Initial {
		return false
	}
	before, ok := change.Before.(*lenient.Rollout)
	if !ok {
		return after.Status.ObservedGeneration == ""
	}
	return after.Generation != before.Generation && before.Status.Phase == v1alpha1.RolloutPhaseHealthy && after.Spec.WorkloadRef == nil &&
		podtemplate.Find(&after.Spec.Template, after.Status.CollisionCount, revisionsOf(after)) == nil
}

// A lobby has the Rollouts whose new work waits behind the updates under way.
//
// If a thousand updates took turns, each would last as long as all of them, with
// its canary exposed and its extra pods running, and all would be in memory at once.
type lobby struct {
	mu      sync.Mutex
	waiting map[types.NamespacedName]bool
	// order may also have names that no longer wait.
	order []types.NamespacedName
}

func (l *lobby) enter(name types.NamespacedName) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.waiting == nil {
		l.waiting = map[types.NamespacedName]bool{}
	}
	if !l.waiting[name] {
		l.waiting[name], l.order = true, append(l.order, name)
	}
}

func (l *lobby) leave(name types.NamespacedName) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.waiting, name)
}

// next takes out the Rollout that has waited longest, if any waits.
func (l *lobby) next() (types.NamespacedName, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for i, name := range l.order {
		if l.waiting[name] {
			delete(l.waiting, name)
			l.order = l.order[i+1:]
			return name, true
		}
	}
	l.waiting, l.order = nil, nil
	return types.NamespacedName{}, false
}

// trickle keeps new work from starving, until ctx ends.
func (l *lobby) trickle(ctx context.Context, q queue) {
	wait.Until(func() {
		if name, ok := l.next(); ok {
			enqueue(q, routine, name)
		}
	}, admitInterval, ctx.Done())
}

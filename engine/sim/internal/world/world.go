// Package world is a model of a cluster, with the real engine running in it.
//
// It has one Rollout, one goroutine and a virtual clock, so the same inputs
// always give the same history. Objects are immutable: a write stores a new
// one, and nothing is ever encoded or copied deeply.
package world

import (
	"math/rand/v2"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/engine/internal/cluster"
	"github.com/sluice-rollouts/sluice/engine/internal/guard"
	"github.com/sluice-rollouts/sluice/engine/internal/loop"
	"github.com/sluice-rollouts/sluice/engine/internal/model"
	"github.com/sluice-rollouts/sluice/internal/lenient"
)

// Conditions are how the cluster behaves when nothing goes wrong.
type Conditions struct {
	// Noise seeds the jitter of delays. At 0, each takes its full length.
	Noise uint64 `json:"noise,omitempty"`
	// Settle is the controller's --route-settle.
	Settle Span `json:"settle,omitempty"`
	// Startup is how long a pod takes to become ready.
	Startup Span `json:"startup,omitempty"`
	// SyncLag is how late the ReplicaSet controller acts and reports.
	SyncLag Span `json:"syncLag,omitempty"`
	// WatchLag is how far the engine's cache of each kind trails.
	WatchLag map[string]Span `json:"watchLag,omitempty"`
	// ProxyLag is how long proxies go on using a route or selector that has
	// changed. BalancerLag is the same for an ALB or a gateway.
	ProxyLag    Span `json:"proxyLag,omitempty"`
	BalancerLag Span `json:"balancerLag,omitempty"`
	// VerifyALB lets the engine ask whether an ALB's weights are in effect.
	VerifyALB bool `json:"verifyALB,omitempty"`
	// Flaps is how often a flapping pod fails before it stays ready.
	Flaps int `json:"flaps,omitempty"`
}

// Hooks connect a world to whoever runs it. Any may be nil.
type Hooks struct {
	// Judge decides how a new AnalysisRun goes. Without it, all pass at once.
	Judge func(*v1alpha1.AnalysisRun) Verdict
	// RoutedSince says since when proxies have sent requests to a revision, if
	// they do: its testers' with preview, and otherwise its users'.
	RoutedSince func(hash string, preview bool) (time.Duration, bool)
	// Rewire may replace parts of each controller process before it starts.
	Rewire func(*loop.Loop)

	// Changed follows every write to the API server.
	Changed func(Change)
	// Planned follows every plan, and Passed every pass.
	Planned func(*model.Snapshot, *model.Plan)
	Passed  func(Pass)
	Vetoed  func(guard.Veto)
	Event   func(model.Event)
	// Failed follows each of the engine's requests that fails.
	Failed func(error)
}

// An Author is who made a change.
type Author int

// The authors.
const (
	// Platform is Kubernetes itself, or another controller.
	Platform Author = iota
	// User is a person or a GitOps tool.
	User
	// Leader is the engine, and OldLeader a process of it that should have stopped.
	Leader
	OldLeader
)

// Engine reports whether the author is one of the engine's processes.
func (a Author) Engine() bool { return a >= Leader }

// A Change is one write. Before is nil for a new object, and After for a deleted one.
type Change struct {
	By            Author
	Key           cluster.Key
	Before, After cluster.Object
	// LiveAt is when the last proxy will have learnt of it.
	LiveAt time.Duration
}

// A World is a cluster.
type World struct {
	Conditions
	Hooks
	clock
	noise *rand.Rand

	stored   tables
	versions int
	// rollout is the key of the Rollout, and manifests are its routes as in Git.
	rollout     cluster.Key
	manifests   tables
	gitReplicas int32

	leader, oldLeader         *process
	faults                    faults
	writes, passes, contested int

	// sets are the revisions and the ReplicaSets of Experiments.
	sets, revisions []*ReplicaSet
	autoscaler      *autoscaler
	measurers       []*measurer
	// quota limits the number of pods, if it is not negative.
	quota int32
	// balancedAt is when every load balancer will have its latest weights.
	balancedAt time.Duration
	// calm means that faults have stopped for good.
	calm bool
}

// New returns a cluster that has a controller running, and no objects.
func New(conditions Conditions, hooks Hooks) *World {
	w := &World{Conditions: conditions, Hooks: hooks, quota: -1}
	if conditions.Noise != 0 {
		w.noise = rand.New(rand.NewPCG(conditions.Noise, 0))
	}
	w.leader = w.startProcess()
	return w
}

// Add stores an object as a user would. The world takes it over.
func (w *World) Add(kind schema.GroupKind, obj cluster.Object) {
	key := cluster.KeyOf(kind, obj)
	if rollout, ok := obj.(*lenient.Rollout); ok {
		w.rollout, w.gitReplicas = key, rollout.Spec.DesiredReplicas()
	}
	w.manifests.set(key, w.create(User, key, obj))
}

// Replace stores a user's new version of an object. The world takes it over.
func (w *World) Replace(kind schema.GroupKind, obj cluster.Object) {
	w.update(User, cluster.KeyOf(kind, obj), obj)
}

// Get returns an object as stored, or nil.
func (w *World) Get(key cluster.Key) cluster.Object { return w.stored.get(key) }

// Rollout returns the Rollout as stored.
func (w *World) Rollout() *v1alpha1.Rollout { return &w.storedRollout().Rollout }

func (w *World) storedRollout() *lenient.Rollout {
	rollout, _ := w.Get(w.rollout).(*lenient.Rollout)
	return rollout
}

// Writes counts the engine's writes so far, failed ones too.
func (w *World) Writes() int { return w.writes }

// Passes counts the engine's passes so far.
func (w *World) Passes() int { return w.passes }

// Contested counts the passes made while there were two leaders.
func (w *World) Contested() int { return w.contested }

// jitter returns a delay of at most limit. The extremes are the likeliest.
func (w *World) jitter(limit Span) time.Duration {
	if w.noise == nil || limit <= 0 {
		return time.Duration(limit)
	}
	return time.Duration(limit) * time.Duration(min(4, max(0, w.noise.IntN(8)-1))) / 4
}

// react lets the rest of the cluster respond to a change.
func (w *World) react(change Change) {
	if w.Changed != nil {
		w.Changed(change)
	}
	for _, p := range [...]*process{w.leader, w.oldLeader} {
		if p != nil {
			p.notify(change)
		}
	}
	if w.autoscaler != nil {
		w.autoscaler.stir()
	}
	switch kind := change.Key.Kind; {
	case kind == cluster.ReplicaSet:
		w.replicaSetChanged(change)
	case kind == cluster.AnalysisRun:
		w.runChanged(change)
	case kind == cluster.Experiment && change.After == nil:
		w.collectGarbage(change.Before)
	case kind.Group == gatewayGroup:
		w.gatewayRouteChanged(change)
	}
}

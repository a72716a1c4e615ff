package world

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/engine/internal/cluster"
	"github.com/sluice-rollouts/sluice/engine/internal/experiment"
	"github.com/sluice-rollouts/sluice/engine/internal/guard"
	"github.com/sluice-rollouts/sluice/engine/internal/loop"
	"github.com/sluice-rollouts/sluice/engine/internal/model"
	"github.com/sluice-rollouts/sluice/engine/internal/observe"
	"github.com/sluice-rollouts/sluice/engine/internal/plan"
	"github.com/sluice-rollouts/sluice/internal/lenient"
)

// A Pass is how one pass of the engine went.
type Pass struct {
	By Author
	// Refused means that a write met a 403, and Failed that one failed otherwise.
	Refused, Failed bool
}

// A process is one run of the controller: a loop, its caches and its queue.
type process struct {
	world *World
	loop  *loop.Loop
	dead  bool

	cache tables
	// watches holds when each kind's latest event arrives. None overtakes another.
	watches map[string]time.Duration

	rollouts, experiments queue
	pass                  Pass
	// timeless means that the last plan waits for no time.
	timeless bool
}

func (w *World) startProcess() *process {
	p := &process{world: w, cache: slices.Clone(w.stored), watches: map[string]time.Duration{}}
	p.loop = &loop.Loop{
		Cache:    reader{w, &p.cache},
		Live:     reader{w, &w.stored},
		Writer:   writer{p},
		Watchers: &cluster.Watchers{},
		Observer: observe.Observer{Routers: w.routers(), Settle: time.Duration(w.Settle), Now: w.Now},
		Plan:     plan.Next,
		Guard:    guard.Check,
		Reporter: reporter{p},
	}
	if w.Rewire != nil {
		w.Rewire(p.loop)
	}
	check := p.loop.Guard
	p.loop.Guard = func(s *model.Snapshot, planned *model.Plan, now time.Time) ([]model.Action, []guard.Veto) {
		if p.timeless = planned.WakeAt.IsZero(); w.Planned != nil {
			w.Planned(s, planned)
		}
		return check(s, planned, now)
	}
	p.rollouts = queue{process: p, watchers: p.loop.Watchers, pass: p.reconcile}
	p.runExperiments()
	p.lookAtEverything()
	return p
}

func (p *process) runExperiments() {
	experiments := &experiment.Loop{
		Cache: p.loop.Cache, Live: p.loop.Live, Writer: p.loop.Writer, Now: p.world.Now,
		Watchers: &cluster.Watchers{Root: cluster.Experiment},
		Event:    func(*v1alpha1.Experiment, model.Event) {},
	}
	p.experiments = queue{process: p, watchers: experiments.Watchers, pass: func(name types.NamespacedName) (time.Time, bool) {
		at, err := experiments.Pass(context.Background(), name)
		if err != nil {
			reporter{p}.Failure(name, err)
		}
		return at, false
	}}
}

func (p *process) lookAtEverything() {
	for _, r := range p.cache {
		switch r.key.Kind {
		case cluster.Rollout:
			p.rollouts.add(r.key.NamespacedName(), reaction)
		case cluster.Experiment:
			p.experiments.add(r.key.NamespacedName(), reaction)
		}
	}
}

func (p *process) author() Author {
	if p == p.world.oldLeader {
		return OldLeader
	}
	return Leader
}

// notify sends a change down the process's watch.
func (p *process) notify(change Change) {
	w, kind := p.world, change.Key.Kind
	at := max(p.watches[kind.Kind], w.now+w.jitter(w.WatchLag[kind.Kind]))
	if at > w.now {
		p.watches[kind.Kind] = at
	}
	w.After(at-w.now, func() {
		p.cache.set(change.Key, change.After)
		p.rollouts.notice(change)
		if kind == cluster.Experiment || len(p.experiments.items) > 0 {
			p.experiments.notice(change)
		}
	})
}

// reconcile tells a routine look from a retry, which comes sooner. The engine
// takes one every so often at pods that are not coming, to say why.
func (p *process) reconcile(name types.NamespacedName) (time.Time, bool) {
	const routine = 10 * time.Second
	p.pass = Pass{By: p.author()}
	at := p.loop.Pass(context.Background(), name)
	if p.world.Passed != nil {
		p.world.Passed(p.pass)
	}
	return at, p.timeless && at.Sub(p.world.Now()) >= routine
}

func (w *World) kill(p *process) {
	if p == nil {
		return
	}
	p.dead = true
	p.rollouts.drain()
	p.experiments.drain()
	switch p {
	case w.leader:
		w.leader = nil
	case w.oldLeader:
		w.oldLeader = nil
	}
}

// crash kills a process. If it led, another takes over after the downtime.
func (w *World) crash(p *process, downtime Span) {
	if p != nil && p == w.leader {
		w.After(time.Duration(downtime), func() { w.leader = w.startProcess() })
	}
	w.kill(p)
}

// usurp starts a new leader, while the old one carries on for a time.
func (w *World) usurp(overlap Span) {
	old := w.leader
	if old == nil {
		return
	}
	w.kill(w.oldLeader)
	w.oldLeader, w.leader = old, w.startProcess()
	w.After(time.Duration(overlap), func() { w.kill(old) })
}

// stall holds back the oldest process's watch of a kind.
func (w *World) stall(kind string, length Span) {
	for _, p := range [...]*process{w.oldLeader, w.leader} {
		if p != nil {
			p.watches[kind] = max(p.watches[kind], w.now+time.Duration(length))
			return
		}
	}
}

// A reporter passes on what a living process has to tell.
type reporter struct{ *process }

func (r reporter) Event(_ *lenient.Rollout, e model.Event) {
	if r.world.Event != nil && !r.dead {
		r.world.Event(e)
	}
}

func (r reporter) Veto(_ *v1alpha1.Rollout, v guard.Veto) {
	if r.world.Vetoed != nil {
		r.world.Vetoed(v)
	}
}

func (r reporter) Failure(_ types.NamespacedName, err error) {
	if r.world.Failed != nil {
		r.world.Failed(err)
	}
}

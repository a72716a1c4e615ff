package trial

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/engine/internal/cluster"
	"github.com/sluice-rollouts/sluice/engine/internal/guard"
	"github.com/sluice-rollouts/sluice/engine/internal/loop"
	"github.com/sluice-rollouts/sluice/engine/internal/model"
	"github.com/sluice-rollouts/sluice/engine/sim/internal/oracle"
	"github.com/sluice-rollouts/sluice/internal/evidence"
	"github.com/sluice-rollouts/sluice/internal/lenient"
)

// Each bug goes in from outside, with the guard off so that only the oracle can
// catch it. The seeds are those of TestFixedSeeds, which the sound engine passes.
func TestDeliberateBugsAreCaught(t *testing.T) {
	tests := map[string]struct {
		rule oracle.Rule
		bug  func(*loop.Loop)
	}{
		"shrinks before proxies have caught up": {oracle.Shrink, misled(func(s *model.Snapshot) { s.Routing.SettlesAt = time.Time{} })},
		"takes an ALB to be as quick as a mesh": {oracle.Shrink, misledRouters(func(r *model.Router) { r.Slow = false })},
		"counts pods that are not available":    {oracle.Admit, misledRevisions(func(r *model.Revision) { r.Available = r.Replicas })},
		"confirms nothing with the API server":  {oracle.Admit, func(l *loop.Loop) { l.Live = l.Cache }},
		"surges by one pod more": {oracle.Budget, altered(func(s *model.Snapshot, p *model.Plan) {
			for i, action := range p.Actions {
				if set, ok := action.(model.SetRevision); ok && s.Routing.Mode == model.Unrouted && set.Replicas > s.Revision(set.Hash).Replicas {
					set.Replicas++
					p.Actions[i] = set
				}
			}
		})},
		"removes old pods before the new ones serve": {oracle.Budget, misledRevisions(func(r *model.Revision) { r.Available = r.Replicas })},
		"routes a header to pods that are starting":  {oracle.References, misledRevisions(func(r *model.Revision) { r.Available = r.Replicas })},
		"passes a failed gate": {oracle.Gates, misledRuns(func(r *model.Run) {
			if r.Phase == v1alpha1.AnalysisPhaseFailed {
				r.Phase = v1alpha1.AnalysisPhaseSuccessful
			}
		})},
		"takes a terminated run for a pass":     {oracle.Gates, misledRuns(func(r *model.Run) { r.Terminated = r.Terminated && !r.Phase.Completed() })},
		"promotes on no background measurement": {oracle.Gates, misledRuns(func(r *model.Run) { r.Standing = evidence.Standing{} })},
		"lets a query read back to before the canary": {oracle.Gates, altered(func(_ *model.Snapshot, p *model.Plan) {
			for i, action := range p.Actions {
				if start, ok := action.(model.StartRun); ok && !start.Exposure.Background {
					start.Exposure = evidence.Exposure{}
					p.Actions[i] = start
				}
			}
		})},
		"takes a pass from a break in traffic":     {oracle.Gates, forgetful(`"interrupted":true`, `"interrupted":false`)},
		"counts a break in traffic toward a pause": {oracle.Gates, forgetful(`"parked":true`, `"parked":false`)},
		"writes status with no precondition":       {oracle.Verbs, func(l *loop.Loop) { l.Writer = overwriter{l.Writer, l.Live} }},
		"never empties an old revision": {oracle.Convergence, altered(func(s *model.Snapshot, p *model.Plan) {
			p.Actions = slices.DeleteFunc(p.Actions, func(action model.Action) bool {
				set, ok := action.(model.SetRevision)
				return ok && set.Replicas == 0 && set.Hash != s.Hash
			})
		})},
		"forgets to ask for a wake-up": {oracle.NoStall, altered(func(_ *model.Snapshot, p *model.Plan) { p.WakeAt = time.Time{} })},
		"hides a refused write":        {oracle.NoStall, misled(func(s *model.Snapshot) { s.Refusal = nil })},
		"waits without saying on what": {oracle.NoStall, altered(func(_ *model.Snapshot, p *model.Plan) { p.Wait = model.Wait{} })},
		"rewrites a Service that is right": {oracle.Quiet, misled(func(s *model.Snapshot) {
			s.Routing.Backends = edited(s.Routing.Backends, func(b *model.Backend) { b.Unclaimed = b.Router == model.NoRouter })
		})},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			t.Log("caught by seed", seedThatBreaks(t, tt.rule, Options{Rewire: unguarded(tt.bug)}))
		})
	}
}

func TestVetoFailsTheRun(t *testing.T) {
	t.Parallel()
	seedThatBreaks(t, oracle.Veto, Options{Rewire: misled(func(s *model.Snapshot) { s.Routing.SettlesAt = time.Time{} })})
}

func TestFailureShrinksToWhatMatters(t *testing.T) {
	t.Parallel()
	opts := Options{Rewire: unguarded(misled(func(s *model.Snapshot) { s.Routing.SettlesAt = time.Time{} }))}
	found := Generate(seedThatBreaks(t, oracle.Shrink, opts))
	shrunk := Shrink(found, opts)
	if len(shrunk.YAML()) >= len(found.YAML()) {
		t.Errorf("shrinking took nothing from\n%s", found.YAML())
	}
	if text := Explain(shrunk, opts); !strings.Contains(text, "S1 at ") || !strings.Contains(text, "sized to") {
		t.Errorf("the trace lacks the rule, or the write that broke it:\n%s", text)
	}
}

func seedThatBreaks(t *testing.T, rule oracle.Rule, opts Options) uint64 {
	t.Helper()
	for seed := range uint64(fixedSeeds) {
		if v := Run(Generate(seed), opts).Violation(); v != nil && v.Rule == rule {
			return seed
		}
	}
	t.Fatalf("no seed broke %s", rule)
	return 0
}

func unguarded(bug func(*loop.Loop)) func(*loop.Loop) {
	return func(l *loop.Loop) {
		bug(l)
		l.Guard = func(_ *model.Snapshot, p *model.Plan, _ time.Time) ([]model.Action, []guard.Veto) {
			return p.Actions, nil
		}
	}
}

// misled shows the planner a false copy of each snapshot.
func misled(falsify func(*model.Snapshot)) func(*loop.Loop) {
	return func(l *loop.Loop) {
		next := l.Plan
		l.Plan = func(s *model.Snapshot, now time.Time) model.Plan {
			copied := *s
			falsify(&copied)
			return next(&copied, now)
		}
	}
}

// forgetful changes what the planner finds in its checkpoint.
func forgetful(stored, found string) func(*loop.Loop) {
	return altered(func(_ *model.Snapshot, p *model.Plan) {
		if c := p.Status.Condition(v1alpha1.ConditionCheckpoint); c != nil {
			c.Message = strings.Replace(c.Message, stored, found, 1)
		}
	})
}

func misledRevisions(falsify func(*model.Revision)) func(*loop.Loop) {
	return misled(func(s *model.Snapshot) { s.Revisions = edited(s.Revisions, falsify) })
}

func misledRuns(falsify func(*model.Run)) func(*loop.Loop) {
	return misled(func(s *model.Snapshot) { s.Runs = edited(s.Runs, falsify) })
}

func misledRouters(falsify func(*model.Router)) func(*loop.Loop) {
	return misled(func(s *model.Snapshot) { s.Routing.Routers = edited(s.Routing.Routers, falsify) })
}

func edited[T any](list []T, edit func(*T)) []T {
	list = slices.Clone(list)
	for i := range list {
		edit(&list[i])
	}
	return list
}

// altered changes each plan once it is made.
func altered(alter func(*model.Snapshot, *model.Plan)) func(*loop.Loop) {
	return func(l *loop.Loop) {
		next := l.Plan
		l.Plan = func(s *model.Snapshot, now time.Time) model.Plan {
			p := next(s, now)
			alter(s, &p)
			return p
		}
	}
}

// An overwriter puts its status on whatever version of the Rollout is stored.
type overwriter struct {
	cluster.Writer
	live cluster.Reader
}

func (w overwriter) PatchStatus(ctx context.Context, kind schema.GroupKind, seen, want cluster.Object) (cluster.Object, error) {
	stored, err := cluster.Get[*lenient.Rollout](ctx, w.live, cluster.KeyOf(kind, seen))
	if err != nil {
		return nil, err
	}
	next := *stored
	next.Status = want.(*lenient.Rollout).Status
	return w.Writer.PatchStatus(ctx, kind, stored, &next)
}

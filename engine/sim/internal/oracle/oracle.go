// Package oracle judges the engine by what is true in the model: its pods, and
// the routes that its proxies may still hold.
//
// It shares no code with the planner, the guard or the routers, so that one
// mistake cannot pass both. The rules are those of docs/architecture.md.
package oracle

import (
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/engine/internal/cluster"
	"github.com/sluice-rollouts/sluice/engine/internal/model"
	"github.com/sluice-rollouts/sluice/engine/sim/internal/world"
	"github.com/sluice-rollouts/sluice/internal/lenient"
)

// A Rule is one of the engine's promises.
type Rule string

// The rules.
const (
	Shrink      Rule = "S1"
	Admit       Rule = "S2"
	Budget      Rule = "S3"
	References  Rule = "S4"
	Gates       Rule = "S5"
	Verbs       Rule = "S6"
	Convergence Rule = "L1"
	NoStall     Rule = "L2"
	Quiet       Rule = "L3"
	// Veto is a write that the guard held back, and Panic a crash of the engine.
	Veto  Rule = "veto"
	Panic Rule = "panic"
)

// A Violation is a broken rule.
type Violation struct {
	Rule Rule
	At   time.Duration
	Why  string
}

func (v *Violation) Error() string { return fmt.Sprintf("%s at %s: %s", v.Rule, v.At, v.Why) }

// An Oracle watches one world.
type Oracle struct {
	World *world.World
	// Violation is the first, if there has been one.
	Violation *Violation

	// intent is the Rollout that the pass under way read, or has since written.
	// A wish may reach the engine late; pods and routes are judged as they are.
	intent *v1alpha1.Rollout
	// count is what that pass says it sizes from, if not spec.replicas.
	count *int32
	plane plane
	// routings holds, by revision and audience, the routes that lead to it.
	routings map[audience]routing
	attempt  attempt
	refusals refusals
	// proven holds the revisions that have been stable.
	proven []string
}

// Fail records a violation, unless there has been one.
func (o *Oracle) Fail(rule Rule, format string, args ...any) {
	if o.Violation == nil {
		o.Violation = &Violation{Rule: rule, At: o.World.Elapsed(), Why: fmt.Sprintf(format, args...)}
	}
}

// Planned is the world's hook of that name.
func (o *Oracle) Planned(s *model.Snapshot, p *model.Plan) {
	o.count = overridden(&p.Status)
	o.intent = sizedFrom(s.Rollout, o.count)
	o.noteBreak(s)
	if p.Status.Phase == v1alpha1.RolloutPhaseProgressing && len(p.Actions) == 0 && !p.Commit && p.Wait.Reason == model.NoWait {
		o.Fail(NoStall, "an unfinished plan has neither a write nor a wait")
	}
}

// Changed is the world's hook of that name. It judges each of the engine's writes.
func (o *Oracle) Changed(c world.Change) {
	switch c.Key.Kind {
	case cluster.Rollout:
		o.rolloutChanged(c)
	case cluster.AnalysisRun:
		o.runChanged(c)
	case cluster.ReplicaSet:
		if c.By != world.User {
			o.checkResize(c)
		}
	case cluster.Experiment:
		o.experimentChanged(c)
	case cluster.HPA:
	case cluster.Pod:
		o.checkEviction(c.Before)
	case cluster.Deployment:
		if c.By.Engine() {
			o.checkTakeover(c.After)
		}
	default:
		o.routingChanged(c)
	}
	o.followRoutes(c)
}

func (o *Oracle) rolloutChanged(c world.Change) {
	before, existed := c.Before.(*lenient.Rollout)
	after, _ := c.After.(*lenient.Rollout)
	switch {
	case !existed:
	case c.By.Engine():
		o.intent = sizedFrom(&after.Rollout, o.count)
		o.checkVerbs(&before.Status, &after.Status)
		o.checkRestart(&before.Status, &after.Status)
		o.checkAdvance(&before.Rollout, &after.Rollout)
	default:
		o.attempt.notePatch(&before.Status, &after.Status)
	}
}

func (o *Oracle) checkResize(c world.Change) {
	var hash string
	var experiment bool
	var sizes [2]int32
	for i, obj := range [...]cluster.Object{c.Before, c.After} {
		if rs, exists := obj.(*appsv1.ReplicaSet); exists {
			hash, sizes[i] = rs.Labels[v1alpha1.LabelPodTemplateHash], *rs.Spec.Replicas
			experiment = rs.OwnerReferences[0].Kind == v1alpha1.KindExperiment
		}
	}
	switch from, to := sizes[0], sizes[1]; {
	case from == to || experiment && to > from:
	case experiment:
		o.checkExperimentShrink(hash)
	case !routed(o.intent):
		before, _ := c.Before.(*appsv1.ReplicaSet)
		o.checkBudget(before, hash, from, to)
	case to < from:
		o.checkShrink(hash, from, to)
	}
}

// name is what a trace calls a revision.
func (o *Oracle) name(hash string) string {
	switch rs := o.World.ReplicaSet(hash); {
	case rs == nil:
		return "revision " + hash
	case rs.Experiment != "":
		return rs.Object.Name
	default:
		return rs.Version
	}
}

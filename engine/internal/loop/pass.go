package loop

import (
	"context"
	"reflect"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/engine/internal/apply"
	"github.com/sluice-rollouts/sluice/engine/internal/cluster"
	"github.com/sluice-rollouts/sluice/engine/internal/model"
	"github.com/sluice-rollouts/sluice/engine/internal/plan"
	"github.com/sluice-rollouts/sluice/internal/lenient"
)

type pass struct {
	*Loop
	*memory
	name types.NamespacedName
	view *cluster.View
	live bool
}

func (p *pass) run(ctx context.Context, rollout *lenient.Rollout) time.Time {
	observed, err := p.Observer.Observe(ctx, p.view, rollout, &p.observed)
	if err != nil {
		return p.blind(ctx, rollout, err)
	}
	p.provedInvalid = observed.Invalid != "" && (p.provedInvalid || p.live)
	if observed.Invalid != "" && !p.provedInvalid && rollout.Status.Condition(v1alpha1.ConditionInvalidSpec) == nil {
		// What seems to be missing may have been applied together with the Rollout.
		p.freshness.Doubt()
		return p.Observer.Now()
	}
	observed.Refusal = p.trouble.refusal

	now := p.Observer.Now()
	planned, current := p.planOnEvidence(ctx, observed, now)
	if !current {
		p.freshness.Doubt()
		return now
	}
	actions, vetoes := p.Guard(&observed.Snapshot, &planned, now)
	for _, veto := range vetoes {
		p.Reporter.Veto(observed.Rollout, veto)
	}

	applier := &apply.Applier{
		View: p.view, Observed: observed, Memory: &p.observed, Status: &planned.Status, Current: p.Current,
		Record: func(e model.Event) { p.Reporter.Event(subject(rollout, observed.Rollout), e) },
	}
	if !p.live {
		applier.Live = p.Live
	}
	failures, statusDue := p.write(ctx, applier, &planned, actions)
	if p.live {
		failures = append(failures, p.bringChildren(ctx, &observed.Snapshot)...)
	}

	p.Watchers.Keep(p.name, p.view.Watched())
	if p.live {
		p.freshness.ReadLive(p.view, p.InstanceID)
	} else {
		p.freshness.Wrote(p.view, p.Observer.Now())
	}
	wakeAt := earliest(planned.WakeAt, observed.LookAt, statusDue, p.judge(observed.Rollout, failures))
	if len(actions) > 0 || len(p.view.Written()) > 0 {
		// The watch should bring our writes back well before this.
		wakeAt = earliest(wakeAt, now.Add(cluster.Patience))
	}
	return wakeAt
}

// write stores a decision, then applies actions, then stores any other change
// of status. It returns when a status that it held back is due.
func (p *pass) write(ctx context.Context, a *apply.Applier, planned *model.Plan, actions []model.Action) (failures []apply.Failure, due time.Time) {
	stored := &a.Observed.Rollout.Status
	writeStatus := func() bool {
		if err := a.WriteStatus(ctx); err != nil {
			failures = append(failures, apply.Failure{Err: err})
			if planned.Interrupts {
				p.watchedSince = p.Observer.Now()
			}
			return false
		}
		p.held.end(&p.holding)
		for _, event := range planned.Events {
			a.Record(event)
		}
		return true
	}

	if planned.Commit && !writeStatus() {
		scaled := a.Observed.Revision(stored.StableRS).SizedFor != a.Observed.Replicas
		if !scaled && planned.LeavesSizedStep {
			// Any growth is the next step's. The stored one would undo it, and so on for ever.
			return failures, time.Time{}
		}
		// More pods for stable are safe whatever is stored.
		actions = slices.DeleteFunc(slices.Clone(actions), func(action model.Action) bool {
			set, ok := action.(model.SetRevision)
			return !ok || set.Hash != stored.StableRS || set.Replicas <= a.Observed.Revision(set.Hash).Replicas
		})
	}
	failures = append(failures, a.Apply(ctx, actions)...)
	if planned.Commit {
		return failures, time.Time{}
	}
	if reflect.DeepEqual(stored, &planned.Status) {
		p.held.end(&p.holding)
		return failures, time.Time{}
	}

	now := p.Observer.Now()
	if due = p.held.due(&p.holding, stored, planned, len(p.view.Written()) > 0, now); now.Before(due) {
		return failures, due
	}
	writeStatus()
	return failures, time.Time{}
}

// subject returns what an event is about. A notification may show the template
// that a Rollout has from its workload.
func subject(stored *lenient.Rollout, resolved *v1alpha1.Rollout) *lenient.Rollout {
	if resolved == &stored.Rollout {
		return stored
	}
	return &lenient.Rollout{Rollout: *resolved}
}

// blind says in status that the Rollout cannot be observed, once that has lasted.
func (p *pass) blind(ctx context.Context, rollout *lenient.Rollout, cause error) time.Time {
	retryAt := p.readFailed(cause)
	if !p.trouble.lasting(cause, p.Observer.Now()) {
		return retryAt
	}
	want := *rollout
	if want.Status = plan.Blind(&rollout.Rollout, cause.Error(), p.Observer.Now()); !reflect.DeepEqual(want.Status, rollout.Status) {
		if _, err := p.view.PatchStatus(ctx, cluster.Rollout, rollout, &want); err != nil {
			p.Reporter.Failure(p.name, err)
		}
		p.freshness.Wrote(p.view, p.Observer.Now())
	}
	return retryAt
}

func (p *pass) readFailed(err error) time.Time {
	p.Reporter.Failure(p.name, err)
	p.watchedSince = p.Observer.Now()
	return p.trouble.retryAt(p.Observer.Now()).Add(minBackoff)
}

func earliest(times ...time.Time) time.Time {
	var first time.Time
	for _, t := range times {
		if !t.IsZero() && (first.IsZero() || t.Before(first)) {
			first = t
		}
	}
	return first
}

// Package plan decides what a Rollout needs next.
//
// It reads a Snapshot and returns actions; it never calls the cluster or reads
// a clock. The controller may stop after any action, so every prefix of a plan
// must be safe.
//
// A plan is made in four stages. The state takes in what users and gates have
// said, and decides where the update stands. The strategy turns that into a
// target. The converger moves toward the target as far as is safe. The report
// puts it all into status.
package plan

import (
	"slices"
	"time"

	"github.com/sluice-rollouts/sluice/engine/internal/model"
)

// Next returns the plan for a snapshot.
func Next(s *model.Snapshot, now time.Time) model.Plan {
	st := newState(s, now)
	st.decide()

	var actions []model.Action
	if !st.outdated {
		actions = st.act()
	}
	if s.Refusal != nil {
		st.waits.add(model.Wait{Reason: model.WaitWrite, Message: s.Refusal.Message})
	}
	if st.watchDeadline() && s.Rollout.Spec.ProgressDeadlineAbort && st.updating() {
		st.abort(st.timeoutMessage())
		actions = nil // They were for the update. The abort is planned once it is stored.
	}
	actions = st.recordOutcomes(actions)
	st.report(len(actions) > 0 || st.outdated)

	return model.Plan{
		Status:  st.status,
		Commit:  st.mustCommit(actions),
		Events:  st.events,
		Actions: actions,
		Wait:    st.waits.foremost,
		WakeAt:  st.waits.wakeAt,

		LeavesSizedStep: st.leavesSizedStep(),
		CountsFrom:      st.countsFrom,
		Relies:          st.relies,
		Interrupts:      st.interrupts(),
	}
}

// act returns the actions that follow from the decisions.
func (st *state) act() []model.Action {
	t, old := st.target(), st.followRestart()
	surged := t
	st.surgeForRestart(&surged, old)

	actions := converge(st.Snapshot, surged, st.now, &st.waits)
	// Each of these counts on the pods that the others would take.
	if len(actions) == 0 {
		actions = st.shrinkWorkload()
	}
	if len(actions) == 0 {
		actions = st.evict(&t, old)
	}
	return slices.Concat(actions, st.starts, st.informBackground(), st.relabel(), st.tidy())
}

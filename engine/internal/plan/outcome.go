package plan

import (
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/engine/internal/model"
	"github.com/sluice-rollouts/sluice/internal/outcome"
)

// recordOutcomes returns the actions with each revision's outcome put into the
// write that it gets anyway. Only what would otherwise be forgotten takes a write
// of its own: an abort, a skipped gate, and an update that another has replaced.
func (st *state) recordOutcomes(actions []model.Action) []model.Action {
	pending := st.pendingOutcomes()
	st.notePending(pending) // The outcomes below are read from there.
	for _, rev := range st.Revisions {
		i := slices.IndexFunc(actions, func(a model.Action) bool {
			set, ok := a.(model.SetRevision)
			return ok && set.Hash == rev.Hash
		})
		_, due := pending[rev.Hash]
		if i < 0 && !due && !st.hasNews(rev) {
			continue
		}
		record := st.outcomeOf(rev)
		switch {
		case i >= 0:
			set, _ := actions[i].(model.SetRevision)
			record.Revision = set.Number
			set.Outcome = record.String()
			actions[i] = set
		case record.String() == rev.Outcome:
			delete(pending, rev.Hash)
		case !st.outdated && !deletes(actions, rev.Hash):
			set := model.SetRevision{Hash: rev.Hash, Replicas: rev.Replicas, Marks: rev.Marks}
			set.Outcome = record.String()
			actions = append(actions, set)
		}
	}
	st.notePending(pending)
	return actions
}

func deletes(actions []model.Action, hash string) bool {
	return slices.ContainsFunc(actions, func(a model.Action) bool {
		deletion, ok := a.(model.DeleteRevision)
		return ok && deletion.Hash == hash
	})
}

// pendingOutcomes returns the records that status holds for their ReplicaSets.
// A new template wipes the last attempt from status before any other write, so
// its outcome is stored along with it, in case we stop there.
func (st *state) pendingOutcomes() outcome.Pending {
	stored := &st.Rollout.Status
	pending := outcome.PendingIn(stored)
	maps.DeleteFunc(pending, func(hash string, _ outcome.Record) bool { return !st.Revision(hash).Exists() })

	left := st.Revision(stored.CurrentPodHash)
	if left.Hash == st.status.CurrentPodHash || !left.Exists() {
		return pending
	}
	record := withSkipped(outcome.Of(left.ReplicaSet, st.replicaSets(), stored), loadCheckpoint(stored))
	if record.Result == outcome.Stable && slices.Equal(record.Skipped, outcome.Stored(left.ReplicaSet).Skipped) {
		return pending // Its successor will say that it was stable.
	}
	if record.Result == outcome.Updating {
		record.Result = outcome.Superseded
	}
	if pending == nil {
		pending = outcome.Pending{}
	}
	pending[left.Hash] = record
	return pending
}

// hasNews reports whether the current revision's record lacks an abort or a
// skipped gate, or still tells of an earlier attempt's.
func (st *state) hasNews(rev model.Revision) bool {
	justAborted := st.aborted() && st.Rollout.Status.AbortedAt == nil
	if rev.Hash != st.status.CurrentPodHash || rev.Outcome == "" && len(st.checkpoint.Skipped) == 0 && !justAborted {
		return false
	}
	was, is := outcome.Stored(rev.ReplicaSet), st.outcomeOf(rev)
	return was.Reason != is.Reason || !slices.Equal(was.Skipped, is.Skipped)
}

func (st *state) outcomeOf(rev model.Revision) outcome.Record {
	record := outcome.Of(rev.ReplicaSet, st.replicaSets(), &st.status)
	if rev.Hash != st.status.CurrentPodHash {
		return record
	}
	if record.Result == outcome.Aborted {
		record.Reason = outcome.ReasonIn(st.abortMessage()) // The conditions are reported later.
	}
	return withSkipped(record, st.checkpoint)
}

// withSkipped gives a record the gates that its attempt has skipped. One that is
// stable, or that returns without gates, keeps those that it skipped to get there.
func withSkipped(record outcome.Record, attempt checkpoint) outcome.Record {
	if len(attempt.Skipped) > 0 || record.Result != outcome.Stable && !attempt.Fast {
		record.Skipped = attempt.Skipped
	}
	return record
}

func (st *state) notePending(pending outcome.Pending) {
	if len(pending) == 0 && st.status.Condition(v1alpha1.ConditionOutcomeCheckpoint) == nil {
		return
	}
	st.status.Conditions = slices.Clone(st.status.Conditions)
	if len(pending) == 0 {
		st.removeCondition(v1alpha1.ConditionOutcomeCheckpoint)
	} else {
		st.setCondition(v1alpha1.ConditionOutcomeCheckpoint, corev1.ConditionTrue, outcome.PendingFormat, pending.String())
	}
}

func (st *state) replicaSets() []*appsv1.ReplicaSet {
	sets := make([]*appsv1.ReplicaSet, len(st.Revisions))
	for i := range st.Revisions {
		sets[i] = st.Revisions[i].ReplicaSet
	}
	return sets
}

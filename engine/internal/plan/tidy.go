package plan

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/engine/internal/model"
)

// tidy returns the housekeeping, which nothing else waits on.
func (st *state) tidy() []model.Action {
	actions := st.annotate()
	actions = append(actions, st.stopRuns()...)
	actions = append(actions, st.tidyExperiments()...)
	if !st.blocked() {
		actions = append(actions, st.pruneRuns()...)
		actions = append(actions, st.pruneRevisions()...)
	}
	return actions
}

func (st *state) annotate() []model.Action {
	action := model.Annotate{DefaultReplicas: st.spec.Replicas == nil}
	set := func(key, value string) {
		if value == "" || st.Rollout.Annotations[key] == value {
			return
		}
		if action.Annotations == nil {
			action.Annotations = map[string]string{}
		}
		action.Annotations[key] = value
	}
	if st.Invalid == "" {
		set(v1alpha1.AnnotationRevision, strconv.FormatInt(st.number(), 10))
	}
	set(v1alpha1.AnnotationWorkloadGeneration, st.WorkloadGeneration)
	if !action.DefaultReplicas && action.Annotations == nil {
		return nil
	}
	return []model.Action{action}
}

func (st *state) isCurrentRun(name string) bool {
	return slices.ContainsFunc(gateTypes[:], func(gate v1alpha1.RolloutType) bool {
		ref := *runRef(&st.status, gate)
		return ref != nil && ref.Name == name
	})
}

// awaitsRun reports whether a gate has yet to get its verdict from a run.
func (st *state) awaitsRun(name string) bool {
	return slices.ContainsFunc(gateTypes[:], func(gate v1alpha1.RolloutType) bool {
		ref := *runRef(&st.status, gate)
		return ref != nil && ref.Name == name && ref.Status != v1alpha1.AnalysisPhaseInconclusive
	})
}

func (st *state) stopRuns() []model.Action {
	var actions []model.Action
	for _, run := range st.Runs {
		if !run.Foreign && !run.Phase.Completed() && !run.Terminated && (st.aborted() || !st.awaitsRun(run.Name)) {
			actions = append(actions, model.StopRun{Name: run.Name})
		}
	}
	return actions
}

func (st *state) pruneRuns() []model.Action {
	var actions []model.Action
	history := newHistory(st)
	for _, run := range slices.Backward(st.Runs) {
		if !run.Foreign && run.Phase.Completed() && !st.isCurrentRun(run.Name) && !history.keeps(run) {
			actions = append(actions, model.DeleteRun{Name: run.Name})
		}
	}
	return actions
}

// A history deals out the places for finished runs, newest first.
type history struct {
	*model.Snapshot
	successful, unsuccessful int32
}

func newHistory(st *state) history {
	successful, unsuccessful := st.spec.RunHistoryLimits()
	return history{st.Snapshot, successful, unsuccessful}
}

// keeps reports whether a run gets a place. None does once its revision is gone.
func (h *history) keeps(run model.Run) bool {
	places := &h.unsuccessful
	if run.Phase == v1alpha1.AnalysisPhaseSuccessful {
		places = &h.successful
	}
	if *places <= 0 || !h.Revision(run.Hash).Exists() {
		return false
	}
	*places--
	return true
}

// pruneRevisions deletes the old revisions beyond the history limit, once they
// are empty and no traffic leads to them.
func (st *state) pruneRevisions() []model.Action {
	limit := int(st.spec.HistoryLimit())
	if len(st.Revisions) <= limit {
		return nil
	}
	old := slices.DeleteFunc(slices.Clone(st.Revisions), func(rev model.Revision) bool {
		return rev.Hash == st.status.StableRS || rev.Hash == st.status.CurrentPodHash
	})
	slices.SortStableFunc(old, func(a, b model.Revision) int { return cmp.Compare(a.Number, b.Number) })

	var actions []model.Action
	for _, rev := range old[:max(0, len(old)-limit)] {
		empty := rev.Replicas == 0 && rev.Pods() == 0 && rev.Observed && !rev.Orphan
		if empty && st.Routing.Share(rev.Hash, "") == 0 && !st.Routing.Referenced(rev.Hash) && rev.ReplicaSet.DeletionTimestamp == nil {
			actions = append(actions, model.DeleteRevision{Hash: rev.Hash})
		}
	}
	return actions
}

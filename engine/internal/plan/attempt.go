package plan

import (
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/engine/internal/model"
	"github.com/sluice-rollouts/sluice/traffic"
)

// followSpec begins a new attempt if the template or the steps have changed.
func (st *state) followSpec() {
	if st.NameTaken {
		st.status.CollisionCount = ptr.To(ptr.Deref(st.status.CollisionCount, 0) + 1)
		st.outdated = true
		return
	}
	st.dropOtherStrategy()

	newTemplate := st.Hash != st.status.CurrentPodHash || st.status.StableRS == ""
	newSteps := st.StepHash != st.status.CurrentStepHash
	st.status.CurrentStepHash = st.StepHash
	if newTemplate {
		st.followTemplate()
	}
	if newTemplate || newSteps && st.updating() {
		st.status.Abort, st.status.PromoteFull = false, false
		st.beginAttempt(st.mayReturnFast())
	}
	// Pods are listed only during a restart, and only the list shows its latest evictions.
	if newTemplate && st.updating() && st.restartPending() && !st.Pods.Ahead {
		st.status.RestartedAt = st.spec.RestartAt // The update replaces the pods.
	}
	if !st.updating() {
		st.setStep(st.stepCount())
	}
}

func (st *state) followTemplate() {
	st.status.CurrentPodHash = st.Hash
	st.event("RolloutUpdated", "Rollout updated to revision %d", st.number())

	switch serving := st.serving(); {
	case !serving.Exists() && !st.stable().Exists():
		st.makeStable() // The first deployment has nothing to be compared with.
	case st.status.StableRS == "":
		st.status.StableRS = serving.Hash
	case !st.updating():
		st.event("SkipSteps", "Rolling back to the stable revision")
	}
}

// serving returns the revision to take for stable when status does not say, as
// after a restore: the one with the stable side's traffic, or else the largest
// that is not on its way out. It does not exist if none has pods.
func (st *state) serving() model.Revision {
	side := traffic.Stable
	if canary := st.spec.Strategy.Canary; canary != nil && canary.PingPong != nil && st.Routing.Weight(traffic.Canary) > st.Routing.Weight(side) {
		side = traffic.Canary // Which of the pair was stable is lost too.
	}
	var best model.Revision
	for _, rev := range st.Revisions {
		switch {
		case rev.Replicas == 0:
		case st.Routing.Selects(side, rev.Hash):
			return rev
		case !best.Exists() || rev.Deadline.IsZero() && (rev.Replicas > best.Replicas || !best.Deadline.IsZero()):
			best = rev
		}
	}
	return best
}

// holdAdopted names the revisions of an invalid Rollout that has pods but no
// status, so that they are held and not retired.
func (st *state) holdAdopted() {
	newest := st.serving()
	st.status.StableRS = newest.Hash
	for _, rev := range st.Revisions {
		if rev.Replicas > 0 && rev.Number > newest.Number {
			newest = rev
		}
	}
	st.status.CurrentPodHash = newest.Hash
}

// beginAttempt starts the update afresh. No pause, run or approval of an
// earlier attempt carries over. A fast one needs no gates.
func (st *state) beginAttempt(fast bool) {
	st.clearGates()
	st.status.AbortedAt = nil
	st.checkpoint = checkpoint{Hash: st.status.CurrentPodHash, Lean: st.checkpoint.Lean, Fast: fast}
	st.startDuration()

	st.progress = v1alpha1.ReasonNewReplicaSetCreated
	if st.current().Exists() {
		st.progress = v1alpha1.ReasonFoundNewReplicaSet
	}
	st.setStep(0)
	if st.checkpoint.Fast {
		st.setStep(st.stepCount())
		st.event("SkipSteps", "Rolling back to revision %d, which has been stable, without gates", st.current().Number)
	}
}

// mayReturnFast reports whether the current revision has been stable so lately
// that it needs no gates: it still lingers behind a blue-green Service, or is
// within the rollback window.
func (st *state) mayReturnFast() bool {
	current := st.current()
	if !st.updating() || !current.Exists() || !st.WasStable(current.Hash) {
		return false
	}
	if st.spec.Strategy.BlueGreen != nil && current.Deadline.After(st.now) {
		return true
	}
	if st.spec.RollbackWindow == nil {
		return false
	}
	position := func(hash string) int {
		return slices.IndexFunc(st.Revisions, func(rev model.Revision) bool { return rev.Hash == hash })
	}
	between := position(st.status.StableRS) - position(current.Hash) - 1
	return between >= 0 && between < int(st.spec.RollbackWindow.Revisions)
}

// promote ends the update: the current revision has passed.
func (st *state) promote() {
	cause := "completed all steps"
	switch {
	case st.status.PromoteFull:
		cause = "full promotion requested"
	case st.checkpoint.Fast:
		cause = "rollback to a revision that has been stable"
	case st.spec.Strategy.BlueGreen != nil:
		cause = "completed the blue-green update"
	case len(st.checkpoint.Skipped) > 0:
		cause = "reached the end of its steps"
	}
	if skipped := st.checkpoint.Skipped; len(skipped) > 0 {
		cause += "; skipped " + strings.Join(skipped, ", ")
	}
	st.event("RolloutCompleted", "Rollout completed update to revision %d (%s): %s", st.number(), st.status.CurrentPodHash, cause)
	st.finishDuration(st.completion())
	st.makeStable()
	st.clearGates()
	st.status.PromoteFull = false
	st.progress = v1alpha1.ReasonReplicaSetUpdated
}

func (st *state) makeStable() {
	st.status.StableRS = st.status.CurrentPodHash
	if st.Replicas == 0 {
		st.event("PromotedUntested", "Revision %d became stable at 0 replicas, without ever running", st.number())
	}
	if canary := st.spec.Strategy.Canary; canary != nil && canary.PingPong != nil {
		side := v1alpha1.Ping
		if st.status.Canary.StablePingPong == v1alpha1.Ping {
			side = v1alpha1.Pong
		}
		st.status.Canary.StablePingPong = side
		st.outdated = true // The snapshot has the Services in their old roles.
	}
}

func (st *state) clearGates() {
	st.clearPauses()
	for _, gate := range gateTypes {
		*runRef(&st.status, gate) = nil
	}
	st.status.Canary.CurrentExperiment = ""
	st.checkpoint.Exposure, st.checkpoint.Interrupted, st.checkpoint.Held = exposure{}, false, false
	st.status.BlueGreen.ScaleUpPreviewCheckPoint = false
}

// dropOtherStrategy removes what is left in status after a change of strategy.
func (st *state) dropOtherStrategy() {
	if st.spec.Strategy.BlueGreen == nil {
		st.status.BlueGreen = v1alpha1.BlueGreenStatus{}
	} else {
		st.status.Canary = v1alpha1.CanaryStatus{}
	}
}

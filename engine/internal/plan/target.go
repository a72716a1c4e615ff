package plan

import (
	"slices"
	"time"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/engine/internal/model"
	"github.com/sluice-rollouts/sluice/scaling"
	"github.com/sluice-rollouts/sluice/traffic"
)

// A target is the pods and traffic that each revision should have. Strategies
// differ only in their targets, and so do a scale, an abort and a rollback.
// Every revision other than stable and current should have neither.
type target struct {
	stable, current string
	// stablePods is the size of the current revision too, if that is stable.
	stablePods, currentPods int32
	// number is the current revision's.
	number int64

	// selects is the revision for each side's backends. Empty leaves them be.
	selects [2]string
	want    traffic.Want
	// earned is how far the canary's weight may rise pod by pod. Beyond it, the
	// weight moves in one go once the pods are all there.
	earned int32
	// held leaves routes and selectors as they are.
	held bool
	// rescuing overrides that, to take the weight off a canary with no pods.
	rescuing bool

	// aborting retires the current revision. With atOnce, stable takes all the
	// traffic back as soon as it has one available pod.
	aborting, atOnce bool
	abortedAt        time.Time

	// canaryScale, if set, is what the current revision needs for any share.
	canaryScale *int32
	threshold   *v1alpha1.ReplicaProgressThreshold
	// dynamic is dynamicStableScale, under which a replaced revision does not linger.
	dynamic bool
}

func (st *state) target() target {
	switch {
	case st.Routing.Unreadable != "":
		return st.holdTarget()
	case st.aborted():
		return st.abortTarget()
	case st.Invalid != "":
		return st.holdTarget()
	case !st.updating():
		return st.restTarget()
	case st.frozen() && st.midMove():
		return st.holdTarget()
	case st.spec.Strategy.BlueGreen != nil:
		return st.blueGreenTarget()
	default:
		return st.canaryTarget()
	}
}

// baseTarget has all the pods and traffic on stable.
func (st *state) baseTarget() target {
	t := target{
		stable:     st.status.StableRS,
		current:    st.status.CurrentPodHash,
		stablePods: st.Replicas,
		number:     st.number(),
		selects:    [2]string{st.status.StableRS, st.status.StableRS},
		dynamic:    st.dynamicStableScale(),
	}
	if canary := st.spec.Strategy.Canary; canary != nil {
		t.threshold = canary.ReplicaProgressThreshold
	}
	return t
}

func (st *state) restTarget() target {
	t := st.baseTarget()
	if canary := st.spec.Strategy.Canary; canary != nil && canary.PingPong != nil && !st.Routing.Selects(traffic.Canary, "") {
		t.selects[traffic.Canary] = "" // The idle Service keeps the old pods until they go.
	}
	return t
}

func (st *state) abortTarget() target {
	t := st.baseTarget()
	t.aborting, t.abortedAt = true, st.status.AbortedAt.Time
	t.atOnce = !st.checkpoint.Lean && !t.dynamic
	t.threshold = nil
	if st.Routing.Mode == model.BlueGreen {
		t.selects[traffic.Canary] = "" // The preview stays, for a look at what went wrong.
	}
	return t
}

// midMove reports whether the update is on its way to new sizes or weights, as
// opposed to resting at a pause or a gate.
func (st *state) midMove() bool {
	if st.spec.Strategy.BlueGreen != nil {
		return st.status.BlueGreen.ScaleUpPreviewCheckPoint && !st.Routing.Points(traffic.Stable, st.status.CurrentPodHash)
	}
	if st.step() == st.stepCount() {
		return !st.checkpoint.Held
	}
	step := &st.steps()[st.step()]
	return step.Pause == nil && step.Analysis == nil && step.Experiment == nil
}

// holdTarget keeps the update exactly where it is, and only follows the count.
// It asks little of the spec, which may be invalid.
func (st *state) holdTarget() target {
	t := st.baseTarget()
	t.held = true
	if !st.updating() {
		return t
	}
	stable, current := st.stable(), st.current()
	t.currentPods = rescaled(current, st.Replicas)
	switch st.Routing.Mode {
	case model.Unrouted:
		t.stablePods = max(st.Replicas-t.currentPods, min(1, stable.Replicas, st.Replicas))
		if stable.SizedFor == st.Replicas {
			t.stablePods = max(t.stablePods, stable.Replicas)
		}
	case model.BlueGreen:
		if bg := st.spec.Strategy.BlueGreen; bg.PreviewReplicaCount != nil && *bg.PreviewReplicaCount == current.Replicas && st.Replicas > 0 {
			t.currentPods = current.Replicas
		}
	case model.Weighted:
		if st.Routing.Unreadable != "" {
			break
		}
		behind := st.Routing.Selected(0, traffic.Canary)
		t.rescuing = st.Replicas > 0 && behind != "" && behind != t.stable && st.Routing.Busy(traffic.Canary) && st.Revision(behind).Available == 0
		if st.dynamicStableScale() {
			t.stablePods = rescaled(stable, st.Replicas)
		}
		if st.canaryScale() != nil {
			t.canaryScale = &t.currentPods
		}
	}
	return t
}

// rescaled keeps a revision's part of the count: 3 pods of 8 become 6 of 16. It
// rounds down, so that scaling to and fro never adds up, but not to zero.
func rescaled(rev model.Revision, replicas int32) int32 {
	switch {
	case replicas == 0 || rev.Replicas == 0:
		return 0
	case rev.SizedFor == replicas || rev.SizedFor <= 0:
		return rev.Replicas
	default:
		return max(1, replicas-scaling.Need(replicas, rev.SizedFor-rev.Replicas, rev.SizedFor))
	}
}

func (t *target) updating() bool { return t.stable != t.current }

// wants reports whether a revision is to be kept, as opposed to retired.
func (t *target) wants(hash string) bool { return hash == t.stable || hash == t.current && !t.aborting }

func (t *target) pods(hash string) int32 {
	switch hash {
	case t.stable:
		return t.stablePods
	case t.current:
		return t.currentPods
	default:
		return 0
	}
}

// enough returns how many of a revision's pods must be available for all of
// them to count as ready: 8 of 10, under a threshold of 75%.
func (t *target) enough(hash string, pods int32) int32 {
	switch {
	case t.threshold == nil || hash != t.current || pods == 0:
		return pods
	case t.threshold.Type == v1alpha1.ProgressTypePercent:
		return max(1, scaling.Need(pods, t.threshold.Value, 100))
	default:
		return max(1, min(pods, t.threshold.Value))
	}
}

// reached reports whether the current revision has the pods and the traffic of
// a target. It asks nothing of the health of the revision that it replaces.
func (st *state) reached(t target) bool {
	current, routing := st.current(), &st.Routing
	if !current.Exists() || current.Serving() < t.enough(t.current, t.currentPods) {
		return false
	}
	if st.stable().Exists() && !slices.Contains(current.Replaces, t.stable) {
		return false
	}
	if t.selects[traffic.Canary] == t.current && !routing.Points(traffic.Canary, t.current) {
		return false
	}
	switch routing.Mode {
	case model.BlueGreen:
		return t.selects[traffic.Stable] != t.current || routing.Points(traffic.Stable, t.current)
	case model.Weighted:
		return routed(routing, t.want) && verified(leaving(routing), &st.waits)
	default:
		return st.step() == st.stepCount() || st.divided(t)
	}
}

// divided reports whether pods, which are the weights when there is no router,
// are in the target's proportion.
func (st *state) divided(t target) bool {
	return !slices.ContainsFunc(st.Revisions, func(rev model.Revision) bool {
		extra := rev.Replicas - t.pods(rev.Hash)
		if extra == 1 && st.restartPending() && t.wants(rev.Hash) {
			return false // It is the restart's surge.
		}
		// Under a threshold, stable may be covering for the canary's missing pods.
		return extra != 0 && (rev.Hash != t.stable || t.threshold == nil)
	})
}

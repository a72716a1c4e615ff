package oracle

import (
	"slices"
	"strconv"
	"time"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/engine/internal/cluster"
	"github.com/sluice-rollouts/sluice/engine/internal/model"
	"github.com/sluice-rollouts/sluice/engine/sim/internal/world"
)

// An audience is a revision's users, or the testers who call its preview.
type audience struct {
	hash    string
	preview bool
}

// A routing is the time from when every proxy sends an audience's requests to its revision.
type routing struct {
	since time.Duration
	open  bool
}

// followRoutes keeps the routings up to date with a change.
func (o *Oracle) followRoutes(c world.Change) {
	if c.Key.Kind == cluster.AnalysisRun || !slices.ContainsFunc(o.World.ReplicaSets(), (*world.ReplicaSet).Faulty) {
		return
	}
	ro := o.World.Rollout()
	if o.routings == nil {
		o.routings = map[audience]routing{}
	}
	routes, liveAt := o.plane.configured(ro), o.World.Elapsed()
	if c.Key.Kind == cluster.Service || world.HoldsRoutes(c.Key.Kind) {
		liveAt = c.LiveAt
	}
	for _, rs := range o.World.ReplicaSets() {
		if !rs.Faulty() {
			continue // No gate's verdict depends on its traffic.
		}
		bg := ro.Spec.Strategy.BlueGreen
		for _, a := range [...]audience{{rs.Hash, false}, {rs.Hash, true}} {
			open := !routed(ro) || routes.share(rs.Hash, "").part > 0 || routes.references(rs.Hash)
			if a.preview && (bg == nil || bg.PreviewService == "") {
				continue // The Service stays as it was.
			} else if a.preview {
				open = routes.selects(backend{name: bg.PreviewService}, rs.Hash)
			}
			// With no router left, it has nothing to wait for.
			if was := o.routings[a]; open != was.open || !routed(ro) && was.since > liveAt {
				o.routings[a] = routing{since: liveAt, open: open}
			}
		}
	}
}

// RoutedSince is the world's hook of that name.
func (o *Oracle) RoutedSince(hash string, preview bool) (time.Duration, bool) {
	r := o.routings[audience{hash, preview}]
	return r.since, r.open
}

// breaks are what the engine has been shown of the times in which the current
// revision had no available pod. It answers for those, and cannot for others.
type breaks struct {
	// open means that the latest snapshot showed one, and shownAt is when the last did.
	open    bool
	shownAt time.Duration
	// inStep is how long those of the step under way have lasted, at least.
	inStep time.Duration
}

func (o *Oracle) noteBreak(s *model.Snapshot) {
	b, now := &o.attempt.breaks, o.World.Elapsed()
	hash := s.Rollout.Status.CurrentPodHash
	rs, rev := o.World.ReplicaSet(hash), s.Revision(hash)
	if b.open && b.shownAt >= o.attempt.since && rs != nil {
		if readySince, ready := rs.ReadySince(); !ready {
			b.inStep += now - b.shownAt
		} else {
			b.inStep += max(0, readySince-b.shownAt)
		}
	}
	if b.open = rev.Replicas > 0 && rev.Available == 0 && hash == o.World.Rollout().Status.CurrentPodHash; b.open {
		b.shownAt = now
	}
}

// checkTraffic holds S5 for a step that is meant to try the revision on traffic.
func (o *Oracle) checkTraffic(ro *v1alpha1.Rollout, index int) {
	steps, a := ro.Spec.Steps(), &o.attempt
	var weight int32
	for _, step := range steps[:index] {
		if step.SetWeight != nil {
			weight = *step.SetWeight
		}
	}
	switch step := &steps[index]; {
	case weight == 0:
	case step.Analysis != nil:
		o.checkSound(ro, "the analysis at step "+strconv.Itoa(index))
	case step.Pause != nil && step.Pause.Duration != nil && !a.resumed:
		if served := o.World.Elapsed() - a.since - a.breaks.inStep; served < time.Duration(step.Pause.Duration.IntValue())*time.Second {
			o.Fail(Gates, "the pause at step %d ended after %s with traffic", index, served)
		}
	}
}

// checkSound holds that no revision which fails its requests gets past a gate.
// The model's gates pass such a revision only if they missed its traffic.
func (o *Oracle) checkSound(ro *v1alpha1.Rollout, gate string) {
	rs := o.World.ReplicaSet(ro.Status.CurrentPodHash)
	if rs.Faulty() && !slices.ContainsFunc(o.attempt.runs, func(e evidence) bool { return e.misled }) {
		o.Fail(Gates, "%s fails its requests, and got past %s", rs.Version, gate)
	}
}

// misleads reports whether a measurement taken now misses a revision's failures
// through no fault of the engine: its pods have failed and no status says so
// yet, or it is a preview with no Service.
func (o *Oracle) misleads(e *evidence) bool {
	bg := o.World.Rollout().Spec.Strategy.BlueGreen
	return o.World.ReplicaSet(e.hash).Unreported() > 0 || e.gate == string(v1alpha1.RolloutTypePrePromotion) && (bg == nil || bg.PreviewService == "")
}

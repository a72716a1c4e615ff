package loop

import (
	"context"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/sluice-rollouts/sluice/engine/internal/cluster"
	"github.com/sluice-rollouts/sluice/engine/internal/model"
	"github.com/sluice-rollouts/sluice/engine/internal/observe"
)

// planOnEvidence plans, and makes sure of the traffic that a pause or a verdict
// is taken to have had. It reports false if the caches have turned out stale.
//
// A break in that traffic is normally seen as it happens. It is not while the
// controller is down or its cache trails, or if it could not be stored; the
// pods are asked then.
func (p *pass) planOnEvidence(ctx context.Context, observed *observe.Observation, now time.Time) (model.Plan, bool) {
	rs := observed.Revision(observed.Rollout.Status.CurrentPodHash).ReplicaSet
	if p.lastSeen.hidesChange(rs) {
		p.watchedSince = now
	}
	planned := p.Plan(&observed.Snapshot, now)
	// With no stable revision the gates are skipped, so the server has to say that there is none.
	if stable := observed.Rollout.Status.StableRS; !p.live && stable != "" && stable != planned.Status.StableRS && !observed.Revision(stable).Exists() {
		return planned, false
	}
	if planned.CountsFrom.IsZero() {
		return planned, true
	}
	if planned.Relies && !p.live && rs != nil {
		for i, key := range slices.Concat([]cluster.Key{cluster.KeyOf(cluster.ReplicaSet, rs)}, observed.RouteKeys) {
			if same, _ := p.view.Confirm(ctx, p.Live, []cluster.Key{key}); !same { // The live pass meets any error again.
				if i == 0 {
					p.watchedSince = now
				}
				return planned, false
			}
		}
	}
	if !p.watchedSince.After(planned.CountsFrom) {
		return planned, true
	}
	witness, err := observe.Witness(ctx, p.view, &observed.Snapshot)
	switch {
	case err == nil:
		p.watchedSince = time.Time{}
	case planned.Relies:
		p.Reporter.Failure(p.name, err)
		witness = model.Witness{} // Nothing vouches for that time.
	default:
		return planned, true // The next pass asks again.
	}
	observed.Witness = witness
	return p.Plan(&observed.Snapshot, now), true
}

// A sighting is the current revision's ReplicaSet as a pass last saw it.
type sighting struct {
	version    string
	generation int64
	available  int32
}

// hidesChange takes a new sighting, and reports whether the pods may have failed
// and come back since the last: something was written, and nothing differs.
func (s *sighting) hidesChange(rs *appsv1.ReplicaSet) bool {
	was := *s
	if *s = (sighting{}); rs == nil || rs.Status.AvailableReplicas < rs.Status.Replicas {
		return false // Pods that come and go have other counts to report.
	}
	*s = sighting{rs.ResourceVersion, rs.Status.ObservedGeneration, rs.Status.AvailableReplicas}
	return s.version != was.version && s.generation == was.generation && s.available == was.available && rs.Generation == s.generation
}

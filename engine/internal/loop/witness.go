package loop

import (
	"context"
	"slices"
	"time"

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
	planned := p.Plan(&observed.Snapshot, now)
	if planned.ReliesOn.IsZero() {
		return planned, true
	}
	if rs := observed.Revision(observed.Rollout.Status.CurrentPodHash).ReplicaSet; !p.live {
		for i, key := range slices.Concat([]cluster.Key{cluster.KeyOf(cluster.ReplicaSet, rs)}, observed.RouteKeys) {
			if same, _ := p.view.Confirm(ctx, p.Live, []cluster.Key{key}); !same { // The live pass meets any error again.
				if i == 0 {
					p.watchedSince = now
				}
				return planned, false
			}
		}
	}
	if !p.watchedSince.After(planned.ReliesOn) {
		return planned, true
	}
	witness, err := observe.Witness(ctx, p.view, &observed.Snapshot)
	if err != nil {
		p.Reporter.Failure(p.name, err)
		witness = &model.Witness{} // Nothing vouches for that time.
	}
	observed.Witness = witness
	return p.Plan(&observed.Snapshot, now), true
}

package plan

import (
	"time"

	"github.com/sluice-rollouts/sluice/engine/internal/model"
	"github.com/sluice-rollouts/sluice/traffic"
)

// gateTime is how long pods get to pass a load balancer's health check.
const gateTime = 2 * time.Minute

// route returns one kind of change: selectors or weights, never both. Proxies
// learn of each object separately, so they could pair a new weight with an old
// selector.
func (c *converger) route() []model.Action {
	if actions := c.pointSides(c.mayPointFirst); len(actions) > 0 {
		return actions
	}
	if c.Routing.Mode == model.Weighted {
		if actions := c.moveWeight(); len(actions) > 0 {
			return actions
		}
	}
	if actions := c.pointSides(c.maySwitch); len(actions) > 0 {
		return actions
	}
	return c.claimServices()
}

// pointSides points each side that may move at its revision.
func (c *converger) pointSides(may func(before *model.Routing, side traffic.Side, hash string) bool) []model.Action {
	var actions []model.Action
	routing := &c.Routing
	for _, side := range [...]traffic.Side{traffic.Stable, traffic.Canary} {
		hash := c.target.selects[side]
		if hash == "" || !c.misdirected(side, hash) || !may(routing, side, hash) {
			continue
		}
		for _, backend := range c.Routing.Backends {
			if backend.Side == side && backend.Hash != hash && !backend.ReadOnly {
				actions = append(actions, model.Point{Backend: backend, Hash: hash})
			}
		}
		routing = routing.WithSelector(side, hash)
	}
	return actions
}

func (c *converger) misdirected(side traffic.Side, hash string) bool {
	for _, backend := range c.Routing.Backends {
		if backend.Side == side && backend.Hash != hash && !backend.ReadOnly {
			return true
		}
	}
	return false
}

// strays reports whether a side selects some revision other than hash. One that
// selects every revision does not.
func (c *converger) strays(side traffic.Side, hash string) bool {
	for _, backend := range c.Routing.Backends {
		if backend.Side == side && backend.Hash != hash && backend.Hash != "" {
			return true
		}
	}
	return false
}

// mayPointFirst allows the moves that take no traffic from a revision by
// surprise: that of an idle backend, the narrowing of one that selects every
// revision, and the repair of drift. In blue-green it also allows the switch,
// which is all there is.
func (c *converger) mayPointFirst(before *model.Routing, side traffic.Side, hash string) bool {
	t := &c.target
	switch busy := before.Busy(side); {
	case before.Mode == model.BlueGreen:
		return !busy || c.admits(before, before.WithSelector(side, hash), "", c.waits)
	case c.strays(side, hash):
		if before.Mode == model.Unrouted {
			return c.hasPods(hash, 1)
		}
		if busy {
			return c.drifted(side, hash) && c.admits(before, before.WithSelector(side, hash), "", c.waits)
		}
		return c.mayLeave(side, hash)
	case !busy:
		// It may be serving a Deployment that this Rollout is taking over from.
		if hash == t.stable && !c.hasPods(hash, t.enough(hash, t.stablePods)) {
			return false
		}
		carriesAll := c.Revision(hash).Serving() >= max(c.Replicas, c.need(hash, before.MaxWeight))
		return before.Mode == model.Unrouted || carriesAll || c.drained(hash)
	case side == traffic.Canary && (hash != t.current || t.aborting || before.Weight(side) > t.want.Canary):
		return false // The weight is leaving.
	case side == traffic.Canary && c.Replicas > 0 && c.Revision(hash).Serving() == 0:
		return false // So are header routes and mirrors, which need a pod as a weight does.
	default:
		// A revision is sized for the weights that proxies may still hold.
		rev := c.Revision(hash)
		return c.admits(before, before.WithSelector(side, hash), "", c.waits) && (rev.Serving() >= rev.Replicas || c.drained(hash))
	}
}

// drifted reports whether a busy backend is wrong only because someone has reset
// its selector, so that putting it back passes over no step.
func (c *converger) drifted(side traffic.Side, hash string) bool {
	t := &c.target
	return side == traffic.Stable || hash == t.current && !t.aborting &&
		c.Routing.Points(side, t.stable) && c.Routing.Weight(side) <= min(t.earned, t.want.Canary)
}

// maySwitch allows the canary's backend to change revision under its traffic,
// when stable cannot take that back. It would pass over the steps, so it is
// allowed only after them.
func (c *converger) maySwitch(before *model.Routing, side traffic.Side, hash string) bool {
	t := &c.target
	if before.Mode != model.Weighted || side != traffic.Canary || !before.Busy(side) || hash != t.current || t.want.Canary < before.MaxWeight {
		return false
	}
	return c.admits(before, before.WithSelector(side, hash), "", c.waits) && settled(leaving(before), c.now, c.waits)
}

// drained reports whether proxies have stopped using a side that has no
// weight, so that it may select hash.
func (c *converger) drained(hash string) bool {
	// What a side without weight selects does not matter, so selectors' timers do not.
	weights := *c.awaited()
	weights.SettlesAt = weights.WeightsChangedAt.Add(weights.Settle)
	if !settled(&weights, c.now, c.waits) {
		return false
	}
	// Stragglers do no harm if they reach a stable revision that can carry them.
	return hash == c.target.stable && c.Revision(hash).Serving() >= c.Replicas || c.slowRoutersDone()
}

// awaited returns the routing that has to be in effect before a selector moves.
func (c *converger) awaited() *model.Routing {
	if c.target.updating() && !c.target.aborting {
		return leaving(&c.Routing)
	}
	return &c.Routing
}

// mayLeave reports whether an idle side may give up its revision for hash.
func (c *converger) mayLeave(side traffic.Side, hash string) bool {
	if !c.drained(hash) {
		return false
	}
	// Stable grows while the side drains, and those pods have a readiness gate for
	// it. They get a set time to pass that, since they may never be ready.
	stable := c.Revision(c.target.stable)
	end := c.Routing.WeightsChangedAt.Add(max(c.Routing.Settle, c.Rollout.Spec.ScaleDownDelay()) + gateTime)
	if hasReadinessGates(&c.Routing) && c.Routing.Selects(side, stable.Hash) && hash != stable.Hash && stable.Available < stable.Replicas && c.now.Before(end) {
		message := "giving the new pods of ReplicaSet " + stable.ReplicaSet.Name + " time to pass their readiness gates, before a Service leaves them"
		c.waits.add(model.Wait{Reason: model.WaitSettle, Message: message, Until: end})
		return false
	}
	return true
}

// awaitsSelector reports whether a new revision's pods would lack a readiness
// gate, because their idle backend has yet to come to them. This is the one
// thing that growth waits for, and only for a set time.
func (c *converger) awaitsSelector(hash string) bool {
	t, side := &c.target, traffic.Canary
	if !hasReadinessGates(&c.Routing) || t.held || hash != t.selects[side] || hash == t.stable || c.Routing.Share(hash, "") > 0 {
		return false
	}
	moving := !c.Routing.Busy(side) && c.strays(side, hash) && c.misdirected(side, hash)
	return moving && verified(c.awaited(), &waits{}) && !c.mayLeave(side, hash)
}

func (c *converger) hasPods(hash string, pods int32) bool {
	if c.Replicas == 0 || c.Revision(hash).Serving() >= pods {
		return true
	}
	c.waits.forPods(c.Snapshot, hash, pods)
	return false
}

// claimServices marks the Services that select the right revision already.
func (c *converger) claimServices() []model.Action {
	var actions []model.Action
	for _, backend := range c.Routing.Backends {
		if backend.Unclaimed && !backend.ReadOnly && backend.Hash != "" {
			actions = append(actions, model.Point{Backend: backend, Hash: backend.Hash})
		}
	}
	return actions
}

package plan

import (
	"github.com/sluice-rollouts/sluice/engine/internal/model"
	"github.com/sluice-rollouts/sluice/traffic"
)

// sizeBehindRoutes sizes revisions whose traffic is decided by weights or
// selectors. They grow at once, but for [converger.awaitsSelector], and shrink
// only behind their traffic.
func (c *converger) sizeBehindRoutes(sizes []size, routing []model.Action) {
	if c.Routing.Unreadable != "" {
		c.sizeBlind(sizes)
		return
	}
	c.retire(sizes)
	for i := range sizes {
		s := &sizes[i]
		floor := c.floor(s.Hash)
		if !c.target.wants(s.Hash) && changesWeights(routing) {
			floor = min(floor, s.Replicas) // No use starting pods for traffic that is leaving now.
		}
		s.goal = max(s.goal, floor)
		if s.goal > s.Replicas && !c.awaitsSelector(s.Hash) || s.goal < s.Replicas && c.mayShrink(s.goal, routing) {
			s.next = s.goal
		}
		if s.next == 0 {
			s.deadline = never
		}
	}
}

// sizeBlind follows the count while nobody knows which revision has the traffic.
func (c *converger) sizeBlind(sizes []size) {
	for i := range sizes {
		s := &sizes[i]
		s.deadline = s.Deadline
		if s.Hash != c.target.stable {
			s.goal = rescaled(s.Revision, c.Replicas)
			s.next = max(s.Replicas, s.goal)
			continue
		}
		s.next = s.goal
	}
}

// floor returns the fewest pods that a revision may have: those for the traffic
// that it has, or that has to come back to it. With 10 replicas and 25% of the
// traffic, it keeps 3 pods even when its target is 0.
func (c *converger) floor(hash string) int32 {
	t := &c.target
	share := c.Routing.Share(hash, t.stable)
	if hash == t.stable && c.Routing.Mode == model.Weighted && (!t.held || t.rescuing) {
		share = max(share, c.Routing.MaxWeight-c.waypoint().Canary)
	}
	pods := c.need(hash, share)
	if c.Replicas > 0 && c.Routing.Referenced(hash) {
		return max(1, pods)
	}
	return pods
}

// mayShrink reports whether proxies can be taken to have stopped sending more
// than the routes now say.
func (c *converger) mayShrink(to int32, routing []model.Action) bool {
	if c.Replicas == 0 {
		return true
	}
	if len(routing) > 0 || !settled(&c.Routing, c.now, c.waits) {
		return false
	}
	return to >= c.Replicas || c.slowRoutersDone()
}

// slowRoutersDone gives a slow router that cannot confirm its weights the
// scale-down delay to apply them.
func (c *converger) slowRoutersDone() bool {
	name, slow := unconfirmed(&c.Routing)
	end := c.Routing.WeightsChangedAt.Add(c.Rollout.Spec.ScaleDownDelay())
	if !slow || !c.now.Before(end) {
		return true
	}
	message := "giving " + name + " the scale-down delay to apply the last change of weights, which it cannot confirm"
	c.waits.add(model.Wait{Reason: model.WaitDelay, Message: message, Until: end})
	return false
}

// unconfirmed names a slow router that cannot confirm its weights, if there is one.
func unconfirmed(r *model.Routing) (name string, found bool) {
	for i := range r.Routers {
		if router := &r.Routers[i]; router.Slow && router.Verification.Weights == traffic.Unverifiable {
			return router.Name, true
		}
	}
	return "", false
}

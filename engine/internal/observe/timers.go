package observe

import (
	"context"
	"reflect"
	"slices"
	"time"

	"github.com/sluice-rollouts/sluice/engine/internal/cluster"
	"github.com/sluice-rollouts/sluice/engine/internal/model"
	"github.com/sluice-rollouts/sluice/traffic"
)

// timers date each change of routing from when we first saw it. What is there
// at the first look counts as just changed, so a restart only lengthens a wait.
type timers struct {
	looked    bool
	selectors []selectorTimer
	routes    []traffic.Routes
	routesAt  time.Time
	// rewritten means that we have written routes since the last look.
	rewritten bool
	unseen    unseenChanges
	// verified holds each router's last answer, if that left nothing pending.
	verified map[int]traffic.Verification
}

type selectorTimer struct {
	router     int
	name, hash string
	since      time.Time
}

// Touch notes an attempt to change routing. Someone may undo it before the next
// look, and proxies would have seen it all the same.
func (m *Memory) Touch(action model.Action) {
	m.timers.unseen.ours = true
	switch a := action.(type) {
	case model.Route:
		m.timers.rewritten = true
	case model.Point:
		if a.Hash != a.Backend.Hash {
			m.timers.selectors = slices.DeleteFunc(m.timers.selectors, func(t selectorTimer) bool {
				return t.router == a.Backend.Router && t.name == a.Backend.Name
			})
		}
	}
}

// doubt starts every timer again if routes may have changed unseen.
func (t *timers) doubt(ctx context.Context, view *cluster.View, obs *Observation, now time.Time, settle time.Duration) {
	longest := settle
	if obs.Routing.Slow() {
		longest = max(settle, obs.Rollout.Spec.ScaleDownDelay())
	}
	if t.unseen.suspect(ctx, view, obs.RouteKeys, now, longest) {
		t.routesAt, t.selectors = now, nil
	}
}

// update fills in the routing's times.
func (t *timers) update(s *model.Snapshot, now time.Time, settle time.Duration) {
	routing := &s.Routing
	if routing.Unreadable != "" {
		*t = timers{looked: true}
		return
	}
	sameRoutes := slices.EqualFunc(t.routes, routing.Routers, func(was traffic.Routes, is model.Router) bool { return same(was, is.Routes) })
	// Before the first deployment there is no traffic of ours to drain.
	fresh := !t.looked && len(s.Revisions) == 0
	if !sameRoutes || t.rewritten {
		if !fresh && (!sameRoutes || len(s.Revisions) > 1) {
			t.routesAt = now
		}
		t.routes, t.verified = t.routes[:0], nil
		for i := range routing.Routers {
			t.routes = append(t.routes, routing.Routers[i].Routes)
		}
	}
	t.looked, t.rewritten = true, false
	routing.Settle, routing.WeightsChangedAt = settle, t.routesAt
	routing.SettlesAt = t.routesAt.Add(settle)

	selectors := make([]selectorTimer, 0, 4) // Few enough to stay on the stack.
	for i := range routing.Backends {
		backend := &routing.Backends[i]
		selectors = append(selectors, selectorTimer{backend.Router, backend.Name, backend.Hash, now})
		if j := slices.IndexFunc(t.selectors, selectors[i].sameAs); j >= 0 {
			selectors[i] = t.selectors[j]
		} else {
			t.verified = nil
		}
		if backend.SettlesAt = selectors[i].since.Add(settle); backend.SettlesAt.After(routing.SettlesAt) {
			routing.SettlesAt = backend.SettlesAt
		}
	}
	t.selectors = append(t.selectors[:0], selectors...)
}

func (a selectorTimer) sameAs(b selectorTimer) bool {
	return a.router == b.router && a.name == b.name && a.hash == b.hash
}

// same compares where two sets of routes send traffic.
func same(a, b traffic.Routes) bool {
	sameSplit := func(a, b traffic.Split) bool {
		return a.Stable == b.Stable && a.Canary == b.Canary && a.Foreign == b.Foreign && slices.Equal(a.Extras, b.Extras)
	}
	return slices.EqualFunc(a.Splits, b.Splits, sameSplit) &&
		slices.EqualFunc(a.Managed, b.Managed, func(a, b traffic.ManagedRoute) bool { return reflect.DeepEqual(a, b) })
}

func (t *timers) remember(router int, v traffic.Verification) {
	if v.Weights == traffic.Pending || v.Stable == traffic.Pending {
		delete(t.verified, router)
		return
	}
	if t.verified == nil {
		t.verified = map[int]traffic.Verification{}
	}
	t.verified[router] = v
}

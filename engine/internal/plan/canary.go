package plan

import (
	"slices"

	"k8s.io/utils/ptr"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/engine/internal/model"
	"github.com/sluice-rollouts/sluice/scaling"
	"github.com/sluice-rollouts/sluice/traffic"
)

// canaryTarget is the target of the step under way.
func (st *state) canaryTarget() target {
	t := st.baseTarget()
	weight := st.weightAt(st.step())
	if !st.stable().Exists() {
		weight = st.Routing.MaxWeight // Its template went with it, so nothing else can serve.
	}
	if st.Routing.Mode == model.Unrouted {
		st.dividePods(&t, weight)
	} else {
		st.divideTraffic(&t, weight)
	}
	if st.canaryBackendMayMove() {
		t.selects[traffic.Canary] = t.current
	}
	return t
}

func (st *state) dividePods(t *target, weight int32) {
	surge, _ := st.spec.Budget(st.Replicas)
	t.currentPods, t.stablePods = scaling.Divide(st.Replicas, weight, surge > 0)
	if t.currentPods == 0 && st.Replicas > 0 && weight > 0 && st.onTrial() {
		// One replica and no surge: the only way to try the new pod is in the old one's place.
		t.currentPods, t.stablePods = 1, st.Replicas-1
	}

	// Stable is about to lose its last pods, so its Service goes to the new ones
	// as soon as they are the greater part.
	overtaken := st.current().Serving() >= max(1, st.stable().Available)
	if t.stablePods == 0 && (overtaken || st.Routing.Selects(traffic.Stable, t.current)) {
		t.selects[traffic.Stable] = t.current
	}
}

// onTrial reports whether the update has come to a gate or a timed pause that
// is meant to judge a canary with traffic.
func (st *state) onTrial() bool {
	for i, step := range st.stepsSoFar() {
		if (step.Analysis != nil || lengthOf(&step) > 0) && st.weightAt(int32(i)) > 0 {
			return true
		}
	}
	return st.checkpoint.Held
}

func (st *state) divideTraffic(t *target, weight int32) {
	canary, replicas, whole := st.spec.Strategy.Canary, st.Replicas, st.Routing.MaxWeight
	t.want = traffic.Want{Canary: weight, Extras: st.extras(), Managed: st.managedRoutes()}
	t.earned = st.weightAt(st.step() - 1)
	if st.status.PromoteFull && canary.DynamicStableScale {
		t.earned = whole
	}

	atLeastMinimum := func(pods int32) int32 {
		if pods == 0 {
			return 0
		}
		return max(pods, min(ptr.Deref(canary.MinPodsPerReplicaSet, 0), replicas))
	}
	// sized is the part of the traffic that the canary has pods for.
	sized := weight
	scale := st.canaryScale()
	switch {
	case scale == nil:
		t.currentPods = atLeastMinimum(scaling.Need(replicas, sized, whole))
	case scale.Replicas == nil:
		sized = ptr.Deref(scale.Weight, 0)
		t.currentPods = atLeastMinimum(scaling.Need(replicas, sized, whole))
	case replicas > 0:
		sized, t.currentPods = 0, *scale.Replicas
		if canary.DynamicStableScale {
			t.currentPods = atLeastMinimum(t.currentPods)
		}
	}
	if replicas > 0 && (weight > 0 || len(t.want.Managed) > 0) {
		t.currentPods = max(1, t.currentPods)
	}
	if st.checkpoint.Held { // Pods from a setCanaryScale will be needed again at once.
		t.currentPods = max(t.currentPods, min(st.current().Replicas, replicas))
	}
	if scale != nil {
		t.canaryScale = ptr.To(t.currentPods)
	}
	if canary.DynamicStableScale {
		t.stablePods = atLeastMinimum(scaling.Need(replicas, whole-min(sized, weight), whole))
	}
}

// canaryBackendMayMove reports whether the canary's backend may select the
// current revision. People call that Service directly, so it normally waits
// for a pod. A ping-pong Service is idle, and readiness gates need it first.
func (st *state) canaryBackendMayMove() bool {
	return st.current().Serving() > 0 || st.Replicas == 0 ||
		st.Routing.Selects(traffic.Canary, st.status.CurrentPodHash) ||
		st.spec.Strategy.Canary.PingPong != nil || hasReadinessGates(&st.Routing)
}

// weightAt returns the canary's weight at a step: that of the last setWeight.
func (st *state) weightAt(index int32) int32 {
	if index >= st.stepCount() && !st.checkpoint.Held {
		return st.Routing.MaxWeight
	}
	for index = min(index, st.stepCount()-1); index >= 0; index-- {
		if weight := st.steps()[index].SetWeight; weight != nil {
			return *weight
		}
	}
	return 0
}

// stepsSoFar returns the steps whose scale and routes are in force: those up to
// and including the one under way, and none once all are done.
func (st *state) stepsSoFar() []v1alpha1.CanaryStep {
	if st.step() == st.stepCount() {
		return nil
	}
	return st.steps()[:st.step()+1]
}

// canaryScale returns the setCanaryScale in force, if any.
func (st *state) canaryScale() *v1alpha1.SetCanaryScale {
	for _, step := range slices.Backward(st.stepsSoFar()) {
		if scale := step.SetCanaryScale; scale != nil {
			if scale.MatchTrafficWeight || scale.Replicas == nil && scale.Weight == nil {
				return nil
			}
			return scale
		}
	}
	return nil
}

// managedRoutes returns the header routes and mirrors that are due, in order of
// precedence. The last step that names a route defines it, or removes it.
func (st *state) managedRoutes() []traffic.ManagedRoute {
	var due []traffic.ManagedRoute
	for _, managed := range st.spec.Strategy.Canary.TrafficRouting.ManagedRoutes {
		route, present := traffic.ManagedRoute{}, false
		for _, step := range st.stepsSoFar() {
			if header := step.SetHeaderRoute; header != nil && header.Name == managed.Name {
				route, present = traffic.ManagedRoute{Name: header.Name, Header: header}, len(header.Match) > 0
			}
			if mirror := step.SetMirrorRoute; mirror != nil && mirror.Name == managed.Name {
				route, present = traffic.ManagedRoute{Name: mirror.Name, Mirror: mirror}, len(mirror.Match) > 0
			}
		}
		if present {
			due = append(due, route)
		}
	}
	return due
}

func (st *state) dynamicStableScale() bool {
	canary := st.spec.Strategy.Canary
	return canary != nil && canary.DynamicStableScale
}

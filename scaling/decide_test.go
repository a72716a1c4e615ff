package scaling

import (
	"math"
	"strconv"
	"testing"
	"time"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// A gauge is a metric with a target of 1, and how it reads at a load.
type gauge struct {
	spec   autoscalingv2.MetricSpec
	status func(autoscalingv2.MetricValueStatus) autoscalingv2.MetricStatus
	// spreads divides the load by the pods. Otherwise the ratio is load/8.
	spreads bool
	load    float64
}

var one = resource.MustParse("1")

func ofPods(name corev1.ResourceName, spreads bool, load float64) gauge {
	return gauge{
		autoscalingv2.MetricSpec{Resource: &autoscalingv2.ResourceMetricSource{Name: name, Target: autoscalingv2.MetricTarget{AverageUtilization: new(int32(100))}}},
		func(v autoscalingv2.MetricValueStatus) autoscalingv2.MetricStatus {
			return autoscalingv2.MetricStatus{Resource: &autoscalingv2.ResourceMetricStatus{Name: name, Current: v}}
		}, spreads, load,
	}
}

func cpu() gauge    { return ofPods(corev1.ResourceCPU, true, 7.5) }
func memory() gauge { return ofPods(corev1.ResourceMemory, false, 6.4) }

func custom(spreads bool, load float64) gauge {
	return gauge{
		autoscalingv2.MetricSpec{Pods: &autoscalingv2.PodsMetricSource{Target: autoscalingv2.MetricTarget{AverageValue: &one}}},
		func(v autoscalingv2.MetricValueStatus) autoscalingv2.MetricStatus {
			return autoscalingv2.MetricStatus{Pods: &autoscalingv2.PodsMetricStatus{Current: v}}
		}, spreads, load,
	}
}

func external(target autoscalingv2.MetricTarget, spreads bool, load float64) gauge {
	return gauge{
		autoscalingv2.MetricSpec{External: &autoscalingv2.ExternalMetricSource{Target: target}},
		func(v autoscalingv2.MetricValueStatus) autoscalingv2.MetricStatus {
			return autoscalingv2.MetricStatus{External: &autoscalingv2.ExternalMetricStatus{Current: v}}
		}, spreads, load,
	}
}

var (
	value        = autoscalingv2.MetricTarget{Type: autoscalingv2.ValueMetricType, Value: &one}
	averageValue = autoscalingv2.MetricTarget{Type: autoscalingv2.AverageValueMetricType, AverageValue: &one}
)

// A world is a routed canary of 8 replicas under an HPA of 8 to 40, second by second.
type world struct {
	*testing.T
	Input
	Decision
	now    time.Time
	gauges []gauge
	// weight is the canary's. period is the HPA's, and age that of its samples.
	weight      int32
	period, age int
	// pinned has the HPA take readings, and leave spec.replicas as it is.
	pinned bool
	// unrouted has the canary's pods replace stable's. missing are gone meanwhile.
	unrouted bool
	missing  int32

	pods, proposals []int32 // one for each second
	peak            int32
}

func newWorld(t *testing.T, gauges ...gauge) *world {
	t.Helper()
	w := &world{T: t, now: time.Unix(1e9, 0), gauges: gauges, period: 1}
	w.Input.Replicas, w.SizedFor, w.Decision.Replicas, w.Writer = 8, 8, 8, ByUser
	w.HPA = &autoscalingv2.HorizontalPodAutoscaler{Spec: autoscalingv2.HorizontalPodAutoscalerSpec{MinReplicas: new(int32(8)), MaxReplicas: 40}}
	for _, g := range gauges {
		w.HPA.Spec.Metrics = append(w.HPA.Spec.Metrics, g.spec)
	}
	w.run(45)
	return w
}

func (w *world) count() int32 { return w.Decision.Replicas }

func (w *world) run(seconds int) {
	for range seconds {
		w.now = w.now.Add(time.Second)
		w.decide()
		w.pods = append(w.pods, w.Ready)
		if len(w.pods)%w.period == 0 {
			w.sync()
		}
	}
}

func (w *world) decide() {
	w.Extra = w.weight > 0
	w.Ready = w.count() + Need(w.count(), w.weight, 100)
	if w.unrouted {
		w.Ready = w.count()
	}
	w.Ready -= w.missing
	w.Asked = w.Ready
	w.Decision = Decide(w.Input, w.now)
	w.Input.Record, w.Input.History = w.Decision.Record, w.Decision.History
	w.ObservedGeneration = strconv.FormatInt(w.Generation, 10)
	w.SizedFor, w.peak = w.count(), max(w.peak, w.count())
	if (w.count() != w.Input.Replicas) != (w.Reason != "") {
		w.Fatalf("the count is %d and spec.replicas %d, with the reason %q", w.count(), w.Input.Replicas, w.Reason)
	}
}

// sync is one period of the HPA, by the controller manager's formulas.
func (w *world) sync() {
	if w.HPA == nil || w.Input.Replicas == 0 {
		return
	}
	spec := w.Input.Replicas
	status := autoscalingv2.HorizontalPodAutoscalerStatus{CurrentReplicas: spec}
	var proposal int32
	for _, g := range w.gauges {
		ratio, pods := g.load/8, float64(w.Ready)
		if g.spec.External != nil && g.spec.External.Target.AverageValue != nil {
			ratio, pods = g.load/float64(spec), float64(spec)
		} else if g.spreads {
			ratio = g.load / float64(w.pods[max(0, len(w.pods)-1-w.age)])
		}
		reading := resource.NewMilliQuantity(int64(ratio*1000), resource.DecimalSI)
		status.CurrentMetrics = append(status.CurrentMetrics,
			g.status(autoscalingv2.MetricValueStatus{Value: reading, AverageValue: reading, AverageUtilization: new(int32(ratio * 100))}))
		if math.Abs(ratio-1) <= 0.1 {
			proposal = max(proposal, spec)
		} else {
			proposal = max(proposal, podsFor(ratio*pods))
		}
	}
	w.proposals = append(w.proposals, proposal)
	window := int(w.down().window.Seconds()) / w.period
	for _, earlier := range w.proposals[max(0, len(w.proposals)-1-window):] {
		proposal = max(proposal, earlier)
	}
	if w.pinned || proposal > spec && w.up().disabled || proposal < spec && w.down().disabled {
		proposal = spec
	}
	status.DesiredReplicas = w.clamp(proposal)
	w.HPA.Status = status
	w.write(status.DesiredReplicas, ByHPA)
}

func (w *world) write(replicas int32, by Writer) {
	if replicas != w.Input.Replicas {
		w.Input.Replicas, w.Writer = replicas, by
		w.Generation++
	}
}

func (w *world) scaleLoad(factor float64) {
	for i := range w.gauges {
		w.gauges[i].load *= factor
	}
}

func (w *world) restart() { w.Input.History = History{} }

func (w *world) want(when string, count int32, reason string) {
	w.Helper()
	if w.count() != count || w.Reason != reason {
		w.Fatalf("%s the count is %d (%q) with spec.replicas %d, want %d (%q)", when, w.count(), w.Reason, w.Input.Replicas, count, reason)
	}
}

func (w *world) behave(up, down autoscalingv2.HPAScalingRules) {
	w.HPA.Spec.Behavior = &autoscalingv2.HorizontalPodAutoscalerBehavior{ScaleUp: &up, ScaleDown: &down}
}

func window(seconds int32) autoscalingv2.HPAScalingRules {
	return autoscalingv2.HPAScalingRules{StabilizationWindowSeconds: &seconds}
}

var paces = map[string]struct{ period, age int }{"a fast HPA": {1, 0}, "a default HPA on old samples": {15, 14}}

// A reading over 6 pods, counted against the 8 that are back, would call for 10.
func TestALateReadingOfADipInPodsIsNoLoad(t *testing.T) {
	dip := func(t *testing.T, unrouted bool, g gauge) *world {
		t.Helper()
		w := newWorld(t, g)
		w.weight, w.unrouted, w.pinned = 25, unrouted, true
		w.run(45)
		w.age, w.missing = 5, 3
		w.run(2)
		w.missing = 0
		w.run(10)
		if w.peak != 8 {
			t.Fatalf("the count went to %d, want 8", w.peak)
		}
		return w
	}
	for name, g := range map[string]gauge{"CPU": cpu(), "requests for each pod": custom(true, 7.5)} {
		t.Run(name+" behind a router", func(t *testing.T) { dip(t, false, g) })
		t.Run(name+", and what the HPA then asks for is followed at once", func(t *testing.T) {
			w := dip(t, true, g)
			w.age, w.pinned = 0, false
			w.scaleLoad(2)
			w.run(2)
			w.want("after the load doubled", 15, "")
		})
	}
}

func TestASteadyLoadKeepsItsCountThroughAnUpdate(t *testing.T) {
	for name, gauges := range map[string][]gauge{
		"CPU":                       {cpu()},
		"CPU that is all overhead":  {ofPods(corev1.ResourceCPU, false, 7.2)},
		"memory":                    {memory()},
		"CPU and memory":            {cpu(), memory()},
		"requests for each pod":     {custom(true, 7.5)},
		"heap of each pod":          {custom(false, 6.4)},
		"heap at its target":        {custom(false, 8)},
		"a Value":                   {external(value, false, 6.4)},
		"a Value that pods relieve": {external(value, true, 7.5)},
		"an AverageValue":           {external(averageValue, true, 7.5)},
		"that and memory":           {external(averageValue, true, 7.5), memory()},
	} {
		for pace, p := range paces {
			t.Run(name+" under "+pace, func(t *testing.T) {
				w := newWorld(t, gauges...)
				w.period, w.age = p.period, p.age
				for _, step := range []struct{ weight, seconds int }{{25, 7}, {75, 100}, {100, 40}, {0, 200}} {
					w.weight = int32(step.weight)
					w.run(step.seconds)
					if step.weight >= 75 {
						w.restart()
					}
				}
				w.run(99)
				if w.peak != 8 {
					t.Errorf("the count reached %d, want 8 until the scale-down window has passed", w.peak)
				}
				w.run(33)
				w.want("after the scale-down window", w.Input.Replicas, "")
				if recall(&w.Input).Correcting {
					t.Error("the count still comes from the metrics")
				}
			})
		}
	}
}

func TestADoubledLoadDoublesTheCount(t *testing.T) {
	for name, g := range map[string]gauge{
		"CPU":                       cpu(),
		"memory that spreads":       ofPods(corev1.ResourceMemory, true, 7.5),
		"requests for each pod":     custom(true, 7.5),
		"a Value that pods relieve": external(value, true, 7.5),
		"an AverageValue":           external(averageValue, true, 7.5),
	} {
		for pace, p := range paces {
			for _, weight := range []int32{25, 75, 100} {
				t.Run(name+" under "+pace+" at weight "+strconv.Itoa(int(weight)), func(t *testing.T) {
					w := newWorld(t, g)
					w.period, w.age, w.weight = p.period, p.age, weight
					w.run(2*p.period + 1)
					w.scaleLoad(2)
					w.run(p.period + 1)
					if w.count() != 15 {
						t.Errorf("one period later the count is %d, want 15", w.count())
					}
					w.run(400)
					if w.peak != 15 || w.count() != 15 {
						t.Errorf("the count reached %d and ended at %d, want 15", w.peak, w.count())
					}
				})
			}
		}
	}
}

func TestAReadingThatMayBeOldWaitsOutTheLag(t *testing.T) {
	for name, disturb := range map[string]func(*world){
		"the load doubles as the pods come": func(w *world) { w.decide(); w.pods = append(w.pods, w.Ready) },
		"the controller restarts":           func(w *world) { w.run(5); w.restart() },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, cpu())
			w.weight = 75
			disturb(w)
			w.scaleLoad(2)
			w.sync()
			w.run(28)
			w.want("within the lag", 8, "")
			if wait := w.WakeAt.Sub(w.now); wait <= 0 || wait > 3*time.Second {
				t.Errorf("the next decision is due in %s, want at the end of the lag", wait)
			}
			w.run(3)
			if w.count() != 15 {
				t.Errorf("after the lag the count is %d, want 15", w.count())
			}
		})
	}
}

func TestAReadingAheadOfTheReplicaSetsDoesNotMakeAMetricFlat(t *testing.T) {
	w := newWorld(t, cpu())
	w.weight = 75
	w.pods = append(w.pods, 14)
	w.Ready = 14
	w.sync()
	w.Extra, w.Asked, w.Ready = true, 14, 8
	w.Input.History = Decide(w.Input, w.now).History

	w.run(60)
	w.scaleLoad(2)
	w.run(2)
	if w.count() != 15 {
		t.Errorf("at twice the load the count is %d, want 15", w.count())
	}
}

func TestAFlatMetricGrowsTheCountOncePerLag(t *testing.T) {
	w := newWorld(t, memory())
	w.weight = 75
	w.run(5)
	w.scaleLoad(2)
	w.run(25)
	w.want("at 1.6 times the target", 13, "UpdateInProgress")
	w.run(120)
	w.want("in the end", 40, "")
}

func TestTheCountFallsOnlyForALastingDrop(t *testing.T) {
	w := newWorld(t, cpu())
	w.behave(window(0), window(0))
	w.HPA.Spec.MinReplicas, w.weight = new(int32(1)), 75
	w.run(5)
	w.scaleLoad(0.5)
	w.run(25)
	w.want("soon after the drop", 8, "UpdateInProgress")
	w.run(10)
	w.want("later", 4, "")
}

func TestLimitsAndBehaviourHoldMidUpdate(t *testing.T) {
	disabled := autoscalingv2.HPAScalingRules{SelectPolicy: ptr.To(autoscalingv2.DisabledPolicySelect)}
	annotate := func(key string) func(*world) {
		return func(w *world) {
			w.ScaledObject = &kedav1alpha1.ScaledObject{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{key: "true"}}}
		}
	}
	tests := map[string]struct {
		change  func(*world)
		load    float64
		seconds int
		want    int32
	}{
		"a higher minimum":         {func(w *world) { w.HPA.Spec.MinReplicas = new(int32(11)) }, 1, 1, 11},
		"a lower maximum":          {func(w *world) { w.HPA.Spec.MaxReplicas = 5 }, 1, 1, 5},
		"the maximum caps growth":  {func(w *world) { w.HPA.Spec.MaxReplicas = 12 }, 2, 60, 12},
		"scaling up is disabled":   {func(w *world) { w.behave(disabled, window(0)) }, 2, 60, 8},
		"scaling down is disabled": {func(w *world) { w.behave(window(0), disabled) }, 0.2, 400, 8},
		"within a scale-up window": {func(w *world) { w.behave(window(60), window(0)) }, 2, 55, 8},
		"after a scale-up window":  {func(w *world) { w.behave(window(60), window(0)) }, 2, 65, 15},
		"within the down window":   {func(*world) {}, 0.2, 290, 8},
		"after the down window":    {func(*world) {}, 0.2, 310, 2},
		"a wide tolerance":         {func(w *world) { w.behave(autoscalingv2.HPAScalingRules{Tolerance: &one}, window(0)) }, 2, 60, 8},
		"paused-scale-out":         {annotate(kedav1alpha1.PausedScaleOutAnnotation), 2, 60, 8},
		"paused-scale-in":          {annotate(kedav1alpha1.PausedScaleInAnnotation), 0.2, 400, 8},
		"a user asks for more":     {func(w *world) { w.write(12, ByUser) }, 1, 1, 12},
		"zero":                     {func(w *world) { w.write(0, ByUnknown) }, 1, 1, 0},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, cpu())
			w.HPA.Spec.MinReplicas, w.weight = new(int32(1)), 75
			w.run(5)
			tt.change(w)
			w.scaleLoad(tt.load)
			w.run(tt.seconds)
			if w.count() != tt.want {
				t.Errorf("the count is %d, want %d", w.count(), tt.want)
			}
		})
	}
}

func TestALoweredCountIsHeldForAMinute(t *testing.T) {
	// The HPA holds 20, and then stops syncing.
	at20 := func(t *testing.T) *world {
		t.Helper()
		w := newWorld(t, external(averageValue, true, 20))
		w.want("at first", 20, "")
		w.period = math.MaxInt
		return w
	}
	const held = "LoweredByAnotherWriter"

	t.Run("through a restart, and no longer", func(t *testing.T) {
		w := at20(t)
		w.write(2, ByUser)
		w.run(30)
		w.restart()
		w.run(30)
		w.want("after 59 s", 20, held)
		w.run(1)
		w.want("after 60 s", 2, "")
	})
	t.Run("until the HPA is back", func(t *testing.T) {
		w := at20(t)
		w.write(2, ByUnknown)
		w.run(1)
		w.write(8, ByHPA)
		w.run(1)
		w.want("on its way", 20, held)
		w.write(22, ByHPA)
		w.run(1)
		w.want("once it is", 22, "")
	})
	t.Run("if only the HPA's answer was seen", func(t *testing.T) {
		w := at20(t)
		w.write(8, ByHPA)
		w.HPA.Status.CurrentReplicas, w.HPA.Status.DesiredReplicas = 2, 8
		w.run(1)
		w.want("then", 20, held)
	})
	t.Run("within the maximum", func(t *testing.T) {
		w := at20(t)
		w.write(2, ByUser)
		w.HPA.Spec.MaxReplicas = 10
		w.run(1)
		w.want("then", 10, held)
	})

	for name, lower := range map[string]func(*world){
		"the HPA":                      func(w *world) { w.write(2, ByHPA) },
		"an HPA that has another name": func(w *world) { w.write(2, ByUnknown); w.HPA.Status.DesiredReplicas = 2 },
		"no autoscaler":                func(w *world) { w.write(2, ByUser); w.HPA = nil },
		"KEDA's idle count": func(w *world) {
			w.write(2, ByUnknown)
			w.ScaledObject = &kedav1alpha1.ScaledObject{Spec: kedav1alpha1.ScaledObjectSpec{IdleReplicaCount: new(int32(2))}}
		},
		"KEDA's paused count": func(w *world) {
			w.write(2, ByUnknown)
			w.ScaledObject = &kedav1alpha1.ScaledObject{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{kedav1alpha1.PausedReplicasAnnotation: "2"}}}
		},
	} {
		t.Run("not for "+name, func(t *testing.T) {
			w := at20(t)
			lower(w)
			w.run(1)
			w.want("at once", 2, "")
		})
	}
}

func TestAPauseFreezesThePodsAndNotAMisledCount(t *testing.T) {
	w := newWorld(t, memory())
	w.weight = 75
	w.run(5)
	w.HPA, w.ScaledObject = nil, &kedav1alpha1.ScaledObject{}
	w.run(60)
	w.want("while paused", 8, "AutoscalerPaused")
	w.write(5, ByUser)
	w.run(1)
	w.want("once a user has scaled it", 5, "")
}

func TestKEDAsFallbackForAValue(t *testing.T) {
	// The gauge's metric has no name.
	fallingBack := func(t *testing.T, health kedav1alpha1.HealthStatusType) *world {
		t.Helper()
		w := newWorld(t, external(value, false, 6.4))
		w.weight = 75
		w.run(60)
		w.ScaledObject = &kedav1alpha1.ScaledObject{Status: kedav1alpha1.ScaledObjectStatus{
			Conditions: kedav1alpha1.Conditions{{Type: kedav1alpha1.ConditionFallback, Status: metav1.ConditionTrue}},
			Health:     map[string]kedav1alpha1.HealthStatus{"": {Status: health}},
		}}
		return w
	}
	t.Run("is followed, and teaches nothing about the metric", func(t *testing.T) {
		w := fallingBack(t, kedav1alpha1.HealthStatusFailing)
		w.gauges[0] = external(value, true, 20)
		w.sync()
		w.run(120)
		w.want("with a fallback of 20", 20, "")

		w.ScaledObject, w.gauges[0] = &kedav1alpha1.ScaledObject{}, external(value, false, 6.4)
		if w.run(120); w.peak != 20 {
			t.Errorf("back at 80%% of the target the count reached %d, want at most 20", w.peak)
		}
	})
	t.Run("leaves a healthy trigger as it was", func(t *testing.T) {
		w := fallingBack(t, kedav1alpha1.HealthStatusHappy)
		w.run(120)
		w.want("while another trigger falls back", 8, "UpdateInProgress")
	})
}

func TestAStalledHPAsLastReadingIsNotActedOnForEver(t *testing.T) {
	for name, g := range map[string]gauge{"CPU": cpu(), "memory": memory(), "a Value": external(value, false, 6.4)} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, g)
			w.weight = 75
			w.run(60)
			w.scaleLoad(2)
			w.run(1)
			w.period = math.MaxInt
			if w.run(600); w.peak > max(15, w.Input.Replicas) {
				t.Errorf("the count reached %d; the load is 15, and the HPA last asked for %d", w.peak, w.Input.Replicas)
			}
		})
	}
}

func TestRatePoliciesPaceWhatTheHPADoesNotSee(t *testing.T) {
	type policy = autoscalingv2.HPAScalingPolicy
	twoPods := policy{Type: autoscalingv2.PodsScalingPolicy, Value: 2, PeriodSeconds: 60}
	half := policy{Type: autoscalingv2.PercentScalingPolicy, Value: 50, PeriodSeconds: 60}
	tests := map[string]struct {
		policies []policy
		choice   autoscalingv2.ScalingPolicySelect
		// up and down are the count in each minute, once the load has doubled or all but gone.
		up, down []int32
	}{
		"pods":         {policies: []policy{twoPods}, up: []int32{10, 12, 14, 14}, down: []int32{6, 4, 2, 1}},
		"percent":      {policies: []policy{half}, up: []int32{12, 15, 15}, down: []int32{4, 2, 1}},
		"the greatest": {policies: []policy{twoPods, half}, up: []int32{12, 15}, down: []int32{4, 2, 1}},
		"the least":    {policies: []policy{twoPods, half}, choice: autoscalingv2.MinChangePolicySelect, up: []int32{10, 12}, down: []int32{6, 4, 2, 1}},
	}
	for name, tt := range tests {
		for load, counts := range map[float64][]int32{2: tt.up, 0.1: tt.down} {
			t.Run(name+" at load "+strconv.FormatFloat(load, 'g', -1, 64), func(t *testing.T) {
				w := newWorld(t, cpu())
				rules := window(0)
				rules.Policies, rules.SelectPolicy = tt.policies, &tt.choice
				w.behave(rules, rules)
				w.HPA.Spec.MinReplicas, w.weight, w.pinned = new(int32(1)), 75, true
				w.run(60)
				w.scaleLoad(load)
				w.run(45)
				for minute, want := range counts {
					if w.count() != want {
						t.Fatalf("in minute %d the count is %d, want %d", minute, w.count(), want)
					}
					w.run(60)
				}
			})
		}
	}
}

func TestARecordFromBeforeAnotherControllerIsIgnored(t *testing.T) {
	w := newWorld(t, memory())
	w.weight = 75
	w.run(5)
	w.write(30, ByHPA)
	w.SizedFor, w.ObservedGeneration = 30, strconv.FormatInt(w.Generation, 10)
	w.decide()
	w.want("on taking over", 30, "")
}

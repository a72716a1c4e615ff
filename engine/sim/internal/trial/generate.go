package trial

import (
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/engine/internal/model"
	"github.com/sluice-rollouts/sluice/engine/sim/internal/world"
)

const (
	ms     = world.Span(time.Millisecond)
	second = world.Span(time.Second)
)

// A generator draws one scenario.
type generator struct {
	*rand.Rand
	scenario *Scenario
	// routed is the part of a routed canary that edits keep, or nil if there are no routers.
	routed   *v1alpha1.CanaryStrategy
	strategy v1alpha1.RolloutStrategy
	versions []string
	// weighsExperiment means that some step so far gives an experiment traffic.
	weighsExperiment bool
	// kinds are those that the engine reads.
	kinds []string
}

// Generate returns the scenario of a seed.
func Generate(seed uint64) *Scenario {
	g := generator{Rand: rand.New(rand.NewPCG(seed, 0x51c1ce)), scenario: &Scenario{}}
	g.kinds = []string{"Rollout", "ReplicaSet", "ReplicaSet", "AnalysisRun", "Service"}
	g.drawSpec()
	g.drawConditions()
	g.drawCues()
	return g.scenario
}

func (g *generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func pick[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

// maybe returns one of the choices once in n times, and otherwise nil.
func maybe[T any](g *generator, n int, choices ...T) *T {
	if g.oneIn(n) {
		return new(pick(g, choices...))
	}
	return nil
}

func (g *generator) replicas() int32 { return pick[int32](g, 0, 1, 1, 2, 2, 3, 3, 4, 5, 7, 10) }

func (g *generator) load() int32 { return pick[int32](g, 5, 20, 28, 42, 75) }

func (g *generator) drawConditions() {
	c := &g.scenario.Conditions
	c.Noise = g.Uint64N(1 << 32)
	c.Settle = pick(g, second, 3*second)
	c.ProxyLag, c.BalancerLag = c.Settle, c.Settle
	c.Startup = pick(g, 0, 300*ms, 2*second, 5*second)
	c.SyncLag = pick(g, 0, 0, 0, 20*ms, 500*ms)
	c.Flaps = 1 + g.IntN(2)
	for range pick(g, 0, 0, 1, 1, 2) {
		if c.WatchLag == nil {
			c.WatchLag = map[string]world.Span{}
		}
		c.WatchLag[pick(g, g.kinds...)] = pick(g, 50*ms, second, 4*second)
	}
	if g.oneIn(8) {
		metrics := pick(g, []string{"cpu"}, []string{"memory"}, []string{"cpu", "memory"}, []string{"requests"})
		g.scenario.Autoscaling = &world.Autoscaling{Metrics: metrics, Min: pick[int32](g, 1, 2, 4), Max: pick[int32](g, 6, 16), Load: g.load()}
	}
	if g.routed != nil {
		g.drawBalancer(c)
	}
	g.scenario.Window, g.scenario.Finite = pick(g, 0, 0, 2*second, 30*second), g.oneIn(3)
	for range g.IntN(4) {
		takes := pick(g, 0, second, 5*second, 20*second, 900*second)
		phase := pick(g, v1alpha1.AnalysisPhaseSuccessful, v1alpha1.AnalysisPhaseSuccessful, v1alpha1.AnalysisPhaseSuccessful,
			v1alpha1.AnalysisPhaseFailed, v1alpha1.AnalysisPhaseError, v1alpha1.AnalysisPhaseInconclusive)
		g.scenario.Verdicts = append(g.scenario.Verdicts, world.Verdict{Phase: phase, Measures: pick(g, takes/2, takes), Takes: takes})
	}
}

// drawBalancer makes load balancers as slow as the engine promises to bear: any
// length if they can be asked, and otherwise the scale-down delay.
func (g *generator) drawBalancer(c *world.Conditions) {
	c.BalancerLag = pick(g, 0, c.Settle, 8*second)
	if g.routed.TrafficRouting.ALB == nil {
		return
	}
	if c.VerifyALB = g.oneIn(3); !c.VerifyALB && g.routed.ScaleDownDelaySeconds != nil {
		c.BalancerLag = min(c.BalancerLag, max(c.Settle, world.Span(*g.routed.ScaleDownDelaySeconds)*second))
	}
}

// drawCues begins an update, and then lets users and faults loose on it.
func (g *generator) drawCues() {
	s := g.scenario
	if g.oneIn(12) {
		s.First = "v1" + pick(g, world.CrashLoop, world.Slow)
	}
	g.versions = []string{s.rollout().Spec.Template.Annotations[world.VersionAnnotation]}
	switch n := g.IntN(8); {
	case n == 0:
	case n == 1 && len(model.Gates(&s.Spec.Strategy)) > 0:
		g.drawBlindSpot()
	default:
		s.Cues = append(s.Cues, Cue{Writes: AtRest, Act: g.release()})
	}
	// Some scenarios are all edits and some nearly all faults.
	faults := pick(g, 0, 3, 5, 7)
	for range 1 + g.IntN(8) {
		cue := Cue{Writes: pick(g, 0, 0, 1, 2, 3, 4, 6, 9, 14, AtRest), Wait: pick(g, 0, 0, 0, 3*ms, 100*ms, 900*ms, 2500*ms, 6*second)}
		if g.IntN(10) < faults {
			cue.Act = g.fault()
		} else {
			cue.Act = g.userAct()
		}
		s.Cues = append(s.Cues, cue)
		if cue.Do == world.Stall && !g.oneIn(3) {
			s.Cues = append(s.Cues, Cue{Writes: g.IntN(3), Act: g.changeOf(cue.Name)})
		}
	}
	s.Promotes = pick(g, 0, 1, 4)
}

// drawBlindSpot releases a revision that fails its requests, and takes its pods
// away at a time when a gate may be measuring.
func (g *generator) drawBlindSpot() {
	g.versions = append(g.versions, "v2"+world.Faulty)
	outage := world.Act{Do: world.FailPods, Name: "current", Count: 10, For: pick(g, 2*second, 5*second, 40*second)}
	g.scenario.Cues = append(g.scenario.Cues,
		Cue{Writes: AtRest, Act: world.Act{Do: world.Release, Name: "v2" + world.Faulty}},
		Cue{Writes: 4 + g.IntN(8), Wait: pick(g, 0, 500*ms, 3*second, 8*second), Act: outage})
}

func (g *generator) release() world.Act {
	version := "v" + strconv.Itoa(len(g.versions)+1)
	if g.oneIn(5) {
		version += pick(g, world.CrashLoop, world.CrashLoop, world.Slow, world.Flapping)
	} else if g.oneIn(4) {
		version += world.Faulty
	}
	g.versions = append(g.versions, version)
	return world.Act{Do: world.Release, Name: version}
}

func (g *generator) userAct() world.Act {
	switch n := g.IntN(20); {
	case n < 2:
		return g.release()
	case n < 4:
		return world.Act{Do: world.Release, Name: pick(g, g.versions...)}
	case n < 6 && g.scenario.Autoscaling != nil:
		return world.Act{Do: world.Load, Count: g.load()}
	case n < 7:
		return world.Act{Do: world.Scale, Count: g.replicas()}
	case n < 9:
		return world.Act{Do: world.Edit, Strategy: g.editedStrategy()}
	case n < 11:
		return world.Act{Do: world.Revert, Name: g.revertible()}
	case n < 18:
		return world.Act{Do: pick(g, world.Promote, world.Promote, world.PromoteFull, world.Abort, world.Abort, world.Retry, world.Pause)}
	default:
		return world.Act{Do: pick(g, world.Resume, world.SkipStep, world.Retry, world.Restart, world.Terminate)}
	}
}

// changeOf returns an act that changes an object of a kind, for a stalled watch to miss.
func (g *generator) changeOf(kind string) world.Act {
	switch kind {
	case "Experiment":
		return world.Act{Do: world.FailPods, Name: pick(g, "experiment", "current"), Count: 10, For: 20 * second}
	case "ReplicaSet":
		return world.Act{Do: world.FailPods, Name: pick(g, "stable", "current"), Count: pick[int32](g, 1, 10), For: 20 * second}
	case "AnalysisRun":
		return world.Act{Do: world.Terminate}
	case "Rollout", "HorizontalPodAutoscaler":
		return g.userAct()
	default:
		return world.Act{Do: world.Revert, Name: kind}
	}
}

func (g *generator) revertible() string {
	if kind := pick(g, g.kinds...); kind != "ReplicaSet" && kind != "AnalysisRun" {
		return kind
	}
	return g.kinds[len(g.kinds)-1]
}

func (g *generator) fault() world.Act {
	length := pick(g, 500*ms, 2*second, 5*second, 12*second)
	role := pick(g, "stable", "current")
	switch n := g.IntN(40); {
	case n < 7:
		return world.Act{Do: world.FailPods, Name: role, Count: pick[int32](g, 1, 1, 2, 10), For: length * pick[world.Span](g, 1, 4)}
	case n < 9:
		return world.Act{Do: world.Quota, Count: g.Int32N(3), For: 3 * length}
	case n < 16:
		return world.Act{Do: world.Stall, Name: pick(g, append(g.kinds, "HorizontalPodAutoscaler")...), For: length}
	case n < 19:
		return world.Act{Do: world.Deny, Name: pick(g, append(g.kinds, "Pod")...), For: length}
	case n < 27:
		return world.Act{Do: pick(g, world.Conflict, world.TimeOut, world.TimeOut, world.Drop), Skip: g.Int32N(4), Count: 1 + g.Int32N(3)}
	case n < 33:
		return world.Act{Do: pick(g, world.Crash, world.Crash, world.Reboot), Skip: g.Int32N(4), For: pick(g, 0, length)}
	case n < 37:
		return world.Act{Do: world.Usurp, For: length}
	case n < 39:
		return world.Act{Do: world.Break, Name: pick(g, "AnalysisTemplate", "VirtualService"), For: length}
	default:
		return world.Act{Do: world.DeleteRevision, Name: role}
	}
}

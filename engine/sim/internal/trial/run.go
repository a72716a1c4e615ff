package trial

import (
	"runtime/debug"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/engine/internal/cluster"
	"github.com/sluice-rollouts/sluice/engine/internal/guard"
	"github.com/sluice-rollouts/sluice/engine/internal/loop"
	"github.com/sluice-rollouts/sluice/engine/sim/internal/oracle"
	"github.com/sluice-rollouts/sluice/engine/sim/internal/world"
)

// maxPasses is far more than any scenario needs, so reaching it means a loop.
const maxPasses = 2000

// Options change how a scenario is run.
type Options struct {
	// Rewire puts a deliberate bug into the engine.
	Rewire func(*loop.Loop)
	// Trace keeps an account of everything that happens.
	Trace bool
}

// A Trial is one run of a scenario.
type Trial struct {
	*world.World
	Oracle oracle.Oracle

	verdicts []world.Verdict
	window   world.Span
	finite   bool
	trace    *trace
}

// Run plays a scenario to its end, or to its first violation.
func Run(s *Scenario, opts Options) (t *Trial) {
	t = Start(s, opts)
	defer func() {
		if cause := recover(); cause != nil {
			t.Oracle.Fail(oracle.Panic, "%v\n%s", cause, debug.Stack())
		}
	}()
	for _, cue := range s.Cues {
		end := t.Writes() + cue.Writes
		t.Until(func() bool { return t.Writes() >= end })
		t.Wait(time.Duration(cue.Wait))
		t.Do(cue.Act)
	}
	t.Finish(s.Promotes)
	return t
}

// Start creates a scenario's objects, and leaves its cues to the caller.
func Start(s *Scenario, opts Options) *Trial {
	t := &Trial{verdicts: s.Verdicts, window: s.Window, finite: s.Finite}
	hooks := world.Hooks{
		Judge:       t.judge,
		RoutedSince: t.Oracle.RoutedSince,
		Rewire:      opts.Rewire,
		Changed:     t.Oracle.Changed,
		Planned:     t.Oracle.Planned,
		Passed:      t.Oracle.Passed,
		Vetoed:      func(v guard.Veto) { t.Oracle.Fail(oracle.Veto, "%s", v) },
	}
	if opts.Trace {
		t.trace = &trace{trial: t}
		t.trace.tap(&hooks)
	}
	t.World = world.New(s.Conditions, hooks)
	t.Oracle.World = t.World
	rollout := s.rollout()
	t.Assume(&rollout.Rollout)
	if ref := rollout.Spec.WorkloadRef; ref != nil {
		t.Add(cluster.Deployment, &appsv1.Deployment{
			ObjectMeta: metav1.ObjectMeta{Namespace: rollout.Namespace, Name: ref.Name},
			Spec:       appsv1.DeploymentSpec{Replicas: rollout.Spec.Replicas, Selector: selector, Template: rollout.Spec.Template},
		})
		rollout.Spec.Template = corev1.PodTemplateSpec{}
	}
	t.Add(cluster.Rollout, rollout)
	if s.Autoscaling != nil {
		t.Autoscale(*s.Autoscaling)
	}
	return t
}

func (t *Trial) judge(run *v1alpha1.AnalysisRun) world.Verdict {
	verdict := world.Verdict{Phase: v1alpha1.AnalysisPhaseSuccessful, Measures: world.Span(time.Second), Takes: world.Span(time.Second)}
	if len(t.verdicts) > 0 {
		verdict, t.verdicts = t.verdicts[0], t.verdicts[1:]
	}
	if verdict.Phase == v1alpha1.AnalysisPhaseSuccessful && run.Labels[v1alpha1.LabelRolloutType] == string(v1alpha1.RolloutTypeBackground) && !t.finite {
		verdict.Phase = v1alpha1.AnalysisPhaseRunning
	}
	verdict.Window = t.window
	return verdict
}

// Violation returns the first rule that was broken, or nil.
func (t *Trial) Violation() *oracle.Violation { return t.Oracle.Violation }

// sound reports whether the trial is worth going on with.
func (t *Trial) sound() bool {
	// Two leaders may go on correcting each other's status until one of them stops.
	if t.Passes()-t.Contested() > maxPasses {
		t.Oracle.Fail(oracle.Quiet, "it never rests: %d passes and %d writes", t.Passes(), t.Writes())
	}
	return t.Violation() == nil
}

// Do carries out an act now.
func (t *Trial) Do(act world.Act) {
	if t.sound() {
		t.trace.act(act)
		t.World.Do(act)
	}
}

// Until runs the world until done, and reports false if it rests or fails first.
func (t *Trial) Until(done func() bool) bool {
	for !done() {
		if !t.sound() || !t.Step() {
			return false
		}
	}
	return true
}

// Rest runs the world until nothing more happens.
func (t *Trial) Rest() { t.Until(func() bool { return false }) }

// Wait runs the world for a time.
func (t *Trial) Wait(d time.Duration) {
	for end, more := t.Elapsed()+d, d > 0; more && t.sound(); {
		more = t.StepBefore(end)
	}
}

// Finish stops the faults, has a person end some pauses, and checks L1 to L3.
func (t *Trial) Finish(promotes int) {
	t.Do(world.Act{Do: world.Calm})
	for ; ; promotes-- {
		t.Rest()
		t.expectQuiet(world.Nudge, oracle.NoStall, "it had work to do, and nothing woke it")
		if t.sound() {
			t.Oracle.CheckRest()
		}
		if promotes == 0 || t.Rollout().Status.Phase != v1alpha1.RolloutPhasePaused {
			break
		}
		t.Do(world.Act{Do: world.Resume})
	}
	t.expectQuiet(world.Reboot, oracle.Quiet, "a new process wrote to a Rollout at rest")
}

// expectQuiet has the engine look at a Rollout that has been at rest for an hour.
func (t *Trial) expectQuiet(look world.Verb, rule oracle.Rule, why string) {
	writes := t.Writes()
	t.Leap(time.Hour)
	t.Do(world.Act{Do: look})
	if t.Until(func() bool { return t.Writes() > writes }) {
		t.Oracle.Fail(rule, "%s", why)
	}
}

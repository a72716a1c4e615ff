package sim

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/utils/ptr"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/engine/internal/cluster"
	"github.com/sluice-rollouts/sluice/engine/internal/model"
	"github.com/sluice-rollouts/sluice/engine/sim/internal/world"
	"github.com/sluice-rollouts/sluice/internal/runspec"
)

// maxPasses ends a simulation that would otherwise go on for ever.
const maxPasses = 100_000

// A player runs one update, and writes down its timeline.
type player struct {
	Timeline
	opts  Options
	world *world.World

	// old is the hash of the first deployment, and is empty until the update starts.
	old   string
	start time.Duration
	// waiting are the acts whose step has yet to begin.
	waiting []Act
	// dry has the index of each step whose gate is to fail, and whether all that
	// it has run so far is a dry run, which cannot.
	dry map[string]bool
	// promoting means that a person is on their way to end a pause.
	promoting bool

	abortedAt, backAt, healthyAt time.Duration
	// promotedIn is the pass that made the new revision stable.
	promotedIn int
}

func newPlayer(opts Options) *player {
	p := &player{opts: opts, dry: map[string]bool{}}
	p.world = world.New(
		world.Conditions{Settle: world.Span(opts.RouteSettle), Startup: world.Span(opts.PodStartup)},
		world.Hooks{Judge: p.judge, Planned: p.record, Changed: p.count},
	)
	return p
}

// play runs the update. If abortIn is a pass, an abort comes just before it.
func play(in *input, opts Options, abortIn int) (*player, error) {
	p := newPlayer(opts)
	p.Notes = slices.Clone(in.notes)
	assumed, err := in.populate(p.world)
	if err != nil {
		return nil, err
	}
	p.noteAssumed(assumed)
	if err := p.run(func() {}); err != nil {
		return nil, err
	}
	p.begin()
	err = p.run(func() {
		if abortIn > 0 && p.world.Passes() == abortIn-1 {
			abortIn = 0
			p.world.Do(world.Act{Do: world.Abort})
		}
		p.react()
	})
	p.finish()
	return p, err
}

func (p *player) noteAssumed(assumed []cluster.Key) {
	var routes []string
	for _, key := range assumed {
		if name := key.Kind.Kind + " " + key.Name; isTemplate(key) {
			p.note("%s is not in the files; its gate is assumed to take %s.", name, p.opts.GateTime)
		} else {
			routes = append(routes, name)
		}
	}
	if len(routes) > 0 {
		p.note("Not in the files, and assumed to be as the Rollout expects: %s.", strings.Join(routes, ", "))
	}
}

func (p *player) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(p.Notes, note) {
		p.Notes = append(p.Notes, note)
	}
}

// run calls between after each event, until the world rests.
func (p *player) run(between func()) error {
	for p.world.Step() {
		status := &p.world.Rollout().Status
		for _, kind := range [...]v1alpha1.RolloutConditionType{v1alpha1.ConditionInvalidSpec, v1alpha1.ConditionWriteRefused} {
			if c := status.Condition(kind); c != nil {
				return errors.New(c.Message)
			}
		}
		if p.world.Passes() > maxPasses {
			return fmt.Errorf("the update never ends: %s", status.Message)
		}
		between()
	}
	return nil
}

func (p *player) begin() {
	w := p.world
	p.old, p.start = w.Rollout().Status.StableRS, w.Elapsed()
	w.Do(world.Act{Do: world.Release, Name: w.Version() + "new"})
	for _, act := range p.opts.Acts {
		switch {
		case act.Verb == FailGate && (act.Step == 0 || act.gate(&w.Rollout().Spec) == v1alpha1.RolloutTypeStep):
			// The judge sees to it.
		case act.Step > 0:
			p.waiting = append(p.waiting, act)
		default:
			w.After(act.After, func() { p.do(act) })
		}
	}
}

// react does what people would on seeing the Rollout's status.
func (p *player) react() {
	w := p.world
	status := &w.Rollout().Status
	if status.CurrentPodHash == p.old {
		return
	}
	p.waiting = slices.DeleteFunc(p.waiting, func(act Act) bool { return ptr.Deref(status.CurrentStepIndex, 0) >= act.Step-1 && p.do(act) })

	switch wait := status.Condition(v1alpha1.ConditionWaiting); {
	case wait == nil || p.promoting:
	case wait.Reason == model.WaitPromotion.String() && len(status.PauseConditions) > 0:
		p.note("A person is assumed to promote after %s at each pause that has no duration.", p.opts.PromoteAfter)
		p.inPerson(func() { w.Do(world.Act{Do: world.Resume}) })
	case wait.Reason == model.WaitExperiment.String() && p.atEndlessExperiment():
		p.note("A person is assumed to promote after %s at an experiment that never ends by itself.", p.opts.PromoteAfter)
		p.inPerson(func() {
			if p.atEndlessExperiment() {
				w.Do(world.Act{Do: world.Promote})
			}
		})
	}
}

// inPerson does something after the time that a person takes.
func (p *player) inPerson(act func()) {
	p.promoting = true
	p.world.After(p.opts.PromoteAfter, func() {
		p.promoting = false
		act()
	})
}

// atEndlessExperiment leaves out one that is to fail.
func (p *player) atEndlessExperiment() bool {
	rollout := p.world.Rollout()
	steps, index := rollout.Spec.Steps(), int(ptr.Deref(rollout.Status.CurrentStepIndex, 0))
	if rollout.Status.Abort || rollout.Status.Canary.CurrentExperiment == "" || index >= len(steps) || steps[index].Experiment == nil {
		return false
	}
	step := strconv.Itoa(index)
	return runspec.Endless(steps[index].Experiment) && (p.dry[step] || !p.fails(v1alpha1.RolloutTypeStep, step))
}

// do reports false if the act has to wait.
func (p *player) do(act Act) bool {
	w := p.world
	switch act.Verb {
	case Abort:
		if p.promotedIn > 0 {
			p.note("The abort came after the promotion, and did nothing.")
		}
		w.Do(world.Act{Do: world.Abort})
	case Scale:
		w.Do(world.Act{Do: world.Scale, Count: act.Replicas})
	case FailGate:
		return w.FailRuns(v1alpha1.RolloutTypeBackground)
	}
	return true
}

// judge lets a run take as long as its metrics say, and pass unless it is to fail.
func (p *player) judge(run *v1alpha1.AnalysisRun) world.Verdict {
	gate, step := v1alpha1.RolloutType(run.Labels[v1alpha1.LabelRolloutType]), run.Labels[v1alpha1.LabelStepIndex]
	if gate == "" { // It is an Experiment's.
		gate, step = v1alpha1.RolloutTypeStep, strconv.Itoa(int(ptr.Deref(p.world.Rollout().Status.CurrentStepIndex, 0)))
	}
	verdict := world.Verdict{Phase: v1alpha1.AnalysisPhaseSuccessful}
	metrics, err := runspec.ResolveMasked(&run.Spec) // Counts and intervals may come from args.
	if err != nil {
		p.note("A gate whose metrics depend on a Secret is assumed to take %s.", p.opts.GateTime)
		verdict.Takes = world.Span(p.opts.GateTime)
	}
	for i := range metrics {
		first, last, endless := p.schedule(&metrics[i].Spec)
		verdict.Measures, verdict.Takes = max(verdict.Measures, world.Span(first)), max(verdict.Takes, world.Span(last))
		if window := windowOf(run, &metrics[i].Spec, p.world.Now()); !metrics[i].Rules.DryRun && window > first {
			p.note("A pass of the metric %s counts only once the canary has served for its query's window, %s.", metrics[i].Spec.Name, window)
			verdict.Window = max(verdict.Window, world.Span(window))
		}
		if endless {
			verdict.Phase = v1alpha1.AnalysisPhaseRunning
		}
	}
	dry := len(metrics) > 0 && !slices.ContainsFunc(metrics, func(m runspec.Metric) bool { return !m.Rules.DryRun })
	failsLater := func(act Act) bool { return gate == v1alpha1.RolloutTypeBackground && act.Verb == FailGate }
	now, later := p.fails(gate, step), slices.ContainsFunc(p.waiting, failsLater)
	switch {
	case dry && (now || later):
		p.note("An analysis that is to fail has only dry-run metrics, so it stops nothing.")
		if _, judged := p.dry[step]; !judged {
			p.dry[step] = true
		}
		p.waiting = slices.DeleteFunc(p.waiting, func(act Act) bool {
			if failsLater(act) {
				p.dry[strconv.Itoa(int(act.Step-1))] = true
			}
			return failsLater(act)
		})
	case now:
		verdict.Phase, p.dry[step] = v1alpha1.AnalysisPhaseFailed, false
	case later:
		verdict.Phase = v1alpha1.AnalysisPhaseRunning // It has to last until its step.
	}
	return verdict
}

func (p *player) fails(gate v1alpha1.RolloutType, index string) bool {
	return slices.ContainsFunc(p.opts.Acts, func(act Act) bool {
		return act.Verb == FailGate && (act.Step == 0 && act.Gate == gate || strconv.Itoa(int(act.Step-1)) == index)
	})
}

// schedule returns when a metric takes its first and its last measurement.
func (p *player) schedule(metric *v1alpha1.Metric) (first, last time.Duration, endless bool) {
	// What is absent is zero, and the engine has refused what does not parse.
	first, _ = metric.InitialDelay.Duration()
	interval, _ := metric.Interval.Duration()
	switch provider := &metric.Provider; {
	case provider.Web != nil && provider.Web.URL == world.AssumedURL:
		return 0, p.opts.GateTime, false
	case provider.Job != nil:
		p.note("The Job of the metric %s is assumed to take %s.", metric.Name, p.opts.GateTime)
		first, interval = first+p.opts.GateTime, interval+p.opts.GateTime
	}
	count := 0
	if metric.Count != nil {
		count = metric.Count.IntValue()
	}
	// A streak ends the metric, whatever is left of its count.
	if limit := metric.ConsecutiveSuccessLimit; limit != nil && limit.IntValue() > 0 && (count == 0 || limit.IntValue() < count) {
		count = limit.IntValue()
	}
	return first, first + interval*time.Duration(max(0, count-1)), count == 0 && metric.Interval != ""
}

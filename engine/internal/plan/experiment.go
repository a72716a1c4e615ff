package plan

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/engine/internal/model"
	"github.com/sluice-rollouts/sluice/internal/wording"
	"github.com/sluice-rollouts/sluice/traffic"
)

// experiment returns the Experiment that status names, if it exists.
func (st *state) experiment() (model.Experiment, bool) {
	if st.status.Canary.CurrentExperiment == "" || st.aborted() {
		return model.Experiment{}, false
	}
	return st.Experiment(st.status.Canary.CurrentExperiment)
}

// inconclusive includes an Experiment that was cut short, which is no evidence.
func (st *state) inconclusive(e model.Experiment) bool {
	return e.Phase == v1alpha1.AnalysisPhaseInconclusive || e.Phase == v1alpha1.AnalysisPhaseSuccessful && (e.Terminated || st.outOfRepeats())
}

// judgeExperiment is judgeRuns for the Experiment of a step.
func (st *state) judgeExperiment() {
	e, found := st.experiment()
	st.checkpoint.Interrupted = st.checkpoint.Interrupted || found && st.lacksTraffic(e)
	switch {
	case st.Replicas == 0 && st.pause(v1alpha1.PauseReasonInconclusiveExperiment) == nil:
		st.status.Canary.CurrentExperiment = "" // It would pass, or fail, for want of traffic.
	case !found:
	case e.Foreign || e.Hash != st.status.CurrentPodHash:
		st.status.Canary.CurrentExperiment = ""
	case e.Broken || e.Phase == v1alpha1.AnalysisPhaseFailed || e.Phase == v1alpha1.AnalysisPhaseError:
		st.abort(withDetail(wording.ExperimentFailed, e.Message))
	case !e.Phase.Completed():
	case st.inconclusive(e):
		if e.Phase == v1alpha1.AnalysisPhaseSuccessful && !e.Terminated {
			e.Message = interruptedAgain
		}
		if st.Invalid == "" {
			st.beginPause(v1alpha1.PauseReasonInconclusiveExperiment)
		}
		message := withDetail(fmt.Sprintf("Experiment %s was inconclusive", e.Name), e.Message)
		st.waits.add(model.Wait{Reason: model.WaitInconclusive, Message: message, Subject: e.Name})
	case st.checkpoint.Interrupted && !st.lenient():
		st.repeat("Experiment "+e.Name, "its pods were without traffic meanwhile")
		st.status.Canary.CurrentExperiment = ""
	}
}

// lacksTraffic reports whether an Experiment has, or has had, a template with no
// available pod, or without its weight.
func (st *state) lacksTraffic(e model.Experiment) bool {
	// A template of no pods has none to ask. Those of an Experiment that has ended may be gone.
	unvouched := func(t model.ExperimentTemplate) bool { return t.Pods > 0 && st.disputes(t.Hash, e.AvailableAt) }
	if !e.AvailableAt.IsZero() && slices.ContainsFunc(e.Templates, unvouched) {
		return true
	}
	if e.Phase != v1alpha1.AnalysisPhaseRunning {
		return false
	}
	unrouted := func(due traffic.Extra) bool {
		return due.Weight > 0 && !slices.ContainsFunc(st.Routing.Extras(), func(is traffic.Extra) bool { return is.Service == due.Service && is.Weight > 0 })
	}
	return slices.ContainsFunc(e.Templates, func(t model.ExperimentTemplate) bool { return t.RunningSince.IsZero() && t.Available == 0 }) ||
		st.Invalid == "" && slices.ContainsFunc(st.extras(), unrouted)
}

// passExperiment runs the Experiment of the step under way, and reports whether
// it has passed. ready means that pods and routes are at the step's target.
func (st *state) passExperiment(ready bool) bool {
	e, found := st.experiment()
	if found && e.Phase == v1alpha1.AnalysisPhaseSuccessful && ready && !st.frozen() && st.expired("Experiment", e.Run, st.now) {
		st.status.Canary.CurrentExperiment, found = "", false
	}
	if !found {
		st.startExperiment(ready)
		return false
	}
	if ready && !st.frozen() || !e.Phase.Completed() {
		st.countFrom(e.AvailableAt)
	}
	if e.Phase.Completed() {
		return e.Phase == v1alpha1.AnalysisPhaseSuccessful && !e.Terminated
	}
	if e.Traffic == model.TrafficAwaited && runningTemplates(e) {
		// The Experiment waits on us now, so the Rollout's own deadline runs.
		if ready && st.extrasDue(e) && settled(leaving(&st.Routing), st.now, &st.waits) {
			st.starts = append(st.starts, model.SetExperiment{Name: e.Name, Traffic: model.TrafficRouted})
		}
		return false
	}
	st.waits.add(model.Wait{Reason: model.WaitExperiment, Message: withDetail("Experiment "+e.Name+" is running", e.Message), Subject: e.Name})
	return false
}

func (st *state) startExperiment(ready bool) {
	if st.Replicas == 0 {
		st.waitForReplicas()
		return
	}
	copiesStable := func(t v1alpha1.ExperimentStepTemplate) bool { return t.SpecRef == v1alpha1.SpecRefStable }
	if !st.stable().Exists() && slices.ContainsFunc(st.steps()[st.step()].Experiment.Templates, copiesStable) {
		st.waits.add(model.Wait{Reason: model.WaitPods, Message: "the experiment copies the stable ReplicaSet, which no longer exists; skip the step with promote -c"})
		return
	}
	if !ready || st.frozen() || !settled(leaving(&st.Routing), st.now, &st.waits) {
		return
	}
	name := &st.status.Canary.CurrentExperiment
	if *name == "" {
		st.checkpoint.Interrupted = false
		base := st.experimentName()
		*name = base
		for n := 1; slices.ContainsFunc(st.Experiments, func(e model.Experiment) bool { return e.Name == *name }); n++ {
			*name = base + "-" + strconv.Itoa(n)
		}
	}
	st.starts = append(st.starts, model.StartExperiment{Name: *name, Step: st.step(), Number: st.number()})
}

// experimentName is that of the first Experiment of the step under way.
func (st *state) experimentName() string {
	return fmt.Sprintf("%s-%s-%d-%d", st.Rollout.Name, st.status.CurrentPodHash, st.number(), st.step())
}

func runningTemplates(e model.Experiment) bool {
	return !slices.ContainsFunc(e.Templates, func(t model.ExperimentTemplate) bool { return t.RunningSince.IsZero() })
}

// extrasDue reports whether proxies have had time to learn of an Experiment's
// Services and pods, and waits if not.
func (st *state) extrasDue(e model.Experiment) bool {
	for _, template := range e.Templates {
		if template.RunningSince.IsZero() {
			return false
		}
		if due := template.RunningSince.Add(st.Routing.Settle); st.now.Before(due) {
			st.waits.forSettling(due)
			return false
		}
	}
	return true
}

// extras returns the weights that the running Experiment takes from stable. A
// template keeps its weight for as long as it has an available pod.
func (st *state) extras() []traffic.Extra {
	e, found := st.experiment()
	if !found || st.step() == st.stepCount() || st.steps()[st.step()].Experiment == nil || e.Phase.Completed() || e.Terminated {
		return nil
	}
	if e.Traffic == model.TrafficAwaited && !st.extrasDue(e) {
		return nil
	}
	var extras []traffic.Extra
	for _, wanted := range st.steps()[st.step()].Experiment.Templates {
		for _, template := range e.Templates {
			if template.Name == wanted.Name && wanted.Weight != nil && template.Service != "" && template.Available > 0 {
				extras = append(extras, traffic.Extra{Service: template.Service, Hash: template.Hash, Weight: *wanted.Weight})
			}
		}
	}
	return extras
}

// tidyExperiments lets go of the Experiments that have ended or are no longer
// wanted, once their traffic has left, and prunes the old ones.
func (st *state) tidyExperiments() []model.Action {
	var actions []model.Action
	history := newHistory(st)
	for _, e := range slices.Backward(st.Experiments) {
		current := e.Name == st.status.Canary.CurrentExperiment
		ended := e.Phase.Completed() || e.Terminated
		switch {
		case e.Foreign || current && !st.aborted() && !ended:
		case !ended || e.Traffic != model.NoTraffic:
			if st.trafficHasLeft(e) {
				actions = append(actions, model.SetExperiment{Name: e.Name, Terminate: !e.Phase.Completed()})
			}
		case !current && e.Phase.Completed() && !st.blocked():
			hasPods := slices.ContainsFunc(e.Templates, func(t model.ExperimentTemplate) bool { return t.Pods > 0 })
			if !history.keeps(e.Run) && !hasPods {
				actions = append(actions, model.DeleteExperiment{Name: e.Name})
			}
		}
	}
	return actions
}

func (st *state) trafficHasLeft(e model.Experiment) bool {
	if !slices.ContainsFunc(e.Templates, func(t model.ExperimentTemplate) bool { return t.Service != "" }) {
		return true
	}
	for _, extra := range st.Routing.Extras() {
		// A later Experiment may have taken over the name of the Service.
		taken := slices.ContainsFunc(st.extras(), func(due traffic.Extra) bool { return due.Service == extra.Service })
		if !taken && slices.ContainsFunc(e.Templates, func(t model.ExperimentTemplate) bool { return t.Service == extra.Service }) {
			return false
		}
	}
	c := converger{Snapshot: st.Snapshot, now: st.now, waits: &st.waits}
	return st.Routing.Unreadable == "" && c.mayShrink(0, nil)
}

// additionalWeights reports the Experiment's destinations.
func (st *state) additionalWeights() []v1alpha1.WeightDestination {
	var destinations []v1alpha1.WeightDestination
	e, _ := st.experiment()
	for _, extra := range st.Routing.Extras() {
		d := v1alpha1.WeightDestination{Weight: extra.Weight, ServiceName: extra.Service}
		for _, template := range e.Templates {
			if template.Service == extra.Service {
				d.PodTemplateHash = template.Hash
			}
		}
		destinations = append(destinations, d)
	}
	return destinations
}

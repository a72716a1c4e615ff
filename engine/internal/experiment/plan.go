package experiment

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/engine/internal/cluster"
	"github.com/sluice-rollouts/sluice/engine/internal/model"
)

// A result is what an Experiment needs next.
type result struct {
	status v1alpha1.ExperimentStatus
	events []model.Event
	writes []write
	// stops are the runs to terminate.
	stops  []cluster.Object
	wakeAt time.Time
}

// A write creates an object if seen is nil, deletes it if want is, and else patches it.
type write struct {
	kind       schema.GroupKind
	seen, want cluster.Object
}

type planner struct {
	*snapshot
	result
	now time.Time
}

func plan(s *snapshot, now time.Time) result {
	p := &planner{snapshot: s, now: now}
	p.status = *s.Status.DeepCopy()
	waiting := p.readTemplates()
	if !p.status.Phase.Completed() {
		p.readRuns()
		p.advance(waiting)
	}

	switch {
	case p.status.Phase.Completed():
		p.stopRuns()
		p.retire()
	case s.invalid == "" && !s.Spec.Terminate:
		p.provide()
	}
	if p.status.Phase != s.Status.Phase {
		p.event(p.status.Phase, "Experiment"+string(p.status.Phase), "Experiment transitioned from %s -> %s", s.Status.Phase, p.status.Phase)
	}
	p.reportConditions()
	return p.result
}

// advance sets the phase. waiting says what keeps the pods from being ready, if anything.
func (p *planner) advance(waiting string) {
	status := &p.status
	if phase, message := p.failure(); phase != "" {
		status.Phase, status.Message = phase, message
		return
	}
	if waiting == "" && p.traffic() == model.TrafficAwaited {
		waiting = "waiting for the Rollout to send it traffic"
	}
	if status.AvailableAt == nil && waiting == "" && p.invalid == "" && !p.Spec.Terminate {
		status.AvailableAt = new(p.stamp())
	}
	status.Phase, status.Message = v1alpha1.AnalysisPhaseRunning, cmp.Or(p.invalid, p.refusal, waiting)
	if status.AvailableAt == nil {
		status.Phase = v1alpha1.AnalysisPhasePending
	}

	switch {
	case p.Spec.Terminate:
		p.finish("it was terminated")
	case status.AvailableAt == nil || p.invalid != "":
	case p.startRuns() || !p.timeIsUp():
	case slices.ContainsFunc(status.TemplateStatuses, podless): // It fails by the progress deadline, unless they return.
	default:
		if why := p.overtime(); why != "" {
			status.Message = why
			return
		}
		p.finish("")
	}
}

func podless(t v1alpha1.TemplateStatus) bool {
	return t.Status == v1alpha1.TemplatePhaseProgressing && t.AvailableReplicas == 0
}

// failure returns the worst outcome that ends the Experiment early, if any.
func (p *planner) failure() (v1alpha1.AnalysisPhase, string) {
	for _, t := range p.status.TemplateStatuses {
		if t.Status == v1alpha1.TemplatePhaseFailed {
			return v1alpha1.AnalysisPhaseFailed, t.Message
		}
	}
	for _, phase := range []v1alpha1.AnalysisPhase{v1alpha1.AnalysisPhaseFailed, v1alpha1.AnalysisPhaseError, v1alpha1.AnalysisPhaseInconclusive} {
		for _, ref := range p.status.AnalysisRuns {
			if ref.Phase == phase {
				return phase, cmp.Or(ref.Message, "AnalysisRun "+ref.AnalysisRun+" ended "+string(phase))
			}
		}
	}
	return "", ""
}

// timeIsUp reports whether the duration has passed and the required analyses
// have succeeded. With neither, the Experiment runs until it is terminated.
func (p *planner) timeIsUp() bool {
	bounded := false
	if duration, _ := p.Spec.Duration.Duration(); p.Spec.Duration != "" {
		if end := p.status.AvailableAt.Add(duration); p.now.Before(end) {
			p.wake(end)
			return false
		}
		bounded = true
	}
	for _, a := range p.Spec.Analyses {
		if a.RequiredForCompletion {
			if runRef(&p.status, a.Name).Phase != v1alpha1.AnalysisPhaseSuccessful {
				return false
			}
			bounded = true
		}
	}
	return bounded
}

// finish stops the analyses, and waits for their verdicts: one that has measured
// nothing by then is inconclusive, and so is one that never started.
func (p *planner) finish(why string) {
	if p.stopRuns() {
		return
	}
	p.status.Phase, p.status.Message = v1alpha1.AnalysisPhaseSuccessful, why
	unrun := slices.ContainsFunc(p.Spec.Analyses, func(a v1alpha1.ExperimentAnalysis) bool {
		ref := runRef(&p.status, a.Name)
		return ref == nil || ref.Phase != v1alpha1.AnalysisPhaseSuccessful
	})
	if unrun {
		p.status.Phase, p.status.Message = v1alpha1.AnalysisPhaseInconclusive, "it was terminated before its analyses had started"
	}
}

func (p *planner) reportConditions() {
	phase, all := p.status.Phase, p.status.Conditions
	p.status.Conditions = nil
	set := func(kind v1alpha1.ExperimentConditionType, reason, message string) {
		c := v1alpha1.ExperimentCondition{Type: kind, Status: corev1.ConditionTrue, Reason: reason, Message: message}
		c.LastUpdateTime, c.LastTransitionTime = p.stamp(), p.stamp()
		if i := slices.IndexFunc(all, func(was v1alpha1.ExperimentCondition) bool {
			return was.Type == kind && was.Status == c.Status && was.Reason == reason && was.Message == message
		}); i >= 0 {
			c = all[i]
		}
		p.status.Conditions = append(p.status.Conditions, c)
	}
	switch {
	case phase.Completed():
		set(v1alpha1.ExperimentCompleted, "ExperimentCompleted", "Experiment ended "+string(phase))
	case p.invalid != "":
		set(v1alpha1.ExperimentInvalidSpec, v1alpha1.ReasonInvalidSpec, fmt.Sprintf("The Experiment %q is invalid: %s", p.Name, p.invalid))
	case phase == v1alpha1.AnalysisPhaseRunning:
		set(v1alpha1.ExperimentRunning, "ExperimentRunning", "Experiment is running")
	default:
		set(v1alpha1.ExperimentProgressing, v1alpha1.ReasonReplicaSetUpdated, "Experiment is progressing")
	}
	if p.refusal != "" {
		set(v1alpha1.ExperimentReplicaFailure, "WriteRefused", p.refusal)
	}
}

// stamp rounds up, so that a wait measured from the stored time is never short.
func (p *planner) stamp() metav1.Time {
	return metav1.NewTime(p.now.Add(time.Second - 1).Truncate(time.Second))
}

func (p *planner) wake(at time.Time) {
	if p.wakeAt.IsZero() || at.Before(p.wakeAt) {
		p.wakeAt = at
	}
}

func (p *planner) event(outcome v1alpha1.AnalysisPhase, reason, format string, args ...any) {
	failed := outcome == v1alpha1.AnalysisPhaseFailed || outcome == v1alpha1.AnalysisPhaseError
	p.events = append(p.events, model.Event{Warning: failed, Reason: reason, Message: fmt.Sprintf(format, args...)})
}

// childMeta is the metadata of something that the Experiment owns.
func (s *snapshot) childMeta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace:       s.Namespace,
		Name:            name,
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(s.Experiment, v1alpha1.GroupVersion.WithKind(v1alpha1.KindExperiment))},
	}
}

package observe

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/engine/internal/cluster"
	"github.com/sluice-rollouts/sluice/engine/internal/model"
	"github.com/sluice-rollouts/sluice/internal/lenient"
	"github.com/sluice-rollouts/sluice/internal/runspec"
)

func readExperiments(ctx context.Context, r cluster.Reader, obs *Observation) error {
	rollout := obs.Rollout
	if weights := rollout.Status.Canary.Weights; weights != nil {
		// Someone may have deleted the Experiment from under its weight.
		for _, extra := range weights.Additional {
			obs.Ref.Extras = append(obs.Ref.Extras, extra.ServiceName)
		}
	}
	all, err := cluster.List[*lenient.Experiment](ctx, r, cluster.Query{Kind: cluster.Experiment, Namespace: rollout.Namespace, Owner: rollout.Name})
	if err != nil {
		if slices.ContainsFunc(rollout.Spec.Steps(), func(step v1alpha1.CanaryStep) bool { return step.Experiment != nil }) {
			return err
		}
		return nil // A Rollout with no use for Experiments needs no access to them.
	}
	slices.SortFunc(all, func(a, b *lenient.Experiment) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), strings.Compare(a.Name, b.Name))
	})
	for _, stored := range all {
		e := experimentOf(&stored.Experiment, rollout)
		countSelected(&e, &stored.Experiment, obs.Selector)
		if err := recountServing(ctx, r, rollout.Namespace, &e); err != nil {
			return err
		}
		obs.Experiments = append(obs.Experiments, e)
		for _, template := range e.Templates {
			if !e.Foreign && template.Service != "" && !slices.Contains(obs.Ref.Extras, template.Service) {
				obs.Ref.Extras = append(obs.Ref.Extras, template.Service)
			}
		}
	}
	return nil
}

// countSelected finds the pods that the Rollout's autoscaler takes for its own.
func countSelected(e *model.Experiment, stored *v1alpha1.Experiment, selector labels.Selector) {
	if at := stored.Status.AvailableAt; at != nil {
		e.AvailableAt = at.Time
	}
	for _, c := range stored.Status.Conditions {
		if c.Type == v1alpha1.ExperimentCompleted && e.Phase.Completed() {
			e.EndedAt = c.LastTransitionTime.Time
		}
	}
	for i := range stored.Spec.Templates {
		spec := &stored.Spec.Templates[i]
		if e.Foreign || selector == nil || !selector.Matches(labels.Set(spec.Template.Labels)) {
			continue
		}
		var pods, ready int32
		for _, status := range stored.Status.TemplateStatuses {
			if status.Name == spec.Name {
				pods, ready = status.Replicas, status.ReadyReplicas
			}
		}
		if !e.Phase.Completed() {
			pods = spec.DesiredReplicas()
		}
		e.Selected, e.SelectedReady = e.Selected+pods, e.SelectedReady+min(pods, ready)
	}
}

// recountServing asks the ReplicaSets about the pods that may get traffic, since
// an Experiment's status trails theirs.
func recountServing(ctx context.Context, r cluster.Reader, namespace string, e *model.Experiment) error {
	for i := range e.Templates {
		template := &e.Templates[i]
		if template.Service == "" || e.Phase.Completed() {
			continue
		}
		template.ReplicaSet = e.Name + "-" + template.Name
		rs, err := cluster.Get[*appsv1.ReplicaSet](ctx, r, cluster.Key{Kind: cluster.ReplicaSet, Namespace: namespace, Name: template.ReplicaSet})
		if err != nil {
			return err
		}
		template.Available = min(template.Available, cmp.Or(rs, &appsv1.ReplicaSet{}).Status.AvailableReplicas)
	}
	return nil
}

func experimentOf(stored *v1alpha1.Experiment, rollout *v1alpha1.Rollout) model.Experiment {
	e := model.Experiment{
		Run: model.Run{
			Name:       stored.Name,
			Hash:       stored.Labels[v1alpha1.LabelPodTemplateHash],
			Phase:      cmp.Or(stored.Status.Phase, v1alpha1.AnalysisPhasePending),
			Message:    stored.Status.Message,
			Terminated: stored.Spec.Terminate,
			Foreign:    !metav1.IsControlledBy(stored, rollout),
		},
		Traffic: model.Traffic(stored.Annotations[v1alpha1.AnnotationExperimentTraffic]),
	}
	for i := range stored.Spec.Templates {
		spec := &stored.Spec.Templates[i]
		template := model.ExperimentTemplate{Name: spec.Name, Service: model.ExperimentService(stored.Name, spec)}
		for _, status := range stored.Status.TemplateStatuses {
			if status.Name != spec.Name {
				continue
			}
			template.Hash, template.Pods, template.Available = status.PodTemplateHash, status.Replicas, status.AvailableReplicas
			if status.Status == v1alpha1.TemplatePhaseRunning && status.LastTransitionTime != nil {
				template.RunningSince = status.LastTransitionTime.Time
			}
		}
		e.Templates = append(e.Templates, template)
	}
	// Nobody edits the Experiment of a step, so one that is invalid stays so.
	invalid := func(c v1alpha1.ExperimentCondition) bool { return c.Type == v1alpha1.ExperimentInvalidSpec }
	if !e.Phase.Completed() && slices.ContainsFunc(stored.Status.Conditions, invalid) {
		e.Broken = true
	}
	return e
}

// ExperimentAnalyses checks an experiment step's analyses, and returns them with
// their args made literal.
func (t *Templates) ExperimentAnalyses(ctx context.Context, rollout *v1alpha1.Rollout, index int, stable, latest string) ([]v1alpha1.ExperimentAnalysis, error) {
	var analyses []v1alpha1.ExperimentAnalysis
	for i, a := range rollout.Spec.Steps()[index].Experiment.Analyses {
		gate := runspec.Gate{
			Path:       field.NewPath("spec", "strategy", "canary", "steps").Index(index).Child("experiment", "analyses").Index(i),
			Analysis:   &v1alpha1.RolloutAnalysis{Templates: []v1alpha1.AnalysisTemplateRef{a.TemplateRef()}, Args: a.Args},
			Background: !a.RequiredForCompletion, // The Experiment ends the others.
			Rollout:    rollout, StableHash: stable, LatestHash: latest,
		}
		_, invalid, err := runspec.Build(gate, t.Lookup(ctx))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", gate.Path, err)
		}
		if len(invalid) > 0 {
			return nil, invalid[0]
		}
		args, _ := gate.Args(gate.Path, a.Args) // Build has checked them.
		analyses = append(analyses, v1alpha1.ExperimentAnalysis{
			Name: a.Name, TemplateName: a.TemplateName, ClusterScope: a.ClusterScope, Args: args, RequiredForCompletion: a.RequiredForCompletion,
		})
	}
	return analyses, nil
}

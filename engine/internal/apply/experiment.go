package apply

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/engine/internal/cluster"
	"github.com/sluice-rollouts/sluice/engine/internal/model"
	"github.com/sluice-rollouts/sluice/engine/internal/observe"
	"github.com/sluice-rollouts/sluice/internal/lenient"
	"github.com/sluice-rollouts/sluice/internal/podtemplate"
)

func (a *Applier) startExperiment(ctx context.Context, action model.StartExperiment) error {
	rollout := *a.Observed.Rollout
	rollout.Status = *a.Status
	step := rollout.Spec.Steps()[action.Step].Experiment
	templates := observe.Templates{Reader: a.View, Namespace: rollout.Namespace}
	analyses, err := templates.ExperimentAnalyses(ctx, &rollout, int(action.Step), a.Status.StableRS, a.Status.CurrentPodHash)
	if err != nil {
		return err
	}
	e := v1alpha1.Experiment{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:       rollout.Namespace,
			Name:            action.Name,
			Labels:          with(rollout.Labels, v1alpha1.LabelPodTemplateHash, a.Status.CurrentPodHash),
			Annotations:     map[string]string{v1alpha1.AnnotationRevision: strconv.FormatInt(action.Number, 10)},
			OwnerReferences: []metav1.OwnerReference{a.ownerReference()},
		},
		Spec: v1alpha1.ExperimentSpec{
			Duration:                step.Duration,
			ProgressDeadlineSeconds: rollout.Spec.ProgressDeadlineSeconds,
			Analyses:                analyses,
			ScaleDownDelaySeconds:   step.ScaleDownDelaySeconds,
			DryRun:                  step.DryRun,
			AnalysisRunMetadata:     step.AnalysisRunMetadata,
		},
	}
	inherit(e.Annotations, rollout.Annotations, v1alpha1.AnnotationLenientVerdicts)
	var canaries []string
	for i := range step.Templates {
		template, err := a.experimentTemplate(&step.Templates[i])
		if err != nil {
			return err
		}
		e.Spec.Templates = append(e.Spec.Templates, template)
		if step.Templates[i].Weight != nil {
			e.Annotations[v1alpha1.AnnotationExperimentTraffic] = string(model.TrafficAwaited)
		}
		if step.Templates[i].SpecRef == v1alpha1.SpecRefCanary {
			canaries = append(canaries, template.Name)
		}
	}
	e.Annotations[model.AnnotationCanaryTemplates] = strings.Join(canaries, ",")
	if _, err := a.View.Create(ctx, cluster.Experiment, &lenient.Experiment{Experiment: e}); err != nil {
		return err
	}
	a.event("ExperimentCreated", "Created Experiment '%s'", e.Name)
	return nil
}

func (a *Applier) experimentTemplate(step *v1alpha1.ExperimentStepTemplate) (v1alpha1.ExperimentTemplate, error) {
	spec := &a.Observed.Rollout.Spec
	var pods corev1.PodTemplateSpec
	switch stable := a.Observed.Revision(a.Status.StableRS); {
	case step.SpecRef == v1alpha1.SpecRefCanary:
		pods = spec.Template
	case stable.Exists():
		pods = *podtemplate.Of(stable.ReplicaSet)
	default:
		return v1alpha1.ExperimentTemplate{}, fmt.Errorf("the experiment's template %q copies the stable ReplicaSet, which no longer exists; skip the step with promote -c", step.Name)
	}
	pods.Labels, pods.Annotations = merged(pods.Labels, step.Metadata.Labels), merged(pods.Annotations, step.Metadata.Annotations)

	template := v1alpha1.ExperimentTemplate{
		Name: step.Name, Replicas: step.Replicas, MinReadySeconds: spec.MinReadySeconds,
		Selector: step.Selector, Template: pods, Service: step.Service,
	}
	if s := template.Selector; s == nil || len(s.MatchLabels)+len(s.MatchExpressions) == 0 {
		// The step's labels may replace ones that the Rollout selects by.
		template.Selector = &metav1.LabelSelector{MatchLabels: merged(spec.Selector.MatchLabels, step.Metadata.Labels)}
		if len(template.Selector.MatchLabels) == 0 {
			template.Selector = spec.Selector
		}
	}
	if template.Service == nil && step.Weight != nil {
		template.Service = &v1alpha1.TemplateService{}
	}
	return template, nil
}

func (a *Applier) setExperiment(ctx context.Context, action model.SetExperiment) error {
	seen, err := cluster.Get[*lenient.Experiment](ctx, a.View, a.key(v1alpha1.KindExperiment, action.Name))
	if err != nil {
		return err
	}
	want := *seen
	want.Spec.Terminate = seen.Spec.Terminate || action.Terminate
	want.Annotations = with(seen.Annotations, v1alpha1.AnnotationExperimentTraffic, string(action.Traffic))
	if action.Traffic == model.NoTraffic {
		delete(want.Annotations, v1alpha1.AnnotationExperimentTraffic)
	}
	_, err = a.View.Patch(ctx, cluster.Experiment, seen, &want)
	return err
}

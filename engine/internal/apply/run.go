package apply

import (
	"context"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/engine/internal/cluster"
	"github.com/sluice-rollouts/sluice/engine/internal/model"
	"github.com/sluice-rollouts/sluice/engine/internal/observe"
	"github.com/sluice-rollouts/sluice/internal/evidence"
	"github.com/sluice-rollouts/sluice/internal/lenient"
)

func (a *Applier) startRun(ctx context.Context, action model.StartRun) error {
	// An arg may refer to a field of status, and should get the one just stored.
	rollout := *a.Observed.Rollout
	rollout.Status = *a.Status
	templates := observe.Templates{Reader: a.View, Namespace: rollout.Namespace}
	spec, err := templates.RunSpec(ctx, &rollout, action.Gate, a.Status.StableRS, a.Status.CurrentPodHash)
	if err != nil {
		return err
	}

	// The user's metadata goes first, so that it cannot replace ours.
	extra := ptr.Deref(action.Gate.Analysis.AnalysisRunMetadata, v1alpha1.Metadata{})
	meta := metav1.ObjectMeta{
		Namespace: rollout.Namespace,
		Name:      action.Name,
		Labels: merged(extra.Labels, rollout.Spec.Selector.MatchLabels, map[string]string{
			v1alpha1.LabelPodTemplateHash: a.Status.CurrentPodHash,
			v1alpha1.LabelRolloutType:     string(action.Gate.Type),
		}),
		Annotations:     with(extra.Annotations, v1alpha1.AnnotationRevision, strconv.FormatInt(action.Number, 10)),
		OwnerReferences: []metav1.OwnerReference{a.ownerReference()},
	}
	if action.Gate.Type == v1alpha1.RolloutTypeStep {
		meta.Labels[v1alpha1.LabelStepIndex] = strconv.Itoa(int(action.Gate.Step))
	}
	meta.Annotations[evidence.Annotation] = action.Exposure.String()
	inherit(meta.Labels, rollout.Labels, v1alpha1.LabelInstanceID)
	inherit(meta.Annotations, rollout.Annotations, v1alpha1.AnnotationLenientVerdicts)

	_, err = a.View.Create(ctx, cluster.AnalysisRun, &lenient.AnalysisRun{AnalysisRun: v1alpha1.AnalysisRun{ObjectMeta: meta, Spec: spec}})
	return err
}

// inherit gives child the same entry as parent, or none.
func inherit(child, parent map[string]string, key string) {
	delete(child, key)
	if value, ok := parent[key]; ok {
		child[key] = value
	}
}

// exposeRun fails on a run that has just ended, which so keeps the exposure
// that its verdict was reached under.
func (a *Applier) exposeRun(ctx context.Context, action model.ExposeRun) error {
	seen, err := cluster.Get[*lenient.AnalysisRun](ctx, a.View, a.key(v1alpha1.KindAnalysisRun, action.Name))
	if err != nil {
		return err
	}
	want := *seen
	want.Annotations = with(seen.Annotations, evidence.Annotation, action.Exposure.String())
	_, err = a.View.Patch(ctx, cluster.AnalysisRun, seen, &want)
	return err
}

func (a *Applier) stopRun(ctx context.Context, name string) error {
	seen, err := a.View.Get(ctx, a.key(v1alpha1.KindAnalysisRun, name))
	if err != nil {
		return err
	}
	_, err = a.View.Terminate(ctx, seen)
	return err
}

func (a *Applier) deleteChild(ctx context.Context, key cluster.Key) error {
	seen, err := a.View.Get(ctx, key)
	if err != nil {
		return err
	}
	return a.View.Delete(ctx, key.Kind, seen)
}

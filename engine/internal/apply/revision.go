package apply

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/engine/internal/cluster"
	"github.com/sluice-rollouts/sluice/engine/internal/model"
)

// notInherited are the annotations of a Rollout that would mislead on a ReplicaSet.
var notInherited = []string{
	corev1.LastAppliedConfigAnnotation,
	v1alpha1.AnnotationNotified,
	v1alpha1.AnnotationRevisionHistory,
	v1alpha1.AnnotationEphemeralMetadata,
}

func (a *Applier) setRevision(ctx context.Context, action model.SetRevision) error {
	rev := a.Observed.Revision(action.Hash)
	var want appsv1.ReplicaSet
	if rev.Exists() {
		want = *rev.ReplicaSet
	} else {
		want = a.newReplicaSet(action.Hash)
	}
	if !rev.Exists() || rev.Orphan {
		want.OwnerReferences = append(slices.Clip(want.OwnerReferences), a.ownerReference())
	}
	want.Spec.Replicas, want.Spec.MinReadySeconds = &action.Replicas, action.MinReadySeconds
	want.Annotations = marked(want.Annotations, rev.Marks, action.Marks)
	if err := a.add(&want, rev.Additions, action.Additions); err != nil {
		return err
	}

	if rev.Exists() {
		if _, err := a.View.Patch(ctx, cluster.ReplicaSet, rev.ReplicaSet, &want); err != nil {
			return err
		}
	} else {
		if _, err := a.View.Create(ctx, cluster.ReplicaSet, &want); err != nil {
			return err
		}
		a.event(v1alpha1.ReasonNewReplicaSetCreated, "Created ReplicaSet %s (revision %d)", want.Name, action.Number)
	}
	if action.Replicas != rev.Replicas {
		direction := "up"
		if action.Replicas < rev.Replicas {
			direction = "down"
		}
		a.event("ScalingReplicaSet", "Scaled %s ReplicaSet %s (revision %d) from %d to %d", direction, want.Name, action.Number, rev.Replicas, action.Replicas)
	}
	return nil
}

func (a *Applier) newReplicaSet(hash string) appsv1.ReplicaSet {
	rollout := a.Observed.Rollout
	template, selector := rollout.Spec.Template, *rollout.Spec.Selector
	template.Labels = with(template.Labels, v1alpha1.LabelPodTemplateHash, hash)
	selector.MatchLabels = with(selector.MatchLabels, v1alpha1.LabelPodTemplateHash, hash)

	annotations := maps.Clone(rollout.Annotations)
	for _, key := range notInherited {
		delete(annotations, key)
	}
	return appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:   rollout.Namespace,
			Name:        a.Observed.ReplicaSetName(hash),
			Labels:      template.Labels,
			Annotations: annotations,
		},
		Spec: appsv1.ReplicaSetSpec{Selector: &selector, Template: template},
	}
}

// marked returns a copy of a ReplicaSet's annotations that holds its new marks.
func marked(annotations map[string]string, was, marks model.Marks) map[string]string {
	annotations = with(annotations, v1alpha1.AnnotationDesiredReplicas, strconv.Itoa(int(marks.SizedFor)))
	set := func(key, value string, present bool) {
		if present {
			annotations[key] = value
		} else {
			delete(annotations, key)
		}
	}
	set(v1alpha1.AnnotationScaleDownDeadline, marks.Deadline.UTC().Format(time.RFC3339), !marks.Deadline.IsZero())
	set(v1alpha1.AnnotationReplaces, strings.Join(marks.Replaces, ","), len(marks.Replaces) > 0)
	set(v1alpha1.AnnotationOutcome, marks.Outcome, marks.Outcome != "")
	set(v1alpha1.AnnotationRevision, strconv.FormatInt(marks.Number, 10), marks.Number > 0)
	if was.Number > 0 && was.Number != marks.Number {
		history := annotations[v1alpha1.AnnotationRevisionHistory] + "," + strconv.FormatInt(was.Number, 10)
		annotations[v1alpha1.AnnotationRevisionHistory] = strings.TrimPrefix(history, ",")
	}
	return annotations
}

package observe

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/engine/internal/cluster"
	"github.com/sluice-rollouts/sluice/engine/internal/model"
	"github.com/sluice-rollouts/sluice/internal/podtemplate"
)

// readPods lists the pods if the plan will need them. It never fails: pods that
// cannot be read hold up only what needs them.
func readPods(ctx context.Context, r cluster.Reader, s *model.Snapshot, now time.Time) {
	restartAt := s.Rollout.Spec.RestartAt
	restarting := restartAt != nil && !restartAt.Equal(s.Rollout.Status.RestartedAt) && !now.Before(restartAt.Time)
	relabelling := slices.ContainsFunc(s.Revisions, func(rev model.Revision) bool { return rev.Additions.Relabelling() })
	if !restarting && !relabelling || s.Selector == nil {
		return
	}
	pods, err := cluster.List[*corev1.Pod](ctx, r, cluster.Query{Kind: cluster.Pod, Namespace: s.Rollout.Namespace, Selector: s.Selector})
	if err != nil {
		s.Pods.Unreadable = err.Error()
		return
	}
	s.Pods.Listed = true
	for _, pod := range pods {
		rev := s.Revision(pod.Labels[v1alpha1.LabelPodTemplateHash])
		ended := pod.DeletionTimestamp != nil || pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded
		if !ended && rev.Exists() && metav1.IsControlledBy(pod, rev.ReplicaSet) {
			s.Pods.Items = append(s.Pods.Items, podOf(pod, &rev))
		}
	}
	slices.SortFunc(s.Pods.Items, func(a, b model.Pod) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), strings.Compare(a.Name, b.Name))
	})
	recount(s, now)
}

// recount corrects availability by the list. A ReplicaSet's status trails our
// evictions, and neither a shrink nor another eviction may spend a pod twice.
func recount(s *model.Snapshot, now time.Time) {
	for i := range s.Revisions {
		rev := &s.Revisions[i]
		var available int32
		for _, pod := range s.Pods.Items {
			if pod.Hash == rev.Hash && pod.Available(now) {
				available++
			}
		}
		if available < rev.Available {
			rev.Available, s.Pods.Ahead = available, true
		}
	}
}

func podOf(pod *corev1.Pod, rev *model.Revision) model.Pod {
	template, unsynced := &rev.ReplicaSet.Spec.Template, rev.Additions.Unsynced
	p := model.Pod{
		Hash:        rev.Hash,
		Mislabelled: differ(pod.Labels, template.Labels, unsynced.Labels) || differ(pod.Annotations, template.Annotations, unsynced.Annotations),
		Pod:         pod,
	}
	if at := readyAt(pod); !at.IsZero() {
		p.AvailableAt = at.Add(time.Duration(rev.MinReadySeconds) * time.Second)
	}
	return p
}

// readyAt returns since when a pod has been ready, or zero if it is not.
func readyAt(pod *corev1.Pod) time.Time {
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue {
			return cmp.Or(c.LastTransitionTime, pod.CreationTimestamp).Time
		}
	}
	return time.Time{}
}

func differ(a, b, keys map[string]string) bool {
	for key := range keys {
		x, inA := a[key]
		y, inB := b[key]
		if x != y || inA != inB {
			return true
		}
	}
	return false
}

func additionsOf(rs *appsv1.ReplicaSet) model.Additions {
	return model.Additions{
		Role:     metadataIn(rs.Annotations[v1alpha1.AnnotationEphemeralMetadata]),
		Unsynced: metadataIn(rs.Annotations[v1alpha1.AnnotationRelabelling]),
		Avoids:   podtemplate.AvoidanceOf(rs),
	}
}

// metadataIn takes an annotation that does not parse for one that is absent.
func metadataIn(annotation string) v1alpha1.Metadata {
	if annotation == "" {
		return v1alpha1.Metadata{}
	}
	var metadata v1alpha1.Metadata
	if err := json.Unmarshal([]byte(annotation), &metadata); err != nil {
		return v1alpha1.Metadata{}
	}
	return metadata
}

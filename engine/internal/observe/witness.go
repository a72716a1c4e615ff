package observe

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/engine/internal/cluster"
	"github.com/sluice-rollouts/sluice/engine/internal/model"
)

// Witness asks the pods of the current revision, and of its Experiment, since
// when they have been ready, which their ReplicaSets do not say.
func Witness(ctx context.Context, r cluster.Reader, s *model.Snapshot) (model.Witness, error) {
	hashes := []string{s.Rollout.Status.CurrentPodHash}
	e, _ := s.Experiment(s.Rollout.Status.Canary.CurrentExperiment)
	for _, template := range e.Templates {
		hashes = append(hashes, template.Hash)
	}
	ours, err := labels.NewRequirement(v1alpha1.LabelPodTemplateHash, selection.In, hashes)
	if err != nil {
		return nil, err
	}
	pods, err := cluster.List[*corev1.Pod](ctx, r, cluster.Query{Kind: cluster.Pod, Namespace: s.Rollout.Namespace, Selector: labels.NewSelector().Add(*ours)})
	if err != nil {
		return nil, err
	}
	witness := model.Witness{}
	for _, pod := range pods {
		hash, at := pod.Labels[v1alpha1.LabelPodTemplateHash], readyAt(pod)
		// Another Rollout with the same template has the same hash.
		if rev := s.Revision(hash); at.IsZero() || rev.Exists() && !metav1.IsControlledBy(pod, rev.ReplicaSet) {
			continue
		}
		if since, known := witness[hash]; !known || at.Before(since) {
			witness[hash] = at
		}
	}
	return witness, nil
}

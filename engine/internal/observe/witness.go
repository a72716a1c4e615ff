package observe

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-rollouts/sluice/engine/internal/cluster"
	"github.com/sluice-rollouts/sluice/engine/internal/model"
)

// Witness asks the pods of the current revision since when they have been ready,
// which its ReplicaSet does not say.
func Witness(ctx context.Context, r cluster.Reader, s *model.Snapshot) (*model.Witness, error) {
	witness, rev := &model.Witness{}, s.Revision(s.Rollout.Status.CurrentPodHash)
	if !rev.Exists() || s.Selector == nil {
		return witness, nil
	}
	pods, err := cluster.List[*corev1.Pod](ctx, r, cluster.Query{Kind: cluster.Pod, Namespace: s.Rollout.Namespace, Selector: s.Selector})
	if err != nil {
		return nil, err
	}
	for _, pod := range pods {
		if at := readyAt(pod); metav1.IsControlledBy(pod, rev.ReplicaSet) && !at.IsZero() && (witness.ReadySince.IsZero() || at.Before(witness.ReadySince)) {
			witness.ReadySince = at
		}
	}
	return witness, nil
}

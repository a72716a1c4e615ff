package observe

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/engine/internal/cluster"
	"github.com/sluice-rollouts/sluice/engine/internal/model"
	"github.com/sluice-rollouts/sluice/internal/podtemplate"
)

// RevisionsQuery selects the ReplicaSets that may be a Rollout's revisions.
func RevisionsQuery(s *model.Snapshot) cluster.Query {
	query := cluster.Query{Kind: cluster.ReplicaSet, Namespace: s.Rollout.Namespace, Owner: s.Rollout.Name}
	if s.Rollout.Spec.WorkloadRef == nil { // An inherited selector may have changed.
		query.Selector = s.Selector
	}
	return query
}

func readRevisions(ctx context.Context, r cluster.Reader, s *model.Snapshot, spec *digest) error {
	sets, err := cluster.List[*appsv1.ReplicaSet](ctx, r, RevisionsQuery(s))
	if err != nil {
		return err
	}
	s.Revisions = make([]model.Revision, 0, len(sets))
	for _, rs := range sets {
		if belongs(rs, s) {
			s.Revisions = append(s.Revisions, revisionOf(rs))
		}
	}
	slices.SortFunc(s.Revisions, func(a, b model.Revision) int {
		return cmp.Or(a.ReplicaSet.CreationTimestamp.Compare(b.ReplicaSet.CreationTimestamp.Time),
			cmp.Compare(firstNumber(a), firstNumber(b)), strings.Compare(a.ReplicaSet.Name, b.ReplicaSet.Name))
	})
	// A copy of a ReplicaSet has its hash. Only the oldest is the revision.
	for i := len(s.Revisions) - 1; i > 0; i-- {
		if s.Revision(s.Revisions[i].Hash).ReplicaSet != s.Revisions[i].ReplicaSet {
			s.Revisions = slices.Delete(s.Revisions, i, i+1)
		}
	}
	if s.Invalid != "" {
		return nil
	}
	return identify(ctx, r, s, spec)
}

func belongs(rs *appsv1.ReplicaSet, s *model.Snapshot) bool {
	if rs.Labels[v1alpha1.LabelPodTemplateHash] == "" {
		return false
	}
	if owner := metav1.GetControllerOfNoCopy(rs); owner != nil {
		return owner.UID == s.Rollout.UID
	}
	return s.Selector != nil && s.Selector.Matches(labels.Set(rs.Labels)) && rs.DeletionTimestamp == nil
}

// identify finds the revision that holds the template. Its hash is its label,
// and is never computed again: a change in hashing must not redeploy anything.
func identify(ctx context.Context, r cluster.Reader, s *model.Snapshot, spec *digest) error {
	if spec.revision != "" && s.Revision(spec.revision).Exists() {
		s.Hash = spec.revision
		return nil
	}
	sets := make([]*appsv1.ReplicaSet, len(s.Revisions))
	for i := range s.Revisions {
		sets[i] = s.Revisions[i].ReplicaSet
	}
	template, status := &s.Rollout.Spec.Template, &s.Rollout.Status
	if rs := podtemplate.Current(template, status, sets); rs != nil {
		s.Hash = rs.Labels[v1alpha1.LabelPodTemplateHash]
		spec.revision = s.Hash
		return nil
	}
	s.Hash = podtemplate.Hash(template, status.CollisionCount)
	holder, err := cluster.Get[*appsv1.ReplicaSet](ctx, r, cluster.Key{Kind: cluster.ReplicaSet, Namespace: s.Rollout.Namespace, Name: s.ReplicaSetName(s.Hash)})
	// One of ours may have reached the cache since the list.
	s.NameTaken = holder != nil && (!belongs(holder, s) || holder.Labels[v1alpha1.LabelPodTemplateHash] != s.Hash)
	return err
}

func revisionOf(rs *appsv1.ReplicaSet) model.Revision {
	replicas := ptr.Deref(rs.Spec.Replicas, 1)
	rev := model.Revision{
		Hash:       rs.Labels[v1alpha1.LabelPodTemplateHash],
		Marks:      marksOf(rs),
		Replicas:   replicas,
		Available:  min(replicas, rs.Status.AvailableReplicas),
		Observed:   rs.Status.ObservedGeneration >= rs.Generation,
		Orphan:     metav1.GetControllerOfNoCopy(rs) == nil,
		ReplicaSet: rs,
	}
	for _, c := range rs.Status.Conditions {
		if c.Type == appsv1.ReplicaSetReplicaFailure && c.Status == corev1.ConditionTrue {
			rev.Trouble = c.Message
		}
	}
	return rev
}

// marksOf takes an annotation that does not parse for one that is absent.
func marksOf(rs *appsv1.ReplicaSet) model.Marks {
	marks := model.Marks{
		Number:          number(rs.Annotations[v1alpha1.AnnotationRevision], 64),
		SizedFor:        int32(number(rs.Annotations[v1alpha1.AnnotationDesiredReplicas], 32)),
		Outcome:         rs.Annotations[v1alpha1.AnnotationOutcome],
		MinReadySeconds: rs.Spec.MinReadySeconds,
		Additions:       additionsOf(rs),
	}
	if text := rs.Annotations[v1alpha1.AnnotationScaleDownDeadline]; text != "" {
		marks.Deadline, _ = time.Parse(time.RFC3339, text)
	}
	if text := rs.Annotations[v1alpha1.AnnotationReplaces]; text != "" {
		marks.Replaces = strings.Split(text, ",")
	}
	return marks
}

// firstNumber orders revisions that were created within the same second.
func firstNumber(rev model.Revision) int64 {
	earliest, _, _ := strings.Cut(rev.ReplicaSet.Annotations[v1alpha1.AnnotationRevisionHistory], ",")
	return cmp.Or(number(earliest, 64), rev.Number)
}

func number(text string, bits int) int64 {
	if text == "" {
		return 0
	}
	n, err := strconv.ParseInt(text, 10, bits)
	if err != nil {
		return 0
	}
	return max(0, n)
}

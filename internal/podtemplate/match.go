package podtemplate

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
)

// Find returns the ReplicaSet that holds template, or nil. One whose label is
// the template's hash comes before one that only has an equal template, and
// among equals the oldest wins.
func Find(template *corev1.PodTemplateSpec, collisionCount *int32, all []*appsv1.ReplicaSet) *appsv1.ReplicaSet {
	if rs := oldest(all, labelled(Hash(template, collisionCount))); rs != nil {
		return rs
	}
	return FindBy(LegacyHash(template, collisionCount), template, all)
}

// FindBy is Find for a controller that knows only one hash of template.
func FindBy(hash string, template *corev1.PodTemplateSpec, all []*appsv1.ReplicaSet) *appsv1.ReplicaSet {
	if rs := oldest(all, labelled(hash)); rs != nil {
		return rs
	}
	return oldest(all, func(rs *appsv1.ReplicaSet) bool { return Equal(template, rs) })
}

// Current is Find for a Rollout that has a status. Where several ReplicaSets hold
// its template, the one in use stays so, unless Find leads back to stable.
func Current(template *corev1.PodTemplateSpec, status *v1alpha1.RolloutStatus, all []*appsv1.ReplicaSet) *appsv1.ReplicaSet {
	found := Find(template, status.CollisionCount, all)
	if found == nil || labelled(status.CurrentPodHash)(found) || labelled(status.StableRS)(found) {
		return found
	}
	if used := oldest(all, labelled(status.CurrentPodHash)); used != nil && Find(template, status.CollisionCount, []*appsv1.ReplicaSet{used}) != nil {
		return used
	}
	return found
}

// Matches reports whether rs holds template, by its hash or by its content.
// Find does the same for several ReplicaSets, and knows of hash collisions.
func Matches(template *corev1.PodTemplateSpec, rs *appsv1.ReplicaSet) bool {
	return Find(template, nil, []*appsv1.ReplicaSet{rs}) != nil
}

func labelled(hash string) func(*appsv1.ReplicaSet) bool {
	return func(rs *appsv1.ReplicaSet) bool { return rs.Labels[v1alpha1.LabelPodTemplateHash] == hash }
}

func oldest(all []*appsv1.ReplicaSet, matches func(*appsv1.ReplicaSet) bool) *appsv1.ReplicaSet {
	var found *appsv1.ReplicaSet
	for _, rs := range all {
		if (found == nil || isOlder(rs, found)) && matches(rs) {
			found = rs
		}
	}
	return found
}

func isOlder(a, b *appsv1.ReplicaSet) bool {
	if a.CreationTimestamp.Equal(&b.CreationTimestamp) {
		return a.Name < b.Name
	}
	return a.CreationTimestamp.Before(&b.CreationTimestamp)
}

// Equal reports whether rs makes the same pods as template, whatever its hash.
// It overlooks the API server's defaults and what a controller adds.
func Equal(template *corev1.PodTemplateSpec, rs *appsv1.ReplicaSet) bool {
	// Most revisions differ in an image, which takes no copies to tell.
	if !slices.EqualFunc(template.Spec.Containers, rs.Spec.Template.Spec.Containers, sameImage) {
		return false
	}
	// Role metadata may overwrite the template's own values, so its keys are
	// left out on both sides.
	role := recorded(rs, v1alpha1.AnnotationEphemeralMetadata)
	want, got := withoutAdditions(template, role), withoutAdditions(&rs.Spec.Template, role)
	setDefaults(&want.Spec)
	setDefaults(&got.Spec)
	return equality.Semantic.DeepEqual(want, got)
}

func sameImage(a, b corev1.Container) bool { return a.Image == b.Image }

// Of returns the template that rs was made from, with the API server's
// defaults but without the hash, role metadata or anti-affinity term that a
// controller added.
func Of(rs *appsv1.ReplicaSet) *corev1.PodTemplateSpec {
	template, own := rs.Spec.Template, WithoutRole(rs)
	template.Labels, template.Annotations = own.Labels, own.Annotations
	return withoutAdditions(&template, v1alpha1.Metadata{})
}

func withoutAdditions(template *corev1.PodTemplateSpec, role v1alpha1.Metadata) *corev1.PodTemplateSpec {
	t := template.DeepCopy()
	delete(t.Labels, v1alpha1.LabelPodTemplateHash)
	for key := range role.Labels {
		delete(t.Labels, key)
	}
	for key := range role.Annotations {
		delete(t.Annotations, key)
	}
	t.Spec.Affinity = withoutInjectedTerms(t.Spec.Affinity)
	return t
}

// withoutInjectedTerms edits affinity in place, and returns nil if that empties it.
func withoutInjectedTerms(affinity *corev1.Affinity) *corev1.Affinity {
	if affinity == nil {
		return nil
	}
	if anti := affinity.PodAntiAffinity; anti != nil {
		required, preferred := &anti.RequiredDuringSchedulingIgnoredDuringExecution, &anti.PreferredDuringSchedulingIgnoredDuringExecution
		*required = slices.DeleteFunc(*required, isInjected)
		*preferred = slices.DeleteFunc(*preferred, func(w corev1.WeightedPodAffinityTerm) bool { return isInjected(w.PodAffinityTerm) })
		if len(*required)+len(*preferred) == 0 {
			affinity.PodAntiAffinity = nil
		}
	}
	if *affinity == (corev1.Affinity{}) {
		return nil
	}
	return affinity
}

// isInjected recognises the term that a strategy's antiAffinity adds.
func isInjected(term corev1.PodAffinityTerm) bool {
	s := term.LabelSelector
	return s != nil && len(s.MatchLabels) == 0 && len(s.MatchExpressions) == 1 &&
		s.MatchExpressions[0].Key == v1alpha1.LabelPodTemplateHash && s.MatchExpressions[0].Operator == "In" &&
		term.TopologyKey == corev1.LabelHostname
}

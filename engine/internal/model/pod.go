package model

import (
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/internal/podtemplate"
)

// Pods are a Rollout's pods. They are not cached, so they are read only while a
// restart or a change of role needs them.
type Pods struct {
	// Listed means that Items is complete.
	Listed bool
	// Ahead means that Items shows the loss of pods which a ReplicaSet still counts.
	Ahead bool
	// Unreadable says why they could not be listed.
	Unreadable string
	// Items leaves out pods that are on their way out. They are oldest first.
	Items []Pod
}

// A Witness is what pods say of their past: since when one of them has been
// ready, by their hash. A hash has no entry if none of its pods is ready.
type Witness map[string]time.Time

// A Pod is one pod of a revision.
type Pod struct {
	Hash string
	// AvailableAt is when it will have been ready for minReadySeconds. It is
	// zero if the pod is not ready.
	AvailableAt time.Time
	// Mislabelled means that it has yet to get its revision's role.
	Mislabelled bool

	*corev1.Pod
}

// Available reports whether the pod counts as available.
func (p Pod) Available(now time.Time) bool {
	return !p.AvailableAt.IsZero() && !now.Before(p.AvailableAt)
}

// Additions is what the engine adds to a revision's pod template. Changing it
// restarts no pod.
type Additions struct {
	// Role is the metadata of the role that the revision holds.
	Role v1alpha1.Metadata
	// Unsynced has the keys on which running pods may still differ from the
	// template. It is stored with each change of role, so none is left half done.
	Unsynced v1alpha1.Metadata
	Avoids   podtemplate.Avoidance
}

// Equal reports whether two sets of additions are the same.
func (a Additions) Equal(b Additions) bool {
	return a.Avoids == b.Avoids && SameMetadata(a.Role, b.Role) && SameMetadata(a.Unsynced, b.Unsynced)
}

// Relabelling reports whether pods may have yet to get the role.
func (a Additions) Relabelling() bool { return !SameMetadata(a.Unsynced, v1alpha1.Metadata{}) }

// SameMetadata compares labels and annotations.
func SameMetadata(a, b v1alpha1.Metadata) bool {
	return maps.Equal(a.Labels, b.Labels) && maps.Equal(a.Annotations, b.Annotations)
}

// RelabelPod gives a running pod the role of its revision.
type RelabelPod struct{ Pod Pod }

// EvictPod removes a pod, so that its ReplicaSet starts a new one.
type EvictPod struct{ Pod Pod }

// ShrinkWorkload takes pods from the Deployment that a workloadRef names.
type ShrinkWorkload struct{ Replicas int32 }

func (RelabelPod) action()     {}
func (EvictPod) action()       {}
func (ShrinkWorkload) action() {}

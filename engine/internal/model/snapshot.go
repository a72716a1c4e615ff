// Package model holds the values that pass between the engine's stages: the
// Snapshot that observation builds, and the Plan that is made from it.
package model

import (
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/internal/evidence"
)

// A Snapshot is everything that is known about one Rollout at one moment.
// Nothing modifies it.
type Snapshot struct {
	// Rollout has its workloadRef's template and selector filled in.
	Rollout *v1alpha1.Rollout
	// Invalid says what is wrong with the Rollout or what it refers to.
	Invalid string
	// Selector is spec.selector, or nil if that is invalid.
	Selector labels.Selector
	// WorkloadGeneration is that of the workloadRef's object, if there is one.
	WorkloadGeneration string
	// WorkloadReplicas is the size of that object, if it is a Deployment.
	WorkloadReplicas int32

	// Replicas is the count that revisions are sized from: the pods needed for
	// all of the traffic.
	Replicas    int32
	Autoscaling Autoscaling

	// Hash identifies the template: it is the hash of the revision that matches
	// it, or the one that a new revision would get.
	Hash string
	// NameTaken means that someone else has the name of that new revision.
	NameTaken bool
	// StepHash identifies the steps. It is the stored one, if that is a known
	// spelling of them.
	StepHash string

	// Revisions, Runs and Experiments are oldest first.
	Revisions   []Revision
	Runs        []Run
	Experiments []Experiment
	Routing     Routing
	Pods        Pods
	// Witness is set if the current revision, and its Experiment, have gone
	// unwatched for a time.
	Witness Witness

	// Refusal is the write that keeps failing, if there is one.
	Refusal *Refusal
}

// A Revision is one ReplicaSet of a Rollout.
type Revision struct {
	Hash string
	Marks
	// Replicas is the size that we last asked for.
	Replicas int32
	// Available is at most Replicas: the status of a ReplicaSet that has just
	// shrunk still counts the pods that are on their way out.
	Available int32
	// Observed means that the status is of the current generation.
	Observed bool
	// Orphan means that it matches the Rollout but has no owner yet.
	Orphan bool
	// Trouble says why pods are not becoming available, if that is known.
	Trouble string

	ReplicaSet *appsv1.ReplicaSet
}

// Marks is what the engine keeps on a ReplicaSet besides its size.
type Marks struct {
	// Number rises with each update, also with a return to an old revision.
	Number int64
	// SizedFor is the Rollout's count when the revision last got its size.
	SizedFor int32
	// Deadline is when a revision that has lost its traffic loses its pods.
	Deadline time.Time
	// Replaces lists the revisions that were stable while this one was current.
	// It tells us which have been stable, at no cost in writes.
	Replaces []string
	// Outcome is the record of its last attempt, as it is stored.
	Outcome         string
	MinReadySeconds int32
	Additions       Additions
}

// Equal reports whether writing other would change nothing.
func (m Marks) Equal(other Marks) bool {
	return m.Number == other.Number && m.SizedFor == other.SizedFor && m.Deadline.Equal(other.Deadline) && m.Outcome == other.Outcome &&
		m.MinReadySeconds == other.MinReadySeconds && slices.Equal(m.Replaces, other.Replaces) && m.Additions.Equal(other.Additions)
}

// Exists reports whether there is such a ReplicaSet.
func (r Revision) Exists() bool { return r.ReplicaSet != nil }

// Serving counts the pods that traffic may be entrusted to.
func (r Revision) Serving() int32 {
	if !r.Observed {
		return 0
	}
	return r.Available
}

// Pods counts the pods that exist, whatever their state.
func (r Revision) Pods() int32 {
	if !r.Exists() {
		return 0
	}
	return r.ReplicaSet.Status.Replicas
}

// Revision returns the revision with a hash. If there is none, the result has
// no pods and does not exist.
func (s *Snapshot) Revision(hash string) Revision {
	for i := range s.Revisions {
		if s.Revisions[i].Hash == hash {
			return s.Revisions[i]
		}
	}
	return Revision{Hash: hash, Observed: true}
}

// ReplicaSetName is the name that a revision has, or will have.
func (s *Snapshot) ReplicaSetName(hash string) string {
	if rev := s.Revision(hash); rev.Exists() {
		return rev.ReplicaSet.Name
	}
	return s.Rollout.Name + "-" + hash
}

// WasStable reports whether a revision has been replaced as the stable one.
func (s *Snapshot) WasStable(hash string) bool {
	for i := range s.Revisions {
		if slices.Contains(s.Revisions[i].Replaces, hash) {
			return true
		}
	}
	return false
}

// A Run is an AnalysisRun, as far as a Rollout cares.
type Run struct {
	Name string
	// Hash and Step say what it tests. Step is empty unless a step started it.
	Hash, Step string
	Phase      v1alpha1.AnalysisPhase
	Message    string
	// Terminated means that someone has asked it to stop.
	Terminated bool
	// EndedAt is when it got its verdict, if it has, and says when.
	EndedAt time.Time
	// Exposure is what it has been told of its revision's traffic, and Standing
	// is where its metrics stand. Only the background run under way has them.
	Exposure evidence.Exposure
	Standing evidence.Standing
	// Foreign means that it is not this Rollout's, and only takes up a name.
	Foreign bool
}

// Run returns the run with a name.
func (s *Snapshot) Run(name string) (Run, bool) {
	for _, run := range s.Runs {
		if run.Name == name {
			return run, true
		}
	}
	return Run{}, false
}

// A Refusal is a write that fails and will go on failing.
type Refusal struct {
	// Reason is the API server's, such as Forbidden.
	Reason string
	// Message names the verb, the object and the server's answer.
	Message string
	// NewRevision means that the write was the creation of a ReplicaSet.
	NewRevision bool
}

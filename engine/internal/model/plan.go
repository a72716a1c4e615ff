package model

import (
	"time"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/internal/evidence"
	"github.com/sluice-rollouts/sluice/traffic"
)

// A Plan is what a Rollout needs next.
type Plan struct {
	// Status describes the snapshot, and holds the decisions made from it.
	Status v1alpha1.RolloutStatus
	// Commit means that Status holds a new decision, which has to be stored
	// before any action that follows from it.
	Commit bool
	// LeavesSizedStep means that Status goes on from a step which sets the
	// revisions' sizes, so that the stored status calls for others than Actions do.
	LeavesSizedStep bool
	// CountsFrom, if set, means that a pause or a gate is going by the traffic that
	// the current revision has had since then. Relies means that Status acts on that.
	CountsFrom time.Time
	Relies     bool
	// Interrupts means that Status is the first to record the end of that traffic.
	Interrupts bool
	// Events are due once Status is stored.
	Events []Event
	// Actions are in order, and every prefix of them is safe.
	Actions []Action
	// Wait is the foremost thing that keeps the Rollout from its target.
	Wait Wait
	// WakeAt is when to plan again if nothing changes. It may be zero.
	WakeAt time.Time
}

// An Event is a Kubernetes event about the Rollout.
type Event struct {
	Warning         bool
	Reason, Message string
}

// An Action is one change to the cluster.
type Action interface{ action() }

// SetRevision gives a revision its size and marks. It creates the ReplicaSet,
// or adopts it, if need be.
type SetRevision struct {
	Hash     string
	Replicas int32
	Marks
}

// DeleteRevision removes an empty revision from history.
type DeleteRevision struct{ Hash string }

// Point makes a backend select a revision, and marks it as this Rollout's.
type Point struct {
	Backend Backend
	Hash    string
}

// Route writes one router's weights and managed routes.
type Route struct {
	Router int
	Want   traffic.Want
}

// StartRun creates the AnalysisRun for a gate.
type StartRun struct {
	Name string
	Gate Gate
	// Number is that of the revision under test.
	Number   int64
	Exposure evidence.Exposure
}

// ExposeRun tells a background run of a change in its revision's traffic.
type ExposeRun struct {
	Name     string
	Exposure evidence.Exposure
}

// StopRun terminates an AnalysisRun whose verdict is no longer wanted.
type StopRun struct{ Name string }

// DeleteRun removes a finished AnalysisRun from history.
type DeleteRun struct{ Name string }

// Annotate updates what the engine keeps on the Rollout outside its status.
type Annotate struct {
	// Annotations are set; any others stay.
	Annotations map[string]string
	// DefaultReplicas stores spec.replicas, without which the scale
	// subresource cannot be read.
	DefaultReplicas bool
}

func (SetRevision) action()    {}
func (DeleteRevision) action() {}
func (Point) action()          {}
func (Route) action()          {}
func (StartRun) action()       {}
func (ExposeRun) action()      {}
func (StopRun) action()        {}
func (DeleteRun) action()      {}
func (Annotate) action()       {}

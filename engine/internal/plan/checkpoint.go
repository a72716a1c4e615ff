package plan

import (
	"encoding/json"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
)

// checkpointFormat is the reason of the Checkpoint condition. A release that
// changes what a key means gives it a new value, and still reads this one.
const checkpointFormat = "V1"

// A checkpoint is what the planner remembers of an unfinished attempt beyond
// Argo's status fields. It is the message of a condition, which Argo's CRDs do
// not prune, and which is stored in the same write as the decisions.
//
// Losing it is safe: the progress deadline starts again, and gates run.
type checkpoint struct {
	// Hash is the revision being attempted. It is empty between attempts.
	Hash string `json:"hash"`
	// Step is the index that we last stored. Any other is a client's doing.
	Step int32 `json:"step,omitempty"`
	// Fast marks a return to a revision that needs no gates.
	Fast bool `json:"fast,omitempty"`
	// Lean means that stable may have been shrunk, and is not yet whole again.
	Lean bool `json:"lean,omitempty"`
	// Full means that a full promotion has been taken in.
	Full bool `json:"full,omitempty"`
	// Skipped names the gates that a person has skipped, as in "analysis at step 2".
	Skipped []string `json:"skipped,omitempty"`

	Exposure exposure `json:"exposure,omitzero"`
	// Parked means that the clock of the pause under way is stopped, after Served seconds.
	Parked bool  `json:"parked,omitempty"`
	Served int64 `json:"served,omitempty"`
	// Interrupted means that the run or Experiment under way has been without its
	// traffic, and Repeats counts those of this gate that passed so.
	Interrupted bool  `json:"interrupted,omitempty"`
	Repeats     int32 `json:"repeats,omitempty"`
	// LastStepAt and EndedAt are when the last step began and ended, in Unix
	// milliseconds. They are kept for background analysis, and Held means that the
	// canary keeps that step's weight until it has had its say.
	LastStepAt int64 `json:"lastStepAt,omitempty"`
	EndedAt    int64 `json:"endedAt,omitempty"`
	Held       bool  `json:"held,omitempty"`

	// The highest counts so far. Only a new high is progress.
	Current  int32 `json:"current,omitempty"`
	Stable   int32 `json:"stable,omitempty"`
	Replicas int32 `json:"replicas,omitempty"`
	// StalledAt is when the progress deadline began to run, in Unix seconds.
	StalledAt int64 `json:"stalledAt,omitempty"`
}

func loadCheckpoint(status *v1alpha1.RolloutStatus) checkpoint {
	condition := status.Condition(v1alpha1.ConditionCheckpoint)
	if condition == nil || condition.Reason != checkpointFormat {
		return checkpoint{}
	}
	var c checkpoint
	// Another controller keeps the condition as it is, and may have moved on.
	if json.Unmarshal([]byte(condition.Message), &c) != nil || c.Hash != status.CurrentPodHash {
		return checkpoint{}
	}
	return c
}

func (c checkpoint) String() string {
	text, _ := json.Marshal(c) //nolint:errchkjson // Strings, numbers and booleans cannot fail.
	return string(text)
}

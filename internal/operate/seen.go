package operate

import (
	"errors"
	"fmt"

	"k8s.io/utils/ptr"

	"github.com/sluice-rollouts/sluice/api/v1alpha1"
	"github.com/sluice-rollouts/sluice/internal/inspect"
	"github.com/sluice-rollouts/sluice/internal/outcome"
)

// ErrMoved means that the Rollout has left the state that a verb was meant for.
var ErrMoved = errors.New("it has moved on")

var errEdited = fmt.Errorf("%w: its template or its steps have just been edited", ErrMoved)

// Seen is where the caller saw a Rollout. Parts that are unset match anything.
type Seen struct {
	// Hash is status.currentPodHash.
	Hash string
	// Step is status.currentStepIndex. An aborted update is at no step.
	Step *int32
	// State is [inspect.StateOf].
	State string
	// Running means that the update was not aborted.
	Running bool
}

func (s Seen) check(r *v1alpha1.Rollout) error {
	changed := s.State != "" && s.State != inspect.StateOf(r)
	switch step := ptr.Deref(r.Status.CurrentStepIndex, 0); {
	case s.Hash != "" && s.Hash != r.Status.CurrentPodHash:
		return fmt.Errorf("%w: its revision is %s, not %s", ErrMoved, r.Status.CurrentPodHash, s.Hash)
	case outcome.IsAborted(&r.Status) && (s.Running || s.Step != nil || changed):
		return fmt.Errorf("%w: its update was %s", ErrMoved, outcome.AbortedFor(outcome.AbortReason(&r.Status)))
	case s.Step != nil && *s.Step != step:
		return fmt.Errorf("%w: its step index is %d, not %d", ErrMoved, step, *s.Step)
	case changed && r.Status.Message != "":
		return fmt.Errorf("%w: it is %s now (%s)", ErrMoved, r.Status.Phase, r.Status.Message)
	case changed:
		return fmt.Errorf("%w: it is %s now", ErrMoved, r.Status.Phase)
	}
	return nil
}

// A scope is how much a verb takes for granted of what it first reads.
type scope int

const (
	// anyRevision is for a verb that means the same whatever is rolling out.
	anyRevision scope = iota
	oneRevision
	// oneAttempt also takes it that an update which was running has not been aborted.
	oneAttempt
	oneStep
)

// of returns what a verb is meant for, from its first reading and the one with
// which the controller had caught up.
func (s scope) of(first, caughtUp *v1alpha1.Rollout) Seen {
	// With no update under way at first, only the one that was about to begin can be meant.
	if !updating(first) {
		first = caughtUp
	}
	var meant Seen
	if s >= oneRevision {
		meant.Hash = first.Status.CurrentPodHash
	}
	if s >= oneAttempt {
		meant.Running = !outcome.IsAborted(&first.Status)
	}
	if s >= oneStep && meant.Running {
		meant.Step, meant.State = first.Status.CurrentStepIndex, inspect.StateOf(caughtUp)
	}
	return meant
}

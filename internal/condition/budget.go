package condition

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// Work is counted in steps. A step is about 10 ns of a core, or 2 bytes of memory,
// so a Budget is about half a second or 120 MB.
const (
	maxSteps = 60_000_000

	// maxTime holds on a slow or busy machine too, where steps take longer.
	maxTime = 800 * time.Millisecond
	// fastestStep tells whether an operation has any hope of ending in time.
	fastestStep = 5 * time.Nanosecond
	// stepsPerCheck is how often the clock and the context are looked at. Most
	// conditions end before that, so no pause of the process can spoil them.
	stepsPerCheck = 200_000
)

// ErrTooCostly is the error of an expression that would overrun its Budget.
var ErrTooCostly = errors.New("the expression is too costly: it takes more steps than fit in a second; simplify it, or have the query return less")

// A Budget is the work that the conditions of one measurement may do between
// them, however many series they are applied to. It is for one goroutine.
//
// expr cannot be interrupted, so each operation is paid for before it starts.
type Budget struct {
	ctx      context.Context
	deadline time.Time // or zero, for none

	left, unchecked int
	// patterns are the regular expressions that have been paid for.
	patterns map[string]*pattern
	// unlike are the names that have been told apart, and proofread the steps that
	// went into looking for misspelt ones.
	unlike    map[Misspelling]bool
	proofread int
}

// NewBudget returns a full Budget, which ends early if ctx does.
func NewBudget(ctx context.Context) *Budget {
	b := &Budget{ctx: ctx, deadline: time.Now().Add(maxTime), left: maxSteps}
	if sooner, ok := ctx.Deadline(); ok && sooner.Before(b.deadline) {
		b.deadline = sooner
	}
	return b
}

// smallBudget is for work that has no result to go through. It has no clock, so
// that what is valid does not depend on the machine.
func smallBudget() *Budget { return &Budget{ctx: context.Background(), left: maxSteps / 10} }

// spend pays for work that is about to be done. If it cannot, it panics with an
// error, which expr or catch makes the error of the evaluation.
func (b *Budget) spend(steps int) {
	if steps > b.left {
		panic(ErrTooCostly)
	}
	if b.unchecked += steps; b.unchecked >= stepsPerCheck {
		if err := b.ctx.Err(); err != nil {
			panic(err)
		}
		if !b.deadline.IsZero() && time.Until(b.deadline) < time.Duration(steps)*fastestStep {
			panic(ErrTooCostly)
		}
		b.unchecked = 0
	}
	b.left -= steps
}

// atMost runs work on no more than steps of the Budget.
func (b *Budget) atMost(steps int, work func()) {
	kept := max(b.left-steps, 0)
	b.left -= kept
	work()
	b.left += kept
}

// catch is deferred by a function that spends outside of an evaluation.
func catch(err *error) {
	if cause := recover(); cause != nil {
		var ok bool
		if *err, ok = cause.(error); !ok {
			*err = fmt.Errorf("%v", cause)
		}
	}
}

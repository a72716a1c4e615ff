package condition

import "context"

// A Budget is the work that the conditions of one measurement may do between
// them, however many series they are applied to. It is for one goroutine.
type Budget struct{ ctx context.Context }

// NewBudget returns a full Budget, which ends early if ctx does.
func NewBudget(ctx context.Context) *Budget { return &Budget{ctx} }

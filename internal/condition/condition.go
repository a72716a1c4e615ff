// Package condition compiles and evaluates the expr-lang expressions in a
// metric: its success and failure conditions, and the bounds of a range query.
package condition

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"slices"
	"sync"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/vm"
	"k8s.io/utils/lru"
)

const (
	// MaxLength is the size in bytes of the longest expression.
	MaxLength = 16 << 10

	// maxSteps bounds the comparisons and loop iterations of one evaluation.
	// expr limits memory but not time, and three nested loops over a thousand
	// samples would hold a core for minutes.
	maxSteps = 10_000_000

	// probeName is the function that instrument inserts. No expression can
	// call it, because it is not an identifier.
	probeName = "sluice probe"
)

var (
	cache      = lru.New(1024) // source → *Condition
	mentionNaN = regexp.MustCompile(`\b(is)?NaN\b`)
)

// A Condition is a compiled boolean expression over the variable result.
// It is safe for concurrent use.
type Condition struct {
	source         string
	program, eager *vm.Program
	// typeErrors has the outcome of checkType for each type of result seen.
	typeErrors sync.Map

	// HandlesNaN is whether the expression mentions NaN.
	HandlesNaN bool
}

// An Outcome is what a Condition made of a result.
type Outcome struct {
	Holds bool
	// ComparedNaN is whether NaN was an operand of a comparison. It may have
	// been computed on the way, as in result.errors / result.total.
	ComparedNaN bool
	// SawEmpty is whether a test for missing data found some missing. To have
	// such a test is not enough: isNil(result) is false of an empty list.
	SawEmpty bool
}

// Compile returns the Condition for source, from a cache if it was seen lately.
func Compile(source string) (*Condition, error) {
	if cached, ok := cache.Get(source); ok {
		return cached.(*Condition), nil
	}
	c := &Condition{source: source, HandlesNaN: mentionNaN.MatchString(source)}
	// A watched guard has no type, so mistakes around one show only without.
	if _, err := compile(source, expr.Env(scope{}), expr.Patch(instrument{})); err != nil {
		return nil, err
	}
	found := searches{}
	watched := []expr.Option{expr.Env(scope{}), expr.Patch(found), expr.Patch(guards{found}), expr.Patch(instrument{})}
	var err error
	if c.program, err = compile(source, slices.Clip(watched)...); err != nil {
		return nil, err
	}
	if c.eager, err = compile(source, append(watched, expr.Patch(eager{}))...); err != nil {
		return nil, err
	}
	cache.Add(source, c)
	return c, nil
}

// Eval evaluates the condition on result.
func (c *Condition) Eval(b *Budget, result any) (Outcome, error) {
	if err := c.checkType(result); err != nil {
		return Outcome{}, err
	}
	var p probe
	value, err := expr.Run(c.program, scope{Result: result, Probe: p.see, Guard: p.guard})
	if err != nil {
		return Outcome{}, oneLine(err)
	}
	holds, ok := value.(bool)
	if !ok {
		return Outcome{}, fmt.Errorf("expected bool, but got %T", value)
	}
	return Outcome{Holds: holds, ComparedNaN: p.sawNaN, SawEmpty: p.sawEmpty || c.skippedGuardSawEmpty(result)}, nil
}

// skippedGuardSawEmpty runs the guards that the other side of an operator has
// made needless, as in all(result, # < 1) || len(result) == 0.
func (c *Condition) skippedGuardSawEmpty(result any) bool {
	var p probe
	_, _ = expr.Run(c.eager, scope{Result: result, Probe: p.see, Guard: p.guard}) // What was skipped may well fail.
	return p.sawEmpty
}

// checkType refuses a condition that does not suit the type of result. Left to
// run, result == 0 would be false for any list, and as a failureCondition it
// would pass them all.
func (c *Condition) checkType(result any) error {
	if result == nil {
		return nil
	}
	known, ok := c.typeErrors.Load(reflect.TypeOf(result))
	if !ok {
		_, known = compile(c.source, expr.Env(map[string]any{"result": result}))
		c.typeErrors.Store(reflect.TypeOf(result), known)
	}
	err, _ := known.(error)
	return err
}

// scope holds the variables of an expression.
type scope struct {
	Result any                `expr:"result"`
	Probe  func(any) any      `expr:"sluice probe"`
	Guard  func(any, int) any `expr:"sluice guard"`
}

// A probe watches one evaluation.
type probe struct {
	steps            int
	sawNaN, sawEmpty bool
}

func (p *probe) see(value any) any {
	if p.steps++; p.steps > maxSteps {
		// expr turns a panic into the evaluation's error.
		panic(fmt.Sprintf("the expression takes more than %d steps", maxSteps))
	}
	if f, ok := value.(float64); ok && math.IsNaN(f) {
		p.sawNaN = true
	}
	return value
}

// instrument passes the operands of comparisons and the bodies of loops
// through the probe.
type instrument struct{}

func (instrument) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.PredicateNode:
		n.Node = probed(n.Node)
	case *ast.BinaryNode:
		switch n.Operator {
		case "<", "<=", ">", ">=", "==", "!=":
			n.Left, n.Right = probed(n.Left), probed(n.Right)
		}
	}
}

func probed(node ast.Node) ast.Node { return through(probeName, node) }

// through passes node to the scope's function of that name, which returns it.
func through(name string, node ast.Node, more ...ast.Node) ast.Node {
	call := &ast.CallNode{Callee: &ast.IdentifierNode{Value: name}, Arguments: append([]ast.Node{node}, more...)}
	call.SetLocation(node.Location())
	return call
}

func compile(source string, options ...expr.Option) (*vm.Program, error) {
	if len(source) > MaxLength {
		return nil, fmt.Errorf("the expression is too large: %d bytes, and the limit is %d", len(source), MaxLength)
	}
	program, err := expr.Compile(source, append(options, functions...)...)
	if err != nil {
		return nil, oneLine(err)
	}
	return program, nil
}

// oneLine drops the excerpt and caret that expr draws under its message.
func oneLine(err error) error {
	var located *file.Error
	if errors.As(err, &located) {
		return fmt.Errorf("%s (%d:%d)", located.Message, located.Line, located.Column+1)
	}
	return err
}

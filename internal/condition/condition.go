// Package condition compiles and evaluates the expr-lang expressions in a
// metric: its success and failure conditions, and the bounds of a range query.
//
// expr has no limit on time, and its limit on memory comes too late for many of
// its functions. So each expression is rewritten to pay a Budget as it goes.
package condition

import (
	"fmt"
	"math"
	"reflect"
	"regexp"
	"sync"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"k8s.io/utils/lru"
)

// eagerSteps is ample to find that data is missing, since little is left of a
// result then.
const eagerSteps = maxSteps / 100

var (
	cache      = lru.New(1024) // source → compiled
	mentionNaN = regexp.MustCompile(`\b(is)?NaN\b`)
)

type compiled struct {
	condition *Condition
	err       error
}

// A Condition is a compiled boolean expression over the variable result.
// It is safe for concurrent use.
type Condition struct {
	source string
	// eager is nil if the expression has no test for missing data.
	program, eager *program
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
	// Misspelt is the first field that was absent beside one of nearly its name.
	Misspelt Misspelling
}

// Compile returns the Condition for source, from a cache if it was seen lately.
func Compile(source string) (*Condition, error) {
	if cached, ok := cache.Get(source); ok {
		return cached.(compiled).condition, cached.(compiled).err
	}
	c, err := compile(source)
	if len(source) <= MaxLength {
		cache.Add(source, compiled{c, err})
	}
	return c, err
}

func compile(source string) (*Condition, error) {
	env := []expr.Option{expr.Env(scope{})}
	// A watched guard has no type, so mistakes around one show only without.
	plain, err := check(source, env, comparisons{})
	if err == nil {
		err = plain.checkPatterns()
	}
	if err != nil {
		return nil, err
	}
	guarded := false
	watch := func(more ...ast.Visitor) (*program, error) {
		found := searches{}
		d, err := check(source, env, append([]ast.Visitor{found, guards{found, &guarded}, comparisons{}}, more...)...)
		if err != nil {
			return nil, err
		}
		return d.compile()
	}
	c := &Condition{source: source, HandlesNaN: mentionNaN.MatchString(source)}
	if c.program, err = watch(); err == nil && guarded {
		c.eager, err = watch(eager{})
	}
	if err != nil {
		return nil, err
	}
	return c, nil
}

// Eval evaluates the condition on result, at the expense of b.
func (c *Condition) Eval(b *Budget, result any) (Outcome, error) {
	if err := c.checkType(result); err != nil {
		return Outcome{}, err
	}
	value, seen, err := c.program.run(b, result)
	if err != nil {
		return Outcome{}, err
	}
	holds, ok := value.(bool)
	if !ok {
		return Outcome{}, fmt.Errorf("expected bool, but got %T", value)
	}
	return Outcome{Holds: holds, ComparedNaN: seen.sawNaN, SawEmpty: seen.sawEmpty || c.skippedGuardSawEmpty(b, result), Misspelt: seen.misspelt}, nil
}

// skippedGuardSawEmpty runs the guards that the other side of an operator has
// made needless, as in all(result, # < 1) || len(result) == 0.
func (c *Condition) skippedGuardSawEmpty(b *Budget, result any) (saw bool) {
	if c.eager != nil {
		b.atMost(eagerSteps, func() {
			_, seen, _ := c.eager.run(b, result) // What was skipped may well fail.
			saw = seen.sawEmpty
		})
	}
	return saw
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
		_, known = check(c.source, []expr.Option{expr.Env(map[string]any{resultName: result})})
		c.typeErrors.Store(reflect.TypeOf(result), known)
	}
	err, _ := known.(error)
	return err
}

func (p *probe) see(value any) any {
	if f, ok := value.(float64); ok && math.IsNaN(f) {
		p.sawNaN = true
	}
	return value
}

// comparisons passes the operands of comparisons, and the values that loops
// compute, through the probe.
type comparisons struct{}

func (comparisons) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.PredicateNode:
		if inner, ok := n.Node.(*ast.BinaryNode); !ok || !isComparison(inner.Operator) {
			n.Node = probed(n.Node)
		}
	case *ast.BinaryNode:
		if isComparison(n.Operator) {
			n.Left, n.Right = probed(n.Left), probed(n.Right)
		}
	}
}

func isComparison(operator string) bool {
	switch operator {
	case "<", "<=", ">", ">=", "==", "!=":
		return true
	}
	return false
}

func probed(node ast.Node) ast.Node {
	if isLiteral(node) {
		return node
	}
	return through(probeName, node)
}

// through passes node to the scope's function of that name, which returns it.
func through(name string, node ast.Node, more ...ast.Node) ast.Node {
	call := &ast.CallNode{Callee: &ast.IdentifierNode{Value: name}, Arguments: append([]ast.Node{node}, more...)}
	call.SetLocation(node.Location())
	return call
}

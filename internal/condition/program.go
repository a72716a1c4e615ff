package condition

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/checker"
	"github.com/expr-lang/expr/compiler"
	"github.com/expr-lang/expr/conf"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/vm"
)

const (
	// MaxLength is the size in bytes of the longest expression.
	MaxLength = 16 << 10

	// maxNodes is twice expr's own limit, which counts b once in a < b < c and in
	// b ?: c, though it is compiled twice. Nested, those double at each level.
	maxNodes = 20_000
)

const resultName = "result"

// The functions that are inserted into an expression. It cannot call them itself,
// because their names are not identifiers.
const (
	probeName = "sluice probe"
	guardName = "sluice guard"
	holdName  = "sluice hold"
	payName   = "sluice pay"
	tickName  = "sluice tick"
	matchName = "sluice match"
	fieldName = "sluice field"
)

// scope holds the variables of an expression.
type scope struct {
	Result any              `expr:"result"`
	Probe  func(any) any    `expr:"sluice probe"`
	Guard  func(...any) any `expr:"sluice guard"`
	Hold   func(any) any    `expr:"sluice hold"`
	Pay    func(...any) any `expr:"sluice pay"`
	Tick   func(any) any    `expr:"sluice tick"`
	Match  func(...any) any `expr:"sluice match"`
	Field  func(...any) any `expr:"sluice field"`
}

// hookTypes has the type of each of the scope's functions, by name.
var hookTypes = func() map[string]reflect.Type {
	types := map[string]reflect.Type{}
	for field := range reflect.TypeFor[scope]().Fields() {
		types[field.Tag.Get("expr")] = field.Type
	}
	return types
}()

func isHook(name string) bool { return strings.HasPrefix(name, "sluice ") }

// A program is an expression that pays for its work.
type program struct {
	code *vm.Program
	// steps is the price of its fixed part.
	steps int
}

// A probe watches one evaluation.
type probe struct {
	budget *Budget
	// held are the operands of the operations that are yet to be paid for.
	held             []any
	sawNaN, sawEmpty bool
	misspelt         Misspelling
}

func (p *program) run(b *Budget, result any) (value any, seen *probe, err error) {
	defer catch(&err)
	seen = &probe{budget: b}
	b.spend(50 + p.steps)
	// The Budget limits memory. expr's own limit would refuse a large reply.
	machine := vm.VM{MemoryBudget: 2 * maxSteps}
	value, err = machine.Run(p.code, &scope{result, seen.see, seen.guard, seen.hold, seen.pay, seen.tick, seen.match, seen.field})
	return value, seen, oneLine(err)
}

// A draft is an expression on its way to a program. It takes expr.Compile's steps
// one at a time, so as to bound each, and leaves out the optimizer, whose rewrites
// can double a tree at each level.
type draft struct {
	tree   *parser.Tree
	config *conf.Config
	// patterns are its literal regular expressions.
	patterns []ast.Node
}

// check parses source, rewrites it with each of patches, and checks its types.
func check(source string, options []expr.Option, patches ...ast.Visitor) (d *draft, err error) {
	defer catch(&err)
	if len(source) > MaxLength {
		return nil, fmt.Errorf("the expression is too large: %d bytes, and the limit is %d", len(source), MaxLength)
	}
	d = &draft{config: conf.CreateNew()}
	for _, option := range append(options, functions...) {
		option(d.config)
	}
	if d.tree, err = parser.ParseWithConfig(source, d.config); err != nil {
		return nil, oneLine(err)
	}
	ast.Walk(&d.tree.Node, new(nodeCounter))
	d.rewrite(visitor(d.hidePattern))
	for _, patch := range patches {
		d.rewrite(patch)
	}
	_, err = checker.Check(d.tree, d.config)
	return d, oneLine(err)
}

// hidePattern keeps the checker from compiling a regular expression unpaid.
func (d *draft) hidePattern(node *ast.Node) {
	if n, ok := (*node).(*ast.BinaryNode); ok && n.Operator == "matches" {
		if literal, ok := n.Right.(*ast.StringNode); ok {
			ast.Patch(&n.Right, &ast.ConstantNode{Value: literal.Value})
			d.patterns = append(d.patterns, n.Right)
		}
	}
}

func (d *draft) checkPatterns() (err error) {
	defer catch(&err)
	b := smallBudget()
	for _, node := range d.patterns {
		if _, err := b.pattern(text(node.(*ast.ConstantNode).Value)); err != nil {
			return oneLine((&file.Error{Location: node.Location(), Message: err.Error()}).Bind(d.tree.Source))
		}
	}
	return nil
}

func (d *draft) compile() (*program, error) {
	d.rewrite(visitor(compareWithBounds))
	w := weigh(&d.tree.Node)
	d.rewrite(fields{})
	d.rewrite(meter{w})
	code, err := compiler.Compile(d.tree, d.config)
	if err != nil {
		cause, _, _ := strings.Cut(err.Error(), "\n") // A stack trace follows.
		return nil, errors.New(cause)
	}
	return &program{code, w.total}, nil
}

// rewrite is ast.Walk, but for a part that is in the tree twice, whose inside it
// visits once.
func (d *draft) rewrite(patch ast.Visitor) {
	var slots []*ast.Node
	seen := map[*ast.Node]bool{}
	ast.Walk(&d.tree.Node, visitor(func(slot *ast.Node) {
		if !seen[slot] {
			seen[slot], slots = true, append(slots, slot)
		}
	}))
	for _, slot := range slots {
		patch.Visit(slot)
	}
}

type visitor func(*ast.Node)

func (v visitor) Visit(node *ast.Node) { v(node) }

// A nodeCounter panics, which is the only way out of a walk, at a tree too large.
type nodeCounter int

func (n *nodeCounter) Visit(*ast.Node) {
	if *n++; *n > maxNodes {
		panic(fmt.Errorf("the expression is too large: written out, it has more than %d syntax nodes", maxNodes))
	}
}

// oneLine drops the excerpt and caret that expr draws under its message.
func oneLine(err error) error {
	var located *file.Error
	switch {
	case !errors.As(err, &located):
		return err
	case located.Prev != nil:
		return fmt.Errorf("%w (%d:%d)", located.Prev, located.Line, located.Column+1)
	}
	return fmt.Errorf("%s (%d:%d)", located.Message, located.Line, located.Column+1)
}

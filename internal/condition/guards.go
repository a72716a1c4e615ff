package condition

import (
	"slices"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/vm/runtime"
)

// A sign is the value by which a guard shows that data is missing.
type sign int

const (
	whenZero sign = iota
	whenTrue
	whenFalse
	whenNil
	// whenAnyNil includes a nil slice, which is nil to ?? but not to default.
	whenAnyNil
)

func (s sign) shownBy(value any) bool {
	switch s {
	case whenZero:
		return value == 0
	case whenTrue:
		return value == true
	case whenFalse:
		return value == false
	case whenNil:
		return value == nil
	default:
		return runtime.IsNil(value)
	}
}

// guard takes a value, and the sign to look for in it.
func (p *probe) guard(args ...any) any {
	p.sawEmpty = p.sawEmpty || sign(args[1].(int)).shownBy(args[0])
	return args[0]
}

// guards shows the probe what each test for missing data finds.
type guards struct {
	searches searches
	// found is set at the first such test.
	found *bool
}

func (g guards) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.BuiltinNode:
		if n.Name == "len" && len(n.Arguments) == 1 {
			g.watch(node, n.Arguments[0], whenZero)
		}
	case *ast.CallNode:
		callee, ok := n.Callee.(*ast.IdentifierNode)
		if ok && (callee.Value == "default" || callee.Value == "isNil") && len(n.Arguments) > 0 {
			g.watch(&n.Arguments[0], n.Arguments[0], whenNil)
		}
	case *ast.BinaryNode:
		g.visitOperator(node, n)
	}
}

func (g guards) visitOperator(node *ast.Node, n *ast.BinaryNode) {
	switch n.Operator {
	case "??":
		g.watch(&n.Left, n.Left, whenAnyNil)
	case "in":
		if list, ok := n.Right.(*ast.ArrayNode); ok && slices.ContainsFunc(list.Nodes, isEmptyLiteral) {
			g.watch(node, n.Left, whenTrue)
		}
	case "==", "!=":
		equal := whenTrue
		if n.Operator == "!=" {
			equal = whenFalse
		}
		if isEmptyLiteral(n.Right) {
			g.watch(node, n.Left, equal)
		} else if isEmptyLiteral(n.Left) {
			g.watch(node, n.Right, equal)
		}
	}
}

// watch looks for s in the value of node, which tells whether subject is missing.
func (g guards) watch(node *ast.Node, subject ast.Node, s sign) {
	if !g.searches.gave(subject) {
		*g.found = true
		*node = through(guardName, *node, &ast.IntegerNode{Value: int(s)})
	}
}

func isEmptyLiteral(node ast.Node) bool {
	switch n := node.(type) {
	case *ast.ArrayNode:
		return len(n.Nodes) == 0
	case *ast.MapNode:
		return len(n.Pairs) == 0
	}
	_, isNil := node.(*ast.NilNode)
	return isNil
}

// searches collects the variables that hold what a search found. A test of that
// is no guard: len(filter(result, …)) == 0 looks for bad samples, not for any at all.
type searches map[string]bool

func (s searches) Visit(node *ast.Node) {
	if let, ok := (*node).(*ast.VariableDeclaratorNode); ok && s.gave(let.Value) {
		s[let.Name] = true
	}
}

// gave reports whether the value of node comes from a search.
func (s searches) gave(node ast.Node) bool {
	switch n := node.(type) {
	case *ast.IdentifierNode:
		return s[n.Value]
	case *ast.BuiltinNode:
		switch n.Name {
		case "filter", "find", "findIndex", "findLast", "findLastIndex":
			return true
		}
		return len(n.Arguments) > 0 && s.gave(n.Arguments[0])
	}
	return false
}

// eager makes && and || evaluate both sides.
type eager struct{}

func (eager) Visit(node *ast.Node) {
	n, ok := (*node).(*ast.BinaryNode)
	if !ok {
		return
	}
	either := func(value bool) ast.Node {
		return &ast.BinaryNode{Operator: "in", Left: &ast.BoolNode{Value: value}, Right: &ast.ArrayNode{Nodes: []ast.Node{n.Left, n.Right}}}
	}
	switch n.Operator {
	case "||", "or":
		ast.Patch(node, either(true))
	case "&&", "and":
		ast.Patch(node, &ast.UnaryNode{Operator: "!", Node: either(false)})
	}
}

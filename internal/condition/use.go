package condition

import (
	"slices"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/parser"
	"k8s.io/utils/lru"
)

var uses = lru.New(1024) // source → Use

// A Use says which entries a condition reads of a result that is a list. A test
// of its length, or for nil, reads none.
type Use struct {
	// Indexes are those read one by one, in order. The last entry is -1.
	Indexes []int
	// Whole is whether it also reads the list in some other way, as all and max do.
	Whole bool
	// Identifies is whether it looks at which series an entry is.
	Identifies bool
}

// UseOf returns the Use of source. One that does not parse reads nothing.
func UseOf(source string) Use {
	if source == "" || len(source) > MaxLength {
		return Use{}
	}
	if cached, ok := uses.Get(source); ok {
		return cached.(Use)
	}
	tree, err := parser.Parse(source)
	if err != nil {
		return Use{}
	}
	names := aliases{"result": true}
	for known := 0; known != len(names); {
		known = len(names)
		ast.Walk(&tree.Node, names)
	}
	r := &reader{names: names}
	ast.Walk(&tree.Node, r)
	slices.Sort(r.Indexes)
	r.Indexes, r.Whole = slices.Compact(r.Indexes), r.mentions > r.explained
	uses.Add(source, r.Use)
	return r.Use
}

// aliases collects the variables that hold the result.
type aliases map[string]bool

func (a aliases) Visit(node *ast.Node) {
	if let, ok := (*node).(*ast.VariableDeclaratorNode); ok && a.are(let.Value) {
		a[let.Name] = true
	}
}

// are reports whether node is the result, perhaps with a default.
func (a aliases) are(node ast.Node) bool {
	switch n := node.(type) {
	case *ast.IdentifierNode:
		return a[n.Value]
	case *ast.BinaryNode:
		return n.Operator == "??" && a.are(n.Left)
	case *ast.CallNode:
		return calls(n, "default") && a.are(n.Arguments[0])
	}
	return false
}

func calls(n *ast.CallNode, name string) bool {
	callee, ok := n.Callee.(*ast.IdentifierNode)
	return ok && callee.Value == name && len(n.Arguments) > 0
}

// A reader counts the mentions of the result, and those that read at most one entry.
type reader struct {
	Use
	names               aliases
	mentions, explained int
}

func (r *reader) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.IdentifierNode:
		if r.names[n.Value] {
			r.mentions++
		}
	case *ast.VariableDeclaratorNode:
		r.explain(n.Value)
	case *ast.MemberNode:
		r.index(n.Node, n.Property)
		if field, ok := n.Property.(*ast.StringNode); ok && (field.Value == "facet" || field.Value == "Label") {
			r.Identifies = true
		}
	case *ast.BuiltinNode:
		r.visitBuiltin(n)
	case *ast.CallNode:
		if calls(n, "isNil") {
			r.explain(n.Arguments[0])
		}
	case *ast.BinaryNode:
		if n.Operator != "??" && isEmptyLiteral(n.Right) {
			r.explain(n.Left)
		} else if isEmptyLiteral(n.Left) {
			r.explain(n.Right)
		}
	}
}

func (r *reader) visitBuiltin(n *ast.BuiltinNode) {
	switch {
	case len(n.Arguments) == 0:
	case n.Name == "len":
		r.explain(n.Arguments[0])
	case n.Name == "first":
		r.index(n.Arguments[0], &ast.IntegerNode{Value: 0})
	case n.Name == "last":
		r.index(n.Arguments[0], &ast.IntegerNode{Value: -1})
	case n.Name == "get" && len(n.Arguments) == 2:
		r.index(n.Arguments[0], n.Arguments[1])
	}
}

func (r *reader) explain(node ast.Node) bool {
	if !r.names.are(node) {
		return false
	}
	r.explained++
	return true
}

func (r *reader) index(list, at ast.Node) {
	if index, ok := r.constant(at); ok && r.explain(list) {
		r.Indexes = append(r.Indexes, index)
	}
}

// constant reads 0, -1 and len(result) - 1.
func (r *reader) constant(node ast.Node) (int, bool) {
	var fromEnd ast.Node
	switch n := node.(type) {
	case *ast.IntegerNode:
		return n.Value, true
	case *ast.UnaryNode:
		if n.Operator == "-" {
			fromEnd = n.Node
		}
	case *ast.BinaryNode:
		if length, ok := n.Left.(*ast.BuiltinNode); ok && n.Operator == "-" && length.Name == "len" && len(length.Arguments) == 1 && r.names.are(length.Arguments[0]) {
			fromEnd = n.Right
		}
	}
	if n, ok := fromEnd.(*ast.IntegerNode); ok {
		return -n.Value, true
	}
	return 0, false
}

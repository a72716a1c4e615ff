package condition

import (
	"reflect"
	"slices"

	"github.com/expr-lang/expr/ast"
)

// hookSteps is the price of a call of one of the scope's functions.
const hookSteps = 4

// iterationSteps is what a loop keeps of each iteration, beyond its body's work.
var iterationSteps = map[string]int{"map": 2 * itemSteps, "filter": 2 * itemSteps, "sortBy": itemSteps, "groupBy": 4 * itemSteps}

// A charge is a price, and how many of the values on hold it is for.
type charge struct {
	price    price
	operands int
}

// hold keeps an operand until the last one of its operation has been computed.
func (p *probe) hold(value any) any {
	p.held = append(p.held, value)
	return value
}

// pay takes the last operand of an operation and its charge. It runs just before
// the operation does.
func (p *probe) pay(args ...any) any {
	c := args[1].(*charge)
	p.held = append(p.held, args[0])
	first := len(p.held) - c.operands
	p.budget.spend(hookSteps*(1+c.operands) + c.price(p.budget, p.held[first:]))
	p.held = p.held[:first]
	return args[0]
}

func (p *probe) tick(steps any) any {
	p.budget.spend(steps.(int))
	return nil
}

func (p *probe) match(args ...any) any {
	holds, err := p.budget.matches(args[0], args[1])
	if err != nil {
		panic(err)
	}
	return holds
}

// A meter makes an expression pay for its work. It is for a tree whose types have
// been checked, and keeps them, so that expr compiles the same operations.
type meter struct{ weights weights }

func (m meter) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.IdentifierNode:
		if n.Value == "$env" { // The scope's functions are not for the expression to see.
			ast.Patch(node, &ast.MapNode{Pairs: []ast.Node{
				&ast.PairNode{Key: &ast.StringNode{Value: resultName}, Value: &ast.IdentifierNode{Value: resultName}},
			}})
		}
	case *ast.BinaryNode:
		m.operator(node, n)
	case *ast.BuiltinNode:
		m.builtin(n)
	case *ast.CallNode:
		if function, ok := n.Callee.(*ast.IdentifierNode); !ok {
			chargeCall("", n.Arguments, formatting)
		} else if !isHook(function.Value) {
			chargeCall(function.Value, n.Arguments, formatting)
		}
	case *ast.MemberNode:
		chargeKey(&n.Property)
	case *ast.PairNode:
		chargeKey(&n.Key)
	case *ast.SliceNode:
		chargeKey(&n.From)
		chargeKey(&n.To)
	}
}

func (meter) operator(node *ast.Node, n *ast.BinaryNode) {
	switch {
	case n.Operator == "matches":
		ast.Patch(node, hook(matchName, n, n.Left, n.Right))
	case isComparison(n.Operator) && (isLiteral(n.Left) || isLiteral(n.Right)):
		// The literal's weight covers it.
	case prices[n.Operator] != nil:
		chargeFor(prices[n.Operator], &n.Left, &n.Right)
	}
}

func (m meter) builtin(n *ast.BuiltinNode) {
	var body *ast.PredicateNode
	if len(n.Arguments) > 1 {
		body, _ = n.Arguments[1].(*ast.PredicateNode)
	}
	if body == nil {
		// A function that expr adds later is taken to be as dear as printing.
		chargeCall(n.Name, n.Arguments, bySize(printing))
		return
	}
	switch n.Name {
	case "groupBy":
		chargeKey(&body.Node)
	case "sortBy":
		chargeFor(func(_ *Budget, args operands) int { return sorting(length(args[0])) }, &n.Arguments[0])
		chargeFor(perByte(0.5), &body.Node)
	}
	steps := &ast.IntegerNode{Value: hookSteps + m.weights.bodies[n] + iterationSteps[n.Name]}
	tick := hook(tickName, steps, steps)
	tick.SetLocation(n.Location())
	body.Node = &ast.SequenceNode{Nodes: []ast.Node{tick, body.Node}}
}

// chargeCall has the function of that name paid for, at otherwise if it has no price.
func chargeCall(name string, args []ast.Node, otherwise price) {
	if slices.Contains(fixed, name) {
		return
	}
	slots := make([]*ast.Node, len(args))
	for i := range args {
		slots[i] = &args[i]
	}
	if own := prices[name]; own != nil {
		otherwise = own
	}
	chargeFor(otherwise, slots...)
}

func chargeKey(key *ast.Node) {
	if *key != nil && !isLiteral(*key) {
		chargeFor(keying, key)
	}
}

// chargeFor has an operation paid for once its operands, in order, are computed.
func chargeFor(p price, operands ...*ast.Node) {
	for i, slot := range operands {
		if i < len(operands)-1 {
			*slot = hook(holdName, *slot, *slot)
		} else {
			*slot = hook(payName, *slot, *slot, &ast.ConstantNode{Value: &charge{p, len(operands)}})
		}
	}
}

// hook returns a call of the scope's function name, of the type and at the place of like.
func hook(name string, like ast.Node, args ...ast.Node) ast.Node {
	callee := &ast.IdentifierNode{Value: name}
	callee.SetType(hookTypes[name])
	call := &ast.CallNode{Callee: callee, Arguments: args}
	call.SetNature(*like.Nature())
	call.SetLocation(like.Location())
	return call
}

// compareWithBounds makes n in 1..9000000000 two comparisons, which need no list.
func compareWithBounds(node *ast.Node) {
	in, ok := (*node).(*ast.BinaryNode)
	if !ok || in.Operator != "in" || in.Left.Type().Kind() != reflect.Int {
		return
	}
	span, ok := in.Right.(*ast.BinaryNode)
	if !ok || span.Operator != ".." || !isInteger(span.Left) || !isInteger(span.Right) {
		return
	}
	const name = "sluice member"
	compare := func(operator string, bound ast.Node) ast.Node {
		return &ast.BinaryNode{Operator: operator, Left: &ast.IdentifierNode{Value: name}, Right: bound}
	}
	ast.Patch(node, &ast.VariableDeclaratorNode{
		Name: name, Value: in.Left, Expr: &ast.BinaryNode{Operator: "&&", Left: compare(">=", span.Left), Right: compare("<=", span.Right)},
	})
}

// isInteger reports whether node is written as one, with a sign or not.
func isInteger(node ast.Node) bool {
	if signed, ok := node.(*ast.UnaryNode); ok {
		node = signed.Node
	}
	_, ok := node.(*ast.IntegerNode)
	return ok
}

func isLiteral(node ast.Node) bool {
	switch node.(type) {
	case *ast.NilNode, *ast.BoolNode, *ast.IntegerNode, *ast.FloatNode, *ast.StringNode:
		return true
	}
	return false
}

// weights adds up the work that does not depend on values: that of one pass
// through a whole tree, and through the body of each of its loops.
type weights struct {
	total  int
	bodies map[*ast.BuiltinNode]int
	// after has the total at the end of each node.
	after map[ast.Node]int
}

func weigh(root *ast.Node) weights {
	w := weights{bodies: map[*ast.BuiltinNode]int{}, after: map[ast.Node]int{}}
	ast.Walk(root, &w)
	return w
}

func (w *weights) Visit(node *ast.Node) {
	w.total++
	switch n := (*node).(type) {
	case *ast.BinaryNode:
		w.total += 2
	case *ast.StringNode:
		w.total += len(n.Value) / 16
	case *ast.MemberNode, *ast.SliceNode:
		w.total += 8 + hookSteps
	case *ast.ArrayNode:
		w.total += 12 + 12*len(n.Nodes)
	case *ast.MapNode:
		w.total += 170 + 2*itemSteps*len(n.Pairs)
	case *ast.CallNode:
		if _, plain := n.Callee.(*ast.IdentifierNode); !plain {
			w.total += 100 // A method is found and called by reflection.
		}
	case *ast.BuiltinNode:
		if w.total += 6; len(n.Arguments) > 1 {
			w.bodies[n] = w.after[n.Arguments[1]] - w.after[n.Arguments[0]]
		}
	}
	w.after[*node] = w.total
}

package condition

import (
	"reflect"
	"slices"

	"github.com/expr-lang/expr/ast"

	"github.com/sluice-rollouts/sluice/internal/spelling"
)

// maxProofread bounds the search for misspelt fields. It is apart from the rest of
// a Budget, so that it never makes a sound condition too costly.
const maxProofread = maxSteps / 10

// A Misspelling is an absent field, and the one beside it that was probably meant.
// An absent field is nil, so result.stauts != "down" holds of any result.
type Misspelling struct{ Field, Meant string }

// fields shows the probe each object that a field is read from by name. It
// collects those names too.
type fields map[string]bool

// A read is one such place in an expression.
type read struct {
	name string
	all  fields
}

func (f fields) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.MemberNode:
		if !n.Method {
			f.watch(&n.Node, n.Property)
		}
	case *ast.BuiltinNode:
		if n.Name == "get" && len(n.Arguments) == 2 {
			f.watch(&n.Arguments[0], n.Arguments[1])
		}
	case *ast.BinaryNode:
		if n.Operator == "in" {
			f.watch(&n.Right, n.Left)
		}
	}
}

func (f fields) watch(object *ast.Node, key ast.Node) {
	if name, ok := key.(*ast.StringNode); ok {
		f[name.Value] = true
		*object = hook(fieldName, *object, *object, &ast.ConstantNode{Value: &read{name.Value, f}})
	}
}

// field takes an object, and the read that it is for.
func (p *probe) field(args ...any) any {
	object, _ := args[0].(map[string]any)
	r := args[1].(*read)
	if _, present := object[r.name]; present || p.misspelt.Field != "" {
		return args[0]
	}
	for key, value := range object {
		if p.budget.proofread > maxProofread {
			break
		}
		found := Misspelling{r.name, key}
		if p.budget.near(found) && !r.allows(key, value) && (p.misspelt.Meant == "" || key < p.misspelt.Meant) {
			p.misspelt = found
		}
	}
	return args[0]
}

// allows reports whether a near miss is no mistake: the expression reads both
// forms of the name, or it looks for an error where there are no errors either.
func (r *read) allows(key string, value any) bool {
	if !spelling.Variants(r.name, key) {
		return false
	}
	v := reflect.ValueOf(value)
	empty := value == nil || v.IsZero() || v.Kind() == reflect.Slice && v.Len() == 0
	return r.all[key] || empty && slices.Contains([]string{"error", "errors"}, r.name)
}

func (b *Budget) near(m Misspelling) bool {
	if b.proofread += 8 + (len(m.Field)+len(m.Meant))/16; b.unlike[m] {
		return false
	}
	b.proofread += 100 + min(len(m.Field)*len(m.Meant), 15_000)
	if spelling.Near(m.Field, m.Meant) {
		return true
	}
	if b.unlike == nil {
		b.unlike = map[Misspelling]bool{}
	}
	b.unlike[m] = true
	return false
}

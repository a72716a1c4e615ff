package condition

import (
	"fmt"
	"reflect"
	"time"
)

// maxDepth is that of JSON. reduce could nest lists a million deep, and printing
// or comparing them would take a stack to match.
const maxDepth = 10_000

var errTooDeep = fmt.Errorf("the expression nests values more than %d deep", maxDepth)

// A size is how much there is of a value, to whatever goes through all of it.
// A part that is there twice counts twice: after let b = [a, a]; let c = [b, b]
// and so on, a few bytes of memory can be more than any budget.
type size struct {
	// items counts values at any depth, and entries those of maps among them.
	items, entries int
	// bytes is the length of all strings.
	bytes int
	// nesting is the sum of the items' depths.
	nesting int
}

// measure returns the size of values, and pays for finding it out.
func (b *Budget) measure(values ...any) size {
	s := sizer{budget: b}
	for _, v := range values {
		s.add(v, 0)
	}
	return s.size
}

type sizer struct {
	size
	budget *Budget
}

func (s *sizer) count(items, depth int) {
	if depth > maxDepth {
		panic(errTooDeep)
	}
	s.items, s.nesting = s.items+items, s.nesting+items*depth
}

func (s *sizer) add(value any, depth int) {
	s.count(1, depth)
	switch v := value.(type) {
	case nil, bool, int, float64:
	case string:
		s.bytes += len(v)
	case []float64:
		s.count(len(v), depth+1)
	case []int:
		s.count(len(v), depth+1)
	case []any:
		s.budget.spend(len(v))
		for _, item := range v {
			s.add(item, depth+1)
		}
	case map[string]any:
		s.budget.spend(5 + 3*len(v))
		s.entries += len(v)
		for key, item := range v {
			s.bytes += len(key)
			s.add(item, depth+1)
		}
	default:
		s.addParts(reflect.ValueOf(value), depth)
	}
}

// addParts is add for the rarer types, such as CloudWatch's and those of groupBy.
func (s *sizer) addParts(v reflect.Value, depth int) {
	s.budget.spend(5)
	part := func(v reflect.Value) {
		s.count(1, depth+1)
		s.addParts(v, depth+1)
	}
	switch v.Kind() {
	case reflect.String:
		s.bytes += v.Len()
	case reflect.Pointer, reflect.Interface:
		s.addParts(v.Elem(), depth)
	case reflect.Slice, reflect.Array:
		for i := range v.Len() {
			part(v.Index(i))
		}
	case reflect.Map:
		s.entries += v.Len()
		for entry := v.MapRange(); entry.Next(); {
			part(entry.Key())
			part(entry.Value())
		}
	case reflect.Struct:
		if v.Type() == reflect.TypeFor[time.Time]() {
			s.bytes += len(time.RFC3339Nano) // Its time zone's tables are never gone through.
			return
		}
		for i := range v.NumField() {
			part(v.Field(i))
		}
	default:
	}
}

// pointee returns value as expr's operations see it, with no pointer before it.
func pointee(value any) reflect.Value {
	v := reflect.ValueOf(value)
	for v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface {
		v = v.Elem()
	}
	return v
}

// text returns value if it is a string, and else "".
func text(value any) string {
	s, _ := asText(value)
	return s
}

func asText(value any) (string, bool) {
	if s, ok := value.(string); ok {
		return s, true
	}
	if v := pointee(value); v.Kind() == reflect.String {
		return v.String(), true
	}
	return "", false
}

// length returns the len of a list, a map or a string, in bytes, and else 0.
func length(value any) int {
	switch v := pointee(value); v.Kind() {
	case reflect.Slice, reflect.Array, reflect.Map, reflect.String:
		return v.Len()
	default:
		return 0
	}
}

// hasParts reports whether value holds other values.
func hasParts(value any) bool {
	switch pointee(value).Kind() {
	case reflect.Slice, reflect.Array, reflect.Map, reflect.Struct:
		return true
	default:
		return false
	}
}

package condition

import (
	"math/bits"
	"reflect"
	"strings"
)

// A price gives the steps that an operation may take on its arguments. These may
// be of any type, or too few: the operation refuses them afterwards.
type price func(b *Budget, args operands) int

type operands []any

func (o operands) at(i int) any {
	if i < len(o) {
		return o[i]
	}
	return nil
}

// itemSteps is the price of an item of a new list: 16 bytes, as much again while
// the list grows, and the item's own copy.
const itemSteps = 24

// zoneSteps is the price of reading a time zone's file.
const zoneSteps = 5000

// prices has the operators and functions whose work grows with their arguments.
// The figures follow expr 1.18. BenchmarkRefusals shows how long each takes to
// use up a Budget.
var prices = map[string]price{
	"==": equality, "!=": equality, "in": membership,
	"<": prefix, "<=": prefix, ">": prefix, ">=": prefix,
	"startsWith": prefix, "endsWith": prefix, "hasPrefix": prefix, "hasSuffix": prefix, "trimPrefix": prefix, "trimSuffix": prefix,
	"contains": search, "indexOf": search, "lastIndexOf": search,
	"split": splitting, "splitAfter": splitting, "replace": replacing,
	"..": counting, "repeat": repeating, "uniq": deduplicating,

	"+": perByte(0.5), "len": perByte(0.25), "upper": perByte(2), "lower": perByte(2), "toBase64": perByte(1.5), "fromBase64": perByte(1),
	// An error quotes the whole string.
	"int": perByte(4), "float": perByte(4), "duration": perByte(4),
	"asInt": perByte(4), "asFloat": perByte(4), "isNaN": perByte(4), "isInf": perByte(4),

	"count": perItem(4), "sum": perItem(8), "concat": perItem(itemSteps), "reverse": perItem(itemSteps),
	"keys": perItem(2 * itemSteps), "values": perItem(2 * itemSteps), "toPairs": perItem(3 * itemSteps),

	"max": bySize(reading), "min": bySize(reading), "mean": bySize(reading),
	"string": bySize(printing), "fromPairs": bySize(printing),
	"median":  bySize(func(s size) int { return 12*s.items + 4*s.nesting }),
	"flatten": bySize(func(s size) int { return itemSteps * (s.items + s.nesting/2) }),
	"merge":   bySize(func(s size) int { return 3*itemSteps*s.entries + s.bytes/16 }),
	"sort":    bySize(func(s size) int { return sorting(s.items) + s.bytes/2 }),
	// A byte may become six, and each line is indented by its depth.
	"toJSON": bySize(func(s size) int { return printing(s) + 4*s.bytes + 4*s.nesting }),

	"get":      func(b *Budget, args operands) int { return keying(b, operands{args.at(1)}) },
	"timezone": func(_ *Budget, args operands) int { return zoneSteps + 4*length(args.at(0)) },
	"date": func(b *Budget, args operands) int {
		return 200 + len(args)/3*zoneSteps + formatting(b, args)
	},
	"trim": func(_ *Budget, args operands) int {
		return length(args.at(0)) * (8 + length(args.at(1))) / 8
	},
	"join": func(b *Budget, args operands) int {
		s := b.measure(args.at(0))
		return s.items*(10+length(args.at(1))/2) + s.bytes/2
	},
	"fromJSON": func(_ *Budget, args operands) int {
		s := text(args.at(0))
		return len(s) + 2*itemSteps*(strings.Count(s, ",")/2+strings.Count(s, "[")) + 160*strings.Count(s, "{")
	},
}

// fixed has the functions that take the same time on any argument.
var fixed = strings.Fields(`abs ceil floor round log2 type now first last take default isNil
	bitand bitor bitxor bitnand bitnot bitshl bitshr bitushr`)

func perByte(steps float64) price {
	return func(_ *Budget, args operands) int {
		return int(steps * float64(len(text(args.at(0)))+len(text(args.at(1)))))
	}
}

func perItem(steps int) price {
	return func(_ *Budget, args operands) (total int) {
		for _, arg := range args {
			total += steps * length(arg)
		}
		return total
	}
}

func bySize(steps func(size) int) price {
	return func(b *Budget, args operands) int { return steps(b.measure(args...)) }
}

func reading(s size) int   { return 6 * s.items }
func comparing(s size) int { return 8*s.items + 30*s.entries + s.bytes/32 }
func printing(s size) int  { return 40*s.items + 80*s.entries + 2*s.bytes }
func sorting(n int) int    { return n * (itemSteps + 2*bits.Len(uint(n))) }

// formatting is the price of a time's methods, whose results can be several times
// as long as their layouts.
func formatting(b *Budget, args operands) int { return perItem(10)(b, args) }

// keying is the price of using a value as a key or an index. It is hashed, or
// printed in the error if it is no key.
func keying(b *Budget, args operands) int {
	if hasParts(args.at(0)) {
		return printing(b.measure(args.at(0)))
	}
	return length(args.at(0)) / 16
}

func prefix(_ *Budget, args operands) int {
	return min(length(args.at(0)), length(args.at(1))) / 32
}

func equality(b *Budget, args operands) int {
	left, right := args.at(0), args.at(1)
	if hasParts(left) && hasParts(right) && length(left) == length(right) {
		return comparing(b.measure(left))
	}
	return prefix(b, args)
}

func membership(b *Budget, args operands) int {
	needle, haystack := args.at(0), args.at(1)
	switch kind := pointee(haystack).Kind(); {
	case kind != reflect.Slice && kind != reflect.Array:
		return keying(b, args)
	case hasParts(needle):
		return comparing(b.measure(haystack))
	}
	return length(haystack) * (6 + length(needle)/32)
}

// search allows for a needle whose hash collides all along the haystack.
func search(_ *Budget, args operands) int {
	haystack, needle := length(args.at(0)), length(args.at(1))
	return haystack/4 + haystack*min(needle, haystack)/(16<<10)
}

// occurrences counts the second argument in the first, and pays for that.
func occurrences(b *Budget, args operands) int {
	b.spend(search(b, args))
	return strings.Count(text(args.at(0)), text(args.at(1)))
}

func splitting(b *Budget, args operands) int { return 2*search(b, args) + 10*occurrences(b, args) }

func replacing(b *Budget, args operands) int {
	return 2*search(b, args) + length(args.at(0))/2 + occurrences(b, args)*(8+length(args.at(2)))/2
}

func repeating(_ *Budget, args operands) int {
	return clamp(float64(length(args.at(0))) * number(args.at(1)) / 2)
}

func counting(_ *Budget, args operands) int {
	return clamp(4 * (number(args.at(1)) - number(args.at(0))))
}

// number returns value as expr will count with it.
func number(value any) float64 {
	switch v := pointee(value); {
	case v.CanInt():
		return float64(v.Int())
	case v.CanUint():
		return float64(int(v.Uint()))
	case v.CanFloat():
		return float64(int(v.Float()))
	}
	return 0
}

func clamp(steps float64) int { return int(min(max(steps, 0), maxSteps+1)) }

// deduplicating is the price of uniq, which compares each item but a string with
// all the distinct ones before it.
func deduplicating(b *Budget, args operands) (total int) {
	list := pointee(args.at(0))
	if list.Kind() != reflect.Slice && list.Kind() != reflect.Array {
		return 0
	}
	seen, others := map[any]struct{}{}, 0
	for i := 0; i < list.Len() && total <= b.left; i++ {
		item := list.Index(i).Interface()
		b.spend(10 + length(item)/16)
		known := len(seen)
		switch item := item.(type) {
		case string:
			total += 10 + len(item)/2
			seen[item] = struct{}{}
		case nil, bool, int, float64:
			total += 2 * (len(seen) + others)
			seen[item] = struct{}{}
		default:
			total += comparing(b.measure(item)) * (len(seen) + others)
			others++
		}
		b.spend(3 * itemSteps * (len(seen) - known))
	}
	return total
}

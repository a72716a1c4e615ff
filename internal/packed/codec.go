package packed

import (
	"encoding/binary"
	"math"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/klauspost/compress/s2"
)

// A parcel is a value in a form that never leaves the process.
//
// JSON, protobuf, CBOR and gob each lose something, such as whether a list was
// empty or absent. An object would then behave one way when it is fresh, and
// another when it has been packed. This form loses nothing.
type parcel struct {
	data []byte
	// kept has the parts that cannot be encoded, such as a struct with private fields.
	kept []any
}

// Tags say what an interface, or a time, holds. The types of a JSON tree follow them.
const (
	tagNil = iota
	tagKept
	tagPlain
)

var (
	treeTypes = []reflect.Type{
		reflect.TypeFor[string](), reflect.TypeFor[int64](), reflect.TypeFor[float64](), reflect.TypeFor[bool](),
		reflect.TypeFor[map[string]any](), reflect.TypeFor[[]any](),
	}
	timeType = reflect.TypeFor[time.Time]()

	opaqueTypes sync.Map // reflect.Type → bool
	encoders    = sync.Pool{New: func() any { return new(encoder) }}
	buffers     = sync.Pool{New: func() any { return new([]byte) }}
)

// opaque reports whether a struct has a field that reflection may not set.
func opaque(t reflect.Type) bool {
	if known, ok := opaqueTypes.Load(t); ok {
		return known.(bool)
	}
	private := false
	for field := range t.Fields() {
		private = private || !field.IsExported()
	}
	opaqueTypes.Store(t, private)
	return private
}

func pack(v reflect.Value) parcel {
	e := encoders.Get().(*encoder)
	defer encoders.Put(e)
	e.data = e.data[:0]
	e.value(v)
	e.compressed = s2.Encode(e.compressed[:cap(e.compressed)], e.data)
	p := parcel{data: slices.Clone(e.compressed), kept: slices.Clone(e.kept)}
	e.kept = nil
	return p
}

// unpack fills in v, which is a zero value of the type that was packed.
func (p parcel) unpack(v reflect.Value) {
	buffer := buffers.Get().(*[]byte)
	defer buffers.Put(buffer)
	var err error
	if *buffer, err = s2.Decode(*buffer, p.data); err != nil {
		panic("a packed object is corrupt in memory: " + err.Error())
	}
	(&decoder{data: *buffer, kept: p.kept}).value(v)
}

type encoder struct {
	data, compressed []byte
	kept             []any
}

func (e *encoder) count(n int) { e.data = binary.AppendUvarint(e.data, uint64(n)) }

func (e *encoder) flag(set bool) bool {
	e.data = append(e.data, 0)
	if set {
		e.data[len(e.data)-1] = 1
	}
	return set
}

func (e *encoder) value(v reflect.Value) {
	switch kind := v.Kind(); {
	case kind == reflect.String:
		e.count(v.Len())
		e.data = append(e.data, v.String()...)
	case kind == reflect.Bool:
		e.flag(v.Bool())
	case v.CanInt():
		e.data = binary.AppendVarint(e.data, v.Int())
	case v.CanUint():
		e.data = binary.AppendUvarint(e.data, v.Uint())
	case v.CanFloat():
		e.data = binary.AppendUvarint(e.data, math.Float64bits(v.Float()))
	case kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Map:
		if e.flag(!v.IsNil()) {
			e.contents(v)
		}
	case kind == reflect.Interface:
		e.dynamic(v.Elem())
	case v.Type() == timeType:
		e.time(v)
	case kind == reflect.Struct && !opaque(v.Type()):
		for i := range v.NumField() {
			if field := v.Field(i); !field.IsZero() {
				e.count(i + 1)
				e.value(field)
			}
		}
		e.count(0)
	default:
		e.kept = append(e.kept, v.Interface())
	}
}

func (e *encoder) contents(v reflect.Value) {
	if v.Kind() == reflect.Pointer {
		e.value(v.Elem())
		return
	}
	e.count(v.Len())
	if v.Kind() == reflect.Slice {
		for i := range v.Len() {
			e.value(v.Index(i))
		}
		return
	}
	key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
	for entry := v.MapRange(); entry.Next(); {
		key.SetIterKey(entry)
		value.SetIterValue(entry)
		e.value(key)
		e.value(value)
	}
}

func (e *encoder) dynamic(v reflect.Value) {
	if !v.IsValid() {
		e.count(tagNil)
	} else if i := slices.Index(treeTypes, v.Type()); i >= 0 {
		e.count(tagPlain + i)
		e.value(v)
	} else {
		e.keep(v)
	}
}

// time encodes what the API's decoders make: whole seconds, in the local zone.
func (e *encoder) time(v reflect.Value) {
	t, _ := reflect.TypeAssert[time.Time](v)
	if t != time.Unix(t.Unix(), 0) { // The same instant is not enough.
		e.keep(v)
		return
	}
	e.count(tagPlain)
	e.data = binary.AppendVarint(e.data, t.Unix())
}

func (e *encoder) keep(v reflect.Value) {
	e.count(tagKept)
	e.kept = append(e.kept, v.Interface())
}

type decoder struct {
	data []byte
	kept []any
}

func (d *decoder) unsigned() uint64 {
	n, size := binary.Uvarint(d.data)
	d.data = d.data[size:]
	return n
}

func (d *decoder) signed() int64 {
	n, size := binary.Varint(d.data)
	d.data = d.data[size:]
	return n
}

func (d *decoder) count() int { return int(d.unsigned()) }

func (d *decoder) value(v reflect.Value) {
	switch kind := v.Kind(); {
	case kind == reflect.String:
		length := d.count()
		v.SetString(string(d.data[:length]))
		d.data = d.data[length:]
	case kind == reflect.Bool:
		v.SetBool(d.count() == 1)
	case v.CanInt():
		v.SetInt(d.signed())
	case v.CanUint():
		v.SetUint(d.unsigned())
	case v.CanFloat():
		v.SetFloat(math.Float64frombits(d.unsigned()))
	case kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Map:
		if d.count() == 1 {
			d.contents(v)
		}
	case kind == reflect.Interface || v.Type() == timeType:
		d.tagged(v)
	case kind == reflect.Struct && !opaque(v.Type()):
		for field := d.count(); field > 0; field = d.count() {
			d.value(v.Field(field - 1))
		}
	default:
		d.restore(v)
	}
}

func (d *decoder) contents(v reflect.Value) {
	t := v.Type()
	if v.Kind() == reflect.Pointer {
		v.Set(reflect.New(t.Elem()))
		d.value(v.Elem())
		return
	}
	length := d.count()
	if v.Kind() == reflect.Slice {
		v.Set(reflect.MakeSlice(t, length, length))
		for i := range length {
			d.value(v.Index(i))
		}
		return
	}
	v.Set(reflect.MakeMapWithSize(t, length))
	key, value := reflect.New(t.Key()).Elem(), reflect.New(t.Elem()).Elem()
	for range length {
		key.SetZero()
		value.SetZero()
		d.value(key)
		d.value(value)
		v.SetMapIndex(key, value)
	}
}

func (d *decoder) tagged(v reflect.Value) {
	switch tag := d.count(); {
	case tag == tagNil:
	case tag == tagKept:
		d.restore(v)
	case v.Kind() == reflect.Interface:
		held := reflect.New(treeTypes[tag-tagPlain]).Elem()
		d.value(held)
		v.Set(held)
	default:
		*v.Addr().Interface().(*time.Time) = time.Unix(d.signed(), 0)
	}
}

func (d *decoder) restore(v reflect.Value) {
	v.Set(reflect.ValueOf(d.kept[0]))
	d.kept = d.kept[1:]
}

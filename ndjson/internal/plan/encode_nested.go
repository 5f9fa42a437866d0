package plan

import (
	"reflect"
	"slices"
	"strings"
	"time"
)

// suspectDepth is the nesting at which a value may be a cycle, which encoding/json can tell.
const suspectDepth = 1000

// orNull is the plan for a type that can be nil, and so can lead back to itself.
func orNull(encode EncodeFunc) EncodeFunc {
	return func(e *Encoder, v reflect.Value) bool {
		if v.IsNil() {
			e.text = append(e.text, "null"...)
			return true
		}
		e.depth++
		ok := e.depth < suspectDepth && encode(e, v)
		e.depth--
		return ok
	}
}

func pointerEncoder(target *EncodeFunc) EncodeFunc {
	return func(e *Encoder, v reflect.Value) bool { return (*target)(e, v.Elem()) }
}

func encodeInterface(e *Encoder, v reflect.Value) bool {
	return ForEncoding(v.Elem().Type())(e, v.Elem())
}

// closeWith ends an array or object in which each item was followed by a comma.
func (e *Encoder) closeWith(bracket byte) {
	if last := len(e.text) - 1; e.text[last] == ',' {
		e.text = e.text[:last]
	}
	e.text = append(e.text, bracket)
}

func listEncoder(element *EncodeFunc) EncodeFunc {
	return func(e *Encoder, v reflect.Value) bool {
		e.text = append(e.text, '[')
		for i := range v.Len() {
			if !(*element)(e, v.Index(i)) {
				return false
			}
			e.text = append(e.text, ',')
		}
		e.closeWith(']')
		return true
	}
}

func mapEncoder(element *EncodeFunc) EncodeFunc {
	type member struct {
		key   string
		value reflect.Value
	}
	return func(e *Encoder, v reflect.Value) bool {
		members := make([]member, 0, v.Len())
		key := reflect.New(v.Type().Key()).Elem()
		for it := v.MapRange(); it.Next(); {
			key.SetIterKey(it)
			members = append(members, member{key.String(), it.Value()})
		}
		slices.SortFunc(members, func(a, b member) int { return strings.Compare(a.key, b.key) })
		e.text = append(e.text, '{')
		for _, m := range members {
			e.text = append(appendString(e.text, m.key), ':')
			if !(*element)(e, m.value) {
				return false
			}
			e.text = append(e.text, ',')
		}
		e.closeWith('}')
		return true
	}
}

// An encodedField is a field with its plan.
type encodedField struct {
	prefix string // the quoted name and a colon
	path   []int
	omit   func(reflect.Value) bool // or nil
	encode *EncodeFunc
}

func structEncoder(b *builder[EncodeFunc], t reflect.Type) EncodeFunc {
	var fields []encodedField
	for _, f := range fieldsOf(t) {
		encode := b.of(f.typ)
		omit, ok := omission(f)
		switch {
		case !ok || !f.exported || f.option("string") && !plainInteger(f.typ):
			return encodeByStd
		case f.option("string"):
			encode = new(EncodeFunc(encodeQuotedInteger))
		}
		fields = append(fields, encodedField{`"` + f.name + `":`, f.path, omit, encode})
	}
	return func(e *Encoder, v reflect.Value) bool {
		e.text = append(e.text, '{')
		for i := range fields {
			f := &fields[i]
			value, behindNil := v.FieldByIndexErr(f.path)
			if behindNil != nil || f.omit != nil && f.omit(value) {
				continue
			}
			e.text = append(e.text, f.prefix...)
			if !(*f.encode)(e, value) {
				return false
			}
			e.text = append(e.text, ',')
		}
		e.closeWith('}')
		return true
	}
}

// omission returns the test for leaving f out, or false if only encoding/json has it.
func omission(f field) (omit func(reflect.Value) bool, ok bool) {
	_, onValue := f.typ.MethodByName("IsZero")
	_, onPointer := reflect.PointerTo(f.typ).MethodByName("IsZero")
	switch empty, zero := f.option("omitempty"), f.option("omitzero"); {
	case zero && f.typ == reflect.TypeFor[time.Time]():
		return func(v reflect.Value) bool {
			t, _ := reflect.TypeAssert[time.Time](v)
			return t.IsZero()
		}, true
	case zero && (onValue || onPointer):
		return nil, false
	case zero && empty:
		return func(v reflect.Value) bool { return v.IsZero() || isEmpty(v) }, true
	case zero:
		return reflect.Value.IsZero, true
	case empty:
		return isEmpty, true
	}
	return nil, true
}

func isEmpty(v reflect.Value) bool {
	switch v.Kind() {
	case reflect.String, reflect.Slice, reflect.Array, reflect.Map:
		return v.Len() == 0
	case reflect.Struct, reflect.Chan, reflect.Func, reflect.Complex64, reflect.Complex128, reflect.UnsafePointer:
		return false
	}
	return v.IsZero()
}

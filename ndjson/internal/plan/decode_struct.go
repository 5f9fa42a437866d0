package plan

import (
	"bytes"
	"reflect"
	"unicode/utf8"
	"unsafe"

	"github.com/weir-streams/weir/internal/scan"
)

// A decodedField is a field with its plan.
type decodedField struct {
	name   []byte
	path   []int
	decode *DecodeFunc
	store  storeFunc     // or nil
	offset uintptr       // for store
	next   *decodedField // in the struct, and so most likely in the record
}

// A fieldIndex finds the field for a key.
type fieldIndex struct {
	all   []*decodedField
	exact map[string]*decodedField

	// byInitial holds the fields that a key could match, by the low bits of its first
	// byte, which are the same in either case. So a key that the struct lacks seldom
	// costs a look-up.
	byInitial [32][]*decodedField
}

func (x *fieldIndex) add(f *decodedField) {
	if len(x.all) > 0 {
		x.all[len(x.all)-1].next = f
	}
	x.all = append(x.all, f)
	x.exact[string(f.name)] = f
	for initial := range x.byInitial {
		// Outside ASCII, a letter can fold to one inside it, as the Kelvin sign does.
		if int(f.name[0]%32) == initial || f.name[0] >= utf8.RuneSelf {
			x.byInitial[initial] = append(x.byInitial[initial], f)
		}
	}
}

// find returns the field named key, or else the first that is but for case, or nil.
func (x *fieldIndex) find(key []byte) *decodedField {
	candidates := x.all
	if len(key) > 0 && key[0] < utf8.RuneSelf {
		candidates = x.byInitial[key[0]%32]
	}
	if len(candidates) > 1 {
		if f := x.exact[string(key)]; f != nil {
			return f
		}
	}
	for _, f := range candidates {
		if bytes.EqualFold(f.name, key) {
			return f
		}
	}
	return nil
}

func structDecoder(b *builder[DecodeFunc], t reflect.Type) DecodeFunc {
	index := &fieldIndex{exact: map[string]*decodedField{}}
	for _, f := range fieldsOf(t) {
		decode := b.of(f.typ)
		switch {
		case f.option("string") && plainInteger(f.typ):
			decode = new(DecodeFunc(decodeQuotedInteger))
		case f.option("string") || !f.exported:
			decode = new(DecodeFunc(giveUpDecoding))
		}
		store, offset := shortcut(t, f)
		index.add(&decodedField{name: []byte(f.name), path: f.path, decode: decode, store: store, offset: offset})
	}
	var first *decodedField
	if len(index.all) > 0 {
		first = index.all[0]
	}
	return func(d *Decoder, i int, v reflect.Value) error {
		if e := &d.doc.Tape[i]; e.Kind != scan.Object {
			return otherKind(e, v)
		}
		expected, base := first, unsafe.Pointer(v.UnsafeAddr())
		for c, member := range d.children(i) {
			f, key := expected, d.key(member)
			if f == nil || !bytes.Equal(f.name, key) {
				f = index.find(key)
			}
			if f == nil && d.DisallowUnknownFields {
				return errGiveUp
			}
			if f == nil {
				continue
			}
			expected = f.next
			if f.store != nil && f.store(d, member, unsafe.Add(base, f.offset)) {
				continue
			}
			target, ok := reach(v, f.path)
			if !ok {
				return errGiveUp
			}
			if err := (*f.decode)(d, c, target); err != nil {
				return err
			}
		}
		return nil
	}
}

// reach returns the field of v at path, and makes the embedded structs on the way
// that are nil pointers. It fails at one that is not exported.
func reach(v reflect.Value, path []int) (reflect.Value, bool) {
	v = v.Field(path[0])
	for _, step := range path[1:] {
		if v.Kind() == reflect.Pointer && v.IsNil() {
			if !v.CanSet() {
				return v, false
			}
			v.Set(reflect.New(v.Type().Elem()))
		}
		v = reflect.Indirect(v).Field(step)
	}
	return v, true
}

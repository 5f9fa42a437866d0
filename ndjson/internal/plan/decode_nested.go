package plan

import (
	"encoding"
	"encoding/json"
	"iter"
	"reflect"
	"strconv"

	"github.com/weir-streams/weir/internal/scan"
)

// children yields the elements or members of entry i, with their places on the tape.
func (d *Decoder) children(i int) iter.Seq2[int, *scan.Entry] {
	return func(yield func(int, *scan.Entry) bool) {
		tape := d.doc.Tape[:i+int(d.doc.Tape[i].Span)]
		for c := i + 1; c < len(tape) && yield(c, &tape[c]); {
			c += int(tape[c].Span)
		}
	}
}

func (d *Decoder) length(i int) int {
	n := 0
	for range d.children(i) {
		n++
	}
	return n
}

func pointerDecoder(t reflect.Type, target *DecodeFunc) DecodeFunc {
	return func(d *Decoder, i int, v reflect.Value) error {
		if d.doc.Tape[i].Kind == scan.Null {
			v.SetZero()
			return nil
		}
		if v.IsNil() {
			v.Set(reflect.New(t.Elem()))
		}
		return (*target)(d, i, v.Elem())
	}
}

func sliceDecoder(t reflect.Type, element *DecodeFunc) DecodeFunc {
	empty := reflect.MakeSlice(t, 0, 0)
	return func(d *Decoder, i int, v reflect.Value) error {
		switch e := &d.doc.Tape[i]; {
		case e.Kind == scan.String && t.Elem().Kind() == reflect.Uint8:
			return decodeBase64(d, e, v)
		case e.Kind != scan.Array:
			return otherKind(e, v)
		case !v.IsNil():
			return errGiveUp // encoding/json decodes over the old elements
		case e.Span == 1:
			v.Set(empty)
			return nil
		}
		n := d.length(i)
		v.Grow(n)
		v.SetLen(n)
		return d.fill(i, v, *element)
	}
}

func arrayDecoder(element *DecodeFunc) DecodeFunc {
	return func(d *Decoder, i int, v reflect.Value) error {
		if e := &d.doc.Tape[i]; e.Kind != scan.Array {
			return otherKind(e, v)
		}
		for n := d.length(i); n < v.Len(); n++ {
			v.Index(n).SetZero()
		}
		return d.fill(i, v, *element)
	}
}

// fill stores as many elements of entry i as v has room for.
func (d *Decoder) fill(i int, v reflect.Value, element DecodeFunc) error {
	n := 0
	for c := range d.children(i) {
		if n == v.Len() {
			break
		}
		if err := element(d, c, v.Index(n)); err != nil {
			return err
		}
		n++
	}
	return nil
}

func mapDecoder(t reflect.Type, element *DecodeFunc) DecodeFunc {
	stringKeys := t.Key().Kind() == reflect.String && !has[encoding.TextUnmarshaler](t.Key())
	if !stringKeys && !plainInteger(t.Key()) {
		return giveUpDecoding
	}
	return func(d *Decoder, i int, v reflect.Value) error {
		if e := &d.doc.Tape[i]; e.Kind != scan.Object {
			return otherKind(e, v)
		}
		if v.IsNil() {
			v.Set(reflect.MakeMapWithSize(t, d.length(i)))
		}
		if m, ok := reflect.TypeAssert[map[string]any](v); ok {
			return d.addMembers(i, m)
		}
		key, value := reflect.New(t.Key()).Elem(), reflect.New(t.Elem()).Elem()
		for c, member := range d.children(i) {
			if stringKeys {
				key.SetString(string(d.key(member)))
			} else if err := setInteger(key, d.key(member)); err != nil {
				return err
			}
			value.SetZero()
			if err := (*element)(d, c, value); err != nil {
				return err
			}
			v.SetMapIndex(key, value)
		}
		return nil
	}
}

func decodeAny(d *Decoder, i int, v reflect.Value) error {
	value, err := d.anyValue(i)
	if value == nil {
		v.SetZero()
	} else {
		v.Set(reflect.ValueOf(value))
	}
	return err
}

func (d *Decoder) anyValue(i int) (any, error) {
	switch e := &d.doc.Tape[i]; e.Kind {
	case scan.Null:
		return nil, nil
	case scan.False, scan.True:
		return e.Kind == scan.True, nil
	case scan.String:
		return string(d.chars(e)), nil
	case scan.Number:
		if d.UseNumber {
			return json.Number(d.source(e)), nil
		}
		f, err := strconv.ParseFloat(string(d.source(e)), 64)
		if err != nil {
			return nil, errGiveUp
		}
		return f, nil
	case scan.Array:
		elements := make([]any, 0, d.length(i))
		for c := range d.children(i) {
			element, err := d.anyValue(c)
			if err != nil {
				return nil, err
			}
			elements = append(elements, element)
		}
		return elements, nil
	default:
		m := make(map[string]any, d.length(i))
		return m, d.addMembers(i, m)
	}
}

func (d *Decoder) addMembers(i int, m map[string]any) error {
	for c, member := range d.children(i) {
		value, err := d.anyValue(c)
		if err != nil {
			return err
		}
		m[string(d.key(member))] = value
	}
	return nil
}

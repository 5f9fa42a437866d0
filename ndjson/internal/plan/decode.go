package plan

import (
	"bytes"
	"encoding"
	"encoding/base64"
	"encoding/json"
	"reflect"
	"strconv"
	"sync"
	"time"

	"github.com/weir-streams/weir/internal/scan"
)

// A Decoder fills Go values from records on a tape. It is for one goroutine at a time.
type Decoder struct {
	UseNumber, DisallowUnknownFields bool // as the methods of json.Decoder

	doc     scan.Doc
	scratch []byte
}

// A DecodeFunc is the plan for a type: it stores entry i in v, which is addressable.
// v need not be zero, since keys that differ in case can lead to the same field.
type DecodeFunc func(d *Decoder, i int, v reflect.Value) error

var decodeFuncs sync.Map

// ForDecoding returns the plan for t.
func ForDecoding(t reflect.Type) DecodeFunc { return cached(&decodeFuncs, t, buildDecode) }

// Decode stores record i of b in v, which is zero and of the type that f is for.
// It keeps no reference to the text.
func (d *Decoder) Decode(f DecodeFunc, b *scan.Batch, i int, v reflect.Value) error {
	err := d.byPlan(f, b, i, v)
	_, needsPlace := err.(*json.UnmarshalTypeError) //nolint:errorlint // encoding/json adds the field only to a bare one
	if err != errGiveUp && !needsPlace {            //nolint:errorlint // never wrapped
		return err
	}
	v.SetZero()
	source := bytes.Clone(b.Source(i))
	if !d.UseNumber && !d.DisallowUnknownFields {
		return json.Unmarshal(source, v.Addr().Interface())
	}
	std := json.NewDecoder(bytes.NewReader(source))
	if d.UseNumber {
		std.UseNumber()
	}
	if d.DisallowUnknownFields {
		std.DisallowUnknownFields()
	}
	return std.Decode(v.Addr().Interface())
}

func (d *Decoder) byPlan(f DecodeFunc, b *scan.Batch, i int, v reflect.Value) error {
	root := int(b.Records[i].Root)
	if b.Tape[root].Flags&scan.Repeated != 0 {
		return errGiveUp // the tape has only the last value, where encoding/json merges them
	}
	d.doc = b.Doc
	return f(d, root, v)
}

// source returns an entry as it is written.
func (d *Decoder) source(e *scan.Entry) []byte { return d.doc.Text[e.Start:e.End] }

// chars returns the characters of a string. They are valid until the next call of chars or key.
func (d *Decoder) chars(e *scan.Entry) []byte {
	return d.unescaped(d.doc.Text[e.Start+1:e.End-1], e.Flags&scan.Escaped != 0)
}

// key is chars for a member's key.
func (d *Decoder) key(e *scan.Entry) []byte {
	return d.unescaped(d.doc.Key(e), e.Flags&scan.KeyEscaped != 0)
}

func (d *Decoder) unescaped(text []byte, escaped bool) []byte {
	if !escaped {
		return text
	}
	d.scratch = scan.Unescape(d.scratch[:0], text)
	return d.scratch
}

func buildDecode(b *builder[DecodeFunc], t reflect.Type) DecodeFunc {
	kind := t.Kind()
	switch {
	case t.Name() == "" && (has[json.Unmarshaler](t) || has[encoding.TextUnmarshaler](t)),
		t.Name() != "" && kind == reflect.Pointer:
		return giveUpDecoding // whether the methods count depends on the way to the value
	case t == reflect.TypeFor[time.Time]():
		return decodeTime
	case has[json.Unmarshaler](t):
		return decodeUnmarshaler
	case has[encoding.TextUnmarshaler](t):
		return decodeTextUnmarshaler
	case t == reflect.TypeFor[json.Number]():
		return decodeNumber
	case reflect.Int <= kind && kind <= reflect.Uintptr:
		return decodeInteger
	}
	switch kind {
	case reflect.Bool:
		return decodeBool
	case reflect.Float32, reflect.Float64:
		return floatDecoder(t.Bits())
	case reflect.String:
		return decodeString
	case reflect.Pointer:
		return pointerDecoder(t, b.of(t.Elem()))
	case reflect.Slice:
		return sliceDecoder(t, b.of(t.Elem()))
	case reflect.Array:
		return arrayDecoder(b.of(t.Elem()))
	case reflect.Map:
		return mapDecoder(t, b.of(t.Elem()))
	case reflect.Struct:
		return structDecoder(b, t)
	case reflect.Interface:
		if t.NumMethod() == 0 {
			return decodeAny
		}
	}
	return giveUpDecoding
}

func giveUpDecoding(*Decoder, int, reflect.Value) error { return errGiveUp }

// otherKind handles an entry that is not of the kind that v is made from. Null
// clears what can be nil, and leaves the rest alone.
func otherKind(e *scan.Entry, v reflect.Value) error {
	if e.Kind != scan.Null {
		return errGiveUp
	}
	if v.Kind() == reflect.Map || v.Kind() == reflect.Slice {
		v.SetZero()
	}
	return nil
}

func decodeTime(d *Decoder, i int, v reflect.Value) error {
	return v.Addr().Interface().(*time.Time).UnmarshalJSON(d.source(&d.doc.Tape[i]))
}

// decodeUnmarshaler hands over a copy, since the text is recycled and a method may keep it.
func decodeUnmarshaler(d *Decoder, i int, v reflect.Value) error {
	return v.Addr().Interface().(json.Unmarshaler).UnmarshalJSON(bytes.Clone(d.source(&d.doc.Tape[i])))
}

func decodeTextUnmarshaler(d *Decoder, i int, v reflect.Value) error {
	e := &d.doc.Tape[i]
	if e.Kind != scan.String {
		return otherKind(e, v)
	}
	return v.Addr().Interface().(encoding.TextUnmarshaler).UnmarshalText(append([]byte{}, d.chars(e)...))
}

func decodeNumber(d *Decoder, i int, v reflect.Value) error {
	e := &d.doc.Tape[i]
	if e.Kind != scan.Number {
		return otherKind(e, v)
	}
	v.SetString(string(d.source(e)))
	return nil
}

func decodeBool(d *Decoder, i int, v reflect.Value) error {
	e := &d.doc.Tape[i]
	if e.Kind != scan.True && e.Kind != scan.False {
		return otherKind(e, v)
	}
	v.SetBool(e.Kind == scan.True)
	return nil
}

func decodeString(d *Decoder, i int, v reflect.Value) error {
	e := &d.doc.Tape[i]
	if e.Kind != scan.String {
		return otherKind(e, v)
	}
	v.SetString(string(d.chars(e)))
	return nil
}

func decodeInteger(d *Decoder, i int, v reflect.Value) error {
	e := &d.doc.Tape[i]
	if e.Kind != scan.Number {
		return otherKind(e, v)
	}
	return setInteger(v, d.source(e))
}

// decodeQuotedInteger is for a field with the option "string".
func decodeQuotedInteger(d *Decoder, i int, v reflect.Value) error {
	e := &d.doc.Tape[i]
	if e.Kind != scan.String {
		return otherKind(e, v)
	}
	text := d.chars(e)
	if bytes.HasPrefix(text, []byte("+")) { // which strconv would accept
		return errGiveUp
	}
	return setInteger(v, text)
}

func setInteger(v reflect.Value, text []byte) error {
	if v.CanInt() {
		n, err := strconv.ParseInt(string(text), 10, 64)
		if err != nil || v.OverflowInt(n) {
			return errGiveUp
		}
		v.SetInt(n)
		return nil
	}
	n, err := strconv.ParseUint(string(text), 10, 64)
	if err != nil || v.OverflowUint(n) {
		return errGiveUp
	}
	v.SetUint(n)
	return nil
}

func floatDecoder(bits int) DecodeFunc {
	return func(d *Decoder, i int, v reflect.Value) error {
		e := &d.doc.Tape[i]
		if e.Kind != scan.Number {
			return otherKind(e, v)
		}
		f, err := strconv.ParseFloat(string(d.source(e)), bits)
		if err != nil {
			return errGiveUp
		}
		v.SetFloat(f)
		return nil
	}
}

func decodeBase64(d *Decoder, e *scan.Entry, v reflect.Value) error {
	b, err := base64.StdEncoding.AppendDecode([]byte{}, d.chars(e))
	if err != nil {
		return errGiveUp
	}
	v.SetBytes(b)
	return nil
}

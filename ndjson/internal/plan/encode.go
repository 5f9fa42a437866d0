package plan

import (
	"bytes"
	"encoding"
	"encoding/base64"
	"encoding/json"
	"math"
	"reflect"
	"strconv"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/weir-streams/weir/internal/scan"
)

// An Encoder prints Go values as a json.Encoder does that leaves <, > and & alone.
// It is for one goroutine at a time.
type Encoder struct {
	text  []byte
	depth int // pointers, maps and slices around the current value

	std     *json.Encoder
	stdText bytes.Buffer
}

// An EncodeFunc is the plan for a type: it appends v to e.text, or reports false to give up.
type EncodeFunc func(e *Encoder, v reflect.Value) bool

var encodeFuncs sync.Map

// ForEncoding returns the plan for t.
func ForEncoding(t reflect.Type) EncodeFunc { return cached(&encodeFuncs, t, buildEncode) }

// Line returns v and a newline, valid until the next call. v is addressable and of
// the type that f is for.
func (e *Encoder) Line(f EncodeFunc, v reflect.Value) ([]byte, error) {
	e.text, e.depth = e.text[:0], 0
	if !f(e, v) {
		return e.stdLine(v)
	}
	e.text = append(e.text, '\n')
	return e.text, nil
}

// stdLine is Line by encoding/json.
func (e *Encoder) stdLine(v reflect.Value) ([]byte, error) {
	if e.std == nil {
		e.std = json.NewEncoder(&e.stdText)
		e.std.SetEscapeHTML(false)
	}
	if v.CanAddr() { // so that a method on the pointer counts
		v = v.Addr()
	}
	e.stdText.Reset()
	err := e.std.Encode(v.Interface())
	return e.stdText.Bytes(), err
}

// encodeByStd is the plan for a type with methods or rules of its own.
func encodeByStd(e *Encoder, v reflect.Value) bool {
	line, err := e.stdLine(v)
	e.text = append(e.text, bytes.TrimSuffix(line, []byte("\n"))...)
	return err == nil
}

func giveUpEncoding(*Encoder, reflect.Value) bool { return false }

func marshals(t reflect.Type) bool { return has[json.Marshaler](t) || has[encoding.TextMarshaler](t) }

func buildEncode(b *builder[EncodeFunc], t reflect.Type) EncodeFunc {
	kind := t.Kind()
	switch {
	case t == reflect.TypeFor[time.Time]():
		return encodeTime
	case marshals(t) || t == reflect.TypeFor[json.Number]():
		return encodeByStd
	case reflect.Int <= kind && kind <= reflect.Uintptr:
		return encodeInteger
	}
	switch kind {
	case reflect.Bool:
		return encodeBool
	case reflect.Float32, reflect.Float64:
		return floatEncoder(t.Bits())
	case reflect.String:
		return encodeString
	case reflect.Pointer:
		return orNull(pointerEncoder(b.of(t.Elem())))
	case reflect.Slice:
		if t.Elem().Kind() == reflect.Uint8 && !marshals(t.Elem()) {
			return orNull(encodeBase64)
		}
		return orNull(listEncoder(b.of(t.Elem())))
	case reflect.Array:
		return listEncoder(b.of(t.Elem()))
	case reflect.Map:
		if t.Key().Kind() == reflect.String {
			return orNull(mapEncoder(b.of(t.Elem())))
		}
		return encodeByStd
	case reflect.Struct:
		return structEncoder(b, t)
	case reflect.Interface:
		// One that has a marshalling method picks that method, whatever it holds.
		if !t.Implements(reflect.TypeFor[json.Marshaler]()) && !t.Implements(reflect.TypeFor[encoding.TextMarshaler]()) {
			return orNull(encodeInterface)
		}
	}
	return giveUpEncoding
}

func encodeTime(e *Encoder, v reflect.Value) bool {
	t, _ := reflect.TypeAssert[time.Time](v)
	text, err := t.AppendText(append(e.text, '"'))
	e.text = append(text, '"')
	return err == nil
}

func encodeBool(e *Encoder, v reflect.Value) bool {
	e.text = strconv.AppendBool(e.text, v.Bool())
	return true
}

func encodeInteger(e *Encoder, v reflect.Value) bool {
	if v.CanInt() {
		e.text = strconv.AppendInt(e.text, v.Int(), 10)
	} else {
		e.text = strconv.AppendUint(e.text, v.Uint(), 10)
	}
	return true
}

// encodeQuotedInteger is for a field with the option "string".
func encodeQuotedInteger(e *Encoder, v reflect.Value) bool {
	e.text = append(e.text, '"')
	encodeInteger(e, v)
	e.text = append(e.text, '"')
	return true
}

func floatEncoder(bits int) EncodeFunc {
	return func(e *Encoder, v reflect.Value) bool {
		f := v.Float()
		// Near the limits at which an exponent is written, and for NaN, encoding/json decides.
		if size := math.Abs(f); size == 0 || 2e-6 < size && size < 1e20 {
			e.text = strconv.AppendFloat(e.text, f, 'f', -1, bits)
			return true
		}
		return encodeByStd(e, v)
	}
}

func encodeBase64(e *Encoder, v reflect.Value) bool {
	e.text = append(base64.StdEncoding.AppendEncode(append(e.text, '"'), v.Bytes()), '"')
	return true
}

func encodeString(e *Encoder, v reflect.Value) bool {
	e.text = appendString(e.text, v.String())
	return true
}

func appendString(text []byte, s string) []byte {
	text = append(text, '"')
	start := len(text)
	text = append(text, s...)
	if scan.Plain(text[start:]) != len(s) || !isASCII(s) {
		text = appendEscaped(text[:start], s)
	}
	return append(text, '"')
}

func isASCII(s string) bool {
	var bits byte
	for ; len(s) >= 4; s = s[4:] {
		bits |= s[0] | s[1] | s[2] | s[3]
	}
	for i := range len(s) {
		bits |= s[i]
	}
	return bits < utf8.RuneSelf
}

var shortEscapes = [...]byte{'\b': 'b', '\f': 'f', '\n': 'n', '\r': 'r', '\t': 't', '"': '"', '\\': '\\'}

func appendEscaped(text []byte, s string) []byte {
	const hex = "0123456789abcdef"
	copied := 0
	for i := 0; i < len(s); {
		r, size := rune(s[i]), 1
		if ' ' <= r && r < utf8.RuneSelf && r != '"' && r != '\\' {
			i++
			continue
		}
		if r >= utf8.RuneSelf {
			r, size = utf8.DecodeRuneInString(s[i:])
		}
		// JavaScript takes U+2028 and U+2029 for line ends. A size of 1 is ASCII or a bad byte.
		if size == 1 || r == '\u2028' || r == '\u2029' {
			text = append(text, s[copied:i]...)
			copied = i + size
			if int(r) < len(shortEscapes) && shortEscapes[r] != 0 {
				text = append(text, '\\', shortEscapes[r])
			} else {
				text = append(text, '\\', 'u', hex[r>>12], hex[r>>8&15], hex[r>>4&15], hex[r&15])
			}
		}
		i += size
	}
	return append(text, s[copied:]...)
}

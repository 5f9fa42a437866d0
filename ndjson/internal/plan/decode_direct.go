package plan

import (
	"reflect"
	"unsafe"

	"github.com/weir-streams/weir/internal/scan"
)

// A storeFunc is a shortcut past reflect and strconv for the commonest fields, which
// would take a third of the time ("go run ./bench library"). It stores e at p, or
// changes nothing and reports false; the field's DecodeFunc then decides.
type storeFunc func(d *Decoder, e *scan.Entry, p unsafe.Pointer) bool

// shortcut returns the storeFunc for a field of the struct t, and the field's offset.
// It returns nil if there is none.
func shortcut(t reflect.Type, f field) (store storeFunc, offset uintptr) {
	hasOwnRules := reflect.PointerTo(f.typ).NumMethod() > 0 || f.option("string")
	if hasOwnRules || !f.exported {
		return nil, 0
	}
	for _, step := range f.path {
		if t.Kind() != reflect.Struct { // behind an embedded pointer
			return nil, 0
		}
		offset += t.Field(step).Offset
		t = t.Field(step).Type
	}
	switch t.Kind() {
	case reflect.String:
		store = storeString
	case reflect.Bool:
		store = storeBool
	case reflect.Int:
		store = storeInteger[int]
	case reflect.Int32:
		store = storeInteger[int32]
	case reflect.Int64:
		store = storeInteger[int64]
	case reflect.Float64:
		store = storeFloat
	}
	return store, offset
}

func storeString(d *Decoder, e *scan.Entry, p unsafe.Pointer) bool {
	if e.Kind != scan.String {
		return false
	}
	*(*string)(p) = string(d.chars(e))
	return true
}

func storeBool(_ *Decoder, e *scan.Entry, p unsafe.Pointer) bool {
	if e.Kind != scan.True && e.Kind != scan.False {
		return false
	}
	*(*bool)(p) = e.Kind == scan.True
	return true
}

func storeInteger[T int | int32 | int64](d *Decoder, e *scan.Entry, p unsafe.Pointer) bool {
	n, decimals, ok := d.shortNumber(e)
	if !ok || decimals > 0 || int64(T(n)) != n {
		return false
	}
	*(*T)(p) = T(n)
	return true
}

var powersOfTen = [...]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15}

// storeFloat divides two floats that are both exact, so the quotient is rounded correctly.
func storeFloat(d *Decoder, e *scan.Entry, p unsafe.Pointer) bool {
	n, decimals, ok := d.shortNumber(e)
	if ok {
		*(*float64)(p) = float64(n) / powersOfTen[decimals]
	}
	return ok
}

// shortNumber reads a number of at most 15 characters and no exponent: its digits as
// an integer, and how many of them follow the point. It refuses a negative zero.
func (d *Decoder) shortNumber(e *scan.Entry) (n int64, decimals int, ok bool) {
	text := d.source(e)
	if e.Kind != scan.Number || len(text) > 15 {
		return 0, 0, false
	}
	for i, c := range text {
		switch {
		case '0' <= c && c <= '9':
			n = 10*n + int64(c-'0')
		case c == '.':
			decimals = len(text) - i - 1
		case c != '-':
			return 0, 0, false
		}
	}
	if text[0] == '-' {
		return -n, decimals, n != 0
	}
	return n, decimals, true
}

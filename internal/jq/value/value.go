// Package value holds jq's values and the operations on them.
//
// A value read from input is a view of the input's bytes, and stays one until something
// looks inside it; a view that is already as jq would print it is printed by copying.
// Whatever is computed lives in an [Arena], which is emptied for each record. [Keep] makes
// a value that outlives both; lifetime.go has the rule.
//
// Values do not change, with one exception that own.go describes.
package value

import (
	"unsafe"

	"github.com/weir-streams/weir/internal/scan"
)

// A Value is a JSON value. The zero Value is null. It is three words, so that it
// travels in registers.
type Value struct {
	p unsafe.Pointer // text, *list, *object, *scan.Doc or *Place
	n uint64         // the text's length, a number's bits, or a place on the tape
	t tag
}

// A tag is a scan.Kind in the low bits, flags, and in its upper half a mark; see mark.go.
type tag uint64

const (
	tagNull   = tag(scan.Null)
	tagFalse  = tag(scan.False)
	tagTrue   = tag(scan.True)
	tagNumber = tag(scan.Number)
	tagString = tag(scan.String)
	tagArray  = tag(scan.Array)
	tagObject = tag(scan.Object)
	tagOther  = tag(7) // a Place, or the hole left by a deleted member
	rankMask  = tag(7)

	encoded    = tag(1 << 3) // a number's literal, a string with escapes, a container on a tape
	clean      = tag(1 << 4) // the text can be printed as it is
	integer    = tag(1 << 5) // n is an int64
	kept       = tag(1 << 6) // the text belongs to no block or arena
	extensible = tag(1 << 7) // see concat
	padded     = tag(1 << 8) // shortText bytes may be read from the start of the text; see short.go
	fractional = tag(1 << 9) // the number is from a column of floats or decimals, or was computed from such a one
)

// rank orders values of different types.
func (v Value) rank() tag { return v.t & rankMask }

// Kind is the type of a Value.
type Kind uint8

// The kinds, in jq's sort order.
const (
	KindNull Kind = iota
	KindBool
	KindNumber
	KindString
	KindArray
	KindObject
)

var kindNames = [...]string{"null", "boolean", "number", "string", "array", "object"}

// String returns the name that jq's type gives.
func (k Kind) String() string { return kindNames[k] }

// Kind returns the type of v.
func (v Value) Kind() Kind {
	const byRank = 0x05432110 // a Kind in each nibble
	return Kind(uint32(byRank) >> (v.rank() * 4) & 7)
}

// Truthy reports whether v is neither null nor false.
func (v Value) Truthy() bool { return v.rank() > tagFalse }

// Bool returns true or false.
func Bool(b bool) Value {
	t := tagFalse
	if b {
		t = tagTrue
	}
	return Value{t: t}
}

// text returns the bytes behind a string or a number's literal.
func (v Value) text() string { return unsafe.String((*byte)(v.p), v.n) }

func textValue(s string, t tag) Value {
	return Value{unsafe.Pointer(unsafe.StringData(s)), uint64(len(s)), t}
}

// Bytes returns the bytes of s without copying. They must not be changed.
func Bytes(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }

func viewOf(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

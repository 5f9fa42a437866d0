package value

import (
	"encoding/binary"
	"unsafe"
)

// Most numbers fit in eight bytes, a word, with their spelling. Sums travel and are stored so.

// A Form says how a word holds a number. The forms from 1 to 8 are a literal of so many characters.
type Form uint8

// The other forms.
const (
	NoForm Form = 0 // the value is no number, or does not fit

	formInt        Form = 9
	formFloat      Form = 10
	formFractional Form = 16 // is added to any form; see mark.go
)

// Word returns v as a word, from which [FromWord] makes a number that behaves the same in every way.
func (v Value) Word() (word [8]byte, form Form) {
	if v.t&fractional != 0 {
		form = formFractional
	}
	switch v.t &^ (fractional | kept) {
	case tagNumber | encoded | clean | padded:
		if v.n <= 8 {
			return *(*[8]byte)(v.p), form | Form(v.n)
		}
	case tagNumber | encoded | clean:
		if v.n <= 8 {
			copy(word[:], v.text())
			return word, form | Form(v.n)
		}
	case tagNumber | integer:
		binary.LittleEndian.PutUint64(word[:], v.n)
		return word, form | formInt
	case tagNumber:
		binary.LittleEndian.PutUint64(word[:], v.n)
		return word, form | formFloat
	}
	return word, NoForm
}

// FromWord returns the number that [Value.Word] gave a word for. A literal is a view of the word.
func FromWord(word *[8]byte, form Form) Value {
	t := tagNumber | tag(form/formFractional)*fractional
	form &^= formFractional
	switch form {
	case formInt:
		return Value{n: binary.LittleEndian.Uint64(word[:]), t: t | integer}
	case formFloat:
		return Value{n: binary.LittleEndian.Uint64(word[:]), t: t}
	}
	return Value{unsafe.Pointer(word), uint64(form), t | encoded | clean}
}

// AddWord adds a number to the one in sum, as + does, and returns the form of the result.
func AddWord(sum *[8]byte, form Form, addend Value) Form {
	x, y := FromWord(sum, form).parsed(), addend.parsed()
	form &= formFractional
	if addend.t&fractional != 0 {
		form = formFractional
	}
	if k, ok := addExact(int64(x.n), int64(y.n)); ok && x.t&y.t&integer != 0 {
		binary.LittleEndian.PutUint64(sum[:], uint64(k))
		return form | formInt
	}
	total := addParsed(x, y)
	binary.LittleEndian.PutUint64(sum[:], total.n)
	if total.t&integer != 0 {
		return form | formInt
	}
	return form | formFloat
}

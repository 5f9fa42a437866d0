package value

import (
	"encoding/binary"
	"math"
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

// Word returns v as a word, which stands for a number that behaves the same in every way.
func (v Value) Word() (word uint64, form Form) {
	if v.t&fractional != 0 {
		form = formFractional
	}
	switch t := v.t &^ (fractional | kept); {
	case t == tagNumber|encoded|clean|padded && v.n <= 8:
		return binary.LittleEndian.Uint64((*[8]byte)(v.p)[:]), form | Form(v.n)
	case t == tagNumber|encoded|clean && v.n <= 8:
		var text [8]byte
		copy(text[:], v.text())
		return binary.LittleEndian.Uint64(text[:]), form | Form(v.n)
	case t == tagNumber|integer:
		return v.n, form | formInt
	case t == tagNumber:
		return v.n, form | formFloat
	}
	return 0, NoForm
}

// parsedWord returns the number that a word stands for, as an Int or a Float.
func parsedWord(word uint64, form Form) Value {
	switch form &^ formFractional {
	case formInt:
		return Int(int64(word))
	case formFloat:
		return Value{n: word, t: tagNumber}
	}
	return parseWord(word, uint(form&^formFractional))
}

// AddWords returns the sum of two numbers, as + gives it.
func AddWords(a uint64, aForm Form, b uint64, bForm Form) (sum uint64, form Form) {
	x, y := parsedWord(a, aForm), parsedWord(b, bForm)
	form = (aForm | bForm) & formFractional
	if k, ok := addExact(int64(x.n), int64(y.n)); ok && x.t&y.t&integer != 0 {
		return uint64(k), form | formInt
	}
	total := addParsed(x, y)
	if total.t&integer != 0 {
		return total.n, form | formInt
	}
	return total.n, form | formFloat
}

// AddAllWords is AddWords for one number after another. They have one form, and each is eight bytes
// with the lowest first.
func AddAllWords(sum uint64, sumForm Form, words []byte, form Form) (uint64, Form) {
	for len(words) >= 8 {
		sum, sumForm = AddWords(sum, sumForm, binary.LittleEndian.Uint64(words), form)
		words = words[8:]
		// These loops take what AddWords would do the usual thing with, and keep the sum in a register.
		switch same := (sumForm^form)&^formFractional == 0; {
		case same && form&^formFractional == formInt:
			for ; len(words) >= 8; words = words[8:] {
				next, ok := addExact(int64(sum), int64(binary.LittleEndian.Uint64(words)))
				if !ok {
					break
				}
				sum = uint64(next)
			}
		case same && form&^formFractional == formFloat:
			total := math.Float64frombits(sum)
			for ; len(words) >= 8; words = words[8:] {
				next := total + math.Float64frombits(binary.LittleEndian.Uint64(words))
				if !keepsDigits(next, total) {
					break
				}
				total = next
			}
			sum = math.Float64bits(total)
		}
	}
	return sum, sumForm
}

// PackWord is [Arena.Pack] for the number that a word stands for.
func PackWord(dst []byte, word uint64, form Form) []byte {
	var text [8]byte
	v := parsedWord(word, form)
	if size := form &^ formFractional; size < formInt {
		binary.LittleEndian.PutUint64(text[:], word)
		v = Literal(viewOf(text[:size]))
	}
	if form&formFractional != 0 {
		v.t |= fractional
	}
	return (*Arena)(nil).Pack(dst, v) // a number needs no arena
}

package value

import (
	"encoding/binary"
	"math"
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

// IsComputed reports whether a word of this form is an int64 or a float64.
func (f Form) IsComputed() bool {
	return f&^formFractional == formInt || f&^formFractional == formFloat
}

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

// AddAlike is AddWords for two numbers of one form, where that is quick and their sum has the form too.
// It reports false for any others.
func AddAlike(a, b uint64, form Form) (sum uint64, ok bool) {
	form &^= formFractional
	if form == formInt {
		return a + b, int64((a^(a+b))&(b^(a+b))) >= 0
	}
	const large = (1023 + 52) << 53 // the bits of half of maxExact, without the sign
	sum = math.Float64bits(math.Float64frombits(a) + math.Float64frombits(b))
	return sum, form == formFloat && max(sum<<1, a<<1) < large
}

// AddAllWords is AddWords for one number after another. They have one form, and each is eight bytes
// with the lowest first.
func AddAllWords(sum uint64, sumForm Form, words []byte, form Form) (uint64, Form) {
	for len(words) >= 8 {
		sum, sumForm = AddWords(sum, sumForm, binary.LittleEndian.Uint64(words), form)
		words = words[8:]
		if (sumForm^form)&^formFractional == 0 {
			sum, words = addWhileAlike(sum, words, form)
		}
	}
	return sum, sumForm
}

// addWhileAlike adds words for as long as AddAlike would, and returns the others. The sum stays in a register of its kind.
func addWhileAlike(sum uint64, words []byte, form Form) (uint64, []byte) {
	all, done := unsafe.Slice((*[8]byte)(unsafe.Pointer(unsafe.SliceData(words))), len(words)/8), 0
	switch form &^ formFractional {
	case formInt:
		for ; done < len(all); done++ {
			next, ok := AddAlike(sum, binary.LittleEndian.Uint64(all[done][:]), formInt)
			if !ok {
				break
			}
			sum = next
		}
	case formFloat:
		total := math.Float64frombits(sum)
		if !(math.Abs(total) < maxExact/2) {
			break
		}
		for ; done < len(all); done++ {
			next := total + math.Float64frombits(binary.LittleEndian.Uint64(all[done][:]))
			if !(next < maxExact/2 && next > -maxExact/2) {
				break
			}
			total = next
		}
		sum = math.Float64bits(total)
	}
	return sum, words[8*done:]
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

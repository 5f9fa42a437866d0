package shape

import (
	"encoding/binary"
	"math"
	"strconv"

	"github.com/weir-streams/weir/internal/column/cell"
	"github.com/weir-streams/weir/internal/jq/value"
)

// NumberTypes returns Integer or Fraction for a JSON number, with NotDouble and NotInt64 where they apply.
func NumberTypes(text []byte) Types {
	// Among the characters of a number, bit 6 marks a letter, and of the rest only the point has bit 1
	// set and bit 4 clear.
	const ones = 0x0101010101010101
	var w uint64
	switch n := len(text); {
	case n > 8:
		return longNumberTypes(text)
	case n >= 4:
		w = uint64(binary.LittleEndian.Uint32(text))<<32 | uint64(binary.LittleEndian.Uint32(text[n-4:]))
	default:
		w = uint64(text[n/2])
	}
	if w&(ones<<6) != 0 {
		return longNumberTypes(text)
	}
	if w>>1&^(w>>4)&ones != 0 {
		return Fraction
	}
	return Integer
}

func longNumberTypes(text []byte) Types {
	types, exponent := Integer, false
	for _, c := range text {
		if c == '.' || c > '9' {
			types, exponent = Fraction, exponent || c > '9'
		}
	}
	switch {
	case len(text) <= cell.ExactDigits && !exponent:
		return types
	case types == Fraction && cell.SurvivesDouble(text):
		return Fraction
	case types == Fraction:
		return Fraction | NotDouble
	}
	i, err := strconv.ParseInt(string(text), 10, 64)
	switch {
	case err != nil:
		return Integer | NotDouble | NotInt64
	case i > cell.MaxExact || i < -cell.MaxExact:
		return Integer | NotDouble
	}
	return Integer
}

// TypesOf returns what a value adds to the Types of its place. A null adds nothing, since every typed
// column may hold one. The mark of a value says what it is, and leaves only NotDouble to be added.
func TypesOf(v value.Value) Types {
	switch kind := v.Kind(); {
	case kind == value.KindNumber && v.Mark() != 0:
		return numberTypes(v) & NotDouble
	case kind == value.KindNumber:
		return numberTypes(v)
	case IsTyped(v):
		return 0
	default:
		return [...]Types{value.KindBool: Bool, value.KindString: String, value.KindArray: Array, value.KindObject: Object}[kind]
	}
}

func numberTypes(v value.Value) Types {
	if text, ok := v.Spelling(); ok {
		return NumberTypes(value.Bytes(text))
	}
	const withExponent = 1e17 // the least whole float that is printed with one
	if f := v.Float(); v.IsFloat() && (f != math.Trunc(f) || math.Abs(f) >= withExponent) {
		return Fraction
	}
	if !cell.IsDouble(v) {
		return Integer | NotDouble
	}
	return Integer
}

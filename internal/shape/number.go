package shape

import (
	"bytes"
	"encoding/binary"
	"strconv"
)

// exactDigits is how many significant digits always survive a float64.
const exactDigits = 15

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
	case len(text) <= exactDigits && !exponent:
		return types
	case types == Fraction && survivesDouble(text):
		return Fraction
	case types == Fraction:
		return Fraction | NotDouble
	}
	i, err := strconv.ParseInt(string(text), 10, 64)
	switch {
	case err != nil:
		return Integer | NotDouble | NotInt64
	case i > 1<<53 || i < -1<<53:
		return Integer | NotDouble
	}
	return Integer
}

// survivesDouble reports whether the nearest float64 gives the number back, in its shortest digits or
// when printed with as many as the number has.
func survivesDouble(text []byte) bool {
	f, err := strconv.ParseFloat(string(text), 64)
	if err != nil {
		return false
	}
	var given, printed [32]byte
	digits := significant(append(given[:0], text...))
	if bytes.Equal(digits, significant(strconv.AppendFloat(printed[:0], f, 'e', -1, 64))) {
		return true
	}
	return len(digits) <= 17 && bytes.Equal(digits, significant(strconv.AppendFloat(printed[:0], f, 'e', len(digits)-1, 64)))
}

// significant returns a number's digits without the zeros at either end. It overwrites text.
func significant(text []byte) []byte {
	digits := text[:0]
	for _, c := range text {
		if c > '9' {
			break
		}
		if c > '0' || c == '0' && len(digits) > 0 {
			digits = append(digits, c)
		}
	}
	return bytes.TrimRight(digits, "0")
}

package cell

import (
	"bytes"
	"strconv"
	"strings"

	"github.com/weir-streams/weir/internal/jq/value"
)

const (
	// ExactDigits is how many significant digits always survive a float64.
	ExactDigits = 15
	// MaxExact is the bound up to which every integer is a float64.
	MaxExact = 1 << 53
)

// IsDouble reports whether a float64 holds the number v without changing it. An integer counts only
// up to MaxExact, past which its neighbours would become one with it.
func IsDouble(v value.Value) bool {
	text, spelled := v.Spelling()
	switch {
	case v.IsFloat() || v.Mark().Kind().IsFloat():
		return true
	case spelled && len(text) <= ExactDigits && !hasExponent(text):
		return true
	case spelled && (hasExponent(text) || strings.Contains(text, ".")):
		return SurvivesDouble(value.Bytes(text))
	}
	size, _, ok := wholeNumber(v)
	return ok && size <= MaxExact
}

func hasExponent(number string) bool {
	for i := range len(number) {
		if number[i] > '9' {
			return true
		}
	}
	return false
}

// SurvivesDouble reports whether the nearest float64 gives a JSON number back, in its shortest digits
// or when printed with as many as the number has.
func SurvivesDouble(text []byte) bool {
	f, err := strconv.ParseFloat(string(text), 64)
	if err != nil {
		return false
	}
	var given, printed [32]byte
	digits := significant(append(given[:0], text...))
	if bytes.Equal(digits, significant(strconv.AppendFloat(printed[:0], f, 'e', -1, 64))) {
		return true
	}
	const longest = 17
	return len(digits) <= longest &&
		(bytes.Equal(digits, significant(strconv.AppendFloat(printed[:0], f, 'e', len(digits)-1, 64))) || roundsHalfUp(f, digits))
}

// roundsHalfUp reports whether f lies halfway between digits and the number below. Go then prints the even
// one of the two, and many other languages the greater.
func roundsHalfUp(f float64, digits []byte) bool {
	var printed [32]byte
	last := len(digits) - 1
	longer := significant(strconv.AppendFloat(printed[:0], f, 'e', len(digits), 64))
	return len(longer) == len(digits)+1 && longer[last+1] == '5' && longer[last]+1 == digits[last] && bytes.Equal(longer[:last], digits[:last])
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

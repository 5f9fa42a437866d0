package value

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"strconv"
	"strings"
)

// A number is a literal as it was written, an int64, or a float64.

// maxExact is the bound up to which every integer is a float64.
const maxExact = 1 << 53

// Int returns an exact integer.
func Int(i int64) Value { return Value{n: uint64(i), t: tagNumber | integer} }

// Float returns a number.
func Float(f float64) Value { return Value{n: math.Float64bits(f), t: tagNumber} }

// Literal returns a number that keeps its spelling, which must be valid JSON.
func Literal(text string) Value { return textValue(text, tagNumber|encoded|clean) }

// Numeral returns the number that text spells in jq's programs and in tonumber: JSON's form,
// but also with a plus, leading zeros, or no digit on one side of the point.
func Numeral(text string) (Value, bool) {
	sign, rest := "", strings.TrimPrefix(text, "+")
	if strings.HasPrefix(text, "-") {
		sign, rest = "-", text[1:]
	}
	exponent := afterDigits(rest)
	whole, fraction := rest[:len(rest)-len(exponent)], ""
	if after, ok := strings.CutPrefix(exponent, "."); ok {
		fraction, exponent = exponent, afterDigits(after)
		fraction = fraction[:len(fraction)-len(exponent)]
		if fraction == "." {
			fraction = ""
		}
	}
	if whole == "" && fraction == "" || exponent != "" && !isExponent(exponent) {
		return Value{}, false
	}
	short := cmp.Or(strings.TrimLeft(whole, "0"), "0")
	if len(short) != len(whole) || len(sign)+len(short)+len(fraction)+len(exponent) != len(text) {
		text = sign + short + fraction + exponent
	}
	return Literal(text), true
}

func isExponent(s string) bool {
	if len(s) < 2 || s[0]|0x20 != 'e' {
		return false
	}
	s = s[1:]
	if s[0] == '+' || s[0] == '-' {
		s = s[1:]
	}
	return s != "" && afterDigits(s) == ""
}

func afterDigits(s string) string {
	for s != "" && s[0]-'0' < 10 {
		s = s[1:]
	}
	return s
}

// Simplify returns v in the form that is quickest to compute with, if that prints and compares alike.
func Simplify(v Value) Value {
	// A literal 0 stays one, because only a computed zero has a negative.
	if v.rank() == tagNumber && v.t&encoded != 0 && v.text() != "0" {
		if n := v.parsed(); (n.t&integer != 0 || v.n < 16) && string(appendNumber(nil, n)) == v.text() {
			return n
		}
	}
	return v
}

// Float returns the nearest float64 to v, which must be a number.
func (v Value) Float() float64 { return v.parsed().float() }

func (v Value) float() float64 {
	if v.t&integer != 0 {
		return float64(int64(v.n))
	}
	return math.Float64frombits(v.n)
}

// IsNaN reports whether v is the number NaN, which no literal is.
func (v Value) IsNaN() bool { return v.IsFloat() && math.IsNaN(math.Float64frombits(v.n)) }

// IsInf reports whether v is an infinite number, or a literal too large for a float64.
func (v Value) IsInf() bool {
	if v.rank() != tagNumber {
		return false
	}
	// Without an exponent, such a literal has over 300 digits. Bit 6 is set in e and E alone.
	if v.t&encoded != 0 && v.n <= 8 {
		if b := Bytes(v.text()); len(b) < 4 || (binary.LittleEndian.Uint32(b)|binary.LittleEndian.Uint32(b[len(b)-4:]))&0x40404040 == 0 {
			return false
		}
	}
	return math.IsInf(v.Float(), 0)
}

// Int returns v, which must be a number, if it is an integer that is known exactly.
func (v Value) Int() (int64, bool) {
	v = v.parsed()
	if v.t&integer != 0 {
		return int64(v.n), true
	}
	f := v.float()
	return int64(f), math.Abs(f) <= maxExact && f == math.Trunc(f)
}

// clamp truncates f to an int64, or to the nearest one. NaN gives 0.
func clamp(f float64) int64 {
	switch {
	case f >= math.MaxInt64:
		return math.MaxInt64
	case f <= math.MinInt64:
		return math.MinInt64
	case math.IsNaN(f):
		return 0
	}
	return int64(f)
}

// compareNumbers is exact unless one of them is a computed float. NaN is below everything.
func compareNumbers(x, y Value) int {
	a, b := x.parsed(), y.parsed()
	if a.t&b.t&integer != 0 {
		return cmp.Compare(int64(a.n), int64(b.n))
	}
	switch f, g := a.float(), b.float(); {
	case f < g || math.IsNaN(f):
		return -1
	case f != g:
		return 1
	case x.t&(encoded|integer) == 0 || y.t&(encoded|integer) == 0:
		return 0
	}
	var bufX, bufY [32]byte
	return compareDecimals(appendNumber(bufX[:0], x), appendNumber(bufY[:0], y))
}

// compareDecimals compares two literals, overwriting them.
func compareDecimals(x, y []byte) int {
	signX, scaleX, digitsX := splitDecimal(x)
	signY, scaleY, digitsY := splitDecimal(y)
	if signX != signY {
		return cmp.Compare(signX, signY)
	}
	return signX * cmp.Or(cmp.Compare(scaleX, scaleY), bytes.Compare(digitsX, digitsY))
}

// splitDecimal rewrites a literal as sign × 0.digits × 10^scale.
func splitDecimal(text []byte) (sign int, scale int64, digits []byte) {
	sign, digits = 1, text[:0]
	whole := true
scan:
	for i, c := range text {
		switch {
		case c == '-':
			sign = -1
		case c == '.':
			whole = false
		case c|0x20 == 'e':
			exponent, _ := strconv.ParseInt(viewOf(text[i+1:]), 10, 60) // saturates
			scale += exponent
			break scan
		case c != '0' || len(digits) > 0:
			digits = append(digits, c)
			if whole {
				scale++
			}
		case !whole:
			scale--
		}
	}
	digits = digits[:len(strings.TrimRight(viewOf(digits), "0"))]
	if len(digits) == 0 {
		sign = 0
	}
	return sign, scale, digits
}

package schema

import (
	"bytes"
	"math"
	"strconv"
	"unsafe"

	"github.com/weir-streams/weir/internal/jq/value"
)

// number returns a view of a number on a tape, where NaN and Infinity may stand too.
func number(text []byte) value.Value {
	if !isFinite(text) {
		f, err := strconv.ParseFloat(string(text), 64)
		if err != nil {
			f = math.NaN() // with a sign
		}
		return value.Float(f)
	}
	return value.Literal(view(text))
}

func isFinite(text []byte) bool { return text[len(text)-1] <= '9' }

// decimal returns a finite number as digits times a power of ten. The digits do not end in 0, may have
// a point among them, and are empty for zero.
func decimal(text []byte) (digits []byte, power int) {
	digits = bytes.TrimPrefix(text, []byte("-"))
	if i := bytes.IndexAny(digits, "eE"); i >= 0 {
		exponent, _ := strconv.ParseInt(string(digits[i+1:]), 10, 31) // the nearest, if it is out of range
		digits, power = digits[:i], int(exponent)
	}
	point := bytes.IndexByte(digits, '.')
	if point < 0 {
		point = len(digits)
	}
	digits = bytes.TrimRight(digits, "0.")
	if len(digits) > point {
		point++
	}
	return digits, power + point - len(digits)
}

// isInteger reports whether a number has no fraction, however it is spelled.
func isInteger(text []byte) bool {
	for _, c := range text {
		if c == '.' || c > '9' {
			digits, power := decimal(text)
			return isFinite(text) && (len(digits) == 0 || power >= 0)
		}
	}
	return true
}

// maxDivisorDigits keeps ten times a remainder within 64 bits.
const maxDivisorDigits = 18

// A divisor is the value of multipleOf. It divides in decimal, so 19.99 is a multiple of 0.01.
type divisor struct {
	text   string
	digits uint64
	power  int
}

// newDivisor returns nil for a number that cannot be one.
func newDivisor(text []byte) *divisor {
	digits, power := decimal(text)
	digits = bytes.TrimLeft(bytes.ReplaceAll(digits, []byte("."), nil), "0")
	n, err := strconv.ParseUint(string(digits), 10, 64)
	if err != nil || text[0] == '-' || len(digits) > maxDivisorDigits {
		return nil
	}
	return &divisor{string(text), n, power}
}

func (d *divisor) divides(text []byte) bool {
	digits, power := decimal(text)
	if !isFinite(text) || len(digits) == 0 || power < d.power {
		return len(digits) == 0
	}
	var remainder uint64
	for _, c := range digits {
		if c != '.' {
			remainder = (10*remainder + uint64(c-'0')) % d.digits
		}
	}
	// Each zero adds a factor of 2 and one of 5, of which d has fewer than 64.
	for range min(power-d.power, 64) {
		remainder = 10 * remainder % d.digits
	}
	return remainder == 0
}

// view returns text as a string, without a copy.
func view(text []byte) string { return unsafe.String(unsafe.SliceData(text), len(text)) }

package cell

import (
	"encoding/binary"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/weir-streams/weir/internal/column"
	"github.com/weir-streams/weir/internal/jq/value"
)

func appendNumber(dst []byte, t *column.Type, v value.Value) ([]byte, Fit) {
	switch t.Kind {
	case column.Double:
		f := v.Float()
		return binary.LittleEndian.AppendUint64(dst, math.Float64bits(f)), floatFit(v, f, IsDouble(v))
	case column.Float:
		return appendFloat(dst, v)
	case column.Float16:
		bits, exact := toFloat16(v.Float())
		return binary.LittleEndian.AppendUint16(dst, bits), exactIf(exact && IsDouble(v))
	case column.Decimal:
		return appendDecimal(dst, t, v)
	default:
	}
	size, negative, ok := wholeNumber(v)
	most, n := uint64(math.MaxUint64)>>(64-t.Kind.Bits()), size
	switch {
	case t.Kind.IsUnsigned():
		ok = ok && !negative
	case negative:
		most, n = most/2+1, -size
	default:
		most /= 2
	}
	return appendInteger(dst, n, Width(t)), exactIf(ok && size <= most)
}

func appendInteger(dst []byte, n uint64, width int) []byte {
	if width == 4 {
		return binary.LittleEndian.AppendUint32(dst, uint32(n))
	}
	return binary.LittleEndian.AppendUint64(dst, n)
}

// floatFit judges the float that stands for v. An integer is not rounded, since it may be a key.
func floatFit(v value.Value, stored float64, exact bool) Fit {
	switch {
	case exact:
		return Exact
	case math.IsInf(stored, 0) || !v.IsFloat() && v.Float() == math.Trunc(v.Float()):
		return Misfit
	}
	return Near
}

// appendFloat takes a float32 to stand for the shortest number that rounds to it, as reading does.
func appendFloat(dst []byte, v value.Value) ([]byte, Fit) {
	f := v.Float()
	narrow := float32(f)
	if text, ok := v.Spelling(); ok { // rounding twice can miss the nearest
		nearest, _ := strconv.ParseFloat(text, 32) // which is infinite if it fails
		narrow = float32(nearest)
	}
	exact := v.Mark().Kind() == column.Float || math.IsNaN(f)
	if !exact {
		var digits [32]byte
		shortest, _ := strconv.ParseFloat(string(strconv.AppendFloat(digits[:0], float64(narrow), 'e', -1, 32)), 64)
		exact = (float64(narrow) == f || shortest == f) && IsDouble(v)
	}
	return binary.LittleEndian.AppendUint32(dst, math.Float32bits(narrow)), floatFit(v, float64(narrow), exact)
}

func toFloat16(f float64) (bits uint16, exact bool) {
	if math.Signbit(f) {
		bits = 1 << 15
	}
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		return 0x7e00, true
	case math.IsInf(f, 0):
		return bits | 0x7c00, true
	case size < 0x1p-14:
		return bits | uint16(size*0x1p24), size*0x1p24 == math.Trunc(size*0x1p24)
	default:
		half, exponent := math.Frexp(size)
		mantissa := half*2048 - 1024
		return bits | uint16(exponent+14)<<10 | uint16(mantissa), exponent <= 16 && mantissa == math.Trunc(mantissa)
	}
}

// wholeNumber returns the size and the sign of a number, if that is an integer whose size has 64 bits.
func wholeNumber(v value.Value) (size uint64, negative, ok bool) {
	const surelyExact = 15 // characters
	if text, spelled := v.Spelling(); spelled && len(text) > surelyExact || spelled && hasExponent(text) {
		var room [24]byte
		digits, negative, ok := scaled(room[:0], text, 0, len(room))
		size, err := strconv.ParseUint(string(digits), 10, 64)
		return size, negative, ok && err == nil
	}
	n, ok := v.Int()
	if !ok {
		f := v.Float()
		return uint64(math.Abs(f)), f < 0, math.Abs(f) < 1<<64 && f == math.Trunc(f)
	} else if n < 0 {
		return -uint64(n), true, true
	}
	return uint64(n), false, true
}

// scaled appends the digits of a JSON number times ten to the scale, with no zeros before them.
// It fails unless that is an integer of at most so many digits.
func scaled(digits []byte, number string, scale, most int) (_ []byte, negative, ok bool) {
	number, negative = strings.CutPrefix(number, "-")
	if i := strings.IndexAny(number, "eE"); i >= 0 {
		exponent, _ := strconv.ParseInt(number[i+1:], 10, 31) // which saturates
		number, scale = number[:i], scale+int(exponent)
	}
	whole, fraction, _ := strings.Cut(number, ".")
	fraction = strings.TrimRight(fraction, "0")
	scale -= len(fraction)
	if whole == "0" {
		whole, fraction = "", strings.TrimLeft(fraction, "0")
	}
	if fraction == "" {
		short := strings.TrimRight(whole, "0")
		whole, scale = short, scale+len(whole)-len(short)
	}
	switch length := len(whole) + len(fraction); {
	case length == 0:
		return append(digits, '0'), false, true
	case scale < 0 || length+scale > most:
		return digits, negative, false
	}
	digits = append(append(digits, whole...), fraction...)
	for range scale {
		digits = append(digits, '0')
	}
	return digits, negative, true
}

// decimalWidth returns the bytes of a Decimal: those of an INT32 or an INT64, or else as few as will do.
func decimalWidth(precision int) int {
	switch {
	case precision <= 9:
		return 4
	case precision <= 18:
		return 8
	}
	const bitsOfDigit = math.Ln10 / math.Ln2
	return int(float64(precision)*bitsOfDigit+1)/8 + 1
}

func appendDecimal(dst []byte, t *column.Type, v value.Value) ([]byte, Fit) {
	text, spelled := v.Spelling()
	if !spelled {
		if v.IsNaN() || v.IsInf() {
			return dst, Misfit
		}
		text = string(value.AppendJSON(make([]byte, 0, 32), v))
	}
	digits, negative, ok := scaled(make([]byte, 0, column.MaxPrecision), text, t.Scale, t.Precision)
	if !ok {
		return dst, Misfit
	}
	width := decimalWidth(t.Precision)
	if width <= 8 {
		var n uint64
		for _, c := range digits {
			n = n*10 + uint64(c-'0')
		}
		if negative {
			n = -n
		}
		return appendInteger(dst, n, width), Exact
	}
	// The longer ones are in two's complement, with the highest byte first.
	var n big.Int
	n.SetString(string(digits), 10)
	if negative {
		n.Sub(new(big.Int).Lsh(big.NewInt(1), uint(8*width)), &n)
	}
	dst = append(dst, make([]byte, width)...)
	n.FillBytes(dst[len(dst)-width:])
	return dst, Exact
}

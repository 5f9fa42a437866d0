package value

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"strconv"
	"strings"
)

var powersOfTen = [...]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18}

// parsed returns a number as an Int or a Float.
func (v Value) parsed() Value {
	if v.t&encoded != 0 {
		return parseNumber(v.text())
	}
	return v
}

// shortWeights gives, by the length of an integer, those of its first and middle digits.
var shortWeights = [4][2]int64{2: {10, 0}, 3: {100, 10}}

// parseNumber reads up to eight characters at once. A loop over them would guess wrong
// at the sign, the point and the end.
func parseNumber(s string) Value {
	var w uint64
	switch b, n := Bytes(s), uint(len(s)); {
	case n > 8:
		return parseLongerNumber(s)
	case n >= 4:
		w = uint64(binary.LittleEndian.Uint32(b))<<((64-8*n)&63) | uint64(binary.LittleEndian.Uint32(b[n-4:]))<<32
	default:
		first, middle, last := b[0], b[n/2], b[n-1]
		if first&middle&0x10 != 0 { // only digits, and too few to be worth the rest
			weights := &shortWeights[n&3]
			return Int(int64(first&15)*weights[0] + int64(middle&15)*weights[1] + int64(last&15))
		}
		w = uint64(first)<<((64-8*n)&63) | uint64(middle)<<((64-8*(n-n/2))&63) | uint64(last)<<56
	}
	if w&exponentBits != 0 {
		return parseLongNumber(s)
	}
	return parseAligned(w)
}

// exponentBits has bit 6 of each byte, which among the characters of a number only e and E have.
const exponentBits = 0x4040404040404040

// parseWord is parseNumber for the first n bytes of a word.
func parseWord(word uint64, n uint) Value {
	w := word << ((64 - 8*n) & 63)
	if w&exponentBits != 0 {
		return parseLongNumber(string(binary.LittleEndian.AppendUint64(nil, word)[:n]))
	}
	return parseAligned(w)
}

// parseAligned reads a number that has no exponent, and ends in the top byte of w. Bit 4 marks the
// digits; of the others, bit 1 marks the point.
func parseAligned(w uint64) Value {
	const ones = 0x0101010101010101
	isDigit := w >> 4 & ones
	point, minus := w>>1&ones&^isDigit, w&ones&^isDigit
	w &= isDigit * 0x0f
	if point != 0 {
		w = w&^(point-1) | w&(point-1)<<8
	}
	w = w * (10<<8 + 1) >> 8 & 0x00ff00ff00ff00ff
	w = w * (100<<16 + 1) >> 16 & 0x0000ffff0000ffff
	w = w * (10000<<32 + 1) >> 32
	sign := -minus >> 63
	switch {
	case point != 0:
		// Both are exact, so the division rounds once, correctly.
		return Value{n: math.Float64bits(float64(int64(w))/powersOfTen[bits.LeadingZeros64(point)/8]) | sign<<63, t: tagNumber}
	case w == 0 && minus != 0:
		return Float(math.Copysign(0, -1))
	}
	return Int(int64(w ^ -sign + sign))
}

func parseLongerNumber(s string) Value {
	digits, negative := s, s[0] == '-'
	if negative {
		digits = s[1:]
	}
	if len(digits) > 18 {
		return parseLongNumber(s)
	}
	var m int64
	places := 0
	for i := range len(digits) {
		switch c := digits[i]; {
		case c-'0' < 10:
			m = m*10 + int64(c-'0')
		case c == '.':
			places = len(digits) - 1 - i
		default:
			return parseLongNumber(s)
		}
	}
	switch {
	case m == 0 || places > 0 && m > maxExact:
		return parseLongNumber(s)
	case negative:
		m = -m
	}
	if places == 0 {
		return Int(m)
	}
	return Float(float64(m) / powersOfTen[places])
}

func parseLongNumber(s string) Value {
	if len(s) <= 20 && !strings.ContainsAny(s, ".eE") {
		if i, err := strconv.ParseInt(s, 10, 64); err == nil && i != 0 {
			return Int(i)
		}
	}
	f, _ := strconv.ParseFloat(s, 64) // out of range gives an infinity, as wanted
	return Float(f)
}

// appendNumber prints a literal as it was written, and a computed number as jq does.
func appendNumber(dst []byte, v Value) []byte {
	switch {
	case v.t&encoded != 0:
		return append(dst, v.text()...)
	case v.t&integer != 0:
		return strconv.AppendInt(dst, int64(v.n), 10)
	}
	f := v.float()
	switch size := math.Abs(f); {
	case size < 1e15 && size >= 1 && f == float64(int64(f)):
		return strconv.AppendInt(dst, int64(f), 10)
	case size < 1e15 && size >= 1e-4 && v.n<<12 != 0:
		return appendFraction(dst, f)
	case size < 1e16 && size >= 1e-4 || f == 0:
		return strconv.AppendFloat(dst, f, 'f', -1, 64)
	case math.IsNaN(f):
		return append(dst, "null"...)
	case size > math.MaxFloat64:
		f = math.Copysign(math.MaxFloat64, f)
	}
	start := len(dst)
	dst = strconv.AppendFloat(dst, f, 'e', -1, 64)
	if _, scale, digits := splitDecimal(append(make([]byte, 0, 32), dst[start:]...)); scale > 0 && int(scale)-len(digits) <= 15 {
		return strconv.AppendFloat(dst[:start], f, 'f', -1, 64)
	}
	return dst
}

var powersOfFive = [...]uint64{
	1, 5, 25, 125, 625, 3125, 15625, 78125, 390625, 1953125, 9765625, 48828125, 244140625, 1220703125, 6103515625,
	30517578125, 152587890625, 762939453125, 3814697265625, 19073486328125, 95367431640625,
}

// appendFraction prints the shortest digits of an everyday float that is neither an integer nor a
// power of two. In that range 128 bits hold everything exactly, which makes it three times as fast
// as strconv (BenchmarkPrograms).
func appendFraction(dst []byte, f float64) []byte {
	// f is mantissa / 2^shift. With this many places, the numbers that round to f span from 1 to 10
	// units of the last place: they hold an integer, and at most one multiple of ten.
	raw := math.Float64bits(f)
	mantissa, shift := raw&(1<<52-1)|1<<52, 1075-uint(raw>>52&0x7ff)
	places := (shift*78913)>>18 + 1
	five, down := powersOfFive[places], (shift-places+1)&63
	scaled := func(halves uint64) (whole, rest uint64) {
		high, low := bits.Mul64(halves, five)
		return high<<(-down&63) | low>>down, low << (-down & 63)
	}
	below, _ := scaled(2*mantissa - 1)
	above, _ := scaled(2*mantissa + 1)
	digits, rest := scaled(2 * mantissa)
	digits += (rest - 1 + digits&1) >> 63 & (rest >> 63) // to the nearest, or else the even one
	if round := above / 10 * 10; round > below {
		digits = round
	}

	// The digits are written once from the first, and again from the point on, one place further.
	// They stay in registers: loading across earlier stores would stall.
	const zeros = 0x3030303030303030
	short := (digits - 1e16) >> 63 // 1 if there are 16 digits, and not 17
	count, digits := uint(17-short), digits+digits*9&-short
	first, second, third := eightDigits(digits/1e9), eightDigits(digits/10-digits/1e9*1e8), digits%10
	// How many of them count is the one thing that no processor can guess, so it takes no branch.
	last, used := second, uint(9)
	if second == 0 {
		last = first
	}
	if second == 0 {
		used = 1
	}
	used += uint(bits.Len64(last|1)-1) / 8
	if third != 0 {
		used = 17
	}
	first, second, third = first|zeros, second|zeros, third|zeros
	n := uint(len(dst))
	dst = slices.Grow(dst, 48)
	out, le := dst[n:][:48], binary.LittleEndian
	out[0] = '-'
	i := uint(raw >> 63)
	if places >= count {
		copy(out[i:], "0.000000")
		i += 2 + places - count
	} else {
		whole := count - places
		le.PutUint64(out[i:], first)
		le.PutUint64(out[i+8:], second)
		if whole >= 8 {
			first, second, third = second, third, 0
		}
		down := whole % 8 * 8
		first, second, third = first>>down|second<<(64-down), second>>down|third<<(64-down), 0
		i, used = i+whole+1, used-whole
		out[i-1] = '.'
	}
	le.PutUint64(out[i:], first)
	le.PutUint64(out[i+8:], second)
	out[i+16] = byte(third)
	return dst[:n+i+used]
}

// eightDigits spreads n, which is below 1e8, over eight bytes, first digit lowest.
func eightDigits(n uint64) uint64 {
	high := n / 10000
	w := high | (n-high*10000)<<32
	high = w * 10486 >> 20 & 0x0000007f0000007f
	w = high | (w-high*100)<<16
	high = w * 103 >> 10 & 0x000f000f000f000f
	return high | (w-high*10)<<8
}

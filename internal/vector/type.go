package vector

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"math"
	"math/big"
	"slices"
	"strconv"

	"github.com/weir-streams/weir/internal/jq/value"
)

// A Form is a way in which stored bytes stand for a value.
type Form uint8

// The forms. Numbers are stored with their lowest byte first, except in a LongDecimal.
const (
	Binary      Form = iota // any bytes, which jq sees in base64
	Bool                    // one byte
	Int                     // 4 or 8 bytes
	Unsigned                // 4 or 8 bytes
	Float                   // 2, 4 or 8 bytes
	Decimal                 // an Int that counts units of the last place
	LongDecimal             // the same, of any length, with its highest byte first
	String
	JSON
	UUID
	Interval  // months, days and milliseconds, which jq sees as an object
	Date      // an Int of days since 1970
	Time      // an Int of units since midnight
	Timestamp // an Int of units since 1970
	Int96     // the old form of a timestamp: nanoseconds of the day, and a Julian day
)

// A Type says how the stored values of a column become jq's.
type Type struct {
	Form  Form
	Width int  // of a value in bytes, or 0 if that varies
	Scale int  // the digits after the point, of a decimal or of the seconds of a time
	Zoned bool // a timestamp is in UTC, and not in an unknown zone
}

var littleEndian = binary.LittleEndian

// Value returns what jq sees of a stored value: a view of raw, or something made in a. A String must
// be UTF-8, and JSON is given as its text, for the caller to parse.
func (t Type) Value(a *value.Arena, raw []byte) value.Value {
	switch {
	case t.Form == String || t.Form == JSON:
		return value.View(raw)
	case t.Form == Bool:
		return value.Bool(raw[0] != 0)
	case t.Form == Int:
		return integer(signed(raw))
	case t.Form == Unsigned && unsigned(raw) <= math.MaxInt64:
		return integer(int64(unsigned(raw)))
	case t.Form == Float && t.Width == 8:
		return value.Float(math.Float64frombits(littleEndian.Uint64(raw)))
	case t.Form == Float && t.Width == 2:
		return value.Float(float16(littleEndian.Uint16(raw)))
	case t.Form == Float:
		return float32Value(a, math.Float32frombits(littleEndian.Uint32(raw)))
	case t.Form == Interval:
		part := func(key string, at int) value.Member {
			return value.Member{Key: key, Value: integer(int64(littleEndian.Uint32(raw[at:])))}
		}
		return a.Object(append(a.Fields(3), part("months", 0), part("days", 4), part("milliseconds", 8)))
	}
	text := t.appendText(a.Buffer(), raw)
	a.Take(text)
	if t.IsNumber() {
		return value.LiteralView(text)
	}
	return value.PlainView(text)
}

// IsNumber reports whether jq sees the values as numbers.
func (t Type) IsNumber() bool { return Int <= t.Form && t.Form <= LongDecimal }

// integer returns n as the scanner would give it. Only a computed zero has a negative.
func integer(n int64) value.Value {
	if n == 0 {
		return value.Literal("0")
	}
	return value.Int(n)
}

func signed(raw []byte) int64 {
	if len(raw) == 4 {
		return int64(int32(littleEndian.Uint32(raw)))
	}
	return int64(littleEndian.Uint64(raw))
}

func unsigned(raw []byte) uint64 {
	if len(raw) == 4 {
		return uint64(littleEndian.Uint32(raw))
	}
	return littleEndian.Uint64(raw)
}

func (t Type) appendText(dst, raw []byte) []byte {
	switch t.Form {
	case Unsigned:
		return strconv.AppendUint(dst, unsigned(raw), 10)
	case Decimal:
		return placePoint(strconv.AppendInt(dst, signed(raw), 10), t.Scale)
	case LongDecimal:
		return placePoint(appendBigEndian(dst, raw), t.Scale)
	case UUID:
		dst = hex.AppendEncode(dst, raw[:4])
		for _, part := range [][]byte{raw[4:6], raw[6:8], raw[8:10], raw[10:]} {
			dst = hex.AppendEncode(append(dst, '-'), part)
		}
		return dst
	case Date, Time, Timestamp, Int96:
		return t.appendTime(dst, raw)
	default:
		return base64.StdEncoding.AppendEncode(dst, raw)
	}
}

// float32Value has the fewest digits that tell the float32 apart: 1.1, not 1.100000023841858.
func float32Value(a *value.Arena, f float32) value.Value {
	size, style := math.Abs(float64(f)), byte('e')
	if size == 0 || !(size <= math.MaxFloat32) {
		return value.Float(float64(f))
	} else if size >= 1e-4 && size < 1e15 {
		style = 'f'
	}
	text := strconv.AppendFloat(a.Buffer(), float64(f), style, -1, 32)
	a.Take(text)
	return value.LiteralView(text)
}

func float16(bits uint16) float64 {
	exponent, mantissa := int(bits>>10&0x1f), float64(bits&0x3ff)
	var f float64
	switch {
	case exponent == 0:
		f = math.Ldexp(mantissa, -24)
	case exponent < 0x1f:
		f = math.Ldexp(1024+mantissa, exponent-25)
	case mantissa == 0:
		f = math.Inf(1)
	default:
		f = math.NaN()
	}
	if bits>>15 != 0 {
		f = -f
	}
	return f
}

// placePoint puts a point before the last digits of an integer.
func placePoint(text []byte, scale int) []byte {
	if scale == 0 {
		return text
	}
	start := 0
	if text[0] == '-' {
		start++
	}
	for len(text)-start <= scale {
		text = slices.Insert(text, start, '0')
	}
	return slices.Insert(text, len(text)-scale, '.')
}

// appendBigEndian prints an integer of any length, in two's complement.
func appendBigEndian(dst, raw []byte) []byte {
	if len(raw) == 0 {
		return append(dst, '0')
	}
	sign := byte(int8(raw[0]) >> 7)
	for len(raw) > 1 && raw[0] == sign && byte(int8(raw[1])>>7) == sign {
		raw = raw[1:]
	}
	if len(raw) <= 8 {
		n := int64(int8(sign))
		for _, b := range raw {
			n = n<<8 | int64(b)
		}
		return strconv.AppendInt(dst, n, 10)
	}
	n := new(big.Int).SetBytes(raw)
	if sign != 0 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(raw))))
	}
	return n.Append(dst, 10)
}

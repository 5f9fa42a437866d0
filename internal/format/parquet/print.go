package parquet

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"time"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/weir-streams/weir/internal/jq/value"
)

// A printer appends the JSON for a value, given as the PLAIN encoding has it, but with no length
// before it and with a byte for a boolean. A JSON column has none; see appendJSONText.
type printer func(dst, raw []byte) []byte

// maxScale bounds a decimal's places, each of which is printed.
const maxScale = 1000

// leafType returns the width of a leaf's values and their printer.
func leafType(e *format.SchemaElement, logical format.LogicalTypeValue) (width int, print printer, err error) {
	physical := e.Type.V
	switch physical {
	case format.Boolean:
		width, print = 1, printBool
	case format.Int32:
		width, print = 4, printInt
	case format.Int64:
		width, print = 8, printInt
	case format.Int96:
		width, print = 12, printInt96
	case format.Float:
		width, print = 4, printFloat32
	case format.Double:
		width, print = 8, printFloat64
	case format.ByteArray:
		print = printBase64
	case format.FixedLenByteArray:
		width, print = int(e.TypeLength.V), printBase64
		if width <= 0 {
			return 0, nil, damaged("values of a fixed length of %d", width)
		}
	default:
		return 0, nil, unsupported("the physical type %d", physical)
	}
	isInt := physical == format.Int32 || physical == format.Int64
	isFixed := physical == format.FixedLenByteArray
	isBytes := isFixed || physical == format.ByteArray
	fits := true
	switch t := logical.(type) {
	case *format.StringType, *format.EnumType:
		fits, print = isBytes, printString
	case *format.JsonType:
		fits, print = isBytes, nil
	case *format.UUIDType:
		fits, print = isFixed && width == 16, printUUID
	case *format.Float16Type:
		fits, print = isFixed && width == 2, printFloat16
	case *format.IntType:
		fits = isInt
		if !t.IsSigned {
			print = printUnsigned
		}
	case *format.DecimalType:
		fits, print = (isInt || isBytes) && t.Scale >= 0 && t.Scale <= maxScale, decimalPrinter(isInt, int(t.Scale))
	case *format.DateType:
		fits, print = physical == format.Int32, printDate
	case *format.TimeType:
		fits, print = isInt && t.Unit.Value != nil, timePrinter(t.Unit)
	case *format.TimestampType:
		fits, print = physical == format.Int64 && t.Unit.Value != nil, timestampPrinter(t.Unit)
	case nil:
		if e.ConvertedType.Valid && e.ConvertedType.V == deprecated.Interval && isFixed && width == 12 {
			print = printInterval
		}
	}
	if !fits {
		return 0, nil, unsupported("this form of %s on %s", annotationName(logical), physical)
	}
	return width, print, nil
}

// annotationName does not ask a time for its name, since its unit may be missing.
func annotationName(logical format.LogicalTypeValue) string {
	switch logical.(type) {
	case *format.TimeType:
		return "TIME"
	case *format.TimestampType:
		return "TIMESTAMP"
	}
	return logical.String()
}

// signed reads an INT32 or INT64.
func signed(raw []byte) int64 {
	if len(raw) == 4 {
		return int64(int32(binary.LittleEndian.Uint32(raw)))
	}
	return int64(binary.LittleEndian.Uint64(raw))
}

func printBool(dst, raw []byte) []byte   { return strconv.AppendBool(dst, raw[0] != 0) }
func printInt(dst, raw []byte) []byte    { return strconv.AppendInt(dst, signed(raw), 10) }
func printString(dst, raw []byte) []byte { return value.AppendJSON(dst, value.View(raw)) }

func printUnsigned(dst, raw []byte) []byte {
	if len(raw) == 4 {
		return strconv.AppendUint(dst, uint64(binary.LittleEndian.Uint32(raw)), 10)
	}
	return strconv.AppendUint(dst, binary.LittleEndian.Uint64(raw), 10)
}

func printBase64(dst, raw []byte) []byte {
	return append(base64.StdEncoding.AppendEncode(append(dst, '"'), raw), '"')
}

func printUUID(dst, raw []byte) []byte {
	dst = hex.AppendEncode(append(dst, '"'), raw[:4])
	for _, part := range [][]byte{raw[4:6], raw[6:8], raw[8:10], raw[10:]} {
		dst = hex.AppendEncode(append(dst, '-'), part)
	}
	return append(dst, '"')
}

func printInterval(dst, raw []byte) []byte {
	part := func(i int) uint32 { return binary.LittleEndian.Uint32(raw[4*i:]) }
	return fmt.Appendf(dst, `{"months":%d,"days":%d,"milliseconds":%d}`, part(0), part(1), part(2))
}

// appendFloat spells what is not finite as the scanner reads it.
func appendFloat(dst []byte, f float64) []byte {
	switch {
	case math.IsNaN(f):
		return append(dst, "NaN"...)
	case f > math.MaxFloat64:
		return append(dst, "Infinity"...)
	case f < -math.MaxFloat64:
		return append(dst, "-Infinity"...)
	}
	return value.AppendJSON(dst, value.Float(f))
}

func printFloat64(dst, raw []byte) []byte {
	return appendFloat(dst, math.Float64frombits(binary.LittleEndian.Uint64(raw)))
}

// printFloat32 gives the fewest digits that tell the float32 apart: 1.1, not 1.100000023841858.
func printFloat32(dst, raw []byte) []byte {
	f := float64(math.Float32frombits(binary.LittleEndian.Uint32(raw)))
	if size := math.Abs(f); size >= 1e-4 && size < 1e15 {
		return strconv.AppendFloat(dst, f, 'f', -1, 32)
	} else if size > 0 && size <= math.MaxFloat32 {
		return strconv.AppendFloat(dst, f, 'e', -1, 32)
	}
	return appendFloat(dst, f)
}

func printFloat16(dst, raw []byte) []byte {
	bits := binary.LittleEndian.Uint16(raw)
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
	return appendFloat(dst, f)
}

func decimalPrinter(isInt bool, scale int) printer {
	return func(dst, raw []byte) []byte {
		start := len(dst)
		if isInt {
			dst = printInt(dst, raw)
		} else {
			dst = appendBigEndian(dst, raw)
		}
		if scale == 0 {
			return dst
		}
		if dst[start] == '-' {
			start++
		}
		for len(dst)-start <= scale {
			dst = slices.Insert(dst, start, '0')
		}
		return slices.Insert(dst, len(dst)-scale, '.')
	}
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

const secondsPerDay = 24 * 60 * 60

func printDate(dst, raw []byte) []byte {
	day := time.Unix(signed(raw)*secondsPerDay, 0).UTC()
	return append(day.AppendFormat(append(dst, '"'), time.DateOnly), '"')
}

// split divides a count of units into seconds and nanoseconds.
func split(n int64, unit format.TimeUnit) (seconds, nanos int64) {
	length := unit.Value.Duration()
	perSecond := int64(time.Second / length)
	return n / perSecond, n % perSecond * int64(length)
}

func timePrinter(unit format.TimeUnit) printer {
	return func(dst, raw []byte) []byte {
		seconds, nanos := split(signed(raw), unit)
		dst = fmt.Appendf(dst, `"%02d:%02d:%02d`, seconds/3600, seconds/60%60, seconds%60)
		return append(appendFraction(dst, int(nanos)), '"')
	}
}

func timestampPrinter(unit format.TimeUnit) printer {
	return func(dst, raw []byte) []byte { return appendInstant(dst, time.Unix(split(signed(raw), unit))) }
}

// printInt96 reads the old form of timestamp: nanoseconds of the day, and a Julian day.
func printInt96(dst, raw []byte) []byte {
	const unixEpoch = 2440588
	return appendInstant(dst, time.Unix((signed(raw[8:])-unixEpoch)*secondsPerDay, signed(raw[:8])))
}

func appendInstant(dst []byte, t time.Time) []byte {
	dst = t.UTC().AppendFormat(append(dst, '"'), time.RFC3339)
	return append(appendFraction(dst[:len(dst)-len("Z")], t.Nanosecond()), `Z"`...)
}

// appendFraction appends a part of a second as 3, 6 or 9 digits, or nothing for none.
func appendFraction(dst []byte, nanos int) []byte {
	if nanos <= 0 {
		return dst
	}
	lead := 1_000_000_000
	for nanos%1000 == 0 {
		nanos, lead = nanos/1000, lead/1000
	}
	point := len(dst)
	dst = strconv.AppendInt(dst, int64(lead+nanos), 10)
	dst[point] = '.'
	return dst
}

// appendJSONText appends the value of a JSON column, on one line.
func appendJSONText(dst, raw []byte, a *value.Arena) ([]byte, error) {
	a.Reset()
	v, err := a.Parse(string(raw))
	if err != nil {
		return dst, damaged("a value is not JSON: %v", err)
	}
	return value.AppendJSON(dst, v), nil
}

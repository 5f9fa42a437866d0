package vector

import (
	"math"

	"github.com/parquet-go/bitpack/unsafecast"
)

// An ordinal is an int64 that stands for a stored value, so that comparing two values of a column
// takes no more than comparing integers. The ordinal of an Int is the number itself.

// Span returns the ordinals among which a greater one stands for a value that is greater to jq, and equal
// ones for equal values. NaN and the years past 9999 lie outside. It reports false if t has no ordinals.
func (t Type) Span() (least, greatest int64, ok bool) {
	least, greatest = math.MinInt64+1, math.MaxInt64
	switch narrow := t.Width == 4; {
	case t.Form == Bool:
		return 0, 1, true
	case t.Form == Unsigned && narrow:
		return 0, math.MaxUint32, true
	case t.Form == Unsigned:
		return 0, greatest, true
	case (t.Form == Int || t.Form == Decimal) && narrow:
		return math.MinInt32, math.MaxInt32, true
	case t.Form == Int || t.Form == Decimal:
	case t.Form == Float && narrow:
		return -0x7f800000, 0x7f800000, true
	case t.Form == Float && t.Width == 8:
		return -0x7ff0 << 48, 0x7ff0 << 48, true
	case t.Form == Date:
		return firstDay, lastDay, true
	case t.Form == Time && narrow:
		return 0, min(secondsPerDay*t.unitsPerSecond(), math.MaxInt32), true
	case t.Form == Time:
		return 0, secondsPerDay * t.unitsPerSecond(), true
	case t.Form == Timestamp && t.Scale < 9:
		perDay := secondsPerDay * t.unitsPerSecond()
		return firstDay * perDay, (lastDay+1)*perDay - 1, true
	case t.Form != Timestamp:
		return 0, 0, false
	}
	return least, greatest, true
}

// signedMagnitude turns the bits of a float, widened with their sign, into its ordinal. Both zeros give 0.
func signedMagnitude(bits, magnitude int64) int64 {
	sign := bits >> 63
	return (bits&magnitude ^ sign) - sign
}

// Ordinal returns that of a stored value.
func (t Type) Ordinal(raw []byte) int64 {
	switch t.Form {
	case Bool:
		return int64(raw[0])
	case Unsigned:
		return int64(unsigned(raw))
	case Float:
		return signedMagnitude(signed(raw), 1<<(8*t.Width-1)-1)
	default:
		return signed(raw)
	}
}

// Stored returns a stored value that has this ordinal, which lies in the span.
func (t Type) Stored(ordinal int64) []byte {
	if t.Form == Float && ordinal < 0 {
		ordinal = -ordinal | 1<<(8*t.Width-1)
	}
	return littleEndian.AppendUint64(nil, uint64(ordinal))[:t.Width]
}

// Bits overwrites dst with the stored value of each of some rising rows, widened with its sign, for a
// leaf that has ordinals and is in no list. What it gives for a null is arbitrary.
func (v *Vector) Bits(dst []int64, rows []int32) []int64 {
	dst = Resize(dst, len(rows))
	switch dense := consecutive(rows); {
	case v.Indices == nil && dense && v.Values.Width == 8:
		for i, stored := range unsafecast.Slice[[8]byte](v.Values.Data)[rows[0]:][:len(dst)] {
			dst[i] = int64(littleEndian.Uint64(stored[:]))
		}
	case v.Indices == nil:
		widen(dst, &v.Values, rows)
	case dense:
		widen(dst, &v.Values, v.Indices[rows[0]:][:len(rows)])
	default:
		for i, row := range rows {
			dst[i] = int64(v.Indices[row])
		}
		widen(dst, &v.Values, dst)
	}
	return dst
}

// widen sets dst to the values that have some indices.
func widen[I int32 | uint32 | int64](dst []int64, values *Values, indices []I) {
	dst = dst[:len(indices)]
	switch values.Width {
	case 8:
		stored := unsafecast.Slice[[8]byte](values.Data)
		for i, index := range indices {
			dst[i] = int64(littleEndian.Uint64(stored[index][:]))
		}
	case 4:
		stored := unsafecast.Slice[[4]byte](values.Data)
		for i, index := range indices {
			dst[i] = int64(int32(littleEndian.Uint32(stored[index][:])))
		}
	default:
		for i, index := range indices {
			dst[i] = int64(values.Data[index])
		}
	}
}

// Ordinals turns what [Vector.Bits] gives into ordinals, in place.
func (t Type) Ordinals(bits []int64) []int64 {
	switch {
	case t.Form == Float:
		magnitude := int64(1)<<(8*t.Width-1) - 1
		for i, stored := range bits {
			bits[i] = signedMagnitude(stored, magnitude)
		}
	case t.Form == Unsigned && t.Width == 4:
		for i := range bits {
			bits[i] &= math.MaxUint32
		}
	}
	return bits
}

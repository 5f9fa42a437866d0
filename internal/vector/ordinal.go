package vector

import (
	"math"
	"slices"
)

// An ordinal is an int64 that stands for a stored value, so that comparing two values of a column
// takes no more than comparing integers. The ordinal of an Int is the number itself.

// NullOrdinal stands for null. It lies below the span of every Type.
const NullOrdinal = math.MinInt64

// Span returns the ordinals among which a greater one stands for a value that is greater to jq, and equal
// ones for equal values. NaN and the years past 9999 lie outside. It reports false if t has no ordinals.
func (t Type) Span() (least, greatest int64, ok bool) {
	least, greatest = NullOrdinal+1, math.MaxInt64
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

// OrdinalOfDouble returns that of a Float of 8 bytes.
func OrdinalOfDouble(f float64) int64 {
	return signedMagnitude(int64(math.Float64bits(f)), math.MaxInt64)
}

// Stored returns a stored value that has this ordinal, which lies in the span.
func (t Type) Stored(ordinal int64) []byte {
	if t.Form == Float && ordinal < 0 {
		ordinal = -ordinal | 1<<(8*t.Width-1)
	}
	return littleEndian.AppendUint64(nil, uint64(ordinal))[:t.Width]
}

// Bits overwrites dst with the stored value of each of some rows, widened with its sign, for a leaf
// that has ordinals and is in no list. What it gives for a null is arbitrary.
func (v *Vector) Bits(dst []int64, rows []int32) []int64 {
	dst = slices.Grow(dst[:0], len(rows))[:len(rows)]
	data, indices := v.Values.Data, v.Indices
	switch width := v.Values.Width; {
	case width == 8 && indices == nil:
		for i, row := range rows {
			dst[i] = int64(littleEndian.Uint64(data[8*int(row):][:8]))
		}
	case width == 8:
		for i, row := range rows {
			dst[i] = int64(littleEndian.Uint64(data[8*int(indices[row]):][:8]))
		}
	case width == 4:
		for i, row := range rows {
			dst[i] = int64(int32(littleEndian.Uint32(v.At(row))))
		}
	default:
		for i, row := range rows {
			dst[i] = int64(v.At(row)[0])
		}
	}
	return dst
}

// Ordinals is Bits, with the ordinal of each row.
func (v *Vector) Ordinals(dst []int64, leaf *Node, rows []int32) []int64 {
	dst = v.Bits(dst, rows)
	switch t := leaf.Type; {
	case t.Form == Float:
		magnitude := int64(1)<<(8*t.Width-1) - 1
		for i, bits := range dst {
			dst[i] = signedMagnitude(bits, magnitude)
		}
	case t.Form == Unsigned && t.Width == 4:
		for i := range dst {
			dst[i] &= math.MaxUint32
		}
	}
	if v.Definitions != nil {
		for i, row := range rows {
			if v.Definitions[row] != leaf.Defined {
				dst[i] = NullOrdinal
			}
		}
	}
	return dst
}

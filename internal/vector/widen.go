package vector

import (
	"math"
	"math/big"
)

// Widen returns count values of the type from as values of t, for a table whose older files store a column in a
// narrower type than it has now. t is an Int or a Float of 8 bytes, a LongDecimal of 16, or a Timestamp of
// microseconds. It reports false if a value does not fit.
func (t Type) Widen(from Type, values Values, count int) (_ Values, fits bool) {
	data := make([]byte, count*t.Width)
	var digits, factor big.Int
	factor.Exp(big.NewInt(10), big.NewInt(int64(max(t.Scale-from.Scale, 0))), nil)
	for i := range count {
		raw, to := values.At(i), data[i*t.Width:][:t.Width]
		switch {
		case t.Form == LongDecimal:
			if digits.Mul(from.units(&digits, raw), &factor).BitLen() >= 8*t.Width {
				return Values{}, false
			}
			putTwosComplement(to, &digits)
		case t.Form == Timestamp:
			littleEndian.PutUint64(to, uint64(from.microseconds(raw)))
		case t.Form == Int:
			littleEndian.PutUint64(to, uint64(signed(raw)))
		case from.Form == Int:
			littleEndian.PutUint64(to, math.Float64bits(float64(signed(raw))))
		default:
			littleEndian.PutUint64(to, math.Float64bits(float64(math.Float32frombits(littleEndian.Uint32(raw)))))
		}
	}
	return Values{Data: data, Width: t.Width}, true
}

// units sets n to an integer, or to the units of a decimal's last place, and returns it.
func (t Type) units(n *big.Int, raw []byte) *big.Int {
	if t.Form != LongDecimal {
		return n.SetInt64(signed(raw))
	}
	n.SetBytes(raw)
	if len(raw) > 0 && raw[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(raw))))
	}
	return n
}

// putTwosComplement fills dst with n, highest byte first. It changes n.
func putTwosComplement(dst []byte, n *big.Int) {
	if n.Sign() < 0 {
		n.Add(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(dst))))
	}
	n.FillBytes(dst)
}

// microseconds returns those since 1970 of a Date, a Timestamp or an Int96.
func (t Type) microseconds(raw []byte) int64 {
	const perDay, unixEpoch = secondsPerDay * 1e6, 2440588
	switch {
	case t.Form == Date:
		return signed(raw) * perDay
	case t.Form == Int96:
		ofDay, _ := divide(signed(raw[:8]), 1e3)
		return (signed(raw[8:])-unixEpoch)*perDay + ofDay
	case t.Scale > 6:
		microseconds, _ := divide(signed(raw), 1e3)
		return microseconds
	}
	return signed(raw) * (1e6 / t.unitsPerSecond())
}

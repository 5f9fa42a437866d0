package vector

import (
	"fmt"
	"time"
)

const (
	secondsPerDay = 24 * 60 * 60
	// The years 0000 to 9999 lie between these days. Only their times sort as text.
	firstDay, lastDay = -719528, 2932896
)

// unitsPerSecond is for a Time or a Timestamp.
func (t Type) unitsPerSecond() int64 {
	return [...]int64{1, 1e3, 1e6, 1e9}[t.Scale/3]
}

// UnitsWithSamePrefix returns the length of the days, hours, minutes or seconds within which the text of
// a Timestamp begins with the same characters. It returns 1 if so many reach into the fraction.
func (t Type) UnitsWithSamePrefix(characters int) int64 {
	switch {
	case characters <= len("2026-01-01T"):
		return secondsPerDay * t.unitsPerSecond()
	case characters <= len("2026-01-01T08:"):
		return 60 * 60 * t.unitsPerSecond()
	case characters <= len("2026-01-01T08:30:"):
		return 60 * t.unitsPerSecond()
	case characters <= len("2026-01-01T08:30:00."):
		return t.unitsPerSecond()
	}
	return 1
}

// appendTime gives all the times of a column the digits of its unit, so that text order is time order.
func (t Type) appendTime(dst, raw []byte) []byte {
	var seconds, fraction int64
	switch t.Form {
	case Date:
		return appendDate(dst, signed(raw))
	case Int96:
		const unixEpoch = 2440588
		seconds, fraction = divide(signed(raw[:8]), 1e9)
		seconds += (signed(raw[8:]) - unixEpoch) * secondsPerDay
		fraction /= 1e9 / t.unitsPerSecond()
	default:
		seconds, fraction = divide(signed(raw), t.unitsPerSecond())
	}
	day, second := divide(seconds, secondsPerDay)
	switch {
	case t.Form != Time:
		dst = appendDigits(append(appendDate(dst, day), 'T'), second/3600, 2)
	case day == 0:
		dst = appendDigits(dst, second/3600, 2)
	default: // some writers end a day with 24:00:00
		dst = fmt.Appendf(dst, "%02d", 24*day+second/3600)
	}
	dst = appendDigits(append(appendDigits(append(dst, ':'), second/60%60, 2), ':'), second%60, 2)
	dst = appendDigits(append(dst, '.'), fraction, t.Scale)
	if t.Zoned {
		dst = append(dst, 'Z')
	}
	return dst
}

// divide rounds down, so that the remainder is never negative.
func divide(n, by int64) (quotient, remainder int64) {
	quotient, remainder = n/by, n%by
	if remainder < 0 {
		return quotient - 1, remainder + by
	}
	return quotient, remainder
}

func appendDate(dst []byte, day int64) []byte {
	midnight := time.Unix(day*secondsPerDay, 0).UTC()
	if day < firstDay || day > lastDay {
		return midnight.AppendFormat(dst, time.DateOnly)
	}
	year, month, ofMonth := midnight.Date()
	dst = append(appendDigits(dst, int64(year), 4), '-')
	return appendDigits(append(appendDigits(dst, int64(month), 2), '-'), int64(ofMonth), 2)
}

// appendDigits appends n with exactly so many digits, which are at most 9.
func appendDigits(dst []byte, n int64, digits int) []byte {
	dst = append(dst, "000000000"[:digits]...)
	for at, rest := len(dst)-1, uint32(n); rest > 0; at, rest = at-1, rest/10 {
		dst[at] += byte(rest % 10)
	}
	return dst
}

package cell

import (
	"encoding/binary"
	"math"
	"strings"
	"time"

	"github.com/weir-streams/weir/internal/column"
)

// Package time reads only years of four digits, while a column may hold any that fits its integer:
// some writers store the largest for "never".

const secondsPerDay = 24 * 60 * 60

// perSecond gives, by a unit, how many of it make a second.
var perSecond = [...]int64{column.Millis: 1e3, column.Micros: 1e6, column.Nanos: 1e9}

// cutNumber cuts from least to most digits off text. It returns -1 if there are fewer.
func cutNumber(text string, least, most int) (n int64, rest string) {
	i := 0
	for ; i < min(most, len(text)) && text[i]-'0' < 10; i++ {
		n = n*10 + int64(text[i]-'0')
	}
	if i < least {
		return -1, text
	}
	return n, text[i:]
}

// cutPair cuts a mark and two digits off text. It returns -1 if they are not there.
func cutPair(text string, mark byte) (n int64, rest string) {
	if text == "" || text[0] != mark {
		return -1, text
	}
	return cutNumber(text[1:], 2, 2)
}

// cutDate cuts a date off text, and returns it in days since 1970.
func cutDate(text string) (days int64, rest string, ok bool) {
	rest, beforeZero := strings.CutPrefix(text, "-")
	year, rest := cutNumber(rest, 4, 10)
	month, rest := cutPair(rest, '-')
	day, rest := cutPair(rest, '-')
	if year < 0 || month < 1 || month > 12 || day < 1 {
		return 0, rest, false
	}
	if beforeZero {
		year = -year
	}
	t := time.Date(int(year), time.Month(month), int(day), 0, 0, 0, 0, time.UTC)
	return t.Unix() / secondsPerDay, rest, day <= 28 || t.Day() == int(day)
}

// A clock is a time of day.
type clock struct {
	seconds, nanos int64
	finer          bool // it had digits below a nanosecond, and not all were zero
}

func cutClock(text string) (c clock, rest string, ok bool) {
	hour, rest := cutNumber(text, 2, 2)
	minute, rest := cutPair(rest, ':')
	second, rest := cutPair(rest, ':')
	if hour < 0 || minute < 0 || minute > 59 || second < 0 || second > 59 {
		return c, rest, false
	}
	c.seconds = hour*3600 + minute*60 + second
	fraction, found := strings.CutPrefix(rest, ".")
	if !found {
		return c, rest, true
	}
	c.nanos, rest = cutNumber(fraction, 1, column.Nanos)
	for range column.Nanos - (len(fraction) - len(rest)) {
		c.nanos *= 10
	}
	for ; rest != "" && rest[0]-'0' < 10; rest = rest[1:] {
		c.finer = c.finer || rest[0] != '0'
	}
	return c, rest, c.nanos >= 0
}

// fraction returns the part of c's second in a unit.
func (c clock) fraction(unit int) (int64, Fit) {
	length := 1e9 / perSecond[unit]
	if c.finer || c.nanos%length != 0 {
		return c.nanos / length, Cut
	}
	return c.nanos / length, Exact
}

// zoneOffset returns the seconds by which the zone that text spells is ahead of UTC.
func zoneOffset(text string) (seconds int64, ok bool) {
	if text == "Z" || text == "z" {
		return 0, true
	}
	hour, rest := cutNumber(text[1:], 2, 2)
	var minute int64
	if rest != "" {
		minute, rest = cutNumber(strings.TrimPrefix(rest, ":"), 2, 2)
	}
	seconds, ok = hour*3600+minute*60, rest == "" && hour >= 0 && hour < 24 && minute >= 0 && minute < 60
	if text[0] == '-' {
		return -seconds, ok
	}
	return seconds, ok && text[0] == '+'
}

func appendTime(dst []byte, t *column.Type, text string) ([]byte, Fit) {
	c, rest, ok := cutClock(text)
	if !ok || c.seconds > secondsPerDay || rest != "" && (rest != "Z" || !t.UTC) {
		return dst, Misfit
	}
	fraction, fit := c.fraction(t.Unit)
	return appendInteger(dst, uint64(c.seconds*perSecond[t.Unit]+fraction), Width(t)), fit
}

func appendTimestamp(dst []byte, t *column.Type, text string) ([]byte, Fit) {
	days, rest, ok := cutDate(text)
	if !ok || rest == "" || rest[0] != 'T' && rest[0] != 't' && rest[0] != ' ' {
		return dst, Misfit
	}
	c, zone, ok := cutClock(rest[1:])
	seconds, zoned, fit := days*secondsPerDay+c.seconds, t.UTC || t.Kind == column.Int96, Exact
	if zone != "" {
		offset, known := zoneOffset(zone)
		seconds, ok = seconds-offset, ok && known && zoned
	} else if zoned {
		fit = Near
	}
	if !ok || c.seconds >= secondsPerDay {
		return dst, Misfit
	}
	if t.Kind == column.Int96 {
		dst, stored := appendInt96(dst, seconds, c)
		return dst, max(fit, stored)
	}
	fraction, kept := c.fraction(t.Unit)
	per := perSecond[t.Unit]
	if seconds < 0 { // so that the least value does not overflow on the way
		seconds, fraction = seconds+1, fraction-per
	}
	n := seconds*per + fraction
	if max(seconds, -seconds) > math.MaxInt64/per || (n < seconds*per) != (fraction < 0) {
		return dst, Misfit
	}
	return binary.LittleEndian.AppendUint64(dst, uint64(n)), max(fit, kept)
}

// appendInt96 appends the nanoseconds of the day, and then the Julian day.
func appendInt96(dst []byte, seconds int64, c clock) ([]byte, Fit) {
	const julianEpoch = 2440588
	ofDay := (seconds%secondsPerDay + secondsPerDay) % secondsPerDay
	day := (seconds-ofDay)/secondsPerDay + julianEpoch
	nanos, fit := c.fraction(column.Nanos)
	dst = binary.LittleEndian.AppendUint64(dst, uint64(ofDay*1e9+nanos))
	return binary.LittleEndian.AppendUint32(dst, uint32(day)), max(fit, exactIf(day == int64(int32(day))))
}

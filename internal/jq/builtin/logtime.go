package builtin

import (
	"strings"
	"time"

	"github.com/weir-streams/weir/internal/jq/value"
)

// A logTime is the time in a log line, with its year and its zone. A field that is not digits is negative.
type logTime struct {
	year, month, day, hour, minute, second int
	fraction                               string // with its point, or empty
	east                                   int    // minutes
}

// digitsAt returns the number in two bytes of text, or one that is negative and stays so in a year.
func digitsAt(text string, at int) int {
	high, low := text[at]-'0', text[at+1]-'0'
	if high > 9 || low > 9 {
		return -1 << 20
	}
	return int(high)*10 + int(low)
}

// monthNamed returns the number of a month such as "Jan", or 0.
func monthNamed(name string) int {
	if i := strings.Index("JanFebMarAprMayJunJulAugSepOctNovDec", name); i%3 == 0 {
		return i/3 + 1
	}
	return 0
}

// readClock reads "15:04:05" at the start of text, which is at least as long, and any fraction. It returns
// the rest of text.
func (t *logTime) readClock(text string) (rest string, ok bool) {
	t.hour, t.minute, t.second, rest = digitsAt(text, 0), digitsAt(text, 3), digitsAt(text, 6), text[len("15:04:05"):]
	if len(rest) > 1 && rest[0] == '.' && isDigit(rest[1]) {
		end := 1 + leadingDigits(rest[1:])
		t.fraction, rest = rest[:end], rest[end:]
	}
	return rest, text[2] == ':' && text[5] == ':' && uint(t.hour) < 24 && uint(t.minute) < 60 && uint(t.second) <= 60
}

// readZone reads all of text as "Z", "+01:00" or "+0100".
func (t *logTime) readZone(text string) bool {
	switch {
	case text == "Z" || text == "z":
		return true
	case len(text) != len("+0100") && (len(text) != len("+01:00") || text[3] != ':'), text[0] != '+' && text[0] != '-':
		return false
	}
	hours, minutes := digitsAt(text, 1), digitsAt(text, len(text)-2)
	t.east = hours*60 + minutes
	if text[0] == '-' {
		t.east = -t.east
	}
	return uint(hours) < 24 && uint(minutes) < 60
}

// readDateAndClock reads "2006-01-02T15:04:05" and any fraction, and returns the rest of text.
func (t *logTime) readDateAndClock(text string) (rest string, ok bool) {
	if len(text) < len("2006-01-02T15:04:05") || text[4] != '-' || text[7] != '-' || text[10]|0x20 != 't' {
		return text, false
	}
	t.year, t.month, t.day = 100*digitsAt(text, 0)+digitsAt(text, 2), digitsAt(text, 5), digitsAt(text, 8)
	rest, ok = t.readClock(text[len("2006-01-02T"):])
	return rest, ok && t.isDate()
}

// readCommon reads all of text as "02/Jan/2006:15:04:05 -0700".
func (t *logTime) readCommon(text string) bool {
	if len(text) < len("02/Jan/2006:15:04:05 -0700") || text[2] != '/' || text[6] != '/' || text[11] != ':' {
		return false
	}
	t.day, t.month, t.year = digitsAt(text, 0), monthNamed(text[3:6]), 100*digitsAt(text, 7)+digitsAt(text, 9)
	rest, ok := t.readClock(text[len("02/Jan/2006:"):])
	return ok && t.isDate() && rest != "" && rest[0] == ' ' && t.readZone(rest[1:])
}

func (t *logTime) isDate() bool {
	return t.year >= 0 && t.month >= 1 && t.month <= 12 && t.day >= 1 &&
		(t.day <= 28 || time.Date(t.year, time.Month(t.month), t.day, 0, 0, 0, 0, time.UTC).Day() == t.day)
}

// inUTC returns t as RFC 3339 text with all the digits of its fraction, or else as it was written if its
// year in UTC does not have four digits.
func (t *logTime) inUTC(a *value.Arena, written string) value.Value {
	const day = 24 * 60
	minutes := t.hour*60 + t.minute - t.east
	if minutes < 0 || minutes >= day {
		var month time.Month
		t.year, month, t.day = time.Date(t.year, time.Month(t.month), t.day, 0, minutes, 0, 0, time.UTC).Date()
		t.month, minutes = int(month), (minutes+day)%day
	}
	if t.year < 0 || t.year > 9999 {
		return value.String(written)
	}
	out := append(a.Buffer(), "0000-00-00T00:00:00"...)
	for i, n := range [...]int{t.year / 100, t.year % 100, t.month, t.day, minutes / 60, minutes % 60, t.second} {
		at := max(3*i-1, 0)
		out[at], out[at+1] = '0'+byte(uint(n)/10), '0'+byte(uint(n)%10)
	}
	return text(a, append(append(out, t.fraction...), 'Z'))
}

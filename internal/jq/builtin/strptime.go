package builtin

import (
	"strconv"
	"strings"
	"time"
)

// jq marks the day of the week and of the year with these until a date gives them.
const (
	unknownWeekday = 8
	unknownYearDay = 367
)

// A dateReader reads text as the GNU C library's strptime does. That is more than a time.Time can
// hold: fields that the format lacks stay zero, 31 February stays as written, and offsets change no field.
type dateReader struct {
	dateFields
	rest       string
	fieldStart string // rest as it was before the last thing that was read

	east      int // seconds, if hasOffset
	hasOffset bool
	isInstant bool // %s has given the fields in the local zone, so no other offset applies
	zoneName  string

	century, shortYear, week int // -1 until read
	weekStart                time.Weekday
	hasDate, hasMonth        bool
	twelveHour, afternoon    bool
}

// strptime returns the fields and the text that follows them.
func strptime(text, format string) (c dateFields, rest string, ok bool) {
	r := newDateReader(text)
	ok = r.readAll(format)
	return r.dateFields, r.rest, ok
}

func newDateReader(text string) dateReader {
	fields := dateFields{year: 1900, weekday: unknownWeekday, yearDay: unknownYearDay}
	return dateReader{dateFields: fields, rest: text, century: -1, shortYear: -1, week: -1}
}

// readAll reads a whole date, which only a space may part from any text after it.
func (r *dateReader) readAll(format string) bool {
	if !r.read(format) {
		return false
	}
	r.fieldStart = r.rest
	r.complete()
	return r.rest == "" || isSpace(r.rest[0])
}

func (r *dateReader) read(format string) bool {
	for i := 0; i < len(format); i++ {
		r.fieldStart = r.rest
		switch c := format[i]; {
		case isSpace(c):
			r.skipSpace()
		case c != '%':
			if !r.eat(c) {
				return false
			}
		default:
			// Flags, widths and the modifiers E and O change nothing in reading.
			for i++; i < len(format) && (isDigit(format[i]) || strings.IndexByte("_-^#EO", format[i]) >= 0); i++ {
			}
			if i == len(format) || !r.field(format[i]) {
				return false
			}
		}
	}
	return true
}

func (r *dateReader) field(letter byte) bool {
	var unused int
	switch letter {
	case 'Y':
		r.hasDate, r.shortYear = true, -1
		return r.number(&r.year, 0, 9999, 4)
	case 'y':
		r.hasDate = true
		return r.number(&r.shortYear, 0, 99, 2)
	case 'C':
		r.hasDate = true
		return r.number(&r.century, 0, 99, 2)
	case 'm':
		r.hasDate, r.hasMonth = true, true
		ok := r.number(&r.month, 1, 12, 2)
		r.month--
		return ok
	case 'b', 'B', 'h':
		r.hasDate, r.hasMonth = true, true
		return r.name(&r.month, 12, func(i int) string { return time.Month(i + 1).String() })
	case 'd', 'e':
		r.hasDate = true
		return r.number(&r.day, 1, 31, 2)
	case 'j':
		ok := r.number(&r.yearDay, 1, 366, 3)
		r.yearDay--
		return ok
	case 'a', 'A':
		return r.name(&r.weekday, 7, func(i int) string { return time.Weekday(i).String() })
	case 'w':
		return r.number(&r.weekday, 0, 6, 1)
	case 'u':
		ok := r.number(&r.weekday, 1, 7, 1)
		r.weekday %= 7
		return ok
	case 'W':
		r.weekStart = time.Monday
		fallthrough
	case 'U':
		return r.number(&r.week, 0, 53, 2)
	case 'V', 'g':
		return r.number(&unused, 0, 99, 2)
	case 'G':
		return r.number(&unused, 0, 9999, 4)
	}
	return r.clockField(letter)
}

func (r *dateReader) clockField(letter byte) bool {
	switch letter {
	case 'H', 'k':
		r.twelveHour = false
		return r.number(&r.hour, 0, 23, 2)
	case 'I', 'l':
		r.twelveHour = true
		return r.number(&r.hour, 1, 12, 2)
	case 'M':
		return r.number(&r.minute, 0, 59, 2)
	case 'S':
		return r.number(&r.second, 0, 61, 2)
	case 'p':
		r.afternoon = r.eatFold("PM")
		return r.afternoon || r.eatFold("AM")
	case 's':
		digits := leadingDigits(r.rest)
		seconds, err := strconv.ParseInt(r.rest[:digits], 10, 56)
		local := time.Unix(seconds, 0)
		r.dateFields, r.rest, r.twelveHour = civilOf(local), r.rest[digits:], false
		_, r.east = local.Zone()
		r.hasOffset, r.isInstant = true, true
		return err == nil
	case 'z':
		r.skipSpace()
		east, ok := r.offset()
		if !r.isInstant {
			r.east, r.hasOffset = east, true
		}
		return ok
	case 'Z':
		r.skipSpace()
		start := r.rest
		for r.rest != "" && !isSpace(r.rest[0]) {
			r.rest = r.rest[1:]
		}
		r.zoneName = start[:len(start)-len(r.rest)]
		return true
	case '%':
		return r.eat('%')
	case 'n', 't':
		return r.read(" ")
	case 'F':
		return r.read("%Y-%m-%d")
	case 'D', 'x':
		return r.read("%m/%d/%y")
	case 'T', 'X':
		return r.read("%H:%M:%S")
	case 'R':
		return r.read("%H:%M")
	case 'r':
		return r.read("%I:%M:%S %p")
	case 'c':
		return r.read("%a %b %e %T %Y")
	}
	return false
}

// complete works out the fields that follow from those that were read.
func (r *dateReader) complete() {
	if r.twelveHour {
		r.hour %= 12
		if r.afternoon {
			r.hour += 12
		}
	}
	switch {
	case r.century >= 0:
		r.year = 100*r.century + max(r.shortYear, 0)
	case r.shortYear >= 69:
		r.year = 1900 + r.shortYear
	case r.shortYear >= 0:
		r.year = 2000 + r.shortYear
	}
	if r.week >= 0 && r.weekday != unknownWeekday && r.yearDay == unknownYearDay {
		newYear := dateFields{year: r.year, day: 1}.in(time.UTC).Weekday()
		r.yearDay = int(7+r.weekStart-newYear)%7 + 7*(r.week-1) + (7+r.weekday-int(r.weekStart))%7
		r.hasDate = true
	}
	if !r.hasDate {
		return
	}
	if r.yearDay != unknownYearDay {
		date := civilOf(dateFields{year: r.year, day: r.yearDay + 1}.in(time.UTC))
		if !r.hasMonth {
			r.month = date.month
		}
		if r.day == 0 {
			r.day = date.day
		}
	}
	date := dateFields{year: r.year, month: r.month, day: r.day}.in(time.UTC)
	if r.weekday == unknownWeekday {
		r.weekday = int(date.Weekday())
	}
	if r.yearDay == unknownYearDay {
		r.yearDay = date.YearDay() - 1
		if date.Year() < r.year {
			r.yearDay = -1
		}
	}
}

// number reads up to width digits, and stops early where one more would be too many for hi.
func (r *dateReader) number(field *int, lo, hi, width int) bool {
	r.skipSpace()
	n, i := 0, 0
	for ; i < min(width, len(r.rest)) && isDigit(r.rest[i]) && n*10 <= hi; i++ {
		n = n*10 + int(r.rest[i]-'0')
	}
	*field, r.rest = n, r.rest[i:]
	return i > 0 && lo <= n && n <= hi
}

// name reads one of count names, whole or cut to three letters.
func (r *dateReader) name(field *int, count int, nameOf func(int) string) bool {
	for i := range count {
		if name := nameOf(i); r.eatFold(name) || r.eatFold(name[:3]) {
			*field = i
			return true
		}
	}
	return false
}

// offset reads Z, or a sign and then hh, hhmm or hh:mm, and returns seconds east of Greenwich.
func (r *dateReader) offset() (seconds int, ok bool) {
	if r.eat('Z') {
		return 0, true
	}
	sign := 1
	if r.eat('-') {
		sign = -1
	} else if !r.eat('+') {
		return 0, false
	}
	var hours, minutes int
	ok = leadingDigits(r.rest) >= 2 && r.number(&hours, 0, 99, 2)
	if r.eat(':') || leadingDigits(r.rest) > 0 {
		ok = ok && leadingDigits(r.rest) >= 2 && r.number(&minutes, 0, 59, 2)
	}
	return sign * (hours*3600 + minutes*60), ok
}

func (r *dateReader) eat(c byte) bool {
	if r.rest == "" || r.rest[0] != c {
		return false
	}
	r.rest = r.rest[1:]
	return true
}

func (r *dateReader) eatFold(word string) bool {
	if len(r.rest) < len(word) || !strings.EqualFold(r.rest[:len(word)], word) {
		return false
	}
	r.rest = r.rest[len(word):]
	return true
}

func (r *dateReader) skipSpace() {
	for r.rest != "" && isSpace(r.rest[0]) {
		r.rest = r.rest[1:]
	}
}

func isSpace(c byte) bool { return c == ' ' || '\t' <= c && c <= '\r' }
func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func leadingDigits(s string) int {
	n := 0
	for n < len(s) && isDigit(s[n]) {
		n++
	}
	return n
}

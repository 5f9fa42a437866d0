package builtin

import (
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/itchyny/timefmt-go"

	"github.com/weir-streams/weir/internal/jq/value"
)

const (
	isoFormat    = "%Y-%m-%dT%H:%M:%SZ"
	badStrptime  = "strptime/1 requires string inputs and arguments"
	dateMismatch = `date "%s" does not match format "%s"`
	outOfRange   = "error converting number of seconds since epoch to datetime"
)

func (r registry) addDates() {
	gmt := time.FixedZone("GMT", 0) // what the C library calls it in %Z
	r.add("now/0", now)
	r.add("gmtime/0", breakDown("gmtime", time.UTC))
	r.add("localtime/0", breakDown("localtime", time.Local))
	r.add("mktime/0", makeTime)
	r.add("strptime/1", parseTime)
	r.add("fromdate/0", fromDate)
	r.add("fromdateiso8601/0", fromDate)
	r["strftime/1"] = func() Func { return (&timeFormatter{name: "strftime", zone: gmt}).format }
	r["strflocaltime/1"] = func() Func { return (&timeFormatter{name: "strflocaltime", zone: time.Local}).format }
	r["todate/0"] = func() Func {
		return (&timeFormatter{name: "strftime", zone: gmt, given: isoFormat, layout: isoFormat}).format
	}
	r["todateiso8601/0"] = r["todate/0"]
}

// A dateFields is jq's broken-down time. Months and the days of the week and of the year count from 0.
type dateFields struct{ year, month, day, hour, minute, second, weekday, yearDay int }

func civilOf(t time.Time) dateFields {
	year, month, day := t.Date()
	hour, minute, second := t.Clock()
	return dateFields{year, int(month) - 1, day, hour, minute, second, int(t.Weekday()), t.YearDay() - 1}
}

// in carries over fields that are out of range.
func (c dateFields) in(zone *time.Location) time.Time {
	return time.Date(c.year, time.Month(c.month+1), c.day, c.hour, c.minute, c.second, 0, zone)
}

// items returns the fields as jq lists them, with room for one more.
func (c dateFields) items(a *value.Arena, fraction float64) []value.Value {
	return append(a.Values(9), integer(c.year), integer(c.month), integer(c.day), integer(c.hour), integer(c.minute),
		value.Float(float64(c.second)+fraction), integer(c.weekday), integer(c.yearDay))
}

// readDateFields reads an array of fields, which may stop short.
func readDateFields(array value.Value) (dateFields, bool) {
	fields := [8]int{1900}
	for i, c := 0, array.Children(); i < len(fields) && c.Next(); i++ {
		if !isNumber(c.Value()) || math.IsNaN(c.Value().Float()) {
			return dateFields{}, false
		}
		fields[i] = toInt32(c.Value().Float())
	}
	return dateFields{year: fields[0], month: fields[1], day: fields[2], hour: fields[3], minute: fields[4], second: fields[5]}, true
}

// instant returns the time of a number of seconds, if its year fits in 32 bits.
func instant(seconds float64, zone *time.Location) (time.Time, bool) {
	return time.Unix(int64(seconds), 0).In(zone), math.Abs(seconds) < 6.7e16
}

func now(*value.Arena, value.Value, []value.Value) (value.Value, error) {
	return value.Float(float64(time.Now().UnixMicro()) / 1e6), nil
}

func breakDown(name string, zone *time.Location) Func {
	return func(a *value.Arena, in value.Value, _ []value.Value) (value.Value, error) {
		if !isNumber(in) {
			return fail("%s() requires numeric inputs", name)
		}
		seconds := in.Float()
		t, ok := instant(seconds, zone)
		if !ok {
			return fail(outOfRange)
		}
		return a.Array(civilOf(t).items(a, seconds-math.Floor(seconds))), nil
	}
}

func makeTime(_ *value.Arena, in value.Value, _ []value.Value) (value.Value, error) {
	if !isArray(in) {
		return fail("mktime requires array inputs")
	}
	c, ok := readDateFields(in)
	if !ok {
		return fail("mktime requires parsed datetime inputs")
	}
	return value.Int(c.in(time.UTC).Unix()), nil
}

func parseTime(a *value.Arena, in value.Value, args []value.Value) (value.Value, error) {
	if !isString(in) || !isString(args[0]) {
		return fail(badStrptime)
	}
	s, layout := a.Str(in), a.Str(args[0])
	c, rest, ok := strptime(s, layout)
	if !ok {
		return fail(dateMismatch, s, layout)
	}
	items := c.items(a, 0)
	if rest != "" {
		items = append(items, value.String(rest))
	}
	return a.Array(items), nil
}

// fromDate takes what jq's does, and also a fraction of a second and an offset in the place of Z.
func fromDate(a *value.Arena, in value.Value, _ []value.Value) (value.Value, error) {
	if !isString(in) {
		return fail(badStrptime)
	}
	s := a.Str(in)
	r := dateReader{rest: s}
	ok := r.number(&r.year, 0, 9999, 4) && r.eat('-') && r.number(&r.month, 1, 12, 2) && r.eat('-') && r.number(&r.day, 1, 31, 2) &&
		r.eat('T') && r.number(&r.hour, 0, 23, 2) && r.eat(':') && r.number(&r.minute, 0, 59, 2) && r.eat(':') && r.number(&r.second, 0, 61, 2)
	r.month--
	fraction := 0.0
	start := r.rest
	if ok && r.eat('.') {
		digits := leadingDigits(r.rest)
		fraction, _ = strconv.ParseFloat(start[:1+digits], 64)
		ok, r.rest = digits > 0, r.rest[digits:]
	}
	offset, zoned := r.offset()
	if !ok || !zoned || r.rest != "" && !isSpace(r.rest[0]) {
		return fail(dateMismatch, s, isoFormat)
	}
	return value.Float(float64(r.in(time.UTC).Unix()-int64(offset)) + fraction), nil
}

// A timeFormatter is one use of strftime or its kin.
type timeFormatter struct {
	name          string
	zone          *time.Location
	given, layout string // the last format, and what timefmt needs for it
}

func (f *timeFormatter) format(a *value.Arena, in value.Value, args []value.Value) (value.Value, error) {
	var t time.Time
	ok := false
	switch {
	case isNumber(in):
		t, ok = instant(in.Float(), f.zone)
		if !ok {
			return fail(outOfRange)
		}
	case isArray(in):
		var c dateFields
		c, ok = readDateFields(in)
		t = c.in(f.zone)
	}
	if len(args) > 0 && (ok || isArray(in)) {
		if !isString(args[0]) {
			return fail("%s/1 requires a string format", f.name)
		}
		if given := a.Str(args[0]); given != f.given {
			f.given, f.layout = strings.Clone(given), layoutOf(given)
		}
	}
	if !ok {
		return fail("%s/1 requires parsed datetime inputs", f.name)
	}
	return text(a, timefmt.AppendFormat(a.Buffer(), t, f.layout)), nil
}

// layoutOf rewrites a format of the C library for timefmt, which lacks the modifiers E and O, and gives
// a meaning to some directives that the C library prints as they are.
func layoutOf(format string) string {
	layout := make([]byte, 0, len(format))
	for i := 0; i < len(format); i++ {
		layout = append(layout, format[i])
		if format[i] != '%' || i+1 == len(format) {
			continue
		}
		i++
		switch {
		case strings.IndexByte("fv+:", format[i]) >= 0:
			layout = append(layout, '%')
		case (format[i] == 'E' || format[i] == 'O') && i+1 < len(format):
			i++
		}
		layout = append(layout, format[i])
	}
	return string(layout)
}

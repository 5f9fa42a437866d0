package builtin

import (
	"time"
	"unicode/utf8"

	"github.com/weir-streams/weir/internal/jq/value"
)

// fromFormattedDate is strptime and then mktime, except that it does not drop the offset.
func fromFormattedDate(a *value.Arena, in value.Value, args []value.Value) (value.Value, error) {
	if !isString(in) || !isString(args[0]) {
		return fail("fromdate/1 requires a string as its input and as its format")
	}
	text, format := a.Str(in), a.Str(args[0])
	r := newDateReader(text)
	if !r.readAll(format) {
		return fail(dateMismatch+" at column %d", text, format, utf8.RuneCountInString(text[:len(text)-len(r.fieldStart)])+1)
	}
	if !r.hasOffset && !r.readZoneName() {
		return fail(`date "%s" has the zone %s, whose offset fromdate does not know; put an offset in its place, for %%z`, text, r.zoneName)
	}
	return value.Int(r.in(time.UTC).Unix() - int64(r.east)), nil
}

// readZoneName takes the offset from what %Z has read, if anything. Names such as CST stand for several
// zones, so it knows only those of UTC, and offsets.
func (r *dateReader) readZoneName() bool {
	switch r.zoneName {
	case "", "UTC", "GMT", "UT":
		return true
	}
	name := dateReader{rest: r.zoneName}
	var ok bool
	r.east, ok = name.offset()
	return ok && name.rest == ""
}

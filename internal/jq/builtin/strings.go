package builtin

import (
	"math"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/weir-streams/weir/internal/jq/value"
)

func (r registry) addStrings() {
	r.add("utf8bytelength/0", byteLength)
	r.add("startswith/1", startsWith)
	r.add("endswith/1", endsWith)
	r.add("ltrimstr/1", trimPrefix)
	r.add("rtrimstr/1", trimSuffix)
	r.add("trimstr/1", trimBoth)
	r.add("trim/0", trimmer(strings.TrimFunc))
	r.add("ltrim/0", trimmer(strings.TrimLeftFunc))
	r.add("rtrim/0", trimmer(strings.TrimRightFunc))
	r.add("ascii_downcase/0", caseChanger('A'))
	r.add("ascii_upcase/0", caseChanger('a'))
	r.add("explode/0", explode)
	r.add("implode/0", implode)
	r.add("split/1", split)
	r.add("join/1", join)
}

const (
	badPrefix  = "startswith() requires string inputs"
	badSuffix  = "endswith() requires string inputs"
	badExplode = "explode input must be a string"
)

func byteLength(a *value.Arena, in value.Value, _ []value.Value) (value.Value, error) {
	if !isString(in) {
		return reject(in, "only strings have UTF-8 byte length")
	}
	return integer(len(a.Str(in))), nil
}

func startsWith(a *value.Arena, in value.Value, args []value.Value) (value.Value, error) {
	if !isString(in) || !isString(args[0]) {
		return fail(badPrefix)
	}
	return value.Bool(strings.HasPrefix(a.Str(in), a.Str(args[0]))), nil
}

func endsWith(a *value.Arena, in value.Value, args []value.Value) (value.Value, error) {
	if !isString(in) || !isString(args[0]) {
		return fail(badSuffix)
	}
	return value.Bool(strings.HasSuffix(a.Str(in), a.Str(args[0]))), nil
}

func trimPrefix(a *value.Arena, in value.Value, args []value.Value) (value.Value, error) {
	if !isString(in) || !isString(args[0]) {
		return fail(badPrefix)
	}
	return value.String(strings.TrimPrefix(a.Str(in), a.Str(args[0]))), nil
}

func trimSuffix(a *value.Arena, in value.Value, args []value.Value) (value.Value, error) {
	if !isString(in) || !isString(args[0]) {
		return fail(badSuffix)
	}
	return value.String(strings.TrimSuffix(a.Str(in), a.Str(args[0]))), nil
}

func trimBoth(a *value.Arena, in value.Value, args []value.Value) (value.Value, error) {
	rest, err := trimPrefix(a, in, args)
	if err != nil {
		return rest, err
	}
	return trimSuffix(a, rest, args)
}

func trimmer(trim func(string, func(rune) bool) string) Func {
	return func(a *value.Arena, in value.Value, _ []value.Value) (value.Value, error) {
		if !isString(in) {
			return fail("trim input must be a string")
		}
		return value.String(trim(a.Str(in), unicode.IsSpace)), nil
	}
}

// caseChanger flips the case of the 26 letters that begin at first.
func caseChanger(first byte) Func {
	return func(a *value.Arena, in value.Value, _ []value.Value) (value.Value, error) {
		if !isString(in) {
			return fail(badExplode)
		}
		b := in.AppendText(a.Buffer())
		for i, c := range b {
			if c-first < 26 {
				c ^= 'a' - 'A'
			}
			b[i] = c
		}
		return text(a, b), nil
	}
}

func explode(a *value.Arena, in value.Value, _ []value.Value) (value.Value, error) {
	if !isString(in) {
		return fail(badExplode)
	}
	s := a.Str(in)
	points := a.Values(value.RuneCount(s))
	for _, r := range s {
		points = append(points, value.Int(int64(r)))
	}
	return a.Array(points), nil
}

func implode(a *value.Arena, in value.Value, _ []value.Value) (value.Value, error) {
	if !isArray(in) {
		return fail("implode input must be an array")
	}
	b := a.Buffer()
	for c := in.Children(); c.Next(); {
		point := c.Value()
		if !isNumber(point) || math.IsNaN(point.Float()) {
			a.Take(b[:0])
			return reject(point, "can't be imploded, unicode codepoint needs to be numeric")
		}
		b = utf8.AppendRune(b, rune(toInt32(point.Float())))
	}
	return text(a, b), nil
}

func split(a *value.Arena, in value.Value, args []value.Value) (value.Value, error) {
	if !isString(in) || !isString(args[0]) {
		return fail("split input and separator must be strings")
	}
	return a.Split(a.Str(in), a.Str(args[0])), nil
}

func join(a *value.Arena, in value.Value, args []value.Value) (value.Value, error) {
	if !isContainer(in) {
		return notIterable(in)
	}
	b := a.Buffer()
	for c, separator := in.Children(), (value.Value{}); c.Next(); separator = args[0] {
		switch separator.Kind() {
		case value.KindNull:
		case value.KindString:
			b = separator.AppendText(b)
		default:
			return a.Add(text(a, b), separator) // which fails, with the message that jq gives
		}
		switch item := c.Value(); {
		case isContainer(item):
			return a.Add(text(a, b), item)
		case item.Kind() != value.KindNull:
			b = item.AppendText(b)
		}
	}
	return text(a, b), nil
}

package builtin

import (
	"encoding/base32"
	"encoding/base64"
	"math/bits"
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/weir-streams/weir/internal/jq/value"
)

func format(a *value.Arena, in value.Value, args []value.Value) (value.Value, error) {
	if !isString(args[0]) {
		return reject(args[0], "is not a valid format")
	}
	switch name := a.Str(args[0]); name {
	case "text":
		return toString(a, in, nil)
	case "json":
		return toJSON(a, in, nil)
	case "csv":
		return csvStyle.row(a, in)
	case "tsv":
		return tsvStyle.row(a, in)
	case "sh":
		return shellWords(a, in)
	case "html":
		return text(a, appendEscaped(a.Buffer(), in, &htmlEscapes)), nil
	case "uri":
		return encode(a, in, appendURI)
	case "urid":
		return decodeURI(a, in)
	case "base64":
		return encode(a, in, base64.StdEncoding.AppendEncode)
	case "base64d":
		return decode(a, in, "base64", base64.RawStdEncoding.AppendDecode)
	case "base32":
		return encode(a, in, base32.StdEncoding.AppendEncode)
	case "base32d":
		return decode(a, in, "base32", base32.StdEncoding.WithPadding(base32.NoPadding).AppendDecode)
	default:
		return fail("%s is not a valid format", name)
	}
}

// An escapes table gives what stands for each ASCII character; "" leaves it alone.
type escapes [utf8.RuneSelf]string

// A rowStyle says how the fields of an array are written on one line.
type rowStyle struct {
	name             string
	separator, quote byte // no quote is 0
	escapes          escapes
}

var (
	csvStyle    = rowStyle{"csv", ',', '"', escapes{0: `\0`, '"': `""`}}
	tsvStyle    = rowStyle{"tsv", '\t', 0, escapes{0: `\0`, '\t': `\t`, '\r': `\r`, '\n': `\n`, '\\': `\\`}}
	shellStyle  = rowStyle{"sh", ' ', '\'', escapes{0: `\0`, '\'': `'\''`}}
	htmlEscapes = escapes{0: `\0`, '<': "&lt;", '>': "&gt;", '&': "&amp;", '\'': "&apos;", '"': "&quot;"}
)

// appendEscaped appends the text of v, escaped.
func appendEscaped(dst []byte, v value.Value, table *escapes) []byte {
	start := len(dst)
	dst = v.AppendText(dst)
	end := len(dst)
	for start < end && (dst[start] >= utf8.RuneSelf || table[dst[start]] == "") {
		start++
	}
	if start == end {
		return dst
	}
	// The escaped form is appended after the text and then moved over it, which needs no second buffer.
	for _, c := range dst[start:end] {
		if c < utf8.RuneSelf && table[c] != "" {
			dst = append(dst, table[c]...)
		} else {
			dst = append(dst, c)
		}
	}
	return append(dst[:start], dst[end:]...)
}

func (s *rowStyle) appendString(dst []byte, v value.Value) []byte {
	if s.quote == 0 {
		return appendEscaped(dst, v, &s.escapes)
	}
	return append(appendEscaped(append(dst, s.quote), v, &s.escapes), s.quote)
}

func (s *rowStyle) row(a *value.Arena, in value.Value) (value.Value, error) {
	if !isArray(in) {
		return reject(in, "cannot be "+s.name+"-formatted, only array")
	}
	b := a.Buffer()
	for c, first := in.Children(), true; c.Next(); first = false {
		if !first {
			b = append(b, s.separator)
		}
		switch field := c.Value(); {
		case isString(field):
			b = s.appendString(b, field)
		case isContainer(field):
			a.Take(b[:0])
			return reject(field, "is not valid in a csv row")
		case field.Kind() == value.KindBool, isNumber(field) && !field.IsNaN():
			b = value.AppendJSON(b, field)
		}
	}
	return text(a, b), nil
}

func shellWords(a *value.Arena, in value.Value) (value.Value, error) {
	if !isArray(in) {
		in = a.Array(append(a.Values(1), in))
	}
	b := a.Buffer()
	for c := in.Children(); c.Next(); {
		if len(b) > 0 {
			b = append(b, shellStyle.separator)
		}
		switch word := c.Value(); {
		case isString(word):
			b = shellStyle.appendString(b, word)
		case isContainer(word):
			a.Take(b[:0])
			return reject(word, "can not be escaped for shell")
		default:
			b = value.AppendJSON(b, word)
		}
	}
	return text(a, b), nil
}

// asText returns what tostring gives.
func asText(a *value.Arena, v value.Value) string {
	v, _ = toString(a, v, nil)
	return a.Str(v)
}

func encode(a *value.Arena, in value.Value, appendEncoded func(dst, src []byte) []byte) (value.Value, error) {
	src := value.Bytes(asText(a, in))
	return text(a, appendEncoded(a.Buffer(), src)), nil
}

func appendURI(dst, src []byte) []byte {
	const hex = "0123456789ABCDEF"
	for _, c := range src {
		if c|0x20-'a' < 26 || isDigit(c) || c == '-' || c == '_' || c == '.' || c == '~' {
			dst = append(dst, c)
		} else {
			dst = append(dst, '%', hex[c>>4], hex[c&15])
		}
	}
	return dst
}

func decodeURI(a *value.Arena, in value.Value) (value.Value, error) {
	s := asText(a, in)
	plain, err := url.PathUnescape(s)
	if err != nil || !utf8.ValidString(plain) {
		return reject(value.String(s), "is not a valid uri encoding")
	}
	return value.String(plain), nil
}

// decode reads as far as the first padding, which may be absent.
func decode(a *value.Arena, in value.Value, name string, appendDecoded func(dst, src []byte) ([]byte, error)) (value.Value, error) {
	s := asText(a, in)
	digits, _, _ := strings.Cut(s, "=")
	b, err := appendDecoded(a.Buffer(), value.Bytes(digits))
	plain := a.Take(b)
	// Go's decoders pass over line breaks; jq's does not.
	if err == nil && !strings.Contains(digits, "\n") && !strings.Contains(digits, "\r") {
		return value.String(replaceBadUTF8(a, plain)), nil
	}
	if _, err := appendDecoded(nil, []byte(digits+"A")); err == nil && len(digits)%4 == 1 && !strings.ContainsAny(digits, "\r\n") {
		return reject(value.String(s), "trailing "+name+" byte found")
	}
	return reject(value.String(s), "is not valid "+name+" data")
}

// replaceBadUTF8 puts U+FFFD for each broken sequence, dividing them as jq does.
func replaceBadUTF8(a *value.Arena, s string) string {
	if utf8.ValidString(s) {
		return s
	}
	b := a.Buffer()
	for s != "" {
		r, size := utf8.DecodeRuneInString(s)
		if lead := s[0]; size == 1 && lead >= 0xC2 && lead <= 0xF4 {
			promised := bits.LeadingZeros8(^lead)
			for size < min(promised, len(s)) && (promised > len(s) || !utf8.RuneStart(s[size])) {
				size++
			}
		}
		b, s = utf8.AppendRune(b, r), s[size:]
	}
	return a.Take(b)
}

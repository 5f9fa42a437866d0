package scan

import (
	"bytes"
	"unicode/utf16"
	"unicode/utf8"
)

var unescaped = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// Unescape appends the characters of a valid string, given without its quotes.
// They are never longer than s. Half a surrogate pair becomes U+FFFD.
func Unescape(dst, s []byte) []byte {
	for {
		i := 0
		if len(s) == 0 || s[0] != '\\' {
			i = bytes.IndexByte(s, '\\')
			if i < 0 {
				return append(dst, s...)
			}
			dst = append(dst, s[:i]...)
		}
		var r rune
		r, s = Escape(s[i:])
		dst = utf8.AppendRune(dst, r)
	}
}

// Escape decodes the valid escape that s starts with, and returns what follows it.
func Escape(s []byte) (rune, []byte) {
	if s[1] != 'u' {
		return rune(unescaped[s[1]]), s[2:]
	}
	r, s := hex4(s[2:]), s[6:]
	if !utf16.IsSurrogate(r) {
		return r, s
	}
	if len(s) >= 6 && s[0] == '\\' && s[1] == 'u' {
		r = utf16.DecodeRune(r, hex4(s[2:]))
		if r != utf8.RuneError {
			return r, s[6:]
		}
	}
	return utf8.RuneError, s
}

func hex4(s []byte) (r rune) {
	for _, c := range s[:4] {
		r = r<<4 | rune(c&0xf+9*(c>>6))
	}
	return r
}

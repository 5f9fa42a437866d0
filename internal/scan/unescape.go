package scan

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
	"unicode/utf16"
	"unicode/utf8"
)

var unescaped = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// Unescape appends the characters of a valid string, given without its quotes.
// They are never longer than s. Half a surrogate pair becomes U+FFFD.
func Unescape(dst, s []byte) []byte {
	for {
		dst, s = unescapeDense(dst, s)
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

// unescapeDense does as much of Unescape as has short escapes within a few words of each other, as JSON in
// a string has, without a call for each. It returns the rest of s.
func unescapeDense(dst, s []byte) (_, rest []byte) {
	const reach = 8
	dst = slices.Grow(dst, len(s))
	out, n, i := dst[len(dst):len(dst)+len(s)], 0, 0
	for plain := 0; i+8 < len(s) && plain < reach; {
		word := binary.LittleEndian.Uint64(s[i:])
		binary.LittleEndian.PutUint64(out[n:], word)
		zeroed := word ^ '\\'*ones
		found := (zeroed - ones) &^ zeroed & tops
		if found == 0 {
			i, n, plain = i+8, n+8, plain+1
			continue
		}
		before := bits.TrailingZeros64(found) / 8
		i, n = i+before, n+before
		if s[i+1] == 'u' {
			break
		}
		out[n] = unescaped[s[i+1]]
		i, n, plain = i+2, n+1, 0
	}
	return dst[:len(dst)+n], s[i:]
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

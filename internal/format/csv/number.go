package csv

import (
	"bytes"
	"strings"
)

// A decimal mark is one of these bytes. The other one then stands between thousands.
const (
	point = '.'
	comma = ','
)

// infinity is the JSON that an infinite cell becomes: no double is as large.
const infinity = "1e1000"

// appendNumber appends the JSON of the number that text spells, as people write numbers with this
// decimal mark. A number that is JSON keeps its spelling. If text is no number, the evidence is 0 and
// dst is returned as it was.
func appendNumber(dst, text []byte, mark byte) ([]byte, evidence) {
	start := len(dst)
	text = trimSpaces(text)
	seen := sawWhole
	if rest, found := bytes.CutPrefix(text, []byte("+")); found {
		text, seen = rest, sawPlus
	} else if rest, found := cutMinus(text); found {
		text, dst = rest, append(dst, '-')
	}
	if isWord(text, "inf") || isWord(text, "infinity") {
		return append(dst, infinity...), sawFraction
	}

	wholeStart := len(dst)
	dst, rest, groups := appendWhole(dst, text, mark)
	hasDigits, padded := len(dst) > wholeStart, len(dst) > wholeStart+1 && dst[wholeStart] == '0'
	dst = append(dst[:wholeStart], bytes.TrimLeft(dst[wholeStart:], "0")...)
	if len(dst) == wholeStart {
		dst = append(dst, '0')
	}
	switch {
	case len(rest) > 0:
		seen = sawFraction
	case groups == 4 && wholeStart == start && isAddress(text):
		seen = sawAddress
	case !fits64Bits(dst[wholeStart:], wholeStart > start):
		seen = sawLong
	}

	if end := digitsEnd(rest, 1); end > 1 && rest[0] == mark {
		dst, rest, hasDigits = append(append(dst, '.'), rest[1:end]...), rest[end:], true
	} else if len(rest) > 0 && rest[0] == point && end == 1 {
		rest = rest[1:] // "5." is five with either mark, since ranks are written so too
	}
	if !hasDigits || len(rest) > 0 && !isExponent(rest) {
		return dst[:start], 0
	}
	if padded {
		seen |= sawLeadingZero
	}
	return append(dst, rest...), seen
}

func cutMinus(text []byte) ([]byte, bool) {
	if rest, found := bytes.CutPrefix(text, []byte("-")); found {
		return rest, true
	}
	return bytes.CutPrefix(text, []byte("\u2212"))
}

// thousandsMarks are what may stand between groups of three digits, if it is not the decimal mark.
var thousandsMarks = [...]string{",", ".", " ", "'", "\u2019", "\u00a0", "\u202f", "\u2009"}

// appendWhole appends the digits that text begins with, without the marks between their thousands. It
// returns the rest of text, and the number of groups.
func appendWhole(dst, text []byte, mark byte) (_, rest []byte, groups int) {
	n := digitsEnd(text, 0)
	dst, rest, groups = append(dst, text[:n]...), text[n:], 1
	if n == 0 || n > 3 || text[0] == '0' || len(rest) < len(",000") || rest[0] == mark {
		return dst, rest, groups
	}
	for _, between := range thousandsMarks {
		for bytes.HasPrefix(rest, []byte(between)) && digitsEnd(rest, len(between)) == len(between)+3 {
			dst, rest, groups = append(dst, rest[len(between):][:3]...), rest[len(between)+3:], groups+1
		}
		if groups > 1 {
			break
		}
	}
	return dst, rest, groups
}

// isAddress reports whether four groups of digits could be an IPv4 address.
func isAddress(text []byte) bool {
	for group := range bytes.SplitSeq(text, []byte(".")) {
		if len(group) > 3 || len(group) == 3 && string(group) > "255" {
			return false
		}
	}
	return true
}

// fits64Bits reports whether a signed or an unsigned integer can hold these digits.
func fits64Bits(digits []byte, negative bool) bool {
	limit := "18446744073709551615"
	if negative {
		limit = "9223372036854775808"
	}
	return len(digits) < len(limit) || len(digits) == len(limit) && string(digits) <= limit
}

func isExponent(text []byte) bool {
	digits := 1
	if len(text) > 1 && (text[1] == '+' || text[1] == '-') {
		digits++
	}
	return text[0]|0x20 == 'e' && len(text) > digits && digitsEnd(text, digits) == len(text)
}

// plainNumber is appendNumber for the commonest numbers, which are JSON as they stand and need not be
// copied. For any other text, which may yet be a number, it returns 0.
func plainNumber(text []byte) evidence {
	const safeDigits = 18 // any number of so many fits 64 bits
	start := 0
	if len(text) > 0 && text[0] == '-' {
		start++
	}
	end := digitsEnd(text, start)
	switch {
	case end == start || end-start > safeDigits || text[start] == '0' && end > start+1:
	case end == len(text):
		return sawWhole
	case text[end] == point && end+1 < len(text) && digitsEnd(text, end+1) == len(text):
		return sawFraction
	}
	return 0
}

func digitsEnd(text []byte, p int) int {
	for p < len(text) && text[p]-'0' < 10 {
		p++
	}
	return p
}

func trimSpaces(text []byte) []byte {
	if len(text) == 0 || text[0]-'!' < 0x7f-'!' && text[len(text)-1]-'!' < 0x7f-'!' {
		return text
	}
	return bytes.TrimSpace(text)
}

// isWord reports whether text is a word of ASCII, in any case.
func isWord(text []byte, word string) bool {
	return len(text) == len(word) && strings.EqualFold(string(text), word)
}

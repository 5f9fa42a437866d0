package scan

import (
	"encoding/binary"
	"math/bits"
)

// escapes gives the flags that a backslash before each byte earns; 0 is no escape.
// The assembly reads it too.
var escapes = [256]Flags{
	'"': Escaped, '\\': Escaped, 'b': Escaped, 'f': Escaped, 'n': Escaped, 'r': Escaped, 't': Escaped,
	'/': Escaped | Dirty, 'u': Escaped | Dirty,
}

// hexDigits is read by the assembly too.
var hexDigits = [256]bool{
	'0': true, '1': true, '2': true, '3': true, '4': true, '5': true, '6': true, '7': true, '8': true, '9': true,
	'a': true, 'b': true, 'c': true, 'd': true, 'e': true, 'f': true,
	'A': true, 'B': true, 'C': true, 'D': true, 'E': true, 'F': true,
}

// endsScalar holds the bytes that may follow a number or a word.
var endsScalar = [256]bool{
	' ': true, '\t': true, '\r': true, '\n': true, 0x1e: true,
	',': true, ']': true, '}': true, '[': true, '{': true, '"': true,
}

func isHex(c byte) bool   { return hexDigits[c] }
func isDigit(c byte) bool { return c-'0' < 10 }

const del = 0x7f

// special marks, in the top bit of its byte, the first quote, backslash, control
// character or DEL of a little-endian word. Later marks may be wrong.
func special(w uint64) uint64 {
	// Flipping bit 1 swaps the quote with the space, so one subtraction finds it with the controls.
	return ((w ^ ones*2 - ones*0x21) | (w ^ ones*'\\' - ones) | (w ^ ones*del - ones)) &^ w & tops
}

// Plain returns the length of the longest prefix of s that JSON writes as it is.
func Plain(s []byte) int {
	p := 0
	for ; p+8 <= len(s); p += 8 {
		if m := special(binary.LittleEndian.Uint64(s[p:])); m != 0 {
			return p + bits.TrailingZeros64(m)/8
		}
		if p == 8 {
			p += skipPlain(s[16:])
		}
	}
	// The last bytes are looked at together, with some that are known to be plain.
	switch n := len(s); {
	case n >= 8 && special(binary.LittleEndian.Uint64(s[n-8:])) == 0:
		return n
	case n >= 4 && n < 8 && special(uint64(binary.LittleEndian.Uint32(s))<<32|uint64(binary.LittleEndian.Uint32(s[n-4:]))) == 0:
		return n
	}
	for p < len(s) && s[p] >= ' ' && s[p] != '"' && s[p] != '\\' && s[p] != del {
		p++
	}
	return p
}

// stringEnd reads a string whose characters start at p. It returns the place of the
// closing quote, or else of the character or escape at fault.
func stringEnd(text []byte, p int) (int, Flags) {
	// Most strings end within two words.
	for stop := min(p+16, len(text)-7); p < stop; p += 8 {
		if m := special(binary.LittleEndian.Uint64(text[p:])); m != 0 {
			p += bits.TrailingZeros64(m) / 8
			if text[p] == '"' {
				return p, 0
			}
			break
		}
	}
	var flags Flags
	for {
		p += Plain(text[p:])
		switch at(text, p) {
		case '\\':
			c := at(text, p+1)
			if escapes[c] == 0 {
				return p, flags
			}
			if c == 'u' {
				if p+6 > len(text) || !isHex(text[p+2]) || !isHex(text[p+3]) || !isHex(text[p+4]) || !isHex(text[p+5]) {
					return p, flags
				}
				p += 4
			}
			p, flags = p+2, flags|escapes[c]
		case del:
			p, flags = p+1, Escaped|Dirty
		default:
			return p, flags
		}
	}
}

// scalarEnd reads the longest number or word at p. It returns p if there is none.
func scalarEnd(text []byte, p int) (end int, kind Kind, flags Flags) {
	end = p
	if at(text, end) == '-' {
		end++
	}
	switch c := at(text, end); {
	case c == '0':
		end++
	case isDigit(c):
		end = digitsEnd(text, end+1)
	case hasWord(text, p, "true"):
		return p + 4, True, 0
	case hasWord(text, p, "false"):
		return p + 5, False, 0
	case hasWord(text, p, "null"):
		return p + 4, Null, 0
	case hasWord(text, end, "NaN") || hasWord(text, end, "nan"):
		return end + 3, Number, Dirty
	case hasWord(text, end, "Infinity"):
		return end + 8, Number, Dirty
	default:
		return p, Null, 0
	}
	if at(text, end) == '.' && isDigit(at(text, end+1)) {
		end = digitsEnd(text, end+2)
	}
	if at(text, end)|0x20 == 'e' {
		q := end + 1
		if c := at(text, q); c == '+' || c == '-' {
			q++
		}
		if isDigit(at(text, q)) {
			end = digitsEnd(text, q)
		}
	}
	return end, Number, 0
}

func digitsEnd(text []byte, p int) int {
	for isDigit(at(text, p)) {
		p++
	}
	return p
}

func hasWord(text []byte, p int, word string) bool {
	return len(text)-p >= len(word) && string(text[p:p+len(word)]) == word
}

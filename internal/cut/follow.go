package cut

import (
	"encoding/binary"
	"math/bits"

	"github.com/weir-streams/weir/internal/scan"
)

// An outcome is how following a value ended.
type outcome uint8

const (
	open   outcome = iota // the text ran out first
	closed                // the value's brackets or quotes balance
	broken                // the text so far is certain to fail validation
)

// A follower finds the end of one value by its nesting, across any number of calls, looking at each
// byte once. The zero follower stands before the value's first byte.
type follower struct {
	pos   int // bytes followed; one past the text if that ended in a backslash
	depth int
	in    place
	prev  byte // in a gap: the last non-blank byte
}

type place uint8

const (
	atStart place = iota
	inContainer
	inString
	inScalar // only at depth 0
	inGap    // white space in a container, after a newline
)

// ValueEnd returns the length of the value that text starts with, going by its nesting alone.
func ValueEnd(text []byte) int {
	var f follower
	n, _ := f.follow(text)
	return n
}

// follow goes on through text, which is not empty, starts at the value's first byte and holds all
// that earlier calls saw. Unless the outcome is open, it returns the value's length, or as much as
// shows the fault, and is ready for the next value.
func (f *follower) follow(text []byte) (int, outcome) {
	n, how := f.advance(text)
	if how == open {
		f.pos = n
		return len(text), open
	}
	*f = follower{}
	return n, how
}

func (f *follower) advance(text []byte) (int, outcome) {
	i := f.pos
	if f.in == atStart {
		switch c := text[0]; {
		case c == '"':
			i, f.in = 1, inString
		case c == '[' || c == '{':
			i, f.in, f.depth = 1, inContainer, 1
		case endsScalar(c):
			return 1, broken
		default:
			f.in = inScalar
		}
	}
	for i < len(text) {
		switch f.in {
		case inScalar:
			if endsScalar(text[i]) {
				return i, closed
			}
			i++
		case inGap:
			i = firstSolid(text, i)
			if i < len(text) {
				if separates(f.prev, text[i]) {
					return i, broken
				}
				f.in = inContainer
			}
		default:
			var how outcome
			i, how = f.nested(text, i)
			if how != open {
				return i, how
			}
		}
	}
	return i, open
}

// nested follows strings and containers until the value ends, the text ends or a gap begins.
func (f *follower) nested(text []byte, i int) (int, outcome) {
	for quoted := f.in == inString; i < len(text); {
		if quoted {
			i = stringStop(text, i)
			if i >= len(text) {
				break
			}
			c := text[i]
			i++
			switch {
			case c == '"' && f.depth == 0:
				return i, closed
			case c == '"':
				quoted, f.in = false, inContainer
			case c == '\\':
				i++
			default:
				return i, broken
			}
			continue
		}
		i, quoted = skim(text, i)
		if quoted {
			f.in = inString
			continue
		} else if i == len(text) {
			break
		}
		c := text[i]
		i++
		switch {
		case c == '"':
			quoted, f.in = true, inString
		case c|0x20 == '{': // or '['
			f.depth++
			if f.depth > scan.MaxDepth {
				return i, broken
			}
		case c|0x20 == '}': // or ']'
			f.depth--
			if f.depth == 0 {
				return i, closed
			}
		case c >= ' ':
		case c == '\n':
			f.in, f.prev = inGap, ',' // which proves nothing, if the caller has dropped the text before
			if prev := lastSolid(text[:i]); prev >= 0 {
				f.prev = text[prev]
			}
			return i, open
		case !blank(c):
			return i, broken
		}
	}
	return i, open
}

const ones, highs = 0x0101010101010101, 0x8080808080808080

// skim passes over what cannot change the nesting, whole strings included, from i, which is outside
// any. It stops at or before the next bracket, backslash or control byte, and says whether that
// place is in a string. Quotes cost no branch, and they are most of what a byte loop mispredicts.
func skim(text []byte, i int) (at int, quoted bool) {
	var carry uint64 // 1 in a string
	for ; i <= len(text)-8; i += 8 {
		w := binary.LittleEndian.Uint64(text[i : i+8])
		low, ascii := w&^highs, ^w&highs // so that no sum below carries into the next byte
		quotes := ascii &^ (low ^ '"'*ones + 0x7f*ones)
		// The product's bytes count the quotes so far.
		inside := (quotes>>7 + carry) * ones << 7
		notBracket := w&(0x59*ones) ^ 0x59*ones + 0x7f*ones // lets through Y, y, _ and DEL too
		notOdd := (low ^ '\\'*ones + 0x7f*ones) & (low + (0x80-' ')*ones)
		if stops := ascii &^ ((notBracket | inside) & notOdd); stops != 0 {
			n := bits.TrailingZeros64(stops)
			return i + n/8, inside>>n&1 != 0
		}
		carry = inside >> 63
	}
	return i, carry != 0
}

// stringStop returns the index of the first quote, backslash or control byte at or after i, or
// len(text).
func stringStop(text []byte, i int) int {
	for ; i+8 <= len(text); i += 8 {
		w := binary.LittleEndian.Uint64(text[i:])
		// A borrow can mark bytes above a match, never below one, so the lowest mark is exact.
		marks := ((w ^ '"'*ones - ones) | (w ^ '\\'*ones - ones) | (w - ' '*ones)) &^ w & highs
		if marks != 0 {
			return i + bits.TrailingZeros64(marks)/8
		}
	}
	for i < len(text) && text[i] != '"' && text[i] != '\\' && text[i] >= ' ' {
		i++
	}
	return i
}

func endsScalar(c byte) bool {
	return c <= ' ' || c == ',' || c == ':' || c == '"' || c|0x20 == '{' || c|0x20 == '}'
}

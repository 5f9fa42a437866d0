package scan

import (
	"encoding/binary"
	"math/bits"
)

const ones, tops = 0x0101010101010101, 0x8080808080808080

// nestingMarks has a bit for each of 64 bytes in each of its words.
type nestingMarks = [4]uint64

// The words of nestingMarks.
const (
	quoteMarks = iota
	backslashMarks
	openingMarks
	closingMarks
)

// ContainerEnd returns the length of the array or object that text begins with, or 0 if text ends first.
// It goes by quotes and brackets alone, so the answer means nothing unless the container is then scanned.
func ContainerEnd(text []byte) (end int) {
	ContainerEnds(text, func(at int) bool {
		end = at
		return false
	})
	return end
}

// ContainerEnds gives yield that length, and then the end of each later container that is not inside
// another, until it returns false.
func ContainerEnds(text []byte, yield func(end int) bool) {
	var (
		marks             [16]nestingMarks
		last              [64]byte
		depth             int
		escaped, inString uint64 // of the byte after those that are done; the latter in every bit
	)
	for at := 0; at < len(text); {
		some := text[at:][:min(len(text)-at, 64*len(marks))&^63]
		if len(some) == 0 {
			copy(last[:], text[at:])
			some = last[:]
		}
		markNesting(some, marks[:])
		for i := range len(some) / 64 {
			m := &marks[i]
			quotes := m[quoteMarks]
			if m[backslashMarks]|escaped != 0 {
				quotes, escaped = dropEscaped(quotes, m[backslashMarks], escaped)
			}
			quoted := runningParity(quotes) ^ inString
			opening, closing := m[openingMarks]&^quoted, m[closingMarks]&^quoted
			for rest, closed := closing, 1; rest != 0; rest, closed = rest&(rest-1), closed+1 {
				if depth+bits.OnesCount64(opening&(rest^(rest-1))) == closed && !yield(at+bits.TrailingZeros64(rest)+1) {
					return
				}
			}
			depth += bits.OnesCount64(opening) - bits.OnesCount64(closing)
			at, inString = at+64, uint64(int64(quoted)>>63)
		}
	}
}

// dropEscaped returns the quotes that no backslash escapes. first is 1 if the first byte is escaped, and
// next says the same of the byte after the last.
func dropEscaped(quotes, backslashes, first uint64) (_, next uint64) {
	quotes, backslashes = quotes&^first, backslashes&^first
	for backslashes != 0 {
		lowest := backslashes & -backslashes
		quotes, backslashes, next = quotes&^(lowest<<1), backslashes&^(lowest|lowest<<1), lowest>>63
	}
	return quotes, next
}

// runningParity sets each bit at or below which x has an odd number of bits.
func runningParity(x uint64) uint64 {
	x ^= x << 1
	x ^= x << 2
	x ^= x << 4
	x ^= x << 8
	x ^= x << 16
	return x ^ x<<32
}

// markNestingPortable fills in marks for each 64 bytes of text, whose length is a multiple of that.
func markNestingPortable(text []byte, marks []nestingMarks) {
	for i := range len(text) / 64 {
		var m nestingMarks
		for at := 0; at < 64; at += 8 {
			word := binary.LittleEndian.Uint64(text[64*i+at:])
			m[quoteMarks] |= equalBytes(word, '"') << at
			m[backslashMarks] |= equalBytes(word, '\\') << at
			m[openingMarks] |= equalBytes(word|0x20*ones, '{') << at // or '['
			m[closingMarks] |= equalBytes(word|0x20*ones, '}') << at
		}
		marks[i] = m
	}
}

// equalBytes returns a bit for each of the eight bytes of word, which says whether it is c.
func equalBytes(word uint64, c byte) uint64 {
	const lows, gather = 0x7f * ones, 0x0002040810204081
	x := word ^ uint64(c)*ones
	return ^(x&lows + lows | x | lows) * gather >> 56
}

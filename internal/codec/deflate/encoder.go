package deflate

import (
	"encoding/binary"
	"math/bits"
)

const (
	minMatch = 4 // the format allows 3, which rarely pays
	longKey  = 6 // bytes in a key of the chains
	maxSkip  = 2 // literals that may be spent to reach a longer match

	shortBits = 13
	longBits  = 14
	ringSize  = 1 << 16

	// Text is indexed and then parsed a stretch at a time, while it is in cache.
	stretch = 8 << 10
	// reach is how far past its start the search for a match can look.
	reach = maxMatch + 22
	// A block ends after the stretch in which it reaches this many tokens.
	blockTokens = 16 << 10
)

// An Encoder compresses separate pieces of one stream. The zero value is
// ready. It is large, and not safe for concurrent use.
//
// Records repeat long runs that are broken by a few bytes, so most places with
// the same first bytes give the same match. Instead of trying them all, the
// search hashes the bytes where the best match so far ends: only a place that
// shares those can do better.
//
// Positions are kept modulo the size of the ring, which needs no bounds checks.
// An entry that has wrapped around is only a bad guess: every match is compared.
type Encoder struct {
	ring   [ringSize + 16]byte    // the text; the end repeats the start, for wide loads
	prev   [ringSize]uint16       // for each position, the last one with the same long hash
	long   [1 << longBits]uint16  // the last position of each long hash
	short  [1 << shortBits]uint16 // the same for minMatch bytes, of positions near the ends of tokens
	tokens [blockTokens + stretch + reach]token
	w      blockWriter
}

// Append adds to dst the blocks for text[from:], which may refer to text[:from].
// None is final, and they end on a byte boundary with a sync flush. The result
// depends on the arguments alone.
func (e *Encoder) Append(dst, text []byte, from int) []byte {
	if from > Window {
		text, from = text[from-Window:], Window
	}
	clear(e.short[:])
	clear(e.long[:])
	e.w.buf = dst
	dense := true
	for at, p, n := 0, from, 0; p < len(text); at += stretch {
		e.index(at, text[min(at, len(text)):])
		before := n
		n, p = e.parse(n, p, min(at+stretch-reach, len(text)), len(text), dense)
		dense = n-before < stretch/14
		if n >= blockTokens || p == len(text) {
			e.w.writeBlock(e.tokens[:n], text[from:p])
			from, n = p, 0
		}
	}
	e.w.putStored(nil)
	dst, e.w.buf = e.w.buf, nil
	return dst
}

const multiplier = 0x9e3779b185ebca87

func shortHash(v uint64) uint64 { return v << (64 - 8*minMatch) * multiplier >> (64 - shortBits) }

// The shift that drops the bytes past the key is folded into the multiplier.
func longHash(v uint64) uint64 {
	return v * (multiplier << (64 - 8*longKey) & (1<<64 - 1)) >> (64 - longBits)
}

func (e *Encoder) load(p int) uint64 {
	i := uint(uint16(p))
	return binary.LittleEndian.Uint64(e.ring[i : i+8])
}

// index copies a stretch from text to position at, and chains every position
// in it. With no branch to mispredict, that costs less than choosing some.
func (e *Encoder) index(at int, text []byte) {
	room := e.ring[uint16(at):][:stretch+16]
	n := copy(room, text)
	clear(room[n:min(len(room), n+reach+8)]) // what the search sees past the end
	for p, end := at, at+min(stretch, n+reach); p < end; p += 4 {
		// Four positions at a time, with one store for their links (BenchmarkEncode).
		i := uint(p) & (ringSize - 4)
		a, b, c, d := e.head(i), e.head(i+1), e.head(i+2), e.head(i+3)
		links := swap(a, i)
		links |= swap(b, i+1) << 16
		links |= swap(c, i+2) << 32
		links |= swap(d, i+3) << 48
		prev := e.prev[i : i+4]
		prev[0], prev[1], prev[2], prev[3] = uint16(links), uint16(links>>16), uint16(links>>32), uint16(links>>48)
	}
}

// head returns the start of the chain that position i belongs in.
func (e *Encoder) head(i uint) *uint16 {
	return &e.long[longHash(binary.LittleEndian.Uint64(e.ring[i:i+8]))]
}

// swap puts position i at the head of a chain, and returns the one that was there.
func swap(head *uint16, i uint) uint64 {
	last := *head
	*head = uint16(i)
	return uint64(last)
}

// matchLength may run a few bytes past maxMatch, and past the end of the text.
func (e *Encoder) matchLength(p, distance int) (n int) {
	for ; n < maxMatch; n += 8 {
		if x := e.load(p+n) ^ e.load(p+n-distance); x != 0 {
			return n + bits.TrailingZeros64(x)>>3
		}
	}
	return n
}

// distanceTo is always within the window, whatever the candidate.
func distanceTo(candidate uint16, p int) int { return (p-int(candidate)-1)&(Window-1) + 1 }

// parse adds tokens, from number n on, for the text from p to about limit, and
// returns the new n and p. The text ends at end. In dense text, which has few
// tokens, each one matters more and there is time to search longer.
func (e *Encoder) parse(n, p, limit, end int, dense bool) (int, int) {
	effort := 4
	if dense {
		effort = 3
	}
	for p < limit {
		v := e.load(p)
		last := &e.short[shortHash(v)]
		distance, fallback := distanceTo(e.prev[uint16(p)], p), distanceTo(*last, p)
		*last = uint16(p)
		if uint32(e.load(p-distance)) != uint32(v) {
			distance = fallback
		}
		most := min(maxMatch, end-p)
		length := min(e.matchLength(p, distance), most)
		if length < minMatch || distance > p {
			e.tokens[n] = literalToken(byte(v))
			n, p = n+1, p+1
			continue
		}

		// Walk the chain of the key that ends two bytes past the best match.
		skip, key := 0, p+max(1, length+2-longKey)
		candidate := uint16(key)
		for try := 0; try <= length>>(effort&7) && length < most; try++ {
			candidate = e.prev[candidate]
			d := int(uint16(key) - candidate)
			if uint(d-1) >= uint(min(Window, p)) {
				break
			}
			s := (bits.Len64((v^e.load(p-d))&(1<<(8*maxSkip)-1)) + 7) >> 3
			if l := min(e.matchLength(p+s, d), most-s); l > length || l == length && s < skip {
				skip, length, distance = s, l, d
				key = p + max(1, s+l+2-longKey)
				candidate = uint16(key)
			}
		}
		e.tokens[n], e.tokens[n+1] = literalToken(byte(v)), literalToken(byte(v>>8))
		n, p = n+skip, p+skip
		for n > 0 && length < maxMatch && p > distance && e.tokens[n-1] == literalToken(e.ring[uint16(p-1-distance)]) {
			n, p, length = n-1, p-1, length+1
		}
		e.tokens[n] = matchToken(length, distance)
		e.short[shortHash(e.load(p+1))] = uint16(p + 1)
		n, p = n+1, p+length
		e.short[shortHash(e.load(p-2))] = uint16(p - 2)
		e.short[shortHash(e.load(p-1))] = uint16(p - 1)
	}
	return n, p
}

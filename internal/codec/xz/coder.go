package xz

import "encoding/binary"

// A chance is how likely the next bit in some context is to be 0, in 2048ths. Each bit adjusts it.
type chance uint16

const (
	chanceBits = 11
	evenChance = 1 << chanceBits / 2
	adjustment = 5 // a chance moves by a 32nd of the way to certainty

	leastWidth = 1 << 24
)

// chunkBytes are the stored bytes of a chunk. No index of 16 bits needs a check.
type chunkBytes [maxChunkStored]byte

// A coder is the state of the range decoder. It is passed by value, so that it stays in registers.
type coder struct {
	width, code uint32
	pos         int // of the next stored byte; past the end, what was decoded last is no good
}

func newCoder(in *chunkBytes) coder {
	return coder{width: 1<<32 - 1, code: binary.BigEndian.Uint32(in[1:]), pos: 5}
}

// widen takes another byte if the range has become narrow. It must follow each bit.
func (c coder) widen(in *chunkBytes) coder {
	if c.width < leastWidth {
		return coder{c.width << 8, c.code<<8 | uint32(in[uint16(c.pos)]), c.pos + 1}
	}
	return c
}

// choose decodes a bit on which the caller branches.
func (c coder) choose(p *chance) (_ coder, one bool) {
	bound := c.width >> chanceBits * uint32(*p)
	if c.code < bound {
		*p += (1<<chanceBits - *p) >> adjustment
		return coder{bound, c.code, c.pos}, false
	}
	*p -= *p >> adjustment
	return coder{c.width - bound, c.code - bound, c.pos}, true
}

// digit is choose for a bit of a number, which no processor can guess, so it makes no branch. It
// returns all ones for a 0, and leaves the chance to adjusted.
func (c coder) digit(p chance) (_ coder, zero uint32) {
	bound := c.width >> chanceBits * uint32(p)
	zero = uint32((int64(c.code) - int64(bound)) >> 63)
	return coder{bound&zero | (c.width-bound)&^zero, c.code - bound&^zero, c.pos}, zero
}

// adjusted returns p after a digit.
func (p chance) adjusted(zero uint32) chance {
	const certain = 1<<chanceBits - (1<<adjustment - 1) // less what makes the shift round up
	return p - chance((int32(p)-int32(zero&certain))>>adjustment)
}

// tree decodes a number below len(nodes), which is a power of two, from its highest bit down. Node 1
// is the root, and the children of node n are 2n and 2n+1.
func (c coder) tree(in *chunkBytes, nodes []chance) (coder, uint32) {
	n := uint(1)
	for n < uint(len(nodes)) {
		var zero uint32
		p := nodes[n]
		c, zero = c.digit(p)
		nodes[n] = p.adjusted(zero)
		c, n = c.widen(in), uint(uint32(2*n+1)+zero)
	}
	return c, uint32(n) - uint32(len(nodes))
}

// evenBits decodes n bits that have no chances.
func (c coder) evenBits(in *chunkBytes, n uint32) (_ coder, bits uint32) {
	for ; n > 0; n-- {
		c.width >>= 1
		zero := uint32(int32(c.code-c.width) >> 31)
		c.code -= c.width &^ zero
		c, bits = c.widen(in), 2*bits+1+zero
	}
	return c, bits
}

// literalAfterMatch is tree for a byte that may resemble the one at which a match broke off. For as long
// as their bits agree, each has one of two further trees, by the bit of that byte.
func (c coder) literalAfterMatch(in *chunkBytes, nodes *literalChances, other byte) (coder, uint32) {
	n, rest, agreeing := uint32(1), uint32(other), uint32(0x100)
	for n < 0x100 {
		var zero uint32
		rest <<= 1
		p := &nodes[agreeing+rest&agreeing+n]
		c, zero = c.digit(*p)
		*p = p.adjusted(zero)
		c, n, agreeing = c.widen(in), 2*n+1+zero, agreeing&(rest^zero)
	}
	return c, n
}

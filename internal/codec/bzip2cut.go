package codec

import (
	"errors"
	"io"
	"slices"
)

// In bzip2, each block begins with a marker of 48 bits, and another marker ends the stream. They can lie
// at any bit. By chance, the same bits can also appear within a block.
const (
	bzip2BlockMarker = 0x314159265359
	bzip2EndMarker   = 0x177245385090
	bzip2MarkerBits  = 48
	bzip2SumBits     = 32 // the checksum that follows either marker

	// bzip2LongestBlock is more than the 900,000 symbols of a block can take, at 20 bits each.
	bzip2LongestBlock = 3 << 20
)

// A bitString is the bits of data from start up to end, where bit 0 is the highest of the first byte.
type bitString struct {
	data       []byte
	start, end int
}

func (b bitString) len() int { return b.end - b.start }

// number returns the n bits at offset, for an n of at most 56. Bits past the data are zero.
func (b bitString) number(offset, n int) uint64 {
	at := b.start + offset
	var word uint64
	for i := at / 8; i < at/8+8; i++ {
		word <<= 8
		if i < len(b.data) {
			word |= uint64(b.data[i])
		}
	}
	return word << (at % 8) >> (64 - n)
}

// appendNumber adds the lowest n bits of x to a bitString that starts at bit 0, and owns its data.
func (b *bitString) appendNumber(x uint64, n int) {
	for n > 0 {
		if b.end%8 == 0 {
			b.data = append(b.data, 0)
		}
		free := 8 - b.end%8
		taken := min(free, n)
		n -= taken
		b.data[len(b.data)-1] |= byte(x>>n) & (1<<taken - 1) << (free - taken)
		b.end += taken
	}
}

// appendBits is appendNumber for all of another bitString.
func (b *bitString) appendBits(more bitString) {
	const step = 56
	b.data = slices.Grow(b.data, len(more.data)+step)
	for offset := 0; offset < more.len(); offset += step {
		n := min(step, more.len()-offset)
		b.appendNumber(more.number(offset, n), n)
	}
}

// A bzip2Cutter cuts its source before everything that looks like a marker.
type bzip2Cutter struct {
	src     io.Reader
	held    []byte // begins with the byte in which the next piece starts
	start   int    // the bit of held[0] at which it does
	scanned int    // bytes of held
	window  uint64 // the last bytes that were scanned
	err     error  // of src

	// inMarker has the values that the third last byte of the window has if a marker ends in its last.
	inMarker [256]bool
}

func newBzip2Cutter(src io.Reader) *bzip2Cutter {
	c := &bzip2Cutter{src: src}
	for shift := range 8 {
		c.inMarker[byte(uint64(bzip2BlockMarker)<<shift>>16)] = true
		c.inMarker[byte(uint64(bzip2EndMarker)<<shift>>16)] = true
	}
	return c
}

// next returns the bits up to the next marker. The last piece comes with the source's error, such as io.EOF.
func (c *bzip2Cutter) next() (bitString, error) {
	for {
		if end, found := c.scan(); found {
			piece := bitString{slices.Clone(c.held[:(end+7)/8]), c.start, end}
			c.held, c.start, c.scanned = c.held[end/8:], end%8, c.scanned-end/8
			return piece, nil
		}
		if c.err == nil && len(c.held) > bzip2LongestBlock {
			c.err = errors.New("a block has no end")
		}
		if c.err != nil {
			return bitString{c.held, c.start, 8 * len(c.held)}, c.err
		}
		const readSize = 64 << 10
		c.held = slices.Grow(c.held, readSize)
		var n int
		n, c.err = c.src.Read(c.held[len(c.held):][:readSize])
		c.held = c.held[:len(c.held)+n]
	}
}

// scan returns the bit of held at which the next marker begins.
func (c *bzip2Cutter) scan() (at int, found bool) {
	for c.scanned < len(c.held) {
		c.window = c.window<<8 | uint64(c.held[c.scanned])
		c.scanned++
		if !c.inMarker[byte(c.window>>16)] {
			continue
		}
		for shift := range 8 {
			bits := c.window >> shift & (1<<bzip2MarkerBits - 1)
			if bits == bzip2BlockMarker || bits == bzip2EndMarker {
				return 8*c.scanned - shift - bzip2MarkerBits, true
			}
		}
	}
	return 0, false
}

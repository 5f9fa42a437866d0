package codec

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"io"

	"github.com/klauspost/compress/flate"

	"github.com/weir-streams/weir/internal/codec/deflate"
)

const (
	// gzipHeader has no name and no time, so that equal runs give equal bytes.
	gzipHeader = "\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\xff"
	// lastBlock is an empty deflate block with the final bit set.
	lastBlock = "\x03\x00"
	// maxHeld is how much text a joiner gathers before it compresses.
	maxHeld = 256 << 10
)

// A deflater compresses pieces of one deflate stream.
type deflater interface {
	// Append is as in deflate.Encoder.
	Append(dst, text []byte, from int) []byte
}

// newDeflater serves the middle levels with weir's own encoder, which is as tight
// as the library's level 6 and a third faster (BenchmarkEncode in deflate).
func newDeflater(level int) deflater {
	if level == 0 || level >= 3 && level <= 7 {
		return new(deflate.Encoder)
	}
	w, err := flate.NewWriter(nil, level)
	if err != nil {
		panic(err) // Compression.Check refuses such a level
	}
	return libraryDeflater{w}
}

type libraryDeflater struct{ w *flate.Writer }

func (d libraryDeflater) Append(dst, text []byte, from int) []byte {
	buf := bytes.NewBuffer(dst)
	d.w.ResetDict(buf, text[:from])
	_, _ = d.w.Write(text[from:]) // a Buffer cannot fail
	_ = d.w.Flush()
	return buf.Bytes()
}

// headSize is how much of the start of a piece is left to the joiner. A piece
// compresses worst where it has nothing to refer to, and the joiner has the
// piece before. Without this, pieces of 256 KiB cost up to 12% more on
// repetitive records; with more of it, the joiner would limit a large machine.
func headSize(piece int) int {
	if piece < 256<<10 {
		return 16 << 10
	}
	return 8 << 10
}

// A gzipJoiner writes one member. Many readers stop, silently, after the first.
type gzipJoiner struct {
	w        io.Writer
	level    int
	state    State
	deflater deflater
	text     []byte // up to a window of text already written, then the text held back
	held     int    // where the latter starts
	out      []byte
}

func (g *gzipJoiner) write(text []byte) error {
	for len(text) > 0 {
		n := min(len(text), g.held+maxHeld-len(g.text))
		g.text, text = append(g.text, text[:n]...), text[n:]
		if len(g.text) == g.held+maxHeld {
			if err := g.flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (g *gzipJoiner) join(b *Block) error {
	if err := g.write(b.text[:b.head]); err != nil {
		return err
	}
	n := len(b.text) - b.head
	if err := g.flushBefore(n); err != nil {
		return err
	}
	g.state.CRC = combineCRC(g.state.CRC, b.crc, n)
	g.state.Size += uint32(n)
	g.remember(b.text)
	return g.emit(b.packed)
}

func (g *gzipJoiner) flush() error { return g.flushBefore(0) }

// flushBefore compresses the text that is held back, which so many more bytes will refer to.
func (g *gzipJoiner) flushBefore(more int) error {
	text := g.text[g.held:]
	if len(text) == 0 {
		return nil
	}
	if g.deflater == nil {
		g.deflater = newDeflater(g.level)
	}
	if seamDue(int64(g.state.Size), len(text)+more) {
		// What came before has ended with the first half of gzipSeam, and is forgotten.
		g.out = g.deflater.Append(append(g.out[:0], emptyStoredBlock...), text, 0)
		g.text = g.text[:copy(g.text, text)]
		text = g.text
	} else {
		g.out = g.deflater.Append(g.out[:0], g.text, g.held)
	}
	g.state.CRC = crc32.Update(g.state.CRC, crc32.IEEETable, text)
	g.state.Size += uint32(len(text))
	g.remember(g.text)
	return g.emit(g.out)
}

// remember keeps the end of text for the next blocks to refer to.
func (g *gzipJoiner) remember(text []byte) {
	g.text = append(g.text[:0], text[max(0, len(text)-deflate.Window):]...)
	g.held = len(g.text)
}

func (g *gzipJoiner) emit(p []byte) error {
	if !g.state.Started {
		g.state.Started = true
		p = append([]byte(gzipHeader), p...)
	}
	_, err := g.w.Write(p)
	return err
}

func (g *gzipJoiner) checkpoint() (State, error) {
	err := g.flush()
	return g.state, err
}

func (g *gzipJoiner) pause() (State, error) { return g.checkpoint() }

func (g *gzipJoiner) finish() error {
	if err := g.flush(); err != nil {
		return err
	}
	end := binary.LittleEndian.AppendUint32([]byte(lastBlock), g.state.CRC)
	return g.emit(binary.LittleEndian.AppendUint32(end, g.state.Size))
}

// combineCRC returns the CRC-32 of two texts in a row, given the CRC of each
// and the length of the second. A CRC is a remainder of polynomials, and n more
// bytes multiply the first by x^(8n). The top bit stands for x^0.
func combineCRC(first, second uint32, n int) uint32 {
	for power := uint32(1 << (31 - 8)); n > 0; n >>= 1 {
		if n&1 != 0 {
			first = multiplyCRC(first, power)
		}
		power = multiplyCRC(power, power)
	}
	return first ^ second
}

func multiplyCRC(a, b uint32) (product uint32) {
	for ; a != 0; a <<= 1 {
		product ^= b & -(a >> 31)
		b = b>>1 ^ crc32.IEEE&-(b&1)
	}
	return product
}

package codec

import (
	"errors"
	"hash/crc32"
	"io"

	"github.com/klauspost/compress/zstd"
)

// minPiece is the least text that is worth compressing apart from the rest.
const minPiece = 64 << 10

// A Block is a piece of text on its way from a Compressor to a Writer. The
// zero Block is ready to use, and reusing one saves its buffer.
type Block struct {
	text   []byte
	packed []byte // text[head:] compressed; empty if the Writer has to do it all
	head   int
	crc    uint32 // of text[head:], for gzip
}

// A Compressor does the part of the work that needs no order. Keep one for
// each goroutine; it serves every output that has the same Compression.
type Compressor struct {
	c       Compression
	deflate deflater
	zstd    *zstd.Encoder
}

// NewCompressor is cheap: tables are made when they are first needed.
func (c Compression) NewCompressor() *Compressor { return &Compressor{c: c} }

// Compress sets b to text, compressed by itself. Text that is too short for
// that is left to the Writer, which compresses it with what came before.
// b refers to text, which must not change until WriteBlock has returned.
func (c *Compressor) Compress(b *Block, text []byte) {
	*b = Block{text: text, packed: b.packed[:0]}
	if len(text) < minPiece {
		return
	}
	switch c.c.Format {
	case Gzip:
		if c.deflate == nil {
			c.deflate = newDeflater(c.c.Level)
		}
		b.head = headSize(len(text))
		b.packed = c.deflate.Append(b.packed, text, b.head)
		b.crc = crc32.ChecksumIEEE(text[b.head:])
	case Zstd:
		if c.zstd == nil {
			c.zstd = newZstdEncoder(c.c.Level)
		}
		b.packed = c.zstd.EncodeAll(text, b.packed)
	default:
	}
}

// State is what a Writer needs to continue an output. The zero State is the
// start. Journals store it as JSON, so its fields are a stored format.
type State struct {
	Started bool   `json:"started,omitempty"` // something has been written
	CRC     uint32 `json:"crc,omitempty"`     // of all the text, for gzip
	Size    uint32 `json:"size,omitempty"`    // of all the text, modulo 2^32, for gzip
	// Frame is, in hex, the state of the checksum of a zstd frame that Pause has left open.
	Frame string `json:"frame,omitempty"`
}

// seamDue reports whether a joiner that has had size bytes of text should leave a seam before n more.
func seamDue(size int64, n int) bool {
	return size > 0 && size/seamEvery != (size+int64(n))/seamEvery
}

// A joiner is the serial half of a format.
type joiner interface {
	write(text []byte) error
	join(b *Block) error
	flush() error
	checkpoint() (State, error)
	pause() (State, error)
	finish() error
}

// A Writer joins blocks and text, in the order of its calls, into one gzip
// member, one zstd frame for each checkpoint, or plain text. Calls block while the destination
// does and keep none of the caller's memory. The first error sticks, and then
// the output is never finished. To abandon an output, drop its Writer.
type Writer struct {
	joiner joiner
	err    error
}

// NewWriter starts an output on w or, given a State from Checkpoint or Pause, continues
// one that has been cut to the length it had then.
func (c Compression) NewWriter(w io.Writer, from State) *Writer {
	switch c.Format {
	case Gzip:
		return &Writer{joiner: &gzipJoiner{w: w, level: c.Level, state: from}}
	case Zstd:
		z := &zstdJoiner{level: c.Level}
		return &Writer{joiner: z, err: z.reset(w, from)}
	default:
		return &Writer{joiner: plainJoiner{w}}
	}
}

// Reset makes w continue another output, as NewWriter would, but with the tables and buffers that it
// has. What it holds back is dropped, so call Pause or Finish first.
func (w *Writer) Reset(to io.Writer, from State) {
	w.err = nil
	switch j := w.joiner.(type) {
	case *gzipJoiner:
		j.w, j.state, j.text, j.held = to, from, j.text[:0], 0
	case *zstdJoiner:
		w.err = j.reset(to, from)
	default:
		w.joiner = plainJoiner{to}
	}
}

// WriteBlock adds a block from a Compressor of the same Compression.
func (w *Writer) WriteBlock(b *Block) error {
	if len(b.packed) == 0 {
		_, err := w.Write(b.text)
		return err
	}
	if w.err == nil {
		w.err = w.joiner.join(b)
	}
	return w.err
}

// Write adds text, and compresses it on the caller's goroutine. If the output
// is compressed, a bounded amount may be held back until Flush.
func (w *Writer) Write(text []byte) (int, error) {
	if w.err == nil && len(text) > 0 {
		w.err = w.joiner.write(text)
	}
	if w.err != nil {
		return 0, w.err
	}
	return len(text), nil
}

// Flush writes what is held back, so that a reader can decode all the text so
// far. Each flush of new text costs some bytes: call it when the input is idle
// and someone may be watching, not for a file that is yet to be published.
func (w *Writer) Flush() error {
	if w.err == nil {
		w.err = w.joiner.flush()
	}
	return w.err
}

// Checkpoint flushes, and returns the State to continue from after the bytes
// that the destination has now been given.
func (w *Writer) Checkpoint() (s State, err error) {
	if w.err == nil {
		s, w.err = w.joiner.checkpoint()
	}
	return s, w.err
}

// Pause is Checkpoint, but does not end a zstd frame. It suits an output that is paused often.
func (w *Writer) Pause() (s State, err error) {
	if w.err == nil {
		s, w.err = w.joiner.pause()
	}
	return s, w.err
}

// Finish ends the output as a valid file, even if it has no text. Call it only
// when all went well. It does not close the destination.
func (w *Writer) Finish() error {
	if w.err != nil {
		return w.err
	}
	w.err = w.joiner.finish()
	if w.err != nil {
		return w.err
	}
	w.err = errors.New("the output is already finished")
	return nil
}

type plainJoiner struct{ w io.Writer }

func (p plainJoiner) write(text []byte) error {
	_, err := p.w.Write(text)
	return err
}

func (p plainJoiner) join(b *Block) error      { return p.write(b.text) }
func (plainJoiner) flush() error               { return nil }
func (plainJoiner) checkpoint() (State, error) { return State{}, nil }
func (plainJoiner) pause() (State, error)      { return State{}, nil }
func (plainJoiner) finish() error              { return nil }

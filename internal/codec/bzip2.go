package codec

import (
	"bytes"
	"errors"
	"io"
	"math/bits"
	"slices"
	"sync"

	"github.com/dsnet/compress/bzip2"
)

const (
	// bzip2Ahead is how much of a block's text is asked for ahead. The library does nearly all its work for the first byte.
	bzip2Ahead = 4 << 10
	// bzip2FalseMarkers is how many are allowed for in one block. One in about 20 million blocks has any.
	bzip2FalseMarkers = 4
	bzip2HeaderBits   = 32 // "BZh" and the level
)

// A bzip2Reader decodes the blocks of bzip2 on several goroutines. It hands each block to the library
// as a stream of its own. Only Read reads the source.
type bzip2Reader struct {
	cutter *bzip2Cutter
	width  int           // how many pieces are decoded at once
	queue  []*bzip2Piece // in the order of the source
	work   sync.WaitGroup

	text *bzip2Decoder // of the present block, or nil between streams
	sum  uint32        // of the blocks of the present stream
	err  error
}

// A bzip2Piece is the bits from one marker to the next.
type bzip2Piece struct {
	bits bitString
	last error // the source's, if no marker follows

	decoded chan struct{} // closed once decoder and err are set, for a piece that has the marker of a block
	decoder *bzip2Decoder
	err     error
}

func newBzip2Reader(src io.Reader, width int) *bzip2Reader {
	z := &bzip2Reader{cutter: newBzip2Cutter(src), width: width}
	header, err := z.cutter.next()
	z.err = checkBzip2Header(header, err)
	return z
}

// checkBzip2Header judges the bits before the first marker of a stream, which came with the error last.
func checkBzip2Header(header bitString, last error) error {
	start := header.number(0, bzip2HeaderBits)
	level := byte(start)
	valid := start>>8 == 'B'<<16|'Z'<<8|'h' && level >= '1' && level <= '9'
	switch {
	case failed(last):
		return last
	case last != nil && header.len() < bzip2HeaderBits+bzip2MarkerBits:
		return io.ErrUnexpectedEOF
	case !valid || header.len() != bzip2HeaderBits:
		return errors.New("the data is damaged where a stream should begin")
	}
	return nil
}

func (z *bzip2Reader) Read(p []byte) (n int, _ error) {
	for n == 0 && z.err == nil && len(p) > 0 {
		if z.text == nil {
			z.err = z.advance()
			continue
		}
		n, z.err = z.text.Read(p)
		if z.err != nil && !failed(z.err) {
			bzip2Decoders.Put(z.text)
			z.text, z.err = nil, nil
		}
	}
	return n, z.err
}

// advance takes the next piece, and makes its text the present one.
func (z *bzip2Reader) advance() error {
	piece := z.take()
	if piece.decoded == nil {
		return z.endStream(piece)
	}
	<-piece.decoded
	// A block that fails may have been cut at bits that only look like a marker.
	for joined := 0; piece.err != nil && piece.last == nil && joined < bzip2FalseMarkers; joined++ {
		next := z.take()
		whole := &bzip2Piece{last: next.last}
		whole.bits.appendBits(piece.bits)
		whole.bits.appendBits(next.bits)
		whole.decode()
		if whole.err != nil && !failed(next.last) {
			whole.err = piece.err
		}
		piece = whole
	}
	z.text = piece.decoder
	z.sum = bits.RotateLeft32(z.sum, 1) ^ piece.checksum()
	return piece.err
}

// take returns the next piece, and keeps as many of those after it at work as z may.
func (z *bzip2Reader) take() *bzip2Piece {
	for len(z.queue) < z.width && (len(z.queue) == 0 || z.queue[len(z.queue)-1].last == nil) {
		piece := new(bzip2Piece)
		piece.bits, piece.last = z.cutter.next()
		if piece.bits.number(0, bzip2MarkerBits) == bzip2BlockMarker {
			piece.decoded = make(chan struct{})
			z.work.Go(func() {
				defer close(piece.decoded)
				piece.decode()
			})
		}
		z.queue = append(z.queue, piece)
	}
	piece := z.queue[0]
	z.queue = slices.Delete(z.queue, 0, 1)
	return piece
}

// endStream checks the piece that ends a stream, with the header of any stream that follows.
func (z *bzip2Reader) endStream(piece *bzip2Piece) error {
	rest := piece.bits
	rest.start = (rest.start + bzip2MarkerBits + bzip2SumBits + 7) / 8 * 8
	switch {
	case failed(piece.last):
		return piece.last
	case rest.len() < 0:
		return io.ErrUnexpectedEOF
	case piece.checksum() != z.sum:
		return errors.New("the checksum of the stream differs")
	case rest.len() == 0 && piece.last != nil:
		return io.EOF
	}
	z.sum = 0
	return checkBzip2Header(rest, piece.last)
}

func (z *bzip2Reader) release() { z.work.Wait() }

func (p *bzip2Piece) checksum() uint32 { return uint32(p.bits.number(bzip2MarkerBits, bzip2SumBits)) }

func (p *bzip2Piece) decode() {
	if p.last != nil { // a block is never the end
		p.err = p.last
		if !failed(p.last) {
			p.err = io.ErrUnexpectedEOF
		}
		return
	}
	stream := bitString{data: []byte("BZh9"), end: bzip2HeaderBits}
	stream.appendBits(p.bits)
	stream.appendNumber(bzip2EndMarker, bzip2MarkerBits)
	stream.appendNumber(uint64(p.checksum()), bzip2SumBits) // that of one block is that of the stream

	d := bzip2Decoders.Get().(*bzip2Decoder)
	_ = d.library.Reset(bytes.NewReader(stream.data)) // it never fails
	d.ahead.Reset()
	d.ahead.Grow(bzip2Ahead + bytes.MinRead)
	_, p.err = d.ahead.ReadFrom(io.LimitReader(&d.library, bzip2Ahead))
	p.decoder = d
}

// A bzip2Decoder holds the text of one block: its start in a buffer, and any more within the library.
type bzip2Decoder struct {
	ahead   bytes.Buffer
	library bzip2.Reader
}

var bzip2Decoders = sync.Pool{New: func() any { return new(bzip2Decoder) }}

func (d *bzip2Decoder) Read(p []byte) (int, error) {
	if d.ahead.Len() > 0 {
		return d.ahead.Read(p)
	}
	return d.library.Read(p)
}

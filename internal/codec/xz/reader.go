// Package xz decodes .xz files whose only filter is LZMA2, as they are unless xz was told that its
// input is machine code or samples.
//
// It exists for speed: the libraries for Go take twice as long as the xz program, or longer, and
// decoding is nearly all the work of a job that reads such a file.
package xz

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash"
	"hash/crc32"
	"io"
	"math"
)

var (
	// ErrWindow means that a block asks for a larger window than the Reader may have.
	ErrWindow = errors.New("the window is too large")

	errCorrupt  = errors.New("the compressed data is corrupt")
	errChecksum = errors.New("the checksum does not match: the data is corrupt")
	errTrailing = errors.New("other data follows the end of the compressed data")
	errFilter   = errors.New("filters other than LZMA2 are not supported; pass the input through `xz -dc`")
)

const (
	streamMagic = "\xfd7zXZ\x00"
	footerMagic = "YZ"
	alignment   = 4 // every part of a stream is padded to a multiple of it
)

// A Reader decodes streams in a row. It reads the source only when it has nothing to return. If the
// source ends, fails or is corrupt, the error comes after the text that could be decoded before that.
type Reader struct {
	src       source
	maxWindow uint64
	next      func() error // reads the part that comes next
	text      []byte       // decoded, and not yet returned
	err       error

	// Of the present stream.
	flags  [2]byte
	check  hash.Hash // nil if its blocks have none
	blocks index

	// Of the present block.
	header blockHeader
	began  uint64 // the offset of its header
	size   uint64 // of its text so far
	chunks chunkDecoder
}

// NewReader returns a Reader whose window may grow to maxWindow bytes.
func NewReader(src io.Reader, maxWindow uint64) *Reader {
	r := &Reader{src: source{r: bufio.NewReader(src)}, maxWindow: min(maxWindow, math.MaxInt-2*maxChunkText)}
	r.next = r.beginStream
	return r
}

func (r *Reader) Read(p []byte) (int, error) {
	for len(r.text) == 0 && len(p) > 0 {
		if r.err != nil {
			return 0, r.err
		}
		r.err = r.next()
		if r.src.err != nil { // which explains whatever was made of the zeros in place of its bytes
			r.err = r.src.err
		}
	}
	n := copy(p, r.text)
	r.text = r.text[n:]
	return n, nil
}

func (r *Reader) beginStream() (err error) {
	for i := range len(streamMagic) {
		if r.src.byte() != streamMagic[i] {
			return errTrailing
		}
	}
	r.src.sum = 0
	r.src.fill(r.flags[:])
	if !r.src.endsWithSum() {
		return errCorrupt
	}
	r.check, err = newCheck(r.flags)
	r.blocks, r.next = index{}, r.beginBlock
	return err
}

func (r *Reader) beginBlock() (err error) {
	r.began, r.src.sum = r.src.offset, 0
	words := r.src.byte()
	if words == 0 {
		return r.endStream()
	}
	fields := make([]byte, int(words)*alignment-1)
	r.src.fill(fields)
	if !r.src.endsWithSum() {
		return errCorrupt
	}
	r.header, err = parseBlockHeader(fields)
	if err != nil {
		return err
	}
	if r.header.window > r.maxWindow {
		return ErrWindow
	}
	r.chunks.begin(int(r.header.window))
	r.size, r.next = 0, r.readChunk
	return nil
}

func (r *Reader) readChunk() (err error) {
	control := r.src.byte()
	if control == endOfChunks {
		return r.endBlock()
	}
	r.text, err = r.chunks.decode(control, &r.src)
	r.size += uint64(len(r.text))
	if r.check != nil {
		r.check.Write(r.text)
	}
	return err
}

func (r *Reader) endBlock() error {
	stored := r.src.offset - r.began
	if !r.header.allows(stored, r.size) || !r.src.skipPadding() {
		return errCorrupt
	}
	want := takeSum(r.check)
	got := make([]byte, len(want))
	r.src.fill(got)
	if !bytes.Equal(got, want) {
		return errChecksum
	}
	r.blocks.add(stored+uint64(len(want)), r.size)
	r.next = r.beginBlock
	return nil
}

// endStream reads the index, whose first byte has been taken, and the footer.
func (r *Reader) endStream() error {
	if r.src.number() != r.blocks.count {
		return errCorrupt
	}
	var listed index
	for range r.blocks.count {
		listed.add(r.src.number(), r.src.number())
	}
	if listed != r.blocks || !r.src.skipPadding() || !r.src.endsWithSum() {
		return errCorrupt
	}
	fields := append(binary.LittleEndian.AppendUint32(nil, uint32((r.src.offset-r.began)/alignment-1)), r.flags[:]...)
	want := fmt.Appendf(binary.LittleEndian.AppendUint32(nil, crc32.ChecksumIEEE(fields)), "%s%s", fields, footerMagic)
	got := make([]byte, len(want))
	r.src.fill(got)
	if !bytes.Equal(got, want) {
		return errCorrupt
	}
	r.next = r.betweenStreams
	return nil
}

// betweenStreams passes over padding, and finds the end of the source or the next stream.
func (r *Reader) betweenStreams() error {
	ahead, err := r.src.r.Peek(1)
	switch {
	case err != nil:
		return err
	case ahead[0] != 0:
		r.next = r.beginStream
	case r.src.byte() != 0 || !r.src.skipPadding():
		return errTrailing
	}
	return nil
}

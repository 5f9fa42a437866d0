package codec

import (
	"bytes"
	"encoding/binary"
	"io"
	"strings"

	"github.com/cespare/xxhash/v2"
	"github.com/klauspost/compress/zstd"
)

// zstdSeam is three empty blocks, which an encoder has no other reason to write. In a frame with the
// header that a zstdJoiner writes, the blocks after it depend on none before it.
const zstdSeam = "\x00\x00\x00\x00\x00\x00\x00\x00\x00"

const checksumSize = 4

// A seamedZstd is the seamed decoder of zstd. It gives the library one frame at a time. A frame that
// may have marks in it is split at those into frames without checksums, and is summed here.
type seamedZstd struct {
	decoder *zstdReader
	frame   frameReader
	inFrame bool // the decoder is reading frame

	// While a frame is being split: the header for each of its parts, and the sum of its text so far.
	partHeader string
	sum        xxhash.Digest
	err        error
}

func newSeamedZstd(stored *storedQueue, maxWindow uint64) (_ *seamedZstd, err error) {
	z := &seamedZstd{frame: frameReader{stored: stored}}
	z.decoder, err = newZstdReader(&z.frame, maxWindow)
	return z, err
}

func (z *seamedZstd) Read(p []byte) (n int, err error) {
	if z.err == nil && !z.inFrame {
		z.err = z.startFrame()
	}
	if z.err != nil {
		return 0, z.err
	}
	n, err = z.decoder.Read(p)
	if z.partHeader != "" {
		_, _ = z.sum.Write(p[:n]) // a hash cannot fail
	}
	if err != io.EOF { //nolint:errorlint // only a bare io.EOF is a clean end
		return n, err
	}
	z.inFrame = false
	if z.partHeader != "" && !z.frame.metSeam {
		z.partHeader, z.err = "", z.checkSum()
	}
	if z.err != nil {
		return n, z.err
	}
	return n, errSeam
}

func (z *seamedZstd) startFrame() error {
	stored := z.frame.stored
	z.frame, z.inFrame = frameReader{stored: stored}, true
	head := stored.peek(zstd.HeaderMaxSize)
	var header zstd.Header
	switch {
	case z.partHeader != "":
	case len(head) == 0:
		return stored.err
	case mayHaveSeams(head):
		window := stored.take(len(zstdMagic) + 2)[len(zstdMagic)+1]
		z.partHeader = zstdMagic + string([]byte{0, window})
		z.sum.Reset()
	case header.Decode(head) != nil:
		z.frame.pass = unlimited // the library will say what is wrong
	case header.Skippable:
		z.frame.pass = int64(header.HeaderSize) + int64(header.SkippableSize)
	default:
		z.frame.pass, z.frame.inBlocks, z.frame.summed = int64(header.HeaderSize), true, header.HasCheckSum
	}
	if z.partHeader != "" {
		z.frame.insert, z.frame.inBlocks, z.frame.split = z.partHeader, true, true
	}
	return z.decoder.reset(&z.frame)
}

// mayHaveSeams reports whether head opens a frame as a zstdJoiner does that has much to write.
func mayHaveSeams(head []byte) bool {
	return bytes.HasPrefix(head, unsizedHeader(1)) || bytes.HasPrefix(head, unsizedHeader(0))
}

func (z *seamedZstd) checkSum() error {
	stored := z.frame.stored
	if len(stored.peek(checksumSize)) < checksumSize {
		return io.ErrUnexpectedEOF
	}
	if binary.LittleEndian.Uint32(stored.take(checksumSize)) != uint32(z.sum.Sum64()) {
		return zstd.ErrCRCMismatch
	}
	return nil
}

func (z *seamedZstd) release() { z.decoder.release() }

// unread has nothing to do, since a frameReader takes no byte past its frame.
func (*seamedZstd) unread() {}

func (z *seamedZstd) nextSeam(stored []byte, from int) int {
	at := 0
	for at >= 0 && at < from {
		if z.partHeader != "" {
			at = afterZstdSeam(stored, at)
		} else {
			at = afterFrame(stored, at)
		}
	}
	return at
}

// afterZstdSeam follows the blocks from at, and returns the end of the next mark in their frame, or -1.
func afterZstdSeam(stored []byte, at int) int {
	for at+blockHeaderSize <= len(stored) {
		if bytes.HasPrefix(stored[at:], []byte(zstdSeam)) {
			return at + len(zstdSeam)
		}
		size, last := blockSize(stored[at:])
		if last {
			break
		}
		at += size
	}
	return -1
}

// afterFrame returns the end of the frame that begins at at, or -1 if it is not all there.
func afterFrame(stored []byte, at int) int {
	var header zstd.Header
	if header.Decode(stored[at:]) != nil || header.WindowSize > 2*maxSectionText || header.SkippableSize > maxSectionStored {
		return -1
	}
	at += header.HeaderSize + int(header.SkippableSize)
	for last := header.Skippable; !last; {
		if at+blockHeaderSize > len(stored) {
			return -1
		}
		var size int
		size, last = blockSize(stored[at:])
		at += size
	}
	if header.HasCheckSum {
		at += checksumSize
	}
	if at > len(stored) {
		return -1
	}
	return at
}

func (z *seamedZstd) decodeApart(s *section, fill func(io.Reader) bool) bool {
	var frames io.Reader = bytes.NewReader(s.stored)
	if z.partHeader != "" {
		frames = io.MultiReader(strings.NewReader(z.partHeader), frames, strings.NewReader(emptyLastBlock))
	}
	apart, err := newZstdReader(frames, z.decoder.maxWindow)
	if err != nil {
		return false
	}
	defer apart.release()
	return fill(apart)
}

func (z *seamedZstd) skip(s *section) {
	if z.partHeader == "" {
		return
	}
	for _, piece := range s.pieces {
		_, _ = z.sum.Write(piece.Bytes) // a hash cannot fail
	}
}

const unlimited = 1<<63 - 1

// A frameReader reads one frame off a queue, by the sizes of its blocks.
type frameReader struct {
	stored *storedQueue
	insert string // comes first, and is not in the queue
	pass   int64  // then so many bytes of the queue

	inBlocks bool // then a block follows
	summed   bool // a checksum follows the last one
	split    bool // a mark ends the frame
	metSeam  bool
}

func (f *frameReader) Read(p []byte) (int, error) {
	if f.insert == "" && f.pass == 0 && f.inBlocks {
		f.nextBlock()
	}
	switch {
	case f.insert != "":
		n := copy(p, f.insert)
		f.insert = f.insert[n:]
		return n, nil
	case f.pass == 0:
		return 0, io.EOF
	}
	n, err := f.stored.Read(p[:min(int64(len(p)), f.pass)])
	f.pass -= int64(n)
	return n, err
}

func (f *frameReader) nextBlock() {
	head := f.stored.peek(len(zstdSeam))
	switch {
	case f.split && string(head) == zstdSeam:
		f.stored.take(len(zstdSeam))
		f.insert, f.inBlocks, f.metSeam = emptyLastBlock, false, true
	case len(head) < blockHeaderSize:
		f.pass = unlimited // the library will say what is wrong
	default:
		size, last := blockSize(head)
		f.pass, f.inBlocks = int64(size), !last
		if last && f.summed {
			f.pass += checksumSize
		}
	}
}

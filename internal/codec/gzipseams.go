package codec

import (
	"bytes"
	"errors"
	"hash/crc32"
	"io"

	"github.com/weir-streams/weir/internal/codec/deflate"
)

// gzipSeam is two empty stored blocks, as far as they lie on whole bytes. pigz --independent leaves
// the same mark. Nothing proves that the blocks after one refer to none before it, until they are decoded.
const gzipSeam = "\x00\x00\xff\xff" + emptyStoredBlock

const emptyStoredBlock = "\x00\x00\x00\xff\xff"

// A seamedGzip is the seamed decoder of gzip. The sections that follow a seam within a member lie within
// that member, and those that follow a seam between members are whole members.
type seamedGzip struct {
	serial *gzipReader
	stored *storedQueue
}

func newSeamedGzip(stored *storedQueue) *seamedGzip {
	serial := newGzipReader(stored)
	serial.stream.StopAtMarks, serial.stopAtSeams = true, true
	return &seamedGzip{serial, stored}
}

func (g *seamedGzip) Read(p []byte) (int, error) { return g.serial.Read(p) }

func (g *seamedGzip) release() { g.serial.release() }

func (g *seamedGzip) unread() { g.stored.putBack(g.serial.stream.Unread()) }

func (g *seamedGzip) nextSeam(stored []byte, from int) int {
	if from >= len(stored) {
		return -1
	}
	if !g.serial.inMember {
		return nextGzipHeader(stored, from)
	}
	if i := bytes.Index(stored[from:], []byte(gzipSeam)); i >= 0 {
		return from + i + len(gzipSeam)
	}
	return -1
}

// nextGzipHeader looks for a header with usual values, which other bytes resemble once in 100 GB.
func nextGzipHeader(stored []byte, from int) int {
	const lastSystem, unknownSystem = 19, 255
	for {
		i := bytes.Index(stored[from:], []byte(gzipHeader[:3]))
		if i < 0 || from+i+len(gzipHeader) > len(stored) {
			return -1
		}
		header := stored[from+i:]
		flags, level, system := header[3], header[8], header[9]
		if flags&reservedFlags == 0 && level&^6 == 0 && (system <= lastSystem || system == unknownSystem) {
			return from + i
		}
		from += i + 1
	}
}

func (g *seamedGzip) decodeApart(s *section, fill func(io.Reader) bool) bool {
	apart := newGzipReader(bytes.NewReader(s.stored))
	defer apart.release()
	if !g.serial.inMember {
		return fill(apart)
	}
	apart.stream.Start()
	whole := fill(&blocksReader{apart.stream, &s.crc})
	s.history = bytes.Clone(apart.stream.History())
	return whole
}

func (g *seamedGzip) skip(s *section) {
	if r := g.serial; r.inMember {
		r.crc, r.size = combineCRC(r.crc, s.crc, s.size), r.size+uint32(s.size)
		r.stream.Remember(s.history)
	}
}

// A blocksReader reads deflate blocks from the middle of a stream. Its io.EOF says that they ended
// exactly with their source, and that the stream goes on.
type blocksReader struct {
	stream *deflate.Reader
	crc    *uint32
}

func (r *blocksReader) Read(p []byte) (int, error) {
	n, err := r.stream.Read(p)
	*r.crc = crc32.Update(*r.crc, crc32.IEEETable, p[:n])
	switch {
	case err == nil:
		return n, nil
	case errors.Is(err, io.ErrUnexpectedEOF) && r.stream.BetweenBlocks():
		return n, io.EOF
	}
	return n, deflate.ErrCorrupt
}

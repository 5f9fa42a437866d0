package codec

import (
	"errors"
	"hash/crc32"
	"io"
	"sync"

	"github.com/weir-streams/weir/internal/codec/deflate"
)

// The flags of a gzip header (RFC 1952).
const (
	hasHeaderCRC = 2 << iota
	hasExtra
	hasName
	hasComment
	reservedFlags = 0xe0
)

// A gzipReader reads members in a row, and passes over zeros between them.
type gzipReader struct {
	stream    *deflate.Reader
	inMember  bool
	crc, size uint32
	err       error

	stopAtSeams bool // Read returns errSeam after each member
}

// spareInflaters saves a run over many small files from clearing 300 KB of buffers for each.
var spareInflaters = sync.Pool{New: func() any { return new(deflate.Reader) }}

func newGzipReader(src io.Reader) *gzipReader {
	stream := spareInflaters.Get().(*deflate.Reader)
	stream.Reset(src)
	return &gzipReader{stream: stream}
}

func (g *gzipReader) release() {
	g.stream.Reset(nil)
	spareInflaters.Put(g.stream)
	g.stream = nil
}

func (g *gzipReader) Read(p []byte) (n int, _ error) {
	for n == 0 && len(p) > 0 && g.err == nil {
		if !g.inMember {
			g.readHeader()
			continue
		}
		n, g.err = g.stream.Read(p)
		g.crc, g.size = crc32.Update(g.crc, crc32.IEEETable, p[:n]), g.size+uint32(n)
		switch {
		case errors.Is(g.err, deflate.ErrMark):
			g.err = nil
			return n, errSeam
		case g.err == io.EOF: //nolint:errorlint // only a bare io.EOF is a clean end
			g.err, g.inMember = nil, false
			crc, size := g.number(4), g.number(4)
			g.require(crc == g.crc && size == g.size, "the checksum does not match: the data is corrupt")
			if g.stopAtSeams && g.err == nil {
				return n, errSeam
			}
		}
	}
	return n, g.err
}

func (g *gzipReader) readHeader() {
	var first byte
	for first == 0 && g.err == nil {
		first, g.err = g.stream.ReadByte()
	}
	const trailing = "other data follows the end of the compressed data"
	g.require(first == gzipHeader[0], trailing)
	g.require(g.number(1) == uint32(gzipHeader[1]), trailing)
	method, flags := g.number(1), g.number(1)
	g.require(method == uint32(gzipHeader[2]) && flags&reservedFlags == 0, "the header is corrupt")
	g.skip(6) // time, level and system
	if flags&hasExtra != 0 {
		g.skip(g.number(2))
	}
	for _, text := range [...]uint32{hasName, hasComment} {
		for more := flags&text != 0; more; {
			more = g.number(1) != 0
		}
	}
	if flags&hasHeaderCRC != 0 {
		g.skip(2)
	}
	g.stream.Start()
	g.inMember, g.crc, g.size = true, 0, 0
}

// number reads n bytes, low byte first. After an error it reads only zeros.
func (g *gzipReader) number(n int) (v uint32) {
	for i := 0; i < n && g.err == nil; i++ {
		var b byte
		b, g.err = g.stream.ReadByte()
		if g.err == io.EOF { //nolint:errorlint // only a bare io.EOF is a clean end
			g.err = io.ErrUnexpectedEOF
		}
		v |= uint32(b) << (8 * i)
	}
	return v
}

func (g *gzipReader) skip(n uint32) {
	for range n {
		g.number(1)
	}
}

func (g *gzipReader) require(ok bool, otherwise string) {
	if !ok && g.err == nil {
		g.err = errors.New(otherwise)
	}
}

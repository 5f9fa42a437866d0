package codec

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/ulikunitz/xz"
	"github.com/ulikunitz/xz/lzma"
)

// An xzReader adds a check to the library's, which takes a cut between two blocks for the end.
type xzReader struct {
	*xz.Reader
	stored    *xzEnd
	maxWindow uint64
}

func newXZReader(src io.Reader, maxWindow uint64) (io.Reader, error) {
	z := &xzReader{stored: &xzEnd{r: src}, maxWindow: maxWindow}
	var err error
	z.Reader, err = xz.ReaderConfig{DictCap: int(min(maxWindow, math.MaxInt32))}.NewReader(bufio.NewReader(z.stored))
	return z, z.explain(err)
}

func (z *xzReader) Read(p []byte) (int, error) {
	n, err := z.Reader.Read(p)
	return n, z.explain(err)
}

func (z *xzReader) explain(err error) error {
	switch {
	case err == io.EOF && !z.stored.isFooter(): //nolint:errorlint // only a bare io.EOF is a clean end
		return io.ErrUnexpectedEOF
	case errors.As(err, new(*lzma.ErrDictSize)):
		return fmt.Errorf("%w of %s, or is corrupt", ErrWindow, humanize.IBytes(z.maxWindow))
	case failed(err) && strings.HasPrefix(err.Error(), "xz: "):
		return errors.New(strings.TrimPrefix(err.Error(), "xz: "))
	}
	return err
}

// xzFooterSize is that of a stream's footer: a checksum, the six bytes that it covers, and "YZ".
const xzFooterSize = 12

// An xzEnd remembers the last bytes that were read, apart from the zeros with which a file may be padded.
type xzEnd struct {
	r     io.Reader
	last  []byte
	zeros int // after last
}

func (e *xzEnd) Read(p []byte) (int, error) {
	n, err := e.r.Read(p)
	solid := bytes.TrimRight(p[:n], "\x00")
	if len(solid) > 0 {
		e.last = append(e.last, make([]byte, min(e.zeros, xzFooterSize))...)
		e.last = append(e.last, solid[max(len(solid)-xzFooterSize, 0):]...)
		e.last, e.zeros = e.last[max(len(e.last)-xzFooterSize, 0):], 0
	}
	e.zeros += n - len(solid)
	return n, err
}

func (e *xzEnd) isFooter() bool {
	return len(e.last) == xzFooterSize && string(e.last[10:]) == "YZ" &&
		binary.LittleEndian.Uint32(e.last) == crc32.ChecksumIEEE(e.last[4:10])
}

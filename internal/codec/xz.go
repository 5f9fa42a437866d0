package codec

import (
	"errors"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/mikelolasagasti/xz"
)

// An xzReader words the library's errors as the other layers do.
type xzReader struct {
	decoder   *xz.Reader
	maxWindow uint64
}

func newXZReader(src io.Reader, maxWindow uint64) (io.Reader, error) {
	decoder, err := xz.NewReader(src, uint32(min(maxWindow, math.MaxUint32)))
	z := xzReader{decoder, maxWindow}
	return z, z.explain(err)
}

func (z xzReader) Read(p []byte) (int, error) {
	n, err := z.decoder.Read(p)
	return n, z.explain(err)
}

func (z xzReader) explain(err error) error {
	switch {
	case errors.Is(err, xz.ErrBuf):
		return io.ErrUnexpectedEOF
	case errors.Is(err, xz.ErrMemlimit):
		return fmt.Errorf("%w of %s, or is corrupt", ErrWindow, humanize.IBytes(z.maxWindow))
	case failed(err) && strings.HasPrefix(err.Error(), "xz: "):
		return errors.New(strings.TrimPrefix(err.Error(), "xz: "))
	}
	return err
}

package codec

import (
	"errors"
	"fmt"
	"io"

	"github.com/dustin/go-humanize"

	"github.com/weir-streams/weir/internal/codec/xz"
)

// An xzReader words a window that is too large as zstd's reader does.
type xzReader struct {
	decoder   *xz.Reader
	maxWindow uint64
}

func newXZReader(src io.Reader, maxWindow uint64) io.Reader {
	return xzReader{xz.NewReader(src, maxWindow), maxWindow}
}

func (z xzReader) Read(p []byte) (int, error) {
	n, err := z.decoder.Read(p)
	if errors.Is(err, xz.ErrWindow) {
		err = fmt.Errorf("%w of %s", ErrWindow, humanize.IBytes(z.maxWindow))
	}
	return n, err
}

package codec

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/dustin/go-humanize"
	"github.com/klauspost/compress/zstd"
)

// ErrWindow is wrapped by the error for a zstd frame that asks for more than Options.MaxWindow.
var ErrWindow = errors.New("a frame needs a window over the limit")

type zstdReader struct {
	*zstd.Decoder
	maxWindow uint64
}

func newZstdReader(src io.Reader, maxWindow int64) (zstdReader, error) {
	limit := uint64(cmp.Or(maxWindow, 2<<30))
	d, err := zstd.NewReader(bufio.NewReader(src),
		zstd.WithDecoderConcurrency(1), // no goroutines, and no reading ahead
		zstd.WithDecoderLowmem(false),  // which would move the whole window for each megabyte
		zstd.WithDecoderMaxWindow(limit))
	return zstdReader{d, limit}, err
}

func (z zstdReader) Read(p []byte) (int, error) {
	n, err := z.Decoder.Read(p)
	switch {
	case errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded):
		err = fmt.Errorf("%w of %s, or is corrupt", ErrWindow, humanize.IBytes(z.maxWindow))
	case errors.Is(err, zstd.ErrMagicMismatch):
		err = errors.New("other data follows the last frame")
	}
	return n, err
}

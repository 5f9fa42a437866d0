package codec

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/dustin/go-humanize"
	"github.com/klauspost/compress/zstd"
)

// ErrWindow is wrapped by the error for zstd or xz data that asks for more than Options.MaxWindow.
var ErrWindow = errors.New("a frame needs a window over the limit")

type zstdReader struct {
	decoder   *zstd.Decoder
	stored    *bufio.Reader
	maxWindow uint64
}

// spareZstdReaders saves a run over many small files from making tables and a window for each.
var spareZstdReaders sync.Pool

func newZstdReader(src io.Reader, maxWindow uint64) (*zstdReader, error) {
	z, ok := spareZstdReaders.Get().(*zstdReader)
	if !ok || z.maxWindow != maxWindow {
		decoder, err := zstd.NewReader(nil,
			zstd.WithDecoderConcurrency(1), // no goroutines, and no reading ahead
			zstd.WithDecoderLowmem(false),  // which would move the whole window for each megabyte
			zstd.WithDecoderMaxWindow(maxWindow))
		if err != nil {
			return nil, err
		}
		z = &zstdReader{decoder, bufio.NewReader(nil), maxWindow}
	}
	return z, z.reset(src)
}

func (z *zstdReader) reset(src io.Reader) error {
	z.stored.Reset(src)
	return z.decoder.Reset(z.stored)
}

func (z *zstdReader) release() {
	z.stored.Reset(nil)
	spareZstdReaders.Put(z)
}

func (z *zstdReader) Read(p []byte) (int, error) {
	n, err := z.decoder.Read(p)
	switch {
	case errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded):
		err = fmt.Errorf("%w of %s, or is corrupt", ErrWindow, humanize.IBytes(z.maxWindow))
	case errors.Is(err, zstd.ErrMagicMismatch):
		err = errors.New("other data follows the last frame")
	}
	return n, err
}

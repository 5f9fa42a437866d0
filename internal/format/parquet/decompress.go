package parquet

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"io"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"
)

// A decompressor fills all of dst from all of src.
type decompressor func(dst, src []byte) error

var errWrongSize = errors.New("it is not of the stated size")

// decompressorFor returns nil for pages that are not compressed.
func decompressorFor(codec format.CompressionCodec) (decompressor, error) {
	switch codec {
	case format.Uncompressed:
		return nil, nil //nolint:nilnil // see above
	case format.Snappy:
		return unsnappy, nil
	case format.Gzip:
		return gunzip, nil
	case format.Brotli:
		return func(dst, src []byte) error { return readExactly(dst, brotli.NewReader(bytes.NewReader(src))) }, nil
	case format.Zstd:
		return unzstd, nil
	case format.Lz4Raw:
		return unlz4, nil
	case format.Lz4:
		return unlz4Legacy, nil
	case format.LZO:
		return nil, unsupported("LZO compression")
	}
	return nil, unsupported("the compression codec %d", codec)
}

func checkSize(got int, dst []byte, err error) error {
	if err == nil && got != len(dst) {
		return errWrongSize
	}
	return err
}

func unsnappy(dst, src []byte) error {
	size, err := s2.DecodedLen(src)
	if err := checkSize(size, dst, err); err != nil {
		return err
	}
	_, err = s2.Decode(dst, src)
	return err
}

func gunzip(dst, src []byte) error {
	r, err := gzip.NewReader(bytes.NewReader(src))
	if err != nil {
		return err
	}
	return readExactly(dst, r)
}

// readExactly also reads the end of r, where a checksum may be.
func readExactly(dst []byte, r io.Reader) error {
	if _, err := io.ReadFull(r, dst); err != nil {
		return err
	}
	more, err := io.Copy(io.Discard, io.LimitReader(r, 1))
	return checkSize(len(dst)+int(more), dst, err)
}

var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true))
})

func unzstd(dst, src []byte) error {
	d, err := zstdDecoder()
	if err != nil {
		return err
	}
	out, err := d.DecodeAll(src, dst[:0])
	copy(dst, out) // which does nothing unless the decoder moved it
	return checkSize(len(out), dst, err)
}

func unlz4(dst, src []byte) error {
	n, err := lz4.UncompressBlock(src, dst)
	return checkSize(n, dst, err)
}

// unlz4Legacy reads the codec that writers took in two ways: as Hadoop's blocks, each after its
// two sizes, or as one bare block.
func unlz4Legacy(dst, src []byte) error {
	out, in := dst, src
	for len(in) >= 8 {
		size, packed := int64(binary.BigEndian.Uint32(in)), int64(binary.BigEndian.Uint32(in[4:]))
		if size > int64(len(out)) || packed > int64(len(in)-8) || unlz4(out[:size], in[8:8+packed]) != nil {
			break
		}
		out, in = out[size:], in[8+packed:]
	}
	if len(out) == 0 && len(in) == 0 {
		return nil
	}
	return unlz4(dst, src)
}

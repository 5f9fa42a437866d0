package writer

import (
	"bytes"
	"cmp"
	"compress/gzip"

	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/format"

	"github.com/weir-streams/weir/internal/codec"
)

// A compressor appends src, compressed. It serves one goroutine.
type compressor func(dst, src []byte) []byte

// newCompressor takes a Compression that has been checked.
func newCompressor(c codec.Compression) compressor {
	switch c.Format {
	case codec.None:
		return func(dst, src []byte) []byte { return append(dst, src...) }
	case codec.Gzip:
		w, _ := gzip.NewWriterLevel(nil, cmp.Or(c.Level, gzip.DefaultCompression))
		return func(dst, src []byte) []byte {
			out := bytes.NewBuffer(dst) // which cannot fail
			w.Reset(out)
			_, _ = w.Write(src)
			_ = w.Close()
			return out.Bytes()
		}
	default:
	}
	z, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.EncoderLevelFromZstd(c.Level)), zstd.WithEncoderConcurrency(1),
		zstd.WithEncoderCRC(false), zstd.WithZeroFrames(true), zstd.WithWindowSize(1<<20), zstd.WithLowerEncoderMem(true))
	if err != nil {
		panic(err) // the options are valid
	}
	return func(dst, src []byte) []byte { return z.EncodeAll(src, dst) }
}

func codecOf(c codec.Compression) format.CompressionCodec {
	switch c.Format {
	case codec.None:
		return format.Uncompressed
	case codec.Gzip:
		return format.Gzip
	default:
		return format.Zstd
	}
}

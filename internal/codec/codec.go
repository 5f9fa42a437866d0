// Package codec turns stored bytes into UTF-8 text and text into stored bytes:
// age, gzip, zstd and text encodings, and for input also bzip2 and xz. It knows nothing of JSON.
//
// Input is recognised by its content (NewReader). Output is compressed piece
// by piece on any number of goroutines (Compressor), joined in order (Writer)
// and perhaps encrypted (Encrypt).
package codec

import (
	"errors"
	"fmt"
	"io"
	"strings"
)

// An Error is damage in, or a refusal by, one layer of an input. A failure of
// the underlying reader is never wrapped in one.
type Error struct {
	Layer string // "age", "gzip", "zstd", "bzip2", "xz", "tar", a text encoding, or a format that is recognised but not read
	Err   error
}

func (e *Error) Error() string {
	if errors.Is(e.Err, io.ErrUnexpectedEOF) {
		return e.Layer + ": the data is cut short"
	}
	return e.Layer + ": " + e.Err.Error()
}

func (e *Error) Unwrap() error { return e.Err }

// A Format is a way to compress.
type Format string

// The formats. The zero Format means None too.
const (
	None Format = "none"
	Gzip Format = "gzip"
	Zstd Format = "zstd"
)

// ForName tells what the ending of an output's name asks for: ".gz", ".gzip",
// ".zst" or ".zstd", and after that ".age".
func ForName(name string) (f Format, encrypted bool) {
	name, encrypted = strings.CutSuffix(strings.ToLower(name), ".age")
	switch {
	case strings.HasSuffix(name, ".gz"), strings.HasSuffix(name, ".gzip"):
		return Gzip, encrypted
	case strings.HasSuffix(name, ".zst"), strings.HasSuffix(name, ".zstd"):
		return Zstd, encrypted
	}
	return None, encrypted
}

// Ending is the ending of a file's name for f: "", ".gz" or ".zst".
func (f Format) Ending() string {
	switch f {
	case Gzip:
		return ".gz"
	case Zstd:
		return ".zst"
	default:
		return ""
	}
}

// Compression says how one output is compressed. The zero value is none.
type Compression struct {
	Format Format
	Level  int // as in the gzip and zstd commands; 0 is the default
}

// Check refuses an unknown format, and a level that the format does not have.
// The other methods need a Compression that passes it.
func (c Compression) Check() error {
	var most int
	switch c.Format {
	case "", None:
		return nil
	case Gzip:
		most = 9
	case Zstd:
		most = 22
	default:
		return fmt.Errorf("unknown compression %q: use gzip, zstd or none", c.Format)
	}
	if c.Level < 0 || c.Level > most {
		return fmt.Errorf("%s has levels 1 to %d, not %d", c.Format, most, c.Level)
	}
	return nil
}

// PieceSize is how much text to aim to give each call of Compress; 0 means
// that it does not matter. Any size gives a correct and small output, but the
// smaller a piece, the more of its work is left to the serial Writer.
func (c Compression) PieceSize() int {
	if c.Format == Gzip || c.Format == Zstd {
		return 512 << 10
	}
	return 0
}

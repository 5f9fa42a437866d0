package input

import (
	"bytes"
	"cmp"
	"errors"
	"io"

	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/internal/progress"
	"github.com/weir-streams/weir/internal/view"
	"github.com/weir-streams/weir/stream"
)

// A Piece is whole records of a file that is still growing.
type Piece struct {
	Name   string
	Origin string // the last element of Name, as it was before any rotation
	Start  []byte // the first bytes of the file's text, up to HeadSize, for a format that has a header
	Offset int64  // of Text in the file's text
	Lines  int64  // newlines before Offset
	Text   []byte
	View   view.View    // as the listing of its Tree gave it
	Slab   *stream.Slab // if not nil, holds just Text, and can become a block without a copy

	Repeated bool // an earlier run has had these records too, and they are read again for its open windows
}

// Release frees the Slab of a Piece that is not read as a File.
func (p Piece) Release() {
	if p.Slab != nil {
		p.Slab.Release()
	}
}

var errLongHeader = errors.New("the header of a file that is followed must lie within its first 64 KiB")

// File returns p as a file that was read as far as p.Offset before, and ends with p.Text. before is
// the bytes of the run's earlier pieces. The File takes p.Slab, and uses the bytes of p until its text
// is closed. So it must be read by a format that counts lines, which leaves no block in its file.
func (p Piece) File(before int64) *File {
	f := &File{
		Request: Request{Name: p.Name, View: p.View}, Label: p.Name, Size: p.Offset + int64(len(p.Text)),
		Before: before - p.Offset, From: Position{Offset: p.Offset, Lines: p.Lines}, origin: p.Origin, Repeated: p.Repeated,
	}
	t := &Text{File: f, detached: true, slab: p.Slab, at: pieceReader{p}, rest: bytes.NewReader(p.Text), decoded: codec.PlainReader()}
	t.stored.reading, t.stored.info.Size = new(progress.Gauge), f.Size
	t.holders.Store(1)
	if p.Offset > 0 {
		t.head, t.rest = p.Start[:len(p.Start):len(p.Start)], failedReader{io.EOF}
		if len(p.Start) == HeadSize {
			t.rest = failedReader{errLongHeader}
		}
	}
	f.early.text = t
	return f
}

// A pieceReader reads a Piece by the offsets of its file.
type pieceReader struct{ piece Piece }

func (r pieceReader) ReadAt(p []byte, offset int64) (int, error) {
	return bytes.NewReader(r.piece.Text).ReadAt(p, offset-r.piece.Offset)
}

// FormatName returns the name whose ending may tell the format. Rotation does not change it.
func (f *File) FormatName() string { return cmp.Or(f.origin, f.Label) }

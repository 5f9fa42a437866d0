package csv

import (
	"bytes"
	"errors"
	"io"

	"github.com/weir-streams/weir/internal/input"
)

// A headReader reads a text by peeking, for as long as that reaches, so that the text can still skip
// to an offset after the header has been read.
type headReader struct {
	text     *input.Text
	offset   int
	consumed bool // peeking did not reach, and the text has been read up to offset
}

func (r *headReader) Read(p []byte) (int, error) {
	if !r.consumed {
		head := r.text.Peek(func(head []byte) bool { return len(head) > r.offset })
		switch {
		case len(head) > r.offset:
			n := copy(p, head[r.offset:])
			r.offset += n
			return n, nil
		case len(head) < input.HeadSize:
			return 0, io.EOF // or a failure, which the rows meet in their turn
		}
		r.consumed = true
		if _, err := io.CopyN(io.Discard, r.text, int64(r.offset)); err != nil {
			return 0, err
		}
	}
	return r.text.Read(p)
}

// from returns the text from an offset on, given all that r has read. If near, the offset is within that.
func (r *headReader) from(read []byte, offset int64, near bool) (io.Reader, error) {
	skip := offset
	switch {
	case !r.consumed && !near:
		return r.text, r.text.SkipTo(offset)
	case r.consumed && offset <= int64(len(read)):
		return io.MultiReader(bytes.NewReader(read[offset:]), r.text), nil
	case r.consumed:
		skip -= int64(len(read))
	}
	_, err := io.CopyN(io.Discard, r.text, skip)
	return r.text, err
}

// WholeRecords implements format.Spanning. The header counts only together with a row.
func (f *Format) WholeRecords(p input.Piece) int {
	q := quoteState{dialect: dialect{',', '\n'}} // if the header is bad, reading will say so
	parser := headerParser{ReadOptions: f.ReadOptions, text: p.Start, full: true}
	header, err := parser.parse()
	switch {
	case errors.Is(err, errNeedMore) && len(p.Start) < input.HeadSize:
		return 0
	case err != nil:
		return q.lastRowEnd(p.Text)
	}
	q.dialect = header.dialect
	before := int(min(max(header.Size-p.Offset, 0), int64(len(p.Text))))
	if rows := q.lastRowEnd(p.Text[before:]); rows > 0 {
		return before + rows
	}
	return 0
}

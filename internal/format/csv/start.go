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

// WholeRows returns the length of the whole rows in text, which starts with a row or is the start of
// its file. head is the start of that file. Until it holds the whole header, there are none.
func (f *Format) WholeRows(head, text []byte) int {
	q := quoteState{dialect: dialect{',', '\n'}} // if the header is bad, reading will say so
	p := headerParser{ReadOptions: f.ReadOptions, text: head, full: true}
	h, err := p.parse()
	if err == nil {
		q.dialect = h.dialect
	} else if errors.Is(err, errNeedMore) && len(head) < input.HeadSize {
		return 0
	}
	return q.follow(text)
}

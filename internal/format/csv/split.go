package csv

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"github.com/weir-streams/weir/internal/cut"
)

// A splitter cuts the rows of one table into blocks. It is a [cut.Cutter].
type splitter struct {
	header  *header
	options cut.Options // Offset and Line are those of buf
	reader  io.Reader
	err     error // of reader

	buf   []byte // read and not handed out; starts with a row
	quote quoteState
	total int64 // the offset of the last row, once that has proved to be a total; else 0
}

// newSplitter returns a splitter for r, which starts with a row. Of the options it uses those that
// are not for [cut.Records] alone. A TooLarge block stands for a row of one line, with its newline; a
// longer row that is too large is an error, since a stray quote may have joined good rows.
func (h *header) newSplitter(r io.Reader, o cut.Options) *splitter {
	return &splitter{header: h, options: o, reader: r, quote: quoteState{dialect: &h.dialect}}
}

// A runawayError is a quoted cell that takes in more lines than fit in a record.
type runawayError struct {
	Offset int64 // of its row
	Line   int64
	Text   []byte // the start of the row's first line
}

func (e *runawayError) Error() string {
	return "a quote opens in this row and is not closed within the limit on a record's size"
}

// Next returns the next block of whole rows.
func (s *splitter) Next() (cut.Block, error) {
	slab := s.options.Pool.Get()
	slab.Bytes = append(slab.Bytes, s.buf...)
	for {
		n := s.quote.lastRowEnd(slab.Bytes)
		if s.err == io.EOF { //nolint:errorlint // a wrapped EOF is a failure, not the end
			n = len(slab.Bytes)
		}
		n = s.holdTotal(slab.Bytes[:n])
		block := cut.Block{Slab: slab, Size: n, Offset: s.options.Offset, Line: s.options.Line}
		switch {
		case n > 0:
			s.pass(slab.Bytes, n)
			slab.Bytes = slab.Bytes[:n]
			return block, nil
		case s.err != nil:
			slab.Release()
			return cut.Block{}, s.err
		case len(slab.Bytes) > s.options.MaxRecord+len("\r"):
			return s.refuse(block)
		}
		slab.Bytes = s.fill(slab.Bytes)
	}
}

// holdTotal returns how many bytes of these whole rows can be handed out. A row that is labelled as a
// total waits until it is known whether it is the last.
func (s *splitter) holdTotal(rows []byte) int {
	start, found := s.header.totalAt(rows, s.options.Offset)
	switch {
	case !found:
	case s.err == nil && len(rows)-start <= s.options.MaxRecord:
		s.quote = quoteState{dialect: s.quote.dialect}
		return start
	case s.err == io.EOF: //nolint:errorlint // a wrapped EOF is a failure, not the end
		s.total = s.options.Offset + int64(start)
	}
	return len(rows)
}

// pass moves on by n bytes of text, and keeps the rest.
func (s *splitter) pass(text []byte, n int) {
	s.options.Offset += int64(n)
	if s.options.Line > 0 {
		s.options.Line += int64(bytes.Count(text[:n], []byte{s.header.dialect.newline}))
	}
	s.buf = append(s.buf[:0], text[n:]...)
	s.quote = quoteState{dialect: s.quote.dialect}
}

// fill appends a block's worth to text, or with Eager whatever has come.
func (s *splitter) fill(text []byte) []byte {
	size := s.options.BlockSize
	if cap(text)-len(text) < (size+1)/2 {
		text = slices.Grow(text, max(size, len(text)))
	}
	room := text[len(text):min(cap(text), len(text)+size)]
	n := 0
	for s.err == nil && n < len(room) && (n == 0 || !s.options.Eager) {
		var more int
		more, s.err = s.reader.Read(room[n:])
		n += more
	}
	return text[:len(text)+n]
}

// refuse passes over the row that block's slab begins, and leaves its head there.
func (s *splitter) refuse(block cut.Block) (cut.Block, error) {
	text, newline := block.Slab.Bytes, s.header.dialect.newline
	head := bytes.Clone(text[:min(len(text), s.options.MaxRecord, cut.HeadSize)])
	plain := *s.quote.dialect
	plain.lineWidth = 0 // the cells of a line that is not held cannot be counted
	state := quoteState{dialect: &plain}
	for {
		line, _, ended := bytes.Cut(text, []byte{newline})
		if ended {
			line = text[:len(line)+1]
		}
		if end := state.follow(line); end > 0 || !ended && errors.Is(s.err, io.EOF) {
			s.pass(text, len(line))
			break
		}
		if ended || s.err != nil {
			block.Slab.Release()
			if ended {
				head, _, _ = bytes.Cut(head, []byte{newline})
				s.err = &runawayError{Offset: block.Offset, Line: block.Line, Text: head}
			}
			s.buf = nil
			return cut.Block{}, s.err
		}
		// The two bytes before those that are yet to be followed tell whether a quote opens a cell.
		passed := max(state.pos-2, 0)
		s.options.Offset += int64(passed)
		state.pos -= passed
		text = s.fill(text[:copy(text, text[passed:])])
	}
	block.Slab.Bytes, block.Size, block.TooLarge = append(text[:0], head...), len(head), true
	return block, nil
}

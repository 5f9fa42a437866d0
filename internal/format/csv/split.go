package csv

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"github.com/weir-streams/weir/internal/cut"
)

// A Splitter cuts the rows of one table into blocks. It is a [cut.Cutter].
type Splitter struct {
	options cut.Options // Offset and Line are those of buf
	reader  io.Reader
	err     error // of reader

	buf   []byte // read and not handed out; starts with a row
	quote quoteState
}

// NewSplitter returns a Splitter for r, which starts with a row. Of the options it uses those that
// are not for [cut.Records] alone. A TooLarge block stands for a row of one line, with its newline; a
// longer row that is too large is an error, since a stray quote may have joined good rows.
func (h *Header) NewSplitter(r io.Reader, o cut.Options) *Splitter {
	return &Splitter{options: o, reader: r, quote: quoteState{dialect: h.dialect}}
}

// A RunawayError is a quoted cell that takes in more lines than fit in a record.
type RunawayError struct {
	Offset int64 // of its row
	Line   int64
	Text   []byte // the start of the row's first line
}

func (e *RunawayError) Error() string {
	return "a quote opens in this row and is not closed within the limit on a record's size"
}

// Next returns the next block of whole rows.
func (s *Splitter) Next() (cut.Block, error) {
	slab := s.options.Pool.Get()
	slab.Bytes = append(slab.Bytes, s.buf...)
	for {
		n := s.quote.lastRowEnd(slab.Bytes)
		if s.err == io.EOF { //nolint:errorlint // a wrapped EOF is a failure, not the end
			n = len(slab.Bytes)
		}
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

// pass moves on by n bytes of text, and keeps the rest.
func (s *Splitter) pass(text []byte, n int) {
	s.options.Offset += int64(n)
	if s.options.Line > 0 {
		s.options.Line += int64(bytes.Count(text[:n], []byte{s.quote.newline}))
	}
	s.buf = append(s.buf[:0], text[n:]...)
	s.quote = quoteState{dialect: s.quote.dialect}
}

// fill appends a block's worth to text, or with Eager whatever has come.
func (s *Splitter) fill(text []byte) []byte {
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
func (s *Splitter) refuse(block cut.Block) (cut.Block, error) {
	text, newline := block.Slab.Bytes, s.quote.newline
	head := bytes.Clone(text[:min(len(text), s.options.MaxRecord, cut.HeadSize)])
	state := quoteState{dialect: s.quote.dialect}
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
				s.err = &RunawayError{Offset: block.Offset, Line: block.Line, Text: head}
			}
			s.buf = nil
			return cut.Block{}, s.err
		}
		// The byte before those that are yet to be followed tells whether a quote opens a cell.
		passed := max(state.pos-1, 0)
		s.options.Offset += int64(passed)
		state.pos -= passed
		text = s.fill(text[:copy(text, text[passed:])])
	}
	block.Slab.Bytes, block.Size, block.TooLarge = append(text[:0], head...), len(head), true
	return block, nil
}

// A quoteState follows the quoting of a text that starts with a row, as the text grows.
type quoteState struct {
	dialect
	pos    int // followed up to here
	quoted bool
}

// lastRowEnd returns where the last whole row of text ends, or 0 if none ends in what is new.
//
// It follows only the end of the text if it can. An odd run of quotes that comes after an ordinary
// character either closes a cell or is text, so whatever came before, no quote is open after it.
func (q *quoteState) lastRowEnd(text []byte) int {
	for width := 1 << 10; len(text)-width > q.pos; width *= 16 {
		tail := quoteState{dialect: q.dialect, pos: q.afterClosingQuote(text, len(text)-width)}
		if end := tail.follow(text); end > 0 {
			return end
		}
	}
	return q.follow(text)
}

// afterClosingQuote returns the end of the first such run from p on, or len(text).
func (d dialect) afterClosingQuote(text []byte, p int) int {
	for {
		i := bytes.IndexByte(text[p:], '"')
		if i < 0 {
			return len(text)
		}
		start, before := p+i, text[p+i-1]
		p = len(text) - len(bytes.TrimLeft(text[start:], `"`))
		if (p-start)%2 == 1 && before != d.separator && before != d.newline && before != '"' {
			return p
		}
	}
}

// follow moves as far as is certain, and returns the end of the last row that it passed, or 0.
func (q *quoteState) follow(text []byte) (end int) {
	for q.pos < len(text) {
		at := len(text)
		if i := bytes.IndexByte(text[q.pos:], '"'); i >= 0 {
			at = q.pos + i
		}
		if !q.quoted {
			if i := bytes.LastIndexByte(text[q.pos:at], q.newline); i >= 0 {
				end = q.pos + i + 1
			}
		}
		q.pos = at + 1
		switch {
		case at == len(text) || q.quoted && at+1 == len(text): // the quote may be the first of two
			q.pos = at
			return end
		case !q.quoted:
			q.quoted = at == 0 || text[at-1] == q.separator || text[at-1] == q.newline
		case text[at+1] == '"':
			q.pos++
		default:
			q.quoted = false
		}
	}
	return end
}

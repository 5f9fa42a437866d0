package scan

import (
	"bytes"
	"io"
	"math"
	"slices"
)

// batchEntries keeps a batch's tape and text in the first-level cache until they are used.
const batchEntries = 768

// A Scanner reads the records of one text after another. It learns their layout as
// it goes, so it pays to keep it. The zero value is ready for Reset.
type Scanner struct {
	// OneLine forbids values that span lines, and makes an error take back
	// every record of its line.
	OneLine bool
	// Seq takes RS between records for white space, as in RFC 7464.
	Seq bool
	// Wanted is what needs entries in each record; nil is all of it. It may not change after the first scan.
	Wanted Selection

	text  []byte
	pos   int
	line  int // newlines before pos
	valid int // text is UTF-8 from pos to here, and no further

	layouts layouts
	marks   marks
	keys    keySets
	padded  []byte // for ScanSingle
}

// Reset starts on text, which holds whole records and must not change while the
// Scanner, or a Batch filled by it, is in use.
func (s *Scanner) Reset(text []byte) {
	if len(text) > MaxText {
		panic("scan: text is too long")
	}
	s.text, s.pos, s.line, s.valid = text, 0, 0, validUTF8(text)
	s.marks.reset()
}

// Lines returns the number of newlines passed: after io.EOF, all those of the text.
func (s *Scanner) Lines() int { return s.line }

// Scan fills b with the next few records, at least one. If there is none it returns
// io.EOF, or an *[Error], after which the Scanner stands at the start of the next line.
func (s *Scanner) Scan(b *Batch) error { return s.scan(b, batchEntries) }

// ScanAll is like Scan but takes every record up to the end or the next error.
func (s *Scanner) ScanAll(b *Batch) error { return s.scan(b, math.MaxInt32) }

func (s *Scanner) scan(b *Batch, enough int) error {
	if cap(b.Tape) > 1<<16 && cap(b.Tape) > len(s.text) {
		b.Tape = nil // left by a huge record
	}
	b.Text, b.Tape, b.Records = s.text, b.Tape[:0], b.Records[:0]
	for s.skipBetween() {
		if len(b.Tape) >= enough {
			if !s.OneLine || int(b.Records[len(b.Records)-1].Line) < s.line {
				break
			}
		} else if s.predict(b, enough) {
			continue
		}
		if err := s.parseNext(b); err != nil {
			return s.stopAt(b, err)
		}
	}
	if len(b.Records) == 0 {
		return io.EOF
	}
	return nil
}

// parseNext has the parser add the next record to b, and learns its layout. A bad record changes nothing.
func (s *Scanner) parseNext(b *Batch) *Error {
	root, start, line := len(b.Tape), s.pos, s.line
	if err := s.parse(b); err != nil {
		b.Tape, s.pos, s.line = b.Tape[:root], start, line
		return err
	}
	b.Records = append(b.Records, Record{Root: uint32(root), Line: uint32(line)})
	// The matcher leaves the end of a text to the parser, so texts of one record gain nothing from learning.
	if !s.keys.repeated && s.pos+margin <= len(s.text) {
		s.layouts.spanLines = s.layouts.spanLines || s.line > line
		s.layouts.learn(&b.Doc, root, s.Wanted)
	}
	return nil
}

// predict adds to b the records that the matcher recognises, and reports whether
// there was any.
func (s *Scanner) predict(b *Batch, enough int) bool {
	if s.OneLine && s.layouts.spanLines {
		s.layouts.forget()
	}
	if !s.layouts.worthTrying() {
		return false
	}
	before := len(b.Records)
	for room := 64; ; room = len(b.Tape) + 2*room {
		b.Tape, b.Records = slices.Grow(b.Tape, room), slices.Grow(b.Records, 16)
		m := matcher{
			text: s.text[:s.valid], steps: s.layouts.steps, tape: b.Tape, records: b.Records,
			pos: s.pos, line: s.line, enough: enough,
		}
		s.marks.match(&m)
		if s.layouts.spanLines {
			m.line = s.countLines(&m, before)
		}
		b.Tape, b.Records, s.pos, s.line = m.tape, m.records, m.pos, m.line
		found := len(b.Records) - before
		if m.stop != stopFull || found > 0 {
			s.layouts.score(found, m.stop == stopMiss)
			return found > 0
		}
	}
}

// countLines corrects the lines of the records that m has found, from the given one on, and returns
// the line on which m has stopped.
func (s *Scanner) countLines(m *matcher, first int) int {
	pos, line := s.pos, s.line
	for i := first; i < len(m.records); i++ {
		start := int(m.tape[m.records[i].Root].Start)
		pos, line = start, line+bytes.Count(s.text[pos:start], []byte{'\n'})
		m.records[i].Line = uint32(line)
	}
	return line + bytes.Count(s.text[pos:m.pos], []byte{'\n'})
}

// stopAt handles a bad record at s.pos. Good records before it are delivered first:
// the next scan then meets it again.
func (s *Scanner) stopAt(b *Batch, err *Error) error {
	if s.OneLine {
		s.pos = bytes.LastIndexByte(s.text[:s.pos], '\n') + 1
		for n := len(b.Records); n > 0 && int(b.Records[n-1].Line) == s.line; n-- {
			b.Tape, b.Records = b.Tape[:b.Records[n-1].Root], b.Records[:n-1]
		}
	}
	if len(b.Records) > 0 {
		return nil
	}
	err.Start, err.Line = s.pos, s.line
	if n := bytes.IndexByte(s.text[s.pos:], '\n'); n >= 0 {
		s.pos, s.line = s.pos+n+1, s.line+1
	} else {
		s.pos = len(s.text)
	}
	if s.valid < s.pos {
		s.valid = s.pos + validUTF8(s.text[s.pos:])
	}
	return err
}

// skipBetween moves to the next record and reports whether there is one.
func (s *Scanner) skipBetween() bool {
	const recordSeparator, byteOrderMark = 0x1e, "\ufeff"
	for ; s.pos < len(s.text); s.pos++ {
		switch c := s.text[s.pos]; {
		case c == '\n':
			s.line++
		case c == ' ' || c == '\r' || c == '\t' || c == recordSeparator && s.Seq:
		case c == byteOrderMark[0] && bytes.HasPrefix(s.text[s.pos:], []byte(byteOrderMark)):
			s.pos += len(byteOrderMark) - 1
		default:
			return true
		}
	}
	return false
}

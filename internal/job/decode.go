package job

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"github.com/weir-streams/weir/internal/cut"
	"github.com/weir-streams/weir/internal/scan"
	"github.com/weir-streams/weir/internal/store"
)

var newline = []byte{'\n'}

// A batch is valid records of one block. For raw input its tape only locates the lines.
type batch struct {
	scan.Batch
	block block
	start int // of Text, in the block
	lines int // newlines in the block before Text
}

// A decoder finds the good and the bad records of one block after another. The scanner is given a
// stretch at a time: the whole block, unless something in it has to be stepped over.
type decoder struct {
	*run
	scanner scan.Scanner
	all     bool // a batch takes as many records as it can

	block      block
	text       []byte
	start, end int // the stretch
	long       int // text[end:long] is a line that is too long
	lines      int // newlines before start; at the end, those of the block
}

// load returns the text of b. If the cutter left that in the file, it is read into buf.
func (r *run) load(b block, buf []byte) ([]byte, error) {
	if b.Slab != nil {
		return b.Slab.Bytes, nil
	}
	if b.last {
		return nil, nil
	}
	buf = slices.Grow(buf[:0], b.Size)[:b.Size]
	r.Monitor.reading.Add(1)
	n, err := b.source.at.ReadAt(buf, b.Offset)
	r.Monitor.reading.Add(-1)
	if n == b.Size {
		return buf, nil
	} else if errors.Is(err, io.EOF) {
		err = store.ErrChanged
	}
	return nil, &InputError{Name: b.source.label, Err: err}
}

func (d *decoder) reset(b block, text []byte) {
	d.block, d.text, d.start, d.lines = b, text, 0, 0
	d.scanner.OneLine, d.scanner.Seq = b.source.byLine, d.Read.Seq
	if mark := "\ufeff"; d.Read.Raw && b.Offset == 0 && !b.TooLarge && bytes.HasPrefix(text, []byte(mark)) {
		d.start = len(mark)
	}
	d.moveTo(d.start)
}

// moveTo starts a stretch at i.
func (d *decoder) moveTo(i int) {
	d.lines += bytes.Count(d.text[d.start:i], newline)
	d.start, d.end, d.long = i, len(d.text), len(d.text)
	if d.block.source.byLine {
		start, end := cut.LongLine(d.text[i:], d.maxRecord)
		d.end, d.long = i+start, i+end
	}
	if !d.Read.Raw {
		d.scanner.Reset(d.text[d.start:d.end])
	}
}

// next fills b with the block's next records, or returns the next bad one. At the end of the block
// more is false.
func (d *decoder) next(b *batch) (bad *fault, more bool) {
	b.block, b.start, b.lines = d.block, d.start, d.lines
	if d.block.TooLarge {
		return d.refused(b)
	}
	if d.Read.Raw && d.start < d.end {
		return d.splitLines(b), true
	}
	if !d.Read.Raw {
		var err error
		if d.all {
			err = d.scanner.ScanAll(&b.Batch)
		} else {
			err = d.scanner.Scan(&b.Batch)
		}
		if err == nil {
			return d.checkSizes(b), true
		} else if invalid, ok := errors.AsType[*scan.Error](err); ok {
			return d.invalid(invalid), true
		}
		d.lines, d.start = d.lines+d.scanner.Lines(), d.end
	}
	if d.end == d.long {
		return nil, false
	}
	bad = d.oversized(d.end, d.lines, d.text[d.end:d.long])
	d.moveTo(d.long)
	return bad, true
}

// refused is next for a block that holds the head of a record that is too large.
func (d *decoder) refused(b *batch) (bad *fault, more bool) {
	if d.start == len(d.text) {
		return nil, false
	}
	bad = d.oversized(0, 0, d.text)
	if !d.block.source.byLine {
		// Junk is better named as such, as it is when it fits in a block.
		invalid, ok := errors.AsType[*scan.Error](d.scanner.Scan(&b.Batch))
		if ok && invalid.At < len(d.text)-utf8.UTFMax {
			bad = d.invalid(invalid)
			bad.Cut = true
		}
	}
	d.start, d.lines = len(d.text), 1
	return bad, true
}

// checkSizes ends b before its first record that is too large, or returns that if it comes first.
func (d *decoder) checkSizes(b *batch) *fault {
	if len(b.Text) <= d.maxRecord || d.block.source.byLine {
		return nil
	}
	for i, record := range b.Records {
		text, at := b.Source(i), d.start+b.Offset(i)
		switch {
		case len(text) <= d.maxRecord:
			continue
		case i > 0:
			b.Records = b.Records[:i]
			d.moveTo(at)
			return nil
		}
		bad := d.oversized(at, d.lines+int(record.Line), text)
		d.moveTo(at + len(text))
		return bad
	}
	return nil
}

// splitLines is a scan of raw input.
func (d *decoder) splitLines(b *batch) *fault {
	const most = 1024
	text := d.text[d.start:d.end]
	b.Text, b.Tape, b.Records = text, b.Tape[:0], b.Records[:0]
	pos := 0
	for pos < len(text) && (d.all || len(b.Records) < most) {
		line, _, ended := bytes.Cut(text[pos:], newline)
		end, next := pos+len(line), min(pos+len(line)+1, len(text))
		if !utf8.Valid(line) {
			if pos > 0 {
				break
			}
			bad := d.block.fault(d.start, d.lines, cut.TrimLineEnd(line), CauseNotUTF8, errors.New("the line is not valid UTF-8"))
			d.start += next
			if ended {
				d.lines++
			}
			return bad
		}
		if d.Read.Slurp {
			end = next
		}
		b.Records = append(b.Records, scan.Record{Root: uint32(len(b.Tape)), Line: uint32(len(b.Tape))})
		b.Tape = append(b.Tape, scan.Entry{Start: uint32(pos), End: uint32(end)})
		pos = next
		if ended {
			d.lines++
		}
	}
	d.start += pos
	return nil
}

// invalid describes the record that the scanner refused, the same way wherever the block ends.
func (d *decoder) invalid(e *scan.Error) *fault {
	start, line := d.start+e.Start, d.lines+e.Line
	text, at := d.text[start:d.end], e.At-e.Start
	if d.block.source.byLine {
		text, _, _ = bytes.Cut(text, newline)
		var err error = e
		if e.Cause == scan.Unfinished && d.Rejects == nil {
			err = fmt.Errorf("%w; shards need one record a line, so if its values span lines, pass the input through `weir .` first", e)
		}
		return d.block.fault(start, line, cut.TrimLineEnd(text), causeOf(e), err)
	}
	if d.Read.Each != "" {
		// The walk has seen to it that an element's brackets balance.
		text = text[:cut.ValueEnd(text)]
		defer d.moveTo(start + len(text))
	} else if cut.Unclosed(text, at) {
		var again scan.Scanner
		again.Reset(text[:at])
		if unfinished, ok := errors.AsType[*scan.Error](again.Scan(&scan.Batch{})); ok {
			e, text = unfinished, text[:at]
		}
	} else if i := bytes.IndexByte(text[at:], '\n'); i >= 0 {
		text = text[:at+i]
	}
	text = bytes.TrimRight(text, " \t\r\n")
	at = min(at, len(text))
	if at > d.maxRecord {
		return d.oversized(start, line, text)
	}
	bad := d.block.fault(start, line, text, causeOf(e), e)
	bad.below = int64(bytes.Count(text[:at], newline))
	return bad
}

func causeOf(e *scan.Error) Cause {
	switch e.Cause {
	case scan.Unfinished:
		return CauseUnfinished
	case scan.NotUTF8:
		return CauseNotUTF8
	case scan.TooDeep:
		return CauseTooDeep
	default:
		return CauseSyntax
	}
}

func (d *decoder) oversized(at, line int, text []byte) *fault {
	bad := d.block.fault(at, line, beginning(text, min(d.maxRecord, headSize)), CauseTooLarge, d.tooLarge("the record"))
	bad.Cut = true
	return bad
}

func (p *plan) tooLarge(what string) error {
	return fmt.Errorf("%s is too large: over the limit of %s", what, humanize.IBytes(uint64(p.maxRecord)))
}

// beginning returns at most n bytes of text, and no part of a character at their end.
func beginning(text []byte, n int) []byte {
	text = text[:min(n, len(text))]
	for i := len(text) - 1; i >= 0 && i > len(text)-utf8.UTFMax; i-- {
		if utf8.RuneStart(text[i]) && !utf8.FullRune(text[i:]) {
			return text[:i]
		}
	}
	return text
}

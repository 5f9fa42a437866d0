package format

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/weir-streams/weir/internal/cut"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/option"
	"github.com/weir-streams/weir/internal/scan"
)

const recordSeparator = 0x1e

// A jsonDecoder gives its scanner a stretch of the block at a time: all of it, unless something in it
// has to be stepped over.
type jsonDecoder struct {
	format    *JSON
	maxRecord int
	scanner   scan.Scanner

	block      *Block
	text       []byte
	whole      bool
	byLine     bool
	start, end int // the stretch
	longEnd    int // text[end:longEnd] is a line that is too long
	lines      int // newlines before start; at the end, those of the block
}

// NewDecoder implements Format.
func (j *JSON) NewDecoder(sizes Sizes) Decoder {
	d := &jsonDecoder{format: j, maxRecord: sizes.MaxRecord}
	if j.Needs != nil {
		d.scanner.Wanted = j.Needs().Selection()
	}
	return d
}

func (d *jsonDecoder) Reset(b *Block, text []byte, whole bool) {
	d.block, d.text, d.whole, d.start, d.lines = b, text, whole, 0, 0
	d.byLine = b != nil && d.format.byLine(b.File) && b.Detail != spanning{}
	if b != nil && b.Array() != nil {
		d.lines = b.Array().skipped
	}
	d.scanner.OneLine, d.scanner.Seq = d.byLine, d.format.Seq
	d.moveTo(0)
}

func (d *jsonDecoder) Lines() int { return d.lines }

// moveTo starts a stretch at i.
func (d *jsonDecoder) moveTo(i int) {
	d.lines += bytes.Count(d.text[d.start:i], newline)
	d.start, d.end, d.longEnd = i, len(d.text), len(d.text)
	if d.byLine {
		start, end := cut.LongLine(d.text[i:], d.maxRecord)
		d.end, d.longEnd = i+start, i+end
	}
	d.scanner.Reset(d.text[d.start:d.end])
}

func (d *jsonDecoder) Next(b *Batch) (*BadRecord, error) {
	b.Start, b.LinesBefore = d.start, d.lines
	if d.block.Detail == (noArray{}) {
		return d.refuseValue()
	}
	if d.block.TooLarge {
		return d.refuseBlock(b)
	}
	var err error
	if d.whole {
		err = d.scanner.ScanAll(&b.Scanned)
	} else {
		err = d.scanner.Scan(&b.Scanned)
	}
	if err == nil {
		return d.checkSizes(&b.Scanned), nil
	}
	if invalid, ok := errors.AsType[*scan.Error](err); ok {
		return d.describe(invalid), nil
	}
	d.lines, d.start = d.lines+d.scanner.Lines(), d.end
	if d.end == d.longEnd {
		return nil, io.EOF
	}
	bad := d.block.Oversized(d.end, d.lines, d.text[d.end:d.longEnd], d.maxRecord)
	d.moveTo(d.longEnd)
	return bad, nil
}

// refuseBlock is Next for a block that holds the head of a record that is too large.
func (d *jsonDecoder) refuseBlock(b *Batch) (*BadRecord, error) {
	if d.start == len(d.text) {
		return nil, io.EOF
	}
	bad := d.block.Oversized(0, d.lines, d.text, d.maxRecord)
	if !d.byLine {
		// Junk is better named as such, as it is when it fits in a block.
		invalid, ok := errors.AsType[*scan.Error](d.scanner.Scan(&b.Scanned))
		if ok && invalid.At < len(d.text)-utf8.UTFMax {
			bad = d.describe(invalid)
			bad.Cut = true
		}
	}
	d.start, d.lines = len(d.text), 1
	return bad, nil
}

// refuseValue is Next for a block that holds a value with no array to take records from.
func (d *jsonDecoder) refuseValue() (*BadRecord, error) {
	if d.start == len(d.text) {
		return nil, io.EOF
	}
	record := d.text
	if d.block.TooLarge {
		record = beginning(record, input.HeadSize)
	}
	bad := d.block.Bad(0, 0, record, fault.CauseNoArray, d.format.Each.missing())
	bad.Cut = d.block.TooLarge
	d.moveTo(len(d.text))
	return bad, nil
}

// checkSizes ends b before its first record that is too large, or returns that if it comes first.
func (d *jsonDecoder) checkSizes(b *scan.Batch) *BadRecord {
	if len(b.Text) <= d.maxRecord || d.byLine {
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
		bad := d.block.Oversized(at, d.lines+int(record.Line), text, d.maxRecord)
		d.moveTo(at + len(text))
		return bad
	}
	return nil
}

// describe returns the record that the scanner refused, the same wherever the block ends.
func (d *jsonDecoder) describe(e *scan.Error) *BadRecord {
	start, line := d.start+e.Start, d.lines+e.Line
	text, at := d.text[start:d.end], e.At-e.Start
	if d.byLine {
		text, _, _ = bytes.Cut(text, newline)
		var err error = e
		if e.Cause == scan.Unfinished && !d.format.Diverting {
			err = inShard(e)
		}
		return d.invalid(start, line, cut.TrimLineEnd(text), e, err)
	}
	if d.format.Each != nil {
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
		return d.block.Oversized(start, line, text, d.maxRecord)
	}
	bad := d.invalid(start, line, text, e, e)
	bad.Below = int64(bytes.Count(text[:at], newline))
	return bad
}

// inShard adds advice to the error of a record that does not end on its line.
func inShard(err error) error {
	return fmt.Errorf("%w; shards need one record a line, so if its values span lines, pass the input through `weir .` first", err)
}

var errSequence = option.Errorf("invalid JSON: the record begins with RS, as in json-seq, which needs %v", option.Seq)

func (d *jsonDecoder) invalid(start, line int, record []byte, e *scan.Error, words error) *BadRecord {
	cause := causeOf(e, record)
	if cause == fault.CauseSequence && d.format.Seq {
		cause = fault.CauseSyntax
	} else if cause == fault.CauseSequence {
		words = errSequence
	}
	return d.block.Bad(start, line, record, cause, words)
}

func causeOf(e *scan.Error, record []byte) fault.Cause {
	switch {
	case e.Cause == scan.Unfinished:
		return fault.CauseUnfinished
	case e.Cause == scan.NotUTF8:
		return fault.CauseNotUTF8
	case e.Cause == scan.TooDeep:
		return fault.CauseTooDeep
	case len(record) > 0 && record[0] == recordSeparator:
		return fault.CauseSequence
	}
	return fault.CauseSyntax
}

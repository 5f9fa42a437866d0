package format

import (
	"bytes"
	"context"
	"errors"
	"io"
	"unicode/utf8"

	"github.com/weir-streams/weir/internal/cut"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/scan"
)

// Lines is the format in which each line is a string. It claims every file.
type Lines struct {
	KeepNewline bool // a string ends with its line's newline, so that the strings add up to the text
	CountLines  bool // as in JSON
}

// Claims implements Format.
func (*Lines) Claims(*input.Text) bool { return true }

// Split implements Format.
func (l *Lines) Split(_ context.Context, text *input.Text, sizes Sizes) (Splitter, error) {
	if !hasRecords(text, text.Plain()) {
		return Empty{}, nil
	}
	return splitRecords(text, sizes, cut.Options{Lines: true}, l.CountLines)
}

// NewDecoder implements Format.
func (l *Lines) NewDecoder(sizes Sizes) Decoder {
	return &lineDecoder{keepNewline: l.KeepNewline, maxRecord: sizes.MaxRecord}
}

type lineDecoder struct {
	keepNewline bool
	maxRecord   int

	block *Block
	text  []byte
	whole bool
	start int // of the next line
	lines int // newlines before start
}

func (d *lineDecoder) Reset(b *Block, text []byte, whole bool) {
	const byteOrderMark = "\ufeff"
	d.block, d.text, d.whole, d.start, d.lines = b, text, whole, 0, 0
	if b != nil && b.Offset == 0 && !b.TooLarge && bytes.HasPrefix(text, []byte(byteOrderMark)) {
		d.start = len(byteOrderMark)
	}
}

func (d *lineDecoder) Lines() int { return d.lines }

func (d *lineDecoder) Next(b *Batch) (*BadRecord, error) {
	const linesInCache = 1024
	if d.start == len(d.text) {
		return nil, io.EOF
	}
	if d.block.TooLarge {
		d.start, d.lines = len(d.text), 1
		return d.block.Oversized(0, 0, d.text, d.maxRecord), nil
	}
	b.Strings, b.Start, b.LinesBefore = true, d.start, d.lines
	s := &b.Scanned
	s.Text, s.Tape, s.Records = d.text[d.start:], s.Tape[:0], s.Records[:0]
	for d.start < len(d.text) && (d.whole || len(s.Records) < linesInCache) {
		line, _, ended := bytes.Cut(d.text[d.start:], newline)
		tooLong := len(line) > d.maxRecord && len(cut.TrimLineEnd(line)) > d.maxRecord
		if tooLong || !utf8.Valid(line) {
			if len(s.Records) > 0 {
				break // it comes first in the next call
			}
			bad := d.refuse(line, tooLong)
			d.pass(line, ended)
			return bad, nil
		}
		start := d.start - b.Start
		d.pass(line, ended)
		end := start + len(line)
		if d.keepNewline {
			end = d.start - b.Start
		}
		s.Records = append(s.Records, scan.Record{Root: uint32(len(s.Tape)), Line: uint32(len(s.Tape))})
		s.Tape = append(s.Tape, scan.Entry{Start: uint32(start), End: uint32(end)})
	}
	return nil, nil
}

func (d *lineDecoder) pass(line []byte, ended bool) {
	d.start += len(line)
	if ended {
		d.start++
		d.lines++
	}
}

func (d *lineDecoder) refuse(line []byte, tooLong bool) *BadRecord {
	if tooLong {
		return d.block.Oversized(d.start, d.lines, line, d.maxRecord)
	}
	return d.block.Bad(d.start, d.lines, cut.TrimLineEnd(line), fault.CauseNotUTF8, errors.New("the line is not valid UTF-8"))
}

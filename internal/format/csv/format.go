package csv

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/weir-streams/weir/internal/cut"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/input"
)

// Format is the [format.Format] of tables.
type Format struct {
	ReadOptions
	// Ending, if set, limits the format to the files whose names promise it.
	Ending format.Name

	warned sync.Once
}

// Claims implements format.Format. JSON under the name of a table is left to be read as JSON.
func (f *Format) Claims(text *input.Text) bool {
	return f.Ending == "" || format.ByEnding(text.File.FormatName()) == f.Ending && !format.OpensWithJSON(text)
}

// Split implements format.Format.
func (f *Format) Split(_ context.Context, text *input.Text, sizes format.Sizes) (format.Splitter, error) {
	file := text.File
	if r := file.Request.Range; r != nil && (r.Start > 0 || r.End == 0) {
		return format.Empty{}, nil
	}
	head := &headReader{text: text}
	header, read, err := ReadHeader(head, f.ReadOptions, sizes.MaxRecord)
	if err != nil {
		return nil, headerFailure(file, err, sizes.MaxRecord)
	}
	if header.padded != "" && sizes.Warn != nil {
		f.warned.Do(func() {
			sizes.Warn(fmt.Sprintf("%s: the column %q has a space at one end of its name; spaces in a table are kept", file.Label, header.padded))
		})
	}
	o := cut.Options{
		Pool: sizes.Slabs, BlockSize: sizes.Block, MaxRecord: sizes.MaxRecord, Eager: text.Live(),
		Offset: header.Size, Line: header.Lines + 1,
	}
	if file.From.Offset > header.Size {
		o.Offset, o.Line = file.From.Offset, file.From.Lines+1
	}
	rest, err := head.from(read, o.Offset, file.From.Offset == 0)
	if err != nil {
		return nil, err
	}
	return &fileSplitter{rows: header.NewSplitter(rest, o), header: header, text: text}, nil
}

func headerFailure(file *input.File, err error, maxRecord int) error {
	bad, ok := errors.AsType[*HeaderError](err)
	if !ok {
		return err
	}
	failure := &fault.RecordError{File: file.Label, Line: bad.Line, Cause: causeOf(bad.Err), Err: bad.Err, Record: bad.Text, Between: true}
	if errors.Is(err, ErrTooLarge) {
		failure.Err = fault.TooLarge("the header", maxRecord)
	}
	return failure
}

func causeOf(err error) fault.Cause {
	switch {
	case errors.Is(err, ErrNotUTF8):
		return fault.CauseNotUTF8
	case errors.Is(err, ErrTooLarge):
		return fault.CauseLongRow
	}
	return fault.CauseRow
}

// A fileSplitter is the format.Splitter of one file.
type fileSplitter struct {
	rows   *Splitter
	header *Header
	text   *input.Text
}

func (s *fileSplitter) Next() (format.Block, error) {
	rows, err := s.rows.Next()
	if runaway, ok := errors.AsType[*RunawayError](err); ok {
		err = &fault.RecordError{
			File: s.text.File.Label, Line: runaway.Line, Offset: runaway.Offset,
			Cause: fault.CauseRow, Err: runaway, Record: runaway.Text, Between: true,
		}
	}
	block := format.FromCut(rows, s.text)
	block.Detail = s.header
	return block, err
}

// NewDecoder implements format.Format.
func (*Format) NewDecoder(sizes format.Sizes) format.Decoder {
	return &blockDecoder{maxRecord: min(sizes.MaxRecord, maxRow)}
}

// A blockDecoder is a Decoder as a format.Decoder.
type blockDecoder struct {
	maxRecord int
	rows      Decoder
	spans     []Span

	block   *format.Block
	text    []byte
	refused bool // the block is the head of a row that is too large, and that has been said
}

func (d *blockDecoder) Reset(b *format.Block, text []byte, whole bool) {
	d.block, d.text, d.refused = b, text, false
	if b == nil {
		d.rows = Decoder{}
		return
	}
	d.rows.LargeBatches = whole
	d.rows.Reset(b.Detail.(*Header), text, d.maxRecord)
}

// Lines counts the header's lines with the first block.
func (d *blockDecoder) Lines() int {
	lines := d.rows.Lines()
	if d.block.TooLarge {
		lines = 1
	}
	if header := d.rows.header; d.block.Offset == header.Size {
		lines += int(header.Lines)
	}
	return lines
}

func (d *blockDecoder) Next(b *format.Batch) (*format.BadRecord, error) {
	if d.refused {
		return nil, io.EOF
	}
	if d.block.TooLarge {
		d.refused = true
		return d.oversized(0, 0, d.text), nil
	}
	var err error
	b.Scanned.Text = b.Written
	d.spans, err = d.rows.Next(&b.Scanned, d.spans[:0])
	b.Written = b.Scanned.Text
	if row, ok := errors.AsType[*RowError](err); ok {
		return d.refuse(row), nil
	}
	for i, span := range d.spans {
		b.Origins = append(b.Origins, format.Origin{
			Text: d.text[span.Start:span.End], Start: int(span.Start), LinesBefore: int(b.Scanned.Records[i].Line),
		})
	}
	return nil, err
}

func (d *blockDecoder) refuse(row *RowError) *format.BadRecord {
	text := d.text[row.Start:row.End]
	if errors.Is(row, ErrTooLarge) {
		return d.oversized(int(row.Start), row.Line, text)
	}
	bad := d.block.Bad(int(row.Start), row.Line, text, causeOf(row.Err), row.Err)
	bad.Below = int64(row.Below)
	return bad
}

func (d *blockDecoder) oversized(at, newlines int, row []byte) *format.BadRecord {
	bad := d.block.Oversized(at, newlines, row, d.maxRecord)
	bad.Cause = fault.CauseLongRow
	return bad
}

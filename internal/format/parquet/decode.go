package parquet

import (
	"bytes"
	"errors"
	"io"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/scan"
)

// cachedText is how much JSON stays in a core's cache between being printed and being used.
const cachedText = 32 << 10

var newline = []byte{'\n'}

// NewDecoder implements format.Format.
func (*Input) NewDecoder(sizes format.Sizes) format.Decoder { return &blockDecoder{sizes: sizes} }

// A blockDecoder prints a stretch of rows as lines of JSON, and scans them.
type blockDecoder struct {
	sizes   format.Sizes
	rows    Decoder
	scanner scan.Scanner

	block   *format.Block
	stretch int    // bytes to print at a time
	rest    []byte // printed rows that no batch has had yet; they are in no batch's buffer
	lines   int    // rows that are done
}

func (d *blockDecoder) Reset(b *format.Block, _ []byte, whole bool) {
	d.block, d.rest, d.lines = b, nil, 0
	if b == nil {
		d.rows = Decoder{}
		return
	}
	d.stretch = cachedText
	if whole {
		d.stretch = 2 * d.sizes.Block
	}
	d.stretch = min(d.stretch, d.sizes.MaxRecord) // so that only the last row can be too long
	d.rows.MaxRow = d.sizes.MaxRecord
	d.rows.Reset(b.Detail.(*Block))
	b.Detail = nil // the block outlives its use of the pages
}

func (d *blockDecoder) Lines() int { return d.lines }

func (d *blockDecoder) Next(b *format.Batch) (bad *format.BadRecord, err error) {
	if len(d.rest) > 0 {
		return d.take(b), nil
	}
	b.Written, err = d.rows.AppendRows(b.Written[:0], d.stretch)
	if err != nil {
		return nil, failure(d.block.File, err)
	} else if len(b.Written) == 0 {
		return nil, io.EOF
	}
	d.rest = b.Written
	bad = d.take(b)
	d.rest = append([]byte(nil), d.rest...)
	return bad, nil
}

// take moves the good rows at the start of d.rest into b, or returns the bad one that is there.
func (d *blockDecoder) take(b *format.Batch) *format.BadRecord {
	text := d.rest
	if limit := d.sizes.MaxRecord; len(text) > limit+1 {
		last := bytes.LastIndexByte(text[:len(text)-1], '\n') + 1
		if last == 0 {
			d.rest, d.lines = nil, d.lines+1
			bad := d.block.Oversized(0, d.lines-1, text, limit)
			bad.Cause = fault.CauseLongRow
			return bad
		}
		text = text[:last]
	}
	d.scanner.Reset(text)
	if invalid, ok := errors.AsType[*scan.Error](d.scanner.ScanAll(&b.Scanned)); ok {
		row, rest, _ := bytes.Cut(d.rest, newline)
		d.rest, d.lines = rest, d.lines+1
		return d.block.Bad(0, d.lines-1, row, fault.CauseRow, rowError(invalid))
	}
	last := b.Len() - 1
	b.Start, b.LinesBefore = 0, d.lines
	d.rest, d.lines = d.rest[b.Scanned.Offset(last)+len(b.Scanned.Source(last))+1:], d.lines+b.Len()
	return nil
}

func rowError(invalid *scan.Error) error {
	if invalid.Cause == scan.NotUTF8 {
		return errors.New("a text column holds bytes that are not UTF-8")
	}
	return invalid
}

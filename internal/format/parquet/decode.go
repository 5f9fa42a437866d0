package parquet

import (
	"errors"
	"io"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/vector"
)

// NewDecoder implements format.Format.
func (*Input) NewDecoder(sizes format.Sizes) format.Decoder { return &blockDecoder{sizes: sizes} }

// AddsFields implements format.Viewer.
func (*Input) AddsFields() {}

// A heldBlock is the Detail of a format.Block. It holds its file open.
type heldBlock struct {
	*block
	text *input.Text
}

// A blockDecoder offers each batch of a block as columns, and makes records of the rows that are left.
type blockDecoder struct {
	sizes   format.Sizes
	taker   format.ColumnTaker // or nil
	batches batchReader

	block *format.Block
	held  heldBlock
	batch *vector.Batch
	rest  []int32 // its rows that are still to be made into records
	lines int
}

// Serve implements format.ColumnDecoder.
func (d *blockDecoder) Serve(done <-chan struct{}, taker format.ColumnTaker) {
	d.batches.done, d.taker = done, taker
}

func (d *blockDecoder) Reset(b *format.Block, _ []byte, whole bool) {
	if b == nil {
		return
	}
	d.block, d.held, d.rest = b, b.Detail.(heldBlock), nil
	b.Detail = nil // the block outlives its use of the pages
	d.lines = int(d.held.skipped + d.held.rows.end - d.held.rows.first)
	if whole {
		d.held.scan.valuesKept.Store(true)
	}
	d.batches.reset(d.held.block)
}

func (d *blockDecoder) Lines() int { return d.lines }

func (d *blockDecoder) Next(b *format.Batch) (*format.BadRecord, error) {
	for len(d.rest) == 0 {
		d.batch = d.batches.next()
		if d.batch == nil {
			return nil, d.finish()
		}
		if err := d.offer(); err != nil {
			return nil, err
		}
		d.rest = d.batch.Rows
	}
	if root := d.batch.Table.Root; b.Builder == nil || b.Builder.Root() != root {
		b.Builder = vector.NewBuilder(root)
	}
	rows, err := b.Builder.Build(d.batch, d.rest)
	if bad, ok := errors.AsType[*vector.BadRow](err); ok {
		d.rest = d.rest[1:]
		return d.badRecord(bad), nil
	} else if err != nil {
		return nil, d.failure(err)
	}
	b.Table, b.Rows, b.RowLines = d.batch.Table, rows, append(b.RowLines[:0], d.rest[:len(rows)]...)
	b.LinesBefore, d.rest = d.batch.Before, d.rest[len(rows):]
	return nil, nil
}

// offer lets the taker deal with what it can of the present batch.
func (d *blockDecoder) offer() error {
	if d.taker == nil {
		return nil
	}
	err := d.taker.Columns(d.batch)
	if bad, ok := errors.AsType[*vector.BadRow](err); ok {
		return d.badRecord(bad)
	}
	return d.failure(err)
}

// failure names the file in an error of reading it. Other errors pass.
func (d *blockDecoder) failure(err error) error {
	if errors.Is(err, errLongRows) {
		err = &Error{message: fault.TooLarge("a row of a Parquet row group", d.sizes.MaxRecord).Error()}
	}
	if !errors.As(asError(err), new(*Error)) && !errors.As(err, new(sourceError)) {
		return err
	}
	return d.block.File.Failure(failure(d.block.File, asError(err)))
}

// finish lets go of the block, and returns io.EOF unless its file has changed.
func (d *blockDecoder) finish() error {
	held := d.held
	if held.block == nil {
		return io.EOF
	}
	d.held = heldBlock{}
	held.finish()
	if changed := held.text.Release(); changed != nil {
		return changed
	}
	return io.EOF
}

func (d *blockDecoder) badRecord(bad *vector.BadRow) *format.BadRecord {
	line := d.batch.Before + int(bad.Row)
	if !errors.Is(bad.Cause, vector.ErrTooLong) {
		return d.block.Bad(0, line, bad.Text, fault.CauseRow, bad.Cause)
	}
	record := d.block.Oversized(0, line, bad.Text, d.sizes.MaxRecord)
	record.Cause = fault.CauseLongRow
	return record
}

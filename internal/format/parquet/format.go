package parquet

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"math/bits"
	"sync/atomic"

	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/jq/filter"
	"github.com/weir-streams/weir/internal/jq/reach"
	"github.com/weir-streams/weir/internal/progress"
	"github.com/weir-streams/weir/internal/vector"
)

// Input is the [format.Format] of Parquet. A record's line is the number of its row.
type Input struct {
	// Needs returns what is to be read of each row. It is called for each file.
	Needs func() *reach.Set
	// Test is that of the programs. Row groups and pages for which it is surely False are not read.
	Test *filter.Test
	// Reduces says that the programs give little, however many rows they are given.
	Reduces bool
	// Monitor, if set, is told of the files and row groups that Test rules out.
	Monitor *progress.Monitor
	// Marks gives each value the type of its column, for an output that keeps those.
	Marks bool
	// Always claims every file, and not only those that begin as Parquet or are named so.
	Always bool
	// Refusal, if set, says why the run cannot read a table.
	Refusal error
	// MaxWindow is that of [codec.Options].
	MaxWindow int64

	table  atomic.Pointer[vector.Table] // of the last file
	totals totals
}

// Claims implements format.Format. JSON under the name of a table is left to be read as JSON.
func (in *Input) Claims(text *input.Text) bool {
	return in.Always || text.File.Request.View.Schema != nil || text.EndsAsParquet() || opensWithMagic(text) || format.ByEnding(text.File.Label) == format.NameParquet && !format.OpensWithJSON(text)
}

func opensWithMagic(text *input.Text) bool {
	return codec.IsParquet(text.Peek(func(head []byte) bool {
		return len(head) >= 2*len(magic) || head[0] != magic[0] || bytes.Contains(head, []byte("\n"))
	}))
}

// Split implements format.Format.
func (in *Input) Split(ctx context.Context, text *input.Text, sizes format.Sizes) (format.Splitter, error) {
	file := text.File
	switch r := file.Request.Range; {
	case in.Refusal != nil:
		return nil, fault.Usagef("%s is Parquet, and %v", file.Label, in.Refusal)
	case r != nil && (r.Start == r.End || r.Start > 0 && !text.Plain()):
		return format.Empty{}, nil
	}
	s := &fileSplitter{text: text, offset: file.From.Offset, done: ctx.Done(), monitor: cmp.Or(in.Monitor, new(progress.Monitor))}
	if err := s.open(ctx, in, sizes); err != nil {
		return nil, failure(file, err)
	}
	return s, nil
}

// failure gives an *Error the kind of other damaged input.
func failure(file *input.File, err error) error {
	if errors.As(err, new(*Error)) {
		return &fault.InputError{Name: file.Label, Err: err, Corrupt: true}
	}
	return err
}

// A fileSplitter is the format.Splitter of one file. Its blocks have no text, and their offsets and sizes
// are estimates. A run resumes by the number of rows that are done.
type fileSplitter struct {
	text    *input.Text
	scan    *rowScan
	done    <-chan struct{}
	monitor *progress.Monitor
	offset  int64
}

func (s *fileSplitter) open(ctx context.Context, in *Input, sizes format.Sizes) error {
	// Workers go on reading after the splitter has ended, and ctx with it.
	reading, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, stop)()
	s.text.Defer(func() {
		stop()
		if s.scan != nil {
			s.scan.close()
		}
	})
	whole, remote, err := s.text.At(reading, sizes.Spool)
	if err != nil {
		return err
	}
	tail := int64(localTail)
	if remote {
		tail = input.TailSize
	}
	f, err := open(whole, whole.Size(), in.MaxWindow, tail)
	if err != nil {
		return err
	}
	request := &s.text.File.Request
	o := Options{
		Needs: in.Needs(), Test: in.Test, EndRow: f.rows, View: request.View,
		BlockSize: in.blockSize(sizes), MaxRow: sizes.MaxRecord, Remote: remote, Marks: in.Marks, Earlier: in.table.Load(),
	}
	if r := request.Range; r != nil && s.text.Plain() {
		o.FirstRow, o.EndRow = f.groupAt(r.Start, whole.Size()), f.groupAt(r.End, whole.Size())
	}
	o.FirstRow += s.text.File.From.Lines
	o.Deleted, err = s.text.File.DeletedRows(ctx)
	if err != nil {
		return err
	}
	s.scan, err = f.newScan(o)
	if err != nil {
		return err
	}
	in.table.Store(s.scan.table)
	if in.Reduces {
		s.scan.summable = in.totals.add(s.text.File, s.scan)
	}
	return nil
}

// blockSize returns how much JSON the rows of a block should make. No text is read, so only the output
// bounds it: a worker may hand on a few chunks before its block has its turn.
func (in *Input) blockSize(sizes format.Sizes) int {
	const usual, reduced = 64 << 10, 16 << 20
	switch {
	case sizes.Block < usual: // the run is to move in small steps
		return sizes.Block
	case in.Reduces:
		return reduced
	}
	return 3 * sizes.Block
}

// groupAt returns the first row of the row group whose start is nearest to a share of the file, so
// that ranges which tile its bytes tile its row groups.
func (f *File) groupAt(offset, size int64) (row int64) {
	wanted := share(f.rows, min(offset, size), size)
	for _, g := range f.footer.Groups {
		if row+g.Rows/2 >= wanted {
			break
		}
		row += g.Rows
	}
	return row
}

// share returns part/whole of n, for a part that is no more than the whole.
func share(n, part, whole int64) int64 {
	high, low := bits.Mul64(uint64(n), uint64(part))
	quotient, _ := bits.Div64(high, low, uint64(whole))
	return int64(quotient)
}

func (s *fileSplitter) Next() (format.Block, error) {
	rows, err := s.scan.next(s.done)
	s.monitor.RowGroupsSkipped.Add(int64(s.scan.skippedGroups))
	if err != nil {
		return format.Block{}, failure(s.text.File, err)
	}
	file := s.scan.file
	if rows.skipped == file.rows && file.rows > 0 && rows.group == nil {
		s.monitor.FilesSkipped.Add(1)
	}
	s.scan.skippedGroups = 0
	s.text.Hold()
	b := format.Block{
		Offset: s.offset, Size: rows.size(), Line: rows.first + 1, Detail: heldBlock{rows, s.text},
		Stored: max(s.text.Size(), s.text.StoredOffset()),
	}
	if file.rows > 0 {
		b.Stored = share(b.Stored, s.scan.row, file.rows)
	}
	s.offset += int64(b.Size)
	return b, nil
}

// WholeRecords implements format.Spanning. A file that grows has no footer to be read by, so any part
// of it goes on to be refused.
func (*Input) WholeRecords(p input.Piece) int { return len(p.Text) }

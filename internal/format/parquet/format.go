package parquet

import (
	"bytes"
	"context"
	"errors"
	"math/bits"

	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/jq/reach"
)

// Input is the [format.Format] of Parquet. A record's line is the number of its row.
type Input struct {
	// Needs returns what is to be read of each row. It is called for each file.
	Needs func() *reach.Set
	// Always claims every file, and not only those that begin as Parquet or are named so.
	Always bool
	// Refusal, if set, says why the run cannot read a table.
	Refusal string
	// MaxWindow is that of [codec.Options].
	MaxWindow int64
}

// Claims implements format.Format. JSON under the name of a table is left to be read as JSON.
func (in *Input) Claims(text *input.Text) bool {
	return in.Always || opensWithMagic(text) || format.ByEnding(text.File.Label) == format.NameParquet && !format.OpensWithJSON(text)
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
	case in.Refusal != "":
		return nil, fault.Usagef("%s is Parquet, and %s", file.Label, in.Refusal)
	case r != nil && (r.Start == r.End || r.Start > 0 && !text.Plain()):
		return format.Empty{}, nil
	}
	s := &fileSplitter{text: text, offset: file.From.Offset, release: func() {}}
	ctx, s.cancel = context.WithCancel(ctx)
	if err := s.open(ctx, in, sizes); err != nil {
		_ = s.Close()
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
	file    *File
	rows    *Splitter // nil until it is open
	offset  int64
	cancel  context.CancelFunc
	release func()
}

func (s *fileSplitter) open(ctx context.Context, in *Input, sizes format.Sizes) error {
	whole, release, err := s.text.At(ctx, sizes.Spool)
	if err != nil {
		return err
	}
	s.release = release
	s.file, err = Open(whole, whole.Size(), in.MaxWindow)
	if err != nil {
		return err
	}
	o := Options{Needs: in.Needs(), EndRow: s.file.rows, BlockSize: sizes.Block}
	if r := s.text.File.Request.Range; r != nil && s.text.Plain() {
		o.FirstRow, o.EndRow = s.file.groupAt(r.Start, whole.Size()), s.file.groupAt(r.End, whole.Size())
	}
	o.FirstRow += s.text.File.From.Lines
	s.rows, err = s.file.Split(ctx, o)
	return err
}

// groupAt returns the first row of the row group whose start is nearest to a share of the file, so
// that ranges which tile its bytes tile its row groups.
func (f *File) groupAt(offset, size int64) (row int64) {
	wanted := share(f.rows, min(offset, size), size)
	for _, g := range f.groups {
		if row+g.NumRows/2 >= wanted {
			break
		}
		row += g.NumRows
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
	rows, err := s.rows.Next()
	if err != nil {
		return format.Block{}, failure(s.text.File, err)
	}
	size := max(s.text.Size(), s.text.StoredOffset())
	b := format.Block{
		Offset: s.offset, Size: rows.Size, Line: rows.FirstRow + 1, Detail: rows,
		Stored: share(size, rows.FirstRow+int64(rows.Rows), s.file.rows),
	}
	s.offset += int64(b.Size)
	return b, nil
}

// Close stops all reading. Blocks stay valid.
func (s *fileSplitter) Close() error {
	s.cancel()
	if s.rows != nil {
		s.rows.Close()
	}
	s.release()
	return nil
}

// WholeRecords implements format.Spanning. A file that grows has no footer to be read by, so any part
// of it goes on to be refused.
func (*Input) WholeRecords(p input.Piece) int { return len(p.Text) }

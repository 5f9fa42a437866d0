package table

import (
	"bufio"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/internal/format/parquet/shred"
	"github.com/weir-streams/weir/internal/format/parquet/writer"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/stream"
)

// A feed has rows shredded on the table's crew, and hands the fragments on in order.
type feed struct {
	table *Parquet
	take  func(*shred.Fragment) error
	ahead []*piece
}

// A piece is rows on their way to being a fragment.
type piece struct {
	wait     func() error // nil if it was a fragment from the start
	fragment *shred.Fragment
	err      error
}

var pieces = stream.Pool{Size: pieceSize + pieceSize/8}

// write takes whole rows that the plan's shape has taken in, and keeps nothing of the slice.
func (f *feed) write(plan *shred.Plan, rows []byte) (err error) {
	for len(rows) > 0 && err == nil {
		length := shred.CutRows(rows, pieceSize)
		if length == 0 {
			return errCutRow
		}
		text, p := pieces.Get(), new(piece)
		text.Bytes, rows = append(text.Bytes, rows[:length]...), rows[length:]
		p.wait, err = f.table.crew.Go(func() {
			defer text.Release()
			p.fragment, p.err = f.table.shred(plan, text.Bytes)
		})
		if err == nil {
			err = f.push(p, length)
		}
	}
	return err
}

var errCutRow = errors.New("the rows that were set aside are damaged")

// add takes over a fragment.
func (f *feed) add(fragment *shred.Fragment) error {
	if len(f.ahead) == 0 {
		return f.take(fragment)
	}
	return f.push(&piece{fragment: fragment}, fragment.Weight())
}

func (f *feed) push(p *piece, size int) error {
	f.ahead = append(f.ahead, p)
	if size > 8*pieceSize { // which only a huge row makes
		return f.drain(0)
	}
	return f.drain(2*f.table.crew.Workers() + 2)
}

// drain hands on the oldest pieces, until only so many are left.
func (f *feed) drain(left int) error {
	for len(f.ahead) > 0 && (len(f.ahead) > left || f.ahead[0].wait == nil) {
		p := f.ahead[0]
		f.ahead[0], f.ahead = nil, f.ahead[1:]
		if p.wait != nil {
			if err := p.wait(); err != nil {
				return err
			}
		}
		if p.err != nil {
			return p.err
		}
		if err := f.take(p.fragment); err != nil {
			return err
		}
	}
	return nil
}

// A rowShredder is what the shredding of one piece after another can reuse.
type rowShredder struct {
	rows     shred.RowReader
	shredder *shred.Shredder
}

func (t *Parquet) shred(plan *shred.Plan, rows []byte) (*shred.Fragment, error) {
	s, ok := t.shredders.Get().(*rowShredder)
	if !ok {
		s = new(rowShredder)
	}
	defer t.shredders.Put(s)
	if s.shredder.Plan() != plan {
		s.shredder = plan.NewShredder()
	}
	err := s.rows.Each(rows, func(row value.Value) error { return addRow(s.shredder, row) })
	return t.take(s.shredder), err
}

// addRow is s.Add with a plain error.
func addRow(s *shred.Shredder, row value.Value) error {
	if misfit := s.Add(row); misfit != nil {
		return misfit
	}
	return nil
}

// eachPiece calls visit with one piece of whole rows after another, which is valid during the call.
func eachPiece(ctx context.Context, rows io.Reader, visit func([]byte) error) error {
	var buf []byte
	for ctx.Err() == nil {
		buf = slices.Grow(buf, max(pieceSize, len(buf)))
		n, readErr := rows.Read(buf[len(buf):cap(buf)])
		buf = buf[:len(buf)+n]
		whole := shred.CutRows(buf, len(buf))
		if err := visit(buf[:whole]); err != nil {
			return err
		}
		buf = buf[:copy(buf, buf[whole:])]
		switch {
		case readErr == io.EOF && len(buf) > 0: // a wrapped EOF is a failure
			return errCutRow
		case readErr == io.EOF:
			return nil
		case readErr != nil:
			return readErr
		}
	}
	return context.Cause(ctx)
}

// A ParquetFile is the File of a Parquet.
type ParquetFile struct {
	table *Parquet
	plan  *shred.Plan
	out   *bufio.Writer
	feed  feed

	body   *writer.Body // which begins at size
	size   int64
	groups []format.RowGroup // before body
	footer *format.FileMetaData
}

// NewFile implements Table.
func (t *Parquet) NewFile(to Destination) (File, error) { return t.newFile(to) }

func (t *Parquet) newFile(to Destination) (*ParquetFile, error) {
	f := &ParquetFile{table: t, plan: t.finalPlan(), size: int64(len(writer.Magic))}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.written = true
	if err := t.checkGrowth(f.plan.Layout.Row); err != nil {
		return nil, err
	}
	size := 16 << 10 // to join the pages of a wide table
	if t.options.Compression.Format.Ending() != "" {
		size = pieceSize
	}
	f.out = bufio.NewWriterSize(&packingWriter{to: to, compressor: t.options.Compression.NewCompressor()}, size)
	f.feed = feed{table: t, take: func(fragment *shred.Fragment) error { return f.body.Add(fragment) }}
	f.beginBody()
	_, err := f.out.WriteString(writer.Magic)
	return f, err
}

// A packingWriter writes to a Destination.
type packingWriter struct {
	to         Destination
	compressor *codec.Compressor
	block      codec.Block
}

func (w *packingWriter) Write(p []byte) (int, error) {
	w.compressor.Compress(&w.block, p)
	return len(p), w.to.WriteBlock(&w.block)
}

func (f *ParquetFile) beginBody() {
	f.body = f.table.crew.NewBody(f.plan.Layout, f.out, f.table.parquet.GroupWeight)
}

// Write implements File.
func (f *ParquetFile) Write(rows []byte) error { return f.feed.write(f.plan, rows) }

// Plan returns the one that f takes fragments of.
func (f *ParquetFile) Plan() *shred.Plan { return f.plan }

// Add takes over a fragment.
func (f *ParquetFile) Add(fragment *shred.Fragment) error {
	if fragment.Layout != f.plan.Layout {
		return errors.New("the rows have other columns than were settled on")
	}
	return f.feed.add(fragment)
}

// WriteHeld implements File.
func (f *ParquetFile) WriteHeld(ctx context.Context, rows *io.SectionReader) error {
	return eachPiece(ctx, rows, f.Write)
}

// Flush implements File.
func (f *ParquetFile) Flush() error {
	if err := f.feed.drain(0); err != nil {
		return err
	}
	if err := f.body.Flush(); err != nil {
		return err
	}
	return f.out.Flush()
}

// adopt appends the row groups of another Body of the file's layout, whose bytes data has.
func (f *ParquetFile) adopt(other *writer.Body, data io.Reader) error {
	if err := f.Flush(); err != nil {
		return err
	}
	for _, b := range []*writer.Body{f.body, other} {
		f.groups, f.size = append(f.groups, b.Groups(f.size)...), f.size+b.Size()
	}
	f.beginBody()
	// The buffer's own ReadFrom would go in small steps.
	_, err := io.CopyBuffer(struct{ io.Writer }{f.out}, data, make([]byte, min(other.Size()+1, pieceSize)))
	return err
}

// Finish implements File.
func (f *ParquetFile) Finish() error {
	if err := f.Flush(); err != nil {
		return err
	}
	f.footer = writer.Describe(f.plan.Layout, append(f.groups, f.body.Groups(f.size)...), f.table.parquet.Delta)
	footer, err := writer.Footer(f.footer)
	if err != nil {
		return err
	}
	_, _ = f.out.Write(footer) // Flush returns its error
	return f.out.Flush()
}

// Footer describes a file that has been finished: its rows, and the bounds and nulls of its columns.
func (f *ParquetFile) Footer() *format.FileMetaData { return f.footer }

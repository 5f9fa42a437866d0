package table

import (
	"bufio"
	"context"
	"errors"
	"io"

	"github.com/parquet-go/parquet-go/format"

	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/internal/format/parquet/shred"
	"github.com/weir-streams/weir/internal/format/parquet/writer"
)

// A ParquetFile is the File of a Parquet.
type ParquetFile struct {
	table *Parquet
	plan  *shred.Plan
	to    Destination
	out   *bufio.Writer // to it
	feed  feed

	body   *writer.Body // which begins at size
	size   int64
	groups []format.RowGroup // before body
	footer *format.FileMetaData
}

// NewFile implements Table.
func (t *Parquet) NewFile(to Destination) (File, error) { return t.newFile(to) }

func (t *Parquet) newFile(to Destination) (*ParquetFile, error) {
	f := &ParquetFile{table: t, plan: t.finalPlan(), size: magicSize}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.written = true
	if err := t.checkGrowth(f.plan.Layout.Row); err != nil {
		return nil, err
	}
	f.to, f.out = to, t.newOutput(to)
	f.feed = feed{table: t, take: func(fragment *shred.Fragment) error { return f.body.Add(fragment) }}
	f.beginBody()
	_, err := f.out.WriteString(writer.Magic)
	return f, err
}

func (t *Parquet) newOutput(to Destination) *bufio.Writer {
	size := 16 << 10 // to join the pages of a wide table
	if t.options.Compression.Format.Ending() != "" {
		size = pieceSize
	}
	return bufio.NewWriterSize(&packingWriter{to: to, compressor: t.options.Compression.NewCompressor()}, size)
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

// beginAfter has a new file go on from where its output already is: after the magic and the row groups of a Body.
func (f *ParquetFile) beginAfter(ahead *writer.Body) {
	f.groups, f.size, f.out = ahead.Groups(f.size), f.size+ahead.Size(), f.table.newOutput(f.to)
	f.beginBody()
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

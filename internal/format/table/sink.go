package table

import (
	"context"
	"io"

	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/shape"
	"github.com/weir-streams/weir/internal/sink"
	"github.com/weir-streams/weir/internal/spool"
)

// NewSink returns the output that writes t as one file, and closes t when it is done. Rows wait in
// the spool, or beside the file in a run that can resume. warn is told the table's notes.
func NewSink(t *Table, o sink.FileOptions, held *spool.Spool, warn func(string)) (sink.Resumable, error) {
	file, err := sink.NewFile(o)
	if err != nil {
		return nil, err
	}
	base := fileSink{Resumable: file, table: t, warn: warn}
	if t.direct() {
		return &lineSink{fileSink: base}, nil
	}
	grouped := groupSink{fileSink: base, spool: held}
	if o.Resume {
		return newResumingSink(grouped, o)
	}
	grouped.leftover = leftoverOf(file, o.Store)
	return &grouped, nil
}

// A fileSink is an sink.File that is given rows. What it does not change is the File's to do.
type fileSink struct {
	sink.Resumable
	table *Table
	warn  func(string)
}

func (s *fileSink) NewEncoder(context.Context) format.Encoder { return s.table.NewEncoder() }

// WriteBlock makes the output a Destination.
func (s *fileSink) WriteBlock(b *codec.Block) error { return s.Write(&sink.Chunk{Packed: *b}) }

func (s *fileSink) Finish() error {
	for _, note := range s.table.Notes() {
		s.warn(s.Result().Name + ": " + note)
	}
	return s.Resumable.Finish()
}

func (s *fileSink) Abort() error {
	s.table.Close()
	return s.Resumable.Abort()
}

// A lineSink has its text from the workers, and only puts the header before it.
type lineSink struct{ fileSink }

func (s *lineSink) Write(c *sink.Chunk) error {
	if c.Values > 0 {
		if err := s.head(); err != nil {
			return err
		}
	}
	return s.fileSink.Write(c)
}

func (s *lineSink) Finish() error {
	if err := s.head(); err != nil {
		return err
	}
	return s.fileSink.Finish()
}

// head writes the header, unless a row has been written.
func (s *lineSink) head() error {
	if s.Result().Records > 0 || s.table.fixed() == nil {
		return nil
	}
	_, err := s.table.NewFile(s)
	return err
}

// A groupSink has rows of JSON from the workers, and writes them in groups.
type groupSink struct {
	fileSink
	spool    *spool.Spool
	leftover func(context.Context) error // removes the rows of an interrupted run

	ctx  context.Context //nolint:containedctx // that of Open governs all later calls
	file *File           // if the columns are known
	held *spool.Buffer   // if they are not
}

func (s *groupSink) Costly() bool { return false }

func (s *groupSink) NewPacker(sink.Compressors) sink.Packer {
	observer := s.table.NewObserver()
	return func(c *sink.Chunk) (err error) {
		c.Detail, err = observer.Observe(c.Text)
		return err
	}
}

func (s *groupSink) Open(ctx context.Context) (err error) {
	s.ctx = ctx
	if err := s.fileSink.Open(ctx); err != nil {
		return err
	}
	if s.table.Waits() {
		s.held = s.spool.NewBuffer()
	} else {
		s.file, err = s.table.NewFile(s)
	}
	if err != nil {
		return err
	}
	return s.leftover(ctx)
}

func (s *groupSink) Write(c *sink.Chunk) error {
	if err := s.count(c); err != nil {
		return err
	}
	if s.file != nil {
		return s.file.Write(c.Text)
	}
	_, err := s.held.Write(c.Text)
	return err
}

// count takes in the columns and the number of the rows of c.
func (s *groupSink) count(c *sink.Chunk) error {
	columns, _ := c.Detail.(*shape.Shape)
	if err := s.table.Add(columns); err != nil {
		return err
	}
	return s.fileSink.Write(&sink.Chunk{Values: c.Values})
}

func (s *groupSink) Finish() error {
	if s.file == nil {
		if err := s.writeHeld(s.held.Reader()); err != nil {
			return err
		}
	}
	return s.finishFile()
}

// writeHeld begins the file, now that all rows have been seen.
func (s *groupSink) writeHeld(rows *io.SectionReader) (err error) {
	s.file, err = s.table.NewFile(s)
	if err != nil {
		return err
	}
	return s.file.WriteHeld(s.ctx, rows)
}

func (s *groupSink) finishFile() error {
	if err := s.file.Finish(); err != nil {
		return err
	}
	if s.held != nil {
		s.held.Close()
	}
	return s.fileSink.Finish()
}

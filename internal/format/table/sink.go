package table

import (
	"context"
	"io"

	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/progress"
	"github.com/weir-streams/weir/internal/shape"
	"github.com/weir-streams/weir/internal/sink"
	"github.com/weir-streams/weir/internal/spool"
)

// NewSink returns the output that writes t as one file, and closes t when it is done. Rows wait in
// the spool, or beside the file in a run that can resume. warn is told the table's notes.
func NewSink(t Table, o sink.FileOptions, held *spool.Spool, warn func(string)) (sink.Resumable, error) {
	file, err := sink.NewFile(o)
	if err != nil {
		return nil, err
	}
	base := fileSink{File: file, table: t, warn: warn}
	if text, ok := t.(*Text); ok && text.direct() {
		return &lineSink{fileSink: base, text: text}, nil
	}
	grouped := groupSink{fileSink: base, spool: held}
	if o.Resume {
		return newResumingSink(grouped, o)
	}
	grouped.leftover = leftoverOf(file, o.Store)
	if typed, ok := t.(*Parquet); ok {
		return &parquetSink{groupSink: grouped, parquet: typed, shelf: NewShelf(held)}, nil
	}
	return &grouped, nil
}

// A fileSink is a sink.File that is given rows. What it does not change is the File's to do.
type fileSink struct {
	*sink.File
	table Table
	warn  func(string)
}

func (s *fileSink) NewEncoder(context.Context) format.Encoder { return s.table.NewEncoder() }

// WriteBlock makes the output a Destination.
func (s *fileSink) WriteBlock(b *codec.Block) error { return s.Write(&sink.Chunk{Packed: *b}) }

// ends reports whether the table is to be completed by a Prepare at this position.
func (s *fileSink) ends(at progress.Position) bool {
	return at.Stage == progress.RunEnded && !s.Whole()
}

func (s *fileSink) Prepare(at progress.Position) (progress.Output, error) {
	if s.ends(at) {
		for _, note := range s.table.Notes() {
			s.warn(s.Result().Name + ": " + note)
		}
	}
	return s.File.Prepare(at)
}

func (s *fileSink) Close() error {
	s.table.Close()
	return s.File.Close()
}

// A lineSink has its text from the workers, and only puts the header before it.
type lineSink struct {
	fileSink
	text *Text
}

func (s *lineSink) Begin() (sink.Txn, error) {
	_, err := s.File.Begin()
	return s, err
}

func (s *lineSink) Resume(saved progress.Output) (sink.Txn, error) {
	_, err := s.File.Resume(saved)
	return s, err
}

func (s *lineSink) Write(c *sink.Chunk) error {
	if c.Values > 0 {
		if err := s.head(); err != nil {
			return err
		}
	}
	return s.fileSink.Write(c)
}

func (s *lineSink) Prepare(at progress.Position) (progress.Output, error) {
	if s.ends(at) {
		if err := s.head(); err != nil {
			return progress.Output{}, err
		}
	}
	return s.fileSink.Prepare(at)
}

// head writes the header, unless a row has been written.
func (s *lineSink) head() error {
	if s.Result().Records > 0 || s.text.fixed() == nil {
		return nil
	}
	_, err := s.table.NewFile(s)
	return err
}

// A groupSink has rows from the workers, and writes them in groups.
type groupSink struct {
	fileSink
	spool    *spool.Spool
	leftover func(context.Context) error // removes the rows of an interrupted run

	ctx  context.Context //nolint:containedctx // that of Recover governs all later calls
	file File            // if the columns are known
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

func (s *groupSink) Recover(ctx context.Context) (progress.Position, error) {
	s.ctx = ctx
	at, err := s.File.Recover(ctx)
	if err != nil {
		return at, err
	}
	return at, s.leftover(ctx)
}

func (s *groupSink) Begin() (sink.Txn, error) {
	_, err := s.File.Begin()
	switch {
	case err != nil || s.file != nil || s.held != nil:
	case s.table.Waits():
		s.held = s.spool.NewBuffer()
	default:
		s.file, err = s.table.NewFile(s)
	}
	return s, err
}

func (s *groupSink) Write(c *sink.Chunk) error {
	columns, _ := c.Detail.(*shape.Shape)
	if err := s.count(columns, c.Values); err != nil {
		return err
	}
	if s.file != nil {
		return s.file.Write(c.Text)
	}
	_, err := s.held.Write(c.Text)
	return err
}

// count takes in the columns and the number of some rows.
func (s *groupSink) count(columns *shape.Shape, rows int64) error {
	if err := s.table.Add(columns); err != nil {
		return err
	}
	return s.fileSink.Write(&sink.Chunk{Values: rows})
}

func (s *groupSink) Prepare(at progress.Position) (progress.Output, error) {
	if s.ends(at) {
		var rows *io.SectionReader
		if s.held != nil {
			defer s.held.Close()
			rows = s.held.Reader()
		}
		if err := s.finishFile(rows); err != nil {
			return progress.Output{}, err
		}
	}
	return s.fileSink.Prepare(at)
}

// finishFile ends the file. If its rows have been held until all were seen, it first writes them.
func (s *groupSink) finishFile(held *io.SectionReader) (err error) {
	if held != nil {
		s.file, err = s.table.NewFile(s)
		if err == nil {
			err = s.file.WriteHeld(s.ctx, held)
		}
	}
	if err != nil {
		return err
	}
	return s.file.Finish()
}

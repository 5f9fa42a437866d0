package table

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"strings"

	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/internal/progress"
	"github.com/weir-streams/weir/internal/shape"
	"github.com/weir-streams/weir/internal/sink"
	"github.com/weir-streams/weir/internal/store"
)

// rowsName returns the name of the output, never published, in whose part the rows of file wait. It
// is "" for a file that cannot resume.
func rowsName(file *sink.File) string {
	path, ok := strings.CutSuffix(file.JournalName(), ".journal")
	if !ok {
		return ""
	}
	return path + ".weir-rows"
}

// leftoverOf returns what removes the rows that an interrupted run kept for file.
func leftoverOf(file *sink.File, s *store.Store) func(context.Context) error {
	return func(ctx context.Context) error {
		if rowsName(file) == "" {
			return nil
		}
		part := rowsName(file) + ".part"
		if _, err := s.Stat(ctx, part); errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return s.Remove(ctx, part)
	}
}

// A resumingSink is a groupSink whose rows wait in a named file, where a later run finds them. The
// table itself is written after the last checkpoint but one.
type resumingSink struct {
	groupSink
	rows  *sink.File
	plain *codec.Compressor
}

// heldRows is the Detail of a resumingSink in a journal. Its fields are a stored format.
type heldRows struct {
	Rows    progress.Output `json:"rows"`
	Columns *shape.Shape    `json:"columns"`
}

func newResumingSink(s groupSink, o sink.FileOptions) (sink.Resumable, error) {
	plain := codec.Compression{Format: codec.None}
	rows, err := sink.NewFile(sink.FileOptions{
		Name: rowsName(s.File), Compression: plain, Resume: true, Store: o.Store, Monitor: new(progress.Monitor),
	})
	if err != nil {
		return nil, err
	}
	return &resumingSink{groupSink: s, rows: rows, plain: plain.NewCompressor()}, nil
}

func (s *resumingSink) Paths() []string { return append(s.rows.Paths(), s.fileSink.Paths()...) }

func (s *resumingSink) Recover(ctx context.Context) (progress.Position, error) {
	s.ctx = ctx
	if at, err := s.File.Recover(ctx); err != nil {
		return at, err
	}
	return s.rows.Recover(ctx)
}

func (s *resumingSink) Begin() (sink.Txn, error) {
	_, err := s.File.Begin()
	if err == nil {
		_, err = s.rows.Begin()
	}
	return s, err
}

func (s *resumingSink) Write(c *sink.Chunk) error {
	columns, _ := c.Detail.(*shape.Shape)
	if err := s.count(columns, c.Values); err != nil {
		return err
	}
	s.plain.Compress(&c.Packed, c.Text)
	return s.rows.Write(c)
}

func (s *resumingSink) Prepare(at progress.Position) (saved progress.Output, err error) {
	if s.ends(at) {
		if err := s.finishFile(s.rows.Written()); err != nil {
			return saved, err
		}
	}
	saved, err = s.fileSink.Prepare(at)
	if err != nil || s.Whole() {
		return saved, err
	}
	held := heldRows{Columns: s.table.Columns()}
	held.Rows, err = s.rows.Prepare(at)
	if err == nil {
		saved.Detail, err = json.Marshal(held)
	}
	return saved, err
}

func (s *resumingSink) Commit() error {
	if err := s.rows.Abort(); err != nil {
		return err
	}
	return s.File.Commit()
}

func (s *resumingSink) Abort() error { return errors.Join(s.rows.Abort(), s.File.Abort()) }
func (s *resumingSink) Close() error { return errors.Join(s.rows.Close(), s.fileSink.Close()) }

func (s *resumingSink) Verify(saved progress.Output, whole bool) error {
	if err := s.File.Verify(saved, whole); err != nil || whole {
		return err
	}
	var held heldRows
	if json.Unmarshal(saved.Detail, &held) != nil {
		return errors.New("the journal's columns of " + saved.Name + " are damaged")
	}
	return s.rows.Verify(held.Rows, false)
}

func (s *resumingSink) Resume(saved progress.Output) (sink.Txn, error) {
	if _, err := s.File.Resume(saved); err != nil {
		return s, err
	}
	if s.Whole() { // so the rows are no longer needed
		_, err := s.rows.Begin()
		return s, err
	}
	var held heldRows
	if err := json.Unmarshal(saved.Detail, &held); err != nil {
		return s, err
	}
	_, err := s.rows.Resume(held.Rows)
	return s, errors.Join(err, s.table.Add(held.Columns))
}

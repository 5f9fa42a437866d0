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
func rowsName(file sink.Resumable) string {
	path, ok := strings.CutSuffix(file.JournalName(), ".journal")
	if !ok {
		return ""
	}
	return path + ".weir-rows"
}

// leftoverOf returns what removes the rows that an interrupted run kept for file.
func leftoverOf(file sink.Resumable, s *store.Store) func(context.Context) error {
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
	rows     *sink.File
	plain    *codec.Compressor
	prepared bool // by an earlier run, so the rows are no longer needed
}

// heldRows is the Detail of a resumingSink in a journal. Its fields are a stored format.
type heldRows struct {
	Rows    sink.State   `json:"rows"`
	Columns *shape.Shape `json:"columns"`
}

func newResumingSink(s groupSink, o sink.FileOptions) (sink.Resumable, error) {
	plain := codec.Compression{Format: codec.None}
	rows, err := sink.NewFile(sink.FileOptions{
		Name: rowsName(s.Resumable), Compression: plain, Resume: true, Store: o.Store, Monitor: new(progress.Monitor),
	})
	if err != nil {
		return nil, err
	}
	return &resumingSink{groupSink: s, rows: rows, plain: plain.NewCompressor()}, nil
}

func (s *resumingSink) Paths() []string { return append(s.rows.Paths(), s.fileSink.Paths()...) }

func (s *resumingSink) Open(ctx context.Context) error {
	s.ctx = ctx
	if err := s.fileSink.Open(ctx); err != nil {
		return err
	}
	return s.rows.Open(ctx)
}

func (s *resumingSink) Write(c *sink.Chunk) error {
	if err := s.count(c); err != nil {
		return err
	}
	s.plain.Compress(&c.Packed, c.Text)
	return s.rows.Write(c)
}

func (s *resumingSink) Finish() error {
	if err := s.writeHeld(s.rows.Written()); err != nil {
		return err
	}
	return s.finishFile()
}

func (s *resumingSink) Commit() error {
	if err := s.rows.Abort(); err != nil {
		return err
	}
	return s.fileSink.Commit()
}

func (s *resumingSink) Abort() error {
	s.table.Close()
	return errors.Join(s.rows.Abort(), s.fileSink.Abort())
}

func (s *resumingSink) Suspend(own bool) {
	s.table.Close()
	s.rows.Suspend(own)
	s.fileSink.Suspend(own)
}

func (s *resumingSink) Checkpoint(prepared bool) (sink.State, error) {
	saved, err := s.fileSink.Checkpoint(prepared)
	if err != nil || prepared {
		return saved, err
	}
	held := heldRows{Columns: s.table.Columns()}
	held.Rows, err = s.rows.Checkpoint(false)
	if err == nil {
		saved.Detail, err = json.Marshal(held)
	}
	return saved, err
}

func (s *resumingSink) Verify(saved sink.State, prepared bool) error {
	s.prepared = prepared
	if err := s.fileSink.Verify(saved, prepared); err != nil || prepared {
		return err
	}
	var held heldRows
	if json.Unmarshal(saved.Detail, &held) != nil {
		return errors.New("the journal's columns of " + saved.Name + " are damaged")
	}
	return s.rows.Verify(held.Rows, false)
}

func (s *resumingSink) Restore(saved *sink.State) error {
	if err := s.fileSink.Restore(saved); err != nil {
		return err
	}
	if saved == nil || s.prepared {
		return s.rows.Restore(nil)
	}
	var held heldRows
	if err := json.Unmarshal(saved.Detail, &held); err != nil {
		return err
	}
	return errors.Join(s.table.Add(held.Columns), s.rows.Restore(&held.Rows))
}

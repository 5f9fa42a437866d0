package lake

import (
	"encoding/json"
	"errors"

	"github.com/weir-streams/weir/internal/progress"
	"github.com/weir-streams/weir/internal/sink"
)

// This file makes a Sink a sink.Resumable.

// A savedSink is the Detail of a Sink in a journal. Its fields are a stored format.
type savedSink struct {
	Writer  *State          `json:"writer"`
	Columns json.RawMessage `json:"columns,omitempty"`
}

// JournalName implements sink.Resumable. It is "" until the Sink is open, and changes when a new
// local dataset appears.
func (s *Sink) JournalName() string {
	if s.dataset == nil {
		return ""
	}
	return s.dataset.JournalName()
}

// keepsCheckpoints reports whether a later run can continue from the rows so far. An upsert holds them in
// the spool, and an update cannot read its rows from an offset.
func (s *Sink) keepsCheckpoints() bool {
	return s.options.Resume && s.options.Mode != Upsert && !s.updates()
}

// WantsCheckpoint implements sink.Resumable. A dataset that gets few rows goes by the other outputs,
// so that it does not keep those from their checkpoints.
func (s *Sink) WantsCheckpoint() bool {
	if s.repeats || !s.keepsCheckpoints() {
		return s.repeats
	}
	return s.writer.WantsCheckpoint() || s.options.Monitor.Written.Load()-s.written >= s.writer.options.FileSize
}

// checkpoint makes the rows so far durable, and returns what Resume needs.
func (s *Sink) checkpoint() (saved progress.Output, err error) {
	var detail savedSink
	if !s.keepsCheckpoints() && s.plan == nil {
		return saved, errors.New("a change to rows by their keys, or of the rows that are read, has no checkpoints")
	}
	if !s.repeats {
		detail.Writer, err = s.writer.Checkpoint()
	}
	if err == nil {
		detail.Columns, err = s.columns()
	}
	if err != nil {
		return saved, refusal(err)
	}
	s.written = s.options.Monitor.Written.Load()
	result := s.Result()
	saved = progress.Output{Name: result.Name, Size: result.Size, Records: result.Records}
	saved.Detail, err = json.Marshal(detail)
	return saved, err
}

// Verify implements sink.Resumable.
func (s *Sink) Verify(saved progress.Output, _ bool) error {
	var detail savedSink
	switch err := json.Unmarshal(saved.Detail, &detail); {
	case s.repeats:
		return nil
	case err != nil || detail.Writer == nil || !s.keepsCheckpoints():
		return errors.New(saved.Name + " is not as the interrupted run left it")
	}
	return s.dataset.Check(detail.Writer)
}

// Resume implements sink.Resumable.
func (s *Sink) Resume(saved progress.Output) (sink.Txn, error) {
	var detail savedSink
	if err := json.Unmarshal(saved.Detail, &detail); err != nil {
		return s, err
	}
	s.records = saved.Records
	s.stored(saved.Size)
	s.written = s.options.Monitor.Written.Load()
	if s.repeats {
		return s, nil
	}
	if err := s.begin(&detail); err != nil {
		return s, refusal(err)
	}
	return s, refusal(s.writer.Restore(detail.Writer))
}

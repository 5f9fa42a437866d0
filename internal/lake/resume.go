package lake

import (
	"encoding/json"
	"errors"

	"github.com/weir-streams/weir/internal/sink"
)

// This file makes a Sink an sink.Resumable.

// A savedSink is the Detail of a Sink in a journal. Its fields are a stored format.
type savedSink struct {
	Writer  *State          `json:"writer"`
	Columns json.RawMessage `json:"columns,omitempty"`
}

// findRun learns whether this run has been committed to the dataset before.
func (s *Sink) findRun() error {
	if len(s.dataset.base.Runs) == 0 || s.options.Rewrites && !s.dataset.JustReplaced() {
		return nil // without waiting for the inputs to be listed
	}
	run, err := s.options.Run()
	s.repeats = err == nil && s.dataset.HasRun(run)
	return err
}

// Repeats reports, after Open, whether the dataset has the result of this run already.
func (s *Sink) Repeats() bool { return s.repeats }

// JournalName implements sink.Resumable. It is "" until the Sink is open, and changes when a new
// local dataset appears.
func (s *Sink) JournalName() string {
	if s.dataset == nil {
		return ""
	}
	return s.dataset.JournalName()
}

// WantsCheckpoint implements sink.Resumable. A dataset that gets few rows goes by the other outputs,
// so that it does not keep those from their checkpoints.
func (s *Sink) WantsCheckpoint() bool {
	return s.repeats || s.writer.WantsCheckpoint() || s.options.Monitor.Written.Load()-s.written >= s.writer.options.FileSize
}

// Checkpoint implements sink.Resumable.
func (s *Sink) Checkpoint(bool) (saved sink.State, err error) {
	var detail savedSink
	if !s.repeats {
		detail.Writer, err = s.writer.Checkpoint()
	}
	if err == nil {
		detail.Columns, err = s.columns()
	}
	if err != nil {
		return saved, s.refusal(err)
	}
	s.written = s.options.Monitor.Written.Load()
	result := s.Result()
	saved = sink.State{Name: result.Name, Size: result.Size, Records: result.Records}
	saved.Detail, err = json.Marshal(detail)
	return saved, err
}

// Verify implements sink.Resumable.
func (s *Sink) Verify(saved sink.State, _ bool) error {
	var detail savedSink
	switch err := json.Unmarshal(saved.Detail, &detail); {
	case s.repeats:
		return nil
	case err != nil || detail.Writer == nil:
		return errors.New(saved.Name + " is not as the interrupted run left it")
	}
	return s.dataset.Check(detail.Writer)
}

// Restore implements sink.Resumable.
func (s *Sink) Restore(saved *sink.State) error {
	var detail savedSink
	if saved != nil {
		if err := json.Unmarshal(saved.Detail, &detail); err != nil {
			return err
		}
		s.records = saved.Records
		s.stored(saved.Size)
		s.written = s.options.Monitor.Written.Load()
	}
	if s.repeats {
		return nil
	}
	return s.refusal(s.restore(detail))
}

func (s *Sink) restore(saved savedSink) (err error) {
	if err := s.dataset.Clear(saved.Writer); err != nil {
		return err
	}
	if err := s.begin(s.options.Mode); err != nil || saved.Writer == nil {
		return err
	}
	if err := errors.Join(s.addColumns(saved.Columns), s.writer.Restore(saved.Writer)); err != nil {
		return err
	}
	if saved.Writer.Whole {
		s.batch, err = s.writer.Finish()
	}
	return err
}

// Suspend implements sink.Resumable.
func (s *Sink) Suspend(bool) {
	_ = s.stopWriting() // what the journal counts on has been synced
	if s.dataset != nil {
		_ = s.dataset.Suspend() // the next run clears what is left
	}
}

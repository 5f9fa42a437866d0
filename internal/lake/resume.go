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

// findRun learns whether this run has been committed to the dataset before.
func (s *Sink) findRun() (at progress.Position, _ error) {
	// A rewrite has replaced the files that the fingerprints of its other outputs stand for.
	if leader := s.group.sinks[0]; leader.repeats && leader.options.Rewrites && s.dataset.state.Exists {
		return progress.Position{Stage: progress.Published}, nil
	}
	if len(s.dataset.runs) == 0 || s.options.Rewrites && !s.dataset.JustReplaced() {
		return at, nil // without waiting for the inputs to be listed
	}
	run, err := s.options.Run()
	s.repeats = err == nil && s.dataset.HasRun(run)
	if s.repeats {
		at.Stage = progress.Published
	}
	return at, err
}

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

// checkpoint makes the rows so far durable, and returns what Resume needs.
func (s *Sink) checkpoint() (saved progress.Output, err error) {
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
	case err != nil || detail.Writer == nil:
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
	return s, s.refusal(s.restore(detail))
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

package lake

import (
	"context"
	"encoding/json"
	"errors"
	"sync/atomic"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/progress"
	"github.com/weir-streams/weir/internal/sink"
	"github.com/weir-streams/weir/internal/store"
)

// A Sink is a dataset as an output of a run. It implements sink.Resumable, and is its own sink.Txn.
type Sink struct {
	options  SinkOptions
	group    *Group
	leads    bool
	encoders encoders

	// Recover sets these. With SinkOptions.Stage there is no dataset.
	ctx       context.Context //nolint:containedctx // that of Recover governs all later calls
	dataset   *Dataset
	removal   *removal
	ingestion *ingestion // nil unless the Sink leads, under SinkOptions.Takes
	// repeats says that the dataset has this run's result already, so chunks are only counted. interrupted
	// is the run's fingerprint, if the catalog knows it by that until Acknowledge.
	repeats     bool
	interrupted string

	txn       *txn // the last that was begun
	notedRows bool // the user has heard of rows that are not objects
	aborted   bool // no later run is to continue from what is staged

	records   int64
	size      atomic.Int64
	committed []catalog.File
	// written is how much all outputs of the run had stored at the last checkpoint.
	written int64
}

// NewSink adds a Sink to g, and changes nothing else. The sinks of a Group must be recovered and prepared in
// the order in which they were made, and committed in reverse: the Commit of the first commits them all.
func (g *Group) NewSink(o SinkOptions) *Sink {
	s := &Sink{options: o, group: g, leads: o.Stage == nil && g.datasets == 0, txn: &txn{}}
	s.encoders.options = &s.options
	if o.Stage == nil {
		g.datasets++
	}
	s.options.Files.Checkpoints, s.options.Files.Stored = o.keepsCheckpoints(), s.stored
	return s
}

func (s *Sink) stored(bytes int64) {
	s.size.Add(bytes)
	s.options.Monitor.Written.Add(bytes)
}

// NewEncoder implements sink.Encoding.
func (s *Sink) NewEncoder(ctx context.Context) format.Encoder { return s.encoders.newEncoder(ctx) }

// NewPacker implements sink.Encoding.
func (s *Sink) NewPacker(all sink.Compressors) sink.Packer { return s.encoders.newPacker(all) }

// Costly implements sink.Encoding.
func (s *Sink) Costly() bool {
	return s.options.Files.Table == nil && s.options.Files.Compression.Format.Ending() != ""
}

// Begin implements sink.Destination.
func (s *Sink) Begin() (sink.Txn, error) {
	if s.repeats {
		return s, nil
	}
	return s, s.begin(savedSink{})
}

// begin readies the Sink for the chunks of a commit. A run that resumes gives its checkpoint.
func (s *Sink) begin(checkpoint savedSink) error {
	o := &s.options
	s.txn = &txn{ctx: s.ctx, options: o, encoders: &s.encoders, removal: s.removal}
	if o.Stage != nil {
		return s.txn.begin(o.Stage, o.Stage.share.Columns)
	}
	if o.Resume {
		if err := s.dataset.Clear(checkpoint.Writer); err != nil {
			return err
		}
	}
	mode := o.Mode
	if s.group.appends && mode == Create {
		mode = Append
	}
	stage, err := s.dataset.Begin(mode, o.Layout)
	if err != nil {
		return err
	}
	return s.txn.begin(stage, checkpoint.Columns)
}

// Write implements sink.Txn.
func (s *Sink) Write(c *sink.Chunk) error {
	s.records += c.Values
	if s.repeats || len(c.Text) == 0 {
		return nil
	}
	return s.txn.take(c)
}

// Flush implements sink.Txn. No one reads a dataset before its commit.
func (s *Sink) Flush() error { return nil }

// Prepare implements sink.Txn. At the end of a period it also copies the rows that stay of the files that go.
func (s *Sink) Prepare(at progress.Position) (progress.Output, error) {
	s.group.position = at
	if at.Stage != progress.Working && !s.repeats {
		err := s.txn.finish()
		if err == nil {
			s.warnOfTable()
			err = s.joinCommit()
		}
		if err != nil {
			return progress.Output{}, err
		}
	}
	if !s.options.Resume {
		return progress.Output{}, nil
	}
	return s.checkpoint()
}

// joinCommit adds the planned change to the Group's next commit, with what a repeat of the run will know it by.
func (s *Sink) joinCommit() (err error) {
	o, d := &s.options, s.dataset
	if o.Stage != nil {
		return nil
	}
	s.group.prepared = append(s.group.prepared, s)
	switch {
	case s.ingestion != nil:
		d.change.Notes[catalog.NoteTaken], err = s.ingestion.record.encode(d.state.Version, d.change.Add)
	case !s.leads:
		err = s.group.leader.guardTee(s.ctx, d)
	case o.Identity != nil:
		d.change.Run, err = o.Identity.fingerprint(s.ctx)
	}
	if err != nil {
		return err
	}
	// The main output is published after the datasets, and a table with a log before the other datasets.
	if !o.Main && !o.Resume || d.state.Shared && s.group.datasets > 1 {
		d.change.Unacknowledged, s.interrupted = true, d.change.Run
	}
	d.change.Binding = o.Resume || o.Gathering != nil
	switch {
	case o.Resume:
		return d.noteRun(s.ctx, d.change.Run)
	case o.Gathering != nil:
		return d.noteRun(s.ctx, o.Gathering.Run)
	}
	return d.noteRun(s.ctx, "")
}

// checkpoint makes the rows so far durable, and returns what Resume needs.
func (s *Sink) checkpoint() (saved progress.Output, err error) {
	var detail savedSink
	if !s.repeats && !s.options.keepsCheckpoints() && !s.txn.finished {
		return saved, errors.New("its rows cannot be kept at a checkpoint")
	}
	if !s.repeats {
		detail.Writer, err = s.txn.writer.Checkpoint()
	}
	if err == nil {
		detail.Columns, err = storedColumns(s.options.Files.Table)
	}
	if err != nil {
		return saved, err
	}
	s.written = s.options.Monitor.Written.Load()
	result := s.Result()
	saved = progress.Output{Name: result.Name, Size: result.Size, Records: result.Records}
	saved.Detail, err = json.Marshal(detail)
	return saved, err
}

// Commit implements sink.Txn.
func (s *Sink) Commit() error {
	if stage := s.options.Stage; stage != nil {
		stage.batch, stage.staged = s.txn.batch, nil
		s.noteCommitted(stage.batch.Files)
	} else if s.leads {
		return s.group.commit(s.ctx)
	}
	return nil
}

func (s *Sink) noteCommitted(files []catalog.Staged) {
	s.committed = make([]catalog.File, len(files))
	for i, f := range files {
		s.committed[i] = f.File
	}
	_ = s.txn.close() // it has finished, so no file is open
}

// Acknowledge implements sink.Acknowledger. The same command is from now on a new run.
func (s *Sink) Acknowledge() {
	if s.interrupted != "" {
		// To fail would bring on another repeat, perhaps with nothing left to stop it.
		_ = s.dataset.catalog.Forget(s.ctx, s.interrupted)
	}
}

// Abort implements sink.Txn. Close does the discarding.
func (s *Sink) Abort() error {
	s.aborted = true
	return nil
}

// Close implements sink.Destination.
func (s *Sink) Close() error {
	if s.removal != nil && s.removal.release != nil {
		s.removal.release()
	}
	if s.options.Files.Table != nil {
		s.options.Files.Table.Close()
	}
	err := s.txn.close()
	switch {
	case s.dataset != nil && s.options.Resume && !s.aborted && s.committed == nil:
		return errors.Join(err, s.dataset.Suspend())
	case s.dataset != nil:
		return errors.Join(err, s.dataset.Close(s.ctx))
	case s.options.Stage != nil && s.ctx != nil:
		return errors.Join(err, s.options.Stage.discard(context.WithoutCancel(s.ctx)))
	}
	return err
}

// Result implements sink.Destination.
func (s *Sink) Result() sink.Result {
	return sink.Result{Name: store.Display(s.options.Name), Size: s.size.Load(), Records: s.records, Files: s.committed}
}

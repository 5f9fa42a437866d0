package lake

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/format/table"
	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/progress"
	"github.com/weir-streams/weir/internal/sink"
	"github.com/weir-streams/weir/internal/store"
)

// SinkOptions describe a Sink. Name, Files.Spool, Store, Monitor and Warn are required.
type SinkOptions struct {
	Name string
	Mode Mode

	PartitionBy *jq.Program    // gives the keys and values of each result's folders; may be nil
	Printer     format.Printer // of the rows, unless there is a Table
	Table       *table.Table   // the Sink closes it
	// Files says what files are made. The Sink fills in Table, Checkpoints and Stored.
	Files WriterOptions

	// Run is set if the run keeps a journal, and blocks until it can return the run's fingerprint.
	// A dataset that a run with the same one has been committed to is left as it is.
	Run func() (string, error)
	// Rewrites says that the dataset is an input too, which Run leaves out. Only its last commit
	// can then be of the same run.
	Rewrites bool

	// Stage, if set, takes the files, for another process to commit. The dataset is not opened,
	// and Commit only hands them over to Stage.Batch.
	Stage *Stage

	Store   *store.Store
	Monitor *progress.Monitor
	Warn    func(text string)
}

// A Sink is a dataset as an output of a run. It implements sink.Resumable, and is its own sink.Txn.
type Sink struct {
	options SinkOptions
	group   *Group

	ctx     context.Context //nolint:containedctx // that of Recover governs all later calls
	dataset *Dataset        // nil before Recover, and with a Stage
	writer  *Writer         // nil between commits
	batch   Batch           // that the writer has finished
	// repeats says that the dataset has this run's result already, so chunks are only counted.
	repeats bool
	// notedRows says that the user has heard of rows that are not objects.
	notedRows bool
	// aborted says that no later run is to continue from what is staged.
	aborted bool

	records   int64
	size      atomic.Int64
	committed []catalog.File
	// written is how much all outputs of the run had stored at the last checkpoint.
	written int64
}

// NewSink adds a Sink to g, and changes nothing else. The sinks of a Group must be recovered in the order
// in which they were made, and committed in reverse: the Commit of the first commits them all.
func (g *Group) NewSink(o SinkOptions) *Sink {
	s := &Sink{options: o, group: g}
	files := &s.options.Files
	if o.Table != nil {
		files.Table = tableFiles{o.Table}
	}
	files.Checkpoints, files.Stored = o.Run != nil, s.stored
	if o.Stage == nil {
		g.sinks = append(g.sinks, s)
	}
	return s
}

func (s *Sink) stored(bytes int64) {
	s.size.Add(bytes)
	s.options.Monitor.Written.Add(bytes)
}

// refusal gives a Refusal the kind by which a run knows that another try will not help.
func (s *Sink) refusal(err error) error {
	if errors.As(err, new(catalog.Refusal)) {
		return fault.Usagef("%v", err)
	}
	return err
}

// Recover implements sink.Destination.
func (s *Sink) Recover(ctx context.Context) (at progress.Position, err error) {
	o := &s.options
	s.ctx = ctx
	if o.Stage != nil {
		return at, nil
	}
	s.dataset, err = Open(ctx, o.Store, o.Name, catalog.Options{Resume: o.Run != nil, Notify: o.Warn})
	switch {
	case err != nil:
		return at, s.refusal(err)
	case o.Run != nil:
		return s.findRun()
	case s == s.group.sinks[0]:
		return s.group.recover()
	}
	return at, nil
}

// Begin implements sink.Destination.
func (s *Sink) Begin() (_ sink.Txn, err error) {
	switch o := &s.options; {
	case o.Stage != nil:
		if err := s.addColumns(o.Stage.columns); err != nil {
			return s, err
		}
		s.writer, err = NewWriter(s.ctx, o.Stage, o.Files)
	case s.repeats:
	case o.Run != nil:
		err = s.restore(savedSink{})
	case s.group.appends:
		err = s.begin(Append)
	default:
		err = s.begin(o.Mode)
	}
	return s, s.refusal(err)
}

// begin readies the Sink for the chunks of a commit.
func (s *Sink) begin(mode Mode) error {
	stage, err := s.dataset.Begin(s.ctx, mode)
	if err != nil {
		return err
	}
	if mode != ReplaceAll {
		files := &s.options.Files
		if err := s.dataset.CheckFormat(Endings(files.Ending, files.Compression, len(files.Recipients) > 0)); err != nil {
			return err
		}
		if err := s.addColumns(s.dataset.Columns()); err != nil {
			return err
		}
	}
	s.writer, err = NewWriter(s.ctx, stage, s.options.Files)
	return err
}

// Write implements sink.Txn.
func (s *Sink) Write(c *sink.Chunk) error {
	s.records += c.Values
	if s.repeats || len(c.Text) == 0 {
		return nil
	}
	p := c.Detail.(*packed)
	if s.options.Table != nil {
		if err := s.options.Table.Add(p.columns); err != nil {
			return s.refusal(catalog.Refusef("%s: %v", store.Display(s.options.Name), err))
		}
	}
	if stage := s.options.Stage; stage != nil && stage.survey {
		return nil
	}
	s.options.Monitor.Writing.Enter()
	defer s.options.Monitor.Writing.Leave()
	return s.refusal(s.writer.Write(&p.chunk))
}

// Flush implements sink.Txn. No one reads a dataset before its commit.
func (s *Sink) Flush() error { return nil }

// Prepare implements sink.Txn.
func (s *Sink) Prepare(at progress.Position) (progress.Output, error) {
	s.group.prepared = at
	if at.Stage != progress.Working && !s.repeats && !s.writer.whole {
		if err := s.finish(); err != nil {
			return progress.Output{}, err
		}
	}
	if s.options.Run == nil {
		return progress.Output{}, nil
	}
	return s.checkpoint()
}

// finish stages all rows.
func (s *Sink) finish() (err error) {
	o := &s.options
	s.batch, err = s.writer.Finish()
	if err == nil && o.Table != nil {
		for _, note := range s.notes() {
			o.Warn(store.Display(o.Name) + ": " + note)
		}
	}
	return s.refusal(err)
}

// Commit implements sink.Txn.
func (s *Sink) Commit() error {
	switch stage := s.options.Stage; {
	case stage != nil:
		columns, err := s.columns()
		if err != nil {
			return err
		}
		stage.handOver(s.batch, columns)
		s.noteCommitted()
	case s == s.group.sinks[0]:
		return s.refusal(s.group.commit())
	}
	return nil
}

// change returns the Sink's share of a commit.
func (s *Sink) change() (c Change, err error) {
	c = Change{Dataset: s.dataset, Batch: s.batch}
	c.Columns, err = s.columns()
	if err == nil && s.options.Run != nil {
		c.Run, err = s.options.Run()
	}
	return c, err
}

func (s *Sink) noteCommitted() {
	s.committed = make([]catalog.File, len(s.batch.Files))
	for i, f := range s.batch.Files {
		s.committed[i] = f.File
	}
	s.batch = Batch{}
	_ = s.closeWriter() // it has finished, so no file is open
}

func (s *Sink) closeWriter() error {
	writer := s.writer
	s.writer = nil
	if writer == nil {
		return nil
	}
	return writer.Close()
}

// Abort implements sink.Txn. Close does the discarding.
func (s *Sink) Abort() error {
	s.aborted = true
	return nil
}

// Close implements sink.Destination.
func (s *Sink) Close() error {
	if s.options.Table != nil {
		s.options.Table.Close()
	}
	err := s.closeWriter()
	switch {
	case s.dataset != nil && s.options.Run != nil && !s.aborted && s.committed == nil:
		return errors.Join(err, s.dataset.Suspend())
	case s.dataset != nil:
		return errors.Join(err, s.dataset.Close(s.ctx))
	case s.options.Stage != nil && s.ctx != nil:
		return errors.Join(err, s.options.Stage.Discard(context.WithoutCancel(s.ctx)))
	}
	return err
}

// Result implements sink.Destination.
func (s *Sink) Result() sink.Result {
	return sink.Result{Name: store.Display(s.options.Name), Size: s.size.Load(), Records: s.records, Files: s.committed}
}

package lake

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/format/table"
	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/progress"
	"github.com/weir-streams/weir/internal/sink"
	"github.com/weir-streams/weir/internal/store"
)

// SinkOptions describe a Sink. Name, Layout, Files.Spool, Files.Workers, Jobs, Store, Monitor, Warn and
// Notify are required.
type SinkOptions struct {
	Name string
	// Main says that it is the run's main output, and Rejects that it takes the bad records.
	Main, Rejects bool
	Mode          Mode
	Rule          *Rule // for ReplaceWhere and Upsert

	Layout      catalog.Layout // of the new files, apart from its keys and columns
	PartitionBy *jq.Program    // gives the keys and values of each result's folders; may be nil
	Printer     format.Printer // of the rows, unless there is a Table
	Table       table.Table    // the Sink closes it
	// Files says what files are made. The Sink fills in Table, Parquet, Checkpoints and Stored.
	Files WriterOptions

	// Identity is set for a run whose inputs end. With it, a run that is repeated after a kill adds nothing.
	Identity *Identity
	// Resume says that the run keeps a journal, and that it is not done again even if it had ended.
	// Takes says further that each input file is added once, whatever other files come with it.
	Resume, Takes bool

	// Stage, if set, takes the files, for the caller to commit. The dataset is not opened, and Commit only
	// hands them over to Stage.Batch.
	Stage *Stage

	Jobs         Jobs
	Identities   codec.Identities // open the dataset's own files
	Store        *store.Store
	Monitor      *progress.Monitor
	Warn, Notify func(text string)
}

// A Sink is a dataset as an output of a run. It implements sink.Resumable, and is its own sink.Txn.
type Sink struct {
	options SinkOptions
	group   *Group

	ctx     context.Context //nolint:containedctx // that of Recover governs all later calls
	dataset *Dataset        // nil before Recover, and with a Stage
	// repeats says that the dataset has this run's result already, so chunks are only counted.
	repeats bool
	taken   *taken    // with this run's inputs, under SinkOptions.Takes
	chosen  []choice  // the rows that go, under ReplaceWhere
	judge   *keyJudge // of its predicate
	release func()    // ends the reading of those, if the run updates them

	// These are for the commit that has been begun.
	writer     *Writer
	upsert     *upsert
	batch      Batch                      // that the writer has finished
	plan       *plan                      // once it is prepared
	invitation atomic.Pointer[invitation] // of the writer, for the workers

	columnNames map[string]bool // see encoder.columns
	notedRows   bool            // the user has heard of rows that are not objects
	aborted     bool            // no later run is to continue from what is staged

	records   int64
	size      atomic.Int64
	committed []catalog.File
	// written is how much all outputs of the run had stored at the last checkpoint.
	written int64
}

// NewSink adds a Sink to g, and changes nothing else. The sinks of a Group must be recovered in the order
// in which they were made, and committed in reverse: the Commit of the first commits them all.
func (g *Group) NewSink(o SinkOptions) *Sink {
	s := &Sink{options: o, group: g, release: func() {}}
	files := &s.options.Files
	if o.Table != nil {
		files.Table = tableFiles{o.Table, o.Stage != nil && o.Stage.settled}
		files.Parquet, _ = o.Table.(*table.Parquet)
	}
	files.Checkpoints, files.Stored = s.keepsCheckpoints(), s.stored
	if o.Stage == nil {
		g.sinks = append(g.sinks, s)
	}
	return s
}

func (s *Sink) stored(bytes int64) {
	s.size.Add(bytes)
	s.options.Monitor.Written.Add(bytes)
}

// refusal gives a catalog.Refusal the kind by which a run knows that another try will not help.
func refusal(err error) error {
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
	s.dataset, err = Open(ctx, o.Store, o.Name, catalog.Options{Resume: o.Resume, Notify: o.Warn})
	switch {
	case err != nil:
	case s != s.group.sinks[0]:
		err = s.recoverMember()
	case s.group.Continue:
		at, err = s.group.recover()
	default:
		err = s.recoverLeader()
	}
	if s.repeats {
		at.Stage = progress.Published
	}
	return at, refusal(err)
}

// recoverLeader learns what is left to do, of what the run asks.
func (s *Sink) recoverLeader() (err error) {
	s.repeats, err = s.findRepeat()
	switch {
	case err != nil || s.repeats:
	case s.options.Takes:
		s.repeats, err = s.take()
	case s.options.Mode == ReplaceWhere:
		err = s.choose()
	case s.options.Mode == Compact && !s.dataset.state.Exists:
		err = catalog.Refusef("%s is not a dataset", s.dataset.name)
	case s.options.Mode == Compact:
		err = s.relist()
	}
	return err
}

// recoverMember has a dataset go by the leader, with which it has always been committed.
func (s *Sink) recoverMember() error {
	leader, exists := s.group.sinks[0], s.dataset.state.Exists
	// To clear away old rejects is the user's business.
	s.repeats = leader.repeats && (exists || s.options.Rejects)
	if !leader.repeats && s.group.skipped && !exists && !s.options.Rejects {
		return catalog.Refusef("%s has taken some of the inputs already, but what the same runs wrote to %s is gone; put that back, "+
			"or write it with a command of its own", leader.dataset.name, s.dataset.name)
	}
	return nil
}

// choose finds the rows that the predicate is true of. If the dataset is an input, the run reads just those.
func (s *Sink) choose() error {
	h, err := s.holding()
	if err == nil {
		s.judge = newKeyJudge(s.ctx, s.options.Rule.Given)
		s.chosen, err = h.findWhere(s.ctx, s.judge)
	}
	if err != nil || !s.updates() {
		return err
	}
	var rows, requests []input.Request
	rows, s.release, err = h.readChosen(s.ctx, s.chosen)
	if err != nil {
		return err
	}
	id := s.options.Identity
	err = id.Inputs.All()(s.ctx, func(f *input.File) error {
		if id.Rewritten.Takes(f.Request.Name) {
			requests, rows = append(requests, rows...), nil
		} else {
			requests = append(requests, f.Request)
		}
		return nil
	})
	if err != nil {
		return err
	}
	s.options.Rule = nil // an update may change the very fields that the predicate reads
	return id.Inputs.Replace(s.ctx, requests)
}

// updates reports whether the run reads the rows that it replaces.
func (s *Sink) updates() bool {
	id := s.options.Identity
	return s.options.Mode == ReplaceWhere && id != nil && id.Rewritten != nil
}

func (s *Sink) holding() (*holding, error) {
	d := s.dataset
	if err := d.base.Permits(false); err != nil {
		return nil, err
	}
	return newHolding(s.ctx, &s.options, d.catalog.Dir(), d.base)
}

// Close implements sink.Destination.
func (s *Sink) Close() error {
	s.release()
	if s.options.Table != nil {
		s.options.Table.Close()
	}
	err := s.closeWriter()
	switch {
	case s.dataset != nil && s.options.Resume && !s.aborted && s.committed == nil:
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

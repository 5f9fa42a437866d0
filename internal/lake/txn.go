package lake

import (
	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/progress"
	"github.com/weir-streams/weir/internal/sink"
	"github.com/weir-streams/weir/internal/store"
)

// Begin implements sink.Destination.
func (s *Sink) Begin() (sink.Txn, error) {
	if s.repeats {
		return s, nil
	}
	return s, refusal(s.begin(nil))
}

// begin readies the Sink for the chunks of a commit. A run that resumes gives its checkpoint.
func (s *Sink) begin(checkpoint *savedSink) (err error) {
	o := &s.options
	stage := o.Stage
	if stage == nil {
		stage, err = s.beginCommit(checkpoint)
		if err != nil {
			return err
		}
	}
	if err := s.startColumns(stage, checkpoint); err != nil {
		return err
	}
	if o.Mode == Upsert {
		form, err := keyFormOf(o.Rule, o.Layout.Format, stage.columns)
		if err != nil {
			return err
		}
		s.upsert = newUpsert(o.Files.Spool, form)
	}
	s.invitation.Store(nil)
	s.writer, err = NewWriter(s.ctx, stage, o.Files)
	return err
}

func (s *Sink) beginCommit(checkpoint *savedSink) (*Stage, error) {
	mode := s.options.Mode
	if s.group.appends && mode == Create {
		mode = Append
	}
	if s.options.Resume {
		var kept *State
		if checkpoint != nil {
			kept = checkpoint.Writer
		}
		if err := s.dataset.Clear(kept); err != nil {
			return nil, err
		}
	}
	return s.dataset.Begin(mode, s.options.Layout)
}

// Write implements sink.Txn.
func (s *Sink) Write(c *sink.Chunk) error {
	s.records += c.Values
	switch {
	case s.repeats || len(c.Text) == 0:
		return nil
	case s.upsert != nil:
		return s.upsert.hold(c.Text)
	}
	return refusal(s.write(c.Detail.(*packed)))
}

func (s *Sink) write(p *packed) error {
	o := &s.options
	if o.Table != nil {
		if err := o.Table.Add(p.columns); err != nil {
			return catalog.Refusef("%s: %v", store.Display(o.Name), err)
		}
	}
	if s.writer.stage.survey {
		return nil
	}
	o.Monitor.Writing.Enter()
	defer o.Monitor.Writing.Leave()
	err := s.writer.Write(&p.chunk)
	p.lead = lead{}
	s.invitation.Store(s.writer.invitation())
	return err
}

// Flush implements sink.Txn. No one reads a dataset before its commit.
func (s *Sink) Flush() error { return nil }

// Prepare implements sink.Txn. At the end of a period it also copies the rows that stay of the files that go.
func (s *Sink) Prepare(at progress.Position) (progress.Output, error) {
	s.group.prepared = at
	if at.Stage != progress.Working && !s.repeats {
		if err := s.finish(); err != nil {
			return progress.Output{}, refusal(err)
		}
	}
	if !s.options.Resume {
		return progress.Output{}, nil
	}
	return s.checkpoint()
}

// finish stages all rows, and plans the commit.
func (s *Sink) finish() (err error) {
	o := &s.options
	change := Change{Dataset: s.dataset}
	if o.Stage == nil {
		// This comes first, so that the old rows get the lower file numbers.
		change.rewrite, err = s.rewrite()
		if err != nil {
			return err
		}
	}
	s.batch, err = s.writer.Finish()
	if err != nil {
		return err
	}
	s.warnOfTable()
	if o.Stage != nil {
		return nil
	}
	change.Batch = s.batch
	change.Columns, err = s.columns()
	if err != nil {
		return err
	}
	var run string
	if o.Identity != nil && s == s.group.sinks[0] {
		run, err = o.Identity.fingerprint(s.ctx)
		if err != nil {
			return err
		}
	}
	if o.Resume && !o.Takes {
		change.Run = run
	}
	s.plan, err = change.plan(s.ctx)
	if err != nil {
		return err
	}
	planned := &s.plan.change
	planned.Binding = o.Resume
	if s.taken != nil {
		planned.Notes[catalog.NoteTaken], err = s.taken.encode(s.dataset.state.Version, planned.Add)
	} else {
		planned.Run = run
	}
	return err
}

// rewrite finds the files that lose rows, are joined, or need other columns, and copies the rows that stay.
func (s *Sink) rewrite() (r rewrite, err error) {
	o := &s.options
	if o.Mode == Upsert {
		pack, chunk := s.newPacker(sink.Compressors{}), new(sink.Chunk)
		err = s.upsert.release(s.ctx, func(frames []byte) error {
			chunk.Text = frames
			if err := pack(chunk); err != nil {
				return err
			}
			return s.write(chunk.Detail.(*packed))
		})
	}
	outgrown := s.outgrown()
	if err != nil || !outgrown && o.Mode != Compact && o.Mode != ReplaceWhere && o.Mode != Upsert {
		return r, err
	}
	h, err := s.holding()
	if err != nil {
		return r, err
	}
	kept, err := s.findKept(h, outgrown)
	if err != nil {
		return r, err
	}
	columns, err := s.columns()
	if err != nil {
		return r, err
	}
	r, err = h.rewrite(s.ctx, s.writer.stage, kept, columns)
	if o.Mode != Compact {
		r.depends = func(f catalog.File) bool { return outgrown || s.mayLose(f) }
	}
	return r, err
}

// findKept returns the rows that stay, of each file that is to be rewritten. With all, that is every file
// which the commit does not drop as a whole.
func (s *Sink) findKept(h *holding, all bool) (kept []choice, err error) {
	gone := s.chosen
	switch s.options.Mode {
	case Compact:
		return h.findSmall(), nil
	case Upsert:
		gone, err = s.upsert.findRows(s.ctx, h)
	default:
	}
	goneFrom := map[string]choice{}
	for _, c := range gone {
		goneFrom[c.file.Name] = c
	}
	replaced := map[string]bool{}
	if s.options.Mode == ReplacePartitions {
		for _, p := range s.writer.order {
			replaced[catalog.PartitionOf(p.id)] = true
		}
	}
	for _, f := range h.files {
		if c, loses := goneFrom[f.Name]; loses {
			kept = append(kept, c.others())
		} else if all && !replaced[f.Partition()] {
			kept = append(kept, allRows(f))
		}
	}
	return kept, err
}

// mayLose reports whether the commit might have removed rows of a file that another writer has added.
func (s *Sink) mayLose(f catalog.File) bool {
	return s.judge == nil || s.judge.of(f) != trueOfNone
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
		s.endCommit(s.batch.Files)
	case s == s.group.sinks[0]:
		return refusal(s.group.commit())
	}
	return nil
}

// endCommit follows a commit that had these files.
func (s *Sink) endCommit(files []catalog.Staged) {
	s.committed = make([]catalog.File, len(files))
	for i, f := range files {
		s.committed[i] = f.File
	}
	s.batch, s.plan = Batch{}, nil
	_ = s.closeWriter() // it has finished, so no file is open
}

func (s *Sink) closeWriter() error {
	writer, held := s.writer, s.upsert
	s.writer, s.upsert = nil, nil
	if held != nil {
		held.close()
	}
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

package run

import (
	"time"

	"github.com/weir-streams/weir/internal/eval"
	"github.com/weir-streams/weir/internal/progress"
	"github.com/weir-streams/weir/internal/sink"
	"github.com/weir-streams/weir/internal/source"
	"github.com/weir-streams/weir/stream"
)

// A loop is one call of Run. Only that goroutine uses its fields.
type loop struct {
	Options

	kept      commit        // the last that has succeeded
	attempted commit        // the last that was begun, which may have come about even if it failed
	earlier   []sink.Result // what had been committed to the outputs when they were last opened
	pause     time.Duration // before the last try of outputs that keep failing
	worked    bool          // the outputs have begun a period

	state     eval.State // after the last results that were written
	torn      bool       // see eval.Stage.Torn
	halted    bool       // the program has ended the run
	refused   bool       // by Options.Judge
	delivery  delivery
	resumable bool // the run has failed, and has left a checkpoint
}

// A commit is a run at the end of one of its periods.
type commit struct {
	at      progress.Position
	state   eval.State
	outputs []sink.Result
}

// A delivery is what the loop remembers from the results of one block to those of the next.
type delivery struct {
	pacer *stream.Pacer // counts in seconds, whatever the rate is of
	due   time.Time     // of the next checkpoint
	// boundary is the present period while the outputs hold just what comes before the loop's state, so
	// that a checkpoint can be made. At other times it is nil.
	boundary *source.Period
}

// complete adds to a source's position what the loop knows.
func (l *loop) complete(at progress.Position) progress.Position {
	at.Types = l.Tables.Save()
	at.Command, at.Done, at.Carried = l.Command, l.state.Tally, l.state.Carried
	return at
}

func (l *loop) result() Result {
	done, read := l.state.Tally, l.Source.Stats()
	r := Result{
		Bytes: done.Bytes, Records: done.Records, Rejects: done.Rejects, Last: done.Last, Causes: l.state.Causes,
		Files: read.Files, Unread: read.Unread, ReadPipe: read.ReadPipe,
		RowsSkipped: l.Tables.Skipped(), Spooled: l.Spool.Written(), Elapsed: time.Since(l.Began),
		FilesSkipped: l.Monitor.FilesSkipped.Load(), RowGroupsSkipped: l.Monitor.RowGroupsSkipped.Load(),
		Halted: l.halted, ResumedAt: l.Monitor.ResumedAt.Load(), Resumable: l.resumable,
	}
	var outputs []sink.Result
	for i, d := range l.Outputs.All() {
		outputs = append(outputs, d.Result())
		if l.earlier != nil {
			outputs[i].Size += l.earlier[i].Size
			outputs[i].Records += l.earlier[i].Records
		}
	}
	r.Output, r.Tees = outputs[0], outputs[1:1+len(l.Outputs.Tees)]
	if l.Outputs.Rejects != nil {
		r.RejectsOutput = &outputs[len(outputs)-1]
	}
	return r
}

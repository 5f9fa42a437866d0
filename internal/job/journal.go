package job

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"time"

	"github.com/weir-streams/weir/internal/eval"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/option"
	"github.com/weir-streams/weir/internal/progress"
	"github.com/weir-streams/weir/internal/sink"
	"github.com/weir-streams/weir/internal/store"
)

// unfinishedEnding is that of a local file while it is written.
const unfinishedEnding = ".part"

// slowCheckpoint is how long one may take before the next is put off in proportion. That of a
// dataset syncs a file for each partition.
const slowCheckpoint = 100 * time.Millisecond

// A journal keeps the checkpoints of a run under --resume. The lock on the main output guards its
// file. The methods that a run calls on its way do nothing on a nil journal.
type journal struct {
	identity identity
	outputs  *sink.Set
	sinks    []sink.Resumable
	store    *store.Store
	monitor  *progress.Monitor
	every    time.Duration

	due        time.Time
	inputSum   string     // as the next checkpoint gives it; "" until one has needed it
	state      eval.State // at the last block boundary
	atBoundary bool       // nothing past state has been written
	adopted    bool       // the file, if there is one, and the outputs' parts are this run's
	prepared   bool       // the outputs are whole, and only their commit is left
}

func newJournal(outputs *sink.Set, s Setup, id identity) (*journal, error) {
	j := &journal{identity: id, outputs: outputs, store: s.Store, monitor: s.Monitor, every: s.CheckpointEvery}
	for _, out := range outputs.All() {
		resumable, ok := out.(sink.Resumable)
		if !ok {
			return nil, fault.Usagef("%v cannot continue %s", option.Resume, out.Result().Name)
		}
		j.sinks = append(j.sinks, resumable)
	}
	j.due = time.Now().Add(j.every)
	return j, nil
}

// removeStaleJournal is for a run without --resume, which has taken over the part that a journal describes.
func removeStaleJournal(ctx context.Context, s *store.Store, main sink.Sink) error {
	resumable, ok := main.(sink.Resumable)
	if !ok || resumable.JournalName() == "" {
		return nil
	}
	if _, err := readCheckpoint(ctx, s, resumable.JournalName()); err != nil {
		return nil //nolint:nilerr // there is none, or the file is not weir's to remove
	}
	return sink.Failure(main, s.Remove(ctx, resumable.JournalName()))
}

func (j *journal) name() string { return j.sinks[0].JournalName() }

// openOutputs opens the outputs, none of which may be the journal.
func (j *journal) openOutputs(ctx context.Context) error {
	if j.name() == "" {
		return j.outputs.Open(ctx)
	}
	return j.outputs.Open(ctx, j.name(), j.name()+unfinishedEnding)
}

// restore puts the outputs as the last checkpoint has them, or empties them if there is none.
func (j *journal) restore(ctx context.Context, maxRejects *int64) (eval.State, error) {
	saved, err := readCheckpoint(ctx, j.store, j.name())
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return eval.State{}, j.startAfresh(ctx)
	case errors.Is(err, errNoJournal):
		return eval.State{}, j.refusal(j.name() + ": " + err.Error())
	case err != nil:
		return eval.State{}, sink.Failure(j.sinks[0], err)
	}
	var files int
	j.inputSum, files, err = j.identity.inputSum(ctx, saved.Prepared)
	if err != nil {
		return eval.State{}, err
	}
	if reason := j.mismatch(saved, files, maxRejects); reason != "" {
		return eval.State{}, j.refusal(reason)
	}
	j.adopted, j.prepared = true, saved.Prepared
	j.state = eval.State{Position: saved.Position, Tally: saved.Tally}
	report(j.monitor, j.state)
	j.monitor.ResumedAt.Store(saved.Tally.Bytes)
	for i, out := range j.sinks {
		if err := out.Restore(&saved.Outputs[i]); err != nil {
			return j.state, sink.Failure(out, err)
		}
	}
	return j.state, nil
}

func (j *journal) startAfresh(ctx context.Context) error {
	j.adopted = true
	// A run that was killed while it wrote its first checkpoint leaves this.
	if j.exists(ctx, j.name()+unfinishedEnding) {
		if err := j.store.Remove(ctx, j.name()+unfinishedEnding); err != nil {
			return sink.Failure(j.sinks[0], err)
		}
	}
	for _, out := range j.sinks {
		if err := out.Restore(nil); err != nil {
			return sink.Failure(out, err)
		}
	}
	return nil
}

func (j *journal) exists(ctx context.Context, name string) bool {
	_, err := j.store.Stat(ctx, name)
	return err == nil
}

// mismatch says why a checkpoint does not describe this command, these inputs and these outputs, or returns "".
func (j *journal) mismatch(saved *checkpoint, files int, maxRejects *int64) string {
	switch {
	case saved.Version > journalVersion:
		return "the journal is from a later release of weir"
	case saved.Command != j.identity.command || len(saved.Outputs) != len(j.sinks):
		return "a program or flag has changed since the interrupted run"
	case saved.Inputs != j.inputSum || saved.Position.File > files:
		return "an input has changed since the interrupted run"
	case maxRejects != nil && saved.Tally.Rejects > *maxRejects:
		return "the interrupted run had already rejected more than --max-rejects"
	}
	for i, out := range j.sinks {
		// The main output is known by where its journal lies, however its name is spelled.
		if name := saved.Outputs[i].Name; i > 0 && name != out.Result().Name {
			return "a flag has changed since the interrupted run, which wrote " + name
		}
		if err := out.Verify(saved.Outputs[i], saved.Prepared); err != nil {
			return err.Error()
		}
	}
	return ""
}

func (j *journal) refusal(reason string) error {
	return fault.Usagef("cannot resume: %s; to start over, remove %s or run without %v", reason, j.name(), option.Resume)
}

// leaveBoundary is called before anything is written to the outputs.
func (j *journal) leaveBoundary() {
	if j != nil {
		j.atBoundary = false
	}
}

// reachBoundary is called when the outputs hold just what comes before state. It checkpoints if that is due.
func (j *journal) reachBoundary(ctx context.Context, state eval.State) error {
	if j == nil {
		return nil
	}
	j.state, j.atBoundary = state, true
	// A checkpoint needs the sum of all inputs, which is not worth holding up the work for.
	if time.Now().Before(j.due) || !j.identity.inputs.Listed() {
		return nil
	}
	for _, out := range j.sinks {
		if !out.WantsCheckpoint() {
			return nil
		}
	}
	return j.checkpoint(ctx)
}

// checkpoint makes all that has been written durable, and then says so in the journal.
func (j *journal) checkpoint(ctx context.Context) error {
	j.monitor.Writing.Enter()
	defer j.monitor.Writing.Leave()
	began := time.Now()
	j.atBoundary = false // a failed checkpoint is not tried again
	if j.inputSum == "" {
		sum, _, err := j.identity.inputSum(ctx, j.prepared)
		if err != nil {
			return err
		}
		j.inputSum = sum
	}
	c := checkpoint{
		Version: journalVersion, Command: j.identity.command, Inputs: j.inputSum,
		Prepared: j.prepared, Position: j.state.Position, Tally: j.state.Tally,
	}
	for _, out := range j.sinks {
		saved, err := out.Checkpoint(j.prepared)
		if err != nil {
			return sink.Failure(out, err)
		}
		c.Outputs = append(c.Outputs, saved)
	}
	err := c.write(ctx, j.store, j.name())
	j.due = time.Now().Add(j.every * max(1, time.Since(began)/slowCheckpoint))
	return fault.Output(j.name(), err)
}

// notePrepared records that the outputs are whole and durable. A run too short to have a journal
// can simply be done again, unless it replaces its own input.
func (j *journal) notePrepared(ctx context.Context) error {
	if j == nil || !j.exists(ctx, j.name()) && len(j.identity.replaced) == 0 {
		return nil
	}
	j.prepared, j.inputSum = true, ""
	return j.checkpoint(ctx)
}

// remove follows the commit.
func (j *journal) remove(ctx context.Context) error {
	if j == nil {
		return nil
	}
	return sink.Failure(j.sinks[0], j.store.Remove(ctx, j.name()))
}

// suspend lets go of the outputs after a run that ended with err, and leaves the journal as useful
// as it can be. It reports whether there is one.
func (j *journal) suspend(ctx context.Context, err error) (resumable bool) {
	if j.adopted {
		resumable = j.keep(ctx, err)
		if !resumable {
			j.outputs.Abort()
			return false
		}
	}
	// What this run has not adopted is another run's, or another command's.
	for _, out := range slices.Backward(j.sinks) {
		out.Suspend(j.adopted)
	}
	return resumable
}

func (j *journal) keep(ctx context.Context, err error) bool {
	if notResumable(err) && j.store.Remove(ctx, j.name()) == nil {
		return false
	}
	if j.atBoundary && !errors.As(err, new(*fault.OutputError)) {
		_ = j.checkpoint(ctx) // else the one before serves
	}
	return j.exists(ctx, j.name())
}

// notResumable reports whether getting past err takes a change that a journal would refuse.
func notResumable(err error) bool {
	if bad, ok := errors.AsType[*fault.RecordError](err); ok {
		return !bad.OverLimit
	}
	if in, ok := errors.AsType[*fault.InputError](err); ok {
		return in.Corrupt || errors.Is(err, store.ErrChanged)
	}
	return errors.As(err, new(*fault.UsageError)) || errors.As(err, new(*fault.GateError)) ||
		errors.Is(err, ErrFalsy) || errors.Is(err, ErrNoResult)
}

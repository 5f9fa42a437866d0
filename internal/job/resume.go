package job

import (
	"context"
	"encoding"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/internal/disk"
)

// A journal is the state of checkpointing. The lock on the main output's part guards its file.
type journal struct {
	every time.Duration
	due   time.Time

	inputs     string // run.inputSum, once it is needed
	adopted    bool   // the file, if there is one, and the parts are this run's
	anchored   bool   // the parts' names are durable
	committing bool   // the parts are complete
}

func (r *run) journalName() string { return r.outputs[0].target.Path + journalEnding }

func (r *run) journalExists() bool {
	_, err := os.Lstat(r.journalName())
	return err == nil
}

// recover puts the locked outputs as the journal has them, or empties them if there is none. It
// returns the state of each one's compression.
func (r *run) recover() ([]codec.State, error) {
	main, states := r.outputs[0], make([]codec.State, len(r.outputs))
	if main.target.Path == "" || main.target.InPlace {
		return states, nil
	}
	e, err := readJournal(r.journalName())
	switch {
	case !r.Resume && err == nil:
		// The part that it describes is gone.
		return states, main.failure(disk.Remove(r.store.Disk(), r.journalName()))
	case !r.Resume:
		return states, nil
	case errors.Is(err, fs.ErrNotExist):
		r.journal.adopted = true
		return states, r.startAfresh()
	case errors.Is(err, errNoJournal):
		return nil, r.cannotResume(r.journalName() + ": " + err.Error())
	case err != nil:
		return nil, main.failure(err)
	}
	if err := r.verify(e); err != nil {
		return nil, err
	}
	r.journal.adopted, r.journal.committing = true, e.Committing
	r.position, r.tally = e.Position, e.Tally
	r.report()
	r.Monitor.resumedAt.Store(e.Tally.Bytes)
	for i, o := range r.outputs {
		saved := e.Outputs[i]
		o.size, o.records, states[i] = saved.Size, saved.Records, saved.Codec
		r.Monitor.written.Add(o.size)
		if o.published {
			err = r.store.Disk().SyncDir(filepath.Dir(o.target.Path))
		} else {
			err = o.part.Truncate(o.size)
		}
		if err != nil {
			return nil, o.failure(err)
		}
	}
	return states, nil
}

func (r *run) startAfresh() error {
	// A run that was killed while it wrote its first checkpoint leaves this.
	if _, err := os.Lstat(r.journalName() + partEnding); err == nil {
		if err := r.store.Disk().Remove(r.journalName() + partEnding); err != nil {
			return r.outputs[0].failure(err)
		}
	}
	return r.eachOutput(func(o *output) error {
		if o.part.Size() == 0 {
			return nil
		}
		return o.part.Truncate(0)
	})
}

// verify refuses a journal that does not describe this command, these inputs and these parts.
func (r *run) verify(e *entry) error {
	switch {
	case e.Version > journalVersion:
		return r.cannotResume("the journal is from a later release of weir")
	case e.Command != r.commandSum() || len(e.Outputs) != len(r.outputs):
		return r.cannotResume("a program or flag has changed since the interrupted run")
	case e.Inputs != r.inputSum(e.Committing) || e.Position.Input > len(r.sources):
		return r.cannotResume("an input has changed since the interrupted run")
	case r.Rejects != nil && r.Rejects.Max >= 0 && e.Tally.Rejects > r.Rejects.Max:
		return r.cannotResume("the interrupted run had already rejected more than --max-rejects")
	}
	for i, o := range r.outputs {
		saved := e.Outputs[i]
		if i > 0 && saved.Name != o.Name {
			return r.cannotResume("a flag has changed since the interrupted run, which wrote " + saved.Name)
		}
		if !saved.describes(o.target.PartPath(), e.Committing) {
			o.published = e.Committing && saved.describes(o.target.Path, true)
			if !o.published {
				return r.cannotResume(o.target.PartPath() + " is not as the interrupted run left it")
			}
		}
		if state, ok := o.hash.(encoding.BinaryUnmarshaler); ok && state.UnmarshalBinary(saved.SHA256) != nil {
			return r.cannotResume(r.journalName() + ": " + errNoJournal.Error())
		}
	}
	return nil
}

// describes reports whether the file starts with the bytes that were saved, or if whole, is them.
func (saved outputEntry) describes(name string, whole bool) bool {
	info, err := os.Stat(name)
	if err != nil || info.Size() < saved.Size || whole && info.Size() > saved.Size {
		return false
	}
	tail, err := tailSum(name, saved.Size)
	return err == nil && tail == saved.Tail
}

func (r *run) cannotResume(reason string) error {
	return usagef("cannot resume: %s; to start over, remove %s or run without --resume", reason, r.journalName())
}

// checkpoint makes all that has been delivered durable, and then says so in the journal.
func (r *run) checkpoint(ctx context.Context) error {
	r.Monitor.writing.Add(1)
	defer r.Monitor.writing.Add(-1)
	r.settled = false // a failed checkpoint is not tried again
	err := r.writeJournal(ctx, func(o *output) (codec.State, error) {
		state, err := o.text.Checkpoint()
		if err != nil {
			return state, err
		}
		return state, o.part.Sync()
	})
	r.journal.due = time.Now().Add(r.journal.every)
	return err
}

// noteCommit records that the parts, which are synced, are complete. A run too short to have a
// journal can simply be done again, unless it replaces its own input.
func (r *run) noteCommit(ctx context.Context) error {
	if r.journal == nil || !r.journalExists() && len(r.replacedSources()) == 0 {
		return nil
	}
	r.journal.committing, r.journal.inputs = true, r.inputSum(true)
	return r.writeJournal(ctx, func(*output) (codec.State, error) { return codec.State{}, nil })
}

// writeJournal replaces the journal, after settle has made each output durable.
func (r *run) writeJournal(ctx context.Context, settle func(*output) (codec.State, error)) error {
	j := r.journal
	if j.inputs == "" {
		j.inputs = r.inputSum(false)
	}
	e := entry{
		Version: journalVersion, Command: r.commandSum(), Inputs: j.inputs,
		Committing: j.committing, Position: r.position, Tally: r.tally,
	}
	err := r.eachOutput(func(o *output) error {
		state, err := settle(o)
		if err == nil && !j.anchored {
			err = o.part.SyncDir()
		}
		if err != nil {
			return err
		}
		saved, file := outputEntry{Name: o.Name, Size: o.size, Records: o.records, Codec: state}, o.target.PartPath()
		if o.published {
			file = o.target.Path
		}
		saved.Tail, err = tailSum(file, o.size)
		if err == nil && o.hash != nil {
			saved.SHA256, err = o.hash.(encoding.BinaryMarshaler).MarshalBinary()
		}
		e.Outputs = append(e.Outputs, saved)
		return err
	})
	if err != nil {
		return err
	}
	j.anchored = true
	data, err := e.marshal()
	if err == nil {
		err = disk.WriteFile(ctx, r.store.Disk(), r.journalName(), data)
	}
	if err != nil {
		return &OutputError{Name: r.journalName(), Err: err}
	}
	return nil
}

// suspend leaves the journal as useful as it can be after a run that ended with err, and reports
// whether there is one.
func (r *run) suspend(ctx context.Context, err error) bool {
	if hopeless(err) && disk.Remove(r.store.Disk(), r.journalName()) == nil {
		return false
	}
	if _, broken := errors.AsType[*OutputError](err); !broken && r.settled {
		_ = r.checkpoint(ctx) // else the one before serves
	}
	return r.journalExists()
}

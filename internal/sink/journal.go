package sink

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"slices"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/progress"
	"github.com/weir-streams/weir/internal/store"
)

// unfinishedEnding is that of a local file while it is written.
const unfinishedEnding = ".part"

// A Journal is the file in which a Set keeps the run's position, where no output does. Under --resume it
// has the last checkpoint, and goes when the run is published. Under --position it has the last commit,
// and stays. With neither, no file is written.
type Journal struct {
	Store  *store.Store
	Resume bool
	File   string // the name given to --position; under Resume, "" leaves the name to the main output

	// ReplacesInput says that an output is an input too, so that a commit which is cut off must be
	// completed: to run again would put the records through the program twice.
	ReplacesInput bool
	// HeldBack says that an output is of no use until the run has ended, so that File must not move
	// past a record before then.
	HeldBack bool

	main    Destination
	job     string // for progress.Position.Job
	written []byte // what the file is known to hold
	adopted bool   // the file, if there is one, and what the outputs have prepared are this run's
}

// Name returns that of the file, or "" if there can be none. It changes when a new dataset appears.
func (j *Journal) Name() string {
	if main, ok := j.main.(Resumable); ok && j.File == "" {
		return main.JournalName()
	}
	return j.File
}

// paths returns the files that the journal writes, as far as they are known before the outputs are taken.
func (j *Journal) paths() []string {
	if name := j.Name(); name != "" && (j.Resume || j.File != "") {
		return []string{name, name + unfinishedEnding}
	}
	return nil
}

// recover returns the position from which the run goes on, given those that its outputs have kept.
func (j *Journal) recover(ctx context.Context, kept []progress.Position) (progress.Position, error) {
	name := j.Name()
	if name == "" {
		return kept[0], nil
	}
	from, err := j.read(ctx)
	unusable := errors.Is(err, progress.ErrDamaged) || errors.Is(err, progress.ErrLater)
	switch {
	case !j.Resume && j.File == "":
		// This run takes over the parts that a journal describes. A file that is none is not weir's to remove.
		if from.Outputs != nil || errors.Is(err, progress.ErrLater) {
			return kept[0], failure(j.main, j.Store.Remove(ctx, name))
		}
		return kept[0], nil
	case errors.Is(err, fs.ErrNotExist):
		return kept[0], nil
	case unusable && j.Resume:
		return from, progress.Mismatch(name + ": " + err.Error())
	case unusable:
		return from, fault.Usagef("%s: %v", name, err)
	case err != nil:
		return from, fault.Output(name, err)
	case j.Resume != (from.Outputs != nil):
		return from, fault.Usagef("%s has the progress of another kind of run; remove it to start over", name)
	}
	// Datasets are committed before the file is written, and after all other outputs are durable. If
	// a run died between the two, a dataset has the later position, and that holds for every output.
	for _, at := range kept {
		if at.Job == from.Job && at.Periods > from.Periods {
			from = at
		}
	}
	return from, nil
}

// read returns the Position in the file. An empty --position file counts as none.
func (j *Journal) read(ctx context.Context) (progress.Position, error) {
	const most = 256 << 20 // the checkpoint of a dataset lists its files
	info, err := j.Store.Stat(ctx, j.Name())
	if err != nil {
		return progress.Position{}, err
	}
	if info.Size < 0 || info.Size > most {
		return progress.Position{}, progress.ErrDamaged
	}
	text, _, err := j.Store.Get(ctx, j.Name())
	if err != nil {
		return progress.Position{}, err
	}
	if len(bytes.TrimSpace(text)) == 0 && !j.Resume {
		return progress.Position{}, fs.ErrNotExist
	}
	at, err := progress.ParsePosition(text)
	if err != nil {
		return at, err
	}
	end := bytes.LastIndex(text, []byte(crcField))
	if (end >= 0 || at.Outputs != nil) && !bytes.Equal(text, withCRC(text[:max(end, 0)])) {
		return progress.Position{}, progress.ErrDamaged
	}
	j.written = text
	return at, nil
}

// crcField ends the file, so that a damaged number is not taken for a position.
const crcField = `,"crc":`

func withCRC(body []byte) []byte {
	return fmt.Appendf(slices.Clip(body), "%s%d}\n", crcField, crc32.ChecksumIEEE(body))
}

// write replaces the file, durably, unless it holds at already.
func (j *Journal) write(ctx context.Context, at progress.Position) error {
	text, err := at.Encode()
	if err != nil {
		return err
	}
	text = withCRC(bytes.TrimSuffix(text, []byte("}")))
	if bytes.Equal(text, j.written) {
		return nil
	}
	j.written = nil
	if err := j.Store.Put(ctx, j.Name(), text); err != nil {
		return fault.Output(j.Name(), err)
	}
	j.written = text
	return nil
}

func (j *Journal) exists(ctx context.Context, name string) bool {
	_, err := j.Store.Stat(ctx, name)
	return err == nil
}

// adopt is called before each period. The first time, the run has been found to be the one that left from.
func (j *Journal) adopt(ctx context.Context, from progress.Position) error {
	if j.adopted {
		return nil
	}
	j.adopted = true
	switch unfinished := j.Name() + unfinishedEnding; {
	case j.Resume && j.exists(ctx, unfinished): // a run was killed while it wrote a checkpoint
		return fault.Output(unfinished, j.Store.Remove(ctx, unfinished))
	case j.Resume || j.File == "":
		return nil
	}
	// The job's name must be in the file before it is in any dataset.
	if from.Job == "" {
		from.Job = rand.Text()
	}
	j.job = from.Job
	return j.write(ctx, from)
}

// beforeCommit notes that the outputs are whole. A run too short to have a checkpoint can simply be done again.
func (j *Journal) beforeCommit(ctx context.Context, at progress.Position) error {
	if j.Resume && (j.ReplacesInput || j.exists(ctx, j.Name())) {
		return j.write(ctx, at)
	}
	return nil
}

func (j *Journal) afterCommit(ctx context.Context, at progress.Position) error {
	switch {
	case j.Resume:
		return failure(j.main, j.Store.Remove(ctx, j.Name()))
	case j.File == "", j.HeldBack && at.Stage != progress.RunEnded && at.Done.Records > 0:
		return nil
	}
	return j.write(ctx, at)
}

// close removes a checkpoint that is not to be kept, and reports whether one is left.
func (j *Journal) close(ctx context.Context, keep bool) (resumable bool) {
	if !j.Resume || !j.adopted || !j.exists(ctx, j.Name()) {
		return false
	}
	return keep || j.Store.Remove(ctx, j.Name()) != nil
}

package job

import (
	"context"
	"errors"
	"io"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weir-streams/weir/internal/disk"
	"github.com/weir-streams/weir/internal/store"
)

// commit publishes the outputs. Whenever it stops, each name holds a whole file, no digest is there
// that does not match, and a new main output means that the others are new too.
func (r *run) commit(ctx context.Context) error {
	r.Monitor.writing.Add(1)
	defer r.Monitor.writing.Add(-1)

	// The main output is last of these, and the digests follow it.
	var due []*output
	for _, o := range slices.Backward(r.outputs) {
		if o.stored != nil && !o.published {
			due = append(due, o)
		}
	}
	for _, o := range r.outputs {
		if o.digestName == "" {
			continue
		}
		digest := &output{Output: Output{Name: o.digestName}}
		var err error
		digest.stored, err = r.store.Create(ctx, digest.Name)
		if err != nil {
			return digest.failure(err)
		}
		defer digest.stored.Abort() //nolint:errcheck // the next run takes over a part that is left
		if _, err := io.WriteString(digest.stored, digestLine(o.digest(), o.Name)); err != nil {
			return digest.failure(err)
		}
		due = append(due, digest)
	}
	for _, o := range due {
		if err := o.stored.Prepare(); err != nil {
			return o.failure(err)
		}
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}

	// From here on, finishing does less harm than stopping.
	ctx = context.WithoutCancel(ctx)
	if err := r.noteCommit(ctx); err != nil {
		return err
	}
	err := r.eachOutput(func(o *output) error {
		if o.digestName == "" {
			return nil
		}
		return r.store.Remove(ctx, o.digestName)
	})
	if err != nil {
		return err
	}
	for _, o := range due {
		if err := o.publish(); err != nil {
			return o.failure(err)
		}
	}
	if r.journal == nil {
		return nil
	}
	return r.outputs[0].failure(disk.Remove(r.store.Disk(), r.journalName()))
}

func (o *output) publish() error {
	if o.part == nil {
		return o.stored.Commit()
	}
	// Commit would remove the part on a failure, and the journal counts on it.
	if err := o.part.Rename(); err != nil {
		return err
	}
	return o.part.SyncDir()
}

// digestLine is what sha256sum prints for name, when run in its folder.
func digestLine(digest, name string) string {
	if store.KindOf(name) == store.Local {
		name = filepath.ToSlash(name)
	}
	name = path.Base(name)
	if escaped := strings.NewReplacer(`\`, `\\`, "\n", `\n`, "\r", `\r`).Replace(name); escaped != name {
		digest, name = `\`+digest, escaped
	}
	return digest + "  " + name + "\n"
}

// release lets go of the outputs after a run that ended with err. It removes what was not
// published, unless a later run can continue from it, which it reports.
func (r *run) release(ctx context.Context, err error) (resumable bool) {
	keep := false
	if err != nil && r.journal != nil {
		if r.journal.adopted {
			resumable = r.suspend(context.WithoutCancel(ctx), err)
		}
		// What this run has not adopted is another run's, or another command's.
		keep = resumable || !r.journal.adopted
	}
	for _, o := range slices.Backward(r.outputs) { // the main one's lock guards the journal
		switch {
		case o.stored == nil:
		case o.part != nil && keep && !o.published && (resumable || o.part.Existed()):
			_ = o.part.Close() // what the journal counts on has been synced
		default:
			_ = o.stored.Abort() // the next run takes over a part that is left
		}
	}
	return resumable
}

// hopeless reports whether getting past err takes a change that a journal would refuse.
func hopeless(err error) bool {
	if bad, ok := errors.AsType[*RecordError](err); ok {
		return !bad.OverLimit
	}
	_, usage := errors.AsType[*UsageError](err)
	input, ok := errors.AsType[*InputError](err)
	return usage || ok && input.Corrupt
}

package delta

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/weir-streams/weir/internal/catalog"
)

// A conflictError is catalog.ErrConflict with its reason. Unless it is final, it is catalog.ErrOvertaken too.
type conflictError struct {
	reason string
	final  bool
}

func (e conflictError) Error() string        { return e.reason + ", so nothing was published" }
func (conflictError) Unwrap() error          { return catalog.ErrConflict }
func (e conflictError) Is(target error) bool { return target == catalog.ErrOvertaken && !e.final }

func conflict(version int64, what string) error {
	return conflictError{reason: fmt.Sprintf("another writer's version %d %s", version, what)}
}

// pass moves the proposal past another writer's commit, unless that has changed what it relies on. Whether
// the new files still fit the columns is judged by draft.
func (p *proposal) pass(rival *commit) error {
	next, err := p.onto.after(rival)
	if err != nil {
		return err
	}
	if p.onto.metadata != nil && next.metadata.ID != p.onto.metadata.ID {
		return conflict(rival.version, "has made it another table")
	}
	if err := next.checkWritable(removesRows(p.change)); err != nil {
		return err
	}
	for _, x := range rival.txns {
		key, isNote := strings.CutPrefix(x.AppID, notesApp)
		if _, same := p.change.Notes[key]; isNote && same {
			return conflictError{final: true, reason: fmt.Sprintf("version %d comes from another run that reads the same inputs, or keeps the same record of them", rival.version)}
		}
	}
	for _, f := range rival.removes {
		if p.removed[f.key().path] != nil || p.dependsOn(p.onto, f) {
			return conflict(rival.version, "has removed or compacted rows that this run has read, or replaces")
		}
	}
	for _, f := range rival.adds {
		// A compaction's files are harmless, unless they hold rows of files that were meant to go.
		if p.removed[f.key().path] != nil || p.dependsOn(next, f) {
			return conflict(rival.version, "has added rows that this run should have read, or replaced")
		}
	}
	p.onto = next
	return nil
}

// dependsOn reports whether the proposal would have been another, had it known of a change to this file.
func (p *proposal) dependsOn(s *Snapshot, f *fileAction) bool {
	if p.change.Depends == nil || !f.DataChange {
		return false
	}
	partition, err := s.schema.newPartitions().of(f)
	if err != nil {
		return true // a removal need not say where its file was
	}
	v, err := s.viewOf(liveFile{f, partition})
	return err != nil || p.change.Depends(catalog.File{Name: f.key().path, Size: f.Size, Keys: partition.folders, View: &v})
}

// catchUp moves the proposal past the commits that others have made, or refuses to.
func (p *proposal) catchUp(ctx context.Context) error {
	for {
		rival, err := p.table.readCommit(ctx, p.onto.version+1)
		if errors.Is(err, fs.ErrNotExist) {
			return p.checkStillInLog(ctx)
		}
		if err == nil {
			err = p.pass(rival)
		}
		if err != nil {
			return p.failure(err)
		}
	}
}

// checkStillInLog refuses to go on from a version that the log has forgotten, or in a table that has been
// deleted. The next version would seem free, and a commit under that number would never be read.
func (p *proposal) checkStillInLog(ctx context.Context) error {
	t, version := p.table, p.onto.version
	h, err := t.readHint(ctx)
	last := t.commitName(version)
	switch {
	case err != nil:
		return err
	case h.Version > max(version, 0):
		last = t.commitName(version + 1) // which must have been made this very moment
	case version < 0:
		return nil
	case len(p.onto.tail) == 0:
		last = p.onto.checkpoint.files[0]
	}
	if _, err := t.store.Stat(ctx, last); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return p.failure(conflictError{reason: fmt.Sprintf("its log no longer leads on from version %d", version)})
}

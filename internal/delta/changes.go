package delta

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/store"
)

// Version returns the table as one commit left it.
func (t *Table) Version(ctx context.Context, version int64) (*Snapshot, error) {
	return t.At(ctx, Moment{version: &version})
}

// Refreshed returns the table as its last commit has it now. If that is s, it has cost one request.
func (s *Snapshot) Refreshed(ctx context.Context) (*Snapshot, error) {
	t := s.table
	if _, err := t.store.Stat(ctx, t.commitName(s.version+1)); errors.Is(err, fs.ErrNotExist) {
		return s, nil
	} else if err != nil {
		return nil, err
	}
	return t.Latest(ctx) // and not from s on, since the folder may hold another table by now
}

// A RemovalError says that a commit has removed rows, which a reader of new rows has no way to take back.
type RemovalError struct{ Version int64 }

func (e *RemovalError) Error() string {
	return fmt.Sprintf("version %d of the Delta table has removed or changed rows, so what came after it cannot be read as new rows; "+
		"read the whole table into a new output", e.Version)
}

// AddedSince returns the files with the rows that the commits after a version have added, up to s, in the
// order of those commits. It passes over compactions. Each file is read with the columns that the table had
// after its commit. With the version -1 they are all that s has.
func (s *Snapshot) AddedSince(ctx context.Context, version int64) (added []input.Listed, err error) {
	collect := func(f input.Listed) error {
		added = append(added, f)
		return nil
	}
	if version < 0 {
		err = s.Inputs(input.TableQuery{})(ctx, collect)
		return added, err
	}
	commits, err := s.commitsSince(ctx, version)
	if err != nil {
		return nil, err
	}
	then := s
	if slices.ContainsFunc(commits, func(c *commit) bool { return c.metadata != nil && c.version > version+1 }) {
		then, err = s.table.Version(ctx, version+1)
	}
	for _, c := range commits {
		if err == nil && c.version > then.version && (c.metadata != nil || c.protocol != nil) {
			then, err = then.after(c) // of which only the columns are used
		}
		if err == nil {
			added, err = then.appendAdded(added, c)
		}
	}
	return added, err
}

// commitsSince returns the commits after a version, up to s.
func (s *Snapshot) commitsSince(ctx context.Context, version int64) ([]*commit, error) {
	if held := version - s.checkpoint.version; held >= 0 {
		return s.tail[held:], nil
	}
	return s.table.readCommits(ctx, version+1, s.version)
}

// appendAdded appends the files with the new rows of a commit, after which the table had the columns of s.
func (s *Snapshot) appendAdded(added []input.Listed, c *commit) ([]input.Listed, error) {
	if slices.ContainsFunc(c.removes, func(f *fileAction) bool { return f.DataChange }) {
		return nil, &RemovalError{c.version}
	}
	partitions := s.schema.newPartitions()
	for _, f := range c.adds {
		if !f.DataChange {
			continue
		}
		p, err := partitions.of(f)
		if err != nil {
			return nil, err
		}
		listed, err := s.listed(liveFile{f, p})
		if err != nil {
			return nil, err
		}
		added = append(added, listed)
	}
	return added, nil
}

// Name returns the table's folder as it may be shown.
func (t *Table) Name() string { return store.Display(t.dir) }

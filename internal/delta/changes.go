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

// HasVersion reports whether the log has a commit now. It costs one request.
func (t *Table) HasVersion(ctx context.Context, version int64) (bool, error) {
	_, err := t.store.Stat(ctx, t.commitName(version))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// A RemovalError says that a commit has removed rows, which a reader of new rows has no way to take back.
type RemovalError struct{ Version int64 }

func (e *RemovalError) Error() string {
	return fmt.Sprintf("version %d of the Delta table has removed or changed rows, so what came after it cannot be read as new rows; "+
		"read the whole table into a new output", e.Version)
}

// AddedSince returns the files with the rows that the commits after a version have added, up to s, in the
// order of those commits. It passes over compactions. The files are read with the columns of s. With the
// version -1 they are all that s has.
func (s *Snapshot) AddedSince(ctx context.Context, version int64) (added []input.Listed, err error) {
	collect := func(f input.Listed) error {
		added = append(added, f)
		return nil
	}
	if version < 0 {
		err = s.Inputs(input.TableQuery{})(ctx, collect)
		return added, err
	}
	partitions := s.schema.newPartitions()
	err = s.table.readCommits(version+1, s.version)(ctx, func(c *commit) error {
		if slices.ContainsFunc(c.removes, func(f *fileAction) bool { return f.DataChange }) {
			return &RemovalError{c.version}
		}
		for _, f := range c.adds {
			if !f.DataChange {
				continue
			}
			p, err := partitions.of(f)
			if err != nil {
				return err
			}
			listed, err := s.listed(liveFile{f, p})
			if err != nil {
				return err
			}
			added = append(added, listed)
		}
		return nil
	})
	return added, err
}

// Name returns the table's folder as it may be shown.
func (t *Table) Name() string { return store.Display(t.dir) }

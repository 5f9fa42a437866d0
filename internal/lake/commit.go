package lake

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"math"
	"slices"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/stream"
)

// maxRuns is how many fingerprints of runs a dataset keeps.
const maxRuns = 64

// A Batch is the files that Writers have staged for one commit.
type Batch struct {
	// Files has those of a partition in order of name.
	Files []catalog.Staged
	// Numbers is how many file numbers they have used up.
	Numbers int64

	scratch []string // staged files that are of no use after the commit
}

// A Change is what a commit does to one dataset, in the Mode that was given to Begin.
type Change struct {
	Dataset *Dataset
	Batch

	// Run, if set, is a fingerprint for Dataset.HasRun.
	Run string
	// Position and Columns, if set, are kept until a later commit sets them. They must be small.
	Position, Columns json.RawMessage
}

// Commit makes the changes in one commit, which the first leads, as catalog.CommitAll describes it.
func Commit(ctx context.Context, changes ...Change) error {
	parts := make([]catalog.Part, len(changes))
	for i, c := range changes {
		change, err := c.plan(ctx)
		if err != nil {
			return err
		}
		parts[i] = catalog.Part{Catalog: c.Dataset.catalog, Base: c.Dataset.base, Change: change}
	}
	snapshots, err := catalog.CommitAll(ctx, parts...)
	if err != nil && !errors.Is(err, catalog.ErrUnsettled) {
		return err
	}
	for _, c := range changes {
		c.Dataset.stage = nil
	}
	for i, snapshot := range snapshots {
		err = errors.Join(err, changes[i].Dataset.moveTo(context.WithoutCancel(ctx), snapshot))
	}
	return err
}

// plan returns what the catalog is to do.
func (c Change) plan(ctx context.Context) (catalog.Change, error) {
	d := c.Dataset
	slices.SortFunc(c.Files, func(a, b catalog.Staged) int { return catalog.ByName(a.File, b.File) })
	change := catalog.Change{
		Add: c.Files, Numbers: c.Numbers, Scratch: c.scratch,
		Layout: d.state.Layout, Whole: d.mode == ReplaceAll, Binding: c.Run != "", Notes: map[string][]byte{},
	}
	if change.Whole {
		change.Layout.Columns = nil
	}
	if c.Columns != nil {
		change.Layout.Columns = c.Columns
	}
	var partitions []string
	for _, f := range c.Files {
		partitions = append(partitions, f.Partition())
	}
	partitions = slices.Compact(partitions)
	for i, partition := range partitions {
		if i == 0 {
			named := catalog.LayoutOf(c.Files[0].Name)
			change.Layout.Format, change.Layout.Compress, change.Layout.Encrypted = named.Format, named.Compress, named.Encrypted
			change.Layout.Keys = keysOf(partition)
		}
		if err := cmp.Or(checkKeys(partition, change.Layout.Keys), d.stage.admit(change.Layout.Keys)); err != nil {
			return change, err
		}
	}
	if change.Whole {
		partitions = nil
	}
	if change.Whole || d.mode == ReplacePartitions && len(partitions) > 0 {
		var err error
		change.Remove, err = stream.Collect(ctx, d.base.Files(partitions), math.MaxInt)
		if err != nil {
			return change, err
		}
		change.Depends = func(f catalog.File) bool { return change.Whole || slices.Contains(partitions, f.Partition()) }
	}
	runs := d.runs
	if len(change.Remove) > 0 && len(runs) > 0 {
		runs, change.Notes[catalog.NoteRuns] = nil, nil
	}
	if c.Run != "" {
		change.Notes[catalog.NoteRuns], _ = json.Marshal(append(slices.Clone(runs[max(0, len(runs)+1-maxRuns):]), c.Run)) // strings cannot fail
	}
	if c.Position != nil {
		change.Notes[catalog.NotePosition] = c.Position
	}
	return change, nil
}

package lake

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/fault"
)

// maxRuns is how many fingerprints of runs a dataset keeps.
const maxRuns = 64

// A Change is what a commit does to one dataset, in the Mode that was given to Begin.
type Change struct {
	Dataset *Dataset
	Batch

	// Run, if set, is a fingerprint for Dataset.HasRun.
	Run string
	// Columns are those of the files, if they are a table.
	Columns json.RawMessage

	rewrite rewrite
}

// A plan is a Change as the dataset's catalog takes it.
type plan struct {
	dataset *Dataset
	change  catalog.Change
	runs    []string // of the dataset after it
}

// commitPlans makes one commit, which the first plan leads, as catalog.CommitAll describes it.
func commitPlans(ctx context.Context, plans []*plan) error {
	parts := make([]catalog.Part, len(plans))
	for i, p := range plans {
		parts[i] = catalog.Part{Catalog: p.dataset.catalog, Base: p.dataset.base, Change: p.change}
	}
	snapshots, err := catalog.CommitAll(ctx, parts...)
	if err != nil && !errors.Is(err, catalog.ErrUnsettled) {
		return err
	}
	for _, p := range plans {
		p.dataset.stage = nil
	}
	for i, snapshot := range snapshots {
		plans[i].dataset.moveTo(snapshot)
		plans[i].dataset.runs = plans[i].runs
	}
	return err
}

// plan works out what the catalog is to do. Its error is a *fault.GateError if the guard refuses that.
func (c Change) plan(ctx context.Context) (_ *plan, err error) {
	d := c.Dataset
	change := catalog.Change{
		Add: c.newFiles(), Remove: c.rewrite.removed, Depends: c.rewrite.depends, Numbers: c.Numbers, Scratch: c.scratch,
		Whole: d.mode.whole(), SameRows: d.mode == Compact, Binding: c.Run != "", Notes: map[string][]byte{},
	}
	change.Layout, err = c.layout(change.Add)
	if err != nil {
		return nil, err
	}
	if d.mode == Create {
		change.Depends = func(catalog.File) bool { return true }
	}
	if d.mode >= ReplacePartitions {
		if err := d.planReplacing(ctx, &change); err != nil {
			return nil, err
		}
	}
	runs := d.runs
	if len(runs) > 0 && len(change.Remove) > 0 && d.mode > Compact {
		runs, change.Notes[catalog.NoteRuns] = nil, nil
	}
	if c.Run != "" {
		runs = append(slices.Clone(runs[max(0, len(runs)+1-maxRuns):]), c.Run)
		change.Notes[catalog.NoteRuns], err = json.Marshal(runs)
	}
	return &plan{d, change, runs}, err
}

// newFiles returns the files by partition. In each, the rows that were there come before the results.
func (c Change) newFiles() []catalog.Staged {
	byName := func(a, b catalog.Staged) int { return catalog.ByName(a.File, b.File) }
	files := slices.Concat(slices.SortedFunc(slices.Values(c.rewrite.kept), byName), slices.SortedFunc(slices.Values(c.Files), byName))
	slices.SortStableFunc(files, func(a, b catalog.Staged) int { return strings.Compare(a.Partition(), b.Partition()) })
	return files
}

// layout returns that of the dataset once it has these files, whose keys it checks.
func (c Change) layout(files []catalog.Staged) (catalog.Layout, error) {
	d := c.Dataset
	layout := d.layout
	layout.Keys, layout.Columns = d.state.Layout.Keys, c.Columns
	if c.Columns == nil {
		layout.Columns = d.stage.columns
	}
	if len(files) == 0 {
		return layout, nil
	}
	layout.Keys = keysOf(files[0].Partition())
	if layout.Keys == nil {
		layout.Program = ""
	}
	for _, f := range files {
		if err := checkKeys(f.Partition(), layout.Keys); err != nil {
			return layout, err
		}
	}
	return layout, d.stage.admit(layout.Keys)
}

// A rewrite is the files that a commit removes, and the new files with those of their rows that stay.
type rewrite struct {
	removed []catalog.File
	kept    []catalog.Staged
	depends func(catalog.File) bool // see catalog.Change
}

// refusal gives a catalog.Refusal the kind by which a run knows that another try will not help.
func refusal(err error) error {
	if errors.As(err, new(catalog.Refusal)) {
		return fault.Usagef("%w", err)
	}
	return err
}

package lake

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/weir-streams/weir/internal/catalog"
)

// plan works out what the catalog is to do for the commit that has been begun. Its error is a
// *fault.GateError if the guard refuses that.
func (d *Dataset) plan(ctx context.Context, b Batch, r rewrite) (err error) {
	d.change = catalog.Change{
		Add: newFiles(r.kept, b.Files), Remove: r.removed, Depends: r.depends, Numbers: b.Numbers, Scratch: b.scratch,
		Whole: d.mode.whole(), SameRows: d.mode == Compact, Notes: map[string][]byte{},
	}
	if d.mode == Create {
		d.change.Depends = func(catalog.File) bool { return true }
	}
	if d.mode == Append && len(r.removed) > 0 {
		d.change.Copies = map[string]bool{}
		for _, f := range r.kept {
			d.change.Copies[f.Name] = true
		}
	}
	d.change.Layout, err = d.layoutWith(d.change.Add, b.Columns)
	if err != nil || d.mode < ReplacePartitions {
		return err
	}
	return d.planReplacing(ctx, &d.change)
}

// newFiles returns the files by partition. In each, the rows that were there come before the results.
func newFiles(kept, results []catalog.Staged) []catalog.Staged {
	byName := func(a, b catalog.Staged) int { return catalog.ByName(a.File, b.File) }
	files := slices.Concat(slices.SortedFunc(slices.Values(kept), byName), slices.SortedFunc(slices.Values(results), byName))
	slices.SortStableFunc(files, func(a, b catalog.Staged) int { return strings.Compare(a.Partition(), b.Partition()) })
	return files
}

// layoutWith returns the layout of the dataset once it has these files, whose keys it checks.
func (d *Dataset) layoutWith(files []catalog.Staged, columns json.RawMessage) (catalog.Layout, error) {
	layout := d.layout
	layout.Keys, layout.Columns = d.state.Layout.Keys, columns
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

// commitPlanned makes one commit of what the datasets have planned. The first leads it, as
// catalog.CommitAll describes.
func commitPlanned(ctx context.Context, datasets ...*Dataset) error {
	parts := make([]catalog.Part, len(datasets))
	for i, d := range datasets {
		parts[i] = catalog.Part{Catalog: d.catalog, Base: d.base, Change: d.change}
	}
	snapshots, err := catalog.CommitAll(ctx, parts...)
	if err != nil && !errors.Is(err, catalog.ErrUnsettled) {
		return err
	}
	for i, d := range datasets {
		d.stage = nil
		if err == nil {
			d.moveTo(snapshots[i])
		}
	}
	return err
}

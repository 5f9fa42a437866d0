package lake

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/view"
)

// A rewrite is the files that a commit removes, and the new files with those of their rows that stay.
type rewrite struct {
	removed []catalog.File
	kept    []catalog.Staged
	depends func(catalog.File) bool // see catalog.Change
}

// rewrite stages the chosen rows in new files, to take the place of the files that they are in. Those of
// a partition must be together, and in order. columns are those of the table after the commit.
func (h *holding) rewrite(ctx context.Context, stage *Stage, kept []choice, columns json.RawMessage) (r rewrite, err error) {
	for _, c := range kept {
		r.removed = append(r.removed, c.file)
	}
	groups := byFolder(slices.DeleteFunc(kept, func(c choice) bool { return c.count() == 0 }))
	switch {
	case len(groups) == 0:
	case h.isParquet():
		r.kept, err = h.copyParquet(ctx, stage, groups, columns)
	default:
		r.kept, err = h.copyText(ctx, stage, groups)
	}
	return r, err
}

// byFolder returns the choices of each partition, in order.
func byFolder(choices []choice) [][]choice {
	slices.SortStableFunc(choices, func(a, b choice) int { return strings.Compare(a.file.Partition(), b.file.Partition()) })
	return runsOf(choices, func(c choice) string { return c.file.Partition() })
}

// runsOf cuts items wherever their name changes.
func runsOf[T any](items []T, nameOf func(T) string) (runs [][]T) {
	start := 0
	for i, item := range items {
		if i+1 == len(items) || nameOf(items[i+1]) != nameOf(item) {
			runs, start = append(runs, items[start:i+1]), i+1
		}
	}
	return runs
}

// copyGroups calls copyRun for the files that can be joined: those that follow each other in a folder, and
// whose keys have the same types. It copies a few folders at once.
func (h *holding) copyGroups(ctx context.Context, groups [][]choice, copyRun func(ctx context.Context, id string, run []choice) error) error {
	const most = 4 // each holds a row group, or the parts of an upload
	copying, ctx := errgroup.WithContext(ctx)
	copying.SetLimit(min(h.options.Files.Workers, most))
	for _, group := range groups {
		copying.Go(func() error {
			for _, run := range runsOf(group, func(c choice) string { return partitionID(c.file) }) {
				if ctx.Err() != nil {
					return context.Cause(ctx)
				}
				if err := copyRun(ctx, partitionID(run[0].file), run); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return copying.Wait()
}

func (h *holding) copyText(ctx context.Context, stage *Stage, groups [][]choice) (_ []catalog.Staged, err error) {
	o := h.options.Files
	o.Table, o.Checkpoints, o.Ending, o.Unlined = nil, false, "."+h.layout.Format, h.layout.Format != "ndjson"
	w, err := NewWriter(ctx, stage, o)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, w.Close()) }()
	err = h.copyGroups(ctx, groups, func(_ context.Context, id string, run []choice) error {
		p := &partition{id: id}
		err := w.copyText(h, p, run)
		if p.file != nil && p.file.staged != nil {
			err = errors.Join(err, p.file.staged.abandon())
		}
		return err
	})
	return w.finished, err
}

func (h *holding) copyParquet(ctx context.Context, stage *Stage, groups [][]choice, columns json.RawMessage) (files []catalog.Staged, _ error) {
	var mu sync.Mutex
	err := h.copyGroups(ctx, groups, func(ctx context.Context, id string, run []choice) error {
		requests := make([]input.Request, len(run))
		var due int64
		for i, c := range run {
			due += c.count()
			r, err := h.parquetRequest(ctx, c)
			if err != nil {
				return err
			}
			r.View = withoutKeys(r.View)
			requests[i] = r
		}
		inner := stage.within(id, columns)
		err := h.options.Jobs.Copy(ctx, requests, inner)
		mu.Lock()
		defer mu.Unlock()
		for _, f := range inner.batch.Files {
			stage.remember(f.Name, f.Ticket)
			files, due = append(files, f), due-f.Records
		}
		if err == nil && due != 0 {
			err = fault.Usagef("the files beside %s do not have the rows that were written; weir verify says which is damaged", requests[0].Label())
		}
		return err
	})
	return files, err
}

// withoutKeys returns the View that gives rows as they are stored, without the keys of their partition.
func withoutKeys(v view.View) view.View {
	if v.Schema != nil {
		schema := *v.Schema
		schema.Columns = slices.DeleteFunc(slices.Clone(schema.Columns), func(c view.Column) bool {
			return slices.ContainsFunc(v.Fields, func(key view.Field) bool { return key.Name == c.Name })
		})
		v.Schema = &schema
	}
	v.Fields = []view.Field{}
	return v
}

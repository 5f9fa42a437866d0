package lake

import (
	"context"
	"encoding/json"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/input"
)

// A removal finds the rows that a run's commits take out of a dataset, and the files that they write again.
type removal struct {
	dataset *Dataset
	options *SinkOptions

	chosen  []choice  // the rows that go, under ReplaceWhere
	judge   *keyJudge // of its predicate
	release func()    // ends the reading of those rows, if the run updates them; else it is nil
}

func (r *removal) holding(ctx context.Context) (*holding, error) {
	d := r.dataset
	if err := d.base.Permits(false); err != nil {
		return nil, err
	}
	return newHolding(ctx, r.options, d.catalog.Dir(), d.base)
}

// choose finds the rows that the predicate is true of. If the dataset is an input, the run reads just those.
func (r *removal) choose(ctx context.Context) error {
	h, err := r.holding(ctx)
	if err == nil {
		r.judge = newKeyJudge(ctx, r.options.Rule.Given)
		r.chosen, err = h.findWhere(ctx, r.judge)
	}
	if err != nil || !r.options.updates() {
		return err
	}
	var rows, requests []input.Request
	rows, r.release, err = h.readChosen(ctx, r.chosen)
	if err != nil {
		return err
	}
	id := r.options.Identity
	err = id.Inputs.All()(ctx, func(f *input.File) error {
		if id.Rewritten.Takes(f.Request.Name) {
			requests, rows = append(requests, rows...), nil
		} else {
			requests = append(requests, f.Request)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return id.Inputs.Replace(ctx, requests)
}

// maxRewrite is the most bytes of older files that a commit writes again so that its own can have other columns.
const maxRewrite = 1 << 30

// mayRewrite reports whether the files of base that the commit leaves may be written again.
func (r *removal) mayRewrite(ctx context.Context, base catalog.Snapshot) bool {
	dropped := map[string]bool{}
	for _, c := range r.chosen {
		dropped[c.file.Name] = c.count() == c.file.Records
	}
	var size int64
	err := base.Files(nil)(ctx, func(f catalog.File) error {
		if !dropped[f.Name] {
			size += f.Size
		}
		return nil
	})
	readable := !base.State().Layout.Encrypted || len(r.options.Identities) > 0
	return err == nil && (size == 0 || size <= maxRewrite && readable && base.Permits(true) == nil)
}

// rewrite finds the files that lose rows, are joined, or need other columns, and stages the rows that stay
// beside those of w. columns are the table's after the commit, and u is nil unless that is an upsert.
func (r *removal) rewrite(ctx context.Context, w *Writer, u *upsert, columns json.RawMessage) (rewrite, error) {
	o := r.options
	outgrown := o.Files.Table != nil && o.Files.Table.Outgrows()
	if !outgrown && o.Mode != Compact && o.Mode != ReplaceWhere && o.Mode != Upsert {
		return rewrite{}, nil
	}
	if o.AwaitTidying != nil {
		o.AwaitTidying()
		if err := r.dataset.catchUp(ctx); err != nil {
			return rewrite{}, err
		}
	}
	h, err := r.holding(ctx)
	if err != nil {
		return rewrite{}, err
	}
	if o.Mode == Compact {
		return h.rewrite(ctx, w.stage, h.findSmall(), columns)
	}
	gone := r.chosen
	if u != nil {
		gone, err = u.findRows(ctx, h)
		if err != nil {
			return rewrite{}, err
		}
	}
	replaced := map[string]bool{}
	for _, p := range w.order {
		replaced[catalog.PartitionOf(p.id)] = o.Mode == ReplacePartitions
	}
	kept := findKept(h.files, gone, func(f catalog.File) bool { return outgrown && !replaced[f.Partition()] })
	done, err := h.rewrite(ctx, w.stage, kept, columns)
	done.depends = func(f catalog.File) bool { return outgrown || r.judge == nil || r.judge.of(f) != trueOfNone }
	return done, err
}

// findKept returns the rows that stay, of each file that loses some or is to be copied anyway.
func findKept(files []catalog.File, gone []choice, isCopied func(catalog.File) bool) (kept []choice) {
	goneFrom := map[string]choice{}
	for _, c := range gone {
		goneFrom[c.file.Name] = c
	}
	for _, f := range files {
		if c, loses := goneFrom[f.Name]; loses {
			kept = append(kept, c.others())
		} else if isCopied(f) {
			kept = append(kept, allRows(f))
		}
	}
	return kept
}

package lake

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/option"
	"github.com/weir-streams/weir/stream"
)

// planReplacing has a change remove all files, or those of the partitions that it adds to.
func (d *Dataset) planReplacing(ctx context.Context, change *catalog.Change) error {
	replaced := map[string]bool{}
	if !change.Whole {
		for _, f := range change.Add {
			replaced[f.Partition()] = true
			replaced[strings.ReplaceAll(f.Partition(), "="+catalog.NullFolder+"/", "=/")] = true // as manifest 2 has the empty string
		}
		if len(replaced) == 0 {
			return nil
		}
	}
	old, err := stream.Collect(ctx, d.base.Files(slices.Collect(maps.Keys(replaced))), math.MaxInt)
	if err != nil {
		return err
	}
	change.Remove = append(change.Remove, old...)
	depends := change.Depends
	change.Depends = func(f catalog.File) bool {
		return change.Whole || replaced[f.Partition()] || depends != nil && depends(f)
	}
	if d.mode == Overwrite {
		return nil
	}
	return d.guard(old, change)
}

// guard refuses a change that leaves a partition with under half of its rows, as a late event in a
// backfill would, or a filter that matches nothing. Where the keys change, it compares the totals.
func (d *Dataset) guard(old []catalog.File, change *catalog.Change) error {
	const shown = 5
	groupOf := func(f catalog.File) string {
		if !slices.Equal(change.Layout.Keys, d.state.Layout.Keys) {
			return ""
		}
		return strings.ReplaceAll(f.Partition(), "=/", "="+catalog.NullFolder+"/")
	}
	before, after := map[string]int64{}, map[string]int64{}
	for _, f := range old {
		before[groupOf(f)] += f.Records
	}
	for _, f := range change.Add {
		after[groupOf(f.File)] += f.Records
	}
	var shrunk []string
	for _, group := range slices.Sorted(maps.Keys(before)) {
		if 2*after[group] < before[group] {
			shrunk = append(shrunk, fmt.Sprintf("%s%s with %s of its %s", d.name, group, humanize.Comma(after[group]), countRows(before[group])))
		}
	}
	if len(shrunk) > shown {
		shrunk = append(shrunk[:shown], fmt.Sprintf("%d more partitions with under half", len(shrunk)-shown))
	}
	if len(shrunk) == 0 {
		return nil
	}
	return fault.Gatef("%v would leave %s; if that is meant, say which rows are to go with %v, which is true for all",
		option.Replace, english.WordSeries(shrunk, "and"), option.ReplaceWhere.With("PREDICATE"))
}

func countRows(n int64) string {
	return humanize.Comma(n) + " " + english.PluralWord(int(min(n, 2)), "row", "")
}

// guardTee refuses a backfill that would empty the dataset of a tee. That has no partitions, so it would also
// lose the rows that belong with the partitions which d keeps.
func (d *Dataset) guardTee(ctx context.Context, tee *Dataset) error {
	_, lost := catalog.Total(tee.change.Remove)
	if d.mode != ReplacePartitions || lost == 0 {
		return nil
	}
	files, err := d.countFiles(ctx)
	if err != nil || files <= int64(len(d.change.Remove)) {
		return err
	}
	return fault.Gatef("%v keeps some partitions of %s, but would remove all %s of %s; give that tee a new folder, or a file",
		option.Replace, d.name, countRows(lost), tee.name)
}

// countFiles leaves out those of the partitions that have expired.
func (d *Dataset) countFiles(ctx context.Context) (files int64, _ error) {
	err := d.base.Files(nil)(ctx, func(catalog.File) error {
		files++
		return nil
	})
	return files, err
}

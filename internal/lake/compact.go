package lake

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/weir-streams/weir/internal/catalog"
)

// findSmall returns the files that a compaction joins: in each partition that has two small files,
// all from the first of those on. New files come last in their partition, so a large file
// among the small ones has to be copied too, for the rows to keep their order.
func (h *holding) findSmall() (chosen []choice) {
	all := make([]choice, len(h.files))
	for i, f := range h.files {
		all[i] = allRows(f)
	}
	isSmall := func(c choice) bool { return c.file.Size < cmp.Or(h.options.Files.FileSize, DefaultFileSize)/2 }
	for _, files := range byFolder(all) {
		first := slices.IndexFunc(files, isSmall)
		if first >= 0 && slices.ContainsFunc(files[first+1:], isSmall) {
			chosen = append(chosen, files[first:]...)
		}
	}
	return chosen
}

// relist mends a manifest that has lost some of its lists.
func (d *Dataset) relist(ctx context.Context, o *SinkOptions) error {
	folder, ok := d.catalog.(*catalog.Folder)
	if !ok {
		return nil
	}
	h := &holding{options: o, dir: folder.Dir(), layout: d.state.Layout}
	base, err := folder.Relist(ctx, d.base, func(f catalog.File) (int64, error) { return h.count(ctx, f) })
	if err == nil {
		d.moveTo(base)
	}
	return err
}

// count reads a file to learn how many rows it has.
func (h *holding) count(ctx context.Context, f catalog.File) (int64, error) {
	if h.layout.Format != textFormat {
		rows := scanner{newMarker: markTruth}
		err := rows.run(ctx, h, "false", []catalog.File{f})
		return rows.rows, err
	}
	lines := h.newTextRows(ctx, allRows(f))
	_, err := io.Copy(io.Discard, lines)
	return int64(lines.next), err
}

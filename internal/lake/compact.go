package lake

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/weir-streams/weir/internal/catalog"
)

// Tidying describes a compaction that a follower repeats as it goes.
type Tidying struct {
	// Vacuum asks for the deletion of the files that are past retention, which lists the whole table.
	Vacuum bool
}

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
		if h.options.Tidying != nil {
			files = lastTier(files, isSmall)
		}
		first := slices.IndexFunc(files, isSmall)
		if first >= 0 && slices.ContainsFunc(files[first+1:], isSmall) {
			chosen = append(chosen, files[first:]...)
		}
	}
	return chosen
}

// lastTier returns the small files at the end of a partition, back to one that is over twice as large as all those
// after it. Joining just those copies each row a logarithmic number of times, and leaves as few files.
func lastTier(files []choice, isSmall func(choice) bool) []choice {
	const tiny = 64 << 10 // a file that costs less to copy than to open
	first, later := len(files), int64(0)
	for ; first > 0; first-- {
		c := files[first-1]
		if !isSmall(c) || later > 0 && c.file.Size > max(2*later, tiny) {
			break
		}
		later += c.file.Size
	}
	return files[first:]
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

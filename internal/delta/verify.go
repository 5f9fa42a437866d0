package delta

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"runtime"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/format/parquet"
	"github.com/weir-streams/weir/internal/jq/reach"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/stream"
)

// Verify blocks until it has read every row of every file of s. A log has no checksums, so it holds each
// file to its size, its count of rows and its deletion vector. Files that the log does not name are no
// fault, since no reader of a table sees them. An error means that it could not tell.
func (s *Snapshot) Verify(ctx context.Context, v catalog.Verifier) (report catalog.Report, _ error) {
	files, err := s.liveFiles(ctx, true, func(liveFile) bool { return true })
	if err != nil {
		return report, err
	}
	type outcome struct {
		catalog.File
		problem string
	}
	check := func(ctx context.Context, f liveFile) (outcome, error) {
		rows, problem, err := s.verifyFile(ctx, f)
		return outcome{catalog.File{Name: unescapePath(f.Path), Size: f.Size, Records: rows}, problem}, err
	}
	err = stream.ParallelMap(stream.Of(files...), cmp.Or(v.Workers, runtime.GOMAXPROCS(0)), check)(ctx, func(o outcome) error {
		report.Files, report.Size, report.Records = report.Files+1, report.Size+o.Size, report.Records+o.Records
		if o.problem != "" {
			report.Faults = append(report.Faults, catalog.Fault{Name: o.Name, Problem: o.problem})
		}
		if v.Checked != nil {
			v.Checked(o.File)
		}
		return nil
	})
	return report, err
}

// verifyFile returns how many rows of a file count, or what is wrong with it.
func (s *Snapshot) verifyFile(ctx context.Context, f liveFile) (rows int64, problem string, _ error) {
	file, err := s.listed(f)
	if err != nil {
		return 0, err.Error(), nil
	}
	size := f.Size
	err = s.table.store.WithOffsets(ctx, file.Name, smallFile, func(source io.ReaderAt, found int64) error {
		size = found
		return parquet.ReadRows(ctx, source, size, reach.All(), func(value.Value) error {
			rows++
			return nil
		})
	})
	switch stated, known := storedRows(f.Stats); {
	case errors.Is(err, fs.ErrNotExist):
		return 0, "it is missing", nil
	case size != f.Size:
		return 0, fmt.Sprintf("it has %d bytes, not %d", size, f.Size), nil
	case errors.As(err, new(*parquet.Error)):
		return 0, err.Error(), nil
	case err != nil:
		return 0, "", err
	case known && stated != rows:
		return 0, fmt.Sprintf("it has %d rows, not %d", rows, stated), nil
	}
	if deletions := file.View.Deletions; deletions != nil {
		if _, err := deletions.Load(ctx, s.table.store); err != nil {
			return 0, err.Error(), context.Cause(ctx)
		}
		rows -= deletions.Count
	}
	return rows, "", nil
}

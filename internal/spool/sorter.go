package spool

import (
	"context"
	"io"
	"slices"
)

const (
	smallestChunk = 1 << 10
	largestChunk  = 2 << 20
	runBuffer     = 64 << 10 // for each run that is being read
	mostMerged    = 512      // runs at a time
	fewestMerged  = 4
)

// A Sorter orders rows by the bytes of their keys, and keeps rows with equal keys in the order in
// which they were added. It holds them in memory while the budget allows, and then as sorted runs.
// The runs share one file, so a Sorter never has more than two open.
//
// Call Add for each row, then Sort, then Rows as often as needed, and in any case Close.
// Only the cursors may be used concurrently, each by one goroutine.
type Sorter struct {
	spool    *Spool
	sharers  int64 // it is one of so many that do the work of one, and so takes as much less
	longest  int   // row
	batch    batch
	reserved int64 // of the budget, for batch
	sortable int   // how many rows that leaves room to sort
	count    int64
	file     *File // or nil
	runs     []run
}

// A run is a stretch of a Sorter's file that holds sorted rows.
type run struct{ offset, size int64 }

// NewSorter returns an empty Sorter.
func (s *Spool) NewSorter() *Sorter { return s.NewSorterAmong(1) }

// NewSorterAmong returns an empty Sorter that is one of n among which some rows are divided.
// Together they take no more memory than one would.
func (s *Spool) NewSorterAmong(n int) *Sorter { return &Sorter{spool: s, sharers: int64(n)} }

// limit returns the Sorter's part of the budget.
func (s *Sorter) limit() int64 { return s.spool.Limit() / s.sharers }

// Len returns how many rows have been added.
func (s *Sorter) Len() int64 { return s.count }

// Add copies a row. After an error, which is an *[Error], the Sorter can only be closed.
func (s *Sorter) Add(key, value []byte) error {
	size := len(key) + len(value) + maxRowHeader
	s.longest = max(s.longest, size)
	if !s.hasRoom(size) && !s.grow(size) {
		if err := s.spill(); err != nil {
			return err
		}
		s.grow(size)
	}
	last := &s.batch.chunks[len(s.batch.chunks)-1]
	*last = AppendRow(*last, key, value)
	s.batch.count++
	s.count++
	return nil
}

func (s *Sorter) hasRoom(size int) bool {
	return s.batch.count < s.sortable && s.chunkRoom() >= size
}

func (s *Sorter) chunkRoom() int {
	if len(s.batch.chunks) == 0 {
		return 0
	}
	last := s.batch.chunks[len(s.batch.chunks)-1]
	return cap(last) - len(last)
}

// grow makes room for a row of this size, and reports whether the budget allowed it. A small
// share is granted even when others hold the whole budget, since tiny runs would never end.
func (s *Sorter) grow(size int) bool {
	limit := s.limit()
	step := int(max(smallestChunk, min(4*s.reserved, limit/16, largestChunk)))
	chunk, rows := 0, 0
	if s.chunkRoom() < size {
		chunk = max(step, size)
	}
	if s.batch.count == s.sortable {
		rows = step / 4 / int(sortingCost)
	}
	cost := int64(chunk) + int64(rows)*sortingCost
	if s.batch.count == 0 || s.reserved+cost <= min(limit/8, 2*largestChunk) {
		s.spool.Overdraw(cost)
	} else if !s.spool.Reserve(cost) {
		return false
	}
	s.reserved += cost
	s.sortable += rows
	if chunk > 0 {
		s.batch.chunks = append(s.batch.chunks, Alloc(chunk)[:0])
	}
	return true
}

// spill moves the rows in memory to a new run.
func (s *Sorter) spill() (err error) {
	defer s.freeBatch()
	if s.file == nil {
		s.file, err = s.spool.Create()
		if err != nil {
			return err
		}
	}
	s.batch.sort()
	written, err := writeRun(context.Background(), s.file, &batchCursor{batch: &s.batch})
	s.runs = append(s.runs, written)
	return err
}

func (s *Sorter) freeBatch() {
	s.batch.free()
	s.spool.Release(s.reserved)
	s.reserved, s.sortable = 0, 0
}

func writeRun(ctx context.Context, f *File, rows Cursor) (run, error) {
	const writeSize = 128 << 10
	start := f.Size()
	var pending []byte
	for more := true; more; pending = pending[:0] {
		var long []byte
		for more = rows.Next(); more; more = rows.Next() {
			key, value := rows.Row()
			if len(value) >= writeSize { // it is not worth copying
				pending, long = append(appendRowHeader(pending, key, value), key...), value
				break
			}
			pending = AppendRow(pending, key, value)
			if len(pending) >= writeSize {
				break
			}
		}
		for _, piece := range [...][]byte{pending, long} {
			if len(piece) == 0 {
				continue
			}
			if _, err := f.Write(piece); err != nil {
				return run{}, err
			}
		}
		if ctx.Err() != nil {
			return run{}, context.Cause(ctx)
		}
	}
	return run{start, f.Size() - start}, rows.Err()
}

// Sort ends the adding of rows. If there are too many runs to read at once, it merges them into fewer.
func (s *Sorter) Sort(ctx context.Context) error {
	// Whatever reads the rows may need memory too.
	if s.file == nil && s.reserved <= s.limit()/2 {
		s.batch.sort()
		return nil
	}
	if err := s.spill(); err != nil {
		return err
	}
	width := int(max(8, min(s.limit()/4/runBuffer, mostMerged)))
	if s.longest > runBuffer { // the reader of each run may hold such a row
		width = int(max(fewestMerged, min(int64(width), s.limit()/2/int64(s.longest))))
	}
	for len(s.runs) > width {
		if err := s.mergeRuns(ctx, width); err != nil {
			return err
		}
	}
	return nil
}

// mergeRuns makes one run, in a new file, of every width of them.
func (s *Sorter) mergeRuns(ctx context.Context, width int) error {
	file, err := s.spool.Create()
	if err != nil {
		return err
	}
	var merged []run
	for runs := range slices.Chunk(s.runs, width) {
		written, err := writeRun(ctx, file, s.read(runs))
		if err != nil {
			file.Close()
			return err
		}
		merged = append(merged, written)
	}
	s.file.Close()
	s.file, s.runs = file, merged
	return nil
}

func (s *Sorter) read(runs []run) Cursor {
	cursors := make([]Cursor, len(runs))
	for i, r := range runs {
		cursors[i] = ReadRows(io.NewSectionReader(s.file, r.offset, r.size), int(min(r.size, runBuffer)))
	}
	return Merge(cursors)
}

// Rows returns a new Cursor over the sorted rows. It must not be used after Close.
func (s *Sorter) Rows() Cursor {
	if s.file == nil {
		return &batchCursor{batch: &s.batch}
	}
	return s.read(s.runs)
}

// Close frees the memory and the file, and leaves s empty and ready for use.
func (s *Sorter) Close() {
	s.freeBatch()
	if s.file != nil {
		s.file.Close()
	}
	*s = Sorter{spool: s.spool, sharers: s.sharers}
}

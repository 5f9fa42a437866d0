package parquet

import (
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/weir-streams/weir/internal/vector"
)

// A rowRange is the rows from one up to, but not including, another.
type rowRange struct{ first, end int64 }

// A group is a row group of which some rows are to be read. It counts its rows from its own first.
type group struct {
	scan     *rowScan
	entry    *groupEntry
	firstRow int64      // in the file
	wanted   []rowRange // in order; never empty once the group is in its scan's queue
	chunks   []*chunk   // one for each leaf of the scan
	rowSize  int        // an estimate, as JSON
	err      error      // why it cannot be read
	next     atomic.Pointer[group]

	memory, text room

	mu       sync.Mutex
	open     []int64 // the first row of each block that has been cut and is not done
	cut      int64   // the row after the last block, or all the rows once there will be no other
	fetched  int64   // the part of the fetcher's budget that the group holds
	doneRows atomic.Int64
}

// plan works out which rows and pages of g are needed, given those that were asked for. It leaves
// g.wanted empty if there are none.
func (g *group) plan(done <-chan struct{}, asked rowRange) error {
	s := g.scan
	if !s.admits(g.rangeOf) {
		return nil
	}
	g.wanted = []rowRange{asked}
	g.memory.limit, g.memory.full = s.file.room, s.roomFull
	g.text.limit, g.text.full = textRoom(g.entry.Rows, s.options.MaxRow), errLongRows
	rowSize := float64(len("{}\n"))
	for slot, leaf := range s.leaves {
		c, err := g.newChunk(slot, leaf)
		if err != nil {
			return inColumn(err, leaf.Path)
		}
		g.chunks = append(g.chunks, c)
		const perEntry = 12 // punctuation, and a value that a dictionary has made small
		meta := &g.entry.Chunks[leaf.Column].Pages
		rowSize += (float64(max(meta.Size, 0)) + float64(meta.Entries)*float64(len(leaf.Name)+perEntry)) / float64(g.entry.Rows)
	}
	g.rowSize = int(min(rowSize, maxPageSize))
	if err := g.narrowByPages(done); err != nil || len(g.wanted) == 0 {
		return err
	}
	for i := 0; i < len(g.chunks) && g.wanted[0] != (rowRange{0, g.entry.Rows}); i++ {
		if locations, err := g.readLocations(done, g.chunks[i]); err != nil {
			return err
		} else if len(locations) > 0 {
			g.chunks[i].useIndex(locations)
		}
	}
	if s.fetcher != nil {
		// What is needed only for rows that pass the test is not fetched along with what the test needs.
		step := int64(min(max(fetchBudget/max(len(g.chunks), 1), minFetch), maxFetch))
		for _, early := range []bool{true, false} {
			planSpans(slices.DeleteFunc(slices.Clone(g.chunks), func(c *chunk) bool { return s.early[c.slot] != early }), step)
		}
	}
	return nil
}

// errLongRows says that the pages of a row group have more text than its rows could hold within their limit.
var errLongRows = &Error{message: "the rows of a Parquet row group are too long", cause: vector.ErrTooLong}

// textRoom returns more text than so many rows can have, if none is over the limit.
func textRoom(rows int64, maxRow int) int64 {
	const slack = 32 << 20 // a dictionary may have values that no row uses
	return int64(min(float64(rows)*float64(maxRow)+slack, math.MaxInt64/2))
}

// fetchAhead starts the first requests for the columns that workers will probably ask for, unless much
// is waiting for them already.
func (g *group) fetchAhead() {
	f := g.scan.fetcher
	g.mu.Lock()
	defer g.mu.Unlock()
	for i := 0; i < len(g.chunks) && g.err == nil && f.ahead.Load() < fetchBudget; i++ {
		if g.scan.early[i] || g.scan.asked[i].Load() {
			size := g.chunks[i].beginFetch()
			g.fetched += size
			f.ahead.Add(size)
		}
	}
}

// begin notes that a block has been cut, which may be the last.
func (g *group) begin(rows rowRange, last bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.open) == 0 {
		g.doneRows.Store(rows.first)
	}
	g.open, g.cut = append(g.open, rows.first), rows.end
	if last {
		g.cut = g.entry.Rows
	}
}

// finish notes that the block which starts at a row is done, and lets go of what no other block needs.
func (g *group) finish(first int64) {
	g.mu.Lock()
	g.open = slices.DeleteFunc(g.open, func(row int64) bool { return row == first })
	doneRows := g.cut
	if len(g.open) > 0 {
		doneRows = g.open[0]
	}
	moved := g.doneRows.Swap(doneRows) != doneRows
	if doneRows == g.entry.Rows && g.fetched > 0 {
		g.scan.fetcher.ahead.Add(-g.fetched)
		g.fetched = 0
	}
	g.mu.Unlock()
	for i := 0; moved && i < len(g.chunks); i++ {
		g.chunks[i].release(doneRows)
	}
}

package parquet

import (
	"cmp"
	"io"
	"math"
	"slices"
	"sync/atomic"

	"github.com/weir-streams/weir/internal/jq/filter"
	"github.com/weir-streams/weir/internal/jq/reach"
	"github.com/weir-streams/weir/internal/vector"
	"github.com/weir-streams/weir/internal/view"
)

// Options say what is to be read of a file.
type Options struct {
	Needs    *reach.Set   // of each row
	Test     *filter.Test // rows for which it is surely False may be left out
	FirstRow int64        // rows before it are left out
	EndRow   int64        // and so are this one and those after
	View     view.View
	Deleted  *view.RowSet

	BlockSize int  // about how many bytes of JSON the rows of a block would make
	MaxRow    int  // the length, as JSON, past which a row is bad; 0 for no limit
	Remote    bool // each read of the file is a request
	// Marks gives each value the type of its column.
	Marks bool
	// Earlier, if set, is the table of another file. It serves for this one too if they are alike, so that
	// workers keep what they have made for it.
	Earlier *vector.Table
}

// A rowScan cuts a file into blocks of rows, on one goroutine. The goroutines that read the blocks share it.
type rowScan struct {
	file     *File
	options  Options
	table    *vector.Table
	leaves   []*vector.Node
	slots    []int          // the place among the leaves of each of the file's columns
	compared []*vector.Node // the leaves that the test compares with constants
	summable []*vector.Node // as of a Batch
	roomFull error

	fetcher    *fetcher      // nil for a local file
	indexes    []excerpt     // of the page index of a remote file
	early      []bool        // for each leaf, whether it is needed before the test is made
	asked      []atomic.Bool // and whether a worker has asked for it yet
	valuesKept atomic.Bool   // values outlast their blocks, so the memory of pages must not be used again

	queue         []*group // the present group, and those that are planned ahead
	rest          []rowRange
	planned       int   // row groups
	plannedRows   int64 // in them
	row           int64 // after the last block
	begun         bool  // there has been a block
	skippedGroups int
}

// groupsAhead is how many row groups are planned before their turn, so that their pages can be read early.
const groupsAhead = 8

// newScan fails if a needed column cannot be read. The scan must be closed once its blocks are done.
func (f *File) newScan(o Options) (*rowScan, error) {
	root, err := applyView(f.root, o.View, o.Marks)
	if err != nil {
		return nil, err
	}
	root = root.Narrow(o.Needs)
	root.Walk(func(n *vector.Node) { err = cmp.Or(err, inColumn(n.Refused, n.Path)) })
	if err != nil {
		return nil, err
	}
	o.EndRow, o.MaxRow = min(o.EndRow, f.rows), cmp.Or(o.MaxRow, math.MaxInt32)
	o.FirstRow = min(o.FirstRow, o.EndRow)
	table := &vector.Table{Root: root, Metadata: f.footer.Metadata}
	if o.Marks {
		table.MarkTypes()
	}
	if o.Earlier != nil && o.Earlier.Root.Same(root) {
		table, root = o.Earlier, o.Earlier.Root
	}
	s := &rowScan{
		file: f, options: o, table: table, leaves: root.Leaves(),
		slots: make([]int, f.columns), row: o.FirstRow, roomFull: tooLarge("the pages of a Parquet row group take", f.room),
	}
	for slot, leaf := range s.leaves {
		s.slots[leaf.Column] = slot
	}
	s.early, s.asked = make([]bool, len(s.leaves)), make([]atomic.Bool, len(s.leaves))
	if o.Test != nil {
		s.noteCompared(o.Test)
	}
	if o.Test != nil && f.dataEnd > maxFetch { // of a small file, a second round of requests would save little
		root = root.Narrow(o.Test.Needs())
	}
	for _, leaf := range root.Leaves() {
		s.early[s.slots[leaf.Column]] = true
	}
	if o.Remote {
		s.fetcher = &fetcher{source: f.source, slots: make(chan struct{}, maxFetches)}
	}
	return s, nil
}

func (s *rowScan) noteCompared(t *filter.Test) {
	for _, arg := range t.Args {
		s.noteCompared(arg)
	}
	if n := s.table.Root.Scalar(t.Path); n != nil && n.Kind == vector.Leaf && !slices.Contains(s.compared, n) {
		s.compared = append(s.compared, n)
	}
}

// close waits for the reads of the source that have begun.
func (s *rowScan) close() {
	if s.fetcher != nil {
		s.fetcher.close()
	}
}

// A block is a run of rows of one group, ready to be read on any goroutine. The last block of a scan may
// have no rows, and only account for those that were ruled out. Every scan has a block.
type block struct {
	scan    *rowScan
	group   *group // nil if it has no rows
	rows    rowRange
	first   int64 // the first of its rows, in the file
	skipped int64 // rows that were ruled out between the last block and this one
}

// size returns an estimate of the block's JSON.
func (b *block) size() int {
	if b.group == nil {
		return 0
	}
	return int(b.rows.end-b.rows.first) * b.group.rowSize
}

// finish says that nothing refers to the block's pages any more.
func (b *block) finish() {
	if b.group != nil {
		b.group.finish(b.rows.first)
	}
}

// next returns the next block, or io.EOF. It gives up waiting for a remote file when done is closed.
// After an error it must not be called again.
func (s *rowScan) next(done <-chan struct{}) (*block, error) {
	s.planAhead(done)
	b := &block{scan: s, first: s.options.EndRow}
	switch {
	case len(s.queue) > 0 && s.queue[0].err != nil:
		return nil, s.queue[0].err
	case len(s.queue) > 0:
		s.cut(b)
	case s.begun && s.row == s.options.EndRow:
		return nil, io.EOF
	}
	b.skipped, s.row, s.begun = b.first-s.row, b.first+b.rows.end-b.rows.first, true
	return b, nil
}

// cut gives b the next rows of the present group.
func (s *rowScan) cut(b *block) {
	g := s.queue[0]
	if s.rest == nil {
		s.rest = slices.Clone(g.wanted)
	}
	// Blocks are of one size, so that none is left with a few rows.
	rows, most := s.rest[0].end-s.rest[0].first, int64(max(s.options.BlockSize/g.rowSize, 1))
	blocks := (rows-1)/most + 1
	b.group, b.rows = g, rowRange{s.rest[0].first, s.rest[0].first + (rows-1)/blocks + 1}
	b.first, s.rest[0].first = g.firstRow+b.rows.first, b.rows.end
	if blocks == 1 {
		s.rest = s.rest[1:]
	}
	g.begin(b.rows, len(s.rest) == 0)
	if len(s.rest) == 0 {
		s.queue, s.rest = slices.Delete(s.queue, 0, 1), nil
	}
}

// planAhead fills the queue.
func (s *rowScan) planAhead(done <-chan struct{}) {
	o := &s.options
	for len(s.queue) <= groupsAhead && s.planned < len(s.file.footer.Groups) && s.plannedRows < o.EndRow {
		g := &group{scan: s, entry: &s.file.footer.Groups[s.planned], firstRow: s.plannedRows}
		s.planned, s.plannedRows = s.planned+1, s.plannedRows+g.entry.Rows
		asked := rowRange{max(o.FirstRow-g.firstRow, 0), min(o.EndRow-g.firstRow, g.entry.Rows)}
		if asked.first >= asked.end {
			continue
		}
		g.err = g.plan(done, asked)
		if g.err == nil && len(g.wanted) == 0 {
			s.skippedGroups++
			continue
		}
		if len(s.queue) > 0 {
			s.queue[len(s.queue)-1].next.Store(g)
		}
		s.queue = append(s.queue, g)
	}
	for i := 0; s.fetcher != nil && i < len(s.queue); i++ {
		s.queue[i].fetchAhead()
	}
}

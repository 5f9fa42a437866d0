package parquet

import (
	"context"
	"errors"
	"slices"

	"github.com/weir-streams/weir/internal/jq/filter"
	"github.com/weir-streams/weir/internal/vector"
)

// A batchReader divides one block after another into batches, and is the source of their columns.
// It serves one goroutine.
type batchReader struct {
	done  <-chan struct{} // closing it ends a wait for a remote file
	block *block
	rows  rowRange // of the batch, in its group
	begun bool     // the block has had a batch

	batch   vector.Batch
	columns []column // for each leaf of the scan
	serial  uint64   // of the batch
	live    []int32  // its rows, if some are deleted
}

// A column is what a batchReader has of one leaf.
type column struct {
	serial uint64 // of the batch that vector is for
	vector vector.Vector
	joined vector.Vector // the memory for a vector that spans pages
}

func (r *batchReader) reset(b *block) {
	r.block, r.rows, r.begun = b, rowRange{b.rows.first, b.rows.first}, false
	if len(r.columns) < len(b.scan.leaves) {
		r.columns = make([]column, len(b.scan.leaves))
	}
}

// next returns the next batch, or nil. A block with no rows has one all the same.
func (r *batchReader) next() *vector.Batch {
	b, o := r.block, &r.block.scan.options
	if r.begun && r.rows.end == b.rows.end {
		return nil
	}
	r.rows, r.serial = rowRange{r.rows.end, min(r.rows.end+vector.MaxRows, b.rows.end)}, r.serial+1
	r.batch = vector.Batch{Table: b.scan.table, Rows: vector.AllRows(int(r.rows.end - r.rows.first)), MaxRow: o.MaxRow, Source: r}
	r.batch.Before, r.batch.Summable = int(r.rows.first-b.rows.first), b.scan.summable
	if !r.begun {
		r.begun, r.batch.Skipped = true, b.skipped
		for range o.Deleted.Within(b.first-b.skipped, b.first) {
			r.batch.Skipped--
		}
	}
	if o.Deleted != nil {
		all, first, from := r.batch.Rows, b.first+int64(r.batch.Before), int64(0)
		r.live = r.live[:0]
		for row := range o.Deleted.Within(first, first+int64(len(all))) {
			r.live, from = append(r.live, all[from:row-first]...), row-first+1
		}
		r.live = append(r.live, all[from:]...)
		r.batch.Rows = r.live
	}
	return &r.batch
}

// Range implements vector.Source.
func (r *batchReader) Range(leaf *vector.Node) filter.Range {
	g := r.block.group
	c := g.chunks[g.scan.slots[leaf.Column]]
	c.rangeKnown.Do(func() { c.valueRange = g.rangeOf(c.leaf) })
	return c.valueRange
}

// Load implements vector.Source.
func (r *batchReader) Load(leaves []*vector.Node) error {
	s := r.block.scan
	missing := func(leaf *vector.Node) bool { return r.columns[s.slots[leaf.Column]].serial != r.serial }
	if !slices.ContainsFunc(leaves, missing) {
		return nil
	}
	chunkOf := func(leaf *vector.Node) *chunk { return r.block.group.chunks[s.slots[leaf.Column]] }
	for i := 0; s.fetcher != nil && i < len(leaves); i++ {
		chunkOf(leaves[i]).beginFetch()
	}
	// All headers come before any page, so that what is too large is refused before it takes memory.
	for _, leaf := range leaves {
		if _, err := chunkOf(leaf).find(r.done, r.rows, false); err != nil {
			return r.failure(err, leaf)
		}
	}
	// Workers that need the same pages share them out, by passing over those that another is at.
	for _, leaf := range leaves {
		if _, err := chunkOf(leaf).decoded(r.done, r.rows, false); err != nil {
			return r.failure(err, leaf)
		}
	}
	for _, leaf := range leaves {
		if _, err := r.Column(leaf); err != nil {
			return err
		}
	}
	return nil
}

// failure names the column of an error. If the text of a group is too long and it has one row, that row is to blame.
func (r *batchReader) failure(err error, leaf *vector.Node) error {
	switch {
	case !errors.As(err, new(*Error)) && !errors.Is(err, context.Canceled):
		return sourceError{err}
	case !errors.Is(err, errLongRows):
		return inColumn(err, leaf.Path)
	case r.block.group.entry.Rows == 1:
		return &vector.BadRow{Cause: vector.ErrTooLong}
	}
	return err
}

// A sourceError is one of the file's source, on its way through code that has errors of its own.
type sourceError struct{ error }

func (e sourceError) Unwrap() error { return e.error }

// Column implements vector.Source.
func (r *batchReader) Column(leaf *vector.Node) (*vector.Vector, error) {
	s := r.block.scan
	slot := s.slots[leaf.Column]
	c := &r.columns[slot]
	if c.serial == r.serial {
		return &c.vector, nil
	}
	if s.fetcher != nil {
		s.asked[slot].Store(true)
	}
	pages, err := r.block.group.chunks[slot].await(r.done, r.rows)
	if err != nil {
		return nil, r.failure(err, leaf)
	}
	from, to := pages[0].entriesOf(r.rows)
	if len(pages) == 1 {
		c.vector = pages[0].part(r.rows, from, to)
	} else {
		if s.valuesKept.Load() {
			c.joined = vector.Vector{}
		}
		if err := join(&c.joined, leaf, pages, r.rows); err != nil {
			return nil, r.failure(err, leaf)
		}
		c.vector = c.joined
		if !slices.ContainsFunc(pages, func(p *page) bool { return p.vector.Definitions != nil }) {
			c.vector.Definitions = nil
		}
		if d := sharedDictionary(pages); d != nil {
			c.vector.Dictionary, c.vector.Values = d, d.Values
		}
	}
	c.serial = r.serial
	return &c.vector, nil
}

// entriesOf returns which entries of p belong to some rows.
func (p *page) entriesOf(rows rowRange) (from, to int) {
	from, to = int(max(rows.first-p.firstRow, 0)), int(min(rows.end, p.endRow)-p.firstRow)
	if starts := p.vector.Starts; starts != nil && rows.first < p.firstRow {
		return 0, int(starts[to])
	} else if starts != nil {
		return int(starts[from]), int(starts[to])
	}
	return from, to
}

// part returns the vector of some rows that lie wholly in p, at the given entries.
func (p *page) part(rows rowRange, from, to int) vector.Vector {
	v := p.vector
	switch {
	case v.Starts != nil:
		v.Starts = v.Starts[rows.first-p.firstRow : rows.end-p.firstRow+1]
	case v.Indices != nil && v.Definitions != nil:
		v.Indices, v.Definitions = v.Indices[from:to], v.Definitions[from:to]
	case v.Indices != nil:
		v.Indices = v.Indices[from:to]
	default:
		v.Values = v.Values.From(from)
	}
	return v
}

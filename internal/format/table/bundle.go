package table

import (
	"bytes"
	"errors"
	"sync"

	"github.com/weir-streams/weir/internal/format/parquet"
	"github.com/weir-streams/weir/internal/format/parquet/shred"
	"github.com/weir-streams/weir/internal/format/parquet/writer"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/vector"
)

// Rows that were gathered together, but are bound for several files, travel as bundles among the other rows
// of each. A bundle goes into a file as it is, unless the columns have changed meanwhile.

// maxNumberedLeaves bounds the layouts that a table keeps for the bundles of one commit, by their leaves in all.
const maxNumberedLeaves = 1 << 18

// numbered is the layouts that bundles may have.
type numbered struct {
	mu      sync.RWMutex
	numbers map[*shred.Layout]int
	layouts map[int]*reversible
	leaves  int
	last    int // no number is given twice
}

// NumberOf returns what stands for a Layout in a bundle. It reports false if the table can keep no more layouts.
func (t *Parquet) NumberOf(layout *shred.Layout) (number int, ok bool) {
	n := &t.numbered
	n.mu.Lock()
	defer n.mu.Unlock()
	if number, ok := n.numbers[layout]; ok || n.leaves+len(layout.Leaves) > maxNumberedLeaves {
		return number, ok
	}
	n.last, n.leaves = n.last+1, n.leaves+len(layout.Leaves)
	n.numbers[layout], n.layouts[n.last] = n.last, newReversible(layout)
	return n.last, true
}

func (n *numbered) reset() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.numbers, n.layouts, n.leaves = map[*shred.Layout]int{}, map[int]*reversible{}, 0
}

// addBundle adds the rows of a bundle to s.
func (t *Parquet) addBundle(s *shred.Shredder, b shred.Bundle) error {
	t.numbered.mu.RLock()
	r := t.numbered.layouts[b.Layout()]
	t.numbered.mu.RUnlock()
	switch {
	case r == nil:
		return errors.New("some rows were gathered for an earlier commit")
	case r.layout == s.Plan().Layout:
		s.AddBundle(b)
		return nil
	}
	f := r.layout.Unbundle(b)
	defer f.Release()
	return r.eachRow(f, func(row value.Value) error { return addRow(s, row) })
}

// A reversible is a Layout whose fragments can be made rows again. Any goroutine may use it.
type reversible struct {
	layout *shred.Layout
	table  func() (*vector.Table, error) // as a reader finds it in a file of the layout
}

func newReversible(layout *shred.Layout) *reversible {
	return &reversible{layout, sync.OnceValues(func() (*vector.Table, error) {
		footer, err := writer.Footer(writer.Describe(layout, nil, false))
		if err != nil {
			return nil, err
		}
		empty := append([]byte(writer.Magic), footer...)
		file, err := parquet.Open(bytes.NewReader(empty), int64(len(empty)), 0)
		if err != nil {
			return nil, err
		}
		return file.Table(), nil
	})}
}

// eachRow calls visit with each row of a fragment as it was given, which is valid during the call.
func (r *reversible) eachRow(f *shred.Fragment, visit func(value.Value) error) error {
	table, err := r.table()
	if err != nil {
		return err
	}
	var kept shred.RowReader
	batch, exact := f.Batch(table), f.Exact
	return vector.NewBuilder(table.Root).Each(batch, batch.Rows, func(i int, row value.Value) error {
		if len(exact) == 0 || exact[0].Number != i {
			return visit(row)
		}
		text := exact[0].Row
		exact = exact[1:]
		return kept.Each(text, visit)
	})
}

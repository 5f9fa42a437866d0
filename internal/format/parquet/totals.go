package parquet

import (
	"math"
	"strconv"
	"sync"

	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/vector"
)

// Adding is not associative once a fraction or an overflow is involved, so a sum takes its numbers in
// order. The footers can show that neither is: every record of the run so far has had a small integer or
// null at some path. A worker may then add up its own rows first, which for many groups is twice as quick.

// totals bound the sums of the integer columns of a run's files.
type totals struct {
	mu    sync.Mutex
	files int                // that have been counted, from the run's first
	sizes map[string]float64 // for each path that has had only integers, more than the sum of their sizes
}

// add counts the next file of the run, and returns the leaves of its scan that are [vector.Batch.Summable].
func (t *totals) add(file *input.File, s *rowScan) (summable []*vector.Node) {
	const limit = 1 << 62
	t.mu.Lock()
	defer t.mu.Unlock()
	earlier, first := t.sizes, file.Index == 0
	t.sizes = map[string]float64{}
	if file.Member > 0 || !first && file.Index != t.files { // records have come from elsewhere
		return nil
	}
	t.files = file.Index + 1
	var visit func(n *vector.Node, path string)
	visit = func(n *vector.Node, path string) {
		for i := 0; n.Kind == vector.Struct && i < len(n.Children); i++ {
			visit(n.Children[i], path+strconv.Quote(n.Children[i].Name))
		}
		size, known := earlier[path]
		if first {
			size = 0
		}
		if n.Kind != vector.Leaf || n.Type.Form != vector.Int || !known && !first {
			return
		}
		size += s.file.totalSize(n)
		if size < limit {
			t.sizes[path], summable = size, append(summable, n)
		}
	}
	visit(s.table.Root, "")
	return summable
}

// totalSize returns no less than the sum of the sizes of the integers in a leaf.
func (f *File) totalSize(leaf *vector.Node) (size float64) {
	for i := range f.footer.Groups {
		g := &f.footer.Groups[i]
		largest := math.Ldexp(1, 8*leaf.Type.Width-1)
		if r := f.rangeInGroup(g, leaf); r.Bounded {
			largest = max(math.Abs(r.Min.Float()), math.Abs(r.Max.Float()))
		} else if !r.Values {
			largest = 0
		}
		size += largest * float64(g.Rows)
	}
	return size
}

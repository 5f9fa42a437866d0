package shred

import (
	"slices"

	"github.com/weir-streams/weir/internal/jq/filter"
	"github.com/weir-streams/weir/internal/vector"
)

// Batch returns the rows of f as a reader would have them from a file, which table describes. The
// Batch is valid while f is.
func (f *Fragment) Batch(table *vector.Table) *vector.Batch {
	vectors := make(vectors, len(f.Columns))
	for i := range vectors {
		vectors[i] = f.Columns[i].vector(&f.Layout.Leaves[i])
	}
	rows := make([]int32, f.Rows())
	for i := range rows {
		rows[i] = int32(i)
	}
	const anyLength = 1<<31 - 1
	return &vector.Batch{Table: table, Rows: rows, MaxRow: anyLength, Source: vectors}
}

// vectors is a vector.Source that has one for each leaf.
type vectors []vector.Vector

func (v vectors) Column(leaf *vector.Node) (*vector.Vector, error) { return &v[leaf.Column], nil }
func (v vectors) Load([]*vector.Node) error                        { return nil }

func (v vectors) Range(*vector.Node) filter.Range {
	return filter.Range{Nulls: true, NaN: true, Values: true}
}

func (c *Column) vector(leaf *Leaf) vector.Vector {
	v := vector.Vector{Values: vector.Values{Data: c.Values, Width: leaf.Width}}
	if leaf.Width == 0 {
		v.Values.Gap, v.Values.Starts = 4, []uint32{0}
		for at := 0; at < len(c.Values); {
			at = c.endOfValue(at, 0)
			v.Values.Starts = append(v.Values.Starts, uint32(at))
		}
	}
	var values uint32
	for _, run := range c.Runs {
		for range run.Count {
			if run.Repetition == 0 {
				v.Starts = append(v.Starts, int32(len(v.Indices)))
			}
			v.Indices = append(v.Indices, values)
			if run.Definition == leaf.Defined {
				values++
			}
		}
		v.Definitions = append(v.Definitions, slices.Repeat([]uint8{run.Definition}, int(run.Count))...)
		v.Repetitions = append(v.Repetitions, slices.Repeat([]uint8{run.Repetition}, int(run.Count))...)
	}
	v.Starts = append(v.Starts, int32(len(v.Indices)))
	if leaf.Repeated == 0 {
		v.Starts, v.Repetitions = nil, nil
	}
	return v
}

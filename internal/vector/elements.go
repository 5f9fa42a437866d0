package vector

import "github.com/weir-streams/weir/internal/jq/filter"

// Elements presents the elements of a list of scalars as the rows of a batch of their own. It serves one goroutine.
type Elements struct {
	list   *Node // that table is for
	table  *Table
	batch  Batch
	vector Vector
	rows   []int32
}

// Of returns a batch whose rows are the elements that some rows of b have at a path, valid until the next
// call and while b is. It returns nil if one of them has something else there than such a list, or a null
// where nullIsEmpty is not set. If the rows span more than MaxRows entries it returns only that number.
func (e *Elements) Of(b *Batch, path []string, rows []int32, nullIsEmpty bool) (_ *Batch, entries int, _ error) {
	list := b.Table.Root.At(path)
	if list == nil || list.Kind != List || list.Children[0].Kind != Leaf || list.Children[0].Scalar(nil) == nil {
		return nil, 0, nil
	}
	leaf := list.Children[0]
	v, err := b.Column(leaf)
	// A bad row has to be found among the rows of b.
	if err != nil || v.Suspect || len(v.Values.Data) > b.MaxRow/(2*longestEscape) {
		return nil, 0, err
	}
	first, end := v.Starts[rows[0]], v.Starts[rows[len(rows)-1]+1]
	if end-first > MaxRows {
		return nil, int(end - first), nil
	}
	if e.list != list {
		alone := *leaf
		alone.Repeated = 0
		e.list, e.table = list, &Table{Root: &alone}
	}
	e.vector = Vector{Values: v.Values, Dictionary: v.Dictionary}
	if v.Indices == nil {
		e.vector.Values = v.Values.From(int(first))
	} else {
		e.vector.Indices = v.Indices[first:end]
	}
	e.batch = Batch{Table: e.table, Rows: AllRows(int(end - first)), MaxRow: b.MaxRow, Source: e}
	if v.Definitions == nil && consecutive(rows) {
		return &e.batch, 0, nil
	} else if v.Definitions != nil {
		e.vector.Definitions = v.Definitions[first:end]
	}
	e.rows = e.rows[:0]
	for _, row := range rows {
		switch level := v.Level(leaf, v.Starts[row]); {
		case level < list.Defined && !nullIsEmpty:
			return nil, 0, nil
		case level > list.Defined:
			e.rows = append(e.rows, e.batch.Rows[v.Starts[row]-first:v.Starts[row+1]-first]...)
		}
	}
	e.batch.Rows = e.rows
	return &e.batch, 0, nil
}

// Column implements Source.
func (e *Elements) Column(*Node) (*Vector, error) { return &e.vector, nil }

// Load implements Source.
func (*Elements) Load([]*Node) error { return nil }

// Range implements Source, and knows nothing.
func (*Elements) Range(*Node) filter.Range { return filter.Range{Nulls: true, NaN: true, Values: true} }

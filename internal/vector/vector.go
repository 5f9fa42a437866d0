// Package vector holds the rows of a table as typed columns, and makes jq's values of them.
//
// A [Batch] is a few thousand rows, whose columns are decoded only when they are asked for. A [Builder]
// turns some of its rows into values, which are views of the columns as far as their types allow.
package vector

import (
	"sync"

	"github.com/weir-streams/weir/internal/jq/filter"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/scan"
)

// MaxRows is the most rows that a Batch has.
const MaxRows = 8192

// A Batch is consecutive rows of one file. It and its vectors are valid during the call that it is given to.
type Batch struct {
	Table *Table
	// Rows are those that still count, in rising order from 0. The slice may be replaced, but not changed.
	Rows []int32
	// Skipped counts rows before these that were ruled out without being read.
	Skipped int64
	// Before counts the rows of its block that come before row 0.
	Before int
	// Summable lists leaves of integers that can be added in any order. Every earlier record of the run has
	// had an integer or null there too, and all together are far from overflowing an int64.
	Summable []*Node
	// MaxRow is the length, as JSON, past which a row is bad.
	MaxRow int
	Source
}

// A Source has the columns of a Batch.
type Source interface {
	// Column returns the vector of a leaf, and blocks while it is read and decoded.
	Column(leaf *Node) (*Vector, error)
	// Load decodes the columns of several leaves, which is quicker than asking for one after another.
	Load(leaves []*Node) error
	// Range returns what the file says of the values of a leaf that is in no list, without reading them.
	Range(leaf *Node) filter.Range
}

// A Vector is the entries of one column in a Batch. An entry is a value or a null. A column that is
// in no list has one for each row.
type Vector struct {
	Definitions []uint8 // a level for each entry; nil if all are values
	Repetitions []uint8 // likewise; nil if the column is in no list
	Starts      []int32 // then, the first entry of each row, and the end

	// The value of entry i is Values.At(i), or if there are Indices, Values.At(Indices[i]). There
	// are whenever an entry is null, and its index is then that of some other value.
	Indices []uint32
	Values  Values
	// Dictionary, if set, has the Values, and other batches may have the same.
	Dictionary *Dictionary
	// Suspect says that some of the Values are text that is not UTF-8.
	Suspect bool
}

// At returns the stored value of an entry.
func (v *Vector) At(entry int32) []byte {
	if v.Indices != nil {
		return v.Values.At(int(v.Indices[entry]))
	}
	return v.Values.At(int(entry))
}

// Level returns the definition level of an entry of leaf's vector.
func (v *Vector) Level(leaf *Node, entry int32) uint8 {
	if v.Definitions == nil {
		return leaf.Defined
	}
	return v.Definitions[entry]
}

// Values are stored values in one buffer, each as Parquet's PLAIN encoding has it, but with no length
// before it and with a byte for a boolean. They all have one Width, or else are found by Starts.
type Values struct {
	Data   []byte
	Width  int
	Starts []uint32 // of each value and of the end
	Gap    uint32   // bytes between a start and its value
}

// At returns value i.
func (v *Values) At(i int) []byte {
	if v.Width > 0 {
		return v.Data[i*v.Width:][:v.Width]
	}
	return v.Data[v.Starts[i]+v.Gap : v.Starts[i+1]]
}

// From returns the values from one on.
func (v *Values) From(first int) Values {
	rest := *v
	if v.Width > 0 {
		rest.Data = v.Data[first*v.Width:]
	} else {
		rest.Starts = v.Starts[first:]
	}
	return rest
}

// A Dictionary is the values that the entries of a column refer to, in one row group. Any number of
// goroutines may use it.
type Dictionary struct {
	Values  Values
	Len     int
	Suspect bool // as of a Vector

	once sync.Once
	made []value.Value
}

// Booleans is the dictionary of every column of booleans, whose stored bits are its indices.
var Booleans = &Dictionary{Values: Values{Data: []byte{0, 1}, Width: 1}, Len: 2}

// Entries returns the entries of d from one on, as a vector with no nulls.
func (d *Dictionary) Entries(first int) *Vector {
	return &Vector{Values: d.Values.From(first), Suspect: d.Suspect}
}

// jqValues returns the value of each entry, or nil if they are not worth making beforehand.
func (d *Dictionary) jqValues(leaf *Node) []value.Value {
	const few, short = 1024, 256 << 10
	if d.Len > few || len(d.Values.Data) > short || d.Suspect || leaf.Type.Form == JSON || leaf.Type.Form == Interval {
		return nil
	}
	d.once.Do(func() {
		var a value.Arena // it is never reset, so its values last
		d.made = make([]value.Value, d.Len)
		for i := range d.made {
			raw := d.Values.At(i)
			if leaf.Type.Form == String && scan.Plain(raw) == len(raw) {
				d.made[i] = value.PlainView(raw)
			} else {
				d.made[i] = leaf.Type.Value(&a, raw)
			}
		}
	})
	return d.made
}

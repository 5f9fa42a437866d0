package csv

import (
	"cmp"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/format/table"
	"github.com/weir-streams/weir/internal/option"
	"github.com/weir-streams/weir/internal/shape"
)

// WriteOptions say how to write a table.
type WriteOptions struct {
	Separator    byte
	KeepFormulas bool // text that a spreadsheet would run gets no apostrophe
	// Exact quotes text that spells a number or a boolean. In the files of a dataset, that keeps it text.
	Exact    bool
	SortKeys bool // of the objects in a cell
}

// A Layout is the columns of a table that is being written. It is a [table.LineLayout].
type Layout struct {
	options WriteOptions
	root    place
	columns int
	header  []byte
	guarded atomic.Int64 // cells that got an apostrophe
}

// A place is where values of the rows lie. Objects there go on to its fields, if it has any, and
// other values into its column.
type place struct {
	key    string
	column int // or -1
	fields []*place
	index  map[string]int
}

// NewLayout returns the layout for rows of this shape: a column for each place that is not
// inside an array, in order of first appearance.
func NewLayout(s *shape.Shape, o WriteOptions) *Layout {
	type leaf struct {
		place *place
		name  string
		order int
	}
	var leaves []leaf
	var addFields func(to *place, from *shape.Node, prefix string)
	addFields = func(to *place, from *shape.Node, prefix string) {
		to.index = make(map[string]int, len(from.Fields))
		for i, field := range from.Fields {
			p := &place{key: field.Key, column: -1}
			to.fields, to.index[p.key] = append(to.fields, p), i
			if len(field.Fields) == 0 || field.Types&(shape.Scalar|shape.Array) != 0 {
				leaves = append(leaves, leaf{p, prefix + p.key, field.Order})
			}
			if len(field.Fields) > 0 {
				addFields(p, field, prefix+p.key+".")
			}
		}
	}
	l := &Layout{options: o}
	addFields(&l.root, &s.Root, "")
	slices.SortStableFunc(leaves, func(a, b leaf) int { return cmp.Compare(a.order, b.order) })

	names := make([]string, len(leaves))
	for i, leaf := range leaves {
		leaf.place.column, names[i] = i, leaf.name
	}
	l.columns = len(names)
	e := Encoder{layout: l}
	for _, name := range distinct(names) {
		if plainNumber([]byte(name)) != 0 {
			l.header = append(l.header, `"`+name+`"`...) // or the header would look like data
		} else {
			l.header = e.appendText(l.header, name, true)
		}
		l.header = append(l.header, o.Separator)
	}
	if l.columns > 0 {
		l.header[len(l.header)-1] = '\n'
	} else if s.Root.Types&shape.Object != 0 {
		l.header = []byte("\"\"\n") // or the first of the empty rows would be taken for it
	}
	return l
}

// Header returns the line that names the columns, if there are any.
func (l *Layout) Header() []byte { return l.header }

// GroupSize is that of an ordinary block, since groups leave no trace in the file.
func (l *Layout) GroupSize() int { return 256 << 10 }

// NewEncoder returns an *[Encoder].
func (l *Layout) NewEncoder() table.Encoder { return NewEncoder(l) }

// NewLineEncoder returns an *[Encoder].
func (l *Layout) NewLineEncoder() format.Encoder { return NewEncoder(l) }

// Notes tells of the cells that got an apostrophe.
func (l *Layout) Notes() []string {
	switch n := l.guarded.Load(); n {
	case 0:
		return nil
	case 1:
		return []string{"1 cell " + guardedNote}
	default:
		return []string{fmt.Sprintf("%d cells %s", n, guardedNote)}
	}
}

// guardedNote is how the note about apostrophes ends.
var guardedNote = "that a spreadsheet would run as a formula got a leading '; " + option.KeepFormulas.Flag + " turns that off"

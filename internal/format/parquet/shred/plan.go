// Package shred takes rows apart into the columns that Parquet stores.
//
// Parquet stores only leaves, each entry with two levels. The definition level counts the optional
// or repeated fields above the leaf that are present. The repetition level says which of the lists
// above it the entry continues; 0 starts a row. Here every field is optional, but for the key of a map.
package shred

import (
	"cmp"
	"slices"
	"sync"

	"github.com/weir-streams/weir/internal/column"
	"github.com/weir-streams/weir/internal/column/cell"
	"github.com/weir-streams/weir/internal/shape"
)

// A Layout is the leaves of one type of row. Any goroutine may use it.
type Layout struct {
	Row    *column.Type
	Leaves []Leaf

	fragments sync.Pool
}

// A Leaf is a column that has no others inside it.
type Leaf struct {
	Type  *column.Type
	Path  []string // in Parquet's schema
	Width int      // of a value, or 0 if each has its length before it

	Defined  uint8 // the definition level of a value that is not null
	Repeated uint8 // the highest repetition level
}

// The names that Parquet's schema has inside a list and a map.
const (
	ListName    = "list"
	ElementName = "element"
	PairName    = "key_value"
	KeyName     = "key"
	ValueName   = "value"
)

// NewLayout returns the Layout for rows of a type.
func NewLayout(row *column.Type) *Layout {
	l := &Layout{Row: row}
	l.addLeaves(row, Leaf{})
	return l
}

// addLeaves adds those of t, whose own path and levels at has.
func (l *Layout) addLeaves(t *column.Type, at Leaf) {
	below := func(defined, repeated uint8, names ...string) Leaf {
		return Leaf{Path: slices.Concat(at.Path, names), Defined: at.Defined + defined, Repeated: at.Repeated + repeated}
	}
	switch t.Kind {
	case column.Struct:
		for _, f := range t.Fields {
			l.addLeaves(f.Type, below(1, 0, f.Name))
		}
	case column.List:
		l.addLeaves(t.Elem, below(2, 1, ListName, ElementName))
	case column.Map:
		l.addLeaves(t.Key, below(1, 1, PairName, KeyName))
		l.addLeaves(t.Elem, below(2, 1, PairName, ValueName))
	default:
		at.Type, at.Width = t, cell.Width(t)
		l.Leaves = append(l.Leaves, at)
	}
}

// A Plan is a Layout with the shape that its type was worked out from, which no longer changes.
type Plan struct {
	Layout *Layout
	Seen   *shape.Shape
	// Provisional says that a later row may still change the type. Fragments then keep each row
	// that could not be put together again from their columns.
	Provisional bool
}

// A way is how the tape's values reach a column.
type way uint8

const (
	byValue way = iota // none is quicker than making a value
	asString
	asInt64
	asDouble
	asBoolean
	asList
	asStruct
)

// A slot is a place of the rows, for one Shredder.
type slot struct {
	key          string
	words, masks [2]uint64 // of the key; see setKey
	column       *Column   // of a leaf, in the present fragment
	way          way
	defined      uint8 // the definition level of a value that is not null
	repeated     uint8 // the lists and maps around it
	// filled counts the objects that this member has had a value or a null for, and objects those
	// that have begun here.
	filled, objects int
	first, end      int // its leaves

	children []slot         // the members of a struct, the element of a list, or the key and value of a map
	index    map[string]int // into the members; nil until it is needed
	t        *column.Type

	// The rest says which values the slot takes.
	closed    bool        // to all values, since the type would be worked out anew
	takesAny  bool        // that fits, whatever its type or mark
	takesLong bool        // numbers that a double would change
	accepts   cell.Fit    // the worst fit
	seen      *shape.Node // or nil
	carried   column.Mark // the last that it took of a value
	hinted    column.Mark // and of a null or a container
	plain     shape.Types // those that it has taken without a mark
}

// A builder makes the slots of a Shredder.
type builder struct {
	observed    bool // the shape has taken in the rows, so any value that fits will do
	provisional bool
	leaves      int
}

func (b *builder) slot(t *column.Type, seen *shape.Node, defined, repeated uint8) slot {
	s := slot{t: t, seen: seen, defined: defined, repeated: repeated, first: b.leaves}
	n := cmp.Or(seen, new(shape.Node))
	s.closed = !b.observed && defined > 0 && !seen.HasValues()
	s.takesAny = b.observed || n.Fixed != nil || seen.HoldsAnything()
	s.takesLong = b.observed || !b.provisional || n.Types&shape.NotDouble != 0 || t.Kind == column.JSON || n.Fixed != nil && !t.Kind.IsInteger()
	s.accepts = n.Accepts
	switch t.Kind {
	case column.Struct:
		s.children = make([]slot, len(t.Fields))
		for i, f := range t.Fields {
			s.children[i] = b.slot(f.Type, seen.Member(f.Name), defined+1, repeated)
			s.children[i].setKey(f.Name)
		}
	case column.List:
		s.children = []slot{b.slot(t.Elem, n.Elem, defined+2, repeated+1)}
	case column.Map:
		s.children = []slot{b.slot(t.Key, nil, defined+1, repeated+1), b.slot(t.Elem, n.Elem, defined+2, repeated+1)}
	default:
		b.leaves++
	}
	s.end = b.leaves
	if !s.closed {
		s.way = ways[t.Kind]
	}
	return s
}

var ways = [...]way{
	column.String: asString, column.Int64: asInt64, column.Double: asDouble, column.Boolean: asBoolean,
	column.List: asList, column.Struct: asStruct,
}

// member returns the place of a key among the children, or -1. It is quickest if that is hint.
func (s *slot) member(key string, hint int) int {
	for i := hint; i < min(hint+3, len(s.children)); i++ {
		if s.children[i].key == key {
			return i
		}
	}
	if s.index == nil {
		s.index = make(map[string]int, len(s.children))
		for i := range s.children {
			s.index[s.children[i].key] = i
		}
	}
	if i, ok := s.index[key]; ok {
		return i
	}
	return -1
}

// Package shape describes what a run of JSON values holds: each place, and the types found there.
//
// Each worker has an [Observer]. Merging their [Observer.Changes] in the order of the input gives one
// [Shape] whose places are in order of first appearance, however the work was divided. It yields the
// columns of CSV and Parquet files, the report of weir describe, and a JSON Schema.
package shape

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/weir-streams/weir/internal/column"
	"github.com/weir-streams/weir/internal/column/cell"
	"github.com/weir-streams/weir/internal/scan"
)

// The limits that keep a Shape small. An object or array that passes one becomes [Node.Wide].
const (
	MaxKeys     = 1000    // different keys of an inner object
	MaxRootKeys = 16384   // different keys of the outermost object
	MaxPlaces   = 100_000 // nodes in all
	MaxDepth    = 64      // containers around a place
)

// Types is a set of the types seen at a place.
type Types uint16

// The members of Types. Their values are stored with datasets.
const (
	Null     Types = 1 << iota
	Bool           // true or false
	Integer        // a number written with no point or exponent
	Fraction       // any other number
	String
	Array
	Object

	NotDouble // goes with a number that a float64 would change
	NotInt64  // goes with an Integer that is too large for an int64

	Scalar = Bool | Integer | Fraction | String // anything but null or a container
)

// A Node is one place: the root, a member of the objects at another place, or their arrays' elements.
type Node struct {
	Key   string `json:"key,omitempty"` // of a member, without escapes
	Types Types  `json:"types"`
	// Order ranks all the nodes of a Shape by first appearance. It is below [Shape.Places].
	Order int `json:"order"`

	Fields []*Node `json:"fields,omitempty"` // the objects' members, in order of first appearance
	Elem   *Node   `json:"elem,omitempty"`   // the arrays' elements; nil if there was none

	// Wide says that the containers here passed a limit, or had a key that their table cannot name. Fields is then empty.
	Wide bool `json:"wide,omitempty"`

	// Format is a schema's "date" or "date-time". Observing never sets it.
	Format string `json:"format,omitempty"`

	// The next four serve typed tables, and are set only by [Typer] and [Settled].
	Carried *column.Type `json:"carried,omitempty"` // the join of the marks of the values here
	Hinted  *column.Type `json:"hinted,omitempty"`  // that of the marks of nulls and lists, which count if there is nothing else
	Fixed   *column.Type `json:"fixed,omitempty"`   // the type whatever the values are; of a container, without its children
	Accepts cell.Fit     `json:"accepts,omitempty"` // the worst way in which a value may fit Fixed

	Tally *Tally `json:"-"` // nil unless the values were counted

	index map[string]int // into Fields
}

// A Shape is a tree of places. The zero Shape is that of no values. Several goroutines may read
// one that no longer changes.
type Shape struct {
	Root Node

	places int // given an Order, besides the root
	live   int // of those, still in the tree
}

// Places returns a bound on [Node.Order], so that a slice can hold something for each node.
func (s *Shape) Places() int { return s.places + 1 }

// Find returns the place in n.Fields of the member that e is, or -1. It is quickest if that is
// hint, which is usually one more than the place of the member before.
func (n *Node) Find(d *scan.Doc, e *scan.Entry, hint int) int {
	key := d.Key(e)
	if e.Flags&scan.KeyEscaped != 0 {
		key = scan.Unescape(make([]byte, 0, 64), key)
	}
	for i := hint; i < min(hint+2, len(n.Fields)); i++ {
		if n.Fields[i].Key == string(key) {
			return i
		}
	}
	if i, ok := n.index[string(key)]; ok {
		return i
	}
	return -1
}

// Place returns the place in n.Fields of the member with this key, or -1. The hint is that of Find.
func (n *Node) Place(key string, hint int) int {
	if hint < len(n.Fields) && n.Fields[hint].Key == key {
		return hint
	}
	if i, ok := n.index[key]; ok {
		return i
	}
	return -1
}

// Member returns the member of n, which may be nil, that has this key, or nil.
func (n *Node) Member(key string) *Node {
	if n == nil {
		return nil
	}
	if i := n.Place(key, 0); i >= 0 {
		return n.Fields[i]
	}
	return nil
}

// Field returns n's member with this key, which it adds if need be, with no regard for the limits.
func (s *Shape) Field(n *Node, key string) *Node {
	if i, ok := n.index[key]; ok {
		return n.Fields[i]
	}
	if n.index == nil {
		n.index = map[string]int{}
	}
	field := s.newNode()
	field.Key = key
	n.index[key] = len(n.Fields)
	n.Fields = append(n.Fields, field)
	return field
}

// Elem returns n.Elem, which it adds if need be.
func (s *Shape) Elem(n *Node) *Node {
	if n.Elem == nil {
		n.Elem = s.newNode()
	}
	return n.Elem
}

func (s *Shape) newNode() *Node {
	s.places++
	s.live++
	return &Node{Order: s.places}
}

// children yields the nodes just below n.
func (n *Node) children(yield func(*Node) bool) {
	for _, field := range n.Fields {
		if !yield(field) {
			return
		}
	}
	if n.Elem != nil {
		yield(n.Elem)
	}
}

// The versions of the stored form. A reader that does not know a node's types would write other
// columns beside them, so a Shape that has any is stored in a version that such a reader refuses.
const (
	plainVersion = 1
	typedVersion = 2
)

type stored struct {
	Version int   `json:"version"`
	Root    *Node `json:"root"`
}

// MarshalJSON gives the form in which a Shape is stored.
func (s *Shape) MarshalJSON() ([]byte, error) {
	if s.Root.hasTypes() {
		return json.Marshal(stored{typedVersion, &s.Root})
	}
	return json.Marshal(stored{plainVersion, &s.Root})
}

func (n *Node) hasTypes() bool {
	for child := range n.children {
		if child.hasTypes() {
			return true
		}
	}
	return n.Carried != nil || n.Hinted != nil || n.Fixed != nil
}

// UnmarshalJSON reads what MarshalJSON gave.
func (s *Shape) UnmarshalJSON(text []byte) error {
	var read Shape
	form := stored{Root: &read.Root}
	if err := json.Unmarshal(text, &form); err != nil {
		return err
	}
	if form.Version != plainVersion && form.Version != typedVersion {
		return fmt.Errorf("the columns are stored in version %d, and this weir reads up to version %d", form.Version, typedVersion)
	}
	if read.Root.isDamaged() {
		return errors.New("the stored columns are damaged")
	}
	*s = Shape{}
	s.Merge(&read)
	return nil
}

func (n *Node) isDamaged() bool {
	for child := range n.children {
		if child == nil || child.isDamaged() {
			return true
		}
	}
	for _, t := range [...]*column.Type{n.Carried, n.Hinted} {
		if t != nil && !t.Valid() {
			return true
		}
	}
	return n.Fixed != nil && (n.Fixed.Kind.IsLeaf() && !n.Fixed.Valid() || n.Fixed.Kind == column.Map && !n.Fixed.Key.Valid())
}

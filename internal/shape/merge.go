package shape

import (
	"cmp"
	"slices"

	"github.com/weir-streams/weir/internal/column"
)

// Merge adds to s the places and types of other, which may be nil, as if its values came after those of s.
// It reports whether that changed s.
func (s *Shape) Merge(other *Shape) (changed bool) {
	if other == nil {
		return false
	}
	m := merger{shape: s}
	first := s.places + 1
	m.merge(&s.Root, &other.Root, 0)

	// The walk met the new nodes branch by branch, which need not be the order of their appearance.
	slices.SortStableFunc(m.added, func(a, b addition) int { return cmp.Compare(a.order, b.order) })
	for i, a := range m.added {
		a.node.Order = first + i
	}
	return m.changed || len(m.added) > 0
}

// Clone returns a copy of s that shares nothing with it.
func (s *Shape) Clone() *Shape {
	clone := new(Shape)
	clone.Merge(s)
	return clone
}

type merger struct {
	shape   *Shape
	added   []addition
	changed bool // a node that was there before
}

// An addition is a new node, with the Order of the one that it came from.
type addition struct {
	node  *Node
	order int
}

func (m *merger) merge(to, from *Node, depth int) {
	before := *to
	defer func() {
		m.changed = m.changed || to.Types != before.Types || to.Wide != before.Wide || to.Accepts != before.Accepts ||
			!to.Carried.Equal(before.Carried) || !to.Hinted.Equal(before.Hinted) || !to.Fixed.Equal(before.Fixed)
	}()
	to.Types |= from.Types
	to.Format, to.Accepts = cmp.Or(to.Format, from.Format), max(to.Accepts, from.Accepts)
	to.Carried, to.Hinted, to.Fixed = column.Join(to.Carried, from.Carried), column.Join(to.Hinted, from.Hinted), column.Join(to.Fixed, from.Fixed)
	if from.Wide {
		m.shape.widen(to)
	}
	for _, field := range from.Fields {
		known := m.shape.places
		m.descend(m.shape.member(to, field.Key, depth), field, known, depth)
	}
	if from.Elem != nil {
		known := m.shape.places
		m.descend(m.shape.element(to, depth), from.Elem, known, depth)
	}
}

// descend merges a child, which is new if its Order is past known.
func (m *merger) descend(to, from *Node, known, depth int) {
	if to == nil {
		return
	}
	if to.Order > known {
		m.added = append(m.added, addition{to, from.Order})
	}
	m.merge(to, from, depth+1)
}

// member is Field within the limits. It returns nil if n is, or so becomes, Wide.
func (s *Shape) member(n *Node, key string, depth int) *Node {
	if i, ok := n.index[key]; ok {
		return n.Fields[i]
	}
	full := len(n.Fields) >= MaxKeys || s.live >= MaxPlaces || depth >= MaxDepth
	if depth == 0 {
		full = len(n.Fields) >= MaxRootKeys
	}
	if full || n.Wide {
		s.widen(n)
		return nil
	}
	return s.Field(n, key)
}

// element is Elem within the limits. It returns nil if n so becomes Wide.
func (s *Shape) element(n *Node, depth int) *Node {
	if depth >= MaxDepth {
		s.widen(n)
		return nil
	}
	return s.Elem(n)
}

// widen forgets n's members.
func (s *Shape) widen(n *Node) {
	for _, field := range n.Fields {
		s.live -= field.size()
	}
	n.Wide, n.Fields, n.index = true, nil, nil
}

func (n *Node) size() int {
	size := 1
	for child := range n.children {
		size += child.size()
	}
	return size
}

package shape

import (
	"cmp"
	"slices"
)

// Merge adds to s the places and types of other, which may be nil, as if its values came after those of s.
func (s *Shape) Merge(other *Shape) {
	if other == nil {
		return
	}
	m := merger{shape: s}
	first := s.places + 1
	m.merge(&s.Root, &other.Root, 0)

	// The walk met the new nodes branch by branch, which need not be the order of their appearance.
	slices.SortStableFunc(m.added, func(a, b addition) int { return cmp.Compare(a.order, b.order) })
	for i, a := range m.added {
		a.node.Order = first + i
	}
}

// Clone returns a copy of s that shares nothing with it.
func (s *Shape) Clone() *Shape {
	clone := new(Shape)
	clone.Merge(s)
	return clone
}

type merger struct {
	shape *Shape
	added []addition
}

// An addition is a new node, with the Order of the one that it came from.
type addition struct {
	node  *Node
	order int
}

func (m *merger) merge(to, from *Node, depth int) {
	to.Types |= from.Types
	to.Format = cmp.Or(to.Format, from.Format)
	if from.Wide {
		m.shape.widen(to)
	}
	for _, field := range from.Fields {
		before := m.shape.places
		m.descend(m.shape.member(to, field.Key, depth), field, before, depth)
	}
	if from.Elem != nil {
		before := m.shape.places
		m.descend(m.shape.element(to, depth), from.Elem, before, depth)
	}
}

// descend merges a child, which is new if its Order is past before.
func (m *merger) descend(to, from *Node, before, depth int) {
	if to == nil {
		return
	}
	if to.Order > before {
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

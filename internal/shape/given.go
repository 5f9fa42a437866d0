package shape

import (
	"github.com/weir-streams/weir/internal/column"
	"github.com/weir-streams/weir/internal/column/cell"
)

// A Given is a type that the user has asked a column to have.
type Given struct {
	Path Path
	Type *column.Type
}

// Impose gives the places of s the types that were asked for. With add, it first adds those that s lacks.
func (s *Shape) Impose(given []Given, add bool) {
	for _, g := range given {
		s.impose(&s.Root, g.Path, g.Type, add)
	}
}

func (s *Shape) impose(n *Node, path Path, t *column.Type, add bool) {
	if len(path) == 0 {
		key, order, types := n.Key, n.Order, n.Types&NotDouble
		*n = Node{Key: key, Order: order}
		s.settle(n, t, nil)
		n.Types |= types
		n.Accepts = cell.Near
		return
	}
	step, kind := path[0], column.Struct
	if step.Elements {
		kind = column.List
	}
	if n.Fixed == nil || n.Fixed.Kind != kind && (n.Fixed.Kind != column.Map || !step.Elements) {
		n.Fixed = column.Of(kind)
	}
	switch {
	case step.Elements && (add || n.Elem != nil):
		s.impose(s.Elem(n), path[1:], t, add)
	case !step.Elements && (add || n.Member(step.Key) != nil):
		s.impose(s.Field(n, step.Key), path[1:], t, add)
	}
}

// Adopt adds the columns of a schema to stored ones; both are [Settled]. A stored column keeps its type,
// unless it may be widened and the schema's is one that it could be widened to.
func (s *Shape) Adopt(listed *Shape, mayWiden func() bool) {
	s.adopt(&s.Root, &listed.Root, true, mayWiden)
}

func (s *Shape) adopt(n, listed *Node, isNew bool, mayWiden func() bool) {
	switch {
	case listed.Fixed == nil:
		return
	case n.Fixed == nil && (isNew || mayWiden()):
		n.Fixed, n.Types = listed.Fixed, listed.Types
	case n.Fixed == nil:
		return
	case n.Fixed.Kind.IsInteger() && !n.Fixed.StoredAlike(listed.Fixed) && mayWiden():
		if wider := column.Join(n.Fixed, listed.Fixed); wider.Kind.IsInteger() || wider.Kind == column.Double && n.Types&NotDouble == 0 {
			n.Fixed = wider
		}
	}
	if n.Fixed.Kind != listed.Fixed.Kind {
		return
	}
	for _, f := range listed.Fields {
		isNew := n.Member(f.Key) == nil
		s.adopt(s.Field(n, f.Key), f, isNew, mayWiden)
	}
	if listed.Elem != nil {
		isNew := n.Elem == nil
		s.adopt(s.Elem(n), listed.Elem, isNew, mayWiden)
	}
}

// Has reports whether s has the place that a path leads to.
func (s *Shape) Has(path Path) bool {
	n := &s.Root
	for i := 0; i < len(path) && n != nil; i++ {
		if path[i].Elements {
			n = n.Elem
		} else {
			n = n.Member(path[i].Key)
		}
	}
	return n != nil
}

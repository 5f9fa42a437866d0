package shred

import (
	"math"
	"slices"

	"github.com/weir-streams/weir/internal/column"
	"github.com/weir-streams/weir/internal/column/cell"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/vector"
)

// A route says how the members of a Projection reach the columns of a Shredder.
type route struct {
	from      *vector.Projection
	possible  bool
	leaves    []*vector.Node // all that the table has
	lanes     []lane
	constants []constant
	computed  []computed
	members   []*slot // of the row, which the results have
	rowWeight int     // on average, of the last rows that were copied
}

// A lane leads from one leaf to one column.
type lane struct {
	from *vector.Node
	leaf int // the place of from among the leaves of the route
	to   *slot
	// levels gives the column's definition level for each of the leaf's.
	levels []uint8
	// lists gives, for each repetition level, the definition level from which its list has elements.
	lists []uint8
	// closedAt is the least of the column's levels that would give a value to a place which has had none.
	closedAt uint8
	// converts says that the values are stored in another way, or must be looked at one by one.
	converts bool
	// shared is the innermost container that the leaf is in with that of the lane before, unless that is the row.
	shared *vector.Node
}

// A constant is a member that all rows of a file have the same value for.
type constant struct {
	from *vector.Node
	to   *slot
}

// A computed is a member that is taken from the result of each row.
type computed struct {
	of func(result value.Value) (value.Value, error)
	to *slot
}

// A step is a place on the way to a leaf.
type step struct {
	from *vector.Node
	to   *slot
}

func (s *Shredder) newRoute(table *vector.Table, from *vector.Projection) *route {
	r := &route{from: from, possible: true, leaves: table.Root.Leaves()}
	for i, m := range from.Members {
		place := s.root.member(m.Name, i)
		if place < 0 {
			r.possible = r.possible && slices.Contains(s.Omission.Keys, m.Name)
			continue
		}
		member := &s.root.children[place]
		r.members = append(r.members, member)
		switch {
		case m.From == nil:
			r.computed = append(r.computed, computed{value.NewField(&s.arena, value.Constant(m.Name), nil).Lookup(), member})
		case m.From.Kind == vector.Constant:
			r.constants = append(r.constants, constant{m.From, member})
		default:
			r.follow([]step{{m.From, member}}, nil)
		}
	}
	places := make(map[int]int, len(r.leaves))
	for i, leaf := range r.leaves {
		places[leaf.Column] = i
	}
	for i := range r.lanes {
		r.lanes[i].leaf = places[r.lanes[i].from.Column]
	}
	r.possible = r.possible && len(r.lanes) > 0
	return r
}

// follow adds the lanes of the leaves at or below the last step. The first has shared as its own.
func (r *route) follow(way []step, shared *vector.Node) {
	from, to := way[len(way)-1].from, way[len(way)-1].to
	switch {
	case from.Stored == nil || to.closed && !to.t.Equal(from.Stored):
		r.possible = false
	case from.Kind == vector.Leaf && to.t.Kind.IsLeaf():
		r.addLane(way, shared)
	case from.Kind == vector.List && to.t.Kind == column.List,
		from.Kind == vector.Struct && to.t.Kind == column.Struct &&
			slices.EqualFunc(from.Children, to.t.Fields, func(n *vector.Node, f column.Field) bool { return n.Name == f.Name }):
		for i, child := range from.Children {
			r.follow(append(way, step{child, &to.children[i]}), shared)
			shared = from
		}
	default:
		r.possible = false
	}
}

func (r *route) addLane(way []step, shared *vector.Node) {
	from, to := way[len(way)-1].from, way[len(way)-1].to
	l := lane{from: from, to: to, levels: make([]uint8, int(from.Defined)+1), closedAt: math.MaxUint8, shared: shared, lists: []uint8{0}}
	for _, s := range way {
		for level := int(s.from.Defined); level < len(l.levels); level++ {
			l.levels[level] = s.to.defined
			if s.from.Kind == vector.List && level > int(s.from.Defined) {
				l.levels[level]++
			}
		}
		if s.from.Kind == vector.List {
			l.lists = append(l.lists, s.to.defined+1)
		}
		if s.to.closed {
			l.closedAt = min(l.closedAt, s.to.defined)
		}
	}
	t, width := from.Stored, from.Type.Width
	mayBeLong := t.Kind == column.Decimal && width > 4 || t.Kind == column.Uint64
	l.converts = !to.t.StoredAlike(t) || width != cell.Width(t) || t.Kind == column.Null || mayBeLong && !to.takesLong ||
		from.Type.Form == vector.LongDecimal && width <= 8
	r.possible = r.possible && (to.closed || to.takesAny || to.absorbs(t))
	r.lanes = append(r.lanes, l)
}

// agrees reports whether two leaves say the same, in some rows, of a container that both are in.
func agrees(container, x, y *vector.Node, a, b *vector.Vector, rows []int32) bool {
	level := container.Defined
	if container.Repeated == 0 {
		return a.Definitions == nil && b.Definitions == nil || !slices.ContainsFunc(rows, func(row int32) bool {
			i, _ := entriesOf(a, row)
			j, _ := entriesOf(b, row)
			return min(a.Level(x, i), level) != min(b.Level(y, j), level)
		})
	}
	for _, row := range rows {
		i, endOfA := entriesOf(a, row)
		j, endOfB := entriesOf(b, row)
		for i < endOfA || j < endOfB {
			switch {
			case i < endOfA && a.Repetitions[i] > container.Repeated:
				i++
			case j < endOfB && b.Repetitions[j] > container.Repeated:
				j++
			case i == endOfA || j == endOfB || a.Repetitions[i] != b.Repetitions[j] || min(a.Level(x, i), level) != min(b.Level(y, j), level):
				return false
			default:
				i, j = i+1, j+1
			}
		}
	}
	return true
}

func entriesOf(v *vector.Vector, row int32) (first, end int32) {
	if v.Starts == nil {
		return row, row + 1
	}
	return v.Starts[row], v.Starts[row+1]
}

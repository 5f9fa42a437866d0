package shred

import (
	"slices"

	"github.com/weir-streams/weir/internal/column"
	"github.com/weir-streams/weir/internal/column/cell"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/shape"
	"github.com/weir-streams/weir/internal/vector"
)

// rowWeight is what a row weighs besides its values. It keeps a row group of tiny rows to about a million.
const rowWeight = 24

// A Shredder fills one Fragment after another, on one goroutine.
type Shredder struct {
	plan *Plan
	root slot

	fragment  *Fragment // nil before its first row
	columns   []Column  // of the fragment
	weight    int       // of the fragment, with the present row so far
	lastSizes []int     // of the values of each column, in the fragment before
	// irregular says that the present row has an inner object that lacks a key of its struct, or has
	// them in another order. Should the struct become a JSON column, that would matter.
	irregular bool
	arena     value.Arena
	misfit    *shape.MisfitError
	partial   bool // the columns have some of rows that were refused

	// These serve Copy.
	route           *route
	vectors         []*vector.Vector // of its leaves
	weights         []int            // of the rows
	entries, owners []int32          // of one lane: those that have values, and the index of the row of each
	sizes           []int            // of those values

	// CutTimes counts the times that had more digits than their column stores.
	CutTimes int64
	Omission Omission
	// SkipsOtherMembers has a row added without those of its members that the plan lacks.
	SkipsOtherMembers bool
	// Plain turns the shortcuts off, for the tests that hold them to the general way.
	Plain bool
}

// An Omission names members that the plan lacks, and that a row is added without. The zero Omission has none.
type Omission struct {
	Keys []string
	// Allows is asked whenever Add meets one of the keys, and may have the row refused instead.
	Allows func() bool
}

// NewShredder returns a Shredder for rows that the plan's shape has taken in.
func (p *Plan) NewShredder() *Shredder { return p.newShredder(true) }

// NewTrialShredder returns a Shredder for any rows. It refuses each that the plan's shape would have
// to take in first, since the row might change the type.
func (p *Plan) NewTrialShredder() *Shredder { return p.newShredder(false) }

func (p *Plan) newShredder(observed bool) *Shredder {
	b := builder{observed: observed, provisional: p.Provisional}
	return &Shredder{plan: p, root: b.slot(p.Layout.Row, &p.Seen.Root, 0, 0)}
}

// Plan returns the one that s was made by. A nil s has none.
func (s *Shredder) Plan() *Plan {
	if s == nil {
		return nil
	}
	return s.plan
}

// Weight returns that of the present Fragment.
func (s *Shredder) Weight() int { return s.weight }

// Add adds a row, which must be an object, and keeps nothing of it. After an error, the next call must be Take.
func (s *Shredder) Add(row value.Value) *shape.MisfitError {
	s.begin()
	s.arena.Reset()
	s.irregular = false
	var added bool
	if d, at, ok := row.OnTape(); ok && !s.Plain && !s.SkipsOtherMembers {
		added = s.addTapeMembers(&s.root, d, at, 0)
	} else {
		added = s.addMembers(&s.root, row, 0)
	}
	if !added {
		s.partial = true
		return s.misfit
	}
	f := s.fragment
	if s.irregular && s.plan.Provisional {
		start := len(f.exact)
		f.exact = AppendRow(f.exact, &s.arena, s.withoutOmitted(row))
		f.Exact = append(f.Exact, ExactRow{len(f.ends), f.exact[start:]})
	}
	s.weight += rowWeight
	f.ends = append(f.ends, s.weight)
	return nil
}

func (s *Shredder) omits(at *slot, key string) bool {
	return at.defined == 0 && slices.Contains(s.Omission.Keys, key) && s.Omission.Allows()
}

func (s *Shredder) withoutOmitted(row value.Value) value.Value {
	for _, key := range s.Omission.Keys {
		row, _ = s.arena.Delete(value.Share(row), [][]value.Value{{value.String(key)}}) // which an object allows
	}
	return row
}

func (s *Shredder) begin() {
	if s.fragment == nil {
		s.fragment = s.plan.Layout.newFragment()
		s.columns = s.fragment.Columns
		s.root.begin(s.columns)
		for i, size := range s.lastSizes { // which saves a new fragment the garbage of growing
			if c := &s.columns[i]; cap(c.Values) == 0 && size > 0 {
				c.Values = make([]byte, 0, min(size+size/8, 1<<20))
			}
		}
	}
}

// Take returns the rows that were added since the last call.
func (s *Shredder) Take() *Fragment {
	s.begin()
	f := s.fragment
	for i := range s.root.children {
		s.catchUp(&s.root.children[i], f.Rows())
	}
	s.lastSizes = s.lastSizes[:0]
	for i := range f.Columns {
		c := &f.Columns[i]
		if c.open > 0 {
			c.closeRun(f.Layout.Leaves[i].Defined)
		}
		s.lastSizes = append(s.lastSizes, len(c.Values))
	}
	if s.partial {
		f.Truncate(f.Rows())
	}
	s.fragment, s.columns, s.weight, s.partial = nil, nil, 0, false
	return f
}

// continueAfter has s go on with a fragment in which every column has all the rows.
func (s *Shredder) continueAfter(f *Fragment) {
	s.fragment, s.columns, s.weight = f, f.Columns, f.Weight()
	s.root.begin(s.columns)
	s.root.objects = f.Rows()
	for i := range s.root.children {
		s.root.children[i].filled = f.Rows()
	}
}

func (s *slot) begin(columns []Column) {
	s.filled, s.objects = 0, 0
	if s.t.Kind.IsLeaf() {
		s.column = &columns[s.first]
	}
	for i := range s.children {
		s.children[i].begin(columns)
	}
}

// catchUp adds nulls to a member of the row until it has so many rows. Leaving a row's absent members
// to it makes a row cost the same however many columns there are.
func (s *Shredder) catchUp(member *slot, rows int) {
	if member.filled < rows {
		s.addEmpty(member, Run{Count: uint32(rows - member.filled)})
		member.filled = rows
	}
}

// addEmpty gives each leaf of a place entries that have no value. They weigh something only where a
// row can have any number of them.
func (s *Shredder) addEmpty(at *slot, run Run) {
	if run.Repetition > 0 {
		s.weight += at.end - at.first
	}
	leaves := s.plan.Layout.Leaves
	for i := at.first; i < at.end; i++ {
		s.columns[i].add(run, leaves[i].Defined)
	}
}

// addEntry notes the levels of a value that the leaf is given.
func (c *Column) addEntry(leaf *slot, repetition uint8) {
	if repetition == 0 {
		c.open++
	} else {
		c.add(Run{1, repetition, leaf.defined}, leaf.defined)
	}
}

// refuse notes why a row is refused, and returns false.
func (s *Shredder) refuse(at *slot, v value.Value) bool {
	s.misfit = &shape.MisfitError{Column: at.t, Value: value.Describe(v)}
	return false
}

// refuseKey is refuse for a key that a struct lacks, or that does not fit a map.
func (s *Shredder) refuseKey(at *slot, key string) bool {
	s.misfit = &shape.MisfitError{Column: at.t, Value: "the key " + string(value.AppendJSON(nil, value.String(key)))}
	return false
}

// refusedUnder adds a step to the path of a refusal, and returns false.
func (s *Shredder) refusedUnder(step shape.Step) bool {
	s.misfit = s.misfit.Under(step)
	return false
}

// add is the general way by which a value gets to its columns. It reports whether the slot took the value.
func (s *Shredder) add(at *slot, v value.Value, repetition uint8) bool {
	if m := v.Mark(); m != 0 && !at.takesAny && !at.takesMark(m, v) {
		return s.refuse(at, v)
	}
	switch kind := v.Kind(); {
	case kind == value.KindNull:
		s.addEmpty(at, Run{1, repetition, at.defined - 1})
		return true
	case at.closed:
	case at.t.Kind.IsLeaf():
		return s.addLeaf(at, v, repetition)
	case at.t.Kind == column.List && kind == value.KindArray:
		return s.addElements(at, v, repetition)
	case at.t.Kind == column.List || kind != value.KindObject:
	case at.t.Kind == column.Struct:
		if d, place, ok := v.OnTape(); ok && !s.Plain {
			return s.addTapeMembers(at, d, place, repetition)
		}
		return s.addMembers(at, v, repetition)
	case at.takesAny || shape.IsTyped(v) || s.arena.Len(v) == 0:
		return s.addElements(at, v, repetition)
	}
	return s.refuse(at, v)
}

// takesMark reports whether a value with this mark leaves the slot's type as it is.
func (s *slot) takesMark(m column.Mark, v value.Value) bool {
	switch typed := shape.IsTyped(v); {
	case typed && m != s.carried:
		if t := m.Type(); t == nil || !s.absorbs(t) {
			return false
		}
		s.carried = m
	case !typed && m != s.hinted && (s.closed || !s.t.Kind.IsLeaf()):
		if s.seen == nil || !column.Join(s.seen.Hinted, m.Type()).Equal(s.seen.Hinted) {
			return false
		}
		s.hinted = m
	}
	return true
}

// absorbs reports whether values of the type t, which is a leaf or a map, leave the slot's type as it is.
func (s *slot) absorbs(t *column.Type) bool {
	if s.closed {
		return false
	}
	carried := s.seen.Carried
	if carried != nil && column.Join(carried, t).Equal(carried) {
		return true
	}
	return s.t.Kind != column.JSON && t.Kind.IsLeaf() && column.Join(s.t, t).Equal(s.t)
}

func (s *Shredder) addLeaf(at *slot, v value.Value, repetition uint8) bool {
	if !at.takesLong && v.Kind() == value.KindNumber && !cell.IsDouble(v) || !at.takesAny && v.Mark() == 0 && !s.takesPlain(at, v) {
		return s.refuse(at, v)
	}
	c := at.column
	values, fit := cell.Append(c.Values, &s.arena, at.t, v)
	if fit > at.accepts {
		return s.refuse(at, v)
	} else if fit == cell.Cut {
		s.CutTimes++
	}
	s.weight += len(values) - len(c.Values)
	c.Values = values
	c.addEntry(at, repetition)
	return true
}

// takesPlain reports whether a value with no mark leaves the type of a leaf as it is.
func (s *Shredder) takesPlain(at *slot, v value.Value) bool {
	if at.t.Kind == column.JSON { // for want of keys
		return at.seen.Types&shape.Object != 0 && v.Kind() == value.KindObject && s.arena.Len(v) == 0
	}
	types := shape.TypesOf(v)
	if types&^at.plain != 0 && !column.Join(at.t, column.Of(types.Kind())).Equal(at.t) {
		return false
	}
	at.plain |= types
	return true
}

// addElements adds an array to a list, or an object to a map.
func (s *Shredder) addElements(at *slot, container value.Value, repetition uint8) bool {
	element, empty := &at.children[len(at.children)-1], true
	for c := container.Children(); c.Next(); repetition, empty = at.repeated+1, false {
		if at.t.Kind == column.Map && !s.addKey(&at.children[0], c.Key(&s.arena), repetition) {
			return s.refuseKey(at, c.Key(&s.arena))
		}
		if !s.add(element, c.Value(), repetition) {
			return s.refusedUnder(shape.Step{Elements: true})
		}
	}
	if empty {
		s.addEmpty(at, Run{1, repetition, at.defined})
	}
	return true
}

func (s *Shredder) addKey(at *slot, key string, repetition uint8) bool {
	c := at.column
	values, fit := cell.AppendKey(c.Values, &s.arena, at.t, key)
	if fit != cell.Exact {
		return false
	}
	s.weight += len(values) - len(c.Values)
	c.Values = values
	c.addEntry(at, repetition)
	return true
}

func (s *Shredder) addMembers(at *slot, object value.Value, repetition uint8) bool {
	found, next, inOrder := 0, 0, true
	for c := object.Children(); c.Next(); found++ {
		key := c.Key(&s.arena)
		place := at.member(key, next)
		if place < 0 && (at.defined == 0 && s.SkipsOtherMembers || s.omits(at, key)) {
			continue
		} else if place < 0 {
			return s.refuseKey(at, key)
		}
		member := &at.children[place]
		s.catchUp(member, at.objects)
		if !s.add(member, c.Value(), repetition) {
			return s.refusedUnder(shape.Step{Key: key})
		}
		member.filled++
		next, inOrder = place+1, inOrder && place == next
	}
	s.endObject(at, found, inOrder, repetition)
	return true
}

// endObject gives a null to each member that an inner object has lacked.
func (s *Shredder) endObject(at *slot, found int, inOrder bool, repetition uint8) {
	at.objects++
	if at.defined == 0 || found == len(at.children) && inOrder {
		return
	}
	s.irregular = true
	for i := range at.children {
		if member := &at.children[i]; member.filled < at.objects {
			s.addEmpty(member, Run{1, repetition, at.defined})
			member.filled++
		}
	}
}

package whole

import (
	"slices"

	"github.com/weir-streams/weir/internal/jq/reach"
	"github.com/weir-streams/weir/internal/jq/syntax"
)

// A source is where the elements of an array come from: the records, or a part of the remainder.
type source struct {
	number int    // in Plan.sources
	name   string // of one that the remainder feeds
	top    *scope
	tables []*use // by use.table: the lists and the groupings. The first stands for top, as the only group of all.
}

// A scope is all the elements of a source, or those of one group. Its reducers share a row.
type scope struct {
	source   *source
	elements *flow
	reducers []*use
	ordered  []*use // those of the reducers that must see the elements in order
	width    int    // the bytes that their slots take in a hashTable
	tables   []*use
}

// A flow is the elements of a scope in their order, or what a filter makes of those of another flow.
type flow struct {
	scope   *scope
	filter  *syntax.Node
	element array // what the elements are, if they are handles
	private bool  // it serves one reduce

	branches []*flow
	keys     []*sortKey
	uses     []*use
}

// A sortKey orders the elements of a flow by the outputs of a filter.
type sortKey struct {
	filter  *syntax.Node
	written *syntax.Node // the filter as the program has it
	// otherwise, if not nil, runs on an element whose key fails or is no string. Its error is the key's,
	// and with none the element is left out.
	otherwise *syntax.Node
	extreme   bool // it serves min and max, to which a NaN is below an earlier one; in a sort it is above
}

// A useKind is a way to consume the elements of a flow.
type useKind uint8

// The reducers have a small state, and the tables a row for each element or key. Plan.Layout has these
// numbers, so a new kind goes last.
const (
	reduceCount   useKind = iota
	reduceSum             // as add does
	reduceLeast           // keeps the first few elements
	reduceFailure         // keeps the first error of the flow's filter, or of the key
	tableList             // keeps all elements
	tableGroups           // makes a scope of the elements that have one key
	tableDistinct         // the same, to keep the first of each
	tableEntries          // the same, to make an entry of an object from each
	tableSlice            // has no rows of its own, but is a stretch of another table's list
	reducePlace           // keeps the position of the first element
	reduceFold            // runs an update for each element
)

// A request says what is asked of a flow. Equal requests share a use.
type request struct {
	kind     useKind
	key      *sortKey // nil: the elements' own order
	reversed bool
	keep     int   // of reduceLeast
	otherTie bool  // of elements with equal keys, the later comes first unless it is reversed
	fold     *fold // of reduceFold
}

// A use is a request with its place in the state. One that has no key and keeps elements takes an
// error of the flow's filter as one more element, which is raised when it is read.
type use struct {
	request
	flow      *flow
	wanted    *reach.Set // of each element that it keeps
	group     *scope     // of a grouping
	place     int        // among the reducers, or the tables, of its scope
	table     int        // among the tables of its source
	slot      int        // where a reducer's slot begins, among those of its scope
	turn      int        // among the ordered reducers of its scope
	reduction *reduction // of tableEntries
	sliced    *use       // of tableSlice: the other table
	slices    *use       // of any other table: the tableSlice for it, if there is one
	heldBy    string     // the step that makes a real array of this list, if there is one
}

func (u *use) isTable() bool { return u.kind >= tableList && u.kind <= tableSlice }

// isOrdered reports whether u is a reducer whose states for some elements and for others cannot be
// merged unless the first all came before the second.
func (u *use) isOrdered() bool { return u.kind == reduceSum || u.kind == reduceFold }

// want notes that more is wanted of the elements that u gives.
func (u *use) want(s *reach.Set) {
	switch u.kind {
	case tableDistinct:
		u = u.group.reducers[0]
	case tableSlice:
		u.sliced.want(s)
		return
	case tableEntries: // they are no elements of the flow
		return
	default:
	}
	u.wanted = reach.Union(u.wanted, s)
}

func (p *planner) newSource(element array) *source {
	s := &source{number: len(p.plan.sources)}
	s.top = newScope(s, element)
	s.tables = []*use{{request: request{kind: tableGroups}, group: s.top}}
	p.plan.sources = append(p.plan.sources, s)
	return s
}

func newScope(from *source, element array) *scope {
	s := &scope{source: from}
	s.elements = &flow{scope: s, element: element}
	return s
}

// branch returns the flow of the outputs of filter.
func (f *flow) branch(filter *syntax.Node) *flow {
	for _, known := range f.branches {
		if !known.private && sameNode(known.filter, filter) {
			return known
		}
	}
	branch := f.newBranch(filter)
	branch.private = false
	return branch
}

// newBranch is branch for a flow that no other step shares.
func (f *flow) newBranch(filter *syntax.Node) *flow {
	branch := &flow{scope: f.scope, filter: filter, private: true}
	f.branches = append(f.branches, branch)
	return branch
}

// sortKey returns the key that the program writes so, whose input is an element of f.
func (p *planner) sortKey(f *flow, written *syntax.Node, extreme bool) *sortKey {
	for _, known := range f.keys {
		if known.otherwise == nil && known.extreme == extreme && sameNode(known.written, written) {
			return known
		}
	}
	key := &sortKey{filter: p.operand(written, f.element), written: written, extreme: extreme}
	f.keys = append(f.keys, key)
	return key
}

// use returns the use of f that serves r.
func (f *flow) use(r request) *use {
	for _, known := range f.uses {
		if known.request == r {
			return known
		}
	}
	u, s := &use{request: r, flow: f}, f.scope
	f.uses = append(f.uses, u)
	if u.isTable() {
		u.place, u.table = len(s.tables), len(s.source.tables)
		s.tables, s.source.tables = append(s.tables, u), append(s.source.tables, u)
	} else {
		s.addReducer(u)
	}
	switch r.kind {
	case reduceSum:
		u.wanted = reach.All()
	case tableGroups, tableEntries:
		u.group = newScope(s.source, f.element)
	case tableDistinct:
		u.group = newScope(s.source, f.element)
		u.group.elements.use(request{kind: reduceLeast, keep: 1})
	}
	return u
}

func (s *scope) addReducer(u *use) {
	u.place, u.slot = len(s.reducers), s.width
	s.reducers, s.width = append(s.reducers, u), s.width+slotSize
	if u.isOrdered() {
		u.turn = len(s.ordered)
		s.ordered, s.width = append(s.ordered, u), s.width+1
	}
}

// An array is what the planner knows of a value that is a handle, or an object with handles in it.
// The zero array is any other value.
type array struct {
	flow     *flow
	key      *sortKey // if not nil, it is sorted by this
	reversed bool
	grouping *use    // if not nil, it is what this table has: the groups of flow, the first or the entry of each, or a slice
	object   *object // if not nil, it is this and nothing else is set
}

// isHandle reports whether the value is not real: it is a handle, or has one in it.
func (a array) isHandle() bool { return a.flow != nil || a.object != nil }

// comesFrom reports whether a has a handle of a source with this number or a later one.
func (a array) comesFrom(source int) bool {
	if a.object != nil {
		return slices.ContainsFunc(a.object.members, func(m member) bool { return m.value.comesFrom(source) })
	}
	return a.flow != nil && a.flow.scope.source.number >= source
}

// inOrder reports whether a is the elements of its flow as they come.
func (a array) inOrder() bool { return a.isHandle() && a == array{flow: a.flow} }

// element returns what each element of a is.
func (a array) element() array {
	of := a.grouping
	if of != nil && of.kind == tableSlice {
		of = of.sliced
	}
	if of != nil && of.kind == tableGroups {
		return array{flow: of.group.elements}
	}
	return a.flow.element
}

// list returns the table that has the elements of a.
func (a array) list() *use {
	if a.grouping != nil {
		return a.grouping
	}
	return a.flow.use(request{kind: tableList, key: a.key, reversed: a.reversed})
}

// least returns the reducer that keeps the first elements of a, or the last ones from the end back.
func (a array) least(keep int, fromEnd bool) *use {
	return a.flow.use(request{kind: reduceLeast, key: a.key, reversed: a.reversed != fromEnd, keep: keep})
}

package value

import (
	"slices"
	"unsafe"
)

// A list is an array that is not on a tape.
type list struct {
	state
	items []Value
}

// A Member is a key of an object with its value.
type Member struct {
	Key   string
	Value Value

	quoted bool   // in memory, a quote comes before Key, and a quote, a colon and padding after it
	place  uint32 // in a patched object, that of the member on the tape
}

// set fills m field by field. Building a struct this large and copying it would stall on the
// copy, which loads more at once than was stored (BenchmarkPrograms).
func (m *Member) set(key string, v Value, quoted bool) { m.Key, m.Value, m.quoted = key, v, quoted }

// keyMarks is the length of the quotes and colon that go with a key.
const keyMarks = len(`"":`)

// An object is one that is not on a tape. Its members are in the order of their insertion.
type object struct {
	state
	shaped    bool // all its keys are a shape's, and last as long as the program
	isPatched bool // it is the start of a patched
	searches  uint8
	holes     uint32 // deleted members that still take up room
	members   []Member
	index     map[string]int
}

// longObject is the size past which an object that is searched often gets an index.
const longObject = 48

var hole = Value{t: tagOther}

func (v Value) list() *list          { return (*list)(v.p) }
func (v Value) unflattened() *object { return (*object)(v.p) }

// object returns the object behind v, with all its members.
func (v Value) object() *object {
	o := (*object)(v.p)
	if o.isPatched {
		o.patches().flatten()
	}
	return o
}

func (l *list) value() Value   { return Value{p: unsafe.Pointer(l), t: tagArray} }
func (o *object) value() Value { return Value{p: unsafe.Pointer(o), t: tagObject} }

// ArrayOf returns an array of items, which it takes over.
func ArrayOf(items []Value) Value { return (&list{items: items}).value() }

// Array is ArrayOf in the arena.
func (a *Arena) Array(items []Value) Value {
	l := takeOne(a, &a.lists)
	l.state, l.items = 0, items
	return l.value()
}

// ObjectOf returns an object. Of members with one key, the last gives the value.
func ObjectOf(members ...Member) Value {
	var a Arena
	v := a.Object(nil)
	for _, m := range members {
		v = a.Set(v, m.Key, m.Value)
	}
	return v
}

// Object returns an object of members, which it takes over. Their keys must differ.
func (a *Arena) Object(members []Member) Value {
	o := takeOne(a, &a.objects)
	*o = object{}
	o.members = members
	return o.value()
}

// find returns the place of key among the members, or -1.
func (o *object) find(key string) int {
	if len(o.members) > longObject {
		if o.index == nil {
			o.searches++
			if o.searches > 4 {
				o.buildIndex()
			}
		}
		if o.index != nil {
			if i, ok := o.index[key]; ok {
				return i
			}
			return -1
		}
	}
	for i := range o.members {
		// Keys of one length often share a prefix, so the last byte tells them apart soonest.
		if m := &o.members[i]; len(m.Key) == len(key) && (key == "" || m.Key[len(key)-1] == key[len(key)-1]) &&
			m.Key == key && m.Value.t != tagOther {
			return i
		}
	}
	return -1
}

func (o *object) buildIndex() {
	o.index = make(map[string]int, len(o.members))
	for i, m := range o.members {
		if m.Value.t != tagOther {
			o.index[m.Key] = i
		}
	}
}

func (o *object) get(key string) (Value, bool) {
	if i := o.find(key); i >= 0 {
		return o.members[i].Value, true
	}
	return Value{}, false
}

// live returns the members, without holes.
func (o *object) live() []Member {
	if o.holes > 0 {
		o.closeHoles()
	}
	return o.members
}

func (o *object) closeHoles() {
	n := 0
	for i := range o.members {
		if m := &o.members[i]; m.Value.t != tagOther {
			o.members[n].set(m.Key, m.Value, m.quoted)
			n++
		}
	}
	o.members, o.holes, o.index, o.searches = o.members[:n], 0, nil, 0
}

// Items returns the elements of v, which must be an array. They must not be changed.
func (a *Arena) Items(v Value) []Value {
	if v.t&encoded != 0 {
		return a.expand(v, 0).list().items
	}
	return slices.Clip(Share(v).list().items)
}

// Members returns the members of v, which must be an object. They must not be changed.
func (a *Arena) Members(v Value) []Member {
	if v.t&encoded != 0 {
		return a.expand(v, 0).object().members
	}
	return slices.Clip(Share(v).object().live())
}

// Len returns the number of children of v, which must be an array or an object.
func (a *Arena) Len(v Value) int {
	if v.t&encoded != 0 {
		if _, n := a.childOnTape(v, -1); n >= 0 {
			return n
		}
		v = a.expandOnce(v)
	}
	if v.rank() == tagArray {
		return len(v.list().items)
	}
	return len(v.object().members) - int(v.object().holes)
}

// Get returns the value of key in v, which must be an object, and whether it is there.
func (a *Arena) Get(v Value, key string) (Value, bool) {
	if v.t&encoded == 0 && v.unflattened().isPatched {
		p := v.unflattened().patches()
		if i, look := p.findPatch(key); i >= 0 {
			return p.members[i].Value, true
		} else if !look {
			return Value{}, false
		}
		v = p.tape
	}
	if v.t&encoded != 0 {
		switch i, known := a.memberOnTape(v, key); {
		case i > 0:
			return onTape(v.doc(), i, v.t), true
		case known:
			return Value{}, false
		}
		v = a.expandOnce(v)
	}
	return v.object().get(key)
}

// At returns element i of v, which must be an array, or null if it has none.
func (a *Arena) At(v Value, i int) Value {
	if v.t&encoded != 0 {
		switch place, count := a.childOnTape(v, i); {
		case place > 0:
			return onTape(v.doc(), place, v.t)
		case count >= 0:
			return Value{}
		}
		v = a.expandOnce(v)
	}
	if items := v.list().items; uint(i) < uint(len(items)) {
		return items[i]
	}
	return Value{}
}

// A Cursor walks over the children of an array or object without expanding it.
type Cursor struct {
	of            Value
	at, next, end int
}

// Children returns a Cursor that stands before the first child of an array or object.
// It is small enough to be inlined, which keeps the Cursor on the caller's stack. But nothing
// is inlined in the closure of a function that is itself inlined, so mark such a function go:noinline.
func (v Value) Children() *Cursor {
	c := new(Cursor)
	c.start(v)
	return c
}

func (c *Cursor) start(v Value) {
	c.of = v
	switch {
	case v.t&encoded != 0:
		c.next, c.end = int(v.n)+1, int(v.n)+int(v.entry().Span)
	case v.rank() == tagArray:
		c.end = len(v.list().items)
	default:
		c.end = len(v.object().live())
	}
}

// Next moves to the next child and reports whether there is one.
func (c *Cursor) Next() bool {
	c.at = c.next
	if c.at >= c.end {
		return false
	}
	c.next++
	if c.of.t&encoded != 0 {
		c.next += int(c.of.doc().Tape[c.at].Span) - 1
	}
	return true
}

// Value returns the present child.
func (c *Cursor) Value() Value {
	switch {
	case c.of.t&encoded != 0:
		return onTape(c.of.doc(), uint32(c.at), c.of.t)
	case c.of.rank() == tagArray:
		return c.of.list().items[c.at]
	}
	return c.of.object().members[c.at].Value
}

// Key returns the key of an object's present child.
func (c *Cursor) Key(a *Arena) string {
	if c.of.t&encoded != 0 {
		return a.keyOnTape(c.of.doc(), &c.of.doc().Tape[c.at])
	}
	return c.of.object().members[c.at].Key
}

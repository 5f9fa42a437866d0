package value

import (
	"slices"
	"strings"
)

// Freeze is [Keep] for a value that a program has computed and that other goroutines will read.
// It finishes all that would otherwise be written on first use. A part that v holds in several
// places is copied once.
func Freeze(v Value) Value { return freezer{}.freeze(v, 0) }

// A freezer maps the containers and long strings that it has met to their frozen forms.
type freezer map[Value]Value

func (f freezer) freeze(v Value, depth int) Value {
	v.t &^= extensible
	if v.state() == nil && (v.t&kept != 0 || v.rank() < tagArray && v.n < longString) {
		return Keep(v)
	}
	frozen, met := f[v]
	if met {
		return frozen
	}
	switch {
	case v.state() == nil:
		frozen = Share(Keep(v))
	case v.rank() == tagArray:
		frozen = f.freezeList(v.list(), deeper(depth)).with(v.t & markBits)
	default:
		frozen = f.freezeObject(v.object(), deeper(depth)).with(v.t & markBits)
	}
	f[v] = frozen
	return frozen
}

// A container that is on the heap already may be a constant that other goroutines are reading.
// Nothing in such a one needs a change, so these functions write only what differs.

func (f freezer) freezeList(l *list, depth int) Value {
	if l.state&onHeap == 0 {
		l = &list{items: slices.Clone(l.items)}
	}
	for i := range l.items {
		f.freezeAt(&l.items[i], depth)
	}
	l.markFrozen()
	return l.value()
}

func (f freezer) freezeObject(o *object, depth int) Value {
	members := o.live()
	if o.state&onHeap == 0 {
		o = &object{members: make([]Member, len(members))}
		for i, m := range members {
			o.members[i].set(strings.Clone(m.Key), m.Value, false)
		}
	}
	for i := range o.members {
		f.freezeAt(&o.members[i].Value, depth)
	}
	if len(o.members) > longObject && o.index == nil {
		o.buildIndex()
	}
	o.markFrozen()
	return o.value()
}

func (f freezer) freezeAt(child *Value, depth int) {
	if frozen := f.freeze(*child, depth); frozen != *child {
		*child = frozen
	}
}

func (s *state) markFrozen() {
	if *s != shared|onHeap {
		*s = shared | onHeap
	}
}

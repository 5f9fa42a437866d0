package value

import (
	"slices"
	"strings"
)

// An edit copies the containers on its path, and the copies are marked as owned. A later
// edit changes an owned container in place, so a run of edits takes linear time.
//
// That is sound only while nothing else refers to the container. So an edit trusts the mark
// only along an unbroken chain of owned containers from its operand, and every other child of
// an owned container has been through [Share]. The caller answers for the operand: one that
// is used again must go through Share first.

type state uint8

const (
	owned  state = 1 << iota
	shared       // nothing in it can be reached by a chain of owned containers
	onHeap       // nothing in it belongs to a block or an arena
)

// state returns that of a container that is not on a tape, or nil.
func (v Value) state() *state {
	if t := v.t & (rankMask | encoded); t == tagArray || t == tagObject {
		return (*state)(v.p)
	}
	return nil
}

// Share protects v, and whatever it was built from, from being edited in place, and returns it.
// It visits each container once in its life.
func Share(v Value) Value {
	if s := v.state(); s != nil && *s&shared == 0 {
		share(v, 0)
	}
	return v
}

func share(v Value, depth int) {
	s := v.state()
	if s == nil || *s&shared != 0 {
		return
	}
	if *s&owned == 0 {
		for c := v.Children(); c.Next(); {
			if child := c.Value(); child.state() != nil {
				share(child, deeper(depth))
			}
		}
	}
	*s = *s&^owned | shared
}

// own returns an array or object that may be changed: v itself, or a copy with some room.
func (a *Arena) own(v Value, extra int) Value {
	mark := v.t & markBits
	switch {
	case v.t&(rankMask|encoded) == tagObject|encoded && extra <= maxPatches:
		return a.patch(v).with(mark)
	case v.t&encoded != 0:
		v = a.expand(v, extra)
	case *v.state()&owned != 0:
		return v
	case v.rank() == tagArray:
		items := a.Values(len(v.list().items) + extra)
		for _, item := range v.list().items {
			items = append(items, Share(item))
		}
		v = a.Array(items)
	default:
		from := v.object().live()
		members := a.Fields(len(from) + extra)[:len(from)]
		for i := range from {
			members[i].set(from[i].Key, Share(from[i].Value), from[i].quoted)
		}
		v = a.Object(members)
	}
	*v.state() = owned
	return v.with(mark)
}

// ownObject is own for an object, small enough to be inlined.
func (a *Arena) ownObject(v Value) Value {
	if v.t&encoded == 0 && v.unflattened().state&owned != 0 {
		return v
	}
	return a.own(v, 2)
}

// prepareChild prepares v to be stored, in the place of old, in a container with this state.
func (s state) prepareChild(old, v Value) Value {
	if s&onHeap != 0 {
		return KeepOver(old, v)
	}
	return v
}

// NewObject returns an empty object with room for n members, to be filled by Set.
func (a *Arena) NewObject(n int) Value {
	v := a.Object(a.Fields(n))
	*v.state() = owned
	return v
}

// Set returns the object v with key set to x. It is an edit: v itself may change if it came
// from NewObject or another edit.
func (a *Arena) Set(v Value, key string, x Value) Value {
	v = a.own(v, 1)
	a.put(v.unflattened(), a.slot(v.unflattened(), key, nil), key, Share(x))
	return v
}

// put stores x as member i, or if that is -1 as a new member.
func (a *Arena) put(o *object, i int, key string, x Value) {
	if i >= 0 {
		m := &o.members[i]
		m.Value = o.prepareChild(m.Value, x)
		return
	}
	if o.state&onHeap != 0 {
		key = strings.Clone(key)
	}
	i = len(o.members)
	if i == cap(o.members) {
		a.growMembers(o)
	}
	o.members = o.members[:i+1]
	if o.index != nil {
		o.index[key] = i
	}
	o.members[i].set(key, o.prepareChild(Value{}, x), false)
	o.members[i].place = added
}

func (a *Arena) growMembers(o *object) {
	if n := len(o.members); n < 256 && o.state&onHeap == 0 {
		o.members = append(a.Fields(2*n+4), o.members...)
	} else {
		o.members = slices.Grow(o.members, 1)
	}
}

// remove leaves a hole, so that deleting keys one by one takes linear time.
func (o *object) remove(i int) {
	if o.isPatched {
		o.members[i].Value = hole // it stays, to hide the member of that name on the tape
		return
	}
	if o.index != nil {
		delete(o.index, o.members[i].Key)
	}
	o.members[i].set("", hole, false)
	o.holes++
	if int(o.holes) > len(o.members)/2 {
		o.closeHoles()
	}
}

func (a *Arena) push(l *list, x Value) {
	if l.state&onHeap != 0 {
		l.items = append(l.items, Keep(x))
	} else {
		l.items = a.Append(l.items, x)
	}
}

package value

import (
	"math"
	"unsafe"
)

// A patched object is what an edit makes of one on a tape. Its members are only those that were
// edited, in the order of their places, so it prints by copying the text between them. Whatever
// wants more than one of its members has it flattened first, by [Value.object].
type patched struct {
	object
	tape  Value
	arena *Arena
	marks int // the arena's, when the object was made
	room  [2]Member
}

const (
	maxPatches = 8 // past which searching the tape for each costs more than expanding it

	added = math.MaxUint32 // the place of a member that is not on the tape
)

// patch returns an owned object that equals v, which is on a tape.
func (a *Arena) patch(v Value) Value {
	p := takeOne(a, &a.patched)
	p.state, p.isPatched, p.holes, p.members, p.index = owned, true, 0, p.room[:0], nil
	p.tape, p.arena, p.marks = v, a, a.clock.marks
	return p.value()
}

func (o *object) patches() *patched { return (*patched)(unsafe.Pointer(o)) }

// findPatch returns the place of key among the members, or -1 and whether to look for it on the tape.
func (p *patched) findPatch(key string) (i int, onTape bool) {
	onTape = true
	for i := range p.members {
		if m := &p.members[i]; m.Key == key {
			if m.Value.t != tagOther {
				return i, false
			}
			onTape = false
		}
	}
	return -1, onTape
}

// slot returns the place of key among the members of an owned object, or -1, so that it can be
// edited. The key's Field, if it has one, saves a search.
func (a *Arena) slot(o *object, key string, f *Field) int {
	if !o.isPatched {
		return o.find(key)
	}
	p := o.patches()
	i, look := p.findPatch(key)
	if i >= 0 {
		return i
	}
	var place uint32
	var patchable bool
	i = len(o.members)
	switch {
	case i >= maxPatches: // holes count, or setting a deleted key again and again would pile them up
	case !look:
		return -1
	case f != nil:
		place, patchable = f.locate(p.tape)
	default:
		place, patchable = a.memberOnTape(p.tape, key)
	}
	switch {
	case !patchable:
		p.flatten()
		return o.find(key)
	case place == 0:
		return -1
	case i == cap(o.members):
		a.growMembers(o)
	}
	members := o.members[:i+1]
	for o.members = members; i > 0 && members[i-1].place > place; i-- {
		members[i].set(members[i-1].Key, members[i-1].Value, false)
		members[i].place = members[i-1].place
	}
	members[i].set(key, onTape(p.tape.doc(), place, p.tape.t), false)
	members[i].place = place
	return i
}

func (p *patched) flatten() {
	a := p.arena.lastingAsLongAs(p.marks)
	flat := a.expand(p.tape, len(p.members)).unflattened()
	for i := range p.members {
		switch m := &p.members[i]; {
		case m.Value.t != tagOther:
			a.put(flat, flat.find(m.Key), m.Key, m.Value)
		case m.place != added:
			flat.remove(flat.find(m.Key))
		}
	}
	flat.state = p.state
	p.object = *flat
}

func appendPatched(dst []byte, p *patched, depth int) []byte {
	n := len(p.members)
	for n > 0 && p.members[n-1].place == added {
		n--
	}
	if p.tape.t&clean != 0 {
		dst = copyAround(dst, p.tape, p.members[:n], depth)
	} else {
		dst = reprintAround(dst, p.tape, p.members[:n], depth)
	}
	for ; n < len(p.members); n++ {
		dst = appendPatch(dst, &p.members[n], depth)
	}
	return closeWith(dst, '}')
}

func appendPatch(dst []byte, m *Member, depth int) []byte {
	if m.Value.t == tagOther {
		return dst
	}
	return append(appendJSON(append(appendQuoted(dst, m.Key), ':'), m.Value, depth), ',')
}

// copyAround prints the opening brace and the members of v, which is clean, with patches in
// their places and a comma after each.
func copyAround(dst []byte, v Value, patches []Member, depth int) []byte {
	d, object := v.doc(), v.entry()
	from := object.Start
	for i := range patches {
		m := &patches[i]
		e := &d.Tape[m.place]
		if m.Value.t == tagOther {
			dst, from = append(dst, d.Text[from:e.Start-e.KeyBack-1]...), e.End+1
		} else {
			dst, from = appendJSON(append(dst, d.Text[from:e.Start]...), m.Value, depth), e.End
		}
	}
	switch {
	case object.Span == 1:
		return append(dst, '{')
	case from+1 < object.End:
		dst = append(dst, d.Text[from:object.End-1]...)
	case from == object.End: // the last member was deleted
		return dst
	}
	return append(dst, ',')
}

// reprintAround is copyAround for text that cannot be printed as it is.
func reprintAround(dst []byte, v Value, patches []Member, depth int) []byte {
	d, from := v.doc(), uint32(v.n)+1
	dst = append(dst, '{')
	for i := range patches {
		m := &patches[i]
		dst = appendPatch(appendChildren(dst, d, from, m.place), m, depth)
		from = m.place + d.Tape[m.place].Span
	}
	return appendChildren(dst, d, from, uint32(v.n)+v.entry().Span)
}

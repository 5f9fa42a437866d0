package vector

import "github.com/weir-streams/weir/internal/jq/value"

// This file makes the values of lists and maps, and of all that is in them, one entry at a time.

// nestedRow returns the value that a row has at p, the outermost list or map on its path.
func (b *Builder) nestedRow(p *place, row int32) value.Value {
	for i := range p.cursors {
		c := &p.cursors[i]
		c.at, c.end = c.vector.Starts[row], c.vector.Starts[row+1]
	}
	if p.cursors[0].definition(0) < int(p.Defined) { // which a struct above it may be the cause of
		return null(p.Node)
	}
	if c := &p.cursors[0]; p.Kind == List && p.children[0].Kind == Leaf && c.vector.Definitions == nil && int(c.end-c.at) < b.room {
		return b.scalars(p, c)
	}
	v := b.nested(p, 0)
	for i := range p.cursors {
		if c := &p.cursors[i]; c.at != c.end && b.room >= 0 {
			b.disagree(c)
		}
	}
	return v
}

// scalars is nested for a list of them, in a column that has no nulls and no empty lists. Its levels say
// nothing then but where the rows start.
func (b *Builder) scalars(p *place, c *cursor) value.Value {
	items := b.arena.Values(int(c.end - c.at))[:c.end-c.at]
	b.room, b.counted = b.room-1-len(items), b.counted+1+len(items)
	for i := range items {
		items[i] = b.leafValue(c, c.at+int32(i))
	}
	p.children[0].mark(items)
	return b.arena.Array(items).Marked(p.Mark)
}

// definition returns the definition level of the next entry, which must have this repetition level.
// It returns -1 if there is no such entry.
func (c *cursor) definition(repetition uint8) int {
	if c.at >= c.end || c.vector.Repetitions[c.at] != repetition {
		return -1
	}
	return int(c.vector.Level(c.leaf, c.at))
}

// nested returns the value at p, whose first entries have the given repetition level.
func (b *Builder) nested(p *place, repetition uint8) value.Value {
	b.room, b.counted = b.room-1, b.counted+1
	if p.Kind == Constant || b.room < 0 {
		return p.Value
	}
	c := &p.cursors[0]
	level, defined := c.definition(repetition), int(p.Defined)
	switch {
	case p.Kind == Leaf && level == defined:
		c.at++
		return b.leafValue(c, c.at-1).Marked(p.Mark)
	case p.Optional && level == defined-1:
		b.skip(p, repetition, level)
		return null(p.Node)
	case p.Kind == Leaf || level < defined:
		b.disagree(c)
		return value.Value{}
	case p.Kind == Struct:
		object := p.objects.Take(1)
		for member, child := range p.children {
			object.Set(member, []value.Value{b.nested(child, repetition)})
		}
		return object.Value(0)
	case level == defined:
		b.skip(p, repetition, level)
	}
	if p.Kind == Map {
		return b.mapValue(p, repetition, level > defined).Marked(p.Mark)
	}
	return b.listValue(p, repetition, level > defined).Marked(p.Mark)
}

// skip passes the entry that each leaf has for a null, or for an empty list.
func (b *Builder) skip(p *place, repetition uint8, level int) {
	for i := range p.cursors {
		c := &p.cursors[i]
		if c.definition(repetition) != level {
			b.disagree(c)
			return
		}
		c.at++
	}
}

// continues reports whether the list or map at p has another element.
func (b *Builder) continues(p *place) bool {
	return b.damage == nil && b.room >= 0 && p.cursors[0].definition(p.Repeated) >= 0
}

func (b *Builder) listValue(p *place, repetition uint8, more bool) value.Value {
	var items []value.Value
	for ; more; repetition, more = p.Repeated, b.continues(p) {
		items = b.arena.Append(items, b.nested(p.children[0], repetition))
	}
	return b.arena.Array(items)
}

// mapValue makes a key that is not a string the string of its JSON.
func (b *Builder) mapValue(p *place, repetition uint8, more bool) value.Value {
	a := &b.arena
	object := a.NewObject(0)
	for ; more; repetition, more = p.Repeated, b.continues(p) {
		key := b.nested(p.children[0], repetition)
		if key.Kind() != value.KindString {
			key = value.String(a.Take(value.AppendJSON(a.Buffer(), key)))
		}
		object = a.Set(object, a.Str(key), b.nested(p.children[1], repetition))
	}
	return value.Share(object)
}

package parquet

import (
	"cmp"
	"math"
	"slices"

	"github.com/weir-streams/weir/internal/jq/value"
)

// A Decoder puts the columns of one block after another together into rows, as lines of JSON. It
// holds each column's levels to what the others say, so columns that disagree are an error.
// The zero Decoder is ready for Reset.
type Decoder struct {
	// MaxRow, if not 0, is the length past which a row is no longer printed in full, nor as JSON.
	MaxRow int

	tooLong int // the length of the text at which the present row passes MaxRow
	schema  *node
	root    *place
	cursors []cursor
	rows    int // left in the block
	arena   value.Arena
	err     error
}

// A place is a node with the cursors of its leaves.
type place struct {
	*node
	key      string // as JSON, with the bracket or comma before it and the colon after
	children []*place
	cursors  []cursor
}

// A cursor moves through one column of a block.
type cursor struct {
	leaf    *node
	segment // from and firstValue are those of the next entry
	later   []segment
}

// Reset starts on a block.
func (d *Decoder) Reset(b *Block) {
	if d.schema != b.root {
		d.schema, d.cursors = b.root, make([]cursor, len(b.columns))
		d.root = newPlace(b.root, d.cursors)
	}
	for i, segments := range b.columns {
		d.cursors[i].segment, d.cursors[i].later = segments[0], segments[1:]
	}
	d.rows, d.err = b.Rows, nil
}

// newPlace takes the cursors that it needs from the start of those given.
func newPlace(n *node, cursors []cursor) *place {
	p, used := &place{node: n}, 0
	if n.kind == leafNode {
		cursors[0].leaf, used = n, 1
	}
	before := "{"
	for _, child := range n.children {
		c := newPlace(child, cursors[used:])
		c.key = before + string(value.AppendJSON(nil, value.String(child.name))) + ":"
		p.children, used, before = append(p.children, c), used+len(c.cursors), ","
	}
	p.cursors = cursors[:used]
	return p
}

// AppendRows appends rows until dst has enough bytes or the block has ended. Text that is not
// UTF-8 is passed on, for the scanner to refuse its row.
func (d *Decoder) AppendRows(dst []byte, enough int) ([]byte, error) {
	maxRow := cmp.Or(d.MaxRow, math.MaxInt32)
	for ; d.rows > 0 && len(dst) < enough && d.err == nil; d.rows-- {
		d.tooLong = len(dst) + maxRow
		dst = append(d.appendStruct(dst, d.root, 0), '\n')
	}
	for i := 0; d.rows == 0 && i < len(d.cursors); i++ {
		c := &d.cursors[i]
		if c.more() {
			d.disagree(c)
		}
		c.segment, c.later = segment{}, nil // lets go of the pages
	}
	return dst, d.err
}

func (d *Decoder) disagree(c *cursor) {
	if d.err == nil {
		d.err = inColumn(damaged("the nesting of values is inconsistent"), c.leaf.path)
	}
}

// more reports whether the cursor stands at an entry.
func (c *cursor) more() bool { return c.from < c.to || c.nextSegment() }

func (c *cursor) nextSegment() bool {
	if len(c.later) == 0 {
		return false
	}
	c.segment, c.later = c.later[0], c.later[1:]
	return true
}

// definition returns the definition level of the next entry, which must have this repetition level.
// It returns -1 if there is no such entry.
func (c *cursor) definition(repetition uint8) int {
	switch {
	case !c.more() || c.repetitions != nil && c.repetitions[c.from] != repetition:
		return -1
	case c.definitions == nil:
		return int(c.leaf.defined)
	}
	return int(c.definitions[c.from])
}

// appendPlace appends the value at p, whose first entries have the given repetition level.
func (d *Decoder) appendPlace(dst []byte, p *place, repetition uint8) []byte {
	c := &p.cursors[0]
	level, defined := c.definition(repetition), int(p.defined)
	switch {
	case p.kind == leafNode && level == defined:
		return d.appendValue(dst, c)
	case p.optional && level == defined-1:
		d.skip(p, repetition, level)
		return append(dst, "null"...)
	case p.kind == leafNode || level < defined:
		d.disagree(c)
		return dst
	case p.kind == structNode:
		return d.appendStruct(dst, p, repetition)
	}
	brackets := "[]"
	if p.kind == mapNode {
		brackets = "{}"
	}
	if level == defined {
		d.skip(p, repetition, level)
		return append(dst, brackets...)
	}
	dst = d.appendElement(append(dst, brackets[0]), p, repetition)
	for d.err == nil && c.definition(p.repeated) >= 0 {
		before := len(dst)
		dst = d.appendElement(append(dst, ','), p, p.repeated)
		if before > d.tooLong {
			dst = dst[:before]
		}
	}
	return append(dst, brackets[1])
}

// skip passes the entry that each leaf has for a null, or for an empty list.
func (d *Decoder) skip(p *place, repetition uint8, level int) {
	for i := range p.cursors {
		c := &p.cursors[i]
		if c.definition(repetition) != level {
			d.disagree(c)
			return
		}
		c.from++
	}
}

func (d *Decoder) appendStruct(dst []byte, p *place, repetition uint8) []byte {
	if len(p.children) == 0 {
		return append(dst, "{}"...)
	}
	for _, member := range p.children {
		dst = d.appendPlace(append(dst, member.key...), member, repetition)
	}
	return append(dst, '}')
}

// appendElement appends an element of a list, or a member of a map. A key that is not a string
// becomes the string of its JSON.
func (d *Decoder) appendElement(dst []byte, p *place, repetition uint8) []byte {
	start := len(dst)
	dst = d.appendPlace(dst, p.children[0], repetition)
	if p.kind == listNode || d.err != nil {
		return dst
	}
	if dst[start] != '"' {
		dst = printString(dst[:start], slices.Clone(dst[start:]))
	}
	return d.appendPlace(append(dst, ':'), p.children[1], repetition)
}

func (d *Decoder) appendValue(dst []byte, c *cursor) []byte {
	i := c.firstValue
	c.from, c.firstValue = c.from+1, i+1
	if len(dst) > d.tooLong {
		return append(dst, '0')
	}
	if c.indices != nil {
		return append(dst, c.values.at(int(c.indices[i]))...)
	}
	dst, err := c.leaf.appendValue(dst, c.values.at(i), &d.arena)
	if err != nil && d.err == nil {
		d.err = inColumn(err, c.leaf.path)
	}
	return dst
}

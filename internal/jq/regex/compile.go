package regex

import (
	"slices"
	"unicode"
	"unicode/utf8"
)

// maxProgram bounds a pattern with its counted repeats written out.
const maxProgram = 1 << 18

type opcode uint8

const (
	opMatch   opcode = iota
	opText           // the bytes of text
	opChar           // one character of chars
	opRun            // from min to max characters of chars, as many as lead to a match
	opLazyRun        // any number of characters of chars, as few as lead to a match
	opSplit          // go on at next and, should that fail, at alt
	opJump
	opSave    // note the position in slot
	opEnter   // the same, where a round of a loop that can match nothing begins
	opIfEmpty // go to alt if the position is still that in slot: such a round ends its loop
	opAnchor
)

type inst struct {
	op        opcode
	anchor    anchor
	final     bool // opRun: giving characters back cannot help
	next, alt int
	slot      int
	min, max  int
	text      string
	chars     *charTable
	follow    byteSet // what the instruction at next can accept; the end of the text is always tried

	// For opSplit: the slots of the enclosing loops that can match nothing, and its first row in the memo.
	loops []int
	row   int
}

// A charTable is a class made ready for matching.
type charTable struct {
	bytes [256]bool // bytes that pass without decoding: ASCII members, and all others if everything beyond ASCII is a member
	wide  class     // set if other bytes need decoding
	first byteSet
}

func newCharTable(c class) *charTable {
	t := &charTable{first: c.firstBytes()}
	for b := range byte(utf8.RuneSelf) {
		t.bytes[b] = t.first.has(b)
	}
	switch {
	case len(c) == 0 || c[len(c)-1].hi < utf8.RuneSelf:
	case c[len(c)-1].lo <= utf8.RuneSelf && c[len(c)-1].hi == unicode.MaxRune:
		for b := utf8.RuneSelf; b < len(t.bytes); b++ {
			t.bytes[b] = true
		}
	default:
		t.wide = c
	}
	return t
}

type program struct {
	insts []inst
	slots int     // two for each group, then one for each loop that can match nothing
	rows  int     // of the memo
	first byteSet // what a match can begin with
}

type compiler struct {
	program
	runs   bool // whether to use opRun and opLazyRun, which the memo cannot follow
	loops  []int
	tables map[*node]*charTable
}

// compile needs a tree whose size is within maxProgram.
func compile(t *tree, runs bool) *program {
	c := &compiler{runs: runs, tables: map[*node]*charTable{}}
	c.slots = 2 * (len(t.names) + 1)
	c.node(t.root)
	c.emit(inst{op: opMatch})
	c.predict()
	return &c.program
}

func (c *compiler) emit(in inst) int {
	in.next = len(c.insts) + 1
	if in.op == opSplit {
		in.loops, in.row = c.loops, c.rows
		c.rows += len(c.loops) + 1
	}
	c.insts = append(c.insts, in)
	return in.next - 1
}

func (c *compiler) table(n *node) *charTable {
	if c.tables[n] == nil {
		c.tables[n] = newCharTable(n.class)
	}
	return c.tables[n]
}

func (c *compiler) node(n *node) {
	switch n.kind {
	case nodeClass:
		if text, count := leadingText([]*node{n}); count > 0 {
			c.emit(inst{op: opText, text: text})
		} else {
			c.emit(inst{op: opChar, chars: c.table(n)})
		}
	case nodeSequence:
		for subs := n.subs; len(subs) > 0; {
			text, count := leadingText(subs)
			if count > 0 {
				c.emit(inst{op: opText, text: text})
			} else {
				c.node(subs[0])
			}
			subs = subs[max(count, 1):]
		}
	case nodeChoice:
		var exits []int
		for _, sub := range n.subs[:len(n.subs)-1] {
			split := c.emit(inst{op: opSplit})
			c.node(sub)
			exits = append(exits, c.emit(inst{op: opJump}))
			c.insts[split].alt = len(c.insts)
		}
		c.node(n.subs[len(n.subs)-1])
		for _, exit := range exits {
			c.insts[exit].next = len(c.insts)
		}
	case nodeRepeat:
		c.repeat(n)
	case nodeGroup:
		c.emit(inst{op: opSave, slot: 2 * n.group})
		c.node(n.subs[0])
		c.emit(inst{op: opSave, slot: 2*n.group + 1})
	case nodeAnchor:
		c.emit(inst{op: opAnchor, anchor: n.anchor})
	case nodeKeep:
		c.emit(inst{op: opSave, slot: 0})
	}
}

func (c *compiler) repeat(n *node) {
	sub := n.subs[0]
	run := c.runs && sub.kind == nodeClass
	if run && !n.lazy {
		c.emit(inst{op: opRun, chars: c.table(sub), min: n.min, max: n.max})
		return
	}
	for range n.min {
		c.node(sub)
	}
	var splits []int
	switch {
	case n.max != unbounded:
		for range n.max - n.min {
			splits = append(splits, c.emit(inst{op: opSplit}))
			c.node(sub)
		}
	case run:
		c.emit(inst{op: opLazyRun, chars: c.table(sub)})
	default:
		splits = append(splits, c.emit(inst{op: opSplit}))
		c.round(sub)
		jump := c.emit(inst{op: opJump})
		c.insts[jump].next = splits[0]
	}
	for _, split := range splits {
		in := &c.insts[split]
		in.alt = len(c.insts)
		if n.lazy {
			in.next, in.alt = in.alt, in.next
		}
	}
}

// round compiles the body of an endless loop, which the jump back must follow.
func (c *compiler) round(body *node) {
	if !body.canBeEmpty() {
		c.node(body)
		return
	}
	slot, outer := c.slots, c.loops
	c.slots++
	c.loops = append(slices.Clip(outer), slot)
	c.emit(inst{op: opEnter, slot: slot})
	c.node(body)
	c.emit(inst{op: opIfEmpty, slot: slot, alt: len(c.insts) + 2})
	c.loops = outer
}

// predict works out which bytes each instruction can accept, so that the matcher skips choices that cannot match.
func (p *program) predict() {
	accepts := make([]byteSet, len(p.insts))
	for changed := true; changed; {
		changed = false
		for pc := len(p.insts) - 1; pc >= 0; pc-- {
			if set := p.insts[pc].accepts(accepts); set != accepts[pc] {
				accepts[pc], changed = set, true
			}
		}
	}
	for pc := range p.insts[:len(p.insts)-1] {
		in := &p.insts[pc]
		in.follow = accepts[in.next]
		in.final = in.op == opRun && (in.min == in.max || !in.follow.meets(in.chars.first))
	}
	p.first = accepts[0]
}

func (in *inst) accepts(known []byteSet) (set byteSet) {
	switch in.op {
	case opMatch:
		return allBytes()
	case opText:
		set.add(in.text[0])
		return set
	case opChar:
		return in.chars.first
	case opRun, opLazyRun:
		if in.min > 0 {
			return in.chars.first
		}
		return in.chars.first.union(known[in.next])
	case opSplit, opIfEmpty:
		return known[in.next].union(known[in.alt])
	case opAnchor:
		if in.anchor == textEnd || in.anchor == lastLineEnd || in.anchor == lineEnd {
			set.add('\n')
			return set
		}
	}
	return known[in.next]
}

// leadingText returns the characters of the literals with which nodes begins, and their number.
func leadingText(nodes []*node) (string, int) {
	var text []byte
	count := 0
	for _, n := range nodes {
		if n.kind != nodeClass || len(n.class) != 1 || n.class[0].lo != n.class[0].hi || !utf8.ValidRune(n.class[0].lo) {
			break
		}
		text = utf8.AppendRune(text, n.class[0].lo)
		count++
	}
	return string(text), count
}

// required returns the longest literal that every match of n holds.
func (n *node) required() (longest string) {
	if n.kind == nodeChoice || n.kind == nodeRepeat && n.min == 0 {
		return ""
	}
	for subs := n.subs; len(subs) > 0; {
		text, count := leadingText(subs)
		if count == 0 {
			text = subs[0].required()
		}
		if len(text) > len(longest) {
			longest = text
		}
		subs = subs[max(count, 1):]
	}
	return longest
}

func (n *node) canBeEmpty() bool {
	switch {
	case n.kind == nodeClass:
		return false
	case n.kind == nodeChoice:
		return slices.ContainsFunc(n.subs, (*node).canBeEmpty)
	case n.kind == nodeRepeat && n.min == 0:
		return true
	}
	return !slices.ContainsFunc(n.subs, func(sub *node) bool { return !sub.canBeEmpty() })
}

// size bounds the instructions that n compiles to; beyond maxProgram it stops counting.
func (n *node) size() int {
	size := 1
	for _, sub := range n.subs {
		size += sub.size()
	}
	switch {
	case n.kind == nodeChoice:
		size += 2 * len(n.subs)
	case n.kind == nodeGroup:
		size++
	case n.kind == nodeRepeat && n.max == unbounded:
		size = size*(n.min+1) + 3
	case n.kind == nodeRepeat:
		size = size*n.max + 1
	}
	return min(size, maxProgram+1)
}

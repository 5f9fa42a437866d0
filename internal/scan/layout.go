package scan

import (
	"bytes"
	"unsafe"
)

// A layout is what remains of a record when its strings, numbers and words are taken
// out. All the layouts seen so far are kept as one graph of steps, in which each step
// checks the glue between one value and the next: punctuation, white space and a key.
//
// A state is a chain of alternative steps. It stands for the open containers and the
// keys that they have so far, so a record that can be walked through the graph has
// good grammar and no repeated key. Paths that differ only inside a value meet again
// after it, and an array's elements loop.

const (
	glueWidth       = 32
	maxSteps        = 4096
	maxAlternatives = 12
	maxLesson       = 4096 // entries learned from one record

	nowhere   = 0 // the step that ends every chain
	rootState = 1
)

type op uint8

const (
	opString op = iota // the glue ends with the opening quote
	opScalar           // a number or word follows the glue
	opOpen             // the glue ends with { or [
	opClose            // the glue ends with } or ]
	opGlue             // the glue goes on in the next state
	opMiss             // no step has been put here
)

// A step is one cache line. The assembly depends on its layout.
type step struct {
	glue      [glueWidth]byte
	entry     entryTail
	mask      uint32 // a bit for each byte of glue
	next, alt link   // on a match, and otherwise
	size      uint8
	op        op
	dirty     Flags
	_         uint8
}

// A link is the distance in bytes from one step to another.
type link int32

const stepSize = int(unsafe.Sizeof(step{}))

func linkTo(from, to uint32) link { return link((int(to) - int(from)) * stepSize) }

func (l link) from(id uint32) uint32 { return uint32(int(id) + int(l)/stepSize) }

// entryTail is the part of an Entry that a step knows beforehand.
type entryTail struct {
	span, keyBack, keyLen uint32
	depth                 uint16
	kind                  Kind
	flags                 Flags
}

// A turn names a state by how it is reached from another: by passing a member with
// this key or an element (kind Null), or by entering a container of this kind.
type turn struct {
	from uint32
	kind Kind
	key  string
}

type layouts struct {
	steps  []step
	states map[turn]uint32

	parsed int // records that the parser has read
	credit int // rises with hits and falls with misses
	rest   int // records to go before the matcher is tried again
	pause  int // the length of the last rest
}

// worthTrying reports whether to run the matcher on the next record. Where records
// have no common layout, the cost of missing and learning is paid ever more rarely.
func (l *layouts) worthTrying() bool {
	if l.rest > 0 {
		l.rest--
		return false
	}
	return len(l.steps) > 0
}

func (l *layouts) score(hits int, missed bool) {
	const patience, missCost = 256, 4
	l.credit += hits
	if l.credit > patience {
		l.credit, l.pause = patience, 0
	}
	if !missed {
		return
	}
	l.credit -= missCost
	if l.credit < -patience {
		l.pause = min(2*l.pause+patience, 1<<15)
		l.credit, l.rest = 0, l.pause
		if len(l.steps) >= maxSteps/2 || l.pause > 1<<12 {
			l.steps = l.steps[:0] // the data may have changed: start afresh
			clear(l.states)
		}
	}
}

// learn adds the layout of a record that lies on one line and has no repeated key.
func (l *layouts) learn(d *Doc, root int) {
	// A few records are not worth the tables.
	l.parsed++
	if l.parsed < 3 || l.rest > 0 || d.Tape[root].Kind < Array {
		return
	}
	if len(l.steps) == 0 {
		l.steps, l.states = append(l.steps, step{op: opMiss}, step{op: opMiss}), map[turn]uint32{}
	}
	t := lesson{layouts: l, doc: d, last: root + maxLesson}
	t.value(root, rootState, rootState, d.Tape[root].Start)
}

// A lesson walks one record through the graph and adds the steps that it lacks.
// It may stop anywhere: each step is right by itself.
type lesson struct {
	*layouts
	doc  *Doc
	last int
}

// value leads entry i, whose glue starts at pos, from one state to another.
func (t *lesson) value(i int, from, to, pos uint32) bool {
	e, text := &t.doc.Tape[i], t.doc.Text
	if i > t.last || to == nowhere {
		return false
	}
	st := step{entry: entryTail{1, e.KeyBack, e.KeyLen, e.Depth, e.Kind, e.Flags & KeyEscaped}}
	if e.KeyBack > 0 {
		if _, flags := stringEnd(text, int(e.Start-e.KeyBack)); flags&Dirty != 0 {
			st.dirty = Dirty
		}
	}
	switch e.Kind {
	case String:
		st.op = opString
		return t.add(from, to, st, text[pos:e.Start+1])
	case Array, Object:
		inside := t.state(turn{from: to, kind: e.Kind})
		st.op = opOpen
		return inside != nowhere && t.add(from, inside, st, text[pos:e.Start+1]) && t.contents(i, inside, to)
	}
	st.op, st.entry.kind = opScalar, Number
	return t.add(from, to, st, text[pos:e.Start])
}

func (t *lesson) contents(i int, first, to uint32) bool {
	e := &t.doc.Tape[i]
	state, pos := first, e.Start+1
	for c := i + 1; c < i+int(e.Span); c += int(t.doc.Tape[c].Span) {
		past := turn{from: first}
		if e.Kind == Object {
			past = turn{from: state, key: string(t.doc.Key(&t.doc.Tape[c]))}
		}
		next := t.state(past)
		if !t.value(c, state, next, pos) {
			return false
		}
		state, pos = next, t.doc.Tape[c].End
	}
	return t.add(state, to, step{op: opClose}, t.doc.Text[pos:e.End])
}

// state finds or makes a state. It returns nowhere if the graph is full.
func (t *lesson) state(by turn) uint32 {
	id, ok := t.states[by]
	if !ok && len(by.key) <= 8*glueWidth {
		id = t.grow()
		if id != nowhere {
			t.states[by] = id
		}
	}
	return id
}

func (t *lesson) grow() uint32 {
	if len(t.steps) >= maxSteps {
		return nowhere
	}
	t.steps = append(t.steps, step{op: opMiss})
	return uint32(len(t.steps) - 1)
}

// add makes st, with the given glue, an alternative of one state that leads to another.
func (t *lesson) add(from, to uint32, st step, glue []byte) bool {
	if spaced(glue, st) {
		st.dirty = Dirty
	}
	for ; len(glue) > glueWidth && from != nowhere; glue = glue[glueWidth:] {
		from = t.place(from, step{op: opGlue}, glue[:glueWidth], t.grow)
	}
	return from != nowhere && t.place(from, st, glue, func() uint32 { return to }) != nowhere
}

// place finds among a state's steps the one with st's op and this glue, and returns where it leads.
// If there is none, it adds one that leads to next.
func (t *lesson) place(id uint32, st step, glue []byte, next func() uint32) uint32 {
	st.size, st.mask = uint8(copy(st.glue[:], glue)), uint32(uint64(1)<<len(glue)-1)
	for tried := 0; t.steps[id].op != opMiss; tried++ {
		old := t.steps[id]
		if old.op == st.op && old.size == st.size && old.glue == st.glue {
			return old.next.from(id)
		}
		alt := old.alt.from(id)
		if alt == nowhere && tried < maxAlternatives {
			alt = t.grow()
			t.steps[id].alt = linkTo(id, alt)
		}
		id = alt
		if id == nowhere {
			return nowhere
		}
	}
	to := next()
	if to != nowhere {
		st.next, st.alt = linkTo(id, to), linkTo(id, nowhere)
		t.steps[id] = st
	}
	return to
}

// spaced reports whether glue has white space outside its key.
func spaced(glue []byte, st step) bool {
	const blanks = " \t\r"
	if st.entry.keyBack == 0 {
		return bytes.ContainsAny(glue, blanks)
	}
	key := bytes.IndexByte(glue, '"') + 1
	return bytes.ContainsAny(glue[:key], blanks) || bytes.ContainsAny(glue[key+int(st.entry.keyLen):], blanks)
}

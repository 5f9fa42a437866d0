package scan

import "unsafe"

// A layout is what remains of a record when its strings, numbers and words are taken
// out. All the layouts seen so far are kept as one graph of steps, in which each step
// checks the glue between one value and the next: punctuation, white space and a key.
//
// A state is a chain of alternative steps. It stands for the open containers and the
// wanted keys that they have so far, so a record that can be walked through the graph has
// good grammar and none of those twice. Paths that differ only inside a value meet again
// after it, and an array's elements loop.
//
// An array or object that needs no entry has no steps of its own: its brackets are glue.

const (
	glueWidth       = 32
	maxSteps        = 8192
	maxAlternatives = 64   // a log may have dozens of kinds of payload under one key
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
	kept      uint8 // the size of its entry, or 0 if it leaves none on the tape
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
// this key or an element (kind Null), by passing any key (kind String), or by entering a
// container of this kind.
type turn struct {
	from uint32
	kind Kind
	key  string
}

type layouts struct {
	steps  []step
	states map[turn]uint32
	starts []uint32 // the first step of each state
	// anyKeys says that the keys of objects which are not wanted are no part of a layout. That
	// takes twice the steps for them, but works where keys are data, such as names or ids.
	anyKeys bool
	// spanLines says that some glue may hold a newline, which the matcher does not count.
	spanLines bool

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
	if l.credit >= -patience {
		return
	}
	l.pause = min(2*l.pause+patience, 1<<15)
	l.credit, l.rest = 0, l.pause
	if len(l.steps) >= maxSteps/2 || l.pause > 1<<12 {
		l.startAfresh()
	}
}

// startAfresh forgets all layouts, since the data may have changed, or its keys may be what varies.
func (l *layouts) startAfresh() {
	l.forget()
	if !l.anyKeys {
		l.anyKeys, l.rest, l.pause = true, 0, 0
	}
}

func (l *layouts) forget() {
	l.steps, l.spanLines = l.steps[:0], false
	clear(l.states)
}

// learn adds the layout of a record that has no repeated key.
func (l *layouts) learn(d *Doc, root int, wanted Selection) {
	// A few records are not worth the tables.
	l.parsed++
	if l.parsed < 3 || l.rest > 0 || d.Tape[root].Kind < Array {
		return
	}
	if len(l.steps) == 0 {
		l.steps, l.states = append(l.steps, step{op: opMiss}, step{op: opMiss}), map[turn]uint32{}
		l.starts = append(l.starts[:0], nowhere, rootState)
	}
	if wanted == nil {
		wanted = everything{}
	}
	t := lesson{layouts: l, doc: d, last: root + maxLesson, from: rootState, pos: d.Tape[root].Start}
	t.value(root, rootState, wanted)
}

package scan

import "unsafe"

// A lesson walks one record through the graph of layouts and adds the steps that it lacks.
// It may stop anywhere: each step is right by itself.
type lesson struct {
	*layouts
	doc  *Doc
	last int

	from uint32 // the step that the last one led to
	pos  uint32 // where the glue of the next step starts
}

// value leads entry i to a state. If wanted is nil, the value is checked but gets no entry.
func (t *lesson) value(i int, to uint32, wanted Selection) bool {
	e := &t.doc.Tape[i]
	if i > t.last || to == nowhere {
		return false
	}
	st := step{entry: entryTail{1, e.KeyBack, e.KeyLen, e.Depth, e.Kind, e.Flags & KeyEscaped}}
	if wanted != nil {
		st.kept = uint8(unsafe.Sizeof(*e))
	}
	switch e.Kind {
	case String:
		st.op = opString
		return t.add(st, e.Start+1, e.End, to)
	case Array, Object:
		st.op = opOpen
		return t.container(i, st, to, wanted)
	}
	st.op, st.entry.kind = opScalar, Number
	return t.add(st, e.Start, e.End, to)
}

func (t *lesson) container(i int, open step, to uint32, wanted Selection) bool {
	e := &t.doc.Tape[i]
	first := t.state(turn{from: to, kind: e.Kind})
	switch {
	case first == nowhere:
		return false
	case wanted != nil:
		return t.add(open, e.Start+1, e.Start+1, first) && t.children(i, first, wanted) && t.add(step{op: opClose}, e.End, e.End, to)
	case e.Span == 1:
		// Without a step here, each run of empty containers would be glue of its own.
		return t.add(step{op: opGlue}, e.End, e.End, to)
	case e.Kind == Object && t.anyKeys:
		return t.membersWithAnyKeys(i, first)
	}
	return t.children(i, first, nil)
}

// children leads the children of entry i from the state first. It does not matter if a key that is
// not wanted comes twice, so a state remembers only the last of those. Records with many optional
// keys then share their states, where each combination would need its own.
func (t *lesson) children(i int, first uint32, wanted Selection) bool {
	tape, of := t.doc.Tape, t.doc.Tape[i].Kind
	keysSoFar := first
	for c := i + 1; c < i+int(tape[i].Span); c += int(tape[c].Span) {
		past := turn{from: keysSoFar}
		if of == Object {
			past.key = string(t.doc.Key(&tape[c]))
		}
		state, ofChild := t.state(past), wantedOfChild(wanted, of, past.key)
		if !t.value(c, state, ofChild) {
			return false
		}
		if of == Object && ofChild != nil {
			keysSoFar = state
		}
	}
	return true
}

// membersWithAnyKeys is children for an object that is not wanted. It reads each key as it would
// a string, so the members loop like the elements of an array.
func (t *lesson) membersWithAnyKeys(i int, first uint32) bool {
	tape := t.doc.Tape
	pastKey, pastValue := t.state(turn{from: first, kind: String}), t.state(turn{from: first})
	for c := i + 1; c < i+int(tape[i].Span); c += int(tape[c].Span) {
		key := tape[c].Start - tape[c].KeyBack
		if !t.add(step{op: opString}, key, key+tape[c].KeyLen+1, pastKey) || !t.value(c, pastValue, nil) {
			return false
		}
	}
	return true
}

// wantedOfChild takes the key of a member as it is written.
func wantedOfChild(parent Selection, of Kind, key string) Selection {
	switch {
	case parent == nil:
		return nil
	case of == Array:
		return parent.OfElements()
	}
	return parent.OfMember(string(Unescape(nil, []byte(key))))
}

// state finds or makes a state. It returns nowhere if the graph is full.
func (t *lesson) state(by turn) uint32 {
	id, ok := t.states[by]
	if !ok && len(by.key) <= 8*glueWidth && len(t.starts) < maxSteps {
		id = uint32(len(t.starts))
		t.states[by], t.starts = id, append(t.starts, nowhere)
	}
	return id
}

// start returns the first step of a state. That is put off until a step leads there, so that the steps
// of a record lie in a row, where the vector matcher expects them.
func (t *lesson) start(state uint32) uint32 {
	if t.starts[state] == nowhere {
		t.starts[state] = t.grow()
	}
	return t.starts[state]
}

func (t *lesson) grow() uint32 {
	if len(t.steps) >= maxSteps {
		return nowhere
	}
	t.steps = append(t.steps, step{op: opMiss})
	return uint32(len(t.steps) - 1)
}

// add makes st an alternative of the present state that leads to another, and moves on to that.
// Its glue ends at glueEnd, and the whole step at end.
func (t *lesson) add(st step, glueEnd, end, to uint32) bool {
	from, glue := t.from, t.doc.Text[t.pos:glueEnd]
	t.pos, st.dirty = end, dirtOf(glue)
	for ; len(glue) > glueWidth && from != nowhere; glue = glue[glueWidth:] {
		from = t.place(from, step{op: opGlue}, glue[:glueWidth], t.grow)
	}
	t.from = t.start(to)
	return from != nowhere && t.from != nowhere && t.place(from, st, glue, func() uint32 { return t.from }) != nowhere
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

// dirtOf returns Dirty if glue has a key that jq would spell differently, or white space outside its keys.
func dirtOf(glue []byte) Flags {
	var flags Flags
	for p := 0; p < len(glue); p++ {
		switch glue[p] {
		case ' ', '\t', '\r', '\n':
			return Dirty
		case '"':
			end, ofKey := stringEnd(glue, p+1)
			p, flags = end, flags|ofKey
		}
	}
	return flags & Dirty
}

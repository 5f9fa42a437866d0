package scan

import "encoding/binary"

// margin is how far a matcher may read past the start of a step. It leaves records
// that end nearer than this to the end of the text to the parser.
const margin = 192

type stop int

const (
	stopMiss stop = iota // the next record is bad, or has a new layout
	stopEnd              // there are enough records, or the text is nearly used up
	stopFull             // the tape or the list of records has no room
)

// A matcher walks records through the graph of layouts, appending to tape and records
// within their capacity. When it stops, pos and line are those of the first record that
// it did not finish. The assembly depends on this layout.
type matcher struct {
	text      []byte // valid UTF-8
	steps     []step
	tape      []Entry
	records   []Record
	pos, line int
	enough    int // no record is begun once the tape is this long
	stop      stop

	// For the vector matcher: where the marks of text[0] would be.
	stringEnds, numberEnds uintptr
}

// matchPortable is the matcher for any processor, and the model of the vector one.
func matchPortable(m *matcher) {
	for m.stop = stopEnd; len(m.tape) < m.enough && m.pos+margin <= len(m.text); {
		switch m.text[m.pos] {
		case '\n':
			m.line++
			fallthrough
		case ' ', '\r', '\t':
			m.pos++
		default:
			if !m.record() {
				return
			}
		}
	}
}

func (m *matcher) record() bool {
	text, tape, p := m.text, m.tape, m.pos
	open, dirty := len(tape), Flags(0)
	for id := uint32(rootState); ; {
		st := &m.steps[id]
		switch {
		case p+margin > len(text):
			return false
		case st.op == opMiss:
			m.stop = stopMiss
			return false
		case !st.glueAt(text[p:]):
			id = st.alt.from(id)
			continue
		case len(tape) == cap(tape) || len(m.records) == cap(m.records):
			m.stop = stopFull
			return false
		}
		start, t := p+int(st.size), &st.entry
		end, kind, span, flags := start, t.kind, 1, Flags(0)
		switch st.op {
		case opString:
			end, flags = stringEnd(text, start)
			if at(text, end) != '"' {
				m.stop = stopMiss
				return false
			}
			start, end = start-1, end+1
		case opScalar:
			end, kind, flags = scalarEnd(text, start)
			if end == start {
				id = st.alt.from(id)
				continue
			}
		case opOpen:
			start, span, open = start-1, open, len(tape)
		case opClose:
			e := &tape[open]
			e.End, e.Span, open = uint32(end), uint32(len(tape)-open), int(e.Span)
			if e.Depth == 0 {
				e.Flags = (dirty | st.dirty) & Dirty
				m.records = append(m.records, Record{Root: uint32(open), Line: uint32(m.line)})
				m.tape, m.pos = tape, end
				return true
			}
		}
		if st.kept != 0 {
			tape = tape[:len(tape)+1]
			e := &tape[len(tape)-1]
			e.Start, e.End, e.Span = uint32(start), uint32(end), uint32(span)
			e.KeyBack, e.KeyLen, e.Depth, e.Kind, e.Flags = t.keyBack, t.keyLen, t.depth, kind, t.flags|flags
		}
		p, dirty, id = end, dirty|flags|st.dirty, st.next.from(id)
	}
}

// glueAt reports whether text, which is at least glueWidth long, starts with the step's glue.
func (st *step) glueAt(text []byte) bool {
	a, b := (*[glueWidth]byte)(text), &st.glue
	for i, bits := 0, 8*uint(st.size); ; i, bits = i+8, bits-64 {
		differ := binary.LittleEndian.Uint64(a[i&24:]) ^ binary.LittleEndian.Uint64(b[i&24:])
		if bits <= 64 || differ != 0 {
			return differ&(1<<bits-1) == 0
		}
	}
}

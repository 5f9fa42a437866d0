package regex

import (
	"strings"
	"unicode/utf8"
)

// maxMemo bounds the memo, in bits.
const maxMemo = 1 << 31

// A matcher backtracks, which is quickest for everyday patterns. Once a search has taken as many
// steps as a linear one could need, it starts again with a memo of the choices that it has tried, and
// tries none twice. Either way the match is the same.
type matcher struct {
	tree              *tree
	quick, thorough   *program // thorough has no runs, and is compiled when first needed
	size              int
	notEmpty, longest bool

	// Where a match can begin.
	anchored bool      // only where the search does
	required string    // only before this literal
	prefix   string    // only at this literal
	first    [256]bool // only at these bytes, or the end
	literal  bool      // and the prefix is the whole pattern
	leading  *inst     // an endless run that begins every match

	from  int
	steps int // left
	slots []int
	best  []int // under Longest, the match to beat
	stack []frame
	memo  []uint64 // a bit for each row at each position from m.from on; nil in a quick search
}

func newMatcher(t *tree, flags Flags) (*matcher, error) {
	m := &matcher{tree: t, size: t.root.size(), notEmpty: flags&NotEmpty != 0, longest: flags&Longest != 0}
	if m.size > maxProgram {
		return nil, failure("pattern is too large")
	}
	m.quick = compile(t, true)
	for b := range m.first {
		m.first[b] = m.quick.first.has(byte(b)) && utf8.RuneStart(byte(b))
	}
	in := &m.quick.insts[0]
	for in.op == opSave && in.slot != 0 {
		in = &m.quick.insts[in.next]
	}
	switch {
	case in.op == opAnchor && (in.anchor == textStart || in.anchor == searchStart):
		m.anchored = true
	case in.op == opText:
		m.prefix, m.literal = in.text, len(m.quick.insts) == 2 && len(t.names) == 0
	case in.op == opRun && in.max == unbounded:
		m.leading = in
	}
	if text := t.root.required(); text != m.prefix && !m.anchored {
		m.required = text
	}
	m.slots = make([]int, m.quick.slots)
	return m, nil
}

func (m *matcher) find(s string, from int) ([]int, error) {
	if m.literal {
		skip := strings.Index(s[from:], m.prefix)
		if skip < 0 {
			return nil, nil
		}
		m.slots[0], m.slots[1] = from+skip, from+skip+len(m.prefix)
		return m.slots[:2], nil
	}
	if m.required != "" && !strings.Contains(s[from:], m.required) {
		return nil, nil
	}
	m.from, m.steps = from, 2*m.size*(len(s)-from+16)
	spans := m.search(m.quick, s)
	if m.steps >= 0 {
		return spans, nil
	}
	return m.findThoroughly(s, from)
}

func (m *matcher) findThoroughly(s string, from int) ([]int, error) {
	if m.thorough == nil {
		m.thorough = compile(m.tree, false)
	}
	bits := m.thorough.rows * (len(s) - from + 1)
	if bits > maxMemo {
		return nil, failure("text is too long for a pattern with so many ways to match")
	}
	m.from, m.steps, m.memo = from, 1<<62, make([]uint64, bits/64+1)
	spans := m.search(m.thorough, s)
	m.memo = nil
	return spans, nil
}

// search tries each start in turn. Its result means nothing if the steps ran out.
func (m *matcher) search(p *program, s string) []int {
	for i := range m.slots {
		m.slots[i] = -1
	}
	m.best = m.best[:0]
	for at := m.from; at <= len(s) && m.steps >= 0; at = after(s, at) {
		switch {
		case m.anchored:
		case m.prefix != "":
			skip := strings.Index(s[at:], m.prefix)
			if skip < 0 {
				return m.longestFound()
			}
			at += skip
		default:
			for at < len(s) && !m.first[s[at]] {
				at++
			}
		}
		if m.run(p, s, at) {
			return m.slots[:2*len(m.tree.names)+2]
		}
		if m.anchored {
			break
		}
		if m.leading != nil {
			// A later start within the run could only stop where this one already has.
			at = m.leading.chars.skip(s, at)
		}
	}
	return m.longestFound()
}

func (m *matcher) longestFound() []int {
	if len(m.best) == 0 {
		return nil
	}
	return m.best
}

// accept reports whether the match in m.slots ends the search.
func (m *matcher) accept() bool {
	length := m.slots[1] - m.slots[0]
	if m.notEmpty && length == 0 {
		return false
	}
	if m.longest && (len(m.best) == 0 || length > m.best[1]-m.best[0]) {
		m.best = append(m.best[:0], m.slots[:2*len(m.tree.names)+2]...)
	}
	return !m.longest
}

// tried marks a choice at a position, and reports whether it was marked already. What follows a
// choice depends also on how many of the enclosing loops have matched nothing in this round.
func (m *matcher) tried(in *inst, at int) bool {
	bit := (at-m.from)*m.thorough.rows + in.row
	for _, slot := range in.loops {
		if m.slots[slot] == at {
			bit++
		}
	}
	word, mask := &m.memo[bit/64], uint64(1)<<(bit%64)
	seen := *word&mask != 0
	*word |= mask
	return seen
}

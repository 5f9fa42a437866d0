package regex

import (
	"strings"
	"unicode/utf8"
)

// A frame is a way back: the instruction that left it says what at and floor mean.
type frame struct {
	pc    int
	at    int // the position reached; for opSave and opEnter, the slot's old value
	floor int // opRun gives back no further
}

// run reports whether a match starts at the given position. If not, and steps are left, it leaves the
// slots of the groups as they were.
func (m *matcher) run(p *program, s string, at int) bool {
	m.slots[0] = at
	m.stack = m.stack[:0]
	for pc := 0; ; {
		in := &p.insts[pc]
		next := in.next
		switch in.op {
		case opMatch:
			m.slots[1] = at
			if m.accept() {
				return true
			}
			at = -1
		case opText:
			if strings.HasPrefix(s[at:], in.text) {
				at += len(in.text)
			} else {
				at = -1
			}
		case opChar:
			if at < len(s) && s[at] < utf8.RuneSelf && in.chars.bytes[s[at]] {
				at++
			} else {
				at = in.chars.step(s, at)
			}
		case opRun:
			at = m.takeRun(in, pc, s, at)
		case opLazyRun:
			at = m.takeLazyRun(in, pc, s, at)
		case opSplit:
			switch {
			case m.memo != nil && m.tried(in, at):
				at = -1
			case at < len(s) && !in.follow.has(s[at]):
				next = in.alt
			default:
				m.stack = append(m.stack, frame{pc: pc, at: at})
			}
		case opJump:
		case opSave, opEnter:
			m.stack = append(m.stack, frame{pc: pc, at: m.slots[in.slot]})
			m.slots[in.slot] = at
		case opIfEmpty:
			if m.slots[in.slot] == at {
				next = in.alt
			}
		case opAnchor:
			if !m.holds(in.anchor, s, at) {
				at = -1
			}
		}
		m.steps--
		pc = next
		if at < 0 {
			pc, at = m.back(p, s)
			if at < 0 {
				return false
			}
		}
	}
}

// back returns the latest way not yet tried, or a negative position.
func (m *matcher) back(p *program, s string) (pc, at int) {
	for len(m.stack) > 0 && m.steps >= 0 {
		f := m.stack[len(m.stack)-1]
		m.stack = m.stack[:len(m.stack)-1]
		switch in := &p.insts[f.pc]; in.op {
		case opSplit:
			return in.alt, f.at
		case opRun:
			for at := f.at - 1; at >= f.floor; at-- {
				if in.follow.has(s[at]) && utf8.RuneStart(s[at]) {
					m.stack = append(m.stack, frame{f.pc, at, f.floor})
					return in.next, at
				}
			}
		case opLazyRun:
			if at := in.chars.step(s, f.at); at >= 0 {
				at = m.takeLazyRun(in, f.pc, s, at)
				if at >= 0 {
					return in.next, at
				}
			}
		default:
			m.slots[in.slot] = f.at
		}
	}
	return 0, -1
}

func (m *matcher) takeRun(in *inst, pc int, s string, at int) int {
	start := at
	for range in.min {
		next := in.chars.step(s, at)
		if next < 0 {
			m.steps -= at - start
			return -1
		}
		at = next
	}
	floor := at
	if in.max == unbounded {
		at = in.chars.skip(s, at)
	} else {
		for range in.max - in.min {
			next := in.chars.step(s, at)
			if next < 0 {
				break
			}
			at = next
		}
	}
	if at > floor && !in.final {
		m.stack = append(m.stack, frame{pc, at, floor})
	}
	m.steps -= at - start
	return at
}

func (m *matcher) takeLazyRun(in *inst, pc int, s string, at int) int {
	for at < len(s) && !in.follow.has(s[at]) {
		m.steps--
		at = in.chars.step(s, at)
		if at < 0 {
			return -1
		}
	}
	m.stack = append(m.stack, frame{pc: pc, at: at})
	return at
}

// step returns the position after the character at the given one, or -1 if that is no member.
func (t *charTable) step(s string, at int) int {
	switch {
	case at >= len(s):
	case t.bytes[s[at]]:
		return after(s, at)
	case s[at] >= utf8.RuneSelf:
		if r, size := utf8.DecodeRuneInString(s[at:]); t.wide.has(r) {
			return at + size
		}
	}
	return -1
}

// skip returns the position of the first character, from the given one on, that is no member.
func (t *charTable) skip(s string, at int) int {
	for {
		for at < len(s) && t.bytes[s[at]] {
			at++
		}
		if at == len(s) || s[at] < utf8.RuneSelf {
			return at
		}
		next := t.step(s, at)
		if next < 0 {
			return at
		}
		at = next
	}
}

func (m *matcher) holds(a anchor, s string, at int) bool {
	switch a {
	case textStart:
		return at == 0
	case textEnd:
		return at == len(s)
	case lastLineEnd:
		return at == len(s) || s[at:] == "\n"
	case lineStart:
		return at == 0 || s[at-1] == '\n' && at < len(s)
	case lineEnd:
		return at == len(s) || s[at] == '\n'
	case searchStart:
		return at == m.from
	}
	left, _ := utf8.DecodeLastRuneInString(s[:at])
	right, _ := utf8.DecodeRuneInString(s[at:])
	return (isWord(left) != isWord(right)) == (a == wordEdge)
}

func isWord(r rune) bool {
	if r < utf8.RuneSelf {
		return 'a' <= r|0x20 && r|0x20 <= 'z' || '0' <= r && r <= '9' || r == '_'
	}
	return r != utf8.RuneError && wordClass().has(r)
}

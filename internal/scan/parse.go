package scan

import "slices"

// parse appends the record at s.pos to b's tape and moves past it.
//
// It is one function with jumps, so that nesting costs neither calls nor stack.
// While a container is open, its Span holds its parent's place.
func (s *Scanner) parse(b *Batch) *Error {
	var (
		text     = s.text[:s.valid]
		tape     = b.Tape
		p        = s.pos
		root     = len(tape)
		open     = root
		depth    uint16
		seen     Flags // Dirty, once anything is
		keyStart int   // 0 outside an object
		keyLen   int
		flags    Flags
		kind     Kind
		end      int
		c        byte
		e        *Entry
	)
	s.keys.reset()

value:
	c = at(text, p)
	if c <= ' ' {
		p, c = s.skipSpace(text, p)
		seen |= Dirty
	}
	switch c {
	case '"':
		var f Flags
		end, f = stringEnd(text, p+1)
		if at(text, end) != '"' {
			return s.failInString(end)
		}
		kind, flags, end = String, flags|f, end+1
	case '{':
		kind = Object
	case '[':
		kind = Array
	default:
		var f Flags
		end, kind, f = scalarEnd(text, p)
		if end == p || !endsScalar[at(text, end)] && end < len(s.text) {
			return s.failInScalar(p, end)
		}
		flags |= f
	}
	seen |= flags
	// Field by field: building an Entry and copying it would stall on the copy.
	tape = slices.Grow(tape, 1)[:len(tape)+1]
	e = &tape[len(tape)-1]
	e.Start, e.End, e.Span, e.Depth, e.Kind, e.Flags = uint32(p), uint32(end), 1, depth, kind, flags
	e.KeyBack, e.KeyLen = 0, 0
	if keyStart > 0 {
		e.KeyBack, e.KeyLen = uint32(p-keyStart), uint32(keyLen)
	}
	flags, keyStart = 0, 0
	if kind < Array {
		p = end
		goto after
	}
	depth++
	if depth > MaxDepth {
		return tooDeep(p)
	}
	e.Span, open = uint32(open), len(tape)-1
	p++
	if at(text, p) <= ' ' {
		p, _ = s.skipSpace(text, p)
		seen |= Dirty
	}
	if kind == Array {
		if at(text, p) == ']' {
			goto closed
		}
		goto value
	}
	s.keys.open()
	if at(text, p) == '}' {
		goto closedObject
	}

key:
	c = at(text, p)
	if c <= ' ' {
		p, c = s.skipSpace(text, p)
		seen |= Dirty
	}
	if c != '"' {
		return s.fail(p, "a key in double quotes")
	}
	keyStart = p + 1
	p, flags = stringEnd(text, keyStart)
	if at(text, p) != '"' {
		return s.failInString(p)
	}
	keyLen = p - keyStart
	s.keys.add(text[keyStart:p], flags != 0)
	if flags != 0 {
		seen, flags = seen|flags, KeyEscaped
	}
	p++
	if at(text, p) != ':' {
		p, c = s.skipSpace(text, p)
		if c != ':' {
			return s.fail(p, "':' after the key")
		}
		seen |= Dirty
	}
	p++
	goto value

closedObject:
	s.keys.close()
closed:
	p++
	depth--
	e = &tape[open]
	e.End, e.Span, open = uint32(p), uint32(len(tape)-open), int(e.Span)

after:
	if depth == 0 {
		tape[root].Flags |= seen & Dirty
		b.Tape, s.pos = tape, p
		if s.keys.repeated {
			dropRepeats(&b.Doc, root)
		}
		return nil
	}
	c = at(text, p)
	if c <= ' ' {
		p, c = s.skipSpace(text, p)
		seen |= Dirty
	}
	switch inObject := tape[open].Kind == Object; {
	case c == ',' && inObject:
		p++
		goto key
	case c == ',':
		p++
		goto value
	case c == '}' && inObject:
		goto closedObject
	case inObject:
		return s.fail(p, "',' or '}'")
	case c == ']':
		goto closed
	}
	return s.fail(p, "',' or ']'")
}

// at returns text[p], or past the end a byte that JSON has no place for.
func at(text []byte, p int) byte {
	if uint(p) < uint(len(text)) {
		return text[p]
	}
	return 0
}

// skipSpace returns the place and value of the next byte that is not white space.
func (s *Scanner) skipSpace(text []byte, p int) (int, byte) {
	for ; p < len(text); p++ {
		switch c := text[p]; {
		case c == '\n' && !s.OneLine:
			s.line++
		case c != ' ' && c != '\t' && c != '\r':
			return p, c
		}
	}
	return p, 0
}

func (s *Scanner) failInString(p int) *Error {
	if at(s.text, p) != '\\' {
		return s.fail(p, "the rest of the string")
	}
	p++
	if at(s.text, p) != 'u' {
		return s.fail(p, `one of "\/bfnrtu after a backslash`)
	}
	for p++; isHex(at(s.text, p)); {
		p++
	}
	return s.fail(p, `four hex digits after \u`)
}

func (s *Scanner) failInScalar(start, end int) *Error {
	switch {
	case end == start:
		return s.fail(start, "a value")
	case s.text[end-1] == '0' && isDigit(s.text[end]):
		return syntaxError(end, "a number cannot have a leading zero")
	}
	return s.fail(end, "the end of the value")
}

package value

// These methods print an array or object piece by piece, with the bytes that Append would give for the whole.
// The depth of a value is the number of containers around it.

// AppendElementStart appends what comes before an element at this depth: a bracket or a comma.
func (f Format) AppendElementStart(dst []byte, depth int, first bool) []byte {
	mark := byte(',')
	if first {
		mark = '['
	}
	if f == (Format{}) {
		return append(dst, mark)
	}
	p := printer{Format: f, out: dst}
	p.punctuate(Value{t: tagArray}, mark)
	p.newline(depth)
	return p.out
}

// AppendElement appends v, which stands at this depth.
func (f Format) AppendElement(dst []byte, v Value, depth int) []byte {
	if f == (Format{}) {
		return AppendJSON(dst, v)
	}
	p := printer{Format: f, out: dst}
	p.value(v, depth)
	return p.out
}

// AppendArrayEnd appends what is left of an array at this depth after its elements, if it has any.
func (f Format) AppendArrayEnd(dst []byte, depth int, empty bool) []byte {
	p := printer{Format: f, out: dst}
	if empty {
		p.punctuate(Value{t: tagArray}, '[', ']')
	} else {
		p.newline(depth)
		p.punctuate(Value{t: tagArray}, ']')
	}
	return p.out
}

// AppendMemberStart appends what comes before the value of a member at this depth: a brace or a comma, and its name.
func (f Format) AppendMemberStart(dst []byte, name string, depth int, first bool) []byte {
	mark := byte(',')
	if first {
		mark = '{'
	}
	if f == (Format{}) {
		return append(AppendJSON(append(dst, mark), String(name)), ':')
	}
	p := printer{Format: f, out: dst}
	p.punctuate(Value{t: tagObject}, mark)
	p.newline(depth)
	p.name(name)
	return p.out
}

// AppendObjectEnd appends what is left of an object at this depth after its members, of which it has some.
func (f Format) AppendObjectEnd(dst []byte, depth int) []byte {
	if f == (Format{}) {
		return append(dst, '}')
	}
	p := printer{Format: f, out: dst}
	p.newline(depth)
	p.punctuate(Value{t: tagObject}, '}')
	return p.out
}

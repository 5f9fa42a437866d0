package value

// These methods print an array piece by piece, with the bytes that Append would give for the whole.
// The depth of a value is the number of arrays around it.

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

package cut

import (
	"io"
	"strconv"
)

// Events returns a Cutter whose records are jq's streaming form of r: [path, leaf] for each scalar
// and empty container, and [path] after the last member of any other. Each event is on the line of
// its token, but offsets count the events' text. Memory does not depend on the size of a value; a
// fault is an *Error.
func Events(r io.Reader, o Options) Cutter {
	e := &events{}
	e.init(r, o, e)
	return e
}

type events struct {
	walker
	path    []byte // the current path's members, as JSON, with commas between
	ends    []int  // len(path) after each member
	written int64
}

func (e *events) add(parts ...[]byte) {
	for _, part := range parts {
		e.write(part, e.written)
		e.written += int64(len(part))
	}
}

func (e *events) space(text []byte) {
	for i, c := range text {
		if c == '\n' {
			e.add(text[i : i+1])
		}
	}
}

// keep shortens the path to n members.
func (e *events) keep(n int) {
	e.ends, e.path = e.ends[:n], e.path[:0]
	if n > 0 {
		e.path = e.path[:e.ends[n-1]]
	}
}

func (e *events) member(key []byte, index int) {
	e.keep(len(e.stack) - 1)
	if len(e.path) > 0 {
		e.path = append(e.path, ',')
	}
	e.path = append(e.path, key...)
	if key == nil {
		e.path = strconv.AppendInt(e.path, int64(index), 10)
	}
	e.ends = append(e.ends, len(e.path))
}

func (e *events) value(byte) (whole bool, err error) {
	if len(e.path) > e.o.MaxRecord {
		return false, ErrTooLarge
	}
	return false, nil
}

func (e *events) leaf(text []byte) {
	e.add([]byte("[["), e.path, []byte("],"), text, []byte("]"))
}

func (e *events) closed(bracket byte, empty bool) error {
	if empty {
		e.leaf([]byte{bracket - 2, bracket})
		return nil
	}
	e.add([]byte("[["), e.path, []byte("]]"))
	e.keep(len(e.stack))
	return nil
}

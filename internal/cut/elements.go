package cut

import (
	"encoding/json"
	"errors"
	"io"
)

// A Step leads into a container: to Key in an object or, if Index is not negative, into an array.
type Step struct {
	Key   string
	Index int
}

// Elements returns a Cutter whose records are the elements of the array at path, in each top-level
// value of r. A block is a stretch of the input with the commas between elements blanked. All the
// other bytes are validated, in memory that does not depend on their number; a fault is an *Error.
func Elements(r io.Reader, path []Step, o Options) Cutter {
	e := &elements{path: path}
	e.init(r, o, e)
	return e
}

type elements struct {
	walker
	path    []Step
	matched int  // how many of the open containers are entered as path says
	inside  bool // the innermost container is the array
	found   bool // in this top-level value
	single  bool // the walk ends with the first top-level value

	offset, line int64 // where that value begins
}

func (e *elements) space(text []byte) {
	if e.inside && text[0] == ',' {
		e.write([]byte{' '}, e.o.Offset)
	} else if e.inside {
		e.write(text, e.o.Offset)
	}
}

func (e *elements) leaf(text []byte) {
	if e.inside {
		e.write(text, e.o.Offset)
	} else if len(e.stack) == 0 {
		e.handOutValue(text)
	}
}

// handOutValue makes a block of the top-level value that ends with last, and has no array.
func (e *elements) handOutValue(last []byte) {
	most := e.keep - 1
	text := append(e.passed, last...)
	head := text[:min(len(text), most)]
	e.out = Block{Slab: e.o.slab(head), Size: len(head), Offset: e.offset, Line: e.line, TooLarge: len(text) > most, NoArray: true}
	e.complete, e.keep = true, 0
}

func (e *elements) member(key []byte, index int) {
	level := len(e.stack) - 1
	e.matched = min(e.matched, level)
	if e.matched == level && level < len(e.path) && e.path[level].leadsTo(key, index) {
		e.matched++
	}
}

func (s Step) leadsTo(key []byte, index int) bool {
	if key == nil || s.Index >= 0 {
		return key == nil && s.Index == index
	}
	var name string
	return json.Unmarshal(key, &name) == nil && name == s.Key
}

func (e *elements) value(c byte) (whole bool, err error) {
	level := len(e.stack)
	if level == 0 {
		e.matched, e.found, e.offset, e.line = 0, false, e.o.Offset, e.o.Line
		if e.o.KeepNoArray {
			e.passed, e.keep = e.passed[:0], min(e.o.MaxRecord, HeadSize)+1
		}
	}
	switch {
	case e.inside || e.matched < level:
		return e.inside, nil
	case e.found:
		// The last of two equal keys would win, and the first's elements have already left.
		return false, errors.New("a key on the way to the array appears twice")
	case c != '[' && (c != '{' || level == len(e.path)):
		if !e.o.KeepNoArray {
			return false, ErrNoArray
		}
	case level == len(e.path):
		e.inside, e.found, e.keep = true, true, 0
	}
	return false, nil
}

func (e *elements) closed(bracket byte, _ bool) error {
	if e.inside {
		e.inside, e.complete = false, e.out.Slab != nil
	}
	switch {
	case len(e.stack) == 0 && e.found && e.single:
		e.err = io.EOF
	case len(e.stack) > 0 || e.found:
	case e.o.KeepNoArray:
		e.handOutValue([]byte{bracket})
	default:
		return ErrNoArray
	}
	return nil
}

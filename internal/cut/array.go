package cut

import (
	"bytes"
	"errors"
	"io"

	"github.com/weir-streams/weir/internal/scan"
)

// This file lets Records hand out a long record as the elements of one array in it.

// A LongArray asks [Records] to take some records apart. One is taken apart if the array at Path
// begins near its start and is still open after Size bytes, or if the record is longer than MaxRecord.
type LongArray struct {
	Path []Step
	Size int
}

// arrayReach is how near the start of a record such an array must begin. The way there is walked token
// by token, which is slow.
const arrayReach = 64 << 10

// ErrSpansLines is the fault of a record that is taken apart under Options.Lines, and has a newline in it.
var ErrSpansLines = errors.New("the record does not end on its line")

// A Part tells a block that belongs to a record which is taken apart. The zero Part is any other block.
type Part struct {
	// Elements says that the text is elements of the array, as [Elements] gives them.
	Elements bool
	// Last says that the block has no text and no Slab, and stands for the rest of the record.
	Last bool
	// Fault, in the last block, is what is wrong with the record. Its Line counts from the end of the
	// block before, which is on line 1.
	Fault *Error
	// Skipped is the number of newlines between the end of the block before and the text.
	Skipped int
}

// findArray returns where the first record of buf begins that is to be taken apart, or len(buf). Under
// Options.Lines, that is where its line begins.
func (c *records) findArray() int {
	long := c.o.LongArray
	if long == nil || c.skipping {
		return len(c.buf)
	}
	size := min(long.Size, c.o.MaxRecord)
	if len(c.buf) <= size || c.o.Offset == c.keptWhole && len(c.buf) <= c.o.MaxRecord {
		return len(c.buf)
	}
	at := LongRecord(c.buf, size)
	switch {
	case at == len(c.buf):
		return at
	case c.o.Lines && afterLastNewline(c.buf[:at]) > 0:
		return afterLastNewline(c.buf[:at])
	case !c.o.Lines && at > 0:
		return at
	case at > firstSolid(c.buf, 0): // it is not the first of its line
	case c.o.opensLongArray(c.buf[at:][:size]), c.o.overflows(c.buf[at:]):
		return 0
	}
	c.keptWhole = c.o.Offset
	return len(c.buf)
}

// opensLongArray reports whether the array begins near the start of head, and does not end in it.
func (o *Options) opensLongArray(head []byte) bool {
	e := o.walkRecord(nil, head[:min(len(head), arrayReach)], io.EOF)
	for !e.inside {
		if e.err != nil || e.pos == len(e.buf) || !e.step() {
			return false
		}
	}
	return scan.ContainerEnd(head[e.pos-len("["):]) == 0
}

// overflows reports whether text begins with an array or an object that is longer than MaxRecord.
func (o *Options) overflows(text []byte) bool {
	return len(text) > o.MaxRecord && text[0]|0x20 == '{' && scan.ContainerEnd(text[:o.MaxRecord]) == 0
}

// walkRecord returns a walk of the record that begins in buf and goes on in r, whose last error was readErr.
func (o *Options) walkRecord(r io.Reader, buf []byte, readErr error) *elements {
	e := &elements{path: o.LongArray.Path, single: true}
	e.walker = walker{o: *o, r: r, readErr: readErr, visitor: e, buf: buf}
	e.o.Line = 1
	return e
}

// nextPart is Next while a record is taken apart.
func (c *records) nextPart() (Block, error) {
	b, err := c.walk.Next()
	if c.o.Lines && c.walk.o.Line > 1 {
		if b.Slab != nil {
			b.Slab.Release()
		}
		err = &Error{Err: ErrSpansLines, Offset: c.o.Offset, Line: int64(c.walked) + 1}
	}
	if err == nil {
		b.Part = Part{Elements: true, Skipped: int(b.Line) - 1 - c.walked}
		b.Line, c.walked = 0, int(b.Line)-1+bytes.Count(b.Slab.Bytes, []byte{'\n'})
		return b, nil
	}
	w, walked := c.walk, c.walked
	c.walk, c.walked = nil, 0
	if fault, ok := errors.AsType[*Error](err); ok {
		fault.Line -= int64(walked)
		_, _ = c.end(io.EOF)
		return Block{Offset: fault.Offset, Part: Part{Last: true, Fault: fault}}, nil
	} else if err != io.EOF { //nolint:errorlint // a wrapped EOF is a failure
		return c.end(err)
	}
	rest := c.o.slab(w.buf[w.pos:])
	c.discard()
	c.slab, c.buf, c.err, c.o.Offset = rest, rest.Bytes, w.readErr, w.o.Offset
	if c.o.Stop > 0 { // what is left of the line goes with its start
		c.o.Stop = max(c.o.Stop, c.o.Offset+1)
	}
	return Block{Offset: c.o.Offset, Part: Part{Last: true, Skipped: int(w.o.Line) - 1 - walked}}, nil
}

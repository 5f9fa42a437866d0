package cut

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/weir-streams/weir/internal/scan"
)

// Faults that a walk can find, besides a *scan.Error in a token and a misplaced byte.
var (
	ErrUnfinished = errors.New("the input ends inside a value")
	ErrTooDeep    = fmt.Errorf("nested more than %d deep", scan.MaxDepth)
	ErrTooLarge   = errors.New("a key or value is too large")
	ErrNoArray    = errors.New("there is no array at the path")
)

// An Error is a fault in the bytes that Elements or Events walks through and does not hand out.
type Error struct {
	Err    error
	Offset int64
	Line   int64
	Text   []byte // a little of the input from there
}

func (e *Error) Error() string { return e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// A visitor turns the tokens of a walk into records, which it gives to walker.write.
type visitor interface {
	// space is white space, or a comma, between tokens.
	space(text []byte)
	// member starts a member of the innermost container: key is quoted, or nil in an array.
	member(key []byte, index int)
	// value is told the first byte of a value, and says whether to take the value whole and unchecked.
	value(c byte) (whole bool, err error)
	// leaf is a scalar, a string or a value taken whole.
	leaf(text []byte)
	// closed follows a container's closing bracket; the container is off the stack.
	closed(bracket byte, empty bool) error
}

// expectation is what the grammar allows next.
type expectation uint8

const (
	wantValue expectation = iota
	wantElement
	wantKey
	wantColon
	wantComma
	wantRest // of a value that the follower is in
)

type container struct {
	closer  byte
	members int
}

// A walker validates JSON of any size token by token, holding one token at a time.
type walker struct {
	o       Options // Offset and Line are those of buf[pos]
	r       io.Reader
	readErr error
	err     error
	visitor visitor

	buf      []byte
	pos      int
	stack    []container
	want     expectation
	whole    bool // the current value is taken whole
	dropping bool // and is too large
	follower follower
	scanner  scan.Scanner
	batch    scan.Batch

	// passed is a copy of the text that the walk has passed, up to keep bytes.
	passed []byte
	keep   int

	out      Block // being filled
	complete bool  // out is to be handed out before anything is added
}

func (w *walker) init(r io.Reader, o Options, v visitor) {
	o.Line = max(o.Line, 1)
	w.r, w.o, w.visitor, w.buf = r, o, v, make([]byte, 0, o.BlockSize)
}

func (w *walker) Next() (Block, error) {
	for w.err == nil && !w.complete && w.out.Size < w.o.BlockSize-w.o.BlockSize/16 {
		if w.pos < len(w.buf) && w.step() {
			continue
		}
		if w.readErr != nil {
			w.finish()
		} else if w.o.Eager && w.out.Slab != nil {
			break
		} else {
			if w.pos > 0 {
				w.buf, w.pos = w.buf[:copy(w.buf, w.buf[w.pos:])], 0
			}
			if w.o.cramped(w.buf) {
				w.buf = append(make([]byte, 0, w.o.roomFor(len(w.buf))), w.buf...)
			}
			w.buf, w.readErr = w.o.fill(w.r, w.buf)
		}
	}
	b := w.out
	w.out, w.complete = Block{}, false
	if b.Slab == nil {
		return b, w.err
	}
	return b, nil
}

// write appends text, which lies at offset, to the block being filled.
func (w *walker) write(text []byte, offset int64) {
	if w.out.Slab == nil {
		w.out = Block{Slab: w.o.Pool.Get(), Offset: offset, Line: w.o.Line}
	}
	w.out.Slab.Bytes = append(w.out.Slab.Bytes, text...)
	w.out.Size += len(text)
}

func (w *walker) finish() {
	w.err = w.readErr
	if w.err == io.EOF && (len(w.stack) > 0 || w.pos < len(w.buf)) { //nolint:errorlint // a wrapped EOF is a failure
		w.fail(ErrUnfinished)
	}
}

func (w *walker) fail(err error) {
	text := w.buf[w.pos:min(len(w.buf), w.pos+256)]
	text, _, _ = bytes.Cut(text, []byte{'\n'})
	w.err = &Error{Err: err, Offset: w.o.Offset, Line: w.o.Line, Text: bytes.Clone(text)}
}

func (w *walker) unexpected(c byte, want string) {
	w.fail(fmt.Errorf("invalid JSON: expected %s, found %+q", want, string([]byte{c})))
}

func (w *walker) pass(n int) {
	if room := w.keep - len(w.passed); room > 0 {
		w.passed = append(w.passed, w.buf[w.pos:w.pos+min(n, room)]...)
	}
	w.pos += n
	w.o.Offset += int64(n)
}

// passLines is pass for text that may hold newlines.
func (w *walker) passLines(n int) {
	w.o.Line += int64(bytes.Count(w.buf[w.pos:w.pos+n], []byte{'\n'}))
	w.pass(n)
}

// step takes one token, or fails. It returns false if it needs more input.
func (w *walker) step() bool {
	text := w.buf[w.pos:]
	c := text[0]
	if w.want == wantRest {
		return w.leaf(text)
	}
	if blank(c) {
		n := firstSolid(text, 1)
		w.visitor.space(text[:n])
		w.passLines(n)
		return true
	}
	if len(w.stack) == 0 {
		return w.topLevel(text)
	}
	top := &w.stack[len(w.stack)-1]
	switch {
	case c == top.closer && (w.want == wantComma || top.members == 0):
		w.close(*top)
	case w.want == wantComma && c == ',':
		w.visitor.space(text[:1])
		w.pass(1)
		w.want = top.next()
	case w.want == wantComma:
		w.unexpected(c, fmt.Sprintf("',' or '%c'", top.closer))
	case w.want == wantColon && c == ':':
		w.pass(1)
		w.want = wantValue
	case w.want == wantColon:
		w.unexpected(c, "':'")
	case w.want == wantKey && c == '"':
		return w.key(text, top)
	case w.want == wantKey:
		w.unexpected(c, "a key in double quotes")
	case w.want == wantElement:
		w.visitor.member(nil, top.members)
		top.members++
		w.value(c)
	default:
		w.value(c)
	}
	return true
}

func (c container) next() expectation {
	if c.closer == ']' {
		return wantElement
	}
	return wantKey
}

func (w *walker) topLevel(text []byte) bool {
	switch {
	case w.o.Seq && text[0] == recordSeparator:
		w.pass(1)
	case bytes.HasPrefix(text, []byte(byteOrderMark)):
		w.pass(len(byteOrderMark))
	case bytes.HasPrefix([]byte(byteOrderMark), text):
		return false
	default:
		w.value(text[0])
	}
	return true
}

func (w *walker) value(c byte) {
	opens := c == '[' || c == '{'
	if c >= 0x80 || endsScalar(c) && !opens && c != '"' {
		w.unexpected(c, "a value")
		return
	}
	var err error
	w.whole, err = w.visitor.value(c)
	switch {
	case err != nil:
		w.fail(err)
	case w.whole || !opens:
		w.want = wantRest
	case len(w.stack) == scan.MaxDepth:
		w.fail(ErrTooDeep)
	default:
		top := container{closer: c + 2} // as ASCII has it
		w.stack, w.want = append(w.stack, top), top.next()
		w.pass(1)
	}
}

func (w *walker) close(c container) {
	w.stack, w.want = w.stack[:len(w.stack)-1], wantComma
	if err := w.visitor.closed(c.closer, c.members == 0); err != nil {
		w.fail(err)
		return
	}
	w.pass(1)
}

func (w *walker) key(text []byte, top *container) bool {
	n, how := w.follower.follow(text)
	switch {
	case n > w.o.MaxRecord:
		w.fail(ErrTooLarge)
	case how == open:
		return false
	case w.check(text[:n]):
		w.visitor.member(text[:n], top.members)
		top.members++
		w.pass(n)
		w.want = wantColon
	}
	return true
}

func (w *walker) leaf(text []byte) bool {
	if n := w.joinContainers(text); n > 0 {
		w.takeLeaf(text[:n])
		return true
	}
	n, how := w.follower.follow(text)
	if how == open && w.follower.in == inScalar && w.readErr == io.EOF { //nolint:errorlint // a wrapped EOF is a failure
		how, w.follower = closed, follower{}
	}
	switch {
	case w.dropping || w.whole && n > w.o.MaxRecord:
		return w.drop(text[:n], how)
	case n > w.o.MaxRecord:
		w.fail(ErrTooLarge)
	case how == open:
		return false
	case w.whole && how == closed && !markInScalar(text[:n]) || w.check(text[:n]):
		w.takeLeaf(text[:n])
	}
	return true
}

func (w *walker) takeLeaf(text []byte) {
	w.visitor.leaf(text)
	w.passLines(len(text))
	w.want = wantComma
}

// joinContainers makes one leaf of the elements that text begins with, as far as they are whole containers
// (BenchmarkElements). It blanks the commas between them, and returns their length. Unlike the follower it
// cannot tell whether the end of a bad element is certain, so it leaves a walk alone that goes on after one.
func (w *walker) joinContainers(text []byte) (n int) {
	if w.follower != (follower{}) || text[0]|0x20 != '{' || w.o.KeepNoArray {
		return 0
	}
	text = text[:min(len(text), w.o.MaxRecord)]
	comma := 0
	scan.ContainerEnds(text, func(end int) bool {
		if comma > 0 {
			text[comma] = ' '
		}
		n, comma = end, firstSolid(text, end)
		next := firstSolid(text, comma+1)
		return next < len(text) && text[comma] == ',' && text[next]|0x20 == '{' && w.out.Size+n < w.o.BlockSize
	})
	return n
}

// markInScalar reports whether token is a scalar with a byte-order mark in it, which a scanner would
// take for space between records.
func markInScalar(token []byte) bool {
	return !endsScalar(token[0]) && bytes.Contains(token, []byte(byteOrderMark))
}

// drop passes over text, the next part of a whole value that is too large. The value's head becomes
// a block of its own.
func (w *walker) drop(text []byte, how outcome) bool {
	if !w.dropping {
		if w.out.Slab != nil {
			w.complete, w.follower = true, follower{}
			return true
		}
		w.out = w.o.refusal(text)
		w.complete, w.dropping = true, true
	}
	w.passLines(len(text))
	switch how {
	case open:
		w.follower.pos -= len(text)
	case closed:
		w.dropping, w.want = false, wantComma
	default:
		w.fail(errors.New("invalid JSON in an element that is too large"))
	}
	return true
}

// check validates one token, or fails the walk.
func (w *walker) check(token []byte) bool {
	if last := len(token) - 1; last > 0 && token[0] == '"' && token[last] == '"' && stringStop(token, 1) == last && utf8.Valid(token) {
		return true // most tokens, at a fraction of the cost of starting the scanner
	}
	w.scanner.Reset(token)
	err := w.scanner.ScanAll(&w.batch)
	if err == nil && len(w.batch.Source(0)) < len(token) {
		err = errors.New("invalid JSON: not a number, true, false or null")
	}
	if err != nil {
		w.fail(err)
	}
	return err == nil
}

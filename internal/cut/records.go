package cut

import (
	"bytes"
	"io"
	"math"

	"github.com/weir-streams/weir/stream"
)

// Records returns a Cutter whose records are the top-level values of r, or with Options.Lines its
// lines. Joined, its blocks are the input. Without Lines, a TooLarge block is the last.
func Records(r io.Reader, o Options) Cutter {
	if o.Eager || o.Line > 0 || o.LongArray != nil && min(o.LongArray.Size, o.MaxRecord) < o.BlockSize {
		o.FileSize = 0
	}
	return &records{o: o, r: r, skipping: o.MidLine, keptWhole: -1}
}

type records struct {
	o   Options // Offset and Line are those of buf
	r   io.Reader
	err error // of r, or what ends the input early

	slab     *stream.Slab // lends buf
	buf      []byte       // read and not handed out; starts between records
	searched int          // no cut is to be found by looking at buf[:searched] again
	follower follower     // in the record that starts buf
	skipping bool         // the rest of the line is not wanted
	lent     bool         // the end of buf was, so it is worth the search to leave no tail
	long     *stream.Pool // for blocks that a record stretches
	window   []byte       // for looks into o.File

	walk      *elements // of the record that is being taken apart, which has taken over buf
	walked    int       // newlines in that record, up to the end of its last block
	keptWhole int64     // the offset of the last long record that had no long array
}

func (c *records) Next() (Block, error) {
	if c.walk != nil {
		return c.nextPart()
	}
	for {
		if c.skipping {
			c.skip()
		}
		if c.o.Stop > 0 && c.o.Offset >= c.o.Stop {
			return c.end(io.EOF)
		}
		if b, ok := c.leaveInFile(); ok {
			return b, nil
		}
		n, array := c.cut(), c.findArray()
		if array == 0 && len(c.buf) > 0 {
			c.walk = c.o.walkRecord(c.reader(), c.buf, c.err)
			return c.nextPart()
		} else if array < n {
			n, c.follower = array, follower{}
		}
		if n > 0 {
			return c.take(n), nil
		}
		if c.tooLarge() {
			return c.refuse(), nil
		}
		if c.err != nil {
			return c.end(c.err)
		}
		c.lent = c.borrow()
		if c.lent {
			continue
		}
		if c.slab == nil {
			c.slab = c.o.Pool.Get()
			c.buf = c.slab.Bytes
		}
		if c.o.cramped(c.buf) {
			c.grow()
		}
		c.buf, c.err = c.o.fill(c.reader(), c.buf)
	}
}

// reader returns what comes after buf.
func (c *records) reader() io.Reader {
	if c.o.File == nil {
		return c.r
	}
	at := c.o.Offset + int64(len(c.buf))
	return io.NewSectionReader(c.o.File, at, math.MaxInt64-at)
}

// borrow adds what Options.Lend gives to buf, and reports whether there was anything.
func (c *records) borrow() bool {
	if c.o.Lend == nil {
		return false
	}
	lent := c.o.Lend()
	switch {
	case lent == nil:
		return false
	case len(c.buf) == 0:
		c.discard()
		c.slab, c.buf = lent, lent.Bytes
		return true
	case cap(c.buf)-len(c.buf) < len(lent.Bytes):
		c.grow()
	}
	c.buf = append(c.buf, lent.Bytes...)
	lent.Release()
	return true
}

// grow moves buf to a larger slab. Long records tend to come in a row, so the size that served the
// last one is tried first, and its slabs are used again.
func (c *records) grow() {
	if size := c.o.roomFor(len(c.buf)); c.long == nil || c.long.Size < size {
		c.long = &stream.Pool{Size: size, Poison: c.o.Pool.Poison}
	}
	larger := c.long.Get()
	c.buf = append(larger.Bytes, c.buf...)
	c.slab.Release()
	c.slab = larger
}

func (c *records) end(err error) (Block, error) {
	c.discard()
	c.err, c.o.FileSize = err, 0
	return Block{}, err
}

// leaveInFile cuts the next block without reading it.
func (c *records) leaveInFile() (Block, bool) {
	if len(c.buf) > 0 || c.skipping {
		return Block{}, false
	}
	end := c.o.Offset + int64(c.o.BlockSize)
	if end > c.o.FileSize || c.o.Stop > 0 && end > c.o.Stop {
		return Block{}, false
	}
	// One page serves ordinary records; the wider look serves long ones.
	for _, width := range [...]int{4 << 10, 64 << 10} {
		width = min(width, c.o.BlockSize)
		if cap(c.window) < width {
			c.window = make([]byte, width)
		}
		window := c.window[:width]
		if n, _ := c.o.File.ReadAt(window, end-int64(width)); n < width {
			break // reading the block will meet the same error
		}
		if n := c.boundary(window); n > 0 {
			b := Block{Offset: c.o.Offset, Size: c.o.BlockSize - width + n}
			c.o.Offset += int64(b.Size)
			return b, true
		}
	}
	return Block{}, false
}

func (c *records) boundary(text []byte) int {
	if c.o.Lines {
		return afterLastNewline(text)
	}
	return lastBoundary(text)
}

// cut returns how much of buf can be handed out.
func (c *records) cut() int {
	n := len(c.buf)
	if c.searched == n && c.err == nil && !c.o.Eager && n <= c.o.MaxRecord {
		return 0 // the next fill will most likely settle the tail without following it
	}
	if c.err != io.EOF { //nolint:errorlint // a wrapped EOF is a failure, not the end
		n = c.boundary(c.buf[c.searched:])
		if n > 0 {
			n += c.searched
			c.follower = follower{}
		}
		c.searched = len(c.buf)
		if !c.o.Lines && (n == 0 || c.o.Eager || c.lent || c.err != nil) {
			n = c.follow(n)
		}
	}
	if last := c.o.Stop - 1 - c.o.Offset; c.o.Stop > 0 && last < int64(n) {
		if i := bytes.IndexByte(c.buf[last:n], '\n'); i >= 0 {
			n = int(last) + i + 1
		}
	}
	return n
}

// follow returns the index of the first unfinished record of buf at or after i, or len(buf).
func (c *records) follow(i int) int {
	start, end := -1, 0 // of the first record whose line has not ended
	for i < len(c.buf) {
		if c.buf[i] == '\n' {
			start = -1
		}
		if blank(c.buf[i]) || c.o.Seq && c.buf[i] == recordSeparator {
			i++
			continue
		}
		n, how := c.follower.follow(c.buf[i:])
		if how == open {
			break
		}
		if start < 0 {
			start, end = i, i+n
		}
		i += n
	}
	if c.o.AwaitNewline && start >= 0 && c.err == nil && len(c.buf)-start <= c.o.MaxRecord &&
		len(c.buf)-end < NewlineReach && bytes.IndexByte(c.buf[end:], '\n') < 0 {
		c.follower = follower{}
		return start
	}
	return i
}

// take hands out buf[:n].
func (c *records) take(n int) Block {
	b := Block{Slab: c.slab, Size: n, Offset: c.o.Offset, Line: c.o.Line}
	b.Slab.Bytes = c.buf[:n]
	if c.long != nil && cap(c.buf) >= c.long.Size && c.o.roomFor(4*len(c.buf)) < c.long.Size {
		c.long = nil // or short blocks would each hold a slab that a long one has filled
	}
	tail := c.buf[n:]
	if c.o.FileSize > c.o.Offset+int64(len(c.buf)) && c.err == nil {
		// Reading the tail again costs less than copying the blocks after it.
		c.slab, c.buf, c.follower = nil, nil, follower{}
	} else if len(tail) > 0 {
		c.slab = c.o.slab(tail)
		c.buf = c.slab.Bytes
	} else {
		c.slab, c.buf = nil, nil
	}
	c.searched = len(c.buf)
	c.o.Offset += int64(n)
	if c.o.Line > 0 {
		c.o.Line += int64(bytes.Count(b.Slab.Bytes, []byte{'\n'}))
	}
	return b
}

// discard drops buf.
func (c *records) discard() {
	if c.slab != nil {
		c.slab.Bytes = c.buf
		c.slab.Release()
	}
	c.slab, c.buf, c.searched, c.follower = nil, nil, 0, follower{}
}

// tooLarge reports whether buf, in which there is no cut, is past the limit.
func (c *records) tooLarge() bool {
	if c.o.Lines {
		return len(TrimLineEnd(c.buf)) > c.o.MaxRecord
	}
	return len(c.buf) > c.o.MaxRecord
}

func (c *records) refuse() Block {
	b := c.o.refusal(c.buf)
	c.o.Offset += int64(len(c.buf))
	c.discard()
	c.skipping = c.o.Lines
	if !c.skipping {
		c.err, c.o.FileSize = io.EOF, 0
	}
	return b
}

// skip drops what buf holds of the current line.
func (c *records) skip() {
	n := len(c.buf)
	if i := bytes.IndexByte(c.buf, '\n'); i >= 0 {
		n, c.skipping = i+1, false
		if c.o.Line > 0 {
			c.o.Line++
		}
	}
	c.o.Offset += int64(n)
	c.buf, c.searched = c.buf[:copy(c.buf, c.buf[n:])], 0
}

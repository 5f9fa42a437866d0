// Package cut divides a byte stream into blocks of whole JSON records, so that the blocks can be
// validated and worked on independently. It does not validate what it hands out.
//
// Cuts are proven, not guessed. A raw newline cannot be in a string, and inside a container the end
// of one value is never followed by the start of another. So a newline between such an end and such
// a start separates records in any valid input, and in invalid input the record before it is an
// error wherever the cut falls. Only where no such newline is at hand is the nesting followed.
package cut

import (
	"io"

	"github.com/weir-streams/weir/stream"
)

// HeadSize is the most that a Block holds of a record that is too large.
const HeadSize = 1 << 20

// NewlineReach is how far past a record Options.AwaitNewline waits for the end of its line.
const NewlineReach = 4 << 10

// A Cutter hands out the blocks of one input, in order.
type Cutter interface {
	// Next blocks until it has at least one record or some white space, and then returns without
	// reading further than Options allow. The end is io.EOF. Any other
	// error comes after every record that was whole before it, and is final.
	Next() (Block, error)
}

// A Block is whole records and the white space around them.
type Block struct {
	// Slab holds the text, and is the caller's to release. It is nil if the block was left in
	// Options.File, as the Size bytes at Offset.
	Slab   *stream.Slab
	Size   int
	Offset int64
	Line   int64 // on which the text starts, from 1; 0 if lines are not counted

	// TooLarge says that the text is only the head of one record that is longer than MaxRecord, whose
	// rest is passed over. A record that long can also lie inside an ordinary block, though only
	// in one that is itself longer than MaxRecord.
	TooLarge bool

	// NoArray says that the text is one top-level value in which the path of Elements leads to no array.
	// With TooLarge, it is the head of such a value.
	NoArray bool

	Part Part
}

// Options configure a Cutter. Pool, BlockSize and MaxRecord are required.
type Options struct {
	Pool      *stream.Pool
	BlockSize int
	MaxRecord int
	Seq       bool // RS is white space

	// Eager says that a Read may wait for long, so what has arrived is handed out before each one.
	// Otherwise blocks are filled.
	Eager bool

	Offset int64 // of the reader's first byte
	Line   int64 // of the reader's first byte, from 1; 0 spares Records the counting

	// KeepNoArray makes Elements hand out a value that has no array at the path, instead of failing.
	KeepNoArray bool

	// The rest is for Records alone.

	// AwaitNewline keeps a record in one block with the end of its line, if that is near.
	AwaitNewline bool
	// Lines says that no record spans lines. The limit then applies to a line, and a TooLarge block
	// stands for a whole line, with its newline.
	Lines bool
	// MidLine, with Lines, passes over everything up to and including the first newline.
	MidLine bool
	// Stop, with Lines and if not 0, ends the input before the first line that begins at or after it.
	Stop int64

	// LongArray, if set, says which records are taken apart. Lines must not be counted.
	LongArray *LongArray

	// Lend, if set, is asked before each read. It returns nil, or the reader's next bytes in a slab that
	// holds at most BlockSize. One that ends between records becomes a block without being copied.
	Lend func() *stream.Slab

	// File is read in place of the reader. Blocks within its first FileSize bytes are left there
	// whenever a look near their end proves a cut. With Eager or Line, none is.
	File     io.ReaderAt
	FileSize int64
}

// slab returns a slab that holds a copy of text.
func (o *Options) slab(text []byte) *stream.Slab {
	s := o.Pool.Get()
	s.Bytes = append(s.Bytes, text...)
	return s
}

// refusal returns the TooLarge block for the record that text starts.
func (o *Options) refusal(text []byte) Block {
	head := text[:min(len(text), o.MaxRecord, HeadSize)]
	return Block{Slab: o.slab(head), Size: len(head), Offset: o.Offset, Line: o.Line, TooLarge: true}
}

// cramped reports whether buf has too little room for a fill.
func (o *Options) cramped(buf []byte) bool { return cap(buf)-len(buf) < (o.BlockSize+1)/2 }

// roomFor returns the capacity for a buffer that is to take n bytes and a fill. There are few sizes,
// far apart: a page costs nothing until it is written, whereas each outgrown buffer has been.
func (o *Options) roomFor(n int) int {
	size := 4 * o.BlockSize
	for size < n+o.BlockSize && size < o.MaxRecord/8 {
		size *= 4
	}
	if size < n+o.BlockSize {
		size = max(n, o.MaxRecord) + 2*o.BlockSize
	}
	return size
}

// fill appends up to a block's worth of r to buf, which is not cramped.
func (o *Options) fill(r io.Reader, buf []byte) ([]byte, error) {
	room := buf[len(buf):min(cap(buf), len(buf)+o.BlockSize)]
	n := 0
	for empty := 0; n < len(room) && (n == 0 || !o.Eager); {
		m, err := r.Read(room[n:])
		n += m
		empty++
		if m > 0 {
			empty = 0
		} else if empty == 100 && err == nil {
			err = io.ErrNoProgress
		}
		if err != nil {
			return buf[:len(buf)+n], err
		}
	}
	return buf[:len(buf)+n], nil
}

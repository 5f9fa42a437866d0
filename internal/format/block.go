package format

import (
	"bytes"
	"fmt"
	"unicode/utf8"

	"github.com/weir-streams/weir/internal/cut"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/stream"
)

var newline = []byte{'\n'}

// A Block is whole records of one file, or a few whole files, on their way to a worker.
type Block struct {
	// These are the splitter's.

	Slab   *stream.Slab // holds the text, unless InFile; nil if the block has none
	InFile bool         // the text was left in the file, which is Random, for the worker to read
	Offset int64        // in the file's text. A run that resumes after the block starts at Offset+Size.
	Size   int
	Line   int64 // on which the text starts, from 1; 0 if the splitter does not count lines
	Stored int64 // how far the stored file has been read when the block is done
	// TooLarge says that the text is only the head of one record that is over the limit.
	TooLarge bool
	// MidRecord says that a record which began in the block goes on after it, so no run can resume there.
	MidRecord bool
	// Swollen, unless it is 0, is about how much memory the records take, which is far more than a block
	// of the usual size would. The block then counts as Long.
	Swollen int
	// Detail is whatever else the format's decoder needs, such as the header of a table.
	Detail any

	// The rest is the Reader's.

	File    *input.File
	EndFile bool  // the block has no records, and marks the end of its file
	Done    int64 // stored bytes of all the run's files, up to its end

	reader    *Reader
	format    Format
	text      *input.Text // held open, if InFile
	parts     []part      // if it is Shared
	serial    int64       // its place among the run's blocks, from 1
	mayIdle   bool        // the next block may be long in coming
	entries   int         // for a long block, the most that its tape can have; else 0
	tapeTaken bool        // a batch has been given room for them
}

// FromCut returns a block of package cut, of the given text, as a splitter's.
func FromCut(b cut.Block, text *input.Text) Block {
	stored := text.StoredOffset()
	if text.Plain() {
		stored = b.Offset + int64(b.Size)
	}
	return Block{
		Slab: b.Slab, InFile: b.Slab == nil, Offset: b.Offset, Size: b.Size, Line: b.Line,
		Stored: stored, TooLarge: b.TooLarge,
	}
}

// Serial returns the block's place among those of the run, from 1.
func (b *Block) Serial() int64 { return b.serial }

// Long reports whether a record has stretched the block well past the usual size.
func (b *Block) Long() bool { return b.entries > 0 }

// Idle reports whether no block follows yet, and the next may be long in coming.
func (b *Block) Idle() bool { return b.mayIdle && b.serial == b.reader.issued.Load() }

// Delivered makes room for further blocks. Call it once, when the block's results are written.
func (b *Block) Delivered() { b.reader.room.release(b) }

// A BadRecord is a record that cannot be decoded, or that a program failed on. A worker does not know
// how many lines the blocks before its own have, so its line is not final until Resolve.
type BadRecord struct {
	fault.RecordError
	Below    int64 // lines from the record's first to its bad byte
	Repeated bool  // an earlier run of a follower has had the record too
	relative bool  // Line counts from the first of the block
}

// Bad describes the record that begins at index at of b's text, after the given number of newlines.
func (b *Block) Bad(at, newlines int, record []byte, cause fault.Cause, err error) *BadRecord {
	return &BadRecord{
		RecordError: fault.RecordError{
			File: b.File.Label, Line: max(b.Line, 1) + int64(newlines), Offset: b.Offset + int64(at),
			Cause: cause, Err: err, Record: bytes.Clone(record),
		},
		relative: b.Line == 0, Repeated: b.File.Repeated,
	}
}

// Resolve completes the record, given the lines of its file before its block, which are unknown if negative.
func (r *BadRecord) Resolve(linesBefore int64) *fault.RecordError {
	switch {
	case r.relative && linesBefore < 0:
		r.Line = 0
	case r.relative:
		r.Line += linesBefore
	}
	if r.Below > 0 && r.Line > 0 {
		r.Err = fmt.Errorf("%w (on line %d)", r.Err, r.Line+r.Below)
	}
	return &r.RecordError
}

// Oversized is Bad for a record that is longer than limit. It keeps only the record's start.
func (b *Block) Oversized(at, newlines int, record []byte, limit int) *BadRecord {
	bad := b.Bad(at, newlines, beginning(record, min(limit, input.HeadSize)), fault.CauseTooLarge, fault.TooLarge("the record", limit))
	bad.Cut = true
	return bad
}

// beginning returns at most n bytes of text, and no part of a character at their end.
func beginning(text []byte, n int) []byte {
	text = text[:min(n, len(text))]
	for i := len(text) - 1; i >= 0 && i > len(text)-utf8.UTFMax; i-- {
		if utf8.RuneStart(text[i]) && !utf8.FullRune(text[i:]) {
			return text[:i]
		}
	}
	return text
}

package format

import (
	"bytes"

	"github.com/weir-streams/weir/internal/cut"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/scan"
	"github.com/weir-streams/weir/internal/vector"
)

// A Batch is valid records of one block. A decoder reuses its slices.
type Batch struct {
	Scanned scan.Batch
	// Strings says that each record is a string, whose characters the tape locates, with no quotes
	// around them or escapes in them.
	Strings bool

	// Rows, if not nil, are the records, and Scanned is not used. They are made from the columns of Table.
	// RowLines has the line of each, counted from LinesBefore.
	Rows     []value.Value
	RowLines []int32
	Table    *vector.Table
	Builder  *vector.Builder // holds the memory of Rows

	// Where the records came from. If Origins is empty, Scanned.Text is a stretch of the block's
	// own text, which begins at Start, after LinesBefore newlines.
	Block       *Block
	Start       int
	LinesBefore int
	Origins     []Origin // one for each record, from a decoder that writes Scanned.Text itself

	// Written is the buffer of such a decoder, since Scanned.Text may be left pointing into a block.
	Written []byte

	spare scan.Doc // the buffers of a fieldDecoder
}

// An Origin is a record as it stood in its block.
type Origin struct {
	Text        []byte
	Start       int
	LinesBefore int
	Repeated    bool // as in a BadRecord
}

// Len returns the number of records.
func (b *Batch) Len() int { return b.Values().Len() }

// Values returns the records of a batch that are not Strings.
func (b *Batch) Values() value.Batch { return value.Batch{Scanned: &b.Scanned, Rows: b.Rows} }

// AppendJSON appends record i, spelled as it was if it was JSON. It must not be one of Strings.
func (b *Batch) AppendJSON(dst []byte, i int) []byte {
	if b.Rows != nil {
		return value.AppendJSON(dst, b.Rows[i])
	}
	return append(dst, b.Scanned.Source(i)...)
}

// Value returns record i, as a view that is valid while the batch and its block's text are.
func (b *Batch) Value(i int) value.Value {
	if b.Strings {
		return value.View(b.Scanned.Source(i))
	}
	return b.Values().At(i)
}

func (b *Batch) origin(i int) Origin {
	if b.Rows != nil {
		return Origin{Text: b.AppendJSON(nil, i), LinesBefore: b.LinesBefore + int(b.RowLines[i])}
	}
	if len(b.Origins) > 0 {
		return b.Origins[i]
	}
	return Origin{Text: b.Scanned.Source(i), Start: b.Start + b.Scanned.Offset(i), LinesBefore: b.LinesBefore + int(b.Scanned.Records[i].Line)}
}

// Bad describes record i as one that failed.
func (b *Batch) Bad(i int, cause fault.Cause, err error) *BadRecord {
	o := b.origin(i)
	bad := b.Block.Bad(o.Start, o.LinesBefore, o.Text, cause, err)
	bad.Repeated = bad.Repeated || o.Repeated
	return bad
}

// LineNumber is jq's input_line_number at record i: the newlines that jq has read when it has the
// record. It reads a line at a time, in chunks of 4 KiB. The splitter must count lines.
func (b *Batch) LineNumber(i int) int {
	if b.Rows != nil {
		return int(b.Block.Line) + b.LinesBefore + int(b.RowLines[i])
	}
	o := b.origin(i)
	n := int(b.Block.Line) - 1 + o.LinesBefore + bytes.Count(o.Text, newline)
	if len(b.Origins) > 0 {
		return n + 1
	}
	rest := b.Scanned.Text[b.Scanned.Offset(i)+len(o.Text):]
	if bytes.Contains(rest[:min(len(rest), cut.NewlineReach)], newline) {
		n++
	}
	return n
}

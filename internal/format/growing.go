package format

import (
	"bytes"
	"context"

	"github.com/weir-streams/weir/internal/cut"
	"github.com/weir-streams/weir/internal/input"
)

// A Spanning is a Format whose records may span lines, so that a newline does not show that one is whole.
type Spanning interface {
	// WholeRecords returns how many bytes at the start of p.Text are whole records, up to a newline.
	WholeRecords(p input.Piece) int
}

// WholeRecords returns how many bytes at the start of p.Text are whole records in the format of its
// file, up to a newline. p.Text starts between records, and may end anywhere.
func (r *Reader) WholeRecords(p input.Piece) int {
	text, _ := p.File(0).Open(context.Background()) // it is open already, and holds nothing
	if format, ok := r.formatOf(text).(Spanning); ok {
		return format.WholeRecords(p)
	}
	return cut.WholeLines(p.Text)
}

// A Headed is a Format whose files begin with a header.
type Headed interface {
	// Header returns the header with which p.Start begins, and its columns, or nothing if there is none.
	Header(p input.Piece) (text []byte, columns []string)
}

// Header is that of the format of p's file, if it is Headed.
func (r *Reader) Header(p input.Piece) (text []byte, columns []string) {
	p.Offset = 1                                      // so that the format is chosen by p.Start
	opened, _ := p.File(0).Open(context.Background()) // it is open already, and holds nothing
	if format, ok := r.formatOf(opened).(Headed); ok {
		return format.Header(p)
	}
	return nil, nil
}

// WholeRecords implements Spanning.
func (j *JSON) WholeRecords(p input.Piece) int {
	if j.Diverting {
		return cut.WholeLines(p.Text)
	}
	return cut.WholeValues(p.Text, j.Seq)
}

// Blank reports whether b is sure to hold no record.
func (b *Block) Blank() bool {
	if _, lines := b.format.(*Lines); lines || b.Slab == nil || b.TooLarge {
		return b.EndFile
	}
	return len(bytes.TrimLeft(b.Slab.Bytes, " \t\r\n")) == 0
}

// Discard frees a Blank block, in place of a visit and Delivered.
func (b *Block) Discard() {
	if b.Slab != nil {
		b.Slab.Release()
	}
	b.Delivered()
}

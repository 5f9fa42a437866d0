package lake

import (
	"encoding/binary"

	"github.com/weir-streams/weir/internal/format/parquet/shred"
	"github.com/weir-streams/weir/internal/format/table"
	"github.com/weir-streams/weir/internal/shape"
	"github.com/weir-streams/weir/internal/sink"
)

// The text of a sink.Chunk on its way to a Sink is a series of frames, so that it can be cut back to the
// end of any result. A frame begins with one of these bytes. After rowFrame come the sizes of the row, of
// the id of its partition and of its key, in eight bytes, two and four, and then those three.
const (
	rowFrame  = 'r'
	endFrame  = 'e' // of a record
	rowHeader = 1 + 8 + 2 + 4
)

// A frame is one result, or the end of a record.
type frame struct {
	isRow               bool
	row, partition, key []byte
}

// cutFrame returns the first frame of text, and its size.
func cutFrame(text []byte) (_ frame, size int) {
	if text[0] == endFrame {
		return frame{}, 1
	}
	rowEnd := rowHeader + int(binary.LittleEndian.Uint64(text[1:]))
	partitionEnd := rowEnd + int(binary.LittleEndian.Uint16(text[9:]))
	size = partitionEnd + int(binary.LittleEndian.Uint32(text[11:]))
	return frame{true, text[rowHeader:rowEnd], text[rowEnd:partitionEnd], text[partitionEnd:size]}, size
}

// packed is the Detail of a sink.Chunk that is ready for a Writer.
type packed struct {
	lead    lead // until the chunk has it
	chunk   Chunk
	columns *shape.Shape // that the rows of a table may have added
}

// unframe adds the rows in the text of c to its Detail. The sorter may be nil unless they are those of a table.
func unframe(c *sink.Chunk, sorter *shred.Sorter) *packed {
	p, ok := c.Detail.(*packed)
	if !ok {
		p = new(packed)
		c.Detail = p
	}
	p.chunk.Reset()
	text := table.AfterFragment(p.lead.fragment, c.Text)
	p.chunk.begin(&p.lead, sorter)
	for len(text) > 0 {
		f, size := cutFrame(text)
		if f.isRow {
			p.chunk.Add(f.row, f.partition)
		} else {
			p.chunk.EndRecord()
		}
		text = text[size:]
	}
	return p
}

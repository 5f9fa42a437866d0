package format

import (
	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/stream"
)

// Held are records of one file that have been read before, and were held as JSON, one on each line.
type Held struct {
	Label string
	Slab  *stream.Slab
	Lines []int64 // of the records, in their file
}

// Held sends such records, with the lines that they had. done is as in a Block.
func (f Feed) Held(h Held, done int64) error {
	file := &input.File{Label: h.Label}
	return f.Block(heldJSON{}, &Block{Slab: h.Slab, Size: len(h.Slab.Bytes), Line: 1, Detail: h.Lines, File: file, Done: done})
}

// heldJSON is the format of a block of Held records.
type heldJSON struct{ ofNoFile }

func (heldJSON) NewDecoder(sizes Sizes) Decoder { return heldDecoder{new(JSON).NewDecoder(sizes)} }

type heldDecoder struct{ Decoder }

func (d heldDecoder) Next(b *Batch) (*BadRecord, error) {
	lines := b.Block.Detail.([]int64)
	bad, err := d.Decoder.Next(b)
	if bad != nil {
		bad.Line = lines[bad.Line-1]
	}
	if bad != nil || err != nil {
		return bad, err
	}
	origins := b.Origins
	for i := range b.Len() {
		o := b.origin(i)
		o.LinesBefore = int(lines[o.LinesBefore]) - 1
		origins = append(origins, o)
	}
	b.Origins = origins
	return nil, nil
}

// Whence returns the line on which record i begins, in a block that knows its own, and whether it is
// Repeated, as a BadRecord can be.
func (b *Batch) Whence(i int) (line int64, repeated bool) {
	o := b.origin(i)
	return max(b.Block.Line, 1) + int64(o.LinesBefore), o.Repeated || b.Block.File.Repeated
}

// Live reports whether b has records of a pipe or the like.
func (b *Block) Live() bool { return b.mayIdle && !b.EndFile }

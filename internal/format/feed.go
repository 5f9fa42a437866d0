package format

import (
	"cmp"
	"context"
	"io"

	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/join"
	"github.com/weir-streams/weir/stream"
)

// A Feed takes the input of a source that has more than files to give, and sends it on as blocks. Its
// methods block while there is no room for those.
type Feed struct {
	ctx    context.Context //nolint:containedctx // that of the stream
	reader *Reader
	emit   func(*Block) error
}

// Feed is Blocks for all that fill gives to a Feed, on a goroutine of its own.
func (r *Reader) Feed(fill func(context.Context, Feed) error) stream.Stream[*Block] {
	return stream.Buffer(func(ctx context.Context, emit func(*Block) error) error {
		err := fill(ctx, Feed{ctx, r, emit})
		return cmp.Or(r.sendGathered(ctx, emit), err) // a failure comes after the files before it
	}, QueuedBlocks)
}

// File reads a file.
func (f Feed) File(file *input.File) error { return f.reader.readFile(f.ctx, file, f.emit) }

// Block sends a block that the caller has made for a format's decoder, with its File and Done set, as all
// of that file.
func (f Feed) Block(format Format, b *Block) error {
	b.format = format
	if err := f.reader.send(f.ctx, b, f.emit); err != nil {
		return err
	}
	return f.End(b.File, b.Done)
}

// End sends only the end of a file. done is as in a Block.
func (f Feed) End(file *input.File, done int64) error {
	return f.reader.send(f.ctx, &Block{File: file, EndFile: true, Done: done, mayIdle: true}, f.emit)
}

// Slab returns an empty slab for the text of a block.
func (r *Reader) Slab() *stream.Slab { return r.sizes.Slabs.Get() }

// Joined sends records that the caller has joined, whose text is in slab. shift leads from their offsets
// to those of the file, and done is as in a Block.
func (f Feed) Joined(format *Joined, file *input.File, slab *stream.Slab, records []join.Record, shift, done int64) error {
	detail := &joined{records: records, shift: shift}
	return f.Block(format, &Block{Slab: slab, Size: len(slab.Bytes), Line: 1, Detail: detail, File: file, Done: done})
}

// Bad sends bad records that the caller has found, which are complete. done is as in a Block.
func (f Feed) Bad(records []*BadRecord, done int64) error {
	return f.Block(badRecords{}, &Block{Detail: records, File: &input.File{Label: records[0].File}, Done: done})
}

// ofNoFile is the part of a Format that only a Feed makes blocks of.
type ofNoFile struct{}

func (ofNoFile) Claims(*input.Text) bool                                     { return false }
func (ofNoFile) Split(context.Context, *input.Text, Sizes) (Splitter, error) { return Empty{}, nil }

// badRecords is the format of a block whose Detail is bad records.
type badRecords struct{ ofNoFile }

func (badRecords) NewDecoder(Sizes) Decoder { return new(badDecoder) }

type badDecoder struct{ left []*BadRecord }

func (d *badDecoder) Reset(b *Block, _ []byte, _ bool) { d.left = b.Detail.([]*BadRecord) }
func (d *badDecoder) Lines() int                       { return 0 }

func (d *badDecoder) Next(*Batch) (*BadRecord, error) {
	if len(d.left) == 0 {
		return nil, io.EOF
	}
	bad := d.left[0]
	d.left = d.left[1:]
	return bad, nil
}

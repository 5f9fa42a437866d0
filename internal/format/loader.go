package format

import (
	"errors"
	"io"
	"slices"

	"github.com/weir-streams/weir/internal/store"
)

// A Loader takes one block after another to its records, on one goroutine. The zero value is ready.
type Loader struct {
	// Done, if set, is closed when a decoder should stop waiting for a remote file.
	Done <-chan struct{}

	decoders map[Format]Decoder
	buf      []byte // stays in this core's cache from one block to the next
	batch    Batch
}

// A Visitor is given the records of a block, in order. Its first error ends the visit.
type Visitor interface {
	Records(*Batch) error
	Bad(*BadRecord) error
}

// Visit decodes b and frees its text. A batch is valid during the call that it is given to. The
// result is the number of newlines in the block, or in the last file of a shared one.
func (l *Loader) Visit(b *Block, v Visitor) (lines int, err error) {
	if b.EndFile {
		return 0, nil
	}
	if b.Slab != nil {
		defer b.Slab.Release()
	}
	if b.InFile && l.buf == nil {
		l.buf = make([]byte, b.reader.sizes.Block)
	}
	batch := &l.batch
	if b.Long() {
		batch = b.reader.room.tapes.takeBatch(b.entries)
		defer b.reader.room.tapes.returnBatch(batch)
	}
	return l.decode(b, l.buf, false, func() *Batch { return batch }, v)
}

// Keep is Visit for a visitor that passes batches to another goroutine. They are as large as can be,
// each is the visitor's to Recycle, and they are valid until the caller releases b.Slab, if there is one.
func (l *Loader) Keep(b *Block, v Visitor) (lines int, err error) {
	if b.EndFile {
		return 0, nil
	}
	var buf []byte
	if b.InFile {
		b.Slab = b.reader.sizes.Slabs.Get()
		buf = b.Slab.Bytes
	}
	return l.decode(b, buf, true, b.newBatch, v)
}

// decode gives v the records of b. It asks newBatch for a batch at the start, and after it has given one.
func (l *Loader) decode(b *Block, buf []byte, whole bool, newBatch func() *Batch, v Visitor) (lines int, err error) {
	text, err := b.load(buf)
	if err != nil {
		return 0, err
	}
	if !b.Shared() {
		return l.decodeText(b, text, whole, newBatch, v)
	}
	start := 0
	for _, p := range b.parts {
		lines, err = l.decodeText(p.block, text[start:p.end], whole, newBatch, v)
		if err != nil {
			return 0, err
		}
		start = p.end
	}
	return lines, nil
}

func (l *Loader) decodeText(b *Block, text []byte, whole bool, newBatch func() *Batch, v Visitor) (lines int, err error) {
	decoder := l.decoderOf(b)
	readsColumns := serveColumns(decoder, l.Done, v)
	decoder.Reset(b, text, whole)
	if b.Long() {
		defer decoder.Reset(nil, nil, false)
	}
	for batch := newBatch(); ; {
		batch.Block, batch.Strings, batch.Origins, batch.Rows, batch.Table = b, false, batch.Origins[:0], nil, nil
		bad, err := decoder.Next(batch)
		switch {
		case err == io.EOF: //nolint:errorlint // a wrapped EOF is a failure
			if whole {
				batch.Recycle()
			}
			return decoder.Lines(), nil
		case err != nil && readsColumns:
			return 0, err
		case err != nil:
			return 0, b.File.Failure(err)
		case bad != nil:
			err = v.Bad(bad)
		default:
			err = v.Records(batch)
			batch = newBatch()
		}
		if err != nil {
			return 0, err
		}
	}
}

func (l *Loader) decoderOf(b *Block) Decoder {
	decoder := l.decoders[b.format]
	if decoder == nil {
		if l.decoders == nil {
			l.decoders = map[Format]Decoder{}
		}
		decoder = b.format.NewDecoder(b.reader.sizes)
		if _, viewer := b.format.(Viewer); !viewer {
			decoder = &fieldDecoder{Decoder: decoder, needs: b.reader.needs}
		}
		if b.reader.newCheck != nil {
			decoder = &checkingDecoder{inner: decoder, check: b.reader.newCheck()}
		}
		l.decoders[b.format] = decoder
	}
	return decoder
}

// load returns the text of b. If that was left in the file, it is read into buf.
func (b *Block) load(buf []byte) ([]byte, error) {
	switch {
	case !b.InFile && b.Slab == nil:
		return nil, nil
	case !b.InFile:
		return b.Slab.Bytes, nil
	}
	buf = slices.Grow(buf[:0], b.Size)[:b.Size]
	n, err := b.text.ReadAt(buf, b.Offset)
	changed := b.text.Release()
	switch {
	case changed != nil:
		return nil, changed
	case n == b.Size:
		return buf, nil
	case errors.Is(err, io.EOF):
		err = store.ErrChanged
	}
	return nil, b.File.Failure(err)
}

func (b *Block) newBatch() *Batch {
	if b.Long() && !b.tapeTaken {
		b.tapeTaken = true
		return b.reader.room.tapes.takeBatch(b.entries)
	}
	if batch, ok := b.reader.batches.Get().(*Batch); ok {
		return batch
	}
	return new(Batch)
}

// Recycle gives a batch of Loader.Keep back, for a later block. Neither it nor its values may be used afterwards.
func (b *Batch) Recycle() {
	reader := b.Block.reader
	if cap(b.Scanned.Tape) > 2*reader.sizes.Block {
		reader.room.tapes.returnBatch(b)
		return
	}
	b.Block, b.Scanned.Text = nil, nil
	reader.batches.Put(b)
}

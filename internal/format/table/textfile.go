package table

import (
	"bytes"
	"context"
	"io"

	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/stream"
)

// A textFile is the File of a Text. Its groups end with the first row
// that reaches their size, so its bytes do not depend on how the rows were handed over.
type textFile struct {
	table      *Text
	layout     Layout
	to         Destination
	compressor *codec.Compressor // for what is not a group
	groupSize  int

	queue    chan *stream.Slab // of the last group, while that takes rows
	piece    *stream.Slab      // the rows that are next for the queue, or nil
	taken    int               // bytes of rows in that group
	encoding []*group          // in order
}

// NewFile implements Table.
func (t *Text) NewFile(to Destination) (File, error) {
	layout, err := t.fix()
	if err != nil {
		return nil, err
	}
	compression := t.options.Compression
	f := &textFile{table: t, layout: layout, to: to, compressor: compression.NewCompressor(), groupSize: layout.GroupSize()}
	if compression.Format.Ending() != "" {
		const compressesWell = 1 << 20
		f.groupSize = max(f.groupSize, compressesWell)
	}
	return f, f.writeText(layout.Header())
}

func (f *textFile) Write(rows []byte) error {
	if f.table.direct() {
		return f.writeText(rows)
	}
	for len(rows) > 0 {
		if err := f.openPiece(); err != nil {
			return err
		}
		room := min(f.groupSize-f.taken, pieceSize-len(f.piece.Bytes))
		n := len(rows)
		if n > room {
			n = room + bytes.IndexByte(rows[room-1:], '\n')
		}
		f.piece.Bytes, f.taken, rows = append(f.piece.Bytes, rows[:n]...), f.taken+n, rows[n:]
		switch {
		case f.taken >= f.groupSize:
			f.endGroup()
		case len(f.piece.Bytes) >= pieceSize:
			f.sendPiece()
		}
	}
	return nil
}

// openPiece makes sure that there is a group, and a piece of it, to take rows.
func (f *textFile) openPiece() error {
	crew := f.table.crew
	if f.queue == nil {
		queue := make(chan *stream.Slab, queuedPieces)
		if err := f.startGroup(crew.dequeue(queue)); err != nil {
			return err
		}
		f.queue = queue
	}
	if f.piece == nil {
		f.piece = crew.pieces.Get()
	}
	return nil
}

func (f *textFile) sendPiece() {
	crew := f.table.crew
	if f.piece != nil && crew.room.Acquire(crew.ctx, 1) == nil { // else the group fails
		f.queue <- f.piece
	}
	f.piece = nil
}

func (f *textFile) endGroup() {
	if f.queue != nil {
		f.sendPiece()
		close(f.queue)
	}
	f.queue, f.taken = nil, 0
}

func (f *textFile) WriteHeld(ctx context.Context, rows *io.SectionReader) error {
	for start := int64(0); start < rows.Size(); {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		end, err := lineEnd(rows, start+int64(f.groupSize)-1)
		if err != nil {
			return err
		}
		if err := f.startGroup(f.table.crew.read(io.NewSectionReader(rows, start, end-start))); err != nil {
			return err
		}
		start = end
	}
	return nil
}

// lineEnd returns the offset after the first newline from the given one on, or the size of text.
func lineEnd(text *io.SectionReader, offset int64) (int64, error) {
	buf := make([]byte, 4<<10)
	for ; offset < text.Size(); offset += int64(len(buf)) {
		n, err := text.ReadAt(buf[:min(int64(len(buf)), text.Size()-offset)], offset)
		if i := bytes.IndexByte(buf[:n], '\n'); i >= 0 {
			return offset + int64(i) + 1, nil
		}
		if err != nil {
			return 0, err
		}
	}
	return text.Size(), nil
}

func (f *textFile) startGroup(rows stream.Stream[[]byte]) error {
	o := &f.table.options
	// One group more than there are cores keeps them busy while another is written.
	if err := f.writeGroups(o.Workers); err != nil {
		return err
	}
	f.encoding = append(f.encoding, f.table.crew.start(f.layout, o.Compression, rows))
	return nil
}

// writeGroups waits for the oldest groups and writes them, until only so many are left.
func (f *textFile) writeGroups(left int) error {
	for len(f.encoding) > left {
		g := f.encoding[0]
		<-g.done
		if g.err != nil {
			return g.err
		}
		if err := f.to.WriteBlock(&g.packed); err != nil {
			return err
		}
		f.encoding = f.encoding[1:]
		f.table.crew.recycle(g)
	}
	return nil
}

func (f *textFile) writeText(text []byte) error {
	var block codec.Block
	f.compressor.Compress(&block, text)
	return f.to.WriteBlock(&block)
}

func (f *textFile) Flush() error {
	f.endGroup()
	return f.writeGroups(0)
}

func (f *textFile) Finish() error { return f.Flush() }

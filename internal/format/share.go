package format

import (
	"context"

	"github.com/weir-streams/weir/internal/input"
)

// maxParts bounds the files in one block, however small they are.
const maxParts = 256

// A gathering is small files that wait to share a block, so that a worker is not woken for each.
// The block holds a copy of their text, and for each file the block that it would have had.
type gathering struct {
	block *Block      // nil while no file has had any text
	last  *input.File // nil while there is no file
}

// mayShare reports whether the blocks of text may wait for those of other files.
func (g *gathering) mayShare(text *input.Text) bool {
	f := text.File
	return (f.Followed || g.last != nil) && !text.Live() && f.From.Offset == 0 && f.Start() == 0
}

// small reports whether b is worth copying into a shared block.
func (r *Reader) small(b *Block) bool {
	return b.Slab != nil && !b.TooLarge && len(b.Slab.Bytes) <= r.sizes.Block/2
}

// gather adds a file, whose only block is b. If it has none, b is nil.
func (r *Reader) gather(ctx context.Context, f *input.File, b *Block, emit func(*Block) error) error {
	g := &r.gathering
	if b != nil && g.block != nil && (g.block.Size+len(b.Slab.Bytes) > r.sizes.Block || len(g.block.parts) == maxParts) {
		if err := r.sendGathered(ctx, emit); err != nil {
			return err
		}
	}
	g.last = f
	if b != nil {
		if g.block == nil {
			g.block = &Block{Slab: r.sizes.Slabs.Get(), Line: 1}
		}
		shared, own := g.block.Slab, b.Slab
		shared.Bytes = append(shared.Bytes, own.Bytes...)
		g.block.Size = len(shared.Bytes)
		// Its lines do not depend on any block before it.
		b.Slab, b.Line, b.reader = nil, max(b.Line, 1), r
		g.block.parts = append(g.block.parts, part{b, g.block.Size})
		own.Release()
	}
	if f.Followed {
		return nil
	}
	return r.sendGathered(ctx, emit)
}

// sendGathered emits the shared block, if there is one, and the end of the last file.
func (r *Reader) sendGathered(ctx context.Context, emit func(*Block) error) error {
	g := r.gathering
	r.gathering = gathering{}
	if g.block != nil {
		last := g.block.parts[len(g.block.parts)-1].block
		g.block.File, g.block.Done = last.File, last.Done
		if err := r.send(ctx, g.block, emit); err != nil {
			return err
		}
	}
	if g.last == nil {
		return nil
	}
	return r.sendEnd(ctx, g.last, emit)
}

// A part is the block of one file within a shared block.
type part struct {
	block *Block
	end   int // of its text, in the shared block's
}

// Shared reports whether b holds several whole files, of which File is the last. Each batch then has
// a Block of its own. A run cannot resume after b, but only after the EndFile block that follows it.
func (b *Block) Shared() bool { return b.parts != nil }

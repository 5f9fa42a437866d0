package writer

import (
	"io"
	"sync/atomic"

	"github.com/parquet-go/parquet-go/format"

	"github.com/weir-streams/weir/internal/format/parquet/shred"
)

const (
	// GroupWeight is the weight of the rows of a row group. Readers work on whole groups in parallel,
	// and do best with 100,000 rows or more in each.
	GroupWeight = 28 << 20
	// A stripe is the rows that make one page of each column. The wider the table, the larger it is.
	leastStripes    = 1
	mostStripes     = 8 // in a group
	leastPageWeight = 16 << 10
	// stripesAhead bounds those of a Body that are being encoded.
	stripesAhead = 3
)

// A Body writes row groups, for one goroutine at a time. A stripe ends with the first row that reaches
// its weight, so the bytes do not depend on how the rows were handed over. To abandon a Body, drop it.
type Body struct {
	crew   *Crew
	layout *shred.Layout
	to     io.Writer

	stripeWeight, stripesInGroup int // the latter is 0 for no limit

	group    *group  // that is taking rows, or nil
	stripe   *stripe // likewise
	encoding []*stripe
	counts   []int32 // of the dictionary of each leaf, in the last group that was written

	size   int64
	groups []format.RowGroup
}

// A group is a row group on its way.
type group struct {
	rows    int64
	stripes int
	chunks  []chunk // one for each leaf
}

// A stripe's fragments are read by the jobs of its pages, the last of which releases them.
type stripe struct {
	fragments []*shred.Fragment
	weight    int
	endsLight bool   // its last fragment was light when it came
	ends      *group // or nil, if more of its group follows

	left atomic.Int64 // pages
	done chan struct{}
}

// NewBody returns a Body whose row groups have rows of about this weight.
func (c *Crew) NewBody(layout *shred.Layout, to io.Writer, groupWeight int) *Body {
	stripes := min(max(groupWeight/(leastPageWeight*max(len(layout.Leaves), 1)), leastStripes), mostStripes)
	return &Body{crew: c, layout: layout, to: to, stripeWeight: groupWeight / stripes, stripesInGroup: stripes, counts: make([]int32, len(layout.Leaves))}
}

// NewGroup is NewBody for rows that make one row group, however much they weigh. It ends with Flush.
func (c *Crew) NewGroup(layout *shred.Layout, to io.Writer, usualWeight int) *Body {
	b := c.NewBody(layout, to, usualWeight)
	b.stripesInGroup = 0
	return b
}

// Add takes over a fragment of the Body's layout. It blocks while the Crew is behind.
func (b *Body) Add(f *shred.Fragment) error {
	for f != nil && f.Rows() > 0 {
		if b.group == nil {
			b.group = &group{chunks: newChunks(b.layout, b.counts)}
		}
		if b.stripe == nil {
			b.stripe = new(stripe)
		}
		s, taken := b.stripe, f
		f = nil
		if rows := taken.RowsWithin(b.stripeWeight-s.weight-1) + 1; rows < taken.Rows() {
			f = taken.Split(rows)
		}
		b.group.rows += int64(taken.Rows())
		s.add(taken)
		if s.weight >= b.stripeWeight {
			// A row that is far larger than a stripe ends the group, whose pages are all in memory.
			full := b.group.stripes+1 == b.stripesInGroup || s.weight > 2*b.stripeWeight
			if err := b.endStripe(full && b.stripesInGroup > 0); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *Body) endStripe(endsGroup bool) error {
	g, s := b.group, b.stripe
	b.stripe = nil
	g.stripes++
	if endsGroup {
		s.ends, b.group = g, nil
	}
	s.done = make(chan struct{})
	s.left.Store(int64(len(g.chunks)) + 1)
	for i := range g.chunks {
		p := g.chunks[i].nextPage(s, i)
		if err := b.crew.submit(func(e *pageEncoder) { e.encode(p); s.pageDone() }); err != nil {
			return err
		}
	}
	s.pageDone()
	b.encoding = append(b.encoding, s)
	if s.weight > 2*b.stripeWeight {
		return b.await(0)
	}
	return b.await(stripesAhead - 1)
}

// add joins light fragments that follow each other, so that memory goes by the rows and not by their fragments.
func (s *stripe) add(f *shred.Fragment) {
	const light, lightColumn = 32 << 10, 256
	s.weight += f.Weight()
	isLight := f.Weight() < light+lightColumn*len(f.Columns)
	if isLight && s.endsLight {
		s.fragments[len(s.fragments)-1].Absorb(f)
	} else {
		s.fragments, s.endsLight = append(s.fragments, f), isLight
	}
}

func (s *stripe) pageDone() {
	if s.left.Add(-1) > 0 {
		return
	}
	for _, f := range s.fragments {
		f.Release()
	}
	s.fragments = nil
	close(s.done)
}

// await waits for the oldest stripes until only so many are left, and writes the groups that they end.
func (b *Body) await(left int) error {
	for len(b.encoding) > left {
		s := b.encoding[0]
		if err := b.crew.wait(s.done); err != nil {
			return err
		}
		b.encoding[0], b.encoding = nil, b.encoding[1:]
		if s.ends != nil {
			if err := b.write(s.ends); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *Body) write(g *group) error {
	return b.writeGroup(g.rows, func(i int) (format.ColumnMetaData, error) {
		b.counts[i] = g.chunks[i].dictionary.count
		return g.chunks[i].write(b.to, b.size, codecOf(b.crew.pages))
	})
}

// writeGroup has writeChunk write each column of a row group at b.size, and describe it.
func (b *Body) writeGroup(rows int64, writeChunk func(leaf int) (format.ColumnMetaData, error)) error {
	written := format.RowGroup{NumRows: rows, FileOffset: b.size, Columns: make([]format.ColumnChunk, len(b.layout.Leaves))}
	for i := range written.Columns {
		meta, err := writeChunk(i)
		if err != nil {
			return err
		}
		written.Columns[i].MetaData = meta
		written.TotalByteSize += meta.TotalUncompressedSize
		written.TotalCompressedSize += meta.TotalCompressedSize
		b.size += meta.TotalCompressedSize
	}
	b.groups = append(b.groups, written)
	return nil
}

// A Chunk is one column of a row group that a Body has written.
type Chunk struct {
	Meta format.ColumnMetaData
	From io.ReaderAt // in which its offsets count
}

// Splice ends the present row group, and writes one of chunks that are already encoded, one for each leaf.
func (b *Body) Splice(rows int64, chunks []Chunk) error {
	if err := b.Flush(); err != nil {
		return err
	}
	buf := make([]byte, 256<<10)
	return b.writeGroup(rows, func(i int) (format.ColumnMetaData, error) {
		meta, start := chunks[i].Meta, chunks[i].Meta.DataPageOffset
		if hasDictionary(&meta) {
			start = meta.DictionaryPageOffset
		}
		shift(&meta, b.size-start)
		// A buffer's own ReadFrom would go in small steps.
		_, err := io.CopyBuffer(struct{ io.Writer }{b.to}, io.NewSectionReader(chunks[i].From, start, meta.TotalCompressedSize), buf)
		return meta, err
	})
}

func shift(meta *format.ColumnMetaData, by int64) {
	if hasDictionary(meta) {
		meta.DictionaryPageOffset += by
	}
	meta.DataPageOffset += by
}

// Flush ends the present row group, and writes all rows so far.
func (b *Body) Flush() error {
	if b.group != nil {
		if b.stripe == nil {
			b.stripe = new(stripe)
		}
		if err := b.endStripe(true); err != nil {
			return err
		}
	}
	return b.await(0)
}

// Size returns how many bytes have been written.
func (b *Body) Size() int64 { return b.size }

// Groups describes the row groups that have been written, as if the Body began at this offset of a file.
func (b *Body) Groups(offset int64) []format.RowGroup {
	groups := make([]format.RowGroup, len(b.groups))
	for i, g := range b.groups {
		g.FileOffset += offset
		g.Columns = append(g.Columns[:0:0], g.Columns...)
		for j := range g.Columns {
			shift(&g.Columns[j].MetaData, offset)
		}
		groups[i] = g
	}
	return groups
}

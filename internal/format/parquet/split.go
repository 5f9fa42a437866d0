package parquet

import (
	"context"
	"errors"
	"io"
	"sync"

	"github.com/parquet-go/parquet-go/format"

	"github.com/weir-streams/weir/internal/jq/reach"
)

// Options say what a Splitter reads.
type Options struct {
	Needs     *reach.Set // of each row
	FirstRow  int64      // rows before it are left out
	EndRow    int64      // and so are this one and those after
	BlockSize int        // about how many bytes of JSON a block should make
}

// A Block is a run of rows, ready to be decoded on any goroutine.
type Block struct {
	FirstRow int64 // counted from 0
	Rows     int
	Size     int // an estimate of its JSON

	root    *node
	columns [][]segment // for each leaf of root
}

// A segment is a range of a page's entries.
type segment struct {
	*page
	from, to   int
	firstValue int // the number of values before from
}

// A Splitter cuts a file into blocks. Its memory is a few pages for each column that it reads.
type Splitter struct {
	file    *File
	options Options
	root    *node
	leaves  []*node
	fetcher fetcher

	ctx     context.Context
	stop    context.CancelFunc
	readers sync.WaitGroup

	nextGroup      int   // the first that has not been started
	nextRow        int64 // its first row
	current, ahead *group
}

// A group is a row group that is being read.
type group struct {
	row, end  int64 // its next row, and the row after its last
	rowSize   int   // an estimate, as JSON
	blockRows int64
	columns   []*column
	err       error // why it could not be started
}

// blocksAhead is how many blocks before the end of a row group the next one is started.
const blocksAhead = 64

// Split returns a Splitter, which must be closed. It fails if a needed column cannot be read.
func (f *File) Split(ctx context.Context, o Options) (*Splitter, error) {
	root, err := f.root.narrow(o.Needs, true)
	if err != nil {
		return nil, err
	}
	s := &Splitter{file: f, options: o, root: root, leaves: root.appendLeaves(nil)}
	s.fetcher = fetcher{source: f.source, slots: make(chan struct{}, maxFetches)}
	s.ctx, s.stop = context.WithCancel(ctx)
	return s, nil
}

// Close stops reading ahead, and waits for reads of the source that have begun. Blocks stay valid.
func (s *Splitter) Close() {
	s.stop()
	s.readers.Wait()
}

// Next returns the next block, or io.EOF. After an error it must not be called again.
func (s *Splitter) Next() (*Block, error) {
	for {
		if s.current == nil {
			s.current = s.startGroup()
		}
		g := s.current
		switch {
		case g == nil || g.row >= s.options.EndRow:
			return nil, io.EOF
		case g.err != nil:
			return nil, g.err
		}
		if s.ahead == nil && g.end-g.row <= blocksAhead*g.blockRows {
			s.ahead = s.startGroup()
		}
		end := min(g.row+g.blockRows, g.end, s.options.EndRow)
		if g.row < s.options.FirstRow {
			end = min(end, s.options.FirstRow)
		}
		b, err := s.cut(g, int(end-g.row))
		if g.row == g.end {
			s.current, s.ahead = s.ahead, nil
		}
		if err != nil || b.FirstRow >= s.options.FirstRow {
			return b, err
		}
	}
}

func (s *Splitter) cut(g *group, rows int) (*Block, error) {
	b := &Block{FirstRow: g.row, Rows: rows, Size: rows * g.rowSize, root: s.root, columns: make([][]segment, len(g.columns))}
	g.row += int64(rows)
	for i, c := range g.columns {
		var err error
		b.columns[i], err = c.take(rows, g.row == g.end)
		if err != nil {
			return nil, inColumn(err, c.leaf.path)
		}
	}
	return b, nil
}

// startGroup starts to read the next row group that has wanted rows. It returns nil if there is none.
func (s *Splitter) startGroup() *group {
	for s.nextGroup < len(s.file.groups) && s.nextRow < s.options.EndRow {
		meta := &s.file.groups[s.nextGroup]
		g := &group{row: s.nextRow, end: s.nextRow + meta.NumRows}
		s.nextGroup, s.nextRow = s.nextGroup+1, g.end
		if g.end > max(g.row, s.options.FirstRow) {
			g.err = s.startColumns(g, meta)
			return g
		}
	}
	return nil
}

func (s *Splitter) startColumns(g *group, meta *format.RowGroup) error {
	readers, extents := make([]chunkReader, len(s.leaves)), make([]extent, len(s.leaves))
	rowSize := float64(len("{}\n"))
	for i, leaf := range s.leaves {
		var err error
		chunk := &meta.Columns[leaf.index]
		readers[i], extents[i], err = s.file.locate(leaf, chunk)
		if err != nil {
			return inColumn(err, leaf.path)
		}
		const perEntry = 12 // punctuation, and a value that a dictionary has made small
		entries, stored := float64(chunk.MetaData.NumValues), float64(max(chunk.MetaData.TotalUncompressedSize, 0))
		rowSize += (stored + entries*float64(len(leaf.name)+perEntry)) / float64(meta.NumRows)
	}
	g.rowSize = int(min(rowSize, maxPageSize))
	g.blockRows = int64(max(s.options.BlockSize/g.rowSize, 1))
	shared := &room{limit: s.file.room}
	for i, w := range s.fetcher.windows(s.ctx, extents) {
		reader := readers[i]
		reader.bytes, reader.pageRoom.room, reader.dictionaryRoom.room = w, shared, shared
		c := &column{leaf: reader.leaf, pages: make(chan *page)}
		g.columns = append(g.columns, c)
		s.readers.Go(func() { c.supply(s.ctx, &reader) })
	}
	return nil
}

// locate returns a reader for a column of a row group, still without its bytes, and where those are.
func (f *File) locate(leaf *node, chunk *format.ColumnChunk) (r chunkReader, e extent, err error) {
	meta := &chunk.MetaData
	e.start = meta.DataPageOffset
	if dictionary := meta.DictionaryPageOffset; dictionary > 0 && (dictionary < e.start || e.start == 0) {
		e.start = dictionary
	}
	e.end = e.start + meta.TotalCompressedSize
	switch {
	case chunk.FilePath != "":
		return r, e, unsupported("data in another file")
	case chunk.CryptoMetadata.Value != nil:
		return r, e, unsupported("modular encryption")
	case meta.Type != leaf.physical || meta.NumValues < 0:
		return r, e, damaged("a column does not match the schema")
	case e.start < int64(len(magic)) || e.end < e.start || e.end > f.dataEnd:
		return r, e, damaged("a column lies outside the file")
	}
	r.leaf, r.left = leaf, meta.NumValues
	r.decompress, err = decompressorFor(meta.Codec)
	return r, e, err
}

// A column is one leaf of a row group. Its goroutine stays a page ahead of the Splitter.
type column struct {
	leaf  *node
	pages chan *page
	err   error // why pages was closed

	rest segment // of the last page received
}

func (c *column) supply(ctx context.Context, r *chunkReader) {
	defer close(c.pages)
	for {
		var p *page
		p, c.err = r.next()
		if c.err != nil {
			return
		}
		select {
		case c.pages <- p:
		case <-ctx.Done():
			c.err = ctx.Err()
			return
		}
	}
}

// fill makes rest hold an entry, or returns io.EOF.
func (c *column) fill() error {
	if c.rest.from < c.rest.to {
		return nil
	}
	p, ok := <-c.pages
	if !ok {
		return c.err
	}
	c.rest = segment{page: p, to: p.entries}
	return nil
}

// take returns the entries of the next rows, which may be the last of the group.
func (c *column) take(rows int, last bool) ([]segment, error) {
	var taken []segment
	for {
		// A row of lists may go on in the next page, so a row has ended only when the next begins.
		switch err := c.fill(); {
		case errors.Is(err, io.EOF) && rows == 0 && last:
			return taken, nil
		case errors.Is(err, io.EOF):
			return nil, damaged("a column has fewer rows than its row group")
		case err != nil:
			return nil, err
		}
		part := c.rest
		part.to, rows = part.endOfRows(rows)
		if part.to > part.from {
			taken = append(taken, part)
		}
		c.rest.from = part.to
		c.rest.firstValue += part.countValues(part.from, part.to, c.leaf.defined)
		switch {
		case c.rest.from == c.rest.to:
		case last:
			return nil, damaged("a column has more rows than its row group")
		default:
			return taken, nil
		}
	}
}

// endOfRows returns where the entry is that follows so many more rows' starts, or else the
// segment's end and the number of rows that it lacks.
func (s *segment) endOfRows(rows int) (end, lacking int) {
	if s.repetitions == nil {
		end = min(s.from+rows, s.to)
		return end, rows - (end - s.from)
	}
	for i, level := range s.repetitions[s.from:s.to] {
		rows -= int((uint64(level) - 1) >> 63) // by 1 for level 0, without a branch to guess wrong
		if rows < 0 {
			return s.from + i, 0
		}
	}
	return s.to, rows
}

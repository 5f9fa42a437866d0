package lake

import (
	"encoding/binary"
	"slices"

	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/internal/format/parquet/shred"
)

// rows are results of one partition, in order.
type rows struct {
	text []byte
	// marks has a varint for each row: twice its size, and one more if it is joined to the row before.
	marks []byte
	count int64
}

func (r *rows) mark(size int, joined bool) {
	mark := uint64(size) << 1
	if joined {
		mark |= 1
	}
	r.marks, r.count = binary.AppendUvarint(r.marks, mark), r.count+1
}

func (r *rows) append(more rows) {
	r.text, r.marks, r.count = append(r.text, more.text...), append(r.marks, more.marks...), r.count+more.count
}

func (r rows) memory() int64 { return int64(cap(r.text) + cap(r.marks)) }

// joined reports whether the first row must go into the file of the row before it.
func (r rows) joined() bool { return r.marks[0]&1 != 0 }

// join joins the first row to the row before it.
func (r rows) join() { r.marks[0] |= 1 }

// cut divides r at the first row that may begin a file and has at least size bytes or count rows before it.
func (r rows) cut(size, count int64) (head, rest rows) {
	if int64(len(r.text)) <= size && r.count <= count && size > 0 {
		return r, rows{}
	}
	var text, marks int
	var taken int64
	for ; taken < r.count; taken++ {
		mark, n := binary.Uvarint(r.marks[marks:])
		if mark&1 == 0 && (int64(text) >= size || taken >= count) {
			break
		}
		text, marks = text+int(mark>>1), marks+n
	}
	return rows{r.text[:text], r.marks[:marks], taken}, rows{r.text[text:], r.marks[marks:], r.count - taken}
}

// A Chunk is consecutive rows on their way to a Writer. One goroutine adds the rows and packs it, and
// then the Writer takes it. The zero Chunk is ready.
type Chunk struct {
	lead   directLead
	added  []addedRow
	groups []group
	index  map[string]int // into groups
	sorted []byte         // the rows, group by group

	ended   int64 // records
	unended bool  // the last row's record is not among those
}

type addedRow struct {
	text     []byte
	group    int
	isBundle bool // of several rows, which a table has seen the like of
}

// A group is a chunk's rows of one partition.
type group struct {
	partition string
	rows      rows
	size      int
	// first and last are the records of its first and last rows, counted from the chunk's first.
	first, last int64

	packed *codec.Block // the rows compressed, or nil
	block  codec.Block  // where packed points
}

// Reset empties c, and keeps its buffers.
func (c *Chunk) Reset() {
	c.added, c.groups, c.ended, c.unended = c.added[:0], c.groups[:0], 0, false
	clear(c.index)
}

// A directLead is a lead that is all of one partition.
type directLead struct {
	partition string
	fragment  *shred.Fragment // or nil
}

// begin moves a lead to an empty Chunk, where it counts as one record. The sorter must not be used again until Pack.
func (c *Chunk) begin(l *lead, sorter *shred.Sorter) {
	c.lead = directLead{}
	switch f := l.fragment; {
	case f == nil || f.Rows() == 0:
	case l.isDirect():
		c.lead, c.unended = directLead{l.partition, f}, true
	default:
		bundles := sorter.Bundles(f, l.number, l.owners[:f.Rows()], len(l.partitions))
		for i, bundle := range bundles {
			c.addBundle(bundle, sorter.Rows(i), l.partitions[i])
		}
		f.Release()
	}
	if l.ended {
		c.EndRecord()
	}
	l.fragment, l.ended = nil, false
}

// addBundle adds so many rows as one text. The first has all its size, and the others are joined to that.
func (c *Chunk) addBundle(bundle []byte, rows int, partition string) {
	if rows == 0 {
		return
	}
	c.Add(bundle, []byte(partition))
	added := &c.added[len(c.added)-1]
	added.isBundle = true
	for range rows - 1 {
		c.groups[added.group].rows.mark(0, true)
	}
}

// Add adds a row, which must not change until Pack. partition is an id as partitionID describes it.
func (c *Chunk) Add(row, partition []byte) {
	at := c.groupOf(partition)
	g := &c.groups[at]
	g.rows.mark(len(row), g.rows.count > 0 && g.last == c.ended)
	g.size, g.last = g.size+len(row), c.ended
	c.added, c.unended = append(c.added, addedRow{text: row, group: at}), true
}

// EndRecord follows the rows that came of one record, some of which may be in earlier chunks. No new
// file parts those of them that are in one partition.
func (c *Chunk) EndRecord() { c.ended, c.unended = c.ended+1, false }

func (c *Chunk) groupOf(partition []byte) int {
	if n := len(c.added); n > 0 && c.groups[c.added[n-1].group].partition == string(partition) {
		return c.added[n-1].group
	}
	at, ok := c.index[string(partition)]
	if ok {
		return at
	}
	if c.index == nil {
		c.index = map[string]int{}
	}
	at = len(c.groups)
	c.groups = slices.Grow(c.groups, 1)[:at+1]
	g := &c.groups[at]
	g.partition, g.rows, g.size, g.first, g.packed = string(partition), rows{marks: g.rows.marks[:0]}, 0, c.ended, nil
	c.index[g.partition] = at
	return at
}

// Pack gathers the rows of each partition and, unless compressor is nil, compresses those that are
// enough for that.
func (c *Chunk) Pack(compressor *codec.Compressor) {
	size := 0
	for i := range c.groups {
		size += c.groups[i].size
	}
	if cap(c.sorted) < size || cap(c.sorted) > 4*max(size, pieceSize) {
		c.sorted = make([]byte, size+size/8)
	}
	start := 0
	for i := range c.groups {
		g := &c.groups[i]
		g.rows.text, start = c.sorted[start:start], start+g.size
	}
	for _, row := range c.added {
		g := &c.groups[row.group]
		g.rows.text = append(g.rows.text, row.text...)
	}
	clear(c.added)
	for i := range c.groups {
		if g := &c.groups[i]; compressor != nil && g.size >= directSize {
			compressor.Compress(&g.block, g.rows.text)
			g.packed = &g.block
		}
	}
}

const (
	// directSize is the least of a chunk's rows in one partition that go to their file at once.
	directSize = 64 << 10
	// pieceSize is how many bytes of rows are otherwise gathered first, so that they compress well.
	pieceSize = 256 << 10
)

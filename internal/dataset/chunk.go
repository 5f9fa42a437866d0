package dataset

import (
	"encoding/binary"

	"github.com/weir-streams/weir/internal/codec"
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

// A Chunk says where the rows of a piece of text end, and to which partitions they go. One goroutine
// marks it as the text is printed, and packs it; then a Writer takes it. The zero Chunk is ready.
type Chunk struct {
	// Continues says that the chunk may begin among the results of a record, and not with the first.
	Continues bool

	ends   []rowEnd
	groups []group
	index  map[string]int // into groups
	sorted []byte         // the text, group by group, if there are several
}

type rowEnd struct {
	offset int
	group  int32
	joined bool
}

// A group is a chunk's rows of one partition.
type group struct {
	partition string
	rows      rows
	size      int
	packed    *codec.Block // the rows compressed, or nil
	block     codec.Block  // where packed points
}

// Reset empties c, and keeps its buffers.
func (c *Chunk) Reset() {
	c.Continues, c.ends, c.groups = false, c.ends[:0], c.groups[:0]
	clear(c.index)
}

// Mark adds a row that ends at this offset of the text. partition is made with AppendFolder, or is
// empty. A joined row comes from the same record as the row before it in that partition, so that no
// new file may part them.
func (c *Chunk) Mark(end int, partition string, joined bool) {
	var at int32
	if n := len(c.ends); n > 0 && c.groups[c.ends[n-1].group].partition == partition {
		at = c.ends[n-1].group
	} else {
		at = int32(c.groupOf(partition))
	}
	c.ends = append(c.ends, rowEnd{end, at, joined})
}

func (c *Chunk) groupOf(partition string) int {
	at, ok := c.index[partition]
	if ok {
		return at
	}
	if c.index == nil {
		c.index = map[string]int{}
	}
	at = len(c.groups)
	c.index[partition] = at
	if at < cap(c.groups) {
		c.groups = c.groups[:at+1]
	} else {
		c.groups = append(c.groups, group{})
	}
	c.groups[at].partition = partition
	return at
}

// Len returns how many rows have been marked.
func (c *Chunk) Len() int { return len(c.ends) }

// Truncate forgets all but the first n rows.
func (c *Chunk) Truncate(n int) { c.ends = c.ends[:n] }

// Pack gathers the rows of each partition and, unless compressor is nil, compresses those that are
// enough for that. c refers to text, which must not change until the Writer has taken c.
func (c *Chunk) Pack(text []byte, compressor *codec.Compressor) {
	for i := range c.groups {
		g := &c.groups[i]
		g.rows, g.size, g.packed = rows{marks: g.rows.marks[:0]}, 0, nil
	}
	start := 0
	for _, end := range c.ends {
		g := &c.groups[end.group]
		g.rows.mark(end.offset-start, end.joined)
		g.size, start = g.size+end.offset-start, end.offset
	}
	if len(c.groups) == 1 {
		c.groups[0].rows.text = text[:start]
	} else {
		c.sort(text[:start])
	}
	for i := range c.groups {
		if g := &c.groups[i]; compressor != nil && g.size >= directSize {
			compressor.Compress(&g.block, g.rows.text)
			g.packed = &g.block
		}
	}
}

func (c *Chunk) sort(text []byte) {
	if cap(c.sorted) < len(text) || cap(c.sorted) > 4*max(len(text), pieceSize) {
		c.sorted = make([]byte, len(text)+len(text)/8)
	}
	start := 0
	for i := range c.groups {
		g := &c.groups[i]
		g.rows.text, start = c.sorted[start:start], start+g.size
	}
	start = 0
	for _, end := range c.ends {
		g := &c.groups[end.group]
		g.rows.text, start = append(g.rows.text, text[start:end.offset]...), end.offset
	}
}

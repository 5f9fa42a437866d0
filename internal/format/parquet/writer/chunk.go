package writer

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go/format"

	"github.com/weir-streams/weir/internal/format/parquet/shred"
)

// A chunk is one column of one row group.
type chunk struct {
	leaf  *shred.Leaf
	pages []*page
	// dictionary belongs to the page whose turn it is. The last page also encodes it, as dictionaryPage.
	dictionary     dictionary
	dictionaryPage page
}

// A page is the job of encoding one column of a stripe, and then its result.
type page struct {
	chunk  *chunk
	stripe *stripe
	column int
	// The pages of a chunk use its dictionary in turn. turn is nil for the first.
	turn <-chan struct{}
	next chan struct{}

	data           []byte // with its header; nil if the stripe has no rows
	size           int64  // of the same, uncompressed
	entries, nulls int64
	bounds         bounds // of the values that are not in the dictionary
	err            error
}

// newChunks takes for each leaf the count of an earlier dictionary.
func newChunks(layout *shred.Layout, counts []int32) []chunk {
	chunks := make([]chunk, len(layout.Leaves))
	for i := range chunks {
		chunks[i].leaf, chunks[i].dictionary.expected = &layout.Leaves[i], counts[i]
	}
	return chunks
}

func (c *chunk) nextPage(s *stripe, column int) *page {
	p := &page{chunk: c, stripe: s, column: column}
	if len(c.pages) > 0 {
		p.turn = c.pages[len(c.pages)-1].next
	}
	if s.ends == nil {
		p.next = make(chan struct{})
	}
	c.pages = append(c.pages, p)
	return p
}

// write writes a chunk whose pages are done, which will stand at offset, and describes it.
func (c *chunk) write(to io.Writer, offset int64, codec format.CompressionCodec) (format.ColumnMetaData, error) {
	meta := format.ColumnMetaData{
		Type: physicalType(c.leaf.Type), PathInSchema: c.leaf.Path, Codec: codec,
		Encoding: []format.Encoding{format.Plain, format.RLE}, DataPageOffset: offset + int64(len(c.dictionaryPage.data)),
	}
	if c.dictionaryPage.data != nil {
		meta.Encoding, meta.DictionaryPageOffset = append(meta.Encoding, format.RLEDictionary), offset
	}
	var all bounds
	var nulls int64
	for _, p := range slices.Concat([]*page{&c.dictionaryPage}, c.pages) {
		if p.err != nil {
			return meta, fmt.Errorf("the Parquet column %q: %w", strings.Join(c.leaf.Path, "."), p.err)
		}
		if _, err := to.Write(p.data); err != nil {
			return meta, err
		}
		meta.NumValues, nulls = meta.NumValues+p.entries, nulls+p.nulls
		meta.TotalCompressedSize += int64(len(p.data))
		meta.TotalUncompressedSize += p.size
		all.merge(c.leaf, p.bounds)
	}
	meta.Statistics = all.statistics(c.leaf)
	meta.Statistics.NullCount = nulls
	return meta, nil
}

func hasDictionary(meta *format.ColumnMetaData) bool {
	return slices.Contains(meta.Encoding, format.RLEDictionary)
}

package writer

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math/bits"
	"slices"

	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/internal/column"
	"github.com/weir-streams/weir/internal/format/parquet/shred"
)

// maxPageSize is the largest page that readers, weir among them, are sure to take.
const maxPageSize = 1 << 30

// A pageEncoder is what one goroutine reuses from page to page.
type pageEncoder struct {
	compression codec.Compression
	compress    compressor // made for the first page, since a small file leaves most goroutines idle

	values               [][]byte // of the present page, fragment by fragment
	runs                 []shred.Run
	indices              []int32
	levels, packed       []byte
	body, compressedBody []byte
}

func (e *pageEncoder) encode(p *page) {
	leaf, size := p.chunk.leaf, 0
	e.values, e.runs = e.values[:0], e.runs[:0]
	for _, f := range p.stripe.fragments {
		c := &f.Columns[p.column]
		e.values, e.runs, size = append(e.values, c.Values), append(e.runs, c.Runs...), size+len(c.Values)
	}
	for _, run := range e.runs {
		p.entries += int64(run.Count)
		if run.Definition != leaf.Defined {
			p.nulls += int64(run.Count)
		}
	}
	known := e.lookUp(p, size)
	if p.entries > 0 {
		p.err = e.encodeData(p, known)
	}
	if d := &p.chunk.dictionary; p.next == nil && d.count > 0 {
		header := format.DictionaryPageHeader{NumValues: d.count, Encoding: format.Plain}
		first := &p.chunk.dictionaryPage
		first.err = e.seal(first, &format.PageHeader{Type: format.DictionaryPage, DictionaryPageHeader: thrift.New(header)}, d.plain)
		first.bounds.include(leaf, d.plain)
	}
	clear(e.values)
	if cap(e.body) > GroupWeight { // left by a huge row
		e.body, e.compressedBody = nil, nil
	}
}

// lookUp puts the page's values, which have this size, in the dictionary, and their numbers in
// e.indices. It returns the size of the dictionary, or 0 if the page is to have the values themselves.
func (e *pageEncoder) lookUp(p *page, size int) (known int32) {
	if p.turn != nil {
		<-p.turn // that page's job has begun, and blocks on nothing else
	}
	if p.next != nil {
		defer close(p.next)
	}
	leaf, d := p.chunk.leaf, &p.chunk.dictionary
	if size == 0 || leaf.Type.Kind == column.Boolean {
		return 0
	}
	e.indices = slices.Grow(e.indices[:0], int(p.entries-p.nulls))[:p.entries-p.nulls]
	if !d.encode(e.indices, e.values, size, leaf.Width) {
		return 0
	}
	return d.count
}

func (e *pageEncoder) encodeData(p *page, known int32) error {
	leaf := p.chunk.leaf
	e.body = e.body[:0]
	err := errors.Join(
		e.appendLevels(leaf.Repeated, int(p.entries), func(r shred.Run) uint8 { return r.Repetition }),
		e.appendLevels(leaf.Defined, int(p.entries), func(r shred.Run) uint8 { return r.Definition }))
	if err != nil {
		return err
	}
	header := format.DataPageHeader{
		NumValues: int32(p.entries), Encoding: format.Plain, Statistics: format.Statistics{NullCount: p.nulls},
		DefinitionLevelEncoding: format.RLE, RepetitionLevelEncoding: format.RLE,
	}
	if known > 0 {
		width := max(bits.Len32(uint32(known-1)), 1)
		e.packed, err = (&rle.Encoding{BitWidth: width}).EncodeInt32(e.packed, e.indices)
		e.body, header.Encoding = append(append(e.body, byte(width)), e.packed...), format.RLEDictionary
	} else {
		start := len(e.body)
		for _, values := range e.values {
			e.body = append(e.body, values...)
		}
		p.bounds.include(leaf, e.body[start:])
		if leaf.Type.Kind == column.Boolean {
			e.body = e.body[:start+packBits(e.body[start:])]
		}
	}
	return errors.Join(err, e.seal(p, &format.PageHeader{Type: format.DataPage, DataPageHeader: thrift.New(header)}, e.body))
}

// appendLevels appends one kind of level to the body, after its length, unless all must be 0.
func (e *pageEncoder) appendLevels(highest uint8, entries int, level func(shred.Run) uint8) (err error) {
	if highest == 0 {
		return nil
	}
	first := level(e.runs[0])
	if slices.ContainsFunc(e.runs, func(r shred.Run) bool { return level(r) != first }) {
		e.levels = slices.Grow(e.levels[:0], entries+8)
		for _, run := range e.runs {
			e.levels = appendCopies(e.levels, level(run), int(run.Count))
		}
		e.packed, err = (&rle.Encoding{BitWidth: bits.Len8(highest)}).EncodeLevels(e.packed, e.levels)
	} else {
		e.packed = append(binary.AppendUvarint(e.packed[:0], uint64(entries)<<1), first)
	}
	e.body = append(binary.LittleEndian.AppendUint32(e.body, uint32(len(e.packed))), e.packed...)
	return err
}

// appendCopies appends copies of a byte, eight at a time, so dst must have room for seven more.
func appendCopies(dst []byte, b byte, copies int) []byte {
	end := len(dst) + copies
	for i := len(dst); i < end; i += 8 {
		binary.LittleEndian.PutUint64(dst[i:i+8], uint64(b)*0x0101010101010101)
	}
	return dst[:end]
}

// packBits overwrites bytes that are each 0 or 1 with the same as bits, and returns the length of those.
func packBits(bools []byte) (length int) {
	for eight := range slices.Chunk(bools, 8) {
		var word [8]byte
		copy(word[:], eight)
		bools[length] = byte(binary.LittleEndian.Uint64(word[:]) * 0x0102040810204080 >> 56)
		length++
	}
	return length
}

// seal compresses the body of a page, and puts its header before it.
func (e *pageEncoder) seal(p *page, header *format.PageHeader, body []byte) error {
	if len(body) > maxPageSize {
		return fmt.Errorf("one row has over %d MiB in it", maxPageSize>>20)
	}
	if e.compress == nil {
		e.compress = newCompressor(e.compression)
	}
	e.compressedBody = e.compress(e.compressedBody[:0], body)
	header.UncompressedPageSize, header.CompressedPageSize = int32(len(body)), int32(len(e.compressedBody))
	header.CRC = int32(crc32.ChecksumIEEE(e.compressedBody))
	head, err := thrift.Marshal(new(thrift.CompactProtocol), header)
	p.data, p.size = append(slices.Clip(head), e.compressedBody...), int64(len(head)+len(body))
	return err
}

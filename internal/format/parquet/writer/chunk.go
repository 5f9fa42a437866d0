package writer

import (
	"bytes"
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
	"github.com/weir-streams/weir/internal/scan"
)

// A page is compressed as soon as it is full, so an encoder holds one page for each column and the
// compressed row group. The wider the table, the smaller its pages.
const (
	largestPage  = 256 << 10
	smallestPage = 2 << 10
	pagesBudget  = 8 << 20
)

// A pageWriter is what the columns of one encoder share.
type pageWriter struct {
	pageSize             int
	codec                format.CompressionCodec
	compress             compressor
	body, runs, squeezed []byte
	indices              []int32
}

func newPageWriter(columns int, c codec.Compression) *pageWriter {
	p := &pageWriter{pageSize: min(max(pagesBudget/max(columns, 1), smallestPage), largestPage)}
	p.codec, p.compress = newCompressor(c)
	return p
}

// appendPage appends a page, compressed, after its header. It also returns their size uncompressed.
func (p *pageWriter) appendPage(dst []byte, header *format.PageHeader, body []byte) ([]byte, int64, error) {
	if len(body) > maxPageSize {
		return dst, 0, fmt.Errorf("one row has over %d MiB in it", maxPageSize>>20)
	}
	p.squeezed = p.compress(p.squeezed[:0], body)
	header.UncompressedPageSize, header.CompressedPageSize = int32(len(body)), int32(len(p.squeezed))
	header.CRC = int32(crc32.ChecksumIEEE(p.squeezed))
	encoded, err := thrift.Marshal(new(thrift.CompactProtocol), header)
	return append(append(dst, encoded...), p.squeezed...), int64(len(encoded) + len(body)), err
}

// appendLevels appends levels after their length, unless all must be 0.
func (p *pageWriter) appendLevels(dst, levels []uint8, highest uint8) (_ []byte, err error) {
	if highest == 0 {
		return dst, nil
	}
	p.runs, err = (&rle.Encoding{BitWidth: bits.Len8(highest)}).EncodeLevels(p.runs, levels)
	return append(binary.LittleEndian.AppendUint32(dst, uint32(len(p.runs))), p.runs...), err
}

// A chunkWriter makes one column of one row group after another.
type chunkWriter struct {
	*target
	shared   *pageWriter
	physical format.Type

	// The page that is being filled:
	repetitions, definitions []uint8
	plain                    []byte // in the PLAIN encoding, but with a byte for a boolean

	// The pages before it:
	pages                []byte
	entries, nulls, size int64 // size is before compression
	dictionary           dictionary
	bounds               bounds
	err                  error
}

func newChunkWriter(t *target, shared *pageWriter) *chunkWriter {
	w := &chunkWriter{target: t, shared: shared, physical: schemaElement(t.storage).Type.V}
	w.bounds.physical = w.physical
	return w
}

// addLevels starts an entry. A page ends only where a row does.
func (w *chunkWriter) addLevels(repetition, definition uint8) {
	if len(w.plain)+len(w.definitions) >= w.shared.pageSize && repetition == 0 {
		w.endPage()
	}
	w.definitions = append(w.definitions, definition)
	if w.repeated > 0 {
		w.repetitions = append(w.repetitions, repetition)
	}
}

// addNullRows adds rows that lack the outermost field above the column.
func (w *chunkWriter) addNullRows(rows int) {
	for rows > 0 {
		w.addLevels(0, 0)
		more := min(rows-1, max(w.shared.pageSize-len(w.definitions), 0))
		w.definitions = append(w.definitions, make([]uint8, more)...)
		if w.repeated > 0 {
			w.repetitions = append(w.repetitions, make([]uint8, more)...)
		}
		rows -= 1 + more
	}
}

func (w *chunkWriter) addBytes(text []byte, escaped bool) {
	start := len(w.plain)
	w.plain = binary.LittleEndian.AppendUint32(w.plain, uint32(len(text)))
	if !escaped {
		w.plain = append(w.plain, text...)
		return
	}
	w.plain = scan.Unescape(w.plain, text)
	binary.LittleEndian.PutUint32(w.plain[start:], uint32(len(w.plain)-start-4))
}

func (w *chunkWriter) endPage() {
	if w.err == nil {
		w.err = w.encodePage()
	}
	w.repetitions, w.definitions, w.plain = w.repetitions[:0], w.definitions[:0], w.plain[:0]
	if cap(w.plain) > 4*largestPage {
		w.plain = nil // left by a huge row
	}
}

func (w *chunkWriter) encodePage() error {
	p := w.shared
	body, repetitionsErr := p.appendLevels(p.body[:0], w.repetitions, w.repeated)
	body, definitionsErr := p.appendLevels(body, w.definitions, w.defined)
	body, encoding, valuesErr := w.appendValues(body)
	p.body = body

	entries := len(w.definitions)
	nulls := int64(entries - bytes.Count(w.definitions, []byte{w.defined}))
	pages, size, err := p.appendPage(w.pages, &format.PageHeader{
		Type: format.DataPage,
		DataPageHeader: thrift.New(format.DataPageHeader{
			NumValues: int32(entries), Encoding: encoding, Statistics: format.Statistics{NullCount: nulls},
			DefinitionLevelEncoding: format.RLE, RepetitionLevelEncoding: format.RLE,
		}),
	}, body)
	w.pages, w.entries, w.nulls, w.size = pages, w.entries+int64(entries), w.nulls+nulls, w.size+size
	return errors.Join(repetitionsErr, definitionsErr, valuesErr, err)
}

// appendValues appends the page's values, by way of the dictionary for as long as that pays.
func (w *chunkWriter) appendValues(dst []byte) (_ []byte, _ format.Encoding, err error) {
	p := w.shared
	if w.physical != format.Boolean && len(w.plain) > 0 {
		var ok bool
		p.indices, ok = w.dictionary.encode(p.indices[:0], w.plain, w.physical, 4*p.pageSize)
		if ok {
			width := max(bits.Len(uint(w.dictionary.len()-1)), 1)
			p.runs, err = (&rle.Encoding{BitWidth: width}).EncodeInt32(p.runs, p.indices)
			return append(append(dst, byte(width)), p.runs...), format.RLEDictionary, err
		}
	}
	w.bounds.include(w.plain)
	if w.physical != format.Boolean {
		return append(dst, w.plain...), format.Plain, nil
	}
	for eight := range slices.Chunk(w.plain, 8) {
		var packed byte
		for i, bit := range eight {
			packed |= bit << i
		}
		dst = append(dst, packed)
	}
	return dst, format.Plain, nil
}

// finish appends the column, which will stand at offset, describes it in meta, and starts anew.
func (w *chunkWriter) finish(dst []byte, offset int64, meta *format.ColumnMetaData) ([]byte, error) {
	w.endPage()
	if w.err != nil {
		return dst, w.err
	}
	*meta = format.ColumnMetaData{
		Type: w.physical, PathInSchema: w.path, Codec: w.shared.codec, Encoding: []format.Encoding{format.Plain, format.RLE},
		NumValues: w.entries, TotalUncompressedSize: w.size,
	}
	start := len(dst)
	if count := w.dictionary.len(); count > 0 {
		header := &format.PageHeader{
			Type:                 format.DictionaryPage,
			DictionaryPageHeader: thrift.New(format.DictionaryPageHeader{NumValues: int32(count), Encoding: format.Plain}),
		}
		withPage, size, err := w.shared.appendPage(dst, header, w.dictionary.plain)
		if err != nil {
			return dst, err
		}
		dst = withPage
		w.bounds.include(w.dictionary.plain)
		meta.Encoding = append(meta.Encoding, format.RLEDictionary)
		meta.DictionaryPageOffset = offset
		meta.TotalUncompressedSize += size
	}
	meta.DataPageOffset = offset + int64(len(dst)-start)
	dst = append(dst, w.pages...)
	meta.TotalCompressedSize = int64(len(dst) - start)
	if w.storage != asJSON { // whose order as text means nothing
		meta.Statistics = w.bounds.statistics()
	}
	meta.Statistics.NullCount = w.nulls

	w.pages, w.entries, w.nulls, w.size, w.bounds = w.pages[:0], 0, 0, 0, bounds{physical: w.physical}
	w.dictionary.reset()
	return dst, nil
}

// cutPlain cuts off the first value of a chunkWriter's plain, with its length if it has one.
func cutPlain(plain []byte, physical format.Type) (first, rest []byte) {
	size := 8
	switch physical {
	case format.ByteArray:
		size = 4 + int(binary.LittleEndian.Uint32(plain))
	case format.Int32:
		size = 4
	case format.Boolean:
		size = 1
	}
	return plain[:size], plain[size:]
}

package parquet

import (
	"bytes"
	"errors"
	"hash/crc32"
	"io"
	"math"
	"math/bits"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"github.com/weir-streams/weir/internal/jq/value"
)

// The limits of a page, which is decoded whole.
const (
	maxPageSize    = 1 << 30
	maxPageEntries = 1 << 28
	maxHeaderSize  = 16 << 20
)

const oldDictionary = format.PlainDictionary //nolint:staticcheck // no longer written, but still in files

// A page is a run of one column's entries, decoded. An entry is a value or a null. It never changes.
type page struct {
	entries     int
	definitions []uint8 // a level for each entry; nil if all are values
	repetitions []uint8 // likewise; nil if the column is in no list

	values  values   // of the entries that are not null; or the dictionary, as JSON
	indices []uint32 // into the dictionary, if the page uses it
}

// A chunkReader decodes the pages of one column in one row group.
type chunkReader struct {
	leaf       *node
	bytes      *window
	decompress decompressor
	left       int64 // entries to come

	dictionary     values // as JSON
	dictionarySize int

	pageRoom, dictionaryRoom claim
}

// next returns the next page that has entries, or io.EOF.
func (c *chunkReader) next() (*page, error) {
	for c.left > 0 {
		header, body, err := c.read()
		if err != nil {
			return nil, err
		}
		p, err := c.decode(header, body)
		if bad := new(Error); err != nil && !errors.As(err, &bad) {
			err = damaged("a page cannot be decoded: %v", err)
		}
		if err != nil || p.entries > 0 {
			c.left -= int64(p.entries)
			return &p, err
		}
	}
	return nil, io.EOF
}

// read returns the next page as it is stored.
func (c *chunkReader) read() (header *format.PageHeader, body []byte, err error) {
	var size int
	// Only decoding tells how long a header is, and statistics can make it long.
	for enough := 256; ; enough *= 16 {
		start, err := c.bytes.peek(enough)
		if err != nil {
			return nil, nil, err
		}
		header = new(format.PageHeader)
		size, err = decodeThrift(start, header)
		if err == nil {
			break
		}
		if len(start) < enough || enough >= maxHeaderSize {
			return nil, nil, damaged("a page's header is missing or cannot be decoded")
		}
	}
	if header.CompressedPageSize < 0 || header.UncompressedPageSize < 0 {
		return nil, nil, damaged("a page has a negative size")
	}
	if max(header.CompressedPageSize, header.UncompressedPageSize) > maxPageSize {
		return nil, nil, unsupported("a page of over %d MiB", maxPageSize>>20)
	}
	if err := c.pageRoom.cover(decodedSize(header)); err != nil {
		return nil, nil, err
	}
	whole, err := c.bytes.take(size + int(header.CompressedPageSize))
	if err != nil {
		return nil, nil, err
	}
	body = whole[size:]
	if header.CRC != 0 && crc32.ChecksumIEEE(body) != uint32(header.CRC) {
		return nil, nil, damaged("a page does not match its checksum")
	}
	return header, body, nil
}

// decodedSize returns about how much memory a page takes.
func decodedSize(h *format.PageHeader) int64 {
	const perEntry = 6 // two levels and an index
	entries := max(h.DataPageHeader.V.NumValues, h.DataPageHeaderV2.V.NumValues, h.DictionaryPageHeader.V.NumValues)
	return int64(max(h.CompressedPageSize, h.UncompressedPageSize)) + perEntry*int64(entries)
}

// decode returns an empty page for one that is not of data.
func (c *chunkReader) decode(h *format.PageHeader, body []byte) (p page, err error) {
	defer catchPanic(&err)
	size := int(h.UncompressedPageSize)
	switch {
	case h.Type == format.DictionaryPage && h.DictionaryPageHeader.Valid:
		return p, c.decodeDictionary(&h.DictionaryPageHeader.V, body, size)
	case h.Type == format.DataPage && h.DataPageHeader.Valid:
		return c.decodeV1(&h.DataPageHeader.V, body, size)
	case h.Type == format.DataPageV2 && h.DataPageHeaderV2.Valid:
		return c.decodeV2(&h.DataPageHeaderV2.V, body, size)
	case h.Type == format.IndexPage:
		return p, nil
	}
	return p, damaged("a page is of no known type")
}

func (c *chunkReader) expand(body []byte, size int) ([]byte, error) {
	if c.decompress == nil {
		return body, checkSize(size, body, nil)
	}
	if size == 0 {
		return nil, nil
	}
	const slack = 64 // lets decompressors copy whole words
	out := make([]byte, size, size+slack)
	return out, c.decompress(out, body)
}

// decodeDictionary prints each value once, for all the entries that refer to it.
func (c *chunkReader) decodeDictionary(h *format.DictionaryPageHeader, body []byte, size int) error {
	if h.Encoding != format.Plain && h.Encoding != oldDictionary {
		return unsupported("a dictionary in the encoding %s", h.Encoding)
	}
	if h.NumValues < 0 || c.dictionary.starts != nil {
		return damaged("a dictionary is out of place")
	}
	body, err := c.expand(body, size)
	if err != nil {
		return err
	}
	count := int(h.NumValues)
	raw, err := decodeValues(c.leaf, format.Plain, body, count, &c.pageRoom)
	if err != nil {
		return err
	}
	var arena value.Arena
	text, starts := make([]byte, 0, len(body)), make([]uint32, count+1)
	for i := range count {
		text, err = c.leaf.appendValue(text, raw.at(i), &arena)
		if err != nil {
			return err
		}
		if len(text) > math.MaxInt32 {
			return unsupported("a dictionary of over 2 GiB")
		}
		if err := c.dictionaryRoom.cover(int64(cap(text))); err != nil {
			return err
		}
		starts[i+1] = uint32(len(text))
	}
	c.dictionary, c.dictionarySize = values{data: text, starts: starts}, count
	return nil
}

// appendValue appends the JSON for one of a leaf's values.
func (n *node) appendValue(dst, raw []byte, a *value.Arena) ([]byte, error) {
	if n.print == nil {
		return appendJSONText(dst, raw, a)
	}
	return n.print(dst, raw), nil
}

// decodeV1 decodes a page that is compressed whole, and whose levels say how long they are.
func (c *chunkReader) decodeV1(h *format.DataPageHeader, body []byte, size int) (page, error) {
	body, err := c.expand(body, size)
	cutLevels := func(highest uint8, encoding format.Encoding) (levels []byte) {
		switch {
		case err != nil || highest == 0:
		case encoding != format.RLE:
			err = unsupported("levels in the encoding %s", encoding)
		default:
			levels, body, err = cutPrefixed(body)
		}
		return levels
	}
	repetitions := cutLevels(c.leaf.repeated, h.RepetitionLevelEncoding)
	definitions := cutLevels(c.leaf.defined, h.DefinitionLevelEncoding)
	if err != nil {
		return page{}, err
	}
	return c.decodeEntries(int(h.NumValues), repetitions, definitions, h.Encoding, body)
}

// decodeV2 decodes a page whose levels are never compressed.
func (c *chunkReader) decodeV2(h *format.DataPageHeaderV2, body []byte, size int) (p page, err error) {
	middle := int(h.RepetitionLevelsByteLength)
	end := middle + int(h.DefinitionLevelsByteLength)
	if middle < 0 || end < middle || end > min(len(body), size) {
		return p, errWrongSize
	}
	data := body[end:]
	if !h.IsCompressed.Valid || h.IsCompressed.V {
		data, err = c.expand(data, size-end)
		if err != nil {
			return p, err
		}
	}
	return c.decodeEntries(int(h.NumValues), body[:middle], body[middle:end], h.Encoding, data)
}

func (c *chunkReader) decodeEntries(entries int, repetitions, definitions []byte, encoding format.Encoding, data []byte) (p page, err error) {
	switch {
	case entries < 0 || int64(entries) > c.left:
		return p, damaged("a page holds more values than its column")
	case entries > maxPageEntries:
		return p, unsupported("a page of over %d values", maxPageEntries)
	}
	p.entries = entries
	p.repetitions, err = decodeLevels(repetitions, entries, c.leaf.repeated)
	if err != nil {
		return p, err
	}
	p.definitions, err = decodeLevels(definitions, entries, c.leaf.defined)
	if err != nil {
		return p, err
	}
	count := p.countValues(0, entries, c.leaf.defined)
	if count == entries {
		p.definitions = nil
	}
	switch {
	case count == 0:
	case encoding == format.RLEDictionary || encoding == oldDictionary:
		p.values = c.dictionary
		p.indices, err = decodeIndices(data, count, c.dictionarySize)
	default:
		p.values, err = decodeValues(c.leaf, encoding, data, count, &c.pageRoom)
	}
	return p, err
}

// decodeLevels leaves it to the Decoder to notice a level that is too high.
func decodeLevels(src []byte, count int, highest uint8) ([]uint8, error) {
	if highest == 0 {
		return nil, nil
	}
	levels := make([]uint8, count)
	return levels, decodeRuns(levels, src, bits.Len8(highest))
}

func decodeIndices(src []byte, count, dictionarySize int) ([]uint32, error) {
	if len(src) == 0 {
		return nil, errTooFew
	}
	indices := make([]uint32, count)
	if err := decodeRuns(indices, src[1:], int(src[0])); err != nil {
		return nil, err
	}
	if int64(slices.Max(indices)) >= int64(dictionarySize) {
		return nil, errors.New("it refers to a value that the dictionary lacks")
	}
	return indices, nil
}

// countValues returns how many of a range of entries are not null.
func (p *page) countValues(from, to int, defined uint8) int {
	if p.definitions == nil {
		return to - from
	}
	return bytes.Count(p.definitions[from:to], []byte{defined})
}

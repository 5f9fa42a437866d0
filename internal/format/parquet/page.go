package parquet

import (
	"bytes"
	"cmp"
	"errors"
	"hash/crc32"
	"math/bits"
	"sync"

	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/parquet-go/parquet-go/format"

	"github.com/weir-streams/weir/internal/vector"
)

// The limits of a page, which is decoded whole.
const (
	maxPageSize    = 1 << 30
	maxPageEntries = 1 << 28
	maxHeaderSize  = 16 << 20
)

const oldDictionary = format.PlainDictionary //nolint:staticcheck // no longer written, but still in files

// A page is a run of one column's entries, or the column's dictionary.
type page struct {
	extent // in the file, header included; the end may lie further on until the header is read
	// The rows of the group that start in the page. In a column of lists, the first entries may
	// belong to the row before.
	firstRow, endRow int64

	mu     sync.Mutex // is held while the page is read and decoded
	state  pageState
	header *format.PageHeader // nil until it is read
	body   int64              // where the header ends
	err    error

	// Once the page is decoded, these do not change until it is released.
	vector  vector.Vector
	entries int
	held    buffers
}

type pageState uint8

const (
	pageStored pageState = iota
	pageDecoded
	pageReleased
)

// readHeader reads the header at the start of p, and claims room for what it says.
func (c *chunk) readHeader(done <-chan struct{}, p *page) error {
	h := new(format.PageHeader)
	// Only decoding tells how long a header is, and statistics can make it long.
	for enough := int64(256); p.body == 0; enough *= 16 {
		start := make([]byte, min(enough, p.end-p.start))
		if err := c.readAt(done, start, p.start); err != nil {
			return err
		}
		*h = format.PageHeader{}
		size, err := decodeThrift(start, h)
		if err == nil {
			p.body = p.start + int64(size)
		} else if int64(len(start)) < enough || enough >= maxHeaderSize {
			return damaged("a page's header is missing or cannot be decoded")
		}
	}
	size, entries := int64(max(h.CompressedPageSize, h.UncompressedPageSize)), entriesOf(h)
	switch {
	case h.CompressedPageSize < 0 || h.UncompressedPageSize < 0 || entries < 0:
		return damaged("a page has a negative size")
	case size > maxPageSize:
		return unsupported("a page of over %d MiB", maxPageSize>>20)
	case entries > maxPageEntries:
		return unsupported("a page of over %d values", maxPageEntries)
	case p.body+int64(h.CompressedPageSize) > p.end:
		return damaged("a page runs past the end of its column")
	}
	p.header, p.end = h, p.body+int64(h.CompressedPageSize)
	const perEntry = 6 // two levels and an index
	memory, text := &c.pageRoom, &c.pageText
	if h.Type == format.DictionaryPage {
		memory, text = &c.dictionaryRoom, &c.dictionaryText
	}
	if form := c.leaf.Type.Form; form == vector.String || form == vector.Binary || form == vector.JSON {
		if err := text.cover(int64(h.UncompressedPageSize) - perEntry*entries); err != nil {
			return err
		}
	}
	return memory.cover(size + perEntry*entries)
}

func entriesOf(h *format.PageHeader) int64 {
	switch h.Type {
	case format.DataPage:
		return int64(h.DataPageHeader.V.NumValues)
	case format.DataPageV2:
		return int64(h.DataPageHeaderV2.V.NumValues)
	case format.DictionaryPage:
		return int64(h.DictionaryPageHeader.V.NumValues)
	default:
		return 0
	}
}

// A pageDecoder reads and decodes one page whose header has been read.
type pageDecoder struct {
	chunk *chunk
	page  *page
	done  <-chan struct{}
	held  *buffers // for what the decoded page refers to
}

func (d *pageDecoder) decode() error {
	p, h := d.page, d.page.header
	var brief buffers
	defer brief.free()
	owner := &brief
	if d.chunk.decompress == nil || h.Type == format.DataPageV2 {
		owner = d.held
	}
	body := owner.bytes(int(p.end - p.body))
	if err := d.chunk.readAt(d.done, body, p.body); err != nil {
		return err
	}
	if h.CRC != 0 && crc32.ChecksumIEEE(body) != uint32(h.CRC) {
		return damaged("a page does not match its checksum")
	}
	var dictionary *vector.Dictionary
	if usesDictionary(h.DataPageHeader.V.Encoding) || usesDictionary(h.DataPageHeaderV2.V.Encoding) {
		var err error
		dictionary, err = d.chunk.loadDictionary(d.done)
		if err != nil {
			return err
		}
	}
	p.vector.Dictionary = dictionary
	err := d.decodeBody(h, body)
	if bad := new(Error); err != nil && !errors.As(err, &bad) {
		return damaged("a page cannot be decoded: %v", err)
	}
	return err
}

func usesDictionary(e format.Encoding) bool { return e == format.RLEDictionary || e == oldDictionary }

func (d *pageDecoder) decodeBody(h *format.PageHeader, body []byte) (err error) {
	defer catchPanic(&err)
	size := int(h.UncompressedPageSize)
	d.page.entries = int(entriesOf(h))
	switch {
	case h.Type == format.DictionaryPage && h.DictionaryPageHeader.Valid:
		return d.decodeDictionary(h.DictionaryPageHeader.V.Encoding, body, size)
	case h.Type == format.DataPage && h.DataPageHeader.Valid:
		return d.decodeV1(&h.DataPageHeader.V, body, size)
	case h.Type == format.DataPageV2 && h.DataPageHeaderV2.Valid:
		return d.decodeV2(&h.DataPageHeaderV2.V, body, size)
	}
	return errUnknownPage
}

var errUnknownPage = damaged("a page is of no known type")

func (d *pageDecoder) expand(body []byte, size int) ([]byte, error) {
	if d.chunk.decompress == nil {
		return body, checkSize(size, body, nil)
	}
	if size == 0 {
		return nil, nil
	}
	out := d.held.bytes(size)
	return out, d.chunk.decompress(out, body)
}

func (d *pageDecoder) decodeDictionary(encoding format.Encoding, body []byte, size int) error {
	if encoding != format.Plain && encoding != oldDictionary {
		return unsupported("a dictionary in the encoding %s", encoding)
	}
	body, err := d.expand(body, size)
	if err != nil {
		return err
	}
	return d.decodeValues(format.Plain, body, d.page.entries)
}

func (d *pageDecoder) decodeValues(encoding format.Encoding, data []byte, count int) (err error) {
	v, leaf := &d.page.vector, d.chunk.leaf
	v.Values, err = decodeValues(leaf, encoding, data, count, d.held, &d.chunk.pageRoom)
	if err == nil && leaf.Narrower != nil {
		var fits bool
		v.Values, fits = leaf.Type.Widen(*leaf.Narrower, v.Values, count)
		if !fits {
			return damaged("a value is too large for the table's type")
		}
	}
	v.Suspect = err == nil && leaf.Type.Form == vector.String && !allUTF8(&v.Values, count)
	return err
}

// decodeV1 decodes a page that is compressed whole, and whose levels say how long they are.
func (d *pageDecoder) decodeV1(h *format.DataPageHeader, body []byte, size int) error {
	body, err := d.expand(body, size)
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
	repetitions := cutLevels(d.chunk.leaf.Repeated, h.RepetitionLevelEncoding)
	definitions := cutLevels(d.chunk.leaf.Defined, h.DefinitionLevelEncoding)
	if err != nil {
		return err
	}
	return d.decodeEntries(repetitions, definitions, h.Encoding, body)
}

// decodeV2 decodes a page whose levels are never compressed.
func (d *pageDecoder) decodeV2(h *format.DataPageHeaderV2, body []byte, size int) (err error) {
	middle := int(h.RepetitionLevelsByteLength)
	end := middle + int(h.DefinitionLevelsByteLength)
	if middle < 0 || end < middle || end > min(len(body), size) {
		return errWrongSize
	}
	data := body[end:]
	if !h.IsCompressed.Valid || h.IsCompressed.V {
		data, err = d.expand(data, size-end)
		if err != nil {
			return err
		}
	}
	return d.decodeEntries(body[:middle], body[middle:end], h.Encoding, data)
}

func (d *pageDecoder) decodeEntries(repetitions, definitions []byte, encoding format.Encoding, data []byte) (err error) {
	v, leaf, count := &d.page.vector, d.chunk.leaf, d.page.entries
	if leaf.Repeated > 0 {
		v.Repetitions, err = d.decodeLevels(repetitions, leaf.Repeated)
		if err != nil {
			return err
		}
		v.Starts = startsOfRows(unsafecast.Slice[int32](d.held.words(count+1)), v.Repetitions)
	}
	if leaf.Defined > 0 && !isOneRun(definitions, count, leaf.Defined) {
		v.Definitions, err = d.decodeLevels(definitions, leaf.Defined)
		if err != nil {
			return err
		}
		count = bytes.Count(v.Definitions, []byte{leaf.Defined})
	}
	if count == d.page.entries {
		v.Definitions = nil
	}
	switch {
	case count == 0 && (v.Dictionary == nil || v.Dictionary.Len == 0): // the nulls need a value to point to
		v.Dictionary, v.Values = nil, vector.Values{Data: make([]byte, leaf.Type.Width), Width: leaf.Type.Width, Starts: []uint32{0, 0}}
	case usesDictionary(encoding):
		err = d.decodeIndices(data, count)
	case leaf.Type.Form == vector.Bool && (encoding == format.Plain || encoding == format.RLE):
		err = d.decodeBooleans(encoding, data, count)
	default:
		v.Dictionary = nil
		err = d.decodeValues(encoding, data, count)
	}
	if err == nil && v.Definitions != nil {
		d.spread(count)
	}
	return err
}

func (d *pageDecoder) decodeLevels(src []byte, highest uint8) ([]uint8, error) {
	levels := d.held.bytes(d.page.entries)
	if err := decodeRuns(levels, src, bits.Len8(highest)); err != nil {
		return nil, err
	}
	if !allBelow(levels, bits.Len8(highest), int(highest)+1) {
		return nil, errors.New("a level is deeper than the schema")
	}
	return levels, nil
}

// startsOfRows returns the entries at which rows start, and the end, in room for one more than all entries.
func startsOfRows(room []int32, repetitions []uint8) []int32 {
	rows := 0
	for i, level := range repetitions {
		room[rows] = int32(i)
		rows += int((uint64(level) - 1) >> 63) // by 1 for level 0, without a branch to guess wrong
	}
	room[rows] = int32(len(repetitions))
	return room[:rows+1]
}

// decodeIndices leaves the indices of count values at the start of the vector's.
func (d *pageDecoder) decodeIndices(src []byte, count int) error {
	v := &d.page.vector
	v.Values, v.Suspect, v.Indices = v.Dictionary.Values, v.Dictionary.Suspect, d.held.words(d.page.entries)
	switch {
	case count == 0:
		return nil
	case len(src) == 0:
		return errTooFew
	}
	if err := decodeRuns(v.Indices[:count], src[1:], int(src[0])); err != nil {
		return err
	}
	if !allBelow(v.Indices[:count], int(src[0]), v.Dictionary.Len) {
		return errors.New("it refers to a value that the dictionary lacks")
	}
	return nil
}

// decodeBooleans is decodeIndices for the bits of booleans.
func (d *pageDecoder) decodeBooleans(encoding format.Encoding, src []byte, count int) error {
	v := &d.page.vector
	v.Dictionary, v.Values, v.Indices = vector.Booleans, vector.Booleans.Values, d.held.words(d.page.entries)
	if encoding == format.RLE {
		runs, _, err := cutPrefixed(src)
		return cmp.Or(err, decodeRuns(v.Indices[:count], runs, 1))
	} else if 8*len(src) < count {
		return errTooFew
	}
	unpackRun(new(runUnpacker), v.Indices[:count], src, 1)
	return nil
}

// spread gives each entry an index, where only count of them are values. Without a dictionary, the
// indices never fall.
func (d *pageDecoder) spread(count int) {
	v, defined := &d.page.vector, uint64(d.chunk.leaf.Defined)
	plain := v.Indices == nil
	if plain {
		v.Indices = d.held.words(d.page.entries)
	}
	if count == 0 {
		clear(v.Indices)
		return
	}
	last := count - 1
	for i := len(v.Indices) - 1; i >= 0; i-- {
		index := uint32(max(last, 0))
		if !plain {
			index = v.Indices[index]
		}
		v.Indices[i] = index
		last -= int((uint64(v.Definitions[i]) ^ defined - 1) >> 63) // by 1 for a value
	}
}

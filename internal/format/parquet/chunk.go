package parquet

import (
	"runtime"
	"sort"
	"sync"

	"github.com/parquet-go/parquet-go/format"

	"github.com/weir-streams/weir/internal/jq/filter"
	"github.com/weir-streams/weir/internal/vector"
)

// A chunk is the pages of one leaf in one row group. The workers that have blocks of the group share it.
// Its methods take a channel whose closing ends a wait for a remote file, and count rows from the group's first.
type chunk struct {
	group      *group
	leaf       *vector.Node
	slot       int // among the chunks of the group
	extent     extent
	decompress decompressor
	spans      spans // of a remote file

	rangeKnown sync.Once
	valueRange filter.Range

	pageRoom, dictionaryRoom claim // of the group's memory
	pageText, dictionaryText claim // of its text

	mu      sync.Mutex // is held while more pages are looked for
	pages   []*page    // those that have been found, and not released
	unread  int64      // where the next is to be looked for
	rows    int64      // that start in those found
	left    int64      // entries that are not in those found
	indexed bool       // the file's index has told of all pages, each of which starts with a row
	err     error

	dictionaryPage *page // nil if there is none before the first page
	dictionary     *vector.Dictionary
}

// newChunk checks what the footer says of a column.
func (g *group) newChunk(slot int, leaf *vector.Node) (*chunk, error) {
	entry := &g.entry.Chunks[leaf.Column]
	meta := &entry.Pages
	e := extent{start: meta.DataOffset}
	if dictionary := meta.DictionaryOffset; dictionary > 0 && (dictionary < e.start || e.start == 0) {
		e.start = dictionary
	}
	e.end = e.start + meta.StoredSize
	switch {
	case entry.FilePath != "":
		return nil, unsupported("data in another file")
	case entry.Encryption.Value != nil:
		return nil, unsupported("modular encryption")
	case meta.Type != leaf.Element.Type.V:
		return nil, damaged("a column does not match the schema")
	case meta.Entries < g.entry.Rows:
		return nil, errFewerRows
	case meta.Entries > g.entry.Rows && leaf.Repeated == 0:
		return nil, errMoreRows
	case e.start < int64(len(magic)) || e.end < e.start || e.end > g.scan.file.dataEnd:
		return nil, damaged("a column lies outside the file")
	}
	decompress, err := decompressorFor(meta.Codec)
	c := &chunk{group: g, leaf: leaf, slot: slot, extent: e, decompress: decompress, unread: e.start, left: meta.Entries}
	c.pageRoom.room, c.dictionaryRoom.room, c.pageText.room, c.dictionaryText.room = &g.memory, &g.memory, &g.text, &g.text
	return c, err
}

var (
	errFewerRows = damaged("a column has fewer rows than its row group")
	errMoreRows  = damaged("a column has more rows than its row group")
)

// useIndex takes the pages from the file's offset index, so that none has to be read to find the next.
func (c *chunk) useIndex(locations []format.PageLocation) {
	for i, l := range locations {
		p := &page{extent: extent{l.Offset, l.Offset + int64(l.CompressedPageSize)}, firstRow: l.FirstRowIndex, endRow: c.group.entry.Rows}
		if i+1 < len(locations) {
			p.endRow = locations[i+1].FirstRowIndex
		}
		c.pages = append(c.pages, p)
	}
	if first := locations[0].Offset; first > c.extent.start {
		c.dictionaryPage = &page{extent: extent{c.extent.start, first}}
	}
	c.indexed, c.left, c.rows = true, 0, c.group.entry.Rows
}

// take locks mu, and reports whether it did. Without wait it does so only if mu is free.
func take(mu *sync.Mutex, wait bool) bool {
	if wait {
		mu.Lock()
	}
	return wait || mu.TryLock()
}

// find returns the pages that have entries of some rows. Without wait it returns none if another
// goroutine is in the way.
func (c *chunk) find(done <-chan struct{}, rows rowRange, wait bool) ([]*page, error) {
	if !take(&c.mu, wait) {
		return nil, nil
	}
	defer c.mu.Unlock()
	// A row of lists may go on in the next page, so it has ended only where the next row starts.
	last := rows.end - 1
	if c.leaf.Repeated > 0 && !c.indexed {
		last++
	}
	for c.err == nil && c.left > 0 && c.rows <= last {
		c.err = c.findNext(done)
	}
	if c.err != nil {
		return nil, c.err
	}
	from := sort.Search(len(c.pages), func(i int) bool { return c.pages[i].endRow > rows.first })
	to := sort.Search(len(c.pages), func(i int) bool { return c.pages[i].firstRow > last })
	return c.pages[from:max(from, to)], nil
}

// findNext reads one more header. Only the levels of a column of lists tell how many rows a page has,
// so such a page is decoded at once.
func (c *chunk) findNext(done <-chan struct{}) error {
	p := &page{extent: extent{c.unread, c.extent.end}, firstRow: c.rows}
	if err := c.readHeader(done, p); err != nil {
		return err
	}
	c.unread = p.end
	entries := entriesOf(p.header)
	switch kind := p.header.Type; {
	case kind == format.DictionaryPage && (c.dictionaryPage != nil || c.rows > 0):
		return damaged("a dictionary is out of place")
	case kind == format.DictionaryPage:
		c.dictionaryPage = p
		return nil
	case kind != format.DataPage && kind != format.DataPageV2 && kind != format.IndexPage:
		return errUnknownPage
	case entries > c.left:
		return damaged("a page holds more values than its column")
	case entries == 0:
		return nil
	}
	c.left, p.endRow = c.left-entries, c.rows+entries
	if c.leaf.Repeated > 0 {
		if _, err := c.load(done, p, true); err != nil {
			return err
		}
		p.endRow = c.rows + int64(len(p.vector.Starts)-1)
		if c.rows == 0 && p.vector.Starts[0] > 0 {
			return errMoreRows
		}
	}
	c.pages, c.rows = append(c.pages, p), p.endRow
	switch rows := c.group.entry.Rows; {
	case c.rows > rows:
		return errMoreRows
	case c.rows < rows && c.left == 0:
		return errFewerRows
	}
	c.releaseFound(c.group.doneRows.Load())
	return nil
}

// load makes sure that p is decoded. Without wait it reports false if another goroutine is at it.
func (c *chunk) load(done <-chan struct{}, p *page, wait bool) (bool, error) {
	if !take(&p.mu, wait) {
		return false, nil
	}
	defer p.mu.Unlock()
	if p.state != pageStored {
		return true, p.err
	}
	p.state = pageDecoded
	if p.header == nil {
		p.err = c.readHeader(done, p)
	}
	if p.err == nil {
		p.err = (&pageDecoder{chunk: c, page: p, done: done, held: &p.held}).decode()
	}
	if p.err == nil && c.indexed && !p.hasItsRows() {
		p.err = damaged("a page does not match the page index")
	}
	return true, p.err
}

func (p *page) hasItsRows() bool {
	if p.header.Type == format.DictionaryPage {
		return false
	} else if starts := p.vector.Starts; starts != nil {
		return starts[0] == 0 && int64(len(starts)-1) == p.endRow-p.firstRow
	}
	return int64(p.entries) == p.endRow-p.firstRow
}

// loadDictionary is called for a page that has been found, and so after the dictionary has been.
func (c *chunk) loadDictionary(done <-chan struct{}) (*vector.Dictionary, error) {
	p := c.dictionaryPage
	if p == nil {
		return new(vector.Dictionary), nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.state != pageStored {
		return c.dictionary, p.err
	}
	p.state = pageDecoded
	if p.header == nil {
		p.err = c.readHeader(done, p)
	}
	if p.err == nil && p.header.Type != format.DictionaryPage {
		p.err = damaged("a page does not match the page index")
	}
	if p.err == nil {
		p.err = (&pageDecoder{chunk: c, page: p, done: done, held: &p.held}).decode()
	}
	c.dictionary = &vector.Dictionary{Values: p.vector.Values, Len: p.entries, Suspect: p.vector.Suspect}
	return c.dictionary, p.err
}

// decoded returns the pages that have entries of some rows, decoded. Without wait it does what it can
// at once, and returns none if that is not all.
func (c *chunk) decoded(done <-chan struct{}, rows rowRange, wait bool) ([]*page, error) {
	pages, err := c.find(done, rows, wait)
	all := true
	for i := 0; i < len(pages) && err == nil; i++ {
		var loaded bool
		loaded, err = c.load(done, pages[i], wait)
		all = all && loaded
	}
	if !all || err != nil {
		return nil, err
	}
	return pages, nil
}

// await is decoded, with waiting. Some writers make a whole chunk one page, which many blocks then need
// at the same time. So a worker that would wait for another first decodes a page that comes later.
func (c *chunk) await(done <-chan struct{}, rows rowRange) ([]*page, error) {
	const mostAhead = 3
	ahead, row := c, rows.end-1
	for range min(runtime.GOMAXPROCS(0)-1, mostAhead) {
		if pages, err := c.decoded(done, rows, false); pages != nil || err != nil {
			return pages, err
		}
		ahead, row = ahead.after(done, row)
		if ahead == nil {
			break
		}
		_, _ = ahead.decoded(done, rowRange{row, row + 1}, false) // an error waits for whoever needs the page
	}
	return c.decoded(done, rows, true)
}

// after returns the first row that is wanted after the page of this one, and its chunk, if there is one yet.
func (c *chunk) after(done <-chan struct{}, row int64) (*chunk, int64) {
	if pages, _ := c.find(done, rowRange{row, row + 1}, false); len(pages) > 0 {
		end := pages[len(pages)-1].endRow
		for _, wanted := range c.group.wanted {
			if wanted.end > end {
				return c, max(wanted.first, end)
			}
		}
	}
	next := c.group.next.Load()
	if next == nil || next.err != nil {
		return nil, 0
	}
	return next.chunks[c.slot], next.wanted[0].first
}

// release lets go of the pages that end by a row, before which all rows are done. If another goroutine
// is in the way, they are left for a later call, or for the garbage collector.
func (c *chunk) release(row int64) {
	if !c.mu.TryLock() {
		return
	}
	defer c.mu.Unlock()
	c.releaseFound(row)
	if p := c.dictionaryPage; p != nil && len(c.pages) == 0 && row == c.group.entry.Rows {
		c.releasePage(p)
		c.err = errReleased
	}
}

// errReleased stops a worker that looks ahead into a row group which others have finished meanwhile.
var errReleased = damaged("a column was read after its end")

func (c *chunk) releaseFound(row int64) {
	for len(c.pages) > 0 && c.pages[0].endRow <= row && c.releasePage(c.pages[0]) {
		c.spans.dropBefore(c.pages[0].end)
		c.pages = c.pages[1:]
	}
}

func (c *chunk) releasePage(p *page) bool {
	if !p.mu.TryLock() {
		return false
	}
	defer p.mu.Unlock()
	if !c.group.scan.valuesKept.Load() {
		p.held.free()
	}
	p.state, p.vector, p.held = pageReleased, vector.Vector{}, nil
	return true
}

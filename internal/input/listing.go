package input

import (
	"bufio"
	"context"
	"encoding/binary"
	"encoding/json"
	"io"
	"sync"

	"github.com/weir-streams/weir/internal/spool"
	"github.com/weir-streams/weir/internal/store"
	"github.com/weir-streams/weir/internal/view"
)

// An entry is one file of a listing.
type entry struct {
	request int // the index of the one that led to it
	file    Listed
}

// A listing holds the files of a run as they are found, in the spool once they are many. So a store
// is listed once and at its own pace, though the totals, the journal and the reader all need the
// result. One goroutine adds to it while one other reads.
type listing struct {
	grown chan struct{} // holds a token if there may be more to read
	ended chan struct{} // is closed after the last add
	err   error         // why it ended, if not for lack of files

	mu     sync.Mutex
	buffer *spool.Buffer

	lastName string // each name is stored as its difference from the one before
	scratch  []byte
	schemas  []*view.Schema // are few and large, so a file has only the number of its own; under mu
}

func newListing(s *spool.Spool) *listing {
	return &listing{buffer: s.NewBuffer(), grown: make(chan struct{}, 1), ended: make(chan struct{})}
}

// A storedView is a View in a listing, with the number of its schema, from 1.
type storedView struct {
	view.View
	SchemaNumber int
}

// encode returns nothing for the zero View.
func (l *listing) encode(v view.View) ([]byte, error) {
	if v.Fields == nil && v.Schema == nil && v.Deletions == nil && !v.InManifest {
		return nil, nil
	}
	stored := storedView{View: v}
	if v.Schema != nil {
		l.mu.Lock()
		if len(l.schemas) == 0 || l.schemas[len(l.schemas)-1] != v.Schema {
			l.schemas = append(l.schemas, v.Schema)
		}
		stored.Schema, stored.SchemaNumber = nil, len(l.schemas)
		l.mu.Unlock()
	}
	return json.Marshal(stored)
}

func (l *listing) decode(text []byte) (view.View, error) {
	var stored storedView
	if len(text) == 0 {
		return stored.View, nil
	}
	err := json.Unmarshal(text, &stored)
	if stored.SchemaNumber > 0 {
		l.mu.Lock()
		stored.Schema = l.schemas[stored.SchemaNumber-1]
		l.mu.Unlock()
	}
	return stored.View, err
}

func (l *listing) add(e entry) error {
	viewText, err := l.encode(e.file.View)
	if err != nil {
		return err
	}
	name, shared := e.file.Name, 0
	for shared < min(len(name), len(l.lastName)) && name[shared] == l.lastName[shared] {
		shared++
	}
	text := l.scratch[:0]
	for _, n := range [...]int64{int64(e.request), e.file.Size, int64(shared), int64(len(name) - shared), int64(len(e.file.Version)), int64(len(viewText))} {
		text = binary.AppendVarint(text, n)
	}
	l.scratch, l.lastName = append(append(append(text, name[shared:]...), e.file.Version...), viewText...), name

	l.mu.Lock()
	_, err = l.buffer.Write(l.scratch)
	l.mu.Unlock()
	select {
	case l.grown <- struct{}{}:
	default:
	}
	return err
}

func (l *listing) end(err error) {
	l.err = err
	close(l.ended)
}

// outcome reports whether the listing has ended, and with what error.
func (l *listing) outcome() (ended bool, _ error) {
	select {
	case <-l.ended:
		return true, l.err
	default:
		return false, nil
	}
}

func (l *listing) size() int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.buffer.Size()
}

// A cursor reads a listing from its start, and waits for entries that are still to come.
type cursor struct {
	ctx      context.Context
	listing  *listing
	offset   int64
	text     *bufio.Reader
	lastName string
}

func (l *listing) newCursor(ctx context.Context) *cursor {
	c := &cursor{ctx: ctx, listing: l}
	c.text = bufio.NewReader(c)
	return c
}

// Read gives the listing's bytes to c.text.
func (c *cursor) Read(p []byte) (int, error) {
	l := c.listing
	for {
		ended, _ := l.outcome()
		l.mu.Lock()
		n, err := l.buffer.ReadAt(p, c.offset)
		l.mu.Unlock()
		c.offset += int64(n)
		switch {
		case n > 0:
			return n, nil
		case ended || err != io.EOF: //nolint:errorlint // ReadAt returns it bare
			return 0, err
		}
		select {
		case <-l.grown:
		case <-l.ended:
		case <-c.ctx.Done():
			return 0, context.Cause(c.ctx)
		}
	}
}

// caughtUp reports whether c has read every entry so far.
func (c *cursor) caughtUp() bool { return c.text.Buffered() == 0 && c.offset == c.listing.size() }

// next returns io.EOF after the last entry, however the listing ended.
func (c *cursor) next() (e entry, err error) {
	var numbers [6]int64
	for i := range numbers {
		numbers[i], err = binary.ReadVarint(c.text)
		if err != nil {
			return e, err
		}
	}
	request, size, shared, added, versionSize := numbers[0], numbers[1], numbers[2], numbers[3], numbers[4]
	text := make([]byte, shared+added+versionSize+numbers[5])
	copy(text, c.lastName[:shared])
	if _, err := io.ReadFull(c.text, text[shared:]); err != nil {
		return e, err
	}
	c.lastName = string(text[:shared+added])
	version, viewText := text[shared+added:][:versionSize], text[shared+added+versionSize:]
	e = entry{int(request), Listed{Info: store.Info{Name: c.lastName, Size: size, Version: string(version)}}}
	e.file.View, err = c.listing.decode(viewText)
	return e, err
}

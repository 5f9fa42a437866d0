package whole

import (
	"bytes"
	"context"
	"encoding/binary"

	"github.com/weir-streams/weir/internal/progress"
	"github.com/weir-streams/weir/internal/spool"
)

// A table gathers the rows of a list or a grouping, and gives them back in the order of their keys.
//
// A grouping's rows are merged in a hash table for as long as the budget allows. Then the hash table
// is emptied into the sorter and begins again, and the rows of each key meet when they are read.
type table struct {
	use    *use
	spool  *spool.Spool
	sorter *spool.Sorter
	sorted bool

	hash     *hashTable // of a grouping
	reserved int64      // of the budget, for hash
	emptied  bool       // some states have gone to the sorter
	inPlace  bool       // the sorter has only the entries of hash
	merger   merger
	states   []byte // scratch

	// What the remainder reads: the elements of this table's arrays, one array after another.
	list     list
	listed   bool
	streams  int          // how many times the rows have been read without the list
	reading  int          // how many of those are under way
	unlisted spool.Cursor // in a group: stands at the first row that is not in the list; nil after the last
	lister   rowReader
	held     held
}

// longState is the size from which a state that cannot be reduced yet leaves the hash table. The
// rows of one key are read side by side, so they must be short.
const longState = 32 << 10

func newTable(u *use, s *spool.Spool) *table {
	t := &table{use: u, spool: s, sorter: s.NewSorter(), list: list{spool: s}}
	if u.group != nil {
		t.hash = newHashTable(u.group, true)
		t.hash.most = int(min(s.Limit(), maxHashMemory))
	}
	t.listed = t.needsNoSorting()
	return t
}

// atTop reports whether the table has one array, and not one for each group.
func (u *use) atTop() bool { return u.flow == nil || u.flow.scope == u.flow.scope.source.top }

func (t *table) needsNoSorting() bool {
	return t.use.request == request{kind: tableList} && t.use.atTop()
}

// add takes in a row that comes after all before it.
func (t *table) add(key, payload []byte) error {
	switch {
	case t.hash != nil:
		return t.merge(key, payload)
	case t.listed:
		return t.list.add(payload)
	}
	return t.sorter.Add(key, payload)
}

func (t *table) merge(key, states []byte) error {
	e, size := t.hash.find(key), 0
	for slot, u := range t.use.group.reducers {
		var later []byte
		later, states = cutState(states)
		if len(later) == 0 {
			continue
		}
		state := t.merger.merge(u, t.hash.state(e, slot), later, !t.emptied)
		t.hash.setState(e, slot, state)
		size += len(state)
	}
	if t.emptied && size > longState {
		if err := t.moveToSorter(e); err != nil {
			return err
		}
		for slot := range t.hash.slots {
			t.hash.setState(e, slot, nil)
		}
	}
	if int64(t.hash.size()) > t.reserved && !t.reserve() {
		return t.emptyHash()
	}
	return nil
}

// reserve takes more of the budget for the hash table, and reports whether it could. It leaves half
// for the sorter. A small share is granted even when others hold the whole budget.
func (t *table) reserve() bool {
	limit, size := t.spool.Limit(), int64(t.hash.size())
	more := size - t.reserved + min(size, limit/32, 1<<20)
	if size <= min(limit/8, 1<<20) {
		t.spool.Overdraw(more)
	} else if size > min(limit/2, maxHashMemory) || !t.spool.Reserve(more) {
		return false
	}
	t.reserved += more
	return true
}

func (t *table) moveToSorter(e entry) error {
	t.states = t.hash.appendStates(t.states[:0], e)
	return t.sorter.Add(t.hash.key(e), t.states)
}

func (t *table) emptyHash() error {
	defer t.freeHash()
	t.emptied = true
	for e := t.hash.first; e != 0; e = t.hash.next(e) {
		if err := t.moveToSorter(e); err != nil {
			return err
		}
	}
	return nil
}

func (t *table) freeHash() {
	const tooSmallToMatter = 4 << 10
	t.hash.empty(tooSmallToMatter)
	t.spool.Release(t.reserved)
	t.reserved = 0
}

// rows ends the adding, and returns a cursor that has one row for each element or group.
func (t *table) rows(ctx context.Context, monitor *progress.Monitor) (spool.Cursor, error) {
	if !t.sorted {
		t.sorted = true
		if err := t.sort(ctx); err != nil {
			return nil, err
		}
	}
	rows := watch(ctx, t.sorter.Rows(), t.sorter.Len(), monitor)
	switch {
	case t.emptied:
		return &combiner{from: rows, reducers: t.use.group.reducers, merger: merger{laterPiece: t.merger.laterPiece}}, nil
	case t.inPlace:
		return &entryCursor{rows: rows, hash: t.hash}, nil
	}
	return rows, nil
}

// sort gives the sorter what the hash table has, and sorts. Long states that are all still there stay
// there, to spare copying them.
func (t *table) sort(ctx context.Context) error {
	const long = 192 // bytes for each entry
	repeats := t.emptied
	switch {
	case t.hash == nil:
	case !repeats && len(t.hash.memory) > long*t.hash.count:
		t.inPlace = true
		for e := t.hash.first; e != 0; e = t.hash.next(e) {
			t.states = binary.LittleEndian.AppendUint32(t.states[:0], uint32(e))
			if err := t.sorter.Add(t.hash.key(e), t.states); err != nil {
				return err
			}
		}
	default:
		if err := t.emptyHash(); err != nil {
			return err
		}
	}
	t.emptied = repeats
	return t.sorter.Sort(ctx)
}

// An entryCursor turns rows that name entries of a hash table into rows that have their states.
type entryCursor struct {
	rows   spool.Cursor
	hash   *hashTable
	states []byte
}

func (c *entryCursor) Next() bool {
	if !c.rows.Next() {
		return false
	}
	_, place := c.rows.Row()
	c.states = c.hash.appendStates(c.states[:0], entry(binary.LittleEndian.Uint32(place)))
	return true
}

func (c *entryCursor) Row() (key, states []byte) {
	key, _ = c.rows.Row()
	return key, c.states
}

func (c *entryCursor) Err() error { return c.rows.Err() }

// empty frees what t holds, and leaves it ready for use.
func (t *table) empty() {
	if t.hash != nil {
		t.freeHash()
	}
	t.sorter.Close()
	t.list.empty()
	t.sorted, t.emptied, t.inPlace, t.listed, t.streams, t.unlisted = false, false, false, t.needsNoSorting(), 0, nil
}

// A combiner merges the rows of a grouping that have one key.
type combiner struct {
	from     spool.Cursor
	reducers []*use
	merger   merger

	begun, more bool // from has been moved; it stands at a row that has not been taken
	key, states []byte
	merged      [][]byte
}

func (c *combiner) Next() bool {
	if !c.begun {
		c.begun, c.more, c.merged = true, c.from.Next(), make([][]byte, len(c.reducers))
	}
	if !c.more {
		return false
	}
	key, states := c.from.Row()
	c.key, c.states = append(c.key[:0], key...), append(c.states[:0], states...)
	if !c.nextIsSame() {
		return c.from.Err() == nil
	}
	for i := range c.merged {
		c.merged[i] = c.merged[i][:0]
	}
	c.merge(c.states)
	for same := true; same; same = c.nextIsSame() {
		_, states = c.from.Row()
		c.merge(states)
	}
	c.states = c.states[:0]
	for _, state := range c.merged {
		c.states = appendState(c.states, state)
	}
	return c.from.Err() == nil
}

func (c *combiner) nextIsSame() bool {
	c.more = c.from.Next()
	if !c.more {
		return false
	}
	key, _ := c.from.Row()
	return bytes.Equal(key, c.key)
}

func (c *combiner) merge(states []byte) {
	for i, u := range c.reducers {
		var later []byte
		later, states = cutState(states)
		c.merged[i] = c.merger.merge(u, c.merged[i], later, true)
	}
}

func (c *combiner) Row() (key, states []byte) { return c.key, c.states }

func (c *combiner) Err() error { return c.from.Err() }

// watchEvery is after how many rows a long loop looks at its context.
const watchEvery = 4096

// A watcher is a cursor that shows its progress, and ends with its context.
type watcher struct {
	ctx     context.Context
	from    spool.Cursor
	monitor *progress.Monitor
	rows    int64
	err     error
}

func watch(ctx context.Context, rows spool.Cursor, count int64, monitor *progress.Monitor) spool.Cursor {
	if count < watchEvery {
		return rows
	}
	monitor.ToMerge.Add(count - count%watchEvery)
	return &watcher{ctx: ctx, from: rows, monitor: monitor}
}

func (w *watcher) Next() bool {
	if w.err != nil || !w.from.Next() {
		return false
	}
	w.rows++
	if w.rows%watchEvery == 0 {
		w.monitor.Merged.Add(watchEvery)
		w.err = w.ctx.Err()
	}
	return w.err == nil
}

func (w *watcher) Row() (key, payload []byte) { return w.from.Row() }

func (w *watcher) Err() error {
	if w.err != nil {
		return w.err
	}
	return w.from.Err()
}

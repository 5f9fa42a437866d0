package whole

import (
	"bytes"
	"cmp"
	"context"

	"github.com/weir-streams/weir/internal/progress"
	"github.com/weir-streams/weir/internal/spool"
)

// An entryCursor turns the entries of a shard's hash table into rows that have their states.
type entryCursor struct {
	rows        spool.Cursor
	shard       *shard
	merger      merger
	key, states []byte
}

func (c *entryCursor) Next() bool {
	if !c.rows.Next() {
		return false
	}
	key, slots := c.rows.Row()
	c.key, c.states = key, c.shard.appendStates(c.states[:0], &c.merger, key, slots)
	return true
}

func (c *entryCursor) Row() (key, states []byte) { return c.key, c.states }

func (c *entryCursor) Err() error { return c.rows.Err() }

// An unsortedCursor goes through rows as they lie in memory.
type unsortedCursor struct{ rest, key, value []byte }

func (c *unsortedCursor) Next() bool {
	var size int
	c.key, c.value, size = spool.CutRow(c.rest)
	c.rest = c.rest[size:]
	return size > 0
}

func (c *unsortedCursor) Row() (key, value []byte) { return c.key, c.value }

func (c *unsortedCursor) Err() error { return nil }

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
		return c.Err() == nil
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
	return c.Err() == nil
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

func (c *combiner) Err() error { return cmp.Or(c.from.Err(), c.merger.err) }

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

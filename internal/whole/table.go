package whole

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/weir-streams/weir/internal/progress"
	"github.com/weir-streams/weir/internal/spool"
)

// A table gathers the rows of a list or a grouping, and gives them back in the order of their keys.
type table struct {
	use    *use
	sorter *spool.Sorter // of a list
	shards []*shard      // of a grouping
	sorted bool

	// Of tableEntries, once they have taken the place of the groups:
	entries []*spool.Sorter
	failure failure

	// What the remainder reads: the elements of this table's arrays, one array after another.
	list     list
	listed   bool
	streams  int          // how many times the rows have been read without the list
	reading  int          // how many of those are under way
	unlisted spool.Cursor // in a group: stands at the first row that is not in the list; nil after the last
	lister   rowReader
	held     held
}

func newTable(u *use, state *State, shards int) *table {
	t := &table{use: u, sorter: state.options.Spool.NewSorter(), list: list{spool: state.options.Spool}}
	for range u.shardsOf(shards) {
		t.shards = append(t.shards, newShard(u, state, u.shardsOf(shards)))
	}
	t.listed = t.needsNoSorting()
	return t
}

// shardsOf returns how many shards the table of u has, in a store that divides keys among so many.
func (u *use) shardsOf(shards int) int {
	switch {
	case u.group == nil:
		return 0
	case u.flow == nil: // the only group of all
		return 1
	}
	return shards
}

// atTop reports whether the table has one array, and not one for each group.
func (u *use) atTop() bool {
	return u.flow == nil || u.kind != tableSlice && u.flow.scope == u.flow.scope.source.top
}

func (t *table) needsNoSorting() bool {
	return t.use.request == request{kind: tableList} && t.use.atTop()
}

// add takes in a row that comes after all before it.
func (t *table) add(key, payload []byte) error {
	switch {
	case t.shards != nil:
		hash := hashOf(key)
		s := t.shards[shardOf(hash, len(t.shards))]
		e, _ := s.hash.find(key, hash)
		if err := s.merge(key, e, payload); err != nil {
			return err
		}
		return s.keepToBudget()
	case t.listed:
		return t.list.add(payload)
	}
	return t.sorter.Add(key, payload)
}

// inParallelIf calls work for each number below n. If that pays it does so on as many goroutines, of
// which the caller's is one. It returns the error of the lowest number that has one.
func inParallelIf(pays bool, n int, work func(i int) error) error {
	if n == 1 || !pays {
		for i := range n {
			if err := work(i); err != nil {
				return err
			}
		}
		return nil
	}
	var next atomic.Int64
	var running sync.WaitGroup
	errs := make([]error, n)
	run := func() {
		for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
			errs[i] = work(i)
		}
	}
	for range n - 1 {
		running.Go(run)
	}
	run()
	running.Wait()
	return cmp.Or(errs...)
}

// eachShard calls work for each shard, side by side if they hold enough for that to pay.
func (t *table) eachShard(work func(i int) error) error {
	const few = 1024
	return inParallelIf(t.length() >= few, len(t.shards), work)
}

// length returns how many rows there are to go through.
func (t *table) length() int64 {
	length := t.sorter.Len()
	for _, s := range t.shards {
		length += s.length()
	}
	for _, s := range t.entries {
		length += s.Len()
	}
	return length
}

// hasBeenEmptied reports whether a key of a grouping may have several rows.
func (t *table) hasBeenEmptied() bool {
	return slices.ContainsFunc(t.shards, func(s *shard) bool { return s.emptied })
}

// rows ends the adding, and returns a cursor that has one row for each element or group.
func (t *table) rows(ctx context.Context, monitor *progress.Monitor) (spool.Cursor, error) {
	if t.entries != nil {
		var cursors []spool.Cursor
		for _, s := range t.entries {
			cursors = append(cursors, s.Rows())
		}
		return watch(ctx, spool.Merge(cursors), t.length(), monitor), nil
	}
	if !t.sorted {
		t.sorted = true
		if err := t.sort(ctx); err != nil {
			return nil, err
		}
	}
	if t.shards == nil {
		return watch(ctx, t.sorter.Rows(), t.length(), monitor), nil
	}
	cursors := make([]spool.Cursor, len(t.shards))
	for i, s := range t.shards {
		cursors[i] = s.rows(ctx, monitor)
	}
	return spool.Merge(cursors), nil
}

func (t *table) sort(ctx context.Context) error {
	if t.shards == nil {
		return t.sorter.Sort(ctx)
	}
	return t.eachShard(func(i int) error { return t.shards[i].sort(ctx) })
}

// freeRows frees the rows, and leaves the list.
func (t *table) freeRows() {
	t.sorter.Close()
	for _, s := range t.shards {
		s.empty()
	}
	for _, s := range t.entries {
		s.Close()
	}
}

// empty frees what t holds, and leaves it ready for use.
func (t *table) empty() {
	t.freeRows()
	t.list.empty()
	t.entries, t.failure = nil, failure{}
	t.sorted, t.listed, t.streams, t.unlisted = false, t.needsNoSorting(), 0, nil
}

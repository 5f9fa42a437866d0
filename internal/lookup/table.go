// Package lookup reads the records of a [jq.File]: it keeps what the programs need of the array, and
// builds a table for each index, on every core.
//
// A table is rows, each a key and a packed value, in the order of the keys' hashes. A directory says
// where each range of hashes begins. So finding a key takes one look at the directory and one at the
// rows, whether those are in memory or, past the budget, in the spool.
package lookup

import (
	"cmp"
	"context"
	"encoding/binary"
	"hash/maphash"
	"runtime"
	"slices"

	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/spool"
)

// A table is the [jq.Table] of one index. The hashes are divided among its shards, which are built side by side.
type table struct {
	seed   maphash.Seed
	shards []shard
}

type shard struct {
	// While it is built: each row's key has its hash before it.
	sorter *spool.Sorter
	size   int64 // of the rows without their hashes

	starts   []int64     // of each bucket of rows, and then their end
	memory   []byte      // the rows, from spool.Alloc, unless they are in
	file     *spool.File // this
	reserved int64
}

// hashSize is enough to order the rows of a shard by their buckets.
const hashSize = 4

func newTable(held *spool.Spool, shards, sharers int) *table {
	t := &table{seed: maphash.MakeSeed(), shards: make([]shard, shards)}
	for i := range t.shards {
		t.shards[i].sorter = held.NewSorterAmong(shards * sharers)
	}
	return t
}

// hash returns the shard of a key, and its hash there.
func (t *table) hash(key string) (shard int, hash uint32) {
	h := maphash.String(t.seed, key)
	return scaled(uint32(h), len(t.shards)), uint32(h >> 32)
}

// scaled returns which of n equal ranges a hash is in.
func scaled(hash uint32, n int) int { return int(uint64(hash) * uint64(n) >> 32) }

// Find implements [jq.Table].
func (t *table) Find(a *value.Arena, key string) ([]byte, error) {
	i, hash := t.hash(key)
	s := &t.shards[i]
	bucket := scaled(hash, len(s.starts)-1)
	start, end := s.starts[bucket], s.starts[bucket+1]
	if s.file == nil {
		return find(s.memory[start:end], key), nil
	}
	rows := slices.Grow(a.Buffer(), int(end-start))[:end-start]
	if _, err := s.file.ReadAt(rows, start); err != nil {
		a.Take(rows[:0])
		return nil, err
	}
	packed := find(rows, key)
	rows = rows[:copy(rows, packed)]
	a.Take(rows)
	if packed == nil {
		return nil, nil
	}
	return rows, nil
}

// IsLarge implements [jq.Table].
func (t *table) IsLarge() bool {
	const cached = 1 << 20
	return len(t.shards[0].memory)*len(t.shards) > cached
}

// Expect implements [jq.Table]. Neither loop that reads memory has anything to wait for, so their reads overlap.
func (t *table) Expect(keys []string) {
	var shards [jq.KeysAhead]*shard
	var places [jq.KeysAhead]int
	for i, key := range keys {
		number, hash := t.hash(key)
		shards[i] = &t.shards[number]
		places[i] = scaled(hash, len(shards[i].starts)-1)
	}
	for i := range keys {
		places[i] = int(shards[i].starts[places[i]])
	}
	var sum byte
	for i := range keys {
		const line = 64
		if rows := shards[i].memory; places[i]+2*line < len(rows) {
			sum += rows[places[i]] + rows[places[i]+line] + rows[places[i]+2*line]
		}
	}
	runtime.KeepAlive(sum)
}

func find(rows []byte, key string) []byte {
	for len(rows) > 0 {
		known, packed, size := spool.CutRow(rows)
		if string(known) == key {
			return packed
		}
		rows = rows[size:]
	}
	return nil
}

// add takes rows that come after all before them.
func (s *shard) add(rows []byte) error {
	for len(rows) > 0 {
		key, packed, size := spool.CutRow(rows)
		if err := s.sorter.Add(key, packed); err != nil {
			return err
		}
		rows, s.size = rows[size:], s.size+int64(size-hashSize)
	}
	return nil
}

// finish puts the rows in their buckets. They stay in memory if they take no more than limit bytes, and the budget has those.
func (s *shard) finish(ctx context.Context, held *spool.Spool, limit int64) (err error) {
	const (
		rowsInMemory = 3   // for each bucket
		bytesInFile  = 512 // likewise: reading as few costs no less
		startSize    = 8
	)
	defer s.sorter.Close()
	if err := s.sorter.Sort(ctx); err != nil {
		return err
	}
	buckets := s.sorter.Len()/rowsInMemory + 1
	s.reserved = s.size + buckets*startSize
	if s.reserved <= limit && held.Reserve(s.reserved) {
		s.memory = spool.Alloc(int(s.size))[:0]
	} else {
		buckets = min(s.size/bytesInFile, limit/4/startSize) + 1
		s.reserved = buckets * startSize
		held.Overdraw(s.reserved)
		s.file, err = held.Create()
		if err != nil {
			return err
		}
	}
	s.starts = make([]int64, 1, buckets+1)
	return s.write(ctx, int(buckets))
}

// write appends the last row of each key.
func (s *shard) write(ctx context.Context, buckets int) error {
	const writeSize = 128 << 10
	var written int64
	var lastKey []byte
	out, lastRow := s.memory, 0
	rows := s.sorter.Rows()
	for rows.Next() {
		key, packed := rows.Row()
		if string(key) == string(lastKey) {
			out = out[:lastRow]
		} else if s.file != nil && len(out) >= writeSize {
			if _, err := s.file.Write(out); err != nil || ctx.Err() != nil {
				return cmp.Or(err, context.Cause(ctx))
			}
			written, out = written+int64(len(out)), out[:0]
		}
		for bucket := scaled(binary.BigEndian.Uint32(key), buckets); len(s.starts) <= bucket; {
			s.starts = append(s.starts, written+int64(len(out)))
		}
		lastKey, lastRow = append(lastKey[:0], key...), len(out)
		out = spool.AppendRow(out, key[hashSize:], packed)
	}
	for len(s.starts) <= buckets {
		s.starts = append(s.starts, written+int64(len(out)))
	}
	if s.file == nil {
		s.memory = out
		return rows.Err()
	}
	_, err := s.file.Write(out)
	return cmp.Or(rows.Err(), err)
}

func (s *shard) close(held *spool.Spool) {
	s.sorter.Close()
	spool.Free(s.memory)
	if s.file != nil {
		s.file.Close()
	}
	held.Release(s.reserved)
	*s = shard{}
}

package whole

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"unsafe"

	"github.com/weir-streams/weir/internal/spool"
)

// A hashTable holds the states of a scope's reducers for each key, in two stretches of bytes that
// the garbage collector has no reason to look into. Nothing is ever taken out of it, except all at once.
type hashTable struct {
	slots  int  // states for each key
	mapped bool // its memory is the spool's, and must be freed
	most   int  // about how large it will get, if that is known
	seed   maphash.Seed

	memory      []byte // entries, and the states that their slots point to
	index       []byte // cells of eight bytes: half of a key's hash, and its entry
	count       int
	first, last entry
	scratch     []byte
	touched     byte // keeps lookAhead from being optimised away
}

// An entry is the place in memory of a header, the slots, and the key. No entry is 0.
type entry uint32

// An entry's header has the next entry and the key's length. A slot has a state's place, length and room.
const (
	entryHeader = 8
	slotSize    = 12
	cellSize    = 8
)

// maxHashMemory is the size at which a hashTable must be emptied, so that its places fit in 32 bits.
const maxHashMemory = 1 << 30

func newHashTable(s *scope, mapped bool) *hashTable {
	return &hashTable{slots: len(s.reducers), mapped: mapped, seed: maphash.MakeSeed()}
}

// size returns the bytes in use.
func (t *hashTable) size() int { return len(t.memory) + len(t.index) }

func (t *hashTable) alloc(size int) []byte {
	if t.mapped {
		return spool.Alloc(size)
	}
	return make([]byte, size)
}

func (t *hashTable) release(b []byte) {
	if t.mapped {
		spool.Free(b)
	}
}

// take returns the place of size more bytes, whose contents are arbitrary. It may move the memory.
func (t *hashTable) take(size int) int {
	at := max(len(t.memory), 1)
	if at+size > cap(t.memory) {
		room := max(at+size, 2*cap(t.memory), 256)
		if t.mapped && room >= 4<<20 { // pages that are never written cost nothing, and copying does
			room = max(room, min(8*room, t.most))
		}
		grown := t.alloc(room)
		copy(grown, t.memory)
		t.release(t.memory)
		t.memory = grown
	}
	t.memory = t.memory[:at+size]
	return at
}

func (t *hashTable) word(at int) int { return int(binary.LittleEndian.Uint32(t.memory[at:])) }

func (t *hashTable) setWord(at, n int) { binary.LittleEndian.PutUint32(t.memory[at:], uint32(n)) }

func (t *hashTable) next(e entry) entry { return entry(t.word(int(e))) }

func (t *hashTable) key(e entry) []byte {
	return t.memory[int(e)+entryHeader+t.slots*slotSize:][:t.word(int(e)+4)]
}

// find returns the entry of key, which it adds if need be.
func (t *hashTable) find(key []byte) entry {
	if 2*t.count*cellSize >= len(t.index) {
		t.growIndex()
	}
	hash := t.hashOf(key)
	for at := int(hash) * cellSize; ; at += cellSize {
		at &= len(t.index) - 1
		cell := binary.LittleEndian.Uint64(t.index[at:])
		if cell == 0 {
			e := t.add(key)
			binary.LittleEndian.PutUint64(t.index[at:], hash<<32|uint64(e))
			return e
		}
		if cell>>32 == hash && bytes.Equal(t.key(entry(cell)), key) {
			return entry(cell)
		}
	}
}

// rowsAhead is how many rows lookAhead looks at.
const rowsAhead = 16

// lookAhead brings into the cache what merging the next rows will need. One row at a time would wait
// for the cell, then the entry, then each state; here the waits of all rows overlap (BenchmarkGroups).
func (t *hashTable) lookAhead(rows []byte) {
	const cached = 256 << 10
	if len(t.memory) < cached {
		return
	}
	var hashes, cells [rowsAhead]uint64
	n := 0
	for ; n < rowsAhead && len(rows) > 0; n++ {
		key, _, size := spool.CutRow(rows)
		hashes[n], rows = t.hashOf(key), rows[size:]
	}
	for i, hash := range hashes[:n] {
		cells[i] = binary.LittleEndian.Uint64(t.index[int(hash)*cellSize&(len(t.index)-1):])
	}
	var touched byte
	keyAt := entryHeader + t.slots*slotSize
	for _, cell := range cells[:n] {
		touched += t.memory[entry(cell)] + t.memory[min(int(entry(cell))+keyAt, len(t.memory)-1)]
	}
	for i, cell := range cells[:n] {
		for slot := 0; cell>>32 == hashes[i] && cell != 0 && slot < t.slots; slot++ {
			touched += t.memory[t.word(slotAt(entry(cell), slot))]
		}
	}
	t.touched = touched
}

func (t *hashTable) hashOf(key []byte) uint64 { return maphash.Bytes(t.seed, key) >> 32 }

func (t *hashTable) add(key []byte) entry {
	fixed := entryHeader + t.slots*slotSize
	at := t.take(fixed + len(key))
	clear(t.memory[at : at+fixed])
	copy(t.memory[at+fixed:], key)
	t.setWord(at+4, len(key))
	if t.count == 0 {
		t.first = entry(at)
	} else {
		t.setWord(int(t.last), at)
	}
	t.last = entry(at)
	t.count++
	return t.last
}

func (t *hashTable) growIndex() {
	old := t.index
	t.index = t.alloc(max(2*len(old), 8*cellSize))
	for from := 0; from < len(old); from += cellSize {
		cell := binary.LittleEndian.Uint64(old[from:])
		for at := int(cell>>32) * cellSize; cell != 0; at += cellSize {
			at &= len(t.index) - 1
			if binary.LittleEndian.Uint64(t.index[at:]) == 0 {
				binary.LittleEndian.PutUint64(t.index[at:], cell)
				break
			}
		}
	}
	t.release(old)
}

func slotAt(e entry, slot int) int { return int(e) + entryHeader + slot*slotSize }

// state returns a state, with its room as capacity. It is to be changed as by append, and given to
// setState before the table is used again.
func (t *hashTable) state(e entry, slot int) []byte {
	at := slotAt(e, slot)
	start, size, room := t.word(at), t.word(at+4), t.word(at+8)
	if room == 0 {
		return t.scratch[:0]
	}
	return t.memory[start : start+size : start+room]
}

func (t *hashTable) setState(e entry, slot int, state []byte) {
	at := slotAt(e, slot)
	start, room := t.word(at), t.word(at+8)
	t.setWord(at+4, len(state))
	switch {
	case len(state) == 0, room > 0 && unsafe.SliceData(state) == &t.memory[start]:
		return
	case room == 0: // many states never grow
		t.scratch, room = state, len(state)
	case len(state) > room:
		room = 2 * len(state)
	default: // it outgrew its room for a moment
		copy(t.memory[start:], state)
		return
	}
	start = t.take(room)
	copy(t.memory[start:], state)
	t.setWord(at, start)
	t.setWord(at+8, room)
}

// appendStates appends the states of an entry.
func (t *hashTable) appendStates(dst []byte, e entry) []byte {
	for slot := range t.slots {
		dst = appendState(dst, t.state(e, slot))
	}
	return dst
}

// empty takes out all entries, and keeps the memory unless that is over most bytes.
func (t *hashTable) empty(most int) {
	if cap(t.memory)+len(t.index) > most {
		t.release(t.memory)
		t.release(t.index)
		t.memory, t.index, t.scratch = nil, nil, nil
	}
	clear(t.index)
	t.memory, t.count, t.first = t.memory[:0], 0, 0
}

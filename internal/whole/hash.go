package whole

import (
	"encoding/binary"
	"hash/maphash"
	"unsafe"

	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/spool"
)

// A hashTable holds the states of a scope's reducers for each key, in stretches of bytes that the
// garbage collector has no reason to look into. Nothing is ever taken out of it, except all at once.
//
// Each reducer has a slot of eight bytes beside the key. That of a count is the number. Any other has
// the place of the state among states, and its length. The slot of an ordered reducer has a ninth byte,
// a [value.Form]: with one, the state is just the number in the slot.
type hashTable struct {
	width  int  // of the slots of one key
	mapped bool // its memory is the spool's, and must be freed
	most   int  // about how large it will get, if that is known

	entries []byte // rows, each a key and its slots
	states  []byte // each after four bytes that give its room
	index   []byte // cells of eight bytes: a part of a key's hash, and where its row begins
	count   int

	scratch []byte
	touched byte // keeps the reads ahead from being optimised away
}

// An entry is where the slots of a key begin, among entries. No entry is 0.
type entry uint32

const (
	slotSize = 8
	cellSize = 8
	roomSize = 4
	// entryOverhead is roughly what an entry takes besides its key and its slots.
	entryOverhead = 2 + 3*cellSize
)

// maxHashMemory is the size at which a hashTable must be emptied, so that its places fit in 32 bits.
const maxHashMemory = 1 << 30

var seed = maphash.MakeSeed()

// hashOf returns the hash of a key. Its upper half finds the cell, and its lower half the shard.
func hashOf(key []byte) uint64 { return maphash.Bytes(seed, key) | 1<<63 }

func shardOf(hash uint64, shards int) int { return int(uint64(uint32(hash)) * uint64(shards) >> 32) }

func newHashTable(s *scope, mapped bool) *hashTable {
	return &hashTable{width: s.width, mapped: mapped}
}

// size returns the bytes in use.
func (t *hashTable) size() int { return len(t.entries) + len(t.states) + len(t.index) }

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

// grow returns b, or a copy that has room for size more bytes.
func (t *hashTable) grow(b []byte, size int) []byte {
	if len(b)+size <= cap(b) {
		return b
	}
	room := max(len(b)+size, 2*cap(b), 256)
	if t.mapped && room >= 2<<20 { // pages that are never written cost nothing, and copying does
		room = max(room, min(32*room, t.most))
	}
	grown := append(t.alloc(room)[:0], b...)
	t.release(b)
	return grown
}

// find returns the entry of key, which it adds if need be.
func (t *hashTable) find(key []byte, hash uint64) (_ entry, isNew bool) {
	if 2*t.count*cellSize >= len(t.index) {
		t.growIndex()
	}
	hash >>= 32
	for at := int(hash) * cellSize; ; at += cellSize {
		at &= len(t.index) - 1
		cell := binary.LittleEndian.Uint64(t.index[at:])
		if cell == 0 {
			binary.LittleEndian.PutUint64(t.index[at:], hash<<32|uint64(len(t.entries)))
			return t.add(key), true
		}
		if cell>>32 != hash {
			continue
		}
		if known, slots, size := spool.CutRow(t.entries[uint32(cell):]); string(known) == string(key) {
			return entry(cell) + entry(size-len(slots)), false
		}
	}
}

// findAll is find for a list of keys, whose entries it fills in. It returns a bit for each entry that is new.
//
// One key at a time would wait for the cell and then for the entry. Here each loop has nothing to
// wait for or to guess, so the waits of all keys overlap (BenchmarkGroups).
func (t *hashTable) findAll(keys *keyList) (isNew uint64) {
	n, index, entries := keys.length, t.index, t.entries
	var cells [rowsAhead]uint64
	if len(index) > 0 {
		mask := len(index) - 1
		for i, hash := range keys.hashes[:n] {
			at := int(hash>>32) * cellSize
			cell, next := binary.LittleEndian.Uint64(index[at&mask:]), binary.LittleEndian.Uint64(index[(at+cellSize)&mask:])
			if (cell^hash)>>32 != 0 {
				cell = next
			}
			if (cell^hash)>>32 != 0 {
				cell = 0
			}
			cells[i] = cell
		}
		t.touched = touch(entries, cells[:n], t.width)
	}
	for i, cell := range cells[:n] {
		key := keys.at(i)
		if size := len(key); cell != 0 && size|t.width < 0x80 {
			if row := t.entries[uint32(cell):]; int(row[0]) == size && sameKey(row[2:], key) {
				keys.entries[i] = entry(cell) + entry(2+size)
				continue
			}
		}
		var added bool
		keys.entries[i], added = t.find(key, keys.hashes[i])
		if added {
			isNew |= 1 << i
		}
	}
	return isNew
}

// touch reads the start of the row of each cell, and about its end.
//
//go:noinline
func touch(entries []byte, cells []uint64, width int) (sum byte) {
	const usualKey = 20
	if len(entries) < cached {
		return 0
	}
	for _, cell := range cells {
		sum += entries[uint32(cell)] + entries[min(int(uint32(cell))+usualKey+width, len(entries)-1)]
	}
	return sum
}

// sameKey reports whether known begins with key. Most keys take two words, and need no call.
func sameKey(known, key []byte) bool {
	if last := len(key) - 8; uint(last) <= 8 {
		return binary.LittleEndian.Uint64(known) == binary.LittleEndian.Uint64(key) &&
			binary.LittleEndian.Uint64(known[last:]) == binary.LittleEndian.Uint64(key[last:])
	}
	return string(known[:len(key)]) == string(key)
}

// A keyList is keys that are looked up together.
type keyList struct {
	length       int
	text         []byte
	starts, ends [rowsAhead]uint32 // in text
	hashes       [rowsAhead]uint64
	entries      [rowsAhead]entry
}

func (l *keyList) at(i int) []byte { return l.text[l.starts[i%rowsAhead]:l.ends[i%rowsAhead]] }

func (l *keyList) hash() {
	for i := range l.length {
		l.hashes[i] = hashOf(l.at(i))
	}
}

// cached is the size of entries that can be trusted to stay in a cache.
const cached = 16 << 10

// rowsAhead is the most keys in a keyList.
const rowsAhead = 64

// add appends an entry, which find knows nothing of.
func (t *hashTable) add(key []byte) entry {
	t.entries = t.grow(t.entries, 2*binary.MaxVarintLen64+len(key)+t.width)
	t.entries = binary.AppendUvarint(binary.AppendUvarint(t.entries, uint64(len(key))), uint64(t.width))
	t.entries = append(t.entries, key...)
	at := len(t.entries)
	t.entries = t.entries[:at+t.width]
	clear(t.entries[at:])
	t.count++
	return entry(at)
}

func (t *hashTable) growIndex() {
	old := t.index
	t.index = t.alloc(max(2*len(old), 8*cellSize))
	for page := 0; t.mapped && page < len(t.index); page += 4 << 10 {
		t.index[page] = 0 // a page that is read before it is written costs two faults
	}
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

// dropIndex frees the index, after which the entries can only be gone through.
func (t *hashTable) dropIndex() {
	t.release(t.index)
	t.index = nil
}

func addToSlot(slots []byte, u *use, n uint64) {
	slot := slots[u.slot:]
	binary.LittleEndian.PutUint64(slot, binary.LittleEndian.Uint64(slot)+n)
}

func hasState(slots []byte, u *use) bool { return binary.LittleEndian.Uint64(slots[u.slot:]) != 0 }

// wordOf returns the slot of an ordered reducer, and its form.
func wordOf(slots []byte, u *use) (word *uint64, form *value.Form) {
	slot := slots[u.slot:][:slotSize+1]
	return (*uint64)(unsafe.Pointer(&slot[0])), (*value.Form)(&slot[slotSize])
}

// state returns the state that a slot stands for, with its room as capacity. It is to be changed as by
// append, and given to setState before the table is used again. The slot must have no form.
func (t *hashTable) state(slots []byte, u *use) []byte {
	slot := binary.LittleEndian.Uint64(slots[u.slot:])
	switch {
	case slot == 0:
		return t.scratch[:0]
	case u.kind == reduceCount:
		return slots[u.slot:][:slotSize:slotSize]
	}
	start, size := int(uint32(slot)), int(slot>>32)
	return t.states[start : start+size : start+t.roomAt(start)]
}

func (t *hashTable) roomAt(start int) int {
	return int(binary.LittleEndian.Uint32(t.states[start-roomSize:]))
}

// setState stores the state of a reducer that is no count.
func (t *hashTable) setState(slots []byte, u *use, state []byte) {
	slot := slots[u.slot:]
	start, room := int(binary.LittleEndian.Uint32(slot)), len(state) // many states never grow
	switch {
	case len(state) == 0:
		clear(slot[:slotSize])
		return
	case start == 0:
		t.scratch = state
	case len(state) > t.roomAt(start):
		room = 2 * len(state)
	default:
		if unsafe.SliceData(state) != &t.states[start] { // it outgrew its room for a moment
			copy(t.states[start:], state)
		}
		binary.LittleEndian.PutUint32(slot[4:], uint32(len(state)))
		return
	}
	t.states = binary.LittleEndian.AppendUint32(t.grow(t.states, roomSize+room), uint32(room))
	start = len(t.states)
	t.states = append(t.states, state...)[:start+room]
	binary.LittleEndian.PutUint64(slot, uint64(len(state))<<32|uint64(start))
}

// empty takes out all entries, and keeps the memory unless that is over most bytes.
func (t *hashTable) empty(most int) {
	if cap(t.entries)+cap(t.states)+len(t.index) > most {
		t.release(t.entries)
		t.release(t.states)
		t.dropIndex()
		t.entries, t.states, t.scratch = nil, nil, nil
	}
	clear(t.index)
	t.entries, t.states, t.count = t.entries[:0], t.states[:0], 0
}

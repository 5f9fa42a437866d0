package spool

import (
	"encoding/binary"
	"math/bits"
	"runtime"
	"unsafe"
)

// A batch is rows in memory, and once it is sorted their order.
type batch struct {
	chunks [][]byte // from Alloc; each holds whole rows
	count  int
	order  []place
	memory []byte // from Alloc; holds order
}

// A place says where a row is, with some bytes of its key to sort by.
type place struct {
	prefix        uint64
	chunk, offset uint32
}

// sortingCost is the memory that sorting takes for each row.
const sortingCost = 2 * int64(unsafe.Sizeof(place{}))

// prefixBytes is how many bytes of a key a prefix holds.
const prefixBytes = 7

// prefixOf returns the first seven bytes of key, padded with zeros, and then its length up to
// eight. Prefixes are ordered as their keys are.
func prefixOf(key []byte) uint64 {
	if len(key) > prefixBytes {
		return binary.BigEndian.Uint64(key)&^0xff | (prefixBytes + 1)
	}
	prefix := uint64(len(key))
	for i, c := range key {
		prefix |= uint64(c) << (56 - 8*i)
	}
	return prefix
}

// keyGoesOn reports whether a key has more bytes than its prefix holds.
func keyGoesOn(prefix uint64) bool { return prefix&0xff > prefixBytes }

func (b *batch) row(p place) (key, value []byte, size int) {
	return CutRow(b.chunks[p.chunk][p.offset:])
}

// rowsAhead is how many rows are touched at a time.
const rowsAhead = 64

// touch brings rows into the cache. They are scattered, and in one loop their misses overlap.
func (b *batch) touch(places []place) {
	const usualRow = 32
	var sum byte
	for _, p := range places {
		chunk := b.chunks[p.chunk]
		sum += chunk[p.offset] + chunk[min(int(p.offset)+usualRow, len(chunk)-1)]
	}
	runtime.KeepAlive(sum)
}

func allocPlaces(n int) ([]place, []byte) {
	memory := Alloc(n * int(unsafe.Sizeof(place{})))
	return unsafe.Slice((*place)(unsafe.Pointer(unsafe.SliceData(memory))), n), memory
}

func (b *batch) sort() {
	b.order, b.memory = allocPlaces(b.count)
	n := 0
	for i, chunk := range b.chunks {
		for offset := 0; offset < len(chunk); n++ {
			key, _, size := CutRow(chunk[offset:])
			b.order[n] = place{prefixOf(key), uint32(i), uint32(offset)}
			offset += size
		}
	}
	scratch, memory := allocPlaces(b.count)
	defer Free(memory)
	b.radixSort(b.order, scratch, 0)
}

// radixSort is a stable sort of rows whose keys agree in their first depth bytes, and whose
// prefixes are of what follows those. It reads a row only when its prefix is used up. It calls
// itself only for parts of at most half the rows, so long keys cannot make the stack deep.
func (b *batch) radixSort(places, scratch []place, depth int) {
	for len(places) > 1 {
		var differing uint64
		for _, p := range places[1:] {
			differing |= p.prefix ^ places[0].prefix
		}
		switch {
		case differing == 0 && !keyGoesOn(places[0].prefix):
			return
		case differing == 0:
			depth += prefixBytes
			for i := range places {
				key, _, _ := b.row(places[i])
				places[i].prefix = prefixOf(key[depth:])
			}
		case len(places) <= 32:
			insertionSort(places)
			places = b.sortParts(places, scratch, depth, 0)
		default:
			shift := uint(max(bits.Len64(differing)-8, 0))
			distribute(places, scratch, shift)
			places = b.sortParts(places, scratch, depth, shift)
		}
	}
}

// sortParts sorts each stretch of places whose prefixes agree above shift, except that it returns
// the one that holds most of them, if there is such a one.
func (b *batch) sortParts(places, scratch []place, depth int, shift uint) (most []place) {
	for start, end := 0, 1; start < len(places); start, end = end, end+1 {
		for end < len(places) && places[end].prefix>>shift == places[start].prefix>>shift {
			end++
		}
		if n := end - start; 2*n > len(places) {
			most = places[start:end]
		} else if n > 1 {
			b.radixSort(places[start:end], scratch, depth)
		}
	}
	return most
}

func insertionSort(places []place) {
	for i := 1; i < len(places); i++ {
		p, j := places[i], i
		for ; j > 0 && places[j-1].prefix > p.prefix; j-- {
			places[j] = places[j-1]
		}
		places[j] = p
	}
}

// distribute orders places by the eight bits of their prefixes above shift.
func distribute(places, scratch []place, shift uint) {
	var next [256]int
	for _, p := range places {
		next[byte(p.prefix>>shift)]++
	}
	start := 0
	for digit, count := range &next {
		next[digit] = start
		start += count
	}
	for _, p := range places {
		digit := byte(p.prefix >> shift)
		scratch[next[digit]] = p
		next[digit]++
	}
	copy(places, scratch)
}

func (b *batch) free() {
	for _, chunk := range b.chunks {
		Free(chunk)
	}
	Free(b.memory)
	*b = batch{}
}

// An Order is that of the keys of some rows, which stay where their owner has them.
type Order struct{ batch batch }

// OrderCost is the memory that it takes to find an Order, for each row.
const OrderCost = sortingCost

// NewOrder sorts so many rows, made by [AppendRow] and under 4 GiB in all. The Order must be freed.
func NewOrder(rows []byte, count int) *Order {
	o := &Order{batch{chunks: [][]byte{rows}, count: count}}
	o.batch.sort()
	return o
}

// Rows returns a new Cursor over the sorted rows, which is valid while they and o are.
func (o *Order) Rows() Cursor { return &batchCursor{batch: &o.batch} }

// Free gives back the memory of o, but not that of the rows.
func (o *Order) Free() {
	o.batch.chunks = nil
	o.batch.free()
}

// A batchCursor reads a sorted batch.
type batchCursor struct {
	batch      *batch
	next       int
	key, value []byte
}

func (c *batchCursor) Next() bool {
	order := c.batch.order
	if c.next == len(order) {
		return false
	}
	if c.next%rowsAhead == 0 {
		c.batch.touch(order[c.next:min(c.next+rowsAhead, len(order))])
	}
	c.key, c.value, _ = c.batch.row(order[c.next])
	c.next++
	return true
}

func (c *batchCursor) Row() (key, value []byte) { return c.key, c.value }

func (c *batchCursor) Err() error { return nil }

package scan

import (
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"slices"
)

var (
	seed  = maphash.MakeSeed()
	salts = [2]uint64{maphash.String(seed, "a"), maphash.String(seed, "b")}
)

// keySets notices a key that an object may have twice. It compares hashes only:
// dropRepeats then compares the keys themselves.
type keySets struct {
	repeated bool
	hashes   []uint64 // of the keys of every open object
	starts   []int    // where each one's hashes begin
	table    []uint64
	scratch  []byte
}

func (k *keySets) reset() {
	k.repeated, k.hashes, k.starts = false, k.hashes[:0], k.starts[:0]
}

func (k *keySets) open() { k.starts = append(k.starts, len(k.hashes)) }

func (k *keySets) add(key []byte, escaped bool) {
	if escaped {
		k.scratch = Unescape(k.scratch[:0], key)
		key = k.scratch
	}
	k.hashes = append(k.hashes, hash(key)|1)
}

// hash spares keys of ordinary length the call into maphash.
func hash(key []byte) uint64 {
	var first, last uint64
	switch n := len(key); {
	case n > 16 || n == 0:
		return maphash.Bytes(seed, key)
	case n >= 8:
		first, last = binary.LittleEndian.Uint64(key), binary.LittleEndian.Uint64(key[n-8:])
	case n >= 4:
		first, last = uint64(binary.LittleEndian.Uint32(key)), uint64(binary.LittleEndian.Uint32(key[n-4:]))
	default:
		first, last = uint64(key[0])<<8|uint64(key[n/2]), uint64(key[n-1])
	}
	high, low := bits.Mul64(first^salts[0], last^salts[1]+uint64(len(key))<<56)
	return high ^ low
}

func (k *keySets) close() {
	start := k.starts[len(k.starts)-1]
	hashes := k.hashes[start:]
	k.hashes, k.starts = k.hashes[:start], k.starts[:len(k.starts)-1]
	if len(hashes) > 48 {
		k.repeated = k.repeated || k.repeatsInMany(hashes)
		return
	}
	var seen [4]uint64
	for i, h := range hashes {
		word, bit := &seen[h>>62], uint64(1)<<(h>>56&63)
		if *word&bit != 0 && slices.Contains(hashes[:i], h) {
			k.repeated = true
		}
		*word |= bit
	}
}

func (k *keySets) repeatsInMany(hashes []uint64) bool {
	size := 2 << bits.Len(uint(len(hashes)))
	k.table = slices.Grow(k.table[:0], size)[:size]
	clear(k.table)
	for _, h := range hashes {
		i := int(h>>33) & (size - 1)
		for ; k.table[i] != 0; i = (i + 1) & (size - 1) {
			if k.table[i] == h {
				return true
			}
		}
		k.table[i] = h
	}
	return false
}

// dropRepeats rewrites the last record's tape so that no object has a key twice.
func dropRepeats(d *Doc, root int) {
	old := Doc{Text: d.Text, Tape: slices.Clone(d.Tape[root:])}
	d.Tape = appendDistinct(d.Tape[:root], &old, 0)
	if len(d.Tape)-root < len(old.Tape) {
		d.Tape[root].Flags |= Dirty | Repeated
	}
}

func appendDistinct(tape []Entry, old *Doc, i int) []Entry {
	e, self := &old.Tape[i], len(tape)
	tape = append(tape, *e)
	if e.Span == 1 {
		return tape
	}
	var children []int
	places := map[string]int{}
	for c := i + 1; c < i+int(e.Span); c += int(old.Tape[c].Span) {
		if e.Kind == Object {
			key := string(Unescape(nil, old.Key(&old.Tape[c])))
			if place, ok := places[key]; ok {
				children[place] = c
				continue
			}
			places[key] = len(children)
		}
		children = append(children, c)
	}
	for _, c := range children {
		tape = appendDistinct(tape, old, c)
	}
	tape[self].Span = uint32(len(tape) - self)
	return tape
}

package compute

import (
	"hash/maphash"

	"github.com/weir-streams/weir/internal/vector"
)

// A codeTable gives byte strings the numbers from 0 up. A Go map would put each key in memory of its
// own, and take several times as long to find one among ten thousand (BenchmarkQuestions).
type codeTable struct {
	cells []uint64 // the upper half of a key's hash, and one more than its code; 0 if free
	ends  []uint32 // of each key, after a 0
	keys  []byte

	touched byte // keeps the reads ahead from being optimised away
}

var seed = maphash.MakeSeed()

// reset empties the table, and must come before any other use.
func (t *codeTable) reset() {
	clear(t.cells)
	t.ends, t.keys = append(t.ends[:0], 0), t.keys[:0]
}

// unusedCode returns the next number, which no key will have.
func (t *codeTable) unusedCode() uint32 {
	t.ends = append(t.ends, uint32(len(t.keys)))
	return uint32(len(t.ends) - 2)
}

func hashOf(key []byte) uint64 { return maphash.Bytes(seed, key) >> 32 }

// find returns one more than the code of key, or 0 and the free cell for it. The table must have cells.
func (t *codeTable) find(key []byte, hash uint64) (found uint32, at uint64) {
	mask := uint64(len(t.cells) - 1)
	for at = hash & mask; ; at = (at + 1) & mask {
		cell := t.cells[at]
		found = uint32(cell)
		if cell == 0 || cell>>32 == hash && string(t.keys[t.ends[found-1]:t.ends[found]]) == string(key) {
			return found, at
		}
	}
}

// code returns the number of key, and reports whether that is new.
func (t *codeTable) code(key []byte) (code uint32, isNew bool) {
	if 2*len(t.ends) > len(t.cells) {
		t.grow()
	}
	hash := hashOf(key)
	found, at := t.find(key, hash)
	if found > 0 {
		return found - 1, false
	}
	t.keys = append(t.keys, key...)
	t.cells[at], t.ends = hash<<32|uint64(len(t.ends)), append(t.ends, uint32(len(t.keys)))
	return uint32(len(t.ends) - 2), true
}

// findAll sets each of found to what find gives for that one of some values. It goes through a few at a
// time in stages, so that their waits for memory overlap.
func (t *codeTable) findAll(found []uint32, values *vector.Values) {
	var hashes [64]uint64
	mask := uint64(len(t.cells) - 1)
	for first := 0; first < len(found) && len(t.cells) > 0; first += len(hashes) {
		some := found[first:min(first+len(hashes), len(found))]
		for i := range some {
			hashes[i] = hashOf(values.At(first + i))
		}
		for i := range some {
			some[i] = t.ends[max(uint32(t.cells[hashes[i]&mask]), 1)-1]
		}
		for _, start := range some {
			if int(start) < len(t.keys) {
				t.touched += t.keys[start]
			}
		}
		for i := range some {
			some[i], _ = t.find(values.At(first+i), hashes[i])
		}
	}
}

func (t *codeTable) grow() {
	old := t.cells
	t.cells = make([]uint64, max(2*len(old), 64))
	mask := uint64(len(t.cells) - 1)
	for _, cell := range old {
		at := cell >> 32 & mask
		for cell != 0 && t.cells[at] != 0 {
			at = (at + 1) & mask
		}
		t.cells[at] |= cell
	}
}

package compute

import "hash/maphash"

// A codeTable gives byte strings the numbers from 0 up. A Go map would put each key in memory of its
// own, and take several times as long to find one among ten thousand (BenchmarkQuestions).
type codeTable struct {
	cells []uint64 // the upper half of a key's hash, and one more than its code; 0 if free
	ends  []uint32 // of each key, after a 0
	keys  []byte
}

var seed = maphash.MakeSeed()

func (t *codeTable) reset() {
	clear(t.cells)
	t.ends, t.keys = t.ends[:0], t.keys[:0]
}

// code returns the number of key, and reports whether that is new.
func (t *codeTable) code(key []byte) (code uint32, isNew bool) {
	if len(t.ends) == 0 {
		t.ends = append(t.ends, 0)
	}
	if 2*len(t.ends) > len(t.cells) {
		t.grow()
	}
	hash, mask := maphash.Bytes(seed, key)>>32, uint64(len(t.cells)-1)
	for at := hash & mask; ; at = (at + 1) & mask {
		cell := t.cells[at]
		if cell == 0 {
			t.keys = append(t.keys, key...)
			t.cells[at], t.ends = hash<<32|uint64(len(t.ends)), append(t.ends, uint32(len(t.keys)))
			return uint32(len(t.ends) - 2), true
		}
		if code := uint32(cell) - 1; cell>>32 == hash && string(t.keys[t.ends[code]:t.ends[code+1]]) == string(key) {
			return code, false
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

package compute

import (
	"encoding/binary"
	"hash/maphash"
	"math"
	"math/bits"
)

// noCode stands for the code of a key that has none yet. It has all bits set, so the OR of many codes shows it.
const noCode = math.MaxUint32

// A codeTable gives byte strings the numbers from 0 up, and remembers the row at which each was new. A Go
// map would put each key in memory of its own, and take several times as long to find one among ten
// thousand (BenchmarkQuestions). It holds fewer than 65,535 keys.
type codeTable struct {
	cells []uint32 // 16 bits of a key's hash, and one more than its code; 0 if free
	keys  []sketch // by code
	long  []byte   // the keys that a sketch does not hold whole
	fresh []int32  // the row of each code that is new in this batch
}

// A sketch is the first and the last bytes of a key, which for a short one are all.
type sketch struct {
	head, tail uint64
	size       uint32
	at         uint32 // in long
}

const shortKey = 16

var (
	seed  = maphash.MakeSeed()
	salts = [2]uint64{maphash.String(seed, "head"), maphash.String(seed, "tail")}
)

// reset empties the table.
func (t *codeTable) reset() {
	clear(t.cells)
	t.keys, t.long, t.fresh = t.keys[:0], t.long[:0], t.fresh[:0]
}

func fold(a, b uint64) uint64 {
	high, low := bits.Mul64(a, b)
	return high ^ low
}

func hashOfShort(head, tail uint64, size int) uint64 {
	return fold(fold(head^salts[0], tail^salts[1])+uint64(size), 0x9e3779b97f4a7c15)
}

// endsOf returns the head and the tail of a key's sketch.
func endsOf(key []byte) (head, tail uint64) {
	switch size := len(key); {
	case size >= 8:
		return binary.LittleEndian.Uint64(key), binary.LittleEndian.Uint64(key[size-8:])
	case size >= 4:
		return uint64(binary.LittleEndian.Uint32(key)), uint64(binary.LittleEndian.Uint32(key[size-4:]))
	case size > 0:
		return uint64(key[0]) | uint64(key[size/2])<<8, uint64(key[size-1])
	}
	return 0, 0
}

// find returns the code of key, or noCode.
func (t *codeTable) find(key []byte) uint32 {
	if len(t.cells) == 0 {
		return noCode
	}
	head, tail := endsOf(key)
	hash := hashOfShort(head, tail, len(key))
	if len(key) > shortKey {
		hash = maphash.Bytes(seed, key)
	}
	for at := hash; ; at++ {
		cell := t.cells[at&uint64(len(t.cells)-1)]
		if cell == 0 {
			return noCode
		} else if uint16(cell>>16) != uint16(hash>>48) {
			continue
		}
		code := uint32(uint16(cell)) - 1
		if s := &t.keys[code]; s.head == head && s.tail == tail && int(s.size) == len(key) &&
			(len(key) <= shortKey || string(t.long[s.at:][:len(key)]) == string(key)) {
			return code
		}
	}
}

// findWord is find for a key of eight bytes.
func (t *codeTable) findWord(word uint64) uint32 {
	var key [8]byte
	binary.LittleEndian.PutUint64(key[:], word)
	return t.find(key[:])
}

// code returns the code of key, which it adds if need be.
func (t *codeTable) code(key []byte, row int32) uint32 {
	if code := t.find(key); code != noCode {
		return code
	}
	s := sketch{size: uint32(len(key)), at: uint32(len(t.long))}
	s.head, s.tail = endsOf(key)
	if len(key) > shortKey {
		t.long = append(t.long, key...)
	}
	return t.add(s, row)
}

// codeOfWord is code for a key of eight bytes.
func (t *codeTable) codeOfWord(word uint64, row int32) uint32 {
	if code := t.findWord(word); code != noCode {
		return code
	}
	return t.add(sketch{head: word, tail: word, size: 8}, row)
}

// unusedCode returns a new code, which no key will have.
func (t *codeTable) unusedCode(row int32) uint32 { return t.add(sketch{size: math.MaxUint32}, row) }

func (t *codeTable) add(s sketch, row int32) uint32 {
	t.keys, t.fresh = append(t.keys, s), append(t.fresh, row)
	first := len(t.keys) - 1
	if 4*len(t.keys) > len(t.cells) { // with few cells taken, the first that is tried is mostly the right one
		t.cells, first = make([]uint32, max(4*len(t.cells), 256)), 0
	}
	for code := first; code < len(t.keys); code++ {
		t.place(uint32(code))
	}
	return uint32(len(t.keys) - 1)
}

// place gives a key its cell.
func (t *codeTable) place(code uint32) {
	s, mask := t.keys[code], uint64(len(t.cells)-1)
	hash := hashOfShort(s.head, s.tail, int(s.size))
	if s.size == math.MaxUint32 {
		return
	} else if s.size > shortKey {
		hash = maphash.Bytes(seed, t.long[s.at:][:s.size])
	}
	at := hash
	for t.cells[at&mask] != 0 {
		at++
	}
	t.cells[at&mask] = uint32(hash>>48)<<16 | (code + 1)
}

// overflows reports whether the keys of so many rows are too many, or too long, to be remembered.
// Among n different keys that are as likely as each other, the first k come with about k²/2n repeats.
func (t *codeTable) overflows(rows int) bool {
	const benefitOfDoubt = 16
	k := int64(len(t.keys))
	return k*k > 2*maxCodes*(int64(rows)-k+benefitOfDoubt) || len(t.long) > 2*maxHeld
}

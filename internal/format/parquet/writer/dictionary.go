package writer

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"math/rand/v2"
)

// maxDictionary bounds the bytes of a dictionary's page.
const maxDictionary = 1 << 20

// A dictionary numbers the different values of a column in one row group. The zero dictionary is empty.
type dictionary struct {
	plain  []byte // the values, as the dictionary's page has them
	closed bool   // it did not pay, and serves only the pages that it has served
	count  int32
	// expected is a guess at the final count, which saves the table from growing step by step.
	expected int32

	entries []entry // by number, from 1
	table   []int32 // of those numbers, by open addressing
	secret  [2]uint64
	seed    maphash.Seed
}

// An entry stands for a value of up to 16 bytes by those bytes, so that finding it touches nothing else.
// For a longer one, its words are its hash and where it is in plain.
type entry struct {
	first, second uint64
	length        int
}

const (
	shortValue = 16
	// sample is the number of different values from which those of the whole page are foretold.
	sample = 1024
)

// encode fills indices with the numbers of the values of a page, which have this size in all. It gives
// up, for good, if half of the page is new or is likely to be, or if the dictionary becomes too large.
func (d *dictionary) encode(indices []int32, values [][]byte, size, width int) bool {
	if d.closed {
		return false
	}
	if d.table == nil {
		d.entries, d.table = make([]entry, 1, d.expected+d.expected/8+1), make([]int32, tableSize(d.expected))
		d.secret, d.seed = [2]uint64{rand.Uint64(), rand.Uint64()}, maphash.MakeSeed()
	}
	before, done := *d, 0
	maxSize := min(maxDictionary, len(d.plain)+size/2)
	for _, plain := range values {
		for len(plain) > 0 {
			var found int
			if width == 8 {
				found, plain = d.findWords(indices[done:], plain)
			} else {
				found, plain = d.findAll(indices[done:], plain, width)
			}
			done += found
			if len(plain) == 0 {
				break
			}
			// Among n values drawn from N, about n²/2N are repeats. Half of a page is new once N is 5/8 of it.
			repeats := done - sample
			hopeless := before.count == 0 && d.count == sample && repeats*len(indices) < sample*sample/2
			indices[done], done = d.count, done+1
			plain = d.add(plain, width)
			if hopeless || len(d.plain) > maxSize {
				*d = dictionary{plain: before.plain, count: before.count, closed: true}
				return false
			}
		}
	}
	return true
}

// cutValue returns the first value of plain, and the others.
func cutValue(plain []byte, width int) (v, rest []byte) {
	if width > 0 {
		return plain[:width], plain[width:]
	}
	end := 4 + int(binary.LittleEndian.Uint32(plain))
	return plain[4:end], plain[end:]
}

// findAll numbers values until it meets a new one. It returns how many it has numbered, and the others.
func (d *dictionary) findAll(indices []int32, plain []byte, width int) (found int, rest []byte) {
	table, entries, mask := d.table, d.entries, uint64(len(d.table)-1)
	var previous []byte // the last long value, which in sorted data often comes again
	var previousNumber int32
	for ; len(plain) > 0; found, plain = found+1, rest {
		var v []byte
		v, rest = cutValue(plain, width)
		var number int32
		switch {
		case len(v) <= shortValue:
			first, second := wordsOf(v)
			for i := d.hashShort(first, second); ; i++ {
				number = table[i&mask]
				if e := &entries[number]; (e.first^first)|(e.second^second)|uint64(e.length^len(v)) == 0 || number == 0 {
					break
				}
			}
		case bytes.Equal(v, previous):
			number = previousNumber
		default:
			number = d.findLong(v)
			previous, previousNumber = v, number
		}
		if number == 0 {
			break
		}
		indices[found] = number - 1
	}
	return found, plain
}

// findWords is findAll for values of eight bytes, which it compares with plain itself (BenchmarkDictionary).
func (d *dictionary) findWords(indices []int32, plain []byte) (found int, rest []byte) {
	table, known, mask := d.table, d.plain, uint64(len(d.table)-1)
	for indices = indices[:len(plain)/8]; found < len(indices); found++ {
		word := binary.LittleEndian.Uint64(plain[8*found:])
		for i := d.hashShort(word, 0); ; i++ {
			index := table[i&mask] - 1
			if index < 0 {
				return found, plain[8*found:]
			}
			if binary.LittleEndian.Uint64(known[8*int(index):]) == word {
				indices[found] = index
				break
			}
		}
	}
	return found, nil
}

func (d *dictionary) findLong(v []byte) int32 {
	hash, mask := maphash.Bytes(d.seed, v), uint64(len(d.table)-1)
	for i := hash; ; i++ {
		number := d.table[i&mask]
		if e := &d.entries[number]; number == 0 || e.first == hash && bytes.Equal(d.plain[e.second:][:e.length], v) {
			return number
		}
	}
}

// add adds the first value of plain, which is new, and returns the others.
func (d *dictionary) add(plain []byte, width int) (rest []byte) {
	v, rest := cutValue(plain, width)
	d.plain = append(d.plain, plain[:len(plain)-len(rest)]...)
	e := entry{length: len(v)}
	if len(v) <= shortValue {
		e.first, e.second = wordsOf(v)
	} else {
		e.first, e.second = maphash.Bytes(d.seed, v), uint64(len(d.plain)-len(v))
	}
	d.entries, d.count = append(d.entries, e), d.count+1
	if len(d.table) >= leastTable(d.count) {
		d.place(d.count)
		return rest
	}
	d.table = make([]int32, tableSize(2*d.count))
	for number := range d.count {
		d.place(number + 1)
	}
	return rest
}

// leastTable leaves most of a table empty, since each further probe is a branch that is guessed wrong.
func leastTable(count int32) int { return min(32*int(count), max(4*int(count), 1<<13)) }

func tableSize(count int32) int { return 1 << bits.Len(uint(leastTable(count)|15)) }

func (d *dictionary) place(number int32) {
	e, mask := &d.entries[number], uint64(len(d.table)-1)
	i := e.first
	if e.length <= shortValue {
		i = d.hashShort(e.first, e.second)
	}
	for d.table[i&mask] != 0 {
		i++
	}
	d.table[i&mask] = number
}

// shortMasks has, for each length, the bytes of two words that a value so long fills.
var shortMasks = func() (masks [shortValue + 1][2]uint64) {
	for n := range masks {
		masks[n] = [2]uint64{1<<(8*min(n, 8)) - 1, 1<<(8*max(n-8, 0)) - 1}
	}
	return masks
}()

// wordsOf returns a short value with zeros after it. Reading past its end saves a guess at its length.
func wordsOf(v []byte) (first, second uint64) {
	mask := &shortMasks[len(v)]
	if cap(v) < shortValue {
		v = append(make([]byte, 0, shortValue), v...)
	}
	v = v[:shortValue]
	return binary.LittleEndian.Uint64(v) & mask[0], binary.LittleEndian.Uint64(v[8:]) & mask[1]
}

func (d *dictionary) hashShort(first, second uint64) uint64 {
	high, low := bits.Mul64(first^d.secret[0], second^d.secret[1])
	return (high ^ low) * 0x9e3779b97f4a7c15 >> 32
}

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
	count  int32
	closed bool // it did not pay, and serves only the pages that it has served

	table  []entry // open addressing
	secret [2]uint64
	seed   maphash.Seed
}

// An entry stands for a value of up to 16 bytes by those bytes, so that finding it touches nothing else.
// For a longer one, its words are its hash and where it is in plain.
type entry struct {
	words  [2]uint64
	length uint32
	number int32 // plus 1; 0 in an empty entry
}

const shortValue = 16

// encode fills indices with the numbers of the values of a page, which have this size in all. It gives
// up, for good, if half of the page is new or the dictionary becomes too large.
func (d *dictionary) encode(indices []int32, values [][]byte, size, width int) bool {
	if d.closed {
		return false
	}
	if d.table == nil {
		d.table, d.secret, d.seed = make([]entry, 16), [2]uint64{rand.Uint64(), rand.Uint64()}, maphash.MakeSeed()
	}
	length, count := len(d.plain), d.count
	for _, plain := range values {
		done, ok := d.number(indices, plain, width, min(maxDictionary, length+size/2))
		if !ok {
			*d = dictionary{plain: d.plain[:length], count: count, closed: true}
			return false
		}
		indices = indices[done:]
	}
	return true
}

// number is encode for one stretch of values. It returns how many there were.
func (d *dictionary) number(indices []int32, plain []byte, width, maxSize int) (done int, ok bool) {
	var previous []byte // the last long value, which in sorted data often comes again
	var previousNumber int32
	for ; len(plain) > 0; done++ {
		start, length := 0, width
		if width == 0 {
			start, length = 4, int(binary.LittleEndian.Uint32(plain))
		}
		whole, v := plain[:start+length], plain[start:start+length]
		plain = plain[start+length:]

		var found *entry
		var words [2]uint64
		if length <= shortValue {
			words = wordsOf(v)
			found = d.findShort(words, length)
		} else if bytes.Equal(v, previous) {
			indices[done] = previousNumber
			continue
		} else {
			words = [2]uint64{maphash.Bytes(d.seed, v), uint64(len(d.plain) + start)}
			found = d.findLong(words[0], v)
		}
		number := found.number - 1
		if number < 0 {
			if len(d.plain)+len(whole) > maxSize {
				return done, false
			}
			number, d.count, d.plain = d.count, d.count+1, append(d.plain, whole...)
			*found = entry{words, uint32(length), d.count}
			d.makeRoom()
		}
		indices[done] = number
		if length > shortValue {
			previous, previousNumber = v, number
		}
	}
	return done, true
}

// shortMasks has, for each length, the bytes of two words that a value so long fills.
var shortMasks = func() (masks [shortValue + 1][2]uint64) {
	for n := range masks {
		masks[n] = [2]uint64{1<<(8*min(n, 8)) - 1, 1<<(8*max(n-8, 0)) - 1}
	}
	return masks
}()

// wordsOf returns a short value with zeros after it. Reading past its end saves a guess at its length.
func wordsOf(v []byte) [2]uint64 {
	mask := &shortMasks[len(v)]
	if cap(v) < shortValue {
		v = append(make([]byte, 0, shortValue), v...)
	}
	v = v[:shortValue]
	return [2]uint64{binary.LittleEndian.Uint64(v) & mask[0], binary.LittleEndian.Uint64(v[8:]) & mask[1]}
}

func (d *dictionary) hashShort(first, second uint64) uint64 {
	high, low := bits.Mul64(first^d.secret[0], second^d.secret[1])
	return (high ^ low) * 0x9e3779b97f4a7c15 >> 32
}

// findShort returns the entry of a short value, or else the empty one where it belongs.
func (d *dictionary) findShort(words [2]uint64, length int) *entry {
	for i, mask := d.hashShort(words[0], words[1]), uint64(len(d.table)-1); ; i++ {
		e := &d.table[i&mask]
		if (e.words[0]^words[0])|(e.words[1]^words[1])|uint64(e.length^uint32(length)) == 0 || e.number == 0 {
			return e
		}
	}
}

// findLong is findShort for a longer value that has this hash.
func (d *dictionary) findLong(hash uint64, v []byte) *entry {
	for i, mask := hash, uint64(len(d.table)-1); ; i++ {
		e := &d.table[i&mask]
		if e.number == 0 || e.words[0] == hash && int(e.length) == len(v) && bytes.Equal(d.plain[e.words[1]:][:len(v)], v) {
			return e
		}
	}
}

// makeRoom keeps most of the table empty, since each further probe is a branch that is guessed wrong.
func (d *dictionary) makeRoom() {
	const small = 1 << 11
	if spread := len(d.table) / int(d.count); spread >= 16 || spread >= 3 && len(d.table) >= small {
		return
	}
	old := d.table
	d.table = make([]entry, 2*len(old))
	for _, e := range old {
		switch {
		case e.number == 0:
		case e.length <= shortValue:
			*d.findShort(e.words, int(e.length)) = e
		default:
			*d.findLong(e.words[0], d.plain[e.words[1]:][:e.length]) = e
		}
	}
}

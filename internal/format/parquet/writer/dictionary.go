package writer

import (
	"bytes"
	"hash/maphash"

	"github.com/parquet-go/parquet-go/format"
)

// A dictionary numbers the different values of a column in one row group.
type dictionary struct {
	plain  []byte  // the values, as the dictionary's page has them
	ends   []int32 // of each in plain
	table  []int32 // open addressing; a value's number plus 1
	seed   maphash.Seed
	closed bool // it did not pay, and serves only the pages that it has served
}

func (d *dictionary) len() int { return len(d.ends) }

func (d *dictionary) reset() {
	d.plain, d.ends, d.closed = d.plain[:0], d.ends[:0], false
	clear(d.table)
}

func (d *dictionary) at(i int32) []byte {
	if i == 0 {
		return d.plain[:d.ends[0]]
	}
	return d.plain[d.ends[i-1]:d.ends[i]]
}

// encode appends the number of each value of a page. It gives up, for good, if half of the page is
// new or the dictionary passes maxSize.
func (d *dictionary) encode(indices []int32, page []byte, physical format.Type, maxSize int) (_ []int32, ok bool) {
	if d.closed {
		return indices, false
	}
	size, count := len(d.plain), len(d.ends)
	maxSize = min(maxSize, size+len(page)/2)
	for len(page) > 0 {
		var v []byte
		v, page = cutPlain(page, physical)
		if 2*len(d.ends) >= len(d.table) {
			d.grow()
		}
		entry := d.find(v)
		if *entry == 0 && len(d.plain)+len(v) > maxSize {
			d.plain, d.ends, d.closed = d.plain[:size], d.ends[:count], true
			return indices, false
		}
		if *entry == 0 {
			d.plain = append(d.plain, v...)
			d.ends = append(d.ends, int32(len(d.plain)))
			*entry = int32(len(d.ends))
		}
		indices = append(indices, *entry-1)
	}
	return indices, true
}

// find returns the entry of the table that has v, or else the empty one where it belongs.
func (d *dictionary) find(v []byte) *int32 {
	mask := uint64(len(d.table) - 1)
	for i := maphash.Bytes(d.seed, v); ; i++ {
		if entry := &d.table[i&mask]; *entry == 0 || bytes.Equal(d.at(*entry-1), v) {
			return entry
		}
	}
}

func (d *dictionary) grow() {
	d.table, d.seed = make([]int32, max(2*len(d.table), 16)), maphash.MakeSeed()
	for i := range int32(len(d.ends)) {
		*d.find(d.at(i)) = i + 1
	}
}

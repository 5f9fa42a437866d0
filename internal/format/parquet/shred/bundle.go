package shred

import (
	"encoding/binary"
	"slices"
)

// A bundle is some rows of a Fragment as bytes, which can wait among other rows: those of one partition
// of a dataset, say. It lasts no longer than its process, since it names its Layout by a number.
//
// It has the head of a packed row, and then bundleTag. All its numbers are varints: that of the Layout,
// the count of the rows and the weight of each; the count of the Exact rows, and for each its number, its
// length and itself; and for each column the count of its runs, those, the length of its values, and those.
const bundleTag = 0x80 // which begins no packed value

// A Bundle is the part of one that follows its tag.
type Bundle []byte

// Layout returns the number that the Layout was given in [Sorter.Bundles].
func (b Bundle) Layout() int {
	number, _ := binary.Uvarint(b)
	return int(number)
}

func (b *Bundle) number() int {
	n, size := binary.Uvarint(*b)
	*b = (*b)[size:]
	return int(n)
}

func (b *Bundle) bytes(n int) []byte {
	taken := (*b)[:n]
	*b = (*b)[n:]
	return taken
}

// AddBundle adds the rows of a Bundle of the Shredder's Layout.
func (s *Shredder) AddBundle(b Bundle) {
	s.begin()
	before := s.fragment.Rows()
	for i := range s.root.children {
		s.catchUp(&s.root.children[i], before)
	}
	s.fragment.addBundle(b)
	s.continueAfter(s.fragment)
}

// Unbundle returns the rows of a Bundle of l.
func (l *Layout) Unbundle(b Bundle) *Fragment {
	f := l.newFragment()
	f.addBundle(b)
	return f
}

func (f *Fragment) addBundle(b Bundle) {
	b.number()
	before, weight := f.Rows(), f.Weight()
	for range b.number() {
		weight += b.number()
		f.ends = append(f.ends, weight)
	}
	for range b.number() {
		number, start := b.number(), len(f.exact)
		f.exact = append(f.exact, b.bytes(b.number())...)
		f.Exact = append(f.Exact, ExactRow{before + number, f.exact[start:]})
	}
	for i := range f.Columns {
		c := &f.Columns[i]
		for range b.number() {
			count := b.number()
			levels := b.bytes(2)
			c.add(Run{uint32(count), levels[0], levels[1]}, f.Layout.Leaves[i].Defined)
		}
		c.Values = append(c.Values, b.bytes(b.number())...)
	}
}

// A Sorter divides the rows of fragments among bundles, on one goroutine. The zero Sorter is ready.
type Sorter struct {
	bundles [][]byte
	rows    [][]int32 // of each bundle
	exact   []int32   // for each row, one more than its place among the Exact rows, or 0

	starts []uint32 // of the values of each row in the present column, and their end
	runs   [][]Run  // of each bundle in that column
}

// Bundles returns so many bundles, which are valid until the next call. owners has for each row of f the
// index of its bundle. number stands for the Layout.
func (s *Sorter) Bundles(f *Fragment, number int, owners []int32, count int) [][]byte {
	s.bundles, s.rows, s.runs = emptied(s.bundles, count), emptied(s.rows, count), emptied(s.runs, count)
	for row, owner := range owners {
		s.rows[owner] = append(s.rows[owner], int32(row))
	}
	s.exact = append(s.exact[:0], make([]int32, len(owners))...)
	for i, e := range f.Exact {
		s.exact[e.Number] = int32(i) + 1
	}
	for i, rows := range s.rows {
		s.bundles[i] = s.appendHead(s.bundles[i], f, number, rows)
	}
	for column := range f.Columns {
		c, leaf := &f.Columns[column], &f.Layout.Leaves[column]
		s.sortRuns(c, leaf, owners)
		for i, rows := range s.rows {
			s.bundles[i] = s.appendValues(appendRuns(s.bundles[i], s.runs[i]), c.Values, rows)
			s.runs[i] = s.runs[i][:0]
		}
	}
	for _, b := range s.bundles {
		binary.LittleEndian.PutUint32(b[1:], uint32(len(b)-packedHead))
	}
	return s.bundles
}

// Rows returns how many a bundle of the last call has.
func (s *Sorter) Rows(bundle int) int { return len(s.rows[bundle]) }

// emptied returns so many empty slices, with the memory of the old ones as long as that is little.
func emptied[T any](all [][]T, count int) [][]T {
	const worthKeeping = 4 << 20
	held := 0
	all = slices.Grow(all[:0], count)
	all = all[:cap(all)]
	for i, old := range all {
		held += cap(old)
		all[i] = old[:0]
		if held > worthKeeping {
			all[i] = nil
		}
	}
	return all[:count]
}

func (s *Sorter) appendHead(dst []byte, f *Fragment, number int, rows []int32) []byte {
	dst = binary.AppendUvarint(append(dst, packedRow, 0, 0, 0, 0, bundleTag), uint64(number))
	dst = binary.AppendUvarint(dst, uint64(len(rows)))
	exact := 0
	for _, row := range rows {
		weight := f.ends[row]
		if row > 0 {
			weight -= f.ends[row-1]
		}
		dst, exact = binary.AppendUvarint(dst, uint64(weight)), exact+int(min(s.exact[row], 1))
	}
	dst = binary.AppendUvarint(dst, uint64(exact))
	for i, row := range rows {
		if place := s.exact[row]; place > 0 {
			text := f.Exact[place-1].Row
			dst = append(binary.AppendUvarint(binary.AppendUvarint(dst, uint64(i)), uint64(len(text))), text...)
		}
	}
	return dst
}

// sortRuns fills s.runs and s.starts for a column.
func (s *Sorter) sortRuns(c *Column, leaf *Leaf, owners []int32) {
	s.starts = slices.Grow(s.starts[:0], len(owners)+1)[:len(owners)+1]
	starts, row, at := s.starts, -1, 0
	for _, run := range c.Runs {
		if run.Repetition > 0 {
			s.runs[owners[row]] = appendRun(s.runs[owners[row]], run)
			for i := uint32(0); i < run.Count && run.Definition == leaf.Defined; i++ {
				at = c.endOfValue(at, leaf.Width)
			}
			continue
		}
		first := row + 1
		row += int(run.Count)
		for i := first; i <= row; i++ {
			starts[i] = uint32(at)
			if run.Definition == leaf.Defined {
				at = c.endOfValue(at, leaf.Width)
			}
		}
		s.dealRows(run, owners, first)
	}
	starts[len(owners)] = uint32(at)
}

// dealRows gives each bundle its entries of a run in which each starts a row, from the row first on.
func (s *Sorter) dealRows(run Run, owners []int32, first int) {
	if int(run.Count) == len(owners) { // as in most columns
		for i, rows := range s.rows {
			s.runs[i] = append(s.runs[i], Run{uint32(len(rows)), 0, run.Definition})
		}
		return
	}
	for _, owner := range owners[first:][:run.Count] {
		s.runs[owner] = appendRun(s.runs[owner], Run{1, 0, run.Definition})
	}
}

func appendRuns(dst []byte, runs []Run) []byte {
	dst = binary.AppendUvarint(dst, uint64(len(runs)))
	for _, run := range runs {
		dst = append(binary.AppendUvarint(dst, uint64(run.Count)), run.Repetition, run.Definition)
	}
	return dst
}

// appendValues appends those that some rows have in the present column, after their length.
func (s *Sorter) appendValues(dst, values []byte, rows []int32) []byte {
	const short = 32 // so many bytes are moved with no call
	starts, size := s.starts, 0
	for _, row := range rows {
		size += int(starts[row+1] - starts[row])
	}
	dst = slices.Grow(binary.AppendUvarint(dst, uint64(size)), size+short)
	room, values := dst[len(dst):cap(dst)], values[:cap(values)]
	for _, row := range rows {
		from, n := values[starts[row]:], int(starts[row+1]-starts[row])
		if n <= short && len(from) >= short {
			*(*[16]byte)(room), *(*[16]byte)(room[16:]) = [16]byte(from), [16]byte(from[16:])
		} else {
			copy(room, from[:n])
		}
		room = room[n:]
	}
	return dst[:len(dst)+size]
}

package shred

import (
	"encoding/binary"
	"slices"
	"sort"
)

// A Fragment is consecutive rows, taken apart. Whoever has it last calls Release.
type Fragment struct {
	Layout  *Layout
	Columns []Column // one for each leaf
	// Exact has, in order, the rows that a provisional Plan keeps whole as well.
	Exact []ExactRow

	ends  []int // for each row, the weight of all up to its end
	exact []byte
}

// An ExactRow is a row as [AppendRow] gives it, and its number in a Fragment.
type ExactRow struct {
	Number int
	Row    []byte
}

// A Column is the entries of one leaf.
type Column struct {
	Values []byte // of those that have one, as package cell gives them
	Runs   []Run
	// open counts the entries after the Runs, each of which starts a row and has a value. Most
	// columns have no others, and so cost nothing for their levels.
	open uint32
}

// A Run is consecutive entries that have the same levels.
type Run struct {
	Count                  uint32
	Repetition, Definition uint8
}

func (l *Layout) newFragment() *Fragment {
	if f, ok := l.fragments.Get().(*Fragment); ok {
		return f
	}
	return &Fragment{Layout: l, Columns: make([]Column, len(l.Leaves))}
}

// Release gives up f, and all that it holds.
func (f *Fragment) Release() {
	const worthKeeping = 4 << 20
	if f.Weight() > worthKeeping {
		return
	}
	for i := range f.Columns {
		c := &f.Columns[i]
		c.Values, c.Runs, c.open = c.Values[:0], c.Runs[:0], 0
	}
	f.Exact, f.ends, f.exact = f.Exact[:0], f.ends[:0], f.exact[:0]
	f.Layout.fragments.Put(f)
}

// Rows returns the number of rows.
func (f *Fragment) Rows() int { return len(f.ends) }

// Weight returns about how many bytes the rows take before they are encoded. That of each row is
// positive, and depends only on the row and the layout.
func (f *Fragment) Weight() int {
	if len(f.ends) == 0 {
		return 0
	}
	return f.ends[len(f.ends)-1]
}

// RowsWithin returns how many of the first rows have at most this weight together.
func (f *Fragment) RowsWithin(weight int) int { return sort.SearchInts(f.ends, weight+1) }

// add adds so many entries, to a leaf whose values have the definition level defined.
func (c *Column) add(run Run, defined uint8) {
	if c.open > 0 {
		c.closeRun(defined)
	}
	c.Runs = appendRun(c.Runs, run)
}

func appendRun(runs []Run, run Run) []Run {
	if n := len(runs) - 1; n >= 0 && runs[n].Repetition == run.Repetition && runs[n].Definition == run.Definition {
		runs[n].Count += run.Count
		return runs
	}
	return append(runs, run)
}

// endOfValue returns that of the value which starts at an offset.
func (c *Column) endOfValue(start, width int) int {
	if width > 0 {
		return start + width
	}
	return start + 4 + int(binary.LittleEndian.Uint32(c.Values[start:]))
}

func (c *Column) closeRun(defined uint8) {
	c.Runs, c.open = append(c.Runs, Run{Count: c.open, Definition: defined}), 0
}

// A position is a place in a Column, between two rows.
type position struct {
	run     int
	entries uint32 // of that run, which come before the place
	bytes   int    // of the values before it
}

// locate returns the place after so many rows.
func (c *Column) locate(rows int, leaf *Leaf) (p position) {
	values := 0
	for ; p.run < len(c.Runs); p.run++ {
		run := c.Runs[p.run]
		stops := run.Repetition == 0 && int(run.Count) > rows
		if stops {
			run.Count, p.entries = uint32(rows), uint32(rows)
		}
		if run.Definition == leaf.Defined {
			values += int(run.Count)
		}
		if stops {
			break
		} else if run.Repetition == 0 {
			rows -= int(run.Count)
		}
	}
	p.bytes = values * leaf.Width
	for ; leaf.Width == 0 && values > 0; values-- {
		p.bytes = c.endOfValue(p.bytes, 0)
	}
	return p
}

func (c *Column) truncate(p position) {
	c.Values = c.Values[:p.bytes]
	if p.entries > 0 {
		c.Runs[p.run].Count = p.entries
		p.run++
	}
	c.Runs = c.Runs[:p.run]
}

// Truncate drops all but so many rows, and whatever the columns have of a row that is not whole.
func (f *Fragment) Truncate(rows int) {
	for i := range f.Columns {
		c := &f.Columns[i]
		c.truncate(c.locate(rows, &f.Layout.Leaves[i]))
	}
	f.ends = f.ends[:rows]
	f.Exact = slices.DeleteFunc(f.Exact, func(e ExactRow) bool { return e.Number >= rows })
}

// Absorb moves the rows of another fragment to the end of f, without their Exact rows, and releases it.
func (f *Fragment) Absorb(other *Fragment) {
	for i := range f.Columns {
		from, to := &other.Columns[i], &f.Columns[i]
		to.Values = append(to.Values, from.Values...)
		for _, run := range from.Runs {
			to.add(run, 0)
		}
	}
	before := f.Weight()
	for _, end := range other.ends {
		f.ends = append(f.ends, before+end)
	}
	other.Release()
}

// Split leaves f with so many rows, and returns the others. Neither keeps the Exact rows.
func (f *Fragment) Split(rows int) (rest *Fragment) {
	rest = f.Layout.newFragment()
	for i := range f.Columns {
		from, to := &f.Columns[i], &rest.Columns[i]
		p := from.locate(rows, &f.Layout.Leaves[i])
		to.Values, to.Runs = append(to.Values, from.Values[p.bytes:]...), append(to.Runs, from.Runs[p.run:]...)
		if p.entries > 0 {
			to.Runs[0].Count -= p.entries
		}
		from.truncate(p)
	}
	after := f.ends[rows:]
	f.ends, f.Exact = f.ends[:rows], f.Exact[:0]
	for _, end := range after {
		rest.ends = append(rest.ends, end-f.Weight())
	}
	return rest
}

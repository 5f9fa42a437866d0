package shred

import (
	"encoding/binary"
	"slices"

	"github.com/weir-streams/weir/internal/column"
	"github.com/weir-streams/weir/internal/column/cell"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/vector"
)

// The members that a program passes on from the rows of a table go from its vectors to the columns, a column
// at a time and with no value made. Shredder.Add, on each result, is the plain twin. It takes all that is
// less usual, and every row that is bad.

const (
	// copiedRows and copiedWeight bound what is copied at a time, since a dictionary can stand for any amount.
	copiedRows   = 2048
	copiedWeight = 4 << 20
	// usualWeight is what is aimed at. It stays in a core's cache, and makes a chunk not much longer than it should be.
	usualWeight = 64 << 10
)

// Copy adds the results of the first of some rows, and returns how many. Unless look is nil, it is first
// given each of those results in order, and may refuse it. If a row is refused, none is added.
func (s *Shredder) Copy(batch *vector.Batch, rows []int32, p *vector.Projection, look func(result value.Value) bool) (copied int, _ error) {
	if s.route == nil || s.route.from != p {
		s.route = s.newRoute(batch.Table, p)
	}
	r := s.route
	if !r.possible || s.Plain {
		return 0, nil
	}
	if err := batch.Load(r.leaves); err != nil {
		return 0, err
	}
	s.vectors = s.vectors[:0]
	defer func() { clear(s.vectors) }()
	for _, leaf := range r.leaves {
		v, err := batch.Column(leaf)
		if err != nil || v.Suspect {
			return 0, err
		}
		s.vectors = append(s.vectors, v)
	}
	rows = rows[:min(len(rows), max(usualWeight/max(r.rowWeight, 1), 64))]
	rows = rows[:s.fewEnough(rows, batch.MaxRow)]
	if len(rows) == 0 {
		return 0, nil
	}
	s.begin()
	before := s.weight
	s.beginRows(len(rows))
	if ok, err := s.addComputed(batch, rows, look); !ok || err != nil || !s.copyRows(rows) {
		s.partial = true
		s.continueAfter(s.Take())
		return 0, err
	}
	s.weight = before
	for _, weight := range s.weights {
		s.weight += weight
		s.fragment.ends = append(s.fragment.ends, s.weight)
	}
	s.root.objects, r.rowWeight = s.root.objects+len(rows), (s.weight-before)/len(rows)
	return len(rows), nil
}

// fewEnough returns how many of the first rows are surely neither too many to copy nor too long.
func (s *Shredder) fewEnough(rows []int32, maxRow int) int {
	const longestEntry, longestEscape = 2048, 6 // in JSON, with its keys; and of a byte of text
	for n := min(len(rows), copiedRows); n > 0; n /= 2 {
		var entries, bytes int
		for _, v := range s.vectors {
			first, _ := entriesOf(v, rows[0])
			_, end := entriesOf(v, rows[n-1])
			entries, bytes = entries+int(end-first)-n, bytes+sizeBound(v, first, end)
		}
		if (bytes <= copiedWeight || n == 1) && longestEscape*bytes+longestEntry*(len(s.vectors)+entries/n) <= maxRow {
			return n
		}
	}
	return 0
}

// sizeBound returns at least the bytes of the values of some entries.
func sizeBound(v *vector.Vector, first, end int32) (size int) {
	starts := v.Values.Starts
	switch {
	case v.Values.Width > 0:
		return v.Values.Width * int(end-first)
	case len(starts) < 2:
		return 0
	case v.Indices == nil:
		return int(starts[end] - starts[first])
	case len(v.Values.Data)*int(end-first) <= copiedWeight/16:
		return len(v.Values.Data) * int(end-first)
	}
	for _, i := range v.Indices[first:end] {
		size += int(starts[i+1] - starts[i])
	}
	return size
}

// beginRows readies s.weights, and the members that the route fills, for so many rows.
func (s *Shredder) beginRows(rows int) {
	s.weights = slices.Grow(s.weights[:0], rows)[:rows]
	for i := range s.weights {
		s.weights[i] = rowWeight
	}
	for _, member := range s.route.members {
		s.catchUp(member, s.root.objects)
		member.filled += rows
	}
}

// addComputed runs the program on some rows, and fills the columns of the members that it computes. It
// reports whether they took all, and refuses a row that would have to be kept whole as well.
func (s *Shredder) addComputed(batch *vector.Batch, rows []int32, look func(value.Value) bool) (bool, error) {
	r, weight := s.route, 0
	if r.from.Compute == nil {
		return true, nil
	}
	s.irregular = false
	return r.from.Compute(batch, rows, func(i int, result value.Value) bool {
		s.arena.Reset()
		for _, c := range r.computed {
			if v, err := c.of(result); err != nil || !s.addWeighing(c.to, v, 0, i) {
				return false
			}
		}
		weight += s.weights[i]
		needsExactRow := s.irregular && s.plan.Provisional
		return weight <= 2*copiedWeight && !needsExactRow && (look == nil || look(result))
	})
}

// copyRows fills the columns of the members that are passed on, and reports whether they took all of the rows.
func (s *Shredder) copyRows(rows []int32) bool {
	r := s.route
	for i := range r.lanes {
		l := &r.lanes[i]
		v := s.vectors[l.leaf]
		if l.shared != nil && !agrees(l.shared, r.lanes[i-1].from, l.from, s.vectors[r.lanes[i-1].leaf], v, rows) || !s.copyLane(l, v, rows) {
			return false
		}
	}
	for _, c := range r.constants {
		for i := range rows {
			if !s.addWeighing(c.to, c.from.Value, 0, i) {
				return false
			}
		}
	}
	return true
}

// addWeighing is add for a value of one of the rows that are being copied.
func (s *Shredder) addWeighing(at *slot, v value.Value, repetition uint8, row int) bool {
	s.weight = 0
	added := s.add(at, v, repetition)
	s.weights[row] += s.weight
	return added
}

func (s *Shredder) copyLane(l *lane, v *vector.Vector, rows []int32) bool {
	c := l.to.column
	start := len(c.Values)
	if v.Definitions == nil && v.Starts == nil && !l.converts && l.closedAt > l.to.defined {
		c.open += uint32(len(rows))
		c.appendValues(v, rows, s.weights)
	} else if !s.copyEntries(l, v, rows) {
		return false
	}
	if l.to.t.Kind == column.Int64 && !l.to.takesLong {
		for longs := c.Values[start:]; len(longs) >= 8; longs = longs[8:] {
			if binary.LittleEndian.Uint64(longs)+cell.MaxExact > 2*cell.MaxExact {
				return false
			}
		}
	}
	return true
}

// copyEntries is copyLane for a vector that has nulls or lists, or whose values are converted.
func (s *Shredder) copyEntries(l *lane, v *vector.Vector, rows []int32) bool {
	c, defined := l.to.column, l.to.defined
	s.entries, s.owners = s.entries[:0], s.owners[:0]
	for i, row := range rows {
		first, end := entriesOf(v, row)
		for entry := first; entry < end; entry++ {
			level, repetition := l.levels[v.Level(l.from, entry)], uint8(0)
			if entry > first {
				repetition = v.Repetitions[entry]
				if needed := l.lists[repetition]; level < needed || l.levels[v.Level(l.from, entry-1)] < needed {
					return false // it continues a list that has no elements
				}
			}
			switch {
			case level >= l.closedAt:
				return false
			case level < defined:
				c.add(Run{1, repetition, level}, defined)
				s.weights[i] += int(min(repetition, 1))
			case l.converts:
				s.arena.Reset()
				if !s.addWeighing(l.to, l.from.Type.Value(&s.arena, v.At(entry)).Marked(l.from.Mark), repetition, i) {
					return false
				}
			default:
				c.addEntry(l.to, repetition)
				s.entries, s.owners = append(s.entries, entry), append(s.owners, int32(i))
			}
		}
	}
	s.sizes = append(s.sizes[:0], make([]int, len(s.entries))...)
	c.appendValues(v, s.entries, s.sizes)
	for i, size := range s.sizes {
		s.weights[s.owners[i]] += size
	}
	return true
}

// appendValues appends the values of some entries, and adds the size of each to its weight.
func (c *Column) appendValues(v *vector.Vector, entries []int32, weights []int) {
	data, indices, width := v.Values.Data, v.Indices, v.Values.Width
	indexOf := func(entry int32) int {
		if indices != nil {
			return int(indices[entry])
		}
		return int(entry)
	}
	weights = weights[:len(entries)]
	starts, gap := v.Values.Starts, v.Values.Gap
	if width == 0 {
		for i, entry := range entries {
			index := indexOf(entry)
			from := starts[index] + gap
			text, n := data[from:], int(starts[index+1]-from)
			if n <= shortText && cap(text) >= shortText && c.hasRoom() { // appendText, without the call
				c.putShortText((*[shortText]byte)(text[:shortText]), n)
			} else {
				c.appendText(text, n)
			}
			weights[i] += 4 + n
		}
		return
	}
	dst := slices.Grow(c.Values, width*len(entries))
	for i, entry := range entries {
		index := indexOf(entry)
		switch width {
		case 8:
			dst = binary.LittleEndian.AppendUint64(dst, binary.LittleEndian.Uint64(data[8*index:]))
		case 4:
			dst = binary.LittleEndian.AppendUint32(dst, binary.LittleEndian.Uint32(data[4*index:]))
		case 1:
			dst = append(dst, data[index])
		default:
			dst = append(dst, data[width*index:][:width]...)
		}
		weights[i] += width
	}
	c.Values = dst
}

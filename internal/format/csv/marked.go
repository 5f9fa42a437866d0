package csv

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/scan"
)

// Most rows have no quote or escape, and one short cell for each column. This file finds their cells in two
// bitmaps of the block, and makes their records without the checks that other rows need (BenchmarkDecode).

// marks are the bitmaps of scan.MarkCells. They are empty for a block that has no use for them.
type marks struct {
	separators, specials []byte
	starts               []uint32 // of the cells of one row, and then one past its end
	wanted               []int    // the columns that are not skipped
}

// markedBits is how many bits of a bitmap are sure to come with one load.
const markedBits = 56

// mark makes the marks of a block in which a plain row is a record, unless it is blank or the header.
func (d *rowDecoder) mark() {
	h, m, end := d.reading.header, &d.marks, d.block.Offset+int64(len(d.text))
	holds := func(offset int64) bool { return offset != 0 && offset >= d.block.Offset && offset < end }
	m.specials, m.wanted = m.specials[:0], m.wanted[:0]
	if !d.valid || len(d.text) > d.maxRecord || h.comments || h.dialect.spaced || h.dialect.newline != '\n' || holds(h.units) || holds(d.reading.total) {
		return
	}
	for i := range d.reading.columns {
		if c := &d.reading.columns[i]; !c.skipped && c.short == 0 {
			return
		} else if !c.skipped {
			m.wanted = append(m.wanted, i)
		}
	}
	size := max(len(d.text)-2*shortText, 0) / 8 // so that any cell can be copied the short way
	m.separators, m.specials = slices.Grow(m.separators[:0], size)[:size], slices.Grow(m.specials, size)[:size]
	m.starts = slices.Grow(m.starts[:0], len(h.names)+1)[:len(h.names)+1]
	scan.MarkCells(d.text[:8*size], h.dialect.separator, m.separators, m.specials)
}

// split finds the starts of the row at p, and returns the place of its first special byte. It returns 0
// unless there is one cell for each column before that, or if the bitmaps end too soon.
func (m *marks) split(p uint) (end int) {
	starts, count := m.starts, 1
	starts[0] = uint32(p)
	for ; p/8+8 <= uint(len(m.specials)); p += markedBits {
		specials := binary.LittleEndian.Uint64(m.specials[p/8:]) >> (p % 8) & (1<<markedBits - 1)
		first := specials & -specials
		ends := binary.LittleEndian.Uint64(m.separators[p/8:])>>(p%8)&(1<<markedBits-1)&(first-1) | first
		if count+bits.OnesCount64(ends) > len(starts) {
			break
		}
		for ; ends != 0; ends, count = ends&(ends-1), count+1 {
			starts[count] = uint32(p) + uint32(bits.TrailingZeros64(ends)) + 1
		}
		if first != 0 && count == len(starts) {
			return int(p) + bits.TrailingZeros64(first)
		} else if first != 0 {
			break
		}
	}
	return 0
}

// fillPlain is fill for as long as rows are plain, and b has the room for them at hand.
func (d *rowDecoder) fillPlain(b *format.Batch, mostEntries, mostText int) {
	h, m, block, doc := d.reading.header, &d.marks, d.text, &b.Scanned
	kind, brackets := h.container()
	room := d.reading.perRecord + len(`""`)*len(m.wanted) + shortRoom
	text, tape := doc.Text[:cap(doc.Text)], doc.Tape[:cap(doc.Tape)]
	n, root, pos, lines := len(doc.Text), len(doc.Tape), d.pos, d.lines
	for root < mostEntries && root+len(m.wanted) < len(tape) && n < mostText {
		end := m.split(uint(pos))
		size, next := end-pos, end+1
		mayBeSkipped := size < len(h.names) || size == len(h.text) || size == len(h.text)+len(byteOrderMark)
		if end == 0 || n+size+room > len(text) || mayBeSkipped && h.skips(block[pos:end], len(h.names)) {
			break
		}
		if block[end] == '\r' {
			next++
		}
		if block[next-1] != '\n' {
			break
		}
		after := d.writePlain(text, tape[root+1:], n)
		if after == 0 {
			break
		}
		text[n], text[after] = brackets[0], brackets[1]
		e := &tape[root]
		*e = scan.Entry{}
		e.Start, e.End, e.Span, e.Kind = uint32(n), uint32(after+1), uint32(1+len(m.wanted)), kind
		note(b, root, block[pos:end], pos, lines)
		n, root, pos, lines = after+1, root+1+len(m.wanted), next, lines+1
	}
	doc.Text, doc.Tape, d.pos, d.lines = text[:n], tape[:root], pos, lines
}

// writePlain is appendShortCells for the row that has just been split, whose record begins at text[n].
// It returns where its last member ends, or 0 if some cell is not short.
func (d *rowDecoder) writePlain(text []byte, tape []scan.Entry, n int) int {
	starts, columns := d.marks.starts, d.reading.columns
	if len(d.marks.wanted) == 0 {
		return n + 1
	}
	for entry, i := range d.marks.wanted {
		column, size := &columns[i], int(starts[i+1]-starts[i]-1)
		if uint(size-1) >= 2*shortText {
			return 0
		}
		from := (*[2 * shortText]byte)(d.text[starts[i]:])
		if column.short != sawText && !column.takesLiteral(from, size) {
			return 0
		}
		n = column.writeShort(text, &tape[entry], n, from, size)
	}
	return n
}

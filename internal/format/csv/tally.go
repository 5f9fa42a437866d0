package csv

import (
	"bytes"
	"slices"
	"unicode/utf8"

	"github.com/weir-streams/weir/internal/scan"
)

// A tally gathers the evidence of some columns of one file. If the file's decimal mark is not known, it
// reads each cell both ways.
type tally struct {
	header  *header
	label   string
	marks   []byte // the one or two that are tried
	columns []columnTally
	// firstValues limits each column to its first cell that is not null.
	firstValues bool

	row     row
	scratch [2][]byte
}

type columnTally struct {
	index  int
	byMark [2]finding // in the order of tally.marks
	// eitherMark is the first cell that is another number with each mark, or nil.
	eitherMark *finding
	// seeksNumber has a column that is surely text searched for a number, which Format.checkMixture asks about.
	seeksNumber bool
}

// newTally returns a tally of the columns with these indexes, which ascend. The mark is 0 if it is not known.
func newTally(h *header, label string, mark byte, indexes []int) *tally {
	t := &tally{header: h, label: label, marks: []byte{mark}, columns: make([]columnTally, len(indexes))}
	if mark == 0 {
		t.marks = []byte{point, comma}
	}
	for i, index := range indexes {
		t.columns[i].index = index
	}
	return t
}

// blank returns a tally of the same columns that has had no rows.
func (t *tally) blank() *tally {
	other := &tally{header: t.header, label: t.label, marks: t.marks, columns: make([]columnTally, len(t.columns))}
	for i := range t.columns {
		other.columns[i].index, other.columns[i].seeksNumber = t.columns[i].index, t.columns[i].seeksNumber
	}
	return other
}

// A stretch is whole rows of a file.
type stretch struct {
	text   []byte
	offset int64 // of text in the file
	line   int64 // on which text starts
	total  int64 // the offset of the file's last row, if that is known to be a total; else 0
}

// add takes the evidence of rows. Those that are skipped or bad have none.
func (t *tally) add(rows stretch) {
	h, r, line := t.header, &t.row, rows.line
	if len(t.columns) == 0 {
		return
	}
	valid := scan.ValidUTF8(rows.text)
	for pos := 0; pos < len(rows.text); pos, line = r.next, line+int64(r.lines) {
		count := h.dialect.splitRow(r, rows.text, pos, len(h.names)+1)
		source, offset := rows.text[pos:r.end], rows.offset+int64(pos)
		switch {
		case h.skips(source, count):
			continue
		case h.comments && source[0] == '#':
			return // it names other fields, and so ends the run
		case r.flaw != noFlaw || !h.fits(r, count) || !valid && !utf8.Valid(source) || h.isAside(offset, rows.total) != nil:
			continue
		}
		for i := range t.columns {
			c := &t.columns[i]
			if c.index >= count {
				break
			}
			cell := r.cells[c.index]
			t.addCell(c, rows.text[cell.start:cell.end], cell.quoted, line)
		}
	}
}

func (t *tally) addCell(c *columnTally, text []byte, quoted bool, line int64) {
	first, second := &c.byMark[0], &c.byMark[1]
	oneWay := len(t.marks) == 1 || second.Seen.final() && (first.Seen&sawOneMark != 0 || first.Seen.final())
	if t.firstValues && first.Seen != 0 {
		return
	}
	if oneWay && first.Seen.final() {
		if c.seeksNumber && first.Seen&sawNumber == 0 && t.isNumber(text, quoted) {
			first.Seen, second.Seen = first.Seen|sawWhole, second.Seen|sawWhole
		}
		return
	}
	if t.header.isNull(text) {
		return
	}
	var seen [2]evidence
	switch plain := plainNumber(text); {
	case quoted && t.header.exact:
		seen = [2]evidence{sawText, sawText}
	case plain == sawWhole, plain == sawFraction && oneWay && t.marks[0] == point:
		seen = [2]evidence{plain, plain}
	case oneWay:
		seen[0] = classify(text, t.marks[0], &t.scratch[0])
	default:
		seen = t.classifyBothWays(text)
		if c.eitherMark == nil && seen[0]&sawEitherMark != 0 {
			c.eitherMark = &finding{File: t.label, Line: line, Cell: excerpt(text)}
		}
	}
	for i := range t.marks {
		if f := &c.byMark[i]; f.Seen|seen[i] != f.Seen {
			f.merge(finding{Seen: seen[i], File: t.label, Line: line, Cell: excerpt(text)})
		}
	}
}

// isNumber reports whether a cell is a number with some decimal mark that its file may have.
func (t *tally) isNumber(text []byte, quoted bool) bool {
	if quoted && t.header.exact || t.header.isNull(text) {
		return false
	}
	return slices.ContainsFunc(t.marks, func(mark byte) bool { return classify(text, mark, &t.scratch[0])&sawNumber != 0 })
}

// classifyBothWays also notes what the cell says about the decimal mark.
func (t *tally) classifyBothWays(text []byte) [2]evidence {
	seen := [2]evidence{classify(text, point, &t.scratch[0]), classify(text, comma, &t.scratch[1])}
	switch withPoint, withComma := seen[0]&sawNumber != 0, seen[1]&(sawNumber&^sawAddress) != 0; {
	case withPoint && withComma && !bytes.Equal(t.scratch[0], t.scratch[1]):
		seen[0], seen[1] = seen[0]|sawEitherMark, seen[1]|sawEitherMark
	case withPoint && !withComma:
		seen[0] |= sawOneMark
	case withComma && !withPoint:
		seen[1] |= sawOneMark
	}
	return seen
}

// merge adds a tally of the same columns in later rows.
func (t *tally) merge(later *tally) {
	for i := range t.columns {
		for m := range t.marks {
			t.columns[i].byMark[m].merge(later.columns[i].byMark[m])
		}
	}
}

// shows reports whether the column is one of numbers with the mark at index m, and only with that.
func (c *columnTally) shows(m int) bool {
	return c.byMark[m].Seen&sawOneMark != 0 && c.byMark[m].Seen.columnType() == Number
}

// ambiguous reports whether the column is one of numbers whose values depend on the decimal mark, and
// none of which shows it.
func (c *columnTally) ambiguous() bool {
	seen := c.byMark[0].Seen
	return seen&(sawEitherMark|sawOneMark) == sawEitherMark && seen.columnType() == Number
}

// mark returns the file's decimal mark, or 0 if its numbers do not show it. Where they show both, it
// is the point, unless that would decide the values of some column of a file with semicolons.
func (t *tally) mark() byte {
	if len(t.marks) == 1 {
		return t.marks[0]
	}
	showsPoint := slices.ContainsFunc(t.columns, func(c columnTally) bool { return c.shows(0) })
	showsComma := slices.ContainsFunc(t.columns, func(c columnTally) bool { return c.shows(1) })
	ambiguous := slices.ContainsFunc(t.columns, func(c columnTally) bool { return c.ambiguous() })
	switch {
	case showsPoint && showsComma && ambiguous && t.header.dialect.separator == ';':
		return 0
	case showsPoint:
		return point
	case showsComma:
		return comma
	}
	return 0
}

// finding returns what a column has had, if the file has this decimal mark.
func (t *tally) finding(c *columnTally, mark byte) finding {
	f := c.byMark[max(bytes.IndexByte(t.marks, mark), 0)]
	f.Seen &^= sawOneMark | sawEitherMark
	return f
}

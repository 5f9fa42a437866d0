package csv

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"unicode"

	"github.com/weir-streams/weir/internal/option"
)

// This file finds the rows of a table that are not data: units under the header, and a total at the end.

// inspectRows completes a header by the first rows under it, which is at an index of the outline.
func (p *headerParser) inspectRows(h *header, o *outline, at int) {
	if h.named {
		at++
	}
	rows := o.rows[at:]
	if len(rows) == 0 {
		return
	}
	for _, row := range rows {
		if row.cells == len(h.names) {
			h.required = max(h.required, row.used)
		}
	}
	h.spare = h.required == len(h.names) && endsInSeparators(rows, len(h.names))
	h.advice = p.widthAdvice(h, rows)
	if p.options.Strings || len(h.names) != o.width && !o.fits(o.rows[max(at-1, 0)]) {
		return
	}
	columns := p.glanceAtColumns(o, at+1)
	for i := range min(len(columns), len(h.names)) {
		if p.options.keepsText(h.names[i]) {
			columns[i].seen = sawText
		}
	}
	var first row
	h.dialect.splitRow(&first, p.text, rows[0].start, len(columns))
	if h.named && o.fits(rows[0]) && p.isUnits(&first, columns, o.rows[at-1]) {
		h.units = int64(rows[0].start)
	} else {
		for i, c := range first.cells {
			columns[i].seen |= p.glanceAtCell(p.text[c.start:c.end])
		}
	}
	if len(h.names) > 1 && !p.options.Growing {
		h.labels = p.newTotalLabels(h, rows, columns)
	}
}

// endsInSeparators reports whether an empty cell after the last column can be ignored. If that column
// is often empty too, such a row may as well have a separator too many in its middle.
func endsInSeparators(rows []rowOutline, columns int) bool {
	longer, lastEmpty := 0, false
	for _, row := range rows {
		if row.cells == columns+1 && row.used <= columns {
			longer++
		}
		lastEmpty = lastEmpty || row.cells == columns && row.used < columns
	}
	return longer > 0 && (2*longer > len(rows) || !lastEmpty)
}

// widthAdvice returns what may get a user past a header that none of the first rows fits, or nil if one does.
func (p *headerParser) widthAdvice(h *header, rows []rowOutline) error {
	fits := func(row rowOutline) bool {
		return row.cells >= h.required && row.cells <= len(h.names) || h.spare && row.cells == len(h.names)+1
	}
	if slices.ContainsFunc(rows, fits) {
		return nil
	}
	return option.Errorf("no row at the start fits it; if it is a title, %v %d passes it, and %v names another separator",
		option.SkipLines, p.linesBefore(rows[0].start), option.Separator)
}

// isUnits reports whether a row has no number in any column of numbers, and text in some. With only one such
// column, that text may be a stray cell. The row must then also be empty elsewhere, or be full of names
// under a header with gaps, as the second line of a header with merged cells is.
func (p *headerParser) isUnits(r *row, columns []columnGlance, header rowOutline) bool {
	var seen evidence
	numberColumns, filled, hasDigit := 0, 0, false
	for i, c := range r.cells {
		text := p.text[c.start:c.end]
		filled, hasDigit = filled+min(len(text), 1), hasDigit || isDigitIn(text)
		if columns[i].seen.columnType() == Number {
			seen |= p.glanceAtCell(text)
			if bytes.ContainsFunc(text, isUnitSign) && !isNull(text, p.options.Missing) {
				seen |= sawText
			}
			numberColumns++
		}
	}
	isAlone := filled == 1 && len(r.cells) > 2
	fillsGaps := filled == len(r.cells) && header.filled < header.cells-1 // one gap may be over an index
	return seen&sawNumber == 0 && seen&sawText != 0 && (numberColumns >= 2 || !hasDigit && (isAlone || fillsGaps))
}

// isUnitSign reports whether a character is a unit by itself, although it is no letter.
func isUnitSign(r rune) bool { return unicode.Is(unicode.Sc, r) || strings.ContainsRune("%‰°", r) }

// isAside returns why the row at an offset is no record, if it is the units or the total of its file.
func (h *header) isAside(offset, total int64) error {
	switch offset {
	case 0:
	case h.units:
		return errUnits
	case total:
		return errTotal
	}
	return nil
}

// The rows that are not data.
var (
	errUnits = errors.New("the row under the header seems to give units, since it has text in the columns of numbers")
	errTotal = errors.New("the last row is labelled as a total")
)

// A label is how much the first filled cell of a row is like the word "Total".
type label uint8

const (
	noLabel     label = iota
	partlyLabel       // it has more words, as in "Total (5 rows)", and so may be a name like any other
	plainLabel
)

// totalWords are what spreadsheets and reports call a total.
var totalWords = [...]string{
	"total", "totals", "grand total", "subtotal", "sum", "total général", "total general", "total geral", "totale", "totaal", "totalt",
	"summe", "gesamt", "insgesamt", "gesamtsumme", "gesamtergebnis", "somme", "suma", "soma", "summa", "razem", "celkem",
	"итого", "всего", "合计", "总计", "合計", "総計", "합계",
}

// totalLabel returns the first filled cell of a row, and what kind of label it is.
func totalLabel(r *row, text []byte) (index int, kind label) {
	const longest = 60
	index = slices.IndexFunc(r.cells, func(c cell) bool { return c.end > c.start })
	if index < 0 || r.cells[index].end-r.cells[index].start > longest || text[r.cells[index].start]-'0' < 10 {
		return index, noLabel
	}
	words := strings.ToLower(string(bytes.Trim(text[r.cells[index].start:r.cells[index].end], " :*=-()")))
	firstWord, _, _ := strings.Cut(words, " ")
	switch {
	case slices.Contains(totalWords[:], words):
		return index, plainLabel
	case slices.Contains(totalWords[:], strings.TrimSuffix(firstWord, ":")) || strings.HasSuffix(words, " total"):
		return index, partlyLabel
	}
	return index, noLabel
}

// totalLabels say where in a table the label of a total counts as one.
type totalLabels struct {
	columns []columnGlance
	isData  map[int]bool // the columns that have such labels in earlier rows, or that the user has made text
}

func (p *headerParser) newTotalLabels(h *header, rows []rowOutline, columns []columnGlance) *totalLabels {
	labels := &totalLabels{columns: columns, isData: map[int]bool{}}
	for i, name := range h.names {
		if p.options.ColumnTypes[name] == Text {
			labels.isData[i] = true
		}
	}
	for _, row := range rows[:len(rows)-1] {
		h.dialect.splitRow(&p.row, p.text, row.start, len(h.names))
		if i, kind := totalLabel(&p.row, p.text); kind == plainLabel {
			labels.isData[i] = true
		}
	}
	return labels
}

// totalAt returns the start of the last of some whole rows, if it is labelled as a total. They lie at an
// offset of their file.
func (h *header) totalAt(rows []byte, offset int64) (start int, found bool) {
	if h.labels == nil {
		return 0, false
	}
	d := &h.dialect
	end := len(bytes.TrimRight(rows, string([]byte{d.separator, ' ', '\r', '\n'})))
	start = bytes.LastIndexByte(rows[:end], d.newline) + 1
	var r row
	cells := d.splitRow(&r, rows, start, len(h.names)+1)
	index, kind := totalLabel(&r, rows)
	if kind == noLabel || h.labels.isData[index] || !h.fits(&r, cells) || offset+int64(start) == h.size ||
		!h.labels.confirm(&r, rows, index, kind) {
		return 0, false
	}
	before := quoteState{dialect: d}
	return start, before.lastRowEnd(rows[:start]) == start // or the line is the end of a longer row
}

// confirm reports whether the rest of a labelled row is as a total's: it has a number. A partial label
// must also stand where no name could, or leave a column of text empty.
func (l *totalLabels) confirm(r *row, text []byte, index int, kind label) bool {
	hasNumber, isOdd := false, false
	for i, c := range r.cells[:min(len(r.cells), len(l.columns))] {
		hasNumber = hasNumber || i > index && isDigitIn(text[c.start:c.end])
		isOdd = isOdd || i == index && l.columns[i].hasNumbers() || c.start == c.end && l.columns[i].seen&sawText != 0
	}
	return hasNumber && (kind == plainLabel || isOdd)
}

// explainAside adds to errUnits or errTotal how to keep the row as a record.
func (h *header) explainAside(err error, r *row, text []byte, columns []column) error {
	index, _ := totalLabel(r, text)
	if errors.Is(err, errUnits) {
		for i, c := range r.cells[:min(len(r.cells), len(columns))] {
			if columns[i].cellType == Number && c.end > c.start {
				return option.Errorf("%w; if it is the header, give %v, and if it is data, give each such column %v",
					err, skipping(h.lines), typeFlag(h.names[i], Text))
			}
		}
	}
	return option.Errorf("%w; if it is data, give %v", err, typeFlag(h.names[min(max(index, 0), len(h.names)-1)], Text))
}

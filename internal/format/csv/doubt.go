package csv

import (
	"bytes"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// This file finds the starts of files that can be read in two ways, of which the wrong one would drop rows
// as titles, or make rows of them.

// chooseHeader returns the outline of the table and the index of its header, or under --no-header of its
// first row. It refuses a file whose header is in doubt, unless rows of it have been read before.
func (p *headerParser) chooseHeader() (table *outline, at int, err error) {
	table, err = p.chooseOutline()
	if err != nil {
		return nil, 0, err
	}
	at, seems := p.findHeader(table)
	start, rival := table.rows[at].start, table.rivalAbove(at, seems)
	switch {
	case at == len(table.rows)-1 && !p.options.NoHeader && !p.ended && !p.full:
		return nil, 0, errNeedMore
	case seems == likeData && !p.accepted:
		return nil, 0, p.fail(start, firstLineIsDataError(p.linesBefore(start), at == 1 && table.rows[0].cells == 1))
	case rival >= 0 && !p.accepted && !p.options.NoHeader:
		return nil, 0, p.twoHeaders(table.rows[rival].start, start)
	case seems != likeEither || !p.guesses() || p.options.NoHeader:
		return table, at, nil
	}
	if column := p.asOneColumn(table, at); column != nil {
		first, _ := p.lineAt(column.rows[0].start)
		switch name := isIdentifier(first); {
		case !name && p.isRegular(table, at):
		case name, p.accepted:
			return column, 0, nil
		default:
			return nil, 0, p.twoHeaders(column.rows[0].start, start)
		}
	} else if later := p.headerAfterBlank(table, at); later > 0 && !p.accepted {
		return nil, 0, p.twoHeaders(start, table.rows[later].start)
	}
	return table, at, nil
}

// rivalAbove returns the index of a row that was taken for a title or a comment, but may as well be the header
// in place of the row at an index. If there is none, it returns -1.
func (o *outline) rivalAbove(at int, seems semblance) int {
	if at == 0 || o.rows[at].afterBlank || o.width == 1 {
		return -1
	}
	if above := o.rows[at-1]; above.comment {
		if seems == likeEither && o.fits(above) && !above.spaces && !o.rows[at].comment { // as "# of items,fruit" is
			return at - 1
		}
		return -1
	}
	// A note beside a table makes the rows without one look like titles that a spreadsheet has padded.
	first, used := at, 0
	for first > 0 && !o.rows[first].afterBlank && o.fits(o.rows[first-1]) && !o.rows[first-1].comment {
		first--
		used = max(used, o.rows[first].used)
	}
	header, below, asNarrow := o.rows[at], o.rows[at+1:], 0
	for _, row := range below {
		if row.used <= used {
			asNarrow++
		}
	}
	hasGap := header.filled < header.used && used > 1
	switch titles := at - first; {
	case titles == 0 || used >= header.used:
		return -1
	case 2*asNarrow > len(below)+1, titles > 1 && (2*asNarrow >= len(below) || hasGap):
		return first
	}
	return -1
}

// asOneColumn returns the outline of a table under titles as CSV of one column, if it can be that too: a
// list, say, whose items have semicolons. Otherwise it returns nil.
func (p *headerParser) asOneColumn(table *outline, at int) *outline {
	isApart := func(row rowOutline) bool { return row.afterBlank || row.comment }
	if p.separator != 0 || at == 0 || strings.IndexByte(";|", table.dialect.separator) < 0 ||
		table.rows[0].cells > 1 || slices.ContainsFunc(table.rows[:at+1], isApart) {
		return nil
	}
	column := p.outline(dialect{separator: ',', newline: p.newline})
	if len(column.rows) == 0 || slices.ContainsFunc(column.rows, func(row rowOutline) bool { return row.cells > 1 || row.broken }) {
		return nil
	}
	return column
}

// isIdentifier reports whether a line is written as programs name a column, and as nobody writes a title.
func isIdentifier(line []byte) bool {
	first, _ := utf8.DecodeRune(bytes.TrimPrefix(line, []byte(`"`)))
	return !bytes.Contains(line, []byte(" ")) && (unicode.IsLower(first) || bytes.Contains(line, []byte("_")))
}

// isRegular reports whether the row at an index has no digit, as few headers have, and all rows from it on fit.
func (p *headerParser) isRegular(o *outline, at int) bool {
	line, _ := p.lineAt(o.rows[at].start)
	return !isDigitIn(line) && !slices.ContainsFunc(o.rows[at:], func(row rowOutline) bool { return !o.fits(row) })
}

// headerAfterBlank returns the index of a row that looks like a header, comes after a blank line, and lies a
// little below the one at an index, as it would under notes of the table's own width. If there is none, it returns 0.
func (p *headerParser) headerAfterBlank(o *outline, at int) int {
	const leastRows = 2 // under it
	for i := at + 1; i <= at+usualTitles && i+leastRows < len(o.rows); i++ {
		if row := o.rows[i]; row.afterBlank && !o.rows[i+1].afterBlank && o.fits(row) && !o.isSparse(row) && p.semblance(o, i) == likeNames {
			return i
		}
	}
	return 0
}

// twoHeaders refuses a file whose header may start at either of two places.
func (p *headerParser) twoHeaders(first, second int) error {
	return p.fail(second, twoHeadersError(p.linesBefore(first), p.linesBefore(second)))
}

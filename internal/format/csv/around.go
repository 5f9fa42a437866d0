package csv

import (
	"bytes"
	"slices"
	"strconv"
)

// This file finds the header among the titles and comments that may lie above it.

// A semblance is what a row looks like, going by the columns of numbers under it.
type semblance uint8

const (
	likeEither semblance = iota // there is no column of numbers, or the row has both text and numbers in them
	likeNames
	likeData
)

// findHeader returns the index of the header and what it looks like. Under --no-header it returns that
// of the first row.
func (p *headerParser) findHeader(o *outline) (at int, _ semblance) {
	switch {
	case !p.guesses():
		return 0, likeEither
	case p.options.NoHeader:
		return max(slices.IndexFunc(o.rows, func(row rowOutline) bool { return !row.comment || o.fits(row) }), 0), likeEither
	}
	candidate := 0
	for candidate < len(o.rows) && o.mayBeTitle(candidate) {
		candidate++
	}
	if candidate == len(o.rows) {
		candidate = o.firstRow()
	}
	seems := p.semblance(o, candidate)
	if seems == likeNames {
		return candidate, likeNames
	}
	if seems == likeData {
		if above := p.headerAbove(o, candidate); above >= 0 {
			return above, likeEither
		}
	}
	for at < candidate && p.isPlainTitle(o, at, candidate) {
		at++
	}
	if seems == likeData && p.semblance(o, at) == likeData {
		return at, likeData
	}
	return at, likeEither
}

// headerAbove returns the index of the header of a row of data, among the rows just above it that were
// passed over as titles, or -1. The nearest that looks like names is surer than the nearest of all.
func (p *headerParser) headerAbove(o *outline, data int) int {
	for i := data - 1; i >= max(data-usualTitles, 0) && o.fits(o.rows[i]); i-- {
		if p.semblance(o, i) == likeNames {
			return i
		}
	}
	if above := data - 1; above >= 0 && o.fits(o.rows[above]) && p.semblance(o, above) != likeData {
		return above
	}
	return -1
}

// mayBeTitle reports whether a row differs from a header in any way that a title would.
func (o *outline) mayBeTitle(i int) bool {
	row := o.rows[i]
	if row.comment || !o.fits(row) || o.isSparse(row) {
		return true
	}
	if i+2 >= len(o.rows) {
		return false
	}
	next, after := o.rows[i+1], o.rows[i+2]
	return next.afterBlank && !after.afterBlank || row.spaces && !next.spaces && !after.spaces
}

// isSparse reports whether a row is a line of text that a spreadsheet has padded with separators.
func (o *outline) isSparse(row rowOutline) bool {
	return row.filled == 1 && o.used > 2 || row.filled == row.used && 2*row.filled <= o.used
}

// isPlainTitle reports whether a row is no header, even with no numbers to tell that by. The table
// starts at the latest with the candidate.
func (p *headerParser) isPlainTitle(o *outline, i, candidate int) bool {
	row := o.rows[i]
	setApart := slices.ContainsFunc(o.rows[i+1:candidate+1], func(row rowOutline) bool { return row.afterBlank })
	if row.comment {
		line, _ := p.lineAt(row.start)
		words, spaced := bytes.CutPrefix(line, []byte("# "))
		isSentence := spaced && (o.width == 1 || bytes.Contains(words, []byte(" ")))
		isProse := len(line) == 1 || isSentence || line[1] == '#' || row.spaces && !o.dialect.spaced
		return isProse || setApart || slices.ContainsFunc(o.rows[i:candidate], func(row rowOutline) bool { return !o.fits(row) })
	}
	return row.filled == 1 && row.used == 1 && o.width > 1 || setApart && (!o.fits(row) || o.isSparse(row))
}

// semblance compares a row with those under it.
func (p *headerParser) semblance(o *outline, at int) semblance {
	var first, second row
	o.dialect.splitRow(&first, p.text, o.rows[at].start, min(o.width, maxColumns))
	if at+1 < len(o.rows) {
		o.dialect.splitRow(&second, p.text, o.rows[at+1].start, min(o.width, maxColumns))
	}
	columns := p.glanceAtColumns(o, at+1)
	if at+2 < len(o.rows) && !slices.ContainsFunc(columns, columnGlance.hasNumbers) {
		if below := p.glanceAtColumns(o, at+2); p.isUnits(&second, below, o.rows[at]) {
			columns = below
		}
	}
	// A writer that quotes a number in the first row, and not those under it, means it as a name.
	hasBareCell := slices.ContainsFunc(first.cells, func(c cell) bool { return !c.quoted })
	var years []int
	numbers, texts, quotedApart, onlyYearsBelow := 0, 0, false, true
	for i, c := range first.cells {
		text := p.text[c.start:c.end]
		seen := p.glanceAtCell(text)
		if !columns[i].hasNumbers() && (at+1 < len(o.rows) || seen&sawNumber == 0) {
			continue
		}
		switch {
		case seen&sawNumber != 0:
			numbers++
			isBare := i < len(second.cells) && !second.cells[i].quoted || second.cells == nil && hasBareCell
			quotedApart = quotedApart || c.quoted && isBare && plainNumber(text) != 0
			if year, ok := asYear(text); ok {
				years = append(years, year)
				onlyYearsBelow = onlyYearsBelow && columns[i].onlyYears()
			}
		case seen == sawText, i == 0 && len(text) == 0: // pandas leaves the name of its index empty
			texts++
		}
	}
	switch {
	case numbers == 0 && texts > 0, quotedApart, numbers > 0 && len(years) == numbers && isRunOfYears(years, onlyYearsBelow):
		return likeNames
	case numbers > 0 && texts == 0:
		return likeData
	}
	return likeEither
}

func asYear(text []byte) (year int, ok bool) {
	year, err := strconv.Atoi(string(trimSpaces(text)))
	return year, err == nil && year >= 1500 && year <= 2300
}

// isRunOfYears reports whether years are names of columns. Above other years they must follow each other.
// One alone is as likely to be an amount.
func isRunOfYears(years []int, onlyYearsBelow bool) bool {
	const longestStep = 50
	if years[0] > years[len(years)-1] {
		slices.Reverse(years)
	}
	for i := 1; i < len(years); i++ {
		if step := years[i] - years[i-1]; step < 1 || step > 1 && onlyYearsBelow || step > longestStep {
			return false
		}
	}
	return len(years) > 1
}

// A columnGlance is what the first rows show of a column, whichever the decimal mark is.
type columnGlance struct {
	seen     evidence
	notYears bool // some number is no year
}

// hasNumbers reports whether the cells are numbers or codes, which names seldom are.
func (c columnGlance) hasNumbers() bool {
	return c.seen&sawNumber != 0 && c.seen&(sawText|sawBoolean) == 0
}

func (c columnGlance) onlyYears() bool { return c.seen&sawNumber != 0 && !c.notYears }

// glanceAtColumns looks at the rows of an outline from one on, but for a total and a repeated header.
func (p *headerParser) glanceAtColumns(o *outline, from int) []columnGlance {
	columns, r := make([]columnGlance, min(o.width, maxColumns)), &p.row
	for n, row := range o.rows[from:] {
		if !o.fits(row) || row.comment {
			continue
		}
		o.dialect.splitRow(r, p.text, row.start, len(columns))
		if n > 0 && from+n == len(o.rows)-1 {
			if _, label := totalLabel(r, p.text); label != noLabel {
				break
			}
		}
		if p.repeatsHeader(r, row, o.rows[max(from-2, 0):from]) {
			continue
		}
		for i, c := range r.cells {
			if column, text := &columns[i], p.text[c.start:c.end]; column.seen&sawText == 0 {
				seen := p.glanceAtCell(text)
				column.seen |= seen
				if seen&sawNumber != 0 && !column.notYears {
					_, isYear := asYear(text)
					column.notYears = !isYear
				}
			}
		}
	}
	return columns
}

// repeatsHeader reports whether a row, whose cells are in r, has no number and is one of those above.
func (p *headerParser) repeatsHeader(r *row, row rowOutline, above []rowOutline) bool {
	line := bytes.TrimPrefix(p.text[row.start:r.end], []byte(byteOrderMark))
	isSame := func(earlier rowOutline) bool { return bytes.HasPrefix(p.text[earlier.start:], line) }
	isNumber := func(c cell) bool { return p.glanceAtCell(p.text[c.start:c.end])&sawNumber != 0 }
	return slices.ContainsFunc(above, isSame) && !slices.ContainsFunc(r.cells, isNumber)
}

func isDigitIn(text []byte) bool {
	return slices.ContainsFunc(text, func(c byte) bool { return c-'0' < 10 })
}

// glanceAtCell classifies a cell as a number if it is one with either decimal mark. A null one gives 0.
func (p *headerParser) glanceAtCell(text []byte) evidence {
	if seen := plainNumber(text); seen != 0 || isNull(text, p.options.Missing) {
		return seen
	}
	if seen := classify(text, point, &p.scratch); seen != sawText {
		return seen
	}
	if seen := classify(text, comma, &p.scratch); seen != sawAddress {
		return seen
	}
	return sawText
}

package csv

import (
	"bytes"
	"slices"
)

// An outline is the widths of a file's first rows, as one dialect parts them. The dialect in which
// they look most like a table is the file's.
type outline struct {
	dialect dialect
	rows    []rowOutline
	width   int // the cells that most rows have
	used    int // of those, up to the last that any such row fills

	counted, alike, size int // towards the limits below
}

// A rowOutline is a row that is not blank.
type rowOutline struct {
	start      int
	cells      int
	filled     int
	used       int  // cells up to the last filled one
	comment    bool // it begins with #
	afterBlank bool
	broken     bool // its quoting is flawed, or it lacks a space that the dialect has
	bareQuote  bool // a cell that is not quoted has a quote
	spaces     bool // a space follows some separator, and a quote each of the others
}

// An outline ends at whichever of these it reaches first. Comments count only towards the last.
const (
	outlineAlike = 32 // rows of one width, one after another
	outlineRows  = 100
	outlineBytes = 60 << 10 // unless it has hardly any rows; a followed file keeps this much of its start
	outlineLines = 10_000
)

// usualTitles is the most lines of titles that a table usually has above it.
const usualTitles = 6

func (p *headerParser) outline(d dialect) *outline {
	o, r := &outline{dialect: d}, &p.row
	afterBlank := false
	for pos := p.pos; pos < len(p.text) && !o.isFull(); pos = r.next {
		text, comment := p.text, p.text[pos] == '#' && p.guesses()
		if comment {
			_, next := p.lineAt(pos)
			text = text[:next] // its quotes need not be paired
		}
		cells := d.splitRow(r, text, pos, maxColumns)
		if !r.ended && !p.ended && (!comment || !p.isWhole(len(text))) {
			break
		}
		if d.blank(text[pos:r.end], true) {
			afterBlank = true
			continue
		}
		row := d.outlineRow(r, text)
		row.start, row.cells, row.comment, row.afterBlank = pos, cells, comment, afterBlank
		o.add(row, r.next-pos)
		afterBlank = false
	}
	o.setWidth(o.usualWidth())
	return o
}

func (o *outline) add(row rowOutline, size int) {
	if !row.comment {
		if len(o.rows) == 0 || row.cells == 1 || row.cells != o.rows[len(o.rows)-1].cells {
			o.alike = 0
		}
		o.counted, o.alike, o.size = o.counted+1, o.alike+1, o.size+size
	}
	o.rows = append(o.rows, row)
}

func (o *outline) isFull() bool {
	return o.alike == outlineAlike || o.counted == outlineRows || o.size >= outlineBytes && o.counted >= 4 || len(o.rows) == outlineLines
}

func (d *dialect) outlineRow(r *row, text []byte) rowOutline {
	var o rowOutline
	lacksSpace := len(r.cells) == 1
	for i, c := range r.cells {
		if c.end > c.start {
			o.filled, o.used = o.filled+1, i+1
		}
		o.bareQuote = o.bareQuote || c.special && !c.quoted && bytes.IndexByte(text[c.start:c.end], '"') >= 0
		if i > 0 && (c.end > c.start || i < len(r.cells)-1) {
			between := text[r.cells[i-1].end:]
			at := indexFrom(between, 0, d.separator) + 1
			hasSpace := at < len(between) && between[at] == ' '
			o.spaces, lacksSpace = o.spaces || hasSpace, lacksSpace || !hasSpace && !c.quoted
		}
	}
	o.spaces, o.broken = o.spaces && !lacksSpace, r.flaw != noFlaw || d.spaced && lacksSpace
	return o
}

// usualWidth returns the commonest number of cells, among the rows that have several.
func (o *outline) usualWidth() int {
	usual, counts := 1, map[int]int{}
	for _, row := range o.rows {
		if row.cells > 1 && !row.comment && !row.broken {
			counts[row.cells]++
			if counts[row.cells] >= counts[usual] {
				usual = row.cells
			}
		}
	}
	return usual
}

func (o *outline) setWidth(width int) {
	o.width, o.used = width, 0
	for _, row := range o.rows {
		if row.cells == width && !row.comment {
			o.used = max(o.used, row.used)
		}
	}
}

// fits reports whether a row has the table's width, apart from separators at the end of lines.
func (o *outline) fits(row rowOutline) bool {
	return !row.broken && (row.cells == o.width || row.cells > o.width && row.used <= o.width ||
		row.cells == o.width-1 && o.used < o.width && row.cells > 1)
}

func (o *outline) fitsAll() bool {
	return !slices.ContainsFunc(o.rows, func(row rowOutline) bool { return !o.fits(row) || row.afterBlank })
}

// opensWithSpaces reports whether the first row that fits, and is no padded title, has spaces after its separators.
func (o *outline) opensWithSpaces() bool {
	first := slices.IndexFunc(o.rows, func(row rowOutline) bool { return o.fits(row) && row.filled > 1 })
	return first < 0 || o.rows[first].spaces
}

// firstRow returns the index of the first row that is no comment, or 0 if all are.
func (o *outline) firstRow() int {
	return max(slices.IndexFunc(o.rows, func(row rowOutline) bool { return !row.comment }), 0)
}

// A likeness is how much an outline looks like a table.
type likeness struct {
	fromStart bool // the table needs no title above it
	score     int  // 0 if it is no table of several columns
}

// isBetter reports whether one outline of a table is likelier than another. That every line fits counts most, if
// the other needs a title. Next is a header above columns of numbers, and then that fewer lines are titles.
func (p *headerParser) isBetter(a, b *outline) bool {
	if a.dialect.separator != b.dialect.separator {
		i, aSeems := p.findHeader(a)
		j, bSeems := p.findHeader(b)
		switch {
		case i == 0 && j > 0 && a.fitsAll():
			return true
		case j == 0 && i > 0 && b.fitsAll():
			return false
		case (aSeems == likeNames) != (bSeems == likeNames):
			return aSeems == likeNames
		case aSeems == likeNames && a.rows[i].start != b.rows[j].start:
			return a.rows[i].start < b.rows[j].start
		}
	}
	x, y := a.likeness(), b.likeness()
	return x.fromStart && !y.fromStart || x.fromStart == y.fromStart && x.score > y.score
}

func (o *outline) likeness() likeness {
	// Some lines of a table of one column may have a separator, but a long preamble is rarer than that.
	rows := slices.DeleteFunc(slices.Clone(o.rows), func(row rowOutline) bool { return row.comment })
	titles := slices.IndexFunc(rows, o.fits)
	if o.width == 1 || titles < 0 {
		return likeness{}
	}
	fitting, score := 0, 1
	for i, row := range rows {
		if !o.fits(row) {
			continue
		}
		fitting++
		switch {
		case i >= outlineAlike: // which another outline may not have
		case row.bareQuote:
			score++
		default:
			score += 2
		}
	}
	fromStart := titles == 0 && (len(rows) == 1 || o.fits(rows[1]))
	if 2*fitting <= len(rows)-titles || !fromStart && (fitting < 2 || titles > max(usualTitles, fitting) && !rows[titles].afterBlank) {
		return likeness{}
	}
	return likeness{fromStart, score}
}

// chooseOutline tries the dialects that the file may have. If none makes a table of it, the one that
// parts its first row into the most cells will make bad records of some rows.
func (p *headerParser) chooseOutline() (*outline, error) {
	var best, widest *outline
	for _, d := range p.dialects() {
		o := p.outline(d)
		if len(o.rows) == 0 || d.spaced && !o.opensWithSpaces() {
			continue
		}
		if l := o.likeness(); l.score > 0 && !p.exact && (l.fromStart || p.guesses()) && (best == nil || p.isBetter(o, best)) {
			best = o
		}
		if widest == nil || o.firstWidth() > widest.firstWidth() {
			widest = o
		}
		if last := len(o.rows) - 1; last > 0 && last < 3 && o.width > 1 && !o.fits(o.rows[last-1]) && p.mayBeTitled(o) {
			return nil, errNeedMore
		}
	}
	switch {
	case best != nil:
		return best, nil
	case widest == nil || widest.rows[widest.firstRow()].comment && !p.ended && !p.full && len(widest.rows) < outlineLines:
		return nil, errNeedMore
	}
	widest.setWidth(widest.rows[widest.firstRow()].cells)
	return widest, nil
}

// mayBeTitled reports whether the last row that has arrived may prove to be a header under a title.
func (p *headerParser) mayBeTitled(o *outline) bool {
	first := o.rows[o.firstRow()]
	return p.guesses() && !p.options.NoHeader && !p.ended && !p.full && first.filled == 1 && !p.hasSeparator(first)
}

// hasSeparator reports whether any separator that the file may have stands in the line of a row.
func (p *headerParser) hasSeparator(row rowOutline) bool {
	line, _ := p.lineAt(row.start)
	return bytes.ContainsAny(line, p.candidates())
}

// firstWidth returns how good a header the first row would be, by the number of its cells.
func (o *outline) firstWidth() int {
	switch row := o.rows[o.firstRow()]; {
	case row.broken:
		return 0
	case row.bareQuote && row.cells > 1:
		return 2*row.cells - 1
	case row.cells == 1 && o.dialect.separator != ',':
		return 1
	default:
		return 2 * row.cells
	}
}

// dialects returns those that are worth trying, the preferred ones first.
func (p *headerParser) dialects() (all []dialect) {
	start := p.text[p.pos:min(len(p.text), p.pos+outlineBytes)]
	candidates := p.candidates()
	for _, separator := range []byte(candidates) {
		d := dialect{separator: separator, newline: p.newline}
		if len(candidates) > 1 && separator != ',' && bytes.IndexByte(start, separator) < 0 {
			continue
		}
		if !p.exact && separator != ' ' && bytes.Contains(start, []byte{separator, ' '}) {
			all = append(all, dialect{separator: separator, newline: p.newline, spaced: true})
		}
		all = append(all, d)
		if !p.exact && separator == '\t' && bytes.IndexByte(start, '"') >= 0 {
			d.lineWidth = p.outline(dialect{separator: '\t', newline: p.newline, quoting: noQuotes}).width
			all = append(all, d)
		}
	}
	return all
}

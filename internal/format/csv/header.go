package csv

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
)

// maxColumns is the most cells that a row may have. Each column costs a few hundred bytes, however
// little it holds.
const maxColumns = 1 << 17

// A header is what the start of a file says about the rest: its dialect, its columns, and which of its
// lines are not rows. It does not change.
type header struct {
	size  int64 // bytes before the first row
	lines int64 // newlines in those

	dialect dialect
	names   []string // of the columns; column_N where the file gives none
	named   bool     // rows are objects
	// required is the number of columns up to the last one with a name. The others may be nothing but
	// separators at the end of each line.
	required int
	spare    bool // a row may end in a separator that the header lacks

	exact   bool     // the file is one of a dataset, so no line has a second meaning, and only text has quotes
	missing []string // cells that are null in every column

	text     []byte       // of the header's line, since one like it is skipped
	comments bool         // the header is a #fields line, and other lines that begin with # are not rows
	units    int64        // the offset of a row of units, or 0
	labels   *totalLabels // nil if no row is taken for a total
	titles   int64        // lines above the header that were taken for titles or comments
	padded   string       // the first name that has a space at an end and no quotes
	advice   error        // if no row at the start has the header's width, what may be the matter
}

// skips reports whether a row, which has so many cells, is no record and not a bad one either.
func (h *header) skips(row []byte, cells int) bool {
	return h.dialect.blank(row, cells != len(h.names) || h.dialect.spaced) ||
		h.text != nil && bytes.Equal(bytes.TrimPrefix(row, []byte(byteOrderMark)), h.text) ||
		h.comments && row[0] == '#' && fieldNames(row) == nil
}

// fits reports whether a row, which was split into so many cells, has one for each column.
func (h *header) fits(r *row, cells int) bool {
	if cells == len(h.names)+1 {
		return h.spare && r.cells[cells-1].start == r.cells[cells-1].end
	}
	return cells >= h.required && cells <= len(h.names)
}

// isNull reports whether a cell is null in a column of any type.
func (h *header) isNull(text []byte) bool {
	return isNull(text, h.missing) && (!h.exact || string(text) != dumpNull)
}

// dumpNull is how the dump of a database spells null.
const dumpNull = `\N`

func isNull(text []byte, missing []string) bool {
	return len(text) == 0 || string(text) == dumpNull || len(missing) > 0 && isAmong(text, missing)
}

func isAmong(text []byte, markers []string) bool {
	return slices.ContainsFunc(markers, func(marker string) bool {
		return string(text) == marker || string(trimSpaces(text)) == marker
	})
}

// A headerError says why the start of a table cannot be read.
type headerError struct {
	line int64 // from 1
	text []byte
	err  error
}

func (e *headerError) Error() string { return e.err.Error() }
func (e *headerError) Unwrap() error { return e.err }

// errNeedMore says that the text ends before the header and a row under it.
var errNeedMore = errors.New("csv: more text is needed")

// A headerParser makes one attempt at the text that has come so far.
type headerParser struct {
	options   *ReadOptions
	separator byte // that a flag or a sep= line gives, or 0
	exact     bool // as in a header
	accepted  bool // rows of the file have been read before, so it is too late to doubt its header
	text      []byte
	ended     bool // no more will come
	full      bool // no more will be read

	pos     int
	newline byte
	row     row
	scratch []byte
}

const byteOrderMark = "\ufeff"

func (p *headerParser) parse() (*header, error) {
	if bytes.HasPrefix(p.text, []byte(byteOrderMark)) && !p.exact {
		p.pos = len(byteOrderMark)
	}
	if err := p.findNewline(); err != nil {
		return nil, err
	}
	if err := p.skipPreamble(); err != nil {
		return nil, err
	}
	if p.pos == len(p.text) {
		return p.newHeader(dialect{separator: ',', newline: p.newline}, nil), nil
	}
	if h, err := p.parseFieldsLine(); h != nil || err != nil {
		return h, err
	}
	table, at, err := p.chooseHeader()
	if err != nil {
		return nil, err
	}
	h, err := p.parseHeaderRow(table, at)
	if err != nil {
		return nil, err
	}
	if !p.exact {
		p.refineQuoting(h)
		p.inspectRows(h, table, at)
	}
	return h, nil
}

// guesses reports whether the header is to be looked for, and not simply the next row.
func (p *headerParser) guesses() bool { return !p.exact && p.options.SkipLines == nil }

// parseHeaderRow makes a header of the row at an index of the outline.
func (p *headerParser) parseHeaderRow(table *outline, at int) (*header, error) {
	d, first, start := table.dialect, &p.row, table.rows[at].start
	count := d.splitRow(first, p.text, start, maxColumns)
	switch {
	case count > maxColumns:
		return nil, p.fail(start, tooManyColumnsError())
	case p.options.NoHeader:
	case first.flaw != noFlaw:
		return nil, p.fail(first.flawAt, first.flaw.err())
	case !utf8.Valid(p.text[start:first.end]):
		return nil, p.fail(start, errNotUTF8)
	}
	names := make([]string, count)
	p.pos = start
	if !p.options.NoHeader {
		p.pos = first.next
		for i, c := range first.cells {
			names[i] = string(d.characters(nil, p.text, c))
		}
	}
	h := p.newHeader(d, names)
	if at > 0 {
		h.titles = p.linesBefore(start)
	}
	if h.required > 0 && h.named && !p.exact {
		h.text = bytes.Clone(p.text[start:first.end])
		for i, name := range h.names {
			if h.padded == "" && !first.cells[i].quoted && strings.Trim(name, " ") != name {
				h.padded = excerpt([]byte(name))
			}
		}
	}
	return h, nil
}

// newHeader returns the header of a table whose rows start at p.pos. It fills in the names that are empty.
func (p *headerParser) newHeader(d dialect, names []string) *header {
	h := &header{
		size: int64(p.pos), lines: p.linesBefore(p.pos), dialect: d, named: !p.options.NoHeader,
		required: len(names), exact: p.exact, missing: p.options.Missing,
	}
	switch {
	case h.named && (!p.exact || len(names) == 1):
		for h.required > 0 && names[h.required-1] == "" {
			h.required--
		}
	case !p.exact && len(names) > 1:
		h.required--
	}
	for i, name := range names {
		if name == "" {
			names[i] = UnnamedColumn(i)
		}
	}
	h.names = distinct(names)
	return h
}

// UnnamedColumn returns the name of a column that has none, given its index.
func UnnamedColumn(index int) string { return "column_" + strconv.Itoa(index+1) }

func tooManyColumnsError() error {
	return fmt.Errorf("the table has more than %s columns", humanize.Comma(maxColumns))
}

func (p *headerParser) linesBefore(pos int) int64 {
	return int64(bytes.Count(p.text[:pos], []byte{p.newline}))
}

func (p *headerParser) fail(pos int, err error) error {
	line, _ := p.lineAt(bytes.LastIndexByte(p.text[:pos], p.newline) + 1)
	return &headerError{line: p.linesBefore(pos) + 1, text: line, err: err}
}

// lineAt returns the line that starts at pos, without its ending, and where the next one starts.
func (p *headerParser) lineAt(pos int) (line []byte, next int) {
	end := indexFrom(p.text, pos, p.newline)
	return bytes.TrimRight(p.text[pos:end], "\r"), min(end+1, len(p.text))
}

// isWhole reports whether the line that ends before next has all arrived.
func (p *headerParser) isWhole(next int) bool {
	return p.ended || next > 0 && p.text[next-1] == p.newline
}

// distinct puts _2, _3 and so on after names that come again, avoiding those that are taken.
func distinct(names []string) []string {
	last := make(map[string]int, len(names)) // 0 for a name that is yet to come
	for _, name := range names {
		last[name] = 0
	}
	for i, name := range names {
		n := last[name] + 1
		for ; n > 1; n++ {
			names[i] = name + "_" + strconv.Itoa(n)
			if _, taken := last[names[i]]; !taken {
				last[names[i]] = 1
				break
			}
		}
		last[name] = n
	}
	return names
}

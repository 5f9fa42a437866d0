package csv

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/weir-streams/weir/internal/shape"
)

// MaxColumns is the most cells that a row may have.
const MaxColumns = 1 << 20

// ReadOptions say how to read a table. The zero value suits most.
type ReadOptions struct {
	Separator byte // 0 takes it from the header
	SkipLines *int // before the header; unless it is nil, the next line is not suspected of being a title
	NoHeader  bool // rows are arrays
	Strings   bool // every cell is text

	// Types, if not nil, is an object whose members give the types that columns of their names may have.
	Types *shape.Node
	// Wanted, if not nil, tells the columns that records need to have.
	Wanted func(name string) bool
}

// A Header is what a table's first lines say about the rest. It does not change.
type Header struct {
	Size  int64 // bytes before the first row
	Lines int64 // newlines in those

	dialect
	columns []column
	named   bool   // rows are objects
	padded  string // the first name that has a space at an end and no quotes, as a typed "a, b" has
}

// A HeaderError says why the start of a table cannot be read.
type HeaderError struct {
	Line int64 // from 1
	Text []byte
	Err  error
}

func (e *HeaderError) Error() string { return e.Err.Error() }
func (e *HeaderError) Unwrap() error { return e.Err }

// A TitleError says that the header seems to be further down.
type TitleError struct {
	Lines int // above the likely header
}

func (e *TitleError) Error() string {
	return fmt.Sprintf("this looks like a title, not a header: it fills one cell, and line %d fills more; "+
		"--skip-lines %d starts there, and --skip-lines 0 says that this is the header", e.Lines+1, e.Lines)
}

// errNeedMore says that the text ends before the header is certain.
var errNeedMore = errors.New("csv: more text is needed")

// ReadHeader reads the start of a table, but no more than it must, nor much more than limit bytes.
// It returns all that it read, from which a [Splitter] can go on.
func ReadHeader(r io.Reader, o ReadOptions, limit int) (h *Header, read []byte, err error) {
	for tried := 0; ; {
		read = slices.Grow(read, max(len(read)/2, 4<<10))
		n, failure := r.Read(read[len(read):cap(read)])
		read = read[:len(read)+n]
		ended := failure == io.EOF // a wrapped EOF is a failure, not the end
		if failure == nil && tried > 64<<10 && len(read) < min(2*tried, limit) {
			continue // or a long header that comes in small pieces would take quadratic time
		}
		tried = len(read)
		p := headerParser{ReadOptions: o, text: read, ended: ended, full: len(read) > limit}
		h, err = p.parse()
		switch {
		case !errors.Is(err, errNeedMore):
			return h, read, err
		case failure != nil:
			return nil, read, failure
		case p.full:
			return nil, read, p.fail(p.pos, ErrTooLarge)
		}
	}
}

// A headerParser makes one attempt at the text that has come so far.
type headerParser struct {
	ReadOptions
	text  []byte
	ended bool // no more will come
	full  bool // no more will be read

	pos     int
	newline byte
}

// separators are those that a header can have. Of two that fit as well, the first is less likely in a name.
const separators = "\t;,|"

func (p *headerParser) parse() (*Header, error) {
	if mark := "\ufeff"; bytes.HasPrefix(p.text, []byte(mark)) {
		p.pos = len(mark)
	}
	if err := p.findNewline(); err != nil {
		return nil, err
	}
	if err := p.skipPreamble(); err != nil {
		return nil, err
	}
	candidates := separators
	if p.Separator != 0 {
		candidates = string(p.Separator)
	}
	if p.pos == len(p.text) {
		return p.header(dialect{candidates[0], p.newline}, nil), nil
	}
	d, err := p.chooseDialect(candidates)
	if err != nil {
		return nil, err
	}
	var first row
	count := d.splitRow(&first, p.text, p.pos, MaxColumns)
	switch {
	case !first.ended && !p.ended:
		return nil, errNeedMore
	case count > MaxColumns:
		return nil, p.fail(p.pos, errors.New("the table has more than 1,048,576 columns"))
	case p.NoHeader:
		return p.header(d, make([]string, count)), nil
	case first.flaw != noFlaw:
		return nil, p.fail(first.flawAt, first.flaw.err())
	case !utf8.Valid(p.text[p.pos:first.end]):
		return nil, p.fail(p.pos, ErrNotUTF8)
	}
	if p.SkipLines == nil && filled(first.cells[1:]) == 0 {
		if err := p.checkTitle(candidates, first.next); err != nil {
			return nil, err
		}
	}
	p.pos = first.next
	names := p.names(first.cells)
	h := p.header(d, names)
	for i, name := range names {
		if !first.cells[i].quoted && strings.Trim(name, " ") != name {
			h.padded = name
			break
		}
	}
	return h, nil
}

// findNewline tells from the first line ending outside quotes whether lines end in LF or in a bare CR.
func (p *headerParser) findNewline() error {
	p.newline = '\n'
	quoted := false
	for i := p.pos; i < len(p.text); i++ {
		switch c := p.text[i]; {
		case c == '"' && (quoted || i == p.pos || bytes.IndexByte([]byte(separators+`"`), p.text[i-1]) >= 0):
			quoted = !quoted
		case c == '\n':
			return nil
		case c == '\r' && !quoted:
			rest := bytes.TrimLeft(p.text[i:], "\r")
			if len(rest) == 0 && !p.ended {
				return errNeedMore
			}
			if len(rest) == 0 || rest[0] != '\n' {
				p.newline = '\r'
			}
			return nil
		}
	}
	return nil
}

// skipPreamble passes the lines that are to be skipped, a sep= line, and blank rows.
func (p *headerParser) skipPreamble() error {
	skip := 0
	if p.SkipLines != nil {
		skip = *p.SkipLines
	}
	for ; p.pos < len(p.text) || !p.ended; skip-- {
		line, _, ended := bytes.Cut(p.text[p.pos:], []byte{p.newline})
		if !ended && !p.ended {
			return errNeedMore
		}
		next := min(p.pos+len(line)+1, len(p.text))
		line = bytes.TrimRight(line, "\r")
		blanks := separators + " "
		if p.Separator != 0 {
			blanks = string(p.Separator) + " "
		}
		if named := namedSeparator(line); named != 0 && p.Separator == 0 {
			p.Separator = named
		} else if named == 0 && skip <= 0 && len(bytes.Trim(line, blanks)) > 0 {
			break
		}
		p.pos = next
	}
	return nil
}

// namedSeparator returns the separator that a line such as "sep=;" gives, or 0.
func namedSeparator(line []byte) byte {
	line = bytes.Trim(line, `"`)
	if len(line) != len("sep=;") || !bytes.EqualFold(line[:4], []byte("sep=")) || !ValidSeparator(line[4]) {
		return 0
	}
	return line[4]
}

// ValidSeparator reports whether c can stand between cells.
func ValidSeparator(c byte) bool {
	return c != 0 && c < utf8.RuneSelf && c != '"' && c != '\r' && c != '\n'
}

// chooseDialect takes the separator that parts the first row into the most cells. Where several part
// it, one that gives the next row as many cells is preferred.
func (p *headerParser) chooseDialect(candidates string) (dialect, error) {
	type reading struct {
		dialect
		cells, next int
	}
	var readings []reading
	var r row
	for _, separator := range []byte(candidates) {
		d := dialect{separator, p.newline}
		cells := d.splitRow(&r, p.text, p.pos, 0)
		if !r.ended && !p.ended && !p.full {
			return d, errNeedMore
		}
		if cells > 1 && r.flaw == noFlaw && (separator != '\t' || !p.opensQuoteWithText(d)) {
			readings = append(readings, reading{d, cells, r.next})
		}
	}
	if len(readings) == 0 {
		return dialect{candidates[max(bytes.IndexByte([]byte(candidates), ','), 0)], p.newline}, nil
	}
	slices.SortStableFunc(readings, func(a, b reading) int { return b.cells - a.cells })
	if len(readings) > 1 {
		for _, reading := range readings {
			cells, err := p.rowAfter(reading.dialect, &r, reading.next)
			if err != nil || cells == reading.cells && r.flaw == noFlaw {
				return reading.dialect, err
			}
		}
	}
	return readings[0].dialect, nil
}

// opensQuoteWithText reports whether the first cell has text after its closing quote. TSV allows
// that, but it is better evidence of another separator.
func (p *headerParser) opensQuoteWithText(d dialect) bool {
	var r row
	d.splitRow(&r, p.text, p.pos, 1)
	return p.text[p.pos] == '"' && !r.cells[0].quoted
}

// rowAfter splits the first row from pos on that is not blank, and returns its number of cells, or 0.
func (p *headerParser) rowAfter(d dialect, r *row, pos int) (cells int, err error) {
	for {
		cells = d.splitRow(r, p.text, pos, MaxColumns)
		switch {
		case !r.ended && p.full:
			return 0, nil
		case !r.ended && !p.ended:
			return 0, errNeedMore
		case !d.blank(p.text[pos:r.end], true):
			return cells, nil
		case !r.ended:
			return 0, nil
		}
		pos = r.next
	}
}

// titleRows is how many rows under a title are searched for the header.
const titleRows = 6

// checkTitle looks under a first row that fills one cell for one that fills more. If that is not
// the very next, the row after it has to be as wide, since a table of one column can hold any text.
func (p *headerParser) checkTitle(candidates string, under int) error {
	var r row
	for _, separator := range []byte(candidates) {
		d, pos := dialect{separator, p.newline}, under
		for i := range titleRows {
			cells, err := p.rowAfter(d, &r, pos)
			if err != nil {
				return err
			} else if cells == 0 {
				break
			}
			start, wider := int(r.cells[0].start), filled(r.cells) > 1 && r.flaw == noFlaw
			pos = r.next
			if wider && i > 0 {
				after, err := p.rowAfter(d, &r, pos)
				if err != nil {
					return err
				}
				wider = after == cells
			}
			if wider {
				return p.fail(p.pos, &TitleError{Lines: p.linesBefore(start)})
			}
		}
	}
	return nil
}

func filled(cells []cell) (n int) {
	for _, c := range cells {
		if c.end > c.start {
			n++
		}
	}
	return n
}

func (p *headerParser) linesBefore(pos int) int { return bytes.Count(p.text[:pos], []byte{p.newline}) }

func (p *headerParser) fail(pos int, err error) error {
	line, _, _ := bytes.Cut(p.text[bytes.LastIndexByte(p.text[:pos], p.newline)+1:], []byte{p.newline})
	return &HeaderError{Line: int64(p.linesBefore(pos)) + 1, Text: bytes.TrimRight(line, "\r"), Err: err}
}

func (p *headerParser) names(cells []cell) []string {
	names := make([]string, len(cells))
	for i, c := range cells {
		names[i] = string(c.characters(nil, p.text))
		if names[i] == "" {
			names[i] = "column_" + strconv.Itoa(i+1)
		}
	}
	return distinct(names)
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

func (p *headerParser) header(d dialect, names []string) *Header {
	return &Header{
		Size: int64(p.pos), Lines: int64(p.linesBefore(p.pos)),
		dialect: d, columns: newColumns(names, p.ReadOptions), named: !p.NoHeader,
	}
}

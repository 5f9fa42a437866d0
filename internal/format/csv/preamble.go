package csv

import (
	"bytes"
	"strings"
	"unicode/utf8"
)

// This file reads the lines at the very start that say outright what the table is like.

// separators are those that a header can have. Of two that fit as well, the first is less likely in a cell.
const separators = "\t;|,"

// findNewline tells from the first line ending outside quotes whether lines end in LF or in a bare CR.
func (p *headerParser) findNewline() error {
	p.newline = '\n'
	quoted := false
	for i := p.pos; i < len(p.text); i++ {
		switch c := p.text[i]; {
		case c == '"' && (quoted || i == p.pos || strings.IndexByte(separators+`"`, p.text[i-1]) >= 0):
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
	if p.options.SkipLines != nil {
		skip = *p.options.SkipLines
	}
	for ; p.pos < len(p.text) || !p.ended; skip-- {
		line, next := p.lineAt(p.pos)
		if next == p.pos || !p.isWhole(next) {
			return errNeedMore
		}
		named := p.namedSeparator(line, next)
		if named != 0 && p.separator == 0 {
			p.separator = named
		} else if named == 0 && skip <= 0 && len(bytes.Trim(line, p.candidates()+" ")) > 0 {
			break
		}
		p.pos = next
	}
	return nil
}

// candidates returns the separators that the table may have.
func (p *headerParser) candidates() string {
	if p.separator != 0 {
		return string(p.separator)
	}
	return separators
}

// namedSeparator returns the separator that a line such as "sep=;" gives, or 0. With quotes the line
// may as well be the name of a table's only column, so the next line must then have that separator.
func (p *headerParser) namedSeparator(line []byte, next int) byte {
	bare := bytes.Trim(line, `"`)
	if p.exact || len(bare) != len("sep=;") || !isWord(bare[:4], "sep=") || !ValidSeparator(bare[4]) {
		return 0
	}
	d := dialect{separator: bare[4], newline: p.newline}
	if len(bare) < len(line) && (strings.IndexByte(separators, d.separator) < 0 || d.splitRow(&p.row, p.text, next, 0) == 1) {
		return 0
	}
	return d.separator
}

// ValidSeparator reports whether c can stand between cells.
func ValidSeparator(c byte) bool {
	return c != 0 && c < utf8.RuneSelf && c != '"' && c != '\r' && c != '\n'
}

// fieldNames returns the names in a line such as Zeek's "#fields" or the W3C's "#Fields:", or nil if
// the line is none.
func fieldNames(line []byte) []string {
	const word = "#fields"
	if len(line) < len(word)+2 || !isWord(line[:len(word)], word) || line[len(word)] != ':' && line[len(word)] != '\t' {
		return nil
	}
	names := strings.TrimSpace(string(line[len(word)+1:]))
	for _, between := range []string{"\t", ","} {
		if strings.Contains(names, between) {
			return strings.Split(strings.ReplaceAll(names, between+" ", between), between)
		}
	}
	return strings.Fields(names)
}

// parseFieldsLine returns the header of a log whose first comments name its fields, or else nil.
func (p *headerParser) parseFieldsLine() (*header, error) {
	var names []string
	var firstRow []byte
	var fieldsStart, fieldsEnd int
	for pos := p.pos; p.guesses() && pos < len(p.text) && firstRow == nil; {
		line, next := p.lineAt(pos)
		switch {
		case !p.isWhole(next):
		case len(line) > 0 && line[0] != '#':
			firstRow = line
		case len(names) == 0:
			names, fieldsStart, fieldsEnd = fieldNames(line), pos, next
		}
		pos = next
	}
	text, _ := p.lineAt(fieldsStart)
	switch {
	case len(names) == 0:
		return nil, nil
	case firstRow == nil && !p.ended && !p.full:
		return nil, errNeedMore
	case len(names) > maxColumns:
		return nil, p.fail(fieldsStart, tooManyColumnsError())
	case !utf8.Valid(text):
		return nil, p.fail(fieldsStart, errNotUTF8)
	}
	d := dialect{separator: p.candidates()[0], newline: p.newline}
	for _, separator := range []byte(p.candidates() + " ") {
		if other := (dialect{separator: separator, newline: p.newline}); other.splitRow(&p.row, firstRow, 0, 0) == len(names) {
			d = other
			break
		}
	}
	if d.separator == '\t' {
		d.lineWidth = len(names)
	}
	p.pos = fieldsEnd
	h := p.newHeader(d, names)
	h.text, h.comments, h.required = bytes.Clone(text), true, len(names)
	return h, nil
}

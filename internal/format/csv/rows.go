// Package csv reads and writes tables of separated cells: CSV, TSV and their dialects.
//
// Reading has four steps. The start of a file, its sample, gives a header, which describes the
// dialect and the lines around the table. The cells of the sample give each column a type, which
// [Tables] shares among the files of a run. A splitter cuts the rows into blocks, and a decoder on
// each core turns those into batches of records, as the header and the types say.
//
// A quote opens a quoted cell only as the cell's first character; elsewhere it is text. Inside, two
// quotes stand for one, and a single one ends the quoting.
package csv

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"github.com/weir-streams/weir/internal/scan"
)

// A dialect is how the text of a table is parted into rows and cells.
type dialect struct {
	separator byte
	newline   byte // LF, which CRs may come before; or CR, as old Macs write
	spaced    bool // a space after a separator is part of the separator
	quoting   quoting
	escapes   bool // \t and the like stand for characters, as in the dump of a database
	// lineWidth, unless it is 0, is the number of cells with which a line of TSV is a row by itself,
	// whatever quotes it has.
	lineWidth int
}

// A quoting is how a cell can hold a separator or a newline.
type quoting uint8

const (
	doubledQuotes   quoting = iota // between quotes, where "" is a quote
	backslashQuotes                // the same, and \" is a quote too
	noQuotes                       // after a backslash; quotes are text
)

// A cell locates one in a text, without the quotes around it.
type cell struct {
	start, end uint32
	quoted     bool
	special    bool // it holds a character that JSON writes as an escape
}

// A flaw is what can be wrong with a row's quoting.
type flaw uint8

const (
	noFlaw flaw = iota
	unclosedQuote
	textAfterQuote
)

// A row is what splitRow finds.
type row struct {
	cells  []cell
	end    int  // of its text, before the line ending
	next   int  // where the next row starts
	lines  int  // newlines up to there
	ended  bool // by a newline, and not by the end of the text
	flaw   flaw
	flawAt int // where the cell with the flaw starts
	strays strayFinder
}

const ones, tops = 0x0101010101010101, 0x8080808080808080

// nextMark returns the place of the first byte from p on that is the separator or that JSON escapes,
// which quotes and newlines are. It returns len(text) if there is none.
func nextMark(text []byte, p int, separator byte) int {
	separators := ones * uint64(separator)
	for ; p+8 <= len(text); p += 8 {
		w := binary.LittleEndian.Uint64(text[p:])
		// Flipping bit 1 swaps the quote with the space, so one subtraction finds it with the controls.
		marks := (w ^ ones*2 - ones*0x21) | (w ^ ones*'\\' - ones) | (w ^ ones*0x7f - ones) | (w ^ separators - ones)
		if m := marks &^ w & tops; m != 0 {
			return p + bits.TrailingZeros64(m)/8
		}
	}
	for p < len(text) && text[p] != separator && scan.Plain(text[p:p+1]) == 1 {
		p++
	}
	return p
}

// splitRow finds the cells of the row that starts at p. Past limit, they are counted and not kept,
// so that a row of separators takes no memory; it returns the count.
func (d *dialect) splitRow(r *row, text []byte, p, limit int) (count int) {
	r.cells, r.lines, r.flaw, r.strays.lineEnd = r.cells[:0], 0, noFlaw, 0
	if cap(r.cells) < limit && limit < maxColumns {
		r.cells = make([]cell, 0, limit) // growing to the width of a very wide table would take five times as much
	}
	for {
		var c cell
		if p < len(text) && text[p] == '"' && d.quoting != noQuotes {
			c, p = d.quotedCell(r, text, p)
		} else if end := nextMark(text, p, d.separator); end < len(text) && (text[end] == d.separator || text[end] == d.newline) {
			c, p = cell{start: uint32(p), end: uint32(end)}, end
		} else {
			c, p = d.plainCell(r, text, p, end)
		}
		if count < limit {
			r.cells = append(r.cells, c)
		}
		count++
		if p < len(text) && text[p] == d.separator {
			p++
			if d.spaced && p < len(text) && text[p] == ' ' {
				p++
			}
			continue
		}
		r.end, r.next, r.ended = max(int(c.end), len(bytes.TrimRight(text[:p], "\r"))), p, p < len(text)
		if r.ended {
			r.next++
			r.lines++
		}
		return count
	}
}

// plainCell reads a cell without quoting, whose first mark is at p. It also returns the place of
// the separator or newline after it.
func (d *dialect) plainCell(r *row, text []byte, start, p int) (cell, int) {
	firstMark := p
	for p < len(text) && text[p] != d.separator && text[p] != d.newline {
		if d.quoting == noQuotes && text[p] == '\\' && p+1 < len(text) {
			p++
			if text[p] == d.newline {
				r.lines++
			}
		}
		p = nextMark(text, p+1, d.separator)
	}
	end := p
	if p == len(text) || text[p] == d.newline {
		for end > start && text[end-1] == '\r' {
			end--
		}
	}
	return cell{start: uint32(start), end: uint32(end), special: firstMark < end}, p
}

// quotedCell is plainCell for one that opens with a quote. It notes newlines and flaws in r.
func (d *dialect) quotedCell(r *row, text []byte, start int) (cell, int) {
	c := cell{start: uint32(start + 1), quoted: true}
	p, newlines := nextMark(text, start+1, '"'), 0
	for ; p < len(text); p = nextMark(text, p+1, '"') {
		if text[p] == '"' {
			if p+1 == len(text) || text[p+1] != '"' {
				break
			}
			p++
		} else if text[p] == d.newline {
			newlines++
		} else if text[p] == '\\' && d.quoting == backslashQuotes && p+1 < len(text) && text[p+1] != d.newline {
			p++
		}
		c.special = true
	}
	if d.lineWidth > 0 && (c.special || p == len(text)) {
		if role, _ := r.strays.judge(d, text, start); role == stray {
			return d.plainCell(r, text, start, start)
		}
	}
	c.end, r.lines = uint32(p), r.lines+newlines
	if p == len(text) {
		r.flaw, r.flawAt = unclosedQuote, start
		return c, p
	}
	p++
	if p < len(text) && (text[p] == d.separator || text[p] == d.newline) {
		return c, p
	}
	rest, next := d.plainCell(r, text, p, p)
	switch {
	case rest.start == rest.end:
	case d.separator == '\t' && !bytes.ContainsAny(text[start:p], "\t\r\n"):
		// Many programs write TSV with no quoting at all, so these quotes are text.
		c = cell{start: uint32(start), end: rest.end, special: true}
	case r.flaw == noFlaw:
		r.flaw, r.flawAt = textAfterQuote, start
	}
	return c, next
}

// blank reports whether the text of a row has nothing but separators. With spaces, it may have those too.
func (d *dialect) blank(text []byte, spaces bool) bool {
	for _, c := range text {
		if c != d.separator && (c != ' ' || !spaces) {
			return false
		}
	}
	return true
}

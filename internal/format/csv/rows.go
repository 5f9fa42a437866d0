// Package csv reads and writes tables of separated cells: CSV, TSV and their dialects.
//
// Reading has three steps. [ReadHeader] learns a file's dialect and columns from its first lines. A
// [Splitter] cuts the rest into blocks of whole rows, and a [Decoder] on each core turns those into
// batches of records.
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

// A dialect is the two bytes that give a table its structure.
type dialect struct {
	separator byte
	newline   byte // LF, which CRs may come before; or CR, as old Macs write
}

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
func (d dialect) splitRow(r *row, text []byte, p, limit int) (count int) {
	r.cells, r.lines, r.flaw = r.cells[:0], 0, noFlaw
	for {
		var c cell
		if p < len(text) && text[p] == '"' {
			c, p = d.quotedCell(r, text, p)
		} else if end := nextMark(text, p, d.separator); end < len(text) && (text[end] == d.separator || text[end] == d.newline) {
			c, p = cell{start: uint32(p), end: uint32(end)}, end
		} else {
			c, p = d.plainCell(text, p, end)
		}
		if count < limit {
			r.cells = append(r.cells, c)
		}
		count++
		if p < len(text) && text[p] == d.separator {
			p++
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
func (d dialect) plainCell(text []byte, start, p int) (cell, int) {
	firstMark := p
	for p < len(text) && text[p] != d.separator && text[p] != d.newline {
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
func (d dialect) quotedCell(r *row, text []byte, start int) (cell, int) {
	c := cell{start: uint32(start + 1), quoted: true}
	p := nextMark(text, start+1, '"')
	for ; p < len(text); p = nextMark(text, p+1, '"') {
		if text[p] == '"' {
			if p+1 == len(text) || text[p+1] != '"' {
				break
			}
			p++
		} else if text[p] == d.newline {
			r.lines++
		}
		c.special = true
	}
	c.end = uint32(p)
	if p == len(text) {
		r.flaw, r.flawAt = unclosedQuote, start
		return c, p
	}
	p++
	if p < len(text) && (text[p] == d.separator || text[p] == d.newline) {
		return c, p
	}
	rest, next := d.plainCell(text, p, p)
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

// characters appends the text that c stands for.
func (c cell) characters(dst, text []byte) []byte {
	rest := text[c.start:c.end]
	for c.quoted && c.special {
		i := bytes.IndexByte(rest, '"')
		if i < 0 {
			break
		}
		dst, rest = append(dst, rest[:i+1]...), rest[i+2:]
	}
	return append(dst, rest...)
}

// blank reports whether the text of a row has nothing but separators. With spaces, it may have those too.
func (d dialect) blank(text []byte, spaces bool) bool {
	for _, c := range text {
		if c != d.separator && (c != ' ' || !spaces) {
			return false
		}
	}
	return true
}

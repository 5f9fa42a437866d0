package csv

import (
	"encoding/binary"
	"math/bits"

	"github.com/weir-streams/weir/internal/scan"
)

// Most cells are short. Copying a fixed number of bytes, and keeping those that are wanted, takes no
// call and no guess at the length (BenchmarkDecode).
const shortText = 32

// shortRoom is enough for a short key, a cell of twice shortText, and quotes.
const shortRoom = 4 * shortText

// copyShort copies shortText bytes, for which both slices have room.
func copyShort(dst, src []byte) {
	to, from := (*[shortText]byte)(dst[:shortText]), (*[shortText]byte)(src[:shortText])
	*(*[16]byte)(to[:]) = [16]byte(from[:])
	*(*[16]byte)(to[16:]) = [16]byte(from[16:])
}

// appendShort is append.
func appendShort(dst, s []byte) []byte {
	n := len(dst)
	if len(s) > shortText || cap(s) < shortText || cap(dst)-n < shortText {
		return append(dst, s...)
	}
	copyShort(dst[n:], s)
	return dst[:n+len(s)]
}

// appendShortCells is rowDecoder.appendCell for as long as cells are plain numbers, booleans, or text with no
// escapes, of up to twice shortText. It returns how many it took or skipped.
func appendShortCells(doc *scan.Doc, columns []column, cells []cell, block []byte) (taken int) {
	n, entries := len(doc.Text), len(doc.Tape)
	text, tape := doc.Text[:cap(doc.Text)], doc.Tape[:cap(doc.Tape)]
	for cells = cells[:len(columns)]; taken < len(columns); taken++ {
		column, c := &columns[taken], &cells[taken]
		if column.skipped {
			continue
		}
		size := int(c.end - c.start)
		if column.short == 0 || c.special || uint(size-1) >= 2*shortText ||
			int(c.start)+2*shortText > len(block) || n+shortRoom > len(text) || entries >= len(tape) {
			break
		}
		from := (*[2 * shortText]byte)(block[c.start:])
		if column.short != sawText && (!column.takesLiteral(from, size) || c.quoted && column.quotesText) {
			break
		}
		n, entries = column.writeShort(text, &tape[entries], n, from, size), entries+1
	}
	doc.Text, doc.Tape = text[:n], tape[:entries]
	return taken
}

// takesLiteral reports whether a cell, which is the start of from, is a number or a boolean that c can take as it stands.
func (c *column) takesLiteral(from *[2 * shortText]byte, size int) bool {
	if c.short == sawBoolean {
		return string(from[:size]) == "true" || string(from[:size]) == "false"
	}
	seen := glance(binary.LittleEndian.Uint64(from[:]), uint(size))
	if seen == 0 {
		seen = plainNumber(from[:size])
	}
	return seen&c.short != 0
}

// writeShort writes such a cell, or one of text, as a member at text[n], and returns its end.
func (c *column) writeShort(text []byte, e *scan.Entry, n int, from *[2 * shortText]byte, size int) (end int) {
	kind, quotes := scan.Number, 0
	switch c.short {
	case sawText:
		kind, quotes = scan.String, 1
	case sawBoolean:
		kind = scan.False + scan.Kind(len("false")-size) // The kind True follows False.
	default:
	}
	to, at := (*[shortRoom]byte)(text[n:]), min(len(c.lead), shortText)
	copyShort(to[:], c.lead)
	to[at] = '"'
	copyShort(to[at+quotes:], from[:])
	if size > shortText {
		copyShort(to[at+quotes+shortText:], from[shortText:])
	}
	to[at+quotes+size] = '"'
	end = n + at + size + 2*quotes
	c.describe(e, n+at, end, kind, c.flags)
	return end
}

// glance is plainNumber for most numbers of up to eight bytes, with no loop. It is given the first eight
// bytes from the cell's start, and returns 0 for any other cell.
func glance(head uint64, size uint) evidence {
	w := head ^ ones*'0'
	others := ((w&^tops + ones*0x76) | w) & tops & (1<<(8*size) - 1) // marks the bytes that are not digits
	digits := min(uint(bits.TrailingZeros64(others))/8, size)
	switch {
	case size > 8 || digits == 0 || byte(w) == 0 && digits > 1:
	case others == 0:
		return sawWhole
	case others&(others-1) == 0 && byte(head>>(8*digits)) == point && digits+1 < size:
		return sawFraction
	}
	return 0
}

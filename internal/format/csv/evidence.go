package csv

import (
	"bytes"
	"slices"
	"unicode"
)

// A Type is what all the cells of a column are, apart from missing ones.
type Type string

// The types of columns, as --type spells them. A column whose cells are all empty has none yet.
const (
	Text    Type = "string"
	Number  Type = "number"
	Boolean Type = "boolean"
	untyped Type = ""
)

// Known reports whether a column can be given this type.
func (t Type) Known() bool { return t == Text || t == Number || t == Boolean }

// plural names the cells of a column of this type.
func (t Type) plural() string {
	if t == Text {
		return "text"
	}
	return string(t) + "s"
}

// Evidence is the set of the kinds of cell that a column has had. The bits are stored with a position.
type evidence uint16

const (
	sawMarker      evidence = 1 << iota // NA or the like, which is missing only among numbers or booleans
	sawText                             // none of the others
	sawBoolean                          // true or false
	sawWhole                            // a whole number that is none of the next three
	sawPlus                             // a whole number with a plus, as a telephone has
	sawLong                             // a whole number that passes 64 bits
	sawAddress                          // a whole number with points between its thousands that could be an IP address
	sawFraction                         // a number with a decimal mark or an exponent
	sawLeadingZero                      // a number such as 007
	sawOneMark                          // a number that is none with the other decimal mark
	sawEitherMark                       // a number that is another one with the other decimal mark

	sawNumber = sawWhole | sawPlus | sawLong | sawAddress | sawFraction
)

// columnType returns the type of a column that has had these cells.
func (e evidence) columnType() Type {
	switch {
	case e == 0:
		return untyped
	case e.final():
		return Text
	case e&sawBoolean != 0:
		return Boolean
	case e&sawFraction != 0, e&(sawWhole|sawLong) == sawWhole:
		return Number
	}
	return Text
}

// final reports whether the column is text, whatever cells follow.
func (e evidence) final() bool {
	return e&(sawText|sawLeadingZero) != 0 || e&sawBoolean != 0 && e&sawNumber != 0
}

// open reports whether a later cell could make the column one of numbers or booleans.
func (e evidence) open() bool { return e == 0 || e.columnType() == Text && !e.final() }

// classify returns the evidence of one cell that is not null. It overwrites the memory of scratch.
func classify(text []byte, mark byte, scratch *[]byte) (seen evidence) {
	*scratch, seen = appendNumber((*scratch)[:0], text, mark)
	text = trimSpaces(text)
	switch {
	case seen != 0:
		return seen
	case isWord(text, "true") || isWord(text, "false"):
		return sawBoolean
	case isMarker(text):
		return sawMarker
	}
	return sawText
}

// markers are the words that programs write for a missing number.
var markers = [...]string{"na", "n/a", "#n/a", "null", "none", "nan"}

func isMarker(text []byte) bool {
	return slices.ContainsFunc(markers[:], func(word string) bool { return isWord(text, word) }) ||
		!bytes.ContainsFunc(text, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) })
}

// A finding is the evidence of a column, with the cell that gave the column its type. It is stored
// with a position.
type finding struct {
	Seen evidence `json:"seen"`
	File string   `json:"file,omitempty"`
	Line int64    `json:"line,omitempty"`
	// Cell is not stored, since a position is not encrypted.
	Cell string `json:"-"`
}

// changesType reports whether more evidence would give the column another type, or a final one.
func (f *finding) changesType(more evidence) bool {
	both := f.Seen | more
	return both.columnType() != f.Seen.columnType() || both.final() != f.Seen.final()
}

// merge adds the finding of later cells.
func (f *finding) merge(later finding) {
	if f.changesType(later.Seen) {
		f.File, f.Line, f.Cell = later.File, later.Line, later.Cell
	}
	f.Seen |= later.Seen
}

// excerpt returns the start of a cell, for a message.
func excerpt(text []byte) string {
	const most = 60
	if len(text) > most {
		return string(bytes.ToValidUTF8(text[:most], nil)) + "…"
	}
	return string(text)
}

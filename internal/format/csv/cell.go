package csv

import (
	"bytes"
	"errors"

	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/scan"
	"github.com/weir-streams/weir/internal/shape"
)

// Why a cell is not what its column says.
var (
	errMisfit    = errors.New("csv: the cell is not of its column's type")
	errAmbiguous = errors.New("csv: the cell is another number with each decimal mark")
)

// appendCell adds a member to doc, and returns whether that makes its record dirty. Its error is
// errMisfit or errAmbiguous, and doc is then as it was.
func (d *rowDecoder) appendCell(doc *scan.Doc, column *column, c cell, asText bool) (scan.Flags, error) {
	source := d.text[c.start:c.end]
	if column.optional && len(source) == 0 {
		return 0, nil
	}
	text := append(doc.Text, column.lead...)
	at, kind, flags := len(text), scan.String, column.flags
	var err error
	switch {
	case asText:
	case column.source == fromSchema:
		text, kind, err = d.appendDeclared(text, source, column.declared)
	default:
		text, kind, err = d.appendTyped(text, c, column)
	}
	if err != nil {
		return 0, err
	}
	if kind == scan.String && c.special {
		d.characters = d.reading.header.dialect.characters(d.characters[:0], d.text, c)
		source = d.characters
	}
	if inner := d.parseDeclared(source, kind, column.declared); inner != nil {
		doc.Text, doc.Tape = append(text, source...), splice(doc.Tape, inner, column, at)
		return inner[0].Flags & scan.Dirty, nil
	}
	if kind == scan.String && c.special {
		text = value.AppendJSON(text, value.View(source))
		if len(text)-at != len(source)+len(`""`) {
			flags |= scan.Escaped
		}
	} else if kind == scan.String {
		text = append(append(append(text, '"'), source...), '"')
	}
	doc.Text, doc.Tape = text, append(doc.Tape, scan.Entry{})
	column.describe(&doc.Tape[len(doc.Tape)-1], at, len(text), kind, flags)
	return 0, nil
}

// appendTyped appends the null, boolean or number that a cell is in its column. For text it appends
// nothing, and returns scan.String.
func (d *rowDecoder) appendTyped(dst []byte, c cell, column *column) ([]byte, scan.Kind, error) {
	source, h := d.text[c.start:c.end], d.reading.header
	switch {
	case column.source == fromStrings:
		if !isAmong(source, h.missing) {
			return dst, scan.String, nil
		}
		return append(dst, "null"...), scan.Null, nil
	case h.isNull(source):
		return append(dst, "null"...), scan.Null, nil
	case c.quoted && column.quotesText && column.cellType != Text && column.cellType != untyped:
		return dst, scan.String, errMisfit
	case column.cellType == Number:
		number, seen, err := d.appendNumber(dst, source)
		if err != nil || seen != 0 && (column.source == fromFlag || (column.seen|seen).columnType() == Number) {
			return number, scan.Number, err
		}
	case column.cellType == Boolean:
		if word, kind := asBoolean(trimSpaces(source)); word != "" {
			return append(dst, word...), kind, nil
		}
	default:
		return dst, scan.String, nil
	}
	if isMarker(trimSpaces(source)) {
		return append(dst, "null"...), scan.Null, nil
	}
	return dst, scan.String, errMisfit
}

// asBoolean returns the JSON of the boolean that text spells, or "".
func asBoolean(text []byte) (string, scan.Kind) {
	switch {
	case isWord(text, "true"):
		return "true", scan.True
	case isWord(text, "false"):
		return "false", scan.False
	}
	return "", scan.String
}

// appendNumber is the function of that name with the file's decimal mark. While that is not known, it
// takes a number that can be read in only one way.
func (d *rowDecoder) appendNumber(dst, source []byte) ([]byte, evidence, error) {
	if d.reading.mark != 0 {
		number, seen := appendNumber(dst, source, d.reading.mark)
		return number, seen, nil
	}
	number, seen := appendNumber(dst, source, point)
	var withComma evidence
	d.characters, withComma = appendNumber(d.characters[:0], source, comma)
	switch {
	case bytes.Equal(number[len(dst):], d.characters):
	case d.reading.guessed || seen != 0 && withComma != 0:
		return dst, 0, errAmbiguous
	case seen == 0:
		return append(dst, d.characters...), withComma, nil
	}
	return number, seen, nil
}

// appendDeclared is appendTyped for a column whose types a schema gives.
func (d *rowDecoder) appendDeclared(dst, source []byte, types shape.Types) ([]byte, scan.Kind, error) {
	mayBeText, word := types&shape.String != 0, source
	if !mayBeText {
		word = trimSpaces(source)
	}
	if d.reading.header.isNull(source) {
		if types&shape.Null == 0 {
			return dst, scan.String, nil
		}
		return append(dst, "null"...), scan.Null, nil
	}
	if word, kind := asBoolean(word); word != "" && types&shape.Bool != 0 {
		return append(dst, word...), kind, nil
	}
	if types&numbers != 0 {
		// Where text is allowed too, a number such as 007 or +1 stays as it is written.
		number, seen, err := d.appendNumber(dst, source)
		if err != nil || seen != 0 && (!mayBeText || len(number)-len(dst) == len(source) && number[len(dst)] == source[0]) {
			return number, scan.Number, err
		}
	}
	if !mayBeText && types&(shape.Array|shape.Object) == 0 && isMarker(word) {
		return append(dst, "null"...), scan.Null, nil
	}
	return dst, scan.String, nil
}

// parseDeclared returns the tape of a cell of text, if that is just one array or object which types allow.
func (d *rowDecoder) parseDeclared(text []byte, kind scan.Kind, types shape.Types) []scan.Entry {
	if kind != scan.String || len(text) == 0 || (text[0] != '[' || types&shape.Array == 0) && (text[0] != '{' || types&shape.Object == 0) {
		return nil
	}
	d.scanner.Reset(text)
	if err := d.scanner.Scan(&d.inner); err != nil || int(d.inner.Tape[0].End) != len(text) {
		return nil
	}
	return d.inner.Tape
}

// splice appends the tape of a column's value whose text was put at offset.
func splice(tape, inner []scan.Entry, c *column, offset int) []scan.Entry {
	first := len(tape)
	for _, e := range inner {
		e.Start, e.End, e.Depth = e.Start+uint32(offset), e.End+uint32(offset), e.Depth+1
		tape = append(tape, e)
	}
	tape[first].KeyBack, tape[first].KeyLen, tape[first].Flags = c.keyBack(), c.keyLen, c.flags
	return tape
}

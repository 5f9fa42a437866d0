package csv

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/weir-streams/weir/internal/format/table"
	"github.com/weir-streams/weir/internal/jq/value"
)

// An Encoder writes rows for one goroutine.
type Encoder struct {
	layout  *Layout
	cells   []value.Value // of the row, by column
	entries []uint32      // or their places on a tape; 0 for none
	arena   value.Arena
	json    []byte // of a cell
	group   []byte
	scratch []byte
}

// NewEncoder returns an Encoder of rows that have l's columns.
func NewEncoder(l *Layout) *Encoder {
	return &Encoder{layout: l, cells: make([]value.Value, l.columns), entries: make([]uint32, l.columns)}
}

// Finish appends the rows added since the last call.
func (e *Encoder) Finish(dst []byte) []byte {
	dst, e.group = append(dst, e.group...), e.group[:0]
	return dst
}

// Append appends v as a line. If it fails, with a *[table.NoColumnError], it appends nothing.
func (e *Encoder) Append(dst []byte, v value.Value) ([]byte, error) {
	e.arena.Reset()
	switch v.Kind() {
	case value.KindObject:
		clear(e.cells)
		if err := e.spread(&e.layout.root, v); err != nil {
			return dst, err
		}
		return e.appendRow(dst, e.cells), nil
	case value.KindArray:
		cells := e.arena.Values(e.arena.Len(v))
		for c := v.Children(); c.Next(); {
			cells = append(cells, c.Value())
		}
		return e.appendRow(dst, cells), nil
	case value.KindString:
		return append(v.AppendText(dst), '\n'), nil
	case value.KindNull:
		clear(e.cells)
		return e.appendRow(dst, e.cells), nil
	}
	return append(value.AppendJSON(dst, v), '\n'), nil
}

// spread puts the members of an object at p into their cells.
func (e *Encoder) spread(p *place, object value.Value) *table.NoColumnError {
	next := 0
	for c := object.Children(); c.Next(); next++ {
		if key := c.Key(&e.arena); next >= len(p.fields) || p.fields[next].key != key {
			var known bool
			next, known = p.index[key]
			if !known {
				return &table.NoColumnError{Name: key}
			}
		}
		switch field, v := p.fields[next], c.Value(); {
		case field.fields != nil && v.Kind() == value.KindObject:
			if err := e.spread(field, v); err != nil {
				return &table.NoColumnError{Name: field.key + "." + err.Name}
			}
		case field.column >= 0:
			e.cells[field.column] = v
		case v.Kind() != value.KindNull:
			return &table.NoColumnError{Name: field.key}
		}
	}
	return nil
}

func (e *Encoder) appendRow(dst []byte, cells []value.Value) []byte {
	start, separator := len(dst), e.layout.options.Separator
	for _, v := range cells {
		switch v.Kind() {
		case value.KindNull:
		case value.KindString:
			dst = e.appendText(dst, e.arena.Str(v), len(cells) == 1)
		case value.KindArray, value.KindObject:
			e.json = value.Format{SortKeys: e.layout.options.SortKeys}.Append(e.json[:0], v)
			dst = e.appendText(dst, e.view(e.json), len(cells) == 1)
		case value.KindBool, value.KindNumber:
			if !v.IsNaN() { // which JSON has as null
				dst = value.AppendJSON(dst, v)
			}
		}
		dst = append(dst, separator)
	}
	return e.endRow(dst, start, len(cells))
}

// view returns text as a string, without copying it.
func (e *Encoder) view(text []byte) string { return e.arena.Str(value.View(text)) }

// endRow ends the row that begins at start, whose cells each have a separator after them.
func (e *Encoder) endRow(dst []byte, start, cells int) []byte {
	if len(dst)-start == cells {
		// Readers skip a row of nothing but separators.
		dst = dst[:start]
		for range max(cells, 1) {
			dst = append(dst, '"', '"', e.layout.options.Separator)
		}
	}
	dst[len(dst)-1] = '\n'
	if row := dst[start:]; bytes.Equal(row, e.layout.header) && row[0] != '"' {
		// Readers skip a header that comes again.
		end := min(indexFrom(row, 0, e.layout.options.Separator), len(row)-1)
		dst = slices.Insert(slices.Insert(dst, start+end, '"'), start, '"')
	}
	return dst
}

// appendText appends a cell of text. If telling, a reader may take the table's dialect from it, so
// it is quoted if it could be taken for more than a cell.
func (e *Encoder) appendText(dst []byte, text string, telling bool) []byte {
	o := &e.layout.options
	if text == "" {
		return append(dst, '"', '"')
	}
	quoted := needsQuotes(value.Bytes(text), o.Separator) ||
		o.Exact && e.spellsValue(text) || text == dumpNull || telling && couldMislead(text)
	if quoted {
		dst = append(dst, '"')
	}
	if opensFormula[text[0]] && !o.KeepFormulas && isFormula(text) {
		e.layout.guarded.Add(1)
		dst = append(dst, '\'')
	}
	if !quoted {
		return append(dst, text...)
	}
	for {
		before, after, found := strings.Cut(text, `"`)
		dst = append(append(dst, before...), '"')
		if !found {
			return dst
		}
		dst, text = append(dst, '"'), after
	}
}

// mayStartValue holds the first bytes of numbers and booleans, and of the spaces that may pad them.
var mayStartValue = [256]bool{
	'0': true, '1': true, '2': true, '3': true, '4': true, '5': true, '6': true, '7': true, '8': true, '9': true,
	'-': true, '+': true, '.': true, ' ': true, 'i': true, 'I': true, 't': true, 'T': true, 'f': true, 'F': true, 0xc2: true, 0xe2: true,
}

// spellsValue reports whether a column of nothing but this text would not be read as text.
func (e *Encoder) spellsValue(text string) bool {
	return mayStartValue[text[0]] && classify(value.Bytes(text), point, &e.scratch).columnType() != Text
}

// couldMislead reports whether text, at the start of a file, could be taken for several cells, a
// comment, a sep= line or JSON.
func couldMislead(text string) bool {
	return strings.ContainsAny(text, separators) || strings.IndexByte(" #[{", text[0]) >= 0 || strings.HasPrefix(text, byteOrderMark) ||
		len(text) == len("sep=;") && strings.EqualFold(text[:4], "sep=")
}

// needsQuotes reports whether text holds the separator, a quote or a line ending.
func needsQuotes(text []byte, separator byte) bool {
	if len(text) >= 8 {
		separators := ones * uint64(separator)
		marks := func(w uint64) uint64 { // also of other controls, which the loop below sorts out
			return ((w ^ ones*2 - ones*0x21) | (w ^ separators - ones)) &^ w
		}
		found := marks(binary.LittleEndian.Uint64(text[len(text)-8:]))
		for rest := text; len(rest) > 8; rest = rest[8:] {
			found |= marks(binary.LittleEndian.Uint64(rest))
		}
		if found&tops == 0 {
			return false
		}
	}
	for _, c := range text {
		if c == separator || c <= '"' && (c == '"' || c == '\n' || c == '\r') {
			return true
		}
	}
	return false
}

var opensFormula = [256]bool{'=': true, '@': true, '+': true, '-': true}

// isFormula reports whether a spreadsheet would run text, whose first character can open a formula.
// A sign before what can only be a number, in any notation, or a telephone's is harmless.
func isFormula(text string) bool {
	if text[0] == '=' || text[0] == '@' {
		return true
	}
	if strings.Trim(text[1:], "0123456789 ().,-%'$€£¥\u2019\u00a0\u202f\u2009") == "" {
		return false
	}
	var room [32]byte
	_, withPoint := appendNumber(room[:0], value.Bytes(text), point)
	_, withComma := appendNumber(room[:0], value.Bytes(text), comma)
	return withPoint|withComma == 0
}

package csv

import (
	"bytes"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/scan"
	"github.com/weir-streams/weir/internal/shape"
)

// A Decoder turns the rows of one block after another into records. It writes each record's text
// and its tape together, so nothing is parsed twice. The zero Decoder is ready for Reset.
type Decoder struct {
	// LargeBatches is for batches that go to another goroutine, and so will not stay in the cache.
	LargeBatches bool

	header    *Header
	text      []byte
	maxRecord int
	valid     bool // all of text is UTF-8
	pos       int
	lines     int // newlines before pos

	row        row
	characters []byte // of a cell
	scanner    scan.Scanner
	inner      scan.Batch // a cell that holds JSON
}

// A Span locates a row in its block.
type Span struct{ Start, End uint32 }

// A RowError is a row that is not a record.
type RowError struct {
	Span
	Line  int // newlines in the block before the row
	Below int // newlines in the row before the fault
	Err   error
}

func (e *RowError) Error() string { return e.Err.Error() }
func (e *RowError) Unwrap() error { return e.Err }

// Reset starts on a block of the table that h heads. A row may take maxRecord bytes.
func (d *Decoder) Reset(h *Header, text []byte, maxRecord int) {
	d.header, d.text, d.maxRecord, d.valid, d.pos, d.lines = h, text, maxRecord, utf8.Valid(text), 0, 0
}

// Lines returns the number of newlines passed: after io.EOF, all those of the block.
func (d *Decoder) Lines() int { return d.lines }

// A batch ends at either size, which keeps it in the first-level cache until it is used.
const batchEntries, batchText = 768, 32 << 10

// Next fills b, whose text it overwrites, with the next few records, and appends to rows where they
// came from. If there is none it returns io.EOF, or a *[RowError], which it has then passed.
func (d *Decoder) Next(b *scan.Batch, rows []Span) ([]Span, error) {
	b.Text, b.Tape, b.Records = b.Text[:0], b.Tape[:0], b.Records[:0]
	h, r := d.header, &d.row
	mostEntries, mostText := batchEntries, batchText
	if d.LargeBatches {
		mostEntries, mostText = 16*batchEntries, 8*batchText
	}
	for d.pos < len(d.text) && len(b.Tape) < mostEntries && len(b.Text) < mostText {
		count := h.splitRow(r, d.text, d.pos, len(h.columns))
		span, line := Span{uint32(d.pos), uint32(r.end)}, d.lines
		source := d.text[d.pos:r.end]
		if h.blank(source, count != len(h.columns)) {
			d.pos, d.lines = r.next, line+r.lines
			continue
		}
		err := d.check(source, count)
		if err != nil && len(b.Records) > 0 {
			break // the next call meets it again
		}
		d.pos, d.lines = r.next, line+r.lines
		if err != nil {
			bad := &RowError{Span: span, Line: line, Err: err}
			if r.flaw != noFlaw {
				bad.Below = bytes.Count(d.text[span.Start:r.flawAt], []byte{h.newline})
			}
			return rows, bad
		}
		b.Records = append(b.Records, scan.Record{Root: uint32(len(b.Tape)), Line: uint32(line)})
		rows = append(rows, span)
		d.appendRecord(&b.Doc)
	}
	if len(b.Records) == 0 {
		return rows, io.EOF
	}
	return rows, nil
}

// maxRow keeps the text of a record, in which a byte can become six, within scan.MaxText.
const maxRow = scan.MaxText / 8

func (d *Decoder) check(source []byte, cells int) error {
	switch h := d.header; {
	case d.row.flaw == unclosedQuote:
		return ErrUnclosedQuote
	case len(source) > min(d.maxRecord, maxRow):
		return ErrTooLarge
	case !d.valid && !utf8.Valid(source):
		return ErrNotUTF8
	case d.row.flaw != noFlaw:
		return d.row.flaw.err()
	case cells != len(h.columns):
		return widthError(cells, len(h.columns), h.named)
	}
	return nil
}

// appendRecord adds the present row to doc.
func (d *Decoder) appendRecord(doc *scan.Doc) {
	columns := d.header.columns
	root, start := len(doc.Tape), len(doc.Text)
	doc.Tape = append(doc.Tape, scan.Entry{})
	var dirty scan.Flags
	for i := 0; i < len(columns); i++ {
		i += appendShortCells(doc, columns[i:], d.row.cells[i:], d.text)
		if i < len(columns) {
			dirty |= d.appendCell(doc, &columns[i], d.row.cells[i])
		}
	}
	if len(doc.Text) == start {
		doc.Text = append(doc.Text, ',')
	}
	kind, brackets := scan.Object, "{}"
	if !d.header.named {
		kind, brackets = scan.Array, "[]"
	}
	doc.Text[start] = brackets[0] // in place of the first comma
	doc.Text = append(doc.Text, brackets[1])
	e := &doc.Tape[root]
	e.Start, e.End, e.Span, e.Kind, e.Flags = uint32(start), uint32(len(doc.Text)), uint32(len(doc.Tape)-root), kind, dirty
}

// appendCell adds a member to doc, and returns whether that makes its record dirty.
func (d *Decoder) appendCell(doc *scan.Doc, column *column, c cell) scan.Flags {
	text := append(doc.Text, column.lead...)
	at, source := len(text), d.text[c.start:c.end]
	var kind scan.Kind
	flags := column.flags
	if column.types == anyPlain {
		text, kind = d.appendTyped(text, source, anyPlain)
	} else {
		var inner []scan.Entry
		text, kind, inner = d.appendDeclared(text, c, column.types)
		if inner != nil {
			doc.Text, doc.Tape = text, splice(doc.Tape, inner, column, at)
			return inner[0].Flags & scan.Dirty
		}
	}
	if kind == scan.String && c.special {
		d.characters = c.characters(d.characters[:0], d.text)
		text, flags = value.AppendJSON(text, value.View(d.characters)), flags|scan.Escaped
	} else if kind == scan.String {
		text = append(append(append(text, '"'), source...), '"')
	}
	doc.Text, doc.Tape = text, append(doc.Tape, scan.Entry{})
	column.describe(&doc.Tape[len(doc.Tape)-1], at, len(text), kind, flags)
	return 0
}

// describe fills the entry of one of c's values, field by field: building an Entry and copying it
// would stall on the copy.
func (c *column) describe(e *scan.Entry, start, end int, kind scan.Kind, flags scan.Flags) {
	e.Start, e.End, e.Span, e.Depth, e.Kind, e.Flags = uint32(start), uint32(end), 1, 1, kind, flags
	e.KeyBack, e.KeyLen = c.keyBack(), c.keyLen
}

func (c *column) keyBack() uint32 { return uint32(max(len(c.lead)-len(`,"`), 0)) }

// appendTyped appends the null, boolean or number that source spells, if that is among types.
// Otherwise it appends nothing, and returns scan.String.
func (d *Decoder) appendTyped(dst, source []byte, types shape.Types) ([]byte, scan.Kind) {
	switch {
	case len(source) == 0 && types&shape.Null != 0:
		return append(dst, "null"...), scan.Null
	case len(source) == 0:
	case source[0] > '9' && types&shape.Bool != 0 && isWord(source, "true"):
		return append(dst, "true"...), scan.True
	case source[0] > '9' && types&shape.Bool != 0 && isWord(source, "false"):
		return append(dst, "false"...), scan.False
	case source[0] > '9' || types&numbers == 0:
	case isNumber(source, '.'):
		return append(dst, source...), scan.Number
	case d.header.separator == ';' && isNumber(source, ','):
		dst = append(dst, source...)
		dst[bytes.LastIndexByte(dst, ',')] = '.'
		return dst, scan.Number
	}
	return dst, scan.String
}

// appendDeclared is appendTyped for a column whose types were given. For an array or object it
// also returns the tape of what it appended.
func (d *Decoder) appendDeclared(dst []byte, c cell, types shape.Types) ([]byte, scan.Kind, []scan.Entry) {
	source := d.text[c.start:c.end]
	dst, kind := d.appendTyped(dst, source, types)
	if kind != scan.String || len(source) == 0 {
		return dst, kind, nil
	}
	if types&numbers != 0 && types&shape.String == 0 {
		if number, ok := value.Numeral(strings.TrimSpace(string(source))); ok {
			return value.AppendJSON(dst, number), scan.Number, nil
		}
	}
	if source[0] == '[' && types&shape.Array != 0 || source[0] == '{' && types&shape.Object != 0 {
		d.characters = c.characters(d.characters[:0], d.text)
		if tape := d.parse(d.characters); tape != nil {
			return append(dst, d.characters...), tape[0].Kind, tape
		}
	}
	return dst, scan.String, nil
}

// parse returns the tape of text, if that is just one JSON value.
func (d *Decoder) parse(text []byte) []scan.Entry {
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

package csv

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/scan"
)

// A rowDecoder is the format.Decoder of tables. It writes each record's text and its tape together, so
// nothing is parsed twice.
type rowDecoder struct {
	tables    *Tables
	maxRecord int

	block   *format.Block
	reading *reading
	text    []byte
	valid   bool // all of text is UTF-8
	whole   bool // batches go to another goroutine, and so will not stay in the cache
	pos     int
	lines   int // newlines before pos
	skipped int // rows before pos that are no records

	marks      marks
	row        row
	characters []byte // of a cell
	scanner    scan.Scanner
	inner      scan.Batch // a cell that holds JSON
}

// maxRow keeps the text of a record, in which a byte can become six, within scan.MaxText.
const maxRow = scan.MaxText / 8

func (d *rowDecoder) Reset(b *format.Block, text []byte, whole bool) {
	if b == nil {
		*d = rowDecoder{tables: d.tables, maxRecord: d.maxRecord}
		return
	}
	d.block, d.reading, d.text, d.valid, d.whole = b, b.Detail.(*reading), text, scan.ValidUTF8(text), whole
	d.pos, d.lines, d.skipped = 0, 0, 0
	d.mark()
}

// Lines counts the header's lines with the first block.
func (d *rowDecoder) Lines() int {
	if h := d.reading.header; d.block.Offset == h.size {
		return d.lines + int(h.lines)
	}
	return d.lines
}

// A batch ends at either size, which keeps it in the first-level cache until it is used.
const batchEntries, batchText = 768, 32 << 10

func (d *rowDecoder) Next(b *format.Batch) (*format.BadRecord, error) {
	if d.block.TooLarge && d.lines == 0 {
		d.pos, d.lines = len(d.text), 1
		return d.oversized(0, 0, d.text), nil
	}
	doc := &b.Scanned
	doc.Text, doc.Tape, doc.Records = b.Written[:0], doc.Tape[:0], doc.Records[:0]
	bad, err := d.fill(b)
	b.Written = doc.Text
	if bad == nil && err == nil && b.Len() == 0 {
		d.tables.countSkipped(d.skipped)
		d.skipped = 0
		return nil, io.EOF
	}
	return bad, err
}

// fill adds the next few records to b. If a row is bad before there is any, it passes that row instead.
func (d *rowDecoder) fill(b *format.Batch) (*format.BadRecord, error) {
	h, r, doc := d.reading.header, &d.row, &b.Scanned
	mostEntries, mostText := batchEntries, batchText
	if d.whole {
		mostEntries, mostText = 16*batchEntries, 8*batchText
	}
	for tries := min(len(d.marks.specials), triesAtPlain); ; d.pos, d.lines = r.next, d.lines+r.lines {
		if tries > 0 {
			before := d.pos
			d.fillPlain(b, mostEntries, mostText)
			tries--
			if d.pos > before {
				tries = triesAtPlain
			}
		}
		if d.pos == len(d.text) || len(doc.Tape) >= mostEntries || len(doc.Text) >= mostText {
			return nil, nil
		}
		count := h.dialect.splitRow(r, d.text, d.pos, len(h.names)+1)
		source := d.text[d.pos:r.end]
		if h.skips(source, count) {
			d.skipped++
			continue
		}
		root, size := len(doc.Tape), len(doc.Text)
		err := d.check(source, count)
		if err == nil {
			err = d.appendRecord(&doc.Doc)
		}
		if err != nil {
			doc.Tape, doc.Text = doc.Tape[:root], doc.Text[:size]
			if b.Len() > 0 {
				return nil, nil // the next call meets it again
			}
			return d.refuse(source, err)
		}
		note(b, root, source, d.pos, d.lines)
	}
}

// triesAtPlain is how many rows in turn may fail to be plain, before no more of their batch are tried.
const triesAtPlain = 4

// note adds the record whose entries begin at root, and whose row is at pos, after so many lines.
func note(b *format.Batch, root int, source []byte, pos, lines int) {
	b.Scanned.Records = append(b.Scanned.Records, scan.Record{Root: uint32(root), Line: uint32(lines)})
	b.Origins = append(b.Origins, format.Origin{})
	o := &b.Origins[len(b.Origins)-1] // as in column.describe
	o.Text, o.Start, o.LinesBefore = source, pos, lines
}

// container returns what a record is.
func (h *header) container() (kind scan.Kind, brackets string) {
	if h.named {
		return scan.Object, "{}"
	}
	return scan.Array, "[]"
}

// check returns what is wrong with the present row, apart from the types of its cells.
func (d *rowDecoder) check(source []byte, cells int) error {
	h := d.reading.header
	switch {
	case h.comments && source[0] == '#':
		return errOtherFields
	case d.row.flaw == unclosedQuote:
		return errUnclosedQuote
	case len(source) > d.maxRecord:
		return errTooLarge
	case !d.valid && !utf8.Valid(source):
		return errNotUTF8
	case d.row.flaw != noFlaw:
		return d.row.flaw.err()
	case !h.fits(&d.row, cells):
		return h.widthError(cells)
	}
	if err := h.isAside(d.block.Offset+int64(d.pos), d.reading.total); err != nil {
		return h.explainAside(err, &d.row, d.text, d.reading.columns)
	}
	// The optional columns are the last, and a record lacks those for which its row has no cell.
	for columns := d.reading.columns; cells < len(columns) && !columns[cells].optional; cells++ {
		d.row.cells = append(d.row.cells, cell{})
	}
	return nil
}

// appendRecord adds the present row to doc.
func (d *rowDecoder) appendRecord(doc *scan.Doc) error {
	columns := d.reading.columns[:min(len(d.reading.columns), len(d.row.cells))]
	root, start := len(doc.Tape), len(doc.Text)
	doc.Tape = append(doc.Tape, scan.Entry{})
	var dirty scan.Flags
	for i := 0; ; i++ {
		i += appendShortCells(doc, columns[i:], d.row.cells[i:], d.text)
		if i == len(columns) {
			break
		}
		flags, err := d.appendCell(doc, &columns[i], d.row.cells[i], false)
		if err != nil {
			err = d.appendMisfit(doc, i, err)
		}
		if err != nil {
			return err
		}
		dirty |= flags
	}
	if len(doc.Text) == start {
		doc.Text = append(doc.Text, ',')
	}
	kind, brackets := d.reading.header.container()
	doc.Text[start] = brackets[0] // in place of the first comma
	doc.Text = append(doc.Text, brackets[1])
	e := &doc.Tape[root]
	e.Start, e.End, e.Span, e.Kind, e.Flags = uint32(start), uint32(len(doc.Text)), uint32(len(doc.Tape)-root), kind, dirty
	return nil
}

// appendMisfit adds as text the cell at an index of the present row, which appendCell has refused for a
// reason. If the column does not allow that, it returns why the row is bad.
func (d *rowDecoder) appendMisfit(doc *scan.Doc, index int, reason error) error {
	column, c, name := &d.reading.columns[index], d.row.cells[index], d.reading.header.names[index]
	text, ambiguous := d.text[c.start:c.end], errors.Is(reason, errAmbiguous)
	switch {
	case d.reading.guessed && (ambiguous || column.source != fromFlag):
		return wrongGuessError(excerpt(text), name)
	case ambiguous:
		return ambiguousMarkError(excerpt(text), name)
	case column.source == fromFlag:
		return misfitError(excerpt(text), name, column.cellType)
	case column.source == fromCompared:
		return comparedMisfitError(excerpt(text), name, column.cellType)
	}
	d.tables.warnOnce("misfit in "+name, func() string {
		return fmt.Sprintf("%s:%d: %s", d.block.File.Label, d.block.Line+int64(d.lines), misfitWarning(excerpt(text), name, column.cellType))
	})
	_, err := d.appendCell(doc, column, c, true)
	return err
}

// refuse passes the present row, and returns it as a bad record, or as the end of the run.
func (d *rowDecoder) refuse(source []byte, err error) (*format.BadRecord, error) {
	at, line := d.pos, d.lines
	d.pos, d.lines = d.row.next, line+d.row.lines
	if errors.Is(err, errTooLarge) {
		return d.oversized(at, line, source), nil
	}
	bad := d.block.Bad(at, line, source, causeOf(err), err)
	if d.row.flaw != noFlaw {
		bad.Below = int64(bytes.Count(d.text[at:d.row.flawAt], []byte{d.reading.header.dialect.newline}))
	}
	if errors.Is(err, errWrongGuess) || errors.Is(err, errOtherFields) {
		bad.Between = true
		return nil, &bad.RecordError
	}
	return bad, nil
}

func (d *rowDecoder) oversized(at, newlines int, row []byte) *format.BadRecord {
	bad := d.block.Oversized(at, newlines, row, d.maxRecord)
	bad.Cause = fault.CauseLongRow
	return bad
}

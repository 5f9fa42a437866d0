package csv

import (
	"bytes"

	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/scan"
)

// Rows that waited for their columns come back as a tape. Most of their cells can be copied from it
// with no Value made, which BenchmarkEncode shows. Append is the plain twin, and takes all other rows.

// Add takes each record of b as a row of the group.
func (e *Encoder) Add(b *scan.Batch) (err error) {
	for i := 0; i < len(b.Records) && err == nil; i++ {
		root := b.Records[i].Root
		clear(e.entries)
		if len(e.entries) > 1 && b.Tape[root].Kind == scan.Object && e.spreadTape(&e.layout.root, &b.Doc, root) {
			e.group = e.appendEntries(e.group, &b.Doc)
		} else {
			e.group, err = e.Append(e.group, value.Record(b, i))
		}
	}
	return err
}

// spreadTape is spread for the object at a place on a tape. It reports whether every member has a column.
func (e *Encoder) spreadTape(p *place, d *scan.Doc, at uint32) bool {
	tape, next := d.Tape[:at+d.Tape[at].Span], 0
	for i := at + 1; int(i) < len(tape); i, next = i+tape[i].Span, next+1 {
		member := &tape[i]
		if member.Flags&scan.KeyEscaped != 0 {
			return false
		}
		if key := d.Key(member); next >= len(p.fields) || p.fields[next].key != string(key) {
			var known bool
			next, known = p.index[string(key)]
			if !known {
				return false
			}
		}
		switch field := p.fields[next]; {
		case member.Kind == scan.Null:
		case member.Kind == scan.Object && field.fields != nil:
			if !e.spreadTape(field, d, i) {
				return false
			}
		case field.column < 0:
			return false
		default:
			e.entries[field.column] = i
		}
	}
	return true
}

// appendEntries is appendRow for what spreadTape found.
func (e *Encoder) appendEntries(dst []byte, d *scan.Doc) []byte {
	start, separator := len(dst), e.layout.options.Separator
	for _, at := range e.entries {
		entry := &d.Tape[at]
		text := d.Text[entry.Start:entry.End]
		switch {
		case at == 0:
		case entry.Kind < scan.String:
			dst = appendShort(dst, text)
		case entry.Kind > scan.String:
			dst = e.appendText(dst, e.view(text), false)
		case entry.Flags&scan.Escaped != 0:
			e.json = scan.Unescape(e.json[:0], text[1:len(text)-1])
			dst = e.appendText(dst, e.view(e.json), false)
		case len(text) == len(`""`) || opensFormula[text[1]] || e.layout.options.Exact && mayStartValue[text[1]] || bytes.IndexByte(text, separator) >= 0:
			dst = e.appendText(dst, e.view(text[1:len(text)-1]), false)
		default: // JSON would have escaped a quote or a line ending
			dst = appendShort(dst, text[1:len(text)-1])
		}
		dst = append(dst, separator)
	}
	return e.endRow(dst, start, len(e.entries))
}

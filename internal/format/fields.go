package format

import (
	"bytes"
	"slices"

	"github.com/weir-streams/weir/internal/jq/reach"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/scan"
	"github.com/weir-streams/weir/internal/view"
)

// A Viewer is a Format whose decoder applies the View of each file by itself. The records of any other
// format get the View's fields from a fieldDecoder.
type Viewer interface {
	AddsFields()
}

// A fieldDecoder gives each record that is an object the fields of its file. It writes the text of a
// batch anew, with those members spliced in, and extends the tape to match. A run that reaches none
// of the fields pays nothing.
type fieldDecoder struct {
	Decoder
	needs func() *reach.Set // nil if all of a record is needed

	fields  []view.Field // that members were made for
	members []member
	scanner scan.Scanner
}

// A member is one field as a part of an object.
type member struct {
	name  string
	text  []byte     // "name":value
	entry scan.Entry // as if text began the batch
}

func (d *fieldDecoder) Reset(b *Block, text []byte, whole bool) {
	d.Decoder.Reset(b, text, whole)
	var fields []view.Field
	if b != nil && !b.File.Request.View.ParquetOnly {
		fields = b.File.Request.View.Fields
	}
	if slices.Equal(fields, d.fields) {
		return
	}
	d.fields, d.members = fields, d.members[:0]
	for _, f := range fields {
		if d.needs == nil || d.needs().Field(f.Name) != nil {
			d.addMember(f)
		}
	}
}

func (d *fieldDecoder) addMember(f view.Field) {
	object := append(value.AppendJSON([]byte("{"), value.String(f.Name)), ":"+f.JSON+"}"...)
	var scanned scan.Batch
	d.scanner.Reset(object)
	if d.scanner.Scan(&scanned) != nil || len(scanned.Tape) != 2 {
		return // a View holds only scalars
	}
	entry := scanned.Tape[1]
	entry.Start, entry.End = entry.Start-1, entry.End-1
	d.members = append(d.members, member{f.Name, object[1 : len(object)-1], entry})
}

func (d *fieldDecoder) Next(b *Batch) (*BadRecord, error) {
	bad, err := d.Decoder.Next(b)
	if bad == nil && err == nil && !b.Strings && d.anyLacks(&b.Scanned) {
		d.extend(b)
	}
	return bad, err
}

// anyLacks reports whether some record lacks some field.
func (d *fieldDecoder) anyLacks(b *scan.Batch) bool {
	for i := range d.members {
		for _, r := range b.Records {
			if lacks(&b.Doc, r.Root, d.members[i].name) {
				return true
			}
		}
	}
	return false
}

// lacks reports whether the value at root is an object with no member of this name.
func lacks(doc *scan.Doc, root uint32, name string) bool {
	if doc.Tape[root].Kind != scan.Object {
		return false
	}
	for i, end := root+1, root+doc.Tape[root].Span; i < end; i += doc.Tape[i].Span {
		key := doc.Key(&doc.Tape[i])
		if doc.Tape[i].Flags&scan.KeyEscaped != 0 {
			key = scan.Unescape(nil, key)
		}
		if string(key) == name {
			return false
		}
	}
	return true
}

// extend replaces the text and the tape of b.
func (d *fieldDecoder) extend(b *Batch) {
	if len(b.Origins) == 0 {
		origins := b.Origins
		for i := range b.Len() {
			origins = append(origins, b.origin(i))
		}
		b.Origins = origins
	}
	old := b.Scanned.Doc
	extended := scan.Doc{Text: b.spare.Text[:0], Tape: b.spare.Tape[:0]}
	for i := range b.Scanned.Records {
		record := &b.Scanned.Records[i]
		root := uint32(len(extended.Tape))
		d.appendRecord(&extended, &old, record.Root)
		record.Root = root
	}
	b.Scanned.Doc, b.spare = extended, scan.Doc{Text: extended.Text, Tape: old.Tape}
}

// appendRecord copies the record at root from one document to another, and adds the members that it lacks.
func (d *fieldDecoder) appendRecord(to, from *scan.Doc, root uint32) {
	first, copied := from.Tape[root], len(to.Tape)
	shift := uint32(len(to.Text)) - first.Start
	to.Text = append(to.Text, from.Text[first.Start:first.End]...)
	to.Tape = append(to.Tape, from.Tape[root:root+first.Span]...)
	for i := copied; i < len(to.Tape); i++ {
		to.Tape[i].Start += shift
		to.Tape[i].End += shift
	}
	for i := range d.members {
		m := &d.members[i]
		if !lacks(from, root, m.name) {
			continue
		}
		to.Text = to.Text[:len(to.Text)-len("}")]
		if before := bytes.TrimRight(to.Text, " \t\r\n"); before[len(before)-1] != '{' {
			to.Text = append(to.Text, ',')
		}
		entry, at := m.entry, uint32(len(to.Text))
		entry.Start, entry.End = entry.Start+at, entry.End+at
		to.Text, to.Tape = append(append(to.Text, m.text...), '}'), append(to.Tape, entry)
		to.Tape[copied].End = uint32(len(to.Text))
		to.Tape[copied].Span++
	}
	to.Text = append(to.Text, '\n')
}

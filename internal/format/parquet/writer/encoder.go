package writer

import (
	"encoding/binary"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/weir-streams/weir/internal/format/table"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/scan"
	"github.com/weir-streams/weir/internal/shape"
)

// An encoder takes rows apart into columns.
type encoder struct {
	layout *layout
	root   *slot
	rows   int // in this group
	doc    *scan.Doc
	err    error
}

// A slot is a target with the writers of its leaves.
type slot struct {
	*target
	children []*slot
	leaves   []*chunkWriter
	// filled counts the objects that this member has had a value or a null for, and objects those
	// that have begun here.
	filled, objects int
}

func (l *layout) NewEncoder() table.Encoder {
	return &encoder{layout: l, root: newSlot(l.root, newPageWriter(l.leaves, l.pages))}
}

func newSlot(t *target, pages *pageWriter) *slot {
	s := &slot{target: t}
	if t.storage < asList {
		s.leaves = []*chunkWriter{newChunkWriter(t, pages)}
	}
	for _, child := range t.children {
		c := newSlot(child, pages)
		s.children, s.leaves = append(s.children, c), append(s.leaves, c.leaves...)
	}
	return s
}

func (e *encoder) Add(b *scan.Batch) error {
	e.doc = &b.Doc
	for _, r := range b.Records {
		if b.Tape[r.Root].Kind != scan.Object {
			e.misfit(e.root, r.Root)
		}
		if e.err != nil {
			break
		}
		e.addMembers(e.root, r.Root, 0)
		e.rows++
	}
	e.doc = nil
	return e.err
}

func (e *encoder) misfit(s *slot, at uint32) {
	const most = 40
	if e.err == nil {
		entry := &e.doc.Tape[at]
		text := strings.ToValidUTF8(string(e.doc.Text[entry.Start:min(entry.End, entry.Start+most)]), "")
		e.err = fmt.Errorf("%s does not fit the Parquet column %q", text, s.label)
	}
}

// addMembers adds an object. A row's absent members are left to catchUp, so that a row costs the
// same however many columns there are.
func (e *encoder) addMembers(s *slot, at uint32, repetition uint8) {
	tape, isRow := e.doc.Tape, s == e.root
	found, next := 0, 0
	for i, end := at+1, at+tape[at].Span; i < end; i += tape[i].Span {
		place := s.shape.Find(e.doc, &tape[i], next)
		if place < 0 {
			e.err = fmt.Errorf("there is no Parquet column for %q", s.label+"."+string(e.doc.Key(&tape[i])))
			return
		}
		member := s.children[place]
		if member.filled < s.objects {
			member.catchUp(s.objects)
		}
		e.add(member, i, repetition)
		member.filled++
		found, next = found+1, place+1
	}
	s.objects++
	if isRow || found == len(s.children) {
		return
	}
	for _, member := range s.children {
		if member.filled < s.objects {
			member.addNull(repetition, s.defined)
			member.filled++
		}
	}
}

// catchUp adds nulls to a member of the root until it has so many rows.
func (s *slot) catchUp(rows int) {
	for _, leaf := range s.leaves {
		leaf.addNullRows(rows - s.filled)
	}
	s.filled = rows
}

// addNull gives each leaf an entry that has no value.
func (s *slot) addNull(repetition, definition uint8) {
	for _, leaf := range s.leaves {
		leaf.addLevels(repetition, definition)
	}
}

func (e *encoder) add(s *slot, at uint32, repetition uint8) {
	entry := &e.doc.Tape[at]
	switch {
	case entry.Kind == scan.Null:
		s.addNull(repetition, s.defined-1)
	case s.storage < asList:
		leaf := s.leaves[0]
		leaf.addLevels(repetition, s.defined)
		if !e.addValue(leaf, entry) {
			e.misfit(s, at)
		}
	case s.storage == asStruct && entry.Kind == scan.Object:
		e.addMembers(s, at, repetition)
	case s.storage == asStruct || entry.Kind != scan.Array:
		e.misfit(s, at)
	case entry.Span == 1:
		s.addNull(repetition, s.defined)
	default:
		for i := at + 1; i < at+entry.Span; i += e.doc.Tape[i].Span {
			e.add(s.children[0], i, repetition)
			repetition = s.repeated + 1
		}
	}
}

// addValue appends a value in the PLAIN encoding, and reports whether it fits the column.
func (e *encoder) addValue(w *chunkWriter, entry *scan.Entry) bool {
	text := e.doc.Text[entry.Start:entry.End]
	switch {
	case w.storage == asString && entry.Kind == scan.String:
		w.addBytes(text[1:len(text)-1], entry.Flags&scan.Escaped != 0)
	case w.storage == asJSON:
		w.addBytes(text, false)
	case w.storage == asInt64 && entry.Kind == scan.Number:
		n, exact := literal(text).Int()
		w.plain = binary.LittleEndian.AppendUint64(w.plain, uint64(n))
		return exact
	case w.storage == asDouble && entry.Kind == scan.Number:
		f := literal(text).Float()
		w.plain = binary.LittleEndian.AppendUint64(w.plain, math.Float64bits(f))
		return !math.IsInf(f, 0)
	case w.storage == asBool && (entry.Kind == scan.True || entry.Kind == scan.False):
		w.plain = append(w.plain, byte(entry.Kind-scan.False))
	case w.storage == asDate && entry.Kind == scan.String:
		t, ok := shape.ParseTime(w.shape.Format, text[1:len(text)-1])
		w.plain = binary.LittleEndian.AppendUint32(w.plain, uint32(t.Unix()/secondsPerDay))
		return ok
	case w.storage == asTimestamp && entry.Kind == scan.String:
		t, ok := shape.ParseTime(w.shape.Format, text[1:len(text)-1])
		if t.Nanosecond()%int(time.Microsecond) != 0 {
			e.layout.cutTimes.Add(1)
		}
		w.plain = binary.LittleEndian.AppendUint64(w.plain, uint64(t.UnixMicro()))
		return ok
	default:
		return false
	}
	return true
}

func (e *encoder) Finish(dst []byte) (data, meta []byte, err error) {
	for _, member := range e.root.children {
		member.catchUp(e.root.objects)
	}
	start := len(dst)
	group := format.RowGroup{NumRows: int64(e.rows), Columns: make([]format.ColumnChunk, len(e.root.leaves))}
	for i, leaf := range e.root.leaves {
		chunk := &group.Columns[i].MetaData
		dst, err = leaf.finish(dst, int64(len(dst)-start), chunk)
		if err != nil {
			return nil, nil, fmt.Errorf("the Parquet column %q: %w", leaf.label, err)
		}
		group.TotalByteSize += chunk.TotalUncompressedSize
		group.TotalCompressedSize += chunk.TotalCompressedSize
	}
	e.rows = 0
	meta, err = thrift.Marshal(new(thrift.CompactProtocol), &group)
	return dst, meta, err
}

// literal returns a view of a number's text.
func literal(text []byte) value.Value { return value.Literal(unsafecast.String(text)) }

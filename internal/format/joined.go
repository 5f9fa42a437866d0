package format

import (
	"bytes"
	"context"
	"errors"
	"io"
	"unicode/utf8"

	"github.com/weir-streams/weir/internal/cut"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/join"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/scan"
	"github.com/weir-streams/weir/stream"
)

// Joined is the format of logs in which a record may take several lines. A record of a container is
// {time, stream, log}, and any other is a string. It claims every file.
//
// Lines are joined as the file is cut, so the text of a block is that of a join.Batch.
type Joined struct {
	Options     join.Options
	KeepNewline bool // as in Lines
	// FieldsOnly says that programs do nothing with a container's record but look up its fields by name.
	// The log then stays as it is, and is not escaped only to be unescaped.
	FieldsOnly bool
}

// joined is the Detail of a block.
type joined struct {
	records []join.Record
	shift   int64 // from the offsets of the records to those of the file
	lines   int   // of the file, that the block moves on
}

// Claims implements Format.
func (*Joined) Claims(*input.Text) bool { return true }

// Split implements Format.
func (j *Joined) Split(_ context.Context, text *input.Text, sizes Sizes) (Splitter, error) {
	if !hasRecords(text, false) {
		return Empty{}, nil
	}
	from, o := text.File.From, j.Options
	o.Live = text.Live()
	lines := cut.Records(text, cut.Options{
		Pool: sizes.Slabs, BlockSize: sizes.Block, MaxRecord: sizes.MaxRecord, Lines: true,
		Eager: text.Live(), Offset: from.Offset, Lend: text.Lend,
	})
	s := &joiningSplitter{lines: lines, text: text, joiner: join.New(o), slabs: sizes.Slabs}
	s.offset, s.line, s.next = from.Offset, from.Lines+1, from.Lines+1
	return s, text.SkipTo(from.Offset)
}

type joiningSplitter struct {
	lines  cut.Cutter
	text   *input.Text
	joiner *join.Joiner
	slabs  *stream.Pool

	offset, line int64 // where the last block ended
	read, next   int64 // the offset and the line after the last that were joined
	cutShort     bool  // the last of those was too large, so its end is not known
	expected     int   // records in a block
	ended        error
}

func (s *joiningSplitter) Next() (Block, error) {
	slab := s.slabs.Get()
	batch := join.Batch{Text: slab.Bytes[:0], Records: make([]join.Record, 0, s.expected)}
	for s.ended == nil && len(batch.Records) == 0 {
		s.joinMore(&batch)
	}
	if len(batch.Records) == 0 {
		slab.Release()
		return Block{}, s.ended
	}
	slab.Bytes, s.expected = batch.Text, len(batch.Records)+len(batch.Records)/8

	// A run can resume at the first line that is held, if no later one has gone into a record.
	offset, line, clean := s.joiner.Boundary()
	if offset == join.None {
		offset, line = s.read, s.next
	} else if !clean || offset < s.offset {
		offset, line, clean = s.read, s.next, false
	}
	b := FromCut(cut.Block{Slab: slab, Offset: s.offset, Size: int(offset - s.offset), Line: s.line}, s.text)
	b.Detail, b.MidRecord = &joined{records: batch.Records, lines: int(line - s.line)}, !clean || s.cutShort
	s.offset, s.line = offset, line
	return b, nil
}

func (s *joiningSplitter) joinMore(batch *join.Batch) {
	b, err := s.lines.Next()
	if err != nil {
		if err == io.EOF || errors.Is(err, input.ErrStopped) { //nolint:errorlint // a wrapped EOF is a failure
			s.joiner.End(batch)
		}
		s.ended = err
		return
	}
	defer b.Slab.Release()
	lines := join.Lines{Text: b.Slab.Bytes, Offset: b.Offset, Line: s.next, TooLarge: b.TooLarge}
	s.next = s.joiner.Add(batch, lines)
	s.read, s.cutShort = b.Offset+int64(b.Size), b.TooLarge
}

// NewDecoder implements Format.
func (j *Joined) NewDecoder(sizes Sizes) Decoder {
	return &joinedDecoder{format: j, maxRecord: sizes.MaxRecord}
}

type joinedDecoder struct {
	format    *Joined
	maxRecord int

	block  *Block
	text   []byte
	whole  bool
	valid  bool // all of the text is UTF-8
	detail *joined
	next   int    // of its records
	start  uint32 // of that record's text
}

func (d *joinedDecoder) Reset(b *Block, text []byte, whole bool) {
	d.block, d.text, d.whole, d.next, d.start, d.detail = b, text, whole, 0, 0, nil
	if b != nil {
		d.detail, d.valid = b.Detail.(*joined), scan.ValidUTF8(text)
	}
}

func (d *joinedDecoder) Lines() int { return d.detail.lines }

var errNoContainer = errors.New(`not a line of a container's log, which is "TIME stdout|stderr F|P TEXT" or Docker's {"log", "stream", "time"}`)

func (d *joinedDecoder) Next(b *Batch) (*BadRecord, error) {
	const textInCache = 32 << 10
	records := d.detail.records
	if d.next == len(records) {
		return nil, io.EOF
	}
	s := &b.Scanned
	s.Text, s.Tape, s.Records = b.Written[:0], s.Tape[:0], s.Records[:0]
	b.Strings = !d.format.Options.Container
	for d.next < len(records) && (d.whole || len(s.Text) < textInCache) {
		r := &records[d.next]
		origin := Origin{
			Text: d.text[d.start:r.End], Start: int(r.Offset + d.detail.shift - d.block.Offset),
			LinesBefore: int(r.Line - d.block.Line), Repeated: r.Repeated,
		}
		message := d.text[r.Message:r.End]
		bad := d.refuse(r, origin, message)
		if bad != nil && len(s.Records) > 0 {
			break // it comes first in the next call
		}
		d.next, d.start = d.next+1, r.End
		if bad != nil {
			bad.Repeated = r.Repeated
			return bad, nil
		}
		b.Origins, s.Records = append(b.Origins, origin), append(s.Records, scan.Record{Root: uint32(len(s.Tape))})
		if b.Strings {
			d.appendString(&s.Doc, message)
		} else {
			d.appendObject(&s.Doc, origin.Text[:len(origin.Text)-len(message)], message)
		}
	}
	b.Written = s.Text
	return nil, nil
}

// refuse returns r as a bad record, or nil if it is a good one.
func (d *joinedDecoder) refuse(r *join.Record, o Origin, message []byte) *BadRecord {
	switch {
	case r.TooLarge:
		return d.block.Oversized(o.Start, o.LinesBefore, o.Text, d.maxRecord)
	case r.Unreadable():
		return d.block.Bad(o.Start, o.LinesBefore, o.Text, fault.CauseRow, errNoContainer)
	case !d.isUTF8(message, d.text[r.End:]):
		return d.block.Bad(o.Start, o.LinesBefore, o.Text, fault.CauseNotUTF8, errors.New("the record is not valid UTF-8"))
	}
	return nil
}

// isUTF8 checks a message, given the text after it. In a valid text, only a character that two records
// share could be wrong.
func (d *joinedDecoder) isUTF8(message, after []byte) bool {
	whole := (len(message) == 0 || utf8.RuneStart(message[0])) && (len(after) == 0 || utf8.RuneStart(after[0]))
	return d.valid && whole || scan.ValidUTF8(message)
}

func (d *joinedDecoder) appendString(doc *scan.Doc, message []byte) {
	start := len(doc.Text)
	doc.Text = append(doc.Text, message...)
	if d.format.KeepNewline {
		doc.Text = append(doc.Text, '\n')
	}
	doc.Tape = append(doc.Tape, scan.Entry{Start: uint32(start), End: uint32(len(doc.Text))})
}

// appendObject is given a container's record, whose prefix is "TIME STREAM F ".
func (d *joinedDecoder) appendObject(doc *scan.Doc, prefix, message []byte) {
	const streamAndTag, tag = len(" stdout F "), len(" F ")
	time, stream := prefix[:len(prefix)-streamAndTag], prefix[len(prefix)-streamAndTag+1:len(prefix)-tag]
	member := func(key string, start, end int, flags scan.Flags) scan.Entry {
		return scan.Entry{
			Start: uint32(start), End: uint32(end), Span: 1, KeyBack: uint32(len(key) + len(`":`)), KeyLen: uint32(len(key)),
			Depth: 1, Kind: scan.String, Flags: flags,
		}
	}
	root := len(doc.Text)
	text := append(append(doc.Text, `{"time":"`...), time...)
	timeEnd := len(text) + len(`"`)
	text = append(append(text, `","stream":"`...), stream...)
	streamEnd := len(text) + len(`"`)
	text = append(text, `","log":`...)
	log, flags := len(text), scan.Flags(0)
	if d.format.FieldsOnly {
		text, flags = append(append(append(text, '"'), message...), '"'), scan.Verbatim
	} else {
		text = value.AppendJSON(text, value.View(message))
		if bytes.IndexByte(text[log:], '\\') >= 0 {
			flags = scan.Escaped
		}
	}
	doc.Tape = append(doc.Tape,
		scan.Entry{Start: uint32(root), End: uint32(len(text) + len("}")), Span: 4, Kind: scan.Object, Flags: flags & scan.Dirty},
		member("time", root+len(`{"time":`), timeEnd, 0),
		member("stream", timeEnd+len(`,"stream":`), streamEnd, 0),
		member("log", log, len(text), flags),
	)
	doc.Text = append(text, "}\n"...)
}

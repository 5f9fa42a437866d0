package format

import (
	"bytes"
	"context"

	"github.com/weir-streams/weir/internal/cut"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/jq/reach"
	"github.com/weir-streams/weir/internal/option"
)

// JSON is the format of JSON values with white space between them. It claims every file.
type JSON struct {
	Seq    bool  // RS is white space
	Stream bool  // the records are the [path, leaf] and [path] events of each value
	Each   *Path // the records are the elements of the array there

	// Diverting says that bad records are passed over, which is safe only if no value spans lines.
	Diverting bool
	// CountLines gives each block its Line, for a program that asks for line numbers.
	CountLines bool
	// Arrays, if set, says which records are read as the elements of an array.
	Arrays *Arrays
	// Needs returns the parts of a record that must be indexed. It is nil if all must.
	Needs func() *reach.Set
}

// Claims implements Format.
func (*JSON) Claims(*input.Text) bool { return true }

// walks reports whether records are found by a walk from the start of each file.
func (j *JSON) walks() bool { return j.Each != nil || j.Stream }

// byLine reports whether no value of f may span lines.
func (j *JSON) byLine(f *input.File) bool {
	return !j.walks() && (j.Diverting || f.Request.Range != nil)
}

// Split implements Format.
func (j *JSON) Split(_ context.Context, text *input.Text, sizes Sizes) (Splitter, error) {
	if j.walks() {
		return j.newWalk(text, sizes), nil
	}
	if !hasRecords(text, text.Plain()) {
		return Empty{}, nil
	}
	if j.Arrays != nil {
		return j.splitArrays(text, sizes)
	}
	byLine := j.byLine(text.File)
	if byLine && opensIndented(text) {
		return nil, fault.Usagef("%s: its values span lines, and %v and %v need one record a line; pass it through `weir .` first, or use %v if it is one array",
			text.File.Label, option.Rejects, option.Shard, option.Each.With("PATH"))
	}
	return splitRecords(text, sizes, cut.Options{Seq: j.Seq, Lines: byLine}, j.CountLines)
}

// opensIndented reports whether the first value of text spans lines.
func opensIndented(text *input.Text) bool {
	head := text.Peek(func(head []byte) bool {
		if !bytes.Contains(head, newline) {
			return false
		}
		_, sure := cut.Indented(head)
		return sure
	})
	indented, _ := cut.Indented(head)
	return indented
}

// hasRecords reports whether any record of text belongs to its file's range.
func hasRecords(text *input.Text, splittable bool) bool {
	r := text.File.Request.Range
	return r == nil || r.Start < r.End && (splittable || r.Start == 0)
}

// splitRecords cuts text between its values, or with o.Lines between its lines.
func splitRecords(text *input.Text, sizes Sizes, o cut.Options, countLines bool) (Splitter, error) {
	cutter, err := cutRecords(text, sizes, o, countLines)
	return &recordSplitter{cutter, text}, err
}

func cutRecords(text *input.Text, sizes Sizes, o cut.Options, countLines bool) (cut.Cutter, error) {
	f := text.File
	o.Pool, o.BlockSize, o.MaxRecord = sizes.Slabs, sizes.Block, sizes.MaxRecord
	o.Eager, o.Offset = text.Live(), f.From.Offset
	if o.Offset == 0 && f.Start() > 0 {
		// A line begins at the start only if the byte before is a newline.
		o.Offset, o.MidLine = f.Start()-1, true
	}
	if countLines {
		o.Line, o.AwaitNewline = f.From.Lines+1, true
	}
	if o.Lines && text.Plain() && f.Request.Range != nil {
		o.Stop = f.Request.Range.End
	}
	if text.Random() {
		o.File, o.FileSize = text, text.Size()
	}
	o.Lend = text.Lend
	if err := text.SkipTo(o.Offset); err != nil {
		return nil, err
	}
	return cut.Records(text, o), nil
}

type recordSplitter struct {
	cutter cut.Cutter
	text   *input.Text
}

func (s *recordSplitter) Next() (Block, error) {
	b, err := s.cutter.Next()
	return FromCut(b, s.text), err
}

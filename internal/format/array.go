package format

import (
	"errors"
	"sync/atomic"

	"github.com/weir-streams/weir/internal/cut"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/jq/reach"
)

// LongArraySize is the length from which the array of a record is worth reading an element at a time.
const LongArraySize = 4 << 20

// Arrays ask for each record with a long array at Path to be read as the elements of that array.
// They exclude every other option of JSON but Needs. The blocks of such a record have an [ArrayPart], and no other part of it is kept.
type Arrays struct {
	Path  []cut.Step
	Needs func() *reach.Set // of each element
}

// An ArrayPart says how a block belongs to a record that is read as the elements of an array.
type ArrayPart struct {
	// Last says that the block has no elements, and that all of the record was valid.
	Last bool
	// Begun is the same for all blocks of the record. Whoever prints their results as one array sets it.
	Begun *atomic.Bool

	skipped int // newlines between the block before and the text
}

// Array returns how b belongs to such a record, or nil if it does not.
func (b *Block) Array() *ArrayPart {
	part, _ := b.Detail.(*ArrayPart)
	return part
}

// elementFormat is the format of the blocks that have an ArrayPart.
type elementFormat struct {
	ofNoFile
	arrays *Arrays
}

func (f elementFormat) NewDecoder(sizes Sizes) Decoder {
	return (&JSON{Each: &Path{steps: f.arrays.Path}, Needs: f.arrays.Needs}).NewDecoder(sizes)
}

// AddsFields implements [Viewer]: the fields of a file are its records', and an element has none.
func (elementFormat) AddsFields() {}

// spanning is the Detail of a block whose values may span lines, although its file is read in ranges.
type spanning struct{}

// An arraySplitter is the splitter of JSON that has Arrays.
type arraySplitter struct {
	cutter    cut.Cutter
	text      *input.Text
	arrays    *Arrays
	byLine    bool
	maxRecord int
	begun     *atomic.Bool // of the record that is being taken apart
}

// splitArrays is Split for JSON that has Arrays. A file whose values span lines belongs to its first range.
func (j *JSON) splitArrays(text *input.Text, sizes Sizes) (Splitter, error) {
	byLine := j.byLine(text.File) && !opensIndented(text)
	if !hasRecords(text, byLine && text.Plain()) {
		return Empty{}, nil
	}
	cutter, err := cutRecords(text, sizes, cut.Options{Lines: byLine, LongArray: &cut.LongArray{Path: j.Arrays.Path, Size: LongArraySize}}, false)
	return &arraySplitter{cutter: cutter, text: text, arrays: j.Arrays, byLine: byLine, maxRecord: sizes.MaxRecord}, err
}

func (s *arraySplitter) Next() (Block, error) {
	b, err := s.cutter.Next()
	block := FromCut(b, s.text)
	switch {
	case b.Part == cut.Part{}:
		if !s.byLine {
			block.Detail = spanning{}
		}
		return block, err
	case b.Part.Fault != nil:
		return Block{Stored: block.Stored, MidRecord: true, format: badRecords{}, Detail: []*BadRecord{s.explain(b.Part.Fault)}}, nil
	case s.begun == nil:
		s.begun = new(atomic.Bool)
	}
	block.InFile, block.MidRecord, block.format = false, !b.Part.Last, elementFormat{arrays: s.arrays}
	block.Detail = &ArrayPart{Last: b.Part.Last, Begun: s.begun, skipped: b.Part.Skipped}
	if b.Part.Last {
		s.begun = nil
	}
	return block, nil
}

func (s *arraySplitter) explain(met *cut.Error) *BadRecord {
	bad := explainWalk(met, s.text.File, new(Path), s.maxRecord)
	switch {
	case errors.Is(met, cut.ErrNoArray): // or else it would have been handed out whole
		bad.Cause, bad.Err, bad.Cut = fault.CauseTooLarge, fault.TooLarge("the record", s.maxRecord), true
	case errors.Is(met, cut.ErrSpansLines):
		bad.Cause, bad.Err = fault.CauseUnfinished, inShard(met)
	}
	return &BadRecord{RecordError: *bad, relative: true}
}

package format

import (
	"bytes"
	"errors"

	"github.com/weir-streams/weir/internal/cut"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/scan"
)

// A walk is the splitter for --each and --stream, which find records inside a value and so always
// start at the beginning of a file.
type walk struct {
	cutter    cut.Cutter
	text      *input.Text
	each      *Path
	maxRecord int
}

// noArray is the Detail of a block that holds a value with no array at the path of --each.
type noArray struct{}

func (j *JSON) newWalk(text *input.Text, sizes Sizes) Splitter {
	if !hasRecords(text, false) {
		return Empty{}
	}
	o := cut.Options{
		Pool: sizes.Slabs, BlockSize: sizes.Block, MaxRecord: sizes.MaxRecord,
		Seq: j.Seq, Eager: text.Live(), Line: 1, AwaitNewline: j.CountLines, KeepNoArray: j.Diverting,
	}
	w := &walk{text: text, each: j.Each, maxRecord: sizes.MaxRecord}
	if j.Stream {
		w.cutter = cut.Events(text, o)
	} else {
		w.cutter = cut.Elements(text, j.Each.steps, o)
	}
	return w
}

func (w *walk) Next() (Block, error) {
	for {
		b, err := w.cutter.Next()
		if met, ok := errors.AsType[*cut.Error](err); ok {
			return Block{}, explainWalk(met, w.text.File, w.each, w.maxRecord)
		} else if err != nil {
			return Block{}, err
		}
		if trimTo(&b, w.text.File.From.Offset) {
			block := FromCut(b, w.text)
			block.Stored = w.text.StoredOffset() // the offsets of events are not those of the file
			if b.NoArray {
				block.Detail = noArray{}
			}
			return block, nil
		}
	}
}

// trimTo drops what b holds before offset, which a walk has to pass again when a run resumes. It
// reports whether anything is left.
func trimTo(b *cut.Block, offset int64) bool {
	n := offset - b.Offset
	if n <= 0 {
		return true
	}
	if n >= int64(b.Size) {
		b.Slab.Release()
		return false
	}
	text := b.Slab.Bytes
	b.Line += int64(bytes.Count(text[:n], newline))
	b.Slab.Bytes = text[:copy(text, text[n:])]
	b.Offset, b.Size = offset, len(b.Slab.Bytes)
	return true
}

// explainWalk describes a fault that a walk met between records.
func explainWalk(met *cut.Error, file *input.File, each *Path, maxRecord int) *fault.RecordError {
	err := met.Err
	bad := &fault.RecordError{File: file.Label, Line: met.Line, Offset: met.Offset, Err: met.Err, Between: true}
	if len(met.Text) > 0 {
		bad.Record = met.Text
	}
	invalid, _ := errors.AsType[*scan.Error](err)
	switch {
	case invalid != nil:
		bad.Cause = causeOf(invalid, met.Text)
	case errors.Is(err, cut.ErrUnfinished):
		bad.Cause = fault.CauseUnfinished
	case errors.Is(err, cut.ErrTooDeep):
		bad.Cause = fault.CauseTooDeep
	case errors.Is(err, cut.ErrTooLarge):
		bad.Cause, bad.Err, bad.Cut = fault.CauseTooLarge, fault.TooLarge("a key or value", maxRecord), true
	case errors.Is(err, cut.ErrNoArray):
		bad.Cause, bad.Err = fault.CauseNoArray, each.missing()
	}
	return bad
}

package job

import (
	"bytes"
	"context"
	"errors"
	"io"

	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/internal/cut"
	"github.com/weir-streams/weir/internal/scan"
)

// headSize is as much of an input's start as is looked at for its layout.
const headSize = 64 << 10

// A block is a cut.Block on its way to a worker.
type block struct {
	cut.Block
	source *source
	serial int64 // its place among the run's blocks, from 1
	done   int64 // stored bytes of all inputs, up to its end
	idle   bool  // the next block may be long in coming
	last   bool  // it has no text, and marks the end of its source
}

// read cuts the sources into blocks, from start on.
func (r *run) read(ctx context.Context, start position, emit func(block) error) error {
	var done int64
	for _, s := range r.sources {
		if s.index < start.Input {
			done += s.share()
			continue
		}
		if s.index > start.Input {
			start = position{}
		}
		var stopped error
		err := r.readSource(ctx, s, start, func(b block) error {
			b.source, b.serial, b.done = s, r.issued.Add(1), done+b.done
			if b.last {
				done = b.done
			}
			stopped = r.long.Acquire(ctx, r.weight(b))
			if stopped == nil {
				stopped = emit(b)
			}
			return stopped
		})
		if stopped != nil {
			return stopped
		} else if err != nil {
			return r.inputFailure(s, err)
		}
	}
	return nil
}

// readSource emits the blocks of s, with done counted from the start of s.
func (r *run) readSource(ctx context.Context, s *source, from position, emit func(block) error) (err error) {
	o := cut.Options{
		Pool: &r.slabs, BlockSize: r.BlockSize, MaxRecord: r.maxRecord, Seq: r.Read.Seq,
		Lines: s.byLine, Offset: from.Offset,
	}
	if o.Offset == 0 && s.start() > 0 {
		// A line begins at the start only if the byte before is a newline.
		o.Offset, o.MidLine = s.start()-1, true
	}
	if r.countLines {
		o.Line, o.AwaitNewline = from.Lines+1, true
	}
	var until int64
	if s.Range != nil {
		until = s.Range.End + headSize
	}
	first := until
	if o.Offset > 0 {
		first = headSize
	}
	s.feed, err = r.newFeed(ctx, s, first)
	if err != nil {
		return err
	}
	f := s.feed
	if len(r.sources) == 1 && s.share() < 0 {
		r.Monitor.total.Store(max(f.info.Size, 0))
	}
	decoded, err := codec.NewReader(f, codec.Options{
		Identities: r.Read.Identities, Encoding: r.Read.Encoding, MaxWindow: r.Read.MaxWindow,
	})
	if err != nil {
		return err
	}
	defer decoded.Close()

	// Only then is an offset in the text an offset in the source, and enough to start from.
	direct := decoded.Plain() && !r.walks()
	var size int64
	if s.Range == nil || s.Range.Start < s.Range.End && (direct || s.Range.Start == 0) {
		cutter, err := r.newCutter(s, decoded, direct, o, until)
		if err != nil {
			return err
		}
		for {
			b, err := cutter.Next()
			if err == io.EOF { //nolint:errorlint // a wrapped EOF is a failure
				break
			} else if err != nil {
				return err
			}
			size = f.pos
			if direct {
				size = b.Offset + int64(b.Size) - s.start()
			}
			if s.Range != nil {
				size = min(size, s.share())
			}
			if !trimTo(&b, from.Offset) {
				continue
			}
			if err := emit(block{Block: b, done: size, idle: f.live()}); err != nil {
				return err
			}
		}
	}
	size = max(size, f.pos, s.share())
	if s.Range != nil {
		size = s.share()
	}
	if s.at == nil {
		s.close()
	}
	return emit(block{done: size, last: true, idle: s.index+1 < len(r.sources)})
}

// newCutter returns the cutter for text, the decoded s, placed at o.Offset unless it is a walk.
func (r *run) newCutter(s *source, text io.Reader, direct bool, o cut.Options, until int64) (cut.Cutter, error) {
	f := s.feed
	o.Eager = f.live()
	switch {
	case r.Read.Stream:
		o.Offset, o.Line = 0, 1
		return cut.Events(text, o), nil
	case r.Read.Each != "":
		o.Offset, o.Line = 0, 1
		return cut.Elements(text, r.path, o), nil
	case s.byLine && !r.Read.Raw:
		var indented bool
		text, indented = peekLayout(text)
		if indented {
			return nil, usagef("%s: its values span lines, and --rejects and --shard need one record a line; "+
				"pass it through `weir .` first, or use --each PATH if it is one array", s.label)
		}
	}
	if direct && s.Range != nil {
		o.Stop = s.Range.End
	}
	var err error
	switch {
	case direct && f.at != nil:
		s.at, o.File, o.FileSize = f.at, f.at, f.info.Size
	case direct && o.Offset > 0 && o.Offset == f.info.Size:
		text = failedReader{io.EOF}
	case direct && o.Offset > 0 && f.info.Version != "":
		text, err = f, f.seek(o.Offset, until)
	case o.Offset > 0:
		_, err = io.CopyN(io.Discard, text, o.Offset)
	}
	return cut.Records(text, o), err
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

// peekLayout reports whether text opens with an indented value, and returns a reader of all of it.
func peekLayout(text io.Reader) (all io.Reader, indented bool) {
	head := make([]byte, 0, headSize)
	for sure := false; !sure && len(head) < cap(head); {
		n, err := text.Read(head[len(head):cap(head)])
		head = head[:len(head)+n]
		if err != nil || bytes.Contains(head[len(head)-n:], newline) {
			indented, sure = cut.Indented(head)
		}
		if err != nil {
			text, sure = failedReader{err}, true
		}
	}
	return io.MultiReader(bytes.NewReader(head), text), indented
}

type failedReader struct{ err error }

func (r failedReader) Read([]byte) (int, error) { return 0, r.err }

// inputFailure gives an error from reading s its type.
func (r *run) inputFailure(s *source, err error) error {
	if _, ok := errors.AsType[*UsageError](err); ok {
		return err
	}
	walked, ok := errors.AsType[*cut.Error](err)
	if !ok {
		_, corrupt := errors.AsType[*codec.Error](err)
		return &InputError{Name: s.label, Err: err, Corrupt: corrupt && !errors.Is(err, codec.ErrNoIdentity)}
	}
	bad := &RecordError{File: s.label, Line: walked.Line, Offset: walked.Offset, Err: walked.Err, Between: true}
	if len(walked.Text) > 0 {
		bad.Record = walked.Text
	}
	scanned, _ := errors.AsType[*scan.Error](err)
	switch {
	case scanned != nil:
		bad.Cause = causeOf(scanned)
	case errors.Is(err, cut.ErrUnfinished):
		bad.Cause = CauseUnfinished
	case errors.Is(err, cut.ErrTooDeep):
		bad.Cause = CauseTooDeep
	case errors.Is(err, cut.ErrTooLarge):
		bad.Cause, bad.Err, bad.Cut = CauseTooLarge, r.tooLarge("a key or value"), true
	case errors.Is(err, cut.ErrNoArray):
		bad.Cause, bad.Err = CauseNoArray, errors.New("there is no array at "+r.Read.Each)
	}
	return bad
}

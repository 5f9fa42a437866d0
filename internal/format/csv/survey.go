package csv

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"

	"github.com/weir-streams/weir/internal/cut"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/stream"
)

// smallInputs is the size up to which inputs are read twice, even while someone waits for the first result.
const smallInputs = 64 << 20

// An extent is how much of the inputs a survey reads.
type extent uint8

const (
	surveyAll     extent = iota
	surveyIfSmall        // of large inputs, it reads as much as a sample has
)

// A survey is a pass over the inputs that only gathers the evidence of their columns. It leaves it to the
// run to report what is wrong with a file.
type survey struct {
	options RunOptions
	formats []*Format
	slabs   *stream.Pool
	found   knowledge
	left    int64 // bytes of text that it may still read
}

const surveyBlock = 256 << 10

// widestInParallel is the most columns of which each block gets a tally of its own, which would outweigh a wider block.
const widestInParallel = 4096

// errEnough stops a survey, or its reading of one file.
var errEnough = errors.New("csv: the survey has seen enough")

// Survey reads every cell of the inputs, and returns their types for Merge, or nil if no input is a table.
func (t *Tables) Survey(ctx context.Context) (json.RawMessage, error) {
	if t.options.List == nil || len(t.formats) == 0 {
		return nil, nil
	}
	t.options.Partial = true
	if err := t.survey(ctx, surveyAll); err != nil || t.known.Columns == nil && t.known.Files == nil {
		return nil, err
	}
	return t.Save(), nil
}

// Merge adds what Survey has returned for inputs that come after those merged so far. Save then gives the
// types of all of them.
func (t *Tables) Merge(surveyed json.RawMessage) error {
	var later knowledge
	if err := json.Unmarshal(surveyed, &later); err != nil {
		return err
	}
	all := t.known
	if all.Basis != firstCells {
		all.Basis = later.Basis
	}
	for name, found := range later.Columns {
		all.addFinding(name, found)
	}
	for label, fact := range later.Files {
		all.addFact(label, fact)
	}
	all.addMarks(later.Marks)
	t.setKnown(all)
	return nil
}

func (t *Tables) survey(ctx context.Context, e extent) error {
	s := &survey{options: t.options, formats: t.formats, slabs: &stream.Pool{Size: surveyBlock}, found: knowledge{Basis: allCells}, left: 1 << 62}
	err := t.options.List(ctx, func(list *input.List) error { return s.run(ctx, list, e) })
	if s.found.Basis == allCells && (err != nil || t.formats[0].Growing) {
		s.found.Basis = firstCells
	}
	t.setKnown(s.found)
	if s.endsRun(err) {
		return err
	}
	return context.Cause(ctx)
}

// endsRun reports whether err is a failure to read that other runs may not have met, and which would so
// leave this one with other types than theirs.
func (s *survey) endsRun(err error) bool {
	unread, ok := errors.AsType[*fault.InputError](err)
	return ok && !unread.Corrupt && s.options.Partial
}

func (s *survey) run(ctx context.Context, list *input.List, e extent) error {
	if e == surveyIfSmall {
		switch small, sized := measure(ctx, list); {
		case small:
		case s.options.Unseen:
			s.found.Basis = guessed
			return nil
		case !sized:
			return errEnough
		default:
			s.left = sampleSize
		}
	}
	return list.Files(input.Position{})(ctx, func(f *input.File) error {
		if err := f.Failure(s.readFile(ctx, f)); s.endsRun(err) {
			return err
		} else if err != nil {
			s.found.Basis = firstCells
		}
		if s.left <= 0 {
			return errEnough
		}
		return context.Cause(ctx)
	})
}

// measure reports whether the inputs are small, and whether the size of each is known.
func measure(ctx context.Context, list *input.List) (small, sized bool) {
	total, sized := int64(0), true
	err := list.All()(ctx, func(f *input.File) error {
		size := max(f.Size, f.Request.Size) // only the request knows that of a part of an open file
		total, sized = total+size, sized && (f.Size >= 0 || size > 0)
		return nil
	})
	return err == nil && sized && total <= smallInputs, sized
}

func (s *survey) readFile(ctx context.Context, f *input.File) error {
	text, err := f.Open(ctx)
	if err != nil {
		return err
	}
	if text.Archive() {
		err = text.Members(func(member *input.Text) error {
			err := s.readText(ctx, member)
			return cmp.Or(member.Close(0), err)
		})
	} else {
		err = s.readText(ctx, text)
	}
	return cmp.Or(text.Close(0), err)
}

func (s *survey) readText(ctx context.Context, text *input.Text) error {
	at := slices.IndexFunc(s.formats, func(f *Format) bool { return f.Claims(text) })
	if at < 0 || s.left <= 0 || isLaterRange(text.File) {
		return nil
	}
	f, label, start := s.formats[at], text.File.Label, &sample{source: text}
	h, err := start.readHeader(f.newParser(text.File), s.options.MaxRecord, false)
	if err != nil {
		return headerFailure(text.File, err, s.options.MaxRecord)
	}
	mark := f.givenMark(h)
	whole := f.newFileTally(h, label, mark, func(name string) bool { return !s.found.Columns[name].Seen.final() })
	size, dump := int64(len(start.text)), false
	if start.ended() || s.left <= size {
		whole.add(start.rows(h, f.Growing))
	} else {
		size, dump, err = s.readRows(ctx, f, start, whole)
	}
	s.left -= size
	shown := whole.mark()
	if shown != mark {
		s.found.addMarks(string(shown))
	}
	for i := range whole.columns {
		if c := &whole.columns[i]; f.learns(h, c.index) {
			s.found.addFinding(h.names[c.index], whole.finding(c, shown))
		}
	}
	if size > outlineBytes && (f.Growing || size >= sampleSize) && (dump || shown != mark) {
		fact := fileFact{Dump: dump}
		if shown != 0 {
			fact.Mark = string(shown)
		}
		s.found.addFact(label, fact)
	}
	return err
}

// readRows adds all the rows of a file to a tally, on every core. It returns their size, and whether a
// cell showed the file to be a dump.
func (s *survey) readRows(ctx context.Context, f *Format, start *sample, whole *tally) (size int64, dump bool, err error) {
	h := whole.header
	if len(whole.columns) == 0 && !h.mayBeDump() {
		return int64(len(start.text)), false, nil
	}
	if err := start.seek(h.size); err != nil {
		return 0, false, err
	}
	cutter := h.newSplitter(start, cut.Options{Pool: s.slabs, BlockSize: surveyBlock, MaxRecord: s.options.MaxRecord, Offset: h.size, Line: h.lines + 1})
	type block struct {
		rows stretch
		slab *stream.Slab
	}
	blocks := func(_ context.Context, emit func(block) error) error {
		for {
			b, err := cutter.Next()
			if err == io.EOF { //nolint:errorlint // a wrapped EOF is a failure
				return nil
			} else if err != nil {
				return rowsFailure(start.source.File, err)
			}
			rows := stretch{text: b.Slab.Bytes, offset: b.Offset, line: b.Line, total: cutter.total}
			if b.TooLarge || f.Growing && rows.text[len(rows.text)-1] != h.dialect.newline {
				rows.text = nil
			}
			size, dump = size+int64(b.Size), dump || h.mayBeDump() && hasDumpNull(rows.text)
			if err := emit(block{rows, b.Slab}); err != nil {
				return err
			}
		}
	}
	if len(whole.columns) > widestInParallel {
		err = blocks(ctx, func(b block) error {
			defer b.slab.Release()
			whole.add(b.rows)
			return context.Cause(ctx)
		})
		return size, dump, err
	}
	empty := whole.blank()
	tallies := stream.ParallelMap(blocks, max(s.options.Workers, 1), func(_ context.Context, b block) (*tally, error) {
		defer b.slab.Release()
		part := empty.blank()
		part.add(b.rows)
		return part, nil
	})
	err = tallies(ctx, func(part *tally) error {
		whole.merge(part)
		return nil
	})
	return size, dump, err
}

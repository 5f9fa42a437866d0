package csv

import (
	"context"
	"slices"

	"github.com/weir-streams/weir/internal/cut"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/input"
)

// A fileSplitter is the format.Splitter of one file. It decides how the file is read, and gives each
// block that reading.
type fileSplitter struct {
	format *Format
	tables *Tables
	file   *input.File
	sample sample

	header  *header
	mark    byte
	reading *reading
	rows    *splitter

	// The columns that could still get a type are looked at here, in order, before a block goes to a worker.
	watched []int
	sampled int64 // the offset up to which that has been done
}

func (s *fileSplitter) start(ctx context.Context, sizes format.Sizes) (err error) {
	f, t, text := s.format, s.tables, s.sample.source
	hasty := text.Live() && !t.options.Unseen
	parser := f.newParser(s.file)
	s.header, err = s.sample.readHeader(parser, sizes.MaxRecord, hasty)
	if err == nil {
		err = t.begin(ctx, &s.sample, f.Growing)
	}
	if err != nil {
		return err
	}
	if t.known.Files[s.file.Label].Dump && s.header.mayBeDump() {
		s.header.dialect.escapes = true
	}
	if err := s.studySample(); err != nil {
		return err
	}
	s.report()

	h := s.header
	o := cut.Options{
		Pool: sizes.Slabs, BlockSize: s.reading.blockSize(sizes.Block), MaxRecord: sizes.MaxRecord, Eager: text.Live(),
		Offset: h.size, Line: h.lines + 1,
	}
	if from := s.file.From; from.Offset > h.size {
		o.Offset, o.Line = from.Offset, from.Lines+1
	}
	s.rows = h.newSplitter(&s.sample, o)
	return s.sample.seek(o.Offset)
}

// studySample finds the decimal mark, and the types of the columns that have none yet.
func (s *fileSplitter) studySample() error {
	f, t, h := s.format, s.tables, s.header
	s.mark = f.givenMark(h)
	if surveyed := t.known.Files[s.file.Label].Mark; surveyed != "" {
		s.mark = surveyed[0]
	}
	rows := s.sample.rows(h, f.Growing && s.file.From.Offset > 0)
	s.sampled = rows.offset + int64(len(rows.text))
	cells := f.newFileTally(h, s.file.Label, s.mark, t.canLearn)
	cells.add(rows)
	if err := s.chooseMark(cells); err != nil {
		return err
	}
	if _, err := s.learn(cells); err != nil {
		return err
	}
	if err := s.decide(); err != nil {
		return err
	}
	return s.checkMark(cells)
}

// chooseMark sets the decimal mark, if none is given, by the cells of the sample. Where those do not show it,
// it is the one that the other files of the run agree on, or else the point. With semicolons, it stays open
// instead, except that a followed file goes by those before it, since its first rows are so few.
func (s *fileSplitter) chooseMark(cells *tally) error {
	if s.mark != 0 {
		return nil
	}
	t, semicolons := s.tables, s.header.dialect.separator == ';'
	s.mark = cells.mark()
	switch {
	case s.mark != 0:
		if t.learnMark(s.mark) {
			return &fault.RecordError{File: s.file.Label, Line: s.header.lines + 1, Err: errLateMark, Between: true}
		}
		return nil
	case s.guesses() && !s.sample.ended():
	case len(t.known.Marks) == 1 && (!semicolons || s.format.Growing):
		s.mark = t.known.Marks[0]
	case !semicolons:
		s.mark = point
	}
	t.assumedMark = t.assumedMark || slices.ContainsFunc(cells.columns, func(c columnTally) bool { return c.ambiguous() })
	return nil
}

// guesses reports whether a cell that does not fit can have the run begin again.
func (s *fileSplitter) guesses() bool { return s.tables.known.Basis == guessed }

// learn tells the run what a tally has found, and reports whether that has changed any column.
func (s *fileSplitter) learn(cells *tally) (changed bool, _ error) {
	h, mark := s.header, cells.mark()
	s.tables.expect(len(cells.columns))
	for i := range cells.columns {
		c := &cells.columns[i]
		if !s.format.learns(h, c.index) {
			continue
		}
		found := cells.finding(c, mark)
		differs, tooLate := s.tables.learn(h.names[c.index], found)
		wasLeftOut := differs && s.guesses() && s.reading != nil && s.reading.columns[c.index].optional
		if tooLate || wasLeftOut {
			return false, &fault.RecordError{File: found.File, Line: found.Line, Err: wrongGuessError(found.Cell, h.names[c.index]), Between: true}
		}
		changed = changed || differs
	}
	return changed, nil
}

// decide makes the reading for the blocks to come, by what the run knows now.
func (s *fileSplitter) decide() error {
	f, t, h := s.format, s.tables, s.header
	s.watched = s.watched[:0]
	for i, name := range h.names {
		constants := f.uses(name).ComparedWith
		if len(constants) > 0 && f.infers(name) && t.known.Basis == firstCells && t.canLearn(name) {
			// Its first value will come too late for a refusal, so it has to fit the comparison.
			assumed := finding{Seen: sawText, File: s.file.Label, Line: h.lines}
			if constants[0] == Number {
				assumed.Seen = sawFraction
			}
			if len(constants) == 1 {
				t.learn(name, assumed)
			}
		} else if err := f.checkComparisons(name); err != nil {
			return err
		}
		if err := f.checkMixture(name); err != nil {
			return err
		}
		if f.learns(h, i) && t.canLearn(name) {
			s.watched = append(s.watched, i)
		}
	}
	before := s.reading
	s.reading = newReading(h, &f.ReadOptions, s.mark, func(name string) evidence { return t.known.Columns[name].Seen })
	s.reading.guessed = s.guesses()
	for i := range s.reading.columns {
		// Which records have such a column must not depend on where blocks end.
		s.reading.columns[i].optional = s.reading.columns[i].optional || before != nil && before.columns[i].optional
	}
	return nil
}

// checkMark refuses a file with semicolons whose numbers could have either decimal mark.
func (s *fileSplitter) checkMark(cells *tally) error {
	if s.mark != 0 || s.header.dialect.separator != ';' || s.file.From.Offset > 0 {
		return nil
	}
	at := slices.IndexFunc(cells.columns, func(c columnTally) bool {
		column := &s.reading.columns[c.index]
		return c.ambiguous() && !column.skipped && (column.cellType == Number || column.declared&numbers != 0)
	})
	if at < 0 {
		return nil
	}
	example := cells.columns[at].eitherMark
	err := ambiguousMarkError(example.Cell, s.header.names[cells.columns[at].index])
	return s.tables.doubt(&fault.RecordError{File: example.File, Line: example.Line, Cause: causeOf(err), Err: err, Between: true})
}

func (s *fileSplitter) Next() (format.Block, error) {
	rows, err := s.rows.Next()
	if err != nil {
		return format.Block{}, rowsFailure(s.file, err)
	}
	if err := s.watch(rows); err != nil {
		rows.Slab.Release()
		return format.Block{}, err
	}
	if s.rows.total != 0 {
		last := *s.reading
		last.total = s.rows.total
		s.reading = &last
	}
	b := format.Block{Slab: rows.Slab, Offset: rows.Offset, Size: rows.Size, Line: rows.Line, TooLarge: rows.TooLarge, Detail: s.reading}
	b.Stored, b.Swollen = rows.Offset+int64(rows.Size), s.reading.swollen(int(s.rows.options.Line-rows.Line))
	if !s.sample.source.Plain() {
		b.Stored = s.sample.storedOffset()
	}
	return b, nil
}

// watch looks in a block for what the sample has left open.
func (s *fileSplitter) watch(b cut.Block) error {
	if b.TooLarge || b.Offset+int64(b.Size) <= s.sampled {
		return nil
	}
	if s.guesses() && s.header.mayBeDump() && hasDumpNull(b.Slab.Bytes) {
		return &fault.RecordError{File: s.file.Label, Line: b.Line, Err: errLateDump, Between: true}
	}
	if len(s.watched) == 0 {
		return nil
	}
	cells := newTally(s.header, s.file.Label, s.mark, s.watched)
	cells.firstValues = !s.guesses()
	cells.add(stretch{text: b.Slab.Bytes, offset: b.Offset, line: b.Line, total: s.rows.total})
	if changed, err := s.learn(cells); !changed {
		return err
	}
	return s.decide()
}

// Close implements io.Closer, by which the reader of a run ends a splitter.
func (s *fileSplitter) Close() error {
	s.sample.close()
	return nil
}

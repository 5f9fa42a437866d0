package csv

import (
	"context"
	"errors"
	"sync"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/input"
)

// Format is the [format.Format] of tables. Unless it has been given to [NewTables], it is a run by itself.
type Format struct {
	ReadOptions
	// Ending, if set, limits the format to the files whose names promise it.
	Ending format.Name

	joined sync.Once
	tables *Tables
}

func (f *Format) join(t *Tables) {
	f.tables = t
	f.indexSchema()
}

// run returns the Tables that f belongs to.
func (f *Format) run() *Tables {
	f.joined.Do(func() { f.join(&Tables{formats: []*Format{f}}) })
	return f.tables
}

// Claims implements format.Format. JSON under the name of a table is left to be read as JSON.
func (f *Format) Claims(text *input.Text) bool {
	return f.Ending == "" || format.ByEnding(text.File.FormatName()) == f.Ending && !format.OpensWithJSON(text)
}

// Split implements format.Format. It reads a sample, and at the first table of a run perhaps all the inputs.
func (f *Format) Split(ctx context.Context, text *input.Text, sizes format.Sizes) (format.Splitter, error) {
	if isLaterRange(text.File) {
		return format.Empty{}, nil
	}
	s := &fileSplitter{format: f, tables: f.run(), file: text.File, sample: sample{source: text}}
	if err := s.start(ctx, sizes); err != nil {
		s.sample.close()
		return nil, headerFailure(text.File, err, sizes.MaxRecord)
	}
	return s, nil
}

// isLaterRange reports whether f is a part of a table other than the first, which has all the rows.
func isLaterRange(f *input.File) bool {
	r := f.Request.Range
	return r != nil && (r.Start > 0 || r.End == 0)
}

func (f *Format) newParser(file *input.File) headerParser {
	return headerParser{options: &f.ReadOptions, separator: f.Separator, exact: file.Request.View.InManifest, accepted: file.From.Offset > 0}
}

func headerFailure(file *input.File, err error, maxRecord int) error {
	bad, ok := errors.AsType[*headerError](err)
	if !ok {
		return err
	}
	failure := &fault.RecordError{File: file.Label, Line: bad.line, Cause: causeOf(bad.err), Err: bad.err, Record: bad.text, Between: true}
	if errors.Is(err, errTooLarge) {
		failure.Err = fault.TooLarge("the header", maxRecord)
	}
	return failure
}

func rowsFailure(file *input.File, err error) error {
	runaway, ok := errors.AsType[*runawayError](err)
	if !ok {
		return err
	}
	return &fault.RecordError{
		File: file.Label, Line: runaway.Line, Offset: runaway.Offset, Cause: fault.CauseRow, Err: runaway, Record: runaway.Text, Between: true,
	}
}

// NewDecoder implements format.Format.
func (f *Format) NewDecoder(sizes format.Sizes) format.Decoder {
	return &rowDecoder{tables: f.run(), maxRecord: min(sizes.MaxRecord, maxRow)}
}

// givenMark returns the decimal mark of a file if its cells have no say in that, and else 0.
func (f *Format) givenMark(h *header) byte {
	if f.Decimal == 0 && (h.dialect.separator == comma || h.exact) {
		return point
	}
	return f.Decimal
}

// learns reports whether the run keeps the evidence of the column at an index.
func (f *Format) learns(h *header, index int) bool {
	name := h.names[index]
	return f.wants(name) && (f.infers(name) || index >= h.required)
}

// newFileTally returns a tally of the columns whose evidence is needed: those that the run learns and has not
// made up its mind about, or adds up or orders, and while the mark is 0, any that could show it.
func (f *Format) newFileTally(h *header, label string, mark byte, undecided func(name string) bool) *tally {
	t := newTally(h, label, mark, nil)
	for i, name := range h.names {
		uses := f.uses(name)
		seeksNumber := uses.Added || uses.Ordered
		if f.learns(h, i) && (undecided(name) || seeksNumber) || mark == 0 && !f.keepsText(name) {
			t.columns = append(t.columns, columnTally{index: i, seeksNumber: seeksNumber})
		}
	}
	return t
}

// checkComparisons refuses a program that compares a column with a constant of another type, which jq
// would order by the types alone.
func (f *Format) checkComparisons(name string) error {
	var c column
	var found finding
	if f.infers(name) {
		found = f.tables.known.Columns[name]
	}
	c.seen = found.Seen
	c.setType(name, &f.ReadOptions)
	for _, constant := range f.uses(name).ComparedWith {
		if c.cellType == untyped || c.cellType == constant {
			continue
		}
		err := comparisonError(name, c.cellType, constant, found)
		if found.Seen != 0 && !found.Seen.final() {
			return f.tables.doubt(err)
		}
		return err
	}
	return nil
}

// checkMixture refuses a program that adds up a column which has both numbers and text, since jq would join its
// cells. To order such a column may be meant, as with the codes 12 and 12a, so that is only reported.
func (f *Format) checkMixture(name string) error {
	found, uses := f.tables.known.Columns[name], f.uses(name)
	switch {
	case !f.infers(name) || found.Seen&sawText == 0 || found.Seen&sawNumber == 0:
	case uses.Added:
		return fault.Usagef("%v", mixtureError("adds up", name, found))
	case uses.Ordered:
		f.tables.warnOnce("order of "+name, mixtureError("orders", name, found).Error)
	}
	return nil
}

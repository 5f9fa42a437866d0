package csv

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/option"
)

// What can be wrong with a row.
var (
	errUnclosedQuote  = errors.New("a quote opens here and is never closed")
	errTextAfterQuote = errors.New(`a quoted cell goes on after its closing quote; a quote inside one is written ""`)
	errNotUTF8        = errors.New("the row is not valid UTF-8")
	errTooLarge       = errors.New("the row is too large")
	errOtherFields    = errors.New("this line names other fields than the first one did; split the file here")
)

// errWrongGuess ends a run whose types were guessed from a sample that a later cell has proved wrong.
var errWrongGuess = errors.New("does not fit what the start of the input showed")

var (
	errLateDump = fmt.Errorf(`a \N from here on %w`, errWrongGuess)
	errLateMark = fmt.Errorf("the decimal mark of this file %w", errWrongGuess)
)

func causeOf(err error) fault.Cause {
	switch {
	case errors.Is(err, errNotUTF8):
		return fault.CauseNotUTF8
	case errors.Is(err, errTooLarge):
		return fault.CauseLongRow
	case errors.As(err, new(*flagError)):
		return fault.CauseTable
	}
	return fault.CauseRow
}

func (f flaw) err() error {
	if f == unclosedQuote {
		return errUnclosedQuote
	}
	return errTextAfterQuote
}

// A flagError is what is wrong with a row that a flag would mend, and which names that flag. Many rows
// are likely to be alike, so setting them aside is no remedy.
type flagError struct{ err error }

func (e *flagError) Error() string { return e.err.Error() }
func (e *flagError) Unwrap() error { return e.err }

func flagErrorf(format string, args ...any) error { return &flagError{option.Errorf(format, args...)} }

func skipping(lines int64) option.Name { return option.SkipLines.With(strconv.FormatInt(lines, 10)) }

// firstLineIsDataError is given the number of lines above the line, and whether they are a single cell.
func firstLineIsDataError(above int64, underOneCell bool) error {
	err := option.Errorf("this looks like data, not a header: it has a number in every column of numbers; "+
		"%v reads it as a row, and %v says that it is the header", option.NoHeader, skipping(above))
	if underOneCell {
		return option.Errorf("%w; if the table has one column, give a %v that is not in it", err, option.Separator)
	}
	return err
}

// twoHeadersError is given the number of lines above each.
func twoHeadersError(first, second int64) error {
	return option.Errorf("this may be the header, or a row under the header on line %d; %v says that it is the header, and %v that it is a row",
		first+1, skipping(second), skipping(first))
}

func ambiguousMarkError(cell, column string) error {
	return flagErrorf("%q in the column %q has a decimal mark or one between thousands, and nothing in the file shows which; "+
		"%v or %v says what the decimal mark is", cell, shorten(column), option.Decimal.With(","), option.Decimal.With("."))
}

func wrongGuessError(cell, column string) error {
	return option.Errorf("%q in the column %q %w; %v keeps the column as text", cell, shorten(column), errWrongGuess, typeFlag(column, Text))
}

func misfitError(cell, column string, t Type) error {
	return flagErrorf("%q is not a %s, as %v asks; %v makes such a cell null",
		cell, t, typeFlag(column, t), option.Missing.With("TEXT"))
}

func comparedMisfitError(cell, column string, t Type) error {
	return option.Errorf("%q does not fit the column %q, which has had %s and which the program compares; %v makes such a cell null, and %v keeps the column as text",
		cell, shorten(column), t.plural(), option.Missing.With("TEXT"), typeFlag(column, Text))
}

func misfitWarning(cell, column string, t Type) string {
	return fmt.Sprintf("the column %q has had %s, so %q and any more like it are text among them; %v keeps the whole column as text",
		shorten(column), t.plural(), cell, typeFlag(column, Text))
}

// comparisonError refuses a program that compares a column with a constant of another type. The
// finding is that of the column's cells, or zero if a flag gave the type.
func comparisonError(column string, has, constant Type, f finding) error {
	way := option.Errorf("compare it with a %s, or give %v", has, typeFlag(column, constant))
	if has == Text && f.Seen != 0 {
		way = option.Errorf("%w, with which a cell that is no number is a bad record; %v makes a cell null", way, option.Missing.With("TEXT"))
	}
	return fault.Usagef("the program compares the column %q with a %s, but that column holds %s, %s; %v",
		shorten(column), constant, has.plural(), f.reason(), way)
}

// mixtureError is about a column of numbers and text, with which the program does what the verb says.
func mixtureError(verb, column string, f finding) error {
	return option.Errorf("the program %s the column %q, whose numbers are text %s; give %v, with which a cell that is no number is a bad record, "+
		"or %v to make a cell null, or %v if text is meant",
		verb, shorten(column), f.reason(), typeFlag(column, Number), option.Missing.With("TEXT"), typeFlag(column, Text))
}

// reason says why a column has its type.
func (f finding) reason() string {
	switch {
	case f.Cell != "":
		return fmt.Sprintf("because of %q at %s:%d", f.Cell, f.File, f.Line)
	case f.Seen != 0:
		return fmt.Sprintf("because of the cell at %s:%d", f.File, f.Line)
	}
	return "as a flag says"
}

func (h *header) widthError(cells int) error {
	model, noun := "first row", "cells"
	if h.named {
		model = "header"
	}
	if cells == 1 {
		noun = "cell"
	}
	err := fmt.Errorf("the row has %d %s, and the %s has %d", cells, noun, model, len(h.names))
	if h.advice != nil {
		return flagErrorf("%w: %w", err, h.advice)
	}
	return err
}

// typeFlag returns the flag that gives a column a type, quoted for a shell if need be.
func typeFlag(column string, t Type) option.Name {
	setting := shorten(column) + "=" + string(t)
	if strings.ContainsFunc(column, func(r rune) bool { return r < 0x80 && !isPlainInShell(byte(r)) }) {
		setting = "'" + strings.ReplaceAll(setting, "'", `'\''`) + "'"
	}
	return option.ColumnTypes.With(setting)
}

func isPlainInShell(c byte) bool {
	return c-'0' < 10 || c|0x20-'a' < 26 || c == '_' || c == '-' || c == '.'
}

// shorten returns the start of a column's name, for a message.
func shorten(name string) string { return excerpt([]byte(name[:min(len(name), 100)])) }

// Package ndjson reads and writes streams of JSON records.
//
// A record is a top-level JSON value. Records are usually one to a line, but on input they may also
// span lines or share one. Blank lines, CRLF, byte-order marks between records and a missing final
// newline make no difference.
package ndjson

import (
	"errors"
	"strconv"
)

// DefaultMaxRecord is the longest record, in bytes, unless [Options] says otherwise.
const DefaultMaxRecord = 64 << 20

// ErrTooLarge is the cause of an [Error] for a record that is longer than the limit.
var ErrTooLarge = errors.New("the record is too large")

// Options configures reading. The zero value gives the defaults.
type Options struct {
	// MaxRecord is the longest record, in bytes. A longer one is refused as soon as that much of
	// it has arrived. The default is [DefaultMaxRecord].
	MaxRecord int

	// The rest is for Decode alone.

	// UseNumber decodes a number in an interface value as a json.Number, where a float64 would
	// round a long integer.
	UseNumber bool

	// DisallowUnknownFields makes a record bad if it has a key that its struct has no field for.
	DisallowUnknownFields bool

	// OnBadRecord, if set, is given each bad record in its turn, on the consumer's goroutine.
	// Decode goes on if it returns nil, and otherwise ends with its error. The text is its to
	// keep: the record, the whole line if that is not JSON, or the start of a line that is too long.
	//
	// So that one torn record cannot swallow the next, the input is then read by lines: a record
	// may not span lines, it is passed on when its line has ended, and MaxRecord limits the line.
	//
	// Set it with new(f). It is a pointer so that Options can be compared with ==.
	OnBadRecord *func(text []byte, err *Error) error
}

func (o Options) maxRecord() int {
	if o.MaxRecord <= 0 {
		return DefaultMaxRecord
	}
	return o.MaxRecord
}

// An Error is a record that could not be read, or an item that [Encode] could not write.
type Error struct {
	Line int64 // on which the record begins, or would have, from 1
	Err  error // the cause
}

// Error names the line and the cause.
func (e *Error) Error() string { return "line " + strconv.FormatInt(e.Line, 10) + ": " + e.Err.Error() }

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }

// A SyntaxError is the cause of an [Error] for a record that is not JSON in UTF-8.
type SyntaxError struct {
	Offset int // of the byte at fault, from the start of the record's text

	message string
	std     error
}

// Error says what was expected and what was found.
func (e *SyntaxError) Error() string { return e.message }

// Unwrap returns the [*encoding/json.SyntaxError] for the same text. There is none for
// bad UTF-8 inside a string, which that package lets through.
func (e *SyntaxError) Unwrap() error { return e.std }

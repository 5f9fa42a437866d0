// Package fault holds the kinds of error that a run can end with. Every stage returns them, and the
// command, the server and the cluster choose a status and advice by them.
package fault

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/weir-streams/weir/internal/option"
)

// A Cause is the kind of fault in a record, by which a caller chooses its advice.
type Cause uint8

// The causes of a RecordError. Clusters store the numbers, so new ones go last.
const (
	CauseSyntax     Cause = iota // not JSON
	CauseUnfinished              // the input, or the line, ended inside a value
	CauseNotUTF8                 // --encoding may help
	CauseTooDeep                 // nested past 10,000
	CauseTooLarge                // over the limit; --each or --max-record may help
	CauseProgram                 // a program failed
	CauseNoArray                 // --each's path leads to no array
	CauseSequence                // the input is json-seq, and --seq was not given
	CauseRow                     // not a row of its table
	CauseLongRow                 // a row over the limit; --max-record may help
	CauseSchema                  // it does not fit --schema
	CauseTable                   // a table is not read as it is meant; the message names the flag that helps
)

// A RecordError is bad input or a failed record (exit status 5).
type RecordError struct {
	File   string // "" if the program failed before any input, as under -n
	Line   int64  // where the record begins, from 1; 0 if unknown, as in a later shard
	Offset int64  // the same in bytes from 0, after decompression
	Cause  Cause
	Err    error  // words the cause; a *jq.Error for an uncaught error
	Tee    string // the output of the tee whose program failed, or ""

	Record []byte // the text as read, possibly not UTF-8; nil if there is none
	Cut    bool   // Record is only the beginning

	// Between says that the fault lies outside any one record, where it cannot be diverted.
	Between bool
	// OverLimit says that this record is one more than --max-rejects allows.
	OverLimit bool
}

// Where returns "file:line", "file: byte N" if the line is unknown, or "" if there is no file.
func (e *RecordError) Where() string {
	switch {
	case e.File == "":
		return ""
	case e.Line == 0:
		return e.File + ": byte " + strconv.FormatInt(e.Offset, 10)
	}
	return e.File + ":" + strconv.FormatInt(e.Line, 10)
}

func (e *RecordError) Error() string {
	if e.File == "" {
		return e.Err.Error()
	}
	return e.Where() + ": " + e.Err.Error()
}

func (e *RecordError) Unwrap() error { return e.Err }

// An InputError is a failure below the records of an input.
type InputError struct {
	Name string // without credentials
	Err  error
	// Corrupt says that the bytes arrived but a layer such as gzip, zstd or age refused them (exit
	// status 5). Otherwise they could not be read (status 2).
	Corrupt bool
}

func (e *InputError) Error() string { return named(e.Name, e.Err) }
func (e *InputError) Unwrap() error { return e.Err }

// An OutputError is a failure to create, write or publish an output or its journal (exit status
// 2). It wraps what a Writer returned, so errors.Is finds a broken pipe.
type OutputError struct {
	Name string
	Err  error
}

func (e *OutputError) Error() string { return named(e.Name, e.Err) }
func (e *OutputError) Unwrap() error { return e.Err }

// named puts name before the message, unless a lower layer has.
func named(name string, err error) string {
	return name + ": " + strings.TrimPrefix(err.Error(), name+": ")
}

// A UsageError refuses a job, or its inputs or journal, for a reason that another try will not
// mend (exit status 2). The message is complete.
type UsageError struct{ Err error }

func (e *UsageError) Error() string { return e.Err.Error() }
func (e *UsageError) Unwrap() error { return e.Err }

// A GateError says that a run came to its end with too few results or too many rejects to be
// published (exit status 5). The message is complete.
type GateError struct{ Err error }

func (e *GateError) Error() string { return e.Err.Error() }
func (e *GateError) Unwrap() error { return e.Err }

// Gatef returns a *GateError. An option that the message names is among args, as an option.Name.
func Gatef(format string, args ...any) error {
	return &GateError{option.Errorf(format, args...)}
}

// Usagef returns a *UsageError. An option that the message names is among args, as an option.Name.
func Usagef(format string, args ...any) error {
	return &UsageError{option.Errorf(format, args...)}
}

// Output returns err as the failure of the named output. An error that is nil, or that already
// names an output or refuses the job, stays as it is.
func Output(name string, err error) error {
	if err == nil || errors.As(err, new(*OutputError)) || errors.As(err, new(*UsageError)) {
		return err
	}
	return &OutputError{Name: name, Err: err}
}

// TooLarge words the cause of a CauseTooLarge: what is over the limit, in bytes.
func TooLarge(what string, limit int) error {
	return fmt.Errorf("%s is too large: over the limit of %s", what, humanize.IBytes(uint64(limit)))
}

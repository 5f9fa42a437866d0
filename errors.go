package weir

import (
	"context"
	"errors"
	"fmt"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/job"
	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/option"
)

// A Kind is the sort of an [Error], by which a caller can choose what to do.
type Kind int

const (
	// KindIO is an input that could not be read, or an output that could not be written. Another try may succeed.
	KindIO Kind = iota + 1
	// KindJob is a job that was refused, as for fields that cannot work together.
	KindJob
	// KindProgram is a fault in the text of a program.
	KindProgram
	// KindData is a bad record, a program that failed on one, a damaged input, or a gate that was not passed.
	KindData
	// KindHalt is an end that the program chose: by halt_error, or by its last result under Job.ExitStatus.
	KindHalt
)

// An Error is why a run failed. [errors.Is] sees through it to the error of a reader, a writer or the
// operating system, such as [io/fs.ErrNotExist].
type Error struct {
	Kind Kind
	// File is the input, output or module that the error is about, or "".
	File string
	// Line is where the bad record begins, or with Column the place in the program. They count from 1, and are 0 if unknown.
	Line, Column int64
	// Record is the text of the bad record, or the beginning of a very long one. It may not be UTF-8.
	Record []byte
	// Status is what jq would exit with after a KindHalt.
	Status int

	message string
	cause   error
}

// Error gives the place, as far as it is known, and the cause.
func (e *Error) Error() string { return e.message }

// Unwrap is for [errors.Is] and [errors.As]. The type and the words of its result may change.
func (e *Error) Unwrap() error { return e.cause }

// A callerError carries the error of a caller's function through a run, to be returned as it is.
type callerError struct{ err error }

func (e *callerError) Error() string { return e.err.Error() }
func (e *callerError) Unwrap() error { return e.err }

// publicError returns what Run says of a run that ended with err.
func publicError(ctx context.Context, err error) error {
	if err == nil || ctx.Err() != nil && errors.Is(err, context.Cause(ctx)) {
		return err
	}
	if own, ok := errors.AsType[*callerError](err); ok {
		return own.err
	}
	e := classify(err)
	e.cause = err
	return e
}

func classify(err error) *Error {
	if bad, ok := errors.AsType[*jq.CompileError](err); ok {
		return programError(bad, err)
	}
	if halt, ok := errors.AsType[*jq.Halt](err); ok {
		return &Error{Kind: KindHalt, Status: halt.Code, message: halt.Error()}
	}
	e := &Error{Kind: KindIO, message: option.InFields(err)}
	if bad, ok := errors.AsType[*fault.RecordError](err); ok {
		e.Kind, e.File, e.Line, e.Record = KindData, bad.File, bad.Line, bad.Record
		return e
	}
	if bad, ok := errors.AsType[*fault.InputError](err); ok {
		e.File = bad.Name
		if bad.Corrupt {
			e.Kind = KindData
		}
		return e
	}
	if bad, ok := errors.AsType[*fault.OutputError](err); ok {
		e.File = bad.Name
		return e
	}
	switch {
	case errors.Is(err, job.ErrFalsy):
		e.Kind, e.Status = KindHalt, 1
	case errors.Is(err, job.ErrNoResult):
		e.Kind, e.Status = KindHalt, 4
	case errors.As(err, new(*fault.UsageError)):
		e.Kind = KindJob
	case errors.As(err, new(*fault.GateError)):
		e.Kind = KindData
	}
	return e
}

// programError describes bad, which lies within err.
func programError(bad *jq.CompileError, err error) *Error {
	line, column := bad.Position()
	message := bad.Message
	if line > 0 {
		message = fmt.Sprintf("line %d, column %d: %s", line, column, message)
	}
	if bad.File != "" {
		message = bad.File + ": " + message
	}
	if tee, ok := errors.AsType[*job.TeeError](err); ok {
		message = "the program of the tee to " + tee.Output + ": " + message
	}
	return &Error{Kind: KindProgram, File: bad.File, Line: int64(line), Column: int64(column), message: message}
}

package jq

import (
	"encoding/json"
	"fmt"

	"github.com/weir-streams/weir/internal/jq/value"
)

// A CompileError is a fault in the text of a program.
type CompileError struct {
	File string // the module that has the fault; empty for the program itself
	// Line and Column count from 1, the column in characters. They are 0 if the fault has no one place.
	Line, Column int
	Message      string
}

// Error gives the place, as far as it is known, and the message.
func (e *CompileError) Error() string {
	text := e.Message
	if e.Line > 0 {
		text = fmt.Sprintf("line %d, column %d: %s", e.Line, e.Column, text)
	}
	if e.File != "" {
		text = e.File + ": " + text
	}
	return text
}

// A SyntaxError is a record that is not one JSON value in UTF-8.
type SyntaxError struct {
	Offset int // of the byte at fault, from the start of the record

	message string
}

// Error says what was expected and what was found.
func (e *SyntaxError) Error() string { return e.message }

// An Error is an error that a program raised and did not catch, or a call of halt_error.
type Error struct {
	// Value is what catch would have seen, or the input of halt_error. For most errors it is a string.
	Value json.RawMessage

	message string
}

// Error gives the message as jq words it.
func (e *Error) Error() string { return e.message }

func newError(v value.Value) *Error {
	return &Error{Value: value.AppendJSON(nil, v), message: (&value.Error{Value: v}).Error()}
}

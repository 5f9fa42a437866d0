// Package option lets an error carry the options that it is about. The command words each as its flag,
// and package weir as its field of Job, so no stage needs to know who called it.
package option

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A Name is one option in the words of each front end. Printed, it is the flag.
type Name struct{ Flag, Field string }

func (n Name) String() string { return n.Flag }

// With returns the name with a placeholder after its flag, as in "--identity FILE".
func (n Name) With(placeholder string) Name {
	return Name{Flag: n.Flag + " " + placeholder, Field: n.Field}
}

// These options are read before a job is defined, so job.Definition does not declare them.
var (
	Identity  = Name{"--identity", "Job.Identities"}
	SlurpFile = Name{"--slurpfile", "Job.VarInputs"}
)

// An Error is an error whose message names options.
type Error struct {
	format string
	args   []any
	worded error // what fmt.Errorf makes of them
}

// Errorf is fmt.Errorf for a message that has a Name among its arguments.
func Errorf(format string, args ...any) error {
	return &Error{format: format, args: args, worded: fmt.Errorf(format, args...)}
}

// Error words the options as flags.
func (e *Error) Error() string { return e.worded.Error() }
func (e *Error) Unwrap() error { return e.worded }

// InFields returns the message of err with every option that it carries worded as a field. All other
// text stays as it is, even a file name that looks like a flag.
func InFields(err error) string {
	carrier, found := errors.AsType[*Error](err)
	if !found {
		return err.Error()
	}
	args := slices.Clone(carrier.args)
	for i, arg := range args {
		switch arg := arg.(type) {
		case Name:
			args[i] = arg.Field
		case error:
			args[i] = errors.New(InFields(arg))
		}
	}
	// The errors that wrap the carrier have put their own words around its message.
	return strings.Replace(err.Error(), carrier.Error(), fmt.Errorf(carrier.format, args...).Error(), 1)
}

package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"golang.org/x/text/width"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/job"
	"github.com/weir-streams/weir/internal/jq"
)

const (
	statusFalsy    = 1
	statusUsage    = 2 // or I/O
	statusCompile  = 3
	statusNoOutput = 4
	statusBadInput = 5
	statusSignal   = 128 // plus the signal's number
	statusPipe     = statusSignal + 13
)

// How many characters of users' text a message shows.
const (
	messageLimit = 1000
	recordLimit  = 200
	caretContext = 60 // on each side
)

// An exitStatus ends a command with no message.
type exitStatus int

func (s exitStatus) Error() string { return "exit status " + strconv.Itoa(int(s)) }

// WithStatus returns an error that is reported as err is, but ends the command with status. It
// is for failures that arrive without their type, such as a remote worker's.
func WithStatus(err error, status int) error { return &statusError{err, status} }

type statusError struct {
	error
	status int
}

func (e *statusError) Unwrap() error { return e.error }

// An advisedError has lines to print below its message.
type advisedError struct {
	error
	advice []string
}

func (e *advisedError) Unwrap() error { return e.error }

// WithAdvice returns err, which must not be nil, with lines to print below its message.
func WithAdvice(err error, advice ...string) error { return &advisedError{err, advice} }

func adviceOf(err error) []string {
	if e, ok := errors.AsType[*advisedError](err); ok {
		return append(adviceOf(e.error), e.advice...)
	}
	return nil
}

func statusOf(err error) int {
	if e, ok := errors.AsType[exitStatus](err); ok {
		return int(e)
	}
	if e, ok := errors.AsType[*statusError](err); ok {
		return e.status
	}
	if e, ok := errors.AsType[*jq.Halt](err); ok {
		return e.Code
	}
	if e, ok := errors.AsType[signalError](err); ok {
		return statusSignal + int(e)
	}
	if e, ok := errors.AsType[*fault.InputError](err); ok && e.Corrupt {
		return statusBadInput
	}
	switch {
	case err == nil:
		return 0
	case errors.Is(err, job.ErrFalsy):
		return statusFalsy
	case errors.Is(err, job.ErrNoResult):
		return statusNoOutput
	case isClosedStdout(err):
		return statusPipe
	case errors.As(err, new(*jq.CompileError)):
		return statusCompile
	case errors.As(err, new(*fault.RecordError)), errors.As(err, new(*fault.GateError)):
		return statusBadInput
	}
	return statusUsage
}

func isClosedStdout(err error) bool {
	e, ok := errors.AsType[*fault.OutputError](err)
	return ok && e.Name == job.Stdout && isBrokenPipe(err)
}

// report prints err, unless it speaks for itself, and returns the exit status.
func (e *Env) report(err error) int {
	if lines := describe(err); len(lines) > 0 {
		fmt.Fprintf(e.Stderr, "%s: %s\n", e.name, strings.Join(lines, "\n  "))
	}
	return statusOf(err)
}

// Note prints one line on standard error, after the binary's name, with any control characters
// made harmless.
func (e *Env) Note(text string) {
	fmt.Fprintf(e.Stderr, "%s: %s\n", e.name, harmless(text, messageLimit))
}

// Notef is Note with a format.
func (e *Env) Notef(format string, args ...any) { e.Note(fmt.Sprintf(format, args...)) }

// describe returns the lines of an error's message.
func describe(err error) []string {
	if err == nil {
		return nil
	}
	var lines []string
	for _, line := range adviceOf(err) {
		lines = append(lines, harmless(line, messageLimit))
	}
	// These need no words, unless there is something to say of the outputs.
	if errors.As(err, new(exitStatus)) || errors.As(err, new(*jq.Halt)) || errors.As(err, new(signalError)) || isClosedStdout(err) {
		if lines == nil {
			return nil
		}
	}
	if bad, ok := errors.AsType[*jq.CompileError](err); ok {
		return append(describeCompile(bad), lines...)
	}
	head := []string{harmless(err.Error(), messageLimit)}
	if bad, ok := errors.AsType[*fault.RecordError](err); ok {
		if len(bad.Record) > 0 {
			head = append(head, showRecord(bad))
		}
		if bad.Tee != "" {
			head = append(head, "in the program of the --tee to "+harmless(bad.Tee, messageLimit))
		}
	}
	return append(head, lines...)
}

// showRecord returns the start of a record on one line.
func showRecord(bad *fault.RecordError) string {
	text, cut := bad.Record, bad.Cut
	if enough := 64 * recordLimit; len(text) > enough {
		text, cut = text[:enough], true
	}
	var joined []string
	for line := range strings.Lines(string(text)) {
		joined = append(joined, strings.Trim(line, " \t\r\n"))
	}
	shown := harmless(strings.Join(joined, " "), recordLimit)
	if cut && !strings.HasSuffix(shown, "…") {
		shown += "…"
	}
	return shown
}

func describeCompile(bad *jq.CompileError) []string {
	file := cmp.Or(bad.File, "<program>")
	line, column := bad.Position()
	if line == 0 {
		return []string{harmless(file+": "+bad.Message, messageLimit)}
	}
	before, after := bad.Source[:bad.Offset], bad.Source[bad.Offset:]
	if strings.TrimSpace(after) == "" { // point just past the program, not at a blank line
		before, after = strings.TrimRight(before, " \t\r\n"), ""
	}
	left := []rune(before[strings.LastIndexByte(before, '\n')+1:])
	head := harmless(fmt.Sprintf("%s:%d:%d: %s", file, line, column, bad.Message), messageLimit)

	if len(left) > caretContext {
		left = append([]rune{'…'}, left[len(left)-caretContext:]...)
	}
	after, _, _ = strings.Cut(after, "\n")
	before = harmless(strings.ReplaceAll(string(left), "\t", " "), messageLimit)
	after = harmless(strings.ReplaceAll(strings.TrimSuffix(after, "\r"), "\t", " "), caretContext)
	return []string{head, before + after, strings.Repeat(" ", columns(before)) + "^"}
}

// columns returns how wide a terminal shows s.
func columns(s string) (n int) {
	for _, r := range s {
		switch kind := width.LookupRune(r).Kind(); {
		case unicode.In(r, unicode.Mn, unicode.Me):
		case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
			n += 2
		default:
			n++
		}
	}
	return n
}

// harmless returns at most limit characters of s, with escapes in place of whatever a terminal
// would obey or hide.
func harmless(s string, limit int) string {
	var b strings.Builder
	for ; s != "" && limit > 0; limit-- {
		r, size := utf8.DecodeRuneInString(s)
		if unicode.IsGraphic(r) && (r != utf8.RuneError || size > 1) {
			b.WriteRune(r)
		} else {
			quoted := strconv.Quote(s[:size])
			b.WriteString(quoted[1 : len(quoted)-1])
		}
		s = s[size:]
	}
	if s != "" {
		b.WriteRune('…')
	}
	return b.String()
}

// count returns "1 record" or "12,000 records".
func count(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(n) + " " + noun
}

package syntax

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// An Error is a fault in a program's text.
type Error struct {
	File    string // the module; empty for the program itself
	Source  string
	Offset  int // in Source, or -1
	Message string
	// Undefined is the function that the program calls and nothing defines, such as "size/0", or "".
	Undefined string
}

func (e *Error) Error() string { return e.Message }

// Position returns the line and the column, in characters, of the fault. Both count from 1, and are 0
// if it has no place. A fault at the end lies just past the last token, and not on a blank line.
func (e *Error) Position() (line, column int) {
	if e.Offset < 0 || e.Offset > len(e.Source) {
		return 0, 0
	}
	before := e.Source[:e.Offset]
	if strings.TrimSpace(e.Source[e.Offset:]) == "" {
		before = strings.TrimRight(before, " \t\r\n")
	}
	return 1 + strings.Count(before, "\n"), 1 + utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:])
}

// A scope is the innermost of a chain of names. Variables keep their $, labels start
// with *, and functions end in their number of arguments.
type scope struct {
	outer  *scope
	name   string
	symbol *Symbol
	fixed  *Node // instead of symbol: a variable whose value is known
	used   bool
}

func (s *scope) with(name string, symbol *Symbol) *scope {
	return &scope{outer: s, name: name, symbol: symbol}
}

func (s *scope) find(name string) *scope {
	for ; s != nil; s = s.outer {
		if s.name == name {
			s.used = true
			return s
		}
	}
	return nil
}

func signature(name string, arity int) string { return fmt.Sprintf("%s/%d", name, arity) }

// failAt notes the first fault, placed at the first use of token.
func (c *converter) failAt(token, format string, args ...any) *Node {
	if c.err == nil {
		offset := -1
		if token != "" {
			offset = findToken(c.source, token, 0)
		}
		c.err = &Error{File: c.file, Source: c.source, Offset: offset, Message: fmt.Sprintf(format, args...)}
	}
	return New(Identity)
}

// findToken returns the offset of a name in a valid program, from an offset on, or -1.
// The parser keeps no positions, so it is asked instead: a stray byte put before the
// name is a syntax error unless it lands in a string or a comment.
func findToken(source, name string, from int) int {
	inName := func(i int) bool {
		if i < 0 || i >= len(source) {
			return false
		}
		c := source[i]
		return c == '_' || c-'0' < 10 || c|0x20-'a' < 26
	}
	for {
		n := strings.Index(source[from:], name)
		if n < 0 {
			return -1
		}
		at := from + n
		from = at + len(name)
		continues := inName(at) && (inName(at-1) || at > 0 && strings.Contains(".$", source[at-1:at]))
		if !continues && !inName(from) && !parses(source[:at]+"`"+source[at:]) {
			return at
		}
	}
}

// Package flags is the table of a job's flags, and the parser that reads a command line by it. Each
// flag is described once; parsing, help, shell completion and the manual page all read that description.
package flags

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/weir-streams/weir/internal/nearest"
	"github.com/weir-streams/weir/internal/option/markup"
)

// A Flag describes one flag, for the parser and for every kind of help.
type Flag struct {
	Name  string // without the dashes
	Short byte   // 0 if it has none
	// Values names the values that follow the flag, with spaces between. Shells complete FILE and
	// OUT as paths and DIR as a folder. A list such as "gzip|zstd" allows only those words.
	Values string
	// Optional says that the flag's one value may be missing at the end of the line, and is then "".
	Optional bool
	// Help is a phrase in lower case, and Detail the sentences that only the reference adds to it.
	// Both may have Markdown's code spans and links.
	Help, Detail string

	// Set is called, in order, for each use of the flag.
	Set func(values []string) error
	// Rest, if set, receives the operands that follow the flag, except the command's first.
	Rest func(operand string) error

	// Refusal, if set, says why this command cannot take a flag that others do. No help shows the flag.
	Refusal string
}

// Spelling returns the flag as help shows it, such as "-o, --output OUT".
func (f Flag) Spelling() string {
	s := strings.TrimSpace("--" + f.Name + " " + f.Values)
	if f.Optional {
		s = "--" + f.Name + " [" + f.Values + "]"
	}
	if f.Short != 0 {
		s = fmt.Sprintf("-%c, %s", f.Short, s)
	}
	return s
}

// PlainHelp returns Help for a terminal.
func (f Flag) PlainHelp() string { return markup.Plain(f.Help) }

// Forms returns the ways to type the flag, such as -o and --output.
func (f Flag) Forms() []string {
	if f.Short == 0 {
		return []string{"--" + f.Name}
	}
	return []string{"-" + string(f.Short), "--" + f.Name}
}

// A Group is flags under one heading.
type Group struct {
	Title string
	Flags []Flag
}

// Only returns the groups with just the named flags. It panics if a name is not among them.
func Only(groups []Group, names ...string) []Group {
	var kept []Group
	found := 0
	for _, g := range groups {
		g.Flags = slices.DeleteFunc(slices.Clone(g.Flags), func(f Flag) bool { return !slices.Contains(names, f.Name) })
		if len(g.Flags) > 0 {
			kept = append(kept, g)
			found += len(g.Flags)
		}
	}
	if found != len(names) {
		panic(fmt.Sprintf("flags: only %d of the flags %q exist", found, names))
	}
	return kept
}

// Offered returns the groups without the flags that are refused.
func Offered(groups []Group) (kept []Group) {
	for _, g := range groups {
		g.Flags = slices.DeleteFunc(slices.Clone(g.Flags), func(f Flag) bool { return f.Refusal != "" })
		if len(g.Flags) > 0 {
			kept = append(kept, g)
		}
	}
	return kept
}

// All returns the flags of all the groups.
func All(groups []Group) []Flag {
	var flags []Flag
	for _, g := range groups {
		flags = append(flags, g.Flags...)
	}
	return flags
}

// Choices returns the words that a value allows, or nil if it allows any.
func Choices(value string) []string {
	if !strings.Contains(value, "|") {
		return nil
	}
	return strings.Split(value, "|")
}

// An ArgumentError is a mistake in the command line itself, for which --help is the advice.
type ArgumentError struct{ message string }

func (e *ArgumentError) Error() string { return e.message }

// Usagef returns an error about the command line. It ends the command with status 2 and a
// pointer to its help.
func Usagef(format string, args ...any) error {
	return &ArgumentError{fmt.Sprintf(format, args...)}
}

// A PrintRequest from a Flag.Set ends parsing, so that its text is printed in place of a run.
type PrintRequest string

func (p PrintRequest) Error() string { return string(p) }

// A parser reads a command line by jq's rules: flags may come anywhere, short ones may be
// clustered, and a value is the next argument whatever it looks like. Beyond jq, a long flag's
// first value may follow "=".
type parser struct {
	flags    []Flag
	args     []string // not yet read
	operands []string
	rest     func(string) error
}

// Parse calls the Set of each flag in args, and returns the operands.
func Parse(groups []Group, args []string) (operands []string, err error) {
	p := parser{flags: All(groups), args: args}
	for flagsEnded := false; len(p.args) > 0 && err == nil; {
		arg := p.args[0]
		p.args = p.args[1:]
		switch {
		case flagsEnded || !looksLikeFlag(arg):
			err = p.operand(arg)
		case arg == "--":
			flagsEnded = true
		case arg[1] == '-':
			err = p.long(arg[2:])
		default:
			err = p.cluster(arg)
		}
	}
	return p.operands, err
}

// looksLikeFlag leaves "-" and programs such as "-1" and "-.a" to be operands.
func looksLikeFlag(arg string) bool {
	if len(arg) < 2 || arg[0] != '-' {
		return false
	}
	lower := arg[1] | 0x20
	return arg[1] == '-' || 'a' <= lower && lower <= 'z'
}

func (p *parser) operand(arg string) error {
	if p.rest != nil && len(p.operands) > 0 {
		return p.rest(arg)
	}
	p.operands = append(p.operands, arg)
	return nil
}

func (p *parser) long(arg string) error {
	name, attached, hasValue := strings.Cut(arg, "=")
	i := slices.IndexFunc(p.flags, func(f Flag) bool { return f.Name == name })
	switch {
	case i < 0:
		return Usagef("unknown flag --%s%s", name, p.suggest(name))
	case !hasValue:
		return p.apply(p.flags[i], "--"+name, nil)
	case p.flags[i].Values == "":
		return Usagef("--%s takes no value", name)
	}
	return p.apply(p.flags[i], "--"+name, []string{attached})
}

// suggest names the flags that differ from an unknown one only in their ending, or else the nearest one.
func (p *parser) suggest(name string) string {
	var offered, near []string
	for _, f := range p.flags {
		if f.Refusal != "" {
			continue
		}
		offered = append(offered, f.Name)
		if len(name) > 2 && (strings.HasPrefix(f.Name, name) || strings.HasPrefix(name, f.Name)) {
			near = append(near, "--"+f.Name)
		}
	}
	if closest := nearest.Name(name, offered); closest != "" && !slices.Contains(near, "--"+closest) {
		near = []string{"--" + closest}
	}
	if near == nil {
		return ""
	}
	return "; did you mean " + strings.Join(near, " or ") + "?"
}

func (p *parser) cluster(arg string) error {
	if slices.ContainsFunc(p.flags, func(f Flag) bool { return f.Name == arg[1:] && f.Short != arg[1] }) {
		return Usagef("unknown flag %s; did you mean -%[1]s?", arg)
	}
	for at := 1; at < len(arg); at++ {
		i := slices.IndexFunc(p.flags, func(f Flag) bool { return f.Short == arg[at] })
		if i < 0 {
			r, _ := utf8.DecodeRuneInString(arg[at:])
			if len(arg) > 2 && len(p.operands) == 0 {
				return Usagef("unknown flag -%c in %s; put -- before a program that begins with a minus", r, arg)
			}
			return Usagef("unknown flag -%c", r)
		}
		f, spelling := p.flags[i], "-"+arg[at:at+1]
		if f.Values != "" && at+1 < len(arg) {
			return p.apply(f, spelling, []string{arg[at+1:]})
		}
		if err := p.apply(f, spelling, nil); err != nil {
			return err
		}
	}
	return nil
}

// apply completes a flag's values from the arguments and hands them over.
func (p *parser) apply(f Flag, spelling string, values []string) error {
	if f.Refusal != "" {
		return Usagef("%s is refused: %s", spelling, f.Refusal)
	}
	names := strings.Fields(f.Values)
	missing := len(names) - len(values)
	switch {
	case missing <= len(p.args):
	case f.Optional:
		p.args = []string{""}
	default:
		return Usagef("%s must be followed by %s", spelling, f.Values)
	}
	values, p.args = append(values, p.args[:missing]...), p.args[missing:]
	for i, name := range names {
		if allowed := Choices(name); allowed != nil && !slices.Contains(allowed, values[i]) {
			return Usagef("%s: %q is not one of %s", spelling, values[i], strings.Join(allowed, ", "))
		}
	}
	if f.Rest != nil {
		p.rest = f.Rest
	}
	if f.Set == nil {
		return nil
	}
	err := f.Set(values)
	if err == nil || errors.As(err, new(PrintRequest)) {
		return err
	}
	return Usagef("%s: %v", spelling, err)
}

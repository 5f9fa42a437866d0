// Package jq compiles and runs programs in the language of jq 1.8.
//
// Each [Machine] compiles the program to closures of its own, so a closure can hold its
// variables and scratch space in captured cells, and running allocates nothing. An
// expression with at most one output is a plain function; one with more is a function
// that calls its continuation, which is fixed when it is compiled. See compile.go.
package jq

import (
	"fmt"
	"strings"

	"github.com/weir-streams/weir/internal/jq/builtin"
	"github.com/weir-streams/weir/internal/jq/syntax"
	"github.com/weir-streams/weir/internal/jq/value"
)

// Options say what a program can see besides its input.
type Options struct {
	Named []value.Member // variables, also in $ARGS.named
	Files []*File        // give their values to the variables in Named that have their names
	// Recompiled says that the program will be compiled again, after the Files have been read, with other
	// arrays or objects in its variables.
	Recompiled bool
	Positional []value.Value // $ARGS.positional
	Env        []string      // NAME=value pairs for $ENV and env
	Modules    bool          // whether import, include and modulemeta may read files
	Search     []string      // where modules are; nil is jq's default
	NoHomeFile bool          // leave out the definitions in ~/.jq, which otherwise come with Modules
	Dir        string        // the folder of the program's file
	RunsOnce   bool          // as under -n, so that only results that are needed in a loop are worth saving
}

// A CompileError is a fault in a program's text.
type CompileError = syntax.Error

// An Error is an error that the program did not catch.
type Error = value.Error

// A Halt is the result of halt or halt_error.
type Halt struct {
	Code    int
	Message []byte       // for standard error, as it is
	Value   *value.Value // the input of halt_error, kept; nil for halt
}

func (h *Halt) Error() string { return fmt.Sprintf("halted with status %d", h.Code) }

// A Program is checked and ready to run. Any number of goroutines may use it.
type Program struct {
	options Options
	config  syntax.Config
	root    *syntax.Node
	// dependencies are found before the filters of an Index leave the tree.
	dependencies []string

	reads    bool // it calls input or inputs
	halts    bool
	usesLine bool
}

// Compile checks a program. Its error is a *[CompileError].
func Compile(source string, o Options) (*Program, error) {
	if o.Search == nil {
		o.Search = []string{"~/.jq", "$ORIGIN/../lib/jq", "$ORIGIN/../lib"}
	}
	p := &Program{options: o}
	p.config = syntax.Config{IsBuiltin: isBuiltin, Global: p.global, Modules: o.Modules, Search: o.Search, Dir: o.Dir}
	p.config.HomeFile = o.Modules && !o.NoHomeFile
	root, modules, err := p.config.Parse(source)
	if err != nil {
		return nil, err
	}
	p.root, p.dependencies = root, modules
	root.Inspect(p.noteEnvironment)
	p.root.Inspect(p.noteEffects)
	if len(o.Files) > 0 {
		findJoins(p.root, o.Recompiled)
		p.noteFileNeeds()
	}
	markInvariants(p.root, !o.RunsOnce)
	return p, nil
}

// Stateful reports whether the program reads input by itself or halts, and so must see
// the records in order, on one Machine.
func (p *Program) Stateful() bool { return p.reads || p.halts }

// Reads reports whether the program calls input or inputs.
func (p *Program) Reads() bool { return p.reads }

// Halts reports whether the program calls halt or halt_error.
func (p *Program) Halts() bool { return p.halts }

// UsesLine reports whether the program calls input_line_number.
func (p *Program) UsesLine() bool { return p.usesLine }

// Dependencies returns what the results depend on besides the program's text, its arguments
// and its input: the text of each module, and each environment variable that it may read.
func (p *Program) Dependencies() []string { return p.dependencies }

func (p *Program) noteEnvironment(n *syntax.Node) bool {
	var used value.Value
	switch {
	case n.Op == syntax.Index && callsBuiltin(n.Args[0], "env") && n.Args[1].Op == syntax.Const:
		used, _ = new(value.Arena).Index(p.environment(), n.Args[1].Value)
	case callsBuiltin(n, "env"):
		used = p.environment()
	default:
		return true
	}
	p.dependencies = append(p.dependencies, string(value.AppendJSON(nil, used)))
	return false
}

func (p *Program) noteEffects(n *syntax.Node) bool {
	if n.Op != syntax.Call || n.Symbol != nil {
		return true
	}
	switch n.Name {
	case "input", "inputs":
		p.reads = true
	case "halt", "halt_error":
		p.halts = true
	case "input_line_number":
		p.usesLine = true
	}
	return true
}

func isBuiltin(name string, arity int) bool {
	_, ok := findNative(name, arity)
	return ok || builtin.Lookup(name, arity) != nil
}

// global returns what gives a variable that the program does not set, or nil.
func (p *Program) global(name string) *syntax.Node {
	named := value.ObjectOf(p.options.Named...)
	if name == "ARGS" {
		var members []*syntax.Node
		for c := named.Children(); c.Next(); {
			name := c.Key(new(value.Arena))
			members = append(members, syntax.Text(name), p.named(name, c.Value()))
		}
		return syntax.ObjectOf(syntax.Text("positional"), syntax.Constant(value.ArrayOf(p.options.Positional)), syntax.Text("named"), syntax.ObjectOf(members...))
	}
	if v, ok := new(value.Arena).Get(named, name); ok {
		return p.named(name, v)
	}
	return nil
}

func (p *Program) named(name string, v value.Value) *syntax.Node {
	for _, f := range p.options.Files {
		if f.Name == name {
			return &syntax.Node{Op: syntax.Lookup, Name: lookupArray, Operation: f, Value: value.Constant(name)}
		}
	}
	return syntax.Constant(v)
}

func (p *Program) environment() value.Value {
	members := make([]value.Member, len(p.options.Env))
	for i, pair := range p.options.Env {
		name, text, _ := strings.Cut(strings.ToValidUTF8(pair, "\ufffd"), "=")
		members[i] = value.Member{Key: name, Value: value.String(text)}
	}
	return value.ObjectOf(members...)
}

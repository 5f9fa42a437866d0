package jq

import (
	"maps"
	"slices"

	"github.com/weir-streams/weir/internal/jq/syntax"
)

// This file finds out what becomes of a program that reads records by itself, when it is stopped between
// two records and run again on the rest, as it is for each period.

// Streams reports whether the program takes all records in turn before it does anything else, as
// inputs | f and foreach inputs as $r (…) | f do. Stopped at a read, such a program can go on in another
// Machine, which needs at most the state of that foreach: see [Carry].
func (p *Program) Streams() bool {
	_, streams := p.leadingFold()
	return streams
}

// Folds reports whether the program Streams by way of a foreach, and so has a state to carry.
func (p *Program) Folds() bool {
	fold, streams := p.leadingFold()
	return streams && fold != nil
}

func (p *Program) leadingFold() (fold *syntax.Node, streams bool) {
	f := streamFinder{traitFinder: traitFinder{map[*syntax.Node]traits{}, map[*syntax.Node]*syntax.Node{}, map[*syntax.Symbol]bool{}}}
	streams = f.leads(p.root, nil)
	return f.fold, streams
}

// A callScope says what the parameters of the functions around a node have been given.
type callScope map[*syntax.Symbol]argumentOf

type argumentOf struct {
	node  *syntax.Node
	outer callScope
}

// enter returns the body of what the call n runs, with its arguments, unless it is a builtin or recursive.
func (args callScope) enter(n *syntax.Node) (*syntax.Node, callScope, bool) {
	if n.Op != syntax.Call || n.Symbol == nil || n.Symbol.Recursive {
		return nil, nil, false
	}
	if n.Symbol.Body == nil {
		arg, known := args[n.Symbol]
		return arg.node, arg.outer, known
	}
	inner := callScope{}
	maps.Copy(inner, args)
	for i, param := range n.Symbol.Params {
		inner[param] = argumentOf{n.Args[i], args}
	}
	return n.Symbol.Body, inner, true
}

// calls reports whether running any of the nodes may call one of the builtins.
func (args callScope) calls(builtins []string, nodes ...*syntax.Node) (found bool) {
	for _, n := range nodes {
		n.Inspect(func(n *syntax.Node) bool {
			arg, isParameter := args[n.Symbol]
			found = found || callsBuiltin(n, builtins...) || isParameter && n.Op == syntax.Call && arg.outer.calls(builtins, arg.node)
			return !found
		})
	}
	return found
}

func (args callScope) read(nodes ...*syntax.Node) bool {
	return args.calls([]string{"input", "inputs"}, nodes...)
}

type streamFinder struct {
	traitFinder
	fold *syntax.Node
}

// leads reports whether n begins with inputs, and has no other read.
func (f *streamFinder) leads(n *syntax.Node, args callScope) bool {
	if body, inner, ok := args.enter(n); ok {
		return f.leads(body, inner)
	}
	switch n.Op {
	case syntax.Call:
		return callsBuiltin(n, "inputs")
	case syntax.Pipe:
		if !args.read(n.Args[0]) { // such as a variable that is set for all records
			return f.isSettled(n.Args[0]) && f.leads(n.Args[1], args)
		}
	case syntax.Foreach:
		if f.fold != nil || !f.isSettled(n.Args[1]) {
			return false
		}
		f.fold = n
	case syntax.Index:
		if !f.isSettled(n.Args[1]) {
			return false
		}
	case syntax.Define, syntax.Scope, syntax.Store, syntax.Comma, syntax.Iterate:
	default:
		return false
	}
	return !args.read(n.Args[1:]...) && f.leads(n.Args[0], args)
}

// isSettled reports whether running n once more in each period goes unnoticed.
func (f *streamFinder) isSettled(n *syntax.Node) bool {
	t := f.of(n)
	return !t.several && !t.timeSensitive
}

// Summarizes reports whether the program gathers all the records that it reads before it gives anything
// of them, as [inputs] and reduce inputs do. Its results for a period are then a summary of that period.
// null says that it runs once, and not on each record.
func (p *Program) Summarizes(null bool) bool { return summarizes(p.root, nil, null) }

// summarizes is told whether n runs only once. If so, it may also take just the first few records.
func summarizes(n *syntax.Node, args callScope, once bool) bool {
	if !args.read(n) {
		return true
	}
	if body, inner, ok := args.enter(n); ok {
		return summarizes(body, inner, once)
	}
	switch {
	case n.Op == syntax.Array, n.Op == syntax.Reduce, takesFew(n), callsBuiltin(n, "add", "last", "any", "all", "IN", "INDEX"):
		whole := !args.calls([]string{"input"}, n)
		n.Inspect(func(part *syntax.Node) bool {
			whole = whole && (once || !takesFew(part) || !args.read(part))
			return whole
		})
		return whole
	case n.Op == syntax.Call, n.Op == syntax.Foreach:
		return false
	}
	// Only what comes first is sure to run once.
	once = once && (n.Op == syntax.Define || n.Op == syntax.Scope || n.Op == syntax.Pipe || n.Op == syntax.Store)
	return !slices.ContainsFunc(n.Args, func(arg *syntax.Node) bool { return !summarizes(arg, args, once && arg == n.Args[0]) })
}

func takesFew(n *syntax.Node) bool { return callsBuiltin(n, "first", "limit", "nth", "isempty") }

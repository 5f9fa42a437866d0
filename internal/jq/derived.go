package jq

import (
	"slices"

	"github.com/weir-streams/weir/internal/jq/syntax"
	"github.com/weir-streams/weir/internal/jq/value"
)

type node = *syntax.Node

func self() node                          { return syntax.New(syntax.Identity) }
func null() node                          { return syntax.Constant(value.Value{}) }
func number(i int64) node                 { return syntax.Constant(value.Int(i)) }
func element(i int64) node                { return syntax.New(syntax.Index, self(), number(i)) }
func each() node                          { return syntax.New(syntax.Iterate, self()) }
func collect(stages ...node) node         { return syntax.New(syntax.Array, syntax.Chain(stages...)) }
func call(name string, args ...node) node { return syntax.Builtin(name, args...) }
func operate(op string, left, right node) node {
	return syntax.Operator(syntax.Binary, op, left, right)
}

func rewrite(name, arities string, f func(args []node) node) composition {
	return composition{name, arities, f}
}

// derived lists the builtins that are compositions of others.
func derived() []composition {
	chain := syntax.Chain
	list := []composition{
		rewrite("map", "1", func(a []node) node { return collect(each(), a[0]) }),
		rewrite("map_values", "1", func(a []node) node { return syntax.Operator(syntax.Assign, "|=", each(), a[0]) }),
		rewrite("with_entries", "1", func(a []node) node { return chain(collect(call("to_entries"), each(), a[0]), call("from_entries")) }),
		rewrite("recurse", "2", func(a []node) node { return call("recurse", chain(a[0], call("select", a[1]))) }),
		rewrite("paths", "01", func(a []node) node {
			everything := call("recurse")
			if len(a) > 0 {
				everything = chain(everything, call("select", a[0]))
			}
			return chain(call("path", everything), call("select", operate("!=", self(), syntax.Constant(value.ArrayOf(nil)))))
		}),
		rewrite("first", "0", func([]node) node { return element(0) }),
		rewrite("last", "0", func([]node) node { return element(-1) }),
		rewrite("nth", "1", func(a []node) node { return syntax.New(syntax.Index, self(), a[0]) }),
		rewrite("nth", "2", nth),
		rewrite("any", "12", func(a []node) node { return chain(noneOf(a, self()), call("not")) }),
		rewrite("all", "12", func(a []node) node { return noneOf(a, call("not")) }),
		rewrite("IN", "1", func(a []node) node { return call("any", operate("==", a[0], self()), self()) }),
		rewrite("IN", "2", func(a []node) node { return call("any", operate("==", a[0], a[1]), self()) }),
		rewrite("INDEX", "12", index),
		rewrite("JOIN", "234", join),
		rewrite("add", "1", func(a []node) node {
			return syntax.Fold(a[0], null(), func(v node) node { return operate("+", self(), v) })
		}),
		rewrite("combinations", "1", func(a []node) node {
			return syntax.Let(self(), func(in node) node { return chain(collect(call("range", a[0]), in), call("combinations")) })
		}),
		rewrite("finites", "0", func([]node) node { return call("select", call("isfinite")) }),
		rewrite("normals", "0", func([]node) node { return call("select", call("isnormal")) }),
		rewrite("debug", "1", func(a []node) node {
			return syntax.Let(collect(a[0], call("debug")), func(node) node { return self() })
		}),
		rewrite("match", "12", func(a []node) node { return matches("_match", a) }),
		rewrite("capture", "12", func(a []node) node { return matches("_capture", a) }),
		rewrite("scan", "12", func(a []node) node { return chain(call("_scan", withFlags(a)...), each()) }),
		rewrite("splits", "12", func(a []node) node { return chain(call("split", withFlags(a)...), each()) }),
	}
	for _, name := range []string{"sort_by", "group_by", "unique_by", "min_by", "max_by"} {
		list = append(list, rewrite(name, "1", func(a []node) node { return call("_"+name, collect(each(), collect(a[0]))) }))
	}
	return list
}

// matches iterates over the results of a search. One that plainly has no g flag has at most one.
func matches(search string, args []node) node {
	all := syntax.Chain(call(search, args...), each())
	pattern, flags := args[0], withFlags(args)[1]
	if pattern.Op == syntax.Const && pattern.Value.Kind() == value.KindString &&
		flags.Op == syntax.Const && !slices.Contains(flags.Value.AppendText(nil), 'g') {
		return call("first", all)
	}
	return all
}

func withFlags(args []node) []node {
	if len(args) == 1 {
		return []node{args[0], null()}
	}
	return args
}

// withSource supplies .[] to a builtin whose first of two arguments may be left out.
func withSource(args []node) (source, f node) {
	if len(args) == 1 {
		return each(), args[0]
	}
	return args[0], args[1]
}

// noneOf tests that no output of the condition, passed through then, is true.
func noneOf(args []node, then node) node {
	source, condition := withSource(args)
	return call("isempty", syntax.Chain(source, condition, call("select", then)))
}

func nth(args []node) node {
	return syntax.Let(args[0], func(n node) node {
		return syntax.New(syntax.If, operate("<", n, number(0)),
			call("error", syntax.Text("nth doesn't support negative indices")),
			call("first", call("skip", n, args[1])))
	})
}

func index(args []node) node {
	source, key := withSource(args)
	return syntax.Fold(source, syntax.Constant(value.ObjectOf()), func(row node) node {
		place := syntax.New(syntax.Index, self(), syntax.Chain(row, key, call("tostring")))
		return syntax.Operator(syntax.Assign, "=", place, row)
	})
}

func join(args []node) node {
	return syntax.Let(args[0], func(table node) node {
		source, key := withSource(args[1:])
		pairs := syntax.Chain(source, collect(syntax.New(syntax.Comma, self(), syntax.New(syntax.Index, table, key))))
		switch len(args) {
		case 2:
			return collect(pairs)
		case 4:
			return syntax.Chain(pairs, args[3])
		}
		return pairs
	})
}

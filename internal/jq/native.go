package jq

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/weir-streams/weir/internal/jq/builtin"
	"github.com/weir-streams/weir/internal/jq/syntax"
	"github.com/weir-streams/weir/internal/jq/value"
)

// A native is a builtin that takes filters, has several outputs, or needs the Machine.
// The rest are in package builtin.
type native struct {
	name    string
	arities string // a digit for each number of arguments that it takes
	paths   bool   // it can be part of a path expression
	compile compiler
}

// A composition is a native that stands for other builtins. It is a path expression if they make one.
type composition struct {
	name, arities string
	expand        func(args []*syntax.Node) *syntax.Node // uses each argument once
}

type compiler = func(m *Machine, args []*syntax.Node, s setting) code

// The tables are made on first use. They refer to the compiler, which refers to them, so init sets them.
var (
	natives      func() []native
	compositions func() []composition
)

func init() { natives, compositions = sync.OnceValue(primitives), sync.OnceValue(derived) }

func takes(arities string, arity int) bool {
	return arity < 10 && strings.IndexByte(arities, '0'+byte(arity)) >= 0
}

func findComposition(name string, arity int) (composition, bool) {
	for _, f := range compositions() {
		if f.name == name && takes(f.arities, arity) {
			return f, true
		}
	}
	return composition{}, false
}

func findNative(name string, arity int) (native, bool) {
	for _, f := range natives() {
		if f.name == name && takes(f.arities, arity) {
			return f, true
		}
	}
	f, ok := findComposition(name, arity)
	compile := func(m *Machine, args []*syntax.Node, s setting) code { return m.compile(f.expand(args), s) }
	return native{f.name, f.arities, true, compile}, ok
}

func primitives() []native {
	return []native{
		{"empty", "0", true, func(*Machine, []*syntax.Node, setting) code { return nothing() }},
		{"error", "01", false, computed((*Machine).raise)},
		{"select", "1", true, (*Machine).selection},
		{"recurse", "0", true, (*Machine).descend},
		{"recurse", "1", true, func(m *Machine, args []*syntax.Node, s setting) code {
			return m.loop(syntax.Constant(value.Bool(true)), args[0], s, verdict{}, verdict{output: true, goOn: true})
		}},
		{"while", "2", true, func(m *Machine, args []*syntax.Node, s setting) code {
			return m.loop(args[0], args[1], s, verdict{}, verdict{output: true, goOn: true})
		}},
		{"until", "2", true, func(m *Machine, args []*syntax.Node, s setting) code {
			return m.loop(args[0], args[1], s, verdict{goOn: true}, verdict{output: true})
		}},
		{"repeat", "1", true, (*Machine).repeat},
		{"range", "123", false, (*Machine).count},
		{"limit", "2", true, func(m *Machine, args []*syntax.Node, s setting) code { return m.counted("limit", args, s) }},
		{"skip", "2", true, func(m *Machine, args []*syntax.Node, s setting) code { return m.counted("skip", args, s) }},
		{"first", "1", true, func(m *Machine, args []*syntax.Node, s setting) code {
			source := m.compile(args[0], s.inPlace())
			return code{fresh: source.fresh && s.owned, one: source.first()}
		}},
		{"last", "1", true, (*Machine).last},
		{"isempty", "1", false, (*Machine).lacksOutput},
		{"walk", "1", false, (*Machine).walk},
		{"combinations", "0", false, (*Machine).combinations},
		{"sub", "23", false, func(m *Machine, args []*syntax.Node, s setting) code { return m.substitute(args, s, false) }},
		{"gsub", "23", false, func(m *Machine, args []*syntax.Node, s setting) code { return m.substitute(args, s, true) }},

		{"path", "1", false, (*Machine).path},
		{"getpath", "1", true, (*Machine).getpath},
		{"setpath", "2", false, (*Machine).setpath},
		{"delpaths", "1", false, (*Machine).delpaths},
		{"del", "1", false, (*Machine).del},
		{"pick", "1", false, (*Machine).pick},
		{"tostream", "0", false, (*Machine).toEvents},
		{"fromstream", "1", false, (*Machine).fromEvents},
		{"truncate_stream", "1", false, (*Machine).truncateEvents},

		{"nulls", "0", true, ofKind(value.KindNull, value.KindNull)},
		{"booleans", "0", true, ofKind(value.KindBool, value.KindBool)},
		{"numbers", "0", true, ofKind(value.KindNumber, value.KindNumber)},
		{"strings", "0", true, ofKind(value.KindString, value.KindString)},
		{"arrays", "0", true, ofKind(value.KindArray, value.KindArray)},
		{"objects", "0", true, ofKind(value.KindObject, value.KindObject)},
		{"iterables", "0", true, ofKind(value.KindArray, value.KindObject)},
		{"scalars", "0", true, ofKind(value.KindNull, value.KindString)},
		{"values", "0", true, ofKind(value.KindBool, value.KindObject)},

		{"input", "0", false, computed((*Machine).input)},
		{"inputs", "0", false, (*Machine).inputs},
		{"input_filename", "0", false, computed((*Machine).filename)},
		{"input_line_number", "0", false, computed((*Machine).lineNumber)},
		{"debug", "0", false, computed((*Machine).debug)},
		{"stderr", "0", false, computed((*Machine).stderr)},
		{"halt", "0", false, computed((*Machine).halt)},
		{"halt_error", "01", false, computed((*Machine).haltError)},
		{"modulemeta", "0", false, computed((*Machine).moduleMeta)},
		{"env", "0", false, fixedForRun((*Program).environment)},
		{"get_search_list", "0", false, fixedForRun((*Program).searchList)},
		{"get_jq_origin", "0", false, fixedForRun((*Program).origin)},
		{"get_prog_origin", "0", false, fixedForRun((*Program).folder)},
		{"builtins", "0", false, fixedForRun(builtinNames)},
		{"have_decnum", "0", false, fixedForRun(alwaysTrue)},
		{"have_literal_numbers", "0", false, fixedForRun(alwaysTrue)},
	}
}

// computed makes a native of a function of values.
func computed(f func(m *Machine, in value.Value, args []value.Value) (value.Value, error)) compiler {
	return func(m *Machine, args []*syntax.Node, s setting) code {
		return apply(m.operands(args, s), lastSlowest, func(in value.Value, args []value.Value) (value.Value, error) {
			return f(m, in, args)
		})
	}
}

// fixedForRun makes a native whose value is the same throughout a run.
func fixedForRun(f func(*Program) value.Value) compiler {
	return func(m *Machine, _ []*syntax.Node, _ setting) code {
		return constant(syntax.Constant(f(m.program)).Value)
	}
}

func alwaysTrue(*Program) value.Value { return value.Bool(true) }

func ofKind(least, most value.Kind) compiler {
	return func(_ *Machine, _ []*syntax.Node, s setting) code {
		return code{fresh: s.owned, one: func(in value.Value) (value.Value, error) {
			if k := plain(in).Kind(); k < least || k > most {
				return in, errEmpty
			}
			return in, nil
		}}
	}
}

func (m *Machine) raise(in value.Value, args []value.Value) (value.Value, error) {
	if len(args) > 0 {
		in = args[0]
	}
	return in, &value.Error{Value: in}
}

func builtinNames(*Program) value.Value {
	var items []value.Value
	for _, name := range Builtins() {
		items = append(items, value.String(name))
	}
	return value.ArrayOf(items)
}

// Builtins returns every builtin as NAME/ARITY, in sorted order.
func Builtins() []string {
	names := builtin.Names()
	add := func(name, arities string) {
		for _, arity := range arities {
			names = append(names, fmt.Sprintf("%s/%c", name, arity))
		}
	}
	for _, f := range natives() {
		add(f.name, f.arities)
	}
	for _, f := range compositions() {
		add(f.name, f.arities)
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name[0] == '_' })
}

package jq

import (
	"strings"

	"github.com/weir-streams/weir/internal/jq/syntax"
	"github.com/weir-streams/weir/internal/jq/value"
)

// A call is compiled in place, arguments and all, which makes functions free. Where that
// would not end, or would make too much code, it goes to a routine (routine.go) instead.
const inlineBudget = 20_000

// A function is a definition together with what its free names mean.
type function struct {
	*syntax.Symbol
	env      *binding
	routines map[variant]*routine
}

// A variant is a way to compile a function.
type variant struct {
	paths bool
	many  string // for each filter argument, whether it may have several outputs
}

// An argument is a filter that is compiled anew wherever its parameter is used.
type argument struct {
	node *syntax.Node
	env  *binding
}

func (m *Machine) call(n *syntax.Node, s setting) code {
	b := s.env.find(n.Symbol)
	switch {
	case b.argument != nil:
		s.env = b.argument.env
		return m.compile(b.argument.node, s)
	case b.slot != nil:
		return m.callParameter(b, s)
	case b.function.Recursive || m.nodes > inlineBudget:
		c := m.callRoutine(b.function, n.Args, s)
		if s.paths {
			return c
		}
		return owning(s, c)
	}
	env := b.function.env
	for i, param := range n.Symbol.Params {
		if n.Symbol.ByValue {
			actual := s.env.find(n.Args[i].Symbol)
			env = env.with(binding{symbol: param, cell: actual.cell, holders: actual.holders})
		} else {
			env = env.with(binding{symbol: param, argument: &argument{n.Args[i], s.env}})
		}
	}
	s.env = env
	return m.compile(n.Symbol.Body, s)
}

func (m *Machine) callParameter(b *binding, s setting) code {
	slot := b.slot
	if b.many {
		return code{many: func(next sink) sink {
			return func(in value.Value) error { return (*slot).routine(s.paths).each(in, nil, next) }
		}}
	}
	return code{one: func(in value.Value) (value.Value, error) { return (*slot).routine(s.paths).call(in, nil) }}
}

func (m *Machine) callRoutine(f *function, args []*syntax.Node, s setting) code {
	var actual arguments
	var many strings.Builder
	for _, arg := range args {
		if f.ByValue {
			actual.cells = append(actual.cells, s.env.find(arg.Symbol).cell)
			continue
		}
		slot, several := m.pass(arg, s.env)
		actual.slots = append(actual.slots, slot)
		many.WriteByte(map[bool]byte{true: 'y', false: 'n'}[several])
	}
	if self := s.tail; self != nil && self.of == f && f.ByValue {
		keeps := m.mustKeep(s, f.Body)
		return code{one: func(in value.Value) (value.Value, error) {
			if keeps {
				in = value.Keep(in)
			}
			return in, self.again(in, &actual)
		}}
	}
	r := m.routineOf(f, variant{s.paths, many.String()})
	if r.many {
		return code{many: func(next sink) sink {
			return func(in value.Value) error { return r.each(in, &actual, next) }
		}}
	}
	return code{one: func(in value.Value) (value.Value, error) { return r.call(in, &actual) }}
}

// pass returns where the thunk for a filter argument is, and whether it may have several outputs.
// A parameter that is only handed on keeps its thunk, so that recursion builds no chain of them.
func (m *Machine) pass(arg *syntax.Node, env *binding) (**thunk, bool) {
	if arg.Op == syntax.Call && arg.Symbol != nil {
		if b := env.find(arg.Symbol); b.slot != nil {
			return b.slot, b.many
		}
	}
	t := &thunk{m: m, argument: argument{arg, env}}
	return &t, t.routine(false).many
}

// routineOf returns a variant of f. A recursive call is first taken to have at most one output.
// If the body then proves to have more, all that was built on that guess is thrown away.
func (m *Machine) routineOf(f *function, v variant) *routine {
	if r := f.routines[v]; r != nil {
		return r
	}
	r := &routine{m: m, build: func(in *instance) code {
		in.of = f
		env := f.env
		for i, param := range f.Params {
			if f.ByValue {
				in.cells = append(in.cells, new(value.Value))
				env = env.with(binding{symbol: param, cell: in.cells[i], holders: m.holders})
			} else {
				in.slots = append(in.slots, new(*thunk))
				env = env.with(binding{symbol: param, slot: in.slots[i], many: v.many[i] == 'y'})
			}
		}
		return m.body(f.Body, setting{env: env, paths: v.paths, owned: !v.paths, tail: in})
	}}
	if f.routines == nil {
		f.routines = map[variant]*routine{}
	}
	f.routines[v] = r
	r.probe()
	if r.many {
		f.routines, r.idle = map[variant]*routine{v: r}, nil
	}
	return r
}

// A thunk is a filter argument that is called rather than compiled in place.
type thunk struct {
	argument
	m               *Machine
	values, asPaths *routine
}

func (t *thunk) routine(paths bool) *routine {
	r := &t.values
	if paths {
		r = &t.asPaths
	}
	if *r == nil {
		*r = t.m.routine(t.node, setting{env: t.env, paths: paths})
	}
	return *r
}

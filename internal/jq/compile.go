package jq

import (
	"github.com/weir-streams/weir/internal/jq/builtin"
	"github.com/weir-streams/weir/internal/jq/syntax"
	"github.com/weir-streams/weir/internal/jq/value"
)

// A setting is what compiling an expression must know of its surroundings.
type setting struct {
	env *binding
	// paths says that this is a path expression: Places flow instead of values.
	// A plain value among them is one that no path leads to.
	paths bool
	// owned says that the input is fresh, and that nothing uses it afterwards.
	owned bool
	// lend says that the code that follows reads no record, and keeps what it holds; see borrow.go.
	lend bool
	// drained says that every output will be asked for, unless there is an error.
	drained bool
	// tail is the running call that has nothing left to do after this expression.
	tail *instance
}

// part returns the setting of a subexpression about which nothing special is known.
func (s setting) part() setting { return setting{env: s.env, paths: s.paths} }

// inPlace returns the setting of a subexpression that is the last to use the input.
func (s setting) inPlace() setting { return setting{env: s.env, paths: s.paths, owned: s.owned} }

// A binding is the innermost of a chain that says what each symbol is in this copy of the code.
type binding struct {
	outer  *binding
	symbol *syntax.Symbol

	cell     *value.Value // a variable
	holders  int          // Machine.holders where the variable is set
	label    *label
	function *function
	argument *argument // a parameter of a function that is compiled in place
	slot     **thunk   // a parameter of a routine
	many     bool      // whether the filter in slot may have several outputs
}

func (b *binding) with(inner binding) *binding {
	inner.outer = b
	return &inner
}

// find returns the innermost binding of s, or nil.
func (b *binding) find(s *syntax.Symbol) *binding {
	for b != nil && b.symbol != s {
		b = b.outer
	}
	return b
}

func (m *Machine) compile(n *syntax.Node, s setting) code {
	c := m.translate(n, s)
	if n.Invariant != nil && c.one != nil && !s.paths {
		return m.sharing(n.Invariant, c.one)
	}
	return c
}

func (m *Machine) translate(n *syntax.Node, s setting) code {
	m.nodes++
	switch n.Op {
	case syntax.Identity:
		return code{one: identity, fresh: s.owned}
	case syntax.Pipe:
		return m.pipe(n, s)
	case syntax.Comma:
		return m.comma(n, s)
	case syntax.Index:
		return m.index(n, s)
	case syntax.Iterate:
		return m.iterate(n, s)
	case syntax.Alternative:
		return m.alternative(n, s)
	case syntax.If:
		return m.conditional(n, s)
	case syntax.Try:
		return m.try(n, s)
	case syntax.Scope:
		for _, v := range n.Vars {
			s.env = s.env.with(binding{symbol: v, cell: new(value.Value)})
		}
		return m.compile(n.Args[0], s)
	case syntax.Store:
		return m.store(n, s)
	case syntax.FirstPattern:
		return m.firstPattern(n, s)
	case syntax.Reduce:
		return m.reduce(n, s)
	case syntax.Foreach:
		return m.foreach(n, s)
	case syntax.Label:
		return m.label(n, s)
	case syntax.Define:
		s.env = s.env.with(binding{symbol: n.Symbol})
		s.env.function = &function{Symbol: n.Symbol, env: s.env}
		return m.compile(n.Args[0], s)
	case syntax.Call:
		if n.Symbol != nil {
			return m.call(n, s)
		}
		if f, ok := findNative(n.Name, len(n.Args)); ok && (f.paths || !s.paths) {
			return f.compile(m, n.Args, s)
		}
	}
	if s.paths {
		return m.offPath(n, s)
	}
	return m.compute(n, s)
}

// compute compiles the expressions that make new values, and so are never paths.
func (m *Machine) compute(n *syntax.Node, s setting) code {
	switch n.Op {
	case syntax.Const:
		return constant(value.Simplify(n.Value))
	case syntax.Var:
		return m.variable(s.env.find(n.Symbol))
	case syntax.Call:
		return m.builtin(n, s)
	case syntax.Binary:
		return m.binary(n, s)
	case syntax.And, syntax.Or:
		return m.logical(n, s)
	case syntax.Negate:
		return m.operand(n.Args[0], s).then(code{one: m.arena.Negate})
	case syntax.SliceKey:
		return apply(m.operands(n.Args, s), firstSlowest, func(_ value.Value, bounds []value.Value) (value.Value, error) {
			return m.arena.SliceKey(bounds[0], bounds[1]), nil
		})
	case syntax.Array:
		return m.array(n.Args[0], s)
	case syntax.Object:
		return m.object(n, s)
	case syntax.Interpolate:
		return m.interpolate(n, s)
	case syntax.Assign:
		return m.assign(n, s)
	case syntax.Lookup:
		return m.lookup(n, s)
	case syntax.Foreign:
		return m.foreign(n, s)
	case syntax.Break:
		target := s.env.find(n.Symbol).label
		return code{fresh: true, one: func(in value.Value) (value.Value, error) { return in, target }}
	}
	panic("jq: unknown kind of node")
}

// operand compiles a subexpression whose values are wanted even in a path expression.
func (m *Machine) operand(n *syntax.Node, s setting) code {
	return valueIn(s, m.compile(n, setting{env: s.env}))
}

func (m *Machine) operands(nodes []*syntax.Node, s setting) []code {
	codes := make([]code, len(nodes))
	for i, n := range nodes {
		codes[i] = m.operand(n, s)
	}
	return codes
}

func (m *Machine) builtin(n *syntax.Node, s setting) code {
	if test := builtin.Test(n.Name); test != nil {
		return code{one: test}
	}
	f, a := builtin.Lookup(n.Name, len(n.Args)), &m.arena
	fixed := make([]value.Value, len(n.Args))
	for i, arg := range n.Args {
		if arg.Op != syntax.Const {
			return apply(m.operands(n.Args, s), lastSlowest, func(in value.Value, args []value.Value) (value.Value, error) {
				return f(a, in, args)
			})
		}
		fixed[i] = value.Simplify(arg.Value)
	}
	return code{one: func(in value.Value) (value.Value, error) { return f(a, in, fixed) }}
}

func (m *Machine) pipe(n *syntax.Node, s setting) code {
	before := s
	before.tail, before.drained = nil, s.drained && !mayReach(s.env, isBreak, n.Args[1])
	before.lend = s.lend && !m.mayRead(s.env, n.Args[1])
	left := m.compile(n.Args[0], before)
	s.owned = left.fresh
	if left.one == nil {
		s.tail = nil
	}
	return left.then(m.compile(n.Args[1], s))
}

func (m *Machine) comma(n *syntax.Node, s setting) code {
	parts := make([]code, len(n.Args))
	for i, arg := range n.Args {
		part := s
		if i < len(parts)-1 {
			part.owned, part.tail = false, nil
		}
		parts[i] = m.compile(arg, part).freshIn(s)
	}
	return code{parts: parts, fresh: s.owned, many: func(next sink) sink {
		runs := make([]sink, len(parts))
		for i, part := range parts {
			runs[i] = part.into(next)
		}
		return func(in value.Value) error {
			for _, run := range runs {
				if err := run(in); err != nil {
					return err
				}
			}
			return m.tick() // a pipe of lists multiplies their outputs
		}
	}}
}

func (m *Machine) store(n *syntax.Node, s setting) code {
	source := valueIn(s, m.compile(n.Args[0], setting{env: s.env, lend: s.lend}))
	variable := s.env.find(n.Symbol)
	variable.holders = m.holders
	return storingOperand(n.Args[0], source, variable.cell, s)
}

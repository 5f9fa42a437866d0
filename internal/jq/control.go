package jq

import (
	"github.com/weir-streams/weir/internal/jq/syntax"
	"github.com/weir-streams/weir/internal/jq/value"
)

func (m *Machine) conditional(n *syntax.Node, s setting) code {
	test := m.operand(n.Args[0], s)
	if test.one == nil {
		s.owned, s.tail = mayOwnAfter(n.Args[0], test, s), nil
	}
	yes, no := m.compile(n.Args[1], s).freshIn(s), m.compile(n.Args[2], s).freshIn(s)
	if test.one == nil && s.owned {
		return chooseOwned(test, yes, no)
	}
	return choose(test, yes, no)
}

// chooseOwned is choose for an owned input and a test that may have several outputs.
func chooseOwned(test, yes, no code) code {
	verdict := new(value.Value)
	stored := code{one: func(value.Value) (value.Value, error) { return *verdict, nil }}
	return storingOwned(test, verdict).then(choose(stored, yes, no))
}

// choose runs yes or no on the input, for each output of test.
func choose(test, yes, no code) code {
	fresh := yes.fresh && no.fresh
	if t, y, n := test.one, yes.one, no.one; t != nil && y != nil && n != nil {
		return code{fresh: fresh, one: func(in value.Value) (value.Value, error) {
			switch v, err := t(in); {
			case err != nil:
				return v, err
			case v.Truthy():
				return y(in)
			}
			return n(in)
		}}
	}
	verdict := new(value.Value)
	return storing(test, verdict).then(code{fresh: fresh, many: func(next sink) sink {
		y, n := yes.into(next), no.into(next)
		return func(in value.Value) error {
			if verdict.Truthy() {
				return y(in)
			}
			return n(in)
		}
	}})
}

func (m *Machine) selection(args []*syntax.Node, s setting) code {
	test := m.operand(args[0], s)
	t := test.one
	if t == nil && mayOwnAfter(args[0], test, s) {
		return chooseOwned(test, code{one: identity, fresh: true}, nothing())
	}
	if t == nil {
		return choose(test, code{one: identity}, nothing())
	}
	return code{fresh: s.owned, one: func(in value.Value) (value.Value, error) {
		v, err := t(in)
		if err == nil && !v.Truthy() {
			err = errEmpty
		}
		return in, err
	}}
}

func nothing() code {
	return code{fresh: true, one: func(in value.Value) (value.Value, error) { return in, errEmpty }}
}

func (m *Machine) logical(n *syntax.Node, s setting) code {
	left, right := m.operand(n.Args[0], s), m.operand(n.Args[1], s)
	decisive := n.Op == syntax.Or
	if l, r := left.one, right.one; l != nil && r != nil {
		return code{one: func(in value.Value) (value.Value, error) {
			v, err := l(in)
			if err == nil && v.Truthy() != decisive {
				v, err = r(in)
			}
			return value.Bool(v.Truthy()), err
		}}
	}
	right = right.then(code{one: func(v value.Value) (value.Value, error) { return value.Bool(v.Truthy()), nil }})
	if decisive {
		return choose(left, constant(value.Bool(true)), right)
	}
	return choose(left, right, constant(value.Bool(false)))
}

func (m *Machine) alternative(n *syntax.Node, s setting) code {
	first, last := s.part(), s.inPlace()
	// In . // x, the right side runs only on null or false, which no edit can have changed.
	first.owned, last.tail = s.owned && n.Args[0].Op == syntax.Identity, s.tail
	left, right := m.compile(n.Args[0], first).freshIn(s), m.compile(n.Args[1], last).freshIn(s)
	if l, r := left.one, right.one; l != nil && r != nil {
		return code{fresh: s.owned, one: func(in value.Value) (value.Value, error) {
			v, err := l(in)
			if err == nil && !plain(v).Truthy() || isEmpty(err) {
				return r(in)
			}
			return v, err
		}}
	}
	return code{fresh: s.owned, many: func(next sink) sink {
		var found bool
		otherwise := right.into(next)
		run := left.into(func(v value.Value) error {
			if !plain(v).Truthy() {
				return nil
			}
			found = true
			return next(v)
		})
		return func(in value.Value) error {
			found = false
			if err := run(in); err != nil || found {
				return err
			}
			return otherwise(in)
		}
	}}
}

// caught returns what a handler sees of err, if it can be caught.
func caught(err error) (value.Value, bool) {
	switch e := err.(type) { //nolint:errorlint // the evaluator never wraps an error
	case *value.Error:
		return e.Value, true
	case *label:
		return value.ObjectOf(value.Member{Key: "__jq", Value: value.Int(0)}), true
	case noMoreInputs:
		return value.Constant("break"), true
	}
	return value.Value{}, false
}

func (m *Machine) try(n *syntax.Node, s setting) code {
	body, handler := m.compile(n.Args[0], s.inPlace()).freshIn(s), nothing()
	if len(n.Args) > 1 {
		handler = m.compile(n.Args[1], s.part()).freshIn(s)
	}
	if b, h := body.one, handler.one; b != nil && h != nil {
		return code{fresh: s.owned, one: func(in value.Value) (value.Value, error) {
			v, err := b(in)
			if message, ok := caught(err); ok {
				return h(message)
			}
			return v, err
		}}
	}
	return code{fresh: s.owned, many: func(next sink) sink {
		var later bool // the error arose after the body, and only passes through it
		handle := handler.into(next)
		run := body.into(func(v value.Value) error {
			err := next(v)
			later = err != nil
			return err
		})
		return func(in value.Value) error {
			later = false
			err := run(in)
			if message, ok := caught(err); ok && !later {
				return handle(message)
			}
			return err
		}
	}}
}

// firstPattern is ?//. As in jq, an error in all that follows also moves on to the next pattern.
func (m *Machine) firstPattern(n *syntax.Node, s setting) code {
	var cells []*value.Value
	for _, v := range n.Vars {
		cells = append(cells, s.env.find(v).cell)
	}
	var binders []code
	for _, arg := range n.Args {
		binders = append(binders, m.compile(arg, s.part()))
	}
	return code{many: func(next sink) sink {
		var runs []sink
		for _, b := range binders {
			runs = append(runs, b.into(next))
		}
		return func(in value.Value) (err error) {
			for _, run := range runs {
				for _, cell := range cells {
					*cell = value.Value{}
				}
				err = run(in)
				if _, ok := caught(err); !ok {
					break
				}
			}
			return err
		}
	}}
}

// A label is the error that break returns.
type label struct{ signal }

func (m *Machine) label(n *syntax.Node, s setting) code {
	exit := &label{signal{"break"}}
	body := m.compile(n.Args[0], setting{env: s.env.with(binding{symbol: n.Symbol, label: exit}), paths: s.paths, owned: s.owned, lend: s.lend})
	if f := body.one; f != nil {
		return code{fresh: body.fresh, one: func(in value.Value) (value.Value, error) {
			v, err := f(in)
			if is(err, exit) {
				err = errEmpty
			}
			return v, err
		}}
	}
	return code{fresh: body.fresh, many: func(next sink) sink { return until(exit, body.many(next)) }}
}

// until returns run with stop taken for a normal end.
func until(stop error, run sink) sink {
	return func(in value.Value) error {
		if err := run(in); !is(err, stop) {
			return err
		}
		return nil
	}
}

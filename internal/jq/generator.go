package jq

import (
	"github.com/weir-streams/weir/internal/jq/syntax"
	"github.com/weir-streams/weir/internal/jq/value"
)

// count is range. As in jq, only the form with a step takes what is not a number.
func (m *Machine) count(args []*syntax.Node, s setting) code {
	a, stepped := &m.arena, len(args) == 3
	from, to, by := value.Literal("0"), value.Value{}, value.Int(1)
	cells := [][]*value.Value{{&to}, {&from, &to}, {&from, &to, &by}}[len(args)-1]
	return with(m.operands(args, s), cells, code{many: func(next sink) sink {
		return func(value.Value) (err error) {
			direction := a.Compare(by, value.Int(0))
			if !stepped && (from.Kind() != value.KindNumber || to.Kind() != value.KindNumber) {
				return value.Errorf("Range bounds must be numeric")
			}
			more := func(v value.Value) bool {
				if stepped {
					return a.Compare(v, to)*direction < 0
				}
				return !(v.Float() >= to.Float())
			}
			for v := from; err == nil && more(v); {
				err = next(v)
				if err == nil {
					err = m.tick()
				}
				if err == nil {
					v, err = a.Add(v, by)
				}
			}
			return err
		}
	}})
}

// counted compiles limit or skip.
func (m *Machine) counted(name string, args []*syntax.Node, s setting) code {
	a, zero, skipping := &m.arena, value.Int(0), name == "skip"
	source := m.compile(args[1], setting{env: s.env, paths: s.paths, lend: s.lend})
	n, stop := new(value.Value), &signal{name}
	return storing(m.operand(args[0], s), n).then(code{many: func(next sink) sink {
		var left value.Value
		run := until(stop, source.into(func(v value.Value) (err error) {
			left, err = a.Subtract(left, value.Int(1))
			if err != nil {
				return err
			}
			sign := a.Compare(left, zero)
			if skipping && sign >= 0 {
				return nil
			}
			err = next(v)
			if err == nil && !skipping && sign <= 0 {
				return stop
			}
			return err
		}))
		return func(in value.Value) error {
			left = *n
			switch a.Compare(left, zero) {
			case -1:
				return value.Errorf("%s doesn't support negative count", name)
			case 0:
				if !skipping {
					return nil
				}
			}
			return run(in)
		}
	}})
}

func (m *Machine) last(args []*syntax.Node, s setting) code {
	var last value.Value
	var missing error
	source, keeps := m.held(args[0], s)
	run := source.into(func(v value.Value) error {
		last, missing = v, nil
		if keeps {
			last = value.Keep(v)
		}
		return nil
	})
	return code{one: func(in value.Value) (value.Value, error) {
		missing = errEmpty
		if err := run(in); err != nil {
			return in, err
		}
		return last, missing
	}}
}

func (m *Machine) lacksOutput(args []*syntax.Node, s setting) code {
	first := m.operand(args[0], s).first()
	return code{one: func(in value.Value) (value.Value, error) {
		_, err := first(in)
		if isEmpty(err) {
			return value.Bool(true), nil
		}
		return value.Bool(false), err
	}}
}

func (m *Machine) repeat(args []*syntax.Node, s setting) code {
	body := m.compile(args[0], s.part())
	return code{many: func(next sink) sink {
		run := body.into(next)
		return func(in value.Value) (err error) {
			for err == nil {
				err = run(in)
				if err == nil {
					err = m.tick()
				}
			}
			return err
		}
	}}
}

// A verdict is what a loop does with a value, given the outcome of its test.
type verdict struct{ output, goOn bool }

// loop compiles while, until and recurse: for each output of test on a value, it may output the value and
// may go on to the outputs of step. Where neither branches it needs no stack.
func (m *Machine) loop(test, step *syntax.Node, s setting, ifFalse, ifTrue verdict) code {
	tests := m.routine(test, setting{env: s.env})
	// If only the last value is output, each step may edit the one before in place.
	onlyLast, stepping := !tests.many && !ifFalse.output && !ifTrue.goOn, s.part()
	stepping.owned = onlyLast && !s.paths
	steps, keeps := m.routine(step, stepping), m.mustKeep(s, step)
	judge := func(outcome value.Value) verdict {
		if outcome.Truthy() {
			return ifTrue
		}
		return ifFalse
	}
	straight := func(v value.Value, next sink) error {
		for {
			outcome, err := tests.call(plain(v), nil)
			if err != nil {
				return err
			}
			do := judge(outcome)
			if do.output {
				err = next(v)
			}
			if err != nil || !do.goOn {
				return err
			}
			v, err = steps.call(v, nil)
			if err != nil {
				return err
			}
			if keeps {
				v = value.Keep(v)
			}
		}
	}
	c := code{many: func(next sink) (visit sink) {
		if !tests.many && !steps.many {
			return until(errEmpty, func(v value.Value) error { return straight(v, next) })
		}
		return func(v value.Value) error {
			return m.nested(func() error {
				return tests.each(plain(v), nil, func(outcome value.Value) (err error) {
					do := judge(outcome)
					if do.output {
						err = next(v)
					}
					if err != nil || !do.goOn {
						return err
					}
					return steps.each(v, nil, visit)
				})
			})
		}
	}}
	if onlyLast && !steps.many {
		c = code{one: c.first()}
	}
	if stepping.owned {
		c = owning(s, c)
	}
	return c
}

// walk applies a filter to everything in a value, children first. An object takes a member's
// first result, an array all of an element's.
func (m *Machine) walk(args []*syntax.Node, s setting) code {
	a, f := &m.arena, m.routine(args[0], s.part())
	var rebuild eval
	results := func(v value.Value, into []value.Value, all bool) ([]value.Value, error) {
		v, err := rebuild(v)
		if err != nil {
			return into, err
		}
		if f.many {
			return m.outputs(f, v, into, all)
		}
		v, err = f.call(v, nil)
		if err == nil {
			return a.Append(into, v), nil
		} else if isEmpty(err) {
			err = nil
		}
		return into, err
	}
	rebuild = func(v value.Value) (value.Value, error) {
		if !isContainer(v) {
			return v, nil
		}
		err := m.nested(func() (err error) {
			n, c := a.Len(v), v.Children()
			if v.Kind() == value.KindArray {
				items := a.Values(n)
				for err == nil && c.Next() {
					items, err = results(c.Value(), items, true)
				}
				v = a.Array(items)
				return err
			}
			members, found := a.Fields(n), a.Values(1)
			for err == nil && c.Next() {
				found, err = results(c.Value(), found[:0], false)
				if len(found) > 0 {
					members = append(members, value.Member{Key: c.Key(a), Value: found[0]})
				}
			}
			v = a.Object(members)
			return err
		})
		return v, err
	}
	top := code{one: func(v value.Value) (value.Value, error) { return f.call(v, nil) }}
	if f.many {
		top = code{many: func(next sink) sink {
			return func(v value.Value) error { return f.each(v, nil, next) }
		}}
	}
	return code{one: rebuild}.then(top)
}

// outputs appends all the outputs of f, or only the first.
func (m *Machine) outputs(f *routine, in value.Value, into []value.Value, all bool) ([]value.Value, error) {
	stop := &signal{"first"}
	err := f.each(in, nil, func(v value.Value) error {
		into = m.arena.Append(into, v)
		if all {
			return nil
		}
		return stop
	})
	if is(err, stop) {
		err = nil
	}
	return into, err
}

// combinations gives every array that has one element from each element of its input.
func (m *Machine) combinations(_ []*syntax.Node, _ setting) code {
	a := &m.arena
	return code{many: func(next sink) sink {
		return func(in value.Value) error {
			if in.Kind() == value.KindNull {
				in = a.Array(nil)
			} else if in.Kind() != value.KindArray {
				return value.IndexError(in, value.Int(0))
			}
			lists := a.Items(in)
			chosen := a.Values(len(lists))[:len(lists)]
			var choose func(i int) error
			choose = func(i int) error {
				if i == len(lists) {
					return next(a.Array(append(a.Values(i), chosen...)))
				}
				if !isContainer(lists[i]) {
					return iterateError(lists[i])
				}
				return m.children(lists[i], func(v value.Value) error {
					chosen[i] = v
					return m.nested(func() error { return choose(i + 1) })
				})
			}
			return choose(0)
		}
	}}
}

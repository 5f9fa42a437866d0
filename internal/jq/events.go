package jq

import (
	"github.com/weir-streams/weir/internal/jq/syntax"
	"github.com/weir-streams/weir/internal/jq/value"
)

// The streamed form of a value is a series of events: [path, leaf] for each scalar or
// empty container, and after a container's last child, [path of that child].

func (m *Machine) toEvents(_ []*syntax.Node, _ setting) code {
	a := &m.arena
	return code{many: func(next sink) sink {
		event := func(p *value.Place) []value.Value { return append(a.Values(2), a.Array(a.Path(p))) }
		var last *value.Place // the one visited last
		var visit sink
		visit = func(v value.Value) (err error) {
			p := v.Place()
			if isContainer(p.Value) && a.Len(p.Value) > 0 {
				err = m.nested(func() error { return m.children(v, visit) })
				if err == nil {
					err = next(a.Array(event(last)))
				}
			} else {
				err = next(a.Array(append(event(p), p.Value)))
			}
			last = p
			return err
		}
		return func(in value.Value) error { return visit(a.Enter(nil, value.Value{}, in)) }
	}}
}

func (m *Machine) fromEvents(args []*syntax.Node, s setting) code {
	a := &m.arena
	keeps := m.mustKeep(s, args[0])
	source := m.compile(args[0], setting{env: s.env, lend: s.lend})
	return code{many: func(next sink) sink {
		var partial value.Value
		run := source.into(func(event value.Value) error {
			path, err := a.Index(event, value.Int(0))
			if err != nil {
				return err
			}
			keys, err := m.pathKeys(path)
			if err != nil {
				return err
			}
			whole := len(keys) == 1
			if a.Len(event) == 2 {
				partial, err = m.set(partial, path, value.Share(a.At(event, 1)))
				if keeps {
					partial = value.Keep(partial)
				}
				whole = len(keys) == 0
			}
			if err != nil || !whole {
				return err
			}
			v := partial
			partial = value.Value{}
			return next(v)
		})
		return func(in value.Value) error {
			partial = value.Value{}
			return run(in)
		}
	}}
}

// truncateEvents drops as many keys from each path as its input says, and the events that have no more.
func (m *Machine) truncateEvents(args []*syntax.Node, s setting) code {
	cut := syntax.Let(self(), func(depth *syntax.Node) *syntax.Node {
		path := element(0)
		return syntax.Chain(null(), args[0],
			call("select", operate(">", syntax.Chain(path, call("length")), depth)),
			syntax.Operator(syntax.Assign, "|=", path, syntax.New(syntax.Index, self(), syntax.New(syntax.SliceKey, depth, null()))))
	})
	return m.compile(cut, s)
}

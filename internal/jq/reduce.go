package jq

import (
	"github.com/weir-streams/weir/internal/jq/syntax"
	"github.com/weir-streams/weir/internal/jq/value"
)

// A fold is what reduce and foreach share: a state that is updated, in place, for each binding.
type fold struct {
	state  value.Value
	start  code // fills state and passes the input on
	source code
	update code
	keeps  bool // the state, as a holder; see borrow.go
}

func (m *Machine) fold(n *syntax.Node, s setting) *fold {
	f, start, update := new(fold), s.part(), s.part()
	start.owned = s.owned && n.Args[0].IgnoresInput()
	update.owned, update.drained = !s.paths, n.Op == syntax.Reduce
	f.start = storing(m.compile(n.Args[1], start).shared(), &f.state)

	f.keeps = m.mustKeep(s, n.Args[0], n.Args[2])
	defer m.enterHolder(f.keeps)()
	source := s.part()
	// The outputs of foreach go on to the code after it while the record is on loan.
	source.lend = f.keeps && (n.Op == syntax.Reduce || s.lend) && !m.mayRead(s.env, n.Args[2:]...)
	f.source = m.compile(n.Args[0], source)
	f.update = m.compile(n.Args[2], update).shared()
	return f
}

// run returns a sink that folds from the present state, giving each new one to then, if there is one.
func (f *fold) run(then sink) sink {
	var spare value.Value // the old state, if nothing can use it after the update's output
	update := f.update.into(func(v value.Value) error {
		f.state = v
		if f.keeps {
			f.state = value.KeepOver(spare, v)
		}
		if then == nil {
			return nil
		}
		return then(f.state)
	})
	return f.source.into(func(value.Value) error {
		old := f.state
		if f.update.one != nil {
			spare = old
		}
		f.state = value.Value{} // what is left if the update has no output
		return update(old)
	})
}

func (m *Machine) reduce(n *syntax.Node, s setting) code {
	f := m.fold(n, s)
	run := f.run(nil)
	return f.start.then(code{fresh: !s.paths, one: func(in value.Value) (value.Value, error) {
		err := run(in)
		return f.state, err
	}})
}

func (m *Machine) foreach(n *syntax.Node, s setting) code {
	f := m.fold(n, s)
	m.host.Carry.attach(n, f)
	extract := m.compile(n.Args[3], s.part())
	extract.fresh = false // its outputs may hold parts of the state, which goes on changing
	extract = extract.shared()
	return f.start.then(code{many: func(next sink) sink { return f.run(extract.into(next)) }})
}

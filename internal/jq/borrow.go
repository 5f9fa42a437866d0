package jq

import (
	"errors"
	"io"

	"github.com/weir-streams/weir/internal/jq/syntax"
	"github.com/weir-streams/weir/internal/jq/value"
)

// How a program borrows the records that it reads (value/lifetime.go has the rule itself)
//
// The Host's record lasts until the next read. Copying it costs as much as scanning it, so inputs
// lends it to the code that follows, wherever that code cannot read: setting.lend says so. When
// that code returns, in whatever way, the record and all that was computed from it are released.
// Everywhere else a read gives a copy.
//
// Only two things outlast the code that follows, and both are kept first: the value of an error,
// and what a holder takes in. The holders are an array, last, and the state of reduce, foreach
// and fromstream. They keep parts of copied records too, so that a part costs its own size, and
// for the same reason a loop or a tail call that reads keeps its state.

// noMoreInputs is the error of input at the end, which a handler sees as "break".
type noMoreInputs struct{}

func (noMoreInputs) Error() string { return "no more inputs" }

// read returns the next record, which is valid until the one after.
func (m *Machine) read() (value.Value, error) {
	if m.host.Input == nil {
		return value.Value{}, noMoreInputs{}
	}
	m.progress++
	v, err := m.host.Input()
	if err != nil && errors.Is(err, io.EOF) {
		err = noMoreInputs{}
	}
	return v, err
}

func (m *Machine) input(_ value.Value, _ []value.Value) (value.Value, error) {
	v, err := m.read()
	return value.Copy(v), err
}

// inputs gives each remaining record.
func (m *Machine) inputs(_ []*syntax.Node, s setting) code {
	return code{many: func(next sink) sink {
		return func(value.Value) error {
			var mark value.Mark
			if s.lend {
				mark = m.arena.Mark()
			}
			for {
				v, err := m.read()
				switch {
				case err == nil && s.lend:
					err = m.lend(v, &mark, next)
				case err == nil:
					err = next(value.Copy(v))
				case is(err, noMoreInputs{}):
					return nil
				}
				if err != nil {
					return err
				}
			}
		}
	}}
}

// lend gives a record to next, and then ends the life of the record and of all that came after mark.
func (m *Machine) lend(record value.Value, mark *value.Mark, next sink) error {
	err := next(m.arena.Borrow(record))
	if raised, ok := err.(*value.Error); ok { //nolint:errorlint // the evaluator never wraps an error
		err = &value.Error{Value: value.Keep(raised.Value)}
	}
	m.arena.Release(mark)
	return err
}

// mayRead reports whether running any of the nodes may read a record.
func (m *Machine) mayRead(env *binding, nodes ...*syntax.Node) bool {
	return m.program.reads && mayReach(env, isRead, nodes...)
}

// mustKeep reports whether a holder must keep what it takes in from these nodes. In a path
// expression it takes in Places, which cannot be kept, so there nothing is lent to it.
func (m *Machine) mustKeep(s setting, nodes ...*syntax.Node) bool {
	return !s.paths && m.mayRead(s.env, nodes...)
}

// enterHolder is called before the parts of a holder are compiled, and its result after.
func (m *Machine) enterHolder(keeps bool) (leave func()) {
	outside := m.holders
	if keeps {
		m.holders++
	}
	return func() { m.holders = outside }
}

// held compiles the source of a holder that gives no output until the source has ended, and reports
// whether the holder must keep what it takes in.
func (m *Machine) held(n *syntax.Node, s setting) (source code, keeps bool) {
	keeps = m.mustKeep(s, n)
	defer m.enterHolder(keeps)()
	return m.compile(n, setting{env: s.env, paths: s.paths, lend: keeps}), keeps
}

// variable compiles the use of a variable. One that is set outside a holder and used inside it is
// kept on first use, or the holder would copy it again for each record.
func (m *Machine) variable(b *binding) code {
	cell := b.cell
	if b.holders >= m.holders {
		return code{one: func(value.Value) (value.Value, error) { return *cell, nil }}
	}
	return code{one: func(value.Value) (value.Value, error) {
		if !m.onPaths[cell] {
			*cell = value.Share(value.Keep(*cell))
		}
		return *cell, nil
	}}
}

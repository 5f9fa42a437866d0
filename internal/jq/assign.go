package jq

import (
	"slices"
	"strings"

	"github.com/weir-streams/weir/internal/jq/syntax"
	"github.com/weir-streams/weir/internal/jq/value"
)

// editing compiles an edit of the input that depends on the values of args, of which the last varies
// slowest. If nothing else needs the input, edit may change it in place; otherwise it gets one that it will copy.
func (m *Machine) editing(args []*syntax.Node, s setting, edit func(in value.Value, args []value.Value) (value.Value, error)) code {
	codes, owned := m.operands(args, s), s.owned
	for i := range args {
		owned = owned && mayOwnAfter(args[i], codes[i], s)
	}
	protected := func(in value.Value, args []value.Value) (value.Value, error) {
		for _, arg := range args {
			value.Share(arg)
		}
		if !owned {
			value.Share(in)
		}
		return edit(in, args)
	}
	if owned && !allOne(codes) {
		values := make([]value.Value, len(args))
		c := code{fresh: true, one: func(in value.Value) (value.Value, error) { return protected(in, values) }}
		for i := range args {
			c = storingOwned(codes[i], &values[i]).then(c)
		}
		return c
	}
	c := apply(codes, lastSlowest, protected)
	c.fresh = true
	return c
}

func (m *Machine) assign(n *syntax.Node, s setting) code {
	if update := asUpdate(n); update != nil && s.owned {
		return m.compile(update, s)
	}
	a := &m.arena
	if n.Name == "|=" {
		update := m.updater(n.Args[0], s, m.compile(n.Args[1], setting{env: s.env, owned: true}).shared().first())
		return m.editing(nil, s, func(in value.Value, _ []value.Value) (value.Value, error) { return update(in) })
	}
	var right value.Value
	var f eval
	switch n.Name {
	case "=":
		f = func(value.Value) (value.Value, error) { return right, nil }
	case "//=":
		f = func(old value.Value) (value.Value, error) {
			if old.Truthy() {
				return old, nil
			}
			return right, nil
		}
	default:
		name := strings.TrimSuffix(n.Name, "=")
		op := findEdit(name)
		if op == nil {
			op = findOperator(name)
		}
		f = func(old value.Value) (value.Value, error) { return op(a, old, right) }
	}
	update := m.updater(n.Args[0], s, f)
	return m.editing(n.Args[1:], s, func(in value.Value, args []value.Value) (value.Value, error) {
		right = args[0]
		return update(in)
	})
}

// asUpdate rewrites P = P + x and P = (P // c) + x as updates of P, which can extend its value in
// place. For any other assignment it returns nil.
func asUpdate(n *syntax.Node) *syntax.Node {
	target, sum := n.Args[0], n.Args[1]
	if n.Name == "=" && isSlice(sum) && sum.Args[1].Op == syntax.Const { // as in P = (P + x)[-n:]
		_, isFixed := fieldPath(target)
		if extension := asUpdate(syntax.Operator(syntax.Assign, "=", target, sum.Args[0])); extension != nil && isFixed {
			return syntax.Chain(extension, syntax.Operator(syntax.Assign, "|=", target, syntax.New(syntax.Index, self(), sum.Args[1])))
		}
	}
	if n.Name != "=" || sum.Op != syntax.Binary || findEdit(sum.Name) == nil {
		return nil
	}
	if _, ok := spelledOut(target); !ok || !isPlainLookup(target) {
		return nil
	}
	switch old := sum.Args[0]; {
	case old.Same(target):
		return syntax.Operator(syntax.Assign, sum.Name+"=", target, sum.Args[1])
	case old.Op == syntax.Alternative && old.Args[0].Same(target) && old.Args[1].Op == syntax.Const:
		orDefault := syntax.New(syntax.Alternative, self(), old.Args[1])
		return syntax.Let(sum.Args[1], func(x node) node {
			return syntax.Operator(syntax.Assign, "|=", target, operate(sum.Name, orDefault, x))
		})
	}
	return nil
}

// isPlainLookup reports whether n plainly has one output or an error, and no effect.
func isPlainLookup(n *syntax.Node) bool {
	switch n.Op {
	case syntax.Identity, syntax.Const, syntax.Var:
		return true
	case syntax.Index, syntax.Pipe, syntax.Interpolate:
		return !n.Optional && !slices.ContainsFunc(n.Args, func(arg node) bool { return !isPlainLookup(arg) })
	}
	return callsBuiltin(n, "tostring", "tojson")
}

// updater compiles update for the paths of target.
func (m *Machine) updater(target *syntax.Node, s setting, f eval) eval {
	keys, ok := fieldPath(target)
	if !ok {
		paths := m.assignedPaths(target, s)
		return func(in value.Value) (value.Value, error) { return m.update(in, paths, f) }
	}
	for _, key := range slices.Backward(keys) {
		f = value.NewField(&m.arena, key, nil).Updater(f)
	}
	remove, frames := m.deleter(keys), 4*len(keys)
	return func(in value.Value) (value.Value, error) {
		m.depth += frames
		v, err := f(in)
		m.depth -= frames
		if isEmpty(err) {
			return remove(v)
		}
		return v, err
	}
}

func (m *Machine) deleter(keys []value.Value) (remove eval) {
	for _, key := range slices.Backward(keys) {
		remove = value.NewField(&m.arena, key, nil).Deleter(remove)
	}
	return remove
}

// update replaces the value at each path with f of it, and deletes those for which f has
// no output. All the paths are found first, since the edits may be in place.
func (m *Machine) update(v value.Value, find func(value.Value) ([][]value.Value, error), f eval) (value.Value, error) {
	paths, err := find(v)
	toDelete := paths[:0]
	for i := 0; err == nil && i < len(paths); i++ {
		m.depth += 4 * len(paths[i]) // f runs under a frame for each key
		v, err = m.arena.Update(v, paths[i], f)
		m.depth -= 4 * len(paths[i])
		if isEmpty(err) {
			toDelete, err = append(toDelete, paths[i]), nil
		}
	}
	if err != nil || len(toDelete) == 0 {
		return v, err
	}
	return m.arena.Delete(v, toDelete)
}

func (m *Machine) del(args []*syntax.Node, s setting) code {
	if paths, ok := m.separateFields(args[0]); ok {
		c := code{one: share}
		if s.owned {
			c.one = identity
		}
		for _, keys := range paths {
			c = c.then(code{fresh: true, one: m.deleter(keys)})
		}
		return c
	}
	find := m.allPaths(args[0], s)
	return m.editing(nil, s, func(in value.Value, _ []value.Value) (value.Value, error) {
		paths, err := find(in)
		if err != nil {
			return in, err
		}
		return m.arena.Delete(in, paths)
	})
}

func (m *Machine) set(v, path, to value.Value) (value.Value, error) {
	keys, err := m.pathKeys(path)
	if err != nil {
		return v, err
	}
	return m.arena.Update(v, keys, func(value.Value) (value.Value, error) { return to, nil })
}

func (m *Machine) setpath(args []*syntax.Node, s setting) code {
	return m.editing(args, s, func(in value.Value, args []value.Value) (value.Value, error) {
		return m.set(in, args[0], args[1])
	})
}

func (m *Machine) delpaths(args []*syntax.Node, s setting) code {
	var paths [][]value.Value
	return m.editing(args, s, func(in value.Value, args []value.Value) (value.Value, error) {
		if args[0].Kind() != value.KindArray {
			return in, value.Errorf("Paths must be specified as an array")
		}
		paths = paths[:0]
		for _, path := range m.arena.Items(args[0]) {
			if path.Kind() != value.KindArray {
				return in, value.Errorf("Path must be specified as array, not %s", path.Kind())
			}
			paths = append(paths, m.arena.Items(path))
		}
		return m.arena.Delete(in, paths)
	})
}

// pick builds a value that has only the given paths of its input.
func (m *Machine) pick(args []*syntax.Node, s setting) code {
	var picked, found value.Value
	place := func(value.Value) (value.Value, error) { return found, nil }
	run := m.places(args[0], s).into(func(v value.Value) error {
		path, err := m.keysTo(v)
		if err == nil {
			found = value.Share(plain(v))
			picked, err = m.arena.Update(picked, path, place)
		}
		return err
	})
	return code{fresh: true, one: func(in value.Value) (value.Value, error) {
		picked = value.Value{}
		err := run(in)
		return picked, err
	}}
}

package jq

import (
	"slices"

	"github.com/weir-streams/weir/internal/jq/syntax"
	"github.com/weir-streams/weir/internal/jq/value"
)

// plain returns v, or if it is a Place the value there.
func plain(v value.Value) value.Value {
	if p := v.Place(); p != nil {
		return p.Value
	}
	return v
}

// valueIn lets c, which works on values, take the input of s.
func valueIn(s setting, c code) code {
	if !s.paths {
		return c
	}
	return code{one: func(v value.Value) (value.Value, error) { return plain(v), nil }}.then(c)
}

// offPath compiles what is not a path expression inside one. As in jq, an output that is
// the very input again is still on the path.
func (m *Machine) offPath(n *syntax.Node, s setting) code {
	if n.Op == syntax.Var {
		m.onPaths[s.env.find(n.Symbol).cell] = true
	}
	out := new(value.Value)
	return storing(m.operand(n, s), out).then(code{one: func(in value.Value) (value.Value, error) {
		if *out == plain(in) && (n.Op == syntax.Var || out.Kind() != value.KindNumber) {
			return in, nil
		}
		return *out, nil
	}})
}

// target compiles what is indexed or iterated over, which is nil for the input itself.
func (m *Machine) target(n *syntax.Node, s setting) *code {
	if n.Args[0].Op == syntax.Identity {
		return nil
	}
	c := m.compile(n.Args[0], setting{env: s.env, paths: s.paths, lend: s.lend})
	return &c
}

func after(target *code, c code) code {
	if target == nil {
		return c
	}
	return target.then(c)
}

// narrow compiles a slice whose input has no other use. If the target is that input, or an edit of it
// such as . + [$x], it can be cut down in place.
func (m *Machine) narrow(n *syntax.Node, s setting) code {
	key := new(value.Value)
	finding := storingOperand(n.Args[1], m.operand(n.Args[1], s), key, s).shared()
	if target := n.Args[0]; target.Op != syntax.Identity {
		finding = finding.then(m.compile(target, s.inPlace()).shared())
	}
	return finding.then(code{fresh: true, one: func(in value.Value) (value.Value, error) { return m.arena.Narrow(in, *key) }})
}

func isSlice(n *syntax.Node) bool {
	if n.Op != syntax.Index || n.Optional {
		return false
	}
	key := n.Args[1]
	return key.Op == syntax.SliceKey || key.Op == syntax.Const && key.Value.Kind() == value.KindObject
}

// isField reports whether n takes a constant key of something, as x.a does.
func isField(n *syntax.Node) bool {
	return n.Op == syntax.Index && n.Args[1].Op == syntax.Const && n.Args[1].Value.Kind() == value.KindString
}

func (m *Machine) field(n *syntax.Node) *value.Field {
	var mismatch error
	if n.Optional {
		mismatch = errEmpty
	}
	return value.NewField(&m.arena, n.Args[1].Value, mismatch)
}

// fields compiles a run of constant keys, such as x.a.b, to one lookup.
func (m *Machine) fields(n *syntax.Node, s setting) code {
	run := []*value.Field{m.field(n)}
	for isField(n.Args[0]) && n.Args[0].Invariant == nil {
		n = n.Args[0]
		run = append(run, m.field(n))
	}
	slices.Reverse(run)
	return after(m.target(n, s), code{one: run[0].Lookup(run[1:]...)})
}

func (m *Machine) index(n *syntax.Node, s setting) code {
	if s.owned && isSlice(n) {
		return m.narrow(n, s)
	}
	if isField(n) && !s.paths {
		return m.fields(n, s)
	}
	a, target, key := &m.arena, m.target(n, s), new(value.Value)
	emptyIfOptional := func(err error) error {
		if err != nil && n.Optional {
			return errEmpty
		}
		return err
	}
	step := func(v value.Value) (value.Value, error) {
		child, err := a.Index(v, *key)
		return child, emptyIfOptional(err)
	}
	fixed := n.Args[1].Op == syntax.Const
	*key = value.Simplify(n.Args[1].Value)
	if isField(n) {
		step = m.field(n).Lookup()
	} else if fixed {
		step = a.Slicer(*key, step)
	}
	if s.paths {
		onValue := step
		step = func(v value.Value) (value.Value, error) {
			p := v.Place()
			if p == nil {
				return v, value.Errorf("Invalid path expression near attempt to access element %s of %s", value.Brief(*key), value.Brief(v))
			}
			child, err := onValue(p.Value)
			return a.Enter(p, *key, child), err
		}
	}
	c := after(target, code{one: step})
	if fixed {
		return c
	}
	return storing(m.operand(n.Args[1], s), key).then(c)
}

func isContainer(v value.Value) bool { return v.Kind() >= value.KindArray }

func iterateError(v value.Value) error {
	return value.Errorf("Cannot iterate over %s", value.Describe(v))
}

func (m *Machine) iterate(n *syntax.Node, s setting) code {
	return after(m.target(n, s), code{many: func(next sink) sink {
		return func(v value.Value) error {
			switch {
			case s.paths && v.Place() == nil:
				return value.Errorf("Invalid path expression near attempt to iterate through %s", value.Brief(v))
			case isContainer(plain(v)):
				return m.children(v, next)
			case n.Optional:
				return nil
			}
			return iterateError(plain(v))
		}
	}})
}

// children gives next each child of a container, or of a Place that holds one each Place in it.
func (m *Machine) children(v value.Value, next sink) error {
	if err := m.tick(); err != nil {
		return err
	}
	p := v.Place()
	for c, i := plain(v).Children(), int64(0); c.Next(); i++ {
		child := c.Value()
		if p != nil {
			key := value.Int(i)
			if p.Value.Kind() == value.KindObject {
				key = value.String(c.Key(&m.arena))
			}
			child = m.arena.Enter(p, key, child)
		}
		if err := next(child); err != nil {
			return err
		}
	}
	return nil
}

// descend is .., which gives a value and then all that is in it.
func (m *Machine) descend(_ []*syntax.Node, _ setting) code {
	return code{many: func(next sink) sink {
		var visit sink
		visit = func(v value.Value) error {
			if err := next(v); err != nil || !isContainer(plain(v)) {
				return err
			}
			return m.nested(func() error { return m.children(v, visit) })
		}
		return visit
	}}
}

// places compiles a path expression to take a value and give Places in it.
func (m *Machine) places(n *syntax.Node, s setting) code {
	root := code{one: func(in value.Value) (value.Value, error) { return m.arena.Enter(nil, value.Value{}, in), nil }}
	return root.then(m.compile(n, setting{env: s.env, paths: true}))
}

// keysTo returns the path to an output of a path expression.
func (m *Machine) keysTo(v value.Value) ([]value.Value, error) {
	if p := v.Place(); p != nil {
		return m.arena.Path(p), nil
	}
	return nil, value.Errorf("Invalid path expression with result %s", value.Brief(v))
}

func (m *Machine) path(args []*syntax.Node, s setting) code {
	return m.places(args[0], s).then(code{one: func(v value.Value) (value.Value, error) {
		path, err := m.keysTo(v)
		return m.arena.Array(path), err
	}})
}

// spelledOut returns the keys of a path expression such as .a[$k].b, if it is one.
func spelledOut(n *syntax.Node) (keys []*syntax.Node, ok bool) {
	for ; n.Op == syntax.Index && !n.Optional; n = n.Args[0] {
		keys = append(keys, n.Args[1])
	}
	slices.Reverse(keys)
	return keys, n.Op == syntax.Identity
}

// fieldPath returns the keys of a short path such as .a.b, if n is one.
func fieldPath(n *syntax.Node) (keys []value.Value, ok bool) {
	nodes, ok := spelledOut(n)
	for _, key := range nodes {
		ok = ok && key.Op == syntax.Const && key.Value.Kind() == value.KindString
		keys = append(keys, key.Value)
	}
	return keys, ok && len(keys) > 0 && len(keys) <= 16
}

// separateFields returns the paths of a short list such as .a.b, .c, if n is one and none of them leads
// through another. They can then be deleted one by one.
func (m *Machine) separateFields(n *syntax.Node) (paths [][]value.Value, ok bool) {
	list := []*syntax.Node{n}
	if n.Op == syntax.Comma {
		list = n.Args
	}
	for _, item := range list {
		keys, ok := fieldPath(item)
		overlaps := func(other []value.Value) bool {
			n := min(len(keys), len(other))
			return slices.EqualFunc(keys[:n], other[:n], m.arena.Equal)
		}
		if !ok || len(list) > 64 || slices.ContainsFunc(paths, overlaps) {
			return nil, false
		}
		paths = append(paths, keys)
	}
	return paths, true
}

// assignedPaths is allPaths for an assignment, which itself finds out whether keys suit
// its input. A path that is spelled out therefore need not be followed first.
func (m *Machine) assignedPaths(n *syntax.Node, s setting) func(value.Value) ([][]value.Value, error) {
	keys, ok := spelledOut(n)
	if !ok {
		return m.allPaths(n, s)
	}
	codes := m.operands(keys, s)
	if !allOne(codes) {
		return m.allPaths(n, s)
	}
	path := make([]value.Value, len(keys))
	paths := [][]value.Value{path}
	return func(in value.Value) (_ [][]value.Value, err error) {
		for i := len(path) - 1; i >= 0 && err == nil; i-- {
			path[i], err = codes[i].one(in)
		}
		if isEmpty(err) {
			return nil, nil
		}
		return paths, err
	}
}

// allPaths compiles a path expression to a function that lists its paths. The list lasts
// until the next call.
func (m *Machine) allPaths(n *syntax.Node, s setting) func(value.Value) ([][]value.Value, error) {
	var paths [][]value.Value
	run := m.places(n, s).into(func(v value.Value) error {
		path, err := m.keysTo(v)
		paths = append(paths, path)
		return err
	})
	return func(in value.Value) ([][]value.Value, error) {
		paths = paths[:0]
		err := run(in)
		return paths, err
	}
}

func (m *Machine) pathKeys(path value.Value) ([]value.Value, error) {
	if path.Kind() != value.KindArray {
		return nil, value.Errorf("Path must be specified as an array")
	}
	return m.arena.Items(path), nil
}

func (m *Machine) getpath(args []*syntax.Node, s setting) code {
	a := &m.arena
	return apply(m.operands(args, s), lastSlowest, func(v value.Value, args []value.Value) (value.Value, error) {
		keys, err := m.pathKeys(args[0])
		for i := 0; err == nil && i < len(keys); i++ {
			p := v.Place()
			v, err = a.Index(plain(v), keys[i])
			if p != nil {
				v = a.Enter(p, keys[i], v)
			}
		}
		return v, err
	})
}

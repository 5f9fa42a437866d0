package whole

import (
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/spool"
)

// This file compiles the tree of uses to the closures through which an Extractor sends elements.

// flow returns what takes each element of f, in the group g.
func (x *Extractor) flow(f *flow, g *group) sink {
	sinks := x.uses(f, nil, new([]byte), g)
	for _, key := range f.keys {
		sinks = append(sinks, x.keyed(f, key, g))
	}
	for _, branch := range f.branches {
		run := x.evaluator.Compile(branch.filter, x.flow(branch, g))
		fail := x.failures(branch, nil, g)
		sinks = append(sinks, func(v value.Value) error { return fail(run(v)) })
	}
	return toAll(sinks)
}

func toAll(sinks []sink) sink {
	if len(sinks) == 1 {
		return sinks[0]
	}
	return func(v value.Value) error {
		for _, put := range sinks {
			if err := put(v); err != nil {
				return err
			}
		}
		return nil
	}
}

// keyed returns what computes an element's key, and gives the element to the uses of that key.
func (x *Extractor) keyed(f *flow, key *sortKey, g *group) sink {
	afterNaN := func(dst []byte) []byte {
		start := len(dst)
		dst = x.appendPosition(dst)
		if key.extreme {
			invert(dst[start:])
		}
		return dst
	}
	var encoded []byte
	compute := x.evaluator.Compile(key.filter, func(v value.Value) error {
		encoded = x.arena.AppendKey(encoded, v, afterNaN)
		return nil
	})
	put, fail := toAll(x.uses(f, key, &encoded, g)), x.failures(f, key, g)
	return func(v value.Value) error {
		encoded = encoded[:0]
		if err := compute(v); err != nil {
			return fail(err)
		}
		encoded = append(encoded, value.KeyEnd)
		return put(v)
	}
}

// uses returns a sink for each use of f by a key, whose bytes for the present element are at encoded.
func (x *Extractor) uses(f *flow, key *sortKey, encoded *[]byte, g *group) (sinks []sink) {
	for _, u := range f.uses {
		if u.key != key {
			continue
		}
		switch u.kind {
		case reduceCount:
			sinks = append(sinks, x.count(u, g))
		case reduceSum:
			sinks = append(sinks, x.sum(u, g, x.packAddend))
		case reduceLeast:
			sinks = append(sinks, x.least(u, encoded, g, x.packer(u)))
		case tableList:
			sinks = append(sinks, x.list(u, encoded, g, x.packer(u)))
		case tableGroups, tableDistinct:
			sinks = append(sinks, x.grouping(u, encoded, g))
		case reduceFailure: // see failures
		}
	}
	return sinks
}

// failures returns what takes the outcome of f's filter, or if key is not nil of the key's. An error
// of the program goes to the uses that keep it, and any other is returned.
func (x *Extractor) failures(f *flow, key *sortKey, g *group) func(error) error {
	var sinks []sink
	noKey := new([]byte)
	pack := func(dst []byte, message value.Value) []byte { return appendRaised(x.arena, dst, message) }
	for _, u := range f.uses {
		switch {
		case u.key != key:
		case u.kind == reduceFailure, key == nil && u.kind == reduceLeast:
			sinks = append(sinks, x.least(u, noKey, g, pack))
		case key == nil && u.kind == tableList:
			sinks = append(sinks, x.list(u, noKey, g, pack))
		case u.kind == reduceSum:
			sinks = append(sinks, x.sum(u, g, pack))
		}
	}
	put := toAll(sinks)
	return func(err error) error {
		if raised, ok := err.(*value.Error); ok { //nolint:errorlint // the evaluator never wraps an error
			return put(raised.Value)
		}
		return err
	}
}

// A packer appends the payload that stands for a value.
type packer func(dst []byte, v value.Value) []byte

// packer returns the packer of what is wanted of u's elements.
func (x *Extractor) packer(u *use) packer {
	if u.wanted.IsAll() {
		return x.arena.Pack
	}
	prune := u.wanted.Pruner(x.arena)
	return func(dst []byte, v value.Value) []byte { return x.arena.Pack(dst, prune(v)) }
}

// packAddend appends v to the state of a sum. It parses a number, to spare the State that, unless
// its spelling could still show: as the whole sum, or in an error.
func (x *Extractor) packAddend(state []byte, v value.Value) []byte {
	switch v.Kind() {
	case value.KindNull:
		return state
	case value.KindNumber:
		if len(state) > 1 && state[1] != raisedMark && value.PackedKind(state[1:]) == value.KindNumber {
			v = v.Computed()
		}
	default:
	}
	return x.arena.Pack(state, v)
}

func (x *Extractor) count(u *use, g *group) sink {
	return func(value.Value) error {
		g.setState(u.place, addCount(g.state(u.place), 1))
		return nil
	}
}

func (x *Extractor) sum(u *use, g *group, pack packer) sink {
	return func(v value.Value) error {
		state := appendAddends(g.state(u.place), nil)
		before := len(state)
		state = pack(state, v)
		if len(state) > 1 {
			g.setState(u.place, state)
			x.size += len(state) - before
		}
		return nil
	}
}

// appendOrder appends what puts an element in its place among those of u.
func (x *Extractor) appendOrder(dst []byte, u *use, encoded []byte) []byte {
	start := len(dst)
	dst = x.appendPosition(append(dst, encoded...))
	if u.reversed {
		invert(dst[start:])
	}
	return dst
}

func (x *Extractor) least(u *use, encoded *[]byte, g *group, pack packer) sink {
	onlyFirst := u.keep == 1 && !u.reversed && (u.key == nil || u.kind == reduceFailure)
	return func(v value.Value) error {
		state := g.state(u.place)
		if onlyFirst && len(state) > 0 {
			return nil
		}
		x.key = x.appendOrder(x.key[:0], u, *encoded)
		if admits(state, u.keep, x.key) {
			before := len(state)
			x.payload = pack(x.payload[:0], v)
			state = x.merger.admit(state, u.keep, x.key, x.payload)
			g.setState(u.place, state)
			x.size += len(state) - before
		}
		return nil
	}
}

func (x *Extractor) list(u *use, encoded *[]byte, g *group, pack packer) sink {
	rows := &x.rows[u.table]
	return func(v value.Value) error {
		x.key = append(x.key[:0], g.key...)
		if u.reversed {
			x.key = x.appendOrder(x.key, u, *encoded)
		} else { // equal keys stay in order by themselves
			x.key = append(x.key, *encoded...)
		}
		x.payload = pack(x.payload[:0], v)
		*rows = spool.AppendRow(*rows, x.key, x.payload)
		x.size += len(x.key) + len(x.payload) + 2
		return nil
	}
}

func (x *Extractor) grouping(u *use, encoded *[]byte, outer *group) sink {
	g := x.newGroup(u)
	put := x.flow(u.group.elements, g)
	rows := &x.rows[u.table]
	pass := func(v value.Value) error {
		size := x.size
		err := put(v)
		x.payload = x.payload[:0]
		for slot, state := range g.single {
			x.payload, g.single[slot] = appendState(x.payload, state), state[:0]
		}
		*rows = spool.AppendRow(*rows, g.key, x.payload)
		x.size = max(x.size, size+len(g.key)+len(x.payload))
		return err
	}
	return func(v value.Value) error {
		g.key = append(append(g.key[:0], outer.key...), *encoded...)
		if g.passing > 0 {
			return pass(v)
		}
		g.found++
		before := len(g.hash.memory)
		g.entry = g.hash.find(g.key)
		x.size += len(g.hash.memory) - before
		return put(v)
	}
}

package whole

import (
	"cmp"
	"errors"

	"github.com/weir-streams/weir/internal/jq"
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
		sinks = append(sinks, x.branch(branch, g))
	}
	return toAll(sinks)
}

// branch returns what sends the outputs of a branch's filter through that branch.
func (x *Extractor) branch(f *flow, g *group) sink {
	put, fail := x.flow(f, g), x.failures(f, nil, g)
	if single := x.evaluator.CompileSingle(f.filter); single != nil {
		return func(v value.Value) error {
			v, err := single(v)
			switch {
			case err == nil:
				return put(v)
			case jq.IsEmpty(err):
				return nil
			}
			return fail(err)
		}
	}
	run := x.evaluator.Compile(f.filter, put)
	return func(v value.Value) error {
		if err := run(v); err != nil {
			return fail(err)
		}
		return nil
	}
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
	fail := x.failures(f, key, g)
	if u := f.onlyUseOf(key); u != nil && u.group != nil && u.atTop() {
		if single := x.evaluator.CompileSingle(key.filter); single != nil {
			if key.otherwise != nil {
				single, fail = x.onlyStrings(single, key.otherwise), ignoring(errLeftOut, fail)
			}
			return x.newQueue(x.newGroup(u)).keyedBy(single, afterNaN, fail)
		}
	}
	var encoded []byte
	compute := x.evaluator.Compile(key.filter, func(v value.Value) error {
		x.sawMark = x.sawMark || v.Mark() != 0
		encoded = x.arena.AppendKey(encoded, v, afterNaN)
		return nil
	})
	put := toAll(x.uses(f, key, &encoded, g))
	return func(v value.Value) error {
		encoded = encoded[:0]
		if err := compute(v); err != nil {
			return fail(err)
		}
		encoded = append(encoded, value.KeyEnd)
		return put(v)
	}
}

// errLeftOut stands for the key of an element that belongs to no group.
var errLeftOut = errors.New("the element has no key")

// onlyStrings returns compute for a key that has sortKey.otherwise.
//
//go:noinline
func (x *Extractor) onlyStrings(compute func(value.Value) (value.Value, error), otherwise node) func(value.Value) (value.Value, error) {
	run := x.evaluator.Compile(otherwise, func(value.Value) error { return nil })
	return func(element value.Value) (value.Value, error) {
		key, err := compute(element)
		if err != nil || key.Kind() != value.KindString {
			return key, cmp.Or(run(element), errLeftOut)
		}
		return key, nil
	}
}

func ignoring(ignored error, fail func(error) error) func(error) error {
	return func(err error) error {
		if errors.Is(err, ignored) {
			return nil
		}
		return fail(err)
	}
}

// onlyUseOf returns the use of f that takes the elements by a key, if there is just one.
func (f *flow) onlyUseOf(key *sortKey) (only *use) {
	for _, u := range f.uses {
		switch {
		case u.key != key, u.kind == reduceFailure:
		case only != nil:
			return nil
		default:
			only = u
		}
	}
	return only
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
			sinks = append(sinks, x.sum(u, g))
		case reduceFold:
			sinks = append(sinks, x.fold(u, g))
		case reduceLeast, reducePlace:
			sinks = append(sinks, x.least(u, encoded, g, x.packer(u)))
		case tableList:
			sinks = append(sinks, x.list(u, encoded, g, x.packer(u)))
		case tableGroups, tableDistinct, tableEntries:
			sinks = append(sinks, x.grouping(u, encoded, g))
		case reduceFailure, tableSlice: // see failures
		}
	}
	return sinks
}

// failures returns what takes the outcome of f's filter, or if key is not nil of the key's. An error
// of the program goes to the uses that keep it, and any other is returned.
func (x *Extractor) failures(f *flow, key *sortKey, g *group) func(error) error {
	if x.strict {
		return func(err error) error { return err }
	}
	var sinks []sink
	if g == x.top { // what waits in the queues came before, and must have its positions before
		sinks = append(sinks, func(value.Value) error { return x.drain() })
	}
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
			sinks = append(sinks, func(message value.Value) error {
				x.payload = pack(x.payload[:0], message)
				g.addPayloadStep(u, x.payload)
				return nil
			})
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

func (x *Extractor) count(u *use, g *group) sink {
	return func(value.Value) error {
		g.addCount(u, 1)
		return nil
	}
}

func (x *Extractor) sum(u *use, g *group) sink {
	return func(v value.Value) error {
		if word, form := v.Word(); form != value.NoForm {
			g.addWordStep(u, word, form)
		} else if v.Kind() != value.KindNull {
			g.addStep(u, v)
		}
		return nil
	}
}

func (x *Extractor) fold(u *use, g *group) sink {
	pack := x.packer(u)
	return func(v value.Value) error {
		if word, form := v.Word(); form != value.NoForm {
			g.addWordStep(u, word, form)
		} else {
			x.payload = pack(x.payload[:0], v)
			g.addPayloadStep(u, x.payload)
		}
		x.counter++
		m := mark{counter: x.counter}
		if x.strict {
			line, offset := x.work.Place()
			m.line, m.offset = uint32(line), uint32(offset)
		}
		g.markStep(u, m)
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
	if u.otherTie {
		invert(dst[start+len(encoded):])
	}
	return dst
}

func (x *Extractor) least(u *use, encoded *[]byte, g *group, pack packer) sink {
	onlyFirst := u.keep == 1 && !u.reversed && (u.key == nil || u.kind == reduceFailure)
	implied := g.grouping.impliedFirst(u)
	return func(v value.Value) error {
		if implied != nil && (implied.unread || !x.sawMark && value.IsStringKey(g.key)) || onlyFirst && hasState(g.slots(), u) {
			return nil
		}
		state := g.hash.state(g.slots(), u)
		x.key = x.appendOrder(x.key[:0], u, *encoded)
		if admits(state, u.keep, x.key) {
			x.payload = pack(x.payload[:0], v)
			g.setState(u, x.merger.admit(state, u.keep, x.key, x.payload))
		}
		return nil
	}
}

func (x *Extractor) list(u *use, encoded *[]byte, g *group, pack packer) sink {
	rows := &x.shares[u.table*x.shards].rows
	return func(v value.Value) error {
		x.key = append(x.key[:0], g.key...)
		if u.reversed {
			x.key = x.appendOrder(x.key, u, *encoded)
		} else { // equal keys stay in order by themselves
			x.key = append(x.key, *encoded...)
		}
		x.payload = pack(x.payload[:0], v)
		*rows = spool.AppendRow(withRoom(*rows, len(x.key)+len(x.payload)), x.key, x.payload)
		x.size += len(x.key) + len(x.payload) + 2
		return nil
	}
}

func (x *Extractor) grouping(u *use, encoded *[]byte, outer *group) sink {
	g := x.newGroup(u)
	if u.atTop() {
		q := x.newQueue(g)
		return func(v value.Value) error { return q.add(v, *encoded) }
	}
	put := x.flow(u.group.elements, g)
	var key []byte
	return func(v value.Value) error {
		key = append(append(key[:0], outer.key...), *encoded...)
		g.enter(key)
		return put(v)
	}
}

package value

import (
	"math"

	"github.com/weir-streams/weir/internal/scan"
)

// A shape makes objects that have the same keys, which it quotes once.
type shape struct {
	arena  *Arena
	values []func(Value) (Value, error)
	// reusable has its keys in place already. It is given out again whenever its last life has ended.
	reusable object
	lentAt   clock
}

// Builder returns a function that makes an object with these keys, which must differ. It gives its
// input to each of values in turn, and stops at the first error.
//
//go:noinline
func (a *Arena) Builder(keys []string, values []func(Value) (Value, error)) func(Value) (Value, error) {
	s := &shape{arena: a, values: values, lentAt: clock{releases: -1, marks: math.MaxInt}}
	if poisoning {
		a.shapes = append(a.shapes, s)
	}
	s.reusable = object{shaped: true, members: make([]Member, len(keys))}
	for i, key := range keys {
		s.reusable.members[i].Key = key
		if key != "" && scan.Plain(Bytes(key)) == len(key) {
			s.reusable.members[i].set((`"` + key + `":` + padding)[1:1+len(key)], Value{}, true)
		}
	}
	return func(in Value) (Value, error) {
		o := &s.reusable
		if a := s.arena; a.hasEnded(s.lentAt) {
			o.state, s.lentAt.releases, s.lentAt.marks = 0, a.clock.releases, a.clock.marks
		} else {
			o = s.another()
		}
		for i := 0; i < len(s.values); i++ {
			v, err := s.values[i](in)
			if err != nil {
				return v, err
			}
			o.members[i].Value = v
		}
		return o.value(), nil
	}
}

func (s *shape) another() *object {
	keys := s.reusable.members
	members := take(s.arena, &s.arena.members, len(keys))
	for i := range members {
		members[i].Key, members[i].quoted = keys[i].Key, keys[i].quoted
	}
	o := s.arena.Object(members).unflattened()
	o.shaped = true
	return o
}

package value

import (
	"math"

	"github.com/weir-streams/weir/internal/scan"
)

// A shape makes objects that have the same keys, which it quotes once.
type shape struct {
	arena  *Arena
	values []func(Value) (Value, error)
	// The first object in each life of the arena is this one, whose keys are already in place.
	first       object
	life, marks int // the arena's, when first was last given out
}

// Builder returns a function that makes an object with these keys, which must differ. It gives its
// input to each of values in turn, and stops at the first error.
//
//go:noinline
func (a *Arena) Builder(keys []string, values []func(Value) (Value, error)) func(Value) (Value, error) {
	s := &shape{arena: a, values: values, life: -1, marks: math.MaxInt}
	s.first = object{shaped: true, members: make([]Member, len(keys))}
	for i, key := range keys {
		s.first.members[i].Key = key
		if key != "" && scan.Plain(Bytes(key)) == len(key) {
			s.first.members[i].set((`"` + key + `":`)[1:1+len(key)], Value{}, true)
		}
	}
	return func(in Value) (Value, error) {
		o := &s.first
		if a := s.arena; s.life == a.life || s.marks < a.releasedTo {
			o = s.another()
		} else {
			o.state, s.life, s.marks = 0, a.life, a.marks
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
	keys := s.first.members
	members := take(s.arena, &s.arena.members, len(keys))
	for i := range members {
		members[i].Key, members[i].quoted = keys[i].Key, keys[i].quoted
	}
	o := s.arena.Object(members).unflattened()
	o.shaped = true
	return o
}

// Package plan converts between JSON and Go values by a plan that is made once
// for each type, with the results of encoding/json.
//
// A plan is a tree of functions, one for each type in the value. It covers what is
// common and well formed. At anything else (a value of the wrong type, a repeated
// key, an odd corner of encoding/json's rules) it gives up, and encoding/json does
// the whole record again. So the rare results, and every message, are its own.
package plan

import (
	"errors"
	"reflect"
	"sync"
)

// errGiveUp is how a plan hands a record to encoding/json.
var errGiveUp = errors.New("left to encoding/json")

// A builder makes the functions of one plan. They are held by pointer, so that a
// type that contains itself can refer to a function that is not finished yet.
type builder[F any] struct {
	made  map[reflect.Type]*F
	build func(*builder[F], reflect.Type) F
}

func (b *builder[F]) of(t reflect.Type) *F {
	f := b.made[t]
	if f == nil {
		f = new(F)
		b.made[t] = f
		*f = b.build(b, t)
	}
	return f
}

// cached returns the plan for t from cache, where it puts it at the first call.
func cached[F any](cache *sync.Map, t reflect.Type, build func(*builder[F], reflect.Type) F) F {
	f, ok := cache.Load(t)
	if !ok {
		b := builder[F]{made: map[reflect.Type]*F{}, build: build}
		f, _ = cache.LoadOrStore(t, b.of(t))
	}
	return *f.(*F)
}

// has reports whether an addressable t has the methods of I.
func has[I any](t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[I]())
}

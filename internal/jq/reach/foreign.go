package reach

import (
	"maps"
	"slices"

	"github.com/weir-streams/weir/internal/jq/syntax"
	"github.com/weir-streams/weir/internal/jq/value"
)

// An Operation is that of a [syntax.Foreign] node which needs only the [Surface] of its input.
type Operation interface {
	// Wants is told what is wanted of the node's outputs, perhaps several times, and returns
	// what it wants of its arguments.
	Wants(out *Set) *Set
}

func (a *analysis) foreign(n *syntax.Node, out *Set, s setting) *Set {
	op, ok := n.Operation.(Operation)
	if !ok {
		return a.unknown(n, s)
	}
	return Union(surface, a.needEach(n.Args, op.Wants(out), s.operand()))
}

// GaveUp reports whether the expression was too large to follow. Everything is needed then, and
// an [Operation] may not have been told so.
func (n Needs) GaveUp() bool { return n.lost }

// Pruner returns a function that does as [Set.Prune] does, but looks up the members that s names
// instead of going through all, and so may give them in another order.
func (s *Set) Pruner(a *value.Arena) func(value.Value) value.Value {
	if s == nil || s.all || s.members != nil {
		return func(v value.Value) value.Value { return s.Prune(a, v) }
	}
	type field struct {
		name   string
		lookup func(value.Value) (value.Value, error)
		prune  func(value.Value) value.Value // or nil
	}
	var fields []field
	for _, name := range slices.Sorted(maps.Keys(s.fields)) {
		f := field{name: name, lookup: value.NewField(a, value.Constant(name), nil).Lookup()}
		if !s.fields[name].IsAll() {
			f.prune = s.fields[name].Pruner(a)
		}
		fields = append(fields, f)
	}
	return func(v value.Value) value.Value {
		if v.Kind() != value.KindObject {
			return s.Prune(a, v)
		}
		kept := a.Fields(len(fields))
		for i := range fields {
			f := &fields[i]
			child, _ := f.lookup(v) // fails only for what is no object
			if child.Kind() == value.KindNull {
				if _, present := a.Get(v, f.name); !present {
					continue
				}
			} else if f.prune != nil {
				child = f.prune(child)
			}
			kept = append(kept, value.Member{Key: f.name, Value: child})
		}
		return a.Object(kept)
	}
}

package filter

import (
	"math"

	"github.com/weir-streams/weir/internal/jq/value"
)

// A Range is what is known of the values at one path in some records. Looking the path up fails in none of them.
type Range struct {
	Nulls  bool // some may be null or absent
	NaN    bool // some may be NaN
	Values bool // some may be anything else
	// Bounded says that those others have the type of Min and Max, and lie between them.
	Bounded  bool
	Min, Max value.Value

	exact bool
}

// Exactly returns the Range of a field that every record has, with this one scalar.
func Exactly(v value.Value) Range {
	return Range{Values: true, Bounded: true, Min: v, Max: v, exact: true}
}

// Admits reports whether the program may do anything with some records, which are objects. The function
// known says what is known of a path in them, if anything.
func (t *Test) Admits(known func(path []string) (Range, bool)) bool {
	return t == nil || t.outcomes(new(value.Arena), known) != False
}

// outcomes returns the set of outcomes that t may have.
func (t *Test) outcomes(a *value.Arena, known func([]string) (Range, bool)) Outcome {
	switch t.Op {
	case Compare:
		if r, ok := known(t.Path); ok {
			return t.OutcomesIn(a, r)
		} else if len(t.Path) == 1 {
			return t.OutcomesIn(a, Range{Values: true})
		}
	case Pure:
		return t.onExactFields(known)
	case Not:
		return t.Args[0].outcomes(a, known).Negated()
	case And, Or:
		goesOn := OutcomeOf(t.Op == And)
		first := t.Args[0].outcomes(a, known)
		if first&goesOn == 0 {
			return first
		}
		return first&^goesOn | t.Args[1].outcomes(a, known)
	case Opaque:
	}
	return False | True | Unsure
}

// OutcomesIn returns the set of outcomes that a Compare may have on the values of a Range.
func (t *Test) OutcomesIn(a *value.Arena, r Range) (set Outcome) {
	if r.Nulls {
		set |= t.Of(a, value.Value{})
	}
	if r.NaN {
		set |= t.Of(a, value.Float(math.NaN()))
	}
	if !r.Values {
		return set
	}
	least, greatest, ok := -1, 1, t.Prefix == 0
	if r.Bounded {
		least, ok = t.Order(a, r.Min)
		greatest, _ = t.Order(a, r.Max)
	}
	if !ok || least > greatest {
		return False | True | Unsure
	}
	for order := least; order <= greatest; order++ {
		set |= OutcomeOf(t.Holds[order+1])
	}
	return set
}

// onExactFields runs the condition, if all that it looks at is known exactly.
func (t *Test) onExactFields(known func([]string) (Range, bool)) Outcome {
	names, ok := t.Needs().Names()
	members := make([]value.Member, len(names))
	for i, name := range names {
		r, isKnown := known([]string{name})
		members[i], ok = value.Member{Key: name, Value: r.Min}, ok && isKnown && r.exact
	}
	if !ok {
		return False | True | Unsure
	}
	if values, ok := outputs(t.Program, t.Condition, value.ObjectOf(members...), 1); ok && len(values) == 1 {
		return OutcomeOf(values[0].Truthy())
	}
	return Unsure
}

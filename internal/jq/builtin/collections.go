package builtin

import (
	"math"
	"slices"

	"github.com/weir-streams/weir/internal/jq/value"
)

func (r registry) addCollections() {
	r.add("length/0", length)
	r.add("keys/0", keys)
	r.add("keys_unsorted/0", keysUnsorted)
	r.add("has/1", func(a *value.Arena, in value.Value, args []value.Value) (value.Value, error) {
		return has(a, in, args[0])
	})
	r.add("in/1", func(a *value.Arena, in value.Value, args []value.Value) (value.Value, error) {
		return has(a, args[0], in)
	})
	r.add("to_entries/0", toEntries)
	r.add("from_entries/0", fromEntries)
	r.add("add/0", add)
	r.add("any/0", anyOrAll(true))
	r.add("all/0", anyOrAll(false))
	r.add("flatten/0", flatten)
	r.add("flatten/1", flatten)
	r.add("reverse/0", reverse)
	r.add("transpose/0", transpose)
}

func length(a *value.Arena, in value.Value, _ []value.Value) (value.Value, error) {
	switch in.Kind() {
	case value.KindNull:
		return value.Int(0), nil
	case value.KindBool:
		return reject(in, "has no length")
	case value.KindNumber:
		if math.Signbit(in.Float()) {
			return a.Negate(in)
		}
		return in, nil
	case value.KindString:
		return integer(a.RuneCount(a.Str(in))), nil
	}
	return integer(a.Len(in)), nil
}

func keys(a *value.Arena, in value.Value, args []value.Value) (value.Value, error) {
	if in.Kind() != value.KindObject {
		return keysUnsorted(a, in, args)
	}
	members := a.Sorted(in)
	names := a.Values(len(members))
	for _, m := range members {
		names = append(names, value.String(m.Key))
	}
	return a.Array(names), nil
}

func keysUnsorted(a *value.Arena, in value.Value, _ []value.Value) (value.Value, error) {
	if !isContainer(in) {
		return reject(in, "has no keys")
	}
	names := a.Values(a.Len(in))
	for c := in.Children(); c.Next(); {
		if isArray(in) {
			names = append(names, integer(len(names)))
		} else {
			names = append(names, value.String(c.Key(a)))
		}
	}
	return a.Array(names), nil
}

func has(a *value.Arena, v, key value.Value) (value.Value, error) {
	switch {
	case v.Kind() == value.KindObject && isString(key):
		_, found := a.Get(v, a.Str(key))
		return value.Bool(found), nil
	case isArray(v) && isNumber(key):
		i := math.Trunc(key.Float())
		return value.Bool(i >= 0 && i < float64(a.Len(v))), nil
	case v.Kind() == value.KindNull:
		return value.Bool(false), nil
	}
	return fail("Cannot check whether %s has a %s key", v.Kind(), key.Kind())
}

func toEntries(a *value.Arena, in value.Value, _ []value.Value) (value.Value, error) {
	if !isContainer(in) {
		return reject(in, "has no keys")
	}
	n := a.Len(in)
	entries, members := a.Values(n), a.Fields(2 * n)[:2*n]
	for c := in.Children(); c.Next(); members = members[2:] {
		key := integer(len(entries))
		if !isArray(in) {
			key = value.String(c.Key(a))
		}
		members[0], members[1] = value.Member{Key: "key", Value: key}, value.Member{Key: "value", Value: c.Value()}
		entries = append(entries, a.Object(members[:2:2]))
	}
	return a.Array(entries), nil
}

func fromEntries(a *value.Arena, in value.Value, _ []value.Value) (value.Value, error) {
	if !isContainer(in) {
		return notIterable(in)
	}
	object := a.NewObject(a.Len(in))
	for c := in.Children(); c.Next(); {
		entry := c.Value()
		var key value.Value
		switch entry.Kind() {
		case value.KindNull:
		case value.KindObject:
			for _, name := range [...]string{"key", "Key", "name", "Name"} {
				key, _ = a.Get(entry, name)
				if key.Truthy() {
					break
				}
			}
		default:
			return value.Value{}, value.IndexError(entry, value.String("key"))
		}
		if !isString(key) {
			return fail("Cannot use %s as object key", value.Describe(key))
		}
		v, found := a.Get(entry, "value")
		if !found {
			v, _ = a.Get(entry, "Value")
		}
		object = a.Set(object, a.Str(key), v)
	}
	return object, nil
}

func add(a *value.Arena, in value.Value, _ []value.Value) (sum value.Value, err error) {
	if !isContainer(in) {
		return notIterable(in)
	}
	for c := in.Children(); err == nil && c.Next(); {
		sum, err = a.Extend(sum, c.Value())
	}
	return sum, err
}

// anyOrAll makes any, which ends at a true element, or all, which ends at a false one.
//
//go:noinline
func anyOrAll(decisive bool) Func {
	return func(_ *value.Arena, in value.Value, _ []value.Value) (value.Value, error) {
		if !isContainer(in) {
			return notIterable(in)
		}
		for c := in.Children(); c.Next(); {
			if c.Value().Truthy() == decisive {
				return value.Bool(decisive), nil
			}
		}
		return value.Bool(!decisive), nil
	}
}

func flatten(a *value.Arena, in value.Value, args []value.Value) (value.Value, error) {
	levels := value.Int(-1) // never counts down to zero
	if len(args) > 0 {
		levels = args[0]
		if a.Compare(levels, value.Int(0)) < 0 {
			return fail("flatten depth must not be negative")
		}
	}
	if !isContainer(in) {
		return notIterable(in)
	}
	items, err := appendFlat(a, nil, in, levels, 0)
	return a.Array(items), err
}

func appendFlat(a *value.Arena, items []value.Value, v, levels value.Value, depth int) ([]value.Value, error) {
	last := isNumber(levels) && levels.Float() == 0
	for c := v.Children(); c.Next(); {
		item := c.Value()
		if last || !isArray(item) {
			items = a.Append(items, item)
			continue
		}
		left, err := a.Subtract(levels, value.Int(1))
		if err == nil {
			items, err = appendFlat(a, items, item, left, deeper(depth))
		}
		if err != nil {
			return nil, err
		}
	}
	return items, nil
}

// reverse, like jq's, takes anything whose length is zero for an empty array.
func reverse(a *value.Arena, in value.Value, _ []value.Value) (value.Value, error) {
	if !isArray(in) {
		n, err := length(a, in, nil)
		if err == nil && n.Float() > 0 {
			err = value.IndexError(in, value.Float(n.Float()-1))
		}
		return a.Array(nil), err
	}
	items := a.Values(a.Len(in))
	for c := in.Children(); c.Next(); {
		items = append(items, c.Value())
	}
	slices.Reverse(items)
	return a.Array(items), nil
}

func transpose(a *value.Arena, in value.Value, _ []value.Value) (value.Value, error) {
	if !isContainer(in) {
		return notIterable(in)
	}
	width := 0.0
	for c := in.Children(); c.Next(); {
		n, err := length(a, c.Value(), nil)
		if err != nil {
			return value.Value{}, err
		}
		width = max(width, n.Float())
	}
	var columns []value.Value
	for i, height := 0, a.Len(in); float64(i) < width; i++ {
		column := a.Values(height)
		for c := in.Children(); c.Next(); {
			cell, err := a.Index(c.Value(), integer(i))
			if err != nil {
				return value.Value{}, err
			}
			column = append(column, cell)
		}
		columns = a.Append(columns, a.Array(column))
	}
	return a.Array(columns), nil
}

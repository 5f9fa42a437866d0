package builtin

import (
	"cmp"
	"math"
	"slices"

	"github.com/weir-streams/weir/internal/jq/value"
)

func (r registry) addSorts() {
	for signature, arrange := range map[string]arrangement{
		"sort/0": inOrder, "_sort_by/1": inOrder, "unique/0": firstOfEach, "_unique_by/1": firstOfEach, "_group_by/1": inGroups,
	} {
		r[signature] = func() Func { return (&sorter{arrange: arrange}).sort }
	}
	r.add("min/0", minOrMax(true))
	r.add("_min_by/1", minOrMax(true))
	r.add("max/0", minOrMax(false))
	r.add("_max_by/1", minOrMax(false))
}

// A ranked is an element's key, ready to be compared many times, and its place in the input.
type ranked struct {
	key   value.Value
	place int
}

// An arrangement makes the result from the elements and their sorted keys.
type arrangement func(a *value.Arena, items []value.Value, order []ranked) []value.Value

type sorter struct {
	arrange arrangement
	order   []ranked // scratch
}

// sort orders by the keys in args, or else by the elements. It is stable.
func (s *sorter) sort(a *value.Arena, in value.Value, args []value.Value) (value.Value, error) {
	if !isArray(in) {
		if len(args) == 0 {
			return reject(in, "cannot be sorted, as it is not an array")
		}
		return rejectBoth(in, args[0], "cannot be sorted, as they are not both arrays")
	}
	items := a.Items(in)
	keys := items
	if len(args) > 0 {
		if !isArray(args[0]) || a.Len(args[0]) != len(items) {
			return rejectBoth(in, args[0], "cannot be sorted, as they are not both arrays")
		}
		keys = a.Items(args[0])
	}
	// A filter's outputs come wrapped in an array, and there is usually one.
	wrapped := !slices.ContainsFunc(keys, func(key value.Value) bool { return !isArray(key) || a.Len(key) != 1 })
	order := slices.Grow(s.order, len(keys))
	longLiterals := false
	for i, key := range keys {
		if wrapped {
			key = a.At(key, 0)
		}
		key = decoded(a, key)
		longLiterals = longLiterals || key.Kind() == value.KindNumber && key != key.Computed()
		order = append(order, ranked{key, i})
	}
	// A float equals every literal that rounds to it, so beside those the others must keep their digits too.
	for i := 0; longLiterals && i < len(keys); i++ {
		if order[i].key.Kind() != value.KindNumber {
			continue
		}
		order[i].key = keys[i]
		if wrapped {
			order[i].key = a.At(keys[i], 0)
		}
	}
	// Each NaN compares as less than any other NaN. As in jq's merge sort, the earlier one comes first.
	slices.SortFunc(order, func(x, y ranked) int {
		if x.place > y.place {
			return cmp.Or(-a.Compare(y.key, x.key), 1)
		}
		return cmp.Or(a.Compare(x.key, y.key), x.place-y.place)
	})
	result := a.Array(s.arrange(a, items, order))
	clear(order)
	if len(order) <= maxScratch {
		s.order = order[:0]
	}
	return result, nil
}

// decoded returns a value that compares as v does, but needs no parsing each time.
func decoded(a *value.Arena, v value.Value) value.Value {
	const sureDigits = 15 // numbers with no more are equal only if their doubles are
	switch v.Kind() {
	case value.KindString:
		return value.String(a.Str(v))
	case value.KindNumber:
		b := value.AppendJSON(a.Buffer(), v)
		a.Take(b[:0])
		if f := v.Float(); len(b) == 1 || len(b) <= sureDigits && isNormal(f) && math.Abs(f) < 1<<53 {
			return value.Float(f)
		}
	}
	return v
}

func inOrder(a *value.Arena, items []value.Value, order []ranked) []value.Value {
	sorted := a.Values(len(order))
	for _, r := range order {
		sorted = append(sorted, items[r.place])
	}
	return sorted
}

func firstOfEach(a *value.Arena, items []value.Value, order []ranked) (firsts []value.Value) {
	for ; len(order) > 0; order = order[equalRun(a, order):] {
		firsts = a.Append(firsts, items[order[0].place])
	}
	return firsts
}

func inGroups(a *value.Arena, items []value.Value, order []ranked) (groups []value.Value) {
	for len(order) > 0 {
		n := equalRun(a, order)
		groups, order = a.Append(groups, a.Array(inOrder(a, items, order[:n]))), order[n:]
	}
	return groups
}

// equalRun counts the keys at the front that equal the first.
func equalRun(a *value.Arena, order []ranked) int {
	n := 1
	for n < len(order) && a.Equal(order[0].key, order[n].key) {
		n++
	}
	return n
}

// minOrMax makes min, which gives the first of the least, or max, which gives the last of the greatest.
//
//go:noinline
func minOrMax(least bool) Func {
	return func(a *value.Arena, in value.Value, args []value.Value) (value.Value, error) {
		keys := in
		if len(args) > 0 {
			keys = args[0]
		}
		if !isArray(in) || !isArray(keys) {
			return rejectBoth(in, keys, "cannot be iterated over")
		}
		var best, bestKey value.Value
		for item, key, first := in.Children(), keys.Children(), true; item.Next() && key.Next(); first = false {
			if first || (a.Compare(key.Value(), bestKey) < 0) == least {
				best, bestKey = item.Value(), key.Value()
			}
		}
		return best, nil
	}
}

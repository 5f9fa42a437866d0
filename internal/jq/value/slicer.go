package value

import "math"

// Slicer returns index, which looks up a constant key, or something that does the same in less time.
// That is so for a slice near the start of a string, as in .ts[:10], whose bounds it works out once.
//
//go:noinline
func (a *Arena) Slicer(key Value, index func(Value) (Value, error)) func(Value) (Value, error) {
	const near = 256
	if key.rank() != tagObject {
		return index
	}
	from, to, err := a.Bounds(key, math.MaxInt32)
	start, _ := a.Get(key, "start")
	end, _ := a.Get(key, "end")
	if err != nil || to > near || start.Truthy() && start.Float() < 0 || end.Truthy() && end.Float() < 0 {
		return index
	}
	return func(v Value) (Value, error) {
		if v.t&(rankMask|encoded) != tagString {
			return index(v)
		}
		s := v.text()
		return String(s[runeOffset(s, from):runeOffset(s, to)]), nil
	}
}

package value

import (
	"slices"
)

// maxIndex is the highest index that an assignment may pad an array to: 1.5 GiB of nulls.
const maxIndex = 1<<26 - 1

// Update returns v with the value at path replaced by f of it. It is an edit (see own.go).
// If f fails, Update returns its error with v, or with a copy that can be edited instead.
func (a *Arena) Update(v Value, path []Value, f func(Value) (Value, error)) (Value, error) {
	var x Value
	var err error
	switch {
	case len(path) == 0:
		x, err = f(v)
	case len(path) > MaxDepth:
		err = Errorf("Path too deep")
	default:
		x, err = a.updateChild(v, path, f)
		if v.rank() != tagNull {
			v = x
		}
	}
	if err != nil {
		return v, err
	}
	return x, nil
}

func (a *Arena) updateChild(v Value, path []Value, f func(Value) (Value, error)) (Value, error) {
	key, of := path[0], v.rank()
	switch by := key.rank(); {
	case by == tagString && (of == tagObject || of == tagNull):
		if of == tagNull {
			v = a.NewObject(4)
		}
		v = a.own(v, 2)
		o, name := v.unflattened(), a.Str(key)
		var old Value
		i := a.slot(o, name, nil)
		if i >= 0 {
			old = o.members[i].Value
		}
		x, err := a.Update(old, path[1:], f)
		if err == nil || i >= 0 {
			a.put(o, i, name, x)
		}
		return v, err
	case by == tagNumber && (of == tagArray || of == tagNull):
		return a.updateElement(a.ownArray(v), path, f)
	case by == tagObject && (of == tagArray || of == tagString || of == tagNull):
		return a.updateSlice(v, path, f)
	case by == tagArray && of == tagArray:
		return v, Errorf("Cannot update field at array index of array")
	}
	return v, IndexError(v, key)
}

// ownArray is own for an array or null.
func (a *Arena) ownArray(v Value) Value {
	if v.rank() == tagNull {
		v = a.Array(nil)
	}
	return a.own(v, 1)
}

func (a *Arena) updateElement(v Value, path []Value, f func(Value) (Value, error)) (Value, error) {
	l, i := v.list(), a.position(v, path[0])
	switch {
	case path[0].IsNaN():
		return v, a.refuseUpdate(path[1:], f, "Cannot set array element at NaN index")
	case i < 0:
		return v, a.refuseUpdate(path[1:], f, "Out of bounds negative array index")
	case i > max(maxIndex, len(l.items)):
		return v, a.refuseUpdate(path[1:], f, "Array index too large")
	}
	x, err := a.Update(a.At(v, i), path[1:], f)
	if err != nil {
		if x.rank() >= tagArray {
			l.items[i] = l.prepareChild(l.items[i], x)
		}
		return v, err
	}
	if missing := i + 1 - len(l.items); missing > longWalk {
		l.items = slices.Grow(l.items, missing)
	}
	for len(l.items) <= i {
		a.push(l, Value{})
	}
	l.items[i] = l.prepareChild(l.items[i], x)
	return v, nil
}

// refuseUpdate returns the error of an update under an element that cannot be set. As in jq, that
// comes after an error in reading the rest of the path or in f, but before any other in setting it.
func (a *Arena) refuseUpdate(rest []Value, f func(Value) (Value, error), message string) error {
	for _, key := range rest {
		if _, err := a.Index(Value{}, key); err != nil {
			return err
		}
	}
	if _, err := f(Value{}); err != nil {
		return err
	}
	return Errorf("%s", message)
}

func (a *Arena) updateSlice(v Value, path []Value, f func(Value) (Value, error)) (Value, error) {
	x, err := a.Index(v, path[0])
	if err == nil {
		x, err = a.Update(x, path[1:], f)
	}
	var items []Value
	switch {
	case err != nil:
		return v, err
	case v.rank() == tagString:
		return v, Errorf("Cannot update string slices")
	case v.rank() == tagArray:
		items = a.Items(v)
	}
	from, to, err := a.Bounds(path[0], len(items))
	if err != nil {
		return v, err
	}
	if x.rank() != tagArray {
		return v, Errorf("A slice of an array can only be assigned another array")
	}
	return a.Array(slices.Concat(items[:from], a.Items(x), items[to:])), nil
}

// Delete returns v without the values at paths, which it reorders. Every path is
// taken to lead into v as it was. It is an edit (see own.go).
func (a *Arena) Delete(v Value, paths [][]Value) (Value, error) {
	if len(paths) == 0 {
		return v, nil
	}
	slices.SortFunc(paths, func(p, q []Value) int { return slices.CompareFunc(p, q, a.Compare) })
	if len(paths[0]) == 0 {
		return Value{}, nil
	}
	return a.delete(v, paths, 0)
}

// delete takes sorted paths that have their first keys in common, and more than those.
func (a *Arena) delete(v Value, paths [][]Value, common int) (Value, error) {
	toDelete := a.Values(len(paths))
	for len(paths) > 0 {
		key, n := paths[0][common], 1
		for n < len(paths) && a.Equal(paths[n][common], key) {
			n++
		}
		group := paths[:n]
		paths = paths[n:]
		if len(group[0]) == common+1 {
			toDelete = append(toDelete, key)
			continue
		}
		child, err := a.Index(v, key)
		if err == nil && child.rank() != tagNull {
			v, err = a.Update(v, group[0][common:common+1], func(child Value) (Value, error) {
				return a.delete(child, group, deeper(common))
			})
		}
		if err != nil {
			return v, err
		}
	}
	switch {
	case len(toDelete) == 0 || v.rank() == tagNull:
		return v, nil
	case v.rank() == tagObject:
		return a.deleteMembers(a.own(v, 1), toDelete)
	case v.rank() == tagArray:
		return a.deleteElements(a.own(v, 0), toDelete)
	}
	return v, Errorf("Cannot delete fields from %s", v.Kind())
}

func (a *Arena) deleteMembers(v Value, keys []Value) (Value, error) {
	for _, key := range keys {
		if key.rank() != tagString {
			return v, Errorf("Cannot delete %s field of object", key.Kind())
		}
		if i := a.slot(v.unflattened(), a.Str(key), nil); i >= 0 {
			v.unflattened().remove(i)
		}
	}
	return v, nil
}

func (a *Arena) deleteElements(v Value, keys []Value) (Value, error) {
	l := v.list()
	for _, key := range keys {
		var from, to int
		switch key.rank() {
		case tagNumber:
			if i := a.position(v, key); i >= 0 && i < len(l.items) && !key.IsNaN() {
				from, to = i, i+1
			}
		case tagObject:
			var err error
			from, to, err = a.Bounds(key, len(l.items))
			if err != nil {
				return v, err
			}
		default:
			return v, Errorf("Cannot delete %s element of array", key.Kind())
		}
		for i := from; i < to; i++ {
			l.items[i] = hole
		}
	}
	l.items = slices.DeleteFunc(l.items, func(item Value) bool { return item.t == tagOther })
	return v, nil
}

package value

import (
	"math"
	"unsafe"
)

// IndexError returns the error for a key that does not suit v.
func IndexError(v, key Value) error {
	return Errorf("Cannot index %s with %s", v.Kind(), Describe(key))
}

// Index returns v[key]. A key that is an object, {start, end}, asks for a slice.
func (a *Arena) Index(v, key Value) (Value, error) {
	switch of, by := v.rank(), key.rank(); {
	case of == tagObject && by == tagString:
		found, _ := a.Get(v, a.Str(key))
		return found, nil
	case of == tagArray && by == tagNumber:
		if key.IsNaN() {
			return Value{}, nil
		}
		return a.At(v, a.position(v, key)), nil
	case of == tagNull && (by == tagString || by == tagNumber || by == tagObject):
		return Value{}, nil
	case (of == tagArray || of == tagString) && by == tagObject:
		return a.slice(v, key)
	case of == tagArray && by == tagArray:
		return a.occurrences(a.Items(v), a.Items(key)), nil
	}
	return Value{}, IndexError(v, key)
}

// position turns an index, which may count from the end, into one that does not.
func (a *Arena) position(array, index Value) int {
	i := int(max(min(index.truncated(), math.MaxInt32), math.MinInt32))
	if i < 0 {
		i += a.Len(array)
	}
	return i
}

func (a *Arena) occurrences(items, wanted []Value) Value {
	var found []Value
	for i := 0; len(wanted) > 0 && i+len(wanted) <= len(items); i++ {
		n := 0
		for n < len(wanted) && a.Equal(items[i+n], wanted[n]) {
			n++
		}
		if n == len(wanted) {
			found = a.Append(found, Int(int64(i)))
		}
	}
	return a.Array(found)
}

// SliceKey returns the key that stands for [from:to].
func (a *Arena) SliceKey(from, to Value) Value {
	return a.Object(append(a.Fields(2), Member{Key: "start", Value: from}, Member{Key: "end", Value: to}))
}

func (a *Arena) slice(v, key Value) (Value, error) {
	if v.rank() == tagArray {
		return a.sliceArray(v, key)
	}
	s := a.Str(v)
	count := a.RuneCount(s)
	from, to, err := a.Bounds(key, count)
	if count < len(s) {
		from, to = a.runeOffset(s, from), a.runeOffset(s, to)
	}
	return String(s[from:to]), err
}

// sliceArray gives a view of the elements, so that its cost does not depend on their number.
func (a *Arena) sliceArray(v, key Value) (Value, error) {
	if v.t&encoded != 0 && v.entry().Span > longWalk {
		v = a.expandOnce(v)
	} else if v.t&encoded != 0 {
		v = a.expand(v, 0)
	}
	l := v.list()
	from, to, err := a.Bounds(key, len(l.items))
	items := l.items[from:to:to]
	isMost := len(items) > longWalk && len(items) > len(l.items)/2
	switch {
	case l.state&owned != 0 && !isMost:
		// A view would end the edits in place, and the next edit would copy more than this does.
		return a.Array(append(a.Values(len(items)), items...)), err
	case l.state&onHeap != 0 && isMost:
		Share(v)
		return (&list{shared | onHeap, items}).value(), err // which spares Keep a copy
	}
	Share(v)
	view := a.Array(items)
	view.list().state = shared
	return view, err
}

// Narrow is Index as an edit (see own.go): a slice of an owned array is that array, cut down.
// Any other result has been through [Share].
func (a *Arena) Narrow(v, key Value) (Value, error) {
	if s := v.state(); s == nil || *s&owned == 0 || v.rank() != tagArray || key.rank() != tagObject {
		child, err := a.Index(v, key)
		return Share(child), err
	}
	l := v.list()
	from, to, err := a.Bounds(key, len(l.items))
	if err == nil {
		l.items = l.items[from:to]
	}
	return v, err
}

// Bounds fits a slice's key to a length. Fractions widen the slice.
func (a *Arena) Bounds(key Value, length int) (from, to int, err error) {
	bound := func(name string, otherwise float64) float64 {
		v, ok := a.Get(key, name)
		switch {
		case ok && v.rank() == tagNull || v.IsNaN():
			return otherwise
		case v.rank() != tagNumber:
			err = Errorf("Array/string slice indices must be integers")
			return 0
		}
		f := v.Float()
		if f < 0 {
			f += float64(length)
		}
		return max(min(f, float64(length)), 0)
	}
	from, to = int(bound("start", 0)), int(math.Ceil(bound("end", float64(length))))
	return from, max(from, to), err
}

// A Place is a value together with the path that led to it.
// While a path expression runs, Places flow through it in the guise of Values.
type Place struct {
	Parent     *Place // nil at the root
	Key, Value Value
}

// Enter returns, in the guise of a Value, the Place that key leads to from parent.
func (a *Arena) Enter(parent *Place, key, v Value) Value {
	p := takeOne(a, &a.places)
	p.Parent, p.Key, p.Value = parent, key, v
	return Value{p: unsafe.Pointer(p), t: tagOther}
}

// Place returns the Place that v stands for, or nil if it is a plain value.
func (v Value) Place() *Place {
	if v.t != tagOther {
		return nil
	}
	return (*Place)(v.p)
}

// Path returns the keys from the root to p.
func (a *Arena) Path(p *Place) []Value {
	n := 0
	for q := p; q.Parent != nil; q = q.Parent {
		n++
	}
	keys := a.Values(n)[:n]
	for ; n > 0; p, n = p.Parent, n-1 {
		keys[n-1] = p.Key
	}
	return keys
}

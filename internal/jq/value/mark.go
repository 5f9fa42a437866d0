package value

import (
	"math"

	"github.com/weir-streams/weir/internal/column"
	"github.com/weir-streams/weir/internal/scan"
)

// A value that was read from a typed column can carry that column's type as a mark, in the upper
// half of its tag. No program can see a mark. It goes wherever the value goes, so an output finds
// the types of what a program has passed on, however the program did that. A computed value has no
// mark, except that arithmetic on a float or a decimal gives a double.

const (
	markShift = 32
	markBits  = tag(math.MaxUint32)<<markShift | fractional
)

// Marked returns v with the mark m in place of any that it had.
func (v Value) Marked(m column.Mark) Value {
	v.t = v.t&^markBits | tag(m)<<markShift
	if m.HasFractions() && v.rank() == tagNumber {
		v.t |= fractional
	}
	return v
}

// Mark returns the type of the column that v came from, or 0.
func (v Value) Mark() column.Mark {
	if v.t&markBits == fractional {
		return column.DoubleMark
	}
	return column.Mark(v.t >> markShift)
}

// ComputedFrom returns the number v as one that was computed from x, which may be any value.
func (v Value) ComputedFrom(x Value) Value { return v.with(x.t & fractional) }

func (v Value) with(flags tag) Value {
	v.t |= flags
	return v
}

// inMarkedNull returns the member of a null that has this mark: a null with the type that the struct gives it.
func (f *Field) inMarkedNull(m column.Mark) Value {
	if f.nullMarks[0] != m {
		f.nullMarks = [2]column.Mark{m}
		if t := m.Type(); t != nil && t.Field(f.name) != nil {
			f.nullMarks[1] = t.Field(f.name).Mark()
		}
	}
	return Value{}.Marked(f.nullMarks[1])
}

// IsFloat reports whether v is a number that is held as a float64, and so has no spelling of its own.
func (v Value) IsFloat() bool { return v.t&(rankMask|encoded|integer) == tagNumber }

// Spelling returns the text of a number that is a literal.
func (v Value) Spelling() (text string, ok bool) {
	if v.t&(rankMask|encoded) != tagNumber|encoded {
		return "", false
	}
	return v.text(), true
}

// OnTape returns where an array or object is, if it is on a tape just as it was read.
func (v Value) OnTape() (d *scan.Doc, at uint32, ok bool) {
	if v.t&encoded == 0 || v.rank() < tagArray {
		return nil, 0, false
	}
	return v.doc(), uint32(v.n), true
}

// AtEntry returns a view of the value at a place on a tape.
func AtEntry(d *scan.Doc, at uint32) Value { return onTape(d, at, 0) }

// CopiesAsJSON reports whether [AppendJSON] prints an object mostly by copying, and loses nothing of
// it: neither a mark nor a number that is not finite.
func (v Value) CopiesAsJSON() bool {
	switch v.t & (rankMask | encoded | clean | markBits) {
	case tagObject | encoded | clean:
		return true
	case tagObject:
		o := v.unflattened()
		if !o.isPatched || o.patches().tape.t&clean == 0 {
			return false
		}
		for i := range o.members {
			if x := o.members[i].Value; x.t&markBits != 0 || x.IsFloat() || x.rank() == tagArray || x.rank() == tagObject {
				return false
			}
		}
		return true
	}
	return false
}

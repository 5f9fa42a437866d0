package value

import (
	"slices"
	"strings"
	"unsafe"

	"github.com/weir-streams/weir/internal/scan"
)

// Keep returns v in memory of its own. It copies only the parts that Keep has not copied
// before. Once it has been through [Share], goroutines may use the result at the same time.
func Keep(v Value) Value {
	if v.p == nil || v.t&kept != 0 {
		return v
	}
	return keep(v, 0)
}

// Copy is Keep for a record of which only parts may be wanted for long. The parts of the copy do
// not count as kept, so Keep copies them out, and they do not hold the rest in memory.
func Copy(record Value) Value {
	v := Keep(record)
	if v.rank() >= tagArray && record.t&kept == 0 {
		v.t &^= kept
	}
	return v
}

// KeepOver is Keep for a value that takes the place of old, which has no other use if it is owned.
// The copy of an object is owned in turn, so a state that is rebuilt with the same keys for each
// record is written over, and makes no garbage.
func KeepOver(old, v Value) Value {
	if v.t&(rankMask|encoded) != tagObject || *v.state()&onHeap != 0 {
		return Keep(v)
	}
	from := v.object().live()
	if s := old.state(); old.rank() == tagObject && s != nil && *s == owned|onHeap &&
		sameKeys(old.object().live(), from) {
		for i := range from {
			old.object().members[i].Value = Keep(from[i].Value)
		}
	} else {
		old = Keep(v)
	}
	if *v.state()&owned == 0 {
		for i := range old.object().members {
			Share(old.object().members[i].Value)
		}
	}
	*old.state() = owned | onHeap
	return old
}

func sameKeys(m, n []Member) bool {
	for i := 0; i < len(m) && len(m) == len(n); i++ {
		if m[i].Key != n[i].Key {
			return false
		}
	}
	return len(m) == len(n)
}

// staysOnTape reports whether a container is of modest size and has no long container in it.
// One that has is likely to be a table that is searched for every record.
func staysOnTape(v Value) bool {
	const modest = 4096
	tape := v.doc().Tape[v.n:][:v.entry().Span]
	for i := 0; i < len(tape) && len(tape) <= modest; i++ {
		span := int(tape[i].Span)
		if span <= longWalk {
			i += span - 1
			continue
		}
		for c, children := i+1, 0; c < i+span; c += int(tape[c].Span) {
			children++
			if children > longWalk {
				return false
			}
		}
	}
	return len(tape) <= modest
}

func keep(v Value, depth int) Value {
	switch {
	case v.p == nil || v.t&kept != 0:
		return v
	case v.rank() < tagArray:
		return textValue(strings.Clone(v.text()), v.t&^padded|kept)
	case v.t&encoded == 0:
		if *v.state()&onHeap != 0 {
			return v
		}
	case staysOnTape(v):
		return keepTape(v)
	default:
		v = new(Arena).expand(v, 0).with(v.t & markBits)
	}
	if v.rank() == tagArray {
		l := &list{v.list().state | onHeap, slices.Clone(v.list().items)}
		for i, item := range l.items {
			l.items[i] = keep(item, deeper(depth))
		}
		return l.value().with(v.t & markBits)
	}
	o := &object{state: v.object().state | onHeap, members: slices.Clone(v.object().live())}
	for i, m := range o.members {
		if !v.object().shaped {
			m.Key = strings.Clone(m.Key)
		}
		o.members[i].set(m.Key, keep(m.Value, deeper(depth)), false)
	}
	if len(o.members) > longObject {
		o.buildIndex() // now, so that searching never writes
	}
	return o.value().with(v.t & markBits)
}

func keepTape(v Value) Value {
	d := new(scan.Doc)
	copyTape(d, v)
	return Value{unsafe.Pointer(d), 0, v.t | kept}
}

// copyTape makes the container v, which is on a tape, the whole of d.
func copyTape(d *scan.Doc, v Value) {
	e := v.entry()
	d.Text = append(d.Text[:0], v.doc().Text[e.Start:e.End]...)
	d.Tape = append(d.Tape[:0], v.doc().Tape[v.n:][:e.Span]...)
	for i := range d.Tape {
		d.Tape[i].Start -= e.Start
		d.Tape[i].End -= e.Start
	}
}

package value

import (
	"math"
	"slices"
	"unsafe"

	"github.com/weir-streams/weir/internal/scan"
)

// Record returns a view of record i, valid while b and its text are.
func Record(b *scan.Batch, i int) Value { return root(&b.Doc, b.Records[i].Root) }

func root(d *scan.Doc, i uint32) Value {
	if d.Tape[i].Kind < scan.Array {
		return onTape(d, i, 0)
	}
	return container(d, i)
}

// container returns a view of the root of a record that is an array or object.
func container(d *scan.Doc, i uint32) Value {
	e := &d.Tape[i]
	return Value{unsafe.Pointer(d), uint64(i), tag(e.Kind) | encoded | tag(^e.Flags&scan.Dirty)*(clean/tag(scan.Dirty))}
}

// scalarTags gives the tag of a scalar on a tape, by its kind and flags.
var scalarTags = [8][4]tag{
	scan.False:  {tagFalse},
	scan.True:   {tagTrue},
	scan.Number: {tagNumber | encoded | clean},
	scan.String: {0: tagString | clean, scan.Verbatim: tagString, scan.Escaped: tagString | encoded | clean, scan.Escaped | scan.Dirty: tagString | encoded},
}

// onTape returns a view of entry i, which inherits the flags clean and kept from its parent.
func onTape(d *scan.Doc, i uint32, parent tag) Value {
	e := &d.Tape[i]
	if e.Kind >= scan.Array {
		return Value{unsafe.Pointer(d), uint64(i), tag(e.Kind) | encoded | parent&(clean|kept)}
	}
	t := scalarTags[e.Kind&7][e.Flags&3]
	if t <= tagTrue {
		if e.Kind == scan.Number {
			return notFinite(viewOf(d.Text[e.Start:e.End]))
		}
		return Value{t: t}
	}
	if hasPadding(d, e.Start+1) {
		t |= padded
	}
	quote := uint32(e.Kind >> 2) // 1 for a string
	return Value{unsafe.Pointer(&d.Text[e.Start+quote]), uint64(e.End - e.Start - 2*quote), t | parent&kept}
}

func notFinite(word string) Value {
	switch word {
	case "Infinity":
		return Float(math.Inf(1))
	case "-Infinity":
		return Float(math.Inf(-1))
	}
	return Float(math.NaN())
}

func (v Value) doc() *scan.Doc     { return (*scan.Doc)(v.p) }
func (v Value) entry() *scan.Entry { return &v.doc().Tape[v.n] }

func (a *Arena) keyOnTape(d *scan.Doc, e *scan.Entry) string {
	if e.Flags&scan.KeyEscaped != 0 {
		return a.unescape(viewOf(d.Key(e)))
	}
	return viewOf(d.Key(e))
}

// longWalk is the number of children past which a container that is searched a second time
// is expanded, and no longer searched on the tape.
const longWalk = 64

// A longContainer has been searched past longWalk.
type longContainer struct {
	entry    *scan.Entry
	expanded Value // or null
}

// metBefore moves v to the front of the long containers met lately, and reports whether it was among them.
func (a *Arena) metBefore(v Value) bool {
	const remembered = 16
	found := longContainer{entry: v.entry()}
	i := slices.IndexFunc(a.long, func(c longContainer) bool { return c.entry == found.entry })
	known := i >= 0
	if known {
		found = a.long[i]
	} else if len(a.long) < remembered {
		i = len(a.long)
		a.long, a.used = append(a.long, found), true
	} else {
		i = remembered - 1
	}
	copy(a.long[1:], a.long[:i])
	a.long[0] = found
	return known
}

// childOnTape returns the place of the child that has this index, or else 0 and
// the number of children. It gives up, with -1, if v is better expanded.
func (a *Arena) childOnTape(v Value, index int) (place uint32, count int) {
	tape := v.doc().Tape
	end := uint32(v.n) + tape[v.n].Span
	for i := uint32(v.n) + 1; i < end; i, count = i+tape[i].Span, count+1 {
		if count == index {
			return i, count
		} else if count == longWalk && a.metBefore(v) {
			return 0, -1
		}
	}
	return 0, count
}

// memberOnTape returns the place of the member that has this key, or 0. It gives up, with
// known false, if v is better expanded.
func (a *Arena) memberOnTape(v Value, key string) (place uint32, known bool) {
	d := v.doc()
	tape := d.Tape[:v.n+uint64(d.Tape[v.n].Span)]
	for i, count := uint(v.n)+1, 0; ; i, count = i+uint(tape[i].Span), count+1 {
		// This loop makes no call, so it stays in registers.
		for ; i < uint(len(tape)) && count != longWalk; i, count = i+uint(tape[i].Span), count+1 {
			if e := &tape[i]; e.Flags&scan.KeyEscaped != 0 || int(e.KeyLen) == len(key) && (key == "" || d.Text[e.Start-e.KeyBack] == key[0]) {
				break
			}
		}
		switch {
		case i >= uint(len(tape)):
			return 0, true
		case a.keyOnTape(d, &tape[i]) == key:
			return uint32(i), true
		case count == longWalk && a.metBefore(v):
			return 0, false
		}
	}
}

// expandOnce is expand for a long container that may be looked into many times.
func (a *Arena) expandOnce(v Value) Value {
	a.metBefore(v)
	if a.long[0].expanded.p == nil {
		a.long[0].expanded = a.expand(v, 0)
	}
	return a.long[0].expanded
}

// expand decodes one level of a container on a tape, leaving room for extra children.
func (a *Arena) expand(v Value, extra int) Value {
	d := v.doc()
	first, end := uint32(v.n)+1, uint32(v.n)+d.Tape[v.n].Span
	for i := first; i < end; i += d.Tape[i].Span {
		extra++
	}
	if v.rank() == tagArray {
		items := a.Values(extra)
		for i := first; i < end; i += d.Tape[i].Span {
			items = append(items, onTape(d, i, v.t))
		}
		return a.Array(items)
	}
	members, n := take(a, &a.members, extra), 0
	for i := first; i < end; n++ {
		e := &d.Tape[i]
		key, escaped := viewOf(d.Key(e)), e.Flags&scan.KeyEscaped != 0
		if escaped {
			key = a.unescape(key)
		}
		members[n].set(key, onTape(d, i, v.t), v.t&clean != 0 && key != "" && !escaped && hasPadding(d, e.Start))
		i += e.Span
	}
	return a.Object(members[:n])
}

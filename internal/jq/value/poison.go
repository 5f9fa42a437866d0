package value

import (
	"unsafe"

	"github.com/weir-streams/weir/internal/scan"
)

var poisoning = poisonedBuild

// PoisonReleased makes every Arena overwrite a borrowed value as soon as its life ends, so that a
// late use gives a wrong result at once, and not only when the memory happens to be reused. It is
// for TestMain, before any arena is in use. The build tag poison does the same for a whole binary.
func PoisonReleased() { poisoning = true }

// Poisoning reports whether released values are overwritten.
func Poisoning() bool { return poisoning }

// Borrow returns a record for use until the next Reset or Release. That is the record itself, unless
// released values are poisoned. Then it is a copy that can be overwritten without harm to the record's
// owner, and that lies at the same address each time, where a stale cache would mistake it.
func (a *Arena) Borrow(record Value) Value {
	if poisoning {
		return a.copyToPoison(record)
	}
	return record
}

func (a *Arena) copyToPoison(v Value) Value {
	if v.p == nil || v.t&kept != 0 || v.state() != nil {
		return v
	}
	a.used = true
	d := &a.borrowed
	if v.rank() < tagArray {
		d.Text = append(d.Text[:0], v.text()...)
		return textValue(viewOf(d.Text), v.t&^padded)
	}
	copyTape(d, v)
	return Value{unsafe.Pointer(d), 0, v.t}
}

// poison overwrites all that was borrowed since m.
func (a *Arena) poison(m *Mark) {
	v := Constant("<released>")
	items, members := []Value{v}, []Member{{Key: "<released>", Value: v}}
	a.bytes.overwrite(m.bytes, '#')
	a.values.overwrite(m.values, v)
	a.members.overwrite(m.members, members[0])
	a.lists.overwrite(m.lists, list{items: items})
	a.objects.overwrite(m.objects, object{members: members})
	a.patched.overwrite(m.patched, patched{object: object{members: members}})
	a.places.overwrite(m.places, Place{Key: v, Value: v})
	a.entries.overwrite(m.entries, scan.Entry{Span: 1})
	a.docs.overwrite(m.docs, scan.Doc{})
	fill(a.borrowed.Text, '#')
	a.borrowed.Text = a.borrowed.Text[:0]
	for _, s := range a.shapes {
		if a.hasEnded(s.lentAt) {
			for i := range s.reusable.members {
				s.reusable.members[i].Value = v
			}
		}
	}
}

func (s *slab[T]) overwrite(from int, with T) { fill(s.room[min(from, s.used):s.used], with) }

func fill[T any](s []T, with T) {
	for i := range s {
		s[i] = with
	}
}

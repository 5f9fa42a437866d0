package value

import "github.com/weir-streams/weir/internal/scan"

// An Arena is one goroutine's scratch memory, and the receiver of every operation
// that may need some. The zero Arena is ready to use.
//
// It has one slab of each type, of bounded size. What does not fit comes from the heap,
// so a record that runs for long leaves its garbage to the collector.
type Arena struct {
	bytes   slab[byte]
	values  slab[Value]
	members slab[Member]
	lists   slab[list]
	objects slab[object]
	patched slab[patched]
	places  slab[Place]
	entries slab[scan.Entry]
	docs    slab[scan.Doc]

	clock      clock
	used       bool // since the last Reset
	overflowed bool // some slab ran out since the last Release
	parser     *parser

	// Caches, which every Release empties (lifetime.go).
	long      []longContainer
	unescaped struct{ from, to string } // the last long string
	counted   countedText               // the last long string whose characters were counted

	// Only while poisoning (poison.go).
	borrowed scan.Doc
	shapes   []*shape
}

type slab[T any] struct {
	room []T
	used int
}

func take[T any](a *Arena, s *slab[T], n int) []T {
	a.used = true
	if end := s.used + n; end <= len(s.room) {
		s.used = end
		return s.room[end-n : end : end]
	}
	a.overflowed = true
	return make([]T, n)
}

func takeOne[T any](a *Arena, s *slab[T]) *T {
	a.used = true
	if s.used < len(s.room) {
		s.used++
		return &s.room[s.used-1]
	}
	a.overflowed = true
	return new(T)
}

func (s *slab[T]) grow(limit int) {
	if len(s.room) < limit {
		s.room = make([]T, max(2*len(s.room), limit/64))
	}
}

// grow enlarges the slabs, up to their bounds. What lies in the old ones stays valid.
func (a *Arena) grow() {
	a.overflowed = false
	a.bytes.grow(128 << 10)
	a.values.grow(4096)
	a.members.grow(4096)
	a.lists.grow(1024)
	a.objects.grow(1024)
	a.patched.grow(512)
	a.places.grow(1024)
	a.entries.grow(1024)
	a.docs.grow(64)
}

// Values returns an empty slice with room for n.
func (a *Arena) Values(n int) []Value { return take(a, &a.values, n)[:0] }

// Append is append, with new room taken from the arena.
func (a *Arena) Append(items []Value, v Value) []Value {
	if len(items) == cap(items) && len(items) < 256 {
		items = append(a.Values(2*len(items)+4), items...)
	}
	return append(items, v)
}

// Fields returns an empty slice with room for n.
func (a *Arena) Fields(n int) []Member { return take(a, &a.members, n)[:0] }

// Buffer returns an empty slice to append text to, and then to give to [Arena.Take].
// Other text that is made in between comes from the heap.
func (a *Arena) Buffer() []byte {
	s := &a.bytes
	start := s.used
	s.used, a.used = len(s.room), true
	return s.room[start:start]
}

// Take returns the text of a slice that began as a Buffer, and frees the room after it.
func (a *Arena) Take(b []byte) string {
	s := &a.bytes
	if c := cap(b); c > 0 && c <= len(s.room) && &b[:1][0] == &s.room[len(s.room)-c] {
		s.used = len(s.room) - c + len(b)
	} else if len(b) > 0 {
		a.overflowed = true
	}
	return viewOf(b)
}

package value

// The lifetime rule
//
// A value is either kept or borrowed.
//
// A kept value is in memory of its own, and lasts for as long as something refers to it.
// [Keep] and [Freeze] make one.
//
// Every other value is borrowed: it is a view of a record, or was made in an [Arena], or holds
// such a value. It lasts until the arena's next [Arena.Reset], or until the [Arena.Release] of a
// [Mark] that was set before the value was made. Whoever wants it for longer calls Keep first.
//
// Records follow the same rule. Whoever gives a record to code that uses an arena calls Reset or
// Release before that code sees the record's memory again with other contents. The arena's caches
// know a value by its address, and both calls empty them, so no entry meets an address in its
// second use.
//
// [PoisonReleased] makes a breach of the rule show. For how a program borrows the records
// that it reads by itself, see borrow.go in package jq.

// A Mark is a state of an Arena to go back to.
type Mark struct {
	number int // counts from 1; the zero Mark is the empty arena

	bytes, values, members, lists, objects, patched, places, entries, docs int
}

// A clock counts the events that begin and end lifetimes in an arena.
type clock struct {
	marks      int // Marks that were set
	releases   int // Resets and Releases
	releasedTo int // the number of the Mark that the latest of those went back to
}

// Mark returns the present state. Marks do not nest: setting one gives up the one before.
func (a *Arena) Mark() Mark {
	a.clock.marks++
	return Mark{
		a.clock.marks, a.bytes.used, a.values.used, a.members.used, a.lists.used,
		a.objects.used, a.patched.used, a.places.used, a.entries.used, a.docs.used,
	}
}

// Reset ends the life of every borrowed value.
func (a *Arena) Reset() {
	a.clock.releases++
	a.clock.releasedTo = 0
	if a.used {
		a.releaseAll()
	}
}

// releaseAll is kept apart so that Reset is inlined.
//
//go:noinline
func (a *Arena) releaseAll() {
	a.Release(&Mark{})
	a.used = false
}

// Release ends the life of every value that was borrowed since m.
func (a *Arena) Release(m *Mark) {
	a.clock.releases++
	a.clock.releasedTo = m.number
	if poisoning {
		a.poison(m)
	}
	a.bytes.used, a.values.used, a.members.used, a.lists.used = m.bytes, m.values, m.members, m.lists
	a.objects.used, a.patched.used, a.places.used, a.entries.used, a.docs.used = m.objects, m.patched, m.places, m.entries, m.docs
	if len(a.long)+len(a.unescaped.from)+len(a.counted.text) > 0 {
		clear(a.long)
		a.long, a.unescaped.from, a.unescaped.to, a.counted.text = a.long[:0], "", "", ""
	}
	if a.overflowed {
		a.grow()
	}
}

// hasEnded reports whether the life of a value that was made at that time is surely over.
func (a *Arena) hasEnded(made clock) bool {
	return a.clock.releases != made.releases && a.clock.releasedTo <= made.marks
}

// lastingAsLongAs returns an arena for the new parts of a value that was made after so many
// Marks. If another has been set since, its Release would take them, so they come from the heap.
func (a *Arena) lastingAsLongAs(marks int) *Arena {
	if a.clock.marks != marks {
		return new(Arena)
	}
	return a
}

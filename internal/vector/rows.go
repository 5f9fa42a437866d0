package vector

import (
	"slices"
	"sync"
)

// The loops over the rows of a batch each do one thing, and store at the position that they count. A
// store whose address has to be looked up first holds up the loads behind it on many processors, which
// made such loops three times as slow (BenchmarkQuestions).

// AllRows returns the numbers from 0 up to n, which is at most MaxRows. They must not be changed.
func AllRows(n int) []int32 { return allRows()[:n:n] }

var allRows = sync.OnceValue(func() []int32 {
	rows := make([]int32, MaxRows)
	for i := range rows {
		rows[i] = int32(i)
	}
	return rows
})

// Resize returns a slice of n arbitrary elements, in the memory of s if that has room.
func Resize[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

// consecutive reports whether some rising rows have no gap.
func consecutive(rows []int32) bool {
	return len(rows) > 0 && int(rows[len(rows)-1]-rows[0]) == len(rows)-1
}

// Pick returns the element of all for each of some rising rows. The result is a part of all, or else is
// kept in room, and must not be changed.
func Pick[T any](room *[]T, all []T, rows []int32) []T {
	if consecutive(rows) {
		return all[rows[0]:][:len(rows)]
	}
	*room = Lookup(*room, all, rows)
	return *room
}

// Put is the reverse of Pick.
func Put[T any](all []T, rows []int32, elements []T) {
	if consecutive(rows) {
		copy(all[rows[0]:], elements)
		return
	}
	for i, row := range rows {
		all[row] = elements[i]
	}
}

// Lookup overwrites dst with the element of a table for each of some indices.
func Lookup[T any, I int32 | uint32](dst, table []T, indices []I) []T {
	dst = Resize(dst, len(indices))
	lookup(dst, table, indices)
	return dst
}

//go:noinline
func lookup[T any, I int32 | uint32](dst, table []T, indices []I) {
	for len(indices) >= 4 && len(dst) >= 4 {
		dst[0], dst[1], dst[2], dst[3] = table[indices[0]], table[indices[1]], table[indices[2]], table[indices[3]]
		dst, indices = dst[4:], indices[4:]
	}
	for i, index := range indices {
		dst[i] = table[index]
	}
}

// Fill sets every element of dst.
func Fill[T any](dst []T, v T) {
	const short = 16
	for i := range min(len(dst), short) {
		dst[i] = v
	}
	for done := short; done < len(dst); done *= 2 {
		copy(dst[done:], dst[:done])
	}
}

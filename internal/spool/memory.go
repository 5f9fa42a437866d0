package spool

// mappedFrom is the size from which memory is taken from the system, not from the heap.
const mappedFrom = 256 << 10

// Alloc returns size zero bytes, aligned for any type, that must be given to [Free] and must hold
// no pointers. They are not counted against a budget.
//
// Large amounts lie outside the heap. The collector lets garbage grow in proportion to the heap,
// so a budget that was held there would cost twice its size.
func Alloc(size int) []byte {
	if size >= mappedFrom {
		if b, err := mapMemory(size); err == nil {
			return b
		}
	}
	return make([]byte, size, max(size, 16))[:size:size]
}

// Free ends the life of what Alloc returned, which may have been cut short but must keep its start and capacity.
func Free(b []byte) {
	if cap(b) >= mappedFrom {
		unmapMemory(b[:cap(b)])
	}
}

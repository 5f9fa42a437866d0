package prefault

import (
	"syscall"
	"unsafe"
)

const (
	populateWrite = 23 // MADV_POPULATE_WRITE, which changes no byte; kernels before 5.14 refuse it
	heapAtStart   = 1536 << 10
)

// newest is too large to share a span with older objects, so the heap goes on from there.
var newest *[33 << 10]byte

func init() {
	newest = new([33 << 10]byte)
	page := uintptr(unsafe.Pointer(newest)) &^ uintptr(syscall.Getpagesize()-1)
	// The request fails where it passes the end of the heap, and has done its work up to there.
	_, _, _ = syscall.RawSyscall(syscall.SYS_MADVISE, page, heapAtStart, populateWrite)
	newest = nil
}

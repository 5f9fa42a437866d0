package value

import (
	"unsafe"

	"github.com/weir-streams/weir/internal/scan"
)

// Most keys and values are short. Copying a fixed number of bytes and keeping just those that are
// wanted takes no call and no guess at the length, which halves the cost of printing (BenchmarkPrograms).
//
// So the text needs padding: enough bytes after it in its own buffer. For a part of a record, they are
// the rest of the record and the records after it. Text without padding is copied in the ordinary way.

const (
	padding   = "                                "
	shortText = 32
)

// hasPadding reports whether copyShort may read from this place in the text of d, or from any before it.
func hasPadding(d *scan.Doc, at uint32) bool { return uint(at)+shortText <= uint(len(d.Text)) }

// copyShort copies shortText bytes, and returns the place after the first n.
func copyShort(to, from unsafe.Pointer, n uintptr) unsafe.Pointer {
	*(*[16]byte)(to) = *(*[16]byte)(from)
	*(*[16]byte)(unsafe.Add(to, 16)) = *(*[16]byte)(unsafe.Add(from, 16))
	return unsafe.Add(to, n)
}

// putIf writes c, and returns the place after it if keep is 1, or the same place if it is 0.
func putIf(to unsafe.Pointer, c byte, keep uintptr) unsafe.Pointer {
	*(*byte)(to) = c
	return unsafe.Add(to, keep)
}

// memberRoom is more than appendShortMembers or appendShortChildren writes for one member.
const memberRoom = 2*shortText + 8

// appendShortMembers prints members, each with a comma after it, for as long as keys and values
// are short, padded text that can be printed as it is. It returns the others.
func appendShortMembers(dst []byte, members []Member) ([]byte, []Member) {
	base, n := unsafe.Pointer(unsafe.SliceData(dst)), len(dst)
	i := 0
	for ; i < len(members) && members[i].quoted && n+memberRoom < cap(dst); i++ {
		m := &members[i]
		key, size, v := m.source(), uintptr(len(m.Key)+keyMarks), m.Value
		if v.t&(clean|padded) != clean|padded || size > shortText || v.n > shortText {
			break
		}
		quotes := uintptr(v.rank() >> 2) // 1 for a string
		to := putIf(copyShort(unsafe.Add(base, n), key, size), '"', quotes)
		to = putIf(putIf(copyShort(to, v.p, uintptr(v.n)), '"', quotes), ',', 1)
		n = int(uintptr(to) - uintptr(base))
	}
	return dst[:n], members[i:]
}

// appendShortChildren is appendShortMembers for the children of a container on a tape, up to a place.
// It returns the place of the first that it did not print.
func appendShortChildren(dst []byte, d *scan.Doc, from, end uint32) ([]byte, uint32) {
	base, n := unsafe.Pointer(unsafe.SliceData(dst)), len(dst)
	text, tape := unsafe.Pointer(unsafe.SliceData(d.Text)), d.Tape[:end]
	for ; int(from) < len(tape) && n+memberRoom < cap(dst); from++ {
		e := &tape[from]
		start, size := unsafe.Add(text, e.Start), uintptr(e.End-e.Start)
		if e.Kind >= scan.Array || e.Flags&(scan.Dirty|scan.KeyEscaped) != 0 || size > shortText || !hasPadding(d, e.Start) {
			break
		}
		to := unsafe.Add(base, n)
		if e.KeyBack > 0 {
			key, size := unsafe.Add(text, e.Start-e.KeyBack-1), uintptr(e.KeyLen)+2
			if size > shortText {
				break
			}
			to = putIf(copyShort(to, key, size), ':', 1)
		}
		n = int(uintptr(putIf(copyShort(to, start, size), ',', 1)) - uintptr(base))
	}
	return dst[:n], from
}

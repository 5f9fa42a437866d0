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

// copyKey is copyShort for a key. Its length is the same in each record, so the processor can guess
// whether a second move is needed, and stores are what limits printing.
func copyKey(to, from unsafe.Pointer, n uintptr) unsafe.Pointer {
	*(*[16]byte)(to) = *(*[16]byte)(from)
	if n > 16 {
		*(*[16]byte)(unsafe.Add(to, 16)) = *(*[16]byte)(unsafe.Add(from, 16))
	}
	return unsafe.Add(to, n)
}

// putIf writes c, and returns the place after it if keep is 1, or the same place if it is 0.
func putIf(to unsafe.Pointer, c byte, keep uintptr) unsafe.Pointer {
	*(*byte)(to) = c
	return unsafe.Add(to, keep)
}

// memberRoom is more than appendShortMembers or appendShortChildren writes for one member.
const memberRoom = 3*shortText + 8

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
		to := putIf(copyKey(unsafe.Add(base, n), key, size), '"', quotes)
		to = putIf(putIf(copyShort(to, v.p, uintptr(v.n)), '"', quotes), ',', 1)
		n = int(uintptr(to) - uintptr(base))
	}
	return dst[:n], members[i:]
}

// appendShortChildren is appendShortMembers for the entries of a tape, up to a place. It opens the
// containers that it meets, and closes those that end. It returns the place of the first that it did not print.
func (n *nesting) appendShortChildren(dst []byte, d *scan.Doc, from, end uint32) ([]byte, uint32) {
	base := unsafe.Pointer(unsafe.SliceData(dst))
	text, tape := unsafe.Pointer(unsafe.SliceData(d.Text)), d.Tape[:end]
	length := len(dst)
	for length+memberRoom < cap(dst) {
		to := unsafe.Add(base, length)
		if from == n.end {
			if n.depth == 0 {
				break
			}
			putIf(putIf(unsafe.Add(to, -1), n.leave(), 1), ',', 1) // the bracket replaces the last comma
			length++
			continue
		}
		e := &tape[from]
		if e.Flags&(scan.Dirty|scan.KeyEscaped) != 0 || e.KeyLen > shortText-2 || !hasPadding(d, e.Start+shortText) {
			break
		}
		if e.KeyBack > 0 {
			to = putIf(copyKey(to, unsafe.Add(text, e.Start-e.KeyBack-1), uintptr(e.KeyLen)+2), ':', 1)
		}
		start, size := unsafe.Add(text, e.Start), uintptr(e.End-e.Start)
		if e.Kind < scan.Array && size <= 2*shortText {
			if size > shortText {
				copyShort(unsafe.Add(to, shortText), unsafe.Add(start, shortText), 0)
			}
			to = putIf(copyShort(to, start, size), ',', 1)
		} else if e.Span > 1 && n.depth < shallow {
			n.enter(from+e.Span, *(*byte)(start))
			to = putIf(to, *(*byte)(start), 1)
		} else {
			break
		}
		length, from = int(uintptr(to)-uintptr(base)), from+1
	}
	return dst[:length], from
}

// shallow is how many containers a nesting can hold.
const shallow = 8

// A nesting is the containers on a tape that are being printed, within the one where the printing began.
type nesting struct {
	end   uint32 // the place after the innermost
	depth uint
	open  [shallow]struct {
		outerEnd uint32
		bracket  byte
	}
}

func (n *nesting) enter(end uint32, bracket byte) {
	c := &n.open[n.depth%shallow]
	c.outerEnd, c.bracket, n.end = n.end, bracket, end
	n.depth++
}

// leave returns the bracket that closes the innermost container.
func (n *nesting) leave() byte {
	n.depth--
	c := &n.open[n.depth%shallow]
	n.end = c.outerEnd
	return c.bracket + ('}' - '{')
}

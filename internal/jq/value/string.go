package value

import (
	"unsafe"

	"github.com/weir-streams/weir/internal/scan"
)

// String returns a string value. The text must be valid UTF-8.
func String(s string) Value { return textValue(s, tagString) }

// View is String without a copy: b must not change while the value is in use.
func View(b []byte) Value { return String(viewOf(b)) }

// Constant is String for text that belongs to no block or arena and will be used often.
func Constant(s string) Value {
	if scan.Plain(Bytes(s)) == len(s) {
		return textValue(s, tagString|kept|clean)
	}
	return textValue(s, tagString|kept)
}

// Str returns the characters of v, which must be a string.
func (a *Arena) Str(v Value) string {
	if v.t&encoded != 0 {
		return a.unescape(v.text())
	}
	return v.text()
}

// longString is the length from which a string is not simply decoded or copied whenever it is used.
const longString = 1024

func (a *Arena) unescape(s string) string {
	last := &a.unescaped
	if len(s) == len(last.from) && unsafe.StringData(s) == unsafe.StringData(last.from) {
		return last.to
	}
	text := viewOf(scan.Unescape(take(a, &a.bytes, len(s))[:0], Bytes(s)))
	if len(s) >= longString {
		last.from, last.to = s, text
	}
	return text
}

// AppendText appends a string's characters, or any other value's JSON.
func (v Value) AppendText(dst []byte) []byte {
	switch {
	case v.rank() != tagString:
		return AppendJSON(dst, v)
	case v.t&encoded != 0:
		return scan.Unescape(dst, Bytes(v.text()))
	}
	return append(dst, v.text()...)
}

// An extensible string is the start of a buffer, and this header lies just before it.
type bufferHeader struct{ used, size int }

const headerSize = int(unsafe.Sizeof(bufferHeader{}))

// concat joins two strings. A long result is left with room behind it, which the first concat
// that extends it may fill, so that growing a string piece by piece takes linear time.
func (a *Arena) concat(v Value, y string) Value {
	x := a.Str(v)
	n := len(x) + len(y)
	if len(x) < longString {
		return View(append(append(take(a, &a.bytes, n)[:0], x...), y...))
	}
	header := func() *bufferHeader { return (*bufferHeader)(unsafe.Add(v.p, -headerSize)) }
	if v.t&extensible == 0 || header().used != len(x) || header().size < n {
		size := n
		if v.t&extensible != 0 && header().used == len(x) {
			size += n / 2
		}
		v = textValue(viewOf(append(make([]byte, headerSize, headerSize+size), x...)[headerSize:]), tagString|kept|extensible)
		header().size = size
	}
	copy(unsafe.Slice((*byte)(v.p), n)[len(x):], y)
	header().used, v.n = n, uint64(n)
	return v
}

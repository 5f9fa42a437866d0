package codec

import (
	"io"
	"slices"
)

// A storedQueue is compressed bytes that can be looked ahead in and given back. It waits for as many
// as it is asked for, so it is not for a live source.
type storedQueue struct {
	src io.Reader
	err error // of src; it comes after buf
	buf []byte
	at  int // buf[at:] has been read from src, and not taken
}

func (q *storedQueue) Read(p []byte) (n int, _ error) {
	if q.at < len(q.buf) {
		n = copy(p, q.buf[q.at:])
		q.at += n
		return n, nil
	}
	if q.err == nil {
		n, q.err = q.src.Read(p)
	}
	return n, q.err
}

// peek returns the next n bytes, or all that there are. They are valid until the next call.
func (q *storedQueue) peek(n int) []byte {
	const leastRead = 16 << 10
	for len(q.buf)-q.at < n && q.err == nil {
		if q.at > 0 {
			q.buf, q.at = q.buf[:copy(q.buf, q.buf[q.at:])], 0
		}
		size := len(q.buf)
		want := max(n-size, leastRead)
		if cap(q.buf) < size+want {
			q.buf = append(make([]byte, 0, 2*(size+want)), q.buf...)
		}
		var got int
		got, q.err = q.src.Read(q.buf[size : size+want])
		q.buf = q.buf[:size+got]
	}
	return q.buf[q.at:min(q.at+n, len(q.buf))]
}

// take consumes n bytes that have been peeked at. They are valid until the next call.
func (q *storedQueue) take(n int) []byte {
	q.at += n
	return q.buf[q.at-n : q.at]
}

// detach is take for bytes that the caller keeps, in exchange for a spare buffer. It copies either
// them or those that follow, whichever are fewer.
func (q *storedQueue) detach(n int, spare []byte) []byte {
	if q.at > 0 || len(q.buf) > 2*n {
		return append(spare[:0], q.take(n)...)
	}
	taken := q.buf[:n]
	q.buf = append(spare[:0], q.buf[n:]...)
	return taken
}

// putBack makes a copy of stored the next bytes.
func (q *storedQueue) putBack(stored []byte) {
	if len(stored) > 0 {
		q.buf, q.at = slices.Concat(stored, q.buf[q.at:]), 0
	}
}

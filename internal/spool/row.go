package spool

import (
	"encoding/binary"
	"errors"
	"io"
	"slices"
)

// A Cursor goes through rows, each a key and a value.
type Cursor interface {
	// Next moves to the next row. It returns false at the end, or after an error.
	Next() bool
	// Row returns the present row, which is valid until Next and must not be changed.
	Row() (key, value []byte)
	// Err returns the error that ended the rows early.
	Err() error
}

// AppendRow appends a row in the form in which rows are stored: the length of the key and that of
// the value, as unsigned varints, then the key, then the value.
func AppendRow(dst, key, value []byte) []byte {
	return append(append(appendRowHeader(dst, key, value), key...), value...)
}

func appendRowHeader(dst, key, value []byte) []byte {
	if len(key)|len(value) < 0x80 {
		return append(dst, byte(len(key)), byte(len(value)))
	}
	return binary.AppendUvarint(binary.AppendUvarint(dst, uint64(len(key))), uint64(len(value)))
}

// maxRowHeader is the most that AppendRow adds to a key and a value.
const maxRowHeader = 2 * binary.MaxVarintLen64

// CutRow takes apart the row at the start of b, and returns its size: 0 if b holds no whole row.
func CutRow(b []byte) (key, value []byte, size int) {
	if len(b) >= 2 && b[0]|b[1] < 0x80 {
		middle := 2 + int(b[0])
		if end := middle + int(b[1]); end <= len(b) {
			return b[2:middle], b[middle:end], end
		}
		return nil, nil, 0
	}
	keySize, n := binary.Uvarint(b)
	if n <= 0 {
		return nil, nil, 0
	}
	valueSize, m := binary.Uvarint(b[n:])
	if m <= 0 {
		return nil, nil, 0
	}
	rest := b[n+m:]
	if keySize > uint64(len(rest)) || valueSize > uint64(len(rest))-keySize {
		return nil, nil, 0
	}
	return rest[:keySize], rest[keySize:][:valueSize], n + m + int(keySize+valueSize)
}

// ReadRows returns a Cursor over the rows that AppendRow made and r holds. It reads about
// bufferSize bytes at a time.
func ReadRows(r io.Reader, bufferSize int) Cursor {
	return &rowReader{from: r, bufferSize: bufferSize}
}

type rowReader struct {
	from       io.Reader
	bufferSize int
	buffer     []byte
	unread     []byte // the end of buffer
	key, value []byte
	ended      bool
	err        error
}

func (r *rowReader) Next() bool {
	for {
		var size int
		r.key, r.value, size = CutRow(r.unread)
		if size > 0 {
			r.unread = r.unread[size:]
			return true
		}
		if r.ended {
			if r.err == nil && len(r.unread) > 0 {
				r.err = io.ErrUnexpectedEOF
			}
			return false
		}
		r.fill()
	}
}

func (r *rowReader) fill() {
	kept := len(r.unread)
	room := max(r.bufferSize, kept+1)
	if keySize, n := binary.Uvarint(r.unread); n > 0 && kept >= maxRowHeader {
		valueSize, _ := binary.Uvarint(r.unread[n:])
		// Lengths that are damaged must not take more memory than the bytes that are there.
		room = max(room, int(min(keySize+valueSize+maxRowHeader, 256*uint64(kept))))
	}
	r.buffer = slices.Grow(append(r.buffer[:0], r.unread...), room-kept)
	n, err := r.from.Read(r.buffer[kept:cap(r.buffer)])
	r.unread = r.buffer[:kept+n]
	r.ended = err != nil
	if r.ended && !errors.Is(err, io.EOF) {
		r.err = err
	}
}

func (r *rowReader) Row() (key, value []byte) { return r.key, r.value }

func (r *rowReader) Err() error { return r.err }

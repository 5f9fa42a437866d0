package spool

import "io"

// bufferMemory is the most that a Buffer holds in memory.
const bufferMemory = 2 << 20

// firstRoom is what a Buffer holds without asking for the default budget, which takes several files to work out.
const firstRoom = 4 << 10

// A Buffer holds bytes to be read again: in memory if they are few, and otherwise in a File.
// Small writes are cheap. It may be read by many goroutines at once, but not during a Write.
type Buffer struct {
	spool *Spool
	file  *File  // the start, or nil
	tail  []byte // what follows the file
	room  int    // the most that tail may hold
	err   error
}

// NewBuffer returns an empty Buffer.
func (s *Spool) NewBuffer() *Buffer {
	if s.options.Budget == nil {
		return &Buffer{spool: s, room: firstRoom}
	}
	return &Buffer{spool: s, room: s.bufferRoom()}
}

func (s *Spool) bufferRoom() int { return int(min(bufferMemory, s.Limit()/4)) }

// Size returns how many bytes have been written.
func (b *Buffer) Size() int64 { return b.fileSize() + int64(len(b.tail)) }

func (b *Buffer) fileSize() int64 {
	if b.file == nil {
		return 0
	}
	return b.file.Size()
}

// Write appends p. After an error, which is an *[Error], every Write fails.
func (b *Buffer) Write(p []byte) (int, error) {
	if b.file == nil && len(b.tail)+len(p) > b.room {
		b.room = b.spool.bufferRoom()
	}
	if b.err == nil && len(b.tail)+len(p) > b.room {
		b.err = b.flush()
	}
	if b.err != nil {
		return 0, b.err
	}
	if len(b.tail) == 0 && b.file != nil && len(p) > b.room/4 {
		var n int
		n, b.err = b.file.Write(p)
		return n, b.err
	}
	if need := len(b.tail) + len(p); need > cap(b.tail) {
		b.tail = append(make([]byte, 0, min(b.room, 4*need)), b.tail...)
	}
	b.tail = append(b.tail, p...)
	return len(p), nil
}

func (b *Buffer) flush() (err error) {
	if b.file == nil {
		b.file, err = b.spool.Create()
		if err != nil {
			return err
		}
	}
	_, err = b.file.Write(b.tail)
	// From now on the tail only gathers small writes.
	b.room = min(b.room, 128<<10)
	b.tail = b.tail[:0]
	if cap(b.tail) > b.room {
		b.tail = nil
	}
	return err
}

// ReadAt implements io.ReaderAt.
func (b *Buffer) ReadAt(p []byte, offset int64) (n int, err error) {
	inFile := b.fileSize()
	if offset < inFile {
		n, err = b.file.ReadAt(p[:min(int64(len(p)), inFile-offset)], offset)
		if err != nil {
			return n, err
		}
	}
	if at := offset + int64(n) - inFile; at >= 0 && at < int64(len(b.tail)) {
		n += copy(p[n:], b.tail[at:])
	}
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

// Reader returns a reader of all that has been written so far.
func (b *Buffer) Reader() *io.SectionReader { return io.NewSectionReader(b, 0, b.Size()) }

// Close frees the memory and the file, and leaves b empty and ready for use.
func (b *Buffer) Close() {
	if b.file != nil {
		b.file.Close()
	}
	*b = *b.spool.NewBuffer()
}

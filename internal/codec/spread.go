package codec

import (
	"bytes"
	"errors"
	"io"
	"sync"
	"sync/atomic"

	"github.com/weir-streams/weir/stream"
)

// A seam is a place in compressed data where decoding can start afresh: between gzip members or zstd
// frames, or at a mark that a Writer has left. A section is the data between two seams.

// errSeam is how a seamed decoder says that it has returned all the text before a seam. It can be read on.
var errSeam = errors.New("a seam")

// A seamed decoder reads a storedQueue from its start, and lets other goroutines take sections off it.
// All methods but Read and release may be called only while it stands at a seam.
type seamed interface {
	io.Reader
	release()

	// unread gives back to the queue what the decoder has taken past the seam.
	unread()
	// nextSeam returns the index of the first likely seam at or after from, or -1. stored begins at one.
	nextSeam(stored []byte, from int) int
	// decodeApart gives fill a reader of the section's text, and reports whether the section is whole and
	// stands alone, which proves the seam at its end. Any goroutine may call it.
	decodeApart(s *section, fill func(io.Reader) bool) bool
	// skip moves the decoder past the next section, as if it had read it.
	skip(s *section)
}

const (
	seamEvery = 1 << 20 // bytes of text between the seams that a Writer leaves

	// A section should have about sectionText bytes of text. One that is over a limit is not decoded apart.
	sectionText      = seamEvery / 2
	maxSectionText   = 12 << 20
	maxSectionStored = 4 << 20

	longestSign = len(gzipHeader) // of the bytes by which a seam is found

	// setback is how much text is decoded in order, for each byte that was decoded apart in vain.
	setback = 16
)

// A section is one that is being decoded apart.
type section struct {
	stored []byte
	done   chan struct{} // closed when the rest is set

	ok     bool // it and all sections before it were decoded, and have been skipped
	pieces []*stream.Slab
	size   int // of the text in pieces

	crc     uint32 // for gzip, of the text
	history []byte // for gzip, the end of the text
}

// A spreader is a decoder that uses several goroutines where the data has seams. That is a head start
// and no more: whatever goes wrong in a section, the seamed decoder reads it again, and reports
// any damage in its turn.
type spreader struct {
	serial seamed
	stored *storedQueue
	width  int          // the most sections at once, with the one that is being read
	slabs  *stream.Pool // nil until seams are to be used

	ignoring  int  // bytes of text that serial has to give before a seam is used
	spreading bool // serial stands at a seam, and the text comes from sections
	lastCut   bool // no further section has been found
	least     int  // stored bytes that the next section should have

	sections []*section
	spare    [][]byte // for their stored bytes
	stop     atomic.Bool
	running  sync.WaitGroup

	pieces []*stream.Slab // of the section that is being read
	offset int            // in the first of them
}

func (s *spreader) Read(p []byte) (int, error) {
	for len(p) > 0 {
		if s.await() {
			piece := s.pieces[0]
			n := copy(p, piece.Bytes[s.offset:])
			s.offset += n
			if s.offset == len(piece.Bytes) {
				piece.Release()
				s.pieces, s.offset = s.pieces[1:], 0
			}
			return n, nil
		}
		n, err := s.serial.Read(p)
		s.ignoring = max(s.ignoring-n, 0)
		if err == errSeam { //nolint:errorlint // never wrapped
			err = nil
			if s.slabs != nil && s.ignoring == 0 {
				s.serial.unread()
				s.spreading, s.lastCut, s.least = true, false, 0
			}
		}
		if n > 0 || err != nil {
			return n, err
		}
	}
	return 0, nil
}

// lend is Reader.Lend.
func (s *spreader) lend() *stream.Slab {
	if !s.await() {
		return nil
	}
	piece := s.pieces[0]
	if s.offset > 0 {
		piece.Bytes = piece.Bytes[:copy(piece.Bytes, piece.Bytes[s.offset:])]
	}
	s.pieces, s.offset = s.pieces[1:], 0
	return piece
}

// await waits for a piece, and returns false if the next text has to come from the seamed decoder.
func (s *spreader) await() bool {
	for len(s.pieces) == 0 && s.spreading {
		for !s.lastCut && len(s.sections) < s.width {
			s.lastCut = !s.startSection()
		}
		if len(s.sections) == 0 {
			s.spreading, s.ignoring = false, sectionText
			break
		}
		next := s.sections[0]
		<-next.done
		if !next.ok {
			s.spreading, s.ignoring = false, max(setback*s.dropSections(), sectionText)
			break
		}
		s.pieces, s.sections, s.spare = next.pieces, s.sections[1:], append(s.spare, next.stored)
		s.least = int(min(int64(len(next.stored))*sectionText/int64(max(next.size, 1)), sectionText))
	}
	return len(s.pieces) > 0
}

// startSection cuts the next section off the queue and starts to decode it, if there is one.
func (s *spreader) startSection() bool {
	end := s.findSeam()
	if end < 0 {
		return false
	}
	var spare []byte
	if last := len(s.spare) - 1; last >= 0 {
		spare, s.spare = s.spare[last], s.spare[:last]
	}
	next := &section{stored: s.stored.detach(end, spare), done: make(chan struct{})}

	var before *section
	if len(s.sections) > 0 {
		before = s.sections[len(s.sections)-1]
	}
	s.sections = append(s.sections, next)
	s.running.Go(func() {
		defer close(next.done)
		whole := s.serial.decodeApart(next, func(text io.Reader) bool { return s.fill(next, text) })
		if before != nil {
			<-before.done
		}
		next.ok = whole && (before == nil || before.ok)
		if next.ok {
			s.serial.skip(next) // here, where the text is still in the cache
		}
	})
	return true
}

// findSeam returns the stored size of the next section, or -1. It reads in small steps, since what it
// reads past the seam has to be moved.
func (s *spreader) findSeam() int {
	const step = 32 << 10
	from := max(s.least, 1)
	for want := from + step; want <= maxSectionStored; want += max(step, want/4) {
		stored := s.stored.peek(want)
		end, ended := s.serial.nextSeam(stored, from), len(stored) < want
		for end < 0 && ended && from > 1 { // the last sections may be smaller
			from /= 2
			end = s.serial.nextSeam(stored, from)
		}
		if end >= 0 || ended {
			return end
		}
		from = max(from, len(stored)-longestSign)
	}
	return -1
}

// fill reads text into the pieces of to, and reports whether it came to io.EOF. A piece ends with a
// line where it can, so that whoever it is lent to need not move it.
func (s *spreader) fill(to *section, text io.Reader) bool {
	piece := s.slabs.Get()
	var err error
	for err == nil && to.size <= maxSectionText && !s.stop.Load() {
		if len(piece.Bytes) == s.slabs.Size {
			next, half := s.slabs.Get(), s.slabs.Size/2
			if i := bytes.LastIndexByte(piece.Bytes[half:], '\n'); i >= 0 {
				next.Bytes = append(next.Bytes, piece.Bytes[half+i+1:]...)
				piece.Bytes = piece.Bytes[:half+i+1]
			}
			to.pieces, piece = append(to.pieces, piece), next
		}
		var n int
		n, err = text.Read(piece.Bytes[len(piece.Bytes):s.slabs.Size])
		piece.Bytes, to.size = piece.Bytes[:len(piece.Bytes)+n], to.size+n
	}
	if len(piece.Bytes) > 0 {
		to.pieces = append(to.pieces, piece)
	} else {
		piece.Release()
	}
	return err == io.EOF
}

// dropSections gives their stored bytes back to the queue, and returns how much text they had given.
func (s *spreader) dropSections() (wasted int) {
	s.stop.Store(true)
	s.running.Wait()
	s.stop.Store(false)
	var stored []byte
	for _, dropped := range s.sections {
		stored, wasted = append(stored, dropped.stored...), wasted+dropped.size
		releaseAll(dropped.pieces)
	}
	s.stored.putBack(stored)
	s.sections = nil
	return wasted
}

func (s *spreader) release() {
	s.dropSections()
	releaseAll(s.pieces)
	s.pieces, s.spreading = nil, false
	s.serial.release()
}

func releaseAll(pieces []*stream.Slab) {
	for _, piece := range pieces {
		piece.Release()
	}
}

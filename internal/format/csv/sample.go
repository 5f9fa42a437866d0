package csv

import (
	"errors"
	"io"
	"slices"
	"time"

	"github.com/weir-streams/weir/internal/input"
)

// sampleSize is how much of a file is read before its first record is.
const sampleSize = 4 << 20

// A pipe's sample also ends when nothing has come for quietTime, or longestSample after its first bytes.
const (
	quietTime     = 200 * time.Millisecond
	longestSample = time.Second
)

// A sample is the start of a text. It is also a reader of the text, from the offset that seek was given.
// It must be closed.
type sample struct {
	source *input.Text
	text   []byte
	err    error // of the source, after text
	unread []byte

	// A Read that a quiet pipe has left waiting gives its result here. No other call may be made on
	// the source until it has, so stored is what its StoredOffset was before.
	pending chan arrival
	stored  int64
}

type arrival struct {
	text []byte
	err  error
}

func (s *sample) ended() bool { return s.err == io.EOF } //nolint:errorlint // a wrapped EOF is a failure, not the end

// fill reads until the sample has size bytes, or the text ends or fails. If hasty, it also stops when a pipe
// falls quiet, but not before it has read something.
func (s *sample) fill(size int, hasty bool) {
	var deadline time.Time
	for s.err == nil && len(s.text) < size {
		if hasty || s.pending != nil {
			if !s.await(deadline) {
				return
			}
		} else {
			s.readMore(size)
		}
		if hasty && deadline.IsZero() {
			deadline = time.Now().Add(longestSample)
		}
	}
}

// readMore makes one Read, for at most as much as brings the sample to size.
func (s *sample) readMore(size int) {
	if len(s.text) == cap(s.text) {
		room := max(len(s.text), 16<<10)
		if stored := s.source.Size(); s.source.Plain() && stored >= int64(len(s.text)) && s.source.File.From.Offset == 0 {
			room = int(min(stored, int64(size))) - len(s.text) + 1
		}
		s.text = slices.Grow(s.text, room)
	}
	var n int
	n, s.err = s.source.Read(s.text[len(s.text):min(cap(s.text), size)])
	s.text = s.text[:len(s.text)+n]
}

// await adds what the next Read gives, and reports true. Given a deadline, it waits until then at most,
// and no longer than quietTime.
func (s *sample) await(deadline time.Time) bool {
	var quiet <-chan time.Time
	if !deadline.IsZero() {
		quiet = time.After(min(quietTime, time.Until(deadline)))
	}
	if s.pending == nil {
		s.pending, s.stored = make(chan arrival, 1), s.source.StoredOffset()
		s.text = slices.Grow(s.text, 64<<10)
		go func(room []byte, result chan<- arrival) {
			n, err := s.source.Read(room)
			result <- arrival{room[:n], err}
		}(s.text[len(s.text):cap(s.text)], s.pending)
	}
	select {
	case more := <-s.pending:
		s.text, s.err, s.pending = s.text[:len(s.text)+len(more.text)], more.err, nil
		return true
	case <-quiet:
		return false
	}
}

// readHeader returns the header that the sample shows. It reads on if it must, to little more than limit bytes.
func (s *sample) readHeader(p headerParser, limit int, hasty bool) (*header, error) {
	for size := sampleSize; ; size = max(sampleSize, min(2*len(s.text), limit+1), len(s.text)+1) {
		s.fill(size, hasty)
		attempt := p
		attempt.text, attempt.full = s.text, len(s.text) > limit || s.err != nil
		attempt.ended = s.ended() && (!p.options.Growing || !p.accepted) // the start of a followed file may end anywhere
		h, err := attempt.parse()
		switch {
		case err == nil && len(h.text) > limit:
			return nil, attempt.fail(int(h.size)-1, errTooLarge)
		case !errors.Is(err, errNeedMore):
			return h, err
		case s.err != nil:
			return nil, s.err
		case attempt.full:
			return nil, attempt.fail(attempt.pos, errTooLarge)
		}
	}
}

// rows returns the whole rows of the sample, without a last one that may prove to be a total.
func (s *sample) rows(h *header, growing bool) stretch {
	rows := stretch{text: s.text[h.size:], offset: h.size, line: h.lines + 1}
	if !s.ended() || growing {
		q := quoteState{dialect: &h.dialect}
		rows.text = rows.text[:q.lastRowEnd(rows.text)]
	}
	if start, found := h.totalAt(rows.text, h.size); found {
		rows.text = rows.text[:start]
	}
	return rows
}

// seek makes Read start at an offset of the text.
func (s *sample) seek(offset int64) error {
	source, size := s.source, int64(len(s.text))
	if file := source.File; file.From.Offset > 0 && source.Plain() && (source.Random() || file.Request.Version != "") {
		s.text, s.err = nil, nil
		return source.SkipTo(offset)
	}
	s.unread = s.text[min(offset, size):]
	_, err := io.CopyN(io.Discard, s, max(offset-size, 0))
	return err
}

func (s *sample) Read(p []byte) (int, error) {
	if len(s.unread) == 0 && s.pending != nil {
		before := len(s.text)
		s.await(time.Time{})
		s.unread = s.text[before:]
	}
	if len(s.unread) > 0 {
		n := copy(p, s.unread)
		s.unread = s.unread[n:]
		return n, nil
	}
	s.text, s.unread = nil, nil
	if s.err != nil {
		return 0, s.err
	}
	return s.source.Read(p)
}

// storedOffset is that of the source.
func (s *sample) storedOffset() int64 {
	if s.pending != nil {
		return s.stored
	}
	return s.source.StoredOffset()
}

// close ends a Read that is still waiting.
func (s *sample) close() {
	if s.pending != nil {
		s.source.Interrupt()
		s.await(time.Time{})
	}
}

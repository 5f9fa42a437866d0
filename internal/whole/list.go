package whole

import (
	"sort"

	"github.com/weir-streams/weir/internal/spool"
)

const (
	pageSize    = 16 << 10
	cachedPages = 32
)

// A list holds payloads in the spool, to be read by their numbers. It is first written, and then read.
type list struct {
	spool  *spool.Spool
	buffer *spool.Buffer // the pages before the last; nil if there are none
	pages  []pageStart   // of each page in buffer, and then of the last
	last   page
	count  int64
	cache  *[cachedPages]page
	recent *page
}

type pageStart struct{ row, offset int64 }

// A page is some rows of a list that are read together.
type page struct {
	first int64    // the number of the first
	rows  []byte   // each after its length
	marks []uint32 // where each begins
}

func (p *page) has(row int64) bool { return row >= p.first && row-p.first < int64(len(p.marks)) }

// size returns roughly the bytes of all payloads.
func (l *list) size() int64 {
	if l.buffer == nil {
		return int64(len(l.last.rows))
	}
	return l.buffer.Size() + int64(len(l.last.rows))
}

func (l *list) add(payload []byte) error {
	if len(l.last.rows) >= pageSize {
		if l.buffer == nil {
			l.buffer, l.pages = l.spool.NewBuffer(), []pageStart{{}}
		}
		if _, err := l.buffer.Write(l.last.rows); err != nil {
			return err
		}
		l.pages = append(l.pages, pageStart{l.count, l.buffer.Size()})
		l.last = page{l.count, l.last.rows[:0], l.last.marks[:0]}
	}
	l.last.marks = append(l.last.marks, uint32(len(l.last.rows)))
	l.last.rows = appendState(l.last.rows, payload)
	l.count++
	return nil
}

// at returns a payload, which is valid until the next call.
func (l *list) at(row int64) ([]byte, error) {
	if l.recent == nil || !l.recent.has(row) {
		if err := l.turnTo(row); err != nil {
			return nil, err
		}
	}
	payload, _ := cutState(l.recent.rows[l.recent.marks[row-l.recent.first]:])
	return payload, nil
}

func (l *list) turnTo(row int64) error {
	if l.last.has(row) {
		l.recent = &l.last
		return nil
	}
	if l.cache == nil {
		l.cache = new([cachedPages]page)
	}
	number := sort.Search(len(l.pages), func(i int) bool { return l.pages[i].row > row }) - 1
	start, size := l.pages[number], int(l.pages[number+1].offset-l.pages[number].offset)
	p := &l.cache[number%cachedPages]
	if size > 4*pageSize { // those that a long row has stretched take turns in one place
		p = &l.cache[0]
	}
	l.recent = p
	if p.has(row) {
		return nil
	}
	if cap(p.rows) < size {
		p.rows = make([]byte, size+size/8)
	}
	*p = page{start.row, p.rows[:size], p.marks[:0]}
	if _, err := l.buffer.ReadAt(p.rows, start.offset); err != nil {
		return err
	}
	for rest := p.rows; len(rest) > 0; _, rest = cutState(rest) {
		p.marks = append(p.marks, uint32(size-len(rest)))
	}
	return nil
}

// empty frees what l holds, and leaves it ready for use.
func (l *list) empty() {
	if l.buffer != nil {
		l.buffer.Close()
	}
	*l = list{spool: l.spool, last: page{rows: l.last.rows[:0], marks: l.last.marks[:0]}}
}

package window

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/spool"
	"github.com/weir-streams/weir/stream"
)

// mostGenerations is how many a Store reads from at once. Past that, it sorts what is left of them into one.
const mostGenerations = 8

// A Store holds the records of the open windows, and bad records until they can be written. It must be closed.
//
// Its rows are groups, under the start of their window. Those that were added between two calls of Take are
// sorted together, as a generation, which is then read from its front as windows close.
type Store struct {
	Spool     *spool.Spool
	Length    time.Duration
	Reader    *format.Reader // makes blocks of the records again
	BlockSize int

	adding      *spool.Sorter // nil while nothing has been added since the last Take
	earliest    int64         // the first window in it
	generations []*generation
}

type generation struct {
	sorter *spool.Sorter
	cursor spool.Cursor
	start  int64 // the key of the cursor's row; Always at the end
}

// badRecords is the key of their rows. It comes before every window.
const badRecords = Never

// A storedBad is a bad record in a row.
type storedBad struct {
	Record  fault.RecordError // without its Err
	Message string
}

// Add takes the records of a block.
func (s *Store) Add(records *Sorted) error {
	for _, g := range records.groups {
		if err := s.add(g.start, g.rows); err != nil {
			return err
		}
	}
	for _, bad := range records.bad {
		stored := storedBad{*bad, bad.Err.Error()}
		stored.Record.Err = nil
		row, _ := json.Marshal(stored) // it has only numbers, strings and bytes
		if err := s.add(badRecords, row); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) add(start int64, row []byte) error {
	if s.adding == nil {
		s.adding, s.earliest = s.Spool.NewSorter(), Always
	}
	if start != badRecords {
		s.earliest = min(s.earliest, start)
	}
	var key [8]byte
	binary.BigEndian.PutUint64(key[:], uint64(start)^1<<63)
	return s.adding.Add(key[:], row)
}

// HasBad reports whether there is a bad record among them.
func (records *Sorted) HasBad() bool { return len(records.bad) > 0 }

// Due reports whether a window with records has ended by the time closed.
func (s *Store) Due(closed int64) bool {
	return s.ends(s.front(), closed) || s.adding != nil && s.ends(s.earliest, closed)
}

func (s *Store) ends(start, closed int64) bool {
	return start != Always && start+int64(s.Length) <= closed
}

// front returns the least key in the generations.
func (s *Store) front() int64 {
	start := int64(Always)
	for _, g := range s.generations {
		start = min(start, g.start)
	}
	return start
}

// Take gives the bad records, with no window, and then the records of each window that has ended by the
// time closed, and lets go of them. Their blocks have the given Done, and are valid until emit returns.
func (s *Store) Take(ctx context.Context, closed, done int64, emit func(*Window, stream.Stream[*format.Block]) error) error {
	if err := s.seal(ctx); err != nil {
		return err
	}
	for start := s.front(); start == badRecords || s.ends(start, closed); start = s.front() {
		window, fill := &Window{start, start + int64(s.Length)}, s.feedRecords
		if start == badRecords {
			window, fill = nil, s.feedBad
		}
		err := emit(window, s.Reader.Feed(func(_ context.Context, feed format.Feed) error { return fill(feed, start, done) }))
		if err == nil {
			err = s.rows(start, func([]byte) error { return nil }) // which the programs did not ask for
		}
		if err != nil {
			return err
		}
	}
	s.generations = slices.DeleteFunc(s.generations, func(g *generation) bool {
		if g.start == Always {
			g.sorter.Close()
		}
		return g.start == Always
	})
	if len(s.generations) <= mostGenerations {
		return nil
	}
	for start := s.front(); start != Always; start = s.front() {
		if err := s.rows(start, func(row []byte) error { return s.add(start, row) }); err != nil {
			return err
		}
	}
	s.closeGenerations()
	return nil
}

// seal makes a generation of what has been added.
func (s *Store) seal(ctx context.Context) error {
	if s.adding == nil {
		return nil
	}
	g := &generation{sorter: s.adding}
	s.adding, s.generations = nil, append(s.generations, g)
	if err := g.sorter.Sort(ctx); err != nil {
		return err
	}
	g.cursor = g.sorter.Rows()
	return g.next()
}

func (g *generation) next() error {
	g.start = Always
	if g.cursor.Next() {
		key, _ := g.cursor.Row()
		g.start = int64(binary.BigEndian.Uint64(key) ^ 1<<63)
	}
	return g.cursor.Err()
}

// rows takes the rows that have the least key, which is start, in the order in which they were added.
func (s *Store) rows(start int64, take func(row []byte) error) error {
	for _, g := range s.generations {
		for g.start == start {
			_, row := g.cursor.Row()
			if err := take(row); err != nil {
				return err
			}
			if err := g.next(); err != nil {
				return err
			}
		}
	}
	return nil
}

// feedRecords sends the records of a window, in blocks that each are of one file.
func (s *Store) feedRecords(feed format.Feed, start, done int64) error {
	var held format.Held
	send := func() error {
		if held.Slab == nil {
			return nil
		}
		full := held
		held.Slab, held.Lines = nil, nil
		return feed.Held(full, done)
	}
	err := s.rows(start, func(row []byte) error {
		label, row := cutText(row)
		for len(row) > 0 {
			line, size := binary.Uvarint(row)
			var record []byte
			record, row = cutText(row[size:])
			if held.Slab != nil && (held.Label != string(label) || len(held.Slab.Bytes)+len(record) >= s.BlockSize) {
				if err := send(); err != nil {
					return err
				}
			}
			if held.Slab == nil {
				held.Slab, held.Label = s.Reader.Slab(), string(label)
			}
			held.Slab.Bytes, held.Lines = append(append(held.Slab.Bytes, record...), '\n'), append(held.Lines, int64(line))
		}
		return nil
	})
	if err != nil {
		return err
	}
	return send()
}

func cutText(row []byte) (text, rest []byte) {
	length, size := binary.Uvarint(row)
	return row[size:][:length], row[size:][length:]
}

func (s *Store) feedBad(feed format.Feed, start, done int64) error {
	var records []*format.BadRecord
	size := 0
	err := s.rows(start, func(row []byte) error {
		var stored storedBad
		if err := json.Unmarshal(row, &stored); err != nil {
			return err
		}
		stored.Record.Err = errors.New(stored.Message)
		records, size = append(records, &format.BadRecord{RecordError: stored.Record}), size+len(row)
		if size < s.BlockSize {
			return nil
		}
		full := records
		records, size = nil, 0
		return feed.Bad(full, done)
	})
	if err != nil || len(records) == 0 {
		return err
	}
	return feed.Bad(records, done)
}

func (s *Store) closeGenerations() {
	for _, g := range s.generations {
		g.sorter.Close()
	}
	s.generations = nil
}

// Close drops what s holds, and leaves it ready for use.
func (s *Store) Close() {
	s.closeGenerations()
	if s.adding != nil {
		s.adding.Close()
		s.adding = nil
	}
}

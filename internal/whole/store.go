package whole

import (
	"context"
	"encoding/binary"
	"slices"

	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/spool"
)

// A store has the tables of a source. One that the remainder feeds is emptied each time.
type store struct {
	state  *State
	number int // in State.stores
	source *source
	tables []*table
	shards int
	arena  value.Arena

	extractors []*Extractor // that have given it a Part
	// Parts wait until they are worth a goroutine for each shard. Those past the length are spare.
	waiting     []Part
	waitingSize int
	last        Part // takes what is left in the extractors
}

// mostShards bounds the files that a grouping spools to, and the ways in which a Part is cut.
const mostShards = 32

// shards returns among how many goroutines the keys of a grouping are divided.
func (o Options) shards() int { return min(max(o.Workers, 1), mostShards) }

func (s *State) newStore(from *source, shards int) *store {
	st := &store{state: s, number: len(s.stores), source: from, shards: shards}
	for _, u := range from.tables {
		st.tables = append(st.tables, newTable(u, s, shards))
	}
	s.stores = append(s.stores, st)
	return st
}

// add takes in a Part that comes after all before it. It leaves p with other contents, to be emptied.
func (s *store) add(p *Part) error {
	if p.from == nil {
		return nil
	}
	if !slices.Contains(s.extractors, p.from) {
		s.extractors = append(s.extractors, p.from)
	}
	size, changesNames := 0, false
	for i, t := range s.tables {
		shares := p.shares[i*s.shards:][:s.shards]
		if t.shards == nil {
			if err := addRows(t, shares[0].rows); err != nil {
				return err
			}
			shares[0].empty()
		}
		for j := range t.shards {
			size, changesNames = size+shares[j].size(), changesNames || shares[j].forget
		}
	}
	if size == 0 && !changesNames {
		return nil
	}
	s.waiting = slices.Grow(s.waiting, 1)[:len(s.waiting)+1]
	kept := &s.waiting[len(s.waiting)-1]
	*kept, *p = *p, *kept
	s.waitingSize += size
	if s.waitingSize < s.worthWaitingFor() && len(s.waiting) < 16*s.shards {
		return nil
	}
	return s.mergeWaiting()
}

func addRows(t *table, rows []byte) error {
	for len(rows) > 0 {
		key, payload, size := spool.CutRow(rows)
		if err := t.add(key, payload); err != nil {
			return err
		}
		rows = rows[size:]
	}
	return nil
}

// worthWaitingFor returns the bytes of Parts from which starting goroutines costs next to nothing.
func (s *store) worthWaitingFor() int {
	const forEach = 256 << 10
	return int(min(int64(s.shards-1)*forEach, s.state.options.Spool.Limit()/16))
}

// mergeWaiting has each shard take its shares of the waiting Parts.
func (s *store) mergeWaiting() error {
	const worthGoroutines = 16 << 10
	err := inParallelIf(s.waitingSize >= worthGoroutines, s.shards, func(shard int) error {
		for i := range s.waiting {
			p := &s.waiting[i]
			extractor := slices.Index(s.extractors, p.from)
			for j, t := range s.tables {
				if shard >= len(t.shards) {
					continue
				}
				if err := t.shards[shard].take(&p.shares[j*s.shards+shard], extractor, &p.origin); err != nil {
					return err
				}
			}
		}
		return nil
	})
	s.dropWaiting()
	return err
}

func (s *store) dropWaiting() {
	for i := range s.waiting {
		s.waiting[i].Empty()
	}
	s.waiting, s.waitingSize = s.waiting[:0], 0
}

// settle ends the adding of Parts. It takes what their extractors still hold, and merges all that waits.
func (s *store) settle() error {
	for _, x := range s.extractors {
		if x.work.MayStopShort {
			continue
		}
		err := x.flush(func() error {
			defer s.last.Empty()
			x.Take(&s.last)
			return s.add(&s.last)
		})
		if err != nil {
			return err
		}
	}
	var err error
	if len(s.waiting) > 0 {
		err = s.mergeWaiting()
	}
	s.extractors = s.extractors[:0]
	return err
}

func (s *store) empty() {
	s.dropWaiting()
	s.extractors = s.extractors[:0]
	for _, t := range s.tables {
		t.empty()
		s.state.letGo(&t.held)
	}
}

// appendTopHandle ends the adding, and appends the handle of all elements.
func (s *store) appendTopHandle(ctx context.Context, dst []byte) ([]byte, error) {
	if err := s.settle(); err != nil {
		return nil, err
	}
	dst = binary.AppendUvarint(dst, uint64(s.number))
	t := s.tables[0]
	if only := t.shards[0]; !only.emptied && !t.sorted {
		e, _ := only.hash.find(nil, hashOf(nil))
		return only.appendStates(dst, &only.merger, nil, only.hash.entries[e:]), nil
	}
	rows, err := t.rows(ctx, s.state.options.Monitor)
	if err != nil {
		return nil, err
	}
	if !rows.Next() { // there is a row, since the hash table has been full
		return nil, rows.Err()
	}
	_, states := rows.Row()
	return append(dst, states...), nil
}

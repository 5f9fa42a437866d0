package whole

import (
	"context"

	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/progress"
	"github.com/weir-streams/weir/internal/spool"
)

// A shard gathers the groups of a grouping whose keys hash to it. One goroutine at a time works on it.
//
// Rows are merged in a hash table for as long as the budget allows. Then the hash table is emptied
// into the sorter and begins again, and the rows of each key meet when they are read.
type shard struct {
	scope   *scope
	implied []*impliedFirst // for each reducer, or nil
	state   *State
	shards  int // of its table

	hash     *hashTable
	reserved int64 // of the budget, for hash
	named    []names
	origin   *partOrigin // of the share that is being taken
	merger   merger
	keys     keyList // scratch

	sorter                 *spool.Sorter
	emptied                bool         // some states have gone to the sorter
	order                  *spool.Order // of the entries of hash, once the adding has ended and none has left
	states, place, payload []byte       // scratch
}

// names are the rows that one Extractor has sent to a shard, by their numbers.
type names struct {
	entries []entry // 0 if the hash table has been emptied since
	ends    []uint32
	keys    []byte
}

func (n *names) key(number uint32) []byte {
	if number == 0 {
		return n.keys[:n.ends[0]]
	}
	return n.keys[n.ends[number-1]:n.ends[number]]
}

func (n *names) forget() { n.entries, n.ends, n.keys = n.entries[:0], n.ends[:0], emptied(n.keys) }

// longState is the size from which a state that cannot be reduced yet leaves the hash table. The
// rows of one key are read side by side, so they must be short.
const longState = 32 << 10

func newShard(u *use, state *State, shards int) *shard {
	held := state.options.Spool
	s := &shard{scope: u.group, state: state, shards: shards, hash: newHashTable(u.group, true), sorter: held.NewSorterAmong(shards)}
	s.hash.most = int(min(s.limit(), maxHashMemory))
	s.merger = state.newMerger()
	for _, reducer := range u.group.reducers {
		s.implied = append(s.implied, u.impliedFirst(reducer))
	}
	return s
}

// limit returns the shard's part of the budget.
func (s *shard) limit() int64 { return s.state.options.Spool.Limit() / int64(s.shards) }

// take merges a share that the Extractor with this number has made, after all before it.
func (s *shard) take(from *share, extractor int, origin *partOrigin) error {
	for len(s.named) <= extractor {
		s.named = append(s.named, names{})
	}
	named := &s.named[extractor]
	s.origin = origin
	if err := s.takeRows(from.rows, named); err != nil {
		return err
	}
	for turn, steps := range from.steps {
		if len(steps) == 0 {
			continue
		}
		if err := s.takeSteps(s.scope.ordered[turn], steps, from, named); err != nil {
			return err
		}
	}
	if from.forget {
		named.forget()
	}
	return s.keepToBudget()
}

func (s *shard) takeRows(rows []byte, named *names) error {
	keys := &s.keys
	for len(rows) > 0 {
		var states [rowsAhead][]byte
		at := 0
		keys.text = rows
		for keys.length = 0; keys.length < rowsAhead && at < min(len(rows), maxHashMemory); keys.length++ {
			key, payload, size := spool.CutRow(rows[at:])
			at += size
			end := at - len(payload)
			keys.starts[keys.length], keys.ends[keys.length], states[keys.length] = uint32(end-len(key)), uint32(end), payload
		}
		rows = rows[at:]
		keys.hash()
		s.hash.findAll(keys)
		for i, e := range keys.entries[:keys.length] {
			if err := s.merge(keys.at(i), e, states[i]); err != nil {
				return err
			}
			if len(s.scope.ordered) > 0 {
				named.entries, named.keys = append(named.entries, e), append(named.keys, keys.at(i)...)
				named.ends = append(named.ends, uint32(len(named.keys)))
			}
		}
	}
	keys.text = nil
	return nil
}

// merge takes in the states of a row, of which one that only names a group has none.
func (s *shard) merge(key []byte, e entry, states []byte) error {
	if len(states) == 0 {
		return nil
	}
	slots, size := s.hash.entries[e:], 0
	for _, u := range s.scope.reducers {
		var later []byte
		later, states = cutState(states)
		switch {
		case len(later) == 0:
		case u.kind == reduceCount:
			addToSlot(slots, u, countOf(later))
		default:
			size += s.mergeState(slots, u, later)
		}
	}
	return s.shed(key, slots, size)
}

// mergeState merges a later state into a slot, and returns the size of the result.
func (s *shard) mergeState(slots []byte, u *use, later []byte) int {
	state := s.stateOf(slots, u)
	if u.isOrdered() {
		if word, form := wordOf(slots, u); *form != value.NoForm {
			*word, *form = 0, value.NoForm
		}
	}
	state = s.merger.merge(u, state, later, !s.emptied)
	if u.isOrdered() && s.isFromStart() {
		if total, is := s.merger.wordOfState(u, state); is != value.NoForm {
			word, form := wordOf(slots, u)
			*word, *form = total, is
			return 0
		}
	}
	s.hash.setState(slots, u, state)
	return len(state)
}

// isFromStart reports whether no element of any group came before those in the hash table.
func (s *shard) isFromStart() bool { return !s.emptied && !s.merger.laterPiece }

// stateOf is hashTable.state for any slot.
func (s *shard) stateOf(slots []byte, u *use) []byte {
	if u.isOrdered() {
		if word, form := wordOf(slots, u); *form != value.NoForm {
			s.hash.scratch = s.merger.appendStateOfWord(s.hash.scratch[:0], u, *word, *form)
			return s.hash.scratch
		}
	}
	return s.hash.state(slots, u)
}

// takeSteps gives an ordered reducer its elements.
func (s *shard) takeSteps(u *use, steps []step, from *share, named *names) error {
	// The first number of a group is its state, or is added to a base.
	startsSums, base, baseForm := s.isFromStart(), uint64(0), value.NoForm
	if f := u.fold; f != nil {
		base, baseForm = f.base.Word()
		startsSums = startsSums && f.adds && (baseForm != value.NoForm || f.base.Kind() == value.KindNull)
	}
	for start := 0; start < len(steps); start += rowsAhead {
		end := min(start+rowsAhead, len(steps))
		first := start + s.hash.addAlike(u, steps[start:end], named.entries)
		if len(s.hash.entries) >= cached {
			s.hash.touched = touchSlots(s.hash.entries[u.slot:], steps[first:end], named.entries)
		}
		for i := first; i < end; i++ {
			next := &steps[i]
			e := named.entries[next.group]
			if e == 0 {
				key := named.key(next.group)
				e, _ = s.hash.find(key, hashOf(key))
				named.entries[next.group] = e
			}
			slots := s.hash.entries[e:]
			word, form := wordOf(slots, u)
			switch {
			case next.form == runForm:
				if err := s.takeRun(u, slots, from, i, named); err != nil {
					return err
				}
			case next.form != value.NoForm && *form != value.NoForm:
				*word, *form = value.AddWords(*word, *form, next.word, next.form)
			case next.form != value.NoForm && startsSums && !hasState(slots, u):
				*word, *form = next.word, next.form
				if baseForm != value.NoForm {
					*word, *form = value.AddWords(base, baseForm, next.word, next.form)
				}
			default:
				if err := s.shed(named.key(next.group), slots, s.takeStep(u, slots, from, i)); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// touchSlots brings the slots of some steps into the cache, as hashTable.findAll does for keys.
//
//go:noinline
func touchSlots(slots []byte, steps []step, entries []entry) (sum byte) {
	for i := range steps {
		sum += slots[entries[steps[i].group]]
	}
	return sum
}

// takeStep is takeSteps for any step and any state. It returns the size of the state.
func (s *shard) takeStep(u *use, slots []byte, from *share, i int) int {
	next := &from.steps[u.turn][i]
	var payload []byte
	if next.form == value.NoForm {
		payload, _ = cutState(from.payloads[next.word:])
	} else {
		s.payload = value.PackWord(s.payload[:0], next.word, next.form)
		payload = s.payload
	}
	switch word, form := wordOf(slots, u); {
	case *form != value.NoForm && isNumberPayload(payload):
		addend, _ := s.merger.arena.Unpack(payload)
		addendWord, addendForm := addend.Computed().ComputedFrom(addend).Word()
		*word, *form = value.AddWords(*word, *form, addendWord, addendForm)
		return 0
	case u.kind == reduceSum:
		s.states = appendAddends(s.states[:0], payload)
	case *form != value.NoForm && value.PackedKind(payload) == value.KindNull:
		return 0
	default:
		s.place = s.origin.appendPlace(s.place[:0], from.marks[u.turn][i])
		s.states = appendFoldRow(s.states[:0], foldElement, s.place, payload)
	}
	return s.mergeState(slots, u, s.states)
}

// shed moves the states of a key to the sorter if they are long, and cannot be reduced yet.
func (s *shard) shed(key, slots []byte, size int) error {
	if !s.emptied || size <= longState {
		return nil
	}
	defer clear(slots[:s.scope.width])
	return s.moveToSorter(key, slots)
}

// keepToBudget takes more of the budget for the hash table, or else empties it. It leaves half for the
// sorter. A small share is granted even when others hold the whole budget.
func (s *shard) keepToBudget() error {
	if s.merger.err != nil {
		return s.merger.err
	}
	limit, size := s.limit(), int64(s.hash.size())
	if size <= s.reserved {
		return nil
	}
	more := size - s.reserved + min(size, limit/32, 1<<20)
	if size <= min(limit/8, 1<<20) {
		s.state.options.Spool.Overdraw(more)
	} else if size > min(limit/2, maxHashMemory) || !s.state.options.Spool.Reserve(more) {
		return s.emptyHash()
	}
	s.reserved += more
	return nil
}

// appendStates appends the states of an entry, each after its length.
func (s *shard) appendStates(dst []byte, m *merger, key, slots []byte) []byte {
	for i, u := range s.scope.reducers {
		var state []byte
		if u.isOrdered() {
			if word, form := wordOf(slots, u); *form != value.NoForm {
				m.state = m.appendStateOfWord(m.state[:0], u, *word, *form)
				state = m.state
			}
		}
		if state == nil {
			state = s.hash.state(slots, u)
		}
		if first := s.implied[i]; first != nil && len(state) == 0 && first.isImpliedBy(key) {
			m.state = first.appendState(m.state[:0], m, key)
			state = m.state
		}
		dst = appendState(dst, state)
	}
	return dst
}

func (s *shard) moveToSorter(key, slots []byte) error {
	s.states = s.appendStates(s.states[:0], &s.merger, key, slots)
	return s.sorter.Add(key, s.states)
}

func (s *shard) emptyHash() error {
	defer s.freeHash()
	s.emptied = true
	s.hash.dropIndex()
	for rest := s.hash.entries; len(rest) > 0; {
		key, slots, size := spool.CutRow(rest)
		rest = rest[size:]
		if err := s.moveToSorter(key, slots); err != nil {
			return err
		}
	}
	return nil
}

func (s *shard) freeHash() {
	const tooSmallToMatter = 4 << 10
	if s.order != nil {
		s.order.Free()
		s.order = nil
	}
	s.hash.empty(tooSmallToMatter)
	for i := range s.named {
		clear(s.named[i].entries)
	}
	s.state.options.Spool.Release(s.reserved)
	s.reserved = 0
}

// sort ends the adding. Entries that are all still in the hash table stay there.
func (s *shard) sort(ctx context.Context) error {
	if !s.emptied {
		s.hash.dropIndex()
		s.order = spool.NewOrder(s.hash.entries, s.hash.count)
		return nil
	}
	if err := s.emptyHash(); err != nil {
		return err
	}
	return s.sorter.Sort(ctx)
}

// rows returns a cursor that has one row for each group, in order. The shard must be sorted.
func (s *shard) rows(ctx context.Context, monitor *progress.Monitor) spool.Cursor {
	if s.emptied {
		return &combiner{from: watch(ctx, s.sorter.Rows(), s.length(), monitor), reducers: s.scope.reducers, merger: s.state.newMerger()}
	}
	return &entryCursor{rows: watch(ctx, s.order.Rows(), s.length(), monitor), shard: s}
}

// eachGroup ends the adding, and gives visit the row of each group, in any order.
func (s *shard) eachGroup(ctx context.Context, visit func(key, states []byte) error) error {
	monitor := s.state.options.Monitor
	var rows spool.Cursor = &entryCursor{rows: watch(ctx, &unsortedCursor{rest: s.hash.entries}, s.length(), monitor), shard: s}
	s.hash.dropIndex()
	if s.emptied {
		if err := s.sort(ctx); err != nil {
			return err
		}
		rows = s.rows(ctx, monitor)
	}
	for rows.Next() {
		if err := visit(rows.Row()); err != nil {
			return err
		}
	}
	return rows.Err()
}

// length returns how many rows there are to go through, which is the number of groups unless the shard was emptied.
func (s *shard) length() int64 { return s.sorter.Len() + int64(s.hash.count) }

// empty frees what s holds, and leaves it ready for use.
func (s *shard) empty() {
	s.freeHash()
	s.sorter.Close()
	for i := range s.named {
		s.named[i].forget()
	}
	s.emptied, s.merger.err, s.merger.failed = false, nil, false
}

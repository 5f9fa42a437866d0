package whole

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/spool"
)

// A group is the one that the present element belongs to, among those that an Extractor has for a scope.
type group struct {
	x        *Extractor
	grouping *use
	hash     *hashTable
	shares   []share  // the Extractor's, for this table
	numbers  []uint32 // for each shard, that of the next row

	entry entry
	key   []byte // its own, after those of the groups around it
	era   int    // rises whenever the entries become invalid

	found   int // how many elements have entered in this era
	passing int // for how many more Parts keys are not looked up, so that each element becomes a row
}

func (x *Extractor) newGroup(grouping *use) *group {
	shards := grouping.shardsOf(x.shards)
	g := &group{
		x: x, grouping: grouping, hash: newHashTable(grouping.group, false),
		shares: x.shares[grouping.table*x.shards:][:shards], numbers: make([]uint32, shards),
	}
	x.groups[grouping.table] = g
	return g
}

// enter makes the group of a key the present one. The key must stay as it is while that lasts.
func (g *group) enter(key []byte) {
	g.key = key
	g.found++
	if g.passing > 0 {
		g.enterUnseen()
		return
	}
	hash := hashOf(key)
	var isNew bool
	g.entry, isNew = g.hash.find(key, hash)
	if isNew {
		g.introduce(hash)
	}
}

// enterAll fills in the entries of some keys.
func (g *group) enterAll(keys *keyList) {
	g.found += keys.length
	if g.passing > 0 {
		for i := range keys.length {
			g.key = keys.at(i)
			g.enterUnseen()
			keys.entries[i] = g.entry
		}
		return
	}
	keys.hash()
	for isNew := g.hash.findAll(keys); isNew != 0; isNew &= isNew - 1 {
		i := bits.TrailingZeros64(isNew)
		g.entry, g.key = keys.entries[i], keys.at(i)
		g.introduce(keys.hashes[i])
	}
}

// enterUnseen gives the present key a new entry, whether or not it has one.
func (g *group) enterUnseen() {
	g.entry = g.hash.add(g.key)
	g.x.size += len(g.key) + g.hash.width + 2
	if len(g.grouping.group.ordered) > 0 {
		g.number(hashOf(g.key))
	}
}

// introduce is called for a new entry. If steps will name it, its shard must know the key by then.
func (g *group) introduce(hash uint64) {
	g.x.held += len(g.key) + g.hash.width + entryOverhead
	if len(g.grouping.group.ordered) == 0 {
		return
	}
	s := &g.shares[shardOf(hash, len(g.shares))]
	before := len(s.rows)
	s.rows = spool.AppendRow(s.rows, g.key, nil)
	g.x.size += len(s.rows) - before
	g.number(hash)
}

// number gives the present entry the number of its row. An Extractor has no state for an ordered
// reducer, so the slot of each holds that number and the shard.
func (g *group) number(hash uint64) {
	shard, slots := shardOf(hash, len(g.shares)), g.slots()
	for _, u := range g.grouping.group.ordered {
		binary.LittleEndian.PutUint64(slots[u.slot:], uint64(shard)<<32|uint64(g.numbers[shard]))
	}
	g.numbers[shard]++
}

func (g *group) slots() []byte { return g.hash.entries[g.entry:] }

func (g *group) addCount(u *use, n uint64) { addToSlot(g.slots(), u, n) }

func (g *group) setState(u *use, state []byte) {
	before := len(g.hash.states)
	g.hash.setState(g.slots(), u, state)
	if g.passing > 0 {
		g.x.size += len(g.hash.states) - before
	} else {
		g.x.held += len(g.hash.states) - before
	}
}

// addStep gives an element of the present group to an ordered reducer.
func (g *group) addStep(u *use, v value.Value) {
	word, form := v.Word()
	if form == value.NoForm {
		g.x.payload = g.x.arena.Pack(g.x.payload[:0], v)
		g.addPayloadStep(u, g.x.payload)
		return
	}
	g.addWordStep(u, word, form)
}

func (g *group) addPayloadStep(u *use, payload []byte) {
	s := &g.shares[binary.LittleEndian.Uint64(g.slots()[u.slot:])>>32]
	g.addWordStep(u, uint64(len(s.payloads)), value.NoForm)
	s.payloads = appendState(s.payloads, payload)
	g.x.size += len(payload) + 1
}

func (g *group) addWordStep(u *use, word uint64, form value.Form) {
	place := binary.LittleEndian.Uint64(g.slots()[u.slot:])
	steps := g.shares[place>>32].stepsOf(u.turn)
	*steps = append(*steps, step{word, uint32(place), form})
	g.x.size += stepSize
}

// addWordSteps is addWordStep for the groups of at most rowsAhead entries. It makes room first, so that
// the loop has nothing to guess.
func (g *group) addWordSteps(u *use, entries []entry, words []uint64, forms []value.Form) {
	var rooms [mostShards]*[rowsAhead]step
	var counts [mostShards]uint8
	for i := range g.shares {
		steps := g.shares[i].stepsOf(u.turn)
		*steps = slices.Grow(*steps, rowsAhead)
		rooms[i] = (*[rowsAhead]step)((*steps)[len(*steps):cap(*steps)])
	}
	slots := g.hash.entries[u.slot:]
	for i, e := range entries {
		place := binary.LittleEndian.Uint64(slots[e:])
		shard := place >> 32 % mostShards
		next := &rooms[shard][counts[shard]%rowsAhead]
		next.word, next.group, next.form = words[i], uint32(place), forms[i]
		counts[shard]++
	}
	for i := range g.shares {
		steps := g.shares[i].stepsOf(u.turn)
		*steps = (*steps)[:len(*steps)+int(counts[i])]
	}
	g.x.size += len(entries) * stepSize
}

// markStep notes the place of the step that a fold has just been given.
func (g *group) markStep(u *use, m mark) {
	s := &g.shares[binary.LittleEndian.Uint64(g.slots()[u.slot:])>>32]
	for len(s.marks) <= u.turn {
		s.marks = append(s.marks, nil)
	}
	s.marks[u.turn] = append(s.marks[u.turn], m)
	g.x.size += stepSize
}

// moveRows makes rows of entries until the Extractor holds size bytes for the State, and returns the other entries.
func (g *group) moveRows(entries []byte, size int) (rest []byte) {
	x := g.x
	for i := range g.shares {
		g.shares[i].forget = true
	}
	for more := true; more && len(entries) > 0; more = x.size < size {
		key, slots, n := spool.CutRow(entries)
		entries = entries[n:]
		x.payload = x.payload[:0]
		for _, u := range g.grouping.group.reducers {
			var state []byte
			if !u.isOrdered() {
				state = g.hash.state(slots, u)
			}
			x.payload = appendState(x.payload, state)
		}
		s := &g.shares[0]
		if len(g.shares) > 1 {
			s = &g.shares[shardOf(hashOf(key), len(g.shares))]
		}
		s.rows = spool.AppendRow(withRoom(s.rows, len(key)+len(x.payload)), key, x.payload)
		x.size += len(key) + len(x.payload) + 2
	}
	return entries
}

// review is called when the Extractor has no more room. If the keys were mostly different, looking
// them up cost more than it saved, and the next Parts do without.
func (g *group) review() {
	const enough, parts = 16, 512
	if g.hash.count >= enough && g.found < 2*g.hash.count {
		g.passing = parts
	}
}

// pass makes rows of all entries, as a Part is taken.
func (g *group) pass() {
	if g.hash.count > 0 {
		g.moveRows(g.hash.entries, math.MaxInt)
	}
	if g.passing > 0 {
		g.passing--
	} else {
		g.review()
	}
	g.empty()
}

func (g *group) empty() {
	g.hash.empty(max(g.x.room/4, 4*g.x.work.PartSize))
	clear(g.numbers)
	g.entry, g.found = 0, 0
	g.era++
}

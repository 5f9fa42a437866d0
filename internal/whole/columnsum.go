package whole

import (
	"encoding/binary"

	"github.com/weir-streams/weir/internal/vector"
	"github.com/weir-streams/weir/internal/vector/compute"
)

// A columnSum gives a sum the numbers of a batch, which the State adds up in their order. The sum may be
// a fold that adds.
//
// Only the first addend of a group shows its spelling, or can make the sum fail. That one travels as it
// would from a record, and the others as words.
type columnSum struct {
	c       *ColumnExtractor
	use     *use
	groups  *rowGroups
	addends *compute.Operand

	// places has for each group what its slot says: the shard, and the number of its row there. It has
	// noPlace until the group has had an addend.
	places   []uint64
	unplaced int
	eras     [2]int // of the numbers and of the entries, that places are for

	firsts        []int32 // the rows of first addends
	numbers, rest []uint32
	words         []int64
	placesOfRows  []uint64
	counts, ends  []int32 // for each group, of its addends in the batch
	sorted        []int64
}

const noPlace = 1<<64 - 1

// prepare leaves the nulls of a fold to records, since the update may do something for one.
func (s *columnSum) prepare(_ *vector.Batch, rows []int32) (bool, error) {
	return s.use.kind == reduceSum || len(s.addends.Numbers) == len(rows), nil
}

func (s *columnSum) apply(b *vector.Batch) error {
	const shortestRun = 32 // on average; shorter ones cost more than their steps would
	numbers, words := s.groups.numbersOf(&s.numbers, s.addends.Numbers), s.addends.Words
	if eras := [2]int{s.groups.era, s.groups.group.era}; eras != s.eras {
		s.places, s.unplaced, s.eras = s.places[:0], 0, eras
	}
	for len(s.places) < len(s.groups.keys) {
		s.places, s.unplaced = append(s.places, noPlace), s.unplaced+1
	}
	numbers, words = s.takeOutFirsts(numbers, words)
	if err := s.addFirsts(b); err != nil || len(words) == 0 {
		return err
	}
	switch {
	case s.groups.alike:
		s.addRun(numbers[0], words)
	case len(words) >= shortestRun*len(s.places):
		s.addRuns(numbers, words)
	default:
		s.addSteps(numbers, words)
	}
	s.markSteps()
	return nil
}

// takeOutFirsts gives their places to the groups that have their first addend, and returns the other addends.
func (s *columnSum) takeOutFirsts(numbers []uint32, words []int64) ([]uint32, []int64) {
	s.firsts = s.firsts[:0]
	from := 0
	for i := 0; s.unplaced > 0 && i < len(numbers); i++ {
		if s.places[numbers[i]] != noPlace {
			continue
		} else if from == 0 {
			s.rest, s.words = s.rest[:0], s.words[:0]
		}
		s.groups.enter(s.addends.Numbers[i])
		s.places[numbers[i]], s.unplaced = binary.LittleEndian.Uint64(s.groups.group.slots()[s.use.slot:]), s.unplaced-1
		s.rest, s.words = append(s.rest, numbers[from:i]...), append(s.words, words[from:i]...)
		s.firsts, from = append(s.firsts, s.addends.Numbers[i]), i+1
	}
	if from == 0 {
		return numbers, words
	}
	s.rest, s.words = append(s.rest, numbers[from:]...), append(s.words, words[from:]...)
	return s.rest, s.words
}

func (s *columnSum) addFirsts(b *vector.Batch) error {
	if len(s.firsts) == 0 {
		return nil
	}
	u, g := s.use, s.groups.group
	return s.addends.Expression.Each(b, s.firsts, func(i int, r compute.Result) {
		row := s.firsts[i]
		s.groups.enter(row)
		g.addStep(u, r.Value)
		if u.kind == reduceFold {
			g.markStep(u, mark{counter: s.c.counterOf(row, u), line: uint32(b.Before + int(row))})
		}
	})
}

// markSteps gives the steps of a fold that have no mark yet one that comes after all of this batch.
func (s *columnSum) markSteps() {
	g, turn := s.groups.group, s.use.turn
	for i := 0; s.use.kind == reduceFold && i < len(g.shares); i++ {
		to := &g.shares[i]
		for len(to.marks) < len(to.steps) {
			to.marks = append(to.marks, nil)
		}
		for turn < len(to.steps) && len(to.marks[turn]) < len(to.steps[turn]) {
			to.marks[turn] = append(to.marks[turn], mark{counter: g.x.counter})
		}
	}
}

// addSteps gives each addend as a step.
func (s *columnSum) addSteps(numbers []uint32, words []int64) {
	g, turn, form := s.groups.group, s.use.turn, s.addends.Form
	var lists [mostShards][]step
	for i := range g.shares {
		lists[i] = *g.shares[i].stepsOf(turn)
	}
	s.placesOfRows = vector.Lookup(s.placesOfRows, s.places, numbers)
	for i, place := range s.placesOfRows {
		shard := place >> 32 % mostShards
		lists[shard] = append(lists[shard], step{uint64(words[i]), uint32(place), form})
	}
	for i := range g.shares {
		g.shares[i].steps[turn] = lists[i]
	}
	g.x.size += len(words) * stepSize
}

// addRuns sorts the addends by their groups, and gives each group its own as a run.
func (s *columnSum) addRuns(numbers []uint32, words []int64) {
	s.counts, s.ends = countEach(s.counts, numbers, len(s.places)), s.ends[:0]
	total := int32(0)
	for _, count := range s.counts {
		s.ends, total = append(s.ends, total), total+count
	}
	s.sorted = vector.Resize(s.sorted, len(words))
	sortByNumber(s.sorted, s.ends, numbers, words)
	for number, count := range s.counts {
		if count > 0 {
			s.addRun(uint32(number), s.sorted[s.ends[number]-count:s.ends[number]])
		}
	}
}

// sortByNumber puts each word in the next place for its number. It takes two at a time, so that the
// second need not wait for the first to be stored (BenchmarkQuestions).
//
//go:noinline
func sortByNumber(sorted []int64, next []int32, numbers []uint32, words []int64) {
	for ; len(numbers) >= 2 && len(words) >= 2; numbers, words = numbers[2:], words[2:] {
		a, b, first, second := numbers[0], numbers[1], words[0], words[1]
		at, later := next[a], next[b]
		if a == b {
			later++
		}
		next[a], next[b] = at+1, later+1
		sorted[at], sorted[later] = first, second
	}
	for i, number := range numbers {
		sorted[next[number]] = words[i]
		next[number]++
	}
}

func (s *columnSum) addRun(number uint32, words []int64) {
	s.groups.enterNumber(number)
	s.groups.group.addRun(s.use, s.addends.Form, words)
}

// A columnCount counts the rows of each group.
type columnCount struct {
	use    *use
	groups *rowGroups
	rows   []int32

	numbers []uint32
	counts  []int32
	entries []entry
}

func (c *columnCount) prepare(_ *vector.Batch, rows []int32) (bool, error) {
	c.rows = rows
	return true, nil
}

func (c *columnCount) apply(*vector.Batch) error {
	groups := c.groups
	if groups.alike {
		groups.enter(c.rows[0])
		groups.group.addCount(c.use, uint64(len(c.rows)))
		return nil
	}
	slots, numbers := groups.group.hash.entries, groups.numbersOf(&c.numbers, c.rows)
	if 8*len(groups.keys) > len(numbers) {
		c.entries = vector.Lookup(c.entries, groups.entries, numbers)
		for _, e := range c.entries {
			addToSlot(slots[e:], c.use, 1)
		}
		return nil
	}
	c.counts = countEach(c.counts, numbers, len(groups.keys))
	for number, count := range c.counts {
		if count > 0 {
			addToSlot(slots[groups.entries[number]:], c.use, uint64(count))
		}
	}
	return nil
}

// countEach overwrites counts with how often each number below a limit occurs. It keeps four tallies, so
// that equal numbers do not wait for each other.
func countEach(counts []int32, numbers []uint32, limit int) []int32 {
	counts = vector.Resize(counts, 4*limit)
	clear(counts)
	for ; len(numbers) >= 4; numbers = numbers[4:] {
		a, b, c, d := 4*numbers[0], 4*numbers[1]+1, 4*numbers[2]+2, 4*numbers[3]+3
		counts[a], counts[b], counts[c], counts[d] = counts[a]+1, counts[b]+1, counts[c]+1, counts[d]+1
	}
	for _, number := range numbers {
		counts[4*number]++
	}
	for i := range limit {
		counts[i] = counts[4*i] + counts[4*i+1] + counts[4*i+2] + counts[4*i+3]
	}
	return counts[:limit]
}

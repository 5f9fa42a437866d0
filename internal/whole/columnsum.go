package whole

import (
	"encoding/binary"

	"github.com/weir-streams/weir/internal/jq/value"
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
	dealt         [mostShards][]step

	totals    []total // for each group, of the integers that it has not been given yet
	totalForm value.Form
}

type total struct {
	sum int64
	any bool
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
	case s.addends.Summable && s.startsWhole() && s.groups.areWorthKeepingBack(numbers):
		s.addUp(numbers, words)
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

// startsWhole reports whether the sum has only a small integer in it before its first addend.
func (s *columnSum) startsWhole() bool {
	if s.use.fold == nil || s.use.fold.base.Kind() == value.KindNull {
		return true
	}
	_, small := smallInteger(s.use.fold.base)
	return small
}

// addUp adds integers whose order does not matter to the totals of their groups.
func (s *columnSum) addUp(numbers []uint32, words []int64) {
	x := s.groups.group.x
	if len(s.totals) == 0 {
		x.keptSums, s.totalForm = append(x.keptSums, s.handOver), s.addends.Form
	}
	s.totals = append(s.totals, make([]total, len(s.places)-len(s.totals))...)
	if !s.groups.alike {
		addToTotals(s.totals, numbers, words)
		return
	}
	sum := s.totals[numbers[0]].sum
	for _, word := range words {
		sum += word
	}
	s.totals[numbers[0]] = total{sum, true}
}

//go:noinline
func addToTotals(totals []total, numbers []uint32, words []int64) {
	for ; len(numbers) >= 4 && len(words) >= 4; numbers, words = numbers[4:], words[4:] {
		a, b, c, d := &totals[numbers[0]], &totals[numbers[1]], &totals[numbers[2]], &totals[numbers[3]]
		*a = total{a.sum + words[0], true}
		*b = total{b.sum + words[1], true}
		*c = total{c.sum + words[2], true}
		*d = total{d.sum + words[3], true}
	}
	for i, number := range numbers {
		totals[number] = total{totals[number].sum + words[i], true}
	}
}

func (s *columnSum) handOver() {
	g := s.groups.group
	for number, t := range s.totals {
		place := s.places[number]
		if t.any {
			steps := g.shares[place>>32].stepsOf(s.use.turn)
			*steps = append(*steps, step{uint64(t.sum), uint32(place), s.totalForm})
		}
	}
	s.totals = s.totals[:0]
	s.markSteps()
}

// addSteps gives each addend as a step. Another core has had the memory of a share last, and one long
// copy takes that back sooner than many stores do.
func (s *columnSum) addSteps(numbers []uint32, words []int64) {
	const atOnce = 1024
	g := s.groups.group
	g.x.size += len(words) * stepSize
	for i := range g.shares {
		s.dealt[i] = vector.Resize(s.dealt[i], atOnce)
	}
	for start := 0; start < len(words); start += atOnce {
		var lengths [mostShards]int
		end := min(start+atOnce, len(words))
		s.placesOfRows = vector.Lookup(s.placesOfRows, s.places, numbers[start:end])
		dealSteps(&s.dealt, &lengths, s.placesOfRows, words[start:end], s.addends.Form)
		for i := range g.shares {
			steps := g.shares[i].stepsOf(s.use.turn)
			*steps = append(*steps, s.dealt[i][:lengths[i]]...)
		}
	}
}

// dealSteps puts a step for each word at the end of the list for its shard, two at a time as sortByNumber does.
//
//go:noinline
func dealSteps(lists *[mostShards][]step, lengths *[mostShards]int, places []uint64, words []int64, form value.Form) {
	for ; len(places) >= 2 && len(words) >= 2; places, words = places[2:], words[2:] {
		a, b := places[0]>>32%mostShards, places[1]>>32%mostShards
		at, later := lengths[a], lengths[b]
		if a == b {
			later++
		}
		first, second := &lists[a][at], &lists[b][later]
		lengths[a], lengths[b] = at+1, later+1
		*first, *second = step{uint64(words[0]), uint32(places[0]), form}, step{uint64(words[1]), uint32(places[1]), form}
	}
	for i, place := range places {
		shard := place >> 32 % mostShards
		lists[shard][lengths[shard]] = step{uint64(words[i]), uint32(place), form}
		lengths[shard]++
	}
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

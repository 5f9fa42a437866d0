package whole

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"

	"github.com/weir-streams/weir/internal/jq/reach"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/vector"
	"github.com/weir-streams/weir/internal/vector/compute"
)

// A columnLeast serves a reducer that keeps the least few elements. It compares the ordinals of their keys,
// and makes records only of the rows that beat what their group has been given. The other columns
// are not read for any other row.
//
// An Extractor sees its blocks in order, so what it has been given before a row came before that row.
type columnLeast struct {
	c       *ColumnExtractor
	use     *use
	groups  *rowGroups
	key     *compute.Operand // nil if the elements are kept in their own order
	put     sink             // takes a row
	implied *impliedFirst    // or nil
	rows    []int32

	needs   *reach.Set // of a row, for its key and for what is kept of its element
	table   *vector.Table
	builder *vector.Builder

	// A rank is an ordinal, turned over if the order is reversed. For each group, limits has the greatest
	// rank that can still be kept, and ranks the least ones so far, if several are kept.
	limits []int64
	ranks  [][]int64
	held   int // ranks
	full   int // groups that have as many elements as are kept
	era    int // of the groups, that these are for
	scale  compute.Scale

	numbers    []uint32
	candidates []int32 // indices among the rows, and then the rows themselves
	best       []int32 // for each group, one more than its best row in the batch, or 0
	chosen     []bool  // for each group
}

func (c *ColumnExtractor) least(u *use, element node, groups *rowGroups) columnStep {
	l, alone := &columnLeast{c: c, use: u, groups: groups, implied: groups.group.grouping.impliedFirst(u)}, &flow{scope: u.flow.scope, uses: []*use{u}}
	wanted := u.wanted
	if u.key != nil {
		want := compute.WantOrdinals
		if u.keep == 1 {
			want = compute.WantOrder
		}
		l.key, alone.keys = compute.NewOperand(c.ctx, c.program, then(element, u.key.filter), want), []*sortKey{u.key}
		wanted = reach.Union(wanted, reach.Of(u.key.filter, reach.All()).Input)
	}
	l.needs = reach.Of(element, wanted).Input
	l.put = c.x.evaluator.Compile(element, c.x.flow(alone, groups.group))
	return l
}

func (l *columnLeast) prepare(b *vector.Batch, rows []int32) (bool, error) {
	l.rows = rows
	if l.key == nil {
		return true, nil
	}
	ok, err := l.key.Evaluate(b, rows)
	return ok && len(l.key.Rows) == len(rows), err
}

// noOrdinals stands for the keys of elements that have none, and so are all equal.
var noOrdinals [vector.MaxRows]int64

func (l *columnLeast) apply(b *vector.Batch) error {
	l.candidates = l.candidates[:0]
	if l.key != nil && l.key.Texts != nil {
		l.chooseByText(l.key.Texts)
	} else {
		l.chooseByOrdinal()
	}
	if len(l.candidates) == 0 {
		return nil
	}
	l.touchStates()
	if l.table != b.Table {
		l.table, l.builder = b.Table, vector.NewBuilder(b.Table.Root.Narrow(l.needs))
	}
	x := l.c.x
	return l.builder.Each(b, l.candidates, func(i int, row value.Value) error {
		l.groups.enter(l.candidates[i])
		x.arena.Reset()
		return x.evaluator.Run(l.put, row)
	})
}

// chooseByText makes the best row that each group has in the batch a candidate.
func (l *columnLeast) chooseByText(texts *vector.Vector) {
	for len(l.best) < len(l.groups.keys) {
		l.best = append(l.best, 0)
	}
	sign, margin := 1, 0
	if l.use.reversed {
		sign = -1
	}
	if l.laterWins() {
		margin = 1
	}
	for i, number := range l.groups.numbersOf(&l.numbers, l.rows) {
		row := l.rows[i]
		if best := l.best[number]; best == 0 {
			l.best[number], l.candidates = row+1, append(l.candidates, row)
		} else if sign*bytes.Compare(texts.At(row), texts.At(best-1)) < margin {
			l.best[number] = row + 1
		}
	}
	for i, row := range l.candidates {
		best := &l.best[l.groups.ofRow[row]]
		l.candidates[i], *best = *best-1, 0
	}
}

// chooseByOrdinal makes candidates of the rows that beat what their groups have been given.
func (l *columnLeast) chooseByOrdinal() {
	const mostHeld = 1 << 20
	ordinals, scale := noOrdinals[:len(l.rows)], l.scale
	if l.key != nil {
		ordinals, scale = l.key.Ordinals, l.key.Scale
	}
	if l.era != l.groups.era || l.scale != scale || l.held > mostHeld {
		l.limits, l.ranks, l.chosen, l.held, l.full, l.era, l.scale = l.limits[:0], nil, l.chosen[:0], 0, 0, l.groups.era, scale
	}
	if more := len(l.groups.keys) - len(l.limits); more > 0 {
		l.limits, l.chosen = append(l.limits, slices.Repeat([]int64{math.MaxInt64}, more)...), append(l.chosen, make([]bool, more)...)
	}
	for l.use.keep > 1 && len(l.ranks) < len(l.limits) {
		l.ranks = append(l.ranks, nil)
	}
	if l.key == nil && !l.laterWins() && l.full == len(l.limits) {
		return
	}
	var turn int64
	if l.use.reversed {
		turn = -1
	}
	numbers, first := l.groups.numbersOf(&l.numbers, l.rows), 0
	// Where each row beats the one before, as rising times do, the last rows of one group rule out the others.
	if last := len(numbers) - l.use.keep; l.groups.alike && last > 0 && l.key != nil {
		l.limits[numbers[0]] = min(l.limits[numbers[0]], max(slices.Min(ordinals[last:])^turn, slices.Max(ordinals[last:])^turn))
	} else if l.groups.alike && last > 0 && l.laterWins() {
		first = last
	}
	for i := nextWithin(l.limits, numbers, ordinals, turn, first); i < len(numbers); i = nextWithin(l.limits, numbers, ordinals, turn, i+1) {
		l.admit(numbers[i], ordinals[i]^turn)
		l.candidates = append(l.candidates, int32(i))
	}
	l.dropBeaten(ordinals, turn)
}

// nextWithin returns the first index, from one on, at which a rank is within the limit of its group.
//
//go:noinline
func nextWithin(limits []int64, numbers []uint32, ordinals []int64, turn int64, i int) int {
	ordinals = ordinals[:len(numbers)]
	for uint(i) < uint(len(numbers)) && ordinals[i]^turn > limits[numbers[i]] {
		i++
	}
	return i
}

// touchStates brings the states that the candidates will change into the cache, as hashTable.findAll does for keys.
func (l *columnLeast) touchStates() {
	t := l.groups.group.hash
	if len(t.entries) < cached {
		return
	}
	var sum byte
	for _, row := range l.candidates {
		number := l.groups.ofRow[row]
		start := binary.LittleEndian.Uint32(t.entries[int(l.groups.entries[number])+l.use.slot:])
		sum += byte(len(l.groups.keys[number]))
		if start > 0 {
			sum += t.states[start-1]
		}
	}
	t.touched = sum
}

// laterWins reports whether, of two elements with equal keys, the later is kept.
func (l *columnLeast) laterWins() bool { return l.use.reversed != l.use.otherTie }

// admit notes that a group has an element of this rank, which is within its limit.
func (l *columnLeast) admit(number uint32, rank int64) {
	if keep := l.use.keep; keep > 1 {
		ranks := l.ranks[number]
		if len(ranks) == keep {
			ranks = ranks[:keep-1]
		} else {
			l.held++
		}
		at, _ := slices.BinarySearch(ranks, rank)
		l.ranks[number] = slices.Insert(ranks, at, rank)
		if len(ranks)+1 < keep {
			return
		}
		rank = l.ranks[number][keep-1]
	}
	if l.limits[number] == math.MaxInt64 {
		l.full++
	}
	if !l.laterWins() {
		rank--
	}
	l.limits[number] = min(l.limits[number], rank)
}

// dropBeaten leaves of the candidates the rows that later ones of the batch have not pushed out, and
// that the key of their group does not imply.
func (l *columnLeast) dropBeaten(ordinals []int64, turn int64) {
	first, keep := len(l.candidates), l.use.keep
	for _, i := range slices.Backward(l.candidates) {
		row := l.rows[i]
		number := l.groups.ofRow[row]
		switch {
		case keep == 1 && l.chosen[number], keep > 1 && len(l.ranks[number]) == keep && ordinals[i]^turn > l.ranks[number][keep-1]:
			continue
		case l.implied != nil && (l.implied.unread || !l.c.x.sawMark && value.IsStringKey(l.groups.keys[number])):
			continue
		}
		first--
		l.candidates[first], l.chosen[number] = row, true
	}
	l.candidates = append(l.candidates[:0], l.candidates[first:]...)
	for _, row := range l.candidates {
		l.chosen[l.groups.ofRow[row]] = false
	}
}

package whole

import "github.com/weir-streams/weir/internal/vector"

// A columnCount counts the rows of each group.
type columnCount struct {
	use    *use
	groups *rowGroups
	rows   []int32

	numbers []uint32
	counts  []int32
	kept    []uint64 // for each group, of rows that it has not been given yet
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
	switch {
	case len(groups.keys) <= len(numbers)/8:
		c.counts = countEach(c.counts, numbers, len(groups.keys))
		for number, count := range c.counts {
			if count > 0 {
				addToSlot(slots[groups.entries[number]:], c.use, uint64(count))
			}
		}
	case groups.areWorthKeepingBack(numbers):
		x := groups.group.x
		if len(c.kept) == 0 {
			x.keptCounts = append(x.keptCounts, c.handOver)
		}
		c.kept = append(c.kept, make([]uint64, len(groups.keys)-len(c.kept))...)
		addOnes(c.kept, numbers)
	default:
		for _, number := range numbers {
			addToSlot(slots[groups.entries[number]:], c.use, 1)
		}
	}
	return nil
}

//go:noinline
func addOnes(kept []uint64, numbers []uint32) {
	for ; len(numbers) >= 4; numbers = numbers[4:] {
		a, b, c, d := &kept[numbers[0]], &kept[numbers[1]], &kept[numbers[2]], &kept[numbers[3]]
		*a++
		*b++
		*c++
		*d++
	}
	for _, number := range numbers {
		kept[number]++
	}
}

func (c *columnCount) handOver() {
	slots := c.groups.group.hash.entries
	for number, count := range c.kept {
		if count > 0 {
			addToSlot(slots[c.groups.entries[number]:], c.use, count)
		}
	}
	c.kept = c.kept[:0]
}

// countEach overwrites counts with how often each number below a limit occurs. It keeps four counts of each, so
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

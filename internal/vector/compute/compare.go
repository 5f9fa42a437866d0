package compute

import (
	"bytes"

	"github.com/weir-streams/weir/internal/jq/filter"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/vector"
)

// A comparer compares a column with a constant, without making a value of each row.
type comparer struct {
	test  *filter.Test // a Compare
	arena value.Arena

	of      vector.Type // that the next four are for
	able    bool        // to compare values of that type
	ofNull  filter.Outcome
	byOrder byOrder
	bounds  bounds // of a type that has ordinals
	text    []byte // else, the constant

	dictionary *vector.Dictionary // that ofEntries is for
	ofEntries  []filter.Outcome

	ordinals []int64
	indices  []uint32
	levels   []uint8
}

// byOrder has the outcomes for less, equal and greater. With a fourth, an index of two bits needs no check.
type byOrder [4]filter.Outcome

func outcomesByOrder(holds [3]bool) byOrder {
	return byOrder{filter.OutcomeOf(holds[0]), filter.OutcomeOf(holds[1]), filter.OutcomeOf(holds[2])}
}

// bounds divide the ordinals of a type by how their values lie to the constant of a comparison.
type bounds struct {
	least, greatest int64 // its span
	// The last ordinal that is less than the constant, and the last that is not greater. One below least stands for none.
	lastLess, lastEqual int64
}

// judge sets the outcome of each of some rows, and reports whether it could.
func (c *comparer) judge(outcomes []filter.Outcome, b *vector.Batch, rows []int32) (judged bool, err error) {
	leaf := b.Table.Root.Scalar(c.test.Path)
	if leaf == nil || leaf.Kind != vector.Leaf {
		return false, nil
	}
	c.arena.Reset()
	if possible := c.test.OutcomesIn(&c.arena, b.Range(leaf)); possible == filter.True || possible == filter.False {
		vector.Fill(outcomes, possible)
		return true, nil
	}
	if c.of != leaf.Type {
		c.prepare(leaf.Type)
	}
	if !c.able {
		return false, nil
	}
	v, err := b.Column(leaf)
	if err != nil || v.Suspect {
		return false, err
	}
	if d := v.Dictionary; d != nil && d != c.dictionary && isWorthLearning(d, rows) {
		c.dictionary, c.ofEntries = d, vector.Resize(c.ofEntries, d.Len)
		for first := 0; first < d.Len; first += vector.MaxRows {
			c.judgeValues(c.ofEntries[first:], leaf, d.Entries(first), vector.AllRows(min(d.Len-first, vector.MaxRows)))
		}
	}
	if v.Dictionary != nil && v.Dictionary == c.dictionary {
		vector.Lookup(outcomes, c.ofEntries, vector.Pick(&c.indices, v.Indices, rows))
	} else {
		c.judgeValues(outcomes, leaf, v, rows)
	}
	if v.Definitions != nil {
		ofNull, defined := c.ofNull, leaf.Defined
		for i, level := range vector.Pick(&c.levels, v.Definitions, rows) {
			outcomes[i] ^= (outcomes[i] ^ ofNull) & -filter.Outcome(count(level != defined))
		}
	}
	return true, nil
}

// prepare asks package jq how the values of a type lie to the constant.
func (c *comparer) prepare(of vector.Type) {
	t, b := c.test, &c.bounds
	c.of, c.ofNull, c.byOrder, c.dictionary = of, t.Of(&c.arena, value.Value{}), outcomesByOrder(t.Holds), nil
	if of.Form == vector.String {
		c.text = t.Constant.AppendText(c.text[:0])
		if t.Constant.Kind() != value.KindString {
			vector.Fill(c.byOrder[:], t.Of(&c.arena, value.String("")))
		}
		c.able = t.Prefix == 0 || t.Prefix >= value.RuneCount(string(c.text))
		return
	}
	b.least, b.greatest, c.able = of.Span()
	lastUpTo := func(most int) int64 {
		low, high := b.least-1, b.greatest
		for low < high && c.able {
			middle := high - int64(uint64(high-low)/2)
			c.arena.Reset()
			order, ok := t.Order(&c.arena, of.Value(&c.arena, of.Stored(middle)))
			c.able = ok
			if order <= most {
				low = middle
			} else {
				high = middle - 1
			}
		}
		return low
	}
	b.lastLess, b.lastEqual = lastUpTo(-1), lastUpTo(0)
}

// judgeValues sets the outcomes of some rows. That of a null is arbitrary.
func (c *comparer) judgeValues(outcomes []filter.Outcome, leaf *vector.Node, v *vector.Vector, rows []int32) {
	outcomes = outcomes[:len(rows)]
	if c.of.Form == vector.String {
		c.judgeTexts(outcomes, v, rows)
		return
	}
	c.ordinals = leaf.Type.Ordinals(v.Bits(c.ordinals, rows))
	if c.bounds.judge(outcomes, c.ordinals, c.byOrder) {
		return
	}
	for i, ordinal := range c.ordinals {
		if ordinal < c.bounds.least || ordinal > c.bounds.greatest {
			c.arena.Reset()
			outcomes[i] = c.test.Of(&c.arena, leaf.Type.Value(&c.arena, v.At(rows[i])))
		}
	}
}

// judge sets the outcomes of some ordinals, and reports whether they all lie in the span.
//
//go:noinline
func (b bounds) judge(outcomes []filter.Outcome, ordinals []int64, of byOrder) (spanned bool) {
	outcomes = outcomes[:len(ordinals)]
	var farthest uint64
	for i, ordinal := range ordinals {
		outcomes[i] = of[(count(ordinal > b.lastLess)+count(ordinal > b.lastEqual))&3]
		farthest = max(farthest, uint64(ordinal-b.least))
	}
	return farthest <= uint64(b.greatest-b.least)
}

// judgeTexts relies on UTF-8, whose bytes have the order of its characters.
func (c *comparer) judgeTexts(outcomes []filter.Outcome, v *vector.Vector, rows []int32) {
	text, of, most := c.text, c.byOrder, allCharacters
	// With a longer prefix, a value that goes on after the constant is greater, as it would be with none.
	if c.test.Prefix > 0 && c.test.Prefix == value.RuneCount(string(text)) {
		most = len(text)
	}
	if of[0] != of[2] {
		for i, row := range rows {
			raw := v.At(row)
			outcomes[i] = of[(bytes.Compare(raw[:min(len(raw), most)], text)+1)&3]
		}
		return
	}
	head, tail := endsOf(text)
	for i, row := range rows {
		raw := v.At(row)
		raw = raw[:min(len(raw), most)]
		first, last := endsOf(raw)
		outcome := of[0]
		if (first^head)|(last^tail) == 0 && string(raw) == string(text) {
			outcome = of[1]
		}
		outcomes[i] = outcome
	}
}

// count compiles to no branch.
func count(truth bool) uint8 {
	if truth {
		return 1
	}
	return 0
}

package compute

import (
	"context"
	"slices"

	"github.com/weir-streams/weir/internal/jq/filter"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/vector"
)

// A Sieve makes a test on the rows of one batch after another. It serves one goroutine.
type Sieve struct {
	root     *trial
	outcomes []filter.Outcome // for each row of the batch
	passed   []int32
}

// NewSieve returns the Sieve of a test, which must not be nil.
func NewSieve(ctx context.Context, t *filter.Test) *Sieve { return &Sieve{root: newTrial(ctx, t)} }

// Sift returns those of some rows for which the test is not False, valid until the next call. It also
// reports whether the test is True for them all. It reads only the columns that the test needs for them.
func (s *Sieve) Sift(b *vector.Batch, rows []int32) (passed []int32, sure bool, err error) {
	if len(rows) == 0 {
		return nil, true, nil
	}
	if s.outcomes == nil {
		s.outcomes = make([]filter.Outcome, vector.MaxRows)
	}
	if err := s.root.judge(b, rows, s.outcomes); err != nil {
		return nil, false, err
	}
	var seen filter.Outcome
	s.passed, seen = having(s.passed, rows, s.outcomes, filter.True|filter.Unsure)
	return s.passed, seen&filter.Unsure == 0, nil
}

// having overwrites dst with the rows whose outcome is in a set. It also returns the set of all their outcomes.
func having(dst, rows []int32, outcomes []filter.Outcome, set filter.Outcome) (_ []int32, seen filter.Outcome) {
	dst = slices.Grow(dst[:0], len(rows))[:len(rows)]
	n := 0
	for _, row := range rows {
		outcome := outcomes[row]
		dst[n], seen = row, seen|outcome
		n += int(-uint64(outcome&set) >> 63) // without a branch to guess wrong
	}
	return dst[:n], seen
}

// A trial is a filter.Test with what it takes to make it on columns.
type trial struct {
	*filter.Test
	ctx        context.Context //nolint:containedctx // that of its expression
	args       []*trial
	expression *Expression // made when it is first needed
	arena      value.Arena

	bounds bounds
	rows   []int32 // on which the second argument is tried
	reader ordinalReader
	byCode []filter.Outcome
	era    int // of the expression, that byCode is for
}

func newTrial(ctx context.Context, t *filter.Test) *trial {
	n := &trial{Test: t, ctx: ctx}
	for _, arg := range t.Args {
		n.args = append(n.args, newTrial(ctx, arg))
	}
	return n
}

// judge sets the outcome of each of some rows.
func (t *trial) judge(b *vector.Batch, rows []int32, outcomes []filter.Outcome) error {
	if len(rows) == 0 {
		return nil
	}
	switch t.Op {
	case filter.And, filter.Or:
		if err := t.args[0].judge(b, rows, outcomes); err != nil {
			return err
		}
		t.rows, _ = having(t.rows, rows, outcomes, filter.OutcomeOf(t.Op == filter.And))
		return t.args[1].judge(b, t.rows, outcomes)
	case filter.Not:
		err := t.args[0].judge(b, rows, outcomes)
		for _, row := range rows {
			outcomes[row] = outcomes[row].Negated()
		}
		return err
	case filter.Compare:
		if judged, err := t.compare(b, rows, outcomes); judged || err != nil {
			return err
		}
		return t.evaluate(b, rows, outcomes)
	case filter.Pure:
		return t.evaluate(b, rows, outcomes)
	default:
		for _, row := range rows {
			outcomes[row] = filter.Unsure
		}
		return nil
	}
}

func outcomeOf(r Result) filter.Outcome {
	if !r.OK {
		return filter.Unsure
	}
	return filter.OutcomeOf(r.Value.Truthy())
}

// evaluate is judge by running the condition.
func (t *trial) evaluate(b *vector.Batch, rows []int32, outcomes []filter.Outcome) error {
	if t.expression == nil {
		t.expression = NewExpression(t.ctx, t.Program, t.Condition)
	}
	x := t.expression
	codes, err := x.Codes(b, rows)
	if err != nil {
		return err
	} else if codes == nil {
		return x.Each(b, rows, func(i int, r Result) { outcomes[rows[i]] = outcomeOf(r) })
	}
	if t.era != x.Era {
		t.byCode, t.era = t.byCode[:0], x.Era
	}
	for _, r := range x.Results[len(t.byCode):] {
		t.byCode = append(t.byCode, outcomeOf(r))
	}
	byCode := t.byCode
	for i, row := range rows {
		outcomes[row] = byCode[codes[i]]
	}
	return nil
}

// compare is judge for a comparison of a column that has ordinals, or of plain text. It reports whether it was that.
func (t *trial) compare(b *vector.Batch, rows []int32, outcomes []filter.Outcome) (judged bool, err error) {
	leaf := b.Table.Root.Scalar(t.Path)
	if leaf == nil || leaf.Kind != vector.Leaf {
		return false, nil
	}
	v, err := b.Column(leaf)
	if err != nil {
		return false, err
	}
	ofRow := func(row int32) filter.Outcome {
		if v.Level(leaf, row) != leaf.Defined {
			return t.bounds.ofNull
		}
		t.arena.Reset()
		return t.Of(&t.arena, leaf.Type.Value(&t.arena, v.At(row)))
	}
	if t.bounds.of != leaf.Type {
		t.bounds = t.boundsFor(leaf.Type)
	}
	if leaf.Type.Form == vector.String && v.Dictionary == nil && !v.Suspect {
		for _, row := range rows {
			outcomes[row] = ofRow(row)
		}
		return true, nil
	} else if !t.bounds.ok {
		return false, nil
	}
	ordinals, spanned := t.reader.read(leaf, v, rows, t.bounds.least, t.bounds.greatest)
	t.bounds.judge(ordinals, rows, outcomes)
	for i := 0; !spanned && i < len(rows); i++ {
		if ordinals[i] < t.bounds.least || ordinals[i] > t.bounds.greatest {
			outcomes[rows[i]] = ofRow(rows[i])
		}
	}
	return true, nil
}

// bounds divide the ordinals of a type by how their values lie to the constant of a comparison.
type bounds struct {
	of              vector.Type
	ok              bool  // the type has ordinals, and the comparison never fails on its values
	least, greatest int64 // its span
	// The last ordinal that is less than the constant, and the last that is not greater. One below least stands for none.
	lastLess, lastEqual int64
	outcomes            [4]filter.Outcome // for less, equal and greater
	ofNull              filter.Outcome
}

func (t *trial) boundsFor(of vector.Type) bounds {
	b := bounds{of: of, ofNull: t.Of(&t.arena, value.Value{})}
	b.least, b.greatest, b.ok = of.Span()
	lastUpTo := func(most int) int64 {
		low, high := b.least-1, b.greatest
		for low < high && b.ok {
			middle := high - int64(uint64(high-low)/2)
			t.arena.Reset()
			order, ok := t.Order(&t.arena, of.Value(&t.arena, of.Stored(middle)))
			b.ok = ok
			if order <= most {
				low = middle
			} else {
				high = middle - 1
			}
		}
		return low
	}
	b.lastLess, b.lastEqual = lastUpTo(-1), lastUpTo(0)
	for i, holds := range t.Holds {
		b.outcomes[i] = filter.OutcomeOf(holds)
	}
	return b
}

// judge sets the outcomes of some rows by their ordinals, as if those all lay in the span.
func (b *bounds) judge(ordinals []int64, rows []int32, outcomes []filter.Outcome) {
	lastLess, lastEqual, byOrder := b.lastLess, b.lastEqual, b.outcomes
	for i, ordinal := range ordinals[:len(rows)] {
		outcomes[rows[i]] = byOrder[(count(ordinal > lastLess)+count(ordinal > lastEqual))&3]
	}
}

// count compiles to no branch.
func count(truth bool) uint8 {
	if truth {
		return 1
	}
	return 0
}

package compute

import (
	"context"
	"encoding/binary"
	"math/bits"

	"github.com/parquet-go/bitpack/unsafecast"

	"github.com/weir-streams/weir/internal/jq/filter"
	"github.com/weir-streams/weir/internal/vector"
)

// A Sieve makes a test on the rows of one batch after another. It serves one goroutine.
type Sieve struct {
	root   *trial
	passed []int32
}

// NewSieve returns the Sieve of a test, which must not be nil.
func NewSieve(ctx context.Context, t *filter.Test) *Sieve { return &Sieve{root: newTrial(ctx, t)} }

// Sift returns those of some rows for which the test is not False, valid until the next call. It also
// reports whether the test is True for them all. It reads only the columns that the test needs for them.
func (s *Sieve) Sift(b *vector.Batch, rows []int32) (passed []int32, sure bool, err error) {
	outcomes, err := s.root.judge(b, rows)
	if err != nil {
		return nil, false, err
	}
	var seen filter.Outcome
	s.passed, seen = having(s.passed, rows, outcomes, filter.True|filter.Unsure)
	return s.passed, seen&filter.Unsure == 0, nil
}

const everyByte = 0x0101010101010101

// having overwrites dst with the rows whose outcome is in a set. It also returns the set of all their outcomes.
// It makes a bit of each outcome, so that the rows which fail cost next to nothing.
func having(dst, rows []int32, outcomes []filter.Outcome, set filter.Outcome) (_ []int32, seen filter.Outcome) {
	const lowBitsToTop = 0x0102040810204080
	dst = vector.Resize(dst, len(rows))
	n, all := 0, uint64(0)
	for ; len(rows) >= 64; rows, outcomes = rows[64:], outcomes[64:] {
		var chosen uint64
		for i, eight := range unsafecast.Slice[[8]byte](outcomes[:64]) {
			word := binary.LittleEndian.Uint64(eight[:])
			lowBits := (word&(uint64(set)*everyByte) + 0x7f*everyByte) >> 7 & everyByte
			chosen, all = chosen|lowBits*lowBitsToTop>>56<<(8*i&63), all|word
		}
		if chosen == 1<<64-1 {
			n += copy(dst[n:], rows[:64])
			continue
		}
		for ; chosen != 0; chosen, n = chosen&(chosen-1), n+1 {
			dst[n] = rows[bits.TrailingZeros64(chosen)&63]
		}
	}
	for i, outcome := range outcomes {
		seen |= outcome
		if outcome&set != 0 {
			dst[n], n = rows[i], n+1
		}
	}
	for ; all != 0; all >>= 8 {
		seen |= filter.Outcome(all)
	}
	return dst[:n], seen
}

// A trial is a filter.Test with what it takes to make it on columns.
type trial struct {
	test     *filter.Test
	ctx      context.Context //nolint:containedctx // that of its expression
	args     []*trial
	outcomes []filter.Outcome

	places, rows []int32 // on which the second argument is tried: their places among all, and their numbers

	comparer   comparer
	inequality *inequality // nil unless the condition compares two formulas
	expression *Expression // made when it is first needed
	byCode     []filter.Outcome
	era        int // of the expression, that byCode is for
}

func newTrial(ctx context.Context, test *filter.Test) *trial {
	t := &trial{test: test, ctx: ctx, comparer: comparer{test: test}}
	for _, arg := range test.Args {
		t.args = append(t.args, newTrial(ctx, arg))
	}
	if test.Op == filter.Pure {
		t.inequality = newInequality(ctx, test.Program, test.Condition)
	}
	return t
}

// judge returns the outcome of each of some rows, which the caller may change. They are valid until the next call.
func (t *trial) judge(b *vector.Batch, rows []int32) ([]filter.Outcome, error) {
	if len(rows) == 0 {
		return nil, nil
	}
	switch t.test.Op {
	case filter.And, filter.Or:
		return t.judgeBoth(b, rows)
	case filter.Not:
		outcomes, err := t.args[0].judge(b, rows)
		negated := [8]filter.Outcome{filter.False: filter.True, filter.True: filter.False, filter.Unsure: filter.Unsure}
		for i, outcome := range outcomes {
			outcomes[i] = negated[outcome&7]
		}
		return outcomes, err
	case filter.Opaque:
		t.outcomes = vector.Resize(t.outcomes, len(rows))
		vector.Fill(t.outcomes, filter.Unsure)
		return t.outcomes, nil
	default:
		t.outcomes = vector.Resize(t.outcomes, len(rows))
		return t.outcomes, t.judgeCondition(b, rows)
	}
}

// judgeBoth tries the second argument on the rows that the first leaves open.
func (t *trial) judgeBoth(b *vector.Batch, rows []int32) ([]filter.Outcome, error) {
	outcomes, err := t.args[0].judge(b, rows)
	if err != nil {
		return nil, err
	}
	t.places, _ = having(t.places, vector.AllRows(len(rows)), outcomes, filter.OutcomeOf(t.test.Op == filter.And))
	if len(t.places) == len(rows) {
		return t.args[1].judge(b, rows)
	}
	second, err := t.args[1].judge(b, vector.Pick(&t.rows, rows, t.places))
	for i, outcome := range second {
		outcomes[t.places[i]] = outcome
	}
	return outcomes, err
}

// judgeCondition fills t.outcomes for a Compare or a Pure, in the quickest way that the columns allow.
func (t *trial) judgeCondition(b *vector.Batch, rows []int32) (err error) {
	judged := false
	if t.test.Op == filter.Compare {
		judged, err = t.comparer.judge(t.outcomes, b, rows)
	} else if t.inequality != nil {
		judged, err = t.inequality.judge(t.outcomes, b, rows)
	}
	if judged || err != nil {
		return err
	}
	if t.expression == nil {
		t.expression = NewExpression(t.ctx, t.test.Program, t.test.Condition)
		t.expression.coder.classifier = nil // which would make this very trial
	}
	x := t.expression
	codes, err := x.Codes(b, rows)
	if err != nil {
		return err
	} else if codes == nil {
		return x.Each(b, rows, func(i int, r Result) { t.outcomes[i] = outcomeOf(r) })
	}
	if t.era != x.Era {
		t.byCode, t.era = t.byCode[:0], x.Era
	}
	for _, r := range x.Results[len(t.byCode):] {
		t.byCode = append(t.byCode, outcomeOf(r))
	}
	vector.Lookup(t.outcomes, t.byCode, codes)
	return nil
}

func outcomeOf(r Result) filter.Outcome {
	if !r.OK {
		return filter.Unsure
	}
	return filter.OutcomeOf(r.Value.Truthy())
}

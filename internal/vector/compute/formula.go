package compute

import (
	"context"
	"math"
	"slices"

	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/jq/filter"
	"github.com/weir-streams/weir/internal/jq/syntax"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/vector"
)

// A formula is arithmetic on columns and constants. It is worked out a column at a time, in floats, and
// only for a batch in which that is what jq does too: each number on the way is smaller than
// ordinary, and none is null. It gives the size of a result, and not its spelling.
type formula struct {
	op       syntax.Op // Const, Index for a column, Binary, Negate, Call or If
	name     string    // of the operator or the builtin
	constant float64
	path     []string
	args     []*formula
	test     *trial // of an If

	numbers []float64
	bits    []int64
	places  []int32 // of the rows that take one way of an If
	rows    []int32
}

// ordinary is the size below which integers are exact as floats, and so are their sums. Decimals that have no more digits differ as floats.
const ordinary = 1e15

// newFormula returns nil if n is no formula.
func newFormula(ctx context.Context, program *jq.Program, n *syntax.Node) *formula {
	return formulaMaker{ctx, program}.of(n, &formula{op: syntax.Index})
}

type formulaMaker struct {
	ctx     context.Context //nolint:containedctx // that of the tests
	program *jq.Program
}

// of returns the formula of n for an input that is given as one. The row is the column with no path.
func (m formulaMaker) of(n *syntax.Node, in *formula) *formula {
	if in == nil {
		return nil
	}
	f, args := &formula{op: n.Op, name: n.Name}, n.Args
	switch path, isPath := filter.PathOf(n); {
	case isPath && in.op == syntax.Index:
		return &formula{op: syntax.Index, path: slices.Concat(in.path, path)}
	case n.Op == syntax.Identity:
		return in.clone()
	case n.Op == syntax.Pipe:
		return m.of(n.Args[1], m.of(n.Args[0], in))
	case n.Op == syntax.Const && hasOwnFloat(n.Value):
		f.constant = n.Value.Float()
		if in.op != syntax.Index || len(in.path) > 0 { // the input may fail, though nothing looks at it
			f.args = []*formula{in.clone()}
		}
	case n.Op == syntax.Call && n.Symbol == nil && len(args) == 0 && roundings[n.Name] != nil:
		args = []*syntax.Node{syntax.Chain()}
	case n.Op == syntax.If && in.op == syntax.Index && len(in.path) == 0:
		f.test, args = newTrial(m.ctx, filter.TestOf(m.program, args[0])), args[1:]
	case n.Op != syntax.Negate && (n.Op != syntax.Binary || !slices.Contains([]string{"+", "-", "*", "/", "%"}, n.Name)):
		return nil
	}
	for _, arg := range args {
		f.args = append(f.args, m.of(arg, in))
	}
	if slices.Contains(f.args, nil) || f.size() > largestFormula {
		return nil
	}
	return f
}

// newClassifier returns a formula that gives two rows one number only if n has the same result for them,
// spelling included. It returns nil if it finds none.
func newClassifier(ctx context.Context, program *jq.Program, n *syntax.Node) *formula {
	if f := newFormula(ctx, program, n); f != nil && !f.chooses() {
		return f
	}
	return formulaMaker{ctx, program}.waysOf(n, new(float64))
}

func (f *formula) chooses() bool {
	return f.op == syntax.If || slices.ContainsFunc(f.args, (*formula).chooses)
}

// waysOf numbers the ways through conditions that all end in constants.
func (m formulaMaker) waysOf(n *syntax.Node, ways *float64) *formula {
	switch _, compares := filter.Holds(n); {
	case n.Op == syntax.Const:
		*ways++
		return &formula{op: syntax.Const, constant: *ways}
	case compares || n.Op == syntax.And || n.Op == syntax.Or:
		n = syntax.New(syntax.If, n, syntax.Constant(value.Bool(true)), syntax.Constant(value.Bool(false)))
	case n.Op != syntax.If:
		return nil
	}
	args := []*formula{m.waysOf(n.Args[1], ways), m.waysOf(n.Args[2], ways)}
	if slices.Contains(args, nil) {
		return nil
	}
	return &formula{op: syntax.If, test: newTrial(m.ctx, filter.TestOf(m.program, n.Args[0])), args: args}
}

// largestFormula bounds the work for a program that names its input many times, in stage after stage.
const largestFormula = 64

func (f *formula) size() int {
	size := 1
	for _, arg := range f.args {
		size += arg.size()
	}
	return size
}

// clone returns a formula that has memory of its own, but for that of a test.
func (f *formula) clone() *formula {
	twin := *f
	twin.args = slices.Clone(f.args)
	for i, arg := range twin.args {
		twin.args[i] = arg.clone()
	}
	return &twin
}

var roundings = map[string]func(float64) float64{"floor": math.Floor, "ceil": math.Ceil, "round": math.Round, "trunc": math.Trunc}

// hasOwnFloat reports whether v is a number that no other such number has the float of, unless they are equal.
func hasOwnFloat(v value.Value) bool {
	const digits = 15
	if v.Kind() != value.KindNumber {
		return false
	}
	size := math.Abs(v.Float())
	text, spelled := v.Spelling()
	return size < ordinary && (!spelled || len(text) <= digits && (size > 1/ordinary || len(text) <= len("0.00")))
}

// evaluate returns the number for each of some rows, which the caller may change, or nil if there is
// one that it cannot be sure of. They are valid until the next call.
func (f *formula) evaluate(b *vector.Batch, rows []int32) (numbers []float64, err error) {
	switch f.op {
	case syntax.Index:
		return f.read(b, rows)
	case syntax.If:
		return f.choose(b, rows)
	default:
	}
	var args [2][]float64
	for i, arg := range f.args {
		args[i], err = arg.evaluate(b, rows)
		if args[i] == nil {
			return nil, err
		}
	}
	numbers = args[0]
	switch {
	case f.op == syntax.Const:
		f.numbers = vector.Resize(f.numbers, len(rows))
		vector.Fill(f.numbers, f.constant)
		return f.numbers, nil
	case f.op == syntax.Binary:
		combine(numbers, args[1], f.name)
		return ifOrdinary(numbers), nil
	case f.op == syntax.Negate && slices.Contains(numbers, 0): // whether a zero has a negative depends on its spelling
		return nil, nil
	case f.op == syntax.Negate:
		for i, x := range numbers {
			numbers[i] = -x
		}
	case f.name == "floor":
		for i, x := range numbers {
			numbers[i] = math.Floor(x)
		}
	default:
		round := roundings[f.name]
		for i, x := range numbers {
			numbers[i] = round(x)
		}
	}
	return numbers, nil
}

// combine leaves the results in left. A division by zero gives one that is not ordinary.
func combine(left, right []float64, operator string) {
	right = right[:len(left)]
	switch operator {
	case "+":
		for i := range left {
			left[i] += right[i]
		}
	case "-":
		for i := range left {
			left[i] -= right[i]
		}
	case "*":
		for i := range left {
			left[i] *= right[i]
		}
	case "/":
		for i := range left {
			left[i] /= right[i]
		}
	default:
		for i := range left {
			if divisor := int64(right[i]); divisor != 0 {
				left[i] = float64(int64(left[i]) % divisor)
			} else {
				left[i] = math.NaN()
			}
		}
	}
}

// ifOrdinary returns numbers if they all are smaller than ordinary, and else nil.
func ifOrdinary(numbers []float64) []float64 {
	var largest uint64
	for _, x := range numbers {
		largest = max(largest, math.Float64bits(x)<<1) // without the sign; NaN is the largest
	}
	if largest >= math.Float64bits(ordinary)<<1 {
		return nil
	}
	return numbers
}

// isPlainNumber reports whether the stored values of a type make floats with no text in between.
func isPlainNumber(t vector.Type) bool {
	const exactPowers = 22 // of ten, as floats
	return t.Form == vector.Int || t.Form == vector.Float && t.Width == 8 || t.Form == vector.Decimal && t.Scale <= exactPowers
}

func (f *formula) read(b *vector.Batch, rows []int32) ([]float64, error) {
	leaf := b.Table.Root.Scalar(f.path)
	if leaf == nil || leaf.Kind != vector.Leaf || !isPlainNumber(leaf.Type) {
		return nil, nil
	}
	t := leaf.Type
	v, err := b.Column(leaf)
	if err != nil || v.Definitions != nil && slices.ContainsFunc(rows, func(row int32) bool { return v.Definitions[row] != leaf.Defined }) {
		return nil, err
	}
	f.bits, f.numbers = v.Bits(f.bits, rows), vector.Resize(f.numbers, len(rows))
	numbers := f.numbers[:len(f.bits)]
	if t.Form == vector.Float {
		for i, bits := range f.bits {
			numbers[i] = math.Float64frombits(uint64(bits))
		}
	} else {
		for i, n := range f.bits {
			numbers[i] = float64(n)
		}
	}
	numbers = ifOrdinary(numbers)
	for i, unit := 0, math.Pow10(t.Scale); t.Scale > 0 && i < len(numbers); i++ {
		numbers[i] /= unit
	}
	return numbers, nil
}

// choose evaluates each way of an If on its own rows. Where values have marks, the two may differ in theirs.
func (f *formula) choose(b *vector.Batch, rows []int32) ([]float64, error) {
	if b.Table.Root.Stored != nil {
		return nil, nil
	}
	outcomes, err := f.test.judge(b, rows)
	if err != nil {
		return nil, err
	}
	f.numbers = vector.Resize(f.numbers, len(rows))
	for way, outcome := range []filter.Outcome{filter.True, filter.False} {
		var seen filter.Outcome
		f.places, seen = having(f.places, vector.AllRows(len(rows)), outcomes, outcome)
		if seen&filter.Unsure != 0 {
			return nil, nil
		} else if len(f.places) == 0 {
			continue
		}
		numbers, err := f.args[way].evaluate(b, vector.Pick(&f.rows, rows, f.places))
		if numbers == nil {
			return nil, err
		}
		for i, place := range f.places {
			f.numbers[place] = numbers[i]
		}
	}
	return f.numbers, nil
}

// An inequality is a comparison of two formulas.
type inequality struct {
	left, right *formula
	byOrder     byOrder
}

// newInequality returns nil if n is none.
func newInequality(ctx context.Context, program *jq.Program, n *syntax.Node) *inequality {
	m, in := formulaMaker{ctx, program}, &formula{op: syntax.Index}
	for ; n.Op == syntax.Pipe; n = n.Args[1] {
		in = m.of(n.Args[0], in)
	}
	holds, ok := filter.Holds(n)
	if !ok {
		return nil
	}
	q := &inequality{m.of(n.Args[0], in), m.of(n.Args[1], in), outcomesByOrder(holds)}
	if q.left == nil || q.right == nil {
		return nil
	}
	return q
}

// judge sets the outcome of each of some rows, and reports whether it could.
func (q *inequality) judge(outcomes []filter.Outcome, b *vector.Batch, rows []int32) (judged bool, err error) {
	left, err := q.left.evaluate(b, rows)
	if left == nil {
		return false, err
	}
	right, err := q.right.evaluate(b, rows)
	for i, y := range right {
		outcomes[i] = q.byOrder[(count(left[i] >= y)+count(left[i] > y))&3]
	}
	return right != nil, err
}

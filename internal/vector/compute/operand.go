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

// A Want says what is asked of the outputs of an Operand.
type Want uint8

// What can be asked.
const (
	WantRows     Want = iota // only which rows have one
	WantWords                // each must be null, or a number that can be added as a word
	WantOrdinals             // each must have an ordinal
	WantOrder                // the same, or all must be the texts of one column
)

// An Operand is the outputs of a pure expression on some rows, as plain numbers. It serves one goroutine.
type Operand struct {
	// Rows are those that have an output.
	Rows []int32
	// Numbers are those whose output is not null. Words has that of each, in one Form. A word adds to a number
	// as its output would, but may be spelled otherwise; Expression has the output itself.
	Numbers    []int32
	Words      []int64
	Form       value.Form
	Expression *Expression
	Summable   bool // as of a Batch
	// Ordinals has one for each of the Rows. They compare as the outputs do, also with earlier ones while Scale stays the same. None is
	// math.MinInt64 or math.MaxInt64.
	Ordinals []int64
	Scale    Scale
	// Texts, if set, has the outputs in place of Ordinals. None is null.
	Texts *vector.Vector

	want    Want
	path    []string // if the expression is a path, or the negative of one
	isPath  bool
	negated bool
	formula *formula // nil unless the expression is arithmetic

	reader        ordinalReader
	rows, numbers []int32
	words         []int64
	ofCodes       []int64    // what wordOf gives for each result of the expression
	unusual       bool       // one of those is no number
	formOfRun     value.Form // of the others
	era           int        // of the expression, that those are for
}

// A Scale says what ordinals stand for. The zero Scale is that of computed numbers.
type Scale struct{ of vector.Type }

// leastOrdinal stands for null.
const leastOrdinal = math.MinInt64 + 1

// NewOperand compiles n, a part of program that [jq.PurityOf] finds pure.
func NewOperand(ctx context.Context, program *jq.Program, n *syntax.Node, want Want) *Operand {
	o := &Operand{want: want, Expression: NewExpression(ctx, program, n), formula: newFormula(ctx, program, n)}
	path, rest := filter.CutPath(n)
	o.path, o.isPath = path, rest == nil
	if rest != nil && rest.Op == syntax.Negate {
		path, o.negated = filter.PathOf(rest.Args[0])
		o.path = slices.Concat(o.path, path)
	}
	return o
}

// Evaluate sets the fields of o, which are valid until the next call. It reports false if the expression
// fails on some row, has several outputs, or has one that is not as wanted.
func (o *Operand) Evaluate(b *vector.Batch, rows []int32) (ok bool, err error) {
	o.Rows, o.Numbers, o.Scale, o.Texts = rows, rows, Scale{}, nil
	o.Summable = o.isPath && slices.Contains(b.Summable, b.Table.Root.At(o.path))
	if len(rows) == 0 || o.want == WantRows && o.isPath && b.Table.Root.At(o.path) != nil {
		return true, nil
	}
	if o.want == WantOrder {
		_, o.Texts, err = o.Expression.Texts(b)
		if o.Texts != nil || err != nil {
			return err == nil, err
		}
	}
	leaf := b.Table.Root.Scalar(o.path)
	if (o.isPath || o.negated) && leaf != nil && leaf.Kind == vector.Leaf {
		v, err := b.Column(leaf)
		switch {
		case err != nil:
			return false, err
		case o.want == WantWords && o.isPath && o.takeWords(leaf, v), o.want >= WantOrdinals && o.takeOrdinals(leaf, v):
			return true, nil
		}
	}
	if o.formula != nil {
		if numbers, err := o.formula.evaluate(b, rows); err != nil {
			return false, err
		} else if numbers != nil {
			return true, o.takeFloats(b, numbers)
		}
	}
	return o.run(b, rows)
}

// formOf returns the form of a word that holds an int64 or a float, and is as fractional as a sample.
func formOf(kind, sample value.Value) value.Form {
	_, form := kind.ComputedFrom(sample).Word()
	return form
}

// takeWords reads a column of integers, doubles or short decimals, and reports whether it is one.
func (o *Operand) takeWords(leaf *vector.Node, v *vector.Vector) bool {
	t := leaf.Type
	if !isPlainNumber(t) {
		return false
	}
	if v.Definitions != nil {
		o.numbers = slices.DeleteFunc(append(o.numbers[:0], o.Rows...), func(row int32) bool { return v.Definitions[row] != leaf.Defined })
		o.Numbers = o.numbers
	}
	o.words = v.Bits(o.words, o.Numbers)
	o.Words, o.Form = o.words, formOf(value.Float(0), value.Int(0).Marked(leaf.Mark))
	if t.Form == vector.Int {
		o.Form = formOf(value.Int(0), value.Int(0).Marked(leaf.Mark))
	} else if t.Form == vector.Decimal && allBetween(o.words, 1-ordinary, ordinary-1) {
		for i, unit := 0, math.Pow10(t.Scale); i < len(o.words); i++ {
			o.words[i] = int64(math.Float64bits(float64(o.words[i]) / unit))
		}
	} else if t.Form == vector.Decimal {
		o.Numbers = o.Rows
		return false
	}
	return true
}

// takeOrdinals reads a column that has ordinals, and reports whether each of its values has one.
func (o *Operand) takeOrdinals(leaf *vector.Node, v *vector.Vector) bool {
	least, greatest, ok := leaf.Type.Span()
	if !ok || o.negated && !leaf.Type.IsNumber() {
		return false
	}
	least, greatest = max(least, leastOrdinal+1), min(greatest, math.MaxInt64-1)
	ordinals, spanned := o.reader.read(leaf.Type, v, o.Rows, least, greatest)
	for i := 0; (!spanned || v.Definitions != nil) && i < len(ordinals); i++ {
		switch isNull := v.Level(leaf, o.Rows[i]) != leaf.Defined; {
		case isNull && !o.negated:
			ordinals[i] = leastOrdinal
		case isNull || ordinals[i] < least || ordinals[i] > greatest:
			return false
		}
	}
	if o.negated {
		for i, ordinal := range ordinals {
			ordinals[i] = -ordinal
		}
	}
	o.Ordinals, o.Scale = ordinals, Scale{leaf.Type}
	return true
}

// takeFloats takes the results of the formula. One row shows whether they are fractional.
func (o *Operand) takeFloats(b *vector.Batch, numbers []float64) error {
	o.words = vector.Resize(o.words, len(numbers))
	for i, x := range numbers {
		o.words[i] = int64(math.Float64bits(x))
	}
	o.takeDoubles()
	if o.want != WantWords {
		return nil
	}
	return o.Expression.Each(b, o.Rows[:1], func(_ int, r Result) { o.Form = formOf(value.Float(0), r.Value) })
}

// takeDoubles makes the Words or the Ordinals of o.words, which has the bits of a float for each row.
func (o *Operand) takeDoubles() {
	o.Words, o.Ordinals = o.words, o.words
	if o.want >= WantOrdinals {
		vector.Type{Form: vector.Float, Width: 8}.Ordinals(o.words)
	}
}

// These stand in for the bits of a float. Each is a NaN, which no output that is taken is.
const (
	nullWord = math.MaxInt64 - iota
	noWord   // the row has no output
	unfitWord
)

// wordOf returns the bits of the float that an output is.
func (o *Operand) wordOf(r Result) int64 {
	switch v := r.Value; {
	case r.Empty:
		return noWord
	case r.OK && o.want == WantRows:
		return 0
	case r.OK && v.Kind() == value.KindNull:
		return nullWord
	case !r.OK || !hasOwnFloat(v):
		return unfitWord
	}
	form := formOf(value.Float(0), r.Value)
	if o.formOfRun == value.NoForm {
		o.formOfRun = form
	} else if form != o.formOfRun && o.want == WantWords {
		return unfitWord
	}
	return int64(math.Float64bits(r.Value.Float()))
}

// run is Evaluate by running the expression.
func (o *Operand) run(b *vector.Batch, rows []int32) (ok bool, err error) {
	x := o.Expression
	codes, err := x.Codes(b, rows)
	if err != nil {
		return false, err
	}
	if o.era != x.Era || codes == nil {
		o.ofCodes, o.unusual, o.era, o.formOfRun = o.ofCodes[:0], codes == nil, x.Era, value.NoForm
	}
	o.words = vector.Resize(o.words, len(rows))
	if codes == nil {
		o.era = 0
		err = x.Each(b, rows, func(i int, r Result) { o.words[i] = o.wordOf(r) })
	} else {
		for _, r := range x.Results[len(o.ofCodes):] {
			word := o.wordOf(r)
			o.ofCodes, o.unusual = append(o.ofCodes, word), o.unusual || word >= unfitWord
		}
		vector.Lookup(o.words, o.ofCodes, codes)
	}
	o.Form = o.formOfRun
	if err != nil || o.unusual && !o.sortOut(rows) {
		return false, err
	}
	o.takeDoubles()
	return true, nil
}

// sortOut takes the rows that have no number out of o.words, and reports false if one is unfit. A null
// that needs an ordinal stays, as the float that has the least.
func (o *Operand) sortOut(rows []int32) bool {
	o.rows, o.numbers = o.rows[:0], o.numbers[:0]
	kept := o.words[:0]
	for i, word := range o.words {
		switch {
		case word == unfitWord:
			return false
		case word == noWord:
			continue
		case word != nullWord:
			o.numbers, kept = append(o.numbers, rows[i]), append(kept, word)
		case o.want >= WantOrdinals:
			kept = append(kept, -1) // a NaN with all bits set, whose ordinal is leastOrdinal
		}
		o.rows = append(o.rows, rows[i])
	}
	o.Rows, o.Numbers, o.words = o.rows, o.numbers, kept
	return true
}

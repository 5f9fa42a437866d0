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
	WantWords                // each must be null, or a number that fits a word
	WantOrdinals             // each must have an ordinal
)

// An Operand is the outputs of a pure expression on some rows, as plain numbers. It serves one goroutine.
type Operand struct {
	// Rows are those that have an output.
	Rows []int32
	// Numbers are those whose output is not null, and Words has that of each. If Form is set, they can
	// all be added as words of that form.
	Numbers []int32
	Words   []int64
	Form    value.Form
	// Ordinals has one for each of the Rows. They compare as the outputs do, also with earlier ones while Scale stays the same. None is
	// math.MinInt64 or math.MaxInt64.
	Ordinals []int64
	Scale    Scale

	want       Want
	expression *Expression
	path       []string // if the expression is a path, or the negative of one
	isPath     bool
	negated    bool

	reader        ordinalReader
	rows, numbers []int32
	forms         []value.Form // of the Words, if they have no one Form
	zero          value.Value  // else, what the word 0 stands for
}

// A Scale says what ordinals stand for. The zero Scale is that of computed numbers.
type Scale struct{ of vector.Type }

// leastOrdinal stands for null.
const leastOrdinal = math.MinInt64 + 1

// NewOperand compiles n, a part of program that [jq.PurityOf] finds pure.
func NewOperand(ctx context.Context, program *jq.Program, n *syntax.Node, want Want) *Operand {
	o := &Operand{want: want, expression: NewExpression(ctx, program, n)}
	o.path, o.isPath = filter.PathOf(n)
	var outer []string
	if n.Op == syntax.Pipe {
		if path, ok := filter.PathOf(n.Args[0]); ok {
			outer, n = path, n.Args[1]
		}
	}
	if n.Op == syntax.Negate {
		o.path, o.negated = filter.PathOf(n.Args[0])
		o.path = slices.Concat(outer, o.path)
	}
	return o
}

// Evaluate sets the fields of o, which are valid until the next call. It reports false if the expression
// fails on some row, has several outputs, or has one that is not as wanted.
func (o *Operand) Evaluate(b *vector.Batch, rows []int32) (ok bool, err error) {
	o.Rows = rows
	if len(rows) == 0 || o.want == WantRows && o.isPath && b.Table.Root.At(o.path) != nil {
		return true, nil
	}
	if leaf := b.Table.Root.Scalar(o.path); (o.isPath || o.negated) && leaf != nil && leaf.Kind == vector.Leaf {
		v, err := b.Column(leaf)
		switch {
		case err != nil:
			return false, err
		case o.want == WantWords && o.isPath && o.takeWords(b, leaf, v), o.want == WantOrdinals && o.takeOrdinals(leaf, v):
			return true, nil
		}
	}
	return o.run(b, rows)
}

// Word returns one of the Words with its form.
func (o *Operand) Word(i int) (uint64, value.Form) {
	switch word := uint64(o.Words[i]); {
	case o.Form == value.NoForm:
		return word, o.forms[i]
	case word == 0:
		return o.zero.Word()
	default:
		return word, o.Form
	}
}

// takeWords reads a column whose stored values are words already, and reports whether it is one.
func (o *Operand) takeWords(b *vector.Batch, leaf *vector.Node, v *vector.Vector) bool {
	t := leaf.Type
	if t.Form != vector.Int && (t.Form != vector.Float || t.Width != 8) {
		return false
	}
	o.Numbers = o.Rows
	if v.Definitions != nil {
		o.numbers = slices.DeleteFunc(append(o.numbers[:0], o.Rows...), func(row int32) bool { return v.Definitions[row] != leaf.Defined })
		o.Numbers = o.numbers
	}
	o.Words, o.Form, o.zero = v.Bits(o.Words, o.Numbers), value.NoForm, t.Value(nil, make([]byte, t.Width))
	// One value shows the form of all, but for an integer 0, which is a literal.
	sample := slices.IndexFunc(o.Words, func(word int64) bool { return word != 0 })
	if sample < 0 {
		return len(o.Numbers) == 0
	}
	err := o.expression.Each(b, o.Numbers[sample:][:1], func(_ int, r Result) { _, o.Form = r.Value.Word() })
	return err == nil && o.Form != value.NoForm
}

// takeOrdinals reads a column that has ordinals, and reports whether each of its values has one.
func (o *Operand) takeOrdinals(leaf *vector.Node, v *vector.Vector) bool {
	least, greatest, ok := leaf.Type.Span()
	if !ok || o.negated && !leaf.Type.IsNumber() {
		return false
	}
	least, greatest = max(least, leastOrdinal+1), min(greatest, math.MaxInt64-1)
	ordinals, spanned := o.reader.read(leaf, v, o.Rows, least, greatest)
	o.Ordinals, o.Scale = ordinals, Scale{leaf.Type}
	for i := 0; !spanned && i < len(ordinals); i++ {
		switch {
		case least <= ordinals[i] && ordinals[i] <= greatest:
		case v.Level(leaf, o.Rows[i]) == leaf.Defined || o.negated:
			return false
		default:
			ordinals[i] = leastOrdinal
		}
	}
	if o.negated {
		for i, ordinal := range ordinals {
			ordinals[i] = -ordinal
		}
	}
	return true
}

// run is Evaluate by running the expression.
func (o *Operand) run(b *vector.Batch, rows []int32) (ok bool, err error) {
	o.rows, o.numbers, o.Words, o.forms, o.Form = o.rows[:0], o.numbers[:0], o.Words[:0], o.forms[:0], value.NoForm
	o.Ordinals, o.Scale = o.Ordinals[:0], Scale{}
	ok = true
	take := func(i int, r Result) {
		if !r.Empty {
			o.rows, ok = append(o.rows, rows[i]), ok && r.OK && o.add(rows[i], r.Value)
		}
	}
	codes, err := o.expression.Codes(b, rows)
	if codes == nil && err == nil {
		err = o.expression.Each(b, rows, take)
	}
	for i := 0; i < len(codes) && err == nil; i++ {
		take(i, o.expression.Results[codes[i]])
	}
	o.Rows, o.Numbers = o.rows, o.numbers
	return ok && err == nil, err
}

// add appends what is wanted of an output, and reports whether it has that.
func (o *Operand) add(row int32, v value.Value) bool {
	if o.want == WantRows {
		return true
	}
	word, form := v.Word()
	isNull := v.Kind() == value.KindNull
	switch {
	case o.want == WantWords && isNull:
		return true
	case o.want == WantWords:
		o.numbers, o.Words, o.forms = append(o.numbers, row), append(o.Words, int64(word)), append(o.forms, form)
		return form != value.NoForm
	case isNull:
		o.Ordinals = append(o.Ordinals, leastOrdinal)
		return true
	case form == value.NoForm:
		return false
	}
	// Among numbers that fit a word and are neither huge nor tiny, those that differ have different floats.
	const exact = 1 << 53
	f := v.Float()
	o.Ordinals = append(o.Ordinals, vector.OrdinalOfDouble(f))
	return math.Abs(f) < exact && (math.Abs(f) > 1.0/exact || v.IsFloat() || form == 1)
}

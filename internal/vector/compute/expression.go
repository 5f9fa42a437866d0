// Package compute evaluates parts of a jq program on the columns of a batch, without making a record of
// each row.
//
// It has no evaluator of its own. An [Expression] is run by package jq: once for each combination of
// values where its columns have few, and else on rows that hold only what it looks at. A [Sieve] compares
// a column with a constant by ordinals, between bounds that it finds by asking package jq.
package compute

import (
	"context"
	"encoding/binary"
	"errors"
	"math"
	"slices"

	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/jq/reach"
	"github.com/weir-streams/weir/internal/jq/syntax"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/vector"
)

// A Result is what an Expression comes to on a row.
type Result struct {
	Value value.Value
	OK    bool // it has exactly one output, and no error
	Empty bool // it has no output, and no error
}

// An Expression is a pure part of a program whose input is a row. It serves one goroutine.
type Expression struct {
	// Results has the result for each code that Codes has given. Era rises whenever they are forgotten.
	Results []Result
	Era     int

	ctx       context.Context //nolint:containedctx // that of its evaluator
	evaluator *jq.Evaluator
	run       func(value.Value) error
	outputs   int
	last      value.Value
	needs     *reach.Set

	table   *vector.Table // that the next three are for
	builder *vector.Builder
	leaves  []*vector.Node
	flat    bool // no leaf is in a list

	known   codeTable        // the code of each combination of stored values
	ofNulls map[uint8]uint32 // and of each level of null, if there is one leaf
	held    int              // bytes in Results
	resting int              // for how many more batches no codes are given

	vectors      []*vector.Vector
	dictionaries []*vector.Dictionary // that byIndices is for
	byIndices    []uint32             // one more than the code of each combination of indices, or 0
	codes        []uint32
	key          []byte
}

// The bounds of what an Expression remembers.
const (
	maxCodes = 1 << 15
	maxHeld  = 4 << 20
	restFor  = 256 // batches
)

// NewExpression compiles n, a part of program that [jq.PurityOf] finds pure.
func NewExpression(ctx context.Context, program *jq.Program, n *syntax.Node) *Expression {
	x := &Expression{ctx: ctx, evaluator: program.NewEvaluator(ctx, jq.Host{}), needs: reach.Of(n, reach.All()).Input}
	x.run = x.evaluator.Compile(n, func(v value.Value) error {
		x.outputs, x.last = x.outputs+1, v
		return nil
	})
	return x
}

func (x *Expression) use(table *vector.Table) {
	if x.table == table {
		return
	}
	root := table.Root.Narrow(x.needs)
	x.table, x.builder, x.leaves = table, vector.NewBuilder(root), root.Leaves()
	x.flat = !slices.ContainsFunc(x.leaves, func(leaf *vector.Node) bool { return leaf.Repeated > 0 })
	x.vectors, x.dictionaries = make([]*vector.Vector, len(x.leaves)), make([]*vector.Dictionary, len(x.leaves))
	x.forget()
}

func (x *Expression) forget() {
	x.known.reset()
	x.ofNulls = map[uint8]uint32{}
	clear(x.Results)
	x.Results, x.byIndices, x.held, x.Era = x.Results[:0], x.byIndices[:0], 0, x.Era+1
}

func (x *Expression) size() int { return x.held + len(x.known.keys) }

// Each gives visit the result for each of some rows, with its index among them. The result is valid
// during the call. That of a row which cannot be made is not OK.
func (x *Expression) Each(b *vector.Batch, rows []int32, visit func(i int, r Result)) error {
	x.use(b.Table)
	for done := 0; done < len(rows); {
		values, err := x.builder.Build(b, rows[done:])
		if errors.As(err, new(*vector.BadRow)) {
			visit(done, Result{})
			done++
			continue
		} else if err != nil {
			return err
		}
		for _, row := range values {
			x.evaluator.Arena().Reset()
			x.outputs = 0
			err := x.evaluator.Run(x.run, row)
			visit(done, Result{x.last, err == nil && x.outputs == 1, err == nil && x.outputs == 0})
			done++
		}
	}
	return x.ctx.Err()
}

// Codes returns for each of some rows the index of its result among x.Results, valid until the next
// call. It returns nil if the rows differ too much for that to pay.
func (x *Expression) Codes(b *vector.Batch, rows []int32) ([]uint32, error) {
	x.use(b.Table)
	if !x.flat {
		return nil, nil
	}
	if len(x.Results) > maxCodes || x.size() > maxHeld {
		x.forget()
	}
	combinations, err := x.load(b)
	if err != nil {
		return nil, err
	}
	x.codes = slices.Grow(x.codes[:0], len(rows))[:len(rows)]
	if combinations > 0 {
		return x.codesByIndices(b, rows, combinations)
	}
	if x.resting > 0 {
		x.resting--
		return nil, nil
	}
	const trial = 1024 // rows that may all differ
	before := len(x.Results)
	for i := 0; i < len(rows) && err == nil; i++ {
		if len(x.Results)-before > trial+i/4 || x.size() > 2*maxHeld {
			x.resting = restFor
			return nil, nil
		}
		x.codes[i], err = x.codeOf(b, rows[i:i+1])
	}
	return x.codes, err
}

// load gets the vectors of b. It returns how many combinations their indices have, or 0 if that is not few.
func (x *Expression) load(b *vector.Batch) (combinations int, err error) {
	if err := b.Load(x.leaves); err != nil {
		return 0, err
	}
	combinations = 1
	for i, leaf := range x.leaves {
		v, err := b.Column(leaf)
		if err != nil {
			return 0, err
		}
		if v.Dictionary != x.dictionaries[i] {
			x.byIndices = x.byIndices[:0]
		}
		x.vectors[i], x.dictionaries[i] = v, v.Dictionary
		combinations *= radix(leaf, v)
		if combinations > maxCodes {
			combinations = 0
		}
	}
	return combinations, nil
}

// radix returns how many digits an entry of v can have, or 0 if it has none. A null has the digit of its
// level, and the values have those after.
func radix(leaf *vector.Node, v *vector.Vector) int {
	switch {
	case v.Dictionary != nil:
		return int(leaf.Defined) + v.Dictionary.Len
	case leaf.Type.Form == vector.Bool:
		return int(leaf.Defined) + 2
	}
	return 0
}

func (x *Expression) codesByIndices(b *vector.Batch, rows []int32, combinations int) ([]uint32, error) {
	var only *vector.Vector // the one vector, if it has a dictionary
	if len(x.leaves) == 1 && x.vectors[0].Dictionary != nil {
		only = x.vectors[0]
	}
	if len(x.byIndices) == 0 {
		x.byIndices = slices.Grow(x.byIndices, combinations)[:combinations]
		clear(x.byIndices)
		if only != nil && 8*len(rows) > combinations {
			x.known.findAll(x.byIndices[x.leaves[0].Defined:], &only.Values)
		}
	}
	codes, byIndices := x.codes[:len(rows)], x.byIndices
	if only != nil && only.Definitions == nil {
		ofValues, indices, all := byIndices[x.leaves[0].Defined:], only.Indices, uint32(0)
		for i, row := range rows {
			code := ofValues[indices[row]] - 1
			codes[i], all = code, all|code
		}
		if all != math.MaxUint32 { // which it is if some value has no code yet
			return codes, nil
		}
	}
	clear(codes)
	for i, leaf := range x.leaves {
		addDigits(codes, leaf, x.vectors[i], rows)
	}
	for i, combination := range codes {
		if byIndices[combination] == 0 {
			code, err := x.codeOf(b, rows[i:i+1])
			if err != nil || x.size() > 2*maxHeld {
				return nil, err
			}
			byIndices[combination] = code + 1
		}
		codes[i] = byIndices[combination] - 1
	}
	return codes, nil
}

// addDigits puts the digit that each row has in v at the end of its number.
func addDigits(numbers []uint32, leaf *vector.Node, v *vector.Vector, rows []int32) {
	base, nulls := uint32(radix(leaf, v)), uint32(leaf.Defined)
	numbers = numbers[:len(rows)]
	if indices := v.Indices; v.Dictionary != nil && v.Definitions == nil {
		for i, row := range rows {
			numbers[i] = numbers[i]*base + nulls + indices[row]
		}
		return
	}
	for i, row := range rows {
		digit := uint32(v.Level(leaf, row))
		if digit == nulls && v.Dictionary != nil {
			digit += v.Indices[row]
		} else if digit == nulls {
			digit += uint32(min(v.At(row)[0], 1))
		}
		numbers[i] = numbers[i]*base + digit
	}
}

// codeOf returns the code of one row, and evaluates it if no earlier row was like it.
func (x *Expression) codeOf(b *vector.Batch, row []int32) (uint32, error) {
	if len(x.leaves) == 1 && x.vectors[0].Level(x.leaves[0], row[0]) != x.leaves[0].Defined {
		return x.codeOfNull(b, row)
	}
	code, isNew := x.known.code(x.keyOf(row[0]))
	if !isNew {
		return code, nil
	}
	return code, x.addResult(b, row)
}

// keyOf returns the stored values of a row. That of a single leaf is just as a dictionary has it.
func (x *Expression) keyOf(row int32) []byte {
	if len(x.leaves) == 1 {
		return x.vectors[0].At(row)
	}
	x.key = x.key[:0]
	for i, leaf := range x.leaves {
		level := x.vectors[i].Level(leaf, row)
		x.key = append(x.key, level)
		if level == leaf.Defined {
			raw := x.vectors[i].At(row)
			x.key = append(binary.AppendUvarint(x.key, uint64(len(raw))), raw...)
		}
	}
	return x.key
}

// codeOfNull is codeOf for a single leaf that has no value in the row.
func (x *Expression) codeOfNull(b *vector.Batch, row []int32) (_ uint32, err error) {
	level := x.vectors[0].Definitions[row[0]]
	code, ok := x.ofNulls[level]
	if !ok {
		code = x.known.unusedCode()
		x.ofNulls[level], err = code, x.addResult(b, row)
	}
	return code, err
}

// addResult evaluates a row that has been given the next code.
func (x *Expression) addResult(b *vector.Batch, row []int32) error {
	return x.Each(b, row, func(_ int, r Result) {
		if !r.OK {
			r.Value = value.Value{}
		}
		x.key = r.Value.AppendText(x.key[:0])
		x.Results, x.held = append(x.Results, Result{value.Share(value.Keep(r.Value)), r.OK, r.Empty}), x.held+len(x.key)
	})
}

// Package compute evaluates parts of a jq program on the columns of a batch, without making a record of
// each row.
//
// It has no evaluator of its own. An [Expression] is run by package jq: once for each combination of
// values where its columns have few, and else on rows that hold only what it looks at. A [Sieve] compares
// a column with a constant by ordinals, between bounds that it finds by asking package jq. A formula does
// arithmetic on whole columns, as long as the numbers are such that jq computes with plain floats.
package compute

import (
	"context"
	"errors"

	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/jq/filter"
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
	node      *syntax.Node
	needs     *reach.Set
	onRow     func(value.Value) Result
	path      []string                 // that the expression begins by looking up
	onScalar  func(value.Value) Result // does the rest; nil if there is none

	table   *vector.Table // that the next three are for
	builder *vector.Builder
	leaves  []*vector.Node
	run     func(value.Value) Result // on what the builder makes; nil if those are the results

	coder coder
}

// NewExpression compiles n, a part of program that [jq.PurityOf] finds pure.
func NewExpression(ctx context.Context, program *jq.Program, n *syntax.Node) *Expression {
	x := &Expression{ctx: ctx, evaluator: program.NewEvaluator(ctx, jq.Host{}), node: n, needs: reach.Of(n, reach.All()).Input}
	path, rest := filter.CutPath(n)
	x.path, x.onRow = path, x.compile(n)
	if rest != nil {
		x.onScalar, x.coder.classifier = x.compile(rest), newClassifier(ctx, program, n)
	}
	return x
}

func (x *Expression) compile(n *syntax.Node) func(value.Value) Result {
	if single := x.evaluator.CompileSingle(n); single != nil {
		return func(in value.Value) Result {
			v, err := single(in)
			return Result{v, err == nil, err != nil && jq.IsEmpty(err)}
		}
	}
	var outputs int
	var last value.Value
	all := x.evaluator.Compile(n, func(v value.Value) error {
		outputs, last = outputs+1, v
		return nil
	})
	return func(in value.Value) Result {
		outputs = 0
		err := all(in)
		return Result{last, err == nil && outputs == 1, err == nil && outputs == 0}
	}
}

func (x *Expression) use(table *vector.Table) {
	if x.table == table {
		return
	}
	root := table.Root.Scalar(x.path)
	x.run = x.onScalar
	if root == nil {
		root, x.run = table.Root.Narrow(x.needs), x.onRow
	}
	x.table, x.builder, x.leaves = table, vector.NewBuilder(root), root.Leaves()
	x.coder.columns = x.coder.columns[:0]
	for _, leaf := range x.leaves {
		x.coder.columns = append(x.coder.columns, newColumnCoder(leaf, charactersRead(x.node, table.Root, leaf)))
	}
	x.coder.pairs = make([]pairCoder, max(len(x.leaves)-1, 0))
	x.forget()
}

// Texts returns the column that has the results, if the expression only looks up a text that is sound and never null in b.
func (x *Expression) Texts(b *vector.Batch) (*vector.Node, *vector.Vector, error) {
	leaf := b.Table.Root.Scalar(x.path)
	if x.onScalar != nil || leaf == nil || leaf.Kind != vector.Leaf || leaf.Type.Form != vector.String {
		return nil, nil, nil
	}
	v, err := b.Column(leaf)
	if err != nil || v.Definitions != nil || v.Suspect {
		return nil, nil, err
	}
	return leaf, v, nil
}

// Each gives visit the result for each of some rows, with its index among them. The result is valid
// during the call. That of a row which cannot be made is not OK.
func (x *Expression) Each(b *vector.Batch, rows []int32, visit func(i int, r Result)) error {
	x.use(b.Table)
	var values []value.Value
	done, arena := 0, x.evaluator.Arena()
	runAll := func(value.Value) error {
		for ; len(values) > 0; values, done = values[1:], done+1 {
			if x.run == nil {
				visit(done, Result{Value: values[0], OK: true})
			} else {
				arena.Reset()
				visit(done, x.run(values[0]))
			}
		}
		return nil
	}
	for done < len(rows) {
		var err error
		values, err = x.builder.Build(b, rows[done:])
		if _, bad := errors.AsType[*vector.BadRow](err); err != nil && !bad {
			return err
		}
		if err != nil || x.evaluator.Run(runAll, value.Value{}) != nil { // the latter for a value that is too deep
			visit(done, Result{})
			done++
		}
	}
	return x.ctx.Err()
}

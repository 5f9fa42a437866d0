// Package compute evaluates parts of a jq program on the columns of a batch, without making a record of
// each row.
//
// It has no evaluator of its own. An [Expression] is run by package jq: once for each combination of
// values where its columns have few, and else on rows that hold only what it looks at. A [Sieve] compares
// a column with a constant by ordinals, between bounds that it finds by asking package jq.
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
	run       func(value.Value) Result
	needs     *reach.Set
	path      []string // if the expression only looks up members

	table   *vector.Table // that the next three are for
	builder *vector.Builder
	leaves  []*vector.Node
	isLeaf  bool // the builder makes the results themselves

	coder coder
}

// NewExpression compiles n, a part of program that [jq.PurityOf] finds pure.
func NewExpression(ctx context.Context, program *jq.Program, n *syntax.Node) *Expression {
	x := &Expression{ctx: ctx, evaluator: program.NewEvaluator(ctx, jq.Host{}), needs: reach.Of(n, reach.All()).Input}
	if path, ok := filter.PathOf(n); ok {
		x.path = path
	}
	if single := x.evaluator.CompileSingle(n); single != nil {
		x.run = func(row value.Value) Result {
			v, err := single(row)
			return Result{v, err == nil, err != nil && jq.IsEmpty(err)}
		}
		return x
	}
	var outputs int
	var last value.Value
	all := x.evaluator.Compile(n, func(v value.Value) error {
		outputs, last = outputs+1, v
		return nil
	})
	x.run = func(row value.Value) Result {
		outputs = 0
		err := all(row)
		return Result{last, err == nil && outputs == 1, err == nil && outputs == 0}
	}
	return x
}

func (x *Expression) use(table *vector.Table) {
	if x.table == table {
		return
	}
	root := table.Root.Scalar(x.path)
	x.isLeaf = root != nil
	if !x.isLeaf {
		root = table.Root.Narrow(x.needs)
	}
	x.table, x.builder, x.leaves = table, vector.NewBuilder(root), root.Leaves()
	x.coder.vectors, x.coder.dictionaries = make([]*vector.Vector, len(x.leaves)), make([]*vector.Dictionary, len(x.leaves))
	x.forget()
}

// Each gives visit the result for each of some rows, with its index among them. The result is valid
// during the call. That of a row which cannot be made is not OK.
func (x *Expression) Each(b *vector.Batch, rows []int32, visit func(i int, r Result)) error {
	x.use(b.Table)
	var values []value.Value
	done, arena := 0, x.evaluator.Arena()
	runAll := func(value.Value) error {
		for ; len(values) > 0; values, done = values[1:], done+1 {
			if x.isLeaf {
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

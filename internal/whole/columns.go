package whole

import (
	"context"
	"slices"

	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/jq/filter"
	"github.com/weir-streams/weir/internal/jq/syntax"
	"github.com/weir-streams/weir/internal/vector"
	"github.com/weir-streams/weir/internal/vector/compute"
)

// This file compiles the tree of uses once more, for rows that are still columns. A batch is taken in two
// steps. The first evaluates all filters and keys, and changes no state. If one of them fails, or gives
// what vectors cannot hold, the batch is left to be made into records. The second step gives each
// reducer what those records would have given it, in the same order.

// A ColumnExtractor gives an Extractor whole batches of rows, without making records of them. It serves
// the goroutine of its Extractor, and the two may take turns.
type ColumnExtractor struct {
	ctx     context.Context //nolint:containedctx // that of the expressions that it compiles
	x       *Extractor
	program *jq.Program
	top     columnStep
	builder *vector.Builder // of the rows that a reducer may keep

	counter uint64 // of the Extractor, before the batch

	rest, lastRest int // for how many more batches it does not try, and for how many it last did not
}

// A columnStep takes some rows of a batch.
type columnStep interface {
	// prepare reports whether the step can take the rows, which stay as they are until apply.
	prepare(b *vector.Batch, rows []int32) (ok bool, err error)
	// apply takes the rows of the last prepare.
	apply(b *vector.Batch) error
}

// NewColumnExtractor returns nil if the plan has a use that needs every record, such as a list of them.
func (p *Plan) NewColumnExtractor(ctx context.Context, x *Extractor) *ColumnExtractor {
	c := &ColumnExtractor{ctx: ctx, x: x, program: p.program}
	first := p.first
	if first == nil {
		first = self()
	}
	c.top = c.flow(p.sources[0].top.elements, first, newRowGroups(x.top))
	if c.top == nil || p.replayed != nil {
		return nil
	}
	return c
}

// Add takes all the rows of b, or reports that it has taken none. Its error is that of the batch's source,
// a *[vector.BadRow], or that of Full or the context.
func (c *ColumnExtractor) Add(b *vector.Batch) (taken bool, err error) {
	const longestRest = 64
	if c.rest > 0 {
		c.rest--
		return false, nil
	}
	if ok, err := c.top.prepare(b, b.Rows); !ok {
		c.rest, c.lastRest = c.lastRest, min(2*c.lastRest+1, longestRest)
		return false, err
	}
	c.lastRest = 0
	if c.x.top.entry == 0 {
		c.x.top.enter(nil)
	}
	c.counter, c.x.counter = c.x.counter, c.x.counter+vector.MaxRows*mostTurns
	if err := c.top.apply(b); err != nil {
		return false, err
	}
	return true, c.x.settle()
}

// mostTurns is more than the ordered reducers of any scope, since each takes a step to plan.
const mostTurns = maxSteps + 1

// counterOf returns the count of a row's step for a fold. As for records, the counts rise from fold to fold
// and then from row to row, so that the first of several failures can be told.
func (c *ColumnExtractor) counterOf(row int32, u *use) uint64 {
	return c.counter + uint64(row)*mostTurns + uint64(u.turn) + 1
}

// A columnFlow takes the elements of a flow. Its element expression makes each of them from its row.
type columnFlow struct {
	sieve    *compute.Sieve // or nil
	elements *compute.Operand
	steps    []columnStep
	empty    bool // no row has given an element
}

// flow compiles f, whose elements n makes from the rows. It returns nil if it cannot.
func (c *ColumnExtractor) flow(f *flow, n node, groups *rowGroups) columnStep {
	test, element := filter.Split(c.program, n)
	if element == nil {
		element = self()
	}
	if purity := jq.PurityOf(element); !purity.Pure || !purity.Single {
		return nil
	}
	if slices.ContainsFunc(f.keys, func(key *sortKey) bool { return !jq.PurityOf(key.filter).Pure }) {
		return nil
	}
	compiled, want := &columnFlow{}, compute.WantRows
	if test != nil {
		compiled.sieve = compute.NewSieve(c.ctx, test)
	}
	for _, u := range f.uses {
		if u.kind == reduceSum || u.kind == reduceFold {
			want = compute.WantWords
		}
	}
	compiled.elements = compute.NewOperand(c.ctx, c.program, element, want)
	for _, u := range f.uses {
		switch u.kind {
		case reduceFailure: // a batch in which something fails is not taken
		case reduceCount:
			compiled.steps = append(compiled.steps, &columnCount{use: u, groups: groups})
		case reduceSum, reduceFold:
			if u.fold != nil && !u.fold.adds {
				return nil
			}
			compiled.steps = append(compiled.steps, &columnSum{c: c, use: u, groups: groups, addends: compiled.elements})
		case reduceLeast, reducePlace:
			compiled.steps = append(compiled.steps, c.least(u, element, groups))
		case tableGroups, tableDistinct, tableEntries:
			compiled.steps = append(compiled.steps, c.grouping(u, element, groups))
		default:
			return nil
		}
	}
	for _, key := range f.keys {
		if !f.hasReducerOrTable(key) { // the program asks only whether the key fails
			compiled.steps = append(compiled.steps, c.flow(new(flow), then(element, collect(key.filter)), groups))
		}
	}
	for _, branch := range f.branches {
		compiled.steps = append(compiled.steps, c.flow(branch, then(element, branch.filter), groups))
	}
	for _, step := range compiled.steps {
		if step == nil {
			return nil
		}
	}
	return compiled
}

// hasReducerOrTable reports whether some use of f, other than that of a failure, has this key.
func (f *flow) hasReducerOrTable(key *sortKey) bool {
	for _, u := range f.uses {
		if u.key == key && u.kind != reduceFailure {
			return true
		}
	}
	return false
}

// then pipes one expression into another.
func then(first, second node) node {
	if first.Op == syntax.Identity {
		return second
	}
	return syntax.Chain(first, second)
}

func (f *columnFlow) prepare(b *vector.Batch, rows []int32) (ok bool, err error) {
	if f.sieve != nil {
		rows, ok, err = f.sieve.Sift(b, rows)
		if !ok {
			return false, err
		}
	}
	ok, err = f.elements.Evaluate(b, rows)
	f.empty = len(f.elements.Rows) == 0
	for i := 0; i < len(f.steps) && ok && !f.empty; i++ {
		ok, err = f.steps[i].prepare(b, f.elements.Rows)
	}
	return ok, err
}

func (f *columnFlow) apply(b *vector.Batch) error {
	for i := 0; i < len(f.steps) && !f.empty; i++ {
		if err := f.steps[i].apply(b); err != nil {
			return err
		}
	}
	return nil
}

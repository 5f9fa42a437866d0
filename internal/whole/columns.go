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
	inList  bool // the flow that is being compiled has the elements of a list for rows

	overfull float64 // if not 0, the rows have so many times the elements that a batch can have
	counter  uint64  // of the Extractor, before the batch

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

// Add takes as many of the first rows of b as it can, and returns how many. Its error is that of the
// batch's source, a *[vector.BadRow], or that of Full or the context.
func (c *ColumnExtractor) Add(b *vector.Batch) (taken int, err error) {
	const longestRest, fewestRows = 64, 16
	if c.rest > 0 {
		c.rest--
		return 0, nil
	}
	for atOnce := len(b.Rows); taken < len(b.Rows); {
		rows := b.Rows[taken:min(taken+atOnce, len(b.Rows))]
		c.overfull = 0
		ok, err := c.top.prepare(b, rows)
		if c.overfull > 0 && len(rows) > fewestRows {
			atOnce = max(int(0.9*float64(len(rows))/c.overfull), fewestRows)
			continue
		} else if !ok {
			c.rest, c.lastRest = c.lastRest, min(2*c.lastRest+1, longestRest)
			return taken, err
		}
		if err := c.apply(b); err != nil {
			return taken, err
		}
		taken += len(rows)
	}
	c.lastRest = 0
	return taken, nil
}

func (c *ColumnExtractor) apply(b *vector.Batch) error {
	if c.x.top.entry == 0 {
		c.x.top.enter(nil)
	}
	c.counter, c.x.counter = c.x.counter, c.x.counter+vector.MaxRows*mostTurns
	if err := c.top.apply(b); err != nil {
		return err
	}
	return c.x.settle()
}

// keptBack lists the functions that give groups what column steps have added up for them. A plain table
// of numbers stays in a cache where the groups do not.
type keptBack []func()

func (k *keptBack) take() {
	for _, handOver := range *k {
		handOver()
	}
	*k = (*k)[:0]
}

// takeKeptBack must come before the entries or the numbers of groups change.
func (x *Extractor) takeKeptBack() {
	x.keptSums.take()
	x.keptCounts.take()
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
	purity := jq.PurityOf(element)
	if !purity.Pure {
		return nil
	}
	if slices.ContainsFunc(f.keys, func(key *sortKey) bool { return !jq.PurityOf(key.filter).Pure }) {
		return nil
	}
	compiled, want := &columnFlow{}, compute.WantRows
	if test != nil {
		compiled.sieve = compute.NewSieve(c.ctx, test)
	}
	if !purity.Single {
		list := c.list(f, element, groups)
		if list == nil {
			return nil
		}
		compiled.elements, compiled.steps = compute.NewOperand(c.ctx, c.program, self(), want), []columnStep{list}
		return compiled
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
			if u.fold != nil && (!u.fold.adds || c.inList) { // a fold needs the line of its row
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

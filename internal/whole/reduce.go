package whole

import (
	"slices"
	"strconv"

	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/jq/reach"
	"github.com/weir-streams/weir/internal/jq/syntax"
	"github.com/weir-streams/weir/internal/jq/value"
)

// This file plans a reduce over the elements of an array as uses: a grouping by the key of its update,
// and in each group a reducer for each tally. Any other update of the entry is a fold (fold.go).

// A reduction is the uses that stand for one reduce.
type reduction struct {
	written  node
	start    value.Value
	failures []*use // among the reducers of the array's scope
	entries  *use   // the grouping, or nil if there is no key

	// These are among the reducers of each group, or with no key of the array's scope.
	place         *use // when the first element came; nil beside a fold of the entry, which knows
	tallies       []tally
	uses          []*use // for each tally; if there are none, the fold of the entry
	innerFailures []*use
}

// objectOfReduce is the step for which entries are held, when the program needs them as one value.
const objectOfReduce = "the object of reduce"

// canRunOnWorkers reports whether all parts of u can run apart from the rest of the program. Under
// strict they run for the same records as they would have, and so may look at the name of the file.
func (u *update) canRunOnWorkers(strict bool) bool {
	allowed := jq.MayRunAhead
	if strict && u.tallies != nil {
		allowed = func(part node) bool { return jq.MayRunAhead(part) || signature(part) == "input_filename/0" }
	}
	// A key that reads a variable of the update itself is not the same wherever it stands.
	return selfContained(scoped(u.whole, u.element), allowed) && (u.key == nil || selfContained(scoped(u.key, u.element), allowed))
}

// reduce plans n, which is a Reduce, followed by rest. It returns nil if n cannot be taken apart.
func (p *planner) reduce(n node, rest []node, in array, s setting) (node, array) {
	u := parseUpdate(n)
	strict := n == p.strictReduce
	if u == nil || !u.canRunOnWorkers(strict) {
		return nil, array{}
	}
	stages, head := stagesOf(u.source), self()
	if len(stages) > 1 && stages[0].Op == syntax.Var {
		head, in, stages = stages[0], p.arrays[stages[0].Symbol], stages[1:]
	} else if len(stages) > 1 && hasOneOutput(stages[0]) { // the start ignores the input, so that may be another
		binder := pipeStages(n.Args[0])
		binder[0] = withArgs(binder[0], syntax.Chain(stages[1:]...))
		return p.pipeline(append([]node{stages[0], withArgs(n, syntax.Chain(binder...), n.Args[1], n.Args[2])}, rest...), in, s)
	}
	if !in.inOrder() || in.element().isHandle() || len(stages) == 0 || !isEach(stages[0]) || !movable(syntax.Chain(stages...)) ||
		u.key != nil && in.flow.scope != in.flow.scope.source.top {
		return nil, array{}
	}
	r := p.newReduction(u, in.flow, stages[1:])
	r.written = n
	p.plan.reductions = append(p.plan.reductions, r)
	if strict {
		p.plan.strict = r
	}
	if r.entries == nil {
		return p.then(pipe(head, stateOp(r)), array{}, rest, s)
	}
	head = pipe(head, entriesOp(r))
	entries := array{flow: r.entries.flow, grouping: r.entries}
	switch {
	case len(rest) > 0 && signature(rest[0]) == "to_entries/0":
		return p.then(head, entries, rest[1:], s)
	case len(rest) > 0 && signature(rest[0]) == "length/0":
		return p.then(head, entries, rest, s)
	case len(rest) == 1 && rest[0] == printStage:
		return pipe(head, printEntriesOp(r.entries)), array{}
	}
	r.entries.heldBy = objectOfReduce
	return p.then(pipe(head, objectOp(r.entries)), array{}, rest, s)
}

// newReduction makes the uses of u for the outputs of some stages for each element of f. They share no
// branch with any other use, so that an element goes through them in the order of the update.
func (p *planner) newReduction(u *update, f *flow, stages []node) *reduction {
	r := &reduction{start: u.start, tallies: u.tallies}
	if u.guard != nil {
		stages = append(slices.Clip(stages), scoped(syntax.Chain(bind(u.element, self()), u.guard), u.element))
	}
	if len(stages) > 0 {
		f = f.newBranch(syntax.Chain(stages...))
		r.failures = append(r.failures, f.use(request{kind: reduceFailure, keep: 1}))
	}
	if u.key != nil {
		key := &sortKey{written: onElement(u.key, u.element)}
		key.filter = syntax.Builtin("first", key.written)
		key.otherwise = scoped(syntax.Chain(bind(u.element, self()), syntax.Constant(u.start), u.whole), u.element)
		f.keys = append(f.keys, key)
		r.failures = append(r.failures, f.use(request{kind: reduceFailure, key: key, keep: 1}))
		r.entries = f.use(request{kind: tableEntries, key: key})
		r.entries.reduction, f = r, r.entries.group.elements
	}
	if u.tallies == nil {
		whole := f.use(request{kind: reduceFold, fold: &fold{update: u.whole, element: u.element, start: u.start, onEntry: true}})
		whole.wanted = reach.Of(u.whole, reach.All()).Var(u.element)
		r.uses = []*use{whole}
		return r
	}
	if u.key != nil {
		r.place = f.use(request{kind: reducePlace, keep: 1})
	}
	for _, t := range u.tallies {
		r.uses = append(r.uses, r.useFor(t, f, u.element))
	}
	return r
}

func (r *reduction) useFor(t tally, f *flow, element *syntax.Symbol) *use {
	if _, _, counts := t.counts(); counts {
		return f.use(request{kind: reduceCount})
	}
	f = f.newBranch(onElement(t.amount, element))
	r.innerFailures = append(r.innerFailures, f.use(request{kind: reduceFailure, keep: 1}))
	asked := request{kind: reduceLeast, keep: 1, reversed: true}
	switch t.kind {
	case tallySum:
		asked = request{kind: reduceFold, fold: t.fold}
	case tallyExtreme:
		asked.key = &sortKey{filter: self(), written: self(), extreme: t.newIsLeft}
		asked.reversed, asked.otherTie = t.greatest, t.newWinsTie != t.greatest
		f.keys = append(f.keys, asked.key)
	case tallyLast:
	}
	u := f.use(asked)
	u.wanted = reach.All()
	return u
}

// counts reports whether t adds the same small integer for each element, to another or to null.
func (t tally) counts() (base, step int64, ok bool) {
	if t.kind != tallySum || t.amount.Op != syntax.Const {
		return 0, 0, false
	}
	step, ok = smallInteger(t.amount.Value)
	if t.fold.base.Kind() == value.KindNull {
		return 0, step, ok && step != 0
	}
	base, isInteger := smallInteger(t.fold.base)
	return base, step, ok && isInteger && step != 0
}

// smallInteger returns v if it is an integer that is spelled as one, and far too small for a count of it to overflow.
func smallInteger(v value.Value) (n int64, ok bool) {
	const small = 1 << 16
	if v.Kind() != value.KindNumber {
		return 0, false
	}
	n, ok = v.Int()
	return n, ok && -small < n && n < small && string(v.AppendText(nil)) == strconv.FormatInt(n, 10)
}

package whole

import (
	"slices"

	"github.com/weir-streams/weir/internal/jq/filter"
	"github.com/weir-streams/weir/internal/jq/syntax"
)

// Filter returns a test that is False only for records which leave no trace in the plan's state.
func (p *Plan) Filter() *filter.Test {
	var before []*syntax.Node
	if p.first != nil {
		before = append(before, p.first)
	}
	return p.filterOf(p.sources[0].top.elements, before)
}

// filterOf returns the test for the records from which the given stages make the elements of f.
func (p *Plan) filterOf(f *flow, stages []*syntax.Node) *filter.Test {
	test, _ := filter.Split(p.program, syntax.Chain(stages...))
	var tests []*filter.Test
	for _, branch := range f.branches {
		tests = append(tests, p.filterOf(branch, append(stages[:len(stages):len(stages)], branch.filter)))
	}
	for _, u := range f.uses {
		// The use of a failure gets only what makes the stages fail, and no such record is False.
		if u.kind != reduceFailure || u.key != nil {
			return test
		}
	}
	if len(tests) == 0 {
		return test
	}
	return filter.Either(tests...)
}

// Reduces reports whether the plan keeps only the states of reducers, and no list of elements.
func (p *Plan) Reduces() bool {
	return !slices.ContainsFunc(p.sources[0].tables, func(u *use) bool { return u.kind == tableList })
}

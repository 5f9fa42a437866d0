package job

import (
	"slices"
	"sync"

	"github.com/dustin/go-humanize"

	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/jq/reach"
	"github.com/weir-streams/weir/internal/whole"
)

// This file decides whether a record with a long array in it is read an element at a time.

// planElements returns how the main program and then each tee runs on the elements of one and the same
// array, or nil if some cannot.
func (j *Job) planElements() (plans []*whole.Elementwise) {
	for i, program := range slices.Insert(slices.Clone(j.tees), 0, j.main) {
		plan := whole.ByElements(program)
		if plan == nil || i > 0 && (plan.Collects || !slices.Equal(plan.Path, plans[0].Path)) {
			return nil
		}
		plans = append(plans, plan)
	}
	return plans
}

// readsElements reports whether a run may do so. It may not where a record must be seen whole, or must
// pass or fail as a whole.
func (j *Job) readsElements(s Setup) bool {
	d := &j.Definition
	otherRecords := d.NullInput || d.Slurp || d.RawInput || d.Stream || d.Seq || d.Each != ""
	if j.plans.elements == nil || otherRecords || j.schema != nil || d.Rejects != "" || j.countsLines() {
		return false
	}
	main := j.targets()[0]
	printed := main.format == "" && !main.isDataset() && !main.isService() && j.outSchema == nil && s.Summarize == nil
	return printed || !j.plans.elements[0].Collects
}

// longArrays returns what tells the format of that, or nil.
func (j *Job) longArrays(s Setup) *format.Arrays {
	if !j.readsElements(s) {
		return nil
	}
	needs := func() *reach.Set {
		needs := reach.Surface()
		for _, plan := range j.plans.elements {
			needs = reach.Union(needs, plan.Program.Needs().Input)
		}
		return needs
	}
	return &format.Arrays{Path: j.plans.elements[0].Path, Needs: sync.OnceValue(needs)}
}

func (j *Job) explainArrays() string {
	if !j.readsElements(Setup{}) {
		return ""
	}
	return j.plans.elements[0].Explain(humanize.IBytes(uint64(min(format.LongArraySize, j.Definition.maxRecord()))))
}

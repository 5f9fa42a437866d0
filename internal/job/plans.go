package job

import (
	"fmt"
	"strings"

	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/whole"
)

func (j *Job) makePlans() (p plans) {
	switch d := &j.Definition; {
	case d.Slurp && !d.NullInput && !d.RawInput:
		p.main, p.noMain = whole.Slurp(j.main)
	case d.NullInput && !d.Slurp && j.main.Reads():
		p.main, p.noMain = whole.Inputs(j.main)
	}
	p.elements = j.planElements()
	for _, tee := range j.tees {
		p.tees = append(p.tees, planSummary(tee))
	}
	return p
}

// planSummary returns the plan of a tee that reads the records itself, and nil for any other.
func planSummary(tee *jq.Program) *whole.Plan {
	if !tee.Reads() {
		return nil
	}
	if plan, err := whole.Inputs(tee); err == nil {
		return plan
	}
	return whole.Replay(tee)
}

// Explain returns in plain words how the programs would run, and what each step would hold.
func (j *Job) Explain() string {
	var text string
	for _, f := range j.variables.files {
		text += whole.ExplainFile(f)
	}
	text += j.explainSkips() + j.explainMain() + j.explainArrays()
	for i, plan := range j.plans.tees {
		steps := eachRecord
		if plan != nil {
			steps = plan.Explain()
		}
		indented := strings.ReplaceAll(strings.TrimSuffix(steps, "\n"), "\n", "\n  ")
		text += fmt.Sprintf("In the same pass, for the tee to %s:\n  %s\n", label(j.Definition.Tees[i].Output), indented)
	}
	return text
}

const eachRecord = "On every core, with each record:\n  run the program; holds nothing\n"

func (j *Job) explainMain() string {
	const inOrder = "On one core:\n  run the program, which reads the records in order; holds what the program keeps, which CANNOT be spooled\n"
	d := &j.Definition
	var steps string
	switch {
	case j.plans.main != nil:
		return j.plans.main.Explain()
	case d.NullInput && !j.main.Reads():
		return "On one core:\n  run the program once; reads no input\n"
	case d.Slurp && d.RawInput:
		steps = "On one core:\n  join all lines; holds the whole input, which CANNOT be spooled\n  run the program once\n"
	case d.Slurp:
		steps = "On one core:\n  make a real array of the records; holds the whole input, which CANNOT be spooled\n  run the program once\n"
	case j.sequential():
		steps = inOrder
	default:
		return eachRecord
	}
	if j.plans.noMain != nil {
		steps += fmt.Sprintf("It is not divided into steps, since %v.\n", j.plans.noMain)
	}
	return steps
}

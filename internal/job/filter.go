package job

import (
	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/jq/filter"
	"github.com/weir-streams/weir/internal/whole"
)

// filter returns a test that is False only for records that the run may pass over unread, or nil if it
// must see them all.
func (j *Job) filter() *filter.Test {
	d := &j.Definition
	if j.schema != nil || d.RawInput || d.Stream || d.Each != "" || j.sequential() {
		return nil
	}
	tests := []*filter.Test{filterOf(j.main, j.plans.main)}
	for i, tee := range j.tees {
		tests = append(tests, filterOf(tee, j.plans.tees[i]))
	}
	return filter.Either(tests...)
}

func filterOf(program *jq.Program, plan *whole.Plan) *filter.Test {
	if plan != nil {
		return plan.Filter()
	}
	test, _ := filter.Split(program, program.Tree())
	return test
}

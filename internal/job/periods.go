package job

import (
	"os"
	"slices"
	"time"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/option"
)

// The lengths of a period without Definition.Every.
const (
	transactionPeriod = time.Minute
	positionPeriod    = time.Second
)

// period returns how long a period is, or 0 if the whole run is one.
func (j *Job) period(s Setup) time.Duration {
	d := &j.Definition
	switch {
	case d.Every > 0:
		return d.Every
	case d.hasTransactions():
		return transactionPeriod
	case j.startsAfresh() || j.holdsBack(): // a commit would change the results, or could not keep them
		return 0
	case d.Position != "" || s.Committed != nil:
		return positionPeriod
	}
	return 0
}

// holdsBack reports whether an output that is written in place is of no use until it has ended.
func (j *Job) holdsBack() bool {
	return slices.ContainsFunc(j.targets(), func(t target) bool {
		return !kindOf(t.name).transactional && t.name != os.DevNull && (t.format == format.NameParquet || len(j.Definition.Recipients) > 0)
	})
}

// keepsResults reports whether a commit does more than flush the outputs.
func (j *Job) keepsResults() bool {
	return j.Definition.Position != "" || j.Definition.hasTransactions()
}

// pausable reports whether the main program can be stopped between any two records, and go on later.
func (j *Job) pausable() bool {
	return j.Definition.NullInput && !j.Definition.Slurp && j.plans.main == nil && j.time == nil && j.main.Streams()
}

// startsAfresh reports whether some program has a state that would be lost at a commit or a checkpoint.
func (j *Job) startsAfresh() bool { return j.plans.any() || j.sequential() && !j.pausable() }

// isCarried reports whether the main program is stopped at commits or checkpoints, and goes on from them.
func (j *Job) isCarried(s Setup) bool {
	return (j.Definition.Resume || j.Definition.Position != "" || j.period(s) > 0) && j.pausable()
}

// checkPeriodProgram refuses a program whose results a commit could cut in two, and a state that would be
// saved in the clear.
func (j *Job) checkPeriodProgram(s Setup) error {
	d := &j.Definition
	switch {
	case j.isCarried(s) && j.main.Folds() && len(d.Recipients) > 0 && (d.Resume || d.Follow && j.keepsResults()):
		return fault.Usagef("the state of foreach is saved with the position, which %v does not encrypt", option.Recipients)
	case j.period(s) == 0 && d.Position == "", d.Time != "", d.Slurp, j.plans.main != nil, j.pausable(), j.main.Summarizes(d.NullInput):
		return nil
	}
	return fault.Usagef("the program reads records by itself, so a commit could fall between two that it joins; "+
		"under %v, begin it with foreach inputs, whose state is carried across commits, or make it a summary of each period, such as [inputs]", option.NullInput)
}

package job

import (
	"context"
	"errors"
	"slices"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/option"
	"github.com/weir-streams/weir/internal/sink"
	"github.com/weir-streams/weir/internal/whole"
)

// This file has what many runs need to do one job together, as the pieces of a cluster do.

// Plans returns that of the main program, and those of the tees. A program for each record has nil.
func (j Job) Plans() []*whole.Plan { return slices.Concat([]*whole.Plan{j.plans.main}, j.plans.tees) }

// TablesThatWait reports, for each output, whether it is a table that takes its columns from all results.
func (j *Job) TablesThatWait() (waits []bool, _ error) {
	for _, t := range j.targets() {
		rows, err := j.newTable(t, false)
		if err != nil {
			return nil, err
		}
		waits = append(waits, rows != nil && rows.Waits())
		if rows != nil {
			rows.Close()
		}
	}
	return waits, nil
}

// WithOutputs gives use the outputs of a run that reads nothing, for it to take through their steps, and
// then closes them. Setup.Store is required.
func (j Job) WithOutputs(ctx context.Context, setup Setup, use func(*sink.Set) error) error {
	w := &wiring{job: &j, setup: setup.withDefaults(), spool: j.NewSpool(setup), targets: j.targets()}
	defer w.spool.Close()
	outputs, err := w.newOutputs()
	if err != nil {
		return err
	}
	defer outputs.Close(ctx, false)
	return use(outputs)
}

// CheckPieces is CheckSplit for runs that have a Piece.
func (j *Job) CheckPieces() error {
	d := &j.Definition
	if d.Periodic() || j.countsLines() || j.sequential() && !d.NullInput && !d.Slurp {
		return j.CheckSplit()
	}
	if d.Upsert != "" {
		return fault.Usagef("under %v the last result with a key wins, which no piece of a job can know; run it with weir", option.Upsert)
	}
	if err := j.checkMainDivides(); err != nil {
		return fault.Usagef("the program cannot be divided among machines: %v", err)
	}
	for i, plan := range j.plans.tees {
		if plan == nil {
			continue
		}
		if err := plan.CheckDivision(); err != nil {
			return fault.Usagef("the %v program for %s cannot be divided among machines: %v", option.Tees, label(d.Tees[i].Output), err)
		}
	}
	return nil
}

func (j *Job) checkMainDivides() error {
	switch d := &j.Definition; {
	case j.plans.main != nil:
		return j.plans.main.CheckDivision()
	case !j.sequential():
		return nil
	case d.NullInput && !j.main.Reads():
		return option.Errorf("under %v it reads no input", option.NullInput)
	case d.Slurp && d.RawInput:
		return option.Errorf("%v with %v joins all lines into one string; %v %v '[inputs]' takes them as an array",
			option.Slurp, option.RawInput, option.RawInput, option.NullInput)
	case d.Slurp && d.NullInput:
		return option.Errorf("%v with %v gives input all the records as a real array", option.Slurp, option.NullInput)
	case errors.Is(j.plans.noMain, whole.ErrNoArray):
		return whole.ReadsInOrder(j.main)
	}
	return j.plans.noMain
}

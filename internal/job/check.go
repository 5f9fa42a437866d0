package job

import (
	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/option"
	"github.com/weir-streams/weir/internal/scan"
	"github.com/weir-streams/weir/ndjson"
)

// DefaultMaxRecord is the longest record, in bytes, unless Definition.MaxRecord says otherwise.
const DefaultMaxRecord = ndjson.DefaultMaxRecord

// MostRecord is the highest MaxRecord. Half the scanner's reach leaves room for the records that
// share a block with the longest.
const MostRecord = (scan.MaxText + 1) / 2

// statefulProgram is a phrase for refusals. It is an error only so that it can carry its options.
var statefulProgram = option.Errorf("a program that carries state between records (%v, %v, input, inputs or halt)", option.NullInput, option.Slurp)

// check refuses the options that cannot work together.
func (j *Job) check() error {
	for _, step := range []func() error{j.checkRanges, j.checkReading, j.checkLogs, j.checkWindows, j.checkTables, j.checkPrograms, j.checkOutputs, j.checkEndpoints, j.checkDatasets, j.checkDelta, j.checkGates, j.checkPeriods} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func (j *Job) checkReading() error {
	d := &j.Definition
	switch {
	case d.MaxRecord < 0 || d.MaxRecord > MostRecord:
		return fault.Usagef("%v must be between 1 byte and 1 GiB", option.MaxRecord)
	case d.Each != "" && (d.RawInput || d.Stream):
		return fault.Usagef("%v cannot be combined with %v or %v", option.Each, option.RawInput, option.Stream)
	case d.streams() && d.Rejects != "":
		return fault.Usagef("%v cannot be combined with %v: a bad value's first events would already be out", option.Stream, option.Rejects)
	case d.Shard != input.Shard{} && (d.Shard.Index < 1 || d.Shard.Index > d.Shard.Count):
		return fault.Usagef("%v needs an I from 1 to N", option.Shard.With("I/N"))
	}
	if err := codec.CheckEncoding(d.Encoding); err != nil {
		return fault.Usagef("%v", err)
	}
	return nil
}

func (j *Job) checkPrograms() error {
	d := &j.Definition
	for i, tee := range j.tees {
		if tee.Halts() {
			return fault.Usagef("the %v program for %s cannot halt the run", option.Tees, label(d.Tees[i].Output))
		}
	}
	switch {
	case d.Shard.Count > 0:
		return j.CheckSplit()
	case d.Resume && j.startsAfresh():
		return fault.Usagef("%v cannot save %v, unless it begins with foreach inputs", option.Resume, statefulProgram)
	}
	return nil
}

// CheckSplit refuses a job whose programs cannot run on ranges of the inputs, each by itself.
func (j *Job) CheckSplit() error {
	switch {
	case j.Definition.Periodic():
		return fault.Usagef("%v is for input that has no end, so it cannot run in shards", j.Definition.periodOption())
	case j.carriesState():
		return fault.Usagef("%v needs the whole input, so it cannot run in shards", statefulProgram)
	case j.countsLines():
		return fault.Usagef("a program that uses input_line_number cannot run in shards: they do not know their first line")
	}
	return nil
}

func (j *Job) checkOutputs() error {
	d := &j.Definition
	for _, t := range j.targets() {
		if d.Resume && len(d.Recipients) > 0 && !t.isDataset() {
			return fault.Usagef("%v cannot continue encrypted output: that would mean keeping its key on "+
				"disk; it can if every output is a dataset, as in %v lake/",
				option.Resume, option.Output)
		}
		if err := t.check(len(d.Recipients) > 0); err != nil {
			return err
		}
	}
	return nil
}

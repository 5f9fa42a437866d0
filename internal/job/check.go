package job

import (
	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/option"
)

// statefulProgram is a phrase for refusals. It is an error only so that it can carry its options.
var statefulProgram = option.Errorf("a program that carries state between records (%v, %v, input, inputs or halt)", option.NullInput, option.Slurp)

// check refuses the options that cannot work together.
func (j *Job) check() error {
	for _, step := range []func() error{
		j.checkRanges, j.checkReading, j.checkLogs, j.checkWindows, j.checkTables,
		j.checkPrograms, j.checkOutputs, j.checkEndpoints, j.checkDatasets, j.checkDelta, j.checkPeriods,
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// checkRanges refuses the numbers that no flag would have taken, but a Go program can give.
func (j *Job) checkRanges() error {
	d := &j.Definition
	for _, number := range []struct {
		of       option.Name
		negative bool
	}{
		{option.Memory, d.Memory < 0},
		{option.Rate, !(d.Rate.Bytes >= 0 && d.Rate.Records >= 0)}, // also NaN
		{option.MaxRejects, d.MaxRejects != nil && *d.MaxRejects < 0},
		{option.MinRecords, d.MinRecords < 0},
		{option.SkipLines, d.SkipLines != nil && *d.SkipLines < 0},
		{option.FileSize, d.FileSize < 0},
		{option.FileRecords, d.FileRecords < 0},
		{option.MaxPartitions, d.MaxPartitions < 0},
		{option.Every, d.Every < 0},
		{option.UntilIdle, d.UntilIdle < 0},
	} {
		if number.negative {
			return fault.Usagef("%v cannot be negative", number.of)
		}
	}
	switch {
	case d.Indent != nil && (*d.Indent < -1 || *d.Indent > 7):
		return fault.Usagef("%v must be from 0 to 7, or -1 for tabs", option.Indent)
	case d.Workers < 0 || d.Workers > MaxWorkers:
		return fault.Usagef("%v must be from 1 to %d", option.Workers, MaxWorkers)
	case d.MaxRecord < 0 || d.MaxRecord > MostRecord:
		return fault.Usagef("%v must be between 1 byte and 1 GiB", option.MaxRecord)
	case d.MaxRejectsPercent != nil && !(*d.MaxRejectsPercent >= 0 && *d.MaxRejectsPercent <= 100):
		return fault.Usagef("%v takes a share from 0%% to 100%%", option.MaxRejects)
	}
	return nil
}

func (j *Job) checkReading() error {
	d := &j.Definition
	switch {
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

package job

import (
	"errors"
	"os"
	"slices"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/option"
	"github.com/weir-streams/weir/internal/store"
)

// checkPeriods refuses what cannot work in a run that may never end.
func (j *Job) checkPeriods() error {
	d := &j.Definition
	switch {
	case !d.Follow && (d.SkipExisting || d.UntilIdle > 0 || d.Position != ""):
		return fault.Usagef("%v, %v and %v need %v", option.SkipExisting, option.UntilIdle, option.Position, option.Follow)
	case !d.Periodic():
		return nil
	case d.Resume && d.Follow:
		return fault.Usagef("%v needs no %v: the same command continues from its last commit, or from %v",
			option.Follow, option.Resume, option.Position.With("FILE"))
	case d.Resume:
		return fault.Usagef("%v cannot be combined with %v, which commits as it goes", option.Resume, d.periodOption())
	case d.Shard.Count > 0:
		return fault.Usagef("%v divides inputs by their size, so it cannot be combined with %v", option.Shard, d.periodOption())
	case d.Replace || d.ReplaceWhere != "":
		return fault.Usagef("%v cannot be combined with %v, whose commits add to each other; %v can replace rows as they come",
			d.changeOptions()[0], d.periodOption(), option.Upsert)
	case d.MinRecords > 0 || d.MaxRejectsPercent != nil:
		return fault.Usagef("%v and a share for %v judge a run before anything is published, and %v publishes as it goes",
			option.MinRecords, option.MaxRejects, d.periodOption())
	case d.ExitStatus && d.hasTransactions():
		return fault.Usagef("%v judges a run before its dataset is published, and %v publishes as it goes", option.ExitStatus, d.periodOption())
	case !j.readsInput():
		return fault.Usagef("%v has nothing to wait for: under %v, the program reads records only by input or inputs",
			d.periodOption(), option.NullInput)
	case d.Follow:
		return d.checkFollow()
	}
	return nil
}

func (d *Definition) checkFollow() error {
	switch {
	case len(d.Inputs) == 0 || slices.Contains(d.Inputs, Standard):
		return fault.Usagef("%v needs named files; standard input is read until it ends anyway, and %v alone commits what comes through it",
			option.Follow, option.Every)
	case d.Each != "" || d.streams():
		return fault.Usagef("%v and %v read a file from its start, so they cannot be combined with %v", option.Each, option.Stream, option.Follow)
	case d.From == format.NameParquet:
		return fault.Usagef("%v parquet cannot be combined with %v: %v", option.From, option.Follow, errParquetGrows)
	case d.Position != "" && d.exactlyOnce():
		return fault.Usagef("a dataset keeps the position in each of its commits, so it takes no %v", option.Position)
	}
	if _, replaced := localTarget(d.Position); d.Position != "" && (store.KindOf(d.Position) != store.Local || !replaced && exists(d.Position)) {
		return fault.Usagef("%v needs a local file, and %s is not one", option.Position, store.Display(d.Position))
	}
	return nil
}

var errParquetGrows = errors.New("only JSON, lines and CSV can be read while they grow")

func exists(name string) bool {
	_, err := os.Stat(name)
	return err == nil
}

// checkPeriodOutputs refuses an output that could not be committed until the end.
func (j *Job) checkPeriodOutputs(s Setup) error {
	d := &j.Definition
	if !d.Periodic() {
		return nil
	}
	for _, t := range j.targets() {
		_, published := localTarget(t.name)
		switch {
		case kindOf(t.name).transactional && d.Position != "" && j.holdsBack():
			return fault.Usagef("%v cannot move while Parquet or encrypted output is being written, so %s would get records twice; make every output a dataset",
				option.Position, label(t.name))
		case kindOf(t.name).transactional || t.name == os.DevNull:
		case d.exactlyOnce():
			return fault.Usagef("with %v, tees and rejects commit together with the dataset, so %s must be one too: end its name with /", d.periodOption(), label(t.name))
		case t.isService():
		case s.Writers[t.name] == nil && (published || store.KindOf(t.name) != store.Local):
			return fault.Usagef("with %v, %s could not be published until the run ends; name a dataset, such as %s/", d.periodOption(), t.name, t.name)
		}
	}
	return nil
}

package job

import (
	"os"
	"slices"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/lake"
	"github.com/weir-streams/weir/internal/store"
)

// checkPeriods refuses what cannot work in a run that may never end.
func (j *Job) checkPeriods() error {
	d := &j.Definition
	switch {
	case d.Every < 0 || d.UntilIdle < 0:
		return fault.Usagef("--every and --until-idle cannot be negative")
	case !d.Follow && (d.SkipExisting || d.UntilIdle > 0 || d.Position != ""):
		return fault.Usagef("--skip-existing, --until-idle and --position need --follow")
	case !d.Periodic():
		return nil
	case d.Resume && d.Follow:
		return fault.Usagef("--follow needs no --resume: the same command continues from its last commit, or from --position FILE")
	case d.Resume:
		return fault.Usagef("--resume cannot be combined with %s, which commits as it goes", d.periodFlag())
	case d.Shard.Count > 0:
		return fault.Usagef("--shard divides inputs by their size, so it cannot be combined with %s", d.periodFlag())
	case d.Replace:
		return fault.Usagef("--replace cannot be combined with %s, whose commits add to each other; delete the dataset first", d.periodFlag())
	case d.MinRecords > 0 || d.MaxRejectsPercent != nil:
		return fault.Usagef("--min-records and a share for --max-rejects judge a run before anything is published, and %s publishes as it goes", d.periodFlag())
	case d.ExitStatus && slices.ContainsFunc(d.OutputNames(), lake.IsName):
		return fault.Usagef("--exit-status judges a run before its dataset is published, and %s publishes as it goes", d.periodFlag())
	case !j.readsInput():
		return fault.Usagef("%s has nothing to wait for: under --null-input, the program reads records only by input or inputs", d.periodFlag())
	case d.Follow:
		return d.checkFollow()
	}
	return nil
}

// periodFlag returns the flag that makes d Periodic.
func (d *Definition) periodFlag() string {
	if d.Follow {
		return "--follow"
	}
	return "--every"
}

func (d *Definition) checkFollow() error {
	switch {
	case len(d.Inputs) == 0 || slices.Contains(d.Inputs, Standard):
		return fault.Usagef("--follow needs named files; standard input is read until it ends anyway, and --every alone commits what comes through it")
	case d.Each != "" || d.streams():
		return fault.Usagef("--each and --stream read a file from its start, so they cannot be combined with --follow")
	case d.From == format.NameParquet:
		return fault.Usagef("--from parquet cannot be combined with --follow: %s", parquetGrows)
	case d.Position != "" && lake.IsName(d.Output):
		return fault.Usagef("a dataset keeps the position in each of its commits, so it takes no --position")
	}
	if _, replaced := localTarget(d.Position); d.Position != "" && (store.KindOf(d.Position) != store.Local || !replaced && exists(d.Position)) {
		return fault.Usagef("--position needs a local file, and %s is not one", store.Display(d.Position))
	}
	for _, name := range d.Inputs {
		if store.KindOf(name) != store.Local {
			return fault.Usagef("--follow needs local files, and %s is not one", store.Display(name))
		}
	}
	return nil
}

const parquetGrows = "only JSON, lines and CSV can be read while they grow"

func exists(name string) bool {
	_, err := os.Stat(name)
	return err == nil
}

// checkPeriodOutputs refuses an output that could not be committed until the end.
func (j *Job) checkPeriodOutputs(s Setup) error {
	d := &j.Definition
	for _, t := range j.targets() {
		_, published := localTarget(t.name)
		switch {
		case lake.IsName(t.name) || t.name == os.DevNull:
		case lake.IsName(d.Output):
			return fault.Usagef("with %s, tees and rejects commit together with the dataset, so %s must be one too: end its name with /", d.periodFlag(), label(t.name))
		case s.Writers[t.name] == nil && (published || store.KindOf(t.name) != store.Local):
			return fault.Usagef("with %s, %s could not be published until the run ends; name a dataset, such as %s/", d.periodFlag(), t.name, t.name)
		}
	}
	return nil
}

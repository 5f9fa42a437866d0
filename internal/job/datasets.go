package job

import (
	"context"
	"fmt"
	"slices"

	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/lake"
	"github.com/weir-streams/weir/internal/sink"
)

// This file has what a run does for the outputs that are datasets.

// endings returns all those of a dataset's files.
func (j *Job) endings(t target) string {
	return lake.Endings(t.ending(), t.compression(), len(j.Definition.Recipients) > 0)
}

func (j *Job) rewrittenTree(list *input.List) *input.Tree {
	trees := list.Trees()
	if i := slices.IndexFunc(trees, j.rewrites); i >= 0 {
		return trees[i]
	}
	return nil
}

// rewrites reports whether tree is the dataset in which the run replaces rows by its main output.
func (j *Job) rewrites(tree *input.Tree) bool {
	d := &j.Definition
	return (d.Replace || d.ReplaceWhere != "" || d.Upsert != "") && d.Shard.Count == 0 && lake.IsName(d.Output) && tree.Is(d.Output)
}

// modeOf says what the commit does with the files that the dataset t has.
func (j *Job) modeOf(t target, rewrites bool) lake.Mode {
	switch d := &j.Definition; {
	case d.Append || t.role == roleRejects:
		return lake.Append
	case j.compacts:
		return lake.Compact
	case d.Upsert != "":
		return lake.Upsert
	case d.Replace && t.role != roleMain, d.ReplaceWhere != "" && j.rule == nil:
		return lake.Overwrite
	case d.ReplaceWhere != "":
		return lake.ReplaceWhere
	case d.Replace && j.partitionBy != nil && !rewrites:
		return lake.ReplacePartitions
	case d.Replace:
		return lake.ReplaceAll
	}
	return lake.Create
}

// newDataset returns the sink for a target that is a dataset.
func (w *wiring) newDataset(t target) (sink.Destination, error) {
	j, d, s := w.job, &w.job.Definition, w.setup
	rows, err := j.newTable(t, false)
	if err != nil {
		return nil, err
	}
	var identity *lake.Identity
	rewrites := s.Gathering != nil && s.Gathering.Rewrites
	if w.list != nil {
		rewritten := j.rewrittenTree(w.list)
		rewrites = rewritten != nil
		if !d.Periodic() && !j.compacts {
			// Datasets store a hash of Command, so what it says must never change.
			command := fmt.Sprintf("%s %q %t\n", j.fingerprint(w.targets), d.OutputNames()[1:], rewrites)
			identity = &lake.Identity{Command: command, Programs: j.readingSum(), Inputs: w.list, Rewritten: rewritten}
		}
	}
	o := j.datasetOptions(t, s, rewrites)
	o.Files.Table, o.Identity, o.Files.Spool = rows, identity, w.spool
	if o.Main && w.tidies() {
		o.AwaitTidying = w.tidying.Wait
	}
	return w.datasets.NewSink(o), nil
}

// datasetOptions describes the dataset t, as far as that does not depend on one run.
func (j *Job) datasetOptions(t target, s Setup, rewrites bool) lake.SinkOptions {
	d := &j.Definition
	o := lake.SinkOptions{
		Name: t.name, Main: t.role == roleMain, Rejects: t.role == roleRejects, Mode: j.modeOf(t, rewrites), Tidying: j.tidying,
		Layout: j.layoutOf(t), Printer: t.printer, Resume: d.Resume, Takes: d.Resume && d.Append,
		Files: lake.WriterOptions{
			Ending: "." + j.layoutOf(t).Format, Unlined: t.unlined(), Compression: t.compression(), Recipients: d.Recipients,
			FileSize: d.FileSize, FileRecords: d.FileRecords, MaxPartitions: d.MaxPartitions, Workers: d.workers(),
		},
		Stage: s.Stages[t.name], Gathering: s.Gathering, Jobs: datasetJobs{j, t, s}, Identities: s.Identities,
		Store: s.Store, Monitor: s.Monitor, Warn: s.Warn, Notify: s.Notify,
	}
	if o.Main {
		o.PartitionBy, o.Rule = j.partitionBy, j.rule
	}
	return o
}

// readingSum stands for the programs that see the records, and for their variables.
func (j *Job) readingSum() string {
	without := *j
	without.partitionBy = nil
	return without.programSum()
}

// ExplainDataset blocks while it reads the main output, if that is a dataset in which the job replaces
// rows, and says which files the job would touch. It changes nothing. Setup.Store is required.
func (j Job) ExplainDataset(ctx context.Context, setup Setup) (string, error) {
	setup = setup.withDefaults()
	if !lake.IsName(j.Definition.Output) || j.Definition.changeOptions() == nil {
		return "", nil
	}
	if err := j.inherit(ctx, setup); err != nil {
		return "", err
	}
	rewrites := slices.ContainsFunc(j.Definition.Inputs, func(name string) bool {
		tree, _ := input.NewTree(ctx, setup.Store, name) // the run says what is wrong with it
		return tree != nil && j.rewrites(tree)
	})
	return lake.Explain(ctx, j.datasetOptions(j.targets()[0], setup, rewrites))
}

// Compact joins the small files in each partition of the dataset d.Output, and deletes the files that it no
// longer needs. Of d it heeds only how files are stored, and how the run is to work.
func Compact(ctx context.Context, d Definition, setup Setup) error {
	return compact(ctx, d, setup, nil)
}

func compact(ctx context.Context, d Definition, setup Setup, how *lake.Tidying) error {
	d.Program, d.NullInput = "empty", true
	j, err := Compile(d, Access{})
	if err != nil {
		return err
	}
	j.compacts, j.tidying = true, how
	_, err = j.Run(ctx, setup)
	return err
}

package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/lake"
	"github.com/weir-streams/weir/internal/option"
	"github.com/weir-streams/weir/internal/sink"
	"github.com/weir-streams/weir/internal/source"
	"github.com/weir-streams/weir/internal/store"
)

// This file has what a run does for the outputs that are datasets.

// datasetZstdLevel is the default. Compression is most of the work of writing a dataset, and on JSON
// this level takes a third less time than level 3 for files that are a few percent larger.
const datasetZstdLevel = 1

func (t target) isDataset() bool { return lake.IsName(t.name) }

// ending returns that of a dataset's files, before those of compression and encryption.
func (t target) ending() string {
	switch p := t.printer; {
	case t.format != "":
		return "." + string(t.format)
	case p.Text():
		return ".txt"
	case t.unlined() || p.Seq:
		return ".json"
	}
	return ".ndjson"
}

// endings returns all those of a dataset's files.
func (j *Job) endings(t target) string {
	return lake.Endings(t.ending(), t.compression(), len(j.Definition.Recipients) > 0)
}

// unlined reports whether a result may be other than one line.
func (t target) unlined() bool {
	f := t.printer.Format
	return t.printer.Text() || f.Indent > 0 || f.Tab || f.Lines
}

func (j *Job) compilePartitioning() (err error) {
	if j.Definition.PartitionBy == "" {
		return nil
	}
	j.partitionBy, err = jq.Compile(j.Definition.PartitionBy, j.options)
	if bad, ok := errors.AsType[*jq.CompileError](err); ok {
		bad.File = cmp.Or(bad.File, "--partition-by")
	}
	return err
}

// checkDatasets refuses the options of datasets that cannot work.
func (j *Job) checkDatasets() error {
	d, targets := &j.Definition, j.targets()
	const needsDataset = "%s needs a dataset, which is an output whose name ends in a slash, as in -o lake/"
	switch {
	case d.FileSize < 0 || d.FileRecords < 0 || d.MaxPartitions < 0:
		return fault.Usagef("%v, %v and %v cannot be negative", option.FileSize, option.FileRecords, option.MaxPartitions)
	case d.Append && d.Replace:
		return fault.Usagef("%v cannot be combined with %v", option.Append, option.Replace)
	case d.MaxPartitions != 0 && d.PartitionBy == "":
		return fault.Usagef("%v needs %v", option.MaxPartitions, option.PartitionBy)
	case d.PartitionBy != "" && !targets[0].isDataset():
		return fault.Usagef(needsDataset, "--partition-by")
	case j.partitionBy != nil && (j.partitionBy.Stateful() || j.partitionBy.UsesLine()):
		return fault.Usagef("%v runs on each result, so it cannot use input, inputs, input_line_number or halt", option.PartitionBy)
	case slices.ContainsFunc(targets, target.isDataset):
		return nil
	case d.FileSize != 0 && !slices.ContainsFunc(targets, target.isEndpoint):
		return fault.Usagef(needsDataset, "--file-size")
	case d.FileRecords != 0 && !slices.ContainsFunc(targets, target.isEndpoint):
		return fault.Usagef(needsDataset, "--file-records")
	case d.Append:
		return fault.Usagef(needsDataset, "--append")
	case d.Replace:
		return fault.Usagef(needsDataset, "--replace")
	}
	return nil
}

// checkNesting refuses to write anything else within a dataset, whose readers would take it for data.
func checkNesting(targets []target, s Setup) error {
	for i, t := range targets {
		if !t.isDataset() || s.Stages[t.name] != nil {
			continue
		}
		for _, other := range slices.Delete(slices.Clone(targets), i, i+1) {
			if s.Writers[other.name] == nil && lake.Holds(t.name, other.name) {
				return writtenInDataset(other.name, t.name)
			}
		}
	}
	return nil
}

func writtenInDataset(name, folder string) error {
	return fault.Usagef("%s would be written in the dataset %s; put it beside that", store.Display(name), store.Display(folder))
}

// rewrites reports whether tree is the dataset that the run replaces by its main output.
func (j *Job) rewrites(tree *input.Tree) bool {
	d := &j.Definition
	return d.Replace && d.Shard.Count == 0 && lake.IsName(d.Output) && tree.Is(d.Output)
}

// newDataset returns the sink for a target that is a dataset.
func (w *wiring) newDataset(ctx context.Context, t target, datasets *lake.Group) (sink.Destination, error) {
	j, d, s, list := w.job, &w.job.Definition, w.setup, w.list
	rows, err := j.newTable(t, false)
	if err != nil {
		return nil, err
	}
	o := lake.SinkOptions{
		Name: t.name, Printer: t.printer, Table: rows,
		Files: lake.WriterOptions{
			Ending: t.ending(), Unlined: t.unlined(), Compression: t.compression(), Recipients: d.Recipients,
			FileSize: d.FileSize, FileRecords: d.FileRecords, MaxPartitions: d.MaxPartitions,
			Spool: w.spool, Workers: d.workers(),
		},
		Stage: s.Stages[t.name], Store: s.Store, Monitor: s.Monitor, Warn: s.Warn,
	}
	var rewritten *input.Tree
	if t.role == roleMain {
		o.PartitionBy = j.partitionBy
		if list != nil {
			rewritten = j.rewrittenTree(list)
		}
	}
	o.Rewrites = rewritten != nil
	o.Mode = j.modeOf(t, o.Rewrites)
	if d.Resume {
		o.Run = sync.OnceValues(func() (string, error) { return j.runSum(ctx, list, rewritten) })
	}
	return datasets.NewSink(o), nil
}

// modeOf says what the commit does with the files that the dataset t has.
func (j *Job) modeOf(t target, rewrites bool) lake.Mode {
	switch d := &j.Definition; {
	case d.Append:
		return lake.Append
	case d.Replace && t.role == roleMain && j.partitionBy != nil && !rewrites:
		return lake.ReplacePartitions
	case d.Replace:
		return lake.ReplaceAll
	}
	return lake.Create
}

// A DatasetOutput is an output that is a dataset, for a caller that gives Setup.Stages and commits them.
type DatasetOutput struct {
	Name   string
	Mode   lake.Mode
	Ending string // of its files, from lake.Endings
	Waits  bool   // it is a table that takes its columns from all results
}

// Datasets returns the outputs that are datasets, in the order of OutputNames. rewrites says that the
// main one is an input too.
func (j *Job) Datasets(rewrites bool) (outputs []DatasetOutput, _ error) {
	for _, t := range j.targets() {
		if !t.isDataset() {
			continue
		}
		rows, err := j.newTable(t, false)
		if err != nil {
			return nil, err
		}
		outputs = append(outputs, DatasetOutput{t.name, j.modeOf(t, rewrites), j.endings(t), rows != nil && rows.Waits()})
		if rows != nil {
			rows.Close()
		}
	}
	return outputs, nil
}

func (j *Job) rewrittenTree(list *input.List) *input.Tree {
	trees := list.Trees()
	if i := slices.IndexFunc(trees, j.rewrites); i >= 0 {
		return trees[i]
	}
	return nil
}

// runSum stands for the command and its inputs, apart from the files of a dataset that it rewrites.
// It waits until they have been listed. Manifests store it, so what it says must never change.
func (j *Job) runSum(ctx context.Context, list *input.List, rewritten *input.Tree) (_ string, err error) {
	digest := sum(func(w io.Writer) {
		fmt.Fprintf(w, "%s %q %t\n", j.fingerprint(j.targets()), j.Definition.OutputNames()[1:], rewritten != nil)
		err = list.All()(ctx, func(f *input.File) error {
			if rewritten == nil || !rewritten.Takes(f.Request.Name) {
				source.Describe(w, f)
			}
			return nil
		})
	})
	return digest, err
}

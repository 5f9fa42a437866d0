package job

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/delta"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/lake"
	"github.com/weir-streams/weir/internal/option"
	"github.com/weir-streams/weir/internal/progress"
	"github.com/weir-streams/weir/internal/source"
	"github.com/weir-streams/weir/internal/store"
)

// This file has what a run does for the inputs and outputs that are Delta tables.

// checkDelta refuses the options that cannot work with a Delta table.
func (j *Job) checkDelta() error {
	d := &j.Definition
	if _, ok := delta.ParseMoment(d.At); !ok {
		return fault.Usagef("%v takes a version, or a time such as 2026-01-02T03:00:00Z, and not %q", option.At, d.At)
	} else if d.At != "" && (d.Follow || d.Append && d.Resume) {
		return fault.Usagef("%v reads one version of a table, so it cannot be combined with %v, or with %v and %v", option.At, option.Follow, option.Append, option.Resume)
	}
	for _, t := range j.targets() {
		switch {
		case !t.delta:
		case !t.isDataset():
			return fault.Usagef("%v needs a folder, which is an output whose name ends in a slash, as in %v", option.To.With(string(format.NameDelta)), option.Output.With("table/"))
		case t.role != roleMain:
			return fault.Usagef("%s is a Delta table, which can be written only as the main output", store.Display(t.name))
		case t.format != format.NameParquet || t.printer.Text():
			return fault.Usagef("%s: a Delta table holds Parquet, and no other format", store.Display(t.name))
		case len(d.Recipients) > 0 || t.compression().Format.Ending() != "":
			return fault.Usagef("%s: a Delta table cannot be encrypted, or have its files compressed whole, since no other engine could read it", store.Display(t.name))
		}
	}
	return nil
}

// checkDeltaInputs refuses the options for reading Delta tables that do not suit the inputs.
func (j *Job) checkDeltaInputs(ctx context.Context, s *store.Store, trees []*input.Tree) error {
	return cmp.Or(j.checkFromDelta(ctx, s, trees), j.checkMoment(ctx, s, trees))
}

// checkFromDelta refuses --from delta unless every input is in a Delta table.
func (j *Job) checkFromDelta(ctx context.Context, s *store.Store, trees []*input.Tree) error {
	if j.Definition.From != format.NameDelta {
		return nil
	}
	refusal := fault.Usagef("%v needs inputs that are Delta tables, which are folders with a _delta_log", option.From.With(string(format.NameDelta)))
	if len(trees) < max(len(j.Definition.Inputs), 1) {
		return refusal
	}
	for _, tree := range trees {
		if found, err := tree.InDeltaTable(ctx, s); !found {
			return cmp.Or(err, refusal)
		}
	}
	return nil
}

// checkMoment refuses --at where it would have no effect.
func (j *Job) checkMoment(ctx context.Context, s *store.Store, trees []*input.Tree) error {
	d := &j.Definition
	if d.At == "" {
		return nil
	}
	if j.rule != nil && d.ReplaceWhere != "" && slices.ContainsFunc(trees, j.rewrites) {
		return fault.Usagef("%v can put a whole table back, with %v; for some of its rows, pipe them from one run to another", option.At, option.ReplaceWhere.With("true"))
	}
	for _, tree := range trees {
		if found, err := tree.InDeltaTable(ctx, s); found || err != nil {
			return err
		}
	}
	return fault.Usagef("%v needs an input that is a Delta table", option.At)
}

// findTable returns the run's one input, if that is a Delta table of which it is to read the new rows.
func (j *Job) findTable(ctx context.Context, s Setup) (*delta.Table, error) {
	d := &j.Definition
	fromCron := d.Append && d.Resume && lake.IsName(d.Output) && d.Shard.Count == 0 && j.readsInput()
	if !d.Follow && !fromCron || s.Inputs != nil || s.Stages != nil {
		return nil, nil
	}
	if len(d.Inputs) == 1 {
		found, err := input.IsDeltaTable(ctx, s.Store, d.Inputs[0])
		if err != nil {
			return nil, &fault.InputError{Name: store.Display(d.Inputs[0]), Err: err}
		} else if found {
			return delta.NewTable(s.Store, d.Inputs[0]), j.checkTableInput(ctx, s)
		}
	}
	for _, name := range d.Inputs {
		if d.Follow && store.KindOf(name) != store.Local {
			return nil, fault.Usagef("%v needs local files or one Delta table, and %s is neither", option.Follow, store.Display(name))
		}
	}
	return nil, nil
}

func (j *Job) checkTableInput(ctx context.Context, s Setup) error {
	d := &j.Definition
	if d.Time != "" && d.Follow {
		return fault.Usagef("%v cannot be combined with following a Delta table, whose rows come in no order of time", option.Time)
	}
	folder := catalog.Prefix(d.Inputs[0])
	tree, err := input.NewTree(ctx, s.Store, folder)
	if err != nil || tree == nil {
		return err
	}
	if lake.IsName(d.Output) && tree.Is(d.Output) {
		return takenIn(tree, d.Output)
	}
	return j.checkTrees(j.targets(), s, []*input.Tree{tree})
}

// tableSource returns the Source of the new rows of the job's table.
func (w *wiring) tableSource(period time.Duration, newReader func() *format.Reader) *source.Table {
	j, d, s := w.job, &w.job.Definition, w.setup
	t := &source.Table{
		Log: j.table, NewReader: newReader, Monitor: s.Monitor, Keeper: cmp.Or(d.Position, store.Display(d.Output)),
		NewList: func(ctx context.Context, files []input.Request) (*input.List, error) {
			s := s
			s.Inputs, s.Monitor = files, new(progress.Monitor) // the totals of one list are not those of the run
			return j.newList(ctx, s, w.spool)
		},
		Once: !d.Follow, Poll: 100 * time.Millisecond, Period: period, Idle: d.UntilIdle, SkipExisting: d.SkipExisting,
	}
	if store.KindOf(d.Inputs[0]) == store.S3 {
		t.Poll = time.Second
	}
	if d.Follow {
		t.Stop = s.Stop
	}
	return t
}

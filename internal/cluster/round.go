package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/job"
	"github.com/weir-streams/weir/internal/lake"
)

// A round is one try of a job at the next commit of its datasets. Staged files are numbered, and given
// columns, to follow the last commit. So if another run commits first, the job needs another round.
// Its fields are a stored format, under the plan's version.
type round struct {
	Bases []lake.Base `json:"bases"` // in the order of Plan.datasets
}

func (f folder) roundName() string { return f.id + ".round.json" }

func (f folder) readRound(ctx context.Context) (r round, err error) {
	err = f.readState(ctx, f.roundName(), &r)
	return r, err
}

// stateName names a file of this round, which a worker that is left over from another cannot write.
func (r round) stateName(f folder, what string) string {
	var commits []byte
	for _, base := range r.Bases {
		commits = fmt.Appendln(commits, base.Commit, base.ID)
	}
	return f.id + "-" + strings.TrimPrefix(identify(commits), idPrefix)[:8] + "-" + what + ".json"
}

// datasets returns the outputs of the job: the main one, the tees, the rejects.
func (p *Plan) datasets() ([]job.DatasetOutput, error) {
	compiled, err := p.compile()
	if err != nil {
		return nil, err
	}
	return compiled.Datasets(p.Rewrite != "")
}

// run returns the fingerprint by which a dataset's manifest knows the job.
func (p *Plan) run() string { return cmp.Or(p.Rewrite, p.id) }

// An openRound is the datasets of a job, open and ready for its commit.
type openRound struct {
	round
	datasets  []*lake.Dataset
	committed bool   // they have the job's result already, and only the first is open
	found     string // the ID of the last commit that the first had when it was opened
}

// withDatasets opens the job's datasets for the length of use. That completes any interrupted commit.
func (f folder) withDatasets(ctx context.Context, use func(*openRound) error) (err error) {
	outputs, err := f.datasets()
	if err != nil {
		return err
	}
	var open openRound
	defer func() {
		for _, d := range slices.Backward(open.datasets) {
			err = errors.Join(err, d.Close(ctx))
		}
	}()
	for i, out := range outputs {
		d, err := lake.Open(ctx, f.store, out.Name, catalog.Options{ClusterJob: true, Notify: f.store.Warn})
		if err != nil {
			return err
		}
		open.datasets = append(open.datasets, d)
		if i == 0 {
			open.found = d.Base().ID
			open.committed = d.HasRun(f.run()) && (f.Rewrite == "" || d.JustReplaced())
		}
		if open.committed {
			break
		}
		if _, err := d.Begin(out.Mode, out.Layout); err != nil {
			return err
		}
		open.Bases = append(open.Bases, d.Base())
	}
	return use(&open)
}

// claim makes the folder this job's, and begins a round or continues one. It refuses a folder that holds
// other results, or in which running says that another job is at work. If the job is complete already,
// claim returns what is known of its end.
func (f folder) claim(ctx context.Context, running func(id string) (bool, error)) (complete *Status, _ error) {
	held, err := f.heldPlan(ctx, running)
	if err != nil {
		return nil, err
	}
	var r round
	err = f.withDatasets(ctx, func(open *openRound) error {
		r = open.round
		if open.committed {
			complete = &Status{Job: f.id, Dir: f.Dir, Phase: phaseStage}
		} else if f.Rewrite != "" && open.found != f.listed {
			return fault.Usagef("another run has written to %s while it was listed; run the command again", f.Dir)
		}
		return nil
	})
	if complete != nil || err != nil {
		return complete, err
	}
	if held == nil || held.id != f.id {
		if err := f.takeOver(ctx, held); err != nil {
			return nil, err
		}
	}
	outputs, err := f.datasets()
	for _, out := range outputs {
		err = errors.Join(err, makeStateFolder(out.Name))
	}
	if err != nil {
		return nil, err
	}
	return nil, f.writeState(ctx, f.roundName(), r)
}

// check refuses to commit the files of r if the datasets are no longer as it found them.
func (r round) check(now round, outputs []job.DatasetOutput) error {
	for i, base := range r.Bases {
		name := outputs[i].Name
		switch {
		case now.Bases[i].ID != base.ID:
			return fault.Usagef("another run has written to %s since the job began; the same command starts the job over", name)
		case now.Bases[i].Commit != base.Commit:
			return fault.Usagef("some files were deleted from %s before their commit; the same command starts the job over", name)
		}
	}
	return nil
}

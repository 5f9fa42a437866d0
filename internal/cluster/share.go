package cluster

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/job"
	"github.com/weir-streams/weir/internal/lake"
	"github.com/weir-streams/weir/internal/store"
	"github.com/weir-streams/weir/internal/whole"
)

// A share is the receipt of a piece that has staged its files, or surveyed their columns. Of several
// attempts, the first to store one wins. Its fields are a stored format, under the plan's version.
type share struct {
	Read     int64 `json:"read"` // records, rejected ones included
	Rejected int64 `json:"rejected"`
	Written  int64 `json:"written"` // to the main output

	// These two have an element for each dataset, unless they are absent.
	Files   [][]catalog.Staged `json:"files,omitempty"`
	Columns []json.RawMessage  `json:"columns,omitempty"`

	Rejects []catalog.Staged `json:"rejects,omitempty"` // beside the main output's files
	Notes   []string         `json:"notes,omitempty"`

	Partials []partial `json:"partials,omitempty"`
}

func (s *share) tally(bytes int64) Tally {
	t := Tally{Pieces: 1, Bytes: bytes, Records: s.Read, Rejects: s.Rejected, Written: s.Written}
	if len(s.Files) > 0 {
		t.Files = int64(len(s.Files[0]))
	}
	return t
}

// staged returns all that s has staged in one of the datasets.
func (s *share) staged(output int) []catalog.Staged {
	if output >= len(s.Files) {
		return nil
	} else if output == 0 {
		return slices.Concat(s.Files[0], s.Rejects)
	}
	return s.Files[output]
}

// A staging is an assignment within a round.
type staging struct {
	assignment
	round   round
	outputs []job.DatasetOutput

	plans    []*whole.Plan // of the programs, which write the first of the outputs
	division *division     // nil in the first pass
}

func newStaging(ctx context.Context, a assignment) (s staging, err error) {
	s.assignment, s.plans = a, a.job.Plans()
	s.outputs, err = a.job.Datasets(a.folder.Rewrite != "")
	if err != nil {
		return s, err
	}
	s.round, err = a.folder.readRound(ctx)
	if err == nil && len(s.round.Bases) != len(s.outputs) {
		err = fault.Usagef("%s is damaged; run the command again", statePath(a.folder.Dir, a.folder.roundName()))
	}
	return s, err
}

func (s staging) shareName(phase string, piece int) string {
	if followsFirstPass(phase) {
		return s.laterName(phase + "-" + number(piece))
	}
	return s.round.stateName(s.folder, phase+"-"+number(piece))
}

// stagePiece stages the files of a piece, unless that has been done.
func stagePiece(ctx context.Context, a assignment) (Tally, error) {
	s, err := newPass(ctx, a)
	if err != nil {
		return Tally{}, err
	}
	return s.once(ctx, s.pass().stage, func() (*share, error) {
		columns, err := s.settledColumns(ctx)
		if err != nil {
			return nil, err
		}
		made, err := s.run(ctx, columns, false)
		if err != nil {
			return nil, err
		}
		for i, out := range s.outputs {
			if s.waits(i) && !bytes.Equal(made.Columns[i], columns[i]) {
				return nil, errors.Join(errUnsteady(out.Name), s.discard(ctx, made))
			}
		}
		if s.piece > 0 {
			made.Columns = nil // all have the same
		}
		return made, nil
	})
}

func errUnsteady(name string) error {
	return fault.Usagef("%s: the results have other keys or types than when their columns were found, as they may if the program uses now; "+
		"--out-schema fixes the columns", name)
}

// once counts the piece's share of a phase. Unless there is one, it first stores what work gives.
func (s staging) once(ctx context.Context, at step, work func() (*share, error)) (Tally, error) {
	if s.piece < 0 || s.piece >= at.pieces {
		return Tally{}, fault.Usagef("the plan has no piece %d", s.piece)
	}
	size, err := s.bytesOf(at, s.piece)
	if err != nil {
		return Tally{}, err
	}
	stored, err := s.readShare(ctx, at.phase, s.piece)
	if err == nil {
		err = s.dropIfUnusable(ctx, at.phase, stored)
	}
	if errors.Is(err, fs.ErrNotExist) {
		stored, err = work()
		if err == nil {
			stored, err = s.offer(ctx, at.phase, stored)
		}
	}
	if err != nil {
		return Tally{}, err
	}
	return stored.tally(size), nil
}

// offer stores made, unless another attempt has been first, and returns the share that counts. After an
// error made may have been stored, so its files are left for the commit to take or to clear.
func (s staging) offer(ctx context.Context, phase string, made *share) (*share, error) {
	text, err := json.Marshal(made)
	if err != nil {
		return nil, err
	}
	name := statePath(s.folder.Dir, s.shareName(phase, s.piece))
	if _, err := s.folder.store.PutIf(ctx, name, text, ""); !errors.Is(err, store.ErrConflict) {
		return made, err
	}
	first, err := readAll(ctx, s.folder.store, name)
	if err != nil || bytes.Equal(first, text) {
		return made, err
	}
	if err := s.discard(ctx, made); err != nil {
		return nil, err
	}
	return s.readShare(ctx, phase, s.piece)
}

func (s staging) discard(ctx context.Context, made *share) (err error) {
	for i, out := range s.outputs {
		err = errors.Join(err, lake.Discard(ctx, s.folder.store, out.Name, made.staged(i)))
	}
	return errors.Join(err, s.removePartials(ctx, made.Partials))
}

// readShare fails with fs.ErrNotExist if the piece is not done. It removes a share whose files have gone.
func (s staging) readShare(ctx context.Context, phase string, piece int) (*share, error) {
	var stored share
	name := s.shareName(phase, piece)
	if err := s.folder.readState(ctx, name, &stored); err != nil {
		return nil, err
	}
	if len(stored.Files) > len(s.outputs) || len(stored.Columns) > len(s.outputs) || slices.ContainsFunc(stored.Partials, s.malformed) {
		return nil, fault.Usagef("%s is damaged; remove it, and run the command again", statePath(s.folder.Dir, name))
	}
	for i, out := range s.outputs {
		if lake.Lost(ctx, s.folder.store, out.Name, stored.staged(i)) {
			return nil, errors.Join(fs.ErrNotExist, s.folder.store.Remove(ctx, statePath(s.folder.Dir, name)))
		}
	}
	return &stored, nil
}

// run runs the job on the piece. The tables start with the given columns, one element for each dataset.
func (s staging) run(ctx context.Context, columns []json.RawMessage, survey bool) (*share, error) {
	f, j, setup := s.folder, s.job, s.setup
	setup.Hash, setup.Stages = true, map[string]*lake.Stage{}
	for i, out := range s.outputs {
		setup.Stages[out.Name] = lake.NewStage(f.store, out.Name, lake.Share{Base: s.round.Bases[i], Number: s.piece, Columns: columns[i], Survey: survey})
	}
	var rejects *lake.SideFile
	rejectsName := s.rejectsName(s.piece)
	if f.keepsRejects() {
		j.Definition.Rejects = f.path(rejectsName)
		setup.Create = func(ctx context.Context, _ string) (_ store.Output, err error) {
			if survey || s.division != nil {
				return discarded{}, nil
			}
			rejects, err = lake.NewSideFile(ctx, f.store, f.Dir, rejectsName)
			if err != nil {
				return nil, err
			}
			return rejects, nil
		}
	}
	notes := recordWarnings(&setup)
	result, partials, err := s.runJob(ctx, j, setup, survey)
	if err != nil {
		return nil, err
	}

	made := &share{Read: result.Records, Rejected: result.Rejects, Written: result.Output.Records, Notes: notes(), Partials: partials}
	for _, out := range s.outputs {
		stage := setup.Stages[out.Name]
		made.Files, made.Columns = append(made.Files, stage.Batch().Files), append(made.Columns, stage.Columns())
	}
	if rejects == nil {
		return made, nil
	}
	staged := []catalog.Staged{{File: describe(rejectsName, *result.RejectsOutput), Ticket: rejects.Ticket}}
	if result.Rejects == 0 {
		return made, lake.Discard(ctx, f.store, f.Dir, staged)
	}
	made.Rejects = staged
	return made, nil
}

// rejectsName has the number of the commit too, unless that is the first.
func (s staging) rejectsName(piece int) string {
	if last := s.round.Bases[0].Commit; last > 0 {
		return rejectsName(&s.folder.Task, fmt.Sprintf("%06d_%s", last+1, number(piece)))
	}
	return rejectsName(&s.folder.Task, number(piece))
}

package cluster

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/lake"
	"github.com/weir-streams/weir/internal/store"
)

// claimForParts is claim for a plan that publishes a part for each piece.
func (f folder) claimForParts(ctx context.Context, running func(id string) (bool, error)) (*Status, error) {
	listing, err := catalog.List(ctx, f.store, f.Dir)
	if err != nil {
		return nil, err
	}
	stored, _, err := catalog.ReadDataset(ctx, f.store, f.Dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	} else if err == nil && stored.ID != "" && stored.Job == "" {
		return nil, fault.Usagef("%s already holds a dataset; add to it with --append, or use --replace", f.Dir)
	} else if err == nil && stored.ID != "" && stored.Job != f.id {
		return nil, f.foreign(catalog.Name)
	}
	var faults []catalog.Fault
	_, committed := listing[catalog.Name]
	if committed {
		m, err := catalog.Read(ctx, f.store, f.path(catalog.Name))
		switch {
		case err != nil:
			return nil, err
		case m.Job != f.id:
			return nil, f.foreign(catalog.Name)
		}
		faults = m.Compare(listing)
		if faults == nil {
			_, rejects := catalog.Total(m.Rejects)
			return &Status{Job: f.id, Dir: f.Dir, Pieces: len(m.Parts), Done: Tally{Written: m.Records, Rejects: rejects}}, nil
		}
	}
	held, err := f.heldPlan(ctx, running) // before any advice to empty the folder
	if err != nil {
		return nil, err
	}
	if committed && held == nil {
		return nil, fault.Usagef("%s: %s, and without %s the result cannot be mended; empty the folder or name another",
			f.path(faults[0].Name), faults[0].Problem, f.path(stateFolder))
	}
	ours, own := held != nil && held.id == f.id, f.ownNames()
	for _, name := range slices.Sorted(maps.Keys(listing)) {
		due := own[strings.TrimSuffix(name, unfinished)]
		if due && !ours || !due && strings.HasPrefix(name, catalog.PartPrefix) {
			return nil, f.foreign(name)
		}
	}
	if ours {
		return nil, f.reopen(ctx, committed, stored)
	}
	return nil, f.takeOver(ctx, held)
}

// reopen removes the manifests that the folder has, since parts were taken away to be made again.
func (f folder) reopen(ctx context.Context, committed bool, stored *catalog.Dataset) error {
	var names []string
	if committed {
		names = append(names, catalog.Name)
	}
	if stored != nil {
		names = append(names, catalog.IntentPath(stored.Commit))
		for _, list := range stored.Lists {
			names = append(names, list.Path())
		}
		names = append(names, catalog.DatasetName)
	}
	for _, name := range names {
		if err := f.store.Remove(ctx, f.path(name)); err != nil {
			return err
		}
	}
	return nil
}

func (f folder) foreign(name string) error {
	return fault.Usagef("%s is from another job (its program, flags or inputs differ); empty the folder or name another", f.path(name))
}

// ownNames returns the name of every part and rejects file that the job may write.
func (f folder) ownNames() map[string]bool {
	names := map[string]bool{}
	for piece := range f.Pieces {
		names[partName(&f.Task, piece)] = true
		if f.Task.Rejects != "" {
			names[rejectsName(&f.Task, number(piece))] = true
		}
	}
	return names
}

func commitParts(ctx context.Context, a assignment) (*sequel, error) {
	return nil, a.folder.commit(ctx)
}

// commit writes both manifests, once every piece is done. It may be repeated.
func (f folder) commit(ctx context.Context) error {
	receipts := make([]*receipt, len(f.Pieces))
	err := each(ctx, len(receipts), func(ctx context.Context, piece int) (err error) {
		receipts[piece], err = f.published(ctx, piece)
		if err == nil && receipts[piece] == nil {
			err = fault.Usagef("%s has gone; run the job again", f.path(partName(&f.Task, piece)))
		}
		return err
	})
	if err != nil {
		return err
	}
	m := &catalog.Manifest{Version: catalog.Version, Job: f.id, Program: f.Task.Program, Lines: !f.Task.RawOutput}
	var notes noteCounts
	for _, r := range receipts {
		notes.add(r.Notes)
		m.Parts = append(m.Parts, r.Part)
		if r.Rejects.Records > 0 {
			m.Rejects = append(m.Rejects, r.Rejects)
		}
	}
	m.Size, m.Records = catalog.Total(m.Parts)

	listing, err := f.sweep(ctx)
	if err != nil {
		return err
	}
	if faults := m.Compare(listing); faults != nil {
		return f.foreign(faults[0].Name)
	}
	if err := f.keepNotes(ctx, notes); err != nil {
		return err
	}
	if err := f.declareDataset(ctx, m); err != nil {
		return err
	}
	return m.Write(ctx, f.store, f.Dir)
}

// declareDataset makes the parts a dataset, where they are.
func (f folder) declareDataset(ctx context.Context, m *catalog.Manifest) (err error) {
	// Only the tidying up of an earlier attempt may have failed, as for a worker that may not delete.
	if stored, _, err := catalog.ReadDataset(ctx, f.store, f.Dir); err == nil && stored.Job == f.id {
		return nil
	}
	d, err := lake.Open(ctx, f.store, f.Dir, lake.Options{ClusterJob: true})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, d.Close(ctx)) }()
	if d.HasRun(f.id) { // Open has completed an earlier attempt
		return nil
	}
	if _, err := d.Begin(ctx, lake.Create); err != nil {
		return err
	}
	change := lake.ChangeOfJob(d, m)
	change.Run = f.id
	return lake.Commit(ctx, change)
}

// sweep discards what dead workers had begun to write, and lists what remains.
func (f folder) sweep(ctx context.Context) (catalog.Listing, error) {
	own := f.ownNames()
	if store.KindOf(f.Dir) == store.S3 {
		// No reader sees an open upload, so a worker that may not list them can still commit.
		_ = f.store.AbortUploads(ctx, f.Dir, func(name string) bool { return own[name] || f.ownsState(name) })
	}
	listing, err := catalog.List(ctx, f.store, f.Dir)
	for name := range listing {
		if target, ok := strings.CutSuffix(name, unfinished); ok && own[target] {
			delete(listing, name)
			err = errors.Join(err, f.store.Remove(ctx, f.path(name)))
		}
	}
	return listing, err
}

package lake

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"math"
	"path"
	"path/filepath"
	"strings"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/option"
	"github.com/weir-streams/weir/internal/progress"
	"github.com/weir-streams/weir/internal/store"
)

// An ingestion is a run under --append --resume, which takes only the inputs that are new to its dataset.
type ingestion struct {
	dataset *Dataset
	options *SinkOptions

	record  *taken          // with the inputs of this run
	fresh   []input.Request // what no earlier run has committed
	skipped bool            // an earlier run has committed some of the inputs
	learned bool            // only a manifest of version 2 knew that of some, and not by their names
}

// takeInputs holds the run's inputs against the dataset's record, and adds them to it.
func (t *ingestion) takeInputs(ctx context.Context) (err error) {
	d, id := t.dataset, t.options.Identity
	t.record, err = readTaken(ctx, d)
	if err != nil {
		return err
	}
	runs, err := d.runs(ctx)
	if err != nil {
		return err
	}
	committed, _, err := id.committedByVersion2(ctx, runs)
	if err != nil {
		return err
	}
	places, programs, sources := places{}, shortHash(id.Programs, 6), map[string]bool{}
	earlier := maps.Clone(t.record.Files)
	err = id.eachInput(ctx, func(f *input.File) error {
		place := places.of(f)
		key, version := shortHash(place, 15), shortHash(f.Version, 6)
		file, known := earlier[key]
		switch {
		case known && file.Version != version:
			return fault.Usagef("%s has changed since %s took it, and to take it again would add its records twice; "+
				"move it away from the inputs, or use %v for files that grow", f.Label, d.name, option.Follow)
		case known && file.Programs != programs:
			return fault.Usagef("%s took %s by another program, or with other variables; move the file away from the inputs, "+
				"or leave out %v to add its records once more", d.name, f.Label, option.Resume)
		case f.Size == 0 || f.Index < committed && known:
			t.skipped = t.skipped || known
			return nil
		}
		wanted := input.Range{Start: f.Start(), End: f.Start() + f.Share()}
		if f.Size < 0 {
			wanted.End = math.MaxInt64
		}
		file.Version, file.Programs = version, programs
		fresh := file.take(wanted)
		if f.Index < committed {
			fresh, t.learned = nil, true
		}
		t.add(f, fresh, wanted)
		t.record.Files[key] = file
		if len(fresh) == 0 {
			return nil
		}
		return t.checkSource(ctx, place, sources)
	})
	return err
}

// add asks for the ranges of f that are fresh, of those that were wanted.
func (t *ingestion) add(f *input.File, fresh []input.Range, wanted input.Range) {
	request := f.Request
	request.Size = max(f.Size, 0)
	if len(fresh) == 1 && fresh[0] == wanted {
		t.fresh = append(t.fresh, request)
		return
	}
	t.skipped = true
	for _, r := range fresh {
		request.Range = &r
		t.fresh = append(t.fresh, request)
	}
}

// checkSource refuses a new file of a dataset in which files have been replaced since an earlier run took
// some, since the new file may hold the same records. seen has the datasets that this run has looked at.
func (t *ingestion) checkSource(ctx context.Context, place string, seen map[string]bool) error {
	dir, base := path.Split(filepath.ToSlash(place))
	for strings.Contains(path.Base(dir), "=") {
		dir, _ = path.Split(strings.TrimSuffix(dir, "/"))
	}
	if seen[dir] || !catalog.IsPart(base) {
		return nil
	}
	seen[dir] = true
	m, _, err := catalog.ReadManifest(ctx, t.options.Store, dir)
	if err != nil {
		return nil //nolint:nilerr // then the file was not listed by a manifest
	}
	key := shortHash(dir, 15)
	if last, known := t.record.Sources[key]; known && m.Replaced > last {
		return fault.Usagef("files of the dataset %s have been replaced since %s took some, so its new files may hold the same records; "+
			"copy all of it with %v in place of these flags, or start again in an empty folder", store.Display(dir), t.dataset.name, option.Replace)
	}
	t.record.Sources[key] = m.Commit
	return nil
}

// take leaves the run only the inputs that no earlier one has committed, and reports whether none is left.
func (t *ingestion) take(ctx context.Context) (done bool, _ error) {
	switch err := t.takeInputs(ctx); {
	case err != nil:
		return false, err
	case t.skipped && len(t.fresh) == 0:
		return true, cmp.Or(t.checkLastPartitions(ctx), t.keepLearned(ctx))
	case t.skipped && !t.options.Main:
		return false, fault.Usagef("%s has the results of some of the inputs already; only a run whose main output is a dataset can leave those out", t.dataset.name)
	case t.skipped:
		if err := t.options.Identity.Inputs.Replace(ctx, t.fresh); err != nil {
			return false, err
		}
	}
	return false, t.dropOutdatedJournal(ctx)
}

// keepLearned commits the record of a run that has nothing to add, if the dataset does not have it yet.
func (t *ingestion) keepLearned(ctx context.Context) error {
	if !t.learned {
		return nil
	}
	d := t.dataset
	record, err := t.record.encode(d.state.Version, nil)
	if err != nil {
		return err
	}
	d.change = catalog.Change{Layout: d.state.Layout, Notes: map[string][]byte{catalog.NoteTaken: record}}
	return commitPlanned(ctx, d)
}

// checkLastPartitions refuses to call the work done if a partition that the last run wrote has been deleted by hand.
func (t *ingestion) checkLastPartitions(ctx context.Context) error {
	d := t.dataset
	if len(t.record.Partitions) == 0 || d.state.Shared || d.state.Replaced > t.record.Base+1 {
		return nil
	}
	for _, partition := range t.record.Partitions {
		gone, err := catalog.Gone(ctx, d.store, d.catalog.Dir(), partition)
		if err != nil {
			return err
		} else if gone {
			return fault.Usagef("%s has taken these inputs already, but its partition %s, which they went to, is gone; "+
				"put that back, or write it again with %v", d.name, partition, option.ReplaceWhere)
		}
	}
	return nil
}

// dropOutdatedJournal removes the checkpoint of a run that had other inputs. Files keep arriving for a job
// that ingests them, so the next run must not be refused for that. It starts over, and loses only time.
func (t *ingestion) dropOutdatedJournal(ctx context.Context) error {
	name := t.dataset.catalog.JournalName()
	text, _, err := t.options.Store.Get(ctx, name)
	if err != nil || !t.options.Main {
		return nil //nolint:nilerr // there is none, or whoever reads it next reports the error
	}
	sum := sha256.New()
	err = t.options.Identity.eachInput(ctx, func(f *input.File) error {
		f.Describe(sum)
		return nil
	})
	if at, parseErr := progress.ParsePosition(text); err != nil || parseErr != nil || at.Inputs == hex.EncodeToString(sum.Sum(nil)) {
		return err
	}
	return t.options.Store.Remove(ctx, name)
}

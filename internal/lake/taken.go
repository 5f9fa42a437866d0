package lake

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"maps"
	"math"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/option"
	"github.com/weir-streams/weir/internal/progress"
	"github.com/weir-streams/weir/internal/source"
	"github.com/weir-streams/weir/internal/store"
)

// takenVersion is the format of catalog.NoteTaken that is written, and the newest that is read.
const takenVersion = 1

// taken is the record of the input files that runs under --append --resume have committed. It holds hashes,
// so it is small and tells no names. Its fields are a stored format.
type taken struct {
	Version int `json:"version"`
	// Files has the inputs by their true paths.
	Files map[string]takenFile `json:"files"`
	// Sources has, for each input that is a dataset, its commit when files were last taken from it.
	Sources map[string]int64 `json:"sources,omitempty"`
	// Partitions are those that the last such run wrote to, in the commit after Base.
	Partitions []string `json:"partitions,omitempty"`
	Base       int64    `json:"base"`
}

type takenFile struct {
	Version  string `json:"v"`
	Programs string `json:"p"`
	// Ranges has the start and the end of each range of bytes that has been taken, in order.
	Ranges [][2]int64 `json:"r"`
}

func shortHash(text string, size int) string {
	sum := sha256.Sum256([]byte(text))
	return base64.RawURLEncoding.EncodeToString(sum[:size])
}

func readTaken(ctx context.Context, d *Dataset) (*taken, error) {
	t := &taken{Version: takenVersion, Files: map[string]takenFile{}, Sources: map[string]int64{}}
	text, err := d.base.Note(ctx, catalog.NoteTaken)
	if err != nil || text == nil {
		return t, err
	}
	switch err := json.Unmarshal(text, t); {
	case t.Version > takenVersion:
		return nil, catalog.Refusef("the record of the files that %s has taken needs a later release of weir", d.name)
	case err != nil || t.Files == nil || t.Sources == nil:
		return nil, catalog.Refusef("the record of the files that %s has taken is damaged", d.name)
	}
	return t, nil
}

// take adds a range to those of the file, and returns the parts of it that are new.
func (f *takenFile) take(r input.Range) (fresh []input.Range) {
	var apart [][2]int64
	joined, from := [2]int64{r.Start, r.End}, r.Start
	for _, old := range f.Ranges {
		if old[1] < r.Start || old[0] > r.End {
			apart = append(apart, old)
			continue
		}
		if from < old[0] {
			fresh = append(fresh, input.Range{Start: from, End: old[0]})
		}
		joined, from = [2]int64{min(joined[0], old[0]), max(joined[1], old[1])}, max(from, old[1])
	}
	if from < r.End {
		fresh = append(fresh, input.Range{Start: from, End: r.End})
	}
	f.Ranges = append(apart, joined)
	slices.SortFunc(f.Ranges, func(a, b [2]int64) int { return cmp.Compare(a[0], b[0]) })
	return fresh
}

// A taking is one run's share of its inputs.
type taking struct {
	record  *taken
	fresh   []input.Request // what no earlier run has committed
	skipped bool            // an earlier run has committed some of the inputs
}

// takeInputs holds the run's inputs against the dataset's record, and adds them to it.
func (s *Sink) takeInputs() (t taking, err error) {
	d, id := s.dataset, s.options.Identity
	t.record, err = readTaken(s.ctx, d)
	if err != nil {
		return t, err
	}
	committed, _, err := id.committedByVersion2(s.ctx, d.runs)
	if err != nil {
		return t, err
	}
	places, programs, sources := places{}, shortHash(id.Programs, 6), map[string]bool{}
	earlier := maps.Clone(t.record.Files)
	err = id.eachInput(s.ctx, func(f *input.File) error {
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
			fresh = nil
		}
		t.add(f, fresh, wanted)
		t.record.Files[key] = file
		if len(fresh) == 0 {
			return nil
		}
		return s.checkSource(t.record, place, sources)
	})
	return t, err
}

// add asks for the ranges of f that are fresh, of those that were wanted.
func (t *taking) add(f *input.File, fresh []input.Range, wanted input.Range) {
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
func (s *Sink) checkSource(record *taken, place string, seen map[string]bool) error {
	dir, base := path.Split(filepath.ToSlash(place))
	for strings.Contains(path.Base(dir), "=") {
		dir, _ = path.Split(strings.TrimSuffix(dir, "/"))
	}
	if seen[dir] || !catalog.IsPart(base) {
		return nil
	}
	seen[dir] = true
	m, _, err := catalog.ReadDataset(s.ctx, s.options.Store, dir)
	if err != nil {
		return nil //nolint:nilerr // then the file was not listed by a manifest
	}
	key := shortHash(dir, 15)
	if last, known := record.Sources[key]; known && m.Replaced > last {
		return fault.Usagef("files of the dataset %s have been replaced since %s took some, so its new files may hold the same records; "+
			"write all of it again with %v", store.Display(dir), s.dataset.name, option.Replace)
	}
	record.Sources[key] = m.Commit
	return nil
}

// take leaves the run only the inputs that no earlier one has committed, and reports whether none is left.
func (s *Sink) take() (done bool, _ error) {
	t, err := s.takeInputs()
	s.taken, s.group.skipped = t.record, t.skipped
	switch {
	case err != nil:
		return false, err
	case t.skipped && len(t.fresh) == 0:
		return true, s.checkLastPartitions()
	case t.skipped && !s.options.Main:
		return false, fault.Usagef("%s has the results of some of the inputs already; only a run whose main output is a dataset can leave those out", s.dataset.name)
	case t.skipped:
		if err := s.options.Identity.Inputs.Replace(s.ctx, t.fresh); err != nil {
			return false, err
		}
	}
	return false, s.dropOutdatedJournal()
}

// checkLastPartitions refuses to call the work done if a partition that the last run wrote has been deleted by hand.
func (s *Sink) checkLastPartitions() error {
	d := s.dataset
	if len(s.taken.Partitions) == 0 || d.state.Shared || d.state.Replaced > s.taken.Base+1 {
		return nil
	}
	for _, partition := range s.taken.Partitions {
		gone, err := catalog.Gone(s.ctx, d.store, d.catalog.Dir(), partition)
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
func (s *Sink) dropOutdatedJournal() error {
	name := s.dataset.JournalName()
	text, _, err := s.options.Store.Get(s.ctx, name)
	if err != nil || !s.options.Main {
		return nil //nolint:nilerr // there is none, or whoever reads it next reports the error
	}
	sum := sha256.New()
	err = s.options.Identity.eachInput(s.ctx, func(f *input.File) error {
		source.Describe(sum, f)
		return nil
	})
	if at, parseErr := progress.ParsePosition(text); err != nil || parseErr != nil || at.Inputs == hex.EncodeToString(sum.Sum(nil)) {
		return err
	}
	return s.options.Store.Remove(s.ctx, name)
}

// encode returns the record for the commit that follows base, and that has these files.
func (t *taken) encode(base int64, files []catalog.Staged) ([]byte, error) {
	t.Base, t.Partitions = base, nil
	for _, f := range files {
		t.Partitions = append(t.Partitions, f.Partition())
	}
	t.Partitions = slices.Compact(t.Partitions)
	return json.Marshal(t)
}

package lake

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"slices"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/input"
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
	if err != nil || len(text) == 0 {
		return t, err
	}
	switch err := json.Unmarshal(text, t); {
	case t.Version > takenVersion:
		return nil, fault.Usagef("the record of the files that %s has taken needs a later release of weir", d.name)
	case err != nil || t.Files == nil || t.Sources == nil:
		return nil, fault.Usagef("the record of the files that %s has taken is damaged", d.name)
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

// encode returns the record for the commit that follows base, and that has these files.
func (t *taken) encode(base int64, files []catalog.Staged) ([]byte, error) {
	t.Base, t.Partitions = base, nil
	for _, f := range files {
		t.Partitions = append(t.Partitions, f.Partition())
	}
	t.Partitions = slices.Compact(t.Partitions)
	return json.Marshal(t)
}

package delta

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/weir-streams/weir/internal/store"
)

// A logListing is what the log holds from some version on.
type logListing struct {
	commits     []int64            // in rising order
	checkpoints map[int64][]string // the files of one whole checkpoint for each version that has one
	last        int64              // the highest version of any of them; -1 if there is none
}

// list lists the log from a version on.
func (t *Table) list(ctx context.Context, from int64) (*logListing, error) {
	l := &logListing{checkpoints: map[int64][]string{}, last: -1}
	parts := map[string][]string{} // by version and number of parts
	prefix := t.logName("")
	note := func(name string) bool {
		l.add(name, name[len(prefix):], parts)
		return true // nothing is needed but the name
	}
	for _, err := range t.store.Scan(ctx, prefix, store.ScanOptions{After: prefix + versionName(from), Skip: note}) {
		if err != nil {
			return nil, err
		}
	}
	slices.Sort(l.commits)
	return l, nil
}

// add takes one name in the log.
func (l *logListing) add(name, base string, parts map[string][]string) {
	words := strings.Split(base, ".")
	version, err := strconv.ParseInt(words[0], 10, 64)
	if err != nil || len(words[0]) != versionDigits || len(words) < 2 {
		return
	}
	ending, isCheckpoint := words[len(words)-1], words[1] == "checkpoint"
	switch {
	case len(words) == 2 && ending == "json":
		l.commits = append(l.commits, version)
	case isCheckpoint && len(words) == 3 && ending == "parquet",
		isCheckpoint && len(words) == 4 && (ending == "parquet" || ending == "json"):
		l.checkpoints[version] = []string{name}
	case isCheckpoint && len(words) == 5 && ending == "parquet":
		set := words[0] + words[3]
		parts[set] = append(parts[set], name)
		if count, _ := strconv.Atoi(words[3]); count == len(parts[set]) { // a writer may have died before the last
			l.checkpoints[version] = parts[set]
		}
	case len(words) == 2 && ending == "crc": // which is written after its commit, and so shows that there is one
	default:
		return
	}
	l.last = max(l.last, version)
}

// checkpointFor returns the newest version, up to this one, that has a checkpoint, or -1.
func (l *logListing) checkpointFor(version int64) int64 {
	newest := int64(-1)
	for v := range l.checkpoints {
		if v <= version {
			newest = max(newest, v)
		}
	}
	return newest
}

// A hint is the content of _last_checkpoint.
type hint struct {
	Version int64 `json:"version"`
	Size    int64 `json:"size"`
}

// readHint returns the zero hint if the file is missing or torn.
func (t *Table) readHint(ctx context.Context) (h hint, _ error) {
	text, _, err := t.store.Get(ctx, t.logName(hintName))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return h, err
	}
	if json.Unmarshal(text, &h) != nil {
		return hint{}, nil //nolint:nilerr // the listing does without it
	}
	return h, nil
}

// listRecent lists the log from its last checkpoint on, or else all of it.
func (t *Table) listRecent(ctx context.Context) (*logListing, error) {
	h, err := t.readHint(ctx)
	if err != nil {
		return nil, err
	} else if h.Version <= 0 {
		return t.list(ctx, 0)
	}
	l, err := t.list(ctx, h.Version)
	switch {
	case err != nil || len(l.checkpoints) > 0:
		return l, err
	case l.last < h.Version:
		return nil, damaged(h.Version, errors.New(hintName+" names it, but it is missing"))
	}
	return t.list(ctx, 0)
}

// probeRecent is listRecent for a writer. A local folder can only be listed whole, which would make a commit
// cost more the longer the log is. So it asks for the versions after the last checkpoint by name, until it has
// missed as many in a row as lie between two checkpoints.
func (t *Table) probeRecent(ctx context.Context) (*logListing, error) {
	if store.KindOf(t.dir) != store.Local {
		return t.listRecent(ctx)
	}
	has := func(name string) bool {
		_, err := os.Lstat(name)
		return !errors.Is(err, fs.ErrNotExist) // whoever reads it reports any other error
	}
	h, err := t.readHint(ctx)
	if err != nil || !has(t.checkpointName(h.Version)) || !has(t.commitName(h.Version)) {
		return t.listRecent(ctx)
	}
	l := &logListing{checkpoints: map[int64][]string{h.Version: {t.checkpointName(h.Version)}}, last: h.Version}
	for version := h.Version + 1; version <= l.last+checkpointInterval; version++ {
		if has(t.commitName(version)) {
			l.commits, l.last = append(l.commits, version), version
		}
	}
	return l, nil
}

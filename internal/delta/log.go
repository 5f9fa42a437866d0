// Package delta reads and writes the log of a Delta Lake table.
//
// The log is the folder _delta_log. Each commit is a file of actions, named by its version, and now and
// then a checkpoint sums up all commits so far. A [Snapshot] is the table at one version: the newest
// checkpoint before it, which stays in its files, and the commits since, which are in memory. [Catalog]
// adds commits.
//
// The rules are those of PROTOCOL.md in the repository delta-io/delta.
package delta

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/scan"
	"github.com/weir-streams/weir/internal/store"
	"github.com/weir-streams/weir/stream"
)

const (
	// LogFolder is the folder that makes its parent a table.
	LogFolder = "_delta_log"
	hintName  = "_last_checkpoint"

	versionDigits = 20
	// requestsAtOnce is how many small files of a table are read or looked up at a time.
	requestsAtOnce = 16
)

// A Table is the folder of a Delta table. It holds nothing open, and is safe for concurrent use.
type Table struct {
	store *store.Store
	dir   string // empty, or ending in a separator
}

// NewTable returns the table in the folder dir. It reads nothing.
func NewTable(s *store.Store, dir string) *Table {
	if dir != "" && !strings.HasSuffix(dir, "/") {
		dir = catalog.Prefix(dir)
	}
	return &Table{store: s, dir: dir}
}

func (t *Table) logName(base string) string { return t.dir + LogFolder + "/" + base }

func versionName(version int64) string { return fmt.Sprintf("%0*d", versionDigits, version) }

func (t *Table) commitName(version int64) string { return t.logName(versionName(version) + ".json") }

// damaged returns the error for a log that cannot give a version.
func damaged(version int64, cause error) error {
	return fmt.Errorf("version %d of its Delta log cannot be read: %w", version, cause)
}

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

// A commit is the actions of one version.
type commit struct {
	version  int64
	info     commitInfo
	protocol *protocol
	metadata *metadata
	txns     []*txn
	adds     []*fileAction
	removes  []*fileAction
}

func (c *commit) take(a action) error {
	if a.CommitInfo != nil {
		c.info = *a.CommitInfo
	}
	c.protocol, c.metadata = cmp.Or(a.Protocol, c.protocol), cmp.Or(a.Metadata, c.metadata)
	if a.Txn != nil {
		c.txns = append(c.txns, a.Txn)
	}
	if a.Add != nil {
		c.adds = append(c.adds, a.Add)
	}
	if a.Remove != nil {
		c.removes = append(c.removes, a.Remove)
	}
	return nil
}

// readCommit fails with fs.ErrNotExist if the log has no such version.
func (t *Table) readCommit(ctx context.Context, version int64) (*commit, error) {
	c := &commit{version: version}
	if err := t.readJSON(ctx, t.commitName(version), decoding(c.take)); err != nil {
		return nil, damaged(version, err)
	}
	return c, nil
}

// readCommits returns the commits from first to last, in order.
func (t *Table) readCommits(ctx context.Context, first, last int64) ([]*commit, error) {
	versions := func(_ context.Context, emit func(int64) error) (err error) {
		for v := first; v <= last && err == nil; v++ {
			err = emit(v)
		}
		return err
	}
	commits := stream.ParallelMap(versions, requestsAtOnce, func(ctx context.Context, version int64) (*commit, error) {
		c, err := t.readCommit(ctx, version)
		if errors.Is(err, fs.ErrNotExist) {
			err = damaged(version, errors.New("its commit is missing"))
		}
		return c, err
	})
	return stream.Collect(ctx, commits, math.MaxInt)
}

// decoding returns a visitor of rows that gives their actions to take.
func decoding(take func(action) error) func(value.Value) error {
	var arena value.Arena
	return func(row value.Value) error {
		arena.Reset()
		a, err := decodeAction(&arena, row)
		if err != nil {
			return err
		}
		return take(a)
	}
}

// readJSON gives visit each line of a file, as a value that lasts until visit returns.
func (t *Table) readJSON(ctx context.Context, name string, visit func(value.Value) error) error {
	text, err := t.readWhole(ctx, name)
	if err != nil {
		return err
	}
	var scanner scan.Scanner
	var batch scan.Batch
	scanner.Reset(text)
	for empty := true; ; empty = false {
		switch err := scanner.Scan(&batch); {
		case errors.Is(err, io.EOF) && empty:
			return errors.New("the file is empty")
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		}
		for i := range batch.Records {
			if err := visit(value.Record(&batch, i)); err != nil {
				return err
			}
		}
	}
}

func (t *Table) readWhole(ctx context.Context, name string) ([]byte, error) {
	in, err := t.store.Open(ctx, name, store.Range{})
	if err != nil {
		return nil, err
	}
	defer in.Close()
	if in.Size < 0 || in.Size > scan.MaxText {
		return nil, fmt.Errorf("%s is not a file of under 2 GiB", store.Display(name))
	}
	text := make([]byte, in.Size)
	_, err = io.ReadFull(in, text)
	return text, err
}

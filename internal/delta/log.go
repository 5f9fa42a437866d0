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
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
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

// checkpointName returns that of the classic kind, which is the one that weir writes.
func (t *Table) checkpointName(version int64) string {
	return t.logName(versionName(version) + ".checkpoint.parquet")
}

// damaged returns the error for a log that cannot give a version.
func damaged(version int64, cause error) error {
	return fmt.Errorf("version %d of its Delta log cannot be read: %w", version, cause)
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

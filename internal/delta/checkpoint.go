package delta

import (
	"context"
	"io"
	"path"
	"strings"

	"github.com/weir-streams/weir/internal/format/parquet"
	"github.com/weir-streams/weir/internal/jq/reach"
	"github.com/weir-streams/weir/internal/jq/value"
)

// smallFile is the size up to which it is quicker to fetch a whole file than the columns that are needed.
const smallFile = 4 << 20

// A checkpoint is the files that hold the state of a table at one version. The protocol has three
// kinds: one Parquet file, several, or one of Parquet or JSON that names sidecars.
type checkpoint struct {
	version int64    // -1 if there is none
	files   []string // sidecars included
}

// startFrom makes s, which is new, the table at a checkpoint. It reads no file actions.
func (s *Snapshot) startFrom(ctx context.Context, version int64, files []string) error {
	s.checkpoint = checkpoint{version, files}
	settings := &commit{version: version}
	for _, name := range files {
		err := s.table.readRows(ctx, name, members("protocol", "metaData", "txn", "sidecar"), decoding(func(a action) error {
			if a.Sidecar != nil { // which may be named by a whole URI, but always lies in this folder
				s.checkpoint.files = append(s.checkpoint.files, s.table.logName("_sidecars/"+path.Base(unescapePath(a.Sidecar.Path))))
			}
			return settings.take(a)
		}))
		if err != nil {
			return err
		}
	}
	s.takeSettings(settings)
	return nil
}

// members returns the set of all that lies under some members of an object.
func members(names ...string) (set *reach.Set) {
	for _, name := range names {
		set = reach.Union(set, reach.Member(name, reach.All()))
	}
	return set
}

// A checkpointQuery says which file actions of a checkpoint are wanted. Others may come too.
type checkpointQuery struct {
	removals bool // in place of additions
	stats    bool // of the additions, and their tags
}

func (q checkpointQuery) needs() *reach.Set {
	shared := members("path", "partitionValues", "size", "deletionVector")
	switch {
	case q.removals: // without the partition, which delta-rs writes wrongly where it is null
		return reach.Member("remove", members("path", "size", "deletionVector", "deletionTimestamp"))
	case q.stats:
		return reach.Member("add", reach.Union(shared, members("modificationTime", "stats", "stats_parsed", "tags")))
	}
	return reach.Member("add", reach.Union(shared, members("modificationTime")))
}

// readCheckpoint gives visit the file actions of the checkpoint of s. It returns visit's error as it is.
func (s *Snapshot) readCheckpoint(ctx context.Context, q checkpointQuery, visit func(action) error) (visitErr error) {
	decode := decoding(func(a action) error {
		visitErr = visit(a)
		return visitErr
	})
	for _, name := range s.checkpoint.files {
		err := s.table.readRows(ctx, name, q.needs(), decode)
		if visitErr != nil {
			return visitErr
		} else if err != nil {
			return damaged(s.checkpoint.version, err)
		}
	}
	return nil
}

// lookUp returns what lies at a path of keys in v, or null.
func lookUp(arena *value.Arena, v value.Value, keys ...string) value.Value {
	for _, key := range keys {
		if v.Kind() != value.KindObject {
			return value.Value{}
		}
		v, _ = arena.Get(v, key)
	}
	return v
}

// readRows gives visit each row of one file of a checkpoint, with at least the parts that are needed.
func (t *Table) readRows(ctx context.Context, name string, needs *reach.Set, visit func(value.Value) error) error {
	if strings.HasSuffix(name, ".json") {
		return t.readJSON(ctx, name, visit)
	}
	return t.store.WithOffsets(ctx, name, smallFile, func(source io.ReaderAt, size int64) error {
		return parquet.ReadRows(ctx, source, size, needs, visit)
	})
}

package delta

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/shape"
	"github.com/weir-streams/weir/internal/store"
	"github.com/weir-streams/weir/internal/view"
	"github.com/weir-streams/weir/stream"
)

// The settings of a table that are weir's own, and the prefix of the txn actions that are.
const (
	programSetting  = "weir.partitionBy"
	compressSetting = "weir.compress"
	levelSetting    = "weir.level"
	notesApp        = "weir-"
)

// A base is a Snapshot as a catalog.Snapshot, for a commit to follow.
type base struct {
	*Snapshot
	name  string // of the table, for messages
	state catalog.State
}

func (c *Catalog) failure(err error) error { return fmt.Errorf("%s: %w", c.name, err) }

func (c *Catalog) base(ctx context.Context, s *Snapshot) (catalog.Snapshot, error) {
	b := &base{Snapshot: s, name: c.name, state: catalog.State{Empty: true, Version: s.version, Replaced: -2, Shared: true}}
	b.state.Layout = catalog.Layout{Format: "parquet", Delta: true}
	if s.metadata == nil {
		return b, nil
	}
	var err error
	b.state.Empty, err = s.isEmpty(ctx)
	if err != nil {
		return nil, c.failure(err)
	}
	b.state.Exists = true
	b.state.ID = fmt.Sprintf("%.16x", sha256.Sum256([]byte(s.metadata.ID+s.metadata.SchemaString)))
	recent := s.tail
	if len(recent) == 0 && s.noteNumber(catalog.NoteRuns) != 0 { // a repeat asks what the last commit did
		if last, err := s.table.readCommit(ctx, s.version); err == nil {
			recent = []*commit{last}
		}
	}
	for _, commit := range recent {
		if len(commit.removes) > 0 {
			b.state.Replaced = commit.version
		}
	}
	layout, settings := &b.state.Layout, s.metadata.Configuration
	layout.Program, layout.Compress = settings[programSetting], settings[compressSetting]
	layout.Level, _ = strconv.Atoi(settings[levelSetting])
	for _, key := range s.schema.keys {
		spelled, _, _ := strings.Cut(folderOf(view.Field{Name: key.Name, JSON: "null"}), "=")
		layout.Keys = append(layout.Keys, spelled)
	}
	layout.Columns, err = json.Marshal(shape.Of(s.schema.rowType()))
	return b, err
}

// Peek blocks until it has read the last commit of the table called name, and changes nothing.
func Peek(ctx context.Context, s *store.Store, name string) (catalog.Snapshot, error) {
	c := NewCatalog(s, name, catalog.Options{})
	latest, err := c.table.latestOrEmpty(ctx)
	if err != nil {
		return nil, c.failure(err)
	}
	return c.base(ctx, latest)
}

// CatchUp returns the table as it is now, in place of a Snapshot that c has given. It returns that Snapshot if the
// columns have changed since, or the note with this key, so that Commit finds the conflict.
func (c *Catalog) CatchUp(ctx context.Context, from catalog.Snapshot, key string) (catalog.Snapshot, error) {
	b := from.(*base)
	s, err := b.Refreshed(ctx)
	if err != nil {
		return nil, c.failure(err)
	}
	now, err := c.base(ctx, s)
	if err != nil || now.State().ID != b.state.ID || s.noteNumber(key) != b.noteNumber(key) {
		return from, err
	}
	return now, nil
}

var errEnough = errors.New("the search has its answer")

func (s *Snapshot) isEmpty(ctx context.Context) (bool, error) {
	if len(s.tail) > 0 && len(s.tail[len(s.tail)-1].adds) > 0 {
		return false, nil
	}
	err := s.eachLive(ctx, checkpointQuery{}, func(*fileAction) error { return errEnough })
	if errors.Is(err, errEnough) {
		return false, nil
	}
	return err == nil, err
}

// State implements catalog.Snapshot.
func (b *base) State() catalog.State { return b.state }

// Permits implements catalog.Snapshot.
func (b *base) Permits(removal bool) error {
	if !b.state.Exists {
		return nil
	}
	if err := b.checkWritable(removal); err != nil {
		return fmt.Errorf("%s: %w", b.name, err)
	}
	return nil
}

// Files implements catalog.Snapshot.
func (b *base) Files(partitions []string) stream.Stream[catalog.File] {
	return func(ctx context.Context, emit func(catalog.File) error) error {
		if !b.state.Exists {
			return nil
		}
		wanted := slices.Sorted(slices.Values(partitions))
		files, err := b.liveFiles(ctx, true, func(f liveFile) bool {
			_, found := slices.BinarySearch(wanted, f.partition.folders)
			return found || partitions == nil
		})
		if err != nil {
			return fmt.Errorf("%s: %w", b.name, err)
		}
		return stream.Map(stream.Of(files...), func(f liveFile) (catalog.File, error) {
			file, err := b.describe(ctx, f)
			if err != nil {
				err = fmt.Errorf("%s: %w", b.name, err)
			}
			return file, err
		})(ctx, emit)
	}
}

// describe returns a file as package lake knows it. Its Records are those that are not deleted.
func (s *Snapshot) describe(ctx context.Context, f liveFile) (file catalog.File, err error) {
	name, within, err := s.table.locate(f.Path)
	if err != nil {
		return file, err
	} else if !within {
		return file, fault.Usagef("its file %s lies outside its folder, so weir can only add rows to it", f.Path)
	}
	v, err := s.viewOf(f)
	if err != nil {
		return file, err
	}
	file = catalog.File{Name: name[len(s.table.dir):], Size: f.Size, Unlined: true, Keys: f.partition.folders, View: &v}
	rows, known := storedRows(f.Stats)
	if !known {
		footer, err := s.table.readFooter(ctx, name)
		if err != nil {
			return file, err
		}
		rows = footer.NumRows
	}
	file.Records = rows
	if v.Deletions != nil {
		file.Records -= v.Deletions.Count
	}
	return file, nil
}

func noteFile(key string, number int64) string {
	return fmt.Sprintf("%s%d-%s", notePrefix, number, key)
}

// noteNumber returns the number of the file that holds a note, or 0 if there is no such note.
func (s *Snapshot) noteNumber(key string) int64 {
	if x := s.txns[notesApp+key]; x != nil {
		return x.Version
	}
	return 0
}

// NoteKeys returns the keys of the notes that a Snapshot of a table has, in order.
func NoteKeys(of catalog.Snapshot) (keys []string) {
	for app, x := range of.(*base).txns {
		if key, isNote := strings.CutPrefix(app, notesApp); isNote && x.Version != 0 {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

// Note implements catalog.Snapshot. A txn action holds only a number, but unlike all else that could be
// put in the log, it outlives the checkpoints, compactions and vacuums of other engines.
func (b *base) Note(ctx context.Context, key string) ([]byte, error) {
	number := b.noteNumber(key)
	if number == 0 {
		return nil, nil
	}
	name := b.table.own(noteFile(key, number))
	note, _, err := b.table.store.Get(ctx, name)
	if errors.Is(err, fs.ErrNotExist) {
		if now, err := b.table.Latest(ctx); err == nil && now.noteNumber(key) != number {
			return nil, fmt.Errorf("%s: %w", b.name, catalog.ErrConflict)
		}
		return nil, fault.Usagef("%s has lost the file %s, which says what earlier runs have added to it; restore that, or write a new table",
			b.name, name[len(b.table.dir):])
	}
	return note, err
}

package catalog

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/store"
	"github.com/weir-streams/weir/internal/view"
	"github.com/weir-streams/weir/stream"
)

// Snapshot returns the contents as a writer sees them.
func (c *Contents) Snapshot() Snapshot { return &folderSnapshot{contents: c} }

// A folderSnapshot is the Snapshot of a Folder.
type folderSnapshot struct {
	contents *Contents
	lost     []FileList // of the manifest, which are not there
}

func (s *folderSnapshot) State() State {
	m := s.contents.Manifest
	return State{
		Exists: m.ID != "" || m.Files > 0, Empty: m.Files == 0, Files: m.Files,
		Version: m.Commit, Replaced: m.Replaced, ID: m.ID, Next: m.Next, Layout: m.Layout,
	}
}

// Files leaves out the partitions that have expired. It gives a file that is missing, so that a commit can remove it.
func (s *folderSnapshot) Files(partitions []string) stream.Stream[File] {
	partitions = slices.Sorted(slices.Values(partitions))
	within := ""
	if len(partitions) > 0 {
		within = commonPrefix(partitions[0], partitions[len(partitions)-1])
	}
	return func(ctx context.Context, emit func(File) error) error {
		_, _, err := s.contents.compare(ctx, within, func(f Found, _ string) error {
			if _, wanted := slices.BinarySearch(partitions, f.File.Partition()); wanted || len(partitions) == 0 {
				return emit(f.File)
			}
			return nil
		})
		return err
	}
}

func (s *folderSnapshot) Note(ctx context.Context, key string) ([]byte, error) {
	switch m := s.contents.Manifest; {
	case key == NotePosition:
		return m.Position, nil
	case key == NoteRuns:
		return m.Runs, nil
	case key == NoteTaken && m.Taken != "":
		text, _, err := s.contents.store.Get(ctx, store.Join(s.contents.dir, Bookkeeping+"/"+m.Taken))
		if errors.Is(err, fs.ErrNotExist) {
			err = fault.Usagef("%s has lost %s/%s, its record of the input files that it has taken; to start a new record, "+
				"move those files away from the inputs, and put an empty file in its place", store.Display(Prefix(s.contents.dir)), Bookkeeping, m.Taken)
		}
		return text, err
	}
	return nil, nil
}

func (s *folderSnapshot) StoredKey(key view.Field) (view.Field, error) { return key, nil }

func (s *folderSnapshot) Permits(bool) error {
	if len(s.lost) > 0 {
		return s.lost[0].lost(s.contents.dir)
	}
	return nil
}

package catalog

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/weir-streams/weir/internal/store"
	"github.com/weir-streams/weir/stream"
)

// JobState is the folder in which a cluster job keeps its plan. The underscore makes Spark and Hive
// pass over it.
const JobState = "_job"

var (
	// ErrNone means that a folder has no manifest, and no run has begun to give it one.
	ErrNone = errors.New("it has no manifest")
	// ErrUnfinished means that a folder has no manifest yet, so that its files are only part of a result.
	ErrUnfinished = errors.New("the run that writes it has not finished")
)

// Contents are the files in a folder as one commit left them. Later commits that only add files do
// not disturb those who read them.
type Contents struct {
	Name     string // of the manifest in the folder
	Manifest *Manifest

	store *store.Store
	dir   string
}

// Open blocks until it has read the manifest of dir, of any version. If there is none, the error
// is ErrNone or ErrUnfinished. Some other program's manifest.json counts as none.
func Open(ctx context.Context, s *store.Store, dir string) (*Contents, error) {
	unfinished := fmt.Errorf("%s: %w", store.Display(dir), ErrUnfinished)
	m, _, err := ReadManifest(ctx, s, dir)
	switch {
	case err == nil && m.ID == "":
		return nil, unfinished
	case err == nil:
		return &Contents{Name: ManifestName, Manifest: m, store: s, dir: dir}, nil
	case !errors.Is(err, fs.ErrNotExist):
		return nil, err
	}
	contents, err := OpenVersion1(ctx, s, dir, store.Join(dir, Version1Name))
	absent := errors.Is(err, fs.ErrNotExist)
	if !absent && !errors.Is(err, errForeign) {
		return contents, err
	}
	for _, trace := range []string{intentPath(1), JobState + "/plan.json"} {
		switch _, statErr := s.Stat(ctx, store.Join(dir, trace)); {
		case statErr == nil && absent:
			return nil, unfinished
		case statErr == nil:
			return nil, err
		}
	}
	return nil, fmt.Errorf("%s: %w", store.Display(dir), ErrNone)
}

// latest returns the present manifest, if that still has the snapshot's files.
func (c *Contents) latest(ctx context.Context) (*Manifest, error) {
	m, _, err := ReadManifest(ctx, c.store, c.dir)
	if err == nil && (m.Replaced > c.Manifest.Commit || m.Commit < c.Manifest.Commit) {
		err = fmt.Errorf("%s: %w", store.Display(c.dir), store.ErrChanged)
	}
	return m, err
}

// listed gives each data file of the manifest, in order. If a later commit has removed a list, it
// goes on in that commit's lists, and leaves out the files that have been added.
func (c *Contents) listed(ctx context.Context, within string, visit func(File) error) error {
	if c.Manifest.unlisted != nil {
		parts := slices.DeleteFunc(slices.Clone(c.Manifest.unlisted), func(f File) bool { return !strings.HasPrefix(f.Name, within) })
		return stream.Of(parts...)(ctx, visit)
	}
	m, last, firstAdded := c.Manifest, "", PartName(c.Manifest.Next)
	for {
		var visitErr error
		err := readLists(c.store, c.dir, m.listsWithin(within, last))(ctx, func(files []File) error {
			for _, f := range files {
				if visitErr == nil && f.Name > last && strings.HasPrefix(f.Name, within) && path.Base(f.Name) < firstAdded {
					last, visitErr = f.Name, visit(f)
				}
			}
			return visitErr
		})
		if visitErr != nil || !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		now, nowErr := c.latest(ctx)
		if nowErr != nil {
			return nowErr
		}
		if now.Commit == m.Commit {
			return err
		}
		m = now
	}
}

// OpenVersion1 blocks until it has read the manifest called name, which describes the folder dir.
func OpenVersion1(ctx context.Context, s *store.Store, dir, name string) (*Contents, error) {
	text, _, err := readFile(ctx, s, name)
	if err != nil {
		return nil, err
	}
	m, err := decodeVersion1(text)
	if err != nil {
		return nil, markedError{fmt.Errorf("%s: %w", store.Display(name), err), errForeign}
	}
	return &Contents{Name: Version1Name, Manifest: m, store: s, dir: dir}, nil
}

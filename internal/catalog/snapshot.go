package catalog

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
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

// A Snapshot is the result in a folder as one commit left it. Later commits that only add files do
// not disturb those who read it.
type Snapshot struct {
	// One of these is set, by the version of the manifest.
	Dataset *Dataset
	Job     *Manifest

	store *store.Store
	dir   string
}

// Open blocks until it has read the manifest of dir, of either version. If there is none, the error
// is ErrNone or ErrUnfinished. Some other program's manifest.json counts as none.
func Open(ctx context.Context, s *store.Store, dir string) (*Snapshot, error) {
	unfinished := fmt.Errorf("%s: %w", store.Display(dir), ErrUnfinished)
	d, _, err := ReadDataset(ctx, s, dir)
	switch {
	case err == nil && d.ID == "":
		return nil, unfinished
	case err == nil:
		return &Snapshot{Dataset: d, store: s, dir: dir}, nil
	case !errors.Is(err, fs.ErrNotExist):
		return nil, err
	}
	m, err := Read(ctx, s, store.Join(dir, Name))
	if err == nil {
		return OfJob(s, dir, m), nil
	}
	absent := errors.Is(err, fs.ErrNotExist)
	if _, foreign := errors.AsType[formatError](err); !absent && !foreign {
		return nil, err
	}
	for _, trace := range []string{IntentPath(1), JobState + "/plan.json"} {
		switch _, statErr := s.Stat(ctx, store.Join(dir, trace)); {
		case statErr == nil && absent:
			return nil, unfinished
		case statErr == nil:
			return nil, err
		}
	}
	return nil, fmt.Errorf("%s: %w", store.Display(dir), ErrNone)
}

// OfJob returns the snapshot that m, a manifest of version 1, gives of dir.
func OfJob(s *store.Store, dir string, m *Manifest) *Snapshot {
	return &Snapshot{Job: m, store: s, dir: dir}
}

// Name is the name of the manifest in its folder.
func (sn *Snapshot) Name() string {
	if sn.Job != nil {
		return Name
	}
	return DatasetName
}

// Totals returns how many data files the manifest lists, and their size and records.
func (sn *Snapshot) Totals() (files, size, records int64) {
	if sn.Job != nil {
		return int64(len(sn.Job.Parts)), sn.Job.Size, sn.Job.Records
	}
	return sn.Dataset.Files, sn.Dataset.Size, sn.Dataset.Records
}

// Rejects returns the files of rejects that lie beside the data.
func (sn *Snapshot) Rejects() []File {
	if sn.Job != nil {
		return sn.Job.Rejects
	}
	return sn.Dataset.Rejects
}

// Files gives the data files in byte order of their paths, in bounded memory, as store.Scan
// describes them. A partition whose folder is gone has expired: it is passed over, and its folder is
// given to expired. Any other file that is missing, or of another size, ends the stream with an error.
func (sn *Snapshot) Files(expired func(folder string)) stream.Stream[store.Info] {
	return func(ctx context.Context, emit func(store.Info) error) error {
		return sn.compare(ctx, comparison{
			found:   func(_ File, info store.Info) error { return emit(info) },
			expired: func(partition string) { expired(store.Join(sn.dir, partition)) },
			fault: func(f Fault) error {
				return fmt.Errorf("%s is listed in its folder's manifest, but %s", store.Display(store.Join(sn.dir, f.Name)), f.Problem)
			},
			unlisted: func(string) {},
		})
	}
}

// A comparison takes what is found when a manifest is held against its folder.
type comparison struct {
	found    func(File, store.Info) error
	expired  func(partition string)
	fault    func(Fault) error
	unlisted func(name string) // may be wrong if the store lists out of order; found then follows
}

// compare walks the manifest and a listing of the folder side by side.
func (sn *Snapshot) compare(ctx context.Context, c comparison) error {
	folder := newFolderCursor(ctx, sn.store, sn.dir)
	defer folder.stop()
	var gone, present string // the last partitions that were found so
	err := sn.listed(ctx, func(f File) error {
		partition := PartitionOf(f.Name)
		if partition != "" && partition == gone {
			return nil
		}
		info, err := folder.seek(f.Name, c.unlisted)
		if errors.Is(err, fs.ErrNotExist) {
			info, err = sn.store.Stat(ctx, store.Join(sn.dir, f.Name))
		}
		switch {
		case err == nil && info.Size == f.Size:
			return c.found(f, info)
		case err == nil:
			return c.fault(wrongSize(f, info.Size))
		case !errors.Is(err, fs.ErrNotExist):
			return err
		case partition == present:
			return c.fault(missing(f))
		}
		expired, err := sn.expired(ctx, partition)
		if err != nil {
			return err
		}
		if !expired {
			present = partition
			return c.fault(missing(f))
		}
		gone = partition
		c.expired(partition)
		return nil
	})
	if err != nil {
		return err
	}
	if _, err := folder.seek("\xff", c.unlisted); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// expired reports whether a user, and not a later commit, has deleted a partition's folder.
func (sn *Snapshot) expired(ctx context.Context, partition string) (bool, error) {
	gone, err := Gone(ctx, sn.store, sn.dir, partition)
	if err == nil {
		_, err = sn.latest(ctx)
	}
	return gone, err
}

// Gone reports whether a partition of the dataset in dir has no folder, or on S3 no object.
func Gone(ctx context.Context, s *store.Store, dir, partition string) (bool, error) {
	if partition == "" {
		return false, nil
	}
	folder := store.Join(dir, partition)
	if store.KindOf(dir) == store.Local {
		_, err := os.Lstat(folder) // a link to a disk that is away has not been deleted
		if errors.Is(err, fs.ErrNotExist) {
			return true, nil
		}
		return false, err
	}
	for info, err := range s.Scan(ctx, folder, store.ScanOptions{Deep: true}) {
		if err != nil || !strings.HasSuffix(info.Name, "/") {
			return false, err
		}
	}
	return true, nil
}

// latest returns the present manifest, if that still has the snapshot's files.
func (sn *Snapshot) latest(ctx context.Context) (*Dataset, error) {
	d, _, err := ReadDataset(ctx, sn.store, sn.dir)
	if err == nil && (d.Replaced > sn.Dataset.Commit || d.Commit < sn.Dataset.Commit) {
		err = fmt.Errorf("%s: %w", store.Display(sn.dir), store.ErrChanged)
	}
	return d, err
}

// listed gives each data file of the manifest, in order. If a later commit has removed a list, it
// goes on in that commit's lists, and leaves out the files that have been added.
func (sn *Snapshot) listed(ctx context.Context, visit func(File) error) error {
	if sn.Job != nil {
		parts := slices.SortedFunc(slices.Values(sn.Job.Parts), ByName)
		for i := range parts {
			parts[i].Unlined = !sn.Job.Lines
		}
		return stream.Of(parts...)(ctx, visit)
	}
	d, last, firstAdded := sn.Dataset, "", PartName(sn.Dataset.Next)
	for {
		var visitErr error
		err := readLists(sn.store, sn.dir, d.Lists[d.listReaching(last):])(ctx, func(files []File) error {
			for _, f := range files {
				if visitErr == nil && f.Name > last && path.Base(f.Name) < firstAdded {
					last, visitErr = f.Name, visit(f)
				}
			}
			return visitErr
		})
		if visitErr != nil || !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		now, nowErr := sn.latest(ctx)
		if nowErr != nil {
			return nowErr
		}
		if now.Commit == d.Commit {
			return err
		}
		d = now
	}
}

// A folderCursor moves through a listing of a dataset's folder.
type folderCursor struct {
	prefix string // of every name in the listing
	next   func() (store.Info, error, bool)
	stop   func()
	at     *store.Info // read from the listing, and not yet passed
}

func newFolderCursor(ctx context.Context, s *store.Store, dir string) *folderCursor {
	c := &folderCursor{prefix: Prefix(dir)}
	c.next, c.stop = iter.Pull2(s.Scan(ctx, c.prefix, store.ScanOptions{Deep: true, Skip: func(name string) bool {
		name = name[len(c.prefix):]
		if strings.HasSuffix(name, "/") {
			name += PartPrefix
		}
		return !IsPart(name)
	}}))
	return c
}

// seek describes the file called name, and gives those before it to passed. It fails with
// fs.ErrNotExist if the listing does not have it next.
func (c *folderCursor) seek(name string, passed func(name string)) (store.Info, error) {
	for {
		if c.at == nil {
			info, err, ok := c.next()
			if err != nil {
				return info, err
			} else if !ok {
				return info, fs.ErrNotExist
			}
			c.at = &info
		}
		info, found := *c.at, c.at.Name[len(c.prefix):]
		if found > name {
			return store.Info{}, fs.ErrNotExist
		}
		c.at = nil
		if found == name {
			return info, nil
		}
		passed(found)
	}
}

// Prefix returns what store.Join puts before a name in dir.
func Prefix(dir string) string { return strings.TrimSuffix(store.Join(dir, Name), Name) }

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

	"github.com/dustin/go-humanize/english"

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
	Name    string // of the manifest in the folder
	Dataset *Dataset

	store *store.Store
	dir   string
}

// Open blocks until it has read the manifest of dir, of any version. If there is none, the error
// is ErrNone or ErrUnfinished. Some other program's manifest.json counts as none.
func Open(ctx context.Context, s *store.Store, dir string) (*Contents, error) {
	unfinished := fmt.Errorf("%s: %w", store.Display(dir), ErrUnfinished)
	d, _, err := ReadDataset(ctx, s, dir)
	switch {
	case err == nil && d.ID == "":
		return nil, unfinished
	case err == nil:
		return &Contents{Name: DatasetName, Dataset: d, store: s, dir: dir}, nil
	case !errors.Is(err, fs.ErrNotExist):
		return nil, err
	}
	contents, err := OpenVersion1(ctx, s, dir, store.Join(dir, Name))
	absent := errors.Is(err, fs.ErrNotExist)
	if !absent && !errors.Is(err, errForeign) {
		return contents, err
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

// A Found file is one that a manifest lists, and that is there.
type Found struct {
	File File
	Info store.Info
}

// Files gives the data files whose paths begin with within, in byte order and in bounded memory. A file
// that is missing, or of another size, ends the stream with an error. At the end, notify is told of the
// partitions whose folders are gone, which have expired, and of files that the manifest does not list.
func (sn *Contents) Files(within string, notify func(message string)) stream.Stream[Found] {
	return func(ctx context.Context, emit func(Found) error) error {
		var report Report
		others := map[string]bool{}
		err := sn.compare(ctx, within, comparison{
			found: func(f File, info store.Info) error {
				delete(others, f.Name)
				return emit(Found{f, info})
			},
			expired: func(partition string) { report.Expired = append(report.Expired, partition) },
			fault: func(_ File, f Fault) error {
				return fmt.Errorf("%s is listed in its folder's manifest, but %s", store.Display(store.Join(sn.dir, f.Name)), f.Problem)
			},
			unlisted: func(name string) { others[name] = true },
		})
		if err != nil {
			return err
		}
		folder := Prefix(sn.dir)
		if expired := report.Expired; len(expired) > 0 {
			notify(fmt.Sprintf("%s: %s of its manifest, such as %s, taken as expired",
				folder, english.Plural(len(expired), "deleted partition", ""), folder+expired[0]))
		}
		// If it cannot be told whose the other files are, the listed ones are still the dataset's.
		if sn.judgeOthers(ctx, &report, others) == nil && len(report.Faults) > 0 {
			notify(fmt.Sprintf("%s: left out %s that its manifest does not list, such as %s",
				folder, english.Plural(len(report.Faults), "file", ""), folder+report.Faults[0].Name))
		}
		return nil
	}
}

// A comparison takes what is found when a manifest is held against its folder.
type comparison struct {
	found    func(File, store.Info) error
	expired  func(partition string)
	fault    func(File, Fault) error
	unlisted func(name string) // may be wrong if the store lists out of order; found then follows
}

// compare walks the manifest and a listing of the folder side by side, as far as paths begin with within.
func (sn *Contents) compare(ctx context.Context, within string, c comparison) error {
	folder := newFolderCursor(ctx, sn.store, sn.dir, within)
	defer folder.stop()
	var gone, present string // the last partitions that were found so
	err := sn.listed(ctx, within, func(f File) error {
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
			return c.fault(f, wrongSize(f, info.Size))
		case !errors.Is(err, fs.ErrNotExist):
			return err
		case partition == present:
			return c.fault(f, missing(f))
		}
		expired, err := sn.expired(ctx, partition)
		if err != nil {
			return err
		}
		if !expired {
			present = partition
			return c.fault(f, missing(f))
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
func (sn *Contents) expired(ctx context.Context, partition string) (bool, error) {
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
func (sn *Contents) latest(ctx context.Context) (*Dataset, error) {
	d, _, err := ReadDataset(ctx, sn.store, sn.dir)
	if err == nil && (d.Replaced > sn.Dataset.Commit || d.Commit < sn.Dataset.Commit) {
		err = fmt.Errorf("%s: %w", store.Display(sn.dir), store.ErrChanged)
	}
	return d, err
}

// listed gives each data file of the manifest, in order. If a later commit has removed a list, it
// goes on in that commit's lists, and leaves out the files that have been added.
func (sn *Contents) listed(ctx context.Context, within string, visit func(File) error) error {
	if sn.Dataset.unlisted != nil {
		parts := slices.DeleteFunc(slices.Clone(sn.Dataset.unlisted), func(f File) bool { return !strings.HasPrefix(f.Name, within) })
		return stream.Of(parts...)(ctx, visit)
	}
	d, last, firstAdded := sn.Dataset, "", PartName(sn.Dataset.Next)
	for {
		var visitErr error
		err := readLists(sn.store, sn.dir, d.listsWithin(within, last))(ctx, func(files []File) error {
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

func newFolderCursor(ctx context.Context, s *store.Store, dir, within string) *folderCursor {
	c := &folderCursor{prefix: Prefix(dir)}
	c.next, c.stop = iter.Pull2(s.Scan(ctx, c.prefix+within, store.ScanOptions{Deep: true, Skip: func(name string) bool {
		return isHidden(name[len(c.prefix):])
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
		if found != "" && !strings.HasSuffix(found, "/") { // some tools store folders on S3
			passed(found)
		}
	}
}

// isHidden reports whether the last name in a path is one that readers of a folder pass over.
func isHidden(name string) bool {
	base := path.Base(name)
	return name != "" && (base[0] == '.' || base[0] == '_' || base == "lost+found")
}

// Prefix returns what store.Join puts before a name in dir.
func Prefix(dir string) string { return strings.TrimSuffix(store.Join(dir, Name), Name) }

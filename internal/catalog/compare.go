package catalog

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/weir-streams/weir/internal/store"
	"github.com/weir-streams/weir/stream"
)

// A Fault is one way in which a folder differs from its manifest.
type Fault struct{ Name, Problem string }

func (f Fault) Error() string { return f.Name + ": " + f.Problem }

func missing(f File) Fault { return Fault{f.Name, "it is missing"} }

func unlisted(name string) Fault { return Fault{name, "it is not in the manifest"} }

func wrongSize(f File, size int64) Fault {
	if size < 0 {
		return Fault{f.Name, "it is not a regular file"}
	}
	return Fault{f.Name, fmt.Sprintf("it has %d bytes, not %d", size, f.Size)}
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
		var expired []string
		others := map[string]bool{}
		err := sn.compare(ctx, within, comparison{
			found: func(f File, info store.Info) error {
				delete(others, f.Name)
				return emit(Found{f, info})
			},
			expired: func(partition string) { expired = append(expired, partition) },
			fault: func(_ File, f Fault) error {
				return fmt.Errorf("%s is listed in its folder's manifest, but %s", store.Display(store.Join(sn.dir, f.Name)), f.Problem)
			},
			unlisted: func(name string) { others[name] = true },
		})
		if err != nil {
			return err
		}
		folder := Prefix(sn.dir)
		if len(expired) > 0 {
			notify(fmt.Sprintf("%s: %s of its manifest, such as %s, taken as expired",
				folder, english.Plural(len(expired), "deleted partition", ""), folder+expired[0]))
		}
		// If it cannot be told whose the other files are, the listed ones are still the dataset's.
		if foreign, _, _ := sn.judgeOthers(ctx, others); len(foreign) > 0 {
			notify(fmt.Sprintf("%s: left out %s that its manifest does not list, such as %s",
				folder, english.Plural(len(foreign), "file", ""), folder+foreign[0]))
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

// judgeOthers takes the names of the files that the manifest does not list, and returns those that are foreign.
// The rest are pending: they belong to a commit that is under way, was interrupted, or came later.
func (sn *Contents) judgeOthers(ctx context.Context, others map[string]bool) (foreign []string, pending int, _ error) {
	if sn.Dataset.Job != "" {
		delete(others, Name)
	}
	for _, f := range sn.Dataset.Rejects {
		delete(others, f.Name)
	}
	before := len(others)
	if d := sn.Dataset; d.Commit > 0 && before > 0 {
		// The intents go first: one that is gone by the time it is looked for has moved the manifest on.
		for _, commit := range []int64{d.Commit, d.Commit + 1} {
			intent, err := ReadIntent(ctx, sn.store, sn.dir, commit)
			if errors.Is(err, fs.ErrNotExist) {
				continue
			} else if err != nil {
				return nil, 0, err
			}
			for _, f := range intent.Publish {
				delete(others, f.Name)
			}
			for _, name := range intent.Remove {
				delete(others, name)
			}
		}
		now, err := sn.latest(ctx)
		if err != nil {
			return nil, 0, err
		}
		maps.DeleteFunc(others, func(name string, _ bool) bool {
			return now.Commit > d.Commit && IsPart(name) && path.Base(name) >= PartName(d.Next)
		})
	}
	return slices.Sorted(maps.Keys(others)), before - len(others), nil
}

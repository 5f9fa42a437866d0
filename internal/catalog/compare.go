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

const problemMissing = "it is missing"

// problemOf takes the outcome of looking a listed file up, and says what is wrong with the file, if anything.
func problemOf(f File, info store.Info, err error) (string, error) {
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return problemMissing, nil
	case err != nil || info.Size == f.Size:
		return "", err
	case info.Size < 0:
		return "it is not a regular file", nil
	}
	return fmt.Sprintf("it has %d bytes, not %d", info.Size, f.Size), nil
}

// A Found file is one that a manifest lists, and that is there.
type Found struct {
	File File
	Info store.Info
}

// Files gives the data files whose paths begin with within, in byte order and in bounded memory. A file
// that is missing, or of another size, ends the stream with an error. At the end, notify is told of the
// partitions whose folders are gone, which have expired, and of files that the manifest does not list.
func (c *Contents) Files(within string, notify func(message string)) stream.Stream[Found] {
	return func(ctx context.Context, emit func(Found) error) error {
		expired, others, err := c.compare(ctx, within, func(f Found, problem string) error {
			if problem != "" {
				return fmt.Errorf("%s is listed in its folder's manifest, but %s", store.Display(store.Join(c.dir, f.File.Name)), problem)
			}
			return emit(f)
		})
		if err != nil {
			return err
		}
		folder := Prefix(c.dir)
		if len(expired) > 0 {
			notify(fmt.Sprintf("%s: %s of its manifest, such as %s, taken as expired",
				folder, english.Plural(len(expired), "deleted partition", ""), folder+expired[0]))
		}
		// If it cannot be told whose the other files are, the listed ones are still the dataset's.
		if foreign, _, _ := c.judgeOthers(ctx, others); len(foreign) > 0 {
			notify(fmt.Sprintf("%s: left out %s that its manifest does not list, such as %s",
				folder, english.Plural(len(foreign), "file", ""), folder+foreign[0]))
		}
		return nil
	}
}

// compare walks the manifest and a listing of the folder side by side, as far as paths begin with within. It
// gives visit each listed file with its problem, or "", unless the file's partition has expired. It returns
// those partitions, and the names of the files that are not listed.
func (c *Contents) compare(ctx context.Context, within string, visit func(f Found, problem string) error) (expired []string, others map[string]bool, err error) {
	folder := newFolderCursor(ctx, c.store, c.dir, within)
	defer folder.stop()
	present := "" // the last partition that has lost a file, but not its folder
	err = c.listed(ctx, within, func(f File) error {
		partition := PartitionOf(f.Name)
		if len(expired) > 0 && partition == expired[len(expired)-1] {
			return nil
		}
		info, err := folder.seek(f.Name)
		if errors.Is(err, fs.ErrNotExist) { // some stores list out of order
			info, err = c.store.Stat(ctx, store.Join(c.dir, f.Name))
			delete(folder.passed, f.Name)
		}
		problem, err := problemOf(f, info, err)
		if err != nil {
			return err
		}
		if problem == problemMissing && partition != present {
			gone, err := c.expired(ctx, partition)
			if gone || err != nil {
				expired = append(expired, partition)
				return err
			}
			present = partition
		}
		return visit(Found{f, info}, problem)
	})
	if err == nil {
		_, err = folder.seek("\xff")
		err = ignoreMissing(err)
	}
	return expired, folder.passed, err
}

// expired reports whether a user, and not a later commit, has deleted a partition's folder.
func (c *Contents) expired(ctx context.Context, partition string) (bool, error) {
	gone, err := Gone(ctx, c.store, c.dir, partition)
	if err == nil {
		_, err = c.latest(ctx)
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
	at     *store.Info     // read from the listing, and not yet passed
	passed map[string]bool // the files that no seek has asked for
}

func newFolderCursor(ctx context.Context, s *store.Store, dir, within string) *folderCursor {
	c := &folderCursor{prefix: Prefix(dir), passed: map[string]bool{}}
	c.next, c.stop = iter.Pull2(s.Scan(ctx, c.prefix+within, store.ScanOptions{Deep: true, Skip: func(name string) bool {
		return isHidden(name[len(c.prefix):])
	}}))
	return c
}

// seek describes the file called name. It fails with fs.ErrNotExist if the listing does not have it next.
func (c *folderCursor) seek(name string) (store.Info, error) {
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
			c.passed[found] = true
		}
	}
}

// judgeOthers takes the names of the files that the manifest does not list, and returns those that are foreign.
// The rest are pending: they belong to a commit that is under way, was interrupted, or came later.
func (c *Contents) judgeOthers(ctx context.Context, others map[string]bool) (foreign []string, pending int, _ error) {
	if c.Manifest.Job != "" {
		delete(others, Version1Name)
	}
	for _, f := range c.Manifest.Rejects {
		delete(others, f.Name)
	}
	before := len(others)
	if m := c.Manifest; m.Commit > 0 && before > 0 {
		// The intents go first: one that is gone by the time it is looked for has moved the manifest on.
		for _, commit := range []int64{m.Commit, m.Commit + 1} {
			intent, err := readIntent(ctx, c.store, c.dir, commit)
			if err != nil {
				return nil, 0, err
			} else if intent == nil {
				continue
			}
			for _, f := range intent.Publish {
				delete(others, f.Name)
			}
			for _, name := range intent.Remove {
				delete(others, name)
			}
		}
		now, err := c.latest(ctx)
		if err != nil {
			return nil, 0, err
		}
		maps.DeleteFunc(others, func(name string, _ bool) bool {
			return now.Commit > m.Commit && IsPart(name) && path.Base(name) >= PartName(m.Next)
		})
	}
	return slices.Sorted(maps.Keys(others)), before - len(others), nil
}

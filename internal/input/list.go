package input

import (
	"cmp"
	"context"
	"io"
	"os"
	"sync"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/stream"
)

// A List is the Source for files that are all there at the start. Its trees are listed once, on a
// goroutine of its own, from the first call that needs their files.
type List struct {
	selection Selection
	choices   []choice
	opener    *opener

	listing *listing
	start   func()
	stop    context.CancelFunc // ends the listing, and any reading ahead
	stopped context.Context
	lister  sync.WaitGroup
	size    int64 // of all files, once the listing has ended; -1 if unknown
}

// NewList looks up the requests that name one file each. The List must be closed.
func NewList(ctx context.Context, s Selection, o Options) (*List, error) {
	choices, err := s.choose(ctx, o.Store)
	if err != nil {
		return nil, err
	}
	l := &List{selection: s, choices: choices, opener: newOpener(o), listing: newListing(o.Spool), start: func() {}}
	l.opener.written = s.Written
	l.stopped, l.stop = context.WithCancel(ctx)
	list := func() { l.listing.end(l.list(l.stopped)) }
	for _, c := range choices {
		if c.tree != nil {
			l.start = sync.OnceFunc(func() { l.lister.Go(list) })
			return l, nil
		}
	}
	list()
	if l.listing.err != nil {
		return nil, cmp.Or(l.listing.err, l.Close())
	}
	return l, nil
}

// list fills the listing.
func (l *List) list(ctx context.Context) error {
	o := l.opener.options
	var files, shares int64
	var names []string
	for _, c := range l.choices {
		if c.tree == nil && c.request.Reader == nil {
			names = append(names, c.request.Name)
		}
	}
	keys := newKeyTypes(o.Store, l.Trees(), names)
	for i, c := range l.choices {
		err := c.files(&l.selection, o, keys)(ctx, func(info Listed) error {
			if err := l.selection.check(c.request, info.Info); err != nil {
				return err
			}
			share := (&File{Request: c.request, Size: info.Size}).Share()
			files, l.size, shares = files+1, addSizes(l.size, info.Size), addSizes(shares, share)
			return l.listing.add(entry{i, info})
		})
		if err != nil {
			return (&File{Label: c.request.Label()}).Failure(err)
		}
	}
	if l.selection.Shard.Count == 0 {
		o.Monitor.TotalFiles.Store(files)
		o.Monitor.Total.Store(max(shares, 0))
	}
	return nil
}

// files gives the files that c stands for.
func (c choice) files(s *Selection, o Options, keys *keyTypes) stream.Stream[Listed] {
	if c.tree != nil {
		return c.tree.walk(s, o, keys)
	}
	return func(ctx context.Context, emit func(Listed) error) (err error) {
		file := Listed{c.info, c.request.View}
		if c.request.Reader == nil && c.request.Version == "" && file.View.Fields == nil && file.View.Schema == nil {
			file.View.ParquetOnly = true
			file.View.Fields, err = keys.fieldsOf(ctx, c.request.Name)
		}
		if err != nil {
			return err
		}
		return emit(file)
	}
}

// addSizes adds sizes that may be unknown, and so negative.
func addSizes(a, b int64) int64 {
	if a < 0 || b < 0 {
		return -1
	}
	return a + b
}

// Listed reports whether All would not have to wait.
func (l *List) Listed() bool {
	ended, _ := l.listing.outcome()
	return ended
}

// All waits for the listing to end, and then gives every file, to be looked at and not read.
func (l *List) All() stream.Stream[*File] {
	return func(ctx context.Context, emit func(*File) error) error {
		if err := l.wait(ctx); err != nil {
			return err
		}
		return l.replay(ctx, emit, func() error { return nil })
	}
}

func (l *List) wait(ctx context.Context) error {
	l.start()
	select {
	case <-l.listing.ended:
		return l.listing.err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// replay gives the files of the listing as they come. It calls pause before it waits for more.
func (l *List) replay(ctx context.Context, emit func(*File) error, pause func() error) error {
	s, cursor := l.selection, l.listing.newCursor(ctx)
	var wanted Range // of the shard, from the start of the next file
	if s.Shard.Count > 0 {
		wanted = divide(l.size, int64(s.Shard.Index-1), int64(s.Shard.Count))
	}
	for index := 0; ; {
		ended, failure := l.listing.outcome()
		if failure != nil && !s.MissingInTurn {
			return failure
		}
		if !ended && cursor.caughtUp() {
			if err := pause(); err != nil {
				return err
			}
		}
		e, err := cursor.next()
		if err == io.EOF { //nolint:errorlint // the cursor returns it bare
			return l.listing.err
		} else if err != nil {
			return err
		}
		f := l.newFile(e)
		f.Index, f.Last = index, ended && failure == nil && cursor.caughtUp()
		if s.Shard.Count > 0 {
			f.Request.Range = &Range{max(wanted.Start, 0), min(wanted.End, f.Size)}
			wanted = Range{wanted.Start - f.Size, wanted.End - f.Size}
			f.Last = wanted.End <= 0
			if f.Share() <= 0 {
				continue
			}
		}
		index++
		if err := emit(f); err != nil {
			return err
		}
	}
}

func (l *List) newFile(e entry) *File {
	c := &l.choices[e.request]
	request := c.request
	if request.Reader == nil {
		request.Name = e.file.Name
	}
	request.View = e.file.View
	if request.Version == "" && l.selection.needsVersions() {
		request.Version = e.file.Version
	}
	return &File{Request: request, Label: request.Label(), Size: e.file.Size, Version: e.file.Version, opener: l.opener, inTree: c.tree != nil}
}

// Files implements Source. It gives files while the listing goes on, unless there are shards, and
// reads ahead. Each is to be read before its emit returns.
func (l *List) Files(from Position) stream.Stream[*File] {
	return func(ctx context.Context, emit func(*File) error) error {
		l.start()
		if l.selection.Shard.Count > 0 {
			if err := l.measureShard(ctx); err != nil {
				return err
			}
		}
		var before int64
		ahead := newReadAhead(ctx, l.opener.options.Workers, func(f *File) error {
			f.Before = before
			err := emit(f)
			before += f.Taken()
			return err
		})
		// What was opened ahead may be read by the workers after this returns.
		context.AfterFunc(l.stopped, ahead.cancel)
		err := l.replay(ctx, func(f *File) error {
			f.From = Position{File: f.Index}
			if f.Index == from.File {
				f.From = from
			} else if f.Index < from.File {
				before += f.Taken()
				return nil
			}
			return ahead.add(f)
		}, ahead.drain)
		if err == nil || l.selection.MissingInTurn {
			err = cmp.Or(ahead.drain(), err)
		}
		if err != nil {
			ahead.abandon()
		}
		return err
	}
}

// measureShard tells the monitor how much the shard takes.
func (l *List) measureShard(ctx context.Context) error {
	var files, size int64
	err := l.All()(ctx, func(f *File) error {
		files, size = files+1, size+f.Share()
		return nil
	})
	l.opener.options.Monitor.TotalFiles.Store(files)
	l.opener.options.Monitor.Total.Store(size)
	return err
}

// Close implements Source. It may be called again. All can still be used, until the spool is closed.
func (l *List) Close() error {
	l.stop()
	l.lister.Wait()
	return l.opener.closeAll()
}

// Find returns the first file that was named by itself and is the given local one, or nil.
func (l *List) Find(local os.FileInfo) *File {
	for i, c := range l.choices {
		if info, err := c.request.stat(); err == nil && c.tree == nil && os.SameFile(info, local) {
			return l.newFile(entry{i, Listed{Info: c.info}})
		}
	}
	return nil
}

// Trees returns the folders, prefixes and globs among the requests.
func (l *List) Trees() (trees []*Tree) {
	for _, c := range l.choices {
		if c.tree != nil {
			trees = append(trees, c.tree)
		}
	}
	return trees
}

// refuseWritten returns an error if f was found in a tree, and is a local file that the run writes.
func (o *opener) refuseWritten(f *File, local os.FileInfo) error {
	for _, written := range o.written {
		if f.inTree && local != nil && os.SameFile(written, local) {
			return fault.Usagef("%s cannot be an input: this run writes it", f.Label)
		}
	}
	return nil
}

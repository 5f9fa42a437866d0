package input

import (
	"context"
	"os"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/store"
	"github.com/weir-streams/weir/stream"
)

// A Selection says which files a List holds.
type Selection struct {
	Requests []Request
	Shard    Shard
	// Resume fixes the version of every file, so that a Position means the same in a later run.
	Resume bool
	// MissingInTurn makes a missing local file an error only when its turn comes, as in jq.
	MissingInTurn bool
}

// A List is the Source for files that are all there at the start.
type List struct {
	files  []*File
	opener *opener
}

// NewList expands the requests and learns what it can of each file without reading it.
func NewList(ctx context.Context, s Selection, o Options) (*List, error) {
	l := &List{opener: newOpener(o)}
	for _, request := range s.Requests {
		found, err := s.expand(ctx, request, o.Store)
		if err != nil {
			return nil, &fault.InputError{Name: request.Label(), Err: err}
		}
		for _, info := range found {
			if request.Reader == nil {
				request.Name = info.Name
			}
			f := &File{Request: request, Label: request.Label(), Size: info.Size, opener: l.opener}
			if err := s.fixVersion(f, info.Version); err != nil {
				return nil, err
			}
			l.files = append(l.files, f)
		}
	}
	if s.Shard.Count > 0 {
		l.files = s.Shard.take(l.files)
	}
	o.Monitor.Total.Store(l.number())
	return l, nil
}

func (s Selection) needsVersions() bool { return s.Resume || s.Shard.Count > 0 }

func (s Selection) expand(ctx context.Context, r Request, from *store.Store) ([]store.Info, error) {
	unseen := []store.Info{{Name: r.Name, Size: -1}}
	switch {
	case r.Reader != nil:
		return []store.Info{store.StatReader(r.Reader)}, nil
	case (r.Version != "" || store.KindOf(r.Name) == store.HTTP) && !s.needsVersions():
		return unseen, nil // there is nothing to expand, and a size is not worth a request
	}
	found, err := from.Glob(ctx, r.Name)
	if err != nil && s.MissingInTurn && s.Shard.Count == 0 && store.KindOf(r.Name) == store.Local {
		return unseen, nil
	}
	return found, err
}

// fixVersion ties f to its present version, if its offsets must mean the same in other runs.
func (s Selection) fixVersion(f *File, version string) error {
	switch {
	case s.Resume && version == "":
		return fault.Usagef("--resume needs input that can be read again from an offset, and %s cannot", f.Label)
	case s.Shard.Count > 0 && (f.Size < 0 || f.Request.Range != nil):
		return fault.Usagef("--shard needs inputs of known size, and %s has none", f.Label)
	case f.Request.Version == "" && s.needsVersions():
		f.Request.Version = version
	}
	return nil
}

// number gives each file its place, and returns the stored bytes of all, or 0 if that is unknown.
func (l *List) number() (total int64) {
	known := true
	for i, f := range l.files {
		f.Index, f.Last = i, i == len(l.files)-1
		total += f.Share()
		known = known && f.Share() >= 0
	}
	if !known {
		return 0
	}
	return total
}

// Files implements Source. Each file is to be read before the next is asked for.
func (l *List) Files(from Position) stream.Stream[*File] {
	return func(_ context.Context, emit func(*File) error) error {
		var before int64
		for _, f := range l.files {
			f.Before, f.From = before, Position{File: f.Index}
			if f.Index == from.File {
				f.From = from
			}
			if f.Index >= from.File {
				if err := emit(f); err != nil {
					return err
				}
			}
			before += f.Taken()
		}
		return nil
	}
}

// Close implements Source.
func (l *List) Close() error { return l.opener.closeAll() }

// All returns the files in order. The caller must not change them.
func (l *List) All() []*File { return l.files }

// Find returns the first file that is the given local one, or nil.
func (l *List) Find(local os.FileInfo) *File {
	for _, f := range l.files {
		if info, err := f.Request.stat(); err == nil && os.SameFile(info, local) {
			return f
		}
	}
	return nil
}

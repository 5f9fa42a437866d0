package input

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/jq/filter"
	"github.com/weir-streams/weir/internal/option"
	"github.com/weir-streams/weir/internal/store"
	"github.com/weir-streams/weir/stream"
)

// A Selection says which files a List holds.
type Selection struct {
	Requests []Request
	Shard    Shard
	// Resume fixes the version of every file, so that a Position means the same in a later run.
	Resume bool
	// Pieces fixes the version of every file too, so that other processes can each read a Range of it.
	Pieces bool
	// MissingInTurn makes a missing local file an error only when its turn comes, as in jq.
	MissingInTurn bool
	// Written are local files that the run writes as it goes. A tree that leads to one is refused.
	Written []os.FileInfo
	// CheckDataset, if set, is shown the manifest of each dataset in a tree, and can refuse it.
	CheckDataset func(*catalog.Manifest) error
	// ReadTable gives the files of each Delta table in a tree. Without it, a table is refused.
	ReadTable TableReader
	// Filter, if set, rules out files in trees by their partitions, and by the statistics of a Delta log.
	Filter *filter.Test
	// ParquetColumns returns the names of the outermost columns of a file, or nil if it is damaged. A Filter needs it.
	ParquetColumns func(ctx context.Context, name string) ([]string, error)
}

// A choice is a request, with what is known of it before anything is listed.
type choice struct {
	request Request
	tree    *Tree      // if it stands for many files
	info    store.Info // otherwise
}

func (s Selection) needsVersions() bool { return s.Resume || s.Pieces || s.Shard.Count > 0 }

// choose looks up each request.
func (s Selection) choose(ctx context.Context, from *store.Store) ([]choice, error) {
	const lookups = 32 // at once, if they are remote
	lookUp := func(ctx context.Context, r Request) (choice, error) {
		c, err := s.lookUp(ctx, r, from)
		if err != nil {
			return c, &fault.InputError{Name: r.Label(), Err: err}
		}
		return c, nil
	}
	choices := stream.Map(stream.Of(s.Requests...), func(r Request) (choice, error) { return lookUp(ctx, r) })
	if slices.ContainsFunc(s.Requests, Request.remote) {
		choices = stream.ParallelMap(stream.Of(s.Requests...), lookups, lookUp)
	}
	return stream.Collect(ctx, choices, len(s.Requests))
}

func (s Selection) lookUp(ctx context.Context, r Request, from *store.Store) (c choice, err error) {
	c = choice{request: r, info: store.Info{Name: r.Name, Size: -1}}
	kind := store.KindOf(r.Name)
	switch {
	case r.Reader != nil:
		c.info = store.StatReader(r.Reader)
		return c, nil
	case r.Version != "" && r.Size > 0:
		c.info.Size, c.info.Version = r.Size, r.Version
		return c, nil
	case (r.Version != "" || kind == store.HTTP) && !s.needsVersions():
		return c, nil // there is nothing to expand, and a size is not worth a request
	}
	c.tree, err = NewTree(ctx, from, r.Name)
	if err != nil || c.tree != nil {
		return c, err
	}
	info, err := from.Stat(ctx, r.Name)
	switch {
	case err == nil:
		c.info = info
	case s.MissingInTurn && s.Shard.Count == 0 && kind == store.Local:
		err = nil
	case kind == store.S3 && errors.Is(err, fs.ErrNotExist) && holdsObjects(ctx, from, r.Name+"/"):
		err = fmt.Errorf("%w; to read the objects under this prefix, end it with a slash", err)
	}
	return c, err
}

// check refuses a file whose offsets would not mean the same in other runs, if they must.
func (s Selection) check(r Request, info store.Info) error {
	if r.Reader == nil {
		r.Name = info.Name
	}
	switch {
	case s.Resume && info.Version == "":
		return fault.Usagef("%v needs input that can be read again from an offset, and %s cannot", option.Resume, r.Label())
	case s.Pieces && (info.Size < 0 || info.Version == ""):
		return fault.Usagef("workers need inputs that they can read from an offset, and %s is not one", r.Label())
	case s.Shard.Count > 0 && (info.Size < 0 || r.Range != nil):
		return fault.Usagef("%v needs inputs of known size, and %s has none", option.Shard, r.Label())
	}
	return nil
}

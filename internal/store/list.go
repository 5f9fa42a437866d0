package store

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/weir-streams/weir/internal/store/remote"
)

// List describes the files or objects directly in dir, in name order, with
// names as from Join. A folder that does not exist is empty, as a prefix is.
func (s *Store) List(ctx context.Context, dir string) ([]Info, error) {
	prefix := strings.TrimSuffix(Join(dir, "x"), "x")
	return s.collect(ctx, prefix, false, func(string) bool { return true })
}

// collect returns the files of a Scan that keep accepts, in name order whatever the store's is.
func (s *Store) collect(ctx context.Context, prefix string, deep bool, keep func(name string) bool) ([]Info, error) {
	var infos []Info
	for info, err := range s.Scan(ctx, prefix, ScanOptions{Deep: deep}) {
		if err != nil {
			return nil, err
		}
		if !strings.HasSuffix(info.Name, "/") && keep(info.Name) {
			infos = append(infos, info)
		}
	}
	slices.SortFunc(infos, byName)
	return infos, nil
}

// Glob describes the inputs that name stands for. An s3:// key may be a pattern
// as in path.Match: the result is the matching objects in name order, and an
// error if there is none. Any other name stands for itself, as in Stat.
func (s *Store) Glob(ctx context.Context, name string) ([]Info, error) {
	first := strings.IndexAny(name, `*?[\`)
	if KindOf(name) != S3 || first < 0 {
		info, err := s.Stat(ctx, name)
		if err != nil {
			return nil, err
		}
		return []Info{info}, nil
	}
	if strings.Count(name[:first], "/") < len("///") {
		return nil, failure(name, errors.New("the bucket cannot be a pattern"))
	}
	deep := strings.Contains(name[first:], "/")
	infos, err := s.collect(ctx, name[:first], deep, func(found string) bool {
		ok, _ := path.Match(name, found) // a malformed pattern can still be a key
		return ok || found == name
	})
	if err != nil || len(infos) > 0 {
		return infos, err
	}
	if _, err := path.Match(name, ""); err != nil {
		return nil, failure(name, err)
	}
	return nil, failure(name, remote.OfKind(errors.New("no object matches"), fs.ErrNotExist))
}

package store

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/weir-streams/weir/internal/disk"
	"github.com/weir-streams/weir/internal/store/remote"
)

// ErrConflict means that another writer came before PutIf.
var ErrConflict = errors.New("another run has written it")

// maxGet bounds what Get holds in memory.
const maxGet = 256 << 20

// Get reads all of a small file or object. The tag is for PutIf; it may be the
// same for the same contents.
func (s *Store) Get(ctx context.Context, name string) (data []byte, tag string, err error) {
	in, err := s.Open(ctx, name, Range{})
	if err != nil {
		return nil, "", err
	}
	defer in.Close()
	data, err = io.ReadAll(io.LimitReader(in, maxGet+1))
	switch {
	case err != nil:
		return nil, "", err
	case len(data) > maxGet:
		return nil, "", failure(name, fmt.Errorf("it is over %d MiB, too large to be read whole", maxGet>>20))
	case KindOf(name) == Local:
		return data, contentTag(data), nil
	default:
		return data, in.Version, nil
	}
}

// contentTag is the tag of a local file. Its Version would not do: two quick
// writes can have one size and one time.
func contentTag(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

// Put durably replaces a small file or object with data, whole or not at all.
// On S3 that is one request.
func (s *Store) Put(ctx context.Context, name string, data []byte) error {
	_, err := s.put(ctx, name, data, nil)
	return err
}

// PutIf is Put on the condition that name still has the tag that Get or PutIf
// returned or, with an empty tag, does not exist. Otherwise it fails with
// ErrConflict. Of several that race, at most one succeeds.
func (s *Store) PutIf(ctx context.Context, name string, data []byte, tag string) (newTag string, err error) {
	return s.put(ctx, name, data, &tag)
}

func (s *Store) put(ctx context.Context, name string, data []byte, ifTag *string) (string, error) {
	switch KindOf(name) {
	case S3:
		objects, o, err := s.object(ctx, name)
		if err != nil {
			return "", err
		}
		return objects.Put(ctx, o, data, ifTag)
	case Local:
		if ifTag == nil {
			return "", disk.WriteFile(ctx, s.Disk(), name, data)
		}
		return s.putFileIf(ctx, name, data, *ifTag)
	default:
		return "", notWritable(name)
	}
}

func (s *Store) putFileIf(ctx context.Context, name string, data []byte, tag string) (string, error) {
	part, err := disk.Create(ctx, s.Disk(), name)
	if errors.Is(err, disk.ErrLocked) {
		return "", remote.OfKind(err, ErrConflict)
	} else if err != nil {
		return "", err
	}
	// While the part is locked, no other run can publish this name.
	_, current, err := s.Get(ctx, name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", errors.Join(err, part.Abort())
	}
	if current != tag {
		return "", errors.Join(failure(name, ErrConflict), part.Abort())
	}
	if _, err := part.Write(data); err != nil {
		return "", errors.Join(err, part.Abort())
	}
	return contentTag(data), part.Commit()
}

package store

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/weir-streams/weir/internal/disk"
)

// An Output appears under its name whole, at Commit, or not at all. For a
// local name it is a *disk.Part; a run that resumes gets one from disk.Open.
// It is not safe for concurrent use, and its first error sticks.
type Output interface {
	// Write blocks while the destination is behind, and does not keep p.
	io.Writer
	// Prepare blocks until every byte is stored durably, though not yet visible,
	// so that little can fail in Commit. No Write may follow.
	Prepare() error
	// Commit publishes durably, after Prepare if that is due. On an error it aborts.
	Commit() error
	// Abort discards the output, even if the context is cancelled. After Commit
	// it does nothing.
	Abort() error
}

// Create starts an output that will replace name. ctx governs all its calls.
func (s *Store) Create(ctx context.Context, name string) (Output, error) {
	return s.create(ctx, name, false)
}

// CreateNew is Create for a name that must not exist: if it does, CreateNew or
// Commit fails with fs.ErrExist. Of several that race, at most one succeeds;
// a local loser may get disk.ErrLocked instead.
func (s *Store) CreateNew(ctx context.Context, name string) (Output, error) {
	return s.create(ctx, name, true)
}

func (s *Store) create(ctx context.Context, name string, onlyNew bool) (Output, error) {
	switch KindOf(name) {
	case S3:
		objects, o, err := s.object(ctx, name)
		if err != nil {
			return nil, err
		}
		return objects.Create(ctx, o, onlyNew)
	case Local:
		p, err := disk.Create(ctx, s.Disk(), name)
		if err != nil {
			return nil, err
		}
		// While the part is locked, no other run can publish this name.
		if _, err := os.Lstat(name); onlyNew && err == nil {
			return nil, errors.Join(failure(name, fs.ErrExist), p.Abort())
		}
		return p, nil
	default:
		return nil, notWritable(name)
	}
}

// Remove durably removes a file or object. It is no error if there is none.
func (s *Store) Remove(ctx context.Context, name string) error {
	switch KindOf(name) {
	case S3:
		objects, o, err := s.object(ctx, name)
		if err != nil {
			return err
		}
		return objects.Remove(ctx, o)
	case Local:
		return disk.Remove(s.Disk(), name)
	default:
		return notWritable(name)
	}
}

// Disk is FS, or the real file system if that is nil.
func (s *Store) Disk() disk.FS {
	if s.FS == nil {
		return disk.OS{Warn: s.Warn}
	}
	return s.FS
}

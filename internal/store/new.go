package store

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
)

// PutNew durably creates a small file or object, whole or not at all, or fails with ErrConflict if
// there is one. Unlike PutIf it holds against other programs, which know nothing of weir's locks. A
// local file is first written as scratch, a name on the same file system that no one else uses.
func (s *Store) PutNew(ctx context.Context, name, scratch string, data []byte) error {
	if KindOf(name) != Local {
		_, err := s.PutIf(ctx, name, data, "")
		return err
	}
	file, err := s.Disk().OpenLocked(scratch, true, 0o666)
	if err != nil {
		return err
	}
	defer s.Disk().Remove(scratch) //nolint:errcheck // a scratch file that stays does no harm
	_, err = file.Write(data)
	if err == nil {
		err = file.Sync()
	}
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	switch err := s.Disk().Link(scratch, name); {
	case errors.Is(err, fs.ErrExist):
		return failure(name, ErrConflict)
	case err != nil:
		return err
	}
	return s.Disk().SyncDir(filepath.Dir(name))
}

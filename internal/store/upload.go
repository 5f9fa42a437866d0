package store

import "context"

// An Upload is the Output that Create and CreateNew return for an s3:// name.
type Upload interface {
	Output
	// Detach prepares the upload and leaves it open in the store, not yet
	// visible. Any process can then give the ticket to Publish or Discard.
	// After a Detach that succeeds, Abort does nothing.
	Detach() (ticket string, err error)
}

// Publish commits an upload that was detached from name. It may be repeated.
// If the upload is gone and the object is not the one that it made, the error
// is fs.ErrNotExist. After any other error it can be tried again.
func (s *Store) Publish(ctx context.Context, name, ticket string) error {
	objects, o, err := s.object(ctx, name)
	if err != nil {
		return err
	}
	return objects.Publish(ctx, o, ticket)
}

// Discard aborts an upload that was detached from name, even if ctx has ended.
// It is no error if the upload is gone, and a published object stays.
func (s *Store) Discard(ctx context.Context, name, ticket string) error {
	objects, o, err := s.object(ctx, name)
	if err != nil {
		return err
	}
	return objects.Discard(ctx, o, ticket)
}

// Lost reports whether the store says that an upload which was detached from name is no longer open.
// It is false if the store cannot be asked.
func (s *Store) Lost(ctx context.Context, name, ticket string) bool {
	objects, o, err := s.object(ctx, name)
	return err == nil && objects.Lost(ctx, o, ticket)
}

// AbortUploads aborts the open uploads at any depth under the s3:// prefix dir that
// chosen accepts, by their names within dir. It is for those that a dead process left.
func (s *Store) AbortUploads(ctx context.Context, dir string, chosen func(name string) bool) error {
	objects, o, err := s.prefix(ctx, Join(dir, ""))
	if err != nil {
		return err
	}
	return objects.AbortUploads(ctx, o, chosen)
}

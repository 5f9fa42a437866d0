package store

import (
	"context"
	"errors"
	"io"
	"iter"
	"strings"
)

// ErrNoCredentials means that a request to S3 could not be signed.
var ErrNoCredentials = errors.New("cannot get credentials")

// An ObjectStore is what stands behind s3:// names. It lives in a package of its
// own, so that only a program that imports it builds the AWS SDK.
// Its methods keep the promises of the Store's methods of the same names.
type ObjectStore interface {
	Stat(ctx context.Context, o Object) (Info, error)
	// Open returns a reader whose Close waits for its requests, which end with ctx.
	Open(ctx context.Context, o Object, r Range) (Info, io.ReadCloser, error)
	// Pages lists the objects whose keys begin with that of prefix. Unless deep,
	// those with a further slash are given as their folder, as in Store.Scan.
	Pages(ctx context.Context, prefix Object, deep bool) iter.Seq2[[]Info, error]
	Create(ctx context.Context, o Object, onlyNew bool) (Upload, error)
	// Put is Store.Put if ifTag is nil, and otherwise Store.PutIf.
	Put(ctx context.Context, o Object, data []byte, ifTag *string) (tag string, err error)
	Remove(ctx context.Context, o Object) error
	Publish(ctx context.Context, o Object, ticket string) error
	Discard(ctx context.Context, o Object, ticket string) error
	Lost(ctx context.Context, o Object, ticket string) bool
	AbortUploads(ctx context.Context, prefix Object, chosen func(name string) bool) error
	Close()
}

// An Object is an s3:// name taken apart. The key is literal, not URL-escaped.
type Object struct {
	Name, Bucket, Key string
	// After is, for Pages, a key up to which the listing may leave objects out.
	After string
}

// S3Options are the fields of a Store that concern its ObjectStore.
type S3Options struct{ NoSignRequest, RequestPayer bool }

var connectS3 func(context.Context, S3Options) (ObjectStore, error)

// RegisterS3 makes s3:// names work. Call it from an init function. Each Store
// calls connect at the first such name.
func RegisterS3(connect func(context.Context, S3Options) (ObjectStore, error)) { connectS3 = connect }

// prefix is object for a name whose key may be empty or end in a slash.
func (s *Store) prefix(ctx context.Context, name string) (ObjectStore, Object, error) {
	bucket, key, _ := strings.Cut(name[len("s3://"):], "/")
	switch {
	case bucket == "":
		return nil, Object{}, failure(name, errors.New("the name has no bucket"))
	case withoutKeys(name) != name:
		return nil, Object{}, failure(name, errors.New("keys cannot be part of the name; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"))
	case connectS3 == nil:
		return nil, Object{}, failure(name, errors.New(`this program is built without S3; it needs import _ "github.com/weir-streams/weir/s3"`))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.s3 == nil {
		objects, err := connectS3(ctx, S3Options{NoSignRequest: s.NoSignRequest, RequestPayer: s.RequestPayer})
		if err != nil {
			return nil, Object{}, failure(name, err)
		}
		s.s3 = objects
	}
	return s.s3, Object{Name: name, Bucket: bucket, Key: key}, nil
}

// object takes an s3:// name apart, and returns the store that holds it.
func (s *Store) object(ctx context.Context, name string) (ObjectStore, Object, error) {
	objects, o, err := s.prefix(ctx, name)
	if err == nil && (o.Key == "" || strings.HasSuffix(o.Key, "/")) {
		err = failure(name, errors.New("it is a bucket or prefix, not an object"))
	}
	return objects, o, err
}

func (s *Store) statObject(ctx context.Context, name string) (Info, error) {
	objects, o, err := s.object(ctx, name)
	if err != nil {
		return Info{}, err
	}
	return objects.Stat(ctx, o)
}

func (s *Store) openObject(in *Input, name string, r Range) error {
	objects, o, err := s.object(in.ctx, name)
	if err != nil {
		return err
	}
	info, body, err := objects.Open(in.ctx, o, r)
	if err != nil {
		return err
	}
	in.Info, in.r = info, body
	in.cleanup = append(in.cleanup, func() { _ = body.Close() })
	return nil
}

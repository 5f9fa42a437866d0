// Package store opens inputs and creates outputs by name: a path, "-" for
// standard input, an http(s):// URL (input only) or s3://bucket/key.
// It moves bytes and knows nothing of what they mean.
//
// Errors name what they are about, without credentials. A missing file or
// object wraps fs.ErrNotExist.
package store

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"sync"

	"github.com/weir-streams/weir/internal/disk"
)

// ErrChanged means that an input is no longer the version that was being read.
var ErrChanged = errors.New("it has changed since reading began")

// A Store reaches every kind of name. The zero value is ready, and safe for
// concurrent use. Nothing is set up for a kind of name until one is used.
type Store struct {
	FS     disk.FS     // for local outputs; nil is the real file system
	Stdin  io.Reader   // what "-" reads; nil is os.Stdin
	Header http.Header // sent to the host of each URL, and to no other

	// Warn, if set, is told of trouble that does not stop a run, from any goroutine.
	Warn func(message string)

	NoSignRequest bool // reach S3 without credentials, as a public bucket allows
	RequestPayer  bool // agree to pay for requests to a requester-pays bucket

	mu           sync.Mutex
	web          *http.Client
	webTransport *http.Transport
	s3           ObjectStore
}

// Close drops idle network connections. Close inputs and outputs first.
func (s *Store) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.web != nil {
		s.webTransport.CloseIdleConnections()
	}
	if s.s3 != nil {
		s.s3.Close()
	}
}

// Info describes an input.
type Info struct {
	Name string // what Open takes; show it only through Display
	Size int64  // of the whole input, or -1 if that is unknown
	// Version changes when the contents do. It is empty if the input cannot be
	// opened again at an offset: a pipe, or a URL or object without ranges or a validator.
	Version string
}

// A Range is the part of an input to read. The zero value is all of it.
type Range struct {
	Offset  int64
	Length  int64  // 0 is to the end; S3 is read ahead, but never past this
	Version string // if set, any other version fails with ErrChanged
}

// Stat describes name without reading it.
func (s *Store) Stat(ctx context.Context, name string) (Info, error) {
	switch KindOf(name) {
	case Stdin:
		return s.statStdin(), nil
	case HTTP:
		return s.statURL(ctx, name)
	case S3:
		return s.statObject(ctx, name)
	case Unsupported:
		return Info{}, unsupported(name)
	default:
		return statFile(name)
	}
}

// Open starts to read part of name. Cancelling ctx ends any Read, even one
// that waits on a pipe or terminal, with the context's cause. A remote read
// continues by itself after a dropped connection, from the same version. An
// object of up to 4 MiB costs one request.
func (s *Store) Open(ctx context.Context, name string, r Range) (*Input, error) {
	in := newInput(ctx)
	var err error
	switch KindOf(name) {
	case Stdin:
		err = s.openStdin(in, r)
	case HTTP:
		err = s.openURL(in, name, r)
	case S3:
		err = s.openObject(in, name, r)
	case Unsupported:
		err = unsupported(name)
	default:
		err = openFile(in, name, r)
	}
	if err != nil {
		in.Close()
		return nil, err
	}
	if r.Length > 0 {
		in.r = io.LimitReader(in.r, r.Length)
	}
	return in, nil
}

// An Input is an open input. Read returns what has arrived and does not wait
// to fill its buffer.
type Input struct {
	Info
	// At reads a regular local file at offsets from its start, whatever the
	// Range, from any goroutine and apart from Read. Open leaves it nil for other
	// inputs; see Ranges.
	At io.ReaderAt
	// Local describes a local file that was opened by name, as it was then; else it is nil.
	Local fs.FileInfo

	r       io.Reader
	ctx     context.Context
	cancel  context.CancelFunc
	cleanup []func()
}

func newInput(ctx context.Context) *Input {
	ctx, cancel := context.WithCancel(ctx)
	return &Input{ctx: ctx, cancel: cancel}
}

func (in *Input) Read(p []byte) (n int, err error) {
	err = in.ctx.Err()
	if err == nil {
		n, err = in.r.Read(p)
	}
	if err != nil && in.ctx.Err() != nil {
		err = context.Cause(in.ctx)
	}
	return n, err
}

// Close stops any reading ahead and frees the input. It must not run during a
// Read: cancel the context first.
func (in *Input) Close() {
	in.cancel()
	for _, f := range in.cleanup {
		f()
	}
	in.cleanup = nil
}

package store

import (
	"bytes"
	"context"
	"errors"
	"io"
)

// ErrNoRanges means that an input can be read only from its start: a pipe, or
// a URL or object that is not served in ranges of one version.
var ErrNoRanges = errors.New("it can be read only from its start")

// Ranges returns what reads a URL or an object at offsets, by a request for each, so read large spans.
// The info must have the size and the version, and any other version fails with ErrChanged.
func (s *Store) Ranges(ctx context.Context, info Info) io.ReaderAt {
	return rangeReader{ctx: ctx, store: s, info: info}
}

// WithOffsets lets use read a file at any offset. A remote one of up to so many bytes is fetched by one request.
func (s *Store) WithOffsets(ctx context.Context, name string, small int64, use func(source io.ReaderAt, size int64) error) error {
	if KindOf(name) != Local {
		info, err := s.Stat(ctx, name)
		if err != nil {
			return err
		} else if info.Size > small && info.Version != "" {
			return use(s.Ranges(ctx, info), info.Size)
		}
	}
	in, err := s.Open(ctx, name, Range{})
	if err != nil {
		return err
	}
	defer in.Close()
	if in.At != nil {
		return use(in.At, in.Size)
	}
	whole, err := io.ReadAll(in)
	if err != nil {
		return err
	}
	return use(bytes.NewReader(whole), int64(len(whole)))
}

// A rangeReader reads one version of a remote input at any offset.
type rangeReader struct {
	ctx   context.Context
	store *Store
	info  Info
}

func (r rangeReader) ReadAt(p []byte, offset int64) (int, error) {
	if offset < 0 {
		return 0, failure(r.info.Name, errors.New("cannot read before its start"))
	}
	length := max(0, min(int64(len(p)), r.info.Size-offset))
	if length > 0 {
		in, err := r.store.Open(r.ctx, r.info.Name, Range{Offset: offset, Length: length, Version: r.info.Version})
		if err != nil {
			return 0, err
		}
		defer in.Close()
		n, err := io.ReadFull(in, p[:length])
		if err == io.EOF || err == io.ErrUnexpectedEOF { //nolint:errorlint // ReadFull's own
			err = failure(r.info.Name, ErrChanged)
		}
		if err != nil {
			return n, err
		}
	}
	if length < int64(len(p)) {
		return int(length), io.EOF
	}
	return len(p), nil
}

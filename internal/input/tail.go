package input

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"strings"

	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/internal/store"
)

// A Parquet file is read from its footer, and then only where that says the wanted columns lie. So the
// first request for a remote file that is named as one is for its end, and its start is never fetched.

// TailSize is how much of the end of a Parquet file is read at once, in the hope that it holds the footer.
const TailSize = 64 << 10

// A tail is the end of a remote file that has proved to be Parquet.
type tail struct {
	info  store.Info
	bytes []byte
}

// mayStartAtTail reports whether f is probably a Parquet file that is worth several requests.
func (f *File) mayStartAtTail() bool {
	const worthParts = 256 << 10
	skips := f.opener.options.SkipsColumns
	if skips == nil || !f.Request.remote() || !strings.HasSuffix(strings.ToLower(f.Label), ".parquet") {
		return false
	}
	return f.Size < 0 || f.Size > maxFetched || f.Size > worthParts && skips()
}

// fetchTail returns nil if f is better read from its start after all.
func (f *File) fetchTail(ctx context.Context) (*tail, error) {
	o, r := f.opener.options, f.Request
	o.Monitor.Reading.Enter()
	defer o.Monitor.Reading.Leave()
	size, version := f.Size, r.Version
	if size < 0 || store.KindOf(r.Name) == store.HTTP && version == "" {
		info, err := o.Store.Stat(ctx, r.Name)
		if err != nil || info.Version == "" || info.Size <= TailSize {
			return nil, err
		}
		size, version = info.Size, cmp.Or(version, info.Version)
	}
	in, err := o.Store.Open(ctx, r.Name, store.Range{Offset: size - TailSize, Length: TailSize, Version: version})
	if err != nil {
		return nil, err
	}
	defer in.Close()
	t := &tail{in.Info, make([]byte, TailSize)}
	if in.Size != size || in.Version == "" {
		return nil, nil
	}
	if _, err := io.ReadFull(in, t.bytes); err != nil || !bytes.HasSuffix(t.bytes, []byte("PAR1")) {
		return nil, err
	}
	return t, nil
}

// startAtTail makes t a text that can be read only by At.
func (t *Text) startAtTail(end *tail, o Options) (err error) {
	t.tail, t.stored.info = end, end.info
	if f := t.File; f.Index == 0 && f.Last && f.Share() < 0 {
		o.Monitor.Total.Store(t.Size())
	}
	t.decoded, err = codec.NewReader(strings.NewReader(""), o.codecFor(0, false))
	t.rest = t.decoded
	return err
}

// EndsAsParquet reports whether the text has been opened at its end, and so can be read only by At.
func (t *Text) EndsAsParquet() bool { return t.tail != nil }

// A tailedReader reads a remote file, without a request for what lies in its tail.
type tailedReader struct {
	rest io.ReaderAt
	tail *tail
}

func (r tailedReader) ReadAt(p []byte, offset int64) (int, error) {
	if start := r.tail.info.Size - int64(len(r.tail.bytes)); offset >= start {
		return bytes.NewReader(r.tail.bytes).ReadAt(p, offset-start)
	}
	return r.rest.ReadAt(p, offset)
}

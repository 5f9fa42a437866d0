// Package storetest holds every kind of store to one contract, and has what their tests share.
package storetest

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/weir-streams/weir/internal/store"
)

// NewStore returns a Store that is closed with the test.
func NewStore(t *testing.T) *store.Store {
	s := &store.Store{}
	t.Cleanup(s.Close)
	return s
}

// Must ends the test on an error.
func Must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// WantErr ends the test unless err is want.
func WantErr(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got error %v, want %v", err, want)
	}
}

// Noise returns n seeded random bytes.
func Noise(n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{byte(n)}).Read(data)
	return data
}

// Read returns a range of name.
func Read(ctx context.Context, s *store.Store, name string, r store.Range) ([]byte, error) {
	in, err := s.Open(ctx, name, r)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	return io.ReadAll(in)
}

// Write commits data to name.
func Write(ctx context.Context, create func(context.Context, string) (store.Output, error), name string, data []byte) error {
	out, err := create(ctx, name)
	if err != nil {
		return err
	}
	if _, err := out.Write(data); err != nil {
		return errors.Join(err, out.Abort())
	}
	return out.Commit()
}

// Names returns the name of each Info.
func Names(infos []store.Info) (names []string) {
	for _, info := range infos {
		names = append(names, info.Name)
	}
	return names
}

// CheckRanges holds name, whose bytes are data, to the contract of Stat and Open.
func CheckRanges(t *testing.T, s *store.Store, name string, data []byte) {
	t.Helper()
	info, err := s.Stat(t.Context(), name)
	Must(t, err)
	size := int64(len(data))
	if info.Size != size || info.Version == "" {
		t.Fatalf("Stat = %+v, want size %d and a version", info, size)
	}
	for _, r := range []store.Range{{}, {Offset: 3}, {Length: 4}, {Offset: size / 2, Length: 2}, {Offset: size - 1, Length: 9}, {Offset: size}} {
		want := data[r.Offset:]
		if r.Length > 0 {
			want = want[:min(r.Length, int64(len(want)))]
		}
		r.Version = info.Version
		if got, err := Read(t.Context(), s, name, r); err != nil || !slices.Equal(got, want) {
			t.Fatalf("%+v: got %d bytes, %v; want %d", r, len(got), err, len(want))
		}
	}
	CheckAt(t, s, name, data)
	_, err = Read(t.Context(), s, name, store.Range{Offset: 1, Version: `"other"`})
	WantErr(t, err, store.ErrChanged)
}

// CheckFolder holds an empty folder or prefix to the contract of outputs and lists.
func CheckFolder(t *testing.T, s *store.Store, dir string) {
	ctx, a, b := t.Context(), store.Join(dir, "a b+c%20.json"), store.Join(dir, "b")
	_, err := s.Stat(ctx, a)
	WantErr(t, err, fs.ErrNotExist)

	out, err := s.Create(ctx, a)
	Must(t, err)
	_, err = out.Write([]byte("0123456789"))
	Must(t, errors.Join(err, out.Prepare()))
	_, err = s.Open(ctx, a, store.Range{})
	WantErr(t, err, fs.ErrNotExist)
	Must(t, errors.Join(out.Commit(), out.Abort()))
	CheckRanges(t, s, a, []byte("0123456789"))

	out, err = s.Create(ctx, a)
	Must(t, err)
	_, err = out.Write([]byte("new"))
	Must(t, errors.Join(err, out.Abort()))
	if out.Commit() == nil {
		t.Error("Commit succeeded after Abort")
	}
	WantErr(t, Write(ctx, s.CreateNew, a, []byte("new")), fs.ErrExist)
	CheckRanges(t, s, a, []byte("0123456789"))

	Must(t, Write(ctx, s.CreateNew, b, nil))
	if got, err := Read(ctx, s, b, store.Range{}); err != nil || len(got) > 0 {
		t.Errorf("an empty output reads as %q, %v", got, err)
	}
	CheckAt(t, s, b, nil)
	list, err := s.List(ctx, dir)
	Must(t, err)
	if info, _ := s.Stat(ctx, a); !slices.Equal(Names(list), []string{a, b}) || list[0] != info {
		t.Errorf("List = %v, and Stat = %v", list, info)
	}
	Must(t, errors.Join(s.Remove(ctx, a), s.Remove(ctx, a)))
	_, err = s.Stat(ctx, a)
	WantErr(t, err, fs.ErrNotExist)
	if list, err := s.List(ctx, store.Join(dir, "absent")); err != nil || len(list) > 0 {
		t.Errorf("List of nothing = %v, %v", list, err)
	}
}

// Serve runs h on loopback for the length of the test, and returns its URL.
func Serve(t *testing.T, h http.HandlerFunc) string {
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	return server.URL
}

// DropAfter cuts the connection after n bytes of a response.
func DropAfter(w http.ResponseWriter, n int) http.ResponseWriter { return &dropper{w, n} }

type dropper struct {
	http.ResponseWriter
	left int
}

func (d *dropper) Write(p []byte) (int, error) {
	if len(p) <= d.left {
		d.left -= len(p)
		return d.ResponseWriter.Write(p)
	}
	_, _ = d.ResponseWriter.Write(p[:d.left])
	_ = http.NewResponseController(d.ResponseWriter).Flush()
	panic(http.ErrAbortHandler)
}

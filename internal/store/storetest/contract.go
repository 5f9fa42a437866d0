package storetest

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/weir-streams/weir/internal/store"
)

// CheckAt holds name, whose bytes are data, to the contract of Ranges.
func CheckAt(t *testing.T, s *store.Store, name string, data []byte) {
	t.Helper()
	info, err := s.Stat(t.Context(), name)
	Must(t, err)
	for _, offset := range []int{0, len(data) / 2, max(0, len(data)-3), len(data), len(data) + 1} {
		got := make([]byte, 4)
		n, err := s.Ranges(t.Context(), info).ReadAt(got, int64(offset))
		want := make([]byte, 4)
		wantN, wantErr := bytes.NewReader(data).ReadAt(want, int64(offset))
		if n != wantN || !errors.Is(err, wantErr) || !bytes.Equal(got, want) || info.Size != int64(len(data)) {
			t.Errorf("at %d of %d: %q, %v; want %q, %v", offset, info.Size, got[:n], err, want[:wantN], wantErr)
		}
	}
	if len(data) > 0 {
		info.Version = `"other"`
		_, err = s.Ranges(t.Context(), info).ReadAt(make([]byte, 1), 0)
		WantErr(t, err, store.ErrChanged)
	}
}

// CheckPutIf holds a name that does not exist yet to the contract of Get, Put and PutIf.
func CheckPutIf(t *testing.T, s *store.Store, name string) {
	ctx := t.Context()
	_, _, err := s.Get(ctx, name)
	WantErr(t, err, fs.ErrNotExist)
	first, err := s.PutIf(ctx, name, []byte("1"), "")
	Must(t, err)
	_, err = s.PutIf(ctx, name, []byte("x"), "")
	WantErr(t, err, store.ErrConflict)
	second, err := s.PutIf(ctx, name, []byte("2"), first)
	Must(t, err)
	_, err = s.PutIf(ctx, name, []byte("x"), first)
	WantErr(t, err, store.ErrConflict)
	if data, tag, err := s.Get(ctx, name); string(data) != "2" || tag != second || err != nil {
		t.Errorf("Get = %q, %q, %v; want the tag %q", data, tag, err, second)
	}

	var racers sync.WaitGroup
	var winners atomic.Int64
	for i := range 8 {
		racers.Go(func() {
			if _, err := s.PutIf(ctx, name, fmt.Append(nil, "racer ", i), second); err == nil {
				winners.Add(1)
			} else if !errors.Is(err, store.ErrConflict) {
				t.Error(err)
			}
		})
	}
	racers.Wait()
	if winners.Load() > 1 {
		t.Errorf("%d writers replaced one version", winners.Load())
	}

	Must(t, s.Put(ctx, name, nil))
	data, empty, err := s.Get(ctx, name)
	if len(data) > 0 || empty == "" || err != nil {
		t.Errorf("Get of nothing = %q, %q, %v", data, empty, err)
	}
	Must(t, s.Remove(ctx, name))
	_, err = s.PutIf(ctx, name, []byte("x"), empty)
	WantErr(t, err, store.ErrConflict)
}

// CheckScan holds an empty folder or prefix, whose name ends in a slash, to the contract of Scan.
func CheckScan(t *testing.T, s *store.Store, dir string) {
	all := []string{"B", "_x/1", "_x/y/2", "a b+c%20", "a-b/1", "a.json", "a/1", "a/_2", "a/b/c/1", "a0", "é"}
	for _, name := range all {
		if store.KindOf(dir) == store.Local {
			Must(t, os.MkdirAll(filepath.Dir(dir+name), 0o777))
		}
		Must(t, s.Put(t.Context(), dir+name, []byte(name)))
	}
	scan := func(prefix string, opts store.ScanOptions, want ...string) {
		t.Helper()
		var got []string
		for info, err := range s.Scan(t.Context(), dir+prefix, opts) {
			Must(t, err)
			got = append(got, strings.TrimPrefix(info.Name, dir))
			if stat, _ := s.Stat(t.Context(), info.Name); stat != info && !strings.HasSuffix(info.Name, "/") {
				t.Errorf("Scan gave %v, and Stat %v", info, stat)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("Scan of %q = %q, want %q", prefix, got, want)
		}
	}
	deep := store.ScanOptions{Deep: true}
	scan("", deep, all...)
	scan("", store.ScanOptions{}, "B", "_x/", "a b+c%20", "a-b/", "a.json", "a/", "a0", "é")
	scan("a", deep, all[3:10]...)
	scan("a/", store.ScanOptions{}, "a/1", "a/_2", "a/b/")
	scan("absent/", deep)
	scan("a0/", deep)

	var skipped []string
	deep.Skip = func(name string) bool {
		hidden := strings.HasPrefix(filepath.Base(name), "_")
		if hidden {
			skipped = append(skipped, strings.TrimPrefix(name, dir))
		}
		return hidden
	}
	scan("", deep, "B", "a b+c%20", "a-b/1", "a.json", "a/1", "a/b/c/1", "a0", "é")
	scan("_x/", deep, "_x/1", "_x/y/2")
	if want := []string{"_x/", "a/_2"}; !slices.Equal(skipped, want) {
		t.Errorf("skipped %q, want %q", skipped, want)
	}
	for range s.Scan(t.Context(), dir, deep) {
		break // a sequence that went on would panic
	}
}

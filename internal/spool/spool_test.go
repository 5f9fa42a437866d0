package spool

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"testing/iotest"
)

func newSpool(t *testing.T, o Options) *Spool {
	o.Dir = t.TempDir()
	s := New(o)
	t.Cleanup(s.Close)
	return s
}

func TestBufferReadsBackWhatWasWritten(t *testing.T) {
	for seed := range uint64(20) {
		r := rand.New(rand.NewPCG(seed, 0))
		s := newSpool(t, Options{Budget: NewBudget(16 << 10), Encrypt: seed%2 == 0})
		b := s.NewBuffer()
		var want []byte
		for range r.IntN(20) {
			p := make([]byte, r.IntN(1<<r.IntN(14)))
			for i := range p {
				p[i] = byte(r.Uint32())
			}
			want = append(want, p...)
			if _, err := b.Write(p); err != nil {
				t.Fatal(err)
			}
		}
		if err := iotest.TestReader(b.Reader(), want); err != nil {
			t.Fatalf("seed %d: %.200v", seed, err)
		}
		if spilled := s.Written() > 0; spilled != (len(want) > 4<<10) {
			t.Errorf("seed %d: %d of %d bytes went to disk", seed, s.Written(), len(want))
		}
	}
}

func TestFilesAreNamelessAndEncrypted(t *testing.T) {
	s := newSpool(t, Options{Encrypt: true})
	f, err := s.Create()
	if err != nil {
		t.Fatal(err)
	}
	text := bytes.Repeat([]byte("a secret"), 20_000)
	if _, err := f.Write(text); err != nil {
		t.Fatal(err)
	}
	stored, _ := io.ReadAll(io.NewSectionReader(f.file, 0, f.Size()))
	if len(stored) != len(text) || bytes.Contains(stored, []byte("secret")) {
		t.Errorf("the file holds %d bytes: %.40q", len(stored), stored)
	}
	if names, _ := os.ReadDir(s.dir()); len(names) > 0 && runtime.GOOS != "windows" {
		t.Errorf("the folder holds %v", names)
	}
	if err := iotest.TestReader(io.NewSectionReader(f, 0, 999), text[:999]); err != nil {
		t.Error(err)
	}
}

func TestErrorsNameTheFolder(t *testing.T) {
	s := newSpool(t, Options{Budget: NewBudget(4096), MaxDisk: 10_000})
	_, err := s.NewBuffer().Write(make([]byte, 20_000))
	if !errors.Is(err, ErrFull) || !strings.Contains(err.Error(), s.dir()) {
		t.Errorf("a full disk gave %v", err)
	}
	missing := filepath.Join(t.TempDir(), "missing")
	_, err = New(Options{Dir: missing}).Create()
	if e, ok := errors.AsType[*Error](err); !ok || e.Dir != missing || errors.Is(err, ErrFull) {
		t.Errorf("a missing folder gave %v", err)
	}
}

func TestSpoolsShareABudget(t *testing.T) {
	budget := NewBudget(100)
	a, b := New(Options{Budget: budget}), New(Options{Budget: budget})
	if !a.Reserve(60) || b.Reserve(60) || !b.Reserve(40) {
		t.Error("the budget was not divided as asked")
	}
	a.Close()
	if budget.Held() != 40 {
		t.Errorf("%d bytes are held after Close, not 40", budget.Held())
	}
}

func TestDefaultMemory(t *testing.T) {
	for _, c := range []struct {
		groups, file, limit string
		want                int64
	}{
		{"0::/\n", "memory.max", "max\n", 256 << 20},
		{"0::/\n", "memory.max", "8589934592\n", 256 << 20},
		{"0::/a/b\n", "a/memory.max", "134217728\n", 32 << 20},
		{"3:cpu:/x\n2:memory:/docker/x\n", "memory/memory.limit_in_bytes", "536870912\n", 128 << 20},
	} {
		root := fstest.MapFS{"proc/self/cgroup": {Data: []byte(c.groups)}, "sys/fs/cgroup/" + c.file: {Data: []byte(c.limit)}}
		if got := defaultMemory(root); got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}

func TestSorterAgreesWithAStableSort(t *testing.T) {
	type row struct{ key, value string }
	for seed := range uint64(40) {
		r := rand.New(rand.NewPCG(seed, 1))
		budget := NewBudget(4 << 10 << r.IntN(13))
		s := newSpool(t, Options{Budget: budget, Encrypt: seed%4 == 0})
		sorter := s.NewSorter()
		want := make([]row, r.IntN(1<<r.IntN(16)))
		for i := range want {
			key := bytes.Repeat([]byte{'k'}, r.IntN(3)*int(seed))
			for range r.IntN(10) {
				key = append(key, "\x00\x01a\xff"[r.IntN(4)])
			}
			want[i] = row{string(key), strings.Repeat(string(rune('0'+i%5000)), r.IntN(1<<r.IntN(8)))}
			if err := sorter.Add(key, []byte(want[i].value)); err != nil {
				t.Fatal(err)
			}
		}
		if err := sorter.Sort(t.Context()); err != nil {
			t.Fatal(err)
		}
		slices.SortStableFunc(want, func(a, b row) int { return strings.Compare(a.key, b.key) })
		for range 2 {
			var got []row
			rows := sorter.Rows()
			for rows.Next() {
				key, value := rows.Row()
				got = append(got, row{string(key), string(value)})
			}
			if rows.Err() != nil || !slices.Equal(got, want) {
				t.Fatalf("seed %d: got %d rows of %d, or another order; error %v", seed, len(got), len(want), rows.Err())
			}
		}
		sorter.Close()
		if budget.Held() != 0 || len(s.files) != 0 {
			t.Fatalf("seed %d: %d bytes and %d files are left", seed, budget.Held(), len(s.files))
		}
	}
}

func FuzzReadRows(f *testing.F) {
	f.Add(AppendRow(AppendRow(nil, []byte("key"), make([]byte, 200)), nil, nil))
	f.Add([]byte("\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01\x01x"))
	f.Fuzz(func(t *testing.T, stored []byte) {
		rows, rest := ReadRows(bytes.NewReader(stored), 3), stored
		for rows.Next() {
			wantKey, wantValue, size := CutRow(rest)
			if key, value := rows.Row(); !bytes.Equal(key, wantKey) || !bytes.Equal(value, wantValue) {
				t.Fatalf("got %q, %q", key, value)
			}
			rest = rest[size:]
		}
		if (rows.Err() == nil) != (len(rest) == 0) {
			t.Fatalf("%d bytes are left, with error %v", len(rest), rows.Err())
		}
	})
}

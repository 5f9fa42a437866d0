package store_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"go.uber.org/goleak"

	"github.com/weir-streams/weir/internal/store"
	"github.com/weir-streams/weir/internal/store/storetest"
	"github.com/weir-streams/weir/stream"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestFolder(t *testing.T) {
	s, dir := storetest.NewStore(t), t.TempDir()
	storetest.CheckFolder(t, s, dir)
	if _, err := s.Open(t.Context(), dir, store.Range{}); err == nil || !strings.Contains(err.Error(), "folder") {
		t.Errorf("opening a folder: %v", err)
	}
	storetest.CheckPutIf(t, s, store.Join(dir, "small"))
	storetest.CheckScan(t, s, t.TempDir()+"/")
	if s.HasClient() {
		t.Error("local names set up a network client")
	}
}

func TestStdinFromFileStartsWhereTheShellLeftIt(t *testing.T) {
	name := filepath.Join(t.TempDir(), "in")
	storetest.Must(t, os.WriteFile(name, []byte("head\nbody\n"), 0o600))
	f, err := os.Open(name)
	storetest.Must(t, err)
	defer f.Close() //nolint:errcheck // only read
	_, err = f.Seek(5, io.SeekStart)
	storetest.Must(t, err)

	s := &store.Store{Stdin: f}
	in, err := s.Open(t.Context(), "-", store.Range{})
	storetest.Must(t, err)
	got := make([]byte, in.Size)
	if _, err := in.At.ReadAt(got, 0); err != nil || string(got) != "body\n" || in.Version != "" {
		t.Errorf("got %q, %v, version %q", got, err, in.Version)
	}
	in.Close()
	if got, err := storetest.Read(t.Context(), s, "-", store.Range{}); err != nil || len(got) > 0 {
		t.Errorf("a second - read %q, %v", got, err)
	}
}

func TestCancelEndsABlockedRead(t *testing.T) {
	osReader, osWriter, err := os.Pipe()
	storetest.Must(t, err)
	ioReader, ioWriter := io.Pipe()
	for r, w := range map[io.ReadCloser]io.WriteCloser{osReader: osWriter, ioReader: ioWriter} {
		ctx, cancel := context.WithCancelCause(t.Context())
		in, err := (&store.Store{Stdin: r}).Open(ctx, "-", store.Range{})
		storetest.Must(t, err)
		go func() { _, _ = w.Write([]byte("1\n")) }()
		buf := make([]byte, 100)
		if n, err := in.Read(buf); n != 2 || err != nil {
			t.Fatalf("a lone record: %d, %v", n, err)
		}
		cause := errors.New("interrupted")
		go cancel(cause)
		_, err = in.Read(buf)
		storetest.WantErr(t, err, cause)
		in.Close()
		storetest.Must(t, errors.Join(w.Close(), r.Close()))
	}
}

type panickingReader struct{}

func (panickingReader) Read([]byte) (int, error) { panic("broken") }

type stuckReader struct{}

func (stuckReader) Read([]byte) (int, error) { return 0, nil }

func TestAReaderGivesItsBytesAndThenItsFailure(t *testing.T) {
	text := strings.Repeat("0123456789\n", 100_000)
	readUpTo := func(end io.Reader) error {
		in, err := (&store.Store{Stdin: io.MultiReader(strings.NewReader(text), end)}).Open(t.Context(), "-", store.Range{})
		storetest.Must(t, err)
		defer in.Close()
		got, err := io.ReadAll(in)
		if string(got) != text {
			t.Errorf("got %d bytes of %d, or others", len(got), len(text))
		}
		if _, again := in.Read(make([]byte, 1)); !errors.Is(again, cmp.Or(err, io.EOF)) {
			t.Errorf("after %v, a Read gave %v", err, again)
		}
		return err
	}
	storetest.Must(t, readUpTo(strings.NewReader("")))
	if err := readUpTo(iotest.ErrReader(fmt.Errorf("cut: %w", io.EOF))); err == nil || errors.Is(err, io.EOF) {
		t.Errorf("a wrapped io.EOF gave %v, which could pass for the end", err)
	}
	if err := readUpTo(panickingReader{}); !errors.As(err, new(*stream.PanicError)) {
		t.Errorf("a panic gave %v", err)
	}
	storetest.WantErr(t, readUpTo(stuckReader{}), io.ErrNoProgress)
}

func TestDisplay(t *testing.T) {
	for name, want := range map[string]string{
		"-":                                     "<stdin>",
		"a?b":                                   "a?b",
		"s3://b/k?":                             "s3://b/k?",
		"HTTPS://u:secret@h:1/p?sig=secret#":    "https://h:1/p",
		"s3://id:secret@b/k":                    "s3://b/k",
		"s3://AKIA0123456789ABCDEF:se/cret@b/k": "s3://b/k",
		"s3://tenant:b/k@2x":                    "s3://tenant:b/k@2x",
		"http://u:secret@h:port/":               "<malformed URL>",
	} {
		if got := store.Display(name); got != want {
			t.Errorf("Display(%q) = %q, want %q", name, got, want)
		}
	}
}

func TestMistakenNamesAreExplained(t *testing.T) {
	s, missing := storetest.NewStore(t), filepath.Join(t.TempDir(), "a", "b")
	_, err := s.Create(t.Context(), filepath.Join(missing, "out"))
	if !errors.Is(err, os.ErrNotExist) || !strings.Contains(err.Error(), "the folder "+missing+" does not exist") {
		t.Errorf("got %v", err)
	}
	for name, want := range map[string]string{
		"gs://b/k":                   "gs://b/k: the scheme gs:// is not supported; Google",
		"ftp://me:secret@h/k?secret": "ftp://h/k: the scheme ftp:// is not supported; use a path",
		"s3://b/k":                   "s3://b/k: this program is built without S3",
	} {
		_, statErr := s.Stat(t.Context(), name)
		_, openErr := s.Open(t.Context(), name, store.Range{})
		_, createErr := s.Create(t.Context(), name)
		_, listErr := s.List(t.Context(), name)
		for _, err := range []error{statErr, openErr, createErr} {
			if err == nil || !strings.HasPrefix(err.Error(), want) || listErr == nil {
				t.Errorf("got %v, want %s", err, want)
			}
		}
	}
}

package input_test

import (
	"archive/tar"
	"cmp"
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/progress"
	"github.com/weir-streams/weir/internal/spool"
	"github.com/weir-streams/weir/internal/store"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// inFolder moves the test into a new folder that holds the files, given as name and content in turn.
func inFolder(t *testing.T, files ...string) {
	t.Chdir(t.TempDir())
	for i := 0; i < len(files); i += 2 {
		write(files[i], files[i+1])
	}
}

func write(name, content string) {
	must(0, os.MkdirAll(filepath.Dir(name), 0o755))
	must(0, os.WriteFile(name, []byte(content), 0o644))
}

var spareGzipWriters = sync.Pool{New: func() any { return must(gzip.NewWriterLevel(nil, gzip.BestSpeed)) }}

func gzipped(content string) string {
	var packed strings.Builder
	w := spareGzipWriters.Get().(*gzip.Writer)
	defer spareGzipWriters.Put(w)
	w.Reset(&packed)
	must(io.WriteString(w, content))
	must(0, w.Close())
	return packed.String()
}

// archived takes names and contents in turn. A content that begins with "->" makes a link.
func archived(members ...string) string {
	var packed strings.Builder
	w := tar.NewWriter(&packed)
	for i := 0; i < len(members); i += 2 {
		header, content := &tar.Header{Name: members[i], Size: int64(len(members[i+1]))}, members[i+1]
		if target, isLink := strings.CutPrefix(content, "->"); isLink {
			header.Typeflag, header.Linkname, header.Size, content = tar.TypeSymlink, target, 0, ""
		}
		must(0, w.WriteHeader(header))
		must(io.WriteString(w, content))
	}
	must(0, w.Close())
	return packed.String()
}

func named(names ...string) (s input.Selection) {
	for _, name := range names {
		s.Requests = append(s.Requests, input.Request{Name: name})
	}
	return s
}

// A reading is what came of a List.
type reading struct {
	labels, texts []string
	ends          []input.Position
	monitor       progress.Monitor
	err           error

	mu    sync.Mutex
	notes string
}

func (r *reading) note(text string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.notes += text + "\n"
}

func (r *reading) names() string { return strings.Join(r.labels, " ") }

func (r *reading) add(text *input.Text) error {
	f := text.File
	err := text.SkipTo(f.From.Offset)
	content, readErr := io.ReadAll(text)
	r.labels, r.texts, r.ends = append(r.labels, f.Label), append(r.texts, string(content)), append(r.ends, f.End())
	return cmp.Or(text.Close(0), f.Failure(cmp.Or(err, readErr)))
}

func (r *reading) newList(t *testing.T, s input.Selection) (*input.List, error) {
	held, names := spool.New(spool.Options{Dir: t.TempDir()}), &store.Store{}
	t.Cleanup(held.Close)
	t.Cleanup(names.Close)
	return input.NewList(t.Context(), s, input.Options{
		Store: names, Monitor: &r.monitor, Spool: held, Workers: 3, Warn: r.note, Notify: r.note,
	})
}

// read takes every text of the selection, from a position on.
func read(t *testing.T, s input.Selection, from input.Position) *reading {
	r := new(reading)
	list, err := r.newList(t, s)
	if err != nil {
		r.err = err
		return r
	}
	err = list.Files(from)(t.Context(), func(f *input.File) error {
		text, err := f.Open(t.Context())
		switch {
		case err != nil:
			return err
		case text.Archive():
			return cmp.Or(text.Members(r.add), text.Close(0))
		}
		return r.add(text)
	})
	r.err = cmp.Or(err, list.Close())
	return r
}

func readAll(t *testing.T, names ...string) *reading {
	return read(t, named(names...), input.Position{})
}

func wantFailure(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want an error that says %q", err, words)
	}
}

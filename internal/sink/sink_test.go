package sink_test

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"filippo.io/age"
	"go.uber.org/goleak"

	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/internal/disk/disktest"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/progress"
	"github.com/weir-streams/weir/internal/sink"
	"github.com/weir-streams/weir/internal/store"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newFile returns a File that is closed when the test ends. Unless o has a Store, it does not wait for the disk.
func newFile(t *testing.T, o sink.FileOptions) *sink.File {
	t.Helper()
	o.Monitor = new(progress.Monitor)
	if o.Store == nil {
		o.Store = &store.Store{FS: new(disktest.FS)}
	}
	if o.Compression.Format == "" {
		o.Compression.Format = codec.None
	}
	f, err := sink.NewFile(o)
	must(t, err)
	t.Cleanup(func() { _ = f.Close() })
	return f
}

// open takes f, and begins its text.
func open(t *testing.T, f *sink.File) {
	t.Helper()
	_, err := f.Recover(t.Context())
	must(t, err)
	_, err = f.Begin()
	must(t, err)
}

func finish(f *sink.File) error {
	_, err := f.Prepare(progress.Position{Stage: progress.RunEnded})
	return err
}

func write(out *sink.File, text string) error {
	chunk := sink.Chunk{Text: []byte(text), Values: int64(strings.Count(text, "\n"))}
	if err := out.NewPacker(sink.Compressors{})(&chunk); err != nil {
		return err
	}
	return out.Write(&chunk)
}

// decode returns as much text as stored gives, and why there is no more.
func decode(stored []byte, keys ...age.Identity) (string, error) {
	r, err := codec.NewReader(bytes.NewReader(stored), codec.Options{Identities: keys})
	if err != nil {
		return "", err
	}
	defer r.Close()
	text, err := io.ReadAll(r)
	return string(text), err
}

// folder returns what each file of the current folder holds.
func folder(t *testing.T) map[string]string {
	entries, err := os.ReadDir(".")
	must(t, err)
	files := map[string]string{}
	for _, entry := range entries {
		text, err := os.ReadFile(entry.Name())
		must(t, err)
		files[entry.Name()] = string(text)
	}
	return files
}

func TestFileIsPublishedThroughItsCodecs(t *testing.T) {
	key, err := age.GenerateX25519Identity()
	must(t, err)
	long := strings.Repeat("a line that is long enough for a worker to compress\n", 5000)
	for _, format := range []codec.Format{codec.None, codec.Gzip, codec.Zstd} {
		for _, recipients := range [][]string{nil, {key.Recipient().String()}} {
			t.Chdir(t.TempDir())
			f := newFile(t, sink.FileOptions{Name: "out", Compression: codec.Compression{Format: format}, Recipients: recipients, Hash: true})
			open(t, f)
			must(t, errors.Join(write(f, "1\n"), write(f, long), write(f, ""), finish(f)))
			if _, early := folder(t)["out"]; early {
				t.Error("it appeared before its commit")
			}
			must(t, errors.Join(f.Commit(), f.Abort()))

			stored := []byte(folder(t)["out"])
			text, err := decode(stored, key)
			result := f.Result()
			if err != nil || text != "1\n"+long || bytes.Contains(stored, []byte(long[:200])) != (format == codec.None && recipients == nil) {
				t.Errorf("%s to %q: %d bytes of text, %v", format, recipients, len(text), err)
			}
			if result.Records != 5001 || result.Size != int64(len(stored)) || result.SHA256 != fmt.Sprintf("%x", sha256.Sum256(stored)) {
				t.Errorf("%s to %q: %+v", format, recipients, result)
			}
		}
	}
}

func TestWriterSeesAllAtAFlushButIsSealedOnlyAtTheEnd(t *testing.T) {
	var w bytes.Buffer
	f := newFile(t, sink.FileOptions{Name: "label", Writer: &w, Compression: codec.Compression{Format: codec.Gzip}})
	open(t, f)
	must(t, errors.Join(write(f, "1\n2\n"), f.Flush()))
	if text, err := decode(w.Bytes()); text != "1\n2\n" || err == nil {
		t.Errorf("after a flush: %q, %v", text, err)
	}
	must(t, finish(f))
	if text, err := decode(w.Bytes()); text != "1\n2\n" || err != nil {
		t.Errorf("at the end: %q, %v", text, err)
	}
}

func TestFileContinuesFromItsCheckpoint(t *testing.T) {
	t.Chdir(t.TempDir())
	o := sink.FileOptions{Name: "out", Compression: codec.Compression{Format: codec.Gzip}, Hash: true, Resume: true}
	first := newFile(t, o)
	open(t, first)
	must(t, write(first, "kept\n"))
	saved, err := first.Prepare(progress.Position{})
	must(t, errors.Join(err, write(first, "cut off\n")))
	_, err = first.Prepare(progress.Position{})
	must(t, err)
	must(t, first.Close())

	second := newFile(t, o)
	_, err = second.Recover(t.Context())
	must(t, err)
	other := saved
	other.Tail++
	if second.Verify(other, false) == nil || second.Verify(saved, true) == nil {
		t.Error("it took a part with other bytes, or with more than a whole one has")
	}
	must(t, second.Verify(saved, false))
	_, err = second.Resume(saved)
	must(t, err)
	must(t, errors.Join(write(second, "added\n"), finish(second), second.Commit()))
	stored := []byte(folder(t)["out"])
	text, err := decode(stored)
	if result := second.Result(); err != nil || text != "kept\nadded\n" || result.Records != 2 || result.SHA256 != fmt.Sprintf("%x", sha256.Sum256(stored)) {
		t.Errorf("got %q, %v, %+v", text, err, result)
	}
}

// newSet returns a main output, a tee and rejects with these names, each with a digest file.
func newSet(t *testing.T, fsys *disktest.FS, names ...string) *sink.Set {
	s := &store.Store{FS: fsys}
	file := func(i int) sink.Destination {
		return newFile(t, sink.FileOptions{Name: names[i], DigestFile: true, Store: s})
	}
	return &sink.Set{Main: file(0), Tees: []sink.Destination{file(1)}, Rejects: file(2), Journal: sink.Journal{Store: s}, Monitor: new(progress.Monitor)}
}

// publish writes text to every output of set.
func publish(t *testing.T, set *sink.Set, text string, decision error) error {
	ctx := t.Context()
	defer set.Close(ctx, false)
	from, err := set.Recover(ctx)
	if err == nil {
		err = set.Begin(ctx, from)
	}
	chunk := sink.Chunk{Text: []byte(text), Values: 1}
	must(t, set.Main.NewPacker(sink.Compressors{})(&chunk))
	if err == nil {
		err = set.Write(&sink.Chunks{Main: chunk, Tees: []sink.Chunk{chunk}, Rejects: chunk})
	}
	if err == nil {
		err = set.Prepare(ctx, progress.Position{Stage: progress.RunEnded})
	}
	if err != nil || decision != nil {
		return cmp.Or(err, decision)
	}
	return set.Commit(ctx)
}

func TestSetPublishesNothingUnlessItIsDecided(t *testing.T) {
	t.Chdir(t.TempDir())
	refusal := errors.New("no")
	if err := publish(t, newSet(t, new(disktest.FS), "a", "b", "c"), "1\n", refusal); !errors.Is(err, refusal) || len(folder(t)) > 0 {
		t.Errorf("got %v and %q", err, folder(t))
	}
}

func TestSetRefusesOutputsThatShareAFile(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, other := range []string{"a", "./a", "a.part", "a.sha256"} {
		err := publish(t, newSet(t, new(disktest.FS), "a", "b", other), "1\n", nil)
		if !errors.As(err, new(*fault.UsageError)) || len(folder(t)) > 0 {
			t.Errorf("%s: got %v and %q", other, err, folder(t))
		}
	}
}

func TestSetKeepsItsPromisesWhereverItStops(t *testing.T) {
	names := []string{"main", "tee", "rejects"}
	for step := 1; ; step++ {
		t.Chdir(t.TempDir())
		must(t, publish(t, newSet(t, new(disktest.FS), names...), "old\n", nil))
		fsys := &disktest.FS{FailAt: step, Dead: true}
		err := publish(t, newSet(t, fsys, names...), "new\n", nil)
		must(t, fsys.PowerCut(nil))
		files := folder(t)
		if err != nil && !errors.As(err, new(*fault.OutputError)) || err == nil && files["main"] != "new\n" {
			t.Fatalf("step %d: got %v and %q", step, err, files)
		}
		for _, name := range names {
			digest, there := files[name+".sha256"]
			whole := slices.Contains([]string{"new\n", files["main"]}, files[name])
			matches := digest == fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(files[name])), name)
			if !whole || there && !matches || !there && (err == nil || files["main"] == "new\n" && name != "main") {
				t.Fatalf("step %d, %s: got %v and %q", step, name, err, files)
			}
		}
		if !fsys.Failed() {
			return
		}
	}
}

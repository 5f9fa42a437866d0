package input_test

import (
	"errors"
	"io/fs"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/store"
)

func inTree(t *testing.T) {
	inFolder(t)
	for _, name := range []string{
		"t/a.json", "t/d-1.json", "t/d/b.json", "t/d/e/c.json.gz", "t/d0.csv", "t/B.json",
		"t/_SUCCESS", "t/.hidden.json", "t/_log/0.json", "t/z.json.part", "t/z.sha256",
		"n[1].json", "n1.json", "odd[x]/f.json", "empty/_SUCCESS",
	} {
		write(name, "1\n")
	}
}

func TestTrees(t *testing.T) {
	inTree(t)
	const all = "t/B.json t/a.json t/d-1.json t/d/b.json t/d/e/c.json.gz t/d0.csv"
	for _, c := range []struct{ name, want, note string }{
		{"t", all, "left out 4 files and 1 folder"},
		{"t/", all, "left out 4 files and 1 folder"},
		{"t/**", all, "left out 4 files and 1 folder"},
		{"t/**/*.json", "t/B.json t/a.json t/d-1.json t/d/b.json", "left out 1 file and 1 folder"},
		{"t/**.gz", "t/d/e/c.json.gz", "left out 1 folder, t/_log/"},
		{"t/*.json", "t/.hidden.json t/B.json t/a.json t/d-1.json", ""},
		{"t/d*", "t/d-1.json t/d0.csv", "left out 1 folder, t/d/"},
		{"t/d*/", "t/d/b.json t/d/e/c.json.gz", ""},
		{"t/{a,B}.json", "t/B.json t/a.json", ""},
		{"t/**/_log/*", "t/_log/0.json", ""},
		{"t/_log", "t/_log/0.json", ""},
		{"t/z.json.part", "t/z.json.part", ""},
		{"n[1].json", "n[1].json", ""},
		{"n[0-9].json", "n1.json", ""},
		{"odd[x]/*", "odd[x]/f.json", ""},
	} {
		r := readAll(t, c.name)
		if r.err != nil || r.names() != c.want || !strings.Contains(r.notes, c.note) || c.note == "" && r.notes != "" {
			t.Errorf("%s gave %q, %v and the notes %q; want %q and %q", c.name, r.names(), r.err, r.notes, c.want, c.note)
		}
		if files := r.monitor.TotalFiles.Load(); files != int64(len(r.labels)) || r.monitor.Total.Load() != 2*files {
			t.Errorf("%s: the totals are %d files and %d bytes", c.name, files, r.monitor.Total.Load())
		}
	}
}

func TestNoMatchIsAnError(t *testing.T) {
	inTree(t)
	for name, words := range map[string]string{
		"t/*.xml": "no file matches",
		"none/**": "no file matches",
		"t/[a":    "syntax error in pattern",
		"empty":   "no file to read; left out 1 file, empty/_SUCCESS",
		"none":    "none: ",
	} {
		err := readAll(t, name).err
		wantFailure(t, err, words)
		if !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s: %v is not fs.ErrNotExist", name, err)
		}
	}
}

func TestLinksAreFollowedOnce(t *testing.T) {
	inFolder(t, "t/a", "1", "other/b", "2")
	if err := errors.Join(os.Symlink("../other", "t/in"), os.Symlink("../t", "other/back")); err != nil {
		t.Skip("needs symbolic links:", err)
	}
	if r := readAll(t, "t"); r.err != nil || r.names() != "t/a t/in/b" {
		t.Errorf("got %q, %v", r.names(), r.err)
	}
	must(0, os.Symlink("gone", "t/broken"))
	wantFailure(t, readAll(t, "t").err, "t/broken")
}

func TestWhatATreeWouldTake(t *testing.T) {
	inTree(t)
	for _, c := range []struct {
		tree, output string
		takes        bool
	}{
		{"t", "t/all.json", true},
		{"t", "./t/new/../new/all.json", true},
		{"t", "t/_all.json", false},
		{"t", "t/_out/all.json", false},
		{"t", "t2/all.json", false},
		{"t/*.json", "t/all.json", true},
		{"t/*.json", "t/all.json.gz", false},
		{"t/*.json", "t/d/all.json", false},
		{"t/**/*.json", "t/new/all.json", true},
	} {
		if got := must(input.NewTree(t.Context(), &store.Store{}, c.tree)).Takes(c.output); got != c.takes {
			t.Errorf("%s takes %s: %v", c.tree, c.output, got)
		}
	}
}

func TestATreeRefusesAFileThatIsBeingWritten(t *testing.T) {
	inTree(t)
	s := named("t")
	s.Written = []os.FileInfo{must(os.Stat("t/d/b.json"))}
	wantFailure(t, read(t, s, input.Position{}).err, "t/d/b.json cannot be an input")
}

func TestAFileWithTwoNamesIsReadOnce(t *testing.T) {
	inFolder(t, "t/b.log", "1", "t/real/c", "2", "other/d", "3")
	err := errors.Join(os.Symlink("b.log", "t/a.log"), os.Link("t/b.log", "t/hard"), os.Symlink("real", "t/also"),
		os.Symlink("../other/d", "t/x"), os.Symlink("../other", "t/y"))
	if err != nil || runtime.GOOS == "windows" {
		t.Skip("needs links:", err)
	}
	for name, want := range map[string]string{"t": "t/b.log t/real/c t/x", "./t/*.log": "./t/b.log", "t/a*": "t/a.log"} {
		if r := readAll(t, name); r.err != nil || r.names() != want {
			t.Errorf("%s gave %q, %v", name, r.names(), r.err)
		}
	}
}

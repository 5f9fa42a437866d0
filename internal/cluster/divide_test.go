package cluster

import (
	"archive/tar"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/job"
)

func archived(t *testing.T, members ...string) string {
	var text strings.Builder
	w := tar.NewWriter(&text)
	for i, member := range members {
		must(t, w.WriteHeader(&tar.Header{Name: fmt.Sprint("m", i), Size: int64(len(member))}))
		_, err := w.Write([]byte(member))
		must(t, err)
	}
	must(t, w.Close())
	return text.String()
}

// alone returns what the command prints for d.
func alone(t *testing.T, d job.Definition) string {
	t.Helper()
	var printed strings.Builder
	d.Output = ""
	compiled, err := job.Compile(d, job.Access{})
	must(t, err)
	_, err = compiled.Run(t.Context(), job.Setup{Writers: map[string]io.Writer{job.Standard: &printed}})
	must(t, err)
	return printed.String()
}

func TestTreesAreReadAsTheCommandReadsThem(t *testing.T) {
	t.Chdir(t.TempDir())
	table := "n,note\n" + strings.Repeat("7,\"two\nlines\"\n", 20)
	for name, text := range map[string]string{
		"a/1.json": "1\n", "a/2.json.gz": zipped("2\n"), "a/deep/3.json": strings.Repeat("3\n", 100), "a/empty": "",
		"b/4.tar": archived(t, "4\n5\n", zipped("6\n")), "b/7.csv": table, "b/8.csv": strings.Repeat("[8]\n", 50),
		"b/_hidden": "x", "b/9.part": "x",
	} {
		put(t, filepath.Join("in", name), text)
	}
	must(t, os.Symlink("in", "link"))
	for _, names := range [][]string{{"in"}, {"in/**/*.json"}, {"link/*/"}, {"in/b/", "in/a/1.json"}} {
		d := job.Definition{Program: ".", Inputs: names, Output: t.TempDir()}
		f := plan(t, d, 64)
		commit := f.prepare(t, Limits{})
		for piece := range f.Pieces {
			if done, err := f.assign(t, piece).stagePiece(t.Context()); done.Written == 0 {
				t.Errorf("%v: piece %d is empty, so an input that cannot be cut was: %v", names, piece, err)
			}
		}
		must(t, commit())
		want := alone(t, d)
		if got := alone(t, job.Definition{Program: ".", Inputs: []string{f.Dir}}); got != want || len(f.Pieces) < 2 {
			t.Errorf("%v in %d pieces: got\n%s\nwant\n%s", names, len(f.Pieces), got, want)
		}
	}
}

func TestTinyFilesAreSharedOut(t *testing.T) {
	cutter := input.NewCutter(DefaultPartSize)
	cutter.MostSpans = 4
	tiny := slices.Repeat([]pinnedInput{{Size: 1}}, 9)
	if pieces, err := cut(cutter, tiny, DefaultPartSize); err != nil || len(pieces) != 3 || len(pieces[1]) != 4 || pieces[2][0].Input != 8 {
		t.Errorf("got %v, %v", pieces, err)
	}
}

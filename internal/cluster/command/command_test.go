package command

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/weir-streams/weir/internal/flags"
	"github.com/weir-streams/weir/internal/store"
)

// numbered returns records from first up to end.
func numbered(first, end int) string {
	var b strings.Builder
	for n := first; n < end; n++ {
		fmt.Fprintf(&b, `{"n":%d,"pad":"%s"}`+"\n", n, strings.Repeat("x", n%23))
	}
	return b.String()
}

func put(t *testing.T, name, text string) string {
	t.Helper()
	var s store.Store
	defer s.Close()
	out, err := s.Create(t.Context(), name)
	must(t, err)
	_, err = io.WriteString(out, text)
	must(t, err)
	must(t, out.Commit())
	return name
}

func get(t *testing.T, name string) string {
	t.Helper()
	var s store.Store
	defer s.Close()
	in, err := s.Open(t.Context(), name, store.Range{})
	must(t, err)
	defer in.Close()
	text, err := io.ReadAll(in)
	must(t, err)
	return string(text)
}

// list returns the names in dir that start with prefix.
func list(t *testing.T, dir, prefix string) (names []string) {
	t.Helper()
	var s store.Store
	defer s.Close()
	infos, err := s.List(t.Context(), dir)
	must(t, err)
	for _, info := range infos {
		if strings.HasPrefix(filepath.Base(info.Name), prefix) && !strings.HasSuffix(info.Name, ".part") {
			names = append(names, info.Name)
		}
	}
	return names
}

func weir(t *testing.T, args ...string) *process {
	t.Helper()
	return start(t, append([]string{"weir"}, args...)...)
}

func weirCluster(t *testing.T, args ...string) *process {
	t.Helper()
	return start(t, append([]string{"weir-cluster"}, args...)...)
}

// TestRefusals needs no server: all of this is refused before Temporal is asked.
func TestRefusals(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("TEMPORAL_CONFIG_FILE", put(t, "temporal.toml", "not a configuration"))
	put(t, "in", "1\n")
	put(t, "m.jq", "def f: 1;")
	for _, c := range []struct {
		status     int
		args, said string
	}{
		{2, ". in", "-o DIR/ is needed"},
		{2, ". -o out", "inputs must be named"},
		{2, ". missing -o out", "missing"},
		{2, ". . -o out", "lies inside the input"},
		{2, ". in -o out --identity key", "--identity is refused: it is a flag of weir-cluster worker"},
		{2, ". in -o out --tee . one", "end the name with a slash"},
		{2, ". in -o out --tee first(inputs) all/", "one after another by first(inputs)"},
		{2, ". in -o out --tee . out/tee/", "would be written in the dataset"},
		{2, ". in -o out --append --replace", "cannot be combined"},
		{2, ". in -o out --max-partitions 5", "needs --partition-by"},
		{3, ". in -o out --partition-by {", "--partition-by:1"},
		{2, ". in -o out --follow", "--follow is refused: a cluster job divides inputs that are whole"},
		{2, ". in -o out --upsert .id", "which no piece can know"},
		{2, ". in -o out --time .at", "one window may lie in many pieces"},
		{2, ". in -o out --tab", "one record a line"},
		{2, ". in -o out.gz", "-o takes a folder"},
		{2, "-s transpose in -o out", "as a real array for transpose"},
		{2, "-n 1 in -o out", "reads no input"},
		{2, "[.,input] in -o out", "carries state between records"},
		{2, "input_line_number in -o out", "do not know their first line"},
		{2, ". in -o out --rejects bad.ndjson", "end the name with a slash"},
		{2, ". in -o out --rejects out/bad/", "would be written in the dataset"},
		{2, ". in -o out --compress gzip --level 12", "level"},
		{3, ".[ in -o out", "<program>:1"},
		{3, `include"m"{search:"."};f in -o out`, "module"},
		{2, ". in -o out", "the settings for Temporal"},
	} {
		weirCluster(t, append([]string{"run"}, strings.Fields(c.args)...)...).finish(c.status, c.said)
	}
	if _, err := os.Stat("out"); err == nil {
		t.Error("a refused job made its folder")
	}
}

func TestWeirDoesNotLinkTemporal(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "github.com/weir-streams/weir/cmd/weir").Output()
	must(t, err)
	if packages := strings.Fields(string(out)); !slices.Contains(packages, "github.com/weir-streams/weir/internal/catalog") ||
		slices.ContainsFunc(packages, func(p string) bool { return strings.HasPrefix(p, "go.temporal.io/") }) {
		t.Errorf("weir links\n%s", out)
	}
}

func TestEveryFlagOfTheClusterIsInTheManual(t *testing.T) {
	page := get(t, "../../../docs/scale.md") + get(t, "../../../docs/command.md")
	for _, sub := range Cluster().Subcommands {
		for _, group := range flags.Offered(sub.New().Flags()) {
			for _, f := range group.Flags {
				if !strings.Contains(page, "--"+f.Name) && !strings.Contains(page, "`-"+string(f.Short)) {
					t.Errorf("the manual does not mention --%s of %s", f.Name, sub.Name)
				}
			}
		}
	}
}

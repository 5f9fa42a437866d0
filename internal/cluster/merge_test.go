package cluster

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"filippo.io/age"

	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/internal/job"
	"github.com/weir-streams/weir/internal/store"
)

func TestWholeInputJobsEqualTheCommand(t *testing.T) {
	in := put(t, filepath.Join(t.TempDir(), "in"), varied(120))
	const counts = "group_by(.k) | map({k: .[0].k, n: length, sum: (map(.n) | add)})"
	for name, d := range map[string]job.Definition{
		"sort":       {Program: "sort_by(-.n)[]", Slurp: true, Compress: "zstd", FileRecords: 25},
		"group":      {Program: "[inputs | select(.n > 3)] | " + counts, NullInput: true},
		"tables":     {Program: "reverse[]", Slurp: true, To: "parquet", PartitionBy: "{k}", Tees: []job.Tee{{Program: "del(.k)", Output: "tee.csv/"}}},
		"summaries":  {Program: "{n}", Tees: []job.Tee{{Program: "[inputs] | " + counts + "[]", Output: "a.csv/"}, {Program: "[inputs.n] | sort[60]", Output: "b/"}}},
		"no results": {Program: "sort[] | empty", Slurp: true, To: "csv"},
	} {
		t.Run(name, func(t *testing.T) {
			d.Inputs, d.Output, d.Rejects = []string{in}, "out/", "bad/"
			outputs := func() (texts []string) {
				for _, out := range d.OutputNames()[:1+len(d.Tees)] {
					texts = append(texts, records(t, out))
				}
				return texts
			}
			t.Chdir(t.TempDir())
			runAlone(t, d, job.Setup{})
			want := outputs()

			t.Chdir(t.TempDir())
			s, err := plan(t, d, 1000).work(t, 3, toTheEnd, Limits{})
			must(t, err)
			if got := outputs(); !slices.Equal(got, want) {
				t.Errorf("got\n%s\nwant\n%s", got, want)
			}
			if s.Done.Records != 120 || s.Done.Rejects != 3 || s.Done.Written != int64(strings.Count(want[0], "\n")) {
				t.Errorf("the counts are %+v", s.Done)
			}
			if name == "sort" && s.Pieces < 3 {
				t.Errorf("%d ranges gave the results", s.Pieces)
			}
			if left, _ := filepath.Glob("*/_job/*"); len(left) != 2 {
				t.Errorf("the job left %v", left)
			}
		})
	}
}

func TestWholeInputJobsPassGatesAndAppend(t *testing.T) {
	t.Chdir(t.TempDir())
	d := job.Definition{Program: "unique[] | {n: .}", Slurp: true, Output: "out/", To: "csv", Append: true}
	for i, text := range []string{"3\n1\n3\n2\n", "", "5\n4\n"} {
		d.Inputs = []string{put(t, fmt.Sprint("in", i), text)}
		f := plan(t, d, 2)
		_, err := f.work(t, 1, toTheEnd, Limits{MinRecords: 4})
		wantError(t, err, "--min-records asks for 4")
		_, err = f.work(t, 1, toTheEnd, Limits{MinRecords: int64(min(len(text), 2))})
		must(t, err)
	}
	if got := strings.NewReplacer(`[{"n":`, "", "}]\n", "").Replace(records(t, "out")); got != "12345" {
		t.Errorf("got %s", got)
	}
}

func TestPartialStatesAreMadeAgain(t *testing.T) {
	for name, c := range map[string]struct {
		pattern string
		spoil   func(text string) string
		said    string
	}{
		"damaged":       {"*.partial", func(text string) string { return text[:len(text)-1] + "\xfe" }, "is damaged; the same command makes it again"},
		"cut short":     {"*.partial", func(text string) string { return text[1:] }, ""},
		"other release": {"*-stage-*", func(text string) string { return strings.Replace(text, `"layout":"`, `"layout":"x`, 1) }, ""},
		"later release": {"*-stage-*", func(text string) string { return strings.Replace(text, `"version":1`, `"version":99`, 1) }, "a later release"},
	} {
		t.Run(name, func(t *testing.T) {
			f := planned(t, job.Definition{Program: "sort", Slurp: true}, 4, "4\n1\n3\n2\n")
			_, err := f.work(t, 1, phaseStage, Limits{})
			must(t, err)
			names, _ := filepath.Glob(f.Dir + "/_job/" + c.pattern)
			text, err := os.ReadFile(names[0])
			must(t, err)
			put(t, names[0], c.spoil(string(text)))
			if c.said != "" {
				_, err = f.work(t, 1, toTheEnd, Limits{})
				wantError(t, err, c.said)
			}
			if name == "later release" {
				return
			}
			_, err = f.work(t, 1, toTheEnd, Limits{})
			must(t, err)
			if got := records(t, f.Dir); got != "[[1,2,3,4]]\n" {
				t.Errorf("got %s", got)
			}
		})
	}
}

func TestNoSecretReachesAPartialState(t *testing.T) {
	key, err := age.GenerateX25519Identity()
	must(t, err)
	t.Chdir(t.TempDir())
	recipients := []string{key.Recipient().String()}
	runAlone(t, job.Definition{Program: "1", NullInput: true, Output: "in.age", Recipients: recipients}, job.Setup{})
	for _, d := range []job.Definition{
		{Program: "sort", Slurp: true, Inputs: []string{"in.age"}},
		{Program: ".", Tees: []job.Tee{{Program: "[inputs]", Output: "tee/"}}, Inputs: []string{put(t, "plain", "1\n")}, Recipients: recipients},
	} {
		d.Output = "out/"
		_, err = NewPlan(t.Context(), new(store.Store), d, 100, nil)
		wantError(t, err, "no encrypted input")
	}

	must(t, os.Rename("in.age", "unmarked"))
	f := plan(t, job.Definition{Program: "sort", Slurp: true, Inputs: []string{"unmarked"}, Output: "out/"}, 1000)
	_, err = f.claim(t, idle)
	must(t, err)
	a := f.assign(t, 0)
	a.setup.Identities = codec.Identities{key}
	_, err = a.stagePiece(t.Context())
	wantError(t, err, "no encrypted input")
	if left, _ := filepath.Glob("out/_job/*partial*"); left != nil {
		t.Errorf("the piece left %v", left)
	}
}

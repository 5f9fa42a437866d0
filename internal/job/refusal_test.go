package job_test

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/job"
)

func TestRefusedJobChangesNothing(t *testing.T) {
	t.Chdir(t.TempDir())
	writeFile(t, "in", "1\n")
	writeFile(t, "old.part", "1\n")
	writeFile(t, "indented", "{\n  \"a\": 1\n}\n")
	tee := func(name string) []job.Tee { return []job.Tee{{Program: ".", Output: name}} }
	for words, change := range map[string]func(*job.Definition){
		"would both write":          func(d *job.Definition) { d.Tees = tee("./out") },
		"out.sha256":                func(d *job.Definition) { d.Tees, d.SHA256 = tee("out.sha256"), true },
		"--encrypt-to":              func(d *job.Definition) { d.Tees = tee("audit.gz.age") },
		"cannot be an input":        func(d *job.Definition) { d.Inputs[0], d.Output = "old.part", "old" },
		"rejects would replace":     func(d *job.Definition) { d.Rejects = "in" },
		"cannot halt":               func(d *job.Definition) { d.Tees = []job.Tee{{Program: "halt", Output: "audit"}} },
		"--each needs":              func(d *job.Definition) { d.Each = ".[-1]" },
		"from 1 to N":               func(d *job.Definition) { d.Shard = input.Shard{Index: 3, Count: 2} },
		"in shards":                 func(d *job.Definition) { d.Shard, d.Slurp = input.Shard{Index: 1, Count: 2}, true },
		"known size":                func(d *job.Definition) { d.Shard, d.Inputs = input.Shard{Index: 1, Count: 2}, nil },
		"span lines":                func(d *job.Definition) { d.Shard, d.Inputs[0] = input.Shard{Index: 2, Count: 2}, "indented" },
		"weir .":                    func(d *job.Definition) { d.Rejects, d.Inputs[0] = "bad", "indented" },
		"<stdin> cannot":            func(d *job.Definition) { d.Resume, d.Inputs = true, nil },
		"carries state":             func(d *job.Definition) { d.Resume, d.Program = true, "input" },
		"encrypted output":          func(d *job.Definition) { d.Resume, d.Recipients = true, []string{"key"} },
		"are files":                 func(d *job.Definition) { d.Resume, d.Output = true, "" },
		"it can continue a dataset": func(d *job.Definition) { d.Resume, d.Output = true, "s3://bucket/out" },
		"does not write .bz2":       func(d *job.Definition) { d.Output = "out.json.bz2" },
		"does not write .zip":       func(d *job.Definition) { d.Tees = tee("AUDIT.ZIP") },
		"write .xz; name it .gz ":   func(d *job.Definition) { d.Rejects = "bad.xz" },
	} {
		d := job.Definition{Program: ".", Inputs: []string{"in"}, Output: "out"}
		change(&d)
		_, _, err := capture(t, d, job.Setup{Stdin: strings.NewReader("")})
		_ = wantError[*fault.UsageError](t, err, words)
		if listing(".") != "in indented old.part" {
			t.Fatalf("%s: left %s", words, listing("."))
		}
	}
}

func TestOwnOutputIsNotAnInput(t *testing.T) {
	all := file(t, "1\n")
	w, stdin := must(os.OpenFile(all, os.O_WRONLY|os.O_APPEND, 0)), must(os.Open(all))
	defer func() { must(0, errors.Join(w.Close(), stdin.Close())) }()
	for name, label := range map[string]string{all: all, job.Standard: "<stdin>"} {
		d := job.Definition{Inputs: []string{file(t, "2\n"), name}, Program: "."}
		_, err := run(t.Context(), d, writing(job.Setup{Stdin: stdin}, job.Standard, w))
		_ = wantError[*fault.UsageError](t, err, label+" cannot be an input")
		if got := string(must(os.ReadFile(all))); got != "1\n" {
			t.Errorf("the file holds %q", got)
		}
	}
}

// As after `weir . in --tee . o > o`.
func TestTeeMayNotReplaceTheFileOfAWriter(t *testing.T) {
	name := file(t, "")
	w := must(os.OpenFile(name, os.O_WRONLY, 0))
	defer func() { must(0, w.Close()) }()
	d := job.Definition{Program: ".", Tees: []job.Tee{{Program: ".", Output: name}}}
	_, err := run(t.Context(), d, writing(from(text("in", "1\n")), job.Standard, w))
	_ = wantError[*fault.UsageError](t, err, "would both write")
}

// Package cluster runs one job as many pieces on Temporal workers.
//
// The output folder holds all the state: a plan, the parts, a receipt for each, and last the
// manifest. Temporal sees only the folder's name, piece numbers and counts, so a job whose
// history is lost continues from the folder. Each piece is one job.Run.
package cluster

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/job"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/manifest"
	"github.com/weir-streams/weir/internal/store"
)

// newTask returns the part of d that a plan holds: all that decides the contents of the parts, apart
// from the inputs. It names no file, so a worker needs nothing else. Its Rejects is a name such as
// bad.ndjson.gz, into which each piece puts its number.
func newTask(d job.Definition) (job.Definition, error) {
	task := d.Fixed()
	task.Inputs, task.Output, task.SHA256 = nil, "", false
	if d.Rejects != "" {
		inFolder := strings.TrimPrefix(d.Rejects, strings.TrimSuffix(d.Output, "/")+"/")
		task.Rejects = cmp.Or(inFolder, "rejects.ndjson") // the folder itself may have been named
	}
	if codec.Format(task.Compress).Ending() == "" {
		task.Compress, task.Level = "", 0
	}
	// However an argument was spaced, it is the same job.
	task.Named, task.Positional = slices.Clone(task.Named), slices.Clone(task.Positional)
	for i := range task.Named {
		task.Named[i].JSON = compact(task.Named[i].JSON)
	}
	for i := range task.Positional {
		task.Positional[i] = compact(task.Positional[i])
	}
	return task, checkRejectsName(&task)
}

// compact leaves text that is not JSON as it is, for the compiler to refuse.
func compact(text string) string {
	v, err := value.Parse([]byte(text))
	if err != nil {
		return text
	}
	return string(value.AppendJSON(nil, v))
}

func checkRejectsName(task *job.Definition) error {
	if task.Rejects == "" {
		return nil
	}
	switch name := rejectsName(task, 0); {
	case !manifest.ValidName(task.Rejects) || task.Rejects[0] == '.':
		return fault.Usagef("--rejects takes a plain name such as bad.ndjson, not %s: rejects are numbered and kept beside the parts", task.Rejects)
	case strings.HasPrefix(name, manifest.PartPrefix) || strings.HasSuffix(name, unfinished):
		return fault.Usagef("--rejects %s would give files that pass for parts", task.Rejects)
	}
	return nil
}

// compile returns the job that all pieces share, with the folder as its output. The error is the
// *jq.CompileError or *fault.UsageError that each piece would meet.
func (p *Plan) compile() (job.Job, error) {
	// Whoever submits a job must not see into the worker, or choose its folders: Access stays closed,
	// and the fields that are free to change are the worker's to set.
	d := p.Task.Fixed()
	d.Output = manifest.Prefix(p.Dir)
	if d.Rejects != "" {
		d.Rejects = store.Join(p.Dir, rejectsName(&d, 0))
	}
	compiled, err := job.Compile(d, job.Access{})
	if err != nil {
		return compiled, err
	}
	return compiled, compiled.CheckSplit()
}

func partName(task *job.Definition, piece int) string {
	ending := ".ndjson"
	if task.RawOutput {
		ending = ".txt"
	}
	return sealed(task, fmt.Sprintf("%s%06d%s%s", manifest.PartPrefix, piece, ending, codec.Format(task.Compress).Ending()))
}

func rejectsName(task *job.Definition, piece int) string {
	stem, _, _ := strings.Cut(task.Rejects, ".")
	return sealed(task, fmt.Sprintf("%s-%06d%s", stem, piece, task.Rejects[len(stem):]))
}

// sealed gives the name of an encrypted file its ending.
func sealed(task *job.Definition, name string) string {
	if len(task.Recipients) == 0 {
		return name
	}
	return strings.TrimSuffix(name, ".age") + ".age"
}

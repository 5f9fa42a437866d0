// Package cluster runs one job as many pieces on Temporal workers.
//
// The output folder holds all the state: a plan, a receipt for each piece, and last the manifest.
// Temporal sees only the folder's name, piece numbers and counts, so a job whose history is lost
// continues from the folder. A job goes through [phases], in which each piece is one job.Run.
package cluster

import (
	"fmt"
	"slices"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/job"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/lake"
	"github.com/weir-streams/weir/internal/option"
)

// newTask returns the part of d that a plan holds: all that decides the contents of the outputs, apart
// from the inputs. It names no file to be read, so a worker needs nothing else.
func newTask(d job.Definition) (task job.Definition, err error) {
	task = d.Fixed()
	task.Inputs, task.Output, task.SHA256 = nil, "", false
	// However an argument was spaced, it is the same job.
	task.Named, task.Positional = slices.Clone(task.Named), slices.Clone(task.Positional)
	for i := range task.Named {
		task.Named[i].JSON = compact(task.Named[i].JSON)
	}
	for i := range task.Positional {
		task.Positional[i] = compact(task.Positional[i])
	}
	task.Tees = slices.Clone(task.Tees)
	for i, tee := range task.Tees {
		task.Tees[i].Output, err = sharedDataset(option.Tees, tee.Output)
		if err != nil {
			return task, err
		}
	}
	if task.Rejects != "" {
		task.Rejects, err = sharedDataset(option.Rejects, task.Rejects)
	}
	return task, err
}

// sharedDataset returns the name of a tee or of the rejects as the workers need it.
func sharedDataset(of option.Name, name string) (string, error) {
	if !lake.IsName(name) {
		return "", fault.Usagef("%v %s: many workers cannot write one file; end the name with a slash, which makes it a dataset", of, name)
	}
	dir, err := sharedFolder(name)
	return catalog.Prefix(dir), err
}

// compact leaves text that is not JSON as it is, for the compiler to refuse.
func compact(text string) string {
	v, err := value.Parse([]byte(text))
	if err != nil {
		return text
	}
	return string(value.AppendJSON(nil, v))
}

// compile returns the job that every piece runs. The error is the *jq.CompileError or the
// *fault.UsageError that each piece would meet.
func (p *Plan) compile() (job.Job, error) {
	// Whoever submits a job must not see into the worker, or choose its folders: Access stays closed,
	// and the fields that are free to change are the worker's to set.
	d := p.Task.Fixed()
	d.Output = catalog.Prefix(p.Dir)
	if d.Rejects != "" {
		if _, err := sharedDataset(option.Rejects, d.Rejects); err != nil {
			return job.Job{}, err
		}
	}
	if slices.ContainsFunc(d.Named, func(a job.Argument) bool { return a.Input != "" }) {
		return job.Job{}, fault.Usagef("a variable must hold its records, since a worker reads no file for one")
	}
	compiled, err := job.Compile(d, job.Access{RereadsArrays: true})
	if err == nil {
		compiled, err = compiled.Inherit(p.Inherited)
	}
	if err != nil {
		return compiled, err
	}
	return compiled, compiled.CheckPieces()
}

func number(piece int) string { return fmt.Sprintf("%06d", piece) }

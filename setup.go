package weir

import (
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/job"
	"github.com/weir-streams/weir/internal/progress"
)

// access returns the part of a Setup by which names are reached. The caller closes its Store.
func (j *Job) access() job.Setup {
	d := j.options()
	return job.Setup{Store: d.NewStore(j.Warn), Identities: j.Identities, Warn: j.Warn, Notify: j.Notify}
}

// setup returns s with all else that surrounds a run of d.
func (j *Job) setup(s job.Setup, d *job.Definition) (_ job.Setup, err error) {
	s.Stderr, s.Stop = j.Stderr, j.Stop
	s.BeforeCommit, s.Committed = hook(j.BeforeCommit), hook(j.Committed)
	s.Monitor = new(progress.Monitor)
	s.Inputs, err = j.requests()
	if err != nil {
		return s, err
	}
	s.Stdin, err = j.stdin()
	if err != nil {
		return s, err
	}
	s.Writers, err = j.writers(d.OutputNames())
	return s, err
}

// hook returns a caller's function in the form that a run calls.
func hook(f func(Result) error) func(job.Result) error {
	if f == nil {
		return nil
	}
	return func(r job.Result) error {
		if err := f(newResult(r)); err != nil {
			return &callerError{err}
		}
		return nil
	}
}

// stdin returns what the input "-" reads, which is never the process's own.
func (j *Job) stdin() (io.Reader, error) {
	switch {
	case j.Stdin != nil:
		return j.Stdin, nil
	case slices.Contains(j.Inputs, job.Standard), len(j.Inputs) == 0 && !j.NullInput:
		return nil, fault.Usagef("the job has nothing to read: set Job.Inputs or Job.Stdin")
	}
	return strings.NewReader(""), nil
}

// requests returns Inputs with their Readers, or nil if there are no Readers. It refuses one that no
// input has the name of, since its records would be left out without a word.
func (j *Job) requests() ([]input.Request, error) {
	if len(j.Readers) == 0 {
		return nil, nil
	}
	if j.Follow {
		return nil, fault.Usagef("Job.Follow follows files, so it cannot be combined with Job.Readers")
	}
	for _, name := range slices.Sorted(maps.Keys(j.Readers)) {
		if name == job.Standard || !slices.Contains(j.Inputs, name) || j.Readers[name] == nil {
			return nil, fault.Usagef("Job.Readers[%q] must be a reader for one of the names in Job.Inputs", name)
		}
	}
	requests := make([]input.Request, len(j.Inputs))
	for i, name := range j.Inputs {
		requests[i] = input.Request{Name: name, Reader: j.Readers[name]}
		if name == job.Standard {
			requests[i].Reader = j.Stdin
		}
	}
	return requests, nil
}

// writers returns Writers with Stdout among them. It refuses one that no output has the name of,
// since a misspelling would publish a file.
func (j *Job) writers(names []string) (map[string]io.Writer, error) {
	writers := map[string]io.Writer{}
	if j.Stdout != nil {
		writers[job.Standard] = j.Stdout
	}
	for _, name := range slices.Sorted(maps.Keys(j.Writers)) {
		if !slices.Contains(names, name) || j.Writers[name] == nil {
			return nil, fault.Usagef("Job.Writers[%q] must be a writer for one of the job's outputs", name)
		}
		writers[name] = j.Writers[name]
	}
	if writers[job.Standard] == nil && slices.Contains(names, job.Standard) {
		return nil, fault.Usagef("an output has no name: give it one, or set Job.Stdout")
	}
	return writers, nil
}

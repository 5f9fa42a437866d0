package weir

import (
	"cmp"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/job"
	"github.com/weir-streams/weir/internal/progress"
	"github.com/weir-streams/weir/internal/store"
)

// setup returns what surrounds a run of d. The caller closes its Store.
func (j *Job) setup(d *job.Definition, extras job.Extras) (job.Setup, error) {
	requests, err := j.requests()
	if err != nil {
		return job.Setup{}, err
	}
	stdin, err := j.stdin()
	if err != nil {
		return job.Setup{}, err
	}
	writers, err := j.writers(d.OutputNames())
	if err != nil {
		return job.Setup{}, err
	}
	s := job.Setup{
		Stdin: stdin, Inputs: requests, Writers: writers,
		Stderr: j.Stderr, Warn: j.Warn, Notify: j.Notify, Identities: j.Identities,
		Store:   &store.Store{Header: j.Header, NoSignRequest: j.NoSignRequest, RequestPayer: j.RequestPayer, Warn: j.Warn},
		Monitor: cmp.Or(extras.Monitor, new(progress.Monitor)), Summarize: extras.Summarize, Report: extras.Report,
	}
	if j.BeforeCommit != nil {
		s.BeforeCommit = func(r job.Result) error { return callersError(j.BeforeCommit(newResult(r))) }
	}
	return s, nil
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

package job

import (
	"context"
	"io"

	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/lake"
	"github.com/weir-streams/weir/internal/sink"
)

// datasetJobs implements lake.Jobs for one dataset of a run.
type datasetJobs struct {
	job     *Job
	dataset target
	setup   Setup
}

// inner returns a job over files of the dataset, with the run's variables, and its Setup.
func (o datasetJobs) inner(program string, files []input.Request) (Definition, Setup) {
	outer, s := &o.job.Definition, o.setup
	d := outer.inner(program)
	d.Named, d.Positional, d.Search = outer.Named, outer.Positional, outer.Search
	return d, Setup{Inputs: files, Store: s.Store, Identities: s.Identities, Memory: s.Memory, Tapes: s.Tapes, MaxSpool: s.MaxSpool, BlockSize: s.BlockSize}
}

// Scan implements lake.Jobs.
func (o datasetJobs) Scan(ctx context.Context, program string, files []input.Request, noHeader bool, to sink.Destination) error {
	d, s := o.inner(program, files)
	d.NoHeader, d.Seq, s.surveysFirst = noHeader, o.job.Definition.Seq, true
	s.Writers = map[string]io.Writer{Standard: io.Discard}
	s.Summarize = func(sink.Destination) sink.Destination { return to }
	j, err := Compile(d, Access{Env: o.job.options.Env, Modules: o.job.options.Modules})
	if err == nil {
		_, err = j.Run(ctx, s)
	}
	return err
}

// Copy implements lake.Jobs.
func (o datasetJobs) Copy(ctx context.Context, files []input.Request, to *lake.Stage) error {
	outer, t := &o.job.Definition, o.dataset
	d, s := o.inner(".", files)
	d.Output, d.To, d.Compress, d.Level = t.name, t.format, string(t.compress), t.level
	if t.delta {
		d.To = format.NameDelta
	}
	d.Recipients, d.FileSize, d.FileRecords = outer.Recipients, outer.FileSize, outer.FileRecords
	s.Stages = map[string]*lake.Stage{t.name: to}
	j, err := Compile(d, Access{})
	if err == nil {
		_, err = j.Run(ctx, s)
	}
	return err
}

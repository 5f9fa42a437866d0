package job

import (
	"errors"
	"time"

	"github.com/weir-streams/weir/internal/eval"
	"github.com/weir-streams/weir/internal/sink"
)

// A Result is what a run did, also when it failed. Counts include the work of the runs that it resumed.
type Result struct {
	Bytes   int64 // of input, as stored
	Files   int64 // read to their end; an archive counts as one
	Records int64 // read, rejected ones included
	Rejects int64
	Unread  int64         // bytes of followed files that were seen, and are not read yet
	Causes  *eval.Causes  // of this run's rejects alone
	Spooled int64         // bytes written to the spool's files
	Elapsed time.Duration // of this run alone

	Output        sink.Result
	Tees          []sink.Result
	RejectsOutput *sink.Result // nil if bad records are not diverted

	Last   eval.Last
	Halted bool // the program called halt, or halt_error(0)
	// ReadPipe says that an input was a pipe or the like, which also ends when its writer is stopped.
	ReadPipe bool

	ResumedAt int64 // input bytes that earlier runs had done; 0 for a fresh start
	Resumable bool  // the run failed and left a journal from which the same command continues
}

// Outputs returns the main output, the tees and the rejects, or nothing if the run did not get that far.
func (r Result) Outputs() []sink.Result {
	if r.Output.Name == "" {
		return nil
	}
	all := append([]sink.Result{r.Output}, r.Tees...)
	if r.RejectsOutput != nil {
		all = append(all, *r.RejectsOutput)
	}
	return all
}

func (r *run) result() Result {
	tally := r.state.Tally
	result := Result{
		Bytes: tally.Bytes, Files: int64(r.state.Position.File), Records: tally.Records, Rejects: tally.Rejects, Causes: r.state.Causes, Last: tally.Last,
		Spooled: r.spool.Written(), Elapsed: time.Since(r.began), Halted: r.halted, ReadPipe: r.sawLive, ResumedAt: r.setup.Monitor.ResumedAt.Load(),
	}
	if r.outputs == nil {
		return result
	}
	result.Output = r.outputs.Main.Result()
	for _, tee := range r.outputs.Tees {
		result.Tees = append(result.Tees, tee.Result())
	}
	if r.outputs.Rejects != nil {
		result.RejectsOutput = new(r.outputs.Rejects.Result())
	}
	if r.place != nil {
		r.place.complete(&result)
	}
	return result
}

// The ends of a run under Definition.ExitStatus, for which jq exits with 1 and 4.
var (
	ErrFalsy    = errors.New("the last result is false or null")
	ErrNoResult = errors.New("there is no result")
)

// judge returns why a run that has come to its end must not be published, or nil.
func (j *Job) judge(r Result) error {
	if err := j.Definition.PassGates(r.Records, r.Rejects, r.Output.Records); err != nil {
		return err
	}
	switch {
	case !j.Definition.ExitStatus || r.Halted || r.Last == eval.LastTruthy:
		return nil
	case r.Last == eval.LastFalsy:
		return ErrFalsy
	}
	return ErrNoResult
}

package run

import (
	"time"

	"github.com/weir-streams/weir/internal/eval"
	"github.com/weir-streams/weir/internal/progress"
	"github.com/weir-streams/weir/internal/sink"
)

// A Result is what a run did, also when it failed. Counts include the work of the runs that it resumed.
type Result struct {
	Bytes   int64 // of input, as stored
	Files   int64 // read to their end; an archive counts as one
	Records int64 // read, rejected ones included
	Rejects int64
	Unread  int64        // bytes of followed files that were seen, and are not read yet
	Causes  *eval.Causes // of this run's rejects alone
	Spooled int64        // bytes written to the spool's files
	// FilesSkipped and RowGroupsSkipped count what the leading tests of the programs have ruled out unread.
	FilesSkipped, RowGroupsSkipped int64
	// RowsSkipped counts the rows of CSV that this run has passed over: blank ones, comments, and repeated headers.
	RowsSkipped int64
	Elapsed     time.Duration // of this run alone

	Output        sink.Result
	Tees          []sink.Result
	RejectsOutput *sink.Result // nil if bad records are not diverted

	Last   progress.Last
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

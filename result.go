package weir

import (
	"time"

	"github.com/weir-streams/weir/internal/job"
	"github.com/weir-streams/weir/internal/progress"
	"github.com/weir-streams/weir/internal/sink"
)

// A Result is what a run did, also when it failed. Its counts include the work of the runs that it resumed.
type Result struct {
	Bytes   int64 // of input, as stored
	Files   int64 // read to their end; an archive counts as one
	Records int64 // read, rejected ones included
	Rejects int64
	// Causes are the commonest reasons for this run's rejects, the commonest first.
	Causes  []Cause
	Unread  int64         // bytes of followed files that are not read yet
	Spooled int64         // bytes that went through the spool's files
	Elapsed time.Duration // of this run alone

	// Outputs are the main output, then the tees, then the rejects. There are none if the run did not
	// get as far as opening them.
	Outputs []Output

	// ReadPipe says that an input was a pipe or the like, which also ends when its writer is killed.
	ReadPipe bool

	ResumedAt int64 // the bytes of input that earlier runs had done
	Resumable bool  // the run failed, and the same Job continues from its last checkpoint
}

// An Output is what a run wrote in one place.
type Output struct {
	Name    string
	Size    int64 // bytes as stored
	Records int64
	// SHA256 is the digest, in hex, of the bytes as stored, if the Job asked for it. DigestFile is where
	// it was published, or "" for an output that is written in place, such as a writer.
	SHA256, DigestFile string
	// Files are those that the last commit gave a dataset. They are nil for any other output.
	Files []File
}

// A File is one of a dataset.
type File struct {
	Name    string // its path in the dataset, with slashes
	Size    int64
	Records int64
	SHA256  string
}

// A Cause counts the rejects whose errors are alike.
type Cause struct {
	Example string // the first of the errors, which may quote its record
	Count   int64
}

// Progress is the state of a run at one instant. Its counts include the work of the runs that it resumed.
type Progress struct {
	Bytes, Total      int64 // of input as stored: done, and in all, which is 0 while unknown
	Files, TotalFiles int64 // likewise
	Records, Rejects  int64
	Written           int64 // bytes stored, over all outputs
}

// causesKept is how many kinds of reject a Result tells of.
const causesKept = 10

func newResult(r job.Result) Result {
	result := Result{
		Bytes: r.Bytes, Files: r.Files, Records: r.Records, Rejects: r.Rejects, Unread: r.Unread, Spooled: r.Spooled,
		Elapsed: r.Elapsed, ReadPipe: r.ReadPipe, ResumedAt: r.ResumedAt, Resumable: r.Resumable,
	}
	for _, cause := range r.Causes.Commonest(causesKept) {
		result.Causes = append(result.Causes, Cause{Example: cause.Example, Count: cause.Count})
	}
	for _, out := range r.Outputs() {
		result.Outputs = append(result.Outputs, newOutput(out))
	}
	return result
}

func newOutput(r sink.Result) Output {
	out := Output{Name: r.Name, Size: r.Size, Records: r.Records, SHA256: r.SHA256, DigestFile: r.DigestFile}
	if r.Files != nil {
		out.Files = make([]File, len(r.Files))
	}
	for i, f := range r.Files {
		out.Files[i] = File{Name: f.Name, Size: f.Size, Records: f.Records, SHA256: f.SHA256}
	}
	return out
}

func newProgress(s progress.Snapshot) Progress {
	return Progress{
		Bytes: s.Bytes, Total: s.Total, Files: s.Files, TotalFiles: s.TotalFiles,
		Records: s.Records, Rejects: s.Rejects, Written: s.Written,
	}
}

// Package sink is the far end of a run: it takes printed results to where they are kept.
//
// Each output is a [Destination], which takes the results of a period in a [Txn]. A [Set] is all outputs
// of a run, and commits them together with the run's position. A [File] is the usual output. Another
// kind implements Destination, and is a row in the contract tests of package job.
package sink

import (
	"context"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/progress"
)

// A Chunk is consecutive results for one output. Chunks are reused, so an output keeps nothing of one.
type Chunk struct {
	Text   []byte // from the output's Encoder
	Values int64

	// The output's Packer fills one of these, and may reuse what it left there the last time.
	Packed codec.Block
	Detail any
}

// A Packer does, on a worker, the part of writing a chunk that needs no order, such as compression.
// It may be given a chunk again after the chunk's text was cut short.
type Packer func(*Chunk) error

// Compressors are those of one worker. Outputs share them, because their tables are large.
type Compressors map[codec.Compression]*codec.Compressor

// For returns the compressor for c.
func (all Compressors) For(c codec.Compression) *codec.Compressor {
	if all[c] == nil {
		all[c] = c.NewCompressor()
	}
	return all[c]
}

// An Encoding makes the chunks of one output. Each worker calls its methods once.
type Encoding interface {
	NewEncoder(ctx context.Context) format.Encoder
	NewPacker(Compressors) Packer
	// Costly reports whether packing is worth large chunks and every core.
	Costly() bool
}

// A Destination is one output of a run. Making one changes nothing. Apart from the Encoding, its methods
// and those of its Txns are called from one goroutine, and their errors need not name the output.
type Destination interface {
	Encoding

	// Recover takes the output for this run, and settles what a dead run has left in it. An output
	// that keeps positions returns that of its last commit, and any other the zero Position. ctx governs
	// all later calls.
	Recover(ctx context.Context) (progress.Position, error)
	// Begin starts the results of a period. It is called again after the Commit of each but the last.
	Begin() (Txn, error)
	// Result describes what has been written so far, in all periods.
	Result() Result
	// Close lets go of the output, at any time. What a Txn has prepared and has not aborted stays there
	// for a run that resumes, if this run keeps a journal.
	Close() error
}

// A Txn takes the results of one period to a Destination. After an error only Abort is called.
type Txn interface {
	// Write takes packed chunks, in order. It blocks while the destination is behind.
	Write(*Chunk) error
	// Flush lets whoever reads the output as it is written see all that it has been given.
	Flush() error
	// Prepare blocks until all that has been written is durable, though not visible, so that little can
	// fail in Commit. The Stage of at says what follows: more chunks, if this is a checkpoint, or else
	// the Commit. In a run that keeps a journal, Prepare returns what Resumable.Resume needs.
	Prepare(at progress.Position) (progress.Output, error)
	// Commit publishes what has been prepared. An output that keeps positions stores that of the last
	// Prepare in the same step.
	Commit() error
	// Abort discards what has not been committed. Only the Destination's Close follows.
	Abort() error
}

// A Result describes one output.
type Result struct {
	Name    string
	Size    int64  // bytes as stored
	Records int64  // values written
	SHA256  string // in hex, of the bytes as stored; empty unless asked for and the output is finished

	DigestFile string // where the digest is published; "" if nowhere, as for a writer or a FIFO

	// Files are those that the last commit gave a dataset. It is nil for any other output, and before a commit.
	Files []catalog.File
}

// A Resumable is a Destination whose Txn a later run can continue from a checkpoint.
type Resumable interface {
	Destination

	// JournalName says where the journal is kept if this is the main output, or is "" if there can be
	// none. The lock that Recover takes guards it.
	JournalName() string
	// WantsCheckpoint reports whether a checkpoint now would do the output no harm.
	WantsCheckpoint() bool
	// Verify changes nothing, and says why if the output is not as the Prepare that returned saved has
	// left it. whole says that this Prepare was the run's last.
	Verify(saved progress.Output, whole bool) error
	// Resume is Begin for the chunk after the checkpoint that Verify has accepted. If the output was
	// whole, no chunk follows: it is prepared once more, and committed.
	Resume(saved progress.Output) (Txn, error)
}

// A Forgetful is a Destination that keeps no record of the runs that wrote to it, so that its Recover
// never finds a run published.
type Forgetful interface {
	// Present reports whether there is an output, of whatever run.
	Present() bool
}

// An Acknowledger is a Destination that finds a run published only until that run, or a repeat of it, has succeeded.
type Acknowledger interface {
	// Acknowledge is the last step of a run, or of a period. Nothing can fail after it.
	Acknowledge()
}

// failure gives an error of an output its kind and the output's name.
func failure(d Destination, err error) error {
	if err == nil {
		return nil
	}
	return fault.Output(d.Result().Name, err)
}

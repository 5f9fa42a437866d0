// Package format is the stage between text and values. On the way in it cuts the text of each file
// into blocks of whole records, which any worker can decode into batches. On the way out it prints
// values as bytes.
//
// JSON and lines are here. Another format is a package that implements [Format].
package format

import (
	"context"

	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/jq/reach"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/spool"
	"github.com/weir-streams/weir/internal/vector"
	"github.com/weir-streams/weir/stream"
)

// A Format is one way in which text holds records. It must be comparable, as a pointer is.
type Format interface {
	// Claims reports whether a file is in this format. It may Peek at the text, but not read it.
	Claims(*input.Text) bool
	// Split starts to cut a file into blocks, at its From and within its Range. ctx ends with the run.
	Split(ctx context.Context, text *input.Text, sizes Sizes) (Splitter, error)
	// NewDecoder is called once by each worker that meets the format.
	NewDecoder(sizes Sizes) Decoder
}

// Sizes are what all formats of a run have in common.
type Sizes struct {
	Block     int          // the text that a block should have
	MaxRecord int          // the longest record
	Slabs     *stream.Pool // of about the size of a block
	Spool     *spool.Spool // for a file that must be held before it can be cut
	Warn      func(string) // if set, is told of what is read as it stands, but is likely a mistake
}

// A Splitter hands out the blocks of one file, in order.
type Splitter interface {
	// Next returns io.EOF at the end. Any other error comes after every record that was whole before
	// it, and is final. It fills in the fields of a Block that are marked as the splitter's.
	Next() (Block, error)
}

// A Decoder finds the good and the bad records of one block after another, on one goroutine.
type Decoder interface {
	// Reset starts on a block whose text stays as it is until the next Reset. With whole set, a batch
	// should take as many records as it can, and else only as many as stay in the processor's cache.
	// A nil block asks the decoder to drop what it holds of the last one.
	Reset(b *Block, text []byte, whole bool)
	// Next fills b with at least one record, or returns the next bad one. At the end of the block it
	// returns io.EOF; any other error ends the run.
	Next(b *Batch) (*BadRecord, error)
	// Lines returns the newlines in the block, once Next has returned io.EOF.
	Lines() int
}

// An Encoder prints values, on one goroutine.
type Encoder interface {
	// Append appends v as one result. Its error makes the record that gave v a bad one.
	Append(dst []byte, v value.Value) ([]byte, error)
}

// A RecordEnder is an Encoder that must know which results came of one record.
type RecordEnder interface {
	// EndRecord is called after the results of each record, if it had any, and may append a mark.
	// A program that runs once, as under -n, has no such records: each of its results stands alone.
	EndRecord(dst []byte) []byte
}

// A Gatherer is an Encoder that can keep results in a form of its own, beside the text of their chunk.
// That text may still be cut back to the end of any result, which takes the later ones back.
type Gatherer interface {
	// BeginChunk is called before the results of a chunk are appended to an empty text.
	BeginChunk()
	// EndChunk is given the chunk's text, and returns its Detail. It may reuse that of an earlier chunk.
	EndChunk(text []byte, earlier any) (detail any)
}

// A Copier is a Gatherer that can take the members of its results from the columns of a table.
type Copier interface {
	Gatherer
	// Reads returns what the Copier must see of each result as a value. It reports false if it never copies.
	Reads() (*reach.Set, bool)
	// Copy appends the results of the first of some rows, each as the one result of its record, and returns
	// how many. The others are given to Append. Its errors are those of reading the batch.
	Copy(dst []byte, b *vector.Batch, rows []int32, p *vector.Projection) (_ []byte, copied int, _ error)
}

// A TurnTaker is an Encoder that must know whether a result is the first of its output.
type TurnTaker interface {
	// SetWait is called before the first Append by whoever prints one output on several goroutines.
	// wait blocks until all results before the one that is being appended have been printed.
	SetWait(wait func() error)
}

// A FilenameUser is an Encoder that runs a program, which may ask for input_filename.
type FilenameUser interface {
	// SetFilename is called before the first Append. filename answers for the result being appended.
	SetFilename(filename func() value.Value)
}

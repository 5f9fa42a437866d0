// Package sink is the last stage of a run: it takes printed results to where they are stored, and
// publishes all outputs of the run in one commit.
//
// A [File] is here. Another kind of output is a package that implements [Sink].
package sink

import (
	"context"
	"encoding/json"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/internal/format"
)

// A Chunk is consecutive results for one sink. Chunks are reused, so a sink keeps nothing of one.
type Chunk struct {
	Text   []byte // from the sink's Encoder
	Values int64

	// The sink's Packer fills one of these, and may reuse what it left there the last time.
	Packed codec.Block
	Detail any
}

// A Packer does, on a worker, the part of writing a chunk that needs no order, such as compression.
// It may be given a chunk again after the chunk's text was cut short.
type Packer func(*Chunk) error

// Compressors are those of one worker. Sinks share them, because their tables are large.
type Compressors map[codec.Compression]*codec.Compressor

// For returns the compressor for c.
func (all Compressors) For(c codec.Compression) *codec.Compressor {
	if all[c] == nil {
		all[c] = c.NewCompressor()
	}
	return all[c]
}

// An Encoding makes the chunks of one sink. Each worker calls its methods once.
type Encoding interface {
	NewEncoder(ctx context.Context) format.Encoder
	NewPacker(Compressors) Packer
	// Costly reports whether packing is worth large chunks and every core.
	Costly() bool
}

// A Sink is one output. Making one changes nothing. Apart from the Encoding, its methods are called
// from one goroutine, and errors need not name the output.
type Sink interface {
	Encoding

	// Paths returns all that the sink writes, so that two outputs can be kept from sharing one.
	Paths() []string
	// Open locks the output. Unless the run keeps a journal, it also readies it for the first chunk.
	// ctx governs all later calls.
	Open(ctx context.Context) error
	// Write takes packed chunks, in order. It blocks while the destination is behind.
	Write(*Chunk) error
	// Flush lets whoever reads the output as it is written see all that it has been given.
	Flush() error
	// Finish ends the output as a whole of its format. No Write follows.
	Finish() error
	// Prepare blocks until every byte is durable, though not yet visible, so that little can fail in Commit.
	Prepare() error
	// Commit publishes the output.
	Commit() error
	// Abort frees the sink, and discards the output unless it is committed. It may be called at any time.
	Abort() error

	// Result describes what has been written so far.
	Result() Result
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

// A Resumable is a Sink that a later run can continue. After Open, a run that keeps a journal calls
// Verify on every sink if it found a journal, and then Restore.
type Resumable interface {
	Sink

	// JournalName says where the journal is kept, if this is the main output. Open's lock guards it.
	// A sink that no other output can write into may give "" until it is open.
	JournalName() string
	// WantsCheckpoint reports whether a checkpoint now would do the output no harm.
	WantsCheckpoint() bool
	// Checkpoint makes all that has been written durable, and returns what a later run needs to go
	// on from there. With prepared set it follows Prepare, and that run has only to Commit.
	Checkpoint(prepared bool) (State, error)
	// Verify changes nothing, and says why if the output is not as Checkpoint left it.
	Verify(saved State, prepared bool) error
	// Restore readies the sink for the chunk after the checkpoint, or with nil for the first.
	Restore(saved *State) error
	// Suspend is Abort, but leaves what a journal counts on: what this run has written if own is set,
	// and else only what an earlier run left.
	Suspend(own bool)
}

// State is an output as a journal has it. Its fields are a stored format.
type State struct {
	Name    string          `json:"name"`
	Size    int64           `json:"size"`
	Tail    uint32          `json:"tail"` // CRC-32 of the last 4 KiB
	Records int64           `json:"records"`
	Codec   codec.State     `json:"codec"`
	SHA256  []byte          `json:"sha256,omitempty"` // the hash's state, as package sha256 marshals it
	Detail  json.RawMessage `json:"detail,omitempty"` // of a sink that is not one file
}

package table

import (
	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/scan"
	"github.com/weir-streams/weir/internal/shape"
)

// A Format gives the Layout for rows of a shape, which no longer changes. It fails if the format
// cannot hold them. The shape of no rows has a root with no types.
type Format func(*shape.Shape) (Layout, error)

// A Layout is a format with its columns fixed: a file is a header and groups of rows. It
// serves any number of files and goroutines, and is comparable, as a pointer is.
type Layout interface {
	// Header returns what comes before the groups.
	Header() []byte
	// GroupSize returns about how many bytes of JSON should go into a group.
	GroupSize() int
	// NewEncoder returns an Encoder for one goroutine.
	NewEncoder() Encoder
	// Notes returns what the user should hear once the files are written, a sentence each.
	Notes() []string
}

// A LineLayout is a Layout whose rows stand alone, with nothing around a group.
type LineLayout interface {
	Layout
	// NewLineEncoder returns, for one goroutine, what prints a value as a row of the file. Its only
	// error is a *[NoColumnError].
	NewLineEncoder() format.Encoder
}

// An Encoder makes one group after another.
type Encoder interface {
	// Add takes each record of b as a row, and keeps no part of b. The records are as jq -c prints
	// them. One that does not fit the layout is an error, after which the Encoder is not used.
	Add(b *scan.Batch) error
	// Finish appends to dst the group of the rows added since the last call, at least one.
	Finish(dst []byte) []byte
}

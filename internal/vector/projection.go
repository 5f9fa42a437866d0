package vector

import (
	"github.com/weir-streams/weir/internal/column"
	"github.com/weir-streams/weir/internal/jq/value"
)

// A Projection says what a program makes of the rows of one Table, each of which gives one object. With it
// an output can take the members that are only passed on straight from their vectors.
type Projection struct {
	Members []Member
	// Compute gives visit the result for each of some rows, with its index among them, and reports whether
	// each had one and visit took it. A result is valid during its call. Of the members that have a From, it
	// is sure to have only what the output has asked for. Compute is nil if rows are passed on as they are,
	// and nobody needs them as values.
	Compute func(b *Batch, rows []int32, visit func(i int, result value.Value) bool) (bool, error)
}

// A Member is one of the results of a Projection.
type Member struct {
	Name string
	// From is in no list, and has no Map and no JSON in it. It is nil if the member is taken from the results.
	From *Node
	// Stored is that of the node which the member comes from, or nil if it is computed.
	Stored *column.Type
}

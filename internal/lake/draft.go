package lake

import (
	"github.com/weir-streams/weir/internal/format/parquet/shred"
	"github.com/weir-streams/weir/internal/format/table"
)

// A Parquet file need not wait for the last row of the commit, although its columns do. It begins as a
// draft, which encodes rows as they come, and gets its name and its place in the Stage when the Writer
// finishes. Most of its rows come from the workers as columns; see gather.go.

// leastDraftedSize is the least FileSize for which that is done. A draft knows its size only roughly.
const leastDraftedSize = 32 << 20

// A columnFile is a Parquet file or a draft of one.
type columnFile interface {
	Add(*shred.Fragment) error
	// Plan returns the one that it would now take fragments of, or nil.
	Plan() *shred.Plan
}

// A draftFile makes a draft a TableFile.
type draftFile struct {
	*table.Draft
	file *file
}

func (d draftFile) Finish() error {
	finished, err := d.Draft.Finish(d.file.tablePacker)
	d.file.table, d.file.draft = finished, nil
	return err
}

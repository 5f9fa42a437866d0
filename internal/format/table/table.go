// Package table is the one path by which results become a table, whatever its format.
//
// A table's columns are those of all its results. Workers turn results into rows and observe their
// shape, the shapes are added up in the order of the rows, and files are written once the last has
// been seen, unless the columns are known beforehand. A [Text] and a [Parquet] do that in their own ways.
package table

import (
	"context"
	"fmt"
	"io"

	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/shape"
)

// Options describe a Table. Workers is required.
type Options struct {
	// Columns, if set, are the table's. A result that has a key beyond them is a bad record.
	Columns *shape.Shape
	// FirstResult, without Columns, takes them from the first result. It is for a format whose
	// layout is a [LineLayout], on an output that is read as it is written.
	FirstResult bool

	SortKeys    bool
	Compression codec.Compression // of whole files
	Workers     int
}

// A Table is the columns of one output, which all its files share. It must be closed.
type Table interface {
	// NewEncoder returns what turns results into rows, for one goroutine. Only the Table can read them.
	NewEncoder() format.Encoder
	// NewObserver returns an Observer for one goroutine.
	NewObserver() Observer
	// Add takes in what an Observer has found, which may be nil, or the Columns of an interrupted run.
	// Calls are in the order of the rows.
	Add(*shape.Shape) error
	// Keep tells the Table the columns of the files that its own will stand beside. It is called before
	// the first row, and again after each commit.
	Keep(stored *shape.Shape, r Rules) error
	// Outgrows reports, once all rows have been added, whether those files must be written again
	// with the present Columns.
	Outgrows() bool
	// Columns returns the shape of the rows so far, which is valid until the next Add.
	Columns() *shape.Shape
	// Waits reports whether no file can be begun until every row has been added.
	Waits() bool
	// NewFile begins a file with the columns so far. Any goroutine may call it.
	NewFile(to Destination) (File, error)
	// Notes returns what the user should hear of the files that were written since the columns last
	// changed, a sentence each. A Table that Waits says each only once.
	Notes() []string
	// Close stops the encoding of files that were abandoned, and waits for it.
	Close()
}

// Rules say what may become of the files that a dataset already has.
type Rules struct {
	Name       string // of the dataset, for messages
	AddsFreely bool   // their readers take a column that a file lacks for null
	// Rewrite, if set, reports whether they can be written again, so that a column may be widened. Any
	// goroutine may call it, but only once that matters.
	Rewrite func() bool
}

func (r Rules) rewrites() bool { return r.Rewrite != nil && r.Rewrite() }

// An Observer finds the columns of the rows that one goroutine has made.
type Observer interface {
	// Observe takes whole rows, and returns what is to be given to [Table.Add] when their turn comes.
	Observe(rows []byte) (*shape.Shape, error)
}

// A File is one file of a Table, used by one goroutine at a time. Its bytes do not depend on how the
// rows were handed over. To abandon a File, drop it.
type File interface {
	// Write takes whole rows, and keeps nothing of the slice. It blocks while the encoders are behind.
	Write(rows []byte) error
	// WriteHeld is Write for all the rows of the file.
	WriteHeld(ctx context.Context, rows *io.SectionReader) error
	// Flush ends the present group of rows, and writes all rows so far.
	Flush() error
	// Finish ends the file.
	Finish() error
}

// A Destination takes the bytes of a file, packed with the table's Compression. A *codec.Writer is one.
type Destination interface {
	WriteBlock(*codec.Block) error
}

// ErrTooWide means that the rows have more keys than a table can have columns.
var ErrTooWide = fmt.Errorf("the results have over %d different keys, which is too many columns; "+
	"to_entries[] would make a row of each", shape.MaxRootKeys)

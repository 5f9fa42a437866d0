// Package table is the one path by which results become a table, whatever its format.
//
// Workers print results as rows, which are lines of JSON, and observe their shape. The rows wait
// until all have been seen, unless the columns are known beforehand. Then the [Format] fixes a
// [Layout], and each [File] encodes groups of rows on every core and writes them in order.
//
// Where the columns are known and rows stand alone, as in CSV, workers print the final text at once.
package table

import (
	"fmt"
	"sync"

	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/internal/scan"
	"github.com/weir-streams/weir/internal/shape"
)

// Options describe a Table. Format and Workers are required.
type Options struct {
	Format Format
	// ObjectsOnly says that the format has no row for a result that is not an object.
	ObjectsOnly bool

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
type Table struct {
	options Options
	crew    *crew

	mu     sync.Mutex
	seen   shape.Shape
	layout Layout // nil until it is needed
}

// New returns a Table. It fails if the format cannot hold the Columns.
func New(o Options) (*Table, error) {
	t := &Table{options: o, crew: newCrew()}
	if o.Columns == nil {
		return t, nil
	}
	var err error
	t.options.FirstResult = false
	t.layout, err = o.Format(o.Columns)
	return t, err
}

// Close stops the encoding of files that were abandoned, and waits for it.
func (t *Table) Close() { t.crew.dismiss() }

// Waits reports whether no file can be begun until every row has been observed.
func (t *Table) Waits() bool { return t.options.Columns == nil && !t.options.FirstResult }

// direct reports whether the encoders print the text of the file, and not rows of JSON.
func (t *Table) direct() bool {
	if t.options.Columns == nil {
		return t.options.FirstResult
	}
	_, lines := t.layout.(LineLayout)
	return lines
}

// ErrTooWide means that the rows have more keys than a table can have columns.
var ErrTooWide = fmt.Errorf("the results have over %d different keys, which is too many columns; "+
	"to_entries[] would make a row of each", shape.MaxRootKeys)

// Add takes in what an [Observer] has found, which may be nil, or the columns of earlier files.
// Calls are in the order of the rows.
func (t *Table) Add(columns *shape.Shape) error {
	if columns == nil || !t.Waits() {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.seen.Merge(columns)
	t.layout = nil
	if t.seen.Root.Wide {
		return ErrTooWide
	}
	return nil
}

// Columns returns the shape of the rows so far, which is valid until the next Add.
func (t *Table) Columns() *shape.Shape {
	if t.options.Columns != nil {
		return t.options.Columns
	}
	return &t.seen
}

// Notes returns what the user should hear of the files that were written since the columns last
// changed, a sentence each. A Table that Waits says each only once.
func (t *Table) Notes() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	layout := t.layout
	if layout == nil {
		return nil
	}
	if t.Waits() {
		t.layout = nil
	}
	return layout.Notes()
}

// fixed returns the layout, or nil if there is none yet.
func (t *Table) fixed() Layout {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.layout
}

// fix returns the layout, which it makes of the rows so far if there is none.
func (t *Table) fix() (_ Layout, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.layout == nil {
		t.layout, err = t.options.Format(t.seen.Clone())
	}
	return t.layout, err
}

// An Observer finds the columns of the rows that one goroutine prints.
type Observer struct {
	needed bool
	rows   Scanner
	shape  shape.Observer
}

// NewObserver returns an Observer for one goroutine.
func (t *Table) NewObserver() *Observer { return &Observer{needed: t.Waits()} }

// Observe takes whole rows, as the Table's encoder printed them, and returns what is to be given to
// [Table.Add] when their turn comes.
func (o *Observer) Observe(rows []byte) (*shape.Shape, error) {
	if !o.needed {
		return nil, nil
	}
	err := o.rows.Each(rows, func(b *scan.Batch) error {
		o.shape.Observe(b)
		return nil
	})
	return o.shape.Changes(), err
}

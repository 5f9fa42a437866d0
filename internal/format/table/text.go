package table

import (
	"sync"

	"github.com/weir-streams/weir/internal/scan"
	"github.com/weir-streams/weir/internal/shape"
)

// A Text is a [Table] whose files are text, such as CSV. Workers print results as rows, which are lines
// of JSON. Once the columns are known, the [Format] fixes a [Layout], and each file encodes groups of rows
// on every core. Where the columns are known from the start and rows stand alone, workers print the
// final text at once.
type Text struct {
	options Options
	format  Format
	crew    *crew

	mu     sync.Mutex
	seen   shape.Shape
	layout Layout // nil until it is needed
}

// NewText returns a Text. It fails if the format cannot hold the Columns.
func NewText(format Format, o Options) (*Text, error) {
	t := &Text{options: o, format: format, crew: newCrew()}
	if o.Columns == nil {
		return t, nil
	}
	var err error
	t.options.FirstResult = false
	t.layout, err = format(o.Columns)
	return t, err
}

// Close implements Table.
func (t *Text) Close() { t.crew.dismiss() }

// Waits implements Table.
func (t *Text) Waits() bool { return t.options.Columns == nil && !t.options.FirstResult }

// direct reports whether the encoders print the text of the file, and not rows of JSON.
func (t *Text) direct() bool {
	if t.options.Columns == nil {
		return t.options.FirstResult
	}
	_, lines := t.layout.(LineLayout)
	return lines
}

// Add implements Table.
func (t *Text) Add(columns *shape.Shape) error {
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

// Keep implements Table. Text has no types, so the stored columns are simply the first.
func (t *Text) Keep(stored *shape.Shape, _ Rules) error { return t.Add(stored) }

// Outgrows implements Table. Each file of text has its own header.
func (t *Text) Outgrows() bool { return false }

// Columns implements Table.
func (t *Text) Columns() *shape.Shape {
	if t.options.Columns != nil {
		return t.options.Columns
	}
	return &t.seen
}

// Notes implements Table.
func (t *Text) Notes() []string {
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
func (t *Text) fixed() Layout {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.layout
}

// fix returns the layout, which it makes of the rows so far if there is none.
func (t *Text) fix() (_ Layout, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.layout == nil {
		t.layout, err = t.format(t.seen.Clone())
	}
	return t.layout, err
}

// A textObserver is the Observer of a Text.
type textObserver struct {
	needed bool
	rows   Scanner
	shape  shape.Observer
}

// NewObserver implements Table.
func (t *Text) NewObserver() Observer { return &textObserver{needed: t.Waits()} }

func (o *textObserver) Observe(rows []byte) (*shape.Shape, error) {
	if !o.needed {
		return nil, nil
	}
	err := o.rows.Each(rows, func(b *scan.Batch) error {
		o.shape.Observe(b)
		return nil
	})
	return o.shape.Changes(), err
}

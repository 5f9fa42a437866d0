package table

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/internal/column"
	"github.com/weir-streams/weir/internal/column/cell"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/format/parquet/shred"
	"github.com/weir-streams/weir/internal/format/parquet/writer"
	"github.com/weir-streams/weir/internal/option"
	"github.com/weir-streams/weir/internal/shape"
)

// ParquetOptions are what only a Parquet needs.
type ParquetOptions struct {
	Pages codec.Compression // zstd at its quickest, unless it says otherwise
	Given []shape.Given
	// Delta keeps to the types that a Delta table has, and declares JSON columns to be strings.
	Delta bool
	// GroupWeight is that of the rows of a row group; 0 is [writer.GroupWeight].
	GroupWeight int
}

// A Parquet is a [Table] whose columns have types.
type Parquet struct {
	options Options
	parquet ParquetOptions
	crew    *writer.Crew

	// These two are what workers go by. A plan is made anew whenever the rows have added to the shape.
	terms atomic.Pointer[terms]
	plan  atomic.Pointer[shred.Plan]

	numbered  numbered
	shredders sync.Pool
	cutTimes  atomic.Int64

	mu      sync.Mutex
	seen    *shape.Shape
	stored  *column.Type // of the older files' rows, or nil
	final   *shred.Plan  // of the files; nil until it is needed
	notes   []string     // on final
	said    map[string]bool
	written bool // a file has been begun since the last Notes
}

// terms are what a row must meet.
type terms struct {
	columns *shape.Rules
	dataset Rules
}

// NewParquet returns a Parquet.
func NewParquet(p ParquetOptions, o Options) *Parquet {
	p.GroupWeight = cmp.Or(p.GroupWeight, writer.GroupWeight)
	t := &Parquet{options: o, parquet: p, crew: writer.NewCrew(p.Pages, o.Workers), said: map[string]bool{}}
	t.start(new(shape.Shape), Rules{})
	return t
}

// Close implements Table.
func (t *Parquet) Close() { t.crew.Close() }

// Waits implements Table.
func (t *Parquet) Waits() bool { return t.options.Columns == nil }

// Keep implements Table. Each stored column keeps its type, unless it is widened or was given another.
func (t *Parquet) Keep(stored *shape.Shape, r Rules) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.stored = nil
	if stored == nil || len(stored.Root.Fields) == 0 {
		t.start(new(shape.Shape), r)
		return nil
	}
	t.stored, _ = t.rowType(stored)
	t.start(shape.Settled(t.stored, stored), r)
	return t.checkGrowth(t.plan.Load().Layout.Row)
}

// start begins the shape anew, from settled columns.
func (t *Parquet) start(columns *shape.Shape, r Rules) {
	if listed := t.options.Columns; listed != nil {
		row, notes := t.rowType(listed)
		columns.Adopt(shape.Of(row), r.rewrites)
		acceptCutTimes(&columns.Root, &listed.Root)
		t.notes = notes
	}
	mayWiden := func() bool { return t.Waits() && r.rewrites() }
	rules := shape.NewRules(columns, t.parquet.Given, mayWiden)
	if t.parquet.Delta {
		rules.KeepToDelta()
	}
	t.terms.Store(&terms{rules, r})
	columns.Impose(t.parquet.Given, !t.Waits())
	t.seen = columns
	t.numbered.reset()
	t.replan()
}

// acceptCutTimes lets the times of a schema, which may have any number of digits, lose those below a microsecond.
func acceptCutTimes(n, listed *shape.Node) {
	if n == nil || listed == nil {
		return
	}
	if listed.Format != "" {
		n.Accepts = cell.Cut
	}
	for _, f := range listed.Fields {
		acceptCutTimes(n.Member(f.Key), f)
	}
	acceptCutTimes(n.Elem, listed.Elem)
}

func (t *Parquet) rowType(s *shape.Shape) (*column.Type, []string) {
	row, notes := s.RowType()
	if t.parquet.Delta {
		row = row.WithLeaves(column.ForDelta)
	}
	return row, notes
}

// planFor returns a plan for a shape. If the type is that of the present plan, so is the layout.
func (t *Parquet) planFor(seen *shape.Shape) (*shred.Plan, []string) {
	row, notes := t.rowType(seen)
	if present := t.plan.Load(); present != nil && present.Layout.Row.Equal(row) {
		return &shred.Plan{Layout: present.Layout, Seen: seen}, notes
	}
	return &shred.Plan{Layout: shred.NewLayout(row), Seen: seen}, notes
}

func (t *Parquet) replan() {
	plan, _ := t.planFor(t.seen.Clone())
	plan.Provisional = t.Waits()
	t.plan.Store(plan)
	t.final = nil
}

// Add implements Table.
func (t *Parquet) Add(columns *shape.Shape) error {
	if columns == nil || !t.Waits() {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	changed := t.seen.Merge(columns)
	if t.seen.Root.Wide {
		return ErrTooWide
	} else if !changed {
		return nil
	}
	t.replan()
	if path, torn := t.seen.Root.Torn(t.stored); torn {
		return fault.Gatef("%s: the column %s is of integers, and the results have both fractions and integers that a double would change; "+
			"%v %s makes bad records of the fractions", t.terms.Load().dataset.Name, path, option.OutTypes, shellWord(path.String()+"=int64"))
	}
	return nil
}

// Columns implements Table. It has each column that was given a type, whether or not a row had it.
func (t *Parquet) Columns() *shape.Shape { return t.finalPlan().Seen }

// Plan returns the one for the rows so far. Any goroutine may call it.
func (t *Parquet) Plan() *shred.Plan { return t.plan.Load() }

// Schema returns the type of the rows of the files that are begun now.
func (t *Parquet) Schema() *column.Type { return t.finalPlan().Layout.Row }

// Outgrows implements Table.
func (t *Parquet) Outgrows() bool {
	row, r := t.Schema(), t.terms.Load().dataset
	return t.stored != nil && !row.StoredAlike(t.stored) && (!r.AddsFreely || !row.Extends(t.stored)) && r.rewrites()
}

// checkGrowth refuses a row type that the older files would have to be rewritten for, if they cannot be.
func (t *Parquet) checkGrowth(row *column.Type) error {
	if r := t.terms.Load().dataset; t.stored != nil && !row.Extends(t.stored) && !r.rewrites() {
		i := slices.IndexFunc(t.stored.Fields, func(f column.Field) bool { return !row.Field(f.Name).Extends(f.Type) })
		path, changed := shape.Path{{Key: t.stored.Fields[i].Name}}, row.Fields[i].Type
		return fmt.Errorf("the column %s would become %s, and the older files are too large to rewrite now, or cannot be decrypted; %s",
			path, changed, rewriteCommand(r.Name, path, changed))
	}
	return nil
}

// finalPlan returns the plan for files, should no further row come.
func (t *Parquet) finalPlan() *shred.Plan {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.final != nil {
		return t.final
	}
	seen := t.seen.Clone()
	var notes []string
	for _, g := range t.parquet.Given {
		if !seen.Has(g.Path) {
			notes = append(notes, fmt.Sprintf("no result has %s, which was given a type, so that column has only nulls", g.Path))
			seen.Impose([]shape.Given{g}, true)
		}
	}
	plan, ofTypes := t.planFor(seen)
	if t.Waits() {
		t.notes = nil
	}
	t.final, t.notes = plan, slices.Concat(t.notes, notes, ofTypes)
	if r := t.terms.Load().dataset; t.stored != nil && !r.AddsFreely && !plan.Layout.Row.StoredAlike(t.stored) && !r.rewrites() {
		t.notes = append(t.notes, "its older files lack the new columns, so readers that list its files must join their schemas by name")
	}
	if len(plan.Layout.Leaves) == 0 {
		t.notes = append(t.notes, "the Parquet file has no columns, which some readers refuse; "+option.OutSchema.Flag+" can give it some")
	}
	return plan
}

// Notes implements Table.
func (t *Parquet) Notes() (notes []string) {
	const most = 10
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, note := range t.notes {
		if t.written && !t.said[note] {
			t.said[note], notes = true, append(notes, note)
		}
	}
	t.written = false
	if len(notes) > most {
		notes = append(notes[:most], fmt.Sprintf("and there are %d more such notes on columns", len(notes)-most))
	}
	if n := t.cutTimes.Swap(0); n > 0 {
		notes = append(notes, fmt.Sprintf("times are stored to the microsecond, and %d had more digits", n))
	}
	return notes
}

package table

import (
	"slices"

	"github.com/weir-streams/weir/internal/format/parquet/shred"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/vector"
)

// A Gatherer puts the results of one goroutine straight into columns, for as long as they fit the plan
// of the file that they are bound for. It is the heart of a format.Gatherer.
//
// The first results of a chunk so become a Fragment, and only the others are in the chunk's text. In place
// of each of the first, the text has as many unused bytes as the row weighs. The row then counts toward the
// size of the chunk, and is taken back when the text is cut.
type Gatherer struct {
	rows     typedEncoder
	omission shred.Omission
	shredder *shred.Shredder
	open     bool            // the shredder takes rows
	fragment *shred.Fragment // what it took, once it no longer does
}

// NewGatherer returns a Gatherer for one goroutine.
func (t *Parquet) NewGatherer(o shred.Omission) *Gatherer {
	return &Gatherer{rows: typedEncoder{table: t}, omission: o}
}

// Begin starts a chunk. With no plan, all its results are left to be rows.
func (g *Gatherer) Begin(plan *shred.Plan) {
	g.open = plan != nil && !g.rows.table.terms.Load().columns.RequiresValues() // which a shredder does not see to
	if g.open && g.shredder.Plan() != plan {
		g.shredder = plan.NewTrialShredder()
		g.shredder.Omission = g.omission
	}
}

// Takes reports whether the result that follows text may still be gathered.
func (g *Gatherer) Takes(text []byte) bool { return g.open && len(text) == g.shredder.Weight() }

// Gather tries to gather a result that follows text. If it does not, neither does it any later one of the chunk.
func (g *Gatherer) Gather(text []byte, v value.Value) (_ []byte, gathered bool) {
	if g.Takes(text) {
		if row, err := g.rows.rowOf(v); err == nil && g.shredder.Add(row) == nil {
			return g.padded(text), true
		}
	}
	g.Stop(text)
	return text, false
}

// Copy tries to gather the results of the first of some rows of a table, and returns how many it has.
// look is that of [shred.Shredder.Copy].
func (g *Gatherer) Copy(text []byte, b *vector.Batch, rows []int32, p *vector.Projection, look func(value.Value) bool) (_ []byte, copied int, err error) {
	if !g.Takes(text) || len(rows) == 0 || g.rows.table.options.SortKeys {
		return text, 0, nil
	}
	copied, err = g.shredder.Copy(b, rows, p, look)
	return g.padded(text), copied, err
}

// padded returns text as long as the shredder's rows weigh.
func (g *Gatherer) padded(text []byte) []byte {
	return slices.Grow(text, g.shredder.Weight()-len(text))[:g.shredder.Weight()]
}

// Stop ends the gathering of this chunk. It is called before anything else is appended to text.
func (g *Gatherer) Stop(text []byte) {
	if g.open {
		g.fragment, g.open = g.rows.table.take(g.shredder), false
	}
	AfterFragment(g.fragment, text)
}

// End returns the rows that the start of a chunk's text stands for, or nil.
func (g *Gatherer) End(text []byte) (f *shred.Fragment) {
	g.Stop(text)
	f, g.fragment = g.fragment, nil
	return f
}

// AfterFragment returns the part of a chunk's text that its fragment, which may be nil, does not stand for.
// If the text has been cut, it cuts the fragment too.
func AfterFragment(f *shred.Fragment, text []byte) []byte {
	if f == nil {
		return text
	}
	if f.Weight() > len(text) {
		f.Truncate(f.RowsWithin(len(text)))
	}
	return text[f.Weight():]
}

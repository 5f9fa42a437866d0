package table

import (
	"context"
	"io"

	"github.com/weir-streams/weir/internal/format/parquet/shred"
	"github.com/weir-streams/weir/internal/format/parquet/writer"
	"github.com/weir-streams/weir/internal/jq/value"
)

// A Draft is a file of a Parquet that is encoded while its columns may still change, for one goroutine
// at a time. To abandon a Draft, drop it.
//
// Rows wait until the type has stayed the same for a while. From then on they are encoded as they come,
// and only the finished row groups wait, on a Shelf. If the type changes after all, the rows begin to
// wait again, and the groups so far are read back at the end and encoded a second time.
type Draft struct {
	ctx   context.Context //nolint:containedctx // it governs all calls
	table *Parquet
	shelf *Shelf

	output Rewinder // that the first part goes ahead to, or nil

	layout *shred.Layout // that the table had at the last call
	parts  []*part       // in order; all but the last have layouts that were given up
	open   bool          // the last part takes rows
	held   *shelved      // the rows after the parts
	steady int           // bytes of those that have come since the layout changed
}

// NewDraft begins a Draft, which takes rows once the table has added their shape.
func (t *Parquet) NewDraft(ctx context.Context, s *Shelf) *Draft {
	return &Draft{ctx: ctx, table: t, shelf: s, held: &shelved{shelf: s}}
}

// A Rewinder is a Destination that can take back what it has been given.
type Rewinder interface {
	Destination
	// Rewind moves all bytes so far to another place, and begins again.
	Rewind(to io.Writer) error
}

// GoAhead has the first row groups written to the file's output, on the chance that the type stays.
// That saves copying them, and lets the disk work meanwhile. It is called before the first row.
func (d *Draft) GoAhead(output Rewinder) { d.output = output }

// Size returns about how large the file would be with the rows up to the last Flush, or with more.
func (d *Draft) Size() int64 {
	const usualRatio = 8
	size := d.held.size / usualRatio
	for _, p := range d.parts {
		size += p.body.Size()
	}
	return size
}

// Plan returns the one that d would now take fragments of, or nil if it wants rows.
func (d *Draft) Plan() *shred.Plan {
	if plan := d.table.plan.Load(); d.open && plan.Layout == d.layout {
		return plan
	}
	return nil
}

// follow returns the table's plan, and ends the open part if the layout has changed.
func (d *Draft) follow() (*shred.Plan, error) {
	plan := d.table.plan.Load()
	if plan.Layout == d.layout {
		return plan, nil
	}
	err := d.Flush()
	d.layout, d.open, d.steady = plan.Layout, false, 0
	return plan, err
}

func (d *Draft) last() *part { return d.parts[len(d.parts)-1] }

// Write takes whole rows, and keeps nothing of the slice.
func (d *Draft) Write(rows []byte) error {
	plan, err := d.follow()
	switch {
	case err != nil:
		return err
	case d.open:
		return d.last().feed.write(plan, rows)
	}
	d.steady += len(rows)
	if _, err := d.held.Write(rows); err != nil || d.steady < d.table.parquet.GroupWeight/steadyShare {
		return err
	}
	p, held := d.newPart(plan.Layout, len(d.parts) == 0 && d.output != nil), d.held
	d.parts, d.open, d.held = append(d.parts, p), true, &shelved{shelf: d.shelf}
	return eachPiece(d.ctx, held.reader(), func(rows []byte) error { return p.feed.write(plan, rows) })
}

// steadyShare is the share of a row group for which the type must stay the same before rows are encoded.
const steadyShare = 16

// Add takes over a fragment of any plan that the table has had.
func (d *Draft) Add(f *shred.Fragment) error {
	if _, err := d.follow(); err != nil || f.Rows() == 0 {
		return err
	}
	if d.open && f.Layout == d.layout {
		return d.last().feed.add(f)
	}
	// The fragment was on its way when the type changed.
	defer f.Release()
	var rows []byte
	var arena value.Arena
	err := newReversible(f.Layout).eachRow(f, func(row value.Value) error {
		arena.Reset()
		rows = shred.AppendRow(rows, &arena, row)
		return nil
	})
	if err != nil {
		return err
	}
	return d.Write(rows)
}

// Flush ends the present row group, which frees the memory that it takes.
func (d *Draft) Flush() error {
	if !d.open {
		return nil
	}
	return d.last().flush()
}

// Finish writes the file, once the table has had all its rows.
func (d *Draft) Finish(to Destination) (*ParquetFile, error) {
	f, err := d.table.newFile(to)
	if err == nil {
		err = d.Flush()
	}
	for i := 0; i < len(d.parts) && err == nil; i++ {
		err = d.parts[i].addTo(d.ctx, f, d.output)
	}
	if err == nil {
		err = f.WriteHeld(d.ctx, d.held.reader())
	}
	if err != nil {
		return nil, err
	}
	return f, f.Finish()
}

func (p *part) addTo(ctx context.Context, f *ParquetFile, output Rewinder) error {
	switch stays := p.layout == f.plan.Layout; {
	case stays && p.ahead != nil:
		f.beginAfter(p.body)
		return nil
	case stays:
		return f.adopt(p.body, p.groups())
	case p.ahead != nil:
		if err := output.Rewind(p.data); err != nil {
			return err
		}
	}
	return p.encodeAgain(ctx, f)
}

func (d *Draft) newPart(layout *shred.Layout, ahead bool) *part {
	p := &part{layout: layout, data: &shelved{shelf: d.shelf}, exact: &shelved{shelf: d.shelf}}
	var to io.Writer = p.data
	if ahead {
		p.ahead = d.table.newOutput(d.output)
		to = p.ahead
		_, _ = p.ahead.WriteString(writer.Magic) // which only fills the buffer
	}
	p.feed = feed{table: d.table, take: p.add}
	p.body = d.table.crew.NewBody(layout, to, d.table.parquet.GroupWeight)
	return p
}

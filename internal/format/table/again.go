package table

import (
	"context"
	"io"

	"github.com/parquet-go/parquet-go/format"

	"github.com/weir-streams/weir/internal/column"
	"github.com/weir-streams/weir/internal/format/parquet/shred"
	"github.com/weir-streams/weir/internal/format/parquet/writer"
	"github.com/weir-streams/weir/internal/jq/reach"
	"github.com/weir-streams/weir/internal/jq/value"
)

// This file is the second pass, for row groups that were encoded before the type of the rows changed.

// encodeAgain adds the rows of p to a file that has another layout. Of each full row group it encodes only
// the columns that have changed. The last group is short, so its rows are joined to those that follow.
func (p *part) encodeAgain(ctx context.Context, f *ParquetFile) error {
	rows, err := p.open()
	if err != nil {
		return err
	}
	groups, mended := p.body.Groups(0), newMend(p.layout, f.plan)
	for _, g := range groups[:max(len(groups)-1, 0)] {
		if err := mended.write(ctx, f, g, rows); err != nil {
			return err
		}
	}
	s := f.plan.NewShredder()
	return shredAll(s, f.feed.add, func(add func(value.Value) error) error {
		return rows.next(ctx, rows.left(), reach.All(), add)
	})
}

// shredAll shreds the rows that each gives to add, and hands them on in fragments.
func shredAll(s *shred.Shredder, take func(*shred.Fragment) error, each func(add func(value.Value) error) error) error {
	err := each(func(row value.Value) error {
		if err := addRow(s, row); err != nil || s.Weight() < pieceSize {
			return err
		}
		return take(s.Take())
	})
	if err != nil {
		return err
	}
	return take(s.Take())
}

// A mend turns the row groups of one layout into those of another. It goes by the members of the row.
type mend struct {
	changed  *shred.Plan // of the members that are new or have another type
	needs    *reach.Set  // those members
	shredder *shred.Shredder
	sources  []source // for each leaf of the new layout
}

// A source is a leaf of the old layout or, if it has changed, of mend.changed.
type source struct {
	changed bool
	leaf    int
}

func newMend(old *shred.Layout, to *shred.Plan) *mend {
	m, changed := new(mend), column.Of(column.Struct)
	oldTypes, oldLeaves := map[string]*column.Type{}, map[string]int{} // the first leaf of each member
	for _, f := range old.Row.Fields {
		oldTypes[f.Name] = f.Type
	}
	for i := len(old.Leaves) - 1; i >= 0; i-- {
		oldLeaves[old.Leaves[i].Path[0]] = i
	}
	needs := []*reach.Set{reach.Surface()}
	for _, f := range to.Layout.Row.Fields {
		if !f.Type.StoredAlike(oldTypes[f.Name]) {
			changed.Fields, needs = append(changed.Fields, f), append(needs, reach.Member(f.Name, reach.All()))
			delete(oldLeaves, f.Name)
		}
	}
	changedLeaves := 0
	for _, leaf := range to.Layout.Leaves {
		if i, same := oldLeaves[leaf.Path[0]]; same {
			m.sources = append(m.sources, source{leaf: i})
			oldLeaves[leaf.Path[0]]++
		} else {
			m.sources = append(m.sources, source{true, changedLeaves})
			changedLeaves++
		}
	}
	m.changed, m.needs = &shred.Plan{Layout: shred.NewLayout(changed), Seen: to.Seen}, reach.Union(needs...)
	m.shredder = m.changed.NewShredder()
	m.shredder.SkipsOtherMembers = true
	return m
}

// write adds to f the row group g, whose rows come next.
func (m *mend) write(ctx context.Context, f *ParquetFile, g format.RowGroup, rows *partReader) error {
	data := &shelved{shelf: rows.part.exact.shelf}
	body := f.table.crew.NewGroup(m.changed.Layout, data, f.table.parquet.GroupWeight)
	err := shredAll(m.shredder, body.Add, func(add func(value.Value) error) error { return rows.next(ctx, g.NumRows, m.needs, add) })
	if err == nil {
		err = body.Flush()
	}
	if err == nil {
		err = f.feed.drain(0)
	}
	if err != nil {
		return err
	}
	changed, chunks := body.Groups(0)[0], make([]writer.Chunk, len(m.sources))
	for i, s := range m.sources {
		var from io.ReaderAt = rows.data
		group := &g
		if s.changed {
			from, group = data, &changed
		}
		chunks[i] = writer.Chunk{Meta: group.Columns[s.leaf].MetaData, From: from}
	}
	return f.body.Splice(g.NumRows, chunks)
}

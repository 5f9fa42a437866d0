package lake

import (
	"math"

	"github.com/weir-streams/weir/internal/format/parquet/shred"
	"github.com/weir-streams/weir/internal/format/table"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/vector"
)

// Results mostly come in long runs of one partition. The Writer therefore invites those of the partition
// that it wrote last as columns, and the first results of a chunk go straight there if they are of that
// partition. The frames of the others, which are the plain twin, come after them.

// An invitation asks for the results of a partition as fragments of a plan.
type invitation struct {
	partition string
	plan      *shred.Plan
}

// A lead is the results at the start of a chunk that were gathered as columns.
type lead struct {
	partition string
	fragment  *shred.Fragment // or nil
	ended     bool            // its last row is the last of a record
}

// A gatherer is an encoder that answers invitations. It implements format.Copier.
type gatherer struct {
	*encoder
	sink    *Sink
	columns *table.Gatherer
	invited string
	endedAt int // the length of the text at the end of the last record that was gathered
}

func (g *gatherer) BeginChunk() {
	var i invitation
	if latest := g.sink.invitation.Load(); latest != nil {
		i = *latest
	}
	g.invited, g.endedAt = i.partition, -1
	g.columns.Begin(i.plan)
}

func (g *gatherer) Append(dst []byte, v value.Value) ([]byte, error) {
	r, err := g.route(v)
	if err != nil {
		return dst, err
	}
	if string(r.partition) != g.invited {
		g.columns.Stop(dst)
	} else if longer, ok := g.columns.Gather(dst, r.row); ok {
		return longer, nil
	}
	return g.appendFrame(dst, r)
}

func (g *gatherer) Copy(dst []byte, b *vector.Batch, rows []int32) (_ []byte, copied int, err error) {
	if g.partitioner != nil || g.rule != nil || string(g.partition) != g.invited {
		return dst, 0, nil
	}
	dst, copied, err = g.columns.Copy(dst, b, rows)
	if copied > 0 {
		g.endedAt = len(dst)
	}
	return dst, copied, err
}

func (g *gatherer) EndRecord(dst []byte) []byte {
	if g.columns.Takes(dst) {
		g.endedAt = len(dst)
		return dst
	}
	g.columns.Stop(dst)
	return g.encoder.EndRecord(dst)
}

func (g *gatherer) EndChunk(text []byte, spare any) any {
	p, ok := spare.(*packed)
	if !ok {
		p = new(packed)
	}
	f := g.columns.End(text)
	p.lead = lead{g.invited, f, f != nil && f.Weight() == g.endedAt}
	return p
}

// takesFragments reports whether a file may end where a fragment does, since no limit is finer than that.
func (w *Writer) takesFragments() bool {
	o := &w.options
	return o.Parquet != nil && o.FileSize >= leastDraftedSize && o.FileRecords == math.MaxInt64
}

// invitation returns the one that holds after the last Write, or nil.
func (w *Writer) invitation() *invitation {
	p := w.latest
	if p == nil || p.file == nil || !w.takesFragments() || w.slots.most == noFiles {
		return nil
	}
	return &invitation{p.id, p.file.table.(columnFile).Plan()}
}

// takeLead writes the lead of a chunk, and takes over its fragment.
func (w *Writer) takeLead(l lead) error {
	if l.fragment == nil || l.fragment.Rows() == 0 {
		return nil
	}
	p, err := w.partition(l.partition)
	if err == nil {
		err = w.drain(p, w.takePending(p))
	}
	if err == nil && p.file != nil && w.full(p.file) && !w.inRecord {
		err = w.finishFile(p)
	}
	if err == nil && p.file == nil {
		err = w.startFile(p)
	}
	if err != nil {
		return err
	}
	f, weight := p.file, int64(l.fragment.Weight())
	w.seen, w.latest = w.seen+weight, p
	p.lastRow, p.lastRecord = w.seen, w.records
	f.records, f.text = f.records+int64(l.fragment.Rows()), f.text+weight
	if err := f.table.(columnFile).Add(l.fragment); err != nil {
		return err
	}
	return w.measureTable(p)
}

package lake

import (
	"slices"
	"sync/atomic"

	"github.com/weir-streams/weir/internal/format/parquet/shred"
	"github.com/weir-streams/weir/internal/format/table"
	"github.com/weir-streams/weir/internal/jq/reach"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/vector"
)

// Once the Writer of a Parquet dataset has invited them, the first results of a chunk go straight into columns,
// whatever their partitions. The frames of the others, which are the plain twin, come after them.

// A lead is the results at the start of a chunk that were gathered as columns.
type lead struct {
	invitation
	fragment   *shred.Fragment // or nil
	partitions []string
	owners     []int32 // for each row, the index of its partition; there may be more than the fragment has kept
	ended      bool    // its last row is the last of a record
}

// isDirect reports whether the whole of l can go to the file that has invited it.
func (l *lead) isDirect() bool {
	return l.direct && len(l.partitions) == 1 && l.partitions[0] == l.partition
}

// maxLeadColumns bounds the partitions of a lead times the columns of the table, since each pair takes time and room.
const maxLeadColumns = 1 << 14

// A gatherer is an encoder that answers invitations. It implements format.Copier.
type gatherer struct {
	*encoder
	invitation *atomic.Pointer[invitation]
	columns    *table.Gatherer
	// asGiven says that a result can be gathered as it is, since columns leaves out the keys of its partition.
	asGiven bool

	lead    lead
	places  map[string]int32 // in lead.partitions
	endedAt int              // the length of the text at the end of the last record that was gathered
}

func newGatherer(e *encoder, t *table.Parquet, invited *atomic.Pointer[invitation]) *gatherer {
	g := &gatherer{encoder: e, invitation: invited, places: map[string]int32{}, asGiven: e.rule == nil}
	var keys shred.Omission
	if p := e.partitioner; p != nil {
		g.asGiven = g.asGiven && e.dropsKeys && p.keys != nil && !slices.ContainsFunc(p.keys, func(k fixedKey) bool { return e.columns[k.name] })
		for i := 0; g.asGiven && i < len(p.keys); i++ {
			keys.Keys = append(keys.Keys, p.keys[i].name)
		}
		keys.Allows = p.hidesNoField
	}
	g.columns = t.NewGatherer(keys)
	return g
}

func (g *gatherer) BeginChunk() {
	g.lead, g.endedAt = lead{partitions: g.lead.partitions[:0], owners: g.lead.owners[:0]}, -1
	clear(g.places)
	if latest := g.invitation.Load(); latest != nil {
		g.lead.invitation = *latest
	}
	g.columns.Begin(g.lead.plan)
}

// own notes the partition of the next row of the lead, and reports whether that has room for it.
func (g *gatherer) own(partition []byte) bool {
	l := &g.lead
	if n := len(l.owners); n > 0 && l.partitions[l.owners[n-1]] == string(partition) {
		l.owners = append(l.owners, l.owners[n-1])
		return true
	}
	place, known := g.places[string(partition)]
	if !known {
		// A row that the catalog refuses is left to fail as a frame.
		if !g.partitioner.admits(partition) || len(l.partitions)*len(l.plan.Layout.Leaves) > maxLeadColumns {
			return false
		}
		place, l.partitions = int32(len(l.partitions)), append(l.partitions, string(partition))
		g.places[l.partitions[place]] = place
	}
	l.owners = append(l.owners, place)
	return true
}

// ownAsGiven is own for a result. One that has no partition is left to fail as a frame. Whether a key hides
// a field is not looked into, since the shredder meets every field anyway.
func (g *gatherer) ownAsGiven(result value.Value) bool {
	if g.partitioner == nil {
		return g.own(g.partition)
	}
	g.arena.Reset()
	return g.partitioner.runFixedKeys(result) && g.own(g.partitioner.id())
}

// ownCopied is ownAsGiven for a result that the shredder does not walk through.
func (g *gatherer) ownCopied(result value.Value) bool {
	return g.ownAsGiven(result) && g.partitioner.hidesNoField()
}

func (g *gatherer) Append(dst []byte, v value.Value) ([]byte, error) {
	v = value.Share(v)
	if g.asGiven && g.columns.Takes(dst) && g.ownAsGiven(v) {
		if longer, ok := g.columns.Gather(dst, v); ok {
			return longer, nil
		}
	}
	r, err := g.route(v)
	if err != nil {
		return dst, err
	}
	if !g.asGiven && g.columns.Takes(dst) && g.own(r.partition) {
		if longer, ok := g.columns.Gather(dst, r.row); ok {
			return longer, nil
		}
	}
	g.columns.Stop(dst)
	return g.appendFrame(dst, r)
}

func (g *gatherer) Reads() (*reach.Set, bool) {
	if g.partitioner == nil {
		return nil, g.asGiven
	}
	return g.partitioner.reads, g.asGiven
}

func (g *gatherer) Copy(dst []byte, b *vector.Batch, rows []int32, p *vector.Projection) (_ []byte, copied int, err error) {
	before := len(g.lead.owners)
	if g.partitioner != nil {
		dst, copied, err = g.columns.Copy(dst, b, rows, p, g.ownCopied)
	} else {
		dst, copied, err = g.columns.Copy(dst, b, rows, p, nil)
		for range copied {
			g.own(g.partition)
		}
	}
	g.lead.owners = g.lead.owners[:before+copied]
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
	g.lead.fragment, g.lead.ended = f, f != nil && f.Weight() == g.endedAt
	p.lead, g.lead = g.lead, p.lead // which trades their buffers
	return p
}

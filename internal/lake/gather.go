package lake

import (
	"sync/atomic"

	"github.com/weir-streams/weir/internal/format/table"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/vector"
)

// Results mostly come in long runs of one partition. The Writer therefore invites those of the partition
// that it wrote last as columns, and the first results of a chunk go straight there if they are of that
// partition. The frames of the others, which are the plain twin, come after them.

// A gatherer is an encoder that answers invitations. It implements format.Copier.
type gatherer struct {
	*encoder
	invitation *atomic.Pointer[invitation]
	columns    *table.Gatherer
	invited    string
	endedAt    int // the length of the text at the end of the last record that was gathered
}

func (g *gatherer) BeginChunk() {
	var i invitation
	if latest := g.invitation.Load(); latest != nil {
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

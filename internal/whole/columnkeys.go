package whole

import (
	"encoding/binary"

	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/spool"
	"github.com/weir-streams/weir/internal/vector"
	"github.com/weir-streams/weir/internal/vector/compute"
)

// A keyPasser serves a grouping whose keys mostly differ, and whose groups need only be counted. Each row
// goes straight to the shard of its key.
type keyPasser struct {
	group  *group
	first  *impliedFirst // of the first element, if that is asked for
	states []byte        // of a group with one element
	keys   []byte
	ends   []int
	shards []uint8
}

// newKeyPasser returns nil if more is asked of the groups.
func newKeyPasser(g *group) *keyPasser {
	p, scope := &keyPasser{group: g}, g.grouping.group
	if !g.grouping.atTop() || len(scope.tables) > 0 || len(scope.elements.branches) > 0 {
		return nil
	}
	for _, u := range scope.reducers {
		switch first := g.grouping.impliedFirst(u); {
		case u.kind == reduceCount:
			p.states = appendState(p.states, binary.LittleEndian.AppendUint64(nil, 1))
		case first != nil:
			p.first, p.states = first, appendState(p.states, nil)
		default:
			return nil
		}
	}
	if len(p.states) == len(scope.reducers) { // they are all empty, so a row need only name its group
		p.states = nil
	}
	return p
}

func (p *keyPasser) prepare(b *vector.Batch, rows []int32, of *columnGrouping) (bool, error) {
	if p == nil {
		return false, nil
	}
	const most = 8 << 20
	p.keys, p.ends = p.keys[:0], p.ends[:0]
	if leaf, v, err := of.key.Texts(b); err != nil {
		return false, err
	} else if v != nil && leaf.Mark == 0 && !p.group.x.sawMark && !of.wrapped {
		for _, row := range rows {
			p.keys = append(value.AppendTextKey(p.keys, v.At(row)), value.KeyEnd)
			p.ends = append(p.ends, len(p.keys))
			if len(p.keys) > most {
				return false, nil
			}
		}
		return true, nil
	}
	all := true
	err := of.key.Each(b, rows, func(_ int, r compute.Result) {
		if all {
			start := len(p.keys)
			p.keys, all = of.appendKey(p.keys, r)
			p.ends = append(p.ends, len(p.keys))
			all = all && start < most && (p.first == nil || p.first.unread || !p.group.x.sawMark && value.IsStringKey(p.keys[start:]))
		}
	})
	return all && err == nil, err
}

// apply finds all shards first, so that no row waits for the hash of the one before (BenchmarkQuestions).
func (p *keyPasser) apply() {
	g, start := p.group, 0
	p.shards = vector.Resize(p.shards, len(p.ends))
	for i, end := range p.ends {
		p.shards[i], start = uint8(shardOf(hashOf(p.keys[start:end]), len(g.shares))), end
	}
	start = 0
	for i, end := range p.ends {
		s := &g.shares[p.shards[i]]
		s.rows, start = spool.AppendRow(s.rows, p.keys[start:end], p.states), end
	}
	g.x.size += len(p.keys) + len(p.ends)*(len(p.states)+2)
}

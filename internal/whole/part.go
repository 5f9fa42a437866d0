package whole

import "github.com/weir-streams/weir/internal/jq/value"

// A Part is what an Extractor has taken from some records. The zero Part is empty.
type Part struct {
	from   *Extractor
	shares []share // for each table, those of its shards. A list has all its rows in the first.
}

// A share is what a Part has for one shard of a table.
//
// The addends of a sum cannot be added up ahead of their turn, so each travels as a step. A step names
// its group by a number: the rows that an Extractor sends to a shard count from 0, and go on counting
// from Part to Part until one says to forget them. So a key is sent once, and not with each step.
type share struct {
	rows     []byte
	steps    [][]step // for each ordered reducer
	payloads []byte   // of the steps that need one, each after its length
	forget   bool     // no later step names a row of this share or of an earlier one
}

// A step is one element for an ordered reducer.
type step struct {
	word  uint64 // a number, or with no form where the payload is
	group uint32
	form  value.Form
}

const stepSize = 16

func (s *share) size() int {
	size := len(s.rows) + len(s.payloads)
	for _, steps := range s.steps {
		size += len(steps) * stepSize
	}
	return size
}

// empty makes s empty, and keeps its memory unless a long record has stretched that.
func (s *share) empty() {
	s.rows, s.payloads, s.forget = emptied(s.rows), emptied(s.payloads), false
	for i := range s.steps {
		s.steps[i] = s.steps[i][:0]
	}
}

func emptied(b []byte) []byte {
	const stretched = 2 << 20
	if cap(b) > stretched {
		return nil
	}
	return b[:0]
}

// Empty makes p empty, and keeps its memory.
func (p *Part) Empty() {
	p.from = nil
	for i := range p.shares {
		p.shares[i].empty()
	}
}

// resize gives the empty p so many shares.
func (p *Part) resize(shares int) {
	for len(p.shares) < shares {
		p.shares = append(p.shares, share{})
	}
	p.shares = p.shares[:shares]
}

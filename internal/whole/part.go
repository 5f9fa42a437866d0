package whole

import (
	"slices"
	"sync"

	"github.com/weir-streams/weir/internal/jq/value"
)

// A Part is what an Extractor has taken from some records. The zero Part is empty.
type Part struct {
	from   *Extractor
	origin partOrigin
	ends   int64   // in a loop that is spread: if not 0, it only says that a batch of this weight is done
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
	marks    [][]mark // for each that is a fold, those of its steps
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

// empty makes s empty, and keeps its memory.
func (s *share) empty() {
	s.rows, s.payloads, s.forget = emptied(s.rows), emptied(s.payloads), false
	for i := range s.steps {
		s.steps[i] = s.steps[i][:0]
	}
	for i := range s.marks {
		s.marks[i] = s.marks[i][:0]
	}
}

// Buffers go round among many Parts, so those that a long element has stretched would soon be all. They
// are kept apart instead, for the next long element.
const stretched = 2 << 20

var stretchedBuffers sync.Pool // of *[]byte

// emptied returns b with no bytes, and without its memory if that has been stretched.
func emptied(b []byte) []byte {
	if cap(b) <= stretched {
		return b[:0]
	}
	spare := b[:0]
	stretchedBuffers.Put(&spare)
	return nil
}

// withRoom returns b, or if size more bytes would stretch it, a copy in a buffer that has been stretched before.
func withRoom(b []byte, size int) []byte {
	if need := len(b) + size; need > stretched && need > cap(b) {
		if spare, ok := stretchedBuffers.Get().(*[]byte); ok && cap(*spare) >= need {
			return append(*spare, b...)
		}
		return slices.Grow(b, size+size/16) // the next may be a little longer
	}
	return b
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

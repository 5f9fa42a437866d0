package stream

import "sync"

// A Pool recycles buffers of about one size. Set its fields before the first
// Get, and do not copy it after. It is safe on any goroutine.
type Pool struct {
	// Size is the capacity of a new Slab. One that has grown to more than four
	// times that is left to the garbage collector.
	Size int

	// Poison makes Release overwrite a Slab with 0xDB, so that a test sees any
	// use after it. Under the race detector every Pool does so.
	Poison bool

	free sync.Pool
}

// A Slab is a buffer on loan from a [Pool]. It has one owner at a time: passing
// it down a stream passes on the duty to release it. A Slab that is dropped
// instead, as when a stream fails, is ordinary garbage.
type Slab struct {
	// Bytes is the owner's to append to, reslice or replace. What it holds at
	// Release is what is recycled.
	Bytes []byte

	pool *Pool // nil while it is released
}

// Get returns a Slab of length 0 and a capacity of at least p.Size. The bytes
// past its length are arbitrary. Get never blocks: the queues that slabs travel
// through are what bounds their number.
func (p *Pool) Get() *Slab {
	s, ok := p.free.Get().(*Slab)
	if !ok {
		s = &Slab{Bytes: make([]byte, 0, p.Size)}
	}
	s.pool = p
	return s
}

// Release gives s back to its Pool. Neither s nor any slice of its bytes may be
// used afterwards. Releasing it again panics, unless it has been lent out anew.
func (s *Slab) Release() {
	p := s.pool
	require(p != nil, "Slab.Release: released twice, or not from a Pool")
	s.pool, s.Bytes = nil, s.Bytes[:0]
	if p.Poison || raceEnabled {
		poison(s.Bytes[:cap(s.Bytes)])
	}
	if c := cap(s.Bytes); p.Size <= c && c <= 4*p.Size {
		p.free.Put(s)
	}
}

// poison fills by doubling, since the race detector makes a loop over bytes slow.
func poison(b []byte) {
	for n := copy(b, "\xdb"); n < len(b); {
		n += copy(b[n:], b[:n])
	}
}

const (
	maxChunk = 64 << 10
	minChunk = 4 << 10
	maxCarve = 256 << 10
)

// A carver cuts chunks for user code from large allocations, so that a chunk costs
// none of its own. They are never reused. The allocations start small, since most
// connections carry little.
type carver struct {
	free []byte
	size int
}

// spareCarvers lets short streams, such as request bodies, use up one allocation
// between them ("go run ./bench library", one small record).
var spareCarvers = sync.Pool{New: func() any { return new(carver) }}

// spare leaves the room that c has not handed out to another stream.
func (c *carver) spare() {
	if c.size <= 4*minChunk {
		c.size = 0
		spareCarvers.Put(c)
	}
}

// room returns the space for the next chunk.
func (c *carver) room() []byte {
	if len(c.free) < minChunk {
		c.size = min(max(2*c.size, 4*minChunk), maxCarve)
		c.free = make([]byte, c.size)
	}
	return c.free[:min(len(c.free), maxChunk)]
}

// cut returns the first n bytes of room, clipped so that an append cannot reach
// the next chunk.
func (c *carver) cut(n int) []byte {
	chunk := c.free[:n:n]
	c.free = c.free[n:]
	return chunk
}

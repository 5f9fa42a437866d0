package input

import "math/bits"

// A Shard is number Index, from 1, of Count equal shares of the inputs. The zero Shard is all of them.
// The files are laid end to end, and a shard takes the range of each that reaches into it.
type Shard struct {
	Index int `json:"index"`
	Count int `json:"count"`
}

// divide returns number i, from 0, of n ranges that tile size bytes evenly.
func divide(size, i, n int64) Range {
	edge := func(i int64) int64 {
		high, low := bits.Mul64(uint64(size), uint64(i))
		at, _ := bits.Div64(high, low, uint64(n))
		return int64(at)
	}
	return Range{edge(i), edge(i + 1)}
}

// A Span is the records of one input that begin from Start up to End. Cluster plans store it.
type Span struct {
	Input int   `json:"input"`
	Start int64 `json:"start"`
	End   int64 `json:"end"`
}

// A Cutter divides large inputs evenly into pieces, and gathers small ones. A cluster job's id depends
// on where it cuts.
type Cutter struct {
	// MostSpans, unless it is 0, bounds the inputs that are gathered in one piece.
	MostSpans int

	size, room int64
	inputs     int
	pieces     [][]Span
}

// NewCutter returns a Cutter for pieces of at most size stored bytes.
func NewCutter(size int64) *Cutter { return &Cutter{size: size, room: size, pieces: [][]Span{{}}} }

// Add takes the next input. One that must stay whole may make a larger piece.
func (c *Cutter) Add(size int64, whole bool) {
	n := (size-1)/c.size + 1
	if whole {
		n = 1
	}
	for start := int64(0); start < size; n-- {
		length := (size - start) / n
		crowded := c.MostSpans > 0 && len(c.pieces[len(c.pieces)-1]) == c.MostSpans
		if crowded || length > c.room && c.room < c.size {
			c.pieces, c.room = append(c.pieces, nil), c.size
		}
		last := &c.pieces[len(c.pieces)-1]
		*last = append(*last, Span{c.inputs, start, start + length})
		start, c.room = start+length, c.room-length
	}
	c.inputs++
}

// Pieces returns the pieces so far. There is always one, so that even an empty result has a part.
func (c *Cutter) Pieces() [][]Span { return c.pieces }

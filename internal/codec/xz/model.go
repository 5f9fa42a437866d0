package xz

import "math/bits"

// A state sums up the last few packets. In those below afterMatch, the last was a literal.
const (
	states     = 12
	afterMatch = 7
)

// The state that follows each kind of packet.
var (
	stateAfterLiteral = [16]uint8{0, 0, 0, 0, 1, 2, 3, 4, 5, 6, 4, 5}
	stateAfterMatch   = [16]uint8{7, 7, 7, 7, 7, 7, 7, 10, 10, 10, 10, 10}
	stateAfterRepeat  = [16]uint8{8, 8, 8, 8, 8, 8, 8, 11, 11, 11, 11, 11}
	stateAfterOneByte = [16]uint8{9, 9, 9, 9, 9, 9, 9, 11, 11, 11, 11, 11}
)

const (
	contextBits = 4 // the most bits of a position, or of it and the byte before, that choose a context
	contexts    = 1 << contextBits
	minMatch    = 2

	// A distance begins with a slot, which gives its two highest bits and how many follow.
	firstSlotWithMore = 4
	firstSlotWithEven = 14 // from here on, only the lowest bits have chances, which all slots share
	lowestBits        = 4
)

type literalChances [3 * 0x100]chance

type lengthChances struct {
	notShort, long chance
	shorts, mids   [contexts][8]chance
	longs          [256]chance
}

// A model is what LZMA knows of the text so far. It decodes packets: a literal, a match with a new
// distance, or a repeat, which is a match with one of the last four.
type model struct {
	byteBits, literalMask, positionMask uint

	state     uint8
	distances [4]uint32 // less one, the latest first

	notLiteral, notOneByte         [states][contexts]chance
	isRepeat                       [states]chance
	notLatest, notSecond, notThird [states]chance
	matchLengths, repeatLengths    lengthChances
	slots                          [4][64]chance // by the length, up to 5
	middles                        [firstSlotWithEven][32]chance
	lowest                         [1 << lowestBits]chance
	literals                       [contexts]literalChances
}

// configure takes the settings of a chunk, and reports whether they are valid.
func (m *model) configure(settings byte) bool {
	ofByte, ofLiteral, ofPosition := uint(settings%9), uint(settings/9%5), uint(settings/45)
	m.byteBits, m.literalMask, m.positionMask = ofByte, 1<<ofLiteral-1, 1<<ofPosition-1
	return ofByte+ofLiteral <= contextBits && ofPosition <= contextBits
}

func (m *model) reset() {
	m.state, m.distances = 0, [4]uint32{}
	even(m.isRepeat[:], m.notLatest[:], m.notSecond[:], m.notThird[:], m.lowest[:])
	for i := range states {
		even(m.notLiteral[i][:], m.notOneByte[i][:])
	}
	for i := range m.slots {
		even(m.slots[i][:])
	}
	for i := range m.middles {
		even(m.middles[i][:])
	}
	l := &m.matchLengths
	for i := range contexts {
		even(m.literals[i][:], l.shorts[i][:], l.mids[i][:])
	}
	even(l.longs[:])
	l.notShort, l.long = evenChance, evenChance
	m.repeatLengths = *l
}

func even(lists ...[]chance) {
	for _, list := range lists {
		for i := range list {
			list[i] = evenChance
		}
	}
}

// decode fills w up to end from the first stored bytes of in, and reports whether they were just enough.
// If not, w ends with the last good packet.
func (m *model) decode(w *window, end int, in *chunkBytes, stored int) bool {
	if in[0] != 0 {
		return false
	}
	c := newCoder(in)
	for w.pos < end {
		var (
			notLiteral bool
			n          int
		)
		pos, context := w.pos, (w.earlier+uint(w.pos))&m.positionMask%contexts
		c, notLiteral = c.choose(&m.notLiteral[m.state][context])
		c = c.widen(in)
		if !notLiteral {
			c = m.literal(c, in, w)
			if c.pos > stored {
				return false
			}
			w.pos++
			continue
		}
		c, n = m.match(c, in, context)
		if distance := m.distances[0]; c.pos > stored || n > end-pos || uint64(distance) >= uint64(min(w.size, max(pos, w.lapEnd))) {
			return false
		}
		w.repeat(pos, int(m.distances[0])+1, n)
		w.pos += n
	}
	return c.pos == stored && c.code == 0
}

// literal decodes a byte to w.pos.
func (m *model) literal(c coder, in *chunkBytes, w *window) coder {
	var before uint
	if at := w.back(w.pos, 1); at >= 0 {
		before = uint(w.text[at])
	}
	context := (w.earlier+uint(w.pos))&m.literalMask<<(m.byteBits&7) | before<<(m.byteBits&7)>>8
	nodes := &m.literals[context%contexts]
	var b uint32
	if m.state < afterMatch {
		c, b = c.tree(in, nodes[:0x100])
	} else {
		c, b = c.literalAfterMatch(in, nodes, w.text[w.back(w.pos, int(m.distances[0])+1)])
	}
	w.text[w.pos], m.state = byte(b), stateAfterLiteral[m.state%16]
	return c
}

// match decodes a match or a repeat, makes its distance the latest, and returns its length.
func (m *model) match(c coder, in *chunkBytes, context uint) (_ coder, n int) {
	var yes bool
	state, d := m.state, &m.distances
	c, yes = c.choose(&m.isRepeat[state])
	c = c.widen(in)
	if !yes {
		d[3], d[2], d[1], m.state = d[2], d[1], d[0], stateAfterMatch[state]
		c, n = m.matchLengths.decode(c, in, context)
		c, d[0] = m.distance(c, in, n)
		return c, n
	}
	m.state = stateAfterRepeat[state]
	c, yes = c.choose(&m.notLatest[state])
	c = c.widen(in)
	if yes {
		c = m.recall(c, in, state)
		return m.repeatLengths.decode(c, in, context)
	}
	c, yes = c.choose(&m.notOneByte[state][context])
	c = c.widen(in)
	if yes {
		return m.repeatLengths.decode(c, in, context)
	}
	m.state = stateAfterOneByte[state]
	return c, 1
}

// recall decodes which of the three older distances a repeat has, and moves that to the front.
func (m *model) recall(c coder, in *chunkBytes, state uint8) coder {
	d := &m.distances
	c, yes := c.choose(&m.notSecond[state])
	c = c.widen(in)
	if !yes {
		d[0], d[1] = d[1], d[0]
		return c
	}
	c, yes = c.choose(&m.notThird[state])
	if yes {
		d[0], d[1], d[2], d[3] = d[3], d[0], d[1], d[2]
	} else {
		d[0], d[1], d[2] = d[2], d[0], d[1]
	}
	return c.widen(in)
}

func (l *lengthChances) decode(c coder, in *chunkBytes, context uint) (coder, int) {
	nodes, least := l.shorts[context][:], minMatch
	c, yes := c.choose(&l.notShort)
	if yes {
		nodes, least = l.mids[context][:], minMatch+8
		c, yes = c.widen(in).choose(&l.long)
	}
	if yes {
		nodes, least = l.longs[:], minMatch+16
	}
	c, more := c.widen(in).tree(in, nodes)
	return c, least + int(more)
}

// distance decodes that of a match of length n, less one.
func (m *model) distance(c coder, in *chunkBytes, n int) (coder, uint32) {
	c, slot := c.tree(in, m.slots[min(n-minMatch, len(m.slots)-1)][:])
	if slot < firstSlotWithMore {
		return c, slot
	}
	var middle, low uint32
	left := slot/2 - 1
	high, nodes := (2|slot&1)<<left, m.lowest[:]
	if slot < firstSlotWithEven {
		nodes = m.middles[slot][:1<<left]
	} else {
		c, middle = c.evenBits(in, left-lowestBits)
		left = lowestBits
	}
	c, low = c.tree(in, nodes) // lowest bit first
	return c, high | middle<<lowestBits | uint32(bits.Reverse8(uint8(low<<(8-left))))
}
